//! Going on after a GPU has failed. Batches change nothing, so those under way are simply done again.

use std::time::{Duration, Instant};

use trommel_gpu::{Error as GpuError, Gpu, Request};

use super::{Phase, Search};
use crate::sweep::Swept;
use crate::{Backend, Error, Processor};

/// A GPU is opened again this often, unless it has worked for long since it last failed.
const REOPENINGS: usize = 3;
const LONG: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Recovery {
    failures: usize,
    last: Option<Instant>,
    warnings: Vec<String>,
}

impl Search<'_> {
    /// What has gone wrong and been overcome since this was last asked.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.recovery.warnings)
    }

    pub(super) fn recover(&mut self, error: Error) -> Result<Option<Swept>, Error> {
        let (Error::Gpu(cause), Processor::Gpu(_)) = (&error, &self.processor) else { return Err(error) };
        let failed = std::mem::replace(&mut self.phase, Phase::Ended);
        if let GpuError::Hung(_) = cause {
            // Closing a device waits for its work.
            std::mem::forget(failed);
        }
        let recovery = &mut self.recovery;
        let is_recent = recovery.last.replace(Instant::now()).is_some_and(|last| last.elapsed() < LONG);
        recovery.failures = if is_recent { recovery.failures + 1 } else { 1 };
        let may_reopen =
            recovery.failures <= REOPENINGS && matches!(self.settings.backend, Backend::Auto | Backend::Gpu);
        let request = Request {
            baseline: self.settings.baseline,
            hardware_only: matches!(&self.processor, Processor::Gpu(gpu) if !gpu.adapter().is_software),
        };
        let reopened = may_reopen.then(|| Gpu::open(request).ok()).flatten().map(Processor::Gpu);
        recovery.warnings.push(format!(
            "{cause}; {}",
            if reopened.is_some() { "it has been opened again" } else { "the search goes on with the CPU" }
        ));
        let on_cpu = || Processor::first(&self.settings.clone().backend(Backend::Cpu), self.threads.count());
        (self.processor, self.trial) = (reopened.map_or_else(on_cpu, Ok)?, None);
        self.start_sweep().map(|()| Some(Swept::default())).or_else(|error| self.recover(error))
    }
}
