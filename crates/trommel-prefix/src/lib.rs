//! Searching a slot at a time: backtracking and dynamic programming, both read off the plain rule.
//!
//! *Cut* `c` lies after the first `c` slots. What a prefix has computed and the rest of the rule still uses is its
//! *state*. A [`Chain`] has a vector routine for each slot, which takes a state and a position to the next state, and
//! tests all that can be told by then. A [`Walk`] follows it depth first, in the order of numbers. A [`Merger`] follows
//! it a layer at a time, and joins the prefixes whose states are equal. [`probe`] has short trials of a chain.
//!
//! This crate knows nothing of devices, clocks or goals.

mod chain;
mod merge;
mod normal;
pub mod probe;
mod stepper;
mod walk;

pub use chain::{Chain, Limit, Purpose};
pub use merge::{Keeping, Merged, Merger};
pub use stepper::Stepper;
pub use walk::Walk;
