//! Trommel's device layer: WGSL from the IR, and an ordered stream of results.
//!
//! Open a [`Gpu`], turn a verified kernel into a [`Shader`], and run batches of it through a [`Stream`].
//! This crate knows nothing of models.

mod device;
mod error;
mod program;
mod staging;
mod stream;
mod wgsl;

pub use device::{Adapter, Capabilities, Gpu, Request, adapters};
pub use error::Error;
pub use stream::{Batch, Header, Stream, StreamShape, sort_records};
pub use wgsl::Shader;
