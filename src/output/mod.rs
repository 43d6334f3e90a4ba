//! Results as text, in each format.

mod csv;
mod jsonl;
mod sink;
mod table;
mod written;

use trommel::{Found, Model};

use crate::arguments::Format;
pub use sink::{Sink, create};

pub use written::Written;

/// What a printer must know to go on with an output.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
struct PrinterState {
    has_header: bool,
    /// The rows of a table that are held back.
    rows: Vec<Vec<String>>,
    /// Each column's width, and whether it holds numbers. It is empty before the first result.
    columns: Vec<(usize, bool)>,
}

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

fn printer(format: Format, model: &Model, state: PrinterState, is_awaited: bool) -> Box<dyn Printer + '_> {
    match format {
        Format::Table => Box::new(table::Table::new(model, state, is_awaited)),
        Format::Csv => Box::new(csv::Csv::new(model, state.has_header)),
        Format::Jsonl => Box::new(jsonl::JsonLines::new(model)),
    }
}
