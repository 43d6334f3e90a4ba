//! A grid of numbers.

use crate::grid::Grid;
use crate::{Column, Data, Error, Format, Numbers, Remark};

/// A grid of numbers with no header.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    /// The number of rows.
    pub rows: usize,
    /// The number of columns.
    pub columns: usize,
    /// The cells, row after row, with 0 for a blank.
    pub numbers: Numbers,
    /// The places of the blank cells.
    pub blanks: Vec<usize>,
    /// What was uncertain in reading them.
    pub remarks: Vec<Remark>,
}

impl Matrix {
    /// Reads data, as [`Table::read`](crate::Table::read) does.
    pub fn read(data: &Data) -> Result<Matrix, Error> {
        Matrix::of(&*data.grid(false)?)
    }

    /// Reads delimited text, or JSON lists.
    pub fn parse(text: &str, format: Format) -> Result<Matrix, Error> {
        Matrix::of(&Grid::parse(text, format, None, false)?)
    }

    fn of(grid: &Grid) -> Result<Matrix, Error> {
        for cells in &grid.columns {
            cells.check_readable()?;
        }
        let rows = grid.rows;
        let columns = grid.columns.len();
        let cell = |place: usize| grid.columns[place % columns].get(place / columns);
        let filled = (0..rows * columns).map(|place| (place, cell(place))).filter(|(_, cell)| !cell.is_blank());
        match Column::of(filled, rows * columns, columns, grid)? {
            Column::Numbers { numbers, blanks, remarks } => Ok(Matrix { rows, columns, numbers, blanks, remarks }),
            Column::Bools(_) => unreachable!("cells do not read as truths"),
            Column::Text { first_word: place, .. } => Err(Error::NotANumber {
                row: place / columns + 1,
                column: place % columns + 1,
                cell: cell(place).text.to_owned(),
            }),
        }
    }
}
