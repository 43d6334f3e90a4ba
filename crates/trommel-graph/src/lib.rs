//! Runs shader-graph documents in the nano-ffglify format: host logic that dispatches compute shaders and draws, over
//! buffers and textures.
//!
//! A [`Document`] is validated as it is read. A [`Program`] is one that has been compiled for a [`Backend`], with its
//! resources. All back ends run the same IR.
//!
//! ```
//! use serde_json::json;
//! use trommel_graph::{Backend, Document, Options, Program};
//!
//! let document = Document::from_json(&json!({
//!     "entryPoint": "main",
//!     "inputs": [{"id": "gain", "type": "float", "default": 1}],
//!     "resources": [{"id": "ramp", "type": "buffer", "dataType": "float", "size": {"mode": "fixed", "value": 3}}],
//!     "functions": [
//!         {"id": "main", "type": "cpu", "nodes": [{"id": "go", "op": "cmd_dispatch", "func": "fill", "threads": 3}]},
//!         {"id": "fill", "type": "shader", "nodes": [
//!             {"id": "at", "op": "builtin_get", "name": "global_invocation_id"},
//!             {"id": "level", "op": "math_mul", "a": "at.x", "b": "gain"},
//!             {"id": "put", "op": "buffer_store", "buffer": "ramp", "index": "at.x", "value": "level"}
//!         ]}
//!     ]
//! }))?;
//! let mut program = Program::new(&document, &Options::new(Backend::Cpu))?;
//! program.set_input("gain", &json!(0.5))?;
//! program.run_frame()?;
//! assert_eq!(program.read("ramp")?.data, [0.0, 0.5, 1.0]);
//! # Ok::<(), trommel_graph::Error>(())
//! ```
//!
//! To run on a wgpu device of your own, pass `Backend::Gpu(Gpu::adopt(&device, &queue))`, and take the results from
//! [`Program::texture`] and [`Program::buffer`].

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
pub use trommel_gpu::Gpu;
