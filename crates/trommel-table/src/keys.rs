//! A list of 64-bit integers, one a line.

use crate::{Data, Error};

/// The integers of a key file, in its order. Each fits an `i64` or a `u64`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Keys {
    /// Those from zero up.
    pub natural: Vec<u64>,
    /// Those below zero.
    pub negative: Vec<i64>,
}

impl Keys {
    /// Reads a file, or one column.
    pub fn read(data: &Data) -> Result<Keys, Error> {
        Keys::parse(&data.text()?)
    }

    /// Reads integers in decimal or, after `0x`, in hexadecimal. Blank lines and `#` comments are skipped.
    pub fn parse(text: &str) -> Result<Keys, Error> {
        let mut keys = Keys::default();
        for (place, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
            let uncommented = line.split('#').next().unwrap_or_default().trim();
            // A spreadsheet may quote a key, and end its line with a delimiter.
            let cell = uncommented.trim_end_matches([',', ';']).trim_matches('"').trim();
            if cell.is_empty() {
                continue;
            }
            let value = match cell.strip_prefix("0x").or(cell.strip_prefix("0X")) {
                Some(digits) => u64::from_str_radix(digits, 16).map(i128::from),
                // Other notations, such as a spreadsheet's 1.23E+18, may have lost digits.
                None => cell.parse(),
            };
            match value.map(|value| (u64::try_from(value), i64::try_from(value))) {
                Ok((Ok(natural), _)) => keys.natural.push(natural),
                Ok((_, Ok(negative))) => keys.negative.push(negative),
                _ => {
                    let cell = cell.chars().take(Error::QUOTED_LETTERS).collect();
                    return Err(Error::NotAKey { line: place + 1, cell });
                }
            }
        }
        Ok(keys)
    }
}
