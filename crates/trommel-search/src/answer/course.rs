//! The rounds that a question takes.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use trommel_ir::{Compiler, Evaluator, Type, Value};
use trommel_space::{LOOP_BUDGET, Objective, Problem, Stock, load_inputs};

use super::near::require_near;
use super::round::Errand;
use crate::task::Keeping;
use crate::{Goal, Results};

/// What the rounds so far have found out. Checkpoints store it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stage {
    /// The results that are certain, in ranked order.
    pub kept: Vec<u128>,
    /// The length of the pool that is being drawn from the top of the ranking, or 0 before the first.
    pub depth: usize,
    /// The objectives by which that pool is already right, and the pool so far.
    pub level: usize,
    pub pool: Vec<u128>,
    pub is_done: bool,
}

/// A way to an answer, by searches of narrowed problems.
pub(super) trait Course: Send {
    /// What to search for at a stage that is not the last.
    fn errand(&mut self, stage: &Stage) -> Errand;

    /// The stage after that search has found these results, or after it was stopped with them.
    fn after(&mut self, stage: Stage, found: Vec<u128>, is_stopped: bool) -> Stage;

    /// About what share of the work lies before a stage, and what share its round is.
    fn shares(&self, stage: &Stage) -> (f64, f64);

    /// The results that are given out for those that are kept.
    fn results(&self, kept: &[u128], most: usize) -> Results;
}

/// A Pareto front takes one round. `distinct` then applies to its points.
pub(super) struct ForFront<'a> {
    pub problem: &'a Problem,
    pub compiler: Option<Compiler>,
}

impl Course for ForFront<'_> {
    fn errand(&mut self, _: &Stage) -> Errand {
        let problem = Problem { distinct: None, ..self.problem.clone() };
        Errand { problem, goal: Goal::Top(usize::MAX), keeping: Keeping::Front, known: Vec::new() }
    }

    fn after(&mut self, _: Stage, found: Vec<u128>, _: bool) -> Stage {
        Stage { kept: found, is_done: true, ..Stage::default() }
    }

    fn shares(&self, _: &Stage) -> (f64, f64) {
        (0.0, 1.0)
    }

    fn results(&self, kept: &[u128], most: usize) -> Results {
        let Problem { space, graph, distinct, .. } = self.problem;
        let mut keys = distinct.map(|key| Evaluator::new(graph, &[key], self.compiler));
        let (mut seen, mut inputs) = (FxHashSet::default(), Vec::new());
        let is_new = |&number: &u128| {
            keys.as_mut().is_none_or(|keys| {
                load_inputs(&mut inputs, LOOP_BUDGET, &space.positions(number));
                keys.run(&inputs);
                seen.insert(keys.output(0))
            })
        };
        Results::new(space, kept.iter().copied().filter(is_new).take(most))
    }
}

/// The best result of each row takes one round. If only those near the best are wanted, one before it finds that.
pub(super) struct ForRows<'a> {
    pub problem: &'a Problem,
    pub table: usize,
    pub within: Option<f64>,
}

impl ForRows<'_> {
    fn lacks_best(&self, stage: &Stage) -> bool {
        self.within.is_some() && stage.kept.is_empty()
    }
}

impl Course for ForRows<'_> {
    fn errand(&mut self, stage: &Stage) -> Errand {
        let mut problem = self.problem.clone();
        if self.lacks_best(stage) {
            problem.later.clear();
            return Errand { problem, goal: Goal::Top(1), keeping: Keeping::Goal, known: Vec::new() };
        }
        if let Some((percent, &best)) = self.within.zip(stage.kept.first()) {
            require_near(&mut problem, best, percent);
        }
        // Without an objective all results tie, so the first is the best.
        let tie = Objective { score: problem.graph.constant(Type::I32, Value::int(0)), maximize: true };
        problem.objective.get_or_insert(tie);
        Errand { problem, goal: Goal::Top(usize::MAX), keeping: Keeping::Rows(self.table), known: stage.kept.clone() }
    }

    fn after(&mut self, stage: Stage, found: Vec<u128>, _: bool) -> Stage {
        Stage { is_done: found.is_empty() || !self.lacks_best(&stage), kept: found, ..stage }
    }

    fn shares(&self, stage: &Stage) -> (f64, f64) {
        let before = if self.within.is_some() { 0.25 } else { 0.0 };
        if self.lacks_best(stage) { (0.0, before) } else { (before, 1.0 - before) }
    }

    fn results(&self, kept: &[u128], most: usize) -> Results {
        let space = &self.problem.space;
        let rows_of = |&number: &u128| {
            let items = self.problem.items(&space.positions(number)).into_iter();
            items.filter(|&(stock, _)| stock == Stock::Rows(self.table)).map(move |(_, row)| (number, row as usize + 1))
        };
        let mut seen = FxHashSet::default();
        let (numbers, rows): (Vec<_>, _) =
            kept.iter().flat_map(rows_of).filter(|&(_, row)| seen.insert(row)).take(most).unzip();
        Results::new(space, numbers).with_rows(rows)
    }
}
