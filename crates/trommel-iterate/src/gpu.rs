//! Iteration on a GPU. Rows stay on the device, in *shards* that each fit one binding.
//!
//! A shard has two buffers for its rows. A batch reads one, and appends the rows that still run to the other, so they
//! are always packed. Those that stop go to the shard's log, which has a place for every one of them.

use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use rayon::prelude::*;
use trommel_gpu::wgpu::{BindGroup, Buffer, BufferUsages, CommandEncoder};
use trommel_gpu::{CAN_WAIT, Cadence, Feed, Gpu, Header, Program, Stream, StreamShape};
use trommel_ir::Type;
use trommel_search::recovery::watched;
use trommel_search::{Error, Tuning};

use crate::batch::{BatchOutput, batch_lengths};
use crate::blueprint::{Blueprint, SEEDED_ROWS};
use crate::kernel::{THREADS, TurnLimits, head, shader};
use crate::starters::Rows;

/// The words of a binding at WebGPU's default limits.
const BINDING_WORDS: usize = 1 << 25;
/// The word of a log's header to which the count of the buffer that was filled is copied.
const RUNNING: usize = Feed::FREE;

struct Shard {
    population: u32,
    log: Buffer,
    /// The buffer that the next batch fills comes first, as do the bindings for that.
    buffers: [(Buffer, BindGroup); 2],
}

/// A copy of the running rows for the host. The feed runs ahead of its reader, and so makes it some batches after it is
/// asked for.
enum RowCopy {
    Unwanted,
    Wanted,
    /// The batches after which it was made, and a buffer for each shard that may have had rows.
    Made(usize, Vec<Buffer>),
}

impl Shard {
    /// The header is a few batches old, so more rows may have stopped.
    fn most_running(&self, header: &Header) -> u32 {
        self.population.saturating_sub(header.word(Header::COUNT))
    }

    /// Copies the buffer that the last batch filled to one that the host can read.
    fn copy(&self, gpu: &Gpu, encoder: &mut CommandEncoder, header: &Header, row_words: usize) -> Option<Buffer> {
        let rows = Some(self.most_running(header) as usize).filter(|&rows| rows > 0)?;
        let copy =
            gpu.buffer("copy of rows", head::WORDS + rows * row_words, BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        encoder.copy_buffer_to_buffer(&self.buffers[1].0, 0, &copy, 0, copy.size());
        Some(copy)
    }

    fn encode(&mut self, encoder: &mut CommandEncoder, program: &Program, header: &Header) {
        let (buffer, bindings) = &self.buffers[0];
        // The kernel's spare threads do nothing.
        let at_most = self.most_running(header);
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
    gpu: Gpu,
    feed: Feed,
    row_words: usize,
    population: usize,
    stopped: usize,
    /// Those that the feed has given.
    batches: usize,
    copy: Arc<Mutex<RowCopy>>,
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
        let gpu = &watched(gpu.clone(), tuning);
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
        let copy = Arc::new(Mutex::new(RowCopy::Unwanted));
        let (feeds_gpu, feeds_copy, mut batches) = (gpu.clone(), copy.clone(), 0);
        let feed = Feed::start(stream, cadence, move |encoder, headers| {
            for (shard, header) in shards.iter_mut().zip(headers) {
                shard.encode(encoder, &program, header);
            }
            batches += 1;
            let mut copy = feeds_copy.lock().expect("no holder panics");
            if let RowCopy::Wanted = *copy {
                let copy_shard = |(shard, header): (&Shard, _)| shard.copy(&feeds_gpu, encoder, header, width);
                *copy = RowCopy::Made(batches, shards.iter().zip(headers).filter_map(copy_shard).collect());
            }
        });
        Ok(GpuEngine { gpu: gpu.clone(), feed, row_words: width, population, stopped: 0, batches: 0, copy })
    }

    /// The rows that ran on after the last batch, in any order, if they were copied then. If not, it asks for a copy.
    /// A browser cannot wait for one, so a run that loses its GPU there starts again from its first step.
    pub fn export(&mut self) -> Result<Option<Vec<u32>>, Error> {
        if !CAN_WAIT {
            return Ok(None);
        }
        let mut copy = self.copy.lock().expect("no holder panics");
        let buffers = match &mut *copy {
            RowCopy::Made(batches, _) if *batches > self.batches => return Ok(None),
            RowCopy::Made(batches, buffers) if *batches == self.batches => std::mem::take(buffers),
            RowCopy::Unwanted | RowCopy::Wanted | RowCopy::Made(..) => {
                *copy = RowCopy::Wanted;
                return Ok(None);
            }
        };
        *copy = RowCopy::Unwanted;
        drop(copy);
        let mut rows = Vec::new();
        for buffer in buffers {
            let encoder = self.gpu.device().create_command_encoder(&Default::default());
            self.gpu.fetch(encoder, &buffer, buffer.size()).read(|words: &[u32]| {
                rows.extend(words[head::WORDS..].iter().take(words[head::COUNT] as usize * self.row_words));
            })?;
        }
        self.account_for(self.stopped + rows.len() / self.row_words)?;
        Ok(Some(rows))
    }

    /// A driver that cuts a dispatch short reports nothing, but rows then go missing.
    fn account_for(&self, candidates: usize) -> Result<(), Error> {
        if candidates == self.population {
            return Ok(());
        }
        Err(trommel_gpu::Error::Device(format!("it accounts for {candidates} of {} candidates", self.population))
            .into())
    }

    /// The next batch, unless there is nothing more to do. It waits for that where it can.
    pub fn next(&mut self) -> Result<Poll<Option<BatchOutput>>, Error> {
        let Poll::Ready(item) = self.feed.wait() else { return Ok(Poll::Pending) };
        let Some(batch) = item.transpose()? else { return Ok(Poll::Ready(None)) };
        let total = |word| batch.headers.iter().map(|header| header.word(word) as usize).sum::<usize>();
        let stopped = total(Header::COUNT);
        self.account_for(stopped + total(RUNNING))?;
        self.batches += 1;
        let stopped_before = std::mem::replace(&mut self.stopped, stopped);
        let output = BatchOutput { steps: batch.tag, records: batch.records, stopped: stopped - stopped_before };
        Ok(Poll::Ready(Some(output)))
    }
}
