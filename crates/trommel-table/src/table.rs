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
        let is_exact = |own: &str| own == name;
        let is_alike = |own: &str| essence(own) == wanted;
        let may_nest = self.0.delimiter.is_none();
        let ends_alike = |own: &str| may_nest && own.rsplit_once('.').is_some_and(|(_, last)| is_alike(last));
        let tests: [&dyn Fn(&str) -> bool; 3] = [&is_exact, &is_alike, &ends_alike];
        for test in tests {
            let places: Vec<_> = (0..self.names().len()).filter(|&place| test(&self.names()[place])).collect();
            if !places.is_empty() {
                return places;
            }
        }
        Vec::new()
    }

    /// The number of data rows.
    pub fn rows(&self) -> usize {
        self.0.rows
    }

    /// The text of a cell. That of a date in a workbook is a [`Moment`](crate::Moment).
    pub fn cell(&self, column: usize, row: usize) -> &str {
        assert!(row < self.rows(), "the table has no row {row}");
        self.0.columns[column].get(row).text
    }

    /// The text of the column at this place.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> + Clone {
        let cells = &self.0.columns[column];
        (0..self.rows()).map(|row| cells.get(row).text)
    }

    /// The rows in which a column is not blank.
    pub fn filled_rows(&self, column: usize) -> impl Iterator<Item = usize> {
        self.0.columns[column].filled().map(|(row, _)| row)
    }

    /// The column at this place, typed.
    pub fn column(&self, column: usize) -> Result<Column, Error> {
        let cells = &self.0.columns[column];
        cells.check_readable()?;
        match self.0.types.get(column) {
            Some(CellType::Text) => Ok(Column::Text { first_word: 0, is_stray: false }),
            Some(CellType::Bool) => Ok(Column::Bools(self.cells(column).map(|cell| cell == "true").collect())),
            Some(CellType::Number) | None => Column::of(cells.filled(), self.rows(), 1, &self.0),
        }
    }

    /// Whether a file's column has a date, or a code such as `01234`. Its numbers are then best shown by their text.
    pub fn shows_as_text(&self, column: usize) -> bool {
        let is_code =
            |text: &str| text.len() > 1 && text.starts_with('0') && text.bytes().all(|it| it.is_ascii_digit());
        let cells = &self.0.columns[column];
        self.0.types.is_empty() && (cells.has_dates() || cells.filled().any(|(_, cell)| is_code(cell.text)))
    }

    /// Whether a column has a cell such as `0xFF`.
    pub fn is_hexadecimal(&self, column: usize) -> bool {
        self.0.columns[column].filled().any(|(_, cell)| crate::notation::hexadecimal(cell.text).is_some())
    }

    /// If a column has dates, the year from which its workbook counts their days: 1900 or 1904.
    pub fn epoch(&self, column: usize) -> Option<u16> {
        self.0.epoch.filter(|_| self.0.columns[column].has_dates())
    }

    /// What may have been misread in the file as a whole, each as a clause for a warning.
    pub fn cautions(&self) -> &[String] {
        &self.0.cautions
    }

    /// What people call each row: the column `name`, or else `id`.
    pub fn row_names(&self) -> Option<Vec<String>> {
        let column = ["name", "id"].into_iter().find_map(|name| self.find(name).first().copied())?;
        Some(self.cells(column).map(str::to_owned).collect())
    }

    /// Whether the last row starts with a word such as "Total".
    pub fn ends_with_totals(&self) -> bool {
        let Some(last) = self.rows().checked_sub(1) else { return false };
        let Some(first) = self.0.columns.iter().map(|cells| cells.get(last)).find(|cell| !cell.is_blank()) else {
            return false;
        };
        let word = essence(first.text.trim_end_matches(':'));
        ["total", "totals", "grandtotal", "sum"].contains(&word.as_str())
    }
}
