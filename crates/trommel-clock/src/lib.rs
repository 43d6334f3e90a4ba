//! The clock by which Trommel paces its work. It is the standard one, except in WebAssembly, which has none.

#[cfg(target_family = "wasm")]
mod web;

#[cfg(not(target_family = "wasm"))]
pub use std::time::Instant;

#[cfg(target_family = "wasm")]
pub use web::{Instant, catch_up, defer};
