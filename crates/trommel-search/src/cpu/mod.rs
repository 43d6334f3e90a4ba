//! The CPU engine: native vector routines built from a plan, and the boxes of a batch shared out among the cores.

mod leaves;
mod routines;
mod vectors;
mod worker;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use trommel_cpu::Width;
use trommel_space::Problem;

use crate::Error;
use crate::filtered::{Engine, FilteredSweep, Outcome, Prepared};
use crate::plan::{Batch, Job, Machine, Plan, Shape};
use crate::sweep::Task;
pub(crate) use leaves::{LeafSweeper, Leaves};
use routines::Routines;
use worker::{Finds, Part, Room, Worker};

const MACHINE: Machine = Machine { lookup: 12.0, idle_choices: 64.0, turns: 1 << 20, slowest_rate: 1e8 };
/// The most outer choices that a part sweeps. Their values stay in a core's own caches.
const OUTER_IN_PART: f64 = 8192.0;
/// The parts that each thread should get from a batch, so that all finish at about the same time.
const PARTS_PER_THREAD: u64 = 24;

pub(crate) fn sweep<'a>(
    width: Width,
    problem: &'a Problem,
    task: &Task,
) -> Result<FilteredSweep<'a, CpuEngine>, Error> {
    let prepared = Prepared::new(problem, task, MACHINE);
    let (routines, Prepared { capacity, record_words, .. }) =
        (Routines::new(&problem.space, &prepared.plan, width)?, &prepared);
    let engine = CpuEngine { routines, capacity: *capacity, record_words: *record_words, batch: None };
    Ok(FilteredSweep::new(problem, task, prepared, engine))
}

pub(crate) struct CpuEngine {
    routines: Routines,
    capacity: usize,
    record_words: usize,
    batch: Option<Batch>,
}

/// Nearly equal stretches of `0..count`, of about `longest` at most, that start at multiples of `unit`.
fn stretches(count: u32, longest: u64, unit: u32) -> impl Iterator<Item = Range<u32>> + Clone {
    let length = count.div_ceil(u64::from(count).div_ceil(longest.max(1)) as u32).next_multiple_of(unit);
    (0..count).step_by(length as usize).map(move |start| start..count.min(start + length))
}

impl CpuEngine {
    fn parts<'a>(&self, jobs: &'a [Job]) -> Vec<Part<'a>> {
        let cells = jobs.iter().map(|job| u64::from(job.outer) * u64::from(job.inner)).sum::<u64>();
        let share = cells / (PARTS_PER_THREAD * rayon::current_num_threads() as u64);
        let most_outer = (OUTER_IN_PART / self.routines.sifted_share.unwrap_or(1.0).max(0.1)) as u64;
        let mut parts = Vec::new();
        for job in jobs {
            // Each part computes the values of its choices anew, so a square one wastes least.
            let inner_length = if self.routines.shape == Shape::Tiled {
                share.isqrt().max(share / most_outer.min(job.outer.into())).max(256)
            } else {
                u64::MAX
            };
            let inner = stretches(job.inner, inner_length, 1);
            let outer_length = (share / inner_length.min(job.inner.into())).min(most_outer);
            let outer = stretches(job.outer, outer_length, (self.routines.held * self.routines.lanes) as u32);
            parts.extend(
                outer.flat_map(|outer| inner.clone().map(move |inner| Part { job, outer: outer.clone(), inner })),
            );
        }
        parts
    }
}

impl Engine for CpuEngine {
    fn has_room(&self) -> bool {
        self.batch.is_none()
    }

    fn submit(&mut self, _: &Plan, batch: Batch) -> Result<(), Error> {
        self.batch = Some(batch);
        Ok(())
    }

    fn receive(&mut self) -> Result<Option<Outcome>, Error> {
        let Some(Batch { jobs, .. }) = self.batch.take() else { return Ok(None) };
        let room = Room { taken: AtomicUsize::new(0), capacity: self.capacity, record_words: self.record_words };
        let (parts, next) = (self.parts(&jobs), AtomicUsize::new(0));
        let finds = rayon::broadcast(|_| {
            let mut worker = Worker::new(&self.routines, &room);
            let own = std::iter::from_fn(|| {
                parts.get(next.fetch_add(1, Ordering::Relaxed)).filter(|_| !room.has_overflowed())
            });
            own.map(|part| worker.run(part)).collect::<Vec<_>>()
        });
        let mut outcome = Outcome { records: Vec::new(), overflowed: room.has_overflowed(), counted: 0, sifted: 0 };
        for Finds { records, counted, sifted } in finds.into_iter().flatten() {
            outcome.records.extend(records);
            (outcome.counted, outcome.sifted) = (outcome.counted + counted, outcome.sifted + sifted);
        }
        trommel_gpu::sort_records(&mut outcome.records, self.record_words);
        Ok(Some(outcome))
    }
}
