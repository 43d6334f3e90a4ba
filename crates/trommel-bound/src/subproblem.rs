//! A region with what bounding has learnt of it, and the score that its results must reach.

use trommel_ir::Value;
use trommel_space::{Bar, Region, Space};

/// The price of one requirement in the relaxation, and how it is being tuned.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Multiplier {
    pub price: f64,
    /// The last change, or zero before the first.
    pub change: f64,
}

/// A node of branch and bound.
#[derive(Clone, Debug)]
pub struct Subproblem {
    /// Its candidates.
    pub region: Region,
    /// No merit in it is higher than this. It only orders the search.
    pub promise: f64,
    /// A warm start for its parts: where each feature's best value seems to be, and each condition's multiplier. Both
    /// are empty at first.
    pub(crate) means: Vec<f64>,
    pub(crate) multipliers: Vec<Multiplier>,
}

impl Subproblem {
    /// One of which nothing is known yet.
    pub fn new(region: Region) -> Subproblem {
        Subproblem { region, promise: f64::INFINITY, means: Vec::new(), multipliers: Vec::new() }
    }

    /// Whether the relaxation has nothing to start from.
    pub fn is_cold(&self) -> bool {
        self.means.is_empty()
    }

    /// About how many 32-bit words it takes.
    pub fn words(&self) -> usize {
        self.region.listed() + 16 * self.region.domains.len() + 2 * self.means.len() + 4 * self.multipliers.len()
    }
}

/// A bar, with the positions by which its ties are decided.
#[derive(Clone, Debug)]
pub struct Cutoff {
    /// The bar itself.
    pub bar: Bar,
    positions: Vec<u64>,
}

impl Cutoff {
    /// The cutoff for a bar of this space.
    pub fn new(space: &Space, bar: Bar) -> Cutoff {
        Cutoff { bar, positions: space.positions(bar.number) }
    }

    /// The score to reach in a region, and whether a tie with it loses there.
    pub fn within(&self, region: &Region) -> (Value, bool) {
        (self.bar.score, region.lies_after(&self.positions))
    }
}
