//! Results as text, in each format.

mod cells;
mod csv;
mod jsonl;
mod sink;
mod table;

use trommel::{Found, Model};

use crate::arguments::Format;
pub use sink::{Sink, create};
pub use table::{cell, printable};

/// Appends results to a buffer.
trait Printer {
    fn print(&mut self, found: &Found<'_>, text: &mut Vec<u8>);

    /// Gives out what it has held back, because more may be long in coming.
    fn pause(&mut self, _text: &mut Vec<u8>) {}

    /// Ends the output.
    fn finish(&mut self, text: &mut Vec<u8>) {
        self.pause(text);
    }
}

fn printer(format: Format, model: &Model) -> Box<dyn Printer + '_> {
    match format {
        Format::Table => Box::new(table::Table::new(model)),
        Format::Csv => Box::new(csv::Csv::new(model)),
        Format::Jsonl => Box::new(jsonl::JsonLines::new(model)),
    }
}
