//! A region with what bounding has learnt of it, and the score that its results must reach.

use trommel_ir::Value;
use trommel_space::{Bar, Region, Space};

/// About the words of a domain apart from its positions, with its allocation.
const DOMAIN_WORDS: usize = 16;

/// A node of branch and bound.
#[derive(Clone, Debug)]
pub struct Subproblem {
    /// Its candidates.
    pub region: Region,
    /// No result in it that matters has a higher merit than this.
    pub promise: f64,
    /// If it stands only for the results with some keys of `distinct`, the least and the greatest of those.
    pub keys: Option<(i128, i128)>,
    /// The least and the greatest key that its results can have, once it has been found open.
    pub possible_keys: Option<(i128, i128)>,
    /// A warm start for its parts: where each sum's best value seems to be. It is empty at first.
    pub(crate) reference_point: Vec<f64>,
}

impl Subproblem {
    /// One of which nothing is known yet.
    pub fn new(region: Region) -> Subproblem {
        Subproblem { region, promise: f64::INFINITY, keys: None, possible_keys: None, reference_point: Vec::new() }
    }

    /// Whether the relaxation has nothing to start from.
    pub fn is_cold(&self) -> bool {
        self.reference_point.is_empty()
    }

    /// About how many 32-bit words it takes.
    pub fn words(&self) -> usize {
        let warm_start_bytes = size_of_val(&self.reference_point[..]);
        self.region.listed() + DOMAIN_WORDS * self.region.domains.len() + warm_start_bytes / size_of::<u32>()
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
