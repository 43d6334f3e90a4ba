//! Cutting a run of steps into batches that take about the same time.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

/// How long a batch should take: long enough to hide its overhead, short enough for a desktop to stay usable.
const TARGET: Duration = Duration::from_millis(25);
/// A readback waits behind the batches before it, so they are kept this short while records pile up.
const HURRIED_TARGET: Duration = Duration::from_millis(2);
/// A batch is at most this many times as long as the last one that was timed. Faster growth would reach the target
/// sooner, but trust the time of a short batch too far.
const FASTEST_GROWTH: f64 = 4.0;

/// Decides how many steps each batch takes. It expects that a step gets no dearer as the run goes on.
#[derive(Clone, Debug)]
pub struct Cadence {
    steps: Range<u64>,
    lengths: RangeInclusive<u32>,
    /// The length of the last batch that was timed.
    timed_length: f64,
    /// The most seconds that one of its steps took.
    step_seconds: f64,
}

impl Cadence {
    /// Covers `steps` in batches with these lengths, of which the first has the least.
    ///
    /// # Panics
    /// If no length above zero is allowed.
    pub fn new(steps: Range<u64>, lengths: RangeInclusive<u32>) -> Cadence {
        assert!(*lengths.start() > 0 && !lengths.is_empty(), "a batch has at least one step");
        Cadence { steps, lengths, timed_length: 0.0, step_seconds: 1.0 }
    }

    /// The steps that no batch has taken.
    pub fn remaining(&self) -> Range<u64> {
        self.steps.clone()
    }

    /// How many steps a batch should take now.
    pub fn length(&self, is_hurried: bool) -> u32 {
        let target = if is_hurried { HURRIED_TARGET } else { TARGET };
        let affordable = target.as_secs_f64() / self.step_seconds;
        let length = affordable.min(FASTEST_GROWTH * self.timed_length) as u32;
        length.clamp(*self.lengths.start(), *self.lengths.end())
    }

    /// The steps of the next batch, unless all have been taken. They differ only in their low 32 bits.
    pub fn next(&mut self, is_hurried: bool) -> Option<Range<u64>> {
        let length = self.length(is_hurried);
        let start = self.steps.start;
        // A record holds only the low word of its step, so a batch ends where that would wrap.
        let room = (1 << 32) - start % (1 << 32);
        self.steps.start = start.saturating_add(room.min(length.into())).min(self.steps.end);
        Some(start..self.steps.start).filter(|steps| !steps.is_empty())
    }

    /// Takes note of how long a batch of this many steps took.
    pub fn learn(&mut self, length: u64, took: Duration) {
        self.timed_length = length as f64;
        self.step_seconds = took.as_secs_f64() / length as f64;
    }

    /// Takes note that a batch took this long at most, as when nobody was there to see it end.
    pub(crate) fn learn_bound(&mut self, length: u64, at_most: Duration) {
        self.timed_length = length as f64;
        self.step_seconds = self.step_seconds.min(at_most.as_secs_f64() / length as f64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lengths(mut cadence: Cadence, step: Duration, is_hurried: bool) -> Vec<u64> {
        let batch = || {
            let length = cadence.next(is_hurried)?.count() as u64;
            cadence.learn(length, step * length as u32);
            Some(length)
        };
        std::iter::from_fn(batch).collect()
    }

    #[test]
    fn batches_grow_to_their_time_and_end_with_the_run() {
        let cadence = Cadence::new(0..300, 2..=u32::MAX);
        let step = Duration::from_micros(240);
        assert_eq!(lengths(cadence.clone(), step, false), [2, 8, 32, 104, 104, 50]);
        assert_eq!(lengths(cadence, step, true)[..3], [2, 8, 8]);
    }

    #[test]
    fn no_batch_passes_a_multiple_of_two_to_the_32() {
        let cadence = Cadence::new((1 << 32) - 3..(1 << 32) + 9, 8..=8);
        assert_eq!(lengths(cadence, Duration::ZERO, false), [3, 8, 1]);
    }
}
