//! A sweep with a filter, on any engine: it cuts batches, sizes them, splits those that overflow, and judges survivors.

use std::ops::Range;
use std::time::Instant;

use trommel_ir::Type;
use trommel_space::{Problem, Space};

use crate::filter::Subject;
use crate::judge::{Judge, Verdicts};
use crate::pace::{Pace, Timing};
use crate::plan::{Batch, Machine, Plan};
use crate::ranking::Bar;
use crate::sweep::{Sweep, Swept, Task};
use crate::{Error, Goal};

/// The most candidates in a batch; fewer if they run loops, whose cost can jump.
const LARGEST_BATCH: u128 = 1 << 40;
const LARGEST_LOOPING_BATCH: u128 = 1 << 22;
/// The most words of records in a batch.
const RECORD_SPACE: usize = 1 << 21;

/// What an engine found in a batch.
pub(crate) struct Outcome {
    pub numbers: Range<u128>,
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
    pace: Pace,
}

impl Prepared {
    pub fn new(problem: &Problem, task: &Task, machine: Machine) -> Prepared {
        let subject = Subject::new(problem, task.is_ranked, machine.turns);
        let mut plans =
            Plan::ranked(&subject, machine, task.goal == Goal::Count, task.numbers.end - task.numbers.start);
        let record_words = problem.space.slots().iter().map(|slot| slot.ty.words()).sum::<usize>();
        let capacity = (RECORD_SPACE / record_words.max(4)).min(task.tuning.most_records).max(1);
        // In a ranked search, few survivors let the bar rise before the host has scored many that it would have stopped.
        let survivors =
            if let Goal::Top(wanted) = task.goal { wanted.saturating_mul(4).max(1 << 12) } else { usize::MAX };
        let (slowest_rate, largest) =
            if subject.has_loops { (1e5, LARGEST_LOOPING_BATCH) } else { (machine.slowest_rate, LARGEST_BATCH) };
        let pace =
            Pace::new(slowest_rate, largest.min(task.tuning.most_candidates), survivors.min(capacity.div_ceil(2)));
        Prepared {
            plan: plans.swap_remove(task.tuning.plan % plans.len()),
            record_words,
            capacity,
            most_outer: 1 << 30,
            pace,
        }
    }
}

pub(crate) struct FilteredSweep<'a, E> {
    space: &'a Space,
    prepared: Prepared,
    engine: E,
    judge: Judge<'a>,
    /// The candidates that have not been submitted.
    numbers: Range<u128>,
    last_arrival: Instant,
}

impl<'a, E> FilteredSweep<'a, E> {
    pub fn new(problem: &'a Problem, task: &Task, prepared: Prepared, engine: E) -> Self {
        let (judge, numbers) = (Judge::new(problem, task.is_ranked), task.numbers.clone());
        FilteredSweep { space: &problem.space, prepared, engine, judge, numbers, last_arrival: Instant::now() }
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
        let Prepared { plan, pace, most_outer, record_words, .. } = &mut self.prepared;
        while self.engine.has_room() && !self.numbers.is_empty() {
            let batch = plan.batch(self.space, self.numbers.clone(), pace.size(), *most_outer, bar);
            self.numbers.start = batch.numbers.end;
            self.engine.submit(plan, batch)?;
        }
        let asked = Instant::now();
        let Some(Outcome { numbers, records, overflowed, counted, sifted }) = self.engine.receive()? else {
            return Ok(Swept::default());
        };
        let timing = Timing { elapsed: self.last_arrival.elapsed(), waited: asked.elapsed() };
        self.last_arrival = Instant::now();
        let covered = numbers.end - numbers.start;
        if overflowed {
            self.numbers.start = numbers.start;
            pace.split(covered);
            // Any results raise the bar of a ranked search, in whatever order they come.
            let hits = if plan.filter.threshold.is_some() { self.rescore(&records).hits } else { Vec::new() };
            return Ok(Swept { verdicts: Verdicts { hits, ..Verdicts::default() }, ..Swept::default() });
        }
        let evaluated = if plan.sift.is_some() { covered.min(sifted.into()) } else { covered };
        pace.learn(covered, evaluated, records.len() / *record_words, timing);
        Ok(Swept { covered, evaluated, counted: counted.into(), verdicts: self.rescore(&records) })
    }
}
