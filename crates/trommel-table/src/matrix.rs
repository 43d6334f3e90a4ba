//! A grid of numbers.

use std::path::Path;

use serde_json::value::RawValue;

use crate::file::{common_width, delimited_rows, json_cell, json_rows};
use crate::{Column, Error, Format, LARGEST_FILE, Numbers, read_text};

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
}

impl Matrix {
    /// Reads a file in the format that its extension names.
    pub fn read(path: &Path) -> Result<Matrix, Error> {
        Matrix::parse(&read_text(path, LARGEST_FILE)?, Format::of(path))
    }

    /// Reads delimited text, or JSON arrays.
    pub fn parse(text: &str, format: Format) -> Result<Matrix, Error> {
        let cells_of = |row: Vec<&RawValue>| row.into_iter().map(json_cell).collect();
        let grid = match format {
            Format::Csv | Format::Tsv => delimited_rows(text, format)?,
            Format::Json | Format::JsonLines => json_rows(text, format)?.into_iter().map(cells_of).collect(),
        };
        let (rows, columns) = (grid.len(), common_width(&grid)?);
        let mut cells: Vec<_> = grid.into_iter().flatten().collect();
        match Column::of(&cells) {
            Column::Numbers { numbers, blanks } => Ok(Matrix { rows, columns, numbers, blanks }),
            Column::Text { first_word: at } => {
                Err(Error::NotANumber { row: at / columns + 1, column: at % columns + 1, cell: cells.swap_remove(at) })
            }
        }
    }
}
