//! Aligned columns for people. Rows are held a page at a time, and a column only ever grows wider.

use std::time::{Duration, Instant};

use trommel::text::{cell, field_lines, has_lines, leading, leading_names, own_text, printable};
use trommel::{Field, Found, Model};
use unicode_width::UnicodeWidthStr;

use super::{Printer, PrinterState, Sheet};
use trommel::sheet::Headings;

/// Rows are held until there are this many, or the first has waited this long. Holding more would align more rows
/// alike, and show them later.
const PAGE: usize = 4096;
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub struct Table<'a> {
    headings: Headings<'a>,
    rows: Vec<Vec<String>>,
    held_since: Option<Instant>,
    /// Whether a person may be waiting. If not, pages end in the same places in every run.
    is_awaited: bool,
    /// For each its width so far, and whether it holds numbers, which are aligned to the right.
    columns: Vec<(usize, bool)>,
    /// The lines that follow the table: what has no room in it, for the first result of each model.
    footer: Vec<String>,
    described: Option<usize>,
}

fn columns(model: &Model) -> impl Iterator<Item = &Field> {
    model.fields().filter(|field| !has_lines(field))
}

impl<'a> Table<'a> {
    pub fn new(sheet: Sheet<'a>, state: PrinterState, is_awaited: bool) -> Self {
        let names = |model: &Model| leading_names(model).chain(columns(model).map(|it| printable(it.name()))).collect();
        Table {
            headings: Headings::new(sheet, names),
            rows: state.rows,
            held_since: None,
            is_awaited,
            columns: state.columns,
            footer: Vec::new(),
            described: None,
        }
    }

    fn describe(&mut self, found: &Found<'_>) {
        let place = self.headings.sheet.place_of(found);
        if self.described.replace(place) == Some(place) {
            return;
        }
        let owner = found.member().map(|member| format!("{}, ", printable(member))).unwrap_or_default();
        for field in found.model().shows().iter().filter(|field| has_lines(field)) {
            self.footer.push(format!("\n{} ({owner}number {}):", printable(field.name()), found.number()));
            self.footer.extend(field_lines(found, field).into_iter().map(|(_, line)| format!("  {line}")));
        }
    }

    fn write_page(&mut self, text: &mut Vec<u8>) {
        self.held_since = None;
        for row in &self.rows {
            for ((width, _), cell) in self.columns.iter_mut().zip(row) {
                *width = cell.width().max(*width);
            }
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

impl Printer for Table<'_> {
    fn print(&mut self, found: &Found<'_>, text: &mut Vec<u8>) {
        self.describe(found);
        let fields = || columns(found.model());
        if self.columns.is_empty() {
            let is_number = |field: &Field| {
                !field.is_subset() && found.printed(field, |items| matches!(items, &[only] if own_text(only).is_none()))
            };
            let are_numbers = leading(found).map(|_| true).chain(fields().map(is_number));
            let are_numbers = self.headings.row(found, are_numbers, |value| own_text(value).is_none());
            self.columns = are_numbers.into_iter().map(|is_number| (0, is_number)).collect();
            self.rows.push(self.headings.names.clone());
        }
        let joined = |field| found.printed(field, cell);
        self.rows.push(self.headings.row(found, leading(found).chain(fields().map(joined)), |value| cell(&[value])));
        if self.rows.len() == PAGE {
            self.write_page(text);
        }
    }

    fn pause(&mut self, text: &mut Vec<u8>) {
        if !self.is_awaited || self.rows.is_empty() {
            return;
        }
        let held_since = self.held_since.get_or_insert_with(Instant::now);
        if held_since.elapsed() > LONGEST_WAIT {
            self.write_page(text);
        }
    }

    fn state(&self) -> PrinterState {
        PrinterState { has_header: false, rows: self.rows.clone(), columns: self.columns.clone() }
    }

    fn finish(&mut self, text: &mut Vec<u8>) {
        self.write_page(text);
        self.footer.drain(..).for_each(|line| text.extend(line.bytes().chain([b'\n'])));
    }
}
