//! Failures of a device that are staged, to test what recovers from them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::Mishap;

/// Counts the events that go well before a staged failure. A clone counts the same ones.
#[derive(Clone, Debug)]
pub(crate) struct Countdown(Arc<AtomicUsize>);

impl Countdown {
    pub fn new(events: usize) -> Countdown {
        Countdown(Arc::new(events.into()))
    }

    /// Counts an event, and says whether it is one that fails.
    pub fn has_run_out(&self) -> bool {
        self.0.try_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_err()
    }
}

/// The failures that a device is to seem to have.
#[derive(Clone, Debug, Default)]
pub(crate) struct Staged {
    /// What befalls every readback after some.
    pub mishap: Option<(Mishap, Countdown)>,
    /// The dispatches before those that run only half of their workgroups.
    pub abort: Option<Countdown>,
    /// Whether native doubles divide and take roots only as well as singles do.
    pub has_rough_doubles: bool,
}

impl Staged {
    /// What befalls the next readback.
    pub fn next_mishap(&self) -> Option<Mishap> {
        self.mishap.as_ref().filter(|(_, readbacks)| readbacks.has_run_out()).map(|(mishap, _)| *mishap)
    }
}
