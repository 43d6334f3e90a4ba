//! The numbers of the results that a search has streamed, in a file beside its checkpoint.
//!
//! Each line is a number in decimal, or after a `+` its distance from the one before, which is far shorter.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use super::{Prefix, TrackedFile, unreadable};
use crate::Error;

/// The results that are judged at once: enough to keep all cores busy.
const BATCH: usize = 1 << 16;

/// Rising numbers, some at a time.
pub(crate) type Batches = Box<dyn Iterator<Item = Result<Vec<u128>, Error>> + Send>;

/// Gathers the numbers of a file, of which none stands for one that cannot be read.
pub(super) fn in_batches(path: &Path, mut numbers: impl Iterator<Item = Option<u128>> + Send + 'static) -> Batches {
    let path = path.to_owned();
    Box::new(std::iter::from_fn(move || match numbers.by_ref().take(BATCH).collect::<Option<Vec<_>>>() {
        Some(batch) if batch.is_empty() => None,
        Some(batch) => Some(Ok(batch)),
        None => Some(Err(unreadable(&path, "some of its results are missing"))),
    }))
}

pub(super) struct NumberLog {
    file: BufWriter<TrackedFile>,
    last: Option<u128>,
}

impl NumberLog {
    pub fn path(checkpoint: &Path) -> PathBuf {
        checkpoint.with_added_extension("numbers")
    }

    pub fn create(path: &Path) -> io::Result<NumberLog> {
        Ok(NumberLog { file: BufWriter::new(TrackedFile::create(path)?), last: None })
    }

    pub fn reopen(path: &Path, prefix: Prefix) -> Result<NumberLog, Error> {
        Ok(NumberLog { file: BufWriter::new(TrackedFile::reopen(path, prefix)?), last: None })
    }

    pub fn read(path: &Path, prefix: Prefix) -> Result<Batches, Error> {
        prefix.verify(path)?;
        let file = File::open(path).map_err(|cause| unreadable(path, cause))?;
        let mut last = 0_u128;
        let number = move |line: io::Result<String>| {
            let line = line.ok()?;
            last = match line.strip_prefix('+') {
                Some(distance) => last.checked_add(distance.parse().ok()?)?,
                None => line.parse().ok()?,
            };
            Some(last)
        };
        Ok(in_batches(path, BufReader::new(file.take(prefix.length)).lines().map(number)))
    }

    pub fn append(&mut self, numbers: &[u128]) -> io::Result<()> {
        for &number in numbers {
            match self.last.replace(number) {
                Some(last) => writeln!(self.file, "+{}", number - last)?,
                None => writeln!(self.file, "{number}")?,
            }
        }
        Ok(())
    }

    pub fn secure(&mut self) -> io::Result<Prefix> {
        self.file.flush()?;
        self.file.get_ref().secure()
    }
}
