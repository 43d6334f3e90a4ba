//! An iteration under way: listing the candidates that start, running them, and moving to a GPU or away from one.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use trommel_clock::Instant;
use trommel_ir::Type;
use trommel_search::recovery::Recovery;
use trommel_search::{
    Backend, Error, GPU_OPENING, Goal, Interrupt, Options, Origin, Precision, Processor, Search, Settings, Threads,
};
use trommel_space::Problem;

use crate::blueprint::Blueprint;
use crate::course::{Anchor, Course};
use crate::starters::Starters;
use crate::{Snapshot, Wave, kernel};

/// The most candidates that can run at once. Each holds memory until it stops, and its id must leave the top bit of a
/// word free to mark a stray.
const MOST_CANDIDATES: u128 = 1 << 28;
/// The most words that their rows can have together: 8 GiB, or 512 MiB where all memory must fit in 4 GiB.
const MOST_WORDS: u128 = if usize::BITS > 32 { 1 << 31 } else { 1 << 27 };
/// The candidates may all finish long before the last step, so the rest of a run is expected to take at most this many
/// times as long as it has taken so far.
const FARTHEST_FORECAST: u32 = 8;
/// A run moves to a GPU if its rest would take this many times as long as opening one. The margin is for the time
/// that the GPU itself then needs.
const GPU_PAYBACK: f64 = 1.5;

/// How far an iteration has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Standing {
    /// The candidates in the range.
    pub candidates: u128,
    /// Those known to meet the requirements.
    pub started: u128,
    /// Those of them that have finished.
    pub finished: u128,
    /// Those that were dropped, because a fault reached their test.
    pub dropped: u128,
    /// Every candidate that finishes in fewer steps than this has been given out or counted.
    pub steps: u64,
}

impl Standing {
    /// The candidates that have started and not stopped.
    pub fn running(&self) -> u128 {
        self.started - self.finished - self.dropped
    }
}

/// A search for the candidates that meet the requirements.
struct Listing<'a> {
    search: Search<'a>,
    blueprint: Blueprint,
    numbers: Vec<u128>,
}

impl Listing<'_> {
    /// Searches for a moment, counts what it finds as started, and says whether the list is complete.
    fn advance(&mut self, standing: &mut Standing) -> Result<bool, Error> {
        let Some(results) = self.search.advance()? else { return Ok(true) };
        standing.started += results.numbers().len() as u128;
        check_population(&self.blueprint, standing.started)?;
        self.numbers.extend(results.numbers());
        Ok(false)
    }
}

enum Phase<'a> {
    Listing(Box<Listing<'a>>),
    Running(Box<Course>),
    Failed(Error),
}

/// An iteration under way. A GPU works some batches ahead of the caller; otherwise it runs only when asked for more.
pub struct Iteration<'a> {
    problem: &'a Problem,
    settings: Settings,
    goal: Goal,
    threads: Threads,
    processor: Processor,
    /// The time that the CPU has worked, while `auto` may still move to a GPU.
    trial: Option<Duration>,
    phase: Phase<'a>,
    /// That after the last wave that the caller has taken.
    standing: Standing,
    /// The waves that the caller has yet to take, and the standing after each.
    waiting: VecDeque<(Wave, Standing)>,
    takes_snapshots: bool,
    /// The step of the last snapshot, and whether it was of the end.
    last_snapshot: Option<(u64, bool)>,
    recovery: Recovery,
}

/// The blueprint, the candidates of the range, and whether all of those start. If not, only a search can tell which do.
fn prepare(problem: &Problem, options: &Options) -> Result<(Blueprint, Range<u128>, bool), Error> {
    let dynamics = problem.dynamics.as_ref().ok_or(Error::NoState)?;
    let numbers = options.numbers(&problem.space)?;
    let all_start = problem.admits_all();
    let real = match options.precision {
        Precision::Single => Type::F32,
        Precision::Double => Type::F64,
    };
    Ok((Blueprint::new(problem, dynamics, real, all_start.then_some(&numbers), options.compiler()), numbers, all_start))
}

/// The WGSL with which a GPU would iterate.
pub fn shader(problem: &Problem, settings: &Settings) -> Result<String, Error> {
    let options = Options::of(settings);
    let (blueprint, ..) = prepare(problem, options)?;
    Ok(kernel::shader(&blueprint, options.capabilities(), false)?.source().to_owned())
}

fn check_population(blueprint: &Blueprint, population: u128) -> Result<(), Error> {
    let most = MOST_CANDIDATES.min(MOST_WORDS / blueprint.row_words as u128);
    if population > most { Err(Error::Population { most }) } else { Ok(()) }
}

impl<'a> Iteration<'a> {
    /// Opens the back end and compiles for it.
    pub fn new(problem: &'a Problem, settings: &Settings) -> Result<Self, Error> {
        Iteration::open(problem, settings, false, None)
    }

    /// The same for one that takes snapshots. With that of an earlier one, it gives the same waves first and goes on.
    pub fn resume(problem: &'a Problem, settings: &Settings, earlier: Option<Snapshot>) -> Result<Self, Error> {
        Iteration::open(problem, settings, true, earlier)
    }

    fn open(
        problem: &'a Problem,
        settings: &Settings,
        takes_snapshots: bool,
        earlier: Option<Snapshot>,
    ) -> Result<Self, Error> {
        let options = Options::of(settings);
        let (blueprint, numbers, all_start) = prepare(problem, options)?;
        let candidates = numbers.end - numbers.start;
        check_population(&blueprint, if all_start { candidates } else { 0 })?;
        let threads = Threads::new(options)?;
        let mut iteration = Iteration {
            problem,
            settings: settings.clone(),
            goal: options.goal(problem),
            processor: Processor::first(options, threads.count())?,
            threads,
            trial: matches!(options.backend, Backend::Auto).then_some(Duration::ZERO),
            phase: Phase::Failed(Error::Interrupted),
            standing: Standing { candidates, ..Standing::default() },
            waiting: VecDeque::new(),
            takes_snapshots,
            last_snapshot: None,
            recovery: Recovery::of("iteration"),
        };
        if let Some(snapshot) = earlier {
            iteration.restore(blueprint, numbers, snapshot)?;
        } else if all_start {
            iteration.begin(blueprint, Starters::Range(numbers))?;
        } else {
            let search = Search::start(problem, &iteration.listing_settings().goal(Goal::All), Origin::Beginning)?;
            iteration.phase = Phase::Listing(Box::new(Listing { search, blueprint, numbers: Vec::new() }));
        }
        Ok(iteration)
    }

    /// The search shares the iteration's GPU, so that none is opened twice.
    fn listing_settings(&self) -> Settings {
        let settings = self.settings.clone();
        let Processor::Gpu(gpu) = &self.processor else { return settings };
        settings.backend(Backend::Device(gpu.clone()))
    }

    fn begin(&mut self, blueprint: Blueprint, starters: Starters) -> Result<(), Error> {
        self.standing.started = starters.size();
        let anchor = Anchor { standing: self.standing, ..Anchor::default() };
        self.start(Course::new(blueprint, Arc::new(starters), anchor, self.goal, self.takes_snapshots.then(Vec::new)))
    }

    fn restore(&mut self, blueprint: Blueprint, numbers: Range<u128>, snapshot: Snapshot) -> Result<(), Error> {
        let misfit = || Error::BadCheckpoint("cannot use the checkpoint: its states do not fit the model".to_owned());
        let (starters, anchor, history) = snapshot.restore(&blueprint, numbers).ok_or_else(misfit)?;
        self.standing.started = anchor.standing.started;
        let mut standing = self.standing;
        for wave in &history {
            standing.finished += wave.len() as u128;
            standing.steps = wave.steps.end;
            self.waiting.push_back((wave.clone(), standing));
        }
        self.waiting
            .push_back((Wave { steps: standing.steps..anchor.standing.steps, ..Wave::default() }, anchor.standing));
        self.last_snapshot = Some((anchor.standing.steps, anchor.is_end));
        self.start(Course::new(blueprint, starters, anchor, self.goal, Some(history)))
    }

    fn start(&mut self, course: Course) -> Result<(), Error> {
        self.phase = Phase::Running(Box::new(course));
        let started = self.start_at_anchor();
        self.recover_from(started)
    }

    fn start_at_anchor(&mut self) -> Result<(), Error> {
        let Phase::Running(course) = &mut self.phase else { return Ok(()) };
        self.threads.run(|| course.start(&self.processor, Options::of(&self.settings)))
    }

    /// If a GPU has failed, goes back to the anchor with one that is opened anew, or else with the CPU.
    fn recover_from(&mut self, mut outcome: Result<(), Error>) -> Result<(), Error> {
        while let (Err(Error::Gpu(cause)), Processor::Gpu(gpu)) = (&outcome, &self.processor) {
            if let Phase::Running(course) = &mut self.phase {
                course.lose_run(matches!(cause, trommel_gpu::Error::Hung(_)));
            }
            let options = Options::of(&self.settings);
            self.processor = match self.recovery.replace(gpu, cause, options) {
                Some(gpu) => Processor::Gpu(gpu),
                None => Processor::host(options, self.threads.count())?,
            };
            outcome = self.start_at_anchor();
        }
        outcome
    }

    /// The results that are wanted: all, the first so many, or only their number.
    pub fn goal(&self) -> Goal {
        self.goal
    }

    /// What is running the iteration. It can change under [`Backend::Auto`], and when a GPU fails.
    pub fn processor(&self) -> &Processor {
        &self.processor
    }

    /// How far the iteration has come.
    pub fn standing(&self) -> Standing {
        self.standing
    }

    /// What has gone wrong and been overcome since this was last asked.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.recovery.warnings)
    }

    /// Works for some tens of milliseconds, and returns the candidates that have finished since the last call, or
    /// none at the end. After an error other than an interruption, every call returns it again.
    pub fn advance(&mut self) -> Result<Option<Wave>, Error> {
        if self.waiting.is_empty() && self.is_working() {
            self.work(&Options::of(&self.settings).interrupt.clone())?;
        }
        if let Some((wave, standing)) = self.waiting.pop_front() {
            self.standing = standing;
            return Ok(Some(wave));
        }
        match &self.phase {
            Phase::Failed(error) => Err(error.clone()),
            Phase::Running(course) if let Some(place) = course.overrun => Err(Error::overrun(self.problem, place)),
            Phase::Listing(_) | Phase::Running(_) => {
                let steps = self.standing.steps..self.standing.steps;
                Ok(self.is_working().then(|| Wave { steps, ..Wave::default() }))
            }
        }
    }

    fn is_working(&self) -> bool {
        match &self.phase {
            Phase::Listing(_) => true,
            Phase::Running(course) => course.run.is_some(),
            Phase::Failed(_) => false,
        }
    }

    /// Works for a moment. The only error is an interruption, after which the next call goes on with the same work.
    fn work(&mut self, interrupt: &Interrupt) -> Result<(), Error> {
        match self.advance_phase(interrupt) {
            Err(error) if error != Error::Interrupted => {
                self.phase = Phase::Failed(error);
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn advance_phase(&mut self, interrupt: &Interrupt) -> Result<(), Error> {
        match &mut self.phase {
            Phase::Failed(_) => Ok(()),
            Phase::Listing(_) | Phase::Running(_) if interrupt.is_due() => Err(Error::Interrupted),
            Phase::Listing(listing) => {
                let is_complete = listing.advance(&mut self.standing)?;
                self.recovery.warnings.extend(listing.search.take_warnings());
                if is_complete
                    && let Phase::Listing(listing) =
                        std::mem::replace(&mut self.phase, Phase::Failed(Error::Interrupted))
                {
                    self.begin(listing.blueprint, Starters::Listed(listing.numbers))?;
                }
                Ok(())
            }
            Phase::Running(course) => {
                let began = Instant::now();
                let outcome = self.threads.run(|| {
                    let wave = course.advance(interrupt)?;
                    self.waiting.extend(wave.map(|wave| (wave, course.standing)));
                    let took = began.elapsed();
                    course.consider_anchor(&self.processor).map(|()| took)
                });
                let outcome = outcome.map(|took| self.consider_gpu(took));
                self.recover_from(outcome)
            }
        }
    }

    /// Moves to a hardware GPU, if `auto` expects the rest to outlast opening one.
    fn consider_gpu(&mut self, took: Duration) {
        let Phase::Running(course) = &mut self.phase else { return };
        let (Some(run), Some(worked)) = (&mut course.run, &mut self.trial) else { return };
        *worked += took;
        let forecast = run.work_for_gpu().map(|rest| rest.min(FARTHEST_FORECAST * *worked));
        if forecast.is_some_and(|rest| rest > GPU_OPENING.mul_f64(GPU_PAYBACK)) {
            self.trial = None;
            if let Some(Processor::Gpu(gpu)) = Processor::hardware_gpu(Options::of(&self.settings))
                && run.move_to(&gpu)
            {
                self.processor = Processor::Gpu(gpu);
            }
        }
    }

    /// Asks for a snapshot, which is ready after one of the next waves.
    pub fn want_snapshot(&mut self) {
        if let Phase::Running(course) = &mut self.phase {
            course.wants_anchor = true;
        }
    }

    /// Asks for one, and works until it is ready, but for at most this long. The waves that come meanwhile are kept.
    pub fn hasten_snapshot(&mut self, patience: Duration) {
        self.want_snapshot();
        let interrupt = Interrupt::default().or_after(patience);
        while matches!(&self.phase, Phase::Running(course) if course.wants_anchor && course.run.is_some())
            && self.work(&interrupt).is_ok()
        {}
    }

    /// A snapshot, if one is ready that is later than the last.
    pub fn take_snapshot(&mut self) -> Option<Snapshot> {
        let Phase::Running(course) = &self.phase else { return None };
        let point = (course.anchor.standing.steps, course.anchor.is_end);
        (self.takes_snapshots && self.last_snapshot.replace(point) != Some(point)).then(|| Snapshot::of(course))
    }
}
