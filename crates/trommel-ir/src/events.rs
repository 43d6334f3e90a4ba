//! Loops in which some variables change only now and then, as a simulation's do at its *events*.
//!
//! Each turn then tests whether any event may be due, and all that events need lies behind that one branch.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::branch::Mover;
use crate::{Graph, Node, NodeId, Op, Type};

/// A further term of an event's condition is tested in every turn only if it takes no more operations than this.
const CHEAP_TERM: usize = 3;
/// With more events than this, some lane has one in nearly every turn.
const MOST_EVENTS: usize = 8;

impl Graph {
    /// The next values of a loop at `depth` that is being built, with such a branch, if what that skips `is_dear`.
    pub fn with_events(
        &mut self,
        variables: &[NodeId],
        next: &[NodeId],
        depth: u32,
        is_dear: impl Fn(&Graph, &[NodeId]) -> bool,
    ) -> Option<Vec<NodeId>> {
        let mut events: Vec<_> = variables.iter().zip(next).flat_map(|(&it, &next)| self.events(it, next)).collect();
        events.sort_unstable();
        events.dedup();
        events.retain(|&event| self.is_movable(event, depth));
        if !(1..=MOST_EVENTS).contains(&events.len()) {
            return None;
        }
        let usual = self.without(&events, next, depth);
        let anyway: FxHashSet<_> = self.movable(&usual, depth, &FxHashSet::default()).into_iter().collect();
        let signs: Vec<_> = events.iter().map(|&event| self.sign_of(event, depth, &anyway)).collect();
        let may_be_due = self.any(&signs);

        let outside = self.movable(&[&usual[..], &[may_be_due]].concat(), depth, &FxHashSet::default());
        let places: Vec<_> = (0..next.len()).filter(|&place| usual[place] != next[place]).collect();
        let [results, otherwise] = [next, &usual].map(|ids| places.iter().map(|&it| ids[it]).collect::<Vec<_>>());
        let inside = self.movable(&results, depth, &outside.into_iter().collect());
        if !is_dear(self, &inside) {
            return None;
        }
        let exits =
            Mover::new(self, FxHashMap::default()).branch_or(may_be_due, &inside, &results, &otherwise, depth + 1);
        let mut next = usual;
        for (place, exit) in places.into_iter().zip(exits) {
            next[place] = exit;
        }
        Some(next)
    }

    /// The conditions of a chain of selects that leaves a variable as it is unless one of them holds.
    fn events(&self, variable: NodeId, mut next: NodeId) -> Vec<NodeId> {
        let mut conditions = Vec::new();
        while let Node::Apply(Op::Select, [condition, _, otherwise]) = self[next] {
            conditions.push(condition);
            next = otherwise;
        }
        if next == variable { conditions } else { Vec::new() }
    }

    /// Whether a node is computed in each turn, and is no part of a loop or an array.
    fn is_movable(&self, id: NodeId, depth: u32) -> bool {
        self.turns_from(id, depth) && matches!(self[id], Node::Apply(..) | Node::Lookup(..))
    }

    /// Such nodes behind some roots, but for those that are `known`.
    fn movable(&self, roots: &[NodeId], depth: u32, known: &FxHashSet<NodeId>) -> Vec<NodeId> {
        self.needed_past(roots, |id| known.contains(&id) || !self.is_movable(id, depth))
    }

    /// The next values in a turn with no event.
    fn without(&mut self, events: &[NodeId], next: &[NodeId], depth: u32) -> Vec<NodeId> {
        let never = self.bool(false);
        let nodes = self.movable(next, depth, &events.iter().copied().collect());
        let mut mover = Mover::new(self, events.iter().map(|&event| (event, never)).collect());
        for id in nodes {
            mover.copy(id, depth + 1);
        }
        mover.get_all(next)
    }

    /// A condition that holds whenever an event does: its terms up to the cheapest comparison, and other cheap ones.
    fn sign_of(&mut self, event: NodeId, depth: u32, anyway: &FxHashSet<NodeId>) -> NodeId {
        let mut terms = Vec::new();
        let mut pending = vec![event];
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            match self[id] {
                _ if !seen.insert(id) => {}
                Node::Apply(Op::And, [a, b, _]) => pending.extend([a, b]),
                _ => terms.push(id),
            }
        }
        terms.sort_by_cached_key(|&term| self.movable(&[term], depth, anyway).len());
        let mut known = anyway.clone();
        let mut has_comparison = false;
        terms.retain(|&term| {
            let nodes = self.movable(&[term], depth, &known);
            let is_kept = !has_comparison || nodes.len() <= CHEAP_TERM;
            if is_kept {
                has_comparison |= nodes.iter().any(|&id| self.operands(id).any(|it| self.ty(it) != Type::Bool));
                known.extend(nodes);
            }
            is_kept
        });
        self.all(&terms)
    }
}
