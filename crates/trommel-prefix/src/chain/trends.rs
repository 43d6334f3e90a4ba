//! Which way a node moves with each of its operands, by the bounds that the graph has for them.

use trommel_bound::Trend;
use trommel_ir::{Bounds, Graph, Node, NodeId, Op, Type};

/// Integers past this size are not all doubles, so their ends cannot be compared as such.
const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Whether a node can neither have wrapped nor be infinite or a NaN.
pub(super) fn is_tame(graph: &Graph, id: NodeId) -> bool {
    let (ty, bounds) = (graph.ty(id), graph.bounds(id));
    ty == Type::Bool || bounds.is_finite() && bounds != Bounds::of_type(ty)
}

pub(super) fn trend(graph: &Graph, id: NodeId, operand: usize) -> Trend {
    let Node::Apply(op, operands) = graph[id] else { return Trend::Unknown };
    let narrows = op == Op::Cast && graph.ty(operands[0]).is_int() && graph.ty(id).is_int();
    let wraps = narrows && !graph.ty(id).holds(graph.bounds(operands[0]).ends());
    if wraps || !is_tame(graph, id) || !operands.iter().all(|&operand| graph.bounds(operand).is_finite()) {
        return Trend::Unknown;
    }
    let is_exact =
        |place: usize| graph.ty(operands[place]).is_float() || graph.bounds(operands[place]).magnitude() < EXACT;
    let ends = operands.map(|operand| graph.bounds(operand).float_ends());
    Trend::within(op, graph.ty(operands[0]), ends, |a, b| is_exact(a) && is_exact(b), operand)
}
