//! Searching a model.

use trommel_lang::{Overrun, Reporter};
use trommel_search::Results;

use crate::{Columns, Error, Found, Goal, Model, Obstacle, Processor, Progress, Settings, Snapshot};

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
    has_failed: bool,
}

/// The WGSL with which a GPU would search or iterate a model, one shader after another.
pub fn shaders(model: &Model, settings: &Settings) -> Result<Vec<String>, Error> {
    trommel_search::shaders(model.problem(), settings)
}

fn found<'a>(
    model: &'a Model,
    reporter: &mut Reporter<'a>,
    (number, positions): (u128, &[u64]),
) -> Result<Found<'a>, Error> {
    let report = reporter.report(positions).map_err(|Overrun(place)| Error::overrun(model.problem(), place))?;
    Ok(Found { model, number, step: None, report })
}

impl<'a> Search<'a> {
    /// Opens the back end and compiles for it.
    pub fn new(model: &'a Model, settings: &Settings) -> Result<Self, Error> {
        Search::resume(model, settings, None)
    }

    /// Goes on from a snapshot of a search of the same model, goal and range, on any back end. It gives every result of
    /// [`Goal::Top`] again, and only the remaining ones of [`Goal::All`].
    pub fn resume(model: &'a Model, settings: &Settings, snapshot: Option<Snapshot>) -> Result<Self, Error> {
        trommel_search::Search::resume(model.problem(), settings, snapshot).map(|engine| Search::around(model, engine))
    }

    /// A search in which only these candidates can be results; each step takes a batch. Unless it is ranked, they must
    /// rise. Given the results of searches of parts of a range, it gives those of the whole.
    pub fn among(
        model: &'a Model,
        settings: &Settings,
        batches: impl Iterator<Item = Vec<u128>> + Send + 'a,
    ) -> Result<Self, Error> {
        trommel_search::Search::among(model.problem(), settings, batches).map(|engine| Search::around(model, engine))
    }

    fn around(model: &'a Model, engine: trommel_search::Search<'a>) -> Self {
        Search { model, engine, reporter: model.reporter(), ready: Results::default(), taken: 0, has_failed: false }
    }

    /// Whether results are ready, so that the next step does no work.
    pub fn has_unread(&self) -> bool {
        self.ready.get(self.taken).is_some()
    }

    /// All that the search has found out. There is none while it has unread results, or after an error.
    pub fn snapshot(&self) -> Option<Snapshot> {
        if self.has_unread() { None } else { self.engine.snapshot() }
    }

    /// Ends the search early. A ranked one then gives the best results so far.
    pub fn stop(&mut self) {
        self.engine.stop();
    }

    /// The failures of a GPU that have been overcome since this was last asked.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.engine.take_warnings()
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
        let Some(result) = self.ready.get(self.taken) else {
            (self.ready, self.taken) = (Results::default(), 0);
            let Some(results) = self.engine.advance()? else { return Ok(Step::Finished) };
            self.ready = results;
            return Ok(Step::Worked);
        };
        let found = found(self.model, &mut self.reporter, result)?;
        self.taken += 1;
        Ok(Step::Found(found))
    }

    /// Like [`Search::step`], but it gives many results at once. They are empty if it has only worked, and none at the end.
    pub fn next_columns(&mut self) -> Result<Option<Columns>, Error> {
        if !self.has_unread() && matches!(self.step()?, Step::Finished) {
            return Ok(None);
        }
        let ready = &self.ready;
        let columns =
            Columns::gather(self.model, &self.reporter, self.taken..ready.numbers().len(), |reporter, place| {
                let (number, positions) = ready.get(place).expect("the place is among the results");
                reporter.compute(positions, &[]).map(|()| (number, None))
            })?;
        self.taken += columns.numbers.len();
        Ok(Some(columns))
    }

    /// The same with only their numbers, so that no pick or shown value is computed.
    pub fn next_numbers(&mut self) -> Result<Option<&[u128]>, Error> {
        if !self.has_unread() && matches!(self.step()?, Step::Finished) {
            return Ok(None);
        }
        let first = std::mem::replace(&mut self.taken, self.ready.numbers().len());
        Ok(Some(&self.ready.numbers()[first..]))
    }

    /// The best results so far, if the search is ranked.
    pub fn leaders(&mut self) -> Result<Vec<Found<'a>>, Error> {
        let leaders = self.engine.leaders();
        (0..)
            .map_while(|place| leaders.get(place))
            .map(|result| found(self.model, &mut self.reporter, result))
            .collect()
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
        self.engine.progress()
    }

    /// What is running the search. Under [`Backend::Auto`](crate::Backend::Auto) it can change.
    pub fn processor(&self) -> &Processor {
        self.engine.processor()
    }

    /// For a search that has ended without results, the first requirement that no candidate gets past. Finding it
    /// can take a few seconds. There is none if there were no candidates.
    pub fn obstacle(&self) -> Option<Obstacle> {
        self.engine.obstacle()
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
