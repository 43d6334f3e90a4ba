//! Building a filter so that each value is computed at the outermost level where its inputs are known.
//!
//! This is loop-invariant code motion with reassociation: the operands of a sum, or of a chain of one associative op,
//! are grouped by level, so that all that does not change in the innermost loop becomes one value.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use trommel_ir::{Bounds, Graph, Node, NodeId, Op, Type, Value};
use trommel_space::Space;

use crate::layout::{Layout, Shape};

/// In a set of dependencies, the bits from here up stand for inner slots...
const FIRST_INNER_BIT: usize = 48;
/// ...and this one for a threshold or a loop's variable. Those below stand for outer slots.
const OTHER_BIT: usize = FIRST_INNER_BIT - 1;
/// The most operands of one op that are regrouped at once. Each new operand regroups its chain, which takes
/// quadratic time.
const LONGEST_CHAIN: usize = 256;

/// The loop level at which a value changes; later levels change more often. Bit 0 stands for the outer slots, and the
/// others for the inner ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Level(u64);

impl Level {
    const OUTER: Level = Level(0b01);
    /// Only the first inner slot; in a tiled layout, any inner slots.
    const INNER: Level = Level(0b10);
    /// What changes with the turns of one of the model's loops.
    const TURN: Level = Level(u64::MAX);

    /// Whether no inner slot is needed.
    pub(crate) fn is_outer(self) -> bool {
        self <= Level::OUTER
    }
}

/// A graph that knows the level of its nodes.
pub struct Emitter {
    graph: Graph,
    /// The inner slots of a tiled layout are one group, read from a table. In any other, each is a level of its own.
    shape: Shape,
    /// The inputs that each node reads, as a set of bits. Slots share a bit if there are too many.
    dependencies: FxHashMap<NodeId, u64>,
}

impl Deref for Emitter {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl DerefMut for Emitter {
    fn deref_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }
}

impl Emitter {
    /// Starts a graph, and returns its inputs: the position of each slot, then the low digit of a split slot.
    pub(crate) fn new(space: &Space, layout: &Layout) -> (Emitter, Vec<NodeId>) {
        let mut emitter = Emitter { graph: Graph::default(), shape: layout.shape, dependencies: FxHashMap::default() };
        let slots = space.slots().iter().map(|slot| (slot.ty, Bounds::int(slot.least.into(), slot.greatest.into())));
        let low_digit = (Type::U32, Bounds::int(0, i128::from(layout.low_digits.unwrap_or(1)) - 1));
        let mut inputs = Vec::new();
        for (number, (ty, bounds)) in slots.chain([low_digit]).enumerate() {
            let is_outer = number < layout.cut || Some(number) == layout.split_slot();
            let bit = if is_outer { number % OTHER_BIT } else { (FIRST_INNER_BIT + number - layout.cut).min(63) };
            let input = emitter.input(number as u32, ty, bounds);
            if emitter.value(input).is_none() {
                emitter.dependencies.insert(input, 1 << bit);
            }
            inputs.push(input);
        }
        (emitter, inputs)
    }

    fn dependencies(&mut self, id: NodeId) -> u64 {
        if let Some(&known) = self.dependencies.get(&id) {
            return known;
        }
        for new in self.graph.needed_past(&[id], |id| self.dependencies.contains_key(&id)) {
            let own = if matches!(self.graph[new], Node::Input(_) | Node::Provided(_)) { 1 << OTHER_BIT } else { 0 };
            let all = self.graph.operands(new).fold(own, |all, operand| all | self.dependencies[&operand]);
            self.dependencies.insert(new, all);
        }
        self.dependencies[&id]
    }

    /// Lets a node that is the same for all cells join values of any level without changing theirs.
    pub(super) fn take_as_constant(&mut self, id: NodeId) {
        self.dependencies.insert(id, 0);
    }

    fn is_tiled(&self) -> bool {
        self.shape == Shape::Tiled
    }

    pub(crate) fn level(&mut self, id: NodeId) -> Level {
        if self.is_in_loop(id) {
            return Level::TURN;
        }
        let dependencies = self.dependencies(id);
        let inner = dependencies >> FIRST_INNER_BIT;
        let inner = if self.is_tiled() { inner.min(1) } else { inner };
        Level(inner << 1 | u64::from(dependencies & ((1 << FIRST_INNER_BIT) - 1) != 0))
    }

    /// Whether a node is computed in the innermost loop.
    pub(crate) fn is_hot(&mut self, id: NodeId) -> bool {
        // What reads only the inner slots of a tiled layout is computed for the table.
        if self.is_tiled() { self.level(id) > Level::INNER } else { !self.level(id).is_outer() }
    }

    /// Whether a node is computed anew for each cell.
    pub(crate) fn is_late(&mut self, id: NodeId) -> bool {
        self.shape == Shape::Direct || self.is_hot(id)
    }

    /// The earliest level of these nodes, if they have more than one.
    pub(crate) fn earliest_of_several(&mut self, nodes: impl Iterator<Item = NodeId>) -> Option<Level> {
        let levels: Vec<_> = nodes.map(|node| self.level(node)).collect();
        levels.iter().copied().min().filter(|earliest| levels.iter().any(|level| level != earliest))
    }

    /// Items in groups of one level, earliest first. Within each, those that read the same slots are together.
    fn by_level<T>(&mut self, items: Vec<T>, node_of: fn(&T) -> NodeId) -> Vec<Vec<Vec<T>>> {
        let mut groups = BTreeMap::<_, BTreeMap<_, Vec<T>>>::new();
        for item in items {
            let node = node_of(&item);
            groups.entry(self.level(node)).or_default().entry(self.dependencies(node)).or_default().push(item);
        }
        groups.into_values().map(|group| group.into_values().collect()).collect()
    }

    /// The operands of a tree of `op`, as far as its nodes are hot.
    fn chain(&mut self, op: Op, roots: &[NodeId]) -> Vec<NodeId> {
        let mut pending = roots.to_vec();
        let mut leaves = Vec::new();
        while let Some(id) = pending.pop() {
            if let Node::Apply(own, [a, b, _]) = self.graph[id]
                && own == op
                && pending.len() + leaves.len() < LONGEST_CHAIN
                && self.is_hot(id)
            {
                pending.extend([a, b]);
            } else {
                leaves.push(id);
            }
        }
        leaves.sort_unstable();
        leaves
    }

    fn fold(&mut self, op: Op, nodes: Vec<NodeId>) -> NodeId {
        nodes.into_iter().reduce(|all, node| self.binary(op, all, node)).expect("a group is never empty")
    }

    /// Applies an op for which order and grouping do not matter.
    pub(crate) fn combine(&mut self, op: Op, a: NodeId, b: NodeId) -> NodeId {
        let leaves = self.chain(op, &[a, b]);
        let groups =
            self.by_level(leaves, |&node| node).into_iter().map(|group| self.fold(op, group.concat())).collect();
        self.fold(op, groups)
    }

    /// A condition as 0 or 1. What is known of it early is kept out of the innermost loop.
    pub(crate) fn indicator(&mut self, condition: NodeId, ty: Type) -> NodeId {
        let (hot, early): (Vec<_>, Vec<_>) =
            self.chain(Op::And, &[condition]).into_iter().partition(|&part| self.is_hot(part));
        let one_level = self.earliest_of_several(early.iter().copied()).is_none();
        let (gate, early) = if one_level { (self.all(&hot), self.all(&early)) } else { (condition, self.bool(true)) };
        let amount = self.cast(early, ty);
        let zero = self.constant(ty, Value::default());
        self.select(gate, amount, zero)
    }

    /// The condition and the amount of a node that is zero unless a hot condition holds.
    pub(crate) fn gate(&mut self, id: NodeId) -> Option<(NodeId, NodeId)> {
        let Node::Apply(Op::Select, [gate, amount, no]) = self.graph[id] else { return None };
        (self.value(no) == Some(Value::default()) && self.is_hot(gate)).then_some((gate, amount))
    }

    /// `a * b`. A gate stays outside, so that the product is hoisted if it can be.
    pub(crate) fn product(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let gated = self.gate(a).map(|gated| (gated, b)).or_else(|| Some((self.gate(b)?, a)));
        let Some(((gate, amount), other)) = gated else { return self.binary(Op::Mul, a, b) };
        let ty = self.ty(a);
        let product = self.binary(Op::Mul, amount, other);
        let zero = self.constant(ty, Value::default());
        self.select(gate, product, zero)
    }

    /// `total + node * coefficient`
    fn add_term(&mut self, total: Option<NodeId>, (node, coefficient): (NodeId, Value)) -> NodeId {
        let ty = self.ty(node);
        if let Some((total, (gate, amount))) = total.zip(self.gate(node)) {
            // Drivers make this one predicated instruction.
            let raised = self.add_term(Some(total), (amount, coefficient));
            return self.select(gate, raised, total);
        }
        let minus_one = if ty.is_float() { Value::float(-1.0) } else { Value::int(ty.wrap(-1)) };
        if let Some(total) = total
            && coefficient == minus_one
        {
            return self.binary(Op::Sub, total, node);
        }
        let scaled = if ty.is_int() && coefficient.as_int().count_ones() == 1 {
            self.with_int(Op::Shl, node, coefficient.as_int().trailing_zeros().into())
        } else {
            let coefficient = self.constant(ty, coefficient);
            self.binary(Op::Mul, node, coefficient)
        };
        total.map_or(scaled, |total| self.binary(Op::Add, total, scaled))
    }

    /// `constant` plus each node times its coefficient, all of type `ty`.
    pub(crate) fn sum(&mut self, ty: Type, terms: Vec<(NodeId, Value)>, constant: Value) -> NodeId {
        let constant = self.constant(ty, constant);
        let mut total = self.value(constant).is_some_and(|value| value.to_f64(ty) != 0.0).then_some(constant);
        let plus = |this: &mut Self, total: Option<NodeId>, node| {
            Some(total.map_or(node, |it| this.binary(Op::Add, it, node)))
        };
        for group in self.by_level(terms, |term| term.0) {
            if self.is_tiled() && self.is_hot(group[0][0].0) {
                // Hot terms go straight onto the total, one fused instruction each, with the gated ones last.
                let mut terms = group.concat();
                terms.sort_by_cached_key(|term| self.gate(term.0).is_some());
                total = terms.into_iter().fold(total, |total, term| Some(self.add_term(total, term)));
                continue;
            }
            // The terms of one slot add up to one table.
            let mut subtotal = total.take_if(|total| self.value(*total).is_some());
            for terms in group {
                let same_slots = terms.into_iter().fold(None, |total, term| Some(self.add_term(total, term)));
                subtotal = same_slots.and_then(|node| plus(self, subtotal, node));
            }
            total = subtotal.and_then(|node| plus(self, total, node));
        }
        total.unwrap_or(constant)
    }
}
