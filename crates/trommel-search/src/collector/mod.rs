//! Collectors keep the results that a goal asks for. This is the only place that tells goals apart.

mod all;
mod best;
mod count;
mod distinct;
mod first;

use trommel_ir::Value;
use trommel_space::{Bar, Problem, Space};

use crate::judge::{Hit, Verdicts};
use crate::task::{Demand, Task};
use crate::{Error, Goal};

/// Keeps the results that a goal asks for.
pub(crate) trait Collector: Send {
    /// Takes judged results, and says how many of them change its answer. If its demand is ranked they may come in any
    /// order and more than once, and if it only counts in any order. Otherwise their numbers rise.
    fn offer(&mut self, results: Verdicts) -> Result<usize, Error>;

    /// What a region must reach to matter. None is always safe.
    fn bar(&self) -> Option<Bar> {
        None
    }

    /// The same for results whose keys lie from the first of these to the second.
    fn bar_among(&self, _keys: (i128, i128)) -> Option<Bar> {
        self.bar()
    }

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

/// What the collector of a goal needs.
pub(crate) fn demand(problem: &Problem, goal: Goal) -> Demand {
    match goal {
        Goal::Top(wanted) => Demand { is_ranked: problem.objective.is_some(), most: Some(wanted), ..Demand::default() },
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
        (Goal::Top(wanted), Some(objective)) => {
            let floor = task.judge(problem).results_among(floor.as_slice())?.pop();
            return Ok(Box::new(best::Best::new(problem, objective, wanted, floor)));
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
}

impl Results {
    /// Those with these numbers.
    pub fn new(space: &Space, numbers: impl IntoIterator<Item = u128>) -> Results {
        let numbers: Vec<_> = numbers.into_iter().collect();
        let positions = numbers.iter().flat_map(|&number| space.positions(number)).collect();
        Results { numbers, positions, slots: space.slots().len() }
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
