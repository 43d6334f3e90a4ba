//! The subproblems that wait for a thread.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use trommel_bound::Subproblem;
use trommel_space::{Region, Space};

/// The words that the queue may hold: 32 MiB. Past it, a thread keeps its regions and finishes them.
const MOST_WORDS: usize = 1 << 23;

/// A subproblem that waits, ordered by its promise.
pub(super) struct Open {
    pub subproblem: Subproblem,
    /// The candidates that it stands for in the progress, which include any that have been dropped from it.
    pub candidates: u128,
    /// How often its results have been halved. Both halves have the same region, and each stands for half of it.
    pub halvings: u32,
}

impl Open {
    pub fn new(region: Region, candidates: u128) -> Open {
        Open { subproblem: Subproblem::new(region), candidates, halvings: 0 }
    }

    /// Gives up the candidates that have been dropped from its region, and says how many.
    pub fn shed(&mut self, space: &Space) -> u128 {
        let left = self.subproblem.region.candidates(space).unbounded_shr(self.halvings).min(self.candidates);
        std::mem::replace(&mut self.candidates, left) - left
    }

    /// Two copies, each of which is to stand for some of its results.
    pub fn halves(self) -> [Open; 2] {
        let (half, halvings) = (self.candidates / 2, self.halvings.saturating_add(1));
        let first = Open { subproblem: self.subproblem.clone(), candidates: half, halvings };
        [first, Open { subproblem: self.subproblem, candidates: self.candidates - half, halvings }]
    }

    /// The two parts into which `split` cuts its region.
    pub fn split_by(self, space: &Space, split: impl FnOnce(Subproblem) -> [Subproblem; 2]) -> [Open; 2] {
        let [first, second] = split(self.subproblem);
        let mut first = Open { subproblem: first, ..self };
        let candidates = first.shed(space);
        [first, Open { subproblem: second, candidates, ..self }]
    }
}

impl Ord for Open {
    fn cmp(&self, other: &Self) -> Ordering {
        // Of equal promises the one with the lower numbers is better, since ties go that way.
        let by_promise = self.subproblem.promise.total_cmp(&other.subproblem.promise);
        by_promise.then_with(|| other.subproblem.region.corner().cmp(self.subproblem.region.corner()))
    }
}

impl PartialOrd for Open {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Open {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Open {}

/// What any thread may take, the most promising first.
#[derive(Default)]
pub(super) struct Queue {
    heap: BinaryHeap<Open>,
    words: usize,
    /// The threads that may yet add to it.
    pub busy: usize,
}

impl Queue {
    pub fn is_full(&self) -> bool {
        self.words >= MOST_WORDS
    }

    pub fn push(&mut self, open: Open) {
        self.words += open.subproblem.words();
        self.heap.push(open);
    }

    pub fn pop(&mut self) -> Option<Open> {
        self.heap.pop().inspect(|open| self.words -= open.subproblem.words())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Open> {
        self.heap.iter()
    }
}

impl FromIterator<Open> for Queue {
    fn from_iter<I: IntoIterator<Item = Open>>(opens: I) -> Queue {
        let mut queue = Queue::default();
        opens.into_iter().for_each(|open| queue.push(open));
        queue
    }
}
