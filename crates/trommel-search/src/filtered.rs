//! A sweep with a filter, on any engine: it prunes and cuts batches, sizes them, splits those that overflow, and judges survivors.

use std::collections::VecDeque;
use std::ops::Range;
use std::task::Poll;
use std::time::{Duration, Instant};

use trommel_ir::Type;
use trommel_space::{Problem, Space};

use crate::filter::Subject;
use crate::judge::{Judge, Verdicts};
use crate::pace::{Pace, Timing};
use crate::plan::{Batch, Machine, Plan};
use crate::prune::{Fate, Stretches};
use crate::ranking::Bar;
use crate::sweep::{Sweep, Swept, Task};
use crate::{Error, Goal};

/// The most candidates in a batch; fewer if they run loops, whose cost can jump.
const LARGEST_BATCH: u128 = 1 << 40;
pub(crate) const LARGEST_LOOPING_BATCH: u128 = 1 << 22;
/// The most words of records in a batch.
const RECORD_SPACE: usize = 1 << 21;

/// How long bounds may be computed for one batch.
const LONGEST_BOUNDING: Duration = Duration::from_millis(30);

/// What an engine found in a batch.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The positions of each survivor, in order.
    pub records: Vec<u32>,
    /// Whether the batch was given up, for having too many or for taking too long. The records are then only some of
    /// them, and the later batches have been dropped.
    pub is_abandoned: bool,
    /// The results that were only counted.
    pub counted: u64,
    /// The candidates that passed the sift, if there is one.
    pub sifted: u64,
}

/// What runs a plan's filter over batches.
pub(crate) trait Engine {
    /// Whether another batch can be submitted before one is received.
    fn has_room(&self) -> bool;

    fn submit(&mut self, plan: &Plan, batch: Batch) -> Result<(), Error>;

    /// Works on the oldest batch or waits for it, for a moment. One must be under way.
    fn poll(&mut self) -> Result<Poll<Outcome>, Error>;
}

/// A plan, and the limits of its batches.
pub(crate) struct Prepared {
    pub plan: Plan,
    pub record_words: usize,
    /// The most records.
    pub capacity: usize,
    pub most_outer: u32,
    /// The candidates of the smallest box that keeps most lanes busy.
    smallest_box: u128,
    pace: Pace,
}

impl Prepared {
    pub fn new(problem: &Problem, task: &Task, machine: Machine) -> Prepared {
        let subject = Subject::new(problem, task.is_ranked, machine);
        let mut plans = Plan::ranked(&subject, machine, task.only_counts, task.numbers.end - task.numbers.start);
        let record_words = problem.space.slots().iter().map(|slot| slot.ty.words()).sum::<usize>();
        let capacity = (RECORD_SPACE / record_words.max(4)).min(task.tuning.most_records).max(1);
        // In a ranked search, few survivors let the bar rise before the host has scored many that it would have stopped.
        let survivors =
            if let Goal::Top(wanted) = task.goal { wanted.saturating_mul(4).max(1 << 12) } else { usize::MAX };
        let (slowest_rate, largest) =
            if subject.has_loops { (1e5, LARGEST_LOOPING_BATCH) } else { (machine.slowest_rate, LARGEST_BATCH) };
        let plan = plans.swap_remove(task.tuning.plan % plans.len());
        let filling = u128::from(machine.threads) * plan.cells_per_thread(&problem.space);
        let sizes = filling..=largest.min(task.tuning.most_candidates);
        let pace = Pace::new(slowest_rate, sizes, survivors.min(capacity.div_ceil(2)));
        let smallest_box = (machine.idle_choices as u128 * plan.layout.inner_cells(&problem.space)).max(4096);
        Prepared { plan, record_words, capacity, most_outer: 1 << 30, smallest_box, pace }
    }
}

/// Reads the positions of the first of some records.
fn read_record(space: &Space, records: &[u32], positions: &mut Vec<u64>) {
    let mut words = records.iter().map(|&word| u64::from(word));
    let mut word = || words.next().unwrap_or_default();
    positions.clear();
    positions
        .extend(space.slots().iter().map(|slot| if slot.ty == Type::U64 { word() << 32 | word() } else { word() }));
}

/// A stretch of numbers that is under way.
struct Pending {
    numbers: Range<u128>,
    /// The candidates that went to the engine, and the results that were counted without it.
    swept: u128,
    counted: u128,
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
}

pub(crate) struct FilteredSweep<'a, E> {
    space: &'a Space,
    prepared: Prepared,
    engine: E,
    judge: Judge<'a>,
    /// The candidates that have not been submitted.
    numbers: Range<u128>,
    /// The end of the first of them that are known to need a sweep.
    to_sweep: u128,
    pending: VecDeque<Pending>,
    arrived: Option<Arrived>,
    stretches: Option<Stretches<'a>>,
    /// When the last batch arrived, moved on by the time spent on bounds since.
    last_arrival: Instant,
    /// The time spent waiting for the engine since.
    waited: Duration,
}

impl<'a, E> FilteredSweep<'a, E> {
    pub fn new(problem: &'a Problem, task: &Task, prepared: Prepared, engine: E) -> Self {
        let (judge, numbers) = (Judge::new(problem, task.is_ranked, &task.interrupt), task.numbers.clone());
        let shortest = prepared.smallest_box.min(task.tuning.most_candidates / 16 + 1);
        let stretches = task.prunes.then(|| Stretches::new(problem, task, shortest));
        FilteredSweep {
            space: &problem.space,
            prepared,
            engine,
            judge,
            to_sweep: if task.prunes { numbers.start } else { numbers.end },
            numbers,
            pending: VecDeque::new(),
            arrived: None,
            stretches,
            last_arrival: Instant::now(),
            waited: Duration::ZERO,
        }
    }

    /// Takes the next numbers, and returns the boxes of those that bounds do not settle.
    fn next_batch(&mut self, bar: Option<Bar>) -> Batch {
        let (Prepared { plan, pace, most_outer, .. }, began) = (&self.prepared, Instant::now());
        let (mut batch, start, mut counted) = (Batch::new(pace.size(), *most_outer), self.numbers.start, 0);
        while !self.numbers.is_empty() {
            // Stretches that are swept are joined first, so that they make few and large boxes.
            let is_late = began.elapsed() > LONGEST_BOUNDING;
            let asks = self.to_sweep < self.numbers.end && self.to_sweep - self.numbers.start < pace.size() && !is_late;
            let next = match self
                .stretches
                .as_mut()
                .filter(|_| asks)
                .map(|it| it.fate_of(self.to_sweep, bar, pace.expected_rate()))
            {
                Some(None) => continue,
                Some(Some((end, Fate::Swept))) => {
                    self.to_sweep = end;
                    continue;
                }
                next => next.flatten(),
            };
            let mut stretch = self.numbers.start..self.to_sweep;
            batch.fill(self.space, plan, &mut stretch, bar);
            self.numbers.start = stretch.start;
            let Some((end, fate)) = next.filter(|_| stretch.is_empty()) else { break };
            counted += if fate == Fate::Counted { end - self.to_sweep } else { 0 };
            (self.numbers.start, self.to_sweep) = (end, end);
        }
        self.last_arrival += began.elapsed();
        self.pending.push_back(Pending { numbers: start..self.numbers.start, swept: batch.candidates, counted });
        batch
    }

    /// Judges some records from a place on, and returns the place of the first that is left.
    fn judge(&self, records: &[u32], first: usize) -> (usize, Verdicts) {
        let space = self.space;
        let width = self.prepared.record_words;
        let fetch =
            |place: usize, _, positions: &mut Vec<u64>| read_record(space, &records[place * width..], positions);
        self.judge.judge_some(first..records.len() / width, fetch)
    }

    /// Judges a batch's survivors for a moment, and reports as much of the batch as that settles.
    fn settle(&mut self, mut batch: Arrived) -> Swept {
        let (next, verdicts) = self.judge(&batch.records, batch.next);
        batch.next = next;
        batch.verdicts.append(verdicts);
        let Range { start, end } = batch.numbers;
        if next * self.prepared.record_words == batch.records.len() {
            let Arrived { evaluated, counted, verdicts, .. } = batch;
            return Swept { covered: end - start, evaluated, counted, verdicts };
        }
        let mut swept = Swept::default();
        // Where the counted results lie is not known, so a batch that has any is reported whole.
        if batch.counted == 0 {
            let mut positions = Vec::new();
            read_record(self.space, &batch.records[next * self.prepared.record_words..], &mut positions);
            batch.numbers.start = self.space.number(&positions);
            let covered = batch.numbers.start - start;
            let evaluated = batch.evaluated.min(covered);
            batch.evaluated -= evaluated;
            swept = Swept { covered, evaluated, counted: 0, verdicts: std::mem::take(&mut batch.verdicts) };
        }
        self.arrived = Some(batch);
        swept
    }

    /// Goes back to the start of a batch that was abandoned, to take it in smaller ones.
    fn retry(&mut self, batch: &Pending, records: &[u32]) -> Swept {
        let start = batch.numbers.start;
        self.numbers.start = start;
        self.pending.clear();
        if let Some(stretches) = &mut self.stretches {
            stretches.restart(start);
            self.to_sweep = start;
        }
        self.prepared.pace.split(batch.swept);
        // Any results raise the bar of a ranked search, in whatever order they come.
        let is_ranked = self.prepared.plan.filter.threshold.is_some();
        let hits = if is_ranked { self.judge(records, 0).1.hits } else { Vec::new() };
        Swept { verdicts: Verdicts { hits, ..Verdicts::default() }, ..Swept::default() }
    }
}

impl<E: Engine> Sweep for FilteredSweep<'_, E> {
    fn advance(&mut self, bar: Option<Bar>) -> Result<Swept, Error> {
        if let Some(batch) = self.arrived.take() {
            return Ok(self.settle(batch));
        }
        while self.engine.has_room() && !self.numbers.is_empty() {
            let batch = self.next_batch(bar);
            if batch.jobs.is_empty() {
                break;
            }
            self.engine.submit(&self.prepared.plan, batch)?;
        }
        let Some(batch) = self.pending.pop_front() else { return Ok(Swept::default()) };
        let asked = Instant::now();
        let polled = if batch.swept == 0 { Poll::Ready(Outcome::default()) } else { self.engine.poll()? };
        self.waited += asked.elapsed();
        let Poll::Ready(Outcome { records, is_abandoned, counted, sifted }) = polled else {
            self.pending.push_front(batch);
            return Ok(Swept::default());
        };
        let timing = Timing { elapsed: self.last_arrival.elapsed(), waited: std::mem::take(&mut self.waited) };
        self.last_arrival = Instant::now();
        if is_abandoned {
            return Ok(self.retry(&batch, &records));
        }
        let Prepared { plan, pace, record_words, .. } = &mut self.prepared;
        let evaluated = if plan.sift.is_some() { batch.swept.min(sifted.into()) } else { batch.swept };
        if batch.swept > 0 {
            pace.learn(batch.swept, evaluated, records.len() / *record_words, timing);
        }
        let counted = batch.counted + u128::from(counted);
        let verdicts = Verdicts::default();
        Ok(self.settle(Arrived { numbers: batch.numbers, evaluated, counted, records, next: 0, verdicts }))
    }
}
