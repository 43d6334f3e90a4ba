//! A region with what bounding has learnt of it, and the score that its results must reach.

use trommel_ir::Value;
use trommel_space::{Bar, Region, Space};

/// About the words of a domain apart from its positions, with its allocation.
const DOMAIN_WORDS: usize = 16;

/// The ranks of a later objective, from the best to the worst, that the results of a subproblem have.
pub type Window = (i128, i128);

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
    /// If it stands only for the results with some later scores, a window for each of those objectives.
    pub windows: Vec<Window>,
    /// If it stands only for what its results mean to the items of one slot, that slot.
    pub focus: Option<usize>,
    /// A warm start for its parts: where each sum's best value seems to be. It is empty at first.
    pub(crate) reference_point: Vec<f64>,
}

impl Subproblem {
    /// One of which nothing is known yet.
    pub fn new(region: Region) -> Subproblem {
        Subproblem {
            region,
            promise: f64::INFINITY,
            keys: None,
            possible_keys: None,
            windows: Vec::new(),
            focus: None,
            reference_point: Vec::new(),
        }
    }

    /// Whether the relaxation has nothing to start from.
    pub fn is_cold(&self) -> bool {
        self.reference_point.is_empty()
    }

    /// About how many 32-bit words it takes.
    pub fn words(&self) -> usize {
        let other_bytes = size_of_val(&self.reference_point[..]) + size_of_val(&self.windows[..]);
        self.region.listed() + DOMAIN_WORDS * self.region.domains.len() + other_bytes / size_of::<u32>()
    }
}

/// A bar, with the positions by which its ties are decided.
#[derive(Clone, Debug)]
pub struct Cutoff {
    /// The bar itself.
    pub bar: Bar,
    positions: Option<Vec<u64>>,
}

impl Cutoff {
    /// The cutoff for a bar of this space.
    pub fn new(space: &Space, bar: Bar) -> Cutoff {
        Cutoff { bar, positions: (bar.number != Bar::NO_NUMBER).then(|| space.positions(bar.number)) }
    }

    /// The score to reach in a region, and whether a tie with it loses there.
    pub fn within(&self, region: &Region) -> (Value, bool) {
        (self.bar.score, self.positions.as_ref().is_some_and(|positions| region.lies_after(positions)))
    }
}
