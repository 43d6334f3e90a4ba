//! How far a search has come.

use crate::strategy::Stride;

/// How far a search has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// The candidates in the range searched.
    pub candidates: u128,
    /// Those dealt with so far.
    pub covered: u128,
    /// Those of them that were tested, and not skipped along with others.
    pub evaluated: u128,
    /// The results given out or counted so far.
    pub results: u128,
}

impl Progress {
    pub(super) fn is_at_end(self) -> bool {
        self.covered == self.candidates
    }

    pub(super) fn skipped(self) -> u128 {
        self.covered - self.evaluated
    }

    pub(super) fn add(&mut self, stride: Stride) {
        self.covered += stride.covered;
        self.evaluated += stride.evaluated;
        self.results += stride.counted;
    }
}

/// The progress of a search, and the part of it that outlasts a change of strategy.
#[derive(Clone, Copy)]
pub(super) struct Ledger {
    pub now: Progress,
    /// The progress when the candidates that were dealt with were just the first so many. Branching leaves it behind.
    pub settled: Progress,
}
