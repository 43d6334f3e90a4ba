//! The results with the best scores.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use trommel_bound::Subproblem;
use trommel_ir::Value;
use trommel_space::{Bar, Objective, Problem, Space};

use super::ranking::{Place, Ranking};
use super::{Collector, Release, Results};
use crate::Error;
use crate::judge::{Hit, Verdicts};
use crate::task::Task;

pub(super) struct Best<'a> {
    space: &'a Space,
    ranking: Ranking<'a>,
    wanted: usize,
    best: BTreeMap<Place, Hit>,
    /// Under `distinct`, where the one result of each key stands.
    holders: Option<FxHashMap<u64, Place>>,
    /// The last of the best once there are enough, and until then any result that all must beat.
    last: Option<(Place, Bar)>,
}

impl<'a> Best<'a> {
    pub fn new(problem: &'a Problem, objective: Objective, wanted: usize, floor: Option<Hit>, task: &Task) -> Self {
        let mut ranking = Ranking::new(problem, objective, task);
        // There is a bar once every key that there can be is held.
        let keys = problem.distinct.map(|key| problem.graph.bounds(key).ends());
        let most = keys.and_then(|(least, greatest)| usize::try_from(greatest - least + 1).ok());
        Best {
            space: &problem.space,
            wanted: wanted.min(most.unwrap_or(usize::MAX)),
            best: BTreeMap::new(),
            holders: problem.distinct.map(|_| FxHashMap::default()),
            last: floor.map(|floor| (ranking.place(floor), ranking.bar(floor))),
            ranking,
        }
    }

    /// If each of a subproblem's keys is held, its results must beat at least the worst of their holders.
    fn worst_holder(&self, subproblem: &Subproblem) -> Option<&Place> {
        let (holders, (least, greatest)) = self.holders.as_ref().zip(subproblem.keys.or(subproblem.possible_keys))?;
        (least..=greatest).try_fold(None, |worst, key| Some(worst.max(Some(holders.get(&(key as u64))?))))?
    }

    /// Takes a result if it is among the best, and says whether it is new there.
    fn insert(&mut self, hit: Hit) -> bool {
        if self.bar().is_some_and(|bar| self.ranking.surely_loses(hit, bar)) {
            return false;
        }
        let place = self.ranking.place(hit);
        let holder = self.holders.as_ref().and_then(|holders| holders.get(&hit.key));
        let rival = holder.or(self.last.as_ref().map(|(last, _)| last));
        if rival.is_some_and(|rival| *rival <= place) || self.best.insert(place.clone(), hit).is_some() {
            return false;
        }
        if let Some(displaced) = self.holders.as_mut().and_then(|holders| holders.insert(hit.key, place)) {
            self.best.remove(&displaced);
        }
        if self.best.len() > self.wanted
            && let Some((_, dropped)) = self.best.pop_last()
            && let Some(holders) = &mut self.holders
        {
            holders.remove(&dropped.key);
        }
        if self.best.len() == self.wanted {
            self.last = self.best.last_key_value().map(|(place, &hit)| (place.clone(), self.ranking.bar(hit)));
        }
        true
    }
}

impl Collector for Best<'_> {
    fn offer(&mut self, results: Verdicts) -> Result<usize, Error> {
        let mut taken = 0;
        for hit in results.hits {
            taken += usize::from(self.insert(hit));
        }
        Ok(taken)
    }

    fn bar(&self) -> Option<Bar> {
        self.last.as_ref().map(|&(_, bar)| bar)
    }

    fn bar_within(&self, subproblem: &Subproblem) -> Option<Bar> {
        self.worst_holder(subproblem).map(|place| self.ranking.bar(self.best[place])).or(self.bar())
    }

    fn tie_breaker(&self, subproblem: &Subproblem) -> Option<&Place> {
        self.worst_holder(subproblem).or(self.last.as_ref().map(|(place, _)| place))
    }

    fn best_score(&self) -> Option<Value> {
        self.best.values().next().map(|hit| hit.score).or(self.bar().map(|bar| bar.score))
    }

    fn release(&mut self, is_last: bool) -> Release {
        if is_last { Results::new(self.space, self.kept()).into() } else { Release::default() }
    }

    fn kept(&self) -> Box<dyn Iterator<Item = u128> + '_> {
        Box::new(self.best.values().map(|hit| hit.number))
    }

    fn restore(&mut self, kept: &[Hit], _: &[u64]) {
        for &hit in kept {
            self.insert(hit);
        }
    }
}
