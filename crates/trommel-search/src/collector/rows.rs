//! The best result that picks each row of a table.
//!
//! A subproblem has one slot in focus, and stands only for what its results mean to the rows of that slot. Its bar is the
//! worst of theirs, so the rows are divided until they do not hold one another back.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use trommel_bound::Subproblem;
use trommel_ir::{Table, Type, Value};
use trommel_space::{Bar, Domain, Holding, Objective, Problem, Stock, slot_input};

use super::ranking::{Place, Ranking};
use super::{Collector, Division, Release, Results};
use crate::Error;
use crate::judge::{Hit, Verdicts};
use crate::scores::{least_to_win, reaches};
use crate::task::Task;

pub(super) struct Rows<'a> {
    problem: &'a Problem,
    objective: Objective,
    ranking: Ranking<'a>,
    /// The slots that pick from the table.
    slots: Vec<(usize, &'a Holding)>,
    /// The number of rows that those can pick.
    pickable: usize,
    holders: FxHashMap<i128, (Place, Hit)>,
    /// The results that are the best of some rows, each with the number of those.
    best: BTreeMap<Place, (Hit, usize)>,
    losers: u64,
}

impl<'a> Rows<'a> {
    pub fn new(problem: &'a Problem, objective: Objective, table: usize, task: &Task) -> Self {
        let slots: Vec<_> =
            problem.holdings.iter().enumerate().filter(|(_, it)| it.stock == Stock::Rows(table)).collect();
        let rows_of = |&(slot, holding): &(usize, &'a Holding)| {
            let own = problem.space.slots()[slot];
            (own.least..=own.greatest).filter_map(|position| holding.at(position))
        };
        Rows {
            problem,
            objective,
            ranking: Ranking::new(problem, objective, task),
            pickable: slots.iter().flat_map(rows_of).collect::<BTreeSet<_>>().len(),
            slots,
            holders: FxHashMap::default(),
            best: BTreeMap::new(),
            losers: 0,
        }
    }

    /// Takes a result for each row of which it is the best, and says whether there is any.
    fn insert(&mut self, hit: Hit, positions: &[u64]) -> bool {
        let rows = self.slots.iter().filter_map(|&(slot, holding)| holding.at(positions[slot]));
        let is_lost = |row: &i128| {
            self.holders.get(row).is_some_and(|&(_, holder)| self.ranking.surely_loses(hit, self.ranking.bar(holder)))
        };
        let rows: Vec<_> = rows.filter(|row| !is_lost(row)).collect();
        if rows.is_empty() {
            return false;
        }
        let place = self.ranking.place(hit);
        let mut is_taken = false;
        for row in rows {
            if self.holders.get(&row).is_some_and(|(holder, _)| *holder <= place) {
                continue;
            }
            is_taken = true;
            self.best.entry(place.clone()).or_insert((hit, 0)).1 += 1;
            if let Some((displaced, _)) = self.holders.insert(row, (place.clone(), hit)) {
                let (_, rows) = self.best.get_mut(&displaced).expect("each holder is among the best");
                *rows -= 1;
                if *rows == 0 {
                    self.best.remove(&displaced);
                }
            }
        }
        is_taken
    }

    /// The worst of the best results of the rows in focus, once each has one.
    fn worst_holder(&self, subproblem: &Subproblem) -> Option<&(Place, Hit)> {
        let slot = subproblem.focus?;
        let positions = subproblem.region.domains[slot].positions();
        let holders: Option<Vec<_>> = positions.iter().map(|&position| self.holder(slot, position)).collect();
        holders?.into_iter().max_by_key(|(place, _)| place)
    }

    /// The best result of the row that a slot holds at a position.
    fn holder(&self, slot: usize, position: u32) -> Option<&(Place, Hit)> {
        self.holders.get(&self.problem.holdings[slot].at(position.into())?)
    }
}

impl Collector for Rows<'_> {
    fn offer(&mut self, results: Verdicts) -> Result<usize, Error> {
        let taken = results.placed(&self.problem.space).filter(|(hit, positions)| self.insert(*hit, positions)).count();
        self.losers += (results.hits.len() - taken) as u64;
        Ok(taken)
    }

    fn bar(&self) -> Option<Bar> {
        let worst = self.best.values().next_back().filter(|_| self.holders.len() == self.pickable);
        worst.map(|&(hit, _)| self.ranking.bar(hit))
    }

    fn bar_within(&self, subproblem: &Subproblem) -> Option<Bar> {
        self.worst_holder(subproblem).map(|&(_, hit)| self.ranking.bar(hit))
    }

    fn tie_breaker(&self, subproblem: &Subproblem) -> Option<&Place> {
        self.worst_holder(subproblem).map(|(place, _)| place)
    }

    fn division(&self, subproblem: &Subproblem) -> Option<Division> {
        let slot = subproblem.focus.filter(|&slot| subproblem.region.domains[slot].length() > 1)?;
        let parts = match subproblem.region.domains[slot] {
            Domain::Run(first, last) => {
                [Domain::Run(first, first.midpoint(last)), Domain::Run(first.midpoint(last) + 1, last)]
            }
            Domain::List(ref positions) => {
                let mut positions = positions.clone();
                // The rows that have no result come last.
                positions.sort_by_key(|&position| self.holder(slot, position).map(|(place, _)| place).ok_or(()));
                let worse = positions.split_off(positions.len() / 2);
                [positions, worse].map(|mut half| {
                    half.sort_unstable();
                    Domain::List(half)
                })
            }
        };
        Some(Division::Items { slot, parts })
    }

    fn losers(&self) -> u64 {
        self.losers
    }

    fn sieve(&self, problem: &mut Problem, first: u128) {
        let least_of = |&(_, hit): &(Place, Hit)| {
            least_to_win(self.problem, self.objective, hit.score, self.ranking.bar(hit).number < first)
        };
        // A moderate number stands where there is no bar, so that the filter's bounds stay close.
        let filler = self.holders.values().next().map_or(Value::default(), least_of);
        let mut improves = Vec::new();
        for &(slot, holding) in &self.slots {
            let positions = || 0..=self.problem.space.slots()[slot].greatest as u32;
            let flags =
                |test: &dyn Fn(u32) -> bool| Table::new(Type::Bool, positions().map(test).map(Value::bool).collect());
            let holds_row = flags(&|position| holding.at(position.into()).is_some());
            let is_free = flags(&|position| self.holder(slot, position).is_none());
            let least = positions().map(|position| self.holder(slot, position).map_or(filler, least_of));
            let least = Table::new(problem.graph.ty(self.objective.score), least.collect());
            let graph = &mut problem.graph;
            let position = slot_input(graph, &self.problem.space, slot);
            let [holds_row, is_free, least] = [holds_row, is_free, least].map(|table| graph.lookup(&table, position));
            let is_good_enough = reaches(graph, self.objective, least);
            let may_win = graph.or(is_free, is_good_enough);
            improves.push(graph.and(holds_row, may_win));
        }
        let holds = problem.graph.any(&improves);
        problem.require(holds);
    }

    fn best_score(&self) -> Option<Value> {
        self.best.values().next().map(|(hit, _)| hit.score)
    }

    fn release(&mut self, is_last: bool) -> Release {
        if is_last { Results::new(&self.problem.space, self.kept()).into() } else { Release::default() }
    }

    fn kept(&self) -> Box<dyn Iterator<Item = u128> + '_> {
        Box::new(self.best.keys().map(|place| place.number))
    }

    fn restore(&mut self, kept: &[Hit], _: &[u64]) {
        for &hit in kept {
            self.insert(hit, &self.problem.space.positions(hit.number));
        }
    }
}
