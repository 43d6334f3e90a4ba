//! What a search asks of a back end.

use std::ops::Range;

use trommel_space::Problem;

use crate::judge::Verdicts;
use crate::ranking::Bar;
use crate::{Error, Goal, Interrupt, Settings, Tuning};

/// Settings, made definite for one problem.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub goal: Goal,
    pub is_ranked: bool,
    /// Whether results may be counted without being seen.
    pub only_counts: bool,
    pub prunes: bool,
    pub numbers: Range<u128>,
    pub tuning: Tuning,
    pub interrupt: Interrupt,
}

impl Task {
    pub fn new(problem: &Problem, settings: &Settings) -> Result<Task, Error> {
        let goal = settings.goal.unwrap_or(Goal::usual(problem.objective.is_some()));
        let (size, range) = (problem.space.size(), settings.range.clone().unwrap_or(0..u128::MAX));
        if range.start > range.end.min(size) {
            return Err(Error::Range { range, size });
        }
        let is_ranked = problem.objective.is_some() && matches!(goal, Goal::Top(_));
        Ok(Task {
            goal,
            is_ranked,
            only_counts: goal == Goal::Count && problem.distinct.is_none(),
            prunes: !settings.is_plain,
            numbers: range.start..range.end.min(size),
            tuning: settings.tuning,
            interrupt: settings.interrupt.clone(),
        })
    }
}

/// What a step of a sweep has found.
#[derive(Default)]
pub(crate) struct Swept {
    /// The candidates dealt with, which follow those of the step before.
    pub covered: u128,
    /// Those of them that were not skipped.
    pub evaluated: u128,
    /// The results that were only counted.
    pub counted: u128,
    /// The other results, without those that cannot displace the bar.
    pub verdicts: Verdicts,
}

/// A walk over a task's candidates, in order.
pub(crate) trait Sweep {
    /// Takes one short step.
    fn advance(&mut self, bar: Option<Bar>) -> Result<Swept, Error>;
}
