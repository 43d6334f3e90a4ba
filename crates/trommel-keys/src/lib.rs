//! A set of `u64` keys that is quick to probe in batches and very quick to walk.
//!
//! ```
//! use trommel_keys::KeySet;
//!
//! let squares: KeySet = (0..1000).map(|n| n * n).collect();
//! let cubes: KeySet = (0..100).map(|n| n * n * n).collect();
//! assert_eq!(squares.intersection(&cubes).count(), 10);
//!
//! let mut found = [false; 3];
//! squares.contains_each(&[48, 49, 50], &mut found);
//! assert_eq!(found, [false, true, false]);
//! ```
//!
//! The leading digits of a key's hash choose a *bucket* of 16 slots, and eight more make its fingerprint. The
//! fingerprints of four buckets fill a cache line, a *group*; 0 marks an empty slot. Keys lie in an arena of their own,
//! packed at the front of their bucket. A full bucket spills into the next, and a removal pulls spilt keys back, so
//! there are no tombstones.
//!
//! A slot takes 9 bytes, and a table doubles when it is 7/8 full. The smallest has 4,096 slots, so the set suits a few
//! large collections better than many tiny ones. The hash has a random seed, but is not made to resist an attacker.
//!
//! With the `gpu` feature, a set can be attached to a device, which gathers or filters its keys: see `KeySet::attach`.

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
