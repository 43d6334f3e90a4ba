//! Trommel's device layer: WGSL from the IR, and an ordered stream of results.
//!
//! Workgroups finish in any order, so what they append is jumbled. A [`Stream`] gives it back in batches that are
//! whole, sorted and in their turn, while the device goes on working. It takes any wgpu work, on a [`Gpu`] that you
//! [open](Gpu::open) or [bring](Gpu::adopt). Two drivers run one for you:
//!
//! - a [`Feed`], for items that take steps until they are done, with a kernel of your own;
//! - a [`Dispatcher`], for batches of [`Shader`]s generated from the IR.
//!
//! This crate knows nothing of models.
//!
//! # A feed with a kernel of your own
//!
//! ```no_run
#![doc = include_str!("../examples/own_kernel.rs")]
//! ```

mod cadence;
mod device;
mod dispatcher;
mod doubles;
mod error;
mod feed;
#[cfg_attr(not(any(target_os = "linux", windows)), path = "no_host_pages.rs")]
mod host_pages;
mod mishap;
mod program;
mod readback;
mod stopwatch;
mod stream;
mod wgsl;

pub use cadence::Cadence;
pub use device::{Adapter, Capabilities, Gpu, Request, adapters, quieting_variable};
pub use dispatcher::{DispatchShape, Dispatcher};
pub use error::Error;
pub use feed::Feed;
pub use mishap::Mishap;
pub use program::Program;
pub use readback::Readback;
pub use stopwatch::Stopwatch;
pub use stream::{Batch, Header, Stream, StreamShape, Target, sort_records};
/// The version of wgpu that this crate's types come from.
pub use wgpu;
pub use wgsl::Shader;
