//! A table as a device sees it, in *shards* that each fit one binding.

use std::ops::Range;
use std::time::Duration;

use bytemuck::Pod;
use trommel_gpu::wgpu::{self, BindGroup, Buffer, BufferUsages};
use trommel_gpu::{Error, Gpu, Stopwatch};

use super::Predicate;
use crate::bucket::BUCKET;
use crate::pages::Pages;
use crate::table::{FEWEST_SLOTS, PAGE_BUCKETS, Table};

/// The buckets whose keys fill a binding at WebGPU's default limits.
const SHARD_BUCKETS: usize = (1 << 24) / BUCKET;

/// One of a table's two arrays in a shard.
struct Column {
    buffer: Buffer,
    is_shared: bool,
}

impl Column {
    #[expect(unsafe_code, reason = "the device reads memory that the set also borrows")]
    fn new<T: Pod>(gpu: &Gpu, pages: &Pages<T>, buckets: &Range<usize>) -> Column {
        let bytes = buckets.start * size_of::<T>()..buckets.end * size_of::<T>();
        // SAFETY: the buffer never leaves the mirror, whose layout binds it for reading only.
        let shared = unsafe { gpu.share_pages(&pages.mapping, bytes.clone()) };
        let copy = || gpu.buffer("table", bytes.len() / 4, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        Column { is_shared: shared.is_some(), buffer: shared.unwrap_or_else(copy) }
    }

    /// Sends buckets from this one of the shard on, unless the device reads the host's own. It gives the bytes sent.
    fn update<T: Pod>(&self, gpu: &Gpu, first: usize, buckets: &[T]) -> usize {
        if self.is_shared {
            return 0;
        }
        gpu.queue().write_buffer(&self.buffer, (first * size_of::<T>()) as u64, bytemuck::cast_slice(buckets));
        size_of_val(buckets)
    }
}

struct Shard {
    buckets: Range<usize>,
    fingerprints: Column,
    keys: Column,
    gathered: Buffer,
    count: Buffer,
    bindings: BindGroup,
}

pub(super) struct Mirror {
    /// Tells the table that it was made for from any other.
    table: std::sync::Weak<memmap2::MmapRaw>,
    shards: Vec<Shard>,
    counts: Buffer,
    stopwatch: Option<Stopwatch>,
}

impl Mirror {
    pub fn new(gpu: &Gpu, any_key: &Predicate, table: &mut Table) -> Result<Mirror, Error> {
        let layout = any_key.pipeline.get_bind_group_layout(0);
        let size = table.fingerprints.len().min(SHARD_BUCKETS);
        let shard = |first: usize| {
            let buckets = first..first + size;
            let written = BufferUsages::STORAGE | BufferUsages::COPY_SRC;
            let fingerprints = Column::new(gpu, &table.fingerprints, &buckets);
            let keys = Column::new(gpu, &table.keys, &buckets);
            let gathered = gpu.buffer("gathered", 2 * size * BUCKET, written);
            let count = gpu.buffer("count", 1, written | BufferUsages::COPY_DST);
            let bindings = gpu.bind(&layout, [&fingerprints.buffer, &keys.buffer, &gathered, &count]);
            Shard { buckets, fingerprints, keys, gathered, count, bindings }
        };
        let shards: Vec<_> = (0..table.fingerprints.len()).step_by(size).map(shard).collect();
        let counts = gpu.buffer("counts", shards.len(), BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        table.changed.fill(true);
        let table = std::sync::Arc::downgrade(&table.keys.mapping);
        gpu.check()?;
        Ok(Mirror { table, shards, counts, stopwatch: Stopwatch::new(gpu) })
    }

    pub fn mirrors(&self, table: &Table) -> bool {
        self.table.as_ptr() == std::sync::Arc::as_ptr(&table.keys.mapping)
    }

    pub fn is_shared(&self) -> bool {
        self.shards.iter().all(|shard| shard.fingerprints.is_shared && shard.keys.is_shared)
    }

    /// Sends the pages that have changed, and gives their bytes.
    pub fn update(&self, gpu: &Gpu, table: &mut Table) -> usize {
        let mut sent = 0;
        for (shard, changed) in self.shards.iter().zip(table.changed.chunks_mut(SHARD_BUCKETS / PAGE_BUCKETS)) {
            // Looking for a change without stopping at the first is vectorised.
            if !changed.iter().fold(false, |any, &page| any | page) {
                continue;
            }
            let mut first = 0;
            for run in changed.chunk_by(bool::eq) {
                let buckets = shard.buckets.start + first..shard.buckets.start + first + run.len() * PAGE_BUCKETS;
                if run[0] {
                    sent += shard.fingerprints.update(gpu, first, &table.fingerprints[buckets.clone()]);
                    sent += shard.keys.update(gpu, first, &table.keys[buckets.clone()]);
                }
                first += buckets.len();
            }
            changed.fill(false);
            // Lets the device take the upload, so that those of all the shards do not lie in host memory at once.
            gpu.queue().submit([]);
        }
        sent
    }

    /// Runs the kernel and waits for it. It replaces `parts` by each shard's buffer of keys and their number.
    pub fn gather(
        &self,
        gpu: &Gpu,
        predicate: &Predicate,
        parts: &mut Vec<(Buffer, usize)>,
    ) -> Result<Option<Duration>, Error> {
        let mut encoder = gpu.device().create_command_encoder(&Default::default());
        for shard in &self.shards {
            encoder.clear_buffer(&shard.count, 0, None);
        }
        let timestamp_writes = self.stopwatch.as_ref().map(Stopwatch::around_pass);
        let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        pass.set_pipeline(&predicate.pipeline);
        for shard in &self.shards {
            pass.set_bind_group(0, &shard.bindings, &[]);
            pass.dispatch_workgroups((shard.buckets.len() * BUCKET / FEWEST_SLOTS) as u32, 1, 1);
        }
        drop(pass);
        for (place, shard) in (0..).zip(&self.shards) {
            encoder.copy_buffer_to_buffer(&shard.count, 0, &self.counts, 4 * place, 4);
        }
        if let Some(stopwatch) = &self.stopwatch {
            stopwatch.resolve(&mut encoder);
        }
        parts.clear();
        gpu.fetch(encoder, &self.counts, self.counts.size()).read(|counts: &[u32]| {
            for (shard, &count) in self.shards.iter().zip(counts) {
                parts.push((shard.gathered.clone(), count as usize));
            }
        })?;
        self.stopwatch.as_ref().map(|stopwatch| stopwatch.read(gpu)).transpose()
    }
}
