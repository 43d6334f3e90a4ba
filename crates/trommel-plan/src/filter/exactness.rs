//! Which reals a filter computes in doubles, to the last bit. The others are singles with a bound on their error.

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Graph, Loop, Node, NodeId, Op};

pub(super) struct Exactness {
    doubles: FxHashSet<NodeId>,
    /// Whether any real is compared or rounded as a single.
    pub has_singles: bool,
}

impl Exactness {
    /// Every real is a double if `is_total`, or if products and sums are nested past `deepest`, as in a short recurrence
    /// that was unrolled. Otherwise, if a loop feeds a real back or an array holds reals, all reals of
    /// loops and arrays are, with those that are computed from them.
    pub fn new(graph: &Graph, roots: &[NodeId], is_total: bool, deepest: u32) -> Exactness {
        let nodes = graph.needed_with_bodies(roots);
        let is_total = is_total || nesting(graph, &nodes) > deepest;
        let is_real = |id: NodeId| graph.ty(id).is_float();
        let needs_doubles = |&id: &NodeId| match &graph[id] {
            Node::Loop(repeat) => feeds_back(graph, repeat),
            _ => is_real(id) && graph.length(id).is_some(),
        };
        let carries_doubles = is_total || nodes.iter().any(needs_doubles);
        let mut doubles = FxHashSet::default();
        let mut has_singles = false;
        for id in nodes {
            if let Node::Loop(repeat) = &graph[id] {
                doubles.extend(repeat.variables.iter().filter(|&&variable| carries_doubles && is_real(variable)));
                continue;
            }
            let reads_double = graph.operands(id).any(|operand| doubles.contains(&operand));
            let is_carried = matches!(graph[id], Node::Exit(..) | Node::Array(_));
            if !is_real(id) {
                has_singles |= !reads_double && graph.operands(id).any(is_real);
            } else if is_total || reads_double || carries_doubles && is_carried {
                doubles.insert(id);
            }
        }
        Exactness { doubles, has_singles }
    }

    pub fn is_double(&self, id: NodeId) -> bool {
        self.doubles.contains(&id)
    }

    pub fn has_doubles(&self) -> bool {
        !self.doubles.is_empty()
    }
}

/// The most times that any path goes from a sum of reals to a product or a function of it.
fn nesting(graph: &Graph, nodes: &[NodeId]) -> u32 {
    // Each real has twice that number, and one more if it has been through a sum since.
    let mut levels = FxHashMap::<NodeId, u32>::default();
    for &id in nodes.iter().filter(|&&id| graph.ty(id).is_float()) {
        let Node::Apply(op, [_, b, _]) = graph[id] else { continue };
        let level = graph.operands(id).filter_map(|operand| levels.get(&operand).copied()).max().unwrap_or(0);
        let own = match op {
            Op::Add | Op::Sub => level | 1,
            Op::Mul | Op::Div if graph.value(b).is_some() => level,
            Op::Neg | Op::Abs | Op::Min | Op::Max | Op::Select | Op::Cast => level,
            _ => level.next_multiple_of(2),
        };
        levels.insert(id, own);
    }
    levels.into_values().max().unwrap_or(0) / 2
}

/// Whether a turn does more with a real variable than add to it, or choose between it and something else. The error of
/// such a real can grow without limit.
fn feeds_back(graph: &Graph, repeat: &Loop) -> bool {
    let mut carried: FxHashSet<_> = repeat.variables.iter().copied().filter(|&id| graph.ty(id).is_float()).collect();
    for &id in &repeat.body {
        match &graph[id] {
            _ if !graph.operands(id).any(|operand| carried.contains(&operand)) => {}
            Node::Exit(..) if !graph.ty(id).is_float() => {}
            Node::Loop(inner) if inner.captured.iter().any(|it| carried.contains(it)) => return true,
            Node::Apply(Op::Add | Op::Sub, [a, b, _]) if carried.contains(a) && carried.contains(b) => return true,
            Node::Apply(Op::Add | Op::Sub | Op::Min | Op::Max | Op::Select, _) | Node::Loop(_) | Node::Exit(..) => {
                carried.insert(id);
            }
            _ => return true,
        }
    }
    false
}
