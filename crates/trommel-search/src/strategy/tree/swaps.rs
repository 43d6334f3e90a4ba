//! Varying each result that a front or a row has taken, in one slot at a time. This is Pareto local search. It gives most
//! facets a close bar before they are bounded, and only ever offers true results.

use std::sync::Mutex;
use std::time::Duration;

use rustc_hash::FxHashSet;

use super::lock;
use crate::collector::Collector;

/// It may take this share of the time of a tree.
const SHARE: f64 = 0.25;
/// The results that are taken from the collector at a time.
const BATCH: usize = 16;
/// The credit that it must earn again once all have been varied.
const REST: Duration = Duration::from_micros(500);

#[derive(Default)]
pub(super) struct Swaps {
    varied: FxHashSet<u128>,
    /// The seconds that it may yet take.
    credit: f64,
}

impl Swaps {
    /// Takes note of other work.
    pub fn earn(&mut self, worked: Duration) {
        self.credit += SHARE / (1.0 - SHARE) * worked.as_secs_f64();
    }

    pub fn spend(&mut self, took: Duration) {
        self.credit -= took.as_secs_f64();
    }

    /// The best results that have not been varied, if there is time for them.
    pub fn due(&mut self, collector: &Mutex<&mut dyn Collector>) -> Vec<u128> {
        if self.credit <= 0.0 {
            return Vec::new();
        }
        let due: Vec<_> = lock(collector).kept().filter(|number| !self.varied.contains(number)).take(BATCH).collect();
        self.varied.extend(&due);
        if due.is_empty() {
            // Looking through all results again is not worth it for a while.
            self.credit = -REST.as_secs_f64();
        }
        due
    }
}
