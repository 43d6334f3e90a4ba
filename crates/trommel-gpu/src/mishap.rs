//! Failures of a device that are staged, to test what recovers from them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// A way in which a device fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    /// It is gone.
    Loss,
    /// It returns zeros, and reports nothing.
    Zeros,
    /// Its work never ends.
    Hang,
}

/// A mishap, and the readbacks that are left before it.
#[derive(Clone, Debug)]
pub(crate) struct Staged(Mishap, Arc<AtomicUsize>);

impl Staged {
    pub fn new(mishap: Mishap, readbacks: usize) -> Staged {
        Staged(mishap, Arc::new(readbacks.into()))
    }

    /// What befalls the next readback.
    pub fn next(&self) -> Option<Mishap> {
        self.1.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).err().map(|_| self.0)
    }
}
