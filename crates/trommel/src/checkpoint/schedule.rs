//! When a checkpoint is next saved.

use std::time::Duration;

use trommel_clock::Instant;

/// The least time between two saves, by default.
pub const INTERVAL: Duration = Duration::from_secs(3);
/// A run works at least this many times as long as saving takes, so a large checkpoint is written less often...
const WORK_TO_SAVING: u32 = 10;
/// ...but waits no longer than so many intervals.
const MOST_INTERVALS: u32 = 1000;

pub(super) struct Schedule {
    interval: Duration,
    due: Option<Instant>,
}

impl Schedule {
    /// The first save is due at once.
    pub fn every(interval: Duration) -> Schedule {
        Schedule { interval, due: Some(Instant::now()) }
    }

    pub fn is_due(&self) -> bool {
        self.due.is_some_and(|due| Instant::now() >= due)
    }

    /// Takes note of a save that began then.
    pub fn note_save(&mut self, began: Instant) {
        let wait =
            self.interval.max(began.elapsed() * WORK_TO_SAVING).min(self.interval.saturating_mul(MOST_INTERVALS));
        self.due = Instant::now().checked_add(wait);
    }
}
