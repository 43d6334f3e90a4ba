#![doc = include_str!("../README.md")]

mod data;
mod document;
mod element;
mod emit;
mod error;
mod format;
mod limits;
mod lower;
mod pipeline;
mod plan;
mod runtime;
mod standalone;
mod types;

pub use document::{Document, Input};
pub use element::Element;
pub use error::{Error, Fault, FaultKind};
pub use runtime::{Backend, Contents, Image, Options, Program};
/// Values of a document's types are given and taken as JSON.
pub use serde_json::Value as Json;
#[cfg(feature = "gpu")]
pub use trommel_gpu::Gpu;
