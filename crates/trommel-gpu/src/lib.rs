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
#![cfg_attr(not(feature = "device"), allow(dead_code, reason = "some parts of a shader serve only a device"))]

mod adapter;
mod batch;
mod cadence;
#[cfg_attr(not(feature = "device"), path = "no_device.rs")]
mod device;
mod error;
mod wgsl;

pub use adapter::{Adapter, Capabilities, Request, quieting_variable};
pub use batch::{Batch, Header, sort_records};
pub use cadence::Cadence;
#[cfg(all(feature = "device", target_family = "wasm"))]
pub use device::system as browser;
#[cfg(feature = "device")]
pub use device::{DispatchShape, Dispatcher, Feed, Program, Readback, Stopwatch, Stream, StreamShape, Target};
pub use device::{Gpu, adapters};
pub use error::{Error, Mishap};
/// The version of wgpu that this crate's types come from.
#[cfg(feature = "device")]
pub use wgpu;
pub use wgsl::Shader;

/// Whether a thread can sleep until a device has done its work. In a browser, the work arrives only once the caller has
/// gone back to the event loop.
#[doc(hidden)]
pub const CAN_WAIT: bool = cfg!(not(target_family = "wasm"));
