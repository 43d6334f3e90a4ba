//! What to search for, and where.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use trommel_cpu::Width;
use trommel_gpu::{Gpu, Mishap};

use crate::{Interrupt, Options, Question};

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

impl Backend {
    /// The fastest that needs no GPU.
    pub(crate) const HOST: Backend = if cfg!(feature = "cpu") { Backend::Cpu } else { Backend::Reference };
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
    /// Whether branch and bound runs to the end wherever it can run, even if a sweep would be faster. A GPU that
    /// was asked for then gets leaves from the start.
    pub always_branches: bool,
    /// Whether a search backtracks wherever it can, and whether it first merges states wherever it can.
    #[doc(hidden)]
    pub always_backtracks: bool,
    #[doc(hidden)]
    pub always_merges: bool,
    /// Whether backtracking and what it replaces take turns, after twice as many steps each time.
    #[doc(hidden)]
    pub alternates: bool,
    /// Whether filters compute every real in doubles from the start.
    pub is_exact: bool,
    /// The most steps in a batch of an iteration.
    pub most_steps: u32,
    /// The size of an iteration's staging buffers, if not a hundredth of what its results can take.
    pub staging_bytes: Option<usize>,
    /// A failure that each GPU of a search or an iteration seems to have after so many readbacks.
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
            always_backtracks: false,
            always_merges: false,
            alternates: false,
            is_exact: false,
            most_steps: u32::MAX,
            staging_bytes: None,
            mishap: None,
            abort: None,
        }
    }
}

/// How to search or iterate. Start from the default and chain the methods.
#[derive(Clone, Debug, Default)]
pub struct Settings(pub(crate) Options);

impl Settings {
    /// Which results are wanted. The default is the best 10 if there is an objective, and otherwise all.
    pub fn goal(self, goal: Goal) -> Self {
        Settings(Options { goal: Some(goal), ..self.0 })
    }

    /// Asks for the Pareto front: the results that no other equals or beats in every objective and beats in one. Of
    /// results with equal scores it has the first. They come in ranked order, all of them unless the goal cuts the list.
    pub fn pareto(mut self) -> Self {
        self.0.question.pareto = true;
        self
    }

    /// Asks, for each row of the table with this name that some result picks, for the best result that picks it. They
    /// come in ranked order and then by row, all of them unless the goal cuts the list.
    pub fn per_row(mut self, table: &str) -> Self {
        self.0.question.per_row = Some(table.to_owned());
        self
    }

    /// Keeps only the results whose first score lies at most so many percent of the best one's size away from that.
    pub fn within(mut self, percent: f64) -> Self {
        self.0.question.within = Some(percent);
        self
    }

    /// Going down the ranking, keeps a result only if it has so many items that are not in each one kept before. An item
    /// is a row, whichever pick holds it; a value of an unordered pick; or else a slot with its value.
    pub fn differ(mut self, items: usize) -> Self {
        self.0.question.differ = Some(items);
        self
    }

    /// Going down the ranking, keeps a result only if none of its rows is in so many that were kept before.
    pub fn most_uses(mut self, uses: usize) -> Self {
        self.0.question.most_uses = Some(uses);
        self
    }

    /// Asks all that another search was asked besides its goal.
    #[doc(hidden)]
    pub fn question(self, question: Question) -> Self {
        Settings(Options { question, ..self.0 })
    }

    /// Searches only the candidates with these numbers. The range may end past the space.
    pub fn range(self, range: Range<u128>) -> Self {
        Settings(Options { range: Some(range), ..self.0 })
    }

    /// Searches only one of so many equal parts of the range, numbered from 1.
    pub fn shard(self, shard: u32, shards: u32) -> Self {
        Settings(Options { shard: Some((shard, shards)), ..self.0 })
    }

    /// Makes a ranked search pass over all that does not beat the result with this number, which may lie outside its
    /// range. A search of one part of a space thus prunes with the [bar](crate::Search::bar) of the other parts.
    pub fn bar(self, number: u128) -> Self {
        Settings(Options { bar: Some(number), ..self.0 })
    }

    /// Gives a ranked search some results that are known already, so that it prunes with their bar from its start. They
    /// count among its own, even if they lie in another shard, so merging the shards stays exact. Numbers that are no
    /// results of the whole search are ignored.
    pub fn start_from(mut self, numbers: impl IntoIterator<Item = u128>) -> Self {
        self.0.known.extend(numbers);
        self
    }

    /// Makes a search save any checkpoint and stop this long after its start. It then gives what it has, and
    /// `Search::is_out_of_time` says so.
    pub fn time_limit(self, limit: Duration) -> Self {
        Settings(Options { time_limit: Some(limit), ..self.0 })
    }

    /// The most bytes for the states that a search merges; by default, half of the machine's memory. If they would take
    /// more, it goes on in another way, to the same answer.
    pub fn memory(self, bytes: usize) -> Self {
        Settings(Options { memory: Some(bytes), ..self.0 })
    }

    /// What runs the search.
    pub fn backend(self, backend: Backend) -> Self {
        Settings(Options { backend, ..self.0 })
    }

    /// Whether a GPU that the search opens uses only WebGPU's default features.
    pub fn baseline(self, baseline: bool) -> Self {
        Settings(Options { baseline, ..self.0 })
    }

    /// Whether parts of the space are ruled out by their bounds, as they are by default. The answer is the same.
    pub fn prune(self, prune: bool) -> Self {
        Settings(Options { is_unpruned: !prune, ..self.0 })
    }

    /// How many threads the host uses. The default is rayon's global pool, with one for each core.
    pub fn threads(self, threads: NonZero<usize>) -> Self {
        Settings(Options { threads: Some(threads), ..self.0 })
    }

    /// The most GPUs that a search opens. The default is the best, and all others of the same model.
    pub fn gpus(self, gpus: NonZero<usize>) -> Self {
        Settings(Options { gpus: Some(gpus), ..self.0 })
    }

    /// The size of the CPU's vectors. The default is the widest that it has.
    pub fn width(self, width: Width) -> Self {
        Settings(Options { width: Some(width), ..self.0 })
    }

    /// The most steps that a candidate of an iteration takes. By default there is no limit.
    pub fn max_steps(self, max_steps: u64) -> Self {
        Settings(Options { max_steps: Some(max_steps), ..self.0 })
    }

    /// The reals of an iteration's steps.
    pub fn precision(self, precision: Precision) -> Self {
        Settings(Options { precision, ..self.0 })
    }

    /// A flag that another thread or a signal handler may set. While it is set, a step gives up within a moment, even in
    /// a long loop of the model's, and returns [`Error::Interrupted`](crate::Error::Interrupted). Nothing is lost:
    /// clear the flag to go on, or take a snapshot and stop.
    pub fn interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Settings(Options { interrupt: Interrupt::on(flag), ..self.0 })
    }

    /// Limits for tests and measurements.
    pub fn tuning(self, tuning: Tuning) -> Self {
        Settings(Options { tuning, ..self.0 })
    }
}
