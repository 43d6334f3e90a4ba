//! The GPU back end: kernels built from a plan, and batches of boxes run through the ordered stream.

mod flat;
mod frame;
mod tiled;
mod work;

use std::ops::Range;
use std::time::Instant;

use trommel_gpu::{Batch, Capabilities, Gpu, Shader, Stream, StreamShape};
use trommel_ir::Type;
use trommel_space::{Problem, Space};

use crate::filter::Subject;
use crate::judge::{Judge, Verdicts};
use crate::pace::{Pace, Timing};
use crate::plan::{Plan, Shape};
use crate::ranking::Bar;
use crate::sweep::{Sweep, Swept, Task};
use crate::{Error, Goal};
use frame::{COUNTED, EVALUATED, Target};
use work::{MOST_BOXES, MOST_SIFTED, Work, box_words};

/// The loop turns of one candidate on the device; the host finishes those that need more. A software GPU silently
/// ends a thread's loops after 65,535 turns in all.
const SOFTWARE_TURNS: u32 = 30_000;
const HARDWARE_TURNS: u32 = 1 << 18;
/// The most candidates in a batch; fewer if they run loops, whose cost can jump.
const LARGEST_BATCH: u128 = 1 << 40;
const LARGEST_LOOPING_BATCH: u128 = 1 << 22;
/// The words of records in a batch, and in one readback.
const RECORD_SPACE: usize = 1 << 21;
const STAGING_WORDS: usize = 1 << 16;

/// A plan and its shaders: the sift if there is one, then the sweep.
pub(crate) struct Compiled {
    plan: Plan,
    pub shaders: Vec<Shader>,
    shape: StreamShape,
    has_loops: bool,
}

impl Compiled {
    pub fn new(
        problem: &Problem,
        task: &Task,
        capabilities: Capabilities,
        is_software: bool,
    ) -> Result<Compiled, Error> {
        let subject = Subject::new(problem, task.is_ranked, if is_software { SOFTWARE_TURNS } else { HARDWARE_TURNS });
        let mut plans = Plan::ranked(&subject, task.goal == Goal::Count, task.numbers.end - task.numbers.start);
        let plan = plans.swap_remove(task.tuning.plan % plans.len());
        let record_words = problem.space.slots().iter().map(|slot| slot.ty.words()).sum::<usize>();
        let capacity = (RECORD_SPACE / record_words.max(4)).min(task.tuning.most_records).max(1);
        let target = Target { space: &problem.space, plan: &plan, capacity, subgroups: capabilities.subgroups };
        let sweep = if plan.layout.shape == Shape::Tiled { tiled::sweep(target) } else { flat::sweep(target) };
        let kernels = plan.sift.map(|(test, _)| flat::sift(target, test)).into_iter().chain([sweep]);
        let shaders = kernels
            .map(|kernel| Ok(Shader::generate(&kernel.verify()?, capabilities)?))
            .collect::<Result<_, Error>>()?;
        let (scratch_words, cleared_words) =
            if plan.sift.is_some() { (MOST_BOXES + MOST_SIFTED, MOST_BOXES) } else { (0, 0) };
        let (work_words, staging_words) =
            (1 + MOST_BOXES * box_words(&plan), STAGING_WORDS.min(capacity.div_ceil(4) * record_words));
        let shape = StreamShape { record_words, capacity, staging_words, work_words, scratch_words, cleared_words };
        Ok(Compiled { plan, shaders, shape, has_loops: subject.has_loops })
    }
}

pub(crate) struct GpuSweep<'a> {
    space: &'a Space,
    plan: Plan,
    shape: StreamShape,
    stream: Stream<Range<u128>>,
    judge: Judge<'a>,
    /// The candidates that have not been submitted.
    numbers: Range<u128>,
    pace: Pace,
    last_arrival: Instant,
}

impl<'a> GpuSweep<'a> {
    pub fn new(gpu: &Gpu, problem: &'a Problem, task: &Task) -> Result<Self, Error> {
        let adapter = gpu.adapter();
        let Compiled { plan, shaders, shape, has_loops } =
            Compiled::new(problem, task, adapter.capabilities, adapter.is_software)?;
        // In a ranked search, few survivors let the bar rise before the host has scored many that it would have stopped.
        let survivors = match task.goal {
            Goal::Top(wanted) => wanted.saturating_mul(4).max(1 << 14).min(shape.capacity.div_ceil(2)),
            _ => shape.capacity.div_ceil(2),
        };
        let largest = task.tuning.most_candidates.min(if has_loops { LARGEST_LOOPING_BATCH } else { LARGEST_BATCH });
        let slowest_rate = if adapter.is_software || has_loops { 1e6 } else { 1e10 };
        Ok(GpuSweep {
            space: &problem.space,
            plan,
            shape,
            stream: Stream::new(gpu, &shaders, shape)?,
            judge: Judge::new(problem, task.is_ranked),
            numbers: task.numbers.clone(),
            pace: Pace::new(slowest_rate, largest, survivors),
            last_arrival: Instant::now(),
        })
    }

    fn submit(&mut self, bar: Option<Bar>) -> Result<(), Error> {
        while self.stream.has_room() && !self.numbers.is_empty() {
            let work = Work::new(self.space, &self.plan, self.numbers.clone(), self.pace.size(), bar);
            let groups = [work.sift_groups, work.groups];
            self.numbers.start = work.numbers.end;
            self.stream.submit(work.numbers, &work.words, &groups[usize::from(self.plan.sift.is_none())..])?;
        }
        Ok(())
    }

    /// Scores records by the model's own meaning.
    fn rescore(&self, records: &[u32]) -> Verdicts {
        self.judge.judge_all(records.len() / self.shape.record_words, |place, _, positions| {
            let mut words = records[place * self.shape.record_words..].iter().map(|&word| u64::from(word));
            let mut word = || words.next().unwrap_or_default();
            positions.clear();
            positions.extend(
                self.space.slots().iter().map(|slot| if slot.ty == Type::U64 { word() << 32 | word() } else { word() }),
            );
        })
    }
}

impl Sweep for GpuSweep<'_> {
    fn advance(&mut self, bar: Option<Bar>) -> Result<Swept, Error> {
        self.submit(bar)?;
        let asked = Instant::now();
        let Some(Batch { tag: numbers, header, records, overflowed }) = self.stream.receive()? else {
            return Ok(Swept::default());
        };
        let timing = Timing { elapsed: self.last_arrival.elapsed(), waited: asked.elapsed() };
        self.last_arrival = Instant::now();
        let covered = numbers.end - numbers.start;
        if overflowed {
            // The later batches are dropped and run again too, which keeps the order.
            self.stream.discard()?;
            self.numbers.start = numbers.start;
            self.pace.split(covered);
            // Any results raise the bar of a ranked search, in whatever order they come.
            let hits = if self.plan.filter.threshold.is_some() { self.rescore(&records).hits } else { Vec::new() };
            return Ok(Swept { verdicts: Verdicts { hits, ..Verdicts::default() }, ..Swept::default() });
        }
        let evaluated = if self.plan.sift.is_some() { covered.min(header.pair(EVALUATED).into()) } else { covered };
        self.pace.learn(covered, evaluated, records.len() / self.shape.record_words, timing);
        Ok(Swept { covered, evaluated, counted: header.pair(COUNTED).into(), verdicts: self.rescore(&records) })
    }
}
