//! Reals whose rounding errors feed on one another, so that no useful bound on them can be had.

use rustc_hash::{FxHashMap, FxHashSet};
use trommel_ir::{Graph, Loop, Node, NodeId, Op};

/// The most times that any path goes from a sum of reals to a product or a function of it.
pub(crate) fn nesting(graph: &Graph, nodes: &[NodeId]) -> u32 {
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
pub(crate) fn feeds_back(graph: &Graph, repeat: &Loop) -> bool {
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
