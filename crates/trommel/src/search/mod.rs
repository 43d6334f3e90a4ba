//! Searching a model.

mod lookahead;
mod supply;
mod twins;

use std::time::Duration;

use rayon::prelude::*;
use trommel_clock::Instant;
use trommel_lang::Reporter;
use trommel_search::{Inquiry, Interrupt, Options, Origin};

use crate::checkpoint::{Batches, Checkpoint, Output};
use crate::found::Tags;
use crate::{Columns, Datum, Error, Found, Goal, Model, Obstacle, Processor, Progress, Settings, Snapshot, report};
use lookahead::Lookahead;
use supply::Supply;

/// How long a search that can be interrupted computes the loops of its results once it is stopped. With the step that
/// was under way, that stays within the second in which Ctrl-C should be obeyed.
const REPORTING_AFTER_STOP: Duration = Duration::from_millis(400);
/// Counting faults may take this long, and this share of the search's own time on top.
const COUNTING_FAULTS: Duration = Duration::from_millis(250);
const COUNTING_SHARE: f64 = 0.03;
/// The results that a thread prints at a time, and the runs of them that it gets in a call: enough to repay waking it,
/// and few enough that their text stays in the caches.
const PRINTED_RUN: usize = 1024;
const RUNS_PER_THREAD: usize = 8;

/// What a search did next.
#[derive(Clone, Debug)]
pub enum Step<'a> {
    /// It has a result.
    Found(Found<'a>),
    /// It worked for a moment, and [`Search::progress`] has moved.
    Worked,
    /// It has ended.
    Finished,
}

/// A search of a model. It is an iterator over the results, and works only while they are asked for.
pub struct Search<'a> {
    model: &'a Model,
    settings: Settings,
    supply: Supply<'a>,
    reporter: Reporter<'a>,
    ahead: Lookahead,
    /// What ends the loops of reported values.
    interrupt: Interrupt,
    began: Instant,
    /// Once it is stopped, the results that there was no time to report.
    dropped: Option<u128>,
    is_out_of_time: bool,
    has_checked_indices: bool,
    /// Once the first results have come, any hint about them.
    hint: Option<Option<String>>,
    has_failed: bool,
}

/// Fails if some settings ask what makes no sense for a model. Starting a search checks that too.
pub fn check(model: &Model, settings: &Settings) -> Result<(), Error> {
    Options::of(settings).check(model.problem())
}

/// The WGSL with which a GPU would search or iterate a model, one shader after another.
pub fn shaders(model: &Model, settings: &Settings) -> Result<Vec<String>, Error> {
    if model.iterates() {
        return Ok(vec![trommel_iterate::shader(model.problem(), settings)?]);
    }
    trommel_search::shaders(model.problem(), settings)
}

/// A few lines on how a search would run: what is compiled for the CPU and for a GPU, which lines of the model bounds
/// can use to rule candidates out and what keeps them from the others, and which line costs most. They are for people,
/// and their wording may change. There are none for a model that iterates.
pub fn outline(model: &Model, settings: &Settings) -> Result<Vec<String>, Error> {
    if model.iterates() { Ok(Vec::new()) } else { trommel_search::outline(model.problem(), settings) }
}

/// The plans that a GPU and the CPU would choose from, best first. It serves tests.
#[doc(hidden)]
pub fn plans(model: &Model, settings: &Settings) -> Result<String, Error> {
    trommel_search::plans(model.problem(), settings)
}

/// A warning for each index that rejects candidates by being out of range, with an example. It takes a moment, if the
/// bounds of any index allow that. [`Search::take_warnings`] gives these too.
pub fn index_warnings(model: &Model, settings: &Settings) -> Result<Vec<String>, Error> {
    Ok(Inquiry::new(model.problem(), settings)?.index_warnings())
}

impl<'a> Search<'a> {
    /// Opens the back end and compiles for it.
    pub fn new(model: &'a Model, settings: &Settings) -> Result<Self, Error> {
        Search::resume(model, settings, None)
    }

    /// Goes on from a snapshot of a search of the same model, goal and range, on any back end. It gives every result of
    /// [`Goal::Top`] again, and only the remaining ones of [`Goal::All`].
    pub fn resume(model: &'a Model, settings: &Settings, snapshot: Option<Snapshot>) -> Result<Self, Error> {
        Ok(Search::around(model, settings, Supply::resume(model, settings, snapshot)?))
    }

    /// A search that goes on from a checkpoint, which was opened for the same model and settings. It gives all the
    /// results of an unbroken search, and saves itself as it goes, when it is interrupted, and at its end.
    pub fn with_checkpoint(model: &'a Model, settings: &Settings, checkpoint: Checkpoint) -> Result<Self, Error> {
        Ok(Search::around(model, settings, Supply::with_checkpoint(model, settings, checkpoint)?))
    }

    /// A search in which only these candidates can be results; each step takes a batch. Unless it is ranked, they must
    /// rise. Given the results of searches of parts of a range, it gives those of the whole.
    pub fn among(
        model: &'a Model,
        settings: &Settings,
        batches: impl Iterator<Item = Vec<u128>> + Send + 'a,
    ) -> Result<Self, Error> {
        Ok(Search::around(model, settings, Supply::new(model, settings, Origin::Among(Box::new(batches)))?))
    }

    pub(crate) fn among_stored(model: &'a Model, settings: &Settings, batches: Batches) -> Result<Self, Error> {
        Ok(Search::around(model, settings, Supply::among_stored(model, settings, batches)?))
    }

    fn around(model: &'a Model, settings: &Settings, supply: Supply<'a>) -> Self {
        Search {
            model,
            settings: settings.clone(),
            interrupt: supply.engine.interrupt().clone(),
            supply,
            reporter: model.reporter_with(Options::of(settings).compiler()),
            ahead: Lookahead::default(),
            began: Instant::now(),
            dropped: None,
            is_out_of_time: false,
            has_checked_indices: false,
            hint: None,
            has_failed: false,
        }
    }

    /// Whether results are ready, so that the next step does no work.
    pub fn has_unread(&self) -> bool {
        !self.supply.unread().is_empty()
    }

    /// All that the search has found out. There is none after a failure, or while a search for all results has
    /// unread ones. An interruption leaves none unread.
    pub fn snapshot(&self) -> Option<Snapshot> {
        self.supply.snapshot()
    }

    /// Saves the search now, if it has a checkpoint.
    pub fn save(&mut self) -> Result<(), Error> {
        self.supply.save(None)
    }

    /// The same for a caller who has taken the checkpoint's output.
    #[doc(hidden)]
    pub fn save_with_output(&mut self, output: Option<Output>) -> Result<(), Error> {
        self.supply.save(output)
    }

    /// Whether such a caller should save.
    #[doc(hidden)]
    pub fn checkpoint_is_due(&self) -> bool {
        self.supply.checkpoint_is_due()
    }

    /// Ends the search early, and leaves its checkpoint as it was last saved. A ranked one then gives the best results
    /// so far. If it can be [interrupted](Settings::interrupt) and the model has loops, it gives only those that take
    /// a moment to compute.
    pub fn stop(&mut self) {
        self.is_out_of_time |= self.dropped.is_none() && self.interrupt.is_late();
        self.supply.stop();
        self.dropped.get_or_insert(0);
        if self.interrupt.is_armed() {
            self.interrupt = Interrupt::default().or_after(REPORTING_AFTER_STOP);
        }
    }

    /// Whether its [time limit](Settings::time_limit) has stopped it, so that its results are partial.
    pub fn is_out_of_time(&self) -> bool {
        self.is_out_of_time
    }

    /// Turns an interruption by the time limit into a stop and nothing. A caller who saves the checkpoint itself gets the
    /// interruption, since it must save first.
    fn unless_late<T>(&mut self, outcome: Result<T, Error>) -> Result<Option<T>, Error> {
        match outcome {
            Err(Error::Interrupted) if self.interrupt.is_late() && !self.supply.is_saved_by_caller() => {
                self.stop();
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// Works for a moment unless results are ready, and says whether the search goes on.
    fn refill(&mut self) -> Result<bool, Error> {
        let outcome = if self.has_unread() { Ok(true) } else { self.supply.refill() };
        if self.hint.is_none() && self.has_unread() {
            // Looking for twins runs the rule in the interpreter, which nothing could interrupt in a long loop.
            let is_quick = !self.model.problem().graph.has_loops();
            self.hint = Some(is_quick.then(|| twins::hint(self.model, self.supply.ready().0)).flatten());
        }
        Ok(self.unless_late(outcome)?.unwrap_or(true))
    }

    /// What has not been asked for yet of the [`index_warnings`], and of the failures of a GPU that have been overcome.
    /// A search that is headed for more than a minute also says once how long it expects to take, and why.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !std::mem::replace(&mut self.has_checked_indices, true) {
            warnings = index_warnings(self.model, &self.settings).unwrap_or_default();
        }
        warnings.extend(self.take_device_warnings());
        warnings.extend(self.supply.engine.take_forecast());
        warnings
    }

    /// Advice for people on the model, if its first results show that some picks are interchangeable.
    pub fn hint(&self) -> Option<&str> {
        self.hint.as_ref()?.as_deref()
    }

    /// Only the failures of a GPU, for a part of a search whose indices are checked elsewhere.
    pub fn take_device_warnings(&mut self) -> Vec<String> {
        self.supply.engine.take_warnings()
    }

    /// How many of the evaluated candidates a fault has rejected, if that is known. It takes a short count of its own,
    /// which must end in time, and find none unless every candidate was evaluated.
    pub fn faulted(&self) -> Option<u128> {
        let Progress { candidates, evaluated, .. } = self.progress();
        let time = COUNTING_FAULTS + self.began.elapsed().mul_f64(COUNTING_SHARE);
        let count = Inquiry::new(self.model.problem(), &self.settings).ok()?.faulted(time)?;
        (count == 0 || evaluated == candidates).then_some(count)
    }

    /// Like [`Iterator::next`], but it returns after some tens of milliseconds even without a result. Use it to show
    /// progress, or to stop a long search.
    ///
    /// ```
    /// # use trommel::{Model, Overrides, Search, Settings, Step};
    /// let model = Model::from_text("pick x from 0..100_000\nminimize (x - 777) ** 2", &Overrides::default())?;
    /// let mut search = Search::new(&model, &Settings::default())?;
    /// loop {
    ///     match search.step()? {
    ///         Step::Found(result) => println!("{:?}", result.pick("x")),
    ///         Step::Worked => eprintln!("{} covered", search.progress().covered),
    ///         Step::Finished => break,
    ///     }
    /// }
    /// assert_eq!(search.progress().results, 10);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn step(&mut self) -> Result<Step<'a>, Error> {
        if !self.has_unread() {
            return Ok(if self.refill()? { Step::Worked } else { Step::Finished });
        }
        let outcome = self.report_next();
        Ok(self.unless_late(outcome)?.unwrap_or(Step::Worked))
    }

    fn report_next(&mut self) -> Result<Step<'a>, Error> {
        // A search that streams may have very many unread, so it does not wait for a loop to be interrupted in.
        if self.supply.engine.is_streamed() && self.dropped.is_none() && self.interrupt.is_due() {
            self.leave_unread(Error::Interrupted)?;
        }
        let number = self.supply.unread()[0];
        if !self.ahead.starts_with(number) {
            match self.ahead.followed_by(|most| self.report_unread(most)) {
                Ok(ahead) => self.ahead = ahead,
                Err(error) => return self.leave_unread(error).map(|()| Step::Finished),
            }
        }
        let (ready, place) = self.supply.ready();
        let tags = Tags { row: ready.row(place), ..Tags::default() };
        self.supply.take(1);
        Ok(Step::Found(Found { model: self.model, number, tags, report: self.ahead.take(&self.reporter) }))
    }

    /// Reports the first of the unread results on all the search's threads, `most` of them at most.
    fn report_unread(&self, most: usize) -> Result<Columns, Error> {
        let Search { model, reporter, interrupt, .. } = self;
        let (ready, first) = self.supply.ready();
        let places = first..ready.numbers().len().min(first.saturating_add(most));
        let mut columns = self.supply.engine.on_threads(|| {
            Columns::gather(model, reporter, places.clone(), |reporter, place| {
                let (number, positions) = ready.get(place).expect("the place is among the results");
                report::compute(model, reporter, positions, &[], interrupt).map(|()| (number, None))
            })
        })?;
        columns.rows = places.take(columns.numbers.len()).map_while(|place| ready.row(place)).collect();
        Ok(columns)
    }

    /// Reads some of the results that are ready on all the search's threads, and gives what `print` makes of each run of
    /// them. It reads none if they are few or may be dear, or if the search should stop; [`Search::step`] gives those.
    #[doc(hidden)]
    pub fn print_unread<T: Send>(&mut self, print: impl Fn(&mut dyn Iterator<Item = Found<'a>>) -> T + Sync) -> Vec<T> {
        if self.supply.unread().len() < PRINTED_RUN || self.reporter.runs_loops() || self.interrupt.is_due() {
            return Vec::new();
        }
        let Search { model, ref reporter, .. } = *self;
        let (ready, first) = self.supply.ready();
        let print_run = |run: usize| {
            let mut reporter = reporter.clone();
            let places = (first + run * PRINTED_RUN..).take(PRINTED_RUN);
            print(&mut places.map_while(|place| Some((ready.get(place)?, ready.row(place)))).map(
                |((number, positions), row)| {
                    reporter.compute(positions, &[]).expect("only a loop can run out of turns");
                    Found { model, number, tags: Tags { row, ..Tags::default() }, report: reporter.data() }
                },
            ))
        };
        let runs = self.supply.unread().len() / PRINTED_RUN;
        let printed: Vec<_> = self.supply.engine.on_threads(|| {
            (0..runs.min(RUNS_PER_THREAD * rayon::current_num_threads())).into_par_iter().map(print_run).collect()
        });
        self.supply.take(printed.len() * PRINTED_RUN);
        self.ahead = Lookahead::default();
        printed
    }

    /// Deals with the unread results after one could not be reported. It passes the error on, unless the search has
    /// been stopped and its time for reporting is over.
    fn leave_unread(&mut self, error: Error) -> Result<(), Error> {
        match (&error, &mut self.dropped) {
            (Error::Interrupted, Some(dropped)) => {
                *dropped += self.supply.take(self.supply.unread().len()).len() as u128;
                Ok(())
            }
            (Error::Interrupted, None) => self.supply.pause().and(Err(error)),
            _ => Err(error),
        }
    }

    /// Like [`Search::step`], but it gives many results at once. They are empty if it has only worked, and none at the end.
    pub fn next_columns(&mut self) -> Result<Option<Columns>, Error> {
        if !self.refill()? {
            return Ok(None);
        }
        match self.report_unread(usize::MAX) {
            Ok(columns) => {
                self.supply.take(columns.numbers.len());
                Ok(Some(columns))
            }
            Err(error) => {
                let outcome = self.leave_unread(error);
                Ok(self.unless_late(outcome)?.is_none().then(|| Columns::new(self.model)))
            }
        }
    }

    /// The same with only their numbers, so that no pick or shown value is computed.
    pub fn next_numbers(&mut self) -> Result<Option<&[u128]>, Error> {
        if !self.refill()? {
            return Ok(None);
        }
        Ok(Some(self.supply.take(self.supply.unread().len())))
    }

    /// The best results so far, if the search is ranked.
    pub fn leaders(&mut self) -> Result<Vec<Found<'a>>, Error> {
        let leaders = self.supply.engine.leaders();
        let mut found = Vec::new();
        for ((number, positions), row) in (0..).map_while(|place| Some((leaders.get(place)?, leaders.row(place)))) {
            report::compute(self.model, &mut self.reporter, positions, &[], &self.interrupt)?;
            found.push(Found {
                model: self.model,
                number,
                tags: Tags { row, ..Tags::default() },
                report: self.reporter.data(),
            });
        }
        Ok(found)
    }

    /// The best score so far, if the search is ranked.
    pub fn best_score(&self) -> Option<Datum<'static>> {
        self.model.score_datum(self.supply.engine.best_score()?)
    }

    /// A score that no candidate can beat, if the search is ranked and one is known. It comes nearer to the
    /// [best score](Search::best_score) as the search goes on, and equals it at the end. It takes up to some milliseconds.
    pub fn bound(&self) -> Option<Datum<'static>> {
        self.model.score_datum(self.supply.engine.bound()?)
    }

    /// The number of the result that others must beat, once a ranked search has enough. See [`Settings::bar`].
    pub fn bar(&self) -> Option<u128> {
        self.supply.engine.bar()
    }

    /// Whether all its work so far is settled in the order of numbers, so that searches of the rest would lose nothing.
    #[doc(hidden)]
    pub fn goes_in_order(&self) -> bool {
        self.supply.engine.goes_in_order()
    }

    /// Runs to the end, and drops the results that have not been read.
    pub fn finish(&mut self) -> Result<Progress, Error> {
        while self.next_numbers()?.is_some() {}
        Ok(self.progress())
    }

    /// What is searched.
    pub fn model(&self) -> &'a Model {
        self.model
    }

    /// Whether it asks for the best result of each row.
    pub fn is_per_row(&self) -> bool {
        Options::of(&self.settings).question.per_row.is_some()
    }

    /// The results that are wanted.
    pub fn goal(&self) -> Goal {
        Options::of(&self.settings).goal(self.model.problem())
    }

    /// How far the search has come.
    pub fn progress(&self) -> Progress {
        let mut progress = self.supply.engine.progress();
        progress.results -= self.dropped.unwrap_or(0);
        progress
    }

    /// What is running the search. Under [`Backend::Auto`](crate::Backend::Auto) it can change.
    pub fn processor(&self) -> &Processor {
        self.supply.engine.processor()
    }

    /// For a search that has ended without results, a smallest set of requirements that cannot hold together.
    /// Finding it can take a few seconds. There is none if there were no candidates.
    pub fn obstacle(&self) -> Option<Obstacle> {
        Inquiry::new(self.model.problem(), &self.settings).ok()?.obstacle(self.processor())
    }
}

impl<'a> Iterator for Search<'a> {
    type Item = Result<Found<'a>, Error>;

    /// The next result. An error is the last item.
    fn next(&mut self) -> Option<Self::Item> {
        while !self.has_failed {
            match self.step() {
                Ok(Step::Found(found)) => return Some(Ok(found)),
                Ok(Step::Worked) => {}
                Ok(Step::Finished) => break,
                Err(error) => {
                    self.has_failed = true;
                    return Some(Err(error));
                }
            }
        }
        None
    }
}
