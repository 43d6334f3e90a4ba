//! The values that are live at each cut, and which way each of them does harm.

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_bound::Trend;
use trommel_ir::{Graph, NodeId};

use super::trends::trend;
use crate::normal::{Normal, Slotted};

/// With more live values than this, carrying the positions and computing the values again is considered.
const MANY_VALUES: usize = 16;
/// The bits that the values of one slot alone may take before its position stands for them all. Fewer are carried as
/// they are, since several positions may share them.
const MOST_BITS_OF_A_SLOT: u32 = 32;

/// Which ways a value can change without any harm to a completion. It is proved for both only if nothing uses it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Safe {
    pub to_lower: bool,
    pub to_raise: bool,
}

impl Safe {
    const NEITHER: Safe = Safe { to_lower: false, to_raise: false };
    const LOWER: Safe = Safe { to_lower: true, to_raise: false };
    const RAISE: Safe = Safe { to_lower: false, to_raise: true };

    fn through(self, trend: Trend) -> Safe {
        match trend {
            Trend::Rising => self,
            Trend::Falling => Safe { to_lower: self.to_raise, to_raise: self.to_lower },
            Trend::Unknown => Safe::NEITHER,
        }
    }
}

#[derive(Default)]
pub(super) struct State {
    /// The known nodes that the rest of the rule reads.
    pub live: Vec<NodeId>,
    /// Those from which they can be computed, and which a row holds.
    pub carried: Vec<(NodeId, Safe)>,
}

/// The bits that the values of a node take.
pub(super) fn bits(graph: &Graph, id: NodeId) -> u32 {
    if graph.ty(id).is_float() {
        return graph.ty(id).bits();
    }
    let (lo, hi) = graph.bounds(id).ends();
    u128::BITS - hi.abs_diff(lo).leading_zeros()
}

/// What is still to be decided at a cut, with the way in which each can change.
fn roots(normal: &Normal, cut: usize) -> Vec<(NodeId, Safe)> {
    let later = cut + 1..normal.conditions.len();
    let conditions = normal.conditions[later.clone()].iter().flatten().map(|&id| (id, Safe::RAISE));
    let terms = later.flat_map(|cut| normal.terms(cut)).map(|&id| (id, Safe::LOWER));
    let exact = normal.used[cut..]
        .iter()
        .chain(&normal.barred[cut..])
        .flatten()
        .chain(&normal.key)
        .map(|&id| (id, Safe::NEITHER));
    conditions.chain(terms).chain(exact).collect()
}

impl State {
    /// That of each cut. They are made from the last, since a cut must provide what the next carries.
    /// Directions are proved only if one state may dominate another.
    pub fn all(normal: &Normal, dominates: bool) -> Vec<State> {
        let nodes = &normal.nodes;
        let mut states: Vec<State> = Vec::new();
        for cut in (0..=normal.positions.len()).rev() {
            let roots = roots(normal, cut);
            let later = states.last().into_iter().flat_map(|later| &later.carried);
            let ids: Vec<_> = roots.iter().chain(later).map(|&(id, _)| id).collect();
            let mut live = Vec::new();
            nodes.graph.needed_past(&ids, |id| {
                let is_known = nodes.cut_of(id) <= cut;
                live.extend((is_known && nodes.cut_of(id) > 0).then_some(id));
                is_known
            });
            let carried = fewest(normal, &live);
            states.push(State {
                live,
                carried: directed(&nodes.graph, carried, if dominates { roots } else { Vec::new() }),
            });
        }
        states.reverse();
        states
    }
}

/// Few nodes from which the live ones can be computed.
fn fewest(normal: &Normal, live: &[NodeId]) -> Vec<NodeId> {
    let nodes = &normal.nodes;
    let total = |ids: &[NodeId]| ids.iter().map(|&id| bits(&nodes.graph, id)).sum::<u32>();
    let mut values = underived(nodes, live.iter().map(|&id| nodes.peeled(id)).collect());
    let support = values.iter().fold(0, |all, &id| all | nodes.support(id));
    let slots = || (0..normal.positions.len()).filter(move |slot| support >> slot & 1 == 1);
    let positions: Vec<_> = slots().map(|slot| normal.positions[slot]).collect();
    if values.len() > MANY_VALUES && total(&positions) < total(&values) {
        return positions;
    }
    for slot in slots() {
        let own: Vec<_> = values.iter().copied().filter(|&id| nodes.support(id) == 1 << slot).collect();
        if own.len() > 1 && total(&own) > MOST_BITS_OF_A_SLOT {
            values.push(normal.positions[slot]);
        }
    }
    underived(nodes, values)
}

/// Those of some nodes that cannot be computed from the others.
fn underived(nodes: &Slotted, mut values: Vec<NodeId>) -> Vec<NodeId> {
    let graph = &nodes.graph;
    values.sort_unstable();
    values.dedup();
    let mut computable = FxHashSet::default();
    let mut kept = Vec::new();
    for id in graph.needed(&values) {
        let has_operands = graph.operands(id).next().is_some();
        let follows = nodes.support(id) == 0 || has_operands && graph.operands(id).all(|it| computable.contains(&it));
        let is_wanted = values.binary_search(&id).is_ok();
        kept.extend((is_wanted && !follows).then_some(id));
        computable.extend((is_wanted || follows).then_some(id));
    }
    kept
}

/// Hands what is safe for the roots back to the carried nodes.
fn directed(graph: &Graph, carried: Vec<NodeId>, roots: Vec<(NodeId, Safe)>) -> Vec<(NodeId, Safe)> {
    let mut safe = FxHashMap::default();
    let restrict = |safe: &mut FxHashMap<NodeId, Safe>, id: NodeId, to: Safe| {
        let own = safe.entry(id).or_insert(to);
        own.to_lower &= to.to_lower;
        own.to_raise &= to.to_raise;
    };
    let ids: Vec<_> = roots.iter().map(|&(id, _)| id).collect();
    roots.into_iter().for_each(|(id, to)| restrict(&mut safe, id, to));
    for id in graph.needed_past(&ids, |id| carried.contains(&id)).into_iter().rev() {
        let own = safe[&id];
        for (place, operand) in graph.operands(id).enumerate() {
            let to = if own == Safe::NEITHER { own } else { own.through(trend(graph, id, place)) };
            restrict(&mut safe, operand, to);
        }
    }
    carried.into_iter().map(|id| (id, safe.get(&id).copied().unwrap_or(Safe::NEITHER))).collect()
}
