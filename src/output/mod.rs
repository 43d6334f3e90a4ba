//! Results as text, in each format.

mod csv;
mod jsonl;
mod sink;
mod table;

use trommel::Found;
use trommel::checkpoint::{OutputFormat, PrinterState};

pub use jsonl::json_value;
pub use sink::{Sink, create};
pub use trommel::sheet::Sheet;

/// Appends results to a buffer.
trait Printer {
    fn print(&mut self, found: &Found<'_>, text: &mut Vec<u8>);

    /// Gives out what it has held back, because more may be long in coming.
    fn pause(&mut self, _text: &mut Vec<u8>) {}

    /// Its state, after a pause.
    fn state(&self) -> PrinterState {
        PrinterState::default()
    }

    /// Ends the output.
    fn finish(&mut self, text: &mut Vec<u8>) {
        self.pause(text);
    }
}

fn printer(format: OutputFormat, sheet: Sheet<'_>, state: PrinterState, is_awaited: bool) -> Box<dyn Printer + '_> {
    match format {
        OutputFormat::Table => Box::new(table::Table::new(sheet, state, is_awaited)),
        OutputFormat::Csv => Box::new(csv::Csv::new(sheet, state)),
        OutputFormat::Jsonl => Box::new(jsonl::JsonLines::new(sheet)),
    }
}
