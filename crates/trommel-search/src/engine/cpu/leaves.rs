//! Testing the leaves of a tree: small boxes that have a list of positions for each slot, and lists of candidates.

use std::ops::Range;

use trommel_cpu::{Blueprint, Routine, Runner, Width};
use trommel_ir::{Bounds, NodeId, Type, Value};
use trommel_plan::{LeafCosts, Plan, Threshold};
use trommel_space::{Arrangement, Problem, Space};

use super::MACHINE;
use super::crossing::{crossing, held_vectors};
use super::routines::inputs;
use super::vectors::{cross, map, map_to_items, mark, sort_out};
use crate::Error;
use crate::task::Task;

/// A leaf has few outer choices, so holding more vectors than this would leave many lanes idle.
const MOST_HELD: usize = 2;
/// The survivors at which the sweep of a leaf gives up. The judge would take some tens of milliseconds over them.
const MOST_SURVIVORS: usize = 1 << 17;

pub(crate) struct Leaves {
    /// For the values of outer choices, for those of inner ones, to cross them, and to test whole candidates.
    routines: [Routine; 4],
    outer_words: usize,
    inner_words: usize,
    /// The vectors of outer choices that are crossed at once.
    held: usize,
    cut: usize,
    slots: usize,
    threshold: Option<Threshold>,
    costs: LeafCosts,
    lanes: f64,
}

/// A routine that steps through the positions of some slots, and its copies of some values of the plan.
fn stepping(space: &Space, plan: &Plan, slots: Range<usize>, values: &[NodeId]) -> (Blueprint, Vec<NodeId>) {
    let mut blueprint = Blueprint { fixed: Threshold::WORDS, stepped: slots.len(), ..Blueprint::default() };
    let graph = &mut blueprint.graph;
    let mut cell = vec![None; space.slots().len()];
    let threshold = inputs(graph, Threshold::WORDS);
    for (number, slot) in (Threshold::WORDS as u32..).zip(slots) {
        cell[slot] = Some(graph.input(number, Type::U32, Bounds::int(0, space.slots()[slot].greatest.into())));
    }
    let values = plan.apply(values, graph, &cell, &std::array::from_fn(|word| threshold[word]));
    (blueprint, values)
}

/// Stores values for the positions of some slots.
fn tabulating(space: &Space, plan: &Plan, slots: Range<usize>, values: &[NodeId]) -> Blueprint {
    let (mut blueprint, values) = stepping(space, plan, slots, values);
    blueprint.stored = values.into_iter().flat_map(|value| blueprint.graph.to_words(value)).collect();
    blueprint
}

/// Marks each candidate as unsure or as sure.
fn examining(space: &Space, plan: &Plan) -> Blueprint {
    let (mut blueprint, test) = stepping(space, plan, 0..space.slots().len(), &[plan.test.sure, plan.test.maybe]);
    blueprint.marked = vec![blueprint.graph.and_not(test[1], test[0]), test[0]];
    blueprint
}

impl Leaves {
    /// Compiles for a space of at least two slots, each of which has 32 bits.
    pub fn new(problem: &Problem, task: &Task, width: Width) -> Result<Leaves, Error> {
        let space = &problem.space;
        let subject = task.subject(problem, MACHINE);
        let (plan, costs) = Plan::for_leaves(&subject, task.demand.only_counts);
        let cut = plan.layout.cut;
        let held = held_vectors(&plan, width).min(MOST_HELD);
        let routines = [
            Routine::compile(tabulating(space, &plan, 0..cut, &plan.outer_values), width)?,
            Routine::compile(tabulating(space, &plan, cut..space.slots().len(), &plan.inner_values), width)?,
            Routine::compile(crossing(&plan, held, width), width)?,
            Routine::compile(examining(space, &plan), width)?,
        ];
        Ok(Leaves {
            routines,
            outer_words: plan.words(&plan.outer_values),
            inner_words: plan.words(&plan.inner_values),
            held,
            cut,
            slots: space.slots().len(),
            threshold: plan.filter.threshold,
            costs,
            lanes: width.lanes() as f64,
        })
    }

    /// About how many vector instructions it takes to sweep a list of some length for each slot.
    pub fn cost(&self, length: impl Fn(usize) -> f64) -> f64 {
        self.costs.of((0..self.cut).map(&length).product(), (self.cut..self.slots).map(&length).product(), self.lanes)
    }

    fn threshold_words(&self, bar: Option<(Value, bool)>) -> [u32; Threshold::WORDS] {
        let (score, ties_lose) = bar.unzip();
        self.threshold.map(|it| it.words(score, ties_lose == Some(true))).unwrap_or_default()
    }

    pub fn sweeper(&self) -> LeafSweeper<'_> {
        LeafSweeper { leaves: self, runners: self.routines.each_ref().map(Routine::runner) }
    }
}

/// One thread's use of [`Leaves`].
pub(crate) struct LeafSweeper<'a> {
    leaves: &'a Leaves,
    runners: [Runner<'a>; 4],
}

/// Every choice of a position from each list, one after another, for slots from `first` on.
fn choices(space: &Space, first: usize, lists: &[Vec<u32>]) -> Vec<u32> {
    let mut choices = lists[0].clone();
    for (width, list) in lists.iter().enumerate().skip(1) {
        let (pick, slots) = space.pick_of(first + width);
        let rises = pick.arrangement() == Arrangement::Combination && slots.start < first + width;
        let mut longer = Vec::with_capacity(choices.len() / width * list.len() * (width + 1));
        for choice in choices.chunks(width) {
            for &position in list.iter().skip_while(|&&position| rises && position <= choice[width - 1]) {
                longer.extend(choice.iter().copied().chain([position]));
            }
        }
        choices = longer;
    }
    choices
}

impl LeafSweeper<'_> {
    /// The results that are only counted, and the positions of the candidates to judge, unless those are far too
    /// many. The bar is a score, and whether ties with it lose.
    pub fn sweep(&mut self, space: &Space, lists: &[Vec<u32>], bar: Option<(Value, bool)>) -> Option<(u64, Vec<u64>)> {
        let &Leaves { outer_words, inner_words, held, cut, .. } = self.leaves;
        let [outer_runner, inner_runner, cross_runner, _] = &mut self.runners;
        outer_runner.fix(&self.leaves.threshold_words(bar));
        let inner_slots = lists.len() - cut;
        let outer = choices(space, 0, &lists[..cut]);
        let inner = choices(space, cut, &lists[cut..]);
        let outer_count = outer.len() / cut;
        let inner_count = inner.len() / inner_slots;
        let vectors = map(outer_runner, &outer, outer_count, outer_words);
        let tile = map_to_items(inner_runner, &inner, inner_count, inner_words);
        let mut counted = 0;
        let mut survivors = Vec::new();
        for first in (0..outer_count).step_by(held * cross_runner.lanes()) {
            if survivors.len() > MOST_SURVIVORS * lists.len() {
                return None;
            }
            let survive = |place: usize, entry: usize| {
                let outer_positions = &outer[(first + place) * cut..][..cut];
                let inner_positions = &inner[entry * inner_slots..][..inner_slots];
                survivors.extend(outer_positions.iter().chain(inner_positions).map(|&position| u64::from(position)));
            };
            let held_choices = (&vectors[first * outer_words..], outer_count - first);
            counted += cross(cross_runner, held, held_choices, (&tile, inner_count), survive);
        }
        Some((counted, survivors))
    }

    /// The same for candidates whose positions lie one after another.
    pub fn examine(&mut self, space: &Space, candidates: &[u32], bar: Option<(Value, bool)>) -> (u64, Vec<u64>) {
        let [.., runner] = &mut self.runners;
        let slots = space.slots().len();
        runner.fix(&self.leaves.threshold_words(bar));
        mark(runner, candidates, candidates.len() / slots, 1);
        let mut survivors = Vec::new();
        let survive =
            |place: usize| survivors.extend(candidates[place * slots..][..slots].iter().map(|&it| u64::from(it)));
        (sort_out(runner, candidates.len() / slots, survive), survivors)
    }
}
