//! Iteration: candidates take steps until they are done, and are reported in the order in which they finish.
//!
//! This crate knows nothing of ranking or pruning. It asks a search only which candidates start.

mod batch;
mod blueprint;
mod course;
mod cpu;
#[cfg_attr(not(feature = "gpu"), path = "no_gpu.rs")]
mod gpu;
mod host;
mod iteration;
mod kernel;
mod run;
mod snapshot;
mod starters;
mod step_loop;
mod transition;
mod wave;

pub use iteration::{Iteration, Standing, shader};
pub use snapshot::Snapshot;
pub use wave::Wave;
