//! The nodes that some roots really need. Unlike [`Graph::needed`], this looks at each variable of a loop on its own.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Graph, Loop, Node, NodeId};

pub(super) struct Liveness {
    nodes: FxHashSet<NodeId>,
    /// The variables whose last value is needed.
    pub used_after: FxHashSet<NodeId>,
}

impl Liveness {
    pub fn new(graph: &Graph, roots: &[NodeId]) -> Liveness {
        let mut live = FxHashSet::default();
        let mut used_after = FxHashSet::default();
        // The first and the next value of the variables of each loop that has been met.
        let mut sources = FxHashMap::default();
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if !live.insert(id) {
                continue;
            }
            if let Node::Exit(owner, place) = graph[id]
                && let Node::Loop(repeat) = &graph[owner]
            {
                if live.insert(owner) {
                    let values = repeat.init.iter().zip(&repeat.next).map(|(&init, &next)| [init, next]);
                    sources.extend(repeat.variables.iter().copied().zip(values));
                }
                used_after.insert(repeat.variables[place as usize]);
                pending.extend([repeat.variables[0], repeat.variables[place as usize]]);
            } else {
                pending.extend(graph.operands(id).chain(sources.get(&id).into_iter().flatten().copied()));
            }
        }
        Liveness { nodes: live, used_after }
    }

    /// Those of some nodes that are needed.
    pub fn among<'a>(&'a self, ids: &'a [NodeId]) -> impl Iterator<Item = NodeId> + 'a {
        ids.iter().copied().filter(|id| self.nodes.contains(id))
    }

    /// The places of the variables of a loop that are needed.
    pub fn places(&self, repeat: &Loop) -> Vec<usize> {
        (0..repeat.variables.len()).filter(|&place| self.nodes.contains(&repeat.variables[place])).collect()
    }
}
