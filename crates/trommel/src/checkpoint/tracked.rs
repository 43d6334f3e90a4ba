//! Files that only grow, and that a later run may go on with.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use super::unreadable;
use crate::Error;

/// Keeping other writers from a file, but not readers. Locks on Windows stop those too, so there it is a way of opening.
#[cfg(windows)]
mod sole_writer {
    use std::fs::{File, OpenOptions};
    use std::io;
    use std::os::windows::fs::OpenOptionsExt;

    use windows_sys::Win32::Foundation::ERROR_SHARING_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::{FILE_SHARE_DELETE, FILE_SHARE_READ};

    pub fn options() -> OpenOptions {
        File::options().write(true).share_mode(FILE_SHARE_READ | FILE_SHARE_DELETE).clone()
    }

    pub fn claim(_: &File) -> io::Result<()> {
        Ok(())
    }

    pub fn is_refusal(cause: &io::Error) -> bool {
        cause.raw_os_error() == Some(ERROR_SHARING_VIOLATION as i32)
    }
}

#[cfg(not(windows))]
mod sole_writer {
    use std::fs::{File, OpenOptions, TryLockError};
    use std::io;

    pub fn options() -> OpenOptions {
        File::options().write(true).clone()
    }

    pub fn claim(file: &File) -> io::Result<()> {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(io::ErrorKind::WouldBlock.into()),
            // Not every file system has locks.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(()),
        }
    }

    pub fn is_refusal(cause: &io::Error) -> bool {
        cause.kind() == io::ErrorKind::WouldBlock
    }
}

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
    /// Makes a file, or empties it.
    pub fn create(path: &Path) -> io::Result<TrackedFile> {
        let file = sole_writer::options().create(true).truncate(true).open(path)?;
        // A run that resumes looks for this claim.
        sole_writer::claim(&file).ok();
        Ok(TrackedFile { file, length: 0, hash: Xxh3::new() })
    }

    /// Opens a file to go on with, and drops what follows the certain part.
    pub fn reopen(path: &Path, prefix: Prefix) -> Result<TrackedFile, Error> {
        let unwritable = |cause: io::Error| match sole_writer::is_refusal(&cause) {
            true => Error::BadCheckpoint(format!("another run is writing {}", path.display())),
            false => Error::Unsaved(format!("cannot write {}: {cause}", path.display())),
        };
        let hash = prefix.verify(path)?;
        let mut file = sole_writer::options().open(path).map_err(unwritable)?;
        sole_writer::claim(&file).map_err(unwritable)?;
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
    fn a_file_has_one_writer_and_any_readers() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let mut tracked = TrackedFile::create(&path).unwrap();
        tracked.write_all(b"sure").unwrap();
        let prefix = tracked.secure().unwrap();
        tracked.write_all(b" and not").unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"sure and not");
        assert!(
            matches!(TrackedFile::reopen(&path, prefix), Err(Error::BadCheckpoint(cause)) if cause.contains("another run"))
        );
        #[cfg(unix)]
        let _inherited = tracked.file.try_clone().unwrap();
        drop(tracked);
        TrackedFile::reopen(&path, prefix).unwrap().write_all(b"ly").unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), b"surely");
    }
}
