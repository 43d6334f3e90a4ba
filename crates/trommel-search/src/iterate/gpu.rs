//! Iteration on a GPU. Rows stay on the device, in *shards* that each fit one binding.
//!
//! A shard has two pens for its rows. A batch reads one, and appends the rows that still run to the other, so they
//! are always packed. Those that stop go to the shard's log, which has a place for every one of them.

use std::ops::Range;

use rayon::prelude::*;
use trommel_gpu::wgpu::{BindGroup, Buffer, BufferUsages, CommandEncoder};
use trommel_gpu::{Cadence, Capabilities, Feed, Gpu, Header, Program, Shader, Stream, StreamShape};
use trommel_ir::{Access, Builtin, KernelBuilder, MemoryId, NodeId, Op, Type};

use super::blueprint::Blueprint;
use super::burst::Burst;
use super::roster::Roster;
use super::{Stage, lengths};
use crate::{Error, Tuning};

const THREADS: u32 = 128;
/// The words of a binding at WebGPU's default limits.
const BINDING_WORDS: usize = 1 << 25;
/// The word of a log's header to which the count of the pen that was filled is copied.
const RUNNING: usize = Feed::FREE;

/// The words at the start of a pen.
mod head {
    pub const COUNT: usize = 0;
    /// Whether its rows have yet to start. Their ids then count up from the next word.
    pub const IS_FRESH: usize = 1;
    pub const FIRST_ID: usize = 2;
    /// A zero that the driver cannot know of.
    pub const ZERO: usize = 3;
    pub const WORDS: usize = 4;
}

/// The loop turns that one statement may take, and those of a thread in a batch.
fn turn_limits(is_software: bool) -> (u32, usize) {
    // Mesa's software GPU silently ends a thread's loops after 65,535 turns in all.
    if is_software { (1000, 30_000) } else { (1 << 14, 1 << 22) }
}

/// The rows to start from.
pub(super) enum Rows<'a> {
    Fresh(&'a Roster),
    Running(&'a [u32]),
}

#[expect(unsafe_code, reason = "wgpu's checks slow the loop of steps")]
pub(super) fn shader(blueprint: &Blueprint, capabilities: Capabilities, is_software: bool) -> Result<Shader, Error> {
    let mut kernel = KernelBuilder::new(THREADS);
    let memories = [("log", Access::Atomic), ("before", Access::ReadOnly), ("after", Access::Atomic)];
    let [log, before, after] = memories.map(|(name, access)| kernel.memory(name, access));
    let (group, local) = (kernel.builtin(Builtin::Workgroup), kernel.builtin(Builtin::Thread));
    let thread = kernel.scale_and_add(group, THREADS.into(), local);
    let [count, is_fresh, first_id, zero] = [head::COUNT, head::IS_FRESH, head::FIRST_ID, head::ZERO].map(|place| {
        let place = kernel.word(place as u32);
        kernel.load(before, place)
    });
    let has_row = kernel.binary(Op::Lt, thread, count);
    kernel.when(has_row, |kernel| {
        let [first_step, steps] = [Feed::FIRST_STEP, Feed::STEPS].map(|place| {
            let place = kernel.word(place as u32);
            kernel.read(log, place)[0]
        });
        let indices = places(kernel, head::WORDS, thread, blueprint.row_words);
        let mut row: Vec<_> = indices.into_iter().map(|index| kernel.load(before, index)).collect();
        let (is_fresh, fresh_id) =
            (kernel.join_words(Type::Bool, &[is_fresh]), kernel.binary(Op::Add, first_id, thread));
        row[0] = kernel.select(is_fresh, fresh_id, row[0]);

        let is_emulated = !capabilities.float64 && blueprint.uses(|ty| ty == Type::F64);
        let unrolled = if is_emulated { 1 } else { (384 / blueprint.weight().0).clamp(1, 32) as u32 };
        let (budget, fence) = (turn_limits(is_software).0, if capabilities.float64 { zero } else { kernel.word(0) });
        let burst = Burst { blueprint, unrolled, budget, steps, is_fresh, fence };
        let outcome = burst.build(kernel, std::slice::from_ref(&row)).0.remove(0);
        let words: Vec<_> = outcome.variables.iter().map(|&variable| kernel.to_words(variable)).collect();
        let has_stopped = kernel.binary(Op::Lt, outcome.taken, steps);
        kernel.when(has_stopped, |kernel| {
            let head = [kernel.binary(Op::Add, first_step, outcome.taken), outcome.id];
            let fields = blueprint.record.fields.iter().flat_map(|&(own, ..)| words[own].clone());
            append(kernel, log, Header::WORDS, &head.into_iter().chain(fields).collect::<Vec<_>>());
        });
        let goes_on = kernel.not(has_stopped);
        row[1..].iter_mut().zip(words.concat()).for_each(|(old, new)| *old = new);
        kernel.when(goes_on, |kernel| append(kernel, after, head::WORDS, &row));
    });
    let shader = Shader::generate(&kernel.finish().verify()?, capabilities)?;
    // SAFETY: 1. The loop of steps counts down from a word, and a model's loops end with their budget of turns.
    // 2. A rule for lanes declares no bounds for its variables and givens. 3. Every memory is read-only or atomic.
    Ok(unsafe { shader.without_checks() })
}

/// The indices of the words of an item, in a memory whose items follow a head.
fn places(kernel: &mut KernelBuilder, head: usize, item: NodeId, words: usize) -> Vec<NodeId> {
    let start = kernel.with_int(Op::Mul, item, words as i128);
    (head..head + words).map(|offset| kernel.with_int(Op::Add, start, offset as i128)).collect()
}

/// Adds an item to a memory whose first word counts them.
fn append(kernel: &mut KernelBuilder, memory: MemoryId, head: usize, words: &[NodeId]) {
    let (count, one) = (kernel.word(0), kernel.word(1));
    let item = kernel.atomic_add(memory, count, one);
    places(kernel, head, item, words.len())
        .into_iter()
        .zip(words)
        .for_each(|(at, &word)| kernel.write(memory, at, &[word]));
}

struct Shard {
    population: u32,
    log: Buffer,
    /// The pen that the next batch fills comes first, as do the bindings for that.
    pens: [(Buffer, BindGroup); 2],
}

impl Shard {
    fn encode(&mut self, encoder: &mut CommandEncoder, program: &Program, header: &Header) {
        let (pen, bindings) = &self.pens[0];
        let at_most = self.population.saturating_sub(header.word(Header::COUNT));
        if at_most > 0 {
            encoder.clear_buffer(pen, 0, Some(4 * head::WORDS as u64));
            program.dispatch(encoder, bindings, at_most.div_ceil(THREADS));
            encoder.copy_buffer_to_buffer(pen, 4 * head::COUNT as u64, &self.log, 4 * RUNNING as u64, 4);
            self.pens.swap(0, 1);
        }
    }
}

/// Writes the rows with these ids, or at these places, to a pen.
fn fill(gpu: &Gpu, pen: &Buffer, blueprint: &Blueprint, rows: &Rows<'_>, own: Range<usize>) {
    let write =
        |word: usize, words: &[u32]| gpu.queue().write_buffer(pen, 4 * word as u64, bytemuck::cast_slice(words));
    let width = blueprint.row_words;
    write(0, &[own.len() as u32, matches!(rows, Rows::Fresh(_)).into(), own.start as u32]);
    match rows {
        Rows::Running(rows) => write(head::WORDS, &rows[own.start * width..own.end * width]),
        Rows::Fresh(roster) if blueprint.stores_any() => {
            const PART: usize = 4096;
            let mut words = vec![0; own.len() * width];
            let parts = words.par_chunks_mut(PART * width).enumerate();
            parts.for_each(|(part, rows)| blueprint.seed(roster, (own.start + part * PART) as u32, rows));
            write(head::WORDS, &words);
        }
        Rows::Fresh(_) => {}
    }
    // Lets the device take the upload, so that those of all the shards do not lie in host memory at once.
    gpu.queue().submit([]);
}

pub(super) struct GpuEngine {
    feed: Feed,
    population: usize,
    stopped: usize,
}

impl GpuEngine {
    /// Starts on at least one row. If it `only_counts`, the stages hold no records.
    pub fn new(
        gpu: &Gpu,
        blueprint: &Blueprint,
        rows: &Rows<'_>,
        steps: Range<u64>,
        only_counts: bool,
        tuning: Tuning,
    ) -> Result<Self, Error> {
        let (adapter, width) = (gpu.adapter(), blueprint.row_words);
        let capabilities =
            if blueprint.uses(|ty| ty == Type::F64) { gpu.exact_capabilities() } else { adapter.capabilities };
        let program = Program::compile(gpu, &shader(blueprint, capabilities, adapter.is_software)?)?;
        let population = match rows {
            Rows::Fresh(roster) => roster.size() as usize,
            Rows::Running(rows) => rows.len() / width,
        };
        let largest = ((BINDING_WORDS - Header::WORDS) / width.max(blueprint.record.words)) as u128;
        let size = population.div_ceil(population.div_ceil(largest.min(tuning.most_candidates).max(1) as usize));
        let parts: Vec<_> = (0..population).step_by(size).map(|first| first..population.min(first + size)).collect();
        let shape = StreamShape::new(blueprint.record.words, parts.iter().map(Range::len).collect());
        let staging_words = tuning.staging_bytes.map_or(shape.staging_words, |bytes| bytes / 4);
        let stream = Stream::new(gpu, StreamShape { staging_words, only_counts, ..shape })?;
        let shard = |(own, log): (Range<usize>, &Buffer)| {
            let usage = BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
            let (pens, population) =
                ([(); 2].map(|()| gpu.buffer("pen", head::WORDS + own.len() * width, usage)), own.len());
            fill(gpu, &pens[1], blueprint, rows, own);
            let pens = [0, 1].map(|to| (pens[to].clone(), program.bind(gpu, &[log, &pens[1 - to], &pens[to]])));
            gpu.check().map(|()| Shard { population: population as u32, log: log.clone(), pens })
        };
        let mut shards = parts.into_iter().zip(stream.logs()).map(shard).collect::<Result<Vec<_>, _>>()?;
        let ((_, loops), (budget, turns)) = (blueprint.weight(), turn_limits(adapter.is_software));
        let cadence = Cadence::new(steps, lengths(1, turns / (1 + loops * budget as usize), tuning));
        let feed = Feed::start(stream, cadence, move |encoder, headers| {
            shards.iter_mut().zip(headers).for_each(|(shard, header)| shard.encode(encoder, &program, header));
        });
        Ok(GpuEngine { feed, population, stopped: 0 })
    }

    /// Waits for the next batch, unless there is nothing more to do.
    pub fn next(&mut self) -> Result<Option<Stage>, Error> {
        let Some(batch) = self.feed.next().transpose()? else { return Ok(None) };
        let [stopped, running] =
            [Header::COUNT, RUNNING].map(|word| batch.headers.iter().map(|it| it.word(word) as usize).sum::<usize>());
        if stopped + running != self.population {
            let account = format!("it accounts for {} of {} candidates", stopped + running, self.population);
            return Err(trommel_gpu::Error::Device(account).into());
        }
        Ok(Some(Stage {
            steps: batch.tag,
            records: batch.records,
            stopped: stopped - std::mem::replace(&mut self.stopped, stopped),
        }))
    }
}
