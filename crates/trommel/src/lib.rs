//! Trommel tries everything and keeps the few: write a rule once, and get the exact best results, or every survivor in
//! order, from any GPU or the CPU's vector units.
//!
//! Compile a [`Model`], start a [`Search`], and read its results. A model with a `state` runs as an [`Iteration`].
//! [`Settings`] also ask for a Pareto front, the best result for each row, or varied results, and a [`Team`] shares rows
//! out among [`Members`].
//!
//! ```
//! use trommel::{Datum, Goal, Model, Overrides, Search, Settings};
//!
//! let model = Model::from_text(
//!     "param budget = 10
//!      pick side[2] from 1..100
//!      require sum(side) <= budget
//!      maximize product(side)",
//!     &Overrides::default().set("budget", 12),
//! )?;
//! let mut search = Search::new(&model, &Settings::default().goal(Goal::Top(3)))?;
//! let best = search.next().expect("there is a result")?;
//! assert_eq!(best.score(), Some(Datum::Int(35)));
//! assert_eq!(best.pick("side"), Some(&[Datum::Int(5), Datum::Int(7)][..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Counting gives no results to read, only a total:
//!
//! ```
//! use trommel::{Goal, Model, Overrides, Search, Settings};
//!
//! let model = Model::from_text("pick x from 0..1000\nrequire x % 7 == 0", &Overrides::default())?;
//! let progress = Search::new(&model, &Settings::default().goal(Goal::Count))?.finish()?;
//! assert_eq!(progress.results, 143);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod checkpoint;
mod columns;
mod explain;
mod found;
mod inventory;
mod iterate;
mod palette;
pub mod plot;
mod report;
mod search;
#[doc(hidden)]
pub mod sheet;
mod team;
pub mod text;
mod unused;

pub use columns::{Column, Columns};
pub use explain::Explanation;
pub use found::Found;
pub use inventory::Inventory;
pub use iterate::Iteration;
pub use palette::Palette;
pub use search::{Search, Step, check, index_warnings, outline, plans, shaders};
pub use team::Team;
pub use trommel_cpu::{Error as CpuError, Width};
pub use trommel_gpu::{Adapter, Capabilities, Error as GpuError, Gpu, Mishap, Request, adapters, quieting_variable};
/// Shader-graph documents.
#[cfg(feature = "graph")]
pub use trommel_graph as graph;
pub use trommel_iterate::{Standing, Wave};
#[doc(hidden)]
pub use trommel_lang::{Choices, Plain, Survey};
pub use trommel_lang::{
    Datum, Diagnostic, Field, Input, InputKind, ItemType, Joined, Members, Model, Overrides, Recipe, Script, Writing,
};
pub use trommel_search::{Backend, Error, Goal, Obstacle, Precision, Processor, Progress, Settings, Snapshot, Tuning};
/// Tables, from files or from memory.
pub use trommel_table as table;
pub use trommel_team::By;
pub use unused::unused_rows;

/// Opens what runs shader graphs in the way that a search's back end would. `Auto` is a hardware GPU if there is one.
#[cfg(feature = "graph")]
pub fn graph_backend(backend: &Backend, baseline: bool) -> Result<graph::Backend, Error> {
    Ok(match backend {
        Backend::Reference => graph::Backend::Reference,
        #[cfg(feature = "cpu")]
        Backend::Cpu => graph::Backend::Cpu,
        #[cfg(not(feature = "cpu"))]
        Backend::Cpu => return Err(CpuError::Code("Trommel was built without the feature `cpu`".to_owned()).into()),
        #[cfg(not(feature = "gpu"))]
        Backend::Gpu | Backend::Device(_) | Backend::Devices(_) => return Err(GpuError::NoAdapter.into()),
        #[cfg(feature = "gpu")]
        Backend::Gpu => graph::Backend::Gpu(Gpu::open(Request { baseline, hardware_only: false })?),
        #[cfg(feature = "gpu")]
        Backend::Device(gpu) => graph::Backend::Gpu(gpu.clone()),
        #[cfg(feature = "gpu")]
        Backend::Devices(gpus) => graph::Backend::Gpu(gpus.first().ok_or(GpuError::NoAdapter)?.clone()),
        _ => graph::Backend::fastest(baseline),
    })
}
