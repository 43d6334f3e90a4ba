//! What to search for, and where.

use std::num::NonZero;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use trommel_cpu::Width;
use trommel_gpu::{Capabilities, Gpu, Mishap};
use trommel_ir::Compiler;
use trommel_space::{Problem, Space};

use crate::task::Keeping;
use crate::{Error, Interrupt, Processor, Question, Threads};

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
    /// Whether filters compute every real in doubles from the start.
    pub is_exact: bool,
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
            always_backtracks: false,
            always_merges: false,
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

/// What [`Settings`] hold, for the crates that run by them. Each field is explained by the method that sets it.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the methods of `Settings` have them")]
pub struct Options {
    goal: Option<Goal>,
    pub question: Question,
    /// What a round of a question keeps.
    pub(crate) keeping: Keeping,
    range: Option<Range<u128>>,
    shard: Option<(u32, u32)>,
    pub(crate) bar: Option<u128>,
    pub(crate) known: Vec<u128>,
    pub(crate) time_limit: Option<Duration>,
    memory: Option<usize>,
    pub backend: Backend,
    /// The GPU that [`Backend::Gpu`] has opened for an earlier search.
    pub(crate) opened: Option<Gpu>,
    pub(crate) baseline: bool,
    pub(crate) is_unpruned: bool,
    pub(crate) threads: Option<NonZero<usize>>,
    #[cfg_attr(not(feature = "gpu"), expect(dead_code, reason = "there are none to count"))]
    pub(crate) gpus: Option<NonZero<usize>>,
    pub(crate) width: Option<Width>,
    pub max_steps: Option<u64>,
    pub precision: Precision,
    pub tuning: Tuning,
    pub interrupt: Interrupt,
}

impl Options {
    /// Looks inside some settings.
    pub fn of(settings: &Settings) -> &Options {
        &settings.0
    }

    /// The settings that hold them.
    pub fn settings(&self) -> Settings {
        Settings(self.clone())
    }

    /// Whether a GPU is asked for.
    pub fn uses_gpu(&self) -> bool {
        matches!(self.backend, Backend::Gpu | Backend::Device(_) | Backend::Devices(_))
    }

    /// Whether they ask for more than how to run: a goal, a question, a part of the space or known results.
    pub fn has_scope(&self) -> bool {
        let is_partial = self.range.is_some() || self.shard.is_some() || self.bar.is_some() || !self.known.is_empty();
        self.goal.is_some() || !self.question.is_plain() || is_partial
    }

    /// What makes native code for single candidates. The reference back end only interprets.
    pub fn compiler(&self) -> Option<Compiler> {
        trommel_cpu::SCALAR_COMPILER.filter(|_| !matches!(self.backend, Backend::Reference))
    }

    /// What interrupts work that starts now: the caller's flag, and the time limit.
    pub(crate) fn interrupt_from_now(&self) -> Interrupt {
        self.time_limit.map_or_else(|| self.interrupt.clone(), |limit| self.interrupt.or_after(limit))
    }

    /// The same with the time limit running from now, for all searches that are made with them.
    pub fn with_deadline(self) -> Options {
        Options { interrupt: self.interrupt_from_now(), time_limit: None, ..self }
    }

    /// The same, and with any GPU that is asked for opened once for all.
    pub fn for_many_searches(&self) -> Result<Options, Error> {
        let mut options = self.clone().with_deadline();
        if let (Backend::Gpu, None) = (&self.backend, &self.opened)
            && let Processor::Gpu(gpu) = Processor::first(self, Threads::new(self)?.count())?
        {
            options.opened = Some(gpu);
        }
        Ok(options)
    }

    /// Fails if they ask what makes no sense for a problem.
    pub fn check(&self, problem: &Problem) -> Result<(), Error> {
        self.question.check(problem, self.goal(problem))?;
        if self.bar.is_some() && self.takes_rounds(problem) {
            let cause = "a bar serves only the plain ranking by one objective; give known results to start from";
            return Err(Error::Question(cause.to_owned()));
        }
        if self.shard.is_some_and(|(_, shards)| shards > 1) { self.question.check_shards() } else { Ok(()) }
    }

    /// Whether the answer is more than one plain search gives.
    pub fn takes_rounds(&self, problem: &Problem) -> bool {
        match self.goal(problem) {
            Goal::Top(0) => false,
            Goal::Top(_) if !problem.later.is_empty() => true,
            Goal::Top(_) | Goal::All | Goal::Count => !self.question.is_plain(),
        }
    }

    /// The bytes that merged states may take. A container's limit counts as the size of the machine.
    pub(crate) fn memory(&self) -> usize {
        self.memory.unwrap_or_else(|| {
            let mut system = sysinfo::System::new();
            system.refresh_memory();
            let total = system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory);
            usize::try_from(total / 2).unwrap_or(usize::MAX)
        })
    }

    /// The goal, or else the usual one for a problem.
    pub fn goal(&self, problem: &Problem) -> Goal {
        match self.goal {
            None | Some(Goal::All) if self.question.has_own_list() => Goal::Top(usize::MAX),
            None => Goal::usual(problem.objective.is_some()),
            Some(goal) => goal,
        }
    }

    fn range(&self, space: &Space) -> Result<Range<u128>, Error> {
        let size = space.size();
        let range = self.range.clone().unwrap_or(0..size);
        if range.start > range.end.min(size) {
            return Err(Error::Range { range, size });
        }
        Ok(range.start..range.end.min(size))
    }

    /// The candidates to search.
    pub fn numbers(&self, space: &Space) -> Result<Range<u128>, Error> {
        let range = self.range(space)?;
        let Some((shard, shards)) = self.shard else { return Ok(range) };
        if !(1..=shards).contains(&shard) {
            return Err(Error::Shard { shard, shards });
        }
        let length = range.end - range.start;
        let shards = u128::from(shards);
        // This is `length * part / shards`, whose product could overflow.
        let edge = |part: u128| range.start + length / shards * part + length % shards * part / shards;
        Ok(edge(u128::from(shard) - 1)..edge(shard.into()))
    }

    /// The candidates of the search that this one is a part of: all the shards of the range, or else the space.
    pub fn whole(&self, space: &Space) -> Result<Range<u128>, Error> {
        if self.shard.is_some() { self.range(space) } else { Ok(0..space.size()) }
    }

    /// The features of a GPU that has all that it is allowed.
    pub fn capabilities(&self) -> Capabilities {
        if self.baseline { Capabilities::default() } else { Capabilities::ALL }
    }
}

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
