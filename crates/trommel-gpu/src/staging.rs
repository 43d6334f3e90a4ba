//! Reading device memory back through a staging buffer.

use std::sync::{Arc, OnceLock};

use wgpu::BufferUsages;

use crate::{Error, Gpu};

#[derive(Debug)]
pub(crate) struct Staging {
    buffer: wgpu::Buffer,
}

/// A copy on its way to a staging buffer.
#[derive(Debug)]
pub(crate) struct Readback {
    buffer: wgpu::Buffer,
    bytes: u64,
    submission: Option<wgpu::SubmissionIndex>,
    mapped: Arc<OnceLock<Result<(), wgpu::BufferAsyncError>>>,
}

impl Staging {
    pub fn new(gpu: &Gpu, words: usize) -> Staging {
        Staging { buffer: gpu.buffer("staging", words, BufferUsages::MAP_READ | BufferUsages::COPY_DST) }
    }

    /// Submits the encoder's work, followed by copies of these stretches of words, one after another.
    pub fn fetch(
        &self,
        gpu: &Gpu,
        mut encoder: wgpu::CommandEncoder,
        source: &wgpu::Buffer,
        stretches: &[std::ops::Range<usize>],
    ) -> Readback {
        let mut bytes = 0;
        for stretch in stretches {
            encoder.copy_buffer_to_buffer(
                source,
                4 * stretch.start as u64,
                &self.buffer,
                bytes,
                4 * stretch.len() as u64,
            );
            bytes += 4 * stretch.len() as u64;
        }
        let (submission, mapped) = (gpu.queue.submit([encoder.finish()]), Arc::new(OnceLock::new()));
        let outcome = mapped.clone();
        self.buffer.map_async(wgpu::MapMode::Read, ..bytes, move |result| {
            outcome.get_or_init(|| result);
        });
        Readback { buffer: self.buffer.clone(), bytes, submission, mapped }
    }
}

impl Readback {
    /// Waits for the words, shows them to `reader`, and frees the staging buffer.
    pub fn read<T>(self, gpu: &Gpu, reader: impl FnOnce(&[u32]) -> Result<T, Error>) -> Result<T, Error> {
        // Another thread that polls the same device may be the one to run the callback.
        while self.mapped.get().is_none() {
            gpu.check()?;
            let wait = wgpu::PollType::Wait { submission_index: self.submission.clone(), timeout: None };
            gpu.device.poll(wait).map_err(|cause| gpu.explain(cause))?;
        }
        gpu.check()?;
        self.mapped.wait().clone().map_err(|cause| gpu.explain(cause))?;
        let view = self.buffer.get_mapped_range(..self.bytes).map_err(|cause| gpu.explain(cause))?;
        let read = reader(bytemuck::cast_slice(&view));
        drop(view);
        self.buffer.unmap();
        read
    }
}
