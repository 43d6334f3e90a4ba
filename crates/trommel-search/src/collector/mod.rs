//! Collectors keep the results that a goal asks for. This is the only place that tells goals apart.

mod all;
mod best;
mod count;
mod distinct;
mod first;
mod front;
mod ranking;
mod rows;
mod staircase;

use trommel_bound::Subproblem;
use trommel_ir::Value;
use trommel_space::{Bar, Domain, Problem, Space};

use crate::judge::{Hit, Verdicts};
use crate::task::{Demand, Keeping, Task};
use crate::{Error, Goal, Options};
use ranking::Place;

/// Keeps the results that a goal asks for.
pub(crate) trait Collector: Send {
    /// Takes judged results, and says how many of them change its answer. If its demand is ranked they may come in any
    /// order and more than once, and if it only counts in any order. Otherwise their numbers rise.
    fn offer(&mut self, results: Verdicts) -> Result<usize, Error>;

    /// What a region must reach to matter. None is always safe.
    fn bar(&self) -> Option<Bar> {
        None
    }

    /// The same for the results that a subproblem stands for.
    fn bar_within(&self, _subproblem: &Subproblem) -> Option<Bar> {
        self.bar()
    }

    /// Where the result that sets a subproblem's bar stands, if later objectives decide the ties with it.
    fn tie_breaker(&self, _subproblem: &Subproblem) -> Option<&Place> {
        None
    }

    /// How to divide a subproblem, if that gives a part of it a higher bar.
    fn division(&self, _subproblem: &Subproblem) -> Option<Division> {
        None
    }

    /// How many results it has turned down that [`Collector::sieve`] might have spared it.
    fn losers(&self) -> u64 {
        0
    }

    /// Adds requirements that every result from the number `first` on meets which it could take.
    fn sieve(&self, _problem: &mut Problem, _first: u128) {}

    /// The best score that it holds or that results must beat.
    fn best_score(&self) -> Option<Value> {
        None
    }

    /// Whether nothing that is still to come can matter.
    fn is_satisfied(&self) -> bool {
        false
    }

    /// Gives out what has become final since it was last asked. With `is_last`, no more will be offered.
    fn release(&mut self, is_last: bool) -> Release;

    /// The results that it holds, in the order of output.
    fn kept(&self) -> Box<dyn Iterator<Item = u128> + '_> {
        Box::new(std::iter::empty())
    }

    /// The keys that it must remember besides.
    fn keys(&self) -> Vec<u64> {
        Vec::new()
    }

    /// Takes up what [`Collector::kept`] and [`Collector::keys`] gave. None of that is released again.
    fn restore(&mut self, _kept: &[Hit], _keys: &[u64]) {}

    /// Forgets the results of the last offer from this number on, if its demand is streamed.
    fn take_back(&mut self, _number: u128) {}
}

/// A way to divide a subproblem in two.
pub(crate) enum Division {
    /// Into the results that have at best this rank by the later objective at this place, and those with a better one.
    Window { objective: usize, rank: i128 },
    /// By the positions of a slot.
    Items { slot: usize, parts: [Domain; 2] },
}

/// What a collector gives out.
#[derive(Default)]
pub(crate) struct Release {
    pub results: Results,
    /// The results that it only counts.
    pub counted: u128,
}

impl From<Results> for Release {
    fn from(results: Results) -> Release {
        Release { results, counted: 0 }
    }
}

/// What the collector for some options needs.
pub(crate) fn demand(problem: &Problem, options: &Options) -> Demand {
    let (is_ranked, keeping) = (problem.objective.is_some(), options.keeping);
    match options.goal(problem) {
        _ if keeping != Keeping::Goal => Demand { is_ranked, keeping, looks_further: true, ..Demand::default() },
        Goal::Top(wanted) => {
            Demand { is_ranked, most: Some(wanted), looks_further: !problem.later.is_empty(), ..Demand::default() }
        }
        Goal::All => Demand { is_streamed: true, ..Demand::default() },
        Goal::Count => Demand { only_counts: problem.distinct.is_none(), ..Demand::default() },
    }
}

/// The collector of a goal. If it ranks, it takes only results that beat the one numbered `floor`.
pub(crate) fn for_goal<'a>(
    problem: &'a Problem,
    goal: Goal,
    task: &Task,
    floor: Option<u128>,
) -> Result<Box<dyn Collector + 'a>, Error> {
    let unranked: Box<dyn Collector> = match (goal, problem.objective) {
        _ if task.demand.keeping == Keeping::Front => return Ok(Box::new(front::Front::new(problem, task))),
        (_, Some(objective)) if let Keeping::Rows(table) = task.demand.keeping => {
            return Ok(Box::new(rows::Rows::new(problem, objective, table, task)));
        }
        (Goal::Top(wanted), Some(objective)) => {
            let floor = task.judge(problem).results_among(floor.as_slice())?.pop();
            return Ok(Box::new(best::Best::new(problem, objective, wanted, floor, task)));
        }
        (Goal::Top(wanted), None) => Box::new(first::First::new(&problem.space, wanted)),
        (Goal::All, _) => Box::new(all::All::new(&problem.space)),
        (Goal::Count, _) => Box::new(count::Count::default()),
    };
    Ok(if problem.distinct.is_some() { Box::new(distinct::Distinct::new(unranked)) } else { unranked })
}

/// Some results, in the order of output.
#[derive(Debug, Default)]
pub struct Results {
    numbers: Vec<u128>,
    positions: Vec<u64>,
    slots: usize,
    /// The row that each is the best of, if that was asked for.
    rows: Vec<usize>,
}

impl Results {
    /// Those with these numbers.
    pub fn new(space: &Space, numbers: impl IntoIterator<Item = u128>) -> Results {
        let numbers: Vec<_> = numbers.into_iter().collect();
        let positions = numbers.iter().flat_map(|&number| space.positions(number)).collect();
        Results { numbers, positions, slots: space.slots().len(), rows: Vec::new() }
    }

    pub(crate) fn with_rows(self, rows: Vec<usize>) -> Results {
        Results { rows, ..self }
    }

    /// The row, from 1, of which the result at this place is the best, if that was asked for.
    pub fn row(&self, place: usize) -> Option<usize> {
        self.rows.get(place).copied()
    }

    /// The number and the positions of the result at this place.
    pub fn get(&self, place: usize) -> Option<(u128, &[u64])> {
        Some((*self.numbers.get(place)?, &self.positions[place * self.slots..][..self.slots]))
    }

    /// The numbers of the results.
    pub fn numbers(&self) -> &[u128] {
        &self.numbers
    }
}
