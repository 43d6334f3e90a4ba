//! The best results so far.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use trommel_ir::Value;
use trommel_space::{Objective, Problem};

use crate::judge::Hit;

/// The last of the best results, once there are enough. Only a better score, or the same at a lower number, displaces it.
pub(crate) type Bar = Hit;

/// A rank and a number. Lower is better.
type Standing = (i128, u128);

pub(crate) struct Ranking {
    wanted: usize,
    maximize: bool,
    is_real: bool,
    best: BTreeMap<Standing, Hit>,
    /// Under `distinct`, where the one result of each key stands.
    holders: Option<FxHashMap<u64, Standing>>,
    /// What a result must beat to be taken at all.
    floor: Option<Bar>,
    bar: Option<Bar>,
}

impl Ranking {
    pub fn new(problem: &Problem, objective: Objective, wanted: usize) -> Ranking {
        let is_real = problem.graph.ty(objective.score).is_float();
        Ranking {
            wanted,
            maximize: objective.maximize,
            is_real,
            best: BTreeMap::new(),
            holders: problem.distinct.map(|_| FxHashMap::default()),
            floor: None,
            bar: None,
        }
    }

    /// The same, empty ranking, for only the results that beat one.
    pub fn above(self, floor: Option<Bar>) -> Ranking {
        Ranking { floor, bar: floor, ..self }
    }

    pub fn wanted(&self) -> usize {
        self.wanted
    }

    pub fn bar(&self) -> Option<Bar> {
        self.bar
    }

    /// The numbers of the results, best first.
    pub fn numbers(&self) -> impl Iterator<Item = u128> {
        self.best.keys().map(|&(_, number)| number)
    }

    /// Lower for a better score. Reals are rounded to 12 significant digits first.
    fn rank(&self, score: Value) -> i128 {
        let mut order = score.as_int();
        if self.is_real {
            let rounded: f64 = format!("{:.11e}", score.as_float()).parse().expect("a float reads back");
            order = i128::from(rounded.abs().to_bits()) * if rounded < 0.0 { -1 } else { 1 };
        }
        if self.maximize { !order } else { order }
    }

    /// Whether a result plainly loses to the bar, which saves rounding its score.
    fn is_hopeless(&self, hit: Hit, bar: Bar) -> bool {
        let lead = (bar.score.as_float() - hit.score.as_float()) * if self.maximize { 1.0 } else { -1.0 };
        self.is_real && (lead > 1e-10 * bar.score.as_float().abs() || lead >= 0.0 && hit.number > bar.number)
    }

    /// Takes a result if it is among the best, and says whether it is new there. One may be offered many times.
    pub fn offer(&mut self, hit: Hit) -> bool {
        if self.bar.is_some_and(|bar| self.is_hopeless(hit, bar)) {
            return false;
        }
        let standing = (self.rank(hit.score), hit.number);
        let last = match self.best.keys().next_back().filter(|_| self.best.len() == self.wanted) {
            Some(&last) => Some(last),
            None => self.floor.map(|floor| (self.rank(floor.score), floor.number)),
        };
        let holder = self.holders.as_ref().and_then(|holders| holders.get(&hit.key).copied());
        if holder.or(last).is_some_and(|rival| rival <= standing) || self.best.insert(standing, hit).is_some() {
            return false;
        }
        if let Some(displaced) = self.holders.as_mut().and_then(|holders| holders.insert(hit.key, standing)) {
            self.best.remove(&displaced);
        }
        if self.best.len() > self.wanted
            && let Some((_, dropped)) = self.best.pop_last()
            && let Some(holders) = &mut self.holders
        {
            holders.remove(&dropped.key);
        }
        self.bar = self.best.values().next_back().copied().filter(|_| self.best.len() == self.wanted).or(self.floor);
        true
    }
}
