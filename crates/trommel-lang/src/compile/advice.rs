//! What a model is told about the cells of its tables.

use trommel_ir::Node;
use trommel_table::Remark;

use super::Compiler;
use super::tables::Typed;
use super::values::{Kind, Scalar};
use crate::diagnostic::Complaint;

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

    /// Warns if cells are compared with a text that no cell holds.
    pub(super) fn check_spelling(&mut self, cells: Scalar, text: Scalar) {
        let column = self.some_text(cells).and_then(|number| self.cell_texts.get(&number).copied());
        let wanted = self
            .graph
            .value(text.node)
            .map(|number| number.as_int() as usize)
            .filter(|number| !self.cell_texts.contains_key(number));
        let Some(((table, place), wanted)) = column.zip(wanted).filter(|(_, wanted)| self.misspelt.insert(*wanted))
        else {
            return;
        };
        let (table, wanted) = (&self.tables[table], &self.layout.texts[wanted]);
        let values: indexmap::IndexSet<_> = table.file.cells(place).take(100_000).collect();
        let complaint =
            self.complaint(format!("no row of `{}` has {wanted:?} as its `{}`", table.name, table.file.names()[place]));
        self.warnings.push(self.source.warning(complaint.suggest(wanted, values)));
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
