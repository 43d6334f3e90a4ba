//! The cells of one column. Blank ones take no room, so memory follows the size of the file and not that of its grid.

use crate::{Error, Number};

/// What a file says of a cell's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value {
    /// Nothing. The text may be a word, or a number in any notation.
    Written,
    /// It is a number, and the text is its plain numeral.
    Number,
    /// It is a date or a time, and stands for so many days.
    Days(f64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    pub value: Value,
}

impl<'a> Cell<'a> {
    pub fn written(text: &'a str) -> Self {
        Cell { text, value: Value::Written }
    }

    /// A cell that is said to be a number. Unless it is a plain numeral, it is read as any text is.
    pub fn number(text: &'a str) -> Self {
        Cell { text, value: if Number::is_numeral(text) { Value::Number } else { Value::Written } }
    }

    pub fn is_blank(&self) -> bool {
        self.text.is_empty()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Cells {
    /// The texts of the cells that are not blank, end to end.
    text: String,
    /// For each such cell its row, where its text ends, and whether the file gave it a type.
    rows: Vec<u32>,
    ends: Vec<u32>,
    is_typed: Vec<bool>,
    /// The rows that hold dates, with their days.
    dates: Vec<(u32, f64)>,
    /// Why the column cannot be used, if it cannot.
    pub unreadable: Option<String>,
}

impl Cells {
    /// Adds a cell below all that have been added.
    pub fn push(&mut self, row: usize, cell: Cell<'_>) -> Result<(), Error> {
        if cell.is_blank() {
            return Ok(());
        }
        let end = u32::try_from(self.text.len() + cell.text.len()).map_err(|_| Error::TooLarge(1 << u32::BITS))?;
        // The limit on cells keeps a row's number within 32 bits.
        let row = row as u32;
        self.text.push_str(cell.text);
        self.rows.push(row);
        self.ends.push(end);
        self.is_typed.push(cell.value != Value::Written);
        if let Value::Days(days) = cell.value {
            self.dates.push((row, days));
        }
        Ok(())
    }

    /// The cell of any row.
    pub fn get(&self, row: usize) -> Cell<'_> {
        // Down to its first blank, a column has an entry for each row.
        if self.rows.get(row) == Some(&(row as u32)) {
            return self.entry(row);
        }
        self.rows.binary_search(&(row as u32)).map_or(Cell::written(""), |place| self.entry(place))
    }

    /// The cells that are not blank, with their rows.
    pub fn filled(&self) -> impl Iterator<Item = (usize, Cell<'_>)> + Clone {
        self.rows.iter().enumerate().map(|(place, &row)| (row as usize, self.entry(place)))
    }

    /// The last row that is not blank.
    pub fn last_row(&self) -> Option<usize> {
        self.rows.last().map(|&row| row as usize)
    }

    pub fn has_dates(&self) -> bool {
        !self.dates.is_empty()
    }

    pub fn check_readable(&self) -> Result<(), Error> {
        self.unreadable.clone().map_or(Ok(()), |reason| Err(Error::Shape(reason)))
    }

    fn entry(&self, place: usize) -> Cell<'_> {
        let start = place.checked_sub(1).map_or(0, |before| self.ends[before]);
        let text = &self.text[start as usize..self.ends[place] as usize];
        if !self.is_typed[place] {
            return Cell::written(text);
        }
        let date = self.dates.binary_search_by_key(&self.rows[place], |&(row, _)| row);
        Cell { text, value: date.map_or(Value::Number, |date| Value::Days(self.dates[date].1)) }
    }
}
