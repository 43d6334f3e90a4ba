//! Giving a column of cells its type.

use crate::cells::{Cell, Value};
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

impl Numbers {
    /// One of them as a model would write it. A decimal has no zeros at the end of its fraction, so that a whole number
    /// stays one beside others that are not.
    pub fn numeral(&self, place: usize) -> String {
        let (digits, scale) = match self {
            Numbers::Ints(ints) => return ints[place].to_string(),
            Numbers::Reals(reals) => return format!("{:?}", reals[place]),
            Numbers::Decimals { digits, scale } => (digits[place], *scale as usize),
        };
        let padded = format!("{:01$}", digits.unsigned_abs(), scale + 1);
        let (whole, fraction) = padded.split_at(padded.len() - scale);
        let (sign, fraction) = (if digits < 0 { "-" } else { "" }, fraction.trim_end_matches('0'));
        if fraction.is_empty() { format!("{sign}{whole}") } else { format!("{sign}{whole}.{fraction}") }
    }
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
    /// Types `length` cells of a grid, of which each row has `width`. Those that are not blank come with their places.
    pub(crate) fn of<'a>(
        filled: impl Iterator<Item = (usize, Cell<'a>)> + Clone,
        length: usize,
        width: usize,
        grid: &Grid,
    ) -> Result<Column, Error> {
        let written = filled.clone().filter(|(_, cell)| cell.value == Value::Written);
        let (mark, doubt) = notation(written.clone(), grid);
        let read = |cell: Cell<'_>| match cell.value {
            Value::Written => parse(cell.text, mark),
            Value::Number => Number::parse(cell.text),
            Value::Days(days) => Number::parse(&days.to_string()),
        };
        let Some(numbers) = filled.clone().map(|(_, cell)| read(cell)).collect::<Option<Vec<_>>>() else {
            let words: Vec<_> = filled.clone().filter(|&(_, cell)| read(cell).is_none()).map(|it| it.0).collect();
            return Ok(Column::Text { first_word: words[0], is_stray: 2 * words.len() < filled.count() });
        };

        let mut remarks = Vec::new();
        if let Some((place, _)) = first_with('%', written) {
            remarks.push(Remark::Percent(place));
        }
        match doubt {
            Some(Doubt::Remarked(remark)) => remarks.push(remark),
            Some(Doubt::Refused(place, cell)) => {
                return Err(Error::Ambiguous { row: place / width + 1, cell: cell.to_owned() });
            }
            None => {}
        }
        let blanks = gaps(filled.map(|(place, _)| place), length);
        let numbers = match narrowest(&numbers) {
            Numbers::Ints(ints) => Numbers::Ints(with_zeros(ints, &blanks)),
            Numbers::Decimals { digits, scale } => Numbers::Decimals { digits: with_zeros(digits, &blanks), scale },
            Numbers::Reals(reals) => Numbers::Reals(with_zeros(reals, &blanks)),
        };
        Ok(Column::Numbers { numbers, blanks, remarks })
    }
}

/// What becomes of a numeral that reads as a number with either decimal mark, when nothing shows which is meant.
enum Doubt<'a> {
    Remarked(Remark),
    /// With its place and its text.
    Refused(usize, &'a str),
}

fn first_with<'a>(letter: char, cells: impl Iterator<Item = (usize, Cell<'a>)>) -> Option<(usize, &'a str)> {
    cells.map(|(place, cell)| (place, cell.text)).find(|(_, text)| text.contains(letter))
}

/// The decimal mark of the cells that a column holds as text. They themselves show it, or else the rest of the file.
fn notation<'a>(written: impl Iterator<Item = (usize, Cell<'a>)> + Clone, grid: &Grid) -> (Mark, Option<Doubt<'a>>) {
    if let Some(mark) = written.clone().find_map(|(_, cell)| evidence(cell.text)) {
        return (mark, None);
    }
    let first_marked = first_with(',', written.clone()).or_else(|| first_with('.', written));
    let Some((place, text)) = first_marked.filter(|(_, text)| parse(text, Mark::Comma).is_some()) else {
        return (Mark::Point, None);
    };
    let has_comma = text.contains(',');
    let doubt = match (grid.mark(), grid.delimiter) {
        // Between commas a point nearly always marks decimals, and a quoted "1,2" elsewhere may be a list.
        (Some(Mark::Comma), Some(b',')) if !has_comma => Some(Doubt::Remarked(Remark::Decimals(place))),
        (Some(mark), _) => return (mark, None),
        (None, None | Some(b',')) if has_comma => Some(Doubt::Remarked(Remark::Thousands(place))),
        (None, _) if has_comma => Some(Doubt::Refused(place, text)),
        (None, None | Some(b';')) => Some(Doubt::Remarked(Remark::Decimals(place))),
        (None, _) => None,
    };
    (Mark::Point, doubt)
}

/// The places below `length` that are not among some rising ones.
fn gaps(places: impl Iterator<Item = usize>, length: usize) -> Vec<usize> {
    let mut gaps = Vec::new();
    let mut next = 0;
    for place in places.chain([length]) {
        gaps.extend(next..place);
        next = place + 1;
    }
    gaps
}

/// Moves values apart, so that a zero stands at each blank place.
fn with_zeros<T: Copy + Default>(values: Vec<T>, blanks: &[usize]) -> Vec<T> {
    if blanks.is_empty() {
        return values;
    }
    let mut all = vec![T::default(); values.len() + blanks.len()];
    for (place, value) in gaps(blanks.iter().copied(), all.len()).into_iter().zip(values) {
        all[place] = value;
    }
    all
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
