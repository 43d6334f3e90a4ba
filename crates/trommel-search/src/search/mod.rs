//! A search under way: the loop that joins a strategy to a collector, and keeps count.

mod ceiling;
mod challenge;
mod duel;
mod forecast;
mod incumbent;
mod outline;
mod patience;
mod preview;
mod progress;
mod scheduler;
mod snapshot;
mod stopwatch;
mod trial;

use trommel_clock::Instant;
use trommel_ir::Value;
use trommel_space::Problem;

use crate::collector::{self, Collector, Results};
use crate::strategy::Listed;
use crate::task::Task;
use crate::{Backend, Error, Interrupt, Options, Processor, Settings};
use ceiling::Ceiling;
use forecast::Forecast;
pub use outline::outline;
pub use preview::{plans, shaders};
use progress::Ledger;
pub use progress::Progress;
use scheduler::Scheduler;
pub use snapshot::Snapshot;

/// Where a search starts.
pub enum Origin<'a> {
    /// At its first candidate.
    Beginning,
    /// Where a search of the same problem, goal and range stood. It gives every result of a goal that has a limit
    /// again, and only the remaining ones of any other.
    Snapshot(Box<Snapshot>),
    /// At the first of these batches, which hold the only candidates that can be results. Unless the search is ranked,
    /// they must rise. Given the results of searches of parts of a range, it gives those of the whole.
    Among(Box<dyn Iterator<Item = Vec<u128>> + Send + 'a>),
}

/// A search that runs a step at a time, as its caller asks for results. So a slow caller holds it back, and
/// dropping it stops it. It takes no notice of a problem's dynamics.
pub struct Search<'a> {
    problem: &'a Problem,
    collector: Box<dyn Collector + 'a>,
    scheduler: Scheduler<'a>,
    ledger: Ledger,
    /// Whether the results that the collector keeps are to be given out before any more work.
    owes_kept: bool,
    failure: Option<Error>,
    forecast: Forecast,
    ceiling: Ceiling<'a>,
}

impl<'a> Search<'a> {
    /// Opens the back end and compiles for it.
    pub fn start(problem: &'a Problem, settings: &Settings, origin: Origin<'a>) -> Result<Self, Error> {
        let mut options = Options::of(settings).clone();
        let interrupt = options.interrupt_from_now();
        let known = std::mem::take(&mut options.known);
        let whole = options.whole(&problem.space)?;
        let goal = options.goal(problem);
        let task = Task::new(problem, &options, collector::demand(problem, &options))?;
        let is_listed = matches!(origin, Origin::Among(_));
        if is_listed {
            options.backend = Backend::Reference;
        }
        let progress = plain_progress(problem, &task, is_listed);
        let mut search = Search {
            problem,
            collector: collector::for_goal(problem, goal, &task, options.bar)?,
            scheduler: Scheduler::new(problem, task, options)?,
            ledger: Ledger { now: progress, settled: progress },
            owes_kept: false,
            failure: None,
            forecast: Forecast::default(),
            ceiling: Ceiling::new(problem),
        };
        let (frontier, batches) = match origin {
            Origin::Beginning => (None, None),
            Origin::Snapshot(mut snapshot) => {
                search.restore(&snapshot)?;
                (snapshot.take_frontier(), None)
            }
            Origin::Among(batches) => (None, Some(batches)),
        };
        search.adopt(known.into_iter().filter(|number| whole.contains(number)).collect())?;
        // What was found before is taken up whatever the time.
        search.scheduler.task.interrupt = interrupt;
        match batches {
            _ if search.is_complete() => {}
            Some(batches) => search.scheduler.follow(Box::new(Listed::new(problem, &search.scheduler.task, batches))),
            None => search.scheduler.start(&mut search.ledger, &mut *search.collector, frontier)?,
        }
        Ok(search)
    }

    /// Offers the known results to a ranked search that has work to do.
    fn adopt(&mut self, known: Vec<u128>) -> Result<(), Error> {
        let task = &self.scheduler.task;
        if task.demand.is_ranked && !known.is_empty() && !self.is_complete() {
            self.collector.restore(&task.judge(self.problem).results_among(&known)?, &[]);
        }
        Ok(())
    }

    fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        let task = &self.scheduler.task;
        if !snapshot.fits(&task.numbers) || snapshot.stage.is_some() {
            return Err(Error::ForeignSnapshot);
        }
        self.ledger = Ledger { now: snapshot.settled, settled: snapshot.settled };
        self.collector.restore(&task.judge(self.problem).results_among(&snapshot.kept)?, &snapshot.keys);
        // What a ranked search keeps is not final until it ends.
        self.owes_kept = self.is_complete() || !task.demand.is_ranked;
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.ledger.settled.is_at_end() || self.collector.is_satisfied()
    }

    /// What is running the search. Under [`Backend::Auto`] it can change. It is a GPU only if that gets some of the work.
    pub fn processor(&self) -> &Processor {
        self.scheduler.processor()
    }

    /// What interrupts it: the caller's flag, and its time limit.
    pub fn interrupt(&self) -> &Interrupt {
        &self.scheduler.task.interrupt
    }

    /// Runs some work on the search's own threads.
    pub fn on_threads<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.scheduler.threads.run(work)
    }

    /// Whether results are given out as they come and not kept, so that a snapshot does not hold them.
    pub fn is_streamed(&self) -> bool {
        self.scheduler.task.demand.is_streamed
    }

    /// Whether all its work so far is settled in the order of numbers, so that searches of the rest would lose nothing.
    pub fn goes_in_order(&self) -> bool {
        !self.scheduler.is_branching() && !self.scheduler.challenge.is_merging()
    }

    /// The number of the result that others must beat, once a ranked search has enough.
    pub fn bar(&self) -> Option<u128> {
        self.collector.bar().map(|bar| bar.number)
    }

    /// The best score so far, if the search is ranked.
    pub fn best_score(&self) -> Option<Value> {
        self.collector.kept().next().and(self.collector.best_score())
    }

    /// A score that no candidate can beat, if the search is ranked and one is known.
    pub fn bound(&self) -> Option<Value> {
        let rest = self.scheduler.rest(&self.ledger);
        let (promise, collector) = (self.scheduler.promise(), &*self.collector);
        let is_needed = !self.scheduler.is_branching() || promise.is_none_or(|promise| promise == f64::INFINITY);
        self.ceiling.score(&rest, promise, is_needed, (collector.bar(), collector.best_score()))
    }

    /// The best results so far, if the search is ranked.
    pub fn leaders(&self) -> Results {
        if self.scheduler.task.demand.is_ranked { self.kept() } else { Results::default() }
    }

    fn kept(&self) -> Results {
        Results::new(&self.problem.space, self.collector.kept())
    }

    /// How far the search has come. While it merges states, which settles all candidates at once, those covered are
    /// an estimate.
    pub fn progress(&self) -> Progress {
        let now = self.ledger.now;
        let estimate = self.scheduler.challenge.lead().map_or(0, |share| (share * now.candidates as f64) as u128);
        Progress { covered: now.covered.max(estimate.min(now.candidates.saturating_sub(1))), ..now }
    }

    /// What has gone wrong and been overcome since this was last asked.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.scheduler.recovery.warnings)
    }

    /// Once in a search that is headed for more than a minute: how long it expects to take, and why.
    pub fn take_forecast(&mut self) -> Option<String> {
        let time = self.forecast.take()?;
        let task = &self.scheduler.task;
        let may_end = task.demand.most.is_some() && !task.demand.is_ranked;
        let unless = if may_end { ", unless it finds its results sooner" } else { "" };
        let problem = task.posed(self.problem);
        let culprit = self.on_threads(|| outline::culprit(problem, task));
        let why = culprit.map(|culprit| format!("; {culprit}")).unwrap_or_default();
        Some(format!("at its present rate this search takes {time}{unless}{why}"))
    }

    /// Searches for some tens of milliseconds, and returns the results that are now final, or none at the end.
    /// Ranked results all come with the last step. After an error other than an interruption, every call returns it
    /// again.
    pub fn advance(&mut self) -> Result<Option<Results>, Error> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        if std::mem::take(&mut self.owes_kept) {
            return Ok(Some(self.kept()));
        }
        if self.scheduler.has_ended() {
            return Ok(None);
        }
        if self.scheduler.task.interrupt.is_due() {
            return Err(Error::Interrupted);
        }
        self.step().map(Some).inspect_err(|error| self.failure = Some(error.clone()))
    }

    fn step(&mut self) -> Result<Results, Error> {
        let began = Instant::now();
        let backend = self.processor().backend();
        let stride = self.scheduler.step(&mut self.ledger, &mut *self.collector)?;
        let progress = &mut self.ledger.now;
        progress.add(stride);
        let release = self.collector.release(progress.is_at_end() && stride.stuck.is_none());
        progress.results += release.counted + release.results.numbers().len() as u128;
        if !self.scheduler.is_branching() || progress.is_at_end() {
            self.ledger.settled = *progress;
        }
        // The results before a stuck candidate are given out first, and may be all that is wanted.
        self.failure =
            stride.stuck.filter(|_| !self.collector.is_satisfied()).map(|place| Error::overrun(self.problem, place));
        if self.is_complete() {
            self.scheduler.end();
        } else {
            if self.scheduler.challenge.lead().is_none() {
                self.forecast.after_step(began.elapsed(), stride.covered, self.ledger.now);
            }
            self.scheduler.after_step(began, stride, &mut self.ledger, &mut *self.collector)?;
            if self.processor().backend() != backend {
                self.forecast.restart();
            }
        }
        Ok(release.results)
    }

    /// Goes back to just before the first of the last step's results that are `unread`, as if they had not been found.
    /// Only a streamed search can.
    pub fn take_back(&mut self, unread: &[u128]) {
        let Some(&number) = unread.first().filter(|_| self.is_streamed()) else { return };
        self.collector.take_back(number);
        let progress = &mut self.ledger.now;
        progress.covered = number - self.scheduler.task.numbers.start;
        progress.evaluated = progress.evaluated.min(progress.covered);
        progress.results -= unread.len() as u128;
        self.ledger.settled = *progress;
        self.failure = None;
        self.scheduler.rewind();
    }

    /// The search as it stands, unless it has failed or has results to give out again.
    pub fn snapshot(&self) -> Option<Snapshot> {
        if self.failure.is_some() || self.owes_kept {
            return None;
        }
        let mut snapshot = Snapshot {
            settled: self.ledger.settled,
            is_complete: self.is_complete(),
            kept: self.collector.kept().collect(),
            keys: self.collector.keys(),
            ..Snapshot::at_start(self.scheduler.task.numbers.clone())
        };
        if let Some(frontier) = self.scheduler.frontier() {
            snapshot.put_frontier(self.ledger.now, frontier);
        }
        Some(snapshot)
    }

    /// Ends the search early. A ranked one then gives the best results so far.
    pub fn stop(&mut self) {
        if !self.scheduler.has_ended() && self.scheduler.task.demand.is_ranked {
            self.owes_kept = true;
            self.ledger.now.results = self.collector.kept().count() as u128;
        }
        self.scheduler.end();
    }
}

/// The progress before any work. It is at the end if the answer is plain without any.
fn plain_progress(problem: &Problem, task: &Task, is_listed: bool) -> Progress {
    let candidates = task.candidates();
    let start = Progress { candidates, ..Progress::default() };
    if task.demand.most == Some(0) || problem.admits_none() {
        Progress { covered: candidates, ..start }
    } else if task.demand.only_counts && problem.admits_all() && !is_listed {
        Progress { covered: candidates, results: candidates, ..start }
    } else {
        start
    }
}
