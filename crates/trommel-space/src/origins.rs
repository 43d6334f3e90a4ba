//! How parts of a problem were written, so that a message can say why candidates were rejected.

use trommel_ir::NodeId;

use crate::Objective;

/// A part of a requirement: an operand of its `and`, or a link in its chain of comparisons.
#[derive(Clone, Debug)]
pub struct Clause {
    /// As [`Requirement::holds`](crate::Requirement::holds).
    pub holds: NodeId,
    /// Where it stands and what it says.
    pub description: String,
    /// How near a candidate comes to it, if it compares numbers without a loop.
    pub comparison: Option<Comparison>,
}

/// A clause that compares numbers.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The candidate that is best by this comes nearest.
    pub nearest: Objective,
    /// Whether both sides are numbers, and neither a fault nor a NaN.
    pub is_defined: NodeId,
    /// An `F64`: by how much a candidate misses. It is zero where the sides tie.
    pub miss: NodeId,
    /// What it asks of one side, if the other is constant.
    pub limit: Option<Limit>,
}

/// A comparison with a constant.
#[derive(Clone, Debug)]
pub struct Limit {
    /// The side that varies: an integer or an `F64`.
    pub value: NodeId,
    /// Its text.
    pub value_text: String,
    /// The constant side: an integer or an `F64`.
    pub bound: NodeId,
    /// Its text, unless it is a numeral.
    pub bound_text: Option<String>,
    /// Where the value must lie.
    pub direction: Direction,
}

/// Where a value must lie, seen from a bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The bound is a minimum.
    Above,
    /// The bound is a maximum.
    Below,
    /// The two must be equal.
    At,
}

/// An index into an array.
#[derive(Clone, Debug)]
pub struct Indexing {
    /// Where it stands and what it says. All copies that unrolling makes of it have the same.
    pub description: std::sync::Arc<str>,
    /// The length of the array.
    pub length: u128,
    /// The index, unless it lies inside a loop.
    pub index: Option<NodeId>,
}
