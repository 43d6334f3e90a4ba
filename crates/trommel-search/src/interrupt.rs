//! What makes long work give up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use trommel_clock::Instant;

/// A flag of the caller's and a deadline, either of which asks work to stop. The default has neither.
#[derive(Clone, Debug, Default)]
pub struct Interrupt {
    flag: Option<Arc<AtomicBool>>,
    deadline: Option<Instant>,
}

impl Interrupt {
    /// One that is due while the flag is set.
    pub fn on(flag: Arc<AtomicBool>) -> Interrupt {
        Interrupt { flag: Some(flag), deadline: None }
    }

    /// The same, which is also due after this long.
    pub fn or_after(&self, time: Duration) -> Interrupt {
        let deadline = [self.deadline, Instant::now().checked_add(time)].into_iter().flatten().min();
        Interrupt { flag: self.flag.clone(), deadline }
    }

    /// Whether its deadline has passed.
    #[inline]
    pub fn is_late(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Whether it can ever be due.
    pub fn is_armed(&self) -> bool {
        self.flag.is_some() || self.deadline.is_some()
    }

    /// Whether work should stop.
    #[inline]
    pub fn is_due(&self) -> bool {
        self.flag.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) || self.is_late()
    }
}
