//! The score that no candidate of a ranked search can beat.

use std::sync::OnceLock;

use trommel_bound::{Bound, Cutoff, Outlook, Subproblem, Tape};
use trommel_ir::Value;
use trommel_space::{Bar, PrefixRun, Problem, Region, ScoreOrder};

use crate::task::Task;

/// The linear bounds for each run of what is left. They are made for people, and so seldom.
const ATTEMPTS: usize = 8;
/// From this size on, not every integer is a double.
const INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

pub(super) struct Ceiling<'a> {
    problem: &'a Problem,
    tape: OnceLock<Tape<'a>>,
}

impl<'a> Ceiling<'a> {
    pub fn new(problem: &'a Problem) -> Self {
        Ceiling { problem, tape: OnceLock::new() }
    }

    /// The highest merit that the candidates of a task can have, unless they miss the bar.
    fn merit(&self, rest: &Task, bar: Option<Bar>) -> f64 {
        let space = &self.problem.space;
        let tape = self.tape.get_or_init(|| rest.tape(self.problem));
        let cutoff = bar.map(|bar| Cutoff::new(space, bar));
        let mut bound = tape.bound();
        let promise = |run: PrefixRun| {
            let mut subproblem = Subproblem::new(Region::around(space, &tape.is_listed, &run));
            (bound.tighten(&mut subproblem, cutoff.as_ref(), ATTEMPTS) != Outlook::Empty).then_some(subproblem.promise)
        };
        PrefixRun::covering(space, rest.numbers.clone())
            .into_iter()
            .filter_map(promise)
            .fold(f64::NEG_INFINITY, f64::max)
    }

    /// The better of the best score so far and of what the `rest` can reach. That is known by a strategy's promise, and
    /// by bounds of its own if they are `needed`.
    pub fn score(
        &self,
        rest: &Task,
        promise: Option<f64>,
        is_needed: bool,
        (bar, best): (Option<Bar>, Option<Value>),
    ) -> Option<Value> {
        let objective = self.problem.objective.filter(|_| rest.demand.is_ranked)?;
        let graph = &self.problem.graph;
        let order = ScoreOrder::new(graph, objective);
        let mut merit = promise.unwrap_or(f64::INFINITY);
        if rest.numbers.is_empty() {
            return best;
        } else if is_needed {
            merit = merit.min(self.merit(rest, bar));
        }
        if merit == f64::NEG_INFINITY {
            return best;
        }
        let (ty, widest) = (graph.ty(objective.score), order.best(graph.bounds(objective.score)));
        let merit = if ty.is_int() && merit.abs() >= INEXACT { merit.next_up() } else { merit };
        let reach = match order.sign() * merit {
            _ if merit >= order.sign() * widest.to_f64(ty) => widest,
            score if ty.is_int() => Value::int(score as i128),
            score => Value::float(score),
        };
        let merit_of = |score: Value| order.sign() * score.to_f64(ty);
        let score = best
            .filter(|&best| merit_of(best) > merit_of(reach) || order.rank(best) < order.rank(reach))
            .unwrap_or(reach);
        score.to_f64(ty).is_finite().then_some(score)
    }
}
