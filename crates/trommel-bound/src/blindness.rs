//! What keeps bounds from seeing into a part of a rule.

use trommel_ir::{Bounds, Graph, Node, NodeId, Op, Turns, Type};

/// Something whose values bounds cannot narrow, however small the region. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Blindness {
    /// A loop that may run out of turns. No score is bounded beside one.
    OpenLoop,
    /// A counted loop that was too long to unroll, or that ends early.
    Loop,
    /// An array that is read or changed at an index which varies.
    Array,
    /// Bits that are mixed, or arithmetic that wraps.
    Mixing,
}

impl Blindness {
    /// The worst that some nodes need.
    pub fn of(graph: &Graph, roots: &[NodeId]) -> Option<Blindness> {
        let blindness = |id: NodeId| match &graph[id] {
            Node::Loop(repeat) => Some(if repeat.turns == Turns::Open { Blindness::OpenLoop } else { Blindness::Loop }),
            Node::Item(_) => Some(Blindness::Array),
            &Node::Apply(op, operands) => mixes(graph, id, op, operands).then_some(Blindness::Mixing),
            Node::Const(_) | Node::Input(_) | Node::Lookup(..) | Node::Load(..) | Node::Provided(_) => None,
            Node::Exit(..) | Node::Array(_) | Node::Store(_) => None,
        };
        graph.needed(roots).into_iter().filter_map(blindness).min()
    }
}

fn mixes(graph: &Graph, id: NodeId, op: Op, operands: [NodeId; 3]) -> bool {
    let ty = graph.ty(id);
    let wraps = || {
        let exact = op.bounds(Type::I128, Type::I128, operands.map(|operand| graph.bounds(operand)));
        exact == Bounds::of_type(Type::I128) || !ty.holds(exact.ends())
    };
    matches!(ty, Type::U32 | Type::U64) && (op == Op::Xor || matches!(op, Op::Mul | Op::Shl) && wraps())
}
