//! What strategies and engines are told of a search.

use std::ops::Range;

use trommel_space::Problem;

use crate::judge::Judge;
use crate::{Error, Interrupt, Options, Tuning};

/// What a collector needs. It is all that the rest of a search knows of the goal.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Demand {
    /// Whether results go by their scores, so that they may come in any order and a bar shuts some out.
    pub is_ranked: bool,
    /// Whether results may be counted without being seen.
    pub only_counts: bool,
    /// Whether results are given out as they come, and not kept.
    pub is_streamed: bool,
    /// The most results, if there is a limit.
    pub most: Option<usize>,
}

/// Settings, made definite for one problem.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub demand: Demand,
    pub prunes: bool,
    pub numbers: Range<u128>,
    pub tuning: Tuning,
    pub interrupt: Interrupt,
}

impl Task {
    pub fn new(problem: &Problem, options: &Options, demand: Demand) -> Result<Task, Error> {
        Ok(Task {
            demand,
            prunes: !options.is_unpruned,
            numbers: options.numbers(&problem.space)?,
            tuning: options.tuning,
            interrupt: options.interrupt.clone(),
        })
    }

    pub fn candidates(&self) -> u128 {
        self.numbers.end - self.numbers.start
    }

    pub fn judge<'a>(&self, problem: &'a Problem) -> Judge<'a> {
        Judge::new(problem, self.demand.is_ranked, &self.interrupt)
    }
}
