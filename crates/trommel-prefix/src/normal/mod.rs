//! A rule, regrouped so that each part of it is computed at the first slot where it can be. No value changes.

mod conditions;
mod cost;
mod forms;
mod rewrite;
mod sets;

use trommel_ir::{Graph, Node, NodeId, Op};
use trommel_space::{Problem, slot_input};

pub(crate) use cost::Cost;
use rewrite::Rewriter;
pub(crate) use sets::{MOST_MASKED, is_worth_masking, only_bit};

/// A graph that knows on which slots each node depends.
#[derive(Default)]
pub(crate) struct Slotted {
    pub graph: Graph,
    supports: Vec<Option<u128>>,
}

impl Slotted {
    /// Finds the slots of a node and of all that it needs.
    pub fn learn(&mut self, root: NodeId) {
        self.supports.resize(self.graph.size(), None);
        if self.supports[root.index()].is_some() {
            return;
        }
        for id in self.graph.needed_past(&[root], |id| self.supports[id.index()].is_some()) {
            let own = if let Node::Input(number) = self.graph[id] { 1 << (number - 1) } else { 0 };
            self.supports[id.index()] = Some(self.graph.operands(id).fold(own, |all, id| all | self.support(id)));
        }
    }

    /// A bit for each slot on which a learnt node depends.
    pub fn support(&self, id: NodeId) -> u128 {
        self.supports[id.index()].expect("the node has been learnt")
    }

    /// The first cut at which a learnt node is known.
    pub fn cut_of(&self, id: NodeId) -> usize {
        (u128::BITS - self.support(id).leading_zeros()) as usize
    }

    /// The operand of which a node is only another spelling, and so on down.
    pub fn peeled(&self, mut id: NodeId) -> NodeId {
        while let Node::Apply(op, _) = self.graph[id] {
            let mut varying = self.graph.operands(id).filter(|&operand| self.graph.value(operand).is_none());
            let (Some(operand), None) = (varying.next(), varying.next()) else { break };
            let is_real = self.graph.ty(operand).is_float();
            let keeps_apart = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Neg | Op::Not)
                || if is_real { op == Op::Div } else { op == Op::Cast };
            if !keeps_apart {
                break;
            }
            id = operand;
        }
        id
    }
}

/// The regrouped rule. It has no arrays, loops or 128-bit integers, and all its nodes are learnt.
pub(crate) struct Normal {
    pub nodes: Slotted,
    pub positions: Vec<NodeId>,
    /// The conditions that are decided at each cut. They include that combinations rise.
    pub conditions: Vec<Vec<NodeId>>,
    /// For each slot of a permutation of few items, the positions that its earlier slots hold, as words of bits.
    pub used: Vec<Vec<NodeId>>,
    /// For each slot, the positions that it must not take because of a `!=`, if there is any.
    pub barred: Vec<Vec<NodeId>>,
    pub cost: Option<Cost>,
    pub key: Option<NodeId>,
    /// Whether all the requirements are here. If not, it passes too much.
    pub decides: bool,
    /// Whether the score and the key are here too, where they are wanted.
    pub is_whole: bool,
}

impl Normal {
    pub fn new(problem: &Problem, is_ranked: bool) -> Normal {
        let space = &problem.space;
        let mut nodes = Slotted::default();
        let positions: Vec<_> = (0..space.slots().len()).map(|it| slot_input(&mut nodes.graph, space, it)).collect();
        let mut rewriter = Rewriter::new(problem, &mut nodes, &positions);
        let (mut conditions, decides) = conditions::split(&mut rewriter, problem.conditions());
        let objective = problem.objective.filter(|_| is_ranked);
        let cost = objective.and_then(|objective| Cost::new(&mut rewriter, objective, positions.len()));
        let key = problem.distinct.and_then(|key| rewriter.node(key));
        let is_whole = decides && cost.is_some() == objective.is_some() && key.is_some() == problem.distinct.is_some();
        let used = sets::arrange(&mut nodes.graph, space, &positions, &mut conditions);
        let terms = cost.iter().flat_map(|cost| cost.terms.iter().flatten());
        for &root in conditions.iter().chain(used.iter().flatten()).chain(terms).chain(&key).chain(&positions) {
            nodes.learn(root);
        }
        let mut by_cut = vec![Vec::new(); positions.len() + 1];
        conditions.sort_unstable();
        conditions.dedup();
        for condition in conditions.into_iter().filter(|&condition| !nodes.graph.is(condition, true)) {
            by_cut[nodes.cut_of(condition)].push(condition);
        }
        let bar =
            |slot: usize| sets::bar(&mut nodes, positions[slot], space.pick_of(slot).0.items(), &mut by_cut[slot + 1]);
        let barred = (0..positions.len()).map(bar).collect();
        Normal { nodes, positions, conditions: by_cut, used, barred, cost, key, decides, is_whole }
    }

    /// The terms of the cost that are known at a cut, and not before.
    pub fn terms(&self, cut: usize) -> &[NodeId] {
        self.cost.as_ref().map_or(&[], |cost| &cost.terms[cut])
    }
}
