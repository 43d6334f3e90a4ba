//! Copying values from one graph into another, with some of them replaced.

use rustc_hash::FxHashMap;

use crate::{Bounds, Graph, Node, NodeId, Type};

/// Builds `roots` of `source` again in `target`, folding and sharing on the way. Where `replacements` pairs a node of
/// `source` with one of `target`, that one stands in, and must lie within the other's bounds. Other inputs stay inputs.
pub fn transplant(
    source: &Graph,
    roots: &[NodeId],
    target: &mut Graph,
    replacements: impl IntoIterator<Item = (NodeId, NodeId)>,
) -> Vec<NodeId> {
    // A constant is shared by all its users, so it never stands for just the input that folded to it.
    let copies = replacements.into_iter().filter(|&(id, _)| source.value(id).is_none()).collect();
    let mut copier = Copier { source, target, copies, exits: FxHashMap::default() };
    copier.copy_all(&source.needed_past(roots, |id| copier.copies.contains_key(&id)));
    copier.copies_of(roots)
}

struct Copier<'a> {
    source: &'a Graph,
    target: &'a mut Graph,
    copies: FxHashMap<NodeId, NodeId>,
    exits: FxHashMap<NodeId, Vec<NodeId>>,
}

impl Copier<'_> {
    fn copies_of(&self, ids: &[NodeId]) -> Vec<NodeId> {
        ids.iter().map(|id| self.copies[id]).collect()
    }

    fn copy_all(&mut self, ids: &[NodeId]) {
        for &id in ids {
            let copy = match &self.source[id] {
                Node::Exit(repeat, place) => self.exits[repeat][*place as usize],
                Node::Loop(repeat) => {
                    for (&variable, init) in repeat.variables.iter().zip(&repeat.init) {
                        let bounds = self.source.bounds(variable);
                        self.copies
                            .insert(variable, self.target.variable_like(repeat.depth, self.copies[init], bounds));
                    }
                    self.copy_all(&repeat.body);
                    let [variables, init, next] =
                        [&repeat.variables, &repeat.init, &repeat.next].map(|ids| self.copies_of(ids));
                    self.exits.insert(id, self.target.close_loop_of(repeat.turns, &variables, &init, &next));
                    continue;
                }
                node => self.target.rebuild(node, self.source.ty(id), self.source.bounds(id), |id| self.copies[&id]),
            };
            self.copies.insert(id, copy);
        }
    }
}

impl Graph {
    /// A node like one of another graph, with `copy` of each operand. The bounds serve an input.
    ///
    /// # Panics
    /// If it is a loop, or a value that a loop or a statement provides.
    pub fn rebuild(&mut self, node: &Node, ty: Type, bounds: Bounds, copy: impl Fn(NodeId) -> NodeId) -> NodeId {
        match node {
            Node::Const(value) => self.constant(ty, *value),
            Node::Input(number) => self.input(*number, ty, bounds),
            Node::Apply(op, operands) => self.apply(*op, ty, &operands.map(copy)[..op.arity()]),
            Node::Lookup(table, index) => self.lookup(table, copy(*index)),
            Node::Load(memory, index) => self.load(*memory, copy(*index)),
            Node::Array(items) => self.array(&items.iter().copied().map(copy).collect::<Vec<_>>()),
            Node::Item([array, index]) => self.item(copy(*array), copy(*index)),
            Node::Store(operands) => {
                let [array, condition, index, item] = operands.map(copy);
                self.store(array, condition, index, item)
            }
            Node::Provided(_) | Node::Loop(_) | Node::Exit(..) => panic!("{node:?} needs a replacement"),
        }
    }
}
