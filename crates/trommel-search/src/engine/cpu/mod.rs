//! The CPU engine: native vector routines built from a plan, and the boxes of a batch shared out among the cores.

mod contest;
mod crossing;
mod leaves;
mod packing;
mod refill;
mod routines;
mod strands;
mod vectors;
mod worker;

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;

use trommel_cpu::Width;
use trommel_plan::{Batch, Job, Kind, Machine, Shape};
use trommel_space::Problem;

use super::{Engine, Opened, Outcome, Setup};
use crate::task::Task;
use crate::{Error, Interrupt};
pub(crate) use leaves::{LeafSweeper, Leaves};
use routines::Routines;
use worker::{Finds, Part, Quota, Worker};

pub(crate) const MACHINE: Machine = Machine {
    // A gather loads its lanes one at a time.
    lookup: 12.0,
    // The lanes of the most vectors that a routine holds, at the widest.
    idle_choices: 64.0,
    // The other lanes of a vector wait for its longest loop, so a rare longer one is left to the judge.
    turns: 1 << 20,
    // A vector cannot be interrupted, and this many take it about a tenth of a second.
    loop_instructions: (1 << 28) as f64,
    turn_limit: f64::INFINITY,
    // With all the lanes of a vector, this is 4 MiB.
    array_words: 1 << 16,
    // Sixteen lanes of this many words fill a usual first cache. It is a first guess, which a long search puts to the test.
    scattered_items: 255,
    threads: 64,
    lanes: 16,
    // What leaves a branch goes through memory, and nothing moves across one.
    branch: 16.0,
    surprise: 40.0,
    // The host lists the indices, and packs those that are marked.
    start: 16.0,
    // Doubles cost only twice as much. A formula for damage has about four levels.
    deepest_singles: 6,
    emulates_doubles: false,
    kind: Kind::Vectors,
    // A low guess is the safe one: the first batches are then short.
    slowest_rate: 1e8,
};
/// A batch of loops that takes longer than this has met far longer ones than its size was chosen for.
const LONGEST_LOOPING: Duration = Duration::from_secs(1);
/// The most outer choices that a part sweeps. Their values stay in a core's own caches.
const OUTER_IN_PART: f64 = 8192.0;
/// The parts that each thread should get from a batch, so that all finish at about the same time.
const PARTS_PER_THREAD: u64 = 24;
/// Lanes are refilled only from their own part, so such parts are fewer and larger.
const REFILLED_PARTS_PER_THREAD: u64 = 6;
/// A part is larger by the share that the sift rejects, but no more than for this share passing. That share is only a
/// sample's, and the choices that pass may lie together.
const LEAST_SIFTED_SHARE: f64 = 0.1;
/// The fewest inner choices that a part is cut down to. With fewer, computing its outer values would outweigh them.
const LEAST_INNER_IN_PART: u64 = 256;

pub(super) fn open(width: Width, problem: &Problem, task: &Task) -> Result<Opened, Error> {
    let scattered_items = task.scattered_items.unwrap_or(MACHINE.scattered_items);
    let setup = Setup::new(problem, task, Machine { scattered_items, ..MACHINE });
    let engine = CpuEngine {
        routines: Routines::new(&problem.space, &setup.plan, width)?,
        capacity: setup.capacity,
        record_words: setup.record_words,
        interrupt: task.interrupt.clone(),
        batch: None,
    };
    Ok((setup, Box::new(engine)))
}

struct CpuEngine {
    routines: Routines,
    capacity: usize,
    record_words: usize,
    interrupt: Interrupt,
    batch: Option<Batch>,
}

/// Nearly equal pieces of `0..count`, of about `longest` at most, that start at multiples of `unit`.
fn pieces(count: u32, longest: u64, unit: u32) -> impl Iterator<Item = Range<u32>> + Clone {
    let pieces = u64::from(count).div_ceil(longest.max(1)) as u32;
    let length = count.div_ceil(pieces).next_multiple_of(unit);
    (0..count).step_by(length as usize).map(move |start| start..count.min(start + length))
}

impl CpuEngine {
    fn parts<'a>(&self, jobs: &'a [Job]) -> Vec<Part<'a>> {
        let cells = jobs.iter().map(|job| u64::from(job.outer) * u64::from(job.inner)).sum::<u64>();
        let each = if self.routines.refilling.is_some() { REFILLED_PARTS_PER_THREAD } else { PARTS_PER_THREAD };
        let share = cells / (each * rayon::current_num_threads() as u64);
        let most_outer = (OUTER_IN_PART / self.routines.sifted_share.unwrap_or(1.0).max(LEAST_SIFTED_SHARE)) as u64;
        let mut parts = Vec::new();
        for job in jobs {
            // Each part computes the values of its choices anew, so a square one wastes least.
            let inner_length = if self.routines.shape == Shape::Tiled {
                share.isqrt().max(share / most_outer.min(job.outer.into())).max(LEAST_INNER_IN_PART)
            } else {
                u64::MAX
            };
            let inner = pieces(job.inner, inner_length, 1);
            let outer_length = (share / inner_length.min(job.inner.into())).min(most_outer);
            for outer in pieces(job.outer, outer_length, (self.routines.held * self.routines.lanes) as u32) {
                parts.extend(inner.clone().map(|inner| Part { job, outer: outer.clone(), inner }));
            }
        }
        parts
    }
}

impl Engine for CpuEngine {
    fn has_room(&self) -> bool {
        self.batch.is_none()
    }

    fn submit(&mut self, _: &Setup, batch: Batch) -> Result<(), Error> {
        self.batch = Some(batch);
        Ok(())
    }

    fn poll(&mut self) -> Result<Poll<Outcome>, Error> {
        let Batch { jobs, candidates, .. } = self.batch.take().expect("a batch is under way");
        // A single candidate cannot be taken in smaller batches.
        let is_timed = self.routines.looping_cells.is_some() && candidates > 1;
        let quota = Quota {
            taken: AtomicUsize::new(0),
            capacity: self.capacity,
            record_words: self.record_words,
            interrupt: if is_timed { self.interrupt.or_after(LONGEST_LOOPING) } else { self.interrupt.clone() },
            is_late: AtomicBool::new(false),
        };
        let parts = self.parts(&jobs);
        let next = AtomicUsize::new(0);
        let finds = rayon::broadcast(|_| {
            let mut worker = Worker::new(&self.routines, &quota);
            let mut finds = Vec::new();
            while let Some(part) = parts.get(next.fetch_add(1, Ordering::Relaxed))
                && quota.goes_on()
            {
                finds.push(worker.run(part));
            }
            finds
        });
        let mut outcome = Outcome { records: Vec::new(), is_abandoned: quota.is_abandoned(), counted: 0, sifted: 0 };
        for Finds { records, counted, sifted } in finds.into_iter().flatten() {
            outcome.records.extend(records);
            outcome.counted += counted;
            outcome.sifted += sifted;
        }
        trommel_gpu::sort_records(&mut outcome.records, self.record_words);
        Ok(Poll::Ready(outcome))
    }
}
