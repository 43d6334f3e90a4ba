//! From a rule to what a device runs: a [`Layout`] of the space, a [`Filter`] for it, and batches of boxes.
//!
//! A [`Rule`] is a problem with its loops and dear functions made cheap. [`Plan::ranked`] lowers one for each plausible layout and orders them by cost. This crate knows nothing of
//! devices, threads or clocks; all that it is told of an engine is a [`Machine`].

mod filter;
mod layout;
mod machine;
mod plan;
mod rule;

pub use filter::{Emitter, Filter, Subject, Threshold, Truth};
pub use layout::{CHUNK, Cell, Decoder, Layout, MOST_LISTED, Shape};
pub use machine::{Kind, Machine};
pub use plan::{Batch, Job, LeafCosts, MOST_BOXES, Plan, Uneven, settle};
pub use rule::{Rule, instructions_of};
