//! Which values of a loop are the same for all the candidates that run it side by side.

use rustc_hash::FxHashSet;

use crate::{Graph, Loop, Node, NodeId};

/// What the lanes of a vector have in common in one loop.
pub struct Lockstep {
    /// The scalar variables that start alike and change alike.
    pub uniform: FxHashSet<NodeId>,
    /// Those, and all else in a turn that is the same for each lane.
    pub alike: FxHashSet<NodeId>,
    /// Whether all the lanes that start the loop take the same number of turns.
    pub is_even: bool,
}

impl Lockstep {
    /// `is_uniform` answers for the nodes outside the loop. A variable counts only if `may_be` says so of its place.
    pub fn new(
        graph: &Graph,
        repeat: &Loop,
        is_uniform: impl Fn(NodeId) -> bool,
        may_be: impl Fn(usize) -> bool,
    ) -> Lockstep {
        let starts_alike =
            |&place: &usize| graph.length(repeat.init[place]).is_none() && is_uniform(repeat.init[place]);
        let mut places: Vec<_> = (1..repeat.init.len()).filter(starts_alike).filter(|&place| may_be(place)).collect();
        // Each is taken to be uniform until its next value turns out to depend on one that is not.
        loop {
            let uniform: FxHashSet<_> = places.iter().map(|&place| repeat.variables[place]).collect();
            let mut alike = uniform.clone();
            alike.extend(repeat.captured.iter().copied().filter(|&id| is_uniform(id)));
            for &id in &repeat.body {
                let is_pure = matches!(graph[id], Node::Apply(..) | Node::Lookup(..));
                if is_pure && graph.operands(id).all(|operand| alike.contains(&operand)) {
                    alike.insert(id);
                }
            }
            places.retain(|&place| alike.contains(&repeat.next[place]));
            if places.len() == uniform.len() {
                return Lockstep { uniform, is_even: alike.contains(&repeat.next[0]), alike };
            }
        }
    }
}
