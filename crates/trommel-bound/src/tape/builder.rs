//! From a graph to steps. However a rule spells a sum over its picks or a function of a count, each becomes one step.

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Graph, Node, NodeId, Op, Type};
use trommel_space::{Arrangement, BUDGET_INPUT, Space};

use super::curves::Tabulation;
use super::ratio::Ratio;
use super::{Feature, Source, Step};

/// A slot with more items than this is bounded as a run of positions, and never item by item: each bound walks the
/// lists, and each region that waits holds a copy.
const LONGEST_LIST: u128 = 1 << 17;

pub(super) struct Builder<'a> {
    graph: &'a Graph,
    /// Whether a slot has few enough items for a list.
    fits: Vec<bool>,
    /// The additions whose terms are all features, and how many each has.
    sums: FxHashMap<NodeId, usize>,
    pub places: FxHashMap<NodeId, usize>,
    pub steps: Vec<Step>,
    pub features: Vec<Feature>,
    pub is_listed: Vec<bool>,
    pub is_hidden: Vec<bool>,
}

impl<'a> Builder<'a> {
    /// Makes the steps for some roots.
    pub fn of(space: &Space, graph: &'a Graph, roots: &[NodeId]) -> Self {
        let picks = || space.slots().iter().map(|slot| &space.picks()[slot.pick].0);
        let fits: Vec<_> = picks().map(|pick| pick.items() <= LONGEST_LIST).collect();
        let mut builder = Builder {
            graph,
            // Slots that constrain one another need lists. Any other gets one only if it has a feature in a table.
            is_listed: picks()
                .zip(&fits)
                .map(|(it, &fits)| fits && it.arrangement() != Arrangement::Repeating)
                .collect(),
            is_hidden: vec![false; fits.len()],
            fits,
            sums: FxHashMap::default(),
            places: FxHashMap::default(),
            steps: Vec::new(),
            features: Vec::new(),
        };
        // Nothing is learnt from what goes into a loop or an array.
        let is_sealed = |id: NodeId| matches!(graph[id], Node::Loop(_)) || graph.length(id).is_some();
        let is_opaque = |&id: &NodeId| matches!(graph[id], Node::Exit(..) | Node::Item(_));
        let opaque: Vec<_> = graph.needed(roots).into_iter().filter(is_opaque).collect();
        for id in graph.needed(&opaque) {
            if let Some(slot) = builder.slot_of(id) {
                builder.is_hidden[slot] = true;
            }
        }
        let nodes = graph.needed_past(roots, is_sealed);
        builder.find_sums(&nodes, roots);
        let tabulation = Tabulation::of(graph, &nodes, |id| builder.sums.contains_key(&id));
        let wanted = builder.wanted(&nodes, roots, &tabulation);
        for id in nodes.into_iter().filter(|id| wanted.contains(id)) {
            builder.push(id, &tabulation);
        }
        builder
    }

    #[cfg(test)]
    pub fn nodes(&self) -> Vec<NodeId> {
        let mut nodes: Vec<_> = self.places.keys().copied().collect();
        nodes.sort_by_key(|id| self.places[id]);
        nodes
    }

    fn slot_of(&self, id: NodeId) -> Option<usize> {
        let Node::Input(number) = self.graph[id] else { return None };
        (number != BUDGET_INPUT).then(|| number as usize - 1)
    }

    /// The slot of a node that is a feature: a position, or what a table has there.
    fn feature_slot(&self, id: NodeId) -> Option<usize> {
        match self.graph[id] {
            Node::Lookup(_, index) if self.graph.bounds(id).is_finite() => {
                self.slot_of(index).filter(|&slot| self.fits[slot])
            }
            _ => self.slot_of(id),
        }
    }

    /// The two sides of an addition, the one with more terms first.
    fn sides(&self, id: NodeId) -> Option<[NodeId; 2]> {
        let Node::Apply(Op::Add, [a, b, _]) = self.graph[id] else { return None };
        Some(if self.sums.get(&a)? >= self.sums.get(&b)? { [a, b] } else { [b, a] })
    }

    fn find_sums(&mut self, nodes: &[NodeId], roots: &[NodeId]) {
        let graph = self.graph;
        let mut uses = FxHashMap::<NodeId, usize>::default();
        for id in nodes.iter().flat_map(|&id| graph.operands(id)).chain(roots.iter().copied()) {
            *uses.entry(id).or_default() += 1;
        }
        for &id in nodes {
            if self.feature_slot(id).is_some() {
                self.sums.insert(id, 1);
            } else if let Some(sides) = self.sides(id) {
                let (ty, bounds) = (graph.ty(id), graph.bounds(id));
                // Reals keep their order, so they join one at a time.
                let is_plain = match ty {
                    Type::F64 => bounds.is_finite() && self.sums[&sides[1]] == 1,
                    _ => ty.is_int() && bounds.ends() != ty.limits(),
                };
                // A partial sum that others read stays a step, or running totals would take features by the square.
                if is_plain && sides.iter().all(|side| self.sums[side] == 1 || uses[side] == 1) {
                    self.sums.insert(id, self.sums[&sides[0]] + self.sums[&sides[1]]);
                }
            }
        }
    }

    /// The nodes that need a step, since they are not just inside a sum or a curve.
    fn wanted(&self, nodes: &[NodeId], roots: &[NodeId], tabulation: &Tabulation) -> FxHashSet<NodeId> {
        let mut wanted: FxHashSet<_> = roots.iter().copied().collect();
        for &id in nodes.iter().rev() {
            if wanted.contains(&id) && !self.sums.contains_key(&id) {
                match tabulation.base_of_curve(id) {
                    Some(base) => wanted.extend([base]),
                    None => wanted.extend(self.graph.operands(id)),
                }
            }
        }
        wanted
    }

    /// Adds the features of a sum, for the next step.
    fn push_features(&mut self, sum: NodeId) -> Source {
        let first = self.features.len();
        let mut pending = vec![sum];
        while let Some(id) = pending.pop() {
            let Some(slot) = self.feature_slot(id) else {
                pending.extend(self.sides(id).into_iter().flatten().rev());
                continue;
            };
            let table = if let Node::Lookup(table, _) = &self.graph[id] { Some(table) } else { None };
            self.is_listed[slot] |= table.is_some();
            self.features.push(Feature::new(slot, self.steps.len(), table));
        }
        Source::Sum(first..self.features.len())
    }

    fn push(&mut self, id: NodeId, tabulation: &Tabulation) {
        let graph = self.graph;
        let source = match &graph[id] {
            _ if self.sums.contains_key(&id) => self.push_features(id),
            _ if let Some(base) = tabulation.base_of_curve(id) => {
                Source::Curve(tabulation.curve(graph, id, self.places[&base]))
            }
            Node::Lookup(table, index) => Source::Lookup(table.clone(), self.places[index]),
            Node::Apply(op, operands) => {
                Source::Apply(*op, graph.ty(operands[0]), operands.map(|operand| self.places[&operand]))
            }
            Node::Const(_) | Node::Input(_) | Node::Load(..) | Node::Provided(_) => Source::Opaque,
            Node::Loop(_) | Node::Exit(..) | Node::Array(_) | Node::Item(_) | Node::Store(_) => Source::Opaque,
        };
        let ratio = match source {
            Source::Apply(Op::Div, Type::F64, [a, b, _]) => Ratio::of(&self.steps, a, b),
            _ => None,
        };
        self.places.insert(id, self.steps.len());
        self.steps.push(Step { source, ty: graph.ty(id), bounds: graph.bounds(id), ratio });
    }
}
