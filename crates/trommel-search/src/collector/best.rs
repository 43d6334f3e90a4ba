//! The results with the best scores.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use trommel_ir::Value;
use trommel_space::{Bar, Objective, Problem, ScoreOrder, Space};

use super::{Collector, Release, Results};
use crate::Error;
use crate::judge::{Hit, Verdicts};

/// The rank of a score, and then a number. Lower is better.
type Place = (i128, u128);

pub(super) struct Best<'a> {
    space: &'a Space,
    order: ScoreOrder,
    wanted: usize,
    best: BTreeMap<Place, Hit>,
    /// Under `distinct`, where the one result of each key stands.
    holders: Option<FxHashMap<u64, Place>>,
    /// The last of the best once there are enough, and until then any result that all must beat.
    last: Option<(Place, Bar)>,
}

impl<'a> Best<'a> {
    pub fn new(problem: &'a Problem, objective: Objective, wanted: usize, floor: Option<Hit>) -> Self {
        let order = ScoreOrder::new(&problem.graph, objective);
        // There is a bar once every key that there can be is held.
        let keys = problem.distinct.map(|key| problem.graph.bounds(key).ends());
        let most = keys.and_then(|(least, greatest)| usize::try_from(greatest - least + 1).ok());
        Best {
            space: &problem.space,
            order,
            wanted: wanted.min(most.unwrap_or(usize::MAX)),
            best: BTreeMap::new(),
            holders: problem.distinct.map(|_| FxHashMap::default()),
            last: floor.map(|floor| ((order.rank(floor.score), floor.number), floor.bar())),
        }
    }

    /// Takes a result if it is among the best, and says whether it is new there.
    fn insert(&mut self, hit: Hit) -> bool {
        // This saves rounding the score of nearly every loser.
        if self.bar().is_some_and(|bar| self.order.surely_loses(hit.score, bar.score, hit.number > bar.number)) {
            return false;
        }
        let place = (self.order.rank(hit.score), hit.number);
        let holder = self.holders.as_ref().and_then(|holders| holders.get(&hit.key).copied());
        let rival = holder.or(self.last.map(|(last, _)| last));
        if rival.is_some_and(|rival| rival <= place) || self.best.insert(place, hit).is_some() {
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
            self.last = self.best.last_key_value().map(|(&place, hit)| (place, hit.bar()));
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
        self.last.map(|(_, bar)| bar)
    }

    fn bar_among(&self, (least, greatest): (i128, i128)) -> Option<Bar> {
        // If each of the keys is held, a result must beat at least the worst of their holders.
        let worst = self.holders.as_ref().and_then(|holders| {
            (least..=greatest)
                .try_fold(None, |worst: Option<&Place>, key| Some(worst.max(Some(holders.get(&(key as u64))?))))?
        });
        worst.map(|place| self.best[place].bar()).or(self.bar())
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
