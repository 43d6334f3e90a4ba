//! Reading device memory back through a staging buffer.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use wgpu::BufferUsages;

use crate::{Error, Gpu};

#[derive(Debug)]
pub(super) struct Staging {
    buffer: wgpu::Buffer,
}

/// A copy on its way to a staging buffer.
#[derive(Debug)]
pub(super) struct Readback {
    staging: Staging,
    bytes: u64,
    submission: Option<wgpu::SubmissionIndex>,
    mapped: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
}

impl Staging {
    pub fn new(gpu: &Gpu, words: usize) -> Staging {
        Staging { buffer: gpu.buffer("staging", words, BufferUsages::MAP_READ | BufferUsages::COPY_DST) }
    }

    /// Submits the encoder's work, followed by copies of these stretches of words, one after another.
    pub fn fetch<'a>(
        self,
        gpu: &Gpu,
        mut encoder: wgpu::CommandEncoder,
        stretches: impl Iterator<Item = (&'a wgpu::Buffer, Range<usize>)>,
    ) -> Readback {
        let mut bytes = 0;
        for (source, words) in stretches {
            encoder.copy_buffer_to_buffer(source, 4 * words.start as u64, &self.buffer, bytes, 4 * words.len() as u64);
            bytes += 4 * words.len() as u64;
        }
        let (submission, mapped) = (gpu.queue.submit([encoder.finish()]), Arc::new(OnceLock::new()));
        let outcome = mapped.clone();
        self.buffer.map_async(wgpu::MapMode::Read, ..bytes, move |result| {
            outcome.get_or_init(|| result);
        });
        Readback { staging: self, bytes, submission, mapped }
    }
}

impl Readback {
    /// Sleeps until the words have come, and says whether they had not come already.
    pub fn wait(&self, gpu: &Gpu) -> Result<bool, Error> {
        let poll = |how| gpu.check().and_then(|()| gpu.device.poll(how).map_err(|cause| gpu.explain(cause)));
        poll(wgpu::PollType::Poll)?;
        let waits = self.mapped.get().is_none();
        // Another thread that polls the same device may be the one to run the callback.
        while self.mapped.get().is_none() {
            poll(wgpu::PollType::Wait { submission_index: self.submission.clone(), timeout: None })?;
        }
        gpu.check()?;
        self.mapped.wait().clone().map(|()| waits).map_err(|cause| gpu.explain(cause))
    }

    /// Shows words that have come to `reader`, and frees the staging buffer.
    pub fn read(self, gpu: &Gpu, reader: impl FnOnce(&[u32]) -> Result<(), Error>) -> Result<Staging, Error> {
        let view = self.staging.buffer.get_mapped_range(..self.bytes).map_err(|cause| gpu.explain(cause))?;
        reader(bytemuck::cast_slice(&view))?;
        drop(view);
        self.staging.buffer.unmap();
        Ok(self.staging)
    }
}
