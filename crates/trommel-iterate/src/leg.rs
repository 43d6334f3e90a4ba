//! What an engine does at a time.

use std::ops::{Range, RangeInclusive};

use trommel_search::Tuning;

/// What an engine did in a batch.
#[derive(Default)]
pub(crate) struct Leg {
    pub steps: Range<u64>,
    /// Those of the candidates that stopped, sorted, and how many did.
    pub records: Vec<u32>,
    pub stopped: usize,
}

/// The numbers of steps that a batch may have.
pub(crate) fn lengths(least: usize, most: usize, tuning: Tuning) -> RangeInclusive<u32> {
    let most = most.min(tuning.most_steps as usize).max(1);
    least.clamp(1, most) as u32..=most as u32
}
