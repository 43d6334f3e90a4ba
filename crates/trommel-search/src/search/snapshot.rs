//! All that a search has found out. Users store it, so how these types are serialised must never change.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use trommel_space::{Domain, Region};

use super::Progress;
use crate::strategy::Frontier;

/// All that a search has found out. It does not depend on the back end, the threads or pruning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// The candidates of the search.
    pub range: Range<u128>,
    /// The progress over the first of them.
    pub settled: Progress,
    /// Whether the search has ended.
    pub is_complete: bool,
    /// For [`Goal::Top`](crate::Goal::Top), the results so far, in order.
    pub kept: Vec<u128>,
    /// The keys so far of an unranked search with `distinct`. They can be very many, so they are not serialised.
    #[serde(skip)]
    pub keys: Vec<u64>,
    /// While branch and bound runs, its progress and its open regions.
    pub(super) branching: Option<(Progress, Vec<StoredRegion>)>,
}

/// The positions of each slot, and the candidates that they stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StoredRegion(Vec<StoredDomain>, u128);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum StoredDomain {
    Run(u64, u64),
    List(Vec<u32>),
}

impl StoredRegion {
    pub fn all(frontier: Frontier) -> Vec<StoredRegion> {
        let store = |domain| match domain {
            Domain::Run(first, last) => StoredDomain::Run(first, last),
            Domain::List(positions) => StoredDomain::List(positions),
        };
        let regions = frontier.into_iter();
        regions
            .map(|(region, candidates)| StoredRegion(region.domains.into_iter().map(store).collect(), candidates))
            .collect()
    }

    fn open(self) -> (Region, u128) {
        let open = |domain| match domain {
            StoredDomain::Run(first, last) => Domain::Run(first, last),
            StoredDomain::List(positions) => Domain::List(positions),
        };
        (Region { domains: self.0.into_iter().map(open).collect() }, self.1)
    }
}

impl Snapshot {
    /// That of a count which has come to this total.
    #[doc(hidden)]
    pub fn of_count(range: Range<u128>, results: u128) -> Snapshot {
        let candidates = range.end.saturating_sub(range.start);
        let settled = Progress { candidates, covered: candidates, evaluated: 0, results };
        Snapshot { range, settled, is_complete: true, kept: Vec::new(), keys: Vec::new(), branching: None }
    }

    /// Whether it is of a search of this range, and its counts agree with one another.
    pub(super) fn fits(&self, range: &Range<u128>) -> bool {
        let candidates = range.end - range.start;
        let is_sound = |it: Progress| {
            it.candidates == candidates
                && it.covered <= candidates
                && it.evaluated <= it.covered
                && it.results <= candidates
        };
        let is_whole = |(progress, regions): &(Progress, Vec<StoredRegion>)| {
            let total = regions.iter().try_fold(progress.covered, |total, region| total.checked_add(region.1));
            is_sound(*progress) && total == Some(candidates)
        };
        self.range == *range && is_sound(self.settled) && self.branching.as_ref().is_none_or(is_whole)
    }

    pub(super) fn take_frontier(&mut self) -> Option<(Progress, Frontier)> {
        let (progress, regions) = self.branching.take()?;
        Some((progress, regions.into_iter().map(StoredRegion::open).collect()))
    }
}
