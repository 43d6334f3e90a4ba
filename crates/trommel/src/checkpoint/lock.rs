//! Keeping two runs from using one checkpoint.
//!
//! A checkpoint is replaced each time it is saved, so the lock lies on a hidden file beside it.

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

/// It lasts until it is dropped, or the process ends in any way.
pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// Locks a checkpoint, unless another run has. A file system that has no locks never refuses.
    pub fn take(checkpoint: &Path) -> io::Result<Option<Lock>> {
        let mut name = OsString::from(".");
        name.push(checkpoint.file_name().unwrap_or_default());
        name.push(".lock");
        let path = checkpoint.with_file_name(name);
        loop {
            let file = File::options().create(true).write(true).truncate(false).open(&path)?;
            if let Err(TryLockError::WouldBlock) = file.try_lock() {
                return Ok(None);
            }
            // The last holder may have removed the file between its opening here and its locking.
            if is_linked(&file)? {
                return Ok(Some(Lock { path, _file: file }));
            }
        }
    }
}

#[cfg(unix)]
fn is_linked(file: &File) -> io::Result<bool> {
    Ok(std::os::unix::fs::MetadataExt::nlink(&file.metadata()?) > 0)
}

#[cfg(not(unix))]
fn is_linked(_: &File) -> io::Result<bool> {
    Ok(true)
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Only where a removal can be seen by the next holder is it safe.
        if cfg!(unix) {
            std::fs::remove_file(&self.path).ok();
        }
    }
}
