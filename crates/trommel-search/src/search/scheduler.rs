//! Which strategy runs, and on what. It chooses by measuring, and the collector carries the bar from one to the next.

use std::time::{Duration, Instant};

use trommel_cpu::Width;
use trommel_gpu::Error as GpuError;
use trommel_space::Problem;

use super::duel::Duel;
use super::progress::{Ledger, Progress};
use super::recovery::Recovery;
use super::trial::{Move, Trial};
use crate::collector::Collector;
use crate::strategy::{self, Frontier, Strategy, Stride, Tree};
use crate::task::Task;
use crate::{Backend, Error, Options, Processor, Threads};

/// Fewer candidates than this are swept in about the time that raising the bar takes.
const WORTH_WAITING_FOR_BAR: u128 = 1 << 22;
/// Branch and bound gets this share of the time that a sweep would take, which is all that it can then waste.
const BRANCHING_SHARE: f64 = 0.02;
/// It also gets the share of candidates that it has ruled out, to this power: little until that is nearly all.
const RULED_OUT_POWER: i32 = 32;
/// With less time than this, bounds could not pay for their start.
const SHORTEST_BRANCHING_SECONDS: f64 = 1e-4;
/// How long branch and bound runs before `auto` opens a GPU, in case a sweep on that would be faster.
const LONG_BRANCHING: Duration = Duration::from_secs(3);

enum Phase<'a> {
    /// A strategy that leaves a frontier, with the time that it has taken.
    Branching(Box<dyn Strategy + 'a>, Duration),
    /// One that goes in the order of numbers.
    Sweeping(Box<dyn Strategy + 'a>),
    /// The next step starts a sweep of all that is not settled.
    Waiting,
    Ended,
}

pub(super) struct Scheduler<'a> {
    problem: &'a Problem,
    pub task: Task,
    options: Options,
    pub threads: Threads,
    pub processor: Processor,
    phase: Phase<'a>,
    /// While `auto` is still choosing.
    trial: Option<Trial>,
    duel: Duel,
    /// A GPU that `auto` has opened to take over if branch and bound runs out of time.
    standby: Option<Processor>,
    pub recovery: Recovery,
}

impl<'a> Scheduler<'a> {
    /// Opens the back end, and starts nothing.
    pub fn new(problem: &'a Problem, task: Task, options: Options) -> Result<Self, Error> {
        let threads = Threads::new(&options)?;
        Ok(Scheduler {
            problem,
            task,
            processor: Processor::first(&options, threads.count())?,
            threads,
            phase: Phase::Ended,
            trial: matches!(options.backend, Backend::Auto).then(Trial::default),
            options,
            duel: Duel::default(),
            standby: None,
            recovery: Recovery::default(),
        })
    }

    /// Starts on what is not settled, or on a frontier with the progress that goes with it.
    pub fn start(
        &mut self,
        ledger: &mut Ledger,
        collector: &mut dyn Collector,
        frontier: Option<(Progress, Frontier)>,
    ) -> Result<(), Error> {
        let is_reference = matches!(self.processor, Processor::Reference);
        let branches = self.task.prunes && !is_reference && !self.patience(ledger).is_zero();
        let width = self.options.width.unwrap_or(Width::widest());
        let rest = self.rest(ledger);
        let tree = if branches { self.threads.run(|| Tree::new(self.problem, &rest, width))? } else { None };
        let Some(mut tree) = tree else { return self.start_sweep(ledger, collector) };
        if let Some((progress, frontier)) = frontier
            && tree.resume(frontier)
        {
            ledger.now = progress;
        }
        self.phase = Phase::Branching(Box::new(tree), Duration::ZERO);
        Ok(())
    }

    /// Runs a strategy of the caller's, which goes in the order of numbers.
    pub fn follow(&mut self, strategy: Box<dyn Strategy + 'a>) {
        self.phase = Phase::Sweeping(strategy);
    }

    /// Drops the work under way. The next step starts again from what is settled then.
    pub fn rewind(&mut self) {
        self.phase = Phase::Waiting;
    }

    pub fn end(&mut self) {
        self.phase = Phase::Ended;
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended)
    }

    /// Whether the candidates covered are not just the first so many.
    pub fn is_branching(&self) -> bool {
        matches!(self.phase, Phase::Branching(..))
    }

    pub fn frontier(&self) -> Option<Frontier> {
        if let Phase::Branching(strategy, _) = &self.phase { strategy.frontier() } else { None }
    }

    /// The task without the candidates that are settled.
    fn rest(&self, ledger: &Ledger) -> Task {
        Task { numbers: self.task.numbers.start + ledger.settled.covered..self.task.numbers.end, ..self.task.clone() }
    }

    /// Starts on all that is not settled. Of any work on that, only what the collector has kept is not lost.
    fn start_sweep(&mut self, ledger: &mut Ledger, collector: &mut dyn Collector) -> Result<(), Error> {
        let mut wants_bar = self.task.demand.is_ranked && !matches!(self.processor, Processor::Reference);
        // A plan that prunes a large space depends on the bar. Any other is compiled while the bar is raised.
        if self.task.prunes && self.task.candidates() > WORTH_WAITING_FOR_BAR && std::mem::take(&mut wants_bar) {
            let (problem, rest) = (self.problem, self.rest(ledger));
            self.threads.run(|| strategy::raise_bar(problem, &rest, collector))?;
            self.task.first_bar = collector.bar().map(|bar| bar.score);
        }
        let rest = self.rest(ledger);
        let Scheduler { problem, processor, options, .. } = &*self;
        let compile = || strategy::in_order(processor, problem, &rest, options);
        let raise_bar = || if wants_bar { strategy::raise_bar(problem, &rest, collector) } else { Ok(()) };
        let (sweep, raised) = self.threads.run(|| rayon::join(compile, raise_bar));
        self.phase = Phase::Sweeping(raised.and(sweep)?);
        ledger.now = ledger.settled;
        Ok(())
    }

    /// How long branch and bound may take before a sweep replaces it.
    fn patience(&self, ledger: &Ledger) -> Duration {
        if self.task.tuning.always_branches {
            return Duration::MAX;
        }
        let candidates = (ledger.settled.candidates - ledger.settled.covered) as f64;
        let ruled_out = ledger.now.skipped().saturating_sub(ledger.settled.skipped()) as f64 / candidates;
        let sweep_seconds = candidates / self.standby.as_ref().unwrap_or(&self.processor).best_rate();
        let seconds = sweep_seconds * (BRANCHING_SHARE + ruled_out.powi(RULED_OUT_POWER));
        if seconds < SHORTEST_BRANCHING_SECONDS {
            Duration::ZERO
        } else {
            Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
        }
    }

    /// Takes a step of whatever the search is doing, and gets over a failure of its GPU.
    pub fn step(&mut self, ledger: &mut Ledger, collector: &mut dyn Collector) -> Result<Stride, Error> {
        let outcome = self.work(ledger, collector);
        let (Err(Error::Gpu(cause)), Processor::Gpu(gpu)) = (&outcome, &self.processor) else { return outcome };
        let failed = std::mem::replace(&mut self.phase, Phase::Waiting);
        if let GpuError::Hung(_) = cause {
            // Closing a device waits for its work.
            std::mem::forget(failed);
        }
        self.processor = match self.recovery.replace(gpu, cause, &self.options) {
            Some(gpu) => Processor::Gpu(gpu),
            None => self.host()?,
        };
        self.trial = None;
        ledger.now = ledger.settled;
        Ok(Stride::default())
    }

    fn host(&self) -> Result<Processor, Error> {
        let mut options = self.options.clone();
        options.backend = Backend::HOST;
        Processor::first(&options, self.threads.count())
    }

    fn work(&mut self, ledger: &mut Ledger, collector: &mut dyn Collector) -> Result<Stride, Error> {
        if matches!(self.phase, Phase::Branching(_, spent) if spent > LONG_BRANCHING) && self.trial.take().is_some() {
            self.standby = Processor::hardware_gpu(&self.options);
        }
        let patience = self.patience(ledger);
        let is_out_of_time = matches!(self.phase, Phase::Branching(_, spent) if spent >= patience);
        if is_out_of_time || matches!(self.phase, Phase::Waiting) {
            if let Some(gpu) = self.standby.take() {
                self.processor = gpu;
            }
            self.start_sweep(ledger, collector)?;
        }
        match &mut self.phase {
            Phase::Branching(strategy, spent) => {
                let began = Instant::now();
                let stride = self.threads.run(|| strategy.advance(collector, patience - *spent));
                *spent += began.elapsed();
                stride
            }
            Phase::Sweeping(strategy) => self.threads.run(|| strategy.advance(collector, Duration::MAX)),
            Phase::Waiting | Phase::Ended => Ok(Stride::default()),
        }
    }

    /// Takes note of a step that began then. It hands the rest of a sweep to another processor, if `auto` says so and
    /// that one can take it. A sweep whose singles pass too much starts again with doubles, and one that has a rival is
    /// timed against that.
    pub fn reconsider(&mut self, began: Instant, stride: Stride, ledger: &Ledger) {
        if matches!(&self.phase, Phase::Sweeping(sweep) if sweep.wants_doubles()) && !self.task.is_exact {
            self.task.is_exact = true;
            self.compile_again();
        }
        let left = (ledger.now.candidates - ledger.now.covered) as f64;
        if let Phase::Sweeping(sweep) = &self.phase
            && let Some(rival) = sweep.rival()
            && self.duel.changes_after(began.elapsed(), stride.covered as f64, left)
        {
            self.task.scattered_items = Some(rival);
            self.compile_again();
        }
        let (Some(trial), Phase::Sweeping(_)) = (&mut self.trial, &self.phase) else { return };
        let next = trial.after_step(began, stride.covered, ledger.now, &self.task);
        let processor = match next {
            Move::Stay => return,
            Move::TryGpu => Processor::hardware_gpu(&self.options),
            Move::ReturnToCpu => self.host().ok(),
            Move::Settle => None,
        };
        let has_moved = processor.is_some_and(|processor| self.move_to(processor, ledger).is_ok());
        if !(has_moved && next == Move::TryGpu) {
            self.trial = None;
        }
    }

    fn compile_again(&mut self) {
        self.phase = Phase::Waiting;
        self.trial = self.trial.take().map(Trial::restarted);
    }

    fn move_to(&mut self, processor: Processor, ledger: &Ledger) -> Result<(), Error> {
        let rest = self.rest(ledger);
        let sweep = self.threads.run(|| strategy::in_order(&processor, self.problem, &rest, &self.options))?;
        self.processor = processor;
        self.phase = Phase::Sweeping(sweep);
        Ok(())
    }
}
