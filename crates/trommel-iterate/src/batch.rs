//! A batch: the steps that an engine takes at a time.

use std::ops::{Range, RangeInclusive};

use trommel_search::Tuning;

/// What an engine did in a batch.
#[derive(Default)]
pub(crate) struct BatchOutput {
    pub steps: Range<u64>,
    /// The records of the candidates that stopped, sorted.
    pub records: Vec<u32>,
    /// How many stopped. An engine that only counts gives no records for them.
    pub stopped: usize,
}

/// The numbers of steps that a batch may have.
pub(crate) fn batch_lengths(least: usize, most: usize, tuning: Tuning) -> RangeInclusive<u32> {
    let most = most.min(tuning.most_steps as usize).max(1);
    least.clamp(1, most) as u32..=most as u32
}
