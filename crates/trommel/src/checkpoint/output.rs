//! What a checkpoint records of the file that the command writes all results to.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::numbers::{Batches, in_batches};
use super::{Prefix, unreadable};
use crate::Error;

/// How results are written.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum OutputFormat {
    /// Aligned columns under a line of headings.
    Table,
    /// Comma-separated values.
    Csv,
    /// A JSON object on each line.
    Jsonl,
}

/// What a printer must know to go on with an output.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PrinterState {
    /// Whether the headings of a CSV file have been written.
    pub has_header: bool,
    /// The rows of a table that are held back.
    pub rows: Vec<Vec<String>>,
    /// Each column's width, and whether it holds numbers. It is empty before the first result. For a CSV file it has an
    /// entry for each column of ids.
    pub columns: Vec<(usize, bool)>,
}

/// What has been written for certain.
#[derive(Serialize, Deserialize)]
pub struct Output {
    pub(super) path: PathBuf,
    pub(super) format: OutputFormat,
    length: u64,
    digest: u128,
    /// How to go on.
    pub printer: PrinterState,
}

impl Output {
    /// The path must be absolute.
    pub fn new(path: PathBuf, format: OutputFormat, prefix: Prefix, printer: PrinterState) -> Output {
        Output { path, format, length: prefix.length, digest: prefix.digest, printer }
    }

    /// What its file starts with.
    pub fn prefix(&self) -> Prefix {
        Prefix { length: self.length, digest: self.digest }
    }

    /// Where it may be: beside its checkpoint if both have been moved, or else where it was written.
    pub(super) fn places(&self, checkpoint: &Path) -> [PathBuf; 2] {
        [checkpoint.with_file_name(self.path.file_name().unwrap_or_default()), self.path.clone()]
    }

    /// The numbers in the first column of a finished output. They serve a checkpoint that has no log of its own.
    pub(super) fn numbers(&self, checkpoint: &Path, count: u128) -> Result<Batches, Error> {
        let [beside, original] = self.places(checkpoint);
        let verified = |path: PathBuf| self.prefix().verify(&path).map(|_| path);
        let path = verified(beside).or_else(|_| verified(original))?;
        let file = BufReader::new(File::open(&path).map_err(|cause| unreadable(&path, cause))?);
        let first_number = |text: &str| {
            text.split(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
        };
        let numbers: Box<dyn Iterator<Item = Option<u128>> + Send> = match self.format {
            OutputFormat::Csv => {
                Box::new(csv::Reader::from_reader(file).into_records().map(move |row| first_number(&row.ok()?[0])))
            }
            OutputFormat::Table => Box::new(file.lines().skip(1).map(move |line| first_number(&line.ok()?))),
            OutputFormat::Jsonl => Box::new(file.lines().map(move |line| first_number(&line.ok()?))),
        };
        // An output that ends early must not pass for a whole one.
        Ok(in_batches(&path, numbers.chain([None]).take(count as usize)))
    }
}
