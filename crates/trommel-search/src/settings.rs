//! What to search for, and where.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use trommel_cpu::Width;
use trommel_gpu::{Capabilities, Gpu, Mishap};

use crate::Interrupt;

/// Which results are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Goal {
    /// The best so many, best first. Without an objective, the first so many.
    Top(usize),
    /// Every result, by rising number.
    All,
    /// Only their number.
    Count,
}

impl Goal {
    /// The best 10 if there is an objective, and otherwise all.
    pub fn usual(has_objective: bool) -> Goal {
        if has_objective { Goal::Top(10) } else { Goal::All }
    }
}

/// What runs a search. The answer is the same on all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub enum Backend {
    /// The CPU, and then a hardware GPU if the job proves long enough to be worth opening one.
    #[default]
    Auto,
    /// The best GPU, even a software one.
    Gpu,
    /// A GPU that is already open, which saves opening one for each search.
    Device(Gpu),
    /// Several, which take the batches of a search in turn. An iteration uses the first.
    Devices(Vec<Gpu>),
    /// Native vector code on all cores.
    Cpu,
    /// The interpreter, which defines the answer.
    Reference,
}

/// The reals of an iteration's steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// IEEE singles. Back ends may fuse operations, and so round differently.
    Single,
    /// IEEE doubles, emulated on a GPU that has none.
    #[default]
    Double,
}

/// Limits that change how a search runs and never its answer. They serve tests and measurements.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Tuning {
    /// The most candidates in a batch, or in a binding of an iteration. A small number also makes pruning go deeper.
    pub most_candidates: u128,
    /// The most survivors that a batch has room for.
    pub most_records: usize,
    /// Which plan to take, from 0 for the one that the planner expects to be fastest. It wraps around.
    pub plan: usize,
    /// Whether branch and bound runs to the end wherever it can run, even if a sweep would be faster.
    pub always_branches: bool,
    /// The most steps in a batch of an iteration.
    pub most_steps: u32,
    /// The size of an iteration's staging buffers, if not a hundredth of what its results can take.
    pub staging_bytes: Option<usize>,
    /// A failure that each GPU of a search seems to have after so many readbacks.
    pub mishap: Option<(Mishap, usize)>,
    /// The dispatches after which each GPU of a search runs only half of each, and reports nothing.
    #[doc(hidden)]
    pub abort: Option<usize>,
}

impl Default for Tuning {
    fn default() -> Self {
        Tuning {
            most_candidates: u128::MAX,
            most_records: usize::MAX,
            plan: 0,
            always_branches: false,
            most_steps: u32::MAX,
            staging_bytes: None,
            mishap: None,
            abort: None,
        }
    }
}

/// How to search or iterate. Start from the default and chain the methods.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) goal: Option<Goal>,
    pub(crate) range: Option<Range<u128>>,
    pub(crate) bar: Option<u128>,
    pub(crate) backend: Backend,
    pub(crate) baseline: bool,
    pub(crate) is_plain: bool,
    pub(crate) threads: Option<NonZero<usize>>,
    pub(crate) gpus: Option<NonZero<usize>>,
    pub(crate) width: Option<Width>,
    pub(crate) max_steps: Option<u64>,
    pub(crate) precision: Precision,
    pub(crate) tuning: Tuning,
    pub(crate) interrupt: Interrupt,
}

impl Settings {
    /// Which results are wanted. The default is the best 10 if there is an objective, and otherwise all.
    pub fn goal(self, goal: Goal) -> Self {
        Settings { goal: Some(goal), ..self }
    }

    /// Searches only the candidates with these numbers. The range may end past the space.
    pub fn range(self, range: Range<u128>) -> Self {
        Settings { range: Some(range), ..self }
    }

    /// Makes a ranked search pass over all that does not beat the result with this number, which may lie outside its
    /// range. A search of one part of a space thus prunes with the [bar](crate::Search::bar) of the other parts.
    pub fn bar(self, number: u128) -> Self {
        Settings { bar: Some(number), ..self }
    }

    /// What runs the search.
    pub fn backend(self, backend: Backend) -> Self {
        Settings { backend, ..self }
    }

    /// Whether a GPU that the search opens uses only WebGPU's default features.
    pub fn baseline(self, baseline: bool) -> Self {
        Settings { baseline, ..self }
    }

    /// Whether parts of the space are ruled out by their bounds, as they are by default. The answer is the same.
    pub fn prune(self, prune: bool) -> Self {
        Settings { is_plain: !prune, ..self }
    }

    /// How many threads the host uses. The default is rayon's global pool, with one for each core.
    pub fn threads(self, threads: NonZero<usize>) -> Self {
        Settings { threads: Some(threads), ..self }
    }

    /// The most GPUs that a search opens. The default is the best, and all others of the same model.
    pub fn gpus(self, gpus: NonZero<usize>) -> Self {
        Settings { gpus: Some(gpus), ..self }
    }

    /// The size of the CPU's vectors. The default is the widest that it has.
    pub fn width(self, width: Width) -> Self {
        Settings { width: Some(width), ..self }
    }

    /// The most steps that a candidate of an iteration takes. By default there is no limit.
    pub fn max_steps(self, max_steps: u64) -> Self {
        Settings { max_steps: Some(max_steps), ..self }
    }

    /// The reals of an iteration's steps.
    pub fn precision(self, precision: Precision) -> Self {
        Settings { precision, ..self }
    }

    /// A flag that another thread or a signal handler may set. While it is set, a step gives up within a moment, even in
    /// a long loop of the model's, and returns [`Error::Interrupted`](crate::Error::Interrupted). Nothing is lost:
    /// clear the flag to go on, or take a snapshot and stop.
    pub fn interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Settings { interrupt: Interrupt::on(flag), ..self }
    }

    /// What interrupts a run with these settings.
    #[doc(hidden)]
    pub fn interruption(&self) -> &Interrupt {
        &self.interrupt
    }

    /// Limits for tests and measurements.
    pub fn tuning(self, tuning: Tuning) -> Self {
        Settings { tuning, ..self }
    }

    /// The features of a GPU that has all that it is allowed.
    pub(crate) fn capabilities(&self) -> Capabilities {
        if self.baseline { Capabilities::default() } else { Capabilities::ALL }
    }
}
