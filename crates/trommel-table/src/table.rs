//! Rows with named columns.

use std::sync::Arc;

use crate::grid::Grid;
use crate::{CellType, Column, Data, Error, Format};

/// Rows with named columns. Cells keep their text, and a column is typed when it is asked for.
#[derive(Clone, Debug)]
pub struct Table(Arc<Grid>);

/// The letters of a name that count when it is matched loosely.
fn essence(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| letter.is_whitespace() || "_-.".contains(letter), "")
}

impl Table {
    /// Reads columns, or a file in the format that its extension names.
    pub fn read(data: &Data) -> Result<Table, Error> {
        data.grid(true).map(Table)
    }

    /// Reads delimited text with a header row, or JSON objects. A key that an object lacks is a blank cell.
    pub fn parse(text: &str, format: Format) -> Result<Table, Error> {
        Grid::parse(text, format, None, true).map(Arc::new).map(Table)
    }

    /// The names of the columns, in order. Two may be the same.
    pub fn names(&self) -> &[String] {
        &self.0.names
    }

    /// The places of the columns with a name. If none has it exactly, they are those that differ from it only in letter
    /// case, spaces, `_`, `-` and `.`, or else the nested ones whose last part does.
    pub fn find(&self, name: &str) -> Vec<usize> {
        let wanted = essence(name);
        let tests: [&dyn Fn(&str) -> bool; 3] = [&|own| own == name, &|own| essence(own) == wanted, &|own| {
            self.0.delimiter.is_none() && own.rsplit_once('.').is_some_and(|(_, last)| essence(last) == wanted)
        }];
        let places = |test: &dyn Fn(&str) -> bool| {
            (0..self.names().len()).filter(|&place| test(&self.names()[place])).collect::<Vec<_>>()
        };
        tests.into_iter().map(places).find(|places| !places.is_empty()).unwrap_or_default()
    }

    /// The number of data rows.
    pub fn rows(&self) -> usize {
        self.0.rows
    }

    /// The text of a cell.
    pub fn cell(&self, column: usize, row: usize) -> &str {
        &self.0.columns[column][row]
    }

    /// The text of the column at this place.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        self.0.columns[column].iter()
    }

    /// The column at this place, typed.
    pub fn column(&self, column: usize) -> Result<Column, Error> {
        match self.0.types.get(column) {
            Some(CellType::Text) => Ok(Column::Text { first_word: 0, is_stray: false }),
            Some(CellType::Bool) => Ok(Column::Bools(self.cells(column).map(|cell| cell == "true").collect())),
            _ => Column::of(self.cells(column), 1, &self.0),
        }
    }

    /// What people call each row: the column `name`, or else `id`.
    pub fn row_names(&self) -> Option<Vec<String>> {
        let column = ["name", "id"].into_iter().find_map(|name| self.find(name).first().copied())?;
        Some(self.cells(column).map(str::to_owned).collect())
    }

    /// Whether the last row starts with a word such as "Total".
    pub fn ends_with_totals(&self) -> bool {
        let first = (0..self.names().len())
            .filter_map(|column| self.0.columns[column].iter().next_back())
            .find(|cell| !cell.is_empty());
        first.is_some_and(|cell| {
            ["total", "totals", "grandtotal", "sum"].contains(&essence(cell.trim_end_matches(':')).as_str())
        })
    }
}
