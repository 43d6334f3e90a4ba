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
        let (rows, columns) = (grid.rows, grid.columns.len());
        let cell = |place: usize| &grid.columns[place % columns][place / columns];
        match Column::of((0..rows * columns).map(cell), columns, grid)? {
            Column::Numbers { numbers, blanks, remarks } => Ok(Matrix { rows, columns, numbers, blanks, remarks }),
            Column::Bools(_) => unreachable!("cells do not read as truths"),
            Column::Text { first_word: at, .. } => {
                Err(Error::NotANumber { row: at / columns + 1, column: at % columns + 1, cell: cell(at).to_owned() })
            }
        }
    }
}
