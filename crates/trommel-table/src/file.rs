//! Opening files, and what can go wrong with them.

use std::borrow::Cow;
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
    /// The file is not Unicode.
    #[error("it is not UTF-8 or UTF-16 text; save it as CSV in UTF-8")]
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
    /// The file is not a valid workbook.
    #[error("it is not an xlsx workbook: {0}")]
    Workbook(#[from] calamine::XlsxError),
    /// The file has more cells than the limit.
    #[error("it has more than the limit of {0} cells")]
    TooManyCells(usize),
    /// The file holds several tables, and none of them was named.
    #[error("it holds {parts:?}; put `#` and one of those after its path")]
    WhichPart {
        /// The sheets, or the keys of the lists.
        parts: Vec<String>,
    },
    /// Some JSON is not rows.
    #[error("{0}")]
    Shape(String),
    /// A number could be read in two ways.
    #[error(
        "row {row} holds {cell:?}, whose comma may mark decimals or thousands; save the file without separators of thousands, and with decimal points"
    )]
    Ambiguous {
        /// The row, among those of data.
        row: usize,
        /// What the cell holds.
        cell: String,
    },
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
    /// Cells between commas, semicolons, tabs or bars.
    Csv,
    /// Cells between tabs.
    Tsv,
    /// JSON with a list of rows.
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

/// The file in a path, and the sheet or the list that follows a `#`, unless a file has the whole name.
pub fn file_and_part(path: &Path) -> (&Path, Option<&str>) {
    let parts = path.to_str().and_then(|text| text.rsplit_once('#')).filter(|_| !path.exists());
    parts.map_or((path, None), |(file, part)| (Path::new(file), Some(part)))
}

/// The place of the part that is wanted, or of the only one.
pub(crate) fn choose_part(parts: Vec<String>, wanted: Option<&str>) -> Result<usize, Error> {
    let found = wanted.map_or((parts.len() == 1).then_some(0), |wanted| {
        parts.iter().position(|part| part.trim().eq_ignore_ascii_case(wanted))
    });
    found.ok_or(if parts.is_empty() { Error::Empty } else { Error::WhichPart { parts } })
}

/// Reads a text file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> Result<String, Error> {
    Ok(decode(&read_bytes(path, limit)?)?.into_owned())
}

/// Text in UTF-8, or in what its byte-order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed { Err(Error::NotText) } else { Ok(text) }
}

pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    // A pipe has no length, so the read is limited too.
    if file.metadata()?.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(Error::TooLarge(limit));
    }
    Ok(bytes)
}
