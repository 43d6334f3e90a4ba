//! The planner. It lowers the problem for each layout of the space, and keeps the one that costs least per candidate.

mod batch;
mod cost;
#[cfg(test)]
mod tests;

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use trommel_ir::{Graph, NodeId, Op, Type, transplant};
use trommel_space::Space;

use crate::filter::{Filter, Subject, Threshold, Truth};
use crate::layout::{CHUNK, Cell, Decoder, Layout, Shape};
use crate::machine::Machine;
pub use batch::{Batch, Job, MOST_BOXES};
pub use cost::LeafCosts;

/// The outer choices are sifted first if at most this share of them meet the requirements on them. If more do,
/// the sift's own pass and its list cost about what it saves.
const SIFTED_SHARE: f64 = 0.85;
/// The leaf for which a plan is chosen: about the size that the tree makes them, on the widest vectors.
const LEAF_CANDIDATES: f64 = 1e5;
const LEAF_LANES: f64 = 16.0;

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
}

impl Plan {
    /// A plan for each layout that can run, the cheapest for this many candidates first.
    pub fn ranked(subject: &Subject<'_>, machine: Machine, counts: bool, candidates: u128) -> Vec<Plan> {
        let space = &subject.problem.space;
        // A loop of the model's is the hot loop, and nothing would be gained around it.
        let alternatives = if subject.has_loops { Vec::new() } else { Layout::alternatives(space) };
        let plans = [Layout::direct(space)]
            .into_par_iter()
            .chain(alternatives)
            .map(|layout| Plan::new(subject, layout, counts, true));
        let mut costed: Vec<_> =
            plans.filter_map(|plan| Some((plan.cost(space, machine, candidates)?, plan))).collect();
        costed.sort_by(|a, b| a.0.total_cmp(&b.0));
        costed.into_iter().map(|(_, plan)| plan).collect()
    }

    /// The best plan for small boxes with a list for each slot, of which there are at least two.
    pub fn for_leaves(subject: &Subject<'_>, machine: Machine, counts: bool) -> (Plan, LeafCosts) {
        let space = &subject.problem.space;
        let slots = subject.problem.space.slots().len();
        // The cuts that are tried leave from a sixth to half of the slots inside.
        let mut cuts = [1, 2, 3].map(|sixths| slots - (slots * sixths / 6).max(1)).to_vec();
        cuts.dedup();
        let costed = |cut| {
            let plan = Plan::new(subject, Layout::new(space, Shape::Tiled, cut, None), counts, false);
            let costs = plan.leaf_costs(machine);
            let outer = LEAF_CANDIDATES.powf(cut as f64 / slots as f64);
            (costs.of(outer, LEAF_CANDIDATES / outer, LEAF_LANES), plan, costs)
        };
        let (_, plan, costs) =
            cuts.into_par_iter().map(costed).min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a cut");
        (plan, costs)
    }

    fn new(subject: &Subject<'_>, layout: Layout, counts: bool, may_sift: bool) -> Plan {
        let mut filter = Filter::new(subject, &layout);
        let mut outer = filter.outer;
        let sift = (may_sift && layout.shape != Shape::Direct)
            .then(|| (outer.maybe, cost::share_passing(&subject.problem.space, &filter)));
        let sift = sift.filter(|&(_, share)| share <= SIFTED_SHARE);
        let graph = &mut filter.emitter;
        if sift.is_some() {
            // The sweep sees only outer choices that may pass, so it need only ask whether they surely do.
            let always = graph.bool(true);
            outer = Truth { sure: if outer.sure == outer.maybe { always } else { outer.sure }, maybe: always };
        }
        let mut test = graph.both(outer, filter.rest);
        if !counts {
            test.sure = graph.bool(false);
        }
        // The innermost loop computes the hot nodes. All else that they read is handed to it.
        let roots = [test.sure, test.maybe];
        let mut hot = Vec::new();
        let mut read = FxHashSet::from_iter(roots);
        for id in graph.needed(&roots) {
            if graph.is_hot(id) {
                hot.push(id);
                read.extend(graph.operands(id));
            }
        }
        let mut read: Vec<_> = read.into_iter().filter(|&id| graph.value(id).is_none() && !graph.is_hot(id)).collect();
        read.sort_unstable();
        let (outer_values, inner_values) = read.into_iter().partition(|&id| graph.level(id).is_outer());
        Plan { layout, filter, sift, test, counts, outer_values, inner_values, hot }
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
        parts.push(format!("{} hot operations", self.hot.len()));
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
        let positions =
            self.filter.inputs.iter().zip(cell).filter_map(|(&input, position)| Some((input, (*position)?)));
        let threshold = self.filter.threshold_inputs.into_iter().zip(threshold.iter().copied());
        transplant(&self.filter.emitter, roots, target, positions.chain(threshold))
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
