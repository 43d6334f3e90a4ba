//! An iteration under way: listing the candidates that start, running them, and moving to a GPU.

use std::ops::Range;
use std::time::{Duration, Instant};

use trommel_ir::Type;
use trommel_search::{
    Backend, Error, GPU_OPENING, Goal, Options, Origin, Precision, Processor, Search, Settings, Threads,
};
use trommel_space::{Dynamics, Problem};

use crate::blueprint::Blueprint;
use crate::run::{Release, Run};
use crate::starters::Starters;
use crate::{Wave, kernel};

/// The most candidates that can run at once, and the most words that their rows can have together.
const MOST_CANDIDATES: u128 = 1 << 28;
const MOST_WORDS: u128 = 1 << 31;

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

enum Phase<'a> {
    /// A search lists the candidates that meet the requirements.
    Listing(Box<(Search<'a>, Blueprint)>, Vec<u128>),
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
fn prepare(problem: &Problem, dynamics: &Dynamics, options: &Options) -> Result<(Blueprint, Range<u128>, bool), Error> {
    let numbers = options.numbers(&problem.space)?;
    let all_start = problem.admits_all();
    let real = match options.precision {
        Precision::Single => Type::F32,
        Precision::Double => Type::F64,
    };
    Ok((Blueprint::new(problem, dynamics, real, all_start.then_some(&numbers)), numbers, all_start))
}

/// The WGSL with which a GPU would iterate.
pub fn shader(problem: &Problem, settings: &Settings) -> Result<String, Error> {
    let options = Options::of(settings);
    let (blueprint, ..) = prepare(problem, problem.dynamics.as_ref().ok_or(Error::NoState)?, options)?;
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
        let (blueprint, numbers, all_start) =
            prepare(problem, problem.dynamics.as_ref().ok_or(Error::NoState)?, options)?;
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
            iteration.start(blueprint, Starters::Run(numbers))?;
        } else {
            let search = Search::start(problem, &iteration.listing_settings().goal(Goal::All), Origin::Beginning)?;
            iteration.phase = Phase::Listing(Box::new((search, blueprint)), Vec::new());
        }
        Ok(iteration)
    }

    fn listing_settings(&self) -> Settings {
        match &self.processor {
            Processor::Gpu(gpu) => self.settings.clone().backend(Backend::Device(gpu.clone())),
            _ => self.settings.clone(),
        }
    }

    fn start(&mut self, blueprint: Blueprint, starters: Starters) -> Result<(), Error> {
        let (last_step, only_counts) =
            (Options::of(&self.settings).max_steps.unwrap_or(u64::MAX), self.goal == Goal::Count);
        self.standing.started = starters.size();
        if starters.size() > 0 && self.goal != Goal::Top(0) {
            let start = || {
                Run::new(
                    blueprint,
                    starters,
                    last_step,
                    &self.processor,
                    only_counts,
                    Options::of(&self.settings).tuning,
                )
            };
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
        self.failure.clone().map_or(Ok(()), Err)?;
        let mut phase = std::mem::replace(&mut self.phase, Phase::Ended);
        let outcome = match &mut phase {
            Phase::Ended => return Ok(None),
            _ if Options::of(&self.settings).interrupt.is_due() => Err(Error::Interrupted),
            Phase::Listing(listing, numbers) => self.list(listing, numbers),
            Phase::Running(run) => self.run(run),
        };
        match outcome {
            Ok((wave, true)) => {
                self.phase = phase;
                Ok(wave)
            }
            Ok((wave, false)) => {
                if let Phase::Listing(listing, numbers) = phase {
                    self.start(listing.1, Starters::Listed(numbers))
                        .inspect_err(|error| self.failure = Some(error.clone()))?;
                }
                Ok(wave)
            }
            Err(Error::Interrupted) => {
                self.phase = phase;
                Err(Error::Interrupted)
            }
            Err(error) => Err(self.failure.insert(error).clone()),
        }
    }

    /// Each of these two takes a step of its phase, and says whether the phase goes on.
    fn list(
        &mut self,
        listing: &mut (Search<'a>, Blueprint),
        numbers: &mut Vec<u128>,
    ) -> Result<(Option<Wave>, bool), Error> {
        let Some(results) = listing.0.advance()? else { return Ok((Some(Wave::default()), false)) };
        self.standing.started += results.numbers().len() as u128;
        check_population(&listing.1, self.standing.started)?;
        numbers.extend(results.numbers());
        Ok((Some(Wave::default()), true))
    }

    fn run(&mut self, run: &mut Run) -> Result<(Option<Wave>, bool), Error> {
        let began = Instant::now();
        let release = self.threads.run(|| run.advance(&Options::of(&self.settings).interrupt))?;
        let Some(Release { mut wave, finished, dropped, overrun }) = release else { return Ok((None, false)) };
        let wanted =
            if let Goal::Top(wanted) = self.goal { wanted - self.standing.finished as usize } else { usize::MAX };
        wave.records.truncate(if self.goal == Goal::Count { 0 } else { finished.min(wanted) * wave.format.words });
        self.standing.finished += finished.min(wanted) as u128;
        self.standing.dropped += dropped as u128;
        self.standing.steps = wave.steps.end;
        if finished >= wanted {
            return Ok((Some(wave), false));
        }
        self.failure = overrun.map(|place| Error::overrun(self.problem, place));
        self.consider_gpu(run, began.elapsed());
        Ok((Some(wave), self.standing.running() > 0))
    }

    /// Moves to a hardware GPU, if `auto` expects the rest to outlast opening one.
    fn consider_gpu(&mut self, run: &mut Run, took: Duration) {
        let Some(worked) = &mut self.trial else { return };
        *worked += took;
        // The candidates may all finish long before the last step, so the time so far limits the forecast.
        if run.work_for_gpu().is_some_and(|rest| rest.min(8 * *worked) > GPU_OPENING.mul_f64(1.5)) {
            self.trial = None;
            if let Some(Processor::Gpu(gpu)) = Processor::hardware_gpu(Options::of(&self.settings))
                && run.move_to(&gpu)
            {
                self.processor = Processor::Gpu(gpu);
            }
        }
    }
}
