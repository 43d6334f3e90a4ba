//! Waiting for a buffer that the host may read.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytemuck::Pod;

use crate::{Error, Gpu, Mishap};

/// The start of a `MAP_READ` buffer, on its way to the host.
#[derive(Debug)]
#[must_use = "the buffer stays mapped until it is read"]
pub struct Readback {
    pub(super) gpu: Gpu,
    pub(crate) buffer: wgpu::Buffer,
    bytes: u64,
    mishap: Option<Mishap>,
    pub(super) submission: Option<wgpu::SubmissionIndex>,
    mapped: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
    /// It is closed once that is known. A thread that can sleep polls the device instead.
    #[cfg(target_family = "wasm")]
    pub(super) arrival: async_channel::Receiver<()>,
}

impl Gpu {
    /// Submits an encoder's work, and asks for the first `bytes` of a buffer once that is done.
    pub fn fetch(&self, encoder: wgpu::CommandEncoder, buffer: &wgpu::Buffer, bytes: u64) -> Readback {
        self.map(self.queue.submit([encoder.finish()]), buffer, bytes)
    }

    pub(crate) fn map(&self, submission: Option<wgpu::SubmissionIndex>, buffer: &wgpu::Buffer, bytes: u64) -> Readback {
        let mapped = Arc::new(OnceLock::new());
        let outcome = mapped.clone();
        #[cfg(target_family = "wasm")]
        let (announcer, arrival) = async_channel::bounded(1);
        buffer.map_async(wgpu::MapMode::Read, ..bytes, move |result| {
            outcome.get_or_init(|| result);
            #[cfg(target_family = "wasm")]
            announcer.close();
        });
        Readback {
            gpu: self.clone(),
            buffer: buffer.clone(),
            bytes,
            mishap: self.staged.next_mishap(),
            submission,
            mapped,
            #[cfg(target_family = "wasm")]
            arrival,
        }
    }
}

impl Readback {
    /// Sleeps for at most `limit`, and says whether reading would no longer have to wait for the device.
    pub(crate) fn arrives_within(&self, limit: Duration) -> bool {
        // Reading reports any other failure.
        self.gpu.check().is_err() || super::system::arrives_within(self, limit)
    }

    /// Sleeps until the bytes have come, and says whether they had not come already.
    pub(crate) fn wait(&self) -> Result<bool, Error> {
        let gpu = &self.gpu;
        let hung = || Error::Hung(gpu.patience.unwrap_or_default());
        match self.mishap {
            Some(Mishap::Loss) => return Err(Error::Lost("that was staged".to_owned())),
            Some(Mishap::Hang) => return Err(hung()),
            Some(Mishap::Zeros) | None => {}
        }
        let explain = |cause| if let wgpu::PollError::Timeout = cause { hung() } else { gpu.explain(cause) };
        let poll = |how| gpu.check().and_then(|()| gpu.device.poll(how).map_err(explain));
        if self.mapped.get().is_none() {
            // Work that has ended is noticed only in a poll.
            poll(wgpu::PollType::Poll)?;
        }
        let waits = self.mapped.get().is_none();
        // Another thread that polls the same device may be the one to run the callback.
        while self.mapped.get().is_none() {
            poll(wgpu::PollType::Wait { submission_index: self.submission.clone(), timeout: gpu.patience })?;
        }
        gpu.check()?;
        self.mapped.wait().clone().map(|()| waits).map_err(|cause| gpu.explain(cause))
    }

    /// Waits for the bytes, shows them to `reader`, and frees the buffer for the device.
    pub fn read<Item: Pod, T>(self, reader: impl FnOnce(&[Item]) -> T) -> Result<T, Error> {
        self.wait()?;
        let view = self.buffer.get_mapped_range(..self.bytes).map_err(|cause| self.gpu.explain(cause))?;
        let items = bytemuck::cast_slice(&view);
        let is_zeroed = self.mishap == Some(Mishap::Zeros);
        let result = if is_zeroed { reader(&vec![Item::zeroed(); items.len()]) } else { reader(items) };
        drop(view);
        self.buffer.unmap();
        Ok(result)
    }
}
