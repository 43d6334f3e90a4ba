//! A search under way.

use trommel_gpu::{Capabilities, Gpu, Request};
use trommel_space::Problem;

use crate::gpu::{Compiled, GpuSweep};
use crate::judge::Verdicts;
use crate::ranking::Ranking;
use crate::reference::ReferenceSweep;
use crate::scout::scout;
use crate::sweep::{Sweep, Swept, Task};
use crate::{Backend, Error, Goal, Settings};

/// The operations that one core interprets in about the time that it takes to open a GPU.
const OPENING_COST: u128 = 150_000_000;

/// How far a search has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// A search that runs a step at a time, as its caller asks for results. So a slow caller holds it back, and
/// dropping it stops it.
pub struct Search<'a> {
    pub(crate) problem: &'a Problem,
    pub(crate) task: Task,
    pub(crate) gpu: Option<Gpu>,
    /// None once the search has ended.
    sweep: Option<Box<dyn Sweep + Send + 'a>>,
    ranking: Option<Ranking>,
    progress: Progress,
    failure: Option<Error>,
}

fn operations(problem: &Problem) -> usize {
    let roots = problem.requirements.iter().map(|it| it.holds).chain(problem.objective.map(|it| it.score));
    let per_turn = problem.graph.operation_count(&roots.collect::<Vec<_>>()) + 4 * problem.space.slots().len();
    // Nothing is known of how long a loop runs.
    if problem.overruns.is_empty() { per_turn } else { 100 * per_turn }
}

fn open(settings: &Settings, work: u128) -> Result<Option<Gpu>, Error> {
    let request = |hardware_only| Gpu::open(Request { baseline: settings.baseline, hardware_only });
    Ok(match &settings.backend {
        Backend::Gpu => Some(request(false)?),
        Backend::Device(gpu) => Some(gpu.clone()),
        Backend::Auto if work / rayon::current_num_threads() as u128 > OPENING_COST => request(true).ok(),
        Backend::Auto | Backend::Reference => None,
    })
}

/// The WGSL with which a GPU would run a search: the sift of outer choices if there is one, then the sweep.
pub fn shaders(problem: &Problem, settings: &Settings) -> Result<Vec<String>, Error> {
    if problem.space.size() == 0 || problem.space.slots().is_empty() {
        return Ok(Vec::new());
    }
    let capabilities = Capabilities { int64: !settings.baseline, subgroups: !settings.baseline };
    let compiled = Compiled::new(problem, &Task::new(problem, settings)?, capabilities, false)?;
    Ok(compiled.shaders.iter().map(|shader| shader.source().to_owned()).collect())
}

impl<'a> Search<'a> {
    /// Opens the back end and compiles for it.
    pub fn new(problem: &'a Problem, settings: &Settings) -> Result<Self, Error> {
        let task = Task::new(problem, settings)?;
        let (candidates, operations) = (task.numbers.end - task.numbers.start, operations(problem));
        let all_are = |truth| problem.requirements.iter().map(move |it| problem.graph.is(it.holds, truth));
        let keeps_none = candidates == 0 || task.goal == Goal::Top(0) || all_are(false).any(|fails| fails);
        let counts_all =
            task.goal == Goal::Count && all_are(true).all(|holds| holds) && problem.graph.is(problem.stuck, false);
        let mut ranking = match (task.goal, problem.objective) {
            (Goal::Top(wanted), Some(objective)) => Some(Ranking::new(problem, objective, wanted)),
            _ => None,
        };
        let mut progress = Progress { candidates, ..Progress::default() };
        if keeps_none || counts_all {
            (progress.covered, progress.results) = (candidates, if keeps_none { 0 } else { candidates });
        }
        let gpu = open(settings, (candidates - progress.covered).saturating_mul(operations as u128))?;
        let sweep: Option<Box<dyn Sweep + Send>> = match &gpu {
            _ if keeps_none || counts_all => None,
            Some(gpu) if !problem.space.slots().is_empty() => {
                let scouting =
                    || ranking.iter_mut().for_each(|ranking| scout(problem, &task.numbers, operations, ranking));
                Some(Box::new(rayon::join(|| GpuSweep::new(gpu, problem, &task), scouting).0?))
            }
            _ => Some(Box::new(ReferenceSweep::new(problem, &task))),
        };
        Ok(Search { problem, task, gpu, sweep, ranking, progress, failure: None })
    }

    /// The GPU that runs the search, unless the interpreter does.
    pub fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()
    }

    /// The results that are wanted.
    pub fn goal(&self) -> Goal {
        self.task.goal
    }

    /// How far the search has come.
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// Searches for some tens of milliseconds, and returns the results that are now final, or none at the end.
    /// Ranked results all come with the last step. After an error, every call returns it again.
    pub fn advance(&mut self) -> Result<Option<Results>, Error> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let Some(sweep) = &mut self.sweep else { return Ok(None) };
        let swept = sweep.advance(self.ranking.as_ref().and_then(Ranking::bar));
        let Swept { covered, evaluated, counted, verdicts } =
            swept.inspect_err(|error| self.failure = Some(error.clone()))?;
        self.progress.covered += covered;
        self.progress.evaluated += evaluated;
        self.progress.results += counted;
        let stuck = verdicts.stuck;
        let results = self.release(verdicts);
        let has_enough = !self.task.is_ranked
            && matches!(self.task.goal, Goal::Top(wanted) if self.progress.results == wanted as u128);
        self.failure = stuck.filter(|_| !has_enough).map(|place| Error::Overrun(self.problem.overruns[place].clone()));
        if has_enough || self.progress.covered == self.progress.candidates {
            self.sweep = None;
        }
        Ok(Some(results))
    }

    fn release(&mut self, Verdicts { hits, mut positions, stuck }: Verdicts) -> Results {
        let (space, mut numbers) = (&self.problem.space, Vec::new());
        match (&mut self.ranking, self.task.goal) {
            (Some(ranking), _) => {
                hits.into_iter().for_each(|hit| _ = ranking.offer(hit));
                if self.progress.covered == self.progress.candidates && stuck.is_none() {
                    numbers.extend(ranking.numbers());
                    positions = numbers.iter().flat_map(|&number| space.positions(number)).collect();
                }
            }
            (None, Goal::Count) => self.progress.results += hits.len() as u128,
            (None, Goal::Top(wanted)) => {
                numbers.extend(hits.iter().take(wanted - self.progress.results as usize).map(|hit| hit.number))
            }
            (None, Goal::All) => numbers.extend(hits.iter().map(|hit| hit.number)),
        }
        self.progress.results += numbers.len() as u128;
        Results { numbers, positions, slots: space.slots().len() }
    }
}
