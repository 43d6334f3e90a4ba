//! Giving a column of cells its type.

use crate::Number;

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
    },
    /// Some cell is not a number.
    Text {
        /// The place of the first such cell.
        first_word: usize,
    },
}

impl Column {
    pub(crate) fn of(cells: &[String]) -> Column {
        let (mut numbers, mut blanks) = (Vec::with_capacity(cells.len()), Vec::new());
        for (place, cell) in cells.iter().enumerate() {
            blanks.extend(cell.is_empty().then_some(place));
            match Number::parse(if cell.is_empty() { "0" } else { cell }) {
                Some(number) => numbers.push(number),
                None => return Column::Text { first_word: place },
            }
        }
        Column::Numbers { numbers: narrowest(&numbers), blanks }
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
