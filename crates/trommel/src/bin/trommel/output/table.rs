//! Aligned columns for people. Rows are held a page at a time, and a column only ever grows wider.

use std::time::{Duration, Instant};

use trommel::{Datum, Found, Model};
use unicode_width::UnicodeWidthStr;

use super::{Printer, PrinterState, cells};

/// Rows are held until there are this many, or the first has waited this long.
const PAGE: usize = 4096;
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub struct Table<'a> {
    model: &'a Model,
    rows: Vec<Vec<String>>,
    held_since: Option<Instant>,
    /// Whether a person may be waiting. If not, pages end in the same places in every run.
    is_awaited: bool,
    columns: Vec<(usize, bool)>,
}

/// Keeps text from steering the terminal.
pub fn printable(text: &str) -> String {
    let turns_text = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|letter: char| letter.is_control() || turns_text(letter), "\u{fffd}")
}

/// A value as people read it.
pub fn cell(datum: Datum<'_>) -> String {
    match datum {
        Datum::Null => "null".to_owned(),
        // Twelve digits are what ranks a score.
        Datum::Real(value) => cells::plain(Datum::Real(format!("{value:.11e}").parse().unwrap_or(value))),
        _ => printable(&cells::plain(datum)),
    }
}

impl<'a> Table<'a> {
    pub fn new(model: &'a Model, state: PrinterState, is_awaited: bool) -> Self {
        Table { model, rows: state.rows, held_since: None, is_awaited, columns: state.columns }
    }
}

impl Printer for Table<'_> {
    fn print(&mut self, found: &Found<'_>, text: &mut Vec<u8>) {
        let fields = || cells::fields(self.model);
        if self.columns.is_empty() {
            let is_number = |field| matches!(found.items(field), &[only] if cells::own_text(only).is_none());
            self.columns = cells::leading(found)
                .map(|_| true)
                .chain(fields().map(is_number))
                .map(|is_number| (0, is_number))
                .collect();
            self.rows
                .push(cells::leading_names(self.model).chain(fields().map(|field| printable(field.name()))).collect());
        }
        let joined = |field| found.items(field).iter().map(|&item| cell(item)).collect::<Vec<_>>().join(", ");
        self.rows.push(cells::leading(found).chain(fields().map(joined)).collect());
        if self.rows.len() == PAGE {
            self.finish(text);
        }
    }

    fn pause(&mut self, text: &mut Vec<u8>) {
        if self.is_awaited
            && !self.rows.is_empty()
            && self.held_since.get_or_insert_with(Instant::now).elapsed() > LONGEST_WAIT
        {
            self.finish(text);
        }
    }

    fn state(&self) -> PrinterState {
        PrinterState { has_header: false, rows: self.rows.clone(), columns: self.columns.clone() }
    }

    fn finish(&mut self, text: &mut Vec<u8>) {
        self.held_since = None;
        for row in &self.rows {
            self.columns.iter_mut().zip(row).for_each(|((width, _), cell)| *width = cell.width().max(*width));
        }
        for row in self.rows.drain(..) {
            let padded = row.into_iter().zip(&self.columns).map(|(cell, &(width, is_number))| {
                let padding = " ".repeat(width - cell.width());
                if is_number { padding + &cell } else { cell + &padding }
            });
            text.extend(padded.collect::<Vec<_>>().join("  ").trim_end().bytes().chain([b'\n']));
        }
    }
}
