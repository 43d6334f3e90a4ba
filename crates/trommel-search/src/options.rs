//! The inside of some settings, and what follows from them for a problem.

use std::num::NonZero;
use std::ops::Range;
use std::time::Duration;

use trommel_cpu::Width;
use trommel_gpu::{Capabilities, Gpu};
use trommel_ir::Compiler;
use trommel_space::{Problem, Space};

use crate::task::Keeping;
use crate::{Backend, Error, Goal, Interrupt, Precision, Processor, Question, Settings, Threads, Tuning};

/// What [`Settings`] hold, for the crates that run by them. Each field is explained by the method that sets it.
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the methods of `Settings` have them")]
pub struct Options {
    pub(crate) goal: Option<Goal>,
    pub question: Question,
    /// What a round of a question keeps.
    pub(crate) keeping: Keeping,
    pub(crate) range: Option<Range<u128>>,
    pub(crate) shard: Option<(u32, u32)>,
    pub(crate) bar: Option<u128>,
    pub(crate) known: Vec<u128>,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) memory: Option<usize>,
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

    /// The bytes that merged states may take.
    pub(crate) fn memory(&self) -> usize {
        self.memory.unwrap_or_else(|| usize::try_from(machines_memory() / 2).unwrap_or(usize::MAX))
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

/// A container's limit counts as the size of the machine.
#[cfg(not(target_family = "wasm"))]
fn machines_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
}

/// Half of what WebAssembly can address, since its memory never shrinks and so has gaps.
#[cfg(target_family = "wasm")]
fn machines_memory() -> u64 {
    2 << 30
}
