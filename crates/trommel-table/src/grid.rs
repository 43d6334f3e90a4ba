//! The cells of a file, column by column, whatever its format.

use std::sync::OnceLock;

use crate::cells::{Cells, Value};
use crate::notation::{Mark, evidence};
use crate::{CellType, Error, Format, delimited, json};

/// The most cells of a table or a matrix, blank ones included: as many as the largest file holds, with a digit
/// and a delimiter for each.
pub const MOST_CELLS: usize = 1 << 27;

pub(crate) fn check_size(rows: usize, columns: usize) -> Result<(), Error> {
    if rows.saturating_mul(columns) > MOST_CELLS { Err(Error::TooManyCells(MOST_CELLS)) } else { Ok(()) }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Grid {
    pub names: Vec<String>,
    pub columns: Vec<Cells>,
    pub rows: usize,
    /// How many of the last columns are [keyed](crate::Table::is_keyed).
    pub keyed: usize,
    /// The type of each column, unless they come from a file.
    pub types: Vec<CellType>,
    /// What stood between the cells, if they come from delimited text.
    pub delimiter: Option<u8>,
    /// The year from which dates count their days, if they come from a workbook.
    pub epoch: Option<u16>,
    /// As [`Table::cautions`](crate::Table::cautions).
    pub cautions: Vec<String>,
    mark: OnceLock<Option<Mark>>,
}

impl Grid {
    pub fn parse(text: &str, format: Format, part: Option<&str>, has_header: bool) -> Result<Grid, Error> {
        match format {
            Format::Json | Format::JsonLines => json::read(text, format, part, has_header),
            Format::Csv | Format::Tsv => delimited::read(text, format, has_header),
        }
    }

    pub fn push_column(&mut self, name: String, cells: Cells) {
        self.names.push(name);
        self.columns.push(cells);
    }

    /// The decimal mark, if some cells show it and none shows the other. A typed number shows nothing.
    pub fn mark(&self) -> Option<Mark> {
        *self.mark.get_or_init(|| {
            let may_hold_numbers = |&place: &usize| self.types.get(place) != Some(&CellType::Text);
            let cells = (0..self.columns.len()).filter(may_hold_numbers).flat_map(|place| self.columns[place].filled());
            let written = cells.filter(|(_, cell)| cell.value == Value::Written);
            let mut marks = written.filter_map(|(_, cell)| evidence(cell.text));
            let first = marks.next()?;
            marks.all(|mark| mark == first).then_some(first)
        })
    }
}
