//! Searching a model.

use std::time::{Duration, Instant};

use trommel_lang::Reporter;
use trommel_search::{Inquiry, Interrupt, Results};

use crate::{Columns, Error, Found, Goal, Model, Obstacle, Processor, Progress, Settings, Snapshot, report};

/// How long a search that can be interrupted computes the loops of its results once it is stopped. With the step that
/// was under way, that stays within the second in which Ctrl-C should be obeyed.
const REPORTING_AFTER_STOP: Duration = Duration::from_millis(400);
/// Counting faults may take this long, and this share of the search's own time on top.
const COUNTING_FAULTS: Duration = Duration::from_millis(250);
const COUNTING_SHARE: f64 = 0.03;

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
    engine: trommel_search::Search<'a>,
    reporter: Reporter<'a>,
    ready: Results,
    taken: usize,
    settings: Settings,
    /// What ends the loops of reported values.
    interrupt: Interrupt,
    began: Instant,
    has_checked_indices: bool,
    is_stopped: bool,
    /// The results that there was no time to report after that.
    dropped: u128,
    has_failed: bool,
}

/// The WGSL with which a GPU would search or iterate a model, one shader after another.
pub fn shaders(model: &Model, settings: &Settings) -> Result<Vec<String>, Error> {
    trommel_search::shaders(model.problem(), settings)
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
        trommel_search::Search::resume(model.problem(), settings, snapshot)
            .map(|engine| Search::around(model, settings, engine))
    }

    /// A search in which only these candidates can be results; each step takes a batch. Unless it is ranked, they must
    /// rise. Given the results of searches of parts of a range, it gives those of the whole.
    pub fn among(
        model: &'a Model,
        settings: &Settings,
        batches: impl Iterator<Item = Vec<u128>> + Send + 'a,
    ) -> Result<Self, Error> {
        trommel_search::Search::among(model.problem(), settings, batches)
            .map(|engine| Search::around(model, settings, engine))
    }

    fn around(model: &'a Model, settings: &Settings, engine: trommel_search::Search<'a>) -> Self {
        Search {
            model,
            engine,
            reporter: model.reporter(),
            ready: Results::default(),
            taken: 0,
            settings: settings.clone(),
            interrupt: settings.interruption().clone(),
            began: Instant::now(),
            has_checked_indices: false,
            is_stopped: false,
            dropped: 0,
            has_failed: false,
        }
    }

    /// Whether results are ready, so that the next step does no work.
    pub fn has_unread(&self) -> bool {
        self.ready.get(self.taken).is_some()
    }

    /// All that the search has found out. There is none after a failure, or while a search for all results has
    /// unread ones. An interruption leaves none unread.
    pub fn snapshot(&self) -> Option<Snapshot> {
        if self.has_unread() && self.goal() == Goal::All { None } else { self.engine.snapshot() }
    }

    /// Ends the search early. A ranked one then gives the best results so far. If it can be
    /// [interrupted](Settings::interrupt) and the model has loops, it gives only those that take a moment to compute.
    pub fn stop(&mut self) {
        self.engine.stop();
        self.is_stopped = true;
        if self.interrupt.is_armed() {
            self.interrupt = Interrupt::default().or_after(REPORTING_AFTER_STOP);
        }
    }

    /// What has not been asked for yet of the [`index_warnings`], and of the failures of a GPU that have been overcome.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings = Vec::new();
        if !std::mem::replace(&mut self.has_checked_indices, true) {
            warnings = index_warnings(self.model, &self.settings).unwrap_or_default();
        }
        warnings.extend(self.take_device_warnings());
        warnings
    }

    /// Only the latter, for a part of a search whose indices are checked elsewhere.
    pub fn take_device_warnings(&mut self) -> Vec<String> {
        self.engine.take_warnings()
    }

    /// How many of the evaluated candidates a fault has rejected, if that is known. It is known for a search that has
    /// covered its range, if a short count finds that faults reject none, or else if no candidate was skipped.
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
        self.heed_interrupt()?;
        let (number, positions) = self.ready.get(self.taken).expect("there is an unread result");
        match report::compute(self.model, &mut self.reporter, positions, &[], &self.interrupt) {
            Ok(()) => {
                self.taken += 1;
                Ok(Step::Found(Found { model: self.model, number, step: None, report: self.reporter.data() }))
            }
            Err(error) => self.leave_unread(error).map(|()| Step::Finished),
        }
    }

    /// Works for a moment, and says whether there was anything to do.
    fn refill(&mut self) -> Result<bool, Error> {
        self.ready = Results::default();
        self.taken = 0;
        let Some(results) = self.engine.advance()? else { return Ok(false) };
        self.ready = results;
        Ok(true)
    }

    /// A search for all results may have very many unread, so it does not wait for a loop to be interrupted in.
    fn heed_interrupt(&mut self) -> Result<(), Error> {
        if self.goal() == Goal::All && !self.is_stopped && self.interrupt.is_due() {
            return self.leave_unread(Error::Interrupted);
        }
        Ok(())
    }

    /// Deals with the unread results after one could not be reported. It passes the error on, unless the search has
    /// been stopped and its time for reporting is over.
    fn leave_unread(&mut self, error: Error) -> Result<(), Error> {
        if error == Error::Interrupted && self.is_stopped {
            self.dropped += (self.ready.numbers().len() - self.taken) as u128;
            self.taken = self.ready.numbers().len();
            return Ok(());
        }
        if error == Error::Interrupted && self.goal() == Goal::All {
            self.engine.take_back(&std::mem::take(&mut self.ready), self.taken);
        }
        Err(error)
    }

    /// Like [`Search::step`], but it gives many results at once. They are empty if it has only worked, and none at the end.
    pub fn next_columns(&mut self) -> Result<Option<Columns>, Error> {
        if !self.has_unread() && !self.refill()? {
            return Ok(None);
        }
        let Search { model, ready, interrupt, .. } = &*self;
        let gathered = Columns::gather(model, &self.reporter, self.taken..ready.numbers().len(), |reporter, place| {
            let (number, positions) = ready.get(place).expect("the place is among the results");
            report::compute(model, reporter, positions, &[], interrupt).map(|()| (number, None))
        });
        match gathered {
            Ok(columns) => {
                self.taken += columns.numbers.len();
                Ok(Some(columns))
            }
            Err(error) => self.leave_unread(error).map(|()| None),
        }
    }

    /// The same with only their numbers, so that no pick or shown value is computed.
    pub fn next_numbers(&mut self) -> Result<Option<&[u128]>, Error> {
        if !self.has_unread() && !self.refill()? {
            return Ok(None);
        }
        let first = std::mem::replace(&mut self.taken, self.ready.numbers().len());
        Ok(Some(&self.ready.numbers()[first..]))
    }

    /// The best results so far, if the search is ranked.
    pub fn leaders(&mut self) -> Result<Vec<Found<'a>>, Error> {
        let leaders = self.engine.leaders();
        let mut found = Vec::new();
        for (number, positions) in (0..).map_while(|place| leaders.get(place)) {
            report::compute(self.model, &mut self.reporter, positions, &[], &self.interrupt)?;
            found.push(Found { model: self.model, number, step: None, report: self.reporter.data() });
        }
        Ok(found)
    }

    /// The number of the result that others must beat, once a ranked search has enough. See [`Settings::bar`].
    pub fn bar(&self) -> Option<u128> {
        self.engine.bar()
    }

    /// Runs to the end, and drops the results that have not been read.
    pub fn finish(&mut self) -> Result<Progress, Error> {
        self.ready = Results::default();
        while self.engine.advance()?.is_some() {}
        Ok(self.progress())
    }

    /// The results that are wanted.
    pub fn goal(&self) -> Goal {
        self.engine.goal()
    }

    /// How far the search has come.
    pub fn progress(&self) -> Progress {
        let mut progress = self.engine.progress();
        progress.results -= self.dropped;
        progress
    }

    /// What is running the search. Under [`Backend::Auto`](crate::Backend::Auto) it can change.
    pub fn processor(&self) -> &Processor {
        self.engine.processor()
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
