//! The Pareto front: the results that no other dominates.
//!
//! A subproblem stands for a window of each later objective. Its bar is the best point that is as good as all of the
//! windows, so a window with several steps of the front in it is cut until each part has the bar of its own step.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Unbounded};

use trommel_bound::Subproblem;
use trommel_ir::Value;
use trommel_space::{Bar, Problem};

use super::{Collector, Division, Release, Results, staircase};
use crate::Error;
use crate::judge::{Hit, Verdicts};
use crate::scores::{Scorer, may_beat};
use crate::task::Task;

/// The points against which a sweep tests each candidate. More would cost it more than they save the judge.
const SIEVING_POINTS: usize = 24;

#[derive(Clone)]
struct Point {
    scores: Vec<Value>,
    number: u128,
}

pub(super) struct Front<'a> {
    problem: &'a Problem,
    scorer: Scorer,
    /// By the ranks of their scores.
    points: BTreeMap<Vec<i128>, Point>,
    /// The point that has last beaten a result. It is likely to beat the next, which then needs no rounding.
    last_winner: Option<Point>,
    losers: u64,
}

fn is_no_worse(ranks: &[i128], others: impl IntoIterator<Item = i128>) -> bool {
    ranks.iter().zip(others).all(|(&rank, other)| rank <= other)
}

impl<'a> Front<'a> {
    pub fn new(problem: &'a Problem, task: &Task) -> Self {
        let scorer = Scorer::new(problem, &problem.objectives().collect::<Vec<_>>(), task.compiler);
        Front { problem, scorer, points: BTreeMap::new(), last_winner: None, losers: 0 }
    }

    fn surely_loses(&self, own: &Point, other: &Point) -> bool {
        let pairs = || self.scorer.orders.iter().zip(own.scores.iter().zip(&other.scores));
        pairs().all(|(order, (&own, &other))| order.surely_loses(own, other, true))
            && (own.number >= other.number
                || pairs().any(|(order, (&own, &other))| order.surely_loses(own, other, false)))
    }

    /// Takes a result unless it is dominated, and says whether it is new.
    fn insert(&mut self, number: u128, positions: &[u64]) -> bool {
        let point = Point { scores: self.scorer.scores(positions), number };
        if self.last_winner.as_ref().is_some_and(|winner| self.surely_loses(&point, winner)) {
            return false;
        }
        let ranks = self.scorer.ranks(&point.scores);
        if let Some(equal) = self.points.get_mut(&ranks) {
            let is_new = number < equal.number;
            if is_new {
                *equal = point;
            }
            return is_new;
        }
        // With two objectives the points are a staircase, on which only neighbours need be compared.
        let is_staircase = ranks.len() <= 2;
        let mut before = self.points.range::<Vec<_>, _>(..&ranks).rev().take(if is_staircase { 1 } else { usize::MAX });
        if let Some((_, winner)) = before.find(|(theirs, _)| is_no_worse(theirs, ranks.iter().copied())) {
            self.last_winner = Some(winner.clone());
            return false;
        }
        let is_beaten = |theirs: &&Vec<i128>| is_no_worse(&ranks, theirs.iter().copied());
        let after = self.points.range::<Vec<_>, _>((Excluded(&ranks), Unbounded)).map(|(theirs, _)| theirs);
        let beaten: Vec<_> = after.take_while(|it| !is_staircase || is_beaten(it)).filter(is_beaten).cloned().collect();
        for theirs in beaten {
            self.points.remove(&theirs);
        }
        self.points.insert(ranks, point);
        true
    }
}

impl Collector for Front<'_> {
    fn offer(&mut self, results: Verdicts) -> Result<usize, Error> {
        let taken =
            results.placed(&self.problem.space).filter(|(hit, positions)| self.insert(hit.number, positions)).count();
        self.losers += (results.hits.len() - taken) as u64;
        Ok(taken)
    }

    fn bar_within(&self, subproblem: &Subproblem) -> Option<Bar> {
        let windows = &subproblem.windows;
        let covers = |ranks: &[i128]| is_no_worse(&ranks[1..], windows.iter().map(|&(best, _)| best));
        let (_, point) = self.points.iter().find(|(ranks, _)| ranks.len() == 1 + windows.len() && covers(ranks))?;
        Some(Bar { score: point.scores[0], number: point.number })
    }

    fn division(&self, subproblem: &Subproblem) -> Option<Division> {
        let windows = &subproblem.windows;
        let above_bar = self.points.keys().map(|ranks| &ranks[1..]);
        let above_bar = above_bar.take_while(|ranks| !is_no_worse(ranks, windows.iter().map(|&(best, _)| best)));
        let inside: Vec<_> =
            above_bar.filter(|ranks| is_no_worse(ranks, windows.iter().map(|&(_, worst)| worst))).collect();
        let steps = |objective: usize| {
            let ranks = inside.iter().map(|ranks| ranks[objective]).filter(|&rank| rank > windows[objective].0);
            (objective, ranks.collect::<Vec<_>>())
        };
        let (objective, mut ranks) = (0..windows.len()).map(steps).max_by_key(|(_, ranks)| ranks.len())?;
        let middle = ranks.len() / 2;
        (!ranks.is_empty()).then(|| Division::Window { objective, rank: *ranks.select_nth_unstable(middle).1 })
    }

    fn losers(&self) -> u64 {
        self.losers
    }

    fn sieve(&self, problem: &mut Problem, first: u128) {
        if let [a, b] = self.problem.objectives().collect::<Vec<_>>()[..]
            && self.points.len() > SIEVING_POINTS
        {
            let points: Vec<_> = self.points.values().map(|point| [point.scores[0], point.scores[1]]).collect();
            staircase::escapes(problem, [a, b], &points).into_iter().for_each(|holds| problem.require(holds));
        }
        for point in self.points.values().step_by(self.points.len().div_ceil(SIEVING_POINTS).max(1)) {
            let escape = |(objective, &score)| may_beat(problem, objective, score, point.number < first);
            let escapes: Vec<_> = self.problem.objectives().zip(&point.scores).map(escape).collect();
            let holds = problem.graph.any(&escapes);
            problem.require(holds);
        }
    }

    fn best_score(&self) -> Option<Value> {
        self.points.values().next().map(|point| point.scores[0])
    }

    fn release(&mut self, is_last: bool) -> Release {
        if is_last { Results::new(&self.problem.space, self.kept()).into() } else { Release::default() }
    }

    fn kept(&self) -> Box<dyn Iterator<Item = u128> + '_> {
        Box::new(self.points.values().map(|point| point.number))
    }

    fn restore(&mut self, kept: &[Hit], _: &[u64]) {
        for hit in kept {
            self.insert(hit.number, &self.problem.space.positions(hit.number));
        }
    }
}
