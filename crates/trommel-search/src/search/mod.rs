//! A search under way.

mod recovery;
mod snapshot;

use std::time::{Duration, Instant};

use trommel_cpu::Width;
use trommel_keys::KeySet;
use trommel_space::Problem;

use crate::choice::{LONG_BRANCHING, Move, Trial};
use crate::judge::{Judge, Verdicts};
use crate::prune::{Frontier, Tree};
use crate::ranking::Ranking;
use crate::scout::scout;
use crate::sweep::{Sweep, Swept, Task};
use crate::threads::Threads;
use crate::{Backend, Error, Goal, Processor, Settings, distinct, gpu, iterate};

pub use snapshot::Snapshot;

/// How far a search has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// The candidates in the range searched.
    pub candidates: u128,
    /// Those dealt with so far.
    pub covered: u128,
    /// Those of them that were tested, and not skipped along with others.
    pub evaluated: u128,
    /// The results given out or counted so far.
    pub results: u128,
}

/// Some results, in the order of output.
#[derive(Debug, Default)]
pub struct Results {
    numbers: Vec<u128>,
    positions: Vec<u64>,
    /// The key of each, in a search for all results with `distinct`.
    keys: Vec<u64>,
    slots: usize,
}

impl Results {
    /// The number and the positions of the result at this place.
    pub fn get(&self, place: usize) -> Option<(u128, &[u64])> {
        Some((*self.numbers.get(place)?, &self.positions[place * self.slots..][..self.slots]))
    }

    /// The numbers of the results.
    pub fn numbers(&self) -> &[u128] {
        &self.numbers
    }
}

enum Phase<'a> {
    /// Branch and bound, with the time that it has taken.
    Branching(Box<Tree<'a>>, Duration),
    Sweeping(Box<dyn Sweep + Send + 'a>),
    /// Results have been taken back, and the next step starts again where they began.
    Rewound,
    Ended,
}

/// A search that runs a step at a time, as its caller asks for results. So a slow caller holds it back, and
/// dropping it stops it.
pub struct Search<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) task: Task,
    pub(crate) settings: Settings,
    pub(crate) processor: Processor,
    threads: Threads,
    /// While `auto` is still choosing.
    trial: Option<Trial>,
    /// A GPU that `auto` has opened to take over if branch and bound runs out of time.
    standby: Option<Processor>,
    phase: Phase<'a>,
    ranking: Option<Ranking>,
    /// The keys so far of an unranked search with `distinct`.
    seen: Option<KeySet>,
    progress: Progress,
    /// The progress when the candidates that were dealt with were just the first so many. Branching leaves it behind.
    settled: Progress,
    /// The results so far of a search for the first few.
    firsts: Vec<u128>,
    /// Results that are given out before any more work.
    due: Option<Vec<u128>>,
    recovery: recovery::Recovery,
    failure: Option<Error>,
}

/// The WGSL with which a GPU would run a problem: the sift of outer choices if there is one and then the sweep, or
/// else the steps of an iteration.
pub fn shaders(problem: &Problem, settings: &Settings) -> Result<Vec<String>, Error> {
    if let Some(dynamics) = &problem.dynamics {
        return Ok(vec![iterate::shader(problem, dynamics, settings)?]);
    }
    if problem.space.size() == 0 || problem.space.slots().is_empty() {
        return Ok(Vec::new());
    }
    let capabilities = settings.capabilities();
    let shaders = gpu::shaders(problem, &Task::new(problem, settings)?, capabilities)?;
    Ok(shaders.iter().map(|shader| shader.source().to_owned()).collect())
}

/// The plans that a GPU and the CPU would choose from, best first.
pub fn plans(problem: &Problem, settings: &Settings) -> Result<String, Error> {
    let task = Task::new(problem, settings)?;
    let mut lines = Vec::new();
    for (name, machine) in [("gpu", gpu::HARDWARE), ("cpu", crate::cpu::MACHINE)] {
        let subject = crate::filter::Subject::new(problem, task.is_ranked, machine);
        let plans =
            crate::plan::Plan::ranked(&subject, machine, task.only_counts, task.numbers.end - task.numbers.start);
        lines.extend(plans.iter().map(|plan| format!("{name}: {}", plan.describe())));
    }
    Ok(lines.join("\n"))
}

impl<'a> Search<'a> {
    /// Opens the back end and compiles for it.
    pub fn new(problem: &'a Problem, settings: &Settings) -> Result<Self, Error> {
        Search::resume(problem, settings, None)
    }

    /// A search that takes no notice of any dynamics.
    pub(crate) fn of_requirements(problem: &'a Problem, settings: &Settings) -> Result<Self, Error> {
        let mut search = Search::idle(problem, settings)?;
        search.start(None).map(|()| search)
    }

    /// One that has not started.
    fn idle(problem: &'a Problem, settings: &Settings) -> Result<Self, Error> {
        let task = Task::new(problem, settings)?;
        let candidates = task.numbers.end - task.numbers.start;
        let all_are = |truth| problem.requirements.iter().map(move |it| problem.graph.is(it.holds, truth));
        let keeps_none = candidates == 0 || task.goal == Goal::Top(0) || all_are(false).any(|fails| fails);
        let counts_all = task.only_counts && all_are(true).all(|holds| holds) && problem.graph.is(problem.stuck, false);
        let ranking = match (task.goal, problem.objective) {
            (Goal::Top(wanted), Some(objective)) => {
                let floor = Judge::new(problem, true, &task.interrupt).results_among(settings.bar.as_slice())?;
                Some(Ranking::new(problem, objective, wanted).above(floor.first().copied()))
            }
            _ => None,
        };
        let mut progress = Progress { candidates, ..Progress::default() };
        if keeps_none || counts_all {
            (progress.covered, progress.results) = (candidates, if keeps_none { 0 } else { candidates });
        }
        let threads = Threads::new(settings)?;
        let processor = Processor::first(settings, threads.count())?;
        let (trial, settings) = (matches!(settings.backend, Backend::Auto).then(Trial::default), settings.clone());
        Ok(Search {
            problem,
            settings,
            task,
            threads,
            processor,
            trial,
            standby: None,
            phase: Phase::Ended,
            seen: problem.distinct.filter(|_| ranking.is_none()).map(|_| KeySet::new()),
            ranking,
            progress,
            settled: progress,
            firsts: Vec::new(),
            due: None,
            recovery: Default::default(),
            failure: None,
        })
    }

    /// The task without the candidates that are settled.
    fn rest(&self) -> Task {
        Task { numbers: self.task.numbers.start + self.settled.covered..self.task.numbers.end, ..self.task.clone() }
    }

    fn has_enough(&self) -> bool {
        !self.task.is_ranked && matches!(self.task.goal, Goal::Top(wanted) if self.progress.results == wanted as u128)
    }

    fn start(&mut self, frontier: Option<Frontier>) -> Result<(), Error> {
        if self.settled.covered == self.settled.candidates || self.has_enough() {
            return Ok(());
        }
        let (problem, task, width) = (self.problem, &self.rest(), self.settings.width.unwrap_or(Width::widest()));
        let branches = task.prunes && !matches!(self.processor, Processor::Reference) && !self.patience().is_zero();
        match if branches { self.threads.run(|| Tree::new(problem, task, width))? } else { None } {
            Some(mut tree) => {
                frontier.into_iter().for_each(|frontier| tree.resume(frontier));
                self.phase = Phase::Branching(Box::new(tree), Duration::ZERO);
            }
            None => self.start_sweep()?,
        }
        Ok(())
    }

    /// Starts on all that is not settled, and keeps only the ranking of any work on that.
    fn start_sweep(&mut self) -> Result<(), Error> {
        let task = &self.rest();
        let Search { problem, processor, ranking, settings, .. } = self;
        let scouted = ranking.as_mut().filter(|_| !matches!(processor, Processor::Reference));
        let scouting =
            || scouted.into_iter().for_each(|ranking| scout(problem, &task.numbers, ranking, &task.interrupt));
        self.phase =
            Phase::Sweeping(self.threads.run(|| rayon::join(|| processor.sweep(problem, task, settings), scouting).0)?);
        self.progress = self.settled;
        Ok(())
    }

    /// How long branch and bound may take before a sweep replaces it. That is a fiftieth of the sweep's time, and more
    /// as bounds rule out nearly everything.
    fn patience(&self) -> Duration {
        if self.task.tuning.always_branches {
            return Duration::MAX;
        }
        let (candidates, skipped) =
            (self.settled.candidates - self.settled.covered, |it: Progress| it.covered - it.evaluated);
        let ruled_out = (skipped(self.progress) - skipped(self.settled)) as f64 / candidates as f64;
        let seconds = candidates as f64 / self.standby.as_ref().unwrap_or(&self.processor).best_rate()
            * (0.02 + ruled_out.powi(32));
        // A search this short is over before bounds could pay for their start.
        if seconds < 1e-4 { Duration::ZERO } else { Duration::from_secs_f64(seconds.min(1e9)) }
    }

    /// Takes a step of whatever the search is doing, unless it has ended.
    fn work(&mut self) -> Result<Option<Swept>, Error> {
        if matches!(self.phase, Phase::Branching(_, spent) if spent > LONG_BRANCHING) && self.trial.take().is_some() {
            self.standby = Processor::hardware_gpu(&self.settings);
        }
        if matches!(self.phase, Phase::Rewound) {
            self.start_sweep()?;
        }
        let patience = self.patience();
        if matches!(self.phase, Phase::Branching(_, spent) if spent >= patience) {
            if let Some(gpu) = self.standby.take() {
                self.processor = gpu;
            }
            self.start_sweep()?;
        }
        let (began, threads, ranking) = (Instant::now(), &self.threads, self.ranking.as_mut());
        match &mut self.phase {
            Phase::Branching(tree, spent) => {
                let swept = threads.run(|| tree.advance(ranking, patience - *spent));
                *spent += began.elapsed();
                Ok(Some(swept))
            }
            Phase::Sweeping(sweep) => {
                threads.run(|| sweep.advance(ranking.and_then(|ranking| ranking.bar()))).map(Some)
            }
            Phase::Rewound | Phase::Ended => Ok(None),
        }
    }

    /// What is running the search. Under [`Backend::Auto`] it can change.
    pub fn processor(&self) -> &Processor {
        &self.processor
    }

    /// Hands the rest of the search to another processor, if `auto` says so and that one can take it.
    fn make_move(&mut self, next: Move) {
        let processor = match next {
            Move::Stay => return,
            Move::TryGpu => Processor::hardware_gpu(&self.settings),
            Move::ReturnToCpu => Processor::first(&self.settings, self.threads.count()).ok(),
            Move::Settle => None,
        };
        let (problem, rest, settings) = (self.problem, self.rest(), &self.settings);
        let sweep = processor
            .as_ref()
            .and_then(|processor| self.threads.run(|| processor.sweep(problem, &rest, settings)).ok());
        self.trial.take_if(|_| next != Move::TryGpu || sweep.is_none());
        if let Some((processor, sweep)) = processor.zip(sweep) {
            (self.processor, self.phase) = (processor, Phase::Sweeping(sweep));
        }
    }

    /// The results that are wanted.
    pub fn goal(&self) -> Goal {
        self.task.goal
    }

    /// The number of the result that others must beat, once a ranked search has enough.
    pub fn bar(&self) -> Option<u128> {
        Some(self.ranking.as_ref()?.bar()?.number)
    }

    /// The best results so far, if the search is ranked.
    pub fn leaders(&self) -> Results {
        self.results(self.ranking.iter().flat_map(Ranking::numbers).collect())
    }

    /// How far the search has come.
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// Searches for some tens of milliseconds, and returns the results that are now final, or none at the end.
    /// Ranked results all come with the last step. After an error other than an interruption, every call returns it
    /// again.
    pub fn advance(&mut self) -> Result<Option<Results>, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if self.task.interrupt.is_due() && self.due.is_none() && !matches!(self.phase, Phase::Ended) {
            return Err(Error::Interrupted);
        }
        self.step().inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn step(&mut self) -> Result<Option<Results>, Error> {
        if let Some(numbers) = self.due.take() {
            return Ok(Some(self.results(numbers)));
        }
        let began = Instant::now();
        let Some(Swept { covered, evaluated, counted, mut verdicts }) =
            self.work().or_else(|error| self.recover(error))?
        else {
            return Ok(None);
        };
        if let Some(seen) = &mut self.seen {
            distinct::keep_first(seen, &mut verdicts)?;
        }
        self.progress.covered += covered;
        self.progress.evaluated += evaluated;
        self.progress.results += counted;
        let stuck = verdicts.stuck;
        let results = self.release(verdicts);
        if !matches!(self.phase, Phase::Branching(..)) || self.progress.covered == self.progress.candidates {
            self.settled = self.progress;
        }
        let has_enough = self.has_enough();
        self.failure = stuck.filter(|_| !has_enough).map(|place| Error::overrun(self.problem, place));
        if has_enough || self.progress.covered == self.progress.candidates {
            self.phase = Phase::Ended;
        } else if let (Some(trial), Phase::Sweeping(_)) = (&mut self.trial, &self.phase) {
            let next = trial.after_step(began, covered, self.progress, &self.task);
            self.make_move(next);
        }
        Ok(Some(results))
    }

    fn release(&mut self, Verdicts { hits, positions, stuck }: Verdicts) -> Results {
        let (space, mut numbers) = (&self.problem.space, Vec::new());
        let keys =
            hits.iter().take_while(|_| self.seen.is_some() && self.task.goal == Goal::All).map(|hit| hit.key).collect();
        match (&mut self.ranking, self.task.goal) {
            (Some(ranking), _) => {
                hits.into_iter().for_each(|hit| _ = ranking.offer(hit));
                if self.progress.covered == self.progress.candidates && stuck.is_none() {
                    let leaders = self.leaders();
                    self.progress.results += leaders.numbers.len() as u128;
                    return leaders;
                }
            }
            (None, Goal::Count) => self.progress.results += hits.len() as u128,
            (None, Goal::Top(wanted)) => {
                numbers.extend(hits.iter().take(wanted - self.progress.results as usize).map(|hit| hit.number));
                self.firsts.extend(&numbers);
            }
            (None, Goal::All) => numbers.extend(hits.iter().map(|hit| hit.number)),
        }
        self.progress.results += numbers.len() as u128;
        Results { numbers, positions, keys, slots: space.slots().len() }
    }

    /// Goes back to just before the result at a place in the last step's, as if it had not been found. Only a search
    /// for all results can.
    pub fn take_back(&mut self, results: &Results, place: usize) {
        let Some(&number) = results.numbers.get(place).filter(|_| self.task.goal == Goal::All) else { return };
        if let Some(seen) = &mut self.seen {
            for key in &results.keys[place..] {
                seen.remove(*key);
            }
        }
        self.progress.covered = number - self.task.numbers.start;
        self.progress.evaluated = self.progress.evaluated.min(self.progress.covered);
        self.progress.results -= (results.numbers.len() - place) as u128;
        self.settled = self.progress;
        self.failure = None;
        self.phase = Phase::Rewound;
    }
}
