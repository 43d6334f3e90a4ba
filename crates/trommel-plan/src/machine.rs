//! What an engine can do, and what operations cost on it.

use trommel_ir::{Graph, Loop, Node, NodeId, Op, Turns, Type};

/// Costs are in plain instructions, such as an addition of words. They only need to rank plans. This is that of an op
/// which a compiler mostly folds into its neighbour...
const FOLDED: f64 = 0.25;
/// ...this of one that a GPU runs at a quarter of its rate, or that takes a few instructions...
const SLOW: f64 = 4.0;
/// ...this of dividing words by a variable, for which neither GPUs nor vector units have an instruction...
const LONG_DIVISION: f64 = 20.0;
/// ...this of a quotient or a root of doubles, and this of another function of them, such as the sine.
const DOUBLE_DIVISION: f64 = 24.0;
const DOUBLE_FUNCTION: f64 = 80.0;
/// No driver compiles more operations than this in fair time.
pub(crate) const MOST_OPERATIONS: usize = 40_000;
/// The operations that an exact function of doubles is written out in, and that each counts as if it is emulated. That
/// is a hundred instructions, which a driver inlines.
const FUNCTION_OPERATIONS: usize = 50;
const EMULATING_OPERATIONS: usize = 100;
/// The turns that an open loop is guessed to take.
pub(crate) const GUESSED_TURNS: f64 = 100.0;

/// What the planner knows of an engine.
#[derive(Clone, Copy)]
pub struct Machine {
    /// The cost of reading a table.
    pub lookup: f64,
    /// The outer choices that a batch is expected to leave unused, at the ends of its boxes.
    pub idle_choices: f64,
    /// The turns of one candidate's open loops. The host finishes those that need more.
    pub turns: u32,
    /// The most instructions that a thread runs in loops, so that a long body gets fewer turns.
    pub loop_instructions: f64,
    /// The turns of all kinds after which a thread's loops are cut short without a word.
    pub turn_limit: f64,
    /// The most words of arrays that a thread has.
    pub array_words: usize,
    /// The longest array that it takes on if lanes scatter into it, in a loop that they leave at different turns.
    pub scattered_items: u32,
    /// The threads or lanes that run at once.
    pub threads: u32,
    /// The lanes that take a branch together, if any of them does.
    pub lanes: u32,
    /// The cost of a branch. No less than twice this is put behind one.
    pub branch: f64,
    /// The further cost of a branch that goes the unusual way.
    pub surprise: f64,
    /// What a direct sweep, or its sift, spends on a candidate besides decoding and testing it.
    pub start: f64,
    /// The deepest nesting of products and sums that is computed in singles. Each level takes more instructions for its
    /// error than for its value, and the error may double.
    pub deepest_singles: u32,
    /// Whether its doubles are made of integers.
    pub emulates_doubles: bool,
    /// The candidates a second that it surely reaches on a short rule.
    pub slowest_rate: f64,
    /// Which of the two it is.
    pub kind: Kind,
}

/// How an engine runs its lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Each is a thread with memory of its own, and a driver compiles for it with fast math. It tests an unsure cell of a
    /// tiled layout again from scratch.
    Threads,
    /// They are those of a vector. An op that it lacks is done for each lane by the host.
    Vectors,
}

impl Machine {
    /// The operations that a node adds to the code, beyond itself, if it is computed in doubles.
    pub(crate) fn lengthening(self, graph: &Graph, id: NodeId) -> usize {
        let operations = match graph[id] {
            _ if !graph.ty(id).is_float() => return 0,
            Node::Apply(Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::Modulo, _) => FUNCTION_OPERATIONS,
            Node::Apply(Op::Select | Op::Neg | Op::Abs, _) => return 0,
            Node::Apply(..) => 1,
            _ => return 0,
        };
        operations * if self.emulates_doubles { EMULATING_OPERATIONS } else { 1 } - 1
    }
}

#[cfg(test)]
impl Machine {
    /// An engine with room for the short loops of tests.
    pub(crate) const PLAIN: Machine = Machine {
        lookup: 4.0,
        idle_choices: 64.0,
        turns: 1000,
        loop_instructions: 1e6,
        turn_limit: f64::INFINITY,
        array_words: 1024,
        scattered_items: u32::MAX,
        threads: 64,
        lanes: 4,
        branch: 4.0,
        surprise: 0.0,
        start: 60.0,
        deepest_singles: 15,
        emulates_doubles: false,
        slowest_rate: 1e8,
        kind: Kind::Threads,
    };
}

pub(crate) fn runs_open_loop(graph: &Graph, roots: &[NodeId]) -> bool {
    let is_open = |id: NodeId| matches!(&graph[id], Node::Loop(repeat) if repeat.turns == Turns::Open);
    graph.has_loops() && graph.needed(roots).into_iter().any(is_open)
}

/// The most turns of a counted loop. Any other is taken to have one.
fn known_turns(repeat: &Loop) -> f64 {
    if let Turns::AtMost(turns) = repeat.turns { turns.into() } else { 1.0 }
}

/// The instructions of some nodes, with each look-up counted as `lookup`, if each loop takes so many `turns`.
fn instructions_with(graph: &Graph, nodes: &[NodeId], lookup: f64, turns: fn(&Loop) -> f64) -> f64 {
    let each = |&id: &NodeId| match &graph[id] {
        Node::Lookup(..) | Node::Item(_) | Node::Store(_) => lookup,
        &Node::Apply(op, [a, b, _]) => op_instructions(op, graph.ty(a), graph.ty(id), graph.value(b).is_some()),
        Node::Array(items) => items.len() as f64,
        Node::Loop(repeat) => turns(repeat) * (1.0 + instructions_with(graph, &repeat.body, lookup, turns)),
        Node::Const(_) | Node::Input(_) | Node::Load(..) | Node::Provided(_) | Node::Exit(..) => 0.0,
    };
    nodes.iter().map(each).sum()
}

/// The instructions of some nodes, with all the turns of counted loops and one of each open loop.
pub(crate) fn instructions(graph: &Graph, nodes: &[NodeId], lookup: f64) -> f64 {
    instructions_with(graph, nodes, lookup, known_turns)
}

/// The length of their code, in which each loop stands once.
pub(crate) fn code_length(graph: &Graph, nodes: &[NodeId], lookup: f64) -> f64 {
    instructions_with(graph, nodes, lookup, |_| 1.0)
}

/// The same for turns. Filling an array is a loop too, and any store may have to copy its array first.
pub(crate) fn turns(graph: &Graph, nodes: &[NodeId]) -> f64 {
    let items = |id: &NodeId| f64::from(graph.length(*id).unwrap_or(0));
    let each = |id: &NodeId| match &graph[*id] {
        Node::Loop(repeat) => {
            let copies: f64 = repeat.variables.iter().map(items).sum();
            copies + known_turns(repeat) * (1.0 + copies + turns(graph, &repeat.body))
        }
        _ => items(id),
    };
    nodes.iter().map(each).sum()
}

fn op_instructions(op: Op, ty: Type, to: Type, is_by_constant: bool) -> f64 {
    // A decimal is computed in 64 bits at most.
    let words = ty.words().max(to.words()).min(2) as f64;
    match op {
        Op::Div | Op::Sqrt if ty == Type::F64 => DOUBLE_DIVISION,
        Op::Exp | Op::Log | Op::Sin | Op::Cos | Op::Tan | Op::Atan2 | Op::Pow if ty == Type::F64 => DOUBLE_FUNCTION,
        Op::Cast if ty.is_float() || to.is_float() => SLOW,
        Op::Cast | Op::Not | Op::Bitcast | Op::Neg => FOLDED,
        Op::And | Op::Or if ty == Type::Bool => FOLDED,
        Op::Div | Op::Rem if ty.is_int() => words * words * if is_by_constant { SLOW } else { LONG_DIVISION },
        Op::Div | Op::Sqrt | Op::Exp | Op::Log | Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Single => SLOW,
        Op::Mul => words * words,
        Op::Add | Op::Sub | Op::Abs | Op::Min | Op::Max | Op::Select | Op::Eq | Op::Lt | Op::Le => words,
        Op::And | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => words,
        Op::Sin | Op::Cos | Op::Tan | Op::Atan2 | Op::Pow | Op::Rem | Op::Modulo => words,
        Op::LtNear | Op::LeNear | Op::Unscale => words,
    }
}
