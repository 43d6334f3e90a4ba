//! Which strategy runs, and on what. It chooses by measuring, and the collector carries the bar from one to the next.

use std::sync::Arc;
use std::time::{Duration, Instant};

use trommel_cpu::Width;
use trommel_gpu::Error as GpuError;
use trommel_space::Problem;

use super::duel::Duel;
use super::progress::{Ledger, Progress};
use super::recovery::Recovery;
use super::stopwatch::Stopwatch;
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
/// A sweep that has been timed has shown what it rules out by itself, so against that the share counts for more.
const TIMED_POWER: i32 = 2;
/// Once it has settled this share, it is never abandoned. Its leaves are swept at most a few times slower than a space.
const NEARLY_ALL: f64 = 0.875;
/// With less time than this, bounds could not pay for their start.
const SHORTEST_BRANCHING_SECONDS: f64 = 1e-4;
/// How long branch and bound runs before `auto` opens a GPU, in case a sweep on that would be faster.
const LONG_BRANCHING: Duration = Duration::from_secs(3);
/// It gets a second chance if the sweep, timed for so long, is this many times slower than was assumed, and has so many
/// seconds to go that starting both again costs little.
const RETRIAL: Duration = Duration::from_millis(100);
const FAR_SLOWER: f64 = 4.0;
const LEAST_SECONDS_LEFT: f64 = 2.0;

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
    processor: Processor,
    /// What runs the search while a GPU that was asked for has had no work.
    stand_in: Option<Processor>,
    /// Whether branch and bound has asked for a GPU, and got what there was.
    has_offered_gpu: bool,
    /// The last promise of a tree that has been abandoned or stopped.
    promise: Option<f64>,
    phase: Phase<'a>,
    /// While `auto` is still choosing.
    trial: Option<Trial>,
    duel: Duel,
    /// After branch and bound has run out of time: the rate of the sweep, until that has been judged.
    retrial: Option<Stopwatch>,
    /// The rate of a sweep that has proved far slower than was assumed.
    sweep_rate: Option<f64>,
    /// A GPU that `auto` has opened to take over if branch and bound runs out of time.
    standby: Option<Processor>,
    pub recovery: Recovery,
}

impl<'a> Scheduler<'a> {
    /// Opens the back end, and starts nothing.
    pub fn new(problem: &'a Problem, task: Task, options: Options) -> Result<Self, Error> {
        let threads = Threads::new(&options)?;
        let processor = Processor::first(&options, threads.count())?;
        let stand_in = matches!(processor, Processor::Gpu(_)).then(|| Processor::host(&options, threads.count()));
        Ok(Scheduler {
            problem,
            task,
            processor,
            stand_in: stand_in.transpose()?,
            has_offered_gpu: false,
            promise: None,
            threads,
            phase: Phase::Ended,
            trial: matches!(options.backend, Backend::Auto).then(Trial::default),
            options,
            duel: Duel::default(),
            retrial: None,
            sweep_rate: None,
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

    /// What does the work, or has done it.
    pub fn processor(&self) -> &Processor {
        let is_about_to_sweep = matches!(self.phase, Phase::Sweeping(_) | Phase::Waiting);
        self.stand_in.as_ref().filter(|_| !is_about_to_sweep).unwrap_or(&self.processor)
    }

    /// As [`Strategy::promise`], for this strategy or the last that had one.
    pub fn promise(&self) -> Option<f64> {
        if let Phase::Branching(strategy, _) = &self.phase { strategy.promise() } else { self.promise }
    }

    pub fn end(&mut self) {
        self.promise = self.promise();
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
    pub fn rest(&self, ledger: &Ledger) -> Task {
        Task { numbers: self.task.numbers.start + ledger.settled.covered..self.task.numbers.end, ..self.task.clone() }
    }

    /// Starts on all that is not settled in the order of numbers.
    fn start_sweep(&mut self, ledger: &mut Ledger, collector: &mut dyn Collector) -> Result<(), Error> {
        self.promise = self.promise();
        // A sweep cannot leave out just the results that a tree has counted, so a count starts again.
        if let Some(frontier) = self.frontier().filter(|_| self.task.demand.is_ranked) {
            self.task.open = Some(frontier.into_iter().map(|(region, _)| Arc::new(region)).collect());
        }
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
        let candidates = (ledger.settled.candidates - ledger.settled.covered) as f64;
        let covered = (ledger.now.covered - ledger.settled.covered) as f64 / candidates;
        if self.task.tuning.always_branches || covered >= NEARLY_ALL {
            return Duration::MAX;
        }
        let ruled_out = ledger.now.skipped().saturating_sub(ledger.settled.skipped()) as f64 / candidates;
        let rate = self.standby.as_ref().map(Processor::best_rate).or(self.sweep_rate);
        let sweep_seconds = candidates / rate.unwrap_or(self.processor.best_rate());
        let power = if self.sweep_rate.is_some() { TIMED_POWER } else { RULED_OUT_POWER };
        let seconds = sweep_seconds * (BRANCHING_SHARE + ruled_out.powi(power));
        if seconds < SHORTEST_BRANCHING_SECONDS {
            Duration::ZERO
        } else {
            Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
        }
    }

    /// Takes a step of whatever the search is doing, and gets over a failure of its GPU.
    pub fn step(&mut self, ledger: &mut Ledger, collector: &mut dyn Collector) -> Result<Stride, Error> {
        let outcome = self.work(ledger, collector);
        let is_sweeping = matches!(self.phase, Phase::Sweeping(_));
        if is_sweeping && outcome.as_ref().is_ok_and(|stride| stride.evaluated > 0) {
            self.stand_in = None;
        }
        let (Err(Error::Gpu(cause)), Processor::Gpu(gpu)) = (&outcome, &self.processor) else { return outcome };
        // A tree has taken its leaves back, and goes on.
        if !self.is_branching() {
            let failed = std::mem::replace(&mut self.phase, Phase::Waiting);
            if let GpuError::Hung(_) = cause {
                // Closing a device waits for its work.
                std::mem::forget(failed);
            }
            ledger.now = ledger.settled;
        }
        self.processor = match self.recovery.replace(gpu, cause, &self.options) {
            Some(gpu) => Processor::Gpu(gpu),
            None => self.host()?,
        };
        self.trial = None;
        self.has_offered_gpu = false;
        Ok(Stride::default())
    }

    fn host(&self) -> Result<Processor, Error> {
        Processor::host(&self.options, self.threads.count())
    }

    /// Opens a GPU under `auto` once branch and bound has proved long, and gives it any that it wants.
    fn offer_gpu(&mut self) -> Result<(), Error> {
        let Phase::Branching(strategy, spent) = &self.phase else { return Ok(()) };
        let is_wanted = !self.has_offered_gpu && strategy.wants_gpu();
        if (is_wanted || *spent > LONG_BRANCHING) && self.trial.take().is_some() {
            self.standby = Processor::hardware_gpu(&self.options);
        }
        if !is_wanted {
            return Ok(());
        }
        self.has_offered_gpu = true;
        self.adopt_standby();
        if let (Phase::Branching(strategy, _), Processor::Gpu(gpu)) = (&mut self.phase, &self.processor)
            && self.threads.run(|| strategy.take_gpu(gpu, &self.options))?
        {
            self.stand_in = None;
        }
        Ok(())
    }

    fn adopt_standby(&mut self) {
        if let Some(gpu) = self.standby.take() {
            self.stand_in = Some(std::mem::replace(&mut self.processor, gpu));
        }
    }

    fn work(&mut self, ledger: &mut Ledger, collector: &mut dyn Collector) -> Result<Stride, Error> {
        self.offer_gpu()?;
        let patience = self.patience(ledger);
        let is_out_of_time = matches!(self.phase, Phase::Branching(_, spent) if spent >= patience);
        if is_out_of_time || matches!(self.phase, Phase::Waiting) {
            self.adopt_standby();
            self.start_sweep(ledger, collector)?;
        }
        if is_out_of_time && self.sweep_rate.is_none() {
            self.retrial = Some(Stopwatch::default());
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

    /// Takes note of a step of a sweep, and goes back to branch and bound if that was abandoned for a far faster one.
    pub fn retry_branching(
        &mut self,
        took: Duration,
        stride: Stride,
        ledger: &mut Ledger,
        collector: &mut dyn Collector,
    ) -> Result<(), Error> {
        let timed =
            self.retrial.as_mut().and_then(|stopwatch| stopwatch.rate_after(took, stride.covered as f64, RETRIAL));
        let Some(rate) = timed.filter(|&rate| rate > 0.0) else { return Ok(()) };
        self.retrial = None;
        let left = (ledger.now.candidates - ledger.now.covered) as f64;
        if FAR_SLOWER * rate > self.processor.best_rate() || left / rate < LEAST_SECONDS_LEFT {
            return Ok(());
        }
        self.sweep_rate = Some(rate);
        self.has_offered_gpu = false;
        self.start(ledger, collector, None)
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
