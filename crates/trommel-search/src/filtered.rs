//! A sweep with a filter, on any engine: it prunes and cuts batches, sizes them, splits those that overflow, and judges survivors.

use std::collections::VecDeque;
use std::ops::Range;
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
const LARGEST_LOOPING_BATCH: u128 = 1 << 22;
/// The most words of records in a batch.
const RECORD_SPACE: usize = 1 << 21;

/// How long bounds may be computed for one batch.
const LONGEST_BOUNDING: Duration = Duration::from_millis(30);

/// What an engine found in a batch.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The positions of each survivor, in order.
    pub records: Vec<u32>,
    /// Whether there were too many. The records are then only some of them, and the later batches have been dropped.
    pub overflowed: bool,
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

    /// Waits for the oldest batch, if any is under way.
    fn receive(&mut self) -> Result<Option<Outcome>, Error>;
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
        let subject = Subject::new(problem, task.is_ranked, machine.turns);
        let mut plans = Plan::ranked(&subject, machine, task.only_counts, task.numbers.end - task.numbers.start);
        let record_words = problem.space.slots().iter().map(|slot| slot.ty.words()).sum::<usize>();
        let capacity = (RECORD_SPACE / record_words.max(4)).min(task.tuning.most_records).max(1);
        // In a ranked search, few survivors let the bar rise before the host has scored many that it would have stopped.
        let survivors =
            if let Goal::Top(wanted) = task.goal { wanted.saturating_mul(4).max(1 << 12) } else { usize::MAX };
        let (slowest_rate, largest) =
            if subject.has_loops { (1e5, LARGEST_LOOPING_BATCH) } else { (machine.slowest_rate, LARGEST_BATCH) };
        let pace =
            Pace::new(slowest_rate, largest.min(task.tuning.most_candidates), survivors.min(capacity.div_ceil(2)));
        let plan = plans.swap_remove(task.tuning.plan % plans.len());
        let smallest_box = (machine.idle_choices as u128 * plan.layout.inner_cells(&problem.space)).max(4096);
        Prepared { plan, record_words, capacity, most_outer: 1 << 30, smallest_box, pace }
    }
}

/// A stretch of numbers that is under way.
struct Pending {
    numbers: Range<u128>,
    /// The candidates that went to the engine, and the results that were counted without it.
    swept: u128,
    counted: u128,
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
    stretches: Option<Stretches<'a>>,
    /// When the last batch arrived, moved on by the time spent on bounds since.
    last_arrival: Instant,
}

impl<'a, E> FilteredSweep<'a, E> {
    pub fn new(problem: &'a Problem, task: &Task, prepared: Prepared, engine: E) -> Self {
        let (judge, numbers) = (Judge::new(problem, task.is_ranked), task.numbers.clone());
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
            stretches,
            last_arrival: Instant::now(),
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

    /// Scores records by the model's own meaning.
    fn rescore(&self, records: &[u32]) -> Verdicts {
        let (slots, width) = (self.space.slots(), self.prepared.record_words);
        self.judge.judge_all(records.len() / width, |place, _, positions| {
            let mut words = records[place * width..].iter().map(|&word| u64::from(word));
            let mut word = || words.next().unwrap_or_default();
            positions.clear();
            positions
                .extend(slots.iter().map(|slot| if slot.ty == Type::U64 { word() << 32 | word() } else { word() }));
        })
    }
}

impl<E: Engine> Sweep for FilteredSweep<'_, E> {
    fn advance(&mut self, bar: Option<Bar>) -> Result<Swept, Error> {
        while self.engine.has_room() && !self.numbers.is_empty() {
            let batch = self.next_batch(bar);
            if batch.jobs.is_empty() {
                break;
            }
            self.engine.submit(&self.prepared.plan, batch)?;
        }
        let Some(Pending { numbers, swept, counted: settled }) = self.pending.pop_front() else {
            return Ok(Swept::default());
        };
        let (asked, Prepared { plan, pace, record_words, .. }) = (Instant::now(), &mut self.prepared);
        let Outcome { records, overflowed, counted, sifted } =
            if swept == 0 { None } else { self.engine.receive()? }.unwrap_or_default();
        let timing = Timing { elapsed: self.last_arrival.elapsed(), waited: asked.elapsed() };
        self.last_arrival = Instant::now();
        if overflowed {
            self.numbers.start = numbers.start;
            self.pending.clear();
            if let Some(stretches) = &mut self.stretches {
                stretches.restart(numbers.start);
                self.to_sweep = numbers.start;
            }
            pace.split(swept);
            // Any results raise the bar of a ranked search, in whatever order they come.
            let hits = if plan.filter.threshold.is_some() { self.rescore(&records).hits } else { Vec::new() };
            return Ok(Swept { verdicts: Verdicts { hits, ..Verdicts::default() }, ..Swept::default() });
        }
        let evaluated = if plan.sift.is_some() { swept.min(sifted.into()) } else { swept };
        if swept > 0 {
            pace.learn(swept, evaluated, records.len() / *record_words, timing);
        }
        let (covered, counted) = (numbers.end - numbers.start, settled + u128::from(counted));
        Ok(Swept { covered, evaluated, counted, verdicts: self.rescore(&records) })
    }
}
