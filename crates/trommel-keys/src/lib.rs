#![doc = include_str!("../README.md")]
//!
//! ## The table
//!
//! The leading digits of a key's hash choose a *bucket* of 16 slots, and eight more make its fingerprint. The
//! fingerprints of four buckets fill a cache line, a *group*; 0 marks an empty slot. Keys lie in an arena of their own,
//! packed at the front of their bucket. A full bucket spills into the next, and a removal pulls spilt keys back, so
//! there are no tombstones.

mod algebra;
mod batch;
mod bucket;
mod frozen;
#[cfg(feature = "gpu")]
mod gpu;
mod hash;
#[cfg(target_arch = "x86_64")]
mod heads;
mod iter;
mod pages;
mod parallel;
mod scan;
mod set;
mod table;
mod traits;

pub use frozen::Frozen;
#[cfg(feature = "gpu")]
pub use gpu::{DeviceKeys, Place, Predicate, Traffic};
pub use hash::MULTIPLIERS;
pub use iter::{IntoIter, Iter, Keys};
pub use parallel::ParIter;
pub use scan::Vectors;
pub use set::KeySet;
/// The crate whose devices and errors the `gpu` feature uses.
#[cfg(feature = "gpu")]
pub use trommel_gpu;
