//! What can be wrong with a file.

use std::io;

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
    #[cfg(feature = "xlsx")]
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
    /// What the file holds is not a table, for the reason given.
    #[error("{0}")]
    Shape(String),
    /// A number could be read in two ways.
    #[error(
        "row {row} holds {cell:?}, whose comma may mark decimals or thousands; \
         save the file without separators of thousands, and with decimal points"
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

impl Error {
    /// How much of a cell a message quotes: enough to find it, while a file of one huge line gives a short message.
    pub(crate) const QUOTED_LETTERS: usize = 40;
}
