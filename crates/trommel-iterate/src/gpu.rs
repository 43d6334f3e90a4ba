//! Iteration on a GPU. Rows stay on the device, in *shards* that each fit one binding.
//!
//! A shard has two buffers for its rows. A batch reads one, and appends the rows that still run to the other, so they
//! are always packed. Those that stop go to the shard's log, which has a place for every one of them.

use std::ops::Range;

use rayon::prelude::*;
use trommel_gpu::wgpu::{BindGroup, Buffer, BufferUsages, CommandEncoder};
use trommel_gpu::{Cadence, Feed, Gpu, Header, Program, Stream, StreamShape};
use trommel_ir::Type;
use trommel_search::{Error, Tuning};

use crate::batch::{BatchOutput, batch_lengths};
use crate::blueprint::Blueprint;
use crate::kernel::{THREADS, TurnLimits, head, shader};
use crate::starters::Rows;

/// The words of a binding at WebGPU's default limits.
const BINDING_WORDS: usize = 1 << 25;
/// The word of a log's header to which the count of the buffer that was filled is copied.
const RUNNING: usize = Feed::FREE;
/// The rows that a thread seeds at a time: enough to outweigh its copy of the interpreter.
const SEEDED_ROWS: usize = 4096;

struct Shard {
    population: u32,
    log: Buffer,
    /// The buffer that the next batch fills comes first, as do the bindings for that.
    buffers: [(Buffer, BindGroup); 2],
}

impl Shard {
    fn encode(&mut self, encoder: &mut CommandEncoder, program: &Program, header: &Header) {
        let (buffer, bindings) = &self.buffers[0];
        // The header is a few batches old, so more rows may have stopped. The kernel's spare threads do nothing.
        let at_most = self.population.saturating_sub(header.word(Header::COUNT));
        if at_most > 0 {
            encoder.clear_buffer(buffer, 0, Some(4 * head::WORDS as u64));
            program.dispatch(encoder, bindings, at_most.div_ceil(THREADS));
            encoder.copy_buffer_to_buffer(buffer, 4 * head::COUNT as u64, &self.log, 4 * RUNNING as u64, 4);
            self.buffers.swap(0, 1);
        }
    }
}

/// Writes the rows with these ids, or at these places, to a buffer.
fn fill(gpu: &Gpu, buffer: &Buffer, blueprint: &Blueprint, rows: &Rows<'_>, own: Range<usize>) {
    let write =
        |word: usize, words: &[u32]| gpu.queue().write_buffer(buffer, 4 * word as u64, bytemuck::cast_slice(words));
    let width = blueprint.row_words;
    let is_fresh = matches!(rows, Rows::Fresh(_));
    write(head::COUNT, &[own.len() as u32, is_fresh.into(), own.start as u32]);
    match rows {
        Rows::Running(rows) => write(head::WORDS, &rows[own.start * width..own.end * width]),
        Rows::Fresh(starters) if blueprint.stores_any() => {
            let mut words = vec![0; own.len() * width];
            words.par_chunks_mut(SEEDED_ROWS * width).enumerate().for_each(|(part, rows)| {
                blueprint.seed(starters, (own.start + part * SEEDED_ROWS) as u32, rows);
            });
            write(head::WORDS, &words);
        }
        // The kernel makes such rows from their ids alone.
        Rows::Fresh(_) => {}
    }
    // Lets the device take the upload, so that those of all the shards do not lie in host memory at once.
    gpu.queue().submit([]);
}

pub(crate) struct GpuEngine {
    feed: Feed,
    population: usize,
    stopped: usize,
}

impl GpuEngine {
    /// Whether a GPU can run a blueprint without emulating doubles.
    pub fn is_native(gpu: &Gpu, blueprint: &Blueprint) -> bool {
        !blueprint.uses(|ty| ty == Type::F64) || gpu.exact_capabilities().float64
    }

    /// Starts on at least one row. If it `only_counts`, its batches give no records.
    pub fn new(
        gpu: &Gpu,
        blueprint: &Blueprint,
        rows: &Rows<'_>,
        steps: Range<u64>,
        only_counts: bool,
        tuning: Tuning,
    ) -> Result<Self, Error> {
        let adapter = gpu.adapter();
        let width = blueprint.row_words;
        let capabilities =
            if blueprint.uses(|ty| ty == Type::F64) { gpu.exact_capabilities() } else { adapter.capabilities };
        let program = Program::compile(gpu, &shader(blueprint, capabilities, adapter.is_software)?)?;
        let population = match rows {
            Rows::Fresh(starters) => starters.size() as usize,
            Rows::Running(rows) => rows.len() / width,
        };
        let largest = ((BINDING_WORDS - Header::WORDS) / width.max(blueprint.record.words)) as u128;
        // As few shards as will do, all of about one size.
        let shard_count = population.div_ceil(largest.min(tuning.most_candidates).max(1) as usize);
        let size = population.div_ceil(shard_count);
        let parts: Vec<_> = (0..population).step_by(size).map(|first| first..population.min(first + size)).collect();
        let shape = StreamShape::new(blueprint.record.words, parts.iter().map(Range::len).collect());
        let staging_words = tuning.staging_bytes.map_or(shape.staging_words, |bytes| bytes / 4);
        let stream = Stream::new(gpu, StreamShape { staging_words, only_counts, ..shape })?;
        let shard = |(own, log): (Range<usize>, &Buffer)| {
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let population = own.len() as u32;
            let buffers = [(); 2].map(|()| gpu.buffer("rows", head::WORDS + own.len() * width, usage));
            fill(gpu, &buffers[1], blueprint, rows, own);
            let bindings = |to: usize| program.bind(gpu, &[log, &buffers[1 - to], &buffers[to]]);
            let buffers = [0, 1].map(|to| (buffers[to].clone(), bindings(to)));
            gpu.check().map(|()| Shard { population, log: log.clone(), buffers })
        };
        let mut shards = parts.into_iter().zip(stream.logs()).map(shard).collect::<Result<Vec<_>, _>>()?;
        let limits = TurnLimits::new(adapter.is_software);
        let turns_per_step = 1 + blueprint.loops() * limits.per_statement as usize;
        let cadence = Cadence::new(steps, batch_lengths(1, limits.per_batch / turns_per_step, tuning));
        let feed = Feed::start(stream, cadence, move |encoder, headers| {
            for (shard, header) in shards.iter_mut().zip(headers) {
                shard.encode(encoder, &program, header);
            }
        });
        Ok(GpuEngine { feed, population, stopped: 0 })
    }

    /// Waits for the next batch, unless there is nothing more to do.
    pub fn next(&mut self) -> Result<Option<BatchOutput>, Error> {
        let Some(batch) = self.feed.next().transpose()? else { return Ok(None) };
        let total = |word| batch.headers.iter().map(|header| header.word(word) as usize).sum::<usize>();
        let stopped = total(Header::COUNT);
        let running = total(RUNNING);
        // A driver that cuts a dispatch short reports nothing, but rows then go missing.
        if stopped + running != self.population {
            let account = format!("it accounts for {} of {} candidates", stopped + running, self.population);
            return Err(trommel_gpu::Error::Device(account).into());
        }
        let stopped_before = std::mem::replace(&mut self.stopped, stopped);
        Ok(Some(BatchOutput { steps: batch.tag, records: batch.records, stopped: stopped - stopped_before }))
    }
}
