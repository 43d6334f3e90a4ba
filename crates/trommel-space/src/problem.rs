//! Conditions and a score over a space.
//!
//! Input 0 of the graph is the loop budget, and input `1 + s` is the position of slot `s`.

use trommel_ir::{Bounds, Graph, NodeId, Type, Value};

use crate::Space;

/// The turns that the loops of one statement may take for one candidate.
pub const LOOP_BUDGET: u32 = 1 << 27;

/// The input that holds the loop budget. A back end may try a smaller one first.
pub const BUDGET_INPUT: u32 = 0;

/// A condition that every result meets.
#[derive(Clone, Debug)]
pub struct Requirement {
    /// False if the candidate is rejected. It is true where a loop ran out of turns before that was known.
    pub holds: NodeId,
    /// Where the condition stands and what it says, for messages.
    pub description: String,
}

/// What results are ranked by.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    /// An integer or an `F64`. The requirements rule out a NaN.
    pub score: NodeId,
    /// Whether more is better.
    pub maximize: bool,
}

/// A space, and the rules that keep and rank its candidates.
#[derive(Clone, Debug)]
pub struct Problem {
    /// The candidates.
    pub space: Space,
    /// The values computed from a candidate.
    pub graph: Graph,
    /// What makes a candidate a result.
    pub requirements: Vec<Requirement>,
    /// What makes a result better.
    pub objective: Option<Objective>,
    /// A `U32`: zero, or one more than the place in `overruns` of a loop that the requirements or the score need
    /// and that ran out of turns.
    pub stuck: NodeId,
    /// For each loop, the message to give if it runs out of turns.
    pub overruns: Vec<String>,
}

/// The node that holds the loop budget.
pub fn budget_input(graph: &mut Graph) -> NodeId {
    graph.input(BUDGET_INPUT, Type::U32, Bounds::int(0, LOOP_BUDGET.into()))
}

/// The node that holds the position of a slot.
pub fn slot_input(graph: &mut Graph, space: &Space, slot: usize) -> NodeId {
    let crate::Slot { least, greatest, ty, .. } = space.slots()[slot];
    graph.input(slot as u32 + 1, ty, Bounds::int(least.into(), greatest.into()))
}

/// Replaces `inputs` by those of a candidate.
pub fn load_inputs(inputs: &mut Vec<Value>, budget: u32, positions: &[u64]) {
    inputs.clear();
    inputs.push(Value::int(budget.into()));
    inputs.extend(positions.iter().map(|&position| Value::int(position.into())));
}
