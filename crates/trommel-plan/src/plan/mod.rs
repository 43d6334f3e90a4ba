//! The planner. It lowers the problem for each layout of the space, and keeps the one that costs least per candidate.

mod batch;
mod cost;
mod sift;
mod stages;
#[cfg(test)]
mod tests;
mod uneven;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use trommel_ir::{Graph, Node, NodeId, Op, Type, transplant};
use trommel_space::{Problem, Space};

use crate::filter::{Filter, Part, Subject, Threshold, Truth};
use crate::layout::{CHUNK, Cell, Decoder, Layout, Shape};
use crate::machine::{Kind, instructions};
pub use batch::{Batch, Job, MOST_BOXES};
pub use cost::LeafCosts;
use sift::First;
use stages::Stages;
pub use uneven::Uneven;

/// The leaves for which a plan is chosen: about the cells that the tree gives them, and the outer choices that the
/// widest vectors or a workgroup hold.
const CPU_LEAF: (f64, f64) = (1e5, 16.0);
const GPU_LEAF: (f64, f64) = (1e8, 1024.0);

/// For a rule with more operations, planning a cut takes longer than most trees spend on leaves, so only one is tried.
const LONGEST_COMPARED: usize = 1000;

/// The cuts that are tried for leaves, which leave from a sixth to half of the slots inside.
fn leaf_cuts(problem: &Problem) -> impl ParallelIterator<Item = usize> + use<> {
    let slots = problem.space.slots().len();
    let is_long = problem.graph.operation_count(&problem.roots()) > LONGEST_COMPARED;
    let tried: &[usize] = if is_long { &[2] } else { &[1, 2, 3] };
    let mut cuts: Vec<_> = tried.iter().map(|sixths| slots - (slots * sixths / 6).max(1)).collect();
    cuts.dedup();
    cuts.into_par_iter()
}

/// A layout with its filter.
pub struct Plan {
    /// Which slots are outer, and which inner.
    pub layout: Layout,
    /// The rule, lowered for that.
    pub filter: Filter,
    /// The test of outer choices that runs before the sweep, if one is worth it, and the share that pass.
    pub sift: Option<(NodeId, f64)>,
    /// The sweep's test of a cell. Nothing is sure unless the sweep counts.
    pub test: Truth,
    /// Whether the sweep counts sure results, and does not record them.
    pub counts: bool,
    /// What the innermost loop reads from the outer choice.
    pub outer_values: Vec<NodeId>,
    /// What it reads from the inner one.
    pub inner_values: Vec<NodeId>,
    /// What it computes.
    pub hot: Vec<NodeId>,
    /// The share of a cell's instructions that its branches are expected to leave, if it has stages.
    pub staged_share: Option<f64>,
    /// The test taken apart at its loops of uneven length, if it has some and vectors may refill their lanes.
    pub uneven: Option<Uneven>,
    /// The most instructions that testing a cell from scratch takes, with one turn of each open loop.
    pub most_instructions: f64,
}

impl Plan {
    /// A plan for each layout that can run, the cheapest for this many candidates first.
    pub fn ranked(subject: &Subject<'_>, counts: bool, candidates: u128) -> Vec<Plan> {
        let space = &subject.problem.space;
        let alternatives = if subject.needs_direct_sweep() { Vec::new() } else { Layout::alternatives(space) };
        let plans = [Layout::direct(space)]
            .into_par_iter()
            .chain(alternatives)
            .map(|layout| Plan::new(subject, layout, counts, true));
        let mut costed: Vec<_> =
            plans.filter_map(|plan| Some((plan.cost(space, subject.machine, candidates)?, plan))).collect();
        costed.sort_by(|a, b| a.0.total_cmp(&b.0));
        costed.into_iter().map(|(_, plan)| plan).collect()
    }

    /// The CPU's best plan for small boxes with a list for each slot, of which there are at least two.
    pub fn for_leaves(subject: &Subject<'_>, counts: bool) -> (Plan, LeafCosts) {
        let space = &subject.problem.space;
        let plans = leaf_cuts(subject.problem)
            .map(|cut| Plan::new(subject, Layout::new(space, Shape::Tiled, cut, None), counts, false));
        let plan = Plan::cheapest_for(plans, subject, CPU_LEAF).expect("there is a cut");
        let costs = plan.leaf_costs(subject.machine);
        (plan, costs)
    }

    /// A GPU's best plan for such boxes, if it can tile the rule.
    pub fn for_listed_boxes(subject: &Subject<'_>, counts: bool) -> Option<Plan> {
        let space = &subject.problem.space;
        if subject.needs_direct_sweep() {
            return None;
        }
        let plans = leaf_cuts(subject.problem).map(|cut| Plan::new(subject, Layout::listed(space, cut), counts, false));
        Plan::cheapest_for(
            plans.filter(|plan| plan.cost(space, subject.machine, space.size()).is_some()),
            subject,
            GPU_LEAF,
        )
    }

    fn cheapest_for(
        plans: impl ParallelIterator<Item = Plan>,
        subject: &Subject<'_>,
        (cells, lanes): (f64, f64),
    ) -> Option<Plan> {
        let costed = plans.map(|plan| {
            let outer = cells.powf(plan.layout.cut as f64 / subject.problem.space.slots().len() as f64);
            (plan.leaf_costs(subject.machine).of(outer, cells / outer, lanes), plan)
        });
        costed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, plan)| plan)
    }

    fn new(subject: &Subject<'_>, layout: Layout, counts: bool, may_sift: bool) -> Plan {
        let mut filter = Filter::new(subject, &layout);
        let First { parts: first, sift } = First::new(subject, &mut filter, layout.shape, may_sift);
        let is_first = |part: &Part| first.iter().any(|it| it.truth == part.truth && it.role == part.role);
        let rest: Vec<_> = filter.parts.iter().copied().filter(|part| !is_first(part)).collect();
        let mut given = filter.emitter.all_of(&first);
        if sift.is_some() {
            // The sweep sees only outer choices that may pass, so it need only ask whether they surely do.
            let always = filter.emitter.bool(true);
            given = Truth { sure: if given.sure == given.maybe { always } else { given.sure }, maybe: always };
        }
        // The arrangements of an unrolled layout share their work, which branches would prevent.
        let stages = if layout.shape == Shape::Unrolled { None } else { Stages::new(subject, &mut filter, &rest) };
        let staged = stages.and_then(|stages| stages.test(&mut filter, given, counts));
        let may_refill = layout.shape == Shape::Direct && subject.machine.kind == Kind::Vectors;
        let uneven = may_refill.then(|| Uneven::new(&mut filter.emitter, given, &rest, counts)).flatten();
        let graph = &mut filter.emitter;
        let mut test = match &staged {
            Some(staged) => {
                filter.loop_work = staged.loop_work;
                staged.test
            }
            None => {
                let rest = graph.all_of(&rest);
                graph.both(given, rest)
            }
        };
        if !counts {
            test.sure = graph.bool(false);
        }
        // The innermost loop computes the hot nodes. All else that they read is handed to it, unless it is no scalar.
        let roots = [test.sure, test.maybe];
        let nodes = graph.needed(&roots);
        let mut hot = Vec::new();
        let mut read = FxHashSet::from_iter(roots);
        for &id in nodes.iter().rev() {
            let is_scalar = graph.length(id).is_none() && !matches!(graph[id], Node::Loop(_));
            if read.contains(&id) && (graph.is_hot(id) || !is_scalar) {
                hot.push(id);
                read.remove(&id);
                read.extend(graph.operands(id));
            }
        }
        hot.reverse();
        let mut read: Vec<_> = read.into_iter().filter(|&id| graph.value(id).is_none()).collect();
        read.sort_unstable();
        let (outer_values, inner_values) = read.into_iter().partition(|&id| graph.level(id).is_outer());
        let most_instructions = instructions(graph, &nodes, subject.machine.lookup);
        let staged_share = staged.map(|staged| staged.expected_share);
        Plan {
            layout,
            filter,
            sift,
            test,
            counts,
            outer_values,
            inner_values,
            hot,
            staged_share,
            uneven,
            most_instructions,
        }
    }

    /// The nodes of the innermost loop, with those in loops and branches.
    pub fn hot_operations(&self) -> usize {
        self.filter.emitter.with_bodies(self.hot.clone()).len()
    }

    /// Whether the cost of a cell can differ much from that of the last, or is too high for a usual batch.
    pub fn has_loops(&self) -> bool {
        self.filter.emitter.has_loops()
    }

    /// The most candidates that one thread of a GPU tests.
    pub fn cells_per_thread(&self, space: &Space) -> u128 {
        self.choices_per_thread() as u128 * self.layout.inner_cells(space).min(CHUNK.into())
    }

    /// What was decided, in a line.
    pub fn describe(&self) -> String {
        let Layout { shape, cut, low_digits, .. } = self.layout;
        let mut parts = vec![format!("{shape:?}, cut at slot {cut}")];
        parts.extend(low_digits.map(|digits| format!("split into runs of {digits}")));
        parts.extend(self.sift.map(|(_, share)| format!("a sift that passes {share:.3}")));
        let outer_words = self.words(&self.outer_values);
        let inner_words = self.words(&self.inner_values);
        parts.push(format!("{outer_words} outer and {inner_words} inner words"));
        parts.push(format!("{} hot operations", self.hot_operations()));
        parts.extend(self.staged_share.map(|share| format!("stages that leave {share:.2}")));
        parts.extend(self.uneven.as_ref().map(|uneven| format!("{} uneven loops", uneven.loops.len())));
        parts.push(format!("{} by {} cells a turn", self.choices_per_thread(), self.choices_per_turn()));
        parts.join(", ")
    }

    /// The words that hold these values of the filter.
    pub fn words(&self, values: &[NodeId]) -> usize {
        values.iter().map(|&value| self.filter.emitter.ty(value).words()).sum()
    }

    /// Builds nodes of the filter in another graph, for one cell and threshold.
    pub fn apply(
        &self,
        roots: &[NodeId],
        target: &mut Graph,
        cell: &Cell,
        threshold: &[NodeId; Threshold::WORDS],
    ) -> Vec<NodeId> {
        transplant(&self.filter.emitter, roots, target, self.inputs(cell, threshold))
    }

    /// Each input of the filter, with what stands for it in such a graph.
    pub fn inputs(&self, cell: &Cell, threshold: &[NodeId; Threshold::WORDS]) -> Vec<(NodeId, NodeId)> {
        let positions =
            self.filter.inputs.iter().zip(cell).filter_map(|(&input, position)| Some((input, (*position)?)));
        positions.chain(self.filter.threshold_inputs.into_iter().zip(threshold.iter().copied())).collect()
    }

    /// The test of every arrangement of the inner slots, for an outer choice of an unrolled layout.
    pub fn unroll(
        &self,
        space: &Space,
        target: &mut Graph,
        box_words: &[NodeId],
        outer: NodeId,
        threshold: &[NodeId; Threshold::WORDS],
    ) -> Vec<Truth> {
        let decoder = Decoder { space, layout: &self.layout, words: box_words };
        let test = |index| {
            let cell = decoder.arrangement(target, outer, index);
            let nodes = self.apply(&[self.test.sure, self.test.maybe], target, &cell, threshold);
            Truth { sure: nodes[0], maybe: nodes[1] }
        };
        (0..self.layout.inner_cells(space)).map(test).collect()
    }
}

/// Whether some cells need a closer look, because one is unsure or `unsettled` holds, and if not how many are sure.
pub fn settle(graph: &mut Graph, tests: &[Truth], mut unsettled: NodeId) -> (NodeId, NodeId) {
    let none = graph.word(0);
    let mut sure = none;
    for test in tests {
        let unsure = graph.and_not(test.maybe, test.sure);
        let one = graph.cast(test.sure, Type::U32);
        unsettled = graph.or(unsettled, unsure);
        sure = graph.binary(Op::Add, sure, one);
    }
    (unsettled, graph.select(unsettled, none, sure))
}
