//! Giving a column of cells its type.

use crate::grid::Grid;
use crate::notation::{Mark, evidence, parse};
use crate::{Error, Number, Remark};

/// Numbers in the narrowest form that holds them all.
#[derive(Clone, Debug, PartialEq)]
pub enum Numbers {
    /// Whole numbers that fit 64 bits.
    Ints(Vec<i64>),
    /// Exact decimals, each `digits / 10^scale`.
    Decimals {
        /// The numbers without their points.
        digits: Vec<i128>,
        /// How many digits follow the point.
        scale: u32,
    },
    /// Numbers too far apart in size to share a scale in 128 bits.
    Reals(Vec<f64>),
}

/// The cells of a column, typed.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// Every cell is a number or blank.
    Numbers {
        /// The numbers, with 0 for a blank.
        numbers: Numbers,
        /// The places of the blank cells.
        blanks: Vec<usize>,
        /// What was uncertain in reading them.
        remarks: Vec<Remark>,
    },
    /// Truths. Only a column of [`CellType::Bool`](crate::CellType::Bool) has them.
    Bools(Vec<bool>),
    /// Some cell is not a number.
    Text {
        /// The place of the first such cell.
        first_word: usize,
        /// Whether most cells are numbers.
        is_stray: bool,
    },
}

impl Column {
    /// Types some cells of a grid, of which each row has `width`.
    pub(crate) fn of<'a>(
        cells: impl Iterator<Item = &'a str> + Clone,
        width: usize,
        grid: &Grid,
    ) -> Result<Column, Error> {
        let places = |test: &dyn Fn(&str) -> bool| {
            cells.clone().enumerate().filter(|(_, cell)| test(cell)).map(|(place, _)| place).collect::<Vec<_>>()
        };
        let first = |letter: char| cells.clone().enumerate().find(|(_, cell)| cell.contains(letter));
        let mut remarks = Vec::from_iter(first('%').map(|(place, _)| Remark::Percent(place)));
        let (has_comma, is_plain) = (first(','), grid.delimiter.is_none_or(|delimiter| delimiter == b','));
        let doubtful = has_comma
            .or_else(|| first('.').filter(|_| !is_plain))
            .filter(|(_, cell)| parse(cell, Mark::Comma).is_some());
        let known = cells.clone().find_map(evidence).or_else(|| doubtful.and_then(|_| grid.mark()));
        let read = |cell: &str| parse(if cell.is_empty() { "0" } else { cell }, known.unwrap_or(Mark::Point));
        let Some(numbers) = cells.clone().map(read).collect::<Option<Vec<_>>>() else {
            let words = places(&|cell| read(cell).is_none());
            return Ok(Column::Text {
                first_word: words[0],
                is_stray: 2 * words.len() < places(&|cell| !cell.is_empty()).len(),
            });
        };
        match doubtful.filter(|_| known.is_none()) {
            Some((place, _)) if is_plain => remarks.push(Remark::Thousands(place)),
            Some((place, cell)) if has_comma.is_some() => {
                return Err(Error::Ambiguous { row: place / width + 1, cell: cell.to_owned() });
            }
            Some((place, _)) if grid.delimiter == Some(b';') => remarks.push(Remark::Decimals(place)),
            _ => {}
        }
        Ok(Column::Numbers { numbers: narrowest(&numbers), blanks: places(&str::is_empty), remarks })
    }
}

fn narrowest(numbers: &[Number]) -> Numbers {
    let scale_of = |number: &Number| if let Number::Exact { scale, .. } = number { *scale } else { 0 };
    let scale = numbers.iter().map(scale_of).max().unwrap_or(0);
    let Some(digits) = numbers.iter().map(|number| number.digits_at(scale)).collect::<Option<Vec<_>>>() else {
        return Numbers::Reals(numbers.iter().map(|number| number.to_f64()).collect());
    };
    match digits.iter().map(|&whole| i64::try_from(whole)).collect() {
        Ok(ints) if scale == 0 => Numbers::Ints(ints),
        _ => Numbers::Decimals { digits, scale },
    }
}
