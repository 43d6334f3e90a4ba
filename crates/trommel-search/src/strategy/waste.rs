//! The time that the judge spends on survivors which an exact filter would have settled.

use std::time::Duration;

use trommel_space::{Bar, Problem, ScoreOrder};

use crate::judge::{Hit, Verdicts};
use crate::task::Task;

/// Compiling again takes about this long, so less waste is not worth ending.
const LEAST_WASTE: Duration = Duration::from_millis(30);
/// Doubles take a few times as long as singles. They are used once waste is this many times the engine's own time.
const DOUBLES_COST: u32 = 2;

pub(super) struct Waste {
    /// The order of scores, in a ranked search.
    order: Option<ScoreOrder>,
    only_counts: bool,
    wasted: Duration,
    /// The time spent waiting for the engine.
    waited: Duration,
}

impl Waste {
    pub fn new(problem: &Problem, task: &Task) -> Waste {
        let objective = problem.objective.filter(|_| task.demand.is_ranked);
        Waste {
            order: objective.map(|objective| ScoreOrder::new(&problem.graph, objective)),
            only_counts: task.demand.only_counts,
            wasted: Duration::ZERO,
            waited: Duration::ZERO,
        }
    }

    pub fn after_waiting(&mut self, took: Duration) {
        self.waited += took;
    }

    /// Takes note of the verdicts on so many survivors of a batch, which was swept against this bar.
    pub fn after_judging(&mut self, judged: usize, verdicts: &Verdicts, bar: Option<Bar>, took: Duration) {
        let loses = |hit: &&Hit| {
            let against = self.order.zip(bar);
            against.is_some_and(|(order, bar)| order.surely_loses(hit.score, bar.score, bar.number < hit.number))
        };
        let needed =
            if self.only_counts { 0 } else { verdicts.hits.len() - verdicts.hits.iter().filter(loses).count() };
        self.wasted += took.mul_f64((judged - needed) as f64 / judged.max(1) as f64);
    }

    pub fn is_dominant(&self) -> bool {
        self.wasted > LEAST_WASTE.max(DOUBLES_COST * self.waited)
    }
}
