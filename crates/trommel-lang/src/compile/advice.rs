//! What a model is told about the cells of its tables.

use indexmap::IndexMap;
use trommel_ir::Node;
use trommel_table::Remark;
use unicode_normalization::UnicodeNormalization;

use super::Compiler;
use super::tables::Typed;
use super::values::{Kind, Scalar};
use crate::diagnostic::Complaint;

/// The rows in which a near spelling is looked for.
const MOST_COMPARED: usize = 100_000;

/// A text without what a slip in typing may add.
fn letters(text: &str) -> String {
    text.nfkc().filter(|letter| !letter.is_whitespace()).collect::<String>().trim_end_matches(['.', ',']).to_lowercase()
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

    /// The number of a text that a scalar can be.
    fn some_text(&self, scalar: Scalar) -> Option<usize> {
        let first = if let Node::Lookup(texts, _) = &self.graph[scalar.node] {
            texts.values().first().copied()
        } else {
            self.graph.value(scalar.node)
        };
        first.map(|number| number.as_int() as usize)
    }

    /// Warns if cells are compared with a text that no cell holds, or that some cell only nearly does.
    pub(super) fn check_spelling(&mut self, cells: Scalar, text: Scalar) {
        let column = self.some_text(cells).and_then(|number| self.cell_texts.get(&number).copied());
        let wanted = self.graph.value(text.node).map(|number| number.as_int() as usize);
        let Some(((table, place), number)) = column.zip(wanted).filter(|&pair| self.spellings_checked.insert(pair))
        else {
            return;
        };
        let (table, wanted) = (&self.tables[table], self.layout.texts[number].as_str());
        let (column, mut values) = (&table.file.names()[place], IndexMap::new());
        table
            .file
            .cells(place)
            .enumerate()
            .take(MOST_COMPARED)
            .for_each(|(row, cell)| _ = values.entry(cell).or_insert(row + 1));
        let complaint = if self.cell_texts.contains_key(&number) {
            let sought = letters(wanted);
            let Some((cell, row)) = values.iter().find(|(cell, _)| **cell != wanted && letters(cell) == sought) else {
                return;
            };
            self.complaint(format!(
                "row {row} of `{}` has {cell:?} as its `{column}`, which does not equal {wanted:?}",
                table.name
            ))
        } else {
            self.complaint(format!("no row of `{}` has {wanted:?} as its `{column}`", table.name))
                .suggest(wanted, values.into_keys())
        };
        self.warnings.push(self.source.warning(complaint));
    }

    /// Says why a row or a text is not a number, with the cell that made its column text.
    pub(super) fn not_a_number(&self, scalar: Scalar) -> Complaint {
        let complaint = self.complaint(format!("expected a number, found {}", scalar.kind));
        if scalar.kind != Kind::Text {
            return complaint.help("take one of its columns, as in `row.cost`");
        }
        let Node::Lookup(cells, _) = &self.graph[scalar.node] else { return complaint };
        let quoted = self.source.quote(self.at);
        let columns =
            self.tables.iter().flat_map(|table| table.columns.iter().map(move |(&place, typed)| (table, place, typed)));
        let culprit = columns
            .filter(|(_, _, typed)| typed.first_word.is_some() && typed.values.values().contains(&cells.values()[0]))
            .max_by_key(|(table, place, _)| quoted.contains(&table.file.names()[*place]));
        let Some((table, place, Typed { first_word: Some(row), .. })) = culprit else { return complaint };
        let (name, cell) = (&table.file.names()[place], table.file.cell(place, *row));
        complaint.help(format!(
            "the column `{name}` of `{}` is text, because its row {} holds {cell:?}",
            table.name,
            row + 1
        ))
    }
}
