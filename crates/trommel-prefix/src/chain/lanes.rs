//! A step's graph, made cheap for vector lanes. Integers take 32 bits wherever they fit, and no value changes.

use rustc_hash::FxHashMap;
use trommel_ir::{Graph, NEAR, Node, NodeId, Op, Signature, Table, Type};

/// Copies some words and conditions into a new graph.
pub(super) fn narrowed(source: &Graph, roots: &[NodeId]) -> (Graph, Vec<NodeId>) {
    let mut graph = Graph::default();
    let mut copies = FxHashMap::default();
    let fits = |id: NodeId| source.ty(id) != Type::I64 || Type::I32.holds(source.bounds(id).ends());
    let narrow = |id: NodeId| if source.ty(id) == Type::I64 && fits(id) { Type::I32 } else { source.ty(id) };
    for id in source.needed(roots) {
        let copy = match source[id] {
            Node::Const(value) => graph.constant(narrow(id), value),
            Node::Lookup(ref table, index) => match *table.values() {
                [first, second] => {
                    let is_first = graph.with_int(Op::Eq, copies[&index], 0);
                    let [first, second] = [first, second].map(|value| graph.constant(narrow(id), value));
                    graph.select(is_first, first, second)
                }
                _ if narrow(id) == table.ty() => graph.lookup(table, copies[&index]),
                _ => graph.lookup(&Table::new(narrow(id), table.values().to_vec()), copies[&index]),
            },
            Node::Apply(Op::Cast, [a, ..]) if !source.ty(a).is_float() => graph.cast(copies[&a], narrow(id)),
            Node::Apply(op @ (Op::LtNear | Op::LeNear), [a, b, _]) => near(&mut graph, op, copies[&a], copies[&b]),
            Node::Apply(op, operands) => {
                let minds_width = matches!(op.signature(), Signature::Shift | Signature::Count | Signature::Convert);
                let is_narrow = !minds_width && fits(id) && operands.into_iter().all(fits);
                let ty = |id: NodeId| if is_narrow { narrow(id) } else { source.ty(id) };
                let operands = operands.map(|operand| graph.cast(copies[&operand], ty(operand)));
                let value = graph.apply(op, ty(id), &operands[..op.arity()]);
                graph.cast(value, narrow(id))
            }
            ref node => graph.rebuild(node, source.ty(id), source.bounds(id), |operand| copies[&operand]),
        };
        copies.insert(id, copy);
    }
    let roots = roots.iter().map(|root| copies[root]).collect();
    (graph, roots)
}

/// A comparison with a tolerance, which lanes would otherwise leave to the host.
fn near(graph: &mut Graph, op: Op, a: NodeId, b: NodeId) -> NodeId {
    let difference = graph.binary(Op::Sub, a, b);
    let [gap, a_size, b_size] = [difference, a, b].map(|id| graph.unary(Op::Abs, id));
    let size = graph.binary(Op::Max, a_size, b_size);
    let tolerance = graph.with_float(Op::Mul, size, NEAR);
    let (is_finite, is_within) = (graph.with_float(Op::Lt, gap, f64::INFINITY), graph.binary(Op::Le, gap, tolerance));
    let is_near = graph.and(is_finite, is_within);
    if op == Op::LtNear {
        let is_below = graph.binary(Op::Lt, a, b);
        graph.and_not(is_below, is_near)
    } else {
        let is_at_most = graph.binary(Op::Le, a, b);
        graph.or(is_at_most, is_near)
    }
}
