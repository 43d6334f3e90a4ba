//! A sweep with a filter, on any engine. It cuts batches from what bounds leave, retries those that are abandoned, and
//! judges the survivors.

use std::collections::VecDeque;
use std::ops::Range;
use std::task::Poll;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_ir::Type;
use trommel_plan::Batch;
use trommel_space::{Bar, Problem, Space};

use super::pace::{INTERPRETED_RATE, Pace, Timing};
use super::stretches::{Fate, Stretches};
use super::waste::Waste;
use super::{Strategy, Stride};
use crate::Error;
use crate::collector::Collector;
use crate::engine::{Engine, Outcome, Setup};
use crate::judge::{Judge, Verdicts};
use crate::task::Task;

/// How long bounds may be computed for one batch: about what the engine takes for the one before.
const LONGEST_BOUNDING: Duration = Duration::from_millis(30);
/// Where few results are wanted, a batch aims at this many survivors for each, and at least so many in all. The bar
/// then rises before the host has scored many that it would have stopped.
const SURVIVORS_PER_RESULT: usize = 4;
const LEAST_SURVIVORS: usize = 1 << 12;
/// A box with fewer candidates than this costs more to describe than to sweep.
const SMALLEST_BOX: u128 = 4096;

/// Reads the positions of the first of some records.
fn read_record(space: &Space, records: &[u32], positions: &mut Vec<u64>) {
    let mut words = records.iter().map(|&word| u64::from(word));
    let mut word = || words.next().unwrap_or_default();
    positions.clear();
    positions
        .extend(space.slots().iter().map(|slot| if slot.ty == Type::U64 { word() << 32 | word() } else { word() }));
}

/// The numbers of a batch that is under way.
struct Pending {
    numbers: Range<u128>,
    /// The candidates that went to the engine, and the results that were counted without it.
    swept: u128,
    counted: u128,
    /// The bar that it was sent with.
    bar: Option<Bar>,
}

/// A batch that has come back, and whose survivors are being judged.
struct Arrived {
    /// Its candidates that no step has reported.
    numbers: Range<u128>,
    evaluated: u128,
    counted: u128,
    records: Vec<u32>,
    /// The place of the first record that has no verdict.
    next: usize,
    /// The verdicts that no step has reported.
    verdicts: Verdicts,
    bar: Option<Bar>,
}

pub(super) struct Sweep<'a> {
    space: &'a Space,
    setup: Setup,
    engine: Box<dyn Engine>,
    judge: Judge<'a>,
    pace: Pace,
    stretches: Option<Stretches<'a>>,
    /// The candidates that have not been submitted.
    numbers: Range<u128>,
    /// The end of the first of them that are known to need a sweep.
    to_sweep: u128,
    pending: VecDeque<Pending>,
    arrived: Option<Arrived>,
    /// When the last batch arrived, moved on by the time spent on bounds since.
    last_arrival: Instant,
    /// The time spent waiting for the engine since.
    waited: Duration,
    waste: Waste,
}

fn first_pace(space: &Space, task: &Task, setup: &Setup) -> Pace {
    let slowest_rate = if setup.plan.filter.loop_work.is_some() { INTERPRETED_RATE } else { setup.slowest_rate() };
    let filling = u128::from(setup.machine.threads) * setup.plan.cells_per_thread(space);
    let aim = |wanted: usize| wanted.saturating_mul(SURVIVORS_PER_RESULT).max(LEAST_SURVIVORS);
    // Half the room is left for a batch that has more survivors than the last.
    let survivors = task.demand.most.map_or(usize::MAX, aim).min(setup.capacity.div_ceil(2));
    Pace::new(slowest_rate, filling..=setup.most_candidates, survivors)
}

impl<'a> Sweep<'a> {
    pub fn new(problem: &'a Problem, task: &Task, setup: Setup, engine: Box<dyn Engine>) -> Self {
        let space = &problem.space;
        // A smaller box leaves most lanes idle. Tests lower this with the size of batches, so that pruning goes deep.
        let smallest_box =
            (setup.machine.idle_choices as u128 * setup.plan.layout.inner_cells(space)).max(SMALLEST_BOX);
        let shortest = smallest_box.min(task.tuning.most_candidates / 16 + 1);
        Sweep {
            space,
            pace: first_pace(space, task, &setup),
            setup,
            engine,
            judge: task.judge(problem),
            stretches: task.prunes.then(|| Stretches::new(problem, task, shortest)),
            numbers: task.numbers.clone(),
            to_sweep: if task.prunes { task.numbers.start } else { task.numbers.end },
            pending: VecDeque::new(),
            arrived: None,
            last_arrival: Instant::now(),
            waited: Duration::ZERO,
            waste: Waste::new(problem, task),
        }
    }

    /// Moves `to_sweep` on over the stretches that need a sweep, so that together they make few and large boxes. If it
    /// comes to one that needs none before it has a batch's worth or runs out of time, it returns its end and its fate.
    fn join_stretches(&mut self, bar: Option<Bar>, began: Instant) -> Option<(u128, Fate)> {
        let stretches = self.stretches.as_mut()?;
        while self.to_sweep < self.numbers.end
            && self.to_sweep - self.numbers.start < self.pace.size()
            && began.elapsed() <= LONGEST_BOUNDING
        {
            match stretches.fate_of(self.to_sweep, bar, self.pace.expected_rate()) {
                None => {}
                Some((end, Fate::Swept)) => self.to_sweep = end,
                settled @ Some((_, Fate::Dropped | Fate::Counted)) => return settled,
            }
        }
        None
    }

    /// Takes the next numbers, and returns the boxes of those that bounds do not settle.
    fn next_batch(&mut self, bar: Option<Bar>) -> Batch {
        let began = Instant::now();
        let start = self.numbers.start;
        let mut batch = Batch::new(self.pace.size(), self.setup.most_outer);
        let mut counted = 0;
        while !self.numbers.is_empty() {
            let settled = self.join_stretches(bar, began);
            let mut unswept = self.numbers.start..self.to_sweep;
            batch.fill(self.space, &self.setup.plan, &mut unswept, bar);
            self.numbers.start = unswept.start;
            // A settled stretch is passed over only if all before it has fitted the batch.
            let Some((end, fate)) = settled.filter(|_| unswept.is_empty()) else { break };
            if fate == Fate::Counted {
                counted += end - self.to_sweep;
            }
            self.numbers.start = end;
            self.to_sweep = end;
        }
        self.last_arrival += began.elapsed();
        self.pending.push_back(Pending { numbers: start..self.numbers.start, swept: batch.candidates, counted, bar });
        batch
    }

    /// Judges some records from a place on, and returns the place of the first that is left.
    fn judge(&self, records: &[u32], first: usize) -> (usize, Verdicts) {
        let space = self.space;
        let width = self.setup.record_words;
        let fetch =
            |place: usize, _, positions: &mut Vec<u64>| read_record(space, &records[place * width..], positions);
        self.judge.judge_some(first..records.len() / width, fetch)
    }

    /// Judges a batch's survivors for a moment, and reports as much of the batch as that settles.
    fn settle(&mut self, mut batch: Arrived, collector: &mut dyn Collector) -> Result<Stride, Error> {
        let began = Instant::now();
        let (next, verdicts) = self.judge(&batch.records, batch.next);
        self.waste.after_judging(next - batch.next, &verdicts, batch.bar, began.elapsed());
        batch.next = next;
        batch.verdicts.append(verdicts);
        let Range { start, end } = batch.numbers;
        let left = &batch.records[next * self.setup.record_words..];
        if left.is_empty() {
            let stride =
                Stride { covered: end - start, evaluated: batch.evaluated, counted: batch.counted, stuck: None };
            return stride.after_offering(batch.verdicts, collector);
        }
        let mut stride = Stride::default();
        // Where the counted results lie is not known, so a batch that has any is reported whole.
        if batch.counted == 0 {
            let mut positions = Vec::new();
            read_record(self.space, left, &mut positions);
            batch.numbers.start = self.space.number(&positions);
            stride.covered = batch.numbers.start - start;
            stride.evaluated = batch.evaluated.min(stride.covered);
            batch.evaluated -= stride.evaluated;
            stride = stride.after_offering(std::mem::take(&mut batch.verdicts), collector)?;
        }
        self.arrived = Some(batch);
        Ok(stride)
    }

    /// Goes back to the start of a batch that was abandoned, to take it in smaller ones.
    fn retry(&mut self, batch: &Pending, records: &[u32], collector: &mut dyn Collector) -> Result<Stride, Error> {
        let start = batch.numbers.start;
        self.numbers.start = start;
        self.pending.clear();
        if let Some(stretches) = &mut self.stretches {
            stretches.restart(start);
            self.to_sweep = start;
        }
        self.pace.split(batch.swept);
        // Any results raise the bar of a ranked search, in whatever order they come.
        if self.setup.plan.filter.threshold.is_some() {
            collector.offer(self.judge(records, 0).1)?;
        }
        Ok(Stride::default())
    }
}

impl Strategy for Sweep<'_> {
    fn wants_doubles(&self) -> bool {
        self.setup.has_singles && self.waste.is_dominant()
    }

    fn rival(&self) -> Option<u32> {
        self.setup.rival
    }

    fn advance(&mut self, collector: &mut dyn Collector, _: Duration) -> Result<Stride, Error> {
        if let Some(batch) = self.arrived.take() {
            return self.settle(batch, collector);
        }
        while self.engine.has_room() && !self.numbers.is_empty() {
            let batch = self.next_batch(collector.bar());
            if batch.jobs.is_empty() {
                break;
            }
            self.engine.submit(&self.setup, batch)?;
        }
        let Some(batch) = self.pending.pop_front() else { return Ok(Stride::default()) };
        let asked = Instant::now();
        let polled = if batch.swept == 0 { Poll::Ready(Outcome::default()) } else { self.engine.poll()? };
        self.waited += asked.elapsed();
        self.waste.after_waiting(asked.elapsed());
        let Poll::Ready(Outcome { records, is_abandoned, counted, sifted }) = polled else {
            self.pending.push_front(batch);
            return Ok(Stride::default());
        };
        let timing = Timing { elapsed: self.last_arrival.elapsed(), waited: std::mem::take(&mut self.waited) };
        self.last_arrival = Instant::now();
        if is_abandoned {
            return self.retry(&batch, &records, collector);
        }
        let evaluated = if self.setup.plan.sift.is_some() { batch.swept.min(sifted.into()) } else { batch.swept };
        if batch.swept > 0 {
            self.pace.learn(batch.swept, evaluated, records.len() / self.setup.record_words, timing);
        }
        let counted = batch.counted + u128::from(counted);
        let verdicts = Verdicts::default();
        self.settle(
            Arrived { numbers: batch.numbers, evaluated, counted, records, next: 0, verdicts, bar: batch.bar },
            collector,
        )
    }
}
