//! Ruling out parts of a space by bounds, without changing the answer.
//!
//! A [`Bounder`](bounder::Bounder) judges a region, which has a set of positions for each slot. It uses the IR's own
//! intervals, and a linear relaxation in which the requirements have Lagrange multipliers. Two searches use it:
//!
//! - the [`Tree`] splits regions in any way and visits the most promising first, for the best results or a count;
//! - [`Stretches`] splits them by number, so that what is left can be swept in order by any engine.

mod assignment;
mod bounder;
mod branching;
mod dominance;
mod intervals;
mod ratio;
mod reference_point;
mod region;
mod relaxation;
mod rule;
mod stretches;
mod tree;

pub(crate) use stretches::{Fate, Stretches};
pub(crate) use tree::{Frontier, Tree};
