//! All that a search has found out. Users store it, so how these types are serialised must never change.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use trommel_space::{Domain, Region};

use super::Progress;
use crate::answer::Stage;
use crate::strategy::{Facet, Frontier, Part};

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
    /// What each of those regions stands for, unless all stand for all their results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) facets: Vec<Facet>,
    /// For a question, what earlier rounds have found out. The other fields are then those of the round under way.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) stage: Option<Stage>,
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
    fn new(region: Region, candidates: u128) -> StoredRegion {
        let store = |domain| match domain {
            Domain::Run(first, last) => StoredDomain::Run(first, last),
            Domain::List(positions) => StoredDomain::List(positions),
        };
        StoredRegion(region.domains.into_iter().map(store).collect(), candidates)
    }

    fn open(self, facet: Facet) -> Part {
        let open = |domain| match domain {
            StoredDomain::Run(first, last) => Domain::Run(first, last),
            StoredDomain::List(positions) => Domain::List(positions),
        };
        Part { region: Region { domains: self.0.into_iter().map(open).collect() }, candidates: self.1, facet }
    }
}

impl Snapshot {
    /// That of a count which has come to this total.
    #[doc(hidden)]
    pub fn of_count(range: Range<u128>, results: u128) -> Snapshot {
        let candidates = range.end.saturating_sub(range.start);
        let settled = Progress { candidates, covered: candidates, evaluated: 0, results };
        Snapshot::at_end(range, settled, Vec::new())
    }

    pub(crate) fn at_start(range: Range<u128>) -> Snapshot {
        Snapshot {
            settled: Progress { candidates: range.end.saturating_sub(range.start), ..Progress::default() },
            range,
            is_complete: false,
            kept: Vec::new(),
            keys: Vec::new(),
            branching: None,
            facets: Vec::new(),
            stage: None,
        }
    }

    pub(crate) fn at_end(range: Range<u128>, settled: Progress, kept: Vec<u128>) -> Snapshot {
        Snapshot { settled, is_complete: true, kept, ..Snapshot::at_start(range) }
    }

    /// Whether it is of a question that takes rounds.
    pub fn has_rounds(&self) -> bool {
        self.stage.is_some()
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

    pub(super) fn put_frontier(&mut self, progress: Progress, frontier: Frontier) {
        let parts = frontier.into_iter().map(|part| (StoredRegion::new(part.region, part.candidates), part.facet));
        let (regions, facets): (_, Vec<_>) = parts.unzip();
        self.branching = Some((progress, regions));
        self.facets = if facets.iter().all(|facet| *facet == Facet::default()) { Vec::new() } else { facets };
    }

    pub(super) fn take_frontier(&mut self) -> Option<(Progress, Frontier)> {
        let (progress, regions) = self.branching.take()?;
        let mut facets = std::mem::take(&mut self.facets).into_iter();
        Some((progress, regions.into_iter().map(|region| region.open(facets.next().unwrap_or_default())).collect()))
    }
}
