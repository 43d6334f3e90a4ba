//! A file of results that a later run may go on with.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::PrinterState;
use crate::arguments::Format;
use crate::failure::Failure;

/// What has been written for certain. The file may have more after it.
#[derive(Serialize, Deserialize)]
pub struct Written {
    pub path: PathBuf,
    pub format: Format,
    pub(super) length: u64,
    pub(super) digest: u128,
    pub(super) printer: PrinterState,
}

/// A file, with the length and the hash of what it holds.
pub(super) struct Tracked {
    pub file: File,
    pub path: PathBuf,
    pub length: u64,
    pub hash: Xxh3,
}

impl Write for Tracked {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.hash.update(&bytes[..count]);
        self.length += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Written {
    /// Checks that a file starts with what was written, and gives the hash of that.
    pub fn verify(&self, path: &Path) -> Result<Xxh3, Failure> {
        let mut hash = Xxh3::new();
        match File::open(path).and_then(|file| io::copy(&mut file.take(self.length), &mut hash)) {
            Ok(length) if length == self.length && hash.digest128() == self.digest => Ok(hash),
            Ok(_) => Err(Failure::unreadable(path, "it does not hold the results that its checkpoint records")),
            Err(cause) => {
                Err(Failure::unreadable(path, format!("{cause}; it holds the results that its checkpoint records")))
            }
        }
    }

    /// Opens a file to go on with, and drops what follows the certain part.
    pub(super) fn reopen(&self, path: &Path) -> Result<Tracked, Failure> {
        let (hash, file) = (self.verify(path)?, File::options().append(true).open(path)?);
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(Failure::BadInput(format!("error: another run is writing {}", path.display())));
        }
        file.set_len(self.length)?;
        Ok(Tracked { file, path: path.to_owned(), length: self.length, hash })
    }
}
