//! What an engine can do, and what operations cost on it.

use trommel_ir::{Graph, Loop, Node, NodeId, Op, Type};

/// Costs are in plain instructions, such as an addition of words. They only need to rank plans. This is that of an op
/// which a compiler mostly folds into its neighbour...
const FOLDED: f64 = 0.25;
/// ...this of one that a GPU runs at a quarter of its rate, or that takes a few instructions...
const SLOW: f64 = 4.0;
/// ...and this of dividing words by a variable, for which neither GPUs nor vector units have an instruction.
const LONG_DIVISION: f64 = 20.0;

/// What the planner knows of an engine.
#[derive(Clone, Copy)]
pub struct Machine {
    /// The cost of reading a table.
    pub lookup: f64,
    /// The outer choices that a batch is expected to leave unused, at the ends of its boxes.
    pub idle_choices: f64,
    /// The loop turns of one candidate. The host finishes those that need more.
    pub turns: u32,
    /// The same in instructions, so that a long body gets fewer turns.
    pub loop_instructions: f64,
    /// The threads or lanes that run at once.
    pub threads: u32,
    /// The candidates a second that it surely reaches.
    pub slowest_rate: f64,
}

#[cfg(test)]
impl Machine {
    /// An engine with room for the short loops of tests.
    pub(crate) const PLAIN: Machine = Machine {
        lookup: 4.0,
        idle_choices: 64.0,
        turns: 1000,
        loop_instructions: 1e6,
        threads: 64,
        slowest_rate: 1e8,
    };
}

/// The instructions of a turn of a loop, with one turn of each loop inside it.
pub(crate) fn turn_instructions(graph: &Graph, repeat: &Loop, lookup: f64) -> f64 {
    let inner =
        |&id: &NodeId| if let Node::Loop(inner) = &graph[id] { turn_instructions(graph, inner, lookup) } else { 0.0 };
    1.0 + instructions(graph, &repeat.body, lookup) + repeat.body.iter().map(inner).sum::<f64>()
}

/// The instructions of some nodes, with each look-up counted as `lookup`.
pub(crate) fn instructions(graph: &Graph, nodes: &[NodeId], lookup: f64) -> f64 {
    let each = |&id: &NodeId| match graph[id] {
        Node::Lookup(..) => lookup,
        Node::Apply(op, [a, b, _]) => op_instructions(op, graph.ty(a), graph.ty(id), graph.value(b).is_some()),
        Node::Const(_) | Node::Input(_) | Node::Load(..) | Node::Provided(_) | Node::Loop(_) | Node::Exit(..) => 0.0,
    };
    nodes.iter().map(each).sum()
}

fn op_instructions(op: Op, ty: Type, to: Type, is_by_constant: bool) -> f64 {
    let words = ty.words().max(to.words()) as f64;
    match op {
        Op::Cast if ty.is_float() || to.is_float() => SLOW,
        Op::Cast | Op::Not | Op::Bitcast | Op::Neg => FOLDED,
        Op::And | Op::Or if ty == Type::Bool => FOLDED,
        Op::Div | Op::Rem if ty.is_int() => words * words * if is_by_constant { SLOW } else { LONG_DIVISION },
        Op::Div | Op::Sqrt | Op::Exp | Op::Log | Op::Floor | Op::Ceil | Op::Round | Op::Trunc => SLOW,
        Op::Mul => words * words,
        Op::Add | Op::Sub | Op::Abs | Op::Min | Op::Max | Op::Select | Op::Eq | Op::Lt | Op::Le => words,
        Op::And | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => words,
        Op::Sin | Op::Cos | Op::Tan | Op::Atan2 | Op::Pow | Op::Rem | Op::Modulo => words,
        Op::LtNear | Op::LeNear | Op::Unscale => words,
    }
}
