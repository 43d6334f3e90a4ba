//! What a model is told about the cells of its tables.

use rustc_hash::FxHashSet;
use trommel_table::{Remark, Table};
use unicode_normalization::UnicodeNormalization;

use super::Compiler;
use super::spellings::ColumnId;
use super::tables::LoadedTable;
use super::values::{Kind, Scalar};
use crate::diagnostic::Complaint;

/// The rows in which a near miss is looked for. More would slow each comparison with a huge table, for a hint.
const MOST_COMPARED: usize = 100_000;

/// A text without what a slip in typing may add.
fn letters(text: &str) -> String {
    text.nfkc().filter(|letter| !letter.is_whitespace()).collect::<String>().trim_end_matches(['.', ',']).to_lowercase()
}

/// The first cell of a column that has its text.
pub(super) struct FirstCell {
    row: usize,
    letters: String,
}

fn first_cells(file: &Table, column: usize) -> Vec<FirstCell> {
    let mut seen = FxHashSet::default();
    let firsts = file.cells(column).enumerate().take(MOST_COMPARED).filter(|&(_, cell)| seen.insert(cell));
    firsts.map(|(row, cell)| FirstCell { row, letters: letters(cell) }).collect()
}

impl Compiler<'_> {
    /// Warns, also at a place that has had a warning.
    pub(super) fn caution(&mut self, message: String) {
        self.warnings.push(self.source.warning(self.complaint(message)));
    }

    /// Warns of what was uncertain in some cells, of which a row has `width`.
    pub(super) fn remark_on(&mut self, what: &str, width: usize, blanks: &[usize], remarks: &[Remark]) {
        if let Some(first) = blanks.first() {
            let cells =
                if blanks.len() == 1 { "a blank cell".to_owned() } else { format!("{} blank cells", blanks.len()) };
            self.caution(format!("{what} has {cells}, read as 0; the first is in row {}", first / width + 1));
        }
        for remark in remarks {
            let (place, reading) = match *remark {
                Remark::Percent(place) => {
                    (place, "percent signs, which are dropped: 12.5% is read as 12.5, and not 0.125")
                }
                Remark::Thousands(place) => {
                    (place, "commas, taken to separate thousands: 1,200 is read as 1200, and not 1.2")
                }
                Remark::Decimals(place) => {
                    (place, "points, taken to mark decimals: 1.200 is read as 1.2, and not 1200")
                }
            };
            self.caution(format!("{what} has {reading}; the first is in row {}", place / width + 1));
        }
    }

    /// Warns if a column's dates count their days from another year than those of one read before.
    pub(super) fn check_epoch(&mut self, what: &str, epoch: Option<u16>) {
        let Some(epoch) = epoch else { return };
        let differs = |table: &&LoadedTable<'_>| {
            table.columns.keys().any(|&place| table.file.epoch(place).is_some_and(|other| other != epoch))
        };
        if let Some(other) = self.tables.iter().find(differs) {
            self.caution(format!(
                "{what} counts days from {epoch}, unlike the dates of `{}`; \
                 the same date is 1462 less from 1904 than from 1900",
                other.name
            ));
        }
    }

    /// Warns if cells are compared with a text that no cell holds, or that some cell only nearly does.
    pub(super) fn check_for_typo(&mut self, cells: Scalar, text: Scalar) {
        let Some(column) = cells.spelling.and_then(|spelling| spelling.column) else { return };
        let Some(number) = self.graph.value(text.node).map(|number| number.as_int() as usize) else { return };
        let table = &self.tables[column.table as usize];
        // A table without rows has had its warning, and its cells stand for no text.
        let Some(wanted) = self.layout.texts.get(number).filter(|_| table.file.rows() > 0) else { return };
        // A test for a blank is no slip, even if no cell is one.
        if wanted.is_empty() || !self.typos_checked.insert((column, number)) {
            return;
        }
        let place = column.place as usize;
        let LoadedTable { file, spellings, .. } = &mut self.tables[column.table as usize];
        spellings.entry(place).or_insert_with(|| first_cells(file, place));
        let table = &self.tables[column.table as usize];
        let (heading, firsts) = (&table.file.names()[place], &table.spellings[&place]);
        let cell = |first: &FirstCell| table.file.cell(place, first.row);
        let complaint = if self.cell_texts.contains(&number) {
            let sought = letters(wanted);
            let Some(near) = firsts.iter().find(|first| first.letters == sought && cell(first) != wanted) else {
                return;
            };
            self.complaint(format!(
                "row {} of `{}` has {:?} as its `{heading}`, which does not equal {wanted:?}",
                near.row + 1,
                table.name,
                cell(near)
            ))
        } else if text.spelling.is_none() {
            self.complaint(format!("no row of `{}` has {wanted:?} as its `{heading}`", table.name))
                .suggest(wanted, firsts.iter().map(cell))
        } else {
            return;
        };
        self.warnings.push(self.source.warning(complaint));
    }

    /// Says why a row or a text is not a number, with the cell that made its column text.
    pub(super) fn not_a_number(&self, scalar: Scalar) -> Complaint {
        let complaint = self.complaint(format!("expected a number, found {}", scalar.kind));
        if scalar.kind != Kind::Text {
            return complaint.help("take one of its columns, as in `row.cost`");
        }
        let Some(ColumnId { table, place }) = scalar.spelling.and_then(|it| it.column) else { return complaint };
        let table = &self.tables[table as usize];
        let place = place as usize;
        let Some(row) = table.columns[&place].first_word else { return complaint };
        complaint.help(format!(
            "the column `{}` of `{}` is text, because its row {} holds {:?}",
            table.file.names()[place],
            table.name,
            row + 1,
            table.file.cell(place, row)
        ))
    }
}
