//! Stopping a search, taking it up again, and joining the results of several.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use trommel_space::Problem;

use super::{Phase, Progress, Results, Search};
use crate::judge::Judge;
use crate::prune::Frontier;
use crate::ranking::Bar;
use crate::sweep::{Sweep, Swept};
use crate::{Backend, Error, Settings};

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
    branching: Option<(Progress, Frontier)>,
}

/// A sweep of only some candidates.
struct Listed<'a> {
    judge: Judge<'a>,
    batches: Box<dyn Iterator<Item = Vec<u128>> + Send + 'a>,
    /// What has not been judged of the last batch.
    left: Vec<u128>,
    candidates: u128,
}

impl Sweep for Listed<'_> {
    fn advance(&mut self, _: Option<Bar>) -> Result<Swept, Error> {
        if self.left.is_empty() {
            let Some(batch) = self.batches.next() else {
                return Ok(Swept { covered: self.candidates, ..Swept::default() });
            };
            self.left = batch;
        }
        let (judged, verdicts) = self.judge.judge_listed(&self.left)?;
        self.left.drain(..judged);
        Ok(Swept { verdicts, ..Swept::default() })
    }
}

impl<'a> Search<'a> {
    /// Like [`Search::new`], but it goes on from a snapshot of a search of the same problem, goal and range. It gives every
    /// result of [`Goal::Top`](crate::Goal::Top) again, and only the remaining ones of [`Goal::All`](crate::Goal::All).
    pub fn resume(problem: &'a Problem, settings: &Settings, snapshot: Option<Snapshot>) -> Result<Self, Error> {
        if problem.dynamics.is_some() {
            return Err(Error::HasState);
        }
        let Some(Snapshot { range, settled, is_complete, kept, keys, branching }) = snapshot else {
            return Search::of_requirements(problem, settings);
        };
        let mut search = Search::idle(problem, settings)?;
        if range != search.task.numbers
            || settled.candidates != search.progress.candidates
            || settled.covered > settled.candidates
        {
            return Err(Error::ForeignSnapshot);
        }
        let (progress, frontier) = branching.unzip();
        (search.settled, search.progress) = (settled, progress.unwrap_or(settled));
        search.seen.iter_mut().for_each(|seen| seen.extend(keys.iter().copied()));
        let hits = Judge::new(problem, search.task.is_ranked, &search.task.interrupt).results_among(&kept)?;
        match &mut search.ranking {
            Some(ranking) => hits.into_iter().for_each(|hit| _ = ranking.offer(hit)),
            None => search.firsts.clone_from(&kept),
        }
        search.due = Some(kept).filter(|_| is_complete || search.ranking.is_none());
        search.start(frontier).map(|()| search)
    }

    /// A search in which only these candidates can be results; each step takes a batch. Unless it is ranked, they must
    /// rise. Given the results of searches of parts of a range, it gives those of the whole.
    pub fn among(
        problem: &'a Problem,
        settings: &Settings,
        batches: impl Iterator<Item = Vec<u128>> + Send + 'a,
    ) -> Result<Self, Error> {
        let mut search = Search::idle(problem, &settings.clone().backend(Backend::Reference))?;
        if search.progress.covered < search.progress.candidates {
            let (judge, candidates) =
                (Judge::new(problem, search.task.is_ranked, &search.task.interrupt), search.progress.candidates);
            search.phase =
                Phase::Sweeping(Box::new(Listed { left: Vec::new(), judge, batches: Box::new(batches), candidates }));
        }
        Ok(search)
    }

    /// The search as it stands, unless it has failed or has results to give out again.
    pub fn snapshot(&self) -> Option<Snapshot> {
        (self.failure.is_none() && self.due.is_none()).then(|| Snapshot {
            range: self.task.numbers.clone(),
            settled: self.settled,
            is_complete: self.settled.covered == self.settled.candidates || self.has_enough(),
            kept: self.ranking.as_ref().map_or_else(|| self.firsts.clone(), |ranking| ranking.numbers().collect()),
            keys: self.seen.iter().flatten().collect(),
            branching: if let Phase::Branching(tree, _) = &self.phase {
                Some((self.progress, tree.frontier()))
            } else {
                None
            },
        })
    }

    /// Ends the search early. A ranked one then gives the best results so far.
    pub fn stop(&mut self) {
        if let (Phase::Branching(..) | Phase::Sweeping(_) | Phase::Rewound, Some(ranking)) =
            (std::mem::replace(&mut self.phase, Phase::Ended), &self.ranking)
        {
            self.progress.results = self.due.insert(ranking.numbers().collect()).len() as u128;
        }
    }

    pub(super) fn results(&self, numbers: Vec<u128>) -> Results {
        let space = &self.problem.space;
        Results {
            positions: numbers.iter().flat_map(|&number| space.positions(number)).collect(),
            numbers,
            keys: Vec::new(),
            slots: space.slots().len(),
        }
    }
}
