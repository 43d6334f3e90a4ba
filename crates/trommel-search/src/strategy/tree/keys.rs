//! Searching key by key, under `distinct`.
//!
//! Where some keys have far better results than others, the bar of all of them prunes little, and there is none if there
//! are fewer keys than results wanted. A subproblem that stands for one key has that key's best result for its bar, and
//! the key itself for a window.

use trommel_bound::Tape;
use trommel_space::Region;

use super::queue::{Open, Queue};
use crate::task::Task;

/// More keys than this would take too long to rule out one by one.
const MOST_KEYS: i128 = 1 << 16;
/// The search for one key costs about as much as judging this many results.
const RESULTS_PER_KEY: usize = 2000;

/// When to start again key by key.
pub(super) struct ByKey {
    keys: (i128, i128),
    /// How many more results may lose to others of their keys before that.
    patience: usize,
}

impl ByKey {
    /// There is none unless bounds can tell keys apart.
    pub fn new(tape: &Tape<'_>, task: &Task) -> Option<ByKey> {
        let keys = tape.keys().filter(|(least, greatest)| (1..MOST_KEYS).contains(&greatest.saturating_sub(*least)))?;
        let patience = RESULTS_PER_KEY * task.demand.most?.min((keys.1 - keys.0) as usize);
        // Tests lower this with the size of batches.
        Some(ByKey { keys, patience: task.tuning.most_candidates.min(patience as u128) as usize })
    }

    /// Takes note of results that were not taken, and says whether it is time.
    pub fn is_due_after(&mut self, losers: usize) -> bool {
        self.patience = self.patience.saturating_sub(losers);
        self.patience == 0
    }

    /// The roots again, which together stand for so many candidates.
    pub fn start(self, roots: &[Region], mut candidates: u128) -> Queue {
        let mut parts = roots.len() as u128;
        let root = |region| {
            let mut open = Open::new(region, candidates / parts);
            open.subproblem.keys = Some(self.keys);
            candidates -= open.candidates;
            parts -= 1;
            open
        };
        roots.iter().cloned().map(root).collect()
    }
}

/// Whether a subproblem is searched key by key, and still has several.
pub(super) fn has_several(open: &Open) -> bool {
    open.subproblem.keys.is_some_and(|(least, greatest)| least < greatest)
}

/// Such a subproblem for the lower and for the upper half of its keys.
pub(super) fn halves(open: Open) -> [Open; 2] {
    let (least, greatest) = open.subproblem.keys.expect("it has several keys");
    let middle = least + (greatest - least) / 2;
    let [mut lower, mut upper] = open.halves();
    (lower.subproblem.keys, upper.subproblem.keys) = (Some((least, middle)), Some((middle + 1, greatest)));
    [lower, upper]
}
