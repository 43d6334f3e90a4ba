//! Going on after a GPU has failed. Batches change nothing, so those under way are simply done again.

use std::time::Duration;

use trommel_clock::Instant;
use trommel_gpu::{Error as GpuError, Gpu, Request};

use crate::{Backend, Options};

/// A GPU is opened again this often, which outlasts a driver's reset but not a model that resets it every time.
const REOPENINGS: usize = 3;
/// After working for this long, it starts with a clean record.
const LONG: Duration = Duration::from_secs(600);

/// The same device, which is taken to hang after a minute over one batch, and has the failures that tests stage.
#[cfg(feature = "gpu")]
pub fn watched(mut gpu: Gpu, tuning: crate::Tuning) -> Gpu {
    if let Some((mishap, readbacks)) = tuning.mishap {
        gpu = gpu.failing_after(mishap, readbacks);
    }
    if let Some(dispatches) = tuning.abort {
        gpu = gpu.aborting_after(dispatches);
    }
    gpu.with_patience(Duration::from_secs(60))
}

/// The failures so far.
pub struct Recovery {
    work: &'static str,
    failures: usize,
    last: Option<Instant>,
    /// One for each failure.
    pub warnings: Vec<String>,
}

impl Recovery {
    /// For a kind of work, which the warnings name.
    pub fn of(work: &'static str) -> Recovery {
        Recovery { work, failures: 0, last: None, warnings: Vec::new() }
    }

    /// The GPU to go on with in place of one that has failed, unless the CPU must take over.
    pub fn replace(&mut self, failed: &Gpu, cause: &GpuError, options: &Options) -> Option<Gpu> {
        let is_recent = self.last.replace(Instant::now()).is_some_and(|last| last.elapsed() < LONG);
        self.failures = if is_recent { self.failures + 1 } else { 1 };
        // A device of the caller's cannot be opened again, and opening a browser's would have to be waited for.
        let is_own = trommel_gpu::CAN_WAIT && matches!(options.backend, Backend::Auto | Backend::Gpu);
        let may_reopen = is_own && self.failures <= REOPENINGS;
        let request = Request { baseline: options.baseline, hardware_only: !failed.adapter().is_software };
        let reopened = if may_reopen { Gpu::open(request).ok() } else { None };
        self.warnings.push(match reopened {
            Some(_) => format!("{cause}; it has been opened again"),
            None => format!("{cause}; the {} goes on with the CPU", self.work),
        });
        reopened
    }
}
