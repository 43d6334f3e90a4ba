//! Iteration on the CPU's vector units. Rows lie in parts, each of which one thread runs and compacts in place.

use std::ops::Range;
use std::time::Instant;

use rayon::prelude::*;
use trommel_cpu::{Routine, Runner, Width};
use trommel_gpu::{Cadence, sort_records};
use trommel_ir::Type;

use crate::blueprint::Blueprint;
use crate::leg::{Leg, lengths};
use crate::starters::Starters;
use crate::step_loop::{ABSENT, StepLoop};
use trommel_search::{Error, Interrupt, Tuning};

const BUDGET: u32 = 1 << 20;
/// A batch has at least this many operations for a row, which outweigh moving the row in and out of the vectors.
const LEAST_OPERATIONS: usize = 2048;
const LARGEST_PART: usize = 4096;
/// A step that loops may take all its turns, which last some tens of milliseconds for each vector.
const LARGEST_LOOPING_PART: usize = 128;
const PARTS_PER_THREAD: usize = 16;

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
    unfinished: Option<Batch>,
    /// The most rows in a part, which cannot be interrupted.
    largest_part: usize,
    cadence: Cadence,
}

/// Some steps, and how far the parts are with them.
struct Batch {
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
    pub fn new(blueprint: &Blueprint, steps: Range<u64>, width: Width, tuning: Tuning) -> Result<Self, Error> {
        let (operations, loops) = blueprint.weight();
        let vectors = if blueprint.uses(|ty| ty.bits() == 64) { 2 } else { 4 }.min(1 + 96 / operations);
        let mut native =
            trommel_cpu::Blueprint { fixed: 2, stepped: vectors * blueprint.row_words, ..Default::default() };
        let graph = &mut native.graph;
        let [count, is_fresh] = [0, 1].map(|number| graph.word_input(number));
        let row = |vector| {
            (0..blueprint.row_words).map(|word| graph.word_input((2 + word * vectors + vector) as u32)).collect()
        };
        let (rows, unrolled) = ((0..vectors).map(row).collect::<Vec<_>>(), (96 / operations).clamp(1, 8) as u32);
        let (is_fresh, fence) = (graph.join_words(Type::Bool, &[is_fresh]), graph.word(0));
        let (outcomes, unmasked) =
            StepLoop { blueprint, unrolled, budget: BUDGET, steps: count, is_fresh, fence }.build(graph, &rows);
        let (mut words, mut firsts) = (Vec::new(), Vec::new());
        for outcome in outcomes {
            let own = words.push_mut(vec![outcome.taken, outcome.id]);
            firsts.clear();
            for variable in outcome.variables {
                firsts.push(own.len());
                own.extend(graph.to_words(variable));
            }
        }
        let fields = blueprint.record.fields.iter().flat_map(|&(own, _, ty, _)| firsts[own]..firsts[own] + ty.words());
        let (stored, recorded) = (words[0].len(), [1].into_iter().chain(fields).collect());
        (native.stored, native.unmasked) =
            ((0..stored).flat_map(|word| words.iter().map(move |own| own[word])).collect(), unmasked);
        let least = if loops == 0 { (LEAST_OPERATIONS / operations).min(256) } else { 1 };
        Ok(CpuEngine {
            routine: Routine::compile(native, width)?,
            group: vectors * width.lanes(),
            row_words: blueprint.row_words,
            stored,
            recorded,
            parts: None,
            unfinished: None,
            largest_part: if loops == 0 { LARGEST_PART } else { LARGEST_LOOPING_PART },
            cadence: Cadence::new(steps, lengths(least, usize::MAX, tuning)),
        })
    }

    fn part_length(&self, population: usize) -> usize {
        (population / (PARTS_PER_THREAD * rayon::current_num_threads()))
            .clamp(1, self.largest_part)
            .next_multiple_of(self.group)
    }

    /// The rows that have started and still run.
    pub fn population(&self) -> usize {
        self.parts.iter().flatten().map(Vec::len).sum::<usize>() / self.row_words
    }

    /// Those rows, and the steps that they have still to take.
    pub fn export(&self) -> (Vec<u32>, Range<u64>) {
        (self.parts.as_deref().unwrap_or_default().concat(), self.cadence.remaining())
    }

    fn next_batch(&mut self, population: usize) -> Option<Batch> {
        let parts = self.parts.take();
        let steps = self.cadence.next(false).filter(|_| parts.as_ref().is_none_or(|parts| !parts.is_empty()))?;
        let length = self.part_length(population);
        let unseeded = |first: usize| Part::Unseeded(first..population.min(first + length));
        Some(match parts {
            Some(parts) => Batch { steps, is_fresh: false, parts: parts.into_iter().map(Part::Waiting).collect() },
            None => Batch { steps, is_fresh: true, parts: (0..population).step_by(length).map(unseeded).collect() },
        })
    }

    /// Runs a batch, unless there is nothing more to do. After an interruption, the same call goes on.
    pub fn next(
        &mut self,
        blueprint: &Blueprint,
        starters: &Starters,
        interrupt: &Interrupt,
    ) -> Result<Option<Leg>, Error> {
        let began = Instant::now();
        let was_interrupted = self.unfinished.is_some();
        let batch = self.unfinished.take().or_else(|| self.next_batch(starters.size() as usize));
        let Some(Batch { steps, is_fresh, mut parts }) = batch else { return Ok(None) };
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
            *part = Part::Done(if is_fresh { rows.to_vec() } else { rows }, records);
            Ok(())
        };
        if let Err(error) = parts.par_iter_mut().with_max_len(4).try_for_each_init(scratch, run) {
            self.unfinished = Some(Batch { steps, is_fresh, parts });
            return Err(error);
        }
        if !was_interrupted {
            self.cadence.learn(steps.end - steps.start, began.elapsed());
        }
        let done = |part| if let Part::Done(rows, records) = part { Some((rows, records)) } else { None };
        let (parts, records): (Vec<_>, Vec<_>) = parts.into_iter().filter_map(done).unzip();
        self.parts = Some(self.regrouped(parts));
        let width = 1 + self.recorded.len();
        let records = merged(&records, width, &steps);
        Ok(Some(Leg { steps, stopped: records.len() / width, records }))
    }

    /// Cuts the rows into new parts, if they are few or the parts have thinned out.
    fn regrouped(&self, parts: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
        let population = parts.iter().map(Vec::len).sum::<usize>() / self.row_words;
        let length = self.part_length(population);
        if population >= 1 << 16 && parts.len() * length <= 16 * population {
            return parts;
        }
        parts.concat().par_chunks(length * self.row_words).map(<[_]>::to_vec).collect()
    }

    /// Keeps the rows of a part that still run, and returns the records of the others.
    fn run(&self, part: &mut Vec<u32>, steps: &Range<u64>, scratch: &mut Scratch<'_>) -> Vec<u32> {
        let Scratch { runner, input, output } = scratch;
        let CpuEngine { group, row_words, stored, .. } = *self;
        let (rows, count) = (part.len() / row_words, (steps.end - steps.start) as u32);
        input.resize(rows.next_multiple_of(group) * row_words, 0);
        output.resize(rows.next_multiple_of(group) * stored, 0);
        for (rows, vectors) in part.chunks(group * row_words).zip(input.chunks_mut(group * row_words)) {
            vectors[..group].fill(ABSENT);
            for (word, vector) in vectors.chunks_mut(group).enumerate() {
                vector.iter_mut().zip(rows.chunks(row_words)).for_each(|(lane, row)| *lane = row[word]);
            }
        }
        runner.run(rows.div_ceil(group), input, output);
        let (mut records, mut kept) = (Vec::new(), 0);
        let lanes = output.chunks(group * stored).flat_map(|vectors| (0..group).map(move |lane| &vectors[lane..]));
        for (row, words) in lanes.take(rows).enumerate() {
            if words[0] < count {
                records.push(steps.start as u32 + words[0]);
                records.extend(self.recorded.iter().map(|word| words[word * group]));
                continue;
            }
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
    let (words, length) = (lists.iter().map(Vec::len).sum(), (steps.end - steps.start) as usize);
    if length > words {
        let mut records = lists.concat();
        sort_records(&mut records, width);
        return records;
    }
    let (mut places, mut sorted) = (vec![0; length], vec![0; words]);
    let records =
        || lists.iter().flat_map(|list| list.chunks_exact(width)).map(|it| ((it[0] - steps.start as u32) as usize, it));
    records().for_each(|(step, _)| places[step] += width);
    places.iter_mut().fold(0, |start, place| start + std::mem::replace(place, start));
    for (step, record) in records() {
        sorted[places[step]..].iter_mut().zip(record).for_each(|(to, &word)| *to = word);
        places[step] += width;
    }
    sorted
}
