//! The size of the next batch.

use std::ops::RangeInclusive;
use std::time::Duration;

/// How long a batch should take: long enough to hide its overhead, short enough for a desktop to stay usable.
const TARGET: Duration = Duration::from_millis(35);
/// How long one may take if nothing in it is skipped.
const WORST_SECONDS: f64 = 0.4;
/// How long one may take that leaves threads idle. Making such a batch smaller would hardly make it shorter, since
/// it lasts as long as its slowest thread.
const IDLE_TARGET: Duration = Duration::from_millis(250);
/// Batches reach their size after a few, and none is far longer than the last one foretold.
const FASTEST_GROWTH: f64 = 16.0;
/// A batch that was abandoned is taken again in this many parts, since how far it was off is not known.
const RETRY_PARTS: f64 = 8.0;
/// The weight that each batch leaves to those before it, in the recent rate.
const MEMORY: f64 = 0.8;
/// The first batch is sized to take this long at the slowest rate, so that the first results come at once.
const FIRST_SECONDS: f64 = 0.001;
/// The candidates a second that even the interpreter, or a rule with loops, is expected to reach.
pub(super) const INTERPRETED_RATE: f64 = 1e5;

/// How a batch was timed.
#[derive(Clone, Copy)]
pub(super) struct Timing {
    /// Since the batch before it arrived.
    pub elapsed: Duration,
    /// The part of that spent waiting for it.
    pub waited: Duration,
}

pub(super) struct Pace {
    size: f64,
    /// From the size that keeps every thread busy, to the largest.
    sizes: RangeInclusive<u128>,
    /// The survivors that a batch should have at most.
    survivors: usize,
    /// The most candidates evaluated in a second so far.
    rate: f64,
    /// The candidates covered and the seconds taken lately.
    lately: (f64, f64),
}

impl Pace {
    /// Starts well below what a device with the `slowest_rate` can do.
    pub fn new(slowest_rate: f64, sizes: RangeInclusive<u128>, survivors: usize) -> Pace {
        Pace { size: slowest_rate * FIRST_SECONDS, sizes, survivors, rate: slowest_rate, lately: (0.0, 0.0) }
    }

    pub fn size(&self) -> u128 {
        (self.size.min(self.rate * WORST_SECONDS) as u128).min(*self.sizes.end()).max(1)
    }

    /// The candidates that a second is expected to cover.
    pub fn expected_rate(&self) -> f64 {
        // A batch that is limited by its boxes or its outer choices takes far less than the target.
        (self.size() as f64 / TARGET.as_secs_f64()).max(self.lately.0 / self.lately.1)
    }

    /// Shrinks after a batch of this size has been abandoned.
    pub fn split(&mut self, covered: u128) {
        self.size = covered as f64 / RETRY_PARTS;
    }

    pub fn learn(&mut self, covered: u128, evaluated: u128, survivors: usize, timing: Timing) {
        // Time that went to a slow reader says nothing of the device, so only time spent waiting shrinks a batch.
        let seconds = if timing.waited > timing.elapsed / 2 { timing.elapsed } else { timing.elapsed.min(TARGET) };
        // Batches can arrive in a bunch, so a very short time is not believed.
        self.rate = self.rate.max(evaluated as f64 / timing.elapsed.max(TARGET / 8).as_secs_f64());
        self.lately =
            (MEMORY * self.lately.0 + covered as f64, MEMORY * self.lately.1 + timing.elapsed.as_secs_f64().max(1e-6));
        let to_fill = *self.sizes.start() as f64 / covered as f64;
        let by_time = TARGET.div_duration_f64(seconds).max(IDLE_TARGET.div_duration_f64(seconds).min(to_fill));
        let growth = by_time.min(self.survivors as f64 / survivors as f64);
        let wanted = covered as f64 * growth.min(FASTEST_GROWTH);
        // A batch may be short only because it was sent before the last change, or ended at the edge of a box.
        self.size = if growth < FASTEST_GROWTH { wanted } else { wanted.max(self.size) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The size that batches settle at, on a device whose batches take this many seconds.
    fn settled_size(seconds: impl Fn(f64) -> f64) -> u128 {
        let mut pace = Pace::new(1e6, 10_000..=u128::MAX, usize::MAX);
        for _ in 0..50 {
            let elapsed = Duration::from_secs_f64(seconds(pace.size() as f64));
            pace.learn(pace.size(), pace.size(), 0, Timing { elapsed, waited: elapsed });
        }
        pace.size()
    }

    #[test]
    fn batches_take_their_target_time() {
        assert!(settled_size(|size| size / 1e8).abs_diff(3_500_000) < 100);
    }

    #[test]
    fn a_slow_thread_does_not_shrink_batches_to_nothing() {
        assert!(settled_size(|size| (size / 1e6).max(0.1)).abs_diff(10_000) < 10);
    }

    #[test]
    fn filling_the_device_does_not_make_batches_long() {
        assert!(settled_size(|size| size / 1e3).abs_diff(250) < 3);
    }
}
