//! Which strategy runs, and on what. It chooses by measuring, and the collector carries the bar from one to the next.

use std::sync::Arc;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_cpu::Width;
use trommel_gpu::Error as GpuError;
use trommel_prefix::Chain;
use trommel_space::Problem;

use super::challenge::{Challenge, Standing, Turn};
use super::duel::Duel;
use super::patience::Patience;
use super::progress::{Ledger, Progress};
use super::trial::{Move, Trial};
use crate::collector::Collector;
use crate::processor::GPU_RATE;
use crate::recovery::Recovery;
use crate::strategy::{self, Backtrack, Frontier, Listed, Strategy, Stride, Tree};
use crate::task::Task;
use crate::{Backend, Error, GPU_OPENING, Options, Processor, Threads};

/// Fewer candidates than this are swept in about the time that raising the bar takes.
const WORTH_WAITING_FOR_BAR: u128 = 1 << 22;
/// How long branch and bound runs before `auto` opens a GPU, in case a sweep on that would be faster.
const LONG_BRANCHING: Duration = Duration::from_secs(3);
/// The results that a collector turns down before a sweep is first compiled to leave them out, which takes about as long
/// as judging those did. It is compiled again after as many more, and once they have grown by the inverse of the second.
const FIRST_SIEVE: u128 = 50_000;
const SIEVE_GROWTH: u64 = 8;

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
    /// The collector's losers when a sweep last took its sieve.
    sieved_losers: u64,
    patience: Patience,
    pub challenge: Challenge,
    /// Once backtracking has taken over, the chain that it follows.
    chain: Option<Arc<Chain>>,
    /// Whether the last step was one of the tree or of a sweep, and so has shown its rate.
    has_measured: bool,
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
            sieved_losers: 0,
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
            patience: Patience::default(),
            challenge: Challenge::none(),
            chain: None,
            has_measured: false,
            standby: None,
            recovery: Recovery::of("search"),
        })
    }

    /// Starts on what is not settled, or on a frontier with the progress that goes with it.
    pub fn start(
        &mut self,
        ledger: &mut Ledger,
        collector: &mut dyn Collector,
        frontier: Option<(Progress, Frontier)>,
    ) -> Result<(), Error> {
        let began = Instant::now();
        self.start_tree(ledger, collector, frontier)?;
        if self.prunes() && (self.task.tuning.alternates || !self.task.tuning.always_branches) {
            self.challenge = Challenge::after(began.elapsed());
        }
        Ok(())
    }

    fn prunes(&self) -> bool {
        self.task.prunes && !matches!(self.processor, Processor::Reference)
    }

    /// Starts branch and bound if it suits, and else a sweep.
    fn start_tree(
        &mut self,
        ledger: &mut Ledger,
        collector: &mut dyn Collector,
        frontier: Option<(Progress, Frontier)>,
    ) -> Result<(), Error> {
        let branches = self.prunes() && !self.patience(ledger).is_zero();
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
        self.challenge.rewind();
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
        self.challenge = Challenge::none();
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
        self.challenge.incumbent.restart();
        if let Some(chain) = self.chain.clone() {
            self.follow(Box::new(Backtrack::new(self.problem, &self.rest(ledger), chain)));
            ledger.now = ledger.settled;
            return Ok(());
        }
        // A sweep cannot leave out just the results that a tree has counted, so a count starts again.
        if let Some(frontier) = self.frontier().filter(|_| self.task.demand.is_ranked) {
            self.task.open = Some(frontier.into_iter().map(|part| Arc::new(part.region)).collect());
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
        if self.task.tuning.always_branches {
            return Duration::MAX;
        }
        self.patience.limit(ledger, self.processor.best_rate(), self.standby.as_ref().map(Processor::best_rate))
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

    /// Gives the challengers their turn. If that was the whole step, it says what has been done.
    fn challenge(&mut self, ledger: &mut Ledger, collector: &mut dyn Collector) -> Result<Option<Stride>, Error> {
        let left = ledger.now.candidates - ledger.now.covered;
        let on_gpu = self.trial.as_ref().map(|_| GPU_OPENING.as_secs_f64() + left as f64 / GPU_RATE);
        let standing = Standing {
            problem: self.problem,
            options: &self.options,
            rest: self.rest(ledger),
            settled: ledger.settled,
            left,
            is_tree: self.is_branching(),
            shortest_sweep: (left as f64 / self.processor.best_rate()).min(on_gpu.unwrap_or(f64::INFINITY)),
        };
        let mut stride = Stride::default();
        match self.threads.run(|| self.challenge.turn(&standing, collector))? {
            Turn::Incumbent => return Ok(None),
            Turn::Taken => return Ok(Some(stride)),
            Turn::Counted(start, counted) => {
                ledger.now = start;
                stride = Stride { covered: start.candidates - start.covered, counted, ..stride };
            }
            Turn::Among(numbers) => {
                self.promise = self.promise();
                self.follow(Box::new(Listed::rising(self.problem, &self.rest(ledger), numbers)));
                (self.challenge, ledger.now) = (Challenge::none(), ledger.settled);
            }
            Turn::Backtracking(chain) => {
                self.chain = Some(chain);
                self.start_sweep(ledger, collector)?;
            }
            Turn::Sweeping => (self.chain, self.phase) = (None, Phase::Waiting),
            Turn::Branching => {
                self.chain = None;
                self.challenge.incumbent.restart();
                self.start_tree(ledger, collector, None)?;
            }
        }
        // The rest is the CPU's, and is not chosen again.
        (self.processor, self.stand_in, self.standby, self.trial) = (self.host()?, None, None, None);
        self.patience = Patience::default();
        Ok(Some(stride))
    }

    fn work(&mut self, ledger: &mut Ledger, collector: &mut dyn Collector) -> Result<Stride, Error> {
        self.has_measured = false;
        if let Some(stride) = self.challenge(ledger, collector)? {
            return Ok(stride);
        }
        self.offer_gpu()?;
        let patience = self.patience(ledger);
        let is_out_of_time = matches!(self.phase, Phase::Branching(_, spent) if spent >= patience);
        if is_out_of_time || matches!(self.phase, Phase::Waiting) {
            self.adopt_standby();
            self.start_sweep(ledger, collector)?;
        }
        if is_out_of_time {
            self.patience.run_out();
        }
        // A small search would end in one step, before any other strategy had a turn.
        let longest = if self.task.tuning.alternates { Duration::ZERO } else { Duration::MAX };
        let (began, limit) = (Instant::now(), self.challenge.incumbent.step_limit().min(longest));
        let stride = match &mut self.phase {
            Phase::Branching(strategy, spent) => {
                let stride = self.threads.run(|| strategy.advance(collector, limit.min(patience - *spent)));
                *spent += began.elapsed();
                stride?
            }
            Phase::Sweeping(strategy) => self.threads.run(|| strategy.advance(collector, longest))?,
            Phase::Waiting | Phase::Ended => Stride::default(),
        };
        self.challenge.incumbent.after_step(began.elapsed(), stride.covered, self.is_branching());
        self.has_measured = true;
        Ok(stride)
    }

    /// Takes note of a step that began then and has not ended the search.
    pub fn after_step(
        &mut self,
        began: Instant,
        stride: Stride,
        ledger: &mut Ledger,
        collector: &mut dyn Collector,
    ) -> Result<(), Error> {
        if !self.has_measured {
            return Ok(());
        }
        self.reconsider(began, stride, ledger);
        self.sieve(ledger, collector);
        if !self.patience.returns_after(began.elapsed(), stride.covered, ledger, self.processor.best_rate()) {
            return Ok(());
        }
        self.has_offered_gpu = false;
        self.start_tree(ledger, collector, None)
    }

    /// It hands the rest of a sweep to another processor, if `auto` says so and
    /// that one can take it. A sweep whose singles pass too much starts again with doubles, and one that has a rival is
    /// timed against that.
    fn reconsider(&mut self, began: Instant, stride: Stride, ledger: &Ledger) {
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

    /// Has a sweep's filter leave out what the collector would turn down, if that has become much.
    fn sieve(&mut self, ledger: &Ledger, collector: &dyn Collector) {
        let has_filter = matches!(self.phase, Phase::Sweeping(_)) && self.chain.is_none();
        // Tests lower this with the size of batches.
        let wait = (FIRST_SIEVE.min(self.task.tuning.most_candidates) as u64).max(self.sieved_losers / SIEVE_GROWTH);
        if has_filter
            && collector.losers() >= self.sieved_losers + wait
            && !matches!(self.processor, Processor::Reference)
        {
            self.sieved_losers = collector.losers();
            let mut sieved = self.problem.clone();
            collector.sieve(&mut sieved, self.rest(ledger).numbers.start);
            (self.task.sieved, self.task.rules) = (Some(Arc::new(sieved)), Arc::default());
            self.compile_again();
        }
    }

    fn compile_again(&mut self) {
        self.phase = Phase::Waiting;
        self.trial = self.trial.take().map(Trial::restarted);
    }

    fn move_to(&mut self, processor: Processor, ledger: &Ledger) -> Result<(), Error> {
        let rest = self.rest(ledger);
        let sweep = self.threads.run(|| strategy::in_order(&processor, self.problem, &rest, &self.options))?;
        self.challenge.incumbent.restart();
        self.processor = processor;
        self.phase = Phase::Sweeping(sweep);
        Ok(())
    }
}
