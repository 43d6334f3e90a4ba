//! A grid of numbers.

use crate::grid::Grid;
use crate::{Column, Data, Error, Format, Number, Numbers, Remark};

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

fn infinity(cell: &str) -> Option<f64> {
    let word = cell.trim_start_matches(['+', '-']);
    let is_infinite = word.eq_ignore_ascii_case("inf") || word.eq_ignore_ascii_case("infinity");
    is_infinite.then(|| cell.parse().ok())?
}

/// Whether a cell is several numbers with spaces between them.
fn is_spaced(cell: &str) -> bool {
    cell.contains(' ') && cell.split_whitespace().any(|word| Number::parse(word).is_some() || infinity(word).is_some())
}

fn reals(numbers: Numbers) -> Vec<f64> {
    match numbers {
        Numbers::Ints(ints) => ints.into_iter().map(|int| int as f64).collect(),
        Numbers::Decimals { digits, scale } => {
            digits.into_iter().map(|digits| Number::Exact { digits, scale }.to_f64()).collect()
        }
        Numbers::Reals(reals) => reals,
    }
}

impl Matrix {
    /// Reads data, as [`Table::read`](crate::Table::read) does. Spaces may separate its numbers too.
    pub fn read(data: &Data) -> Result<Matrix, Error> {
        let grid = data.grid(false)?;
        match Matrix::of(&grid) {
            Err(Error::NotANumber { cell, .. }) if grid.delimiter.is_some() && is_spaced(&cell) => {
                let lines = data
                    .text()?
                    .lines()
                    .map(|line| line.split_whitespace().collect::<Vec<_>>().join("\t"))
                    .collect::<Vec<_>>();
                Matrix::parse(&lines.join("\n"), Format::Tsv)
            }
            outcome => outcome,
        }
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
        let infinities: Vec<_> =
            filled.clone().filter_map(|(place, cell)| Some((place, infinity(cell.text)?))).collect();
        match Column::of(filled.filter(|(_, cell)| infinity(cell.text).is_none()), rows * columns, columns, grid)? {
            Column::Numbers { mut numbers, mut blanks, remarks } => {
                if !infinities.is_empty() {
                    let mut reals = reals(numbers);
                    infinities.iter().for_each(|&(place, infinity)| reals[place] = infinity);
                    blanks.retain(|&place| reals[place] == 0.0);
                    numbers = Numbers::Reals(reals);
                }
                Ok(Matrix { rows, columns, numbers, blanks, remarks })
            }
            Column::Bools(_) => unreachable!("cells do not read as truths"),
            Column::Text { first_word: place, .. } => Err(Error::NotANumber {
                row: place / columns + 1,
                column: place % columns + 1,
                cell: cell(place).text.to_owned(),
            }),
        }
    }
}
