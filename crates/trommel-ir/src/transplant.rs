//! Copying values from one graph into another, with some of them replaced.

use rustc_hash::FxHashMap;

use crate::{Graph, Node, NodeId};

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
            let ty = self.source.ty(id);
            let bounds = self.source.bounds(id);
            let copy = match &self.source[id] {
                Node::Const(value) => self.target.constant(ty, *value),
                Node::Input(number) => self.target.input(*number, ty, bounds),
                Node::Apply(op, operands) => {
                    self.target.apply(*op, ty, &operands.map(|id| self.copies[&id])[..op.arity()])
                }
                Node::Lookup(table, index) => self.target.lookup(table, self.copies[index]),
                Node::Load(memory, index) => self.target.load(*memory, self.copies[index]),
                Node::Provided(_) => panic!("a value that a statement provides needs a replacement"),
                Node::Exit(repeat, place) => self.exits[repeat][*place as usize],
                Node::Loop(repeat) => {
                    for &variable in &repeat.variables {
                        let ty = self.source.ty(variable);
                        let bounds = self.source.bounds(variable);
                        self.copies.insert(variable, self.target.loop_variable(repeat.depth, ty, bounds));
                    }
                    self.copy_all(&repeat.body);
                    let [variables, init, next] =
                        [&repeat.variables, &repeat.init, &repeat.next].map(|ids| self.copies_of(ids));
                    self.exits.insert(id, self.target.close_loop(&variables, &init, &next));
                    continue;
                }
            };
            self.copies.insert(id, copy);
        }
    }
}
