//! Plans and runs exhaustive searches with exact answers.
//!
//! A back end sweeps the candidates of a [`Problem`](trommel_space::Problem) with a fast filter that may pass too much
//! but never too little. The reference interpreter then judges the survivors, so every back end gives the same answer.
//! An [`Iteration`] instead runs candidates until they are done.
//! This crate knows nothing of syntax or output formats; `docs/architecture.md` describes the parts.

mod choice;
mod cpu;
mod distinct;
mod error;
mod filter;
mod filtered;
mod gpu;
mod inquiry;
mod interrupt;
mod iterate;
mod judge;
mod pace;
mod plan;
mod prune;
mod ranking;
mod reference;
mod scout;
mod search;
mod settings;
mod sweep;
mod threads;

pub use choice::Processor;
pub use error::Error;
pub use inquiry::{Inquiry, Obstacle};
pub use interrupt::Interrupt;
pub use iterate::{Iteration, Standing, Wave};
pub use judge::is_result;
pub use search::{Progress, Results, Search, Snapshot, plans, shaders};
pub use settings::{Backend, Goal, Precision, Settings, Tuning};
