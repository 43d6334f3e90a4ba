//! Files that only grow, and that a later run may go on with.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::unreadable;
use crate::Error;

/// What a file starts with for certain. It may have more after that.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Prefix {
    pub(super) length: u64,
    pub(super) digest: u128,
}

impl Prefix {
    /// Checks that a file starts with this, and gives the hash so far.
    pub(super) fn verify(self, path: &Path) -> Result<Xxh3, Error> {
        let mut hash = Xxh3::new();
        match File::open(path).and_then(|file| io::copy(&mut file.take(self.length), &mut hash)) {
            Ok(length) if length == self.length && hash.digest128() == self.digest => Ok(hash),
            Ok(_) => Err(unreadable(path, "it does not hold the results that its checkpoint records")),
            Err(cause) => Err(unreadable(path, format!("{cause}; it holds the results that its checkpoint records"))),
        }
    }
}

/// A file that is being written, with the length and the hash of what it holds.
pub struct TrackedFile {
    file: File,
    length: u64,
    hash: Xxh3,
}

impl TrackedFile {
    /// Takes an empty file.
    pub fn new(file: File) -> TrackedFile {
        // A run that resumes looks for this lock. Not every file system has locks.
        file.try_lock().ok();
        TrackedFile { file, length: 0, hash: Xxh3::new() }
    }

    /// Opens a file to go on with, and drops what follows the certain part.
    pub fn reopen(path: &Path, prefix: Prefix) -> Result<TrackedFile, Error> {
        let unwritable = |cause| Error::Unsaved(format!("cannot write {}: {cause}", path.display()));
        let hash = prefix.verify(path)?;
        let mut file = File::options().write(true).open(path).map_err(unwritable)?;
        if let Err(std::fs::TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::BadCheckpoint(format!("another run is writing {}", path.display())));
        }
        file.set_len(prefix.length).and_then(|()| file.seek(SeekFrom::End(0))).map_err(unwritable)?;
        Ok(TrackedFile { file, length: prefix.length, hash })
    }

    /// Puts what has been written on the disk.
    pub fn secure(&self) -> io::Result<Prefix> {
        self.file.sync_data()?;
        Ok(Prefix { length: self.length, digest: self.hash.digest128() })
    }
}

impl Drop for TrackedFile {
    fn drop(&mut self) {
        // A process that was forked meanwhile shares the lock, so closing the file may not release it.
        self.file.unlock().ok();
    }
}

impl Write for TrackedFile {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_the_handle_does_not_keep_the_lock() {
        let (file, path) = tempfile::NamedTempFile::new().unwrap().into_parts();
        let _inherited = file.try_clone().unwrap();
        let tracked = TrackedFile::new(file);
        let prefix = tracked.secure().unwrap();
        assert!(TrackedFile::reopen(&path, prefix).is_err());
        drop(tracked);
        assert!(TrackedFile::reopen(&path, prefix).is_ok());
    }
}
