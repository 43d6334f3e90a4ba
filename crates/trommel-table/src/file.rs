//! Opening files, and what can go wrong with them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// The size in bytes of the largest table, matrix or key file.
pub const LARGEST_FILE: u64 = 256 << 20;

/// Why a file cannot be read. Lines and rows count from 1.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is missing or unreadable.
    #[error("{0}")]
    Io(#[from] io::Error),
    /// The file is past its limit, in bytes.
    #[error("it is larger than the limit of {} MiB", .0 >> 20)]
    TooLarge(u64),
    /// The file is not UTF-8.
    #[error("it is not UTF-8 text; save it as CSV in UTF-8")]
    NotText,
    /// The file holds nothing.
    #[error("it is empty")]
    Empty,
    /// The file is not valid CSV.
    #[error("{0}")]
    Csv(#[from] csv::Error),
    /// The file is not valid JSON of the right shape.
    #[error("{0}")]
    Json(#[from] serde_json::Error),
    /// A row has another length than the first.
    #[error("row {row} of the file has {found} cells, but the first has {expected}")]
    Ragged {
        /// The row, counting a header.
        row: usize,
        /// Its length.
        found: usize,
        /// The length of the first.
        expected: usize,
    },
    /// A line of a key file is not a key.
    #[error("line {line} holds {cell:?}; a key file has one 64-bit integer a line, written in full, and no header")]
    NotAKey {
        /// The line.
        line: usize,
        /// The start of what it holds.
        cell: String,
    },
    /// A cell of a matrix is not a number.
    #[error("row {row}, column {column} holds {cell:?}; a matrix has only numbers, and no header")]
    NotANumber {
        /// The row.
        row: usize,
        /// The column.
        column: usize,
        /// What the cell holds.
        cell: String,
    },
}

/// How a file is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Cells between commas.
    Csv,
    /// Cells between tabs.
    Tsv,
    /// One JSON array of rows.
    Json,
    /// One JSON row a line.
    JsonLines,
}

impl Format {
    /// The format that a file's extension names; CSV for any other.
    pub fn of(path: &Path) -> Format {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("tsv" | "tab") => Format::Tsv,
            Some("json") => Format::Json,
            Some("jsonl" | "ndjson") => Format::JsonLines,
            _ => Format::Csv,
        }
    }
}

/// Reads a UTF-8 file of at most `limit` bytes, without its byte-order mark.
pub fn read_text(path: &Path, limit: u64) -> Result<String, Error> {
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    // A pipe has no length, so the read is limited too.
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(Error::TooLarge(limit));
    }
    let text = String::from_utf8(bytes).map_err(|_| Error::NotText)?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// The rows of delimited text, trimmed, without those that are wholly blank.
pub(crate) fn delimited_rows(text: &str, format: Format) -> Result<Vec<Vec<String>>, Error> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(if format == Format::Tsv { b'\t' } else { b',' }).has_headers(false).flexible(true);
    let mut rows = Vec::new();
    for record in reader.from_reader(text.as_bytes()).into_records() {
        let row: Vec<_> = record?.iter().map(|cell| cell.trim().to_owned()).collect();
        rows.extend(row.iter().any(|cell| !cell.is_empty()).then_some(row));
    }
    Ok(rows)
}

/// The rows of JSON text.
pub(crate) fn json_rows<'a, Row: serde::Deserialize<'a>>(text: &'a str, format: Format) -> Result<Vec<Row>, Error> {
    Ok(match format {
        Format::JsonLines => serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>()?,
        _ => serde_json::from_str(text)?,
    })
}

/// A JSON value as a cell. A number keeps its digits, and null is blank.
pub(crate) fn json_cell(value: &serde_json::value::RawValue) -> String {
    let text = serde_json::from_str::<Option<String>>(value.get());
    text.map_or_else(|_| value.get().to_owned(), |text| text.unwrap_or_default().trim().to_owned())
}

/// The length that all rows share.
pub(crate) fn common_width(rows: &[Vec<String>]) -> Result<usize, Error> {
    let expected = rows.first().ok_or(Error::Empty)?.len();
    match rows.iter().position(|row| row.len() != expected) {
        Some(place) => Err(Error::Ragged { row: place + 1, found: rows[place].len(), expected }),
        None => Ok(expected),
    }
}
