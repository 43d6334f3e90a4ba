//! A rule as a chain of steps, one for each slot.

mod affordable;
mod deadlines;
mod ends;
mod floors;
mod lanes;
mod masks;
mod row;
mod state;
mod step;
mod trends;

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use trommel_cpu::{Error, Width};
use trommel_ir::{Interpreter, NodeId, Type, Value};
use trommel_space::{Arrangement, Pick, Problem, Space, binomial, load_inputs};

use crate::normal::{MOST_MASKED, Normal};
use floors::Floors;
pub(crate) use row::{Gauge, Row};
use state::State;
pub(crate) use step::Step;

/// The children of one prefix are made at once, so a slot has no more positions than this.
const MOST_POSITIONS: u128 = 1 << 16;
/// With fewer slots, a tiled sweep shares all that prefixes could.
const LEAST_SLOTS: usize = 3;

/// The highest cost that is still wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limit(f64);

impl Limit {
    /// Any cost is wanted.
    pub const NONE: Limit = Limit(f64::INFINITY);
}

/// What results are wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// To be ranked by their scores.
    Best,
    /// To be taken in the order of their numbers.
    First,
    /// Only to be counted.
    Count,
}

/// A rule, cut at each slot. The code of a slot is compiled when a prefix first reaches it.
pub struct Chain {
    pub(crate) space: Space,
    pub(crate) width: Width,
    normal: Normal,
    floors: Floors,
    states: Vec<State>,
    /// How the states of each cut lie in memory.
    pub(crate) rows: Vec<Row>,
    steps: Vec<OnceLock<Result<Step, Error>>>,
}

/// Whether a permutation takes every item.
fn uses_all(pick: &Pick) -> bool {
    pick.items() == pick.take() as u128
}

impl Chain {
    /// Whether a problem over a space can have a chain.
    pub fn suits(space: &Space) -> bool {
        (LEAST_SLOTS..=u128::BITS as usize).contains(&space.slots().len())
            && space.size() > 0
            && space.picks().iter().all(|(pick, _)| pick.items() <= MOST_POSITIONS)
    }

    /// The chain of a problem whose space suits one, and whose loops cannot run out of turns.
    /// What lies in loops is left out, so they should have been unrolled.
    pub fn new(problem: &Problem, purpose: Purpose, width: Width) -> Chain {
        let space = problem.space.clone();
        let normal = Normal::new(problem, purpose == Purpose::Best);
        let states = State::all(&normal, purpose != Purpose::Count);
        let rows = Row::all(&normal, &space, &states);
        let floors = Floors::new(&normal, &space);
        Chain {
            steps: space.slots().iter().map(|_| OnceLock::new()).collect(),
            space,
            width,
            normal,
            floors,
            states,
            rows,
        }
    }

    /// Whether the candidates that pass it without a limit are just the results.
    pub fn decides(&self) -> bool {
        self.normal.decides
    }

    /// Whether a [`Merger`](crate::Merger) can take it, and its states might repeat. Where nearly all that a prefix has
    /// picked stays in its state, as in a puzzle of pairwise rules, they cannot.
    pub fn may_merge(&self) -> bool {
        let has_digits = self.space.picks().iter().all(|(pick, _)| {
            // A number is built from the set of positions used.
            pick.arrangement() != Arrangement::Permutation || pick.items() <= MOST_MASKED
        });
        let forgets = |cut: usize| {
            let holds = |position: &NodeId| self.states[cut].carried.iter().any(|(id, _)| id == position);
            2 * self.normal.positions[..cut].iter().filter(|position| holds(position)).count() <= cut + 1
        };
        self.normal.is_whole && has_digits && forgets(self.slots() * 3 / 4)
    }

    /// The limit that a candidate sets as the bar. With `ties_lose`, only candidates with higher numbers are tested by it.
    pub fn limit(&self, bar: u128, ties_lose: bool) -> Limit {
        let candidate = Some(bar).filter(|&number| number < self.space.size());
        let (Some(cost), Some(own)) = (&self.normal.cost, self.costs(candidate.as_slice()).next()) else {
            return Limit::NONE;
        };
        let limit = if ties_lose && cost.ty == Type::I64 { own - 1.0 } else { own + cost.margin };
        if limit.is_nan() { Limit::NONE } else { Limit(limit) }
    }

    /// The costs of some candidates, or none if there is no cost.
    fn costs(&self, numbers: &[u128]) -> impl Iterator<Item = f64> {
        self.normal.cost.iter().flat_map(move |cost| {
            let terms = cost.terms.concat();
            let (mut interpreter, mut inputs) = (Interpreter::new(&self.normal.nodes.graph, &terms), Vec::new());
            numbers.iter().map(move |&number| {
                load_inputs(&mut inputs, 0, &self.space.positions(number));
                interpreter.run(&inputs);
                (0..terms.len()).map(|place| interpreter.output(place).to_f64(cost.ty)).sum()
            })
        })
    }

    pub(crate) fn cheapest(&self, numbers: &[u128]) -> Option<u128> {
        self.costs(numbers).zip(numbers).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, &number)| number)
    }

    /// At least how far a limit lies above every cost, given the best candidate. That may tie with a cheaper one.
    pub(crate) fn slack(&self, limit: Limit, best: Option<u128>) -> f64 {
        let slack = self.costs(best.as_slice()).next().map(|best| limit.0 - best + 2.0 * self.tolerance().0);
        slack.filter(|slack| !slack.is_nan()).map_or(f64::INFINITY, |slack| slack.max(0.0))
    }

    /// Compiles the code of every slot now, on all the threads of the current pool.
    pub fn compile(&self) -> Result<(), Error> {
        (0..self.slots()).into_par_iter().try_for_each(|slot| self.step(slot).map(drop))
    }

    pub(crate) fn slots(&self) -> usize {
        self.steps.len()
    }

    pub(crate) fn items(&self, slot: usize) -> u32 {
        self.space.pick_of(slot).0.items() as u32
    }

    /// As in [`Cost`](crate::normal::Cost), the margin and whether the cost is monotone.
    pub(crate) fn tolerance(&self) -> (f64, bool) {
        self.normal.cost.as_ref().map_or((0.0, true), |cost| (cost.margin, cost.is_monotone))
    }

    pub(crate) fn has_key(&self) -> bool {
        self.normal.key.is_some()
    }

    pub(crate) fn step(&self, slot: usize) -> Result<&Step, Error> {
        self.steps[slot].get_or_init(|| Step::compile(self, slot)).as_ref().map_err(Error::clone)
    }

    /// The row of the empty prefix.
    pub(crate) fn start(&self) -> Vec<u32> {
        step::start(self)
    }

    /// The number of the first candidate that has a prefix.
    pub(crate) fn first_with(&self, mut positions: Vec<u64>) -> u128 {
        for slot in positions.len()..self.slots() {
            let (pick, slots) = self.space.pick_of(slot);
            let earlier = &positions[slots.start..];
            let least = match pick.arrangement() {
                Arrangement::Combination => earlier.last().map(|last| last + 1),
                Arrangement::Permutation => (0..).find(|position| !earlier.contains(position)),
                Arrangement::Repeating => None,
            };
            positions.push(least.unwrap_or(0));
        }
        self.space.number(&positions)
    }

    /// What each digit of a slot adds to a candidate's number. A digit is a position, or in a permutation its place among
    /// those that are left. Added with wrapping, those of a prefix give the number of one of its candidates.
    pub(crate) fn offsets(&self, slot: usize) -> Vec<u128> {
        let (pick, slots) = self.space.pick_of(slot);
        let later_picks = &self.space.picks()[self.space.slots()[slot].pick + 1..];
        let weight: u128 = later_picks.iter().map(|(later, _)| later.size()).product();
        let radix = |later: usize| match pick.arrangement() {
            Arrangement::Permutation => pick.items() - (later - slots.start) as u128,
            Arrangement::Combination | Arrangement::Repeating => pick.items(),
        };
        let past = |position: u128| binomial(pick.items() - 1 - position, slots.end - slot).unwrap_or(0);
        let own = |digit: u128| match pick.arrangement() {
            Arrangement::Combination if slot == slots.start => (pick.size() - 1).wrapping_sub(past(digit)),
            Arrangement::Combination => past(digit).wrapping_neg(),
            _ => (slot + 1..slots.end).map(radix).fold(digit, u128::wrapping_mul),
        };
        (0..pick.items()).map(|digit| own(digit).wrapping_mul(weight)).collect()
    }

    /// For each position of a slot, how many it stands for: itself and the later ones that the rule cannot tell from it.
    pub(crate) fn multiplicities(&self, slot: usize) -> Vec<u32> {
        let Normal { nodes, conditions, barred, .. } = &self.normal;
        let mut multiplicities = vec![1; self.items(slot) as usize];
        if self.space.pick_of(slot).0.arrangement() != Arrangement::Repeating || !barred[slot].is_empty() {
            return multiplicities;
        }
        let mut seen: Vec<_> = [conditions[slot + 1..].concat(), barred[slot + 1..].concat()].concat();
        let mixed =
            nodes.graph.needed_past(&seen, |id| nodes.support(id) & 1 << slot == 0 || nodes.support(id) == 1 << slot);
        seen.extend(mixed.into_iter().flat_map(|id| nodes.graph.operands(id)));
        seen.retain(|&id| nodes.support(id) == 1 << slot);
        let mut interpreter = Interpreter::new(&nodes.graph, &seen);
        let mut inputs = vec![Value::default(); self.slots() + 1];
        let mut firsts = FxHashMap::default();
        for position in 0..multiplicities.len() {
            inputs[slot + 1] = Value::int(position as i128);
            interpreter.run(&inputs);
            let values: Vec<_> = (0..seen.len()).map(|place| interpreter.output(place)).collect();
            multiplicities[position] = 0;
            multiplicities[*firsts.entry(values).or_insert(position)] += 1;
        }
        multiplicities
    }
}
