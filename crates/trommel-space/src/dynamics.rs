//! State that changes step by step until a condition holds.

use trommel_ir::NodeId;

use crate::MOST_SLOTS;

/// The input that holds the first variable. The others follow it.
pub const FIRST_VARIABLE_INPUT: u32 = 1 + MOST_SLOTS as u32;
/// The most variables.
pub const MOST_VARIABLES: usize = 512;

/// One scalar of a candidate's state, of 64 bits at most.
#[derive(Clone, Copy, Debug)]
pub struct Variable {
    /// The input that holds it.
    pub now: NodeId,
    /// Its value before the first step, which depends on no variable.
    pub start: NodeId,
    /// Its value after the next step.
    pub next: NodeId,
    /// Whether a report needs its last value.
    pub is_reported: bool,
}

/// How the candidates of a [`Problem`](crate::Problem) that meet its requirements move, and when they stop.
#[derive(Clone, Debug)]
pub struct Dynamics {
    /// The state.
    pub variables: Vec<Variable>,
    /// Whether the candidate has finished. It is tested before each step.
    pub is_done: NodeId,
    /// Whether that test is a fault, which drops the candidate.
    pub is_faulty: NodeId,
    /// Like [`Problem::stuck`](crate::Problem::stuck), for that test.
    pub test_stuck: NodeId,
    /// The same for the step.
    pub step_stuck: NodeId,
}
