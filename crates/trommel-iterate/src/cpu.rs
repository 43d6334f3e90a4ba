//! Iteration on the CPU's vector units. Rows lie in parts, each of which one thread runs and compacts in place.

use std::ops::Range;

use rayon::prelude::*;
use trommel_clock::Instant;
use trommel_cpu::{Routine, Runner, Width};
use trommel_gpu::{Cadence, sort_records};
use trommel_ir::Type;
use trommel_search::{Error, Interrupt, Tuning};

use crate::batch::{BatchOutput, batch_lengths};
use crate::blueprint::Blueprint;
use crate::starters::{Rows, Starters};
use crate::step_loop::{ABSENT, StepLoop};

/// The turns that the loops of one statement may take in a lane. A candidate that needs more becomes a stray, since a
/// lane cannot be interrupted.
const BUDGET: u32 = 1 << 20;
/// A batch has at least this many operations for a row, which outweigh moving the row in and out of the vectors.
const LEAST_OPERATIONS: usize = 2048;
/// That never asks for more steps than this, so that the first results of a tiny model still come early.
const LONGEST_FIRST_BATCH: usize = 256;
/// A short step is repeated in the routine's loop, and run for several vectors side by side, until there are about this
/// many operations. More would hide the loop's overhead and the ops' latency better, but spill registers.
const OPERATIONS_PER_TURN: usize = 96;
const MOST_UNROLLED: usize = 8;
/// The most vectors of rows side by side. With 64-bit values it is half of this, as each takes two registers.
const MOST_VECTORS: usize = 4;
/// The most rows in a part. A larger one has less overhead, but leaves the cache and delays an interruption.
const LARGEST_PART: usize = 4096;
/// A step that loops may take all its turns, which last some tens of milliseconds for each vector.
const LARGEST_LOOPING_PART: usize = 128;
/// Parts differ in cost as their rows stop, so each thread has several, which others can steal.
const PARTS_PER_THREAD: usize = 16;
/// The most parts that a thread takes at once. They share its scratch memory, but cannot be stolen.
const PARTS_PER_TASK: usize = 4;
/// Fewer rows than this are cheap to copy, and are cut into even parts after every batch.
const FEW_ROWS: usize = 1 << 16;
/// More are copied only once their parts have shrunk by this factor.
const MOST_THINNING: usize = 16;
/// The routine's inputs that all rows share: the number of steps, and whether the rows have yet to start.
const FIXED_INPUTS: usize = 2;

pub(crate) struct CpuEngine {
    routine: Routine,
    /// The rows that the routine runs side by side, in several vectors so that it need not wait for each result.
    group: usize,
    row_words: usize,
    /// The words that the routine stores for a row: its steps, its id and its variables.
    stored: usize,
    /// Those of them that follow the step in a record.
    recorded: Vec<usize>,
    /// By rising id, once the rows have started.
    parts: Option<Vec<Vec<u32>>>,
    /// The batch that an interruption has left unfinished.
    unfinished: Option<OpenBatch>,
    /// The most rows in a part, which cannot be interrupted.
    largest_part: usize,
    cadence: Cadence,
}

/// Some steps, and how far the parts are with them.
struct OpenBatch {
    steps: Range<u64>,
    is_fresh: bool,
    parts: Vec<Part>,
}

enum Part {
    /// The ids of rows that have yet to be made. They are made just before they run, so that rows which stop at once
    /// never take up memory together.
    Unseeded(Range<usize>),
    Waiting(Vec<u32>),
    /// The rows that still run, and the records of the others.
    Done(Vec<u32>, Vec<u32>),
}

/// One thread's memory.
struct Scratch<'a> {
    runner: Runner<'a>,
    input: Vec<u32>,
    output: Vec<u32>,
}

impl CpuEngine {
    pub fn new(
        blueprint: &Blueprint,
        rows: &Rows<'_>,
        steps: Range<u64>,
        width: Width,
        tuning: Tuning,
    ) -> Result<Self, Error> {
        let operations = blueprint.operations();
        let has_loops = blueprint.loops() > 0;
        let most_vectors = if blueprint.uses(|ty| ty.bits() == 64) { MOST_VECTORS / 2 } else { MOST_VECTORS };
        let vectors = most_vectors.min(1 + OPERATIONS_PER_TURN / operations);
        let unrolled = (OPERATIONS_PER_TURN / operations).clamp(1, MOST_UNROLLED) as u32;

        // Inputs and outputs lie word by word: the first word of every row of a group, then the second, and so on.
        let stepped = vectors * blueprint.row_words;
        let mut native = trommel_cpu::Blueprint { fixed: FIXED_INPUTS, stepped, ..Default::default() };
        let graph = &mut native.graph;
        let [count, is_fresh] = [0, 1].map(|number| graph.word_input(number));
        let mut inputs_of_rows = Vec::new();
        for vector in 0..vectors {
            let inputs = (0..blueprint.row_words).map(|word| FIXED_INPUTS + word * vectors + vector);
            inputs_of_rows.push(inputs.map(|input| graph.word_input(input as u32)).collect());
        }
        let is_fresh = graph.join_words(Type::Bool, &[is_fresh]);
        // No driver rearranges this arithmetic, so the fence is a constant, which folds away.
        let fence = graph.word(0);
        let step_loop = StepLoop { blueprint, unrolled, budget: BUDGET, steps: count, is_fresh, fence };
        let (outcomes, unmasked) = step_loop.build(graph, &inputs_of_rows);

        let mut outputs = Vec::new();
        // The first word of each variable among a row's outputs, which is the same in every vector.
        let mut firsts = Vec::new();
        for outcome in outcomes {
            let mut words = vec![outcome.taken, outcome.id];
            firsts.clear();
            for variable in outcome.variables {
                firsts.push(words.len());
                words.extend(graph.to_words(variable));
            }
            outputs.push(words);
        }
        let stored = outputs[0].len();
        native.stored = (0..stored).flat_map(|word| outputs.iter().map(move |words| words[word])).collect();
        native.unmasked = unmasked;
        // The id, and then the fields.
        let mut recorded = vec![1];
        for field in &blueprint.record.fields {
            let first = firsts[field.in_transition];
            recorded.extend(first..first + field.ty.words());
        }

        let least = if has_loops { 1 } else { (LEAST_OPERATIONS / operations).min(LONGEST_FIRST_BATCH) };
        let mut engine = CpuEngine {
            routine: Routine::compile(native, width)?,
            group: vectors * width.lanes(),
            row_words: blueprint.row_words,
            stored,
            recorded,
            parts: None,
            unfinished: None,
            largest_part: if has_loops { LARGEST_LOOPING_PART } else { LARGEST_PART },
            cadence: Cadence::new(steps, batch_lengths(least, usize::MAX, tuning)),
        };
        if let Rows::Running(rows) = rows {
            engine.parts = Some(engine.cut(rows));
        }
        Ok(engine)
    }

    fn part_length(&self, population: usize) -> usize {
        let parts = PARTS_PER_THREAD * rayon::current_num_threads();
        (population / parts).clamp(1, self.largest_part).next_multiple_of(self.group)
    }

    /// The rows that have started and still run.
    pub fn population(&self) -> usize {
        self.parts.iter().flatten().map(Vec::len).sum::<usize>() / self.row_words
    }

    /// Those rows, and the steps that they have still to take.
    pub fn export(&self) -> (Vec<u32>, Range<u64>) {
        (self.parts.as_deref().unwrap_or_default().concat(), self.cadence.remaining())
    }

    fn next_batch(&mut self, population: usize) -> Option<OpenBatch> {
        let parts = self.parts.take();
        let steps = self.cadence.next(false)?;
        if parts.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        let length = self.part_length(population);
        let unseeded = |first: usize| Part::Unseeded(first..population.min(first + length));
        Some(match parts {
            Some(parts) => OpenBatch { steps, is_fresh: false, parts: parts.into_iter().map(Part::Waiting).collect() },
            None => OpenBatch { steps, is_fresh: true, parts: (0..population).step_by(length).map(unseeded).collect() },
        })
    }

    /// Runs a batch, unless there is nothing more to do. After an interruption, the same call goes on.
    pub fn next(
        &mut self,
        blueprint: &Blueprint,
        starters: &Starters,
        interrupt: &Interrupt,
    ) -> Result<Option<BatchOutput>, Error> {
        let began = Instant::now();
        let was_interrupted = self.unfinished.is_some();
        let batch = self.unfinished.take().or_else(|| self.next_batch(starters.size() as usize));
        let Some(OpenBatch { steps, is_fresh, mut parts }) = batch else { return Ok(None) };
        let scratch = || Scratch { runner: self.routine.runner(), input: Vec::new(), output: Vec::new() };
        let run = |scratch: &mut Scratch<'_>, part: &mut Part| {
            if interrupt.is_due() {
                return Err(Error::Interrupted);
            }
            let mut rows = match part {
                Part::Unseeded(ids) => {
                    let mut rows = vec![0; ids.len() * self.row_words];
                    blueprint.seed(starters, ids.start as u32, &mut rows);
                    rows
                }
                Part::Waiting(rows) => std::mem::take(rows),
                Part::Done(..) => return Ok(()),
            };
            scratch.runner.fix(&[(steps.end - steps.start) as u32, is_fresh.into()]);
            let records = self.run(&mut rows, &steps, scratch);
            // Many rows may stop in their first batch, and a copy gives their memory back.
            *part = Part::Done(if is_fresh { rows.to_vec() } else { rows }, records);
            Ok(())
        };
        if let Err(error) = parts.par_iter_mut().with_max_len(PARTS_PER_TASK).try_for_each_init(scratch, run) {
            self.unfinished = Some(OpenBatch { steps, is_fresh, parts });
            return Err(error);
        }
        // The time of the rest of a batch says nothing about a whole one.
        if !was_interrupted {
            self.cadence.learn(steps.end - steps.start, began.elapsed());
        }
        let done = |part| if let Part::Done(rows, records) = part { Some((rows, records)) } else { None };
        let (parts, records): (Vec<_>, Vec<_>) = parts.into_iter().filter_map(done).unzip();
        self.parts = Some(self.regrouped(parts));
        let width = 1 + self.recorded.len();
        let records = merged(&records, width, &steps);
        Ok(Some(BatchOutput { steps, stopped: records.len() / width, records }))
    }

    /// Cuts the rows into new parts, if they are few or the parts have thinned out.
    fn regrouped(&self, parts: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
        let population = parts.iter().map(Vec::len).sum::<usize>() / self.row_words;
        let length = self.part_length(population);
        if population >= FEW_ROWS && parts.len() * length <= MOST_THINNING * population {
            return parts;
        }
        self.cut(&parts.concat())
    }

    fn cut(&self, rows: &[u32]) -> Vec<Vec<u32>> {
        let length = self.part_length(rows.len() / self.row_words);
        rows.par_chunks(length * self.row_words).map(<[_]>::to_vec).collect()
    }

    /// Keeps the rows of a part that still run, and returns the records of the others.
    fn run(&self, part: &mut Vec<u32>, steps: &Range<u64>, scratch: &mut Scratch<'_>) -> Vec<u32> {
        let Scratch { runner, input, output } = scratch;
        let CpuEngine { group, row_words, stored, .. } = *self;
        let rows = part.len() / row_words;
        let count = (steps.end - steps.start) as u32;
        input.resize(rows.next_multiple_of(group) * row_words, 0);
        output.resize(rows.next_multiple_of(group) * stored, 0);
        // Each group is transposed, so that a vector holds the same word of several rows.
        for (rows, vectors) in part.chunks(group * row_words).zip(input.chunks_mut(group * row_words)) {
            vectors[..group].fill(ABSENT);
            for (word, vector) in vectors.chunks_mut(group).enumerate() {
                for (lane, row) in vector.iter_mut().zip(rows.chunks(row_words)) {
                    *lane = row[word];
                }
            }
        }
        runner.run(rows.div_ceil(group), input, output);
        let mut records = Vec::new();
        let mut kept = 0;
        let lanes = output.chunks(group * stored).flat_map(|vectors| (0..group).map(move |lane| &vectors[lane..]));
        for (row, words) in lanes.take(rows).enumerate() {
            let taken = words[0];
            if taken < count {
                records.push(steps.start as u32 + taken);
                records.extend(self.recorded.iter().map(|word| words[word * group]));
                continue;
            }
            // The id and the variables come from the routine. The givens after them only move up.
            for word in 0..row_words {
                part[kept + word] =
                    if word + 1 < stored { words[(word + 1) * group] } else { part[row * row_words + word] };
            }
            kept += row_words;
        }
        part.truncate(kept);
        records
    }
}

/// Joins lists of records that follow one another by id, and sorts them by step.
fn merged(lists: &[Vec<u32>], width: usize, steps: &Range<u64>) -> Vec<u32> {
    let words = lists.iter().map(Vec::len).sum();
    let length = (steps.end - steps.start) as usize;
    if length > words {
        // A counter for each step would cost more than comparing so few records.
        let mut records = lists.concat();
        sort_records(&mut records, width);
        return records;
    }
    // A counting sort by step. It is stable, so the records of a step stay in the order of their ids.
    let step_in_batch = |record: &[u32]| (record[0] - steps.start as u32) as usize;
    let mut places = vec![0; length];
    for list in lists {
        for record in list.chunks_exact(width) {
            places[step_in_batch(record)] += width;
        }
    }
    let mut start = 0;
    for place in &mut places {
        start += std::mem::replace(place, start);
    }
    let mut sorted = vec![0; words];
    for record in lists.iter().flat_map(|list| list.chunks_exact(width)) {
        let place = &mut places[step_in_batch(record)];
        // Records are a few words long, for which `copy_from_slice` would be a call.
        for (to, &word) in sorted[*place..].iter_mut().zip(record) {
            *to = word;
        }
        *place += width;
    }
    sorted
}
