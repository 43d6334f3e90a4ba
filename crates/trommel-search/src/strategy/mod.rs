//! Strategies decide which candidates need testing, and hand the results to a collector.

mod backtrack;
mod interpreted;
mod listed;
mod local_search;
mod merging;
mod pace;
mod stretches;
mod sweep;
mod tree;
mod waste;

use std::ops::AddAssign;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use trommel_gpu::Gpu;
use trommel_space::{Problem, Region};

use crate::collector::Collector;
use crate::judge::Verdicts;
use crate::task::Task;
use crate::{Error, Options, Processor, engine};
pub(crate) use backtrack::{Backtrack, Prospect};
pub(crate) use listed::Listed;
pub(crate) use local_search::raise_bar;
pub(crate) use merging::Merging;
pub(crate) use tree::{Facet, Tree};

/// How long one step lasts, for a strategy that can end it at any moment. It is as long as a sweep's batch.
const STEP: Duration = Duration::from_millis(35);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A way through a task's candidates. By its end, the collector has been offered every result that could matter to it.
pub(crate) trait Strategy: Send {
    /// Takes one step of some tens of milliseconds. One that can end a step at any moment takes no longer than `limit`.
    fn advance(&mut self, collector: &mut dyn Collector, limit: Duration) -> Result<Stride, Error>;

    /// Whether it would be faster if its filter computed every real in doubles.
    fn wants_doubles(&self) -> bool {
        false
    }

    /// The [`Task::scattered_items`] with which it would run in another way, and so perhaps faster.
    fn rival(&self) -> Option<u32> {
        None
    }

    /// What is left to do, if that can be stored. There is none if candidates are covered in the order of their numbers,
    /// for then the progress says it all.
    fn frontier(&self) -> Option<Frontier> {
        None
    }

    /// A merit that no result which is left and could matter exceeds, if it keeps track of one.
    fn promise(&self) -> Option<f64> {
        None
    }

    /// Whether it runs on the CPU, and has work that a GPU would do faster.
    fn wants_gpu(&self) -> bool {
        false
    }

    /// Compiles that work for a GPU, and says whether it could. If the GPU fails later, the strategy goes on without it.
    fn take_gpu(&mut self, _gpu: &Gpu, _options: &Options) -> Result<bool, Error> {
        Ok(false)
    }
}

/// The regions that are still open.
pub(crate) type Frontier = Vec<Part>;

/// An open region, with the candidates and the facet of its results that it stands for.
pub(crate) struct Part {
    pub region: Region,
    pub candidates: u128,
    pub facet: Facet,
}

/// What a step has done.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stride {
    /// The candidates dealt with.
    pub covered: u128,
    /// Those of them that were not skipped.
    pub evaluated: u128,
    /// The results that were counted without being offered.
    pub counted: u128,
    /// As [`Verdicts::stuck`].
    pub stuck: Option<usize>,
}

impl AddAssign for Stride {
    fn add_assign(&mut self, other: Stride) {
        self.covered += other.covered;
        self.evaluated += other.evaluated;
        self.counted += other.counted;
        self.stuck = self.stuck.or(other.stuck);
    }
}

impl Stride {
    /// The same, once the step's verdicts have gone to the collector.
    fn after_offering(self, verdicts: Verdicts, collector: &mut dyn Collector) -> Result<Stride, Error> {
        let stuck = verdicts.stuck;
        collector.offer(verdicts)?;
        Ok(Stride { stuck, ..self })
    }
}

/// The strategy that takes any task on a processor, in the order of its numbers.
pub(crate) fn in_order<'a>(
    processor: &Processor,
    problem: &'a Problem,
    task: &Task,
    options: &Options,
) -> Result<Box<dyn Strategy + 'a>, Error> {
    Ok(match engine::open(processor, problem, task, options)? {
        Some((setup, engine)) => Box::new(sweep::Sweep::new(problem, task, setup, engine)),
        None => Box::new(interpreted::Interpreted::new(problem, task)),
    })
}
