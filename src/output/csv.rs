//! Comma-separated values, with a column for each item of an array.

use trommel::Found;
use trommel::text::{id_headings, sheet_cell, sheet_headings, sheet_row};

use super::{Printer, PrinterState, Sheet};
use trommel::sheet::Headings;

/// The rows that are held before they are given out. Each time takes a new writer, which is too dear for every row.
const MOST_HELD: usize = 1024;

pub struct Csv<'a> {
    headings: Headings<'a>,
    has_header: bool,
    /// The columns of ids that it has, and those that it leaves out because the file was begun without them.
    ids: usize,
    left_out: usize,
    /// The rows that have not been given out.
    rows: csv::Writer<Vec<u8>>,
    held: usize,
}

impl<'a> Csv<'a> {
    pub fn new(sheet: Sheet<'a>, PrinterState { has_header, columns, .. }: PrinterState) -> Self {
        let wanted = id_headings(&sheet.models[0]).count();
        let ids = if has_header { columns.len().min(wanted) } else { wanted };
        let headings = Headings::new(sheet, |model| sheet_headings(model).collect());
        Csv { headings, has_header, ids, left_out: wanted - ids, rows: csv::Writer::from_writer(Vec::new()), held: 0 }
    }

    fn push(&mut self, cells: Vec<String>) {
        self.rows.write_record(&cells[..cells.len() - self.left_out]).expect("rows of one length fit in memory");
        self.held += 1;
    }

    fn begin(&mut self) {
        if !self.has_header {
            self.has_header = true;
            self.push(self.headings.names.clone());
        }
    }
}

impl Printer for Csv<'_> {
    fn print(&mut self, found: &Found<'_>, text: &mut Vec<u8>) {
        self.begin();
        self.push(self.headings.row(found, sheet_row(found), sheet_cell));
        if self.held == MOST_HELD {
            self.pause(text);
        }
    }

    fn pause(&mut self, text: &mut Vec<u8>) {
        let rows = std::mem::replace(&mut self.rows, csv::Writer::from_writer(Vec::new()));
        text.extend(rows.into_inner().expect("memory needs no flush"));
        self.held = 0;
    }

    fn state(&self) -> PrinterState {
        PrinterState { has_header: self.has_header, columns: vec![(0, false); self.ids], ..PrinterState::default() }
    }

    fn finish(&mut self, text: &mut Vec<u8>) {
        self.begin();
        self.pause(text);
    }
}
