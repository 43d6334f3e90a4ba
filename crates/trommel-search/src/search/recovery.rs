//! Going on after a GPU has failed. Batches change nothing, so those under way are simply done again.

use std::time::{Duration, Instant};

use trommel_gpu::{Error as GpuError, Gpu, Request};

use crate::{Backend, Options};

/// A GPU is opened again this often, which outlasts a driver's reset but not a model that resets it every time.
const REOPENINGS: usize = 3;
/// After working for this long, it starts with a clean record.
const LONG: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Recovery {
    failures: usize,
    last: Option<Instant>,
    pub warnings: Vec<String>,
}

impl Recovery {
    /// The GPU to go on with in place of one that has failed, unless the CPU must take over.
    pub fn replace(&mut self, failed: &Gpu, cause: &GpuError, options: &Options) -> Option<Gpu> {
        let is_recent = self.last.replace(Instant::now()).is_some_and(|last| last.elapsed() < LONG);
        self.failures = if is_recent { self.failures + 1 } else { 1 };
        // A device of the caller's cannot be opened again.
        let may_reopen = self.failures <= REOPENINGS && matches!(options.backend, Backend::Auto | Backend::Gpu);
        let request = Request { baseline: options.baseline, hardware_only: !failed.adapter().is_software };
        let reopened = if may_reopen { Gpu::open(request).ok() } else { None };
        let remedy = if reopened.is_some() { "it has been opened again" } else { "the search goes on with the CPU" };
        self.warnings.push(format!("{cause}; {remedy}"));
        reopened
    }
}
