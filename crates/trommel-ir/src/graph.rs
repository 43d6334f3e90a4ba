//! The arena of pure values.
//!
//! Invariants: operands precede their users, equal nodes are one node, and a node's bounds hold every value that
//! it can take. To anything but a back end, a loop is one node whose operands are all that it reads from outside.
//!
//! An array is a value too, and storing to one gives another. Its type and bounds are those of its items.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Index;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::{Bounds, MemoryId, Op, Type, Value};

/// A node of one [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);

impl NodeId {
    /// Its place in the graph, for side tables.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a value is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A constant.
    Const(Value),
    /// The input with this number.
    Input(u32),
    /// An op. Places past its arity repeat the first operand.
    Apply(Op, [NodeId; 3]),
    /// An entry of a constant table. The bounds of the `U32` index lie within the table.
    Lookup(Arc<Table>, NodeId),
    /// A word of a read-only memory, in a kernel.
    Load(MemoryId, NodeId),
    /// A value that a loop or a statement provides. The number only keeps it apart from others.
    Provided(u32),
    /// A loop. It has no value itself.
    Loop(Arc<Loop>),
    /// The last value of a loop's variable.
    Exit(NodeId, u32),
    /// An array of these items, of which there is at least one.
    Array(Arc<[NodeId]>),
    /// The item of an array at a `U32` index, whose bounds lie within the array.
    Item([NodeId; 2]),
    /// An array, a condition, such an index and an item: the same array, with the item there if the condition holds.
    Store([NodeId; 4]),
}

/// What is known of the turns that a loop takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Turns {
    /// Nothing.
    Open,
    /// They are no more than this. Such a loop is *counted*.
    AtMost(u32),
}

impl Turns {
    /// A loop that takes one turn or none is a branch.
    pub const BRANCH: Turns = Turns::AtMost(1);
}

/// `variables = init; while variables[0] { body; variables = next }`
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Loop {
    /// The number of loops around this one.
    pub depth: u32,
    /// How often it may turn.
    pub turns: Turns,
    /// The value of each variable at the start of a turn. The first is a `Bool`.
    pub variables: Vec<NodeId>,
    /// Their values before the first turn.
    pub init: Vec<NodeId>,
    /// Their values after a turn. That of an array is not made by storing to another variable.
    pub next: Vec<NodeId>,
    /// The nodes that change from turn to turn, in order, without the variables.
    pub body: Vec<NodeId>,
    /// The nodes that a turn reads but does not change.
    pub captured: Vec<NodeId>,
}

impl Loop {
    /// Whether the variable at a place keeps its first value.
    pub fn is_steady(&self, place: usize) -> bool {
        self.variables[place] == self.next[place]
    }
}

/// A constant array.
#[derive(Debug)]
pub struct Table {
    ty: Type,
    values: Vec<Value>,
    bounds: Bounds,
    digest: u64,
}

impl Table {
    /// A table of these values.
    pub fn new(ty: Type, values: Vec<Value>) -> Arc<Self> {
        let each = values.iter().map(|&value| Bounds::of_value(ty, value));
        let bounds = each.reduce(Bounds::union).unwrap_or(Bounds::of_value(ty, Value::default()));
        Arc::new(Table { ty, digest: FxBuildHasher.hash_one(&values), values, bounds })
    }

    /// The type of the entries.
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// The entries.
    pub fn values(&self) -> &[Value] {
        &self.values
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.digest == other.digest && self.ty == other.ty && self.values == other.values
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

#[derive(Clone, Debug)]
struct Entry {
    node: Node,
    ty: Type,
    bounds: Bounds,
    /// The items of an array, and zero for a scalar.
    length: u32,
    /// Bit `d` is set if the value changes with the turns of the enclosing loop at depth `d`.
    turns_with: u64,
}

/// Pure, typed values. Its constructors fold and share as they go.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    entries: Vec<Entry>,
    known: FxHashMap<(Node, Type), NodeId>,
    /// Entries made so far by folding ops into tables.
    pub(crate) tabulated: usize,
    has_loops: bool,
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.entries[id.index()].node
    }
}

impl Graph {
    /// The number of nodes made, needed or not.
    pub fn size(&self) -> usize {
        self.entries.len()
    }

    /// The type of a node.
    pub fn ty(&self, id: NodeId) -> Type {
        self.entries[id.index()].ty
    }

    /// The values that a node can take.
    pub fn bounds(&self, id: NodeId) -> Bounds {
        self.entries[id.index()].bounds
    }

    /// The number of items, if a node is an array.
    pub fn length(&self, id: NodeId) -> Option<u32> {
        Some(self.entries[id.index()].length).filter(|&length| length > 0)
    }

    /// The value of a node, if it is a constant.
    pub fn value(&self, id: NodeId) -> Option<Value> {
        if let Node::Const(value) = self[id] { Some(value) } else { None }
    }

    /// Whether a node is the constant `truth`.
    pub fn is(&self, id: NodeId, truth: bool) -> bool {
        self.value(id) == Some(Value::bool(truth))
    }

    /// Whether a node lies inside a loop and changes with its turns.
    pub fn is_in_loop(&self, id: NodeId) -> bool {
        self.entries[id.index()].turns_with != 0
    }

    /// Whether a node changes with the turns of the loop at this depth, or of one inside it.
    pub fn turns_from(&self, id: NodeId, depth: u32) -> bool {
        self.entries[id.index()].turns_with >> depth != 0
    }

    /// The nodes that must be known before this one.
    pub fn operands(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        operands_of(&self[id])
    }

    /// The nodes needed for `roots`, in an order in which they can be computed. Loop bodies are left to their loops.
    pub fn needed(&self, roots: &[NodeId]) -> Vec<NodeId> {
        self.needed_past(roots, |_| false)
    }

    /// Like [`Graph::needed`], without the nodes that are `known` and those needed only for them.
    pub fn needed_past(&self, roots: &[NodeId], mut known: impl FnMut(NodeId) -> bool) -> Vec<NodeId> {
        let mut seen = FxHashSet::default();
        let mut found = Vec::new();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if seen.insert(id) && !known(id) {
                found.push(id);
                pending.extend(self.operands(id));
            }
        }
        // Operands precede their users, so the order of ids is a topological one.
        found.sort_unstable();
        found
    }

    /// The same as [`Graph::needed`], and after each loop its body.
    pub fn needed_with_bodies(&self, roots: &[NodeId]) -> Vec<NodeId> {
        self.with_bodies(self.needed(roots))
    }

    /// Some nodes, and after each loop its body.
    pub fn with_bodies(&self, mut pending: Vec<NodeId>) -> Vec<NodeId> {
        pending.reverse();
        let mut found = Vec::new();
        while let Some(id) = pending.pop() {
            found.push(id);
            if let Node::Loop(repeat) = &self[id] {
                pending.extend(repeat.body.iter().rev());
            }
        }
        found
    }

    /// The number of operations behind `roots`, with each loop body counted once.
    pub fn operation_count(&self, roots: &[NodeId]) -> usize {
        self.count_operations(&self.needed(roots))
    }

    /// The same among just these nodes.
    pub fn count_operations(&self, nodes: &[NodeId]) -> usize {
        let weigh = |&id: &NodeId| match &self[id] {
            Node::Apply(..) | Node::Lookup(..) | Node::Load(..) | Node::Item(_) | Node::Store(_) => 1,
            Node::Loop(repeat) => 1 + self.count_operations(&repeat.body),
            Node::Const(_) | Node::Input(_) | Node::Provided(_) | Node::Exit(..) | Node::Array(_) => 0,
        };
        nodes.iter().map(weigh).sum()
    }

    /// Whether any loop has been made, needed or not.
    pub fn has_loops(&self) -> bool {
        self.has_loops
    }

    /// Whether computing `roots` runs a loop.
    pub fn runs_loop(&self, roots: &[NodeId]) -> bool {
        self.has_loops && self.needed(roots).iter().any(|&id| matches!(self[id], Node::Loop(_)))
    }

    /// Hash-consing: the node that equals this one, which is added if there is none.
    pub(crate) fn intern(&mut self, node: Node, ty: Type, bounds: Bounds) -> NodeId {
        let fresh = NodeId(self.entries.len() as u32);
        let id = *self.known.entry((node.clone(), ty)).or_insert(fresh);
        if id == fresh {
            let mut turns_with = operands_of(&node).fold(0, |all, id| all | self.entries[id.index()].turns_with);
            if let Node::Loop(repeat) = &node {
                turns_with &= !(1 << repeat.depth);
            }
            let length = match &node {
                Node::Array(items) => items.len() as u32,
                Node::Store([array, ..]) => self.entries[array.index()].length,
                Node::Exit(repeat, place) if let Node::Loop(repeat) = &self[*repeat] => {
                    self.entries[repeat.variables[*place as usize].index()].length
                }
                Node::Const(_) | Node::Input(_) | Node::Apply(..) | Node::Lookup(..) | Node::Load(..) => 0,
                Node::Provided(_) | Node::Loop(_) | Node::Exit(..) | Node::Item(_) => 0,
            };
            self.entries.push(Entry { node, ty, bounds, length, turns_with });
        }
        id
    }

    /// A constant.
    pub fn constant(&mut self, ty: Type, value: Value) -> NodeId {
        self.intern(Node::Const(value), ty, Bounds::of_value(ty, value))
    }

    /// The input numbered `number`, which the caller keeps within `bounds`.
    pub fn input(&mut self, number: u32, ty: Type, bounds: Bounds) -> NodeId {
        match bounds.only_value() {
            Some(value) => self.constant(ty, value),
            None => self.intern(Node::Input(number), ty, bounds),
        }
    }

    /// The entry of `table` at a `U32` index, or the last entry if the index is past it. An empty table gives zero.
    pub fn lookup(&mut self, table: &Arc<Table>, index: NodeId) -> NodeId {
        let first = table.values.first().copied().unwrap_or_default();
        if table.values.iter().all(|&value| value == first) {
            return self.constant(table.ty, first);
        }
        let index = self.with_int(Op::Min, index, table.values.len() as i128 - 1);
        match self[index].clone() {
            Node::Const(at) => self.constant(table.ty, table.values[at.as_int() as usize]),
            // A table of indices into a table becomes one table.
            Node::Lookup(inner, item) if matches!(self[item], Node::Input(_)) => {
                let values = inner.values.iter().map(|at| table.values[at.as_int() as usize]).collect();
                self.lookup(&Table::new(table.ty, values), item)
            }
            _ => self.intern(Node::Lookup(table.clone(), index), table.ty, table.bounds),
        }
    }

    /// A word of a read-only memory.
    pub fn load(&mut self, memory: MemoryId, index: NodeId) -> NodeId {
        self.intern(Node::Load(memory, index), Type::U32, Bounds::of_type(Type::U32))
    }

    pub(crate) fn provided(&mut self, ty: Type, bounds: Bounds) -> NodeId {
        self.intern(Node::Provided(self.entries.len() as u32), ty, bounds)
    }

    /// A variable for a loop that has `depth` (under 64) loops around it. The caller keeps it within `bounds`.
    pub fn loop_variable(&mut self, depth: u32, ty: Type, bounds: Bounds) -> NodeId {
        let id = self.provided(ty, bounds);
        self.entries[id.index()].turns_with = 1 << depth;
        id
    }

    /// The same for a variable that has the type of `init`, and its length if that is an array.
    pub fn variable_like(&mut self, depth: u32, init: NodeId, bounds: Bounds) -> NodeId {
        let id = self.loop_variable(depth, self.ty(init), bounds);
        self.entries[id.index()].length = self.entries[init.index()].length;
        id
    }

    /// Makes an open [`Loop`] over `variables`, and returns the last value of each.
    pub fn close_loop(&mut self, variables: &[NodeId], init: &[NodeId], next: &[NodeId]) -> Vec<NodeId> {
        self.close_loop_of(Turns::Open, variables, init, next)
    }

    /// The same for a loop that the caller keeps within `turns`.
    pub fn close_loop_of(
        &mut self,
        turns: Turns,
        variables: &[NodeId],
        init: &[NodeId],
        next: &[NodeId],
    ) -> Vec<NodeId> {
        if self.is(init[0], false) {
            return init.to_vec();
        }
        self.has_loops = true;
        let depth = self.entries[variables[0].index()].turns_with.trailing_zeros();
        // Walking back from the next values, the body ends at what changes with neither this loop nor one inside it.
        let mut captured = Vec::new();
        let own: FxHashSet<_> = variables.iter().collect();
        let body = self.needed_past(next, |id| {
            let steady = !self.turns_from(id, depth);
            if steady {
                captured.push(id);
            }
            steady || own.contains(&id)
        });
        let [variables, init, next] = [variables, init, next].map(<[_]>::to_vec);
        let repeat = Arc::new(Loop { depth, turns, variables, init, next, body, captured });
        let id = self.intern(Node::Loop(repeat.clone()), Type::Bool, Bounds::of_type(Type::Bool));
        (0..repeat.variables.len()).map(|place| self.exit(id, place)).collect()
    }

    /// The last value of the variable at a place of a loop.
    ///
    /// # Panics
    /// If the node is no loop.
    pub fn exit(&mut self, id: NodeId, place: usize) -> NodeId {
        let Node::Loop(repeat) = &self[id] else { panic!("{id:?} is no loop") };
        let variable = repeat.variables[place];
        if place > 0 && repeat.is_steady(place) {
            return repeat.init[place];
        }
        self.intern(Node::Exit(id, place as u32), self.ty(variable), self.bounds(variable))
    }
}

fn operands_of(node: &Node) -> impl Iterator<Item = NodeId> {
    let (first, second): (&[NodeId], &[NodeId]) = match node {
        Node::Const(_) | Node::Input(_) | Node::Provided(_) => (&[], &[]),
        Node::Apply(op, operands) => (&operands[..op.arity()], &[]),
        Node::Lookup(_, id) | Node::Load(_, id) | Node::Exit(id, _) => (std::slice::from_ref(id), &[]),
        Node::Loop(repeat) => (&repeat.init, &repeat.captured),
        Node::Array(items) => (items, &[]),
        Node::Item(operands) => (operands, &[]),
        Node::Store(operands) => (operands, &[]),
    };
    first.iter().chain(second).copied()
}
