//! An iteration under way: listing the candidates that start, running them, and moving to a GPU.

use std::ops::Range;
use std::time::{Duration, Instant};

use trommel_ir::Type;
use trommel_search::{
    Backend, Error, GPU_OPENING, Goal, Options, Origin, Precision, Processor, Search, Settings, Threads,
};
use trommel_space::Problem;

use crate::blueprint::Blueprint;
use crate::run::{Release, Run};
use crate::starters::Starters;
use crate::{Wave, kernel};

/// The most candidates that can run at once. Each holds memory until it stops, and its id must leave the top bit of a
/// word free to mark a stray.
const MOST_CANDIDATES: u128 = 1 << 28;
/// The most words that their rows can have together: 8 GiB.
const MOST_WORDS: u128 = 1 << 31;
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
    Running(Box<Run>),
    Ended,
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
    standing: Standing,
    failure: Option<Error>,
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
            phase: Phase::Ended,
            standing: Standing { candidates, ..Standing::default() },
            failure: None,
        };
        if all_start {
            iteration.start(blueprint, Starters::Range(numbers))?;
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

    fn start(&mut self, blueprint: Blueprint, starters: Starters) -> Result<(), Error> {
        let options = Options::of(&self.settings);
        let last_step = options.max_steps.unwrap_or(u64::MAX);
        let only_counts = self.goal == Goal::Count;
        self.standing.started = starters.size();
        if starters.size() > 0 && self.goal != Goal::Top(0) {
            let start = || Run::new(blueprint, starters, last_step, &self.processor, only_counts, options.tuning);
            self.phase = Phase::Running(Box::new(self.threads.run(start)?));
        }
        Ok(())
    }

    /// The results that are wanted: all, the first so many, or only their number.
    pub fn goal(&self) -> Goal {
        self.goal
    }

    /// What is running the iteration. Under [`Backend::Auto`] it can change.
    pub fn processor(&self) -> &Processor {
        &self.processor
    }

    /// How far the iteration has come.
    pub fn standing(&self) -> Standing {
        self.standing
    }

    /// Works for some tens of milliseconds, and returns the candidates that have finished since the last call, or
    /// none at the end. After an error other than an interruption, every call returns it again.
    pub fn advance(&mut self) -> Result<Option<Wave>, Error> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        let outcome = self.advance_phase();
        if let Err(error) = &outcome
            && *error != Error::Interrupted
        {
            self.failure = Some(error.clone());
            self.phase = Phase::Ended;
        }
        outcome
    }

    /// A phase that is interrupted keeps its work, and goes on with it in the next call.
    fn advance_phase(&mut self) -> Result<Option<Wave>, Error> {
        let interrupt = &Options::of(&self.settings).interrupt;
        match &mut self.phase {
            Phase::Ended => Ok(None),
            Phase::Listing(_) | Phase::Running(_) if interrupt.is_due() => Err(Error::Interrupted),
            Phase::Listing(listing) => {
                let is_complete = listing.advance(&mut self.standing)?;
                if is_complete && let Phase::Listing(listing) = std::mem::replace(&mut self.phase, Phase::Ended) {
                    self.start(listing.blueprint, Starters::Listed(listing.numbers))?;
                }
                Ok(Some(Wave::default()))
            }
            Phase::Running(run) => {
                let began = Instant::now();
                let Some(release) = self.threads.run(|| run.advance(interrupt))? else {
                    self.phase = Phase::Ended;
                    return Ok(None);
                };
                Ok(Some(self.take_release(release, began.elapsed())))
            }
        }
    }

    /// Counts a release, cuts its wave down to what the goal wants, and ends the run if nothing more is to come.
    fn take_release(&mut self, release: Release, took: Duration) -> Wave {
        let Release { mut wave, finished, dropped, overrun } = release;
        let wanted = match self.goal {
            Goal::Top(most) => most - self.standing.finished as usize,
            Goal::All | Goal::Count => usize::MAX,
        };
        let counted = finished.min(wanted);
        let given = if self.goal == Goal::Count { 0 } else { counted };
        wave.records.truncate(given * wave.format.words);
        self.standing.finished += counted as u128;
        self.standing.dropped += dropped as u128;
        self.standing.steps = wave.steps.end;
        if finished >= wanted {
            self.phase = Phase::Ended;
            return wave;
        }
        // The wave lies before the overrun and is right, so the error waits for the next call.
        self.failure = overrun.map(|place| Error::overrun(self.problem, place));
        self.consider_gpu(took);
        if self.standing.running() == 0 {
            self.phase = Phase::Ended;
        }
        wave
    }

    /// Moves to a hardware GPU, if `auto` expects the rest to outlast opening one.
    fn consider_gpu(&mut self, took: Duration) {
        let Phase::Running(run) = &mut self.phase else { return };
        let Some(worked) = &mut self.trial else { return };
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
}
