//! Timing a pass by the device's own clock.

use std::time::Duration;

use wgpu::BufferUsages;

use crate::{Error, Gpu};

/// Two timestamps, and the buffers that bring them to the host.
#[derive(Debug)]
pub struct Stopwatch {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    staging: wgpu::Buffer,
}

impl Stopwatch {
    /// One for a device that has timestamps.
    pub fn new(gpu: &Gpu) -> Option<Stopwatch> {
        let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| Stopwatch {
            queries: gpu.device.create_query_set(&queries),
            resolved: gpu.buffer("timestamps", 4, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC),
            staging: gpu.buffer("timestamps", 4, BufferUsages::MAP_READ | BufferUsages::COPY_DST),
        })
    }

    /// What makes a compute pass the one that is timed.
    pub fn around_pass(&self) -> wgpu::ComputePassTimestampWrites<'_> {
        wgpu::ComputePassTimestampWrites {
            query_set: &self.queries,
            beginning_of_pass_write_index: Some(0),
            end_of_pass_write_index: Some(1),
        }
    }

    /// Records the copying of the time, after the pass.
    pub fn resolve(&self, encoder: &mut wgpu::CommandEncoder) {
        encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
        encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.staging, 0, None);
    }

    /// The time of the pass, which must have been submitted.
    pub fn read(&self, gpu: &Gpu) -> Result<Duration, Error> {
        let ticks = gpu.map(None, &self.staging, 16).read(|stamps: &[u64]| stamps[1].saturating_sub(stamps[0]))?;
        Ok(Duration::from_nanos((ticks as f64 * f64::from(gpu.queue.get_timestamp_period())) as u64))
    }
}
