//! Iterating a model.

use trommel_lang::Reporter;
use trommel_search::{Inquiry, Options};

use crate::checkpoint::IterationCheckpoint;
use crate::found::Tags;
use crate::{Columns, Error, Found, Goal, Model, Obstacle, Processor, Settings, Standing, Wave, report};

/// Runs the candidates of a model with a `state` until they are done. It is an iterator over them, by step and then by
/// number.
///
/// ```
/// use trommel::{Datum, Iteration, Model, Overrides, Settings};
///
/// let model = Model::from_text(
///     "pick rate from [0.02, 0.07, 0.0]
///      state savings = 100.0
///      step { savings *= 1 + rate }
///      until savings >= 200",
///     &Overrides::default(),
/// )?;
/// let mut iteration = Iteration::new(&model, &Settings::default().max_steps(100))?;
/// let first = iteration.next().expect("one doubles")?;
/// assert_eq!((first.step(), first.pick("rate")), (Some(11), Some(&[Datum::Real(0.07)][..])));
/// assert_eq!(iteration.by_ref().count(), 1);
/// assert_eq!(iteration.standing().running(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Iteration<'a> {
    model: &'a Model,
    engine: trommel_iterate::Iteration<'a>,
    reporter: Reporter<'a>,
    /// The wave that the iterator is in, and how much of it has been taken.
    wave: Wave,
    taken: usize,
    settings: Settings,
    has_failed: bool,
    checkpoint: Option<IterationCheckpoint>,
}

impl<'a> Iteration<'a> {
    /// Opens the back end and compiles for it.
    pub fn new(model: &'a Model, settings: &Settings) -> Result<Self, Error> {
        Ok(Iteration::of(model, settings, trommel_iterate::Iteration::new(model.problem(), settings)?))
    }

    /// The same for one that saves itself as it goes. If the checkpoint is of an earlier run, it gives that run's
    /// results again and goes on from there.
    pub fn with_checkpoint(
        model: &'a Model,
        settings: &Settings,
        mut checkpoint: IterationCheckpoint,
    ) -> Result<Self, Error> {
        let engine = checkpoint.begin(model, settings)?;
        Ok(Iteration { checkpoint: Some(checkpoint), ..Iteration::of(model, settings, engine) })
    }

    fn of(model: &'a Model, settings: &Settings, engine: trommel_iterate::Iteration<'a>) -> Self {
        Iteration {
            model,
            engine,
            reporter: model.reporter_with(Options::of(settings).compiler()),
            wave: Wave::default(),
            taken: 0,
            settings: settings.clone(),
            has_failed: false,
            checkpoint: None,
        }
    }

    /// Saves any checkpoint now and lets go of it, as before a run is given up. It may first work for a moment.
    pub fn save_and_release(&mut self) -> Result<(), Error> {
        self.checkpoint.take().map_or(Ok(()), |mut checkpoint| checkpoint.save_now(&mut self.engine))
    }

    /// The failures of a GPU that have been overcome since this was last asked.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.engine.take_warnings()
    }

    /// Works for some tens of milliseconds, and returns the candidates that have finished meanwhile, or none at the
    /// end. Use this in place of the iterator to show progress, to stop a long run, or if steps and numbers are all
    /// that you need: it is many times faster, because it computes no picks or shown values.
    pub fn next_wave(&mut self) -> Result<Option<Wave>, Error> {
        // Saving comes first, so that its failure loses no wave.
        if let Some(checkpoint) = &mut self.checkpoint {
            checkpoint.attend(&mut self.engine)?;
        }
        let wave = self.engine.advance()?;
        if wave.is_none() {
            self.save_and_release()?;
        }
        Ok(wave)
    }

    /// Works for some tens of milliseconds, and gives the results that the iterator would give next, many at once. They may
    /// be empty, and are none at the end.
    pub fn next_columns(&mut self) -> Result<Option<Columns>, Error> {
        if !self.refill()? {
            return Ok(None);
        }
        let (wave, space) = (&self.wave, &self.model.problem().space);
        let columns = Columns::gather(self.model, &self.reporter, self.taken..wave.len(), |reporter, place| {
            let (step, number, state) = wave.get(place).expect("the place is in the wave");
            report::compute(
                self.model,
                reporter,
                &space.positions(number),
                &state,
                &Options::of(&self.settings).interrupt,
            )
            .map(|()| (number, Some(step)))
        })?;
        self.taken += columns.numbers.len();
        Ok(Some(columns))
    }

    /// Works for a moment unless the iterator has results ready, and says whether the iteration goes on.
    #[doc(hidden)]
    pub fn refill(&mut self) -> Result<bool, Error> {
        if !self.has_unread() {
            let Some(wave) = self.next_wave()? else { return Ok(false) };
            (self.wave, self.taken) = (wave, 0);
        }
        Ok(true)
    }

    /// Whether the iterator is in the middle of a wave, so that its next result needs no work.
    pub fn has_unread(&self) -> bool {
        self.taken < self.wave.len()
    }

    /// The candidate at this place in one of the iteration's waves, with its picks and shown values.
    pub fn found(&mut self, wave: &Wave, place: usize) -> Result<Option<Found<'a>>, Error> {
        found(self.model, &mut self.reporter, wave, place, &self.settings)
    }

    /// The results that are wanted: all, the first so many, or only their number.
    pub fn goal(&self) -> Goal {
        self.engine.goal()
    }

    /// How far the iteration has come.
    pub fn standing(&self) -> Standing {
        self.engine.standing()
    }

    /// What is running the iteration. It can change under [`Backend::Auto`](crate::Backend::Auto), and when a GPU fails.
    pub fn processor(&self) -> &Processor {
        self.engine.processor()
    }

    /// If no candidate has started, a smallest set of requirements that cannot hold together. Finding it can take a
    /// few seconds.
    pub fn obstacle(&self) -> Option<Obstacle> {
        Inquiry::new(self.model.problem(), &self.settings).ok()?.obstacle(self.processor())
    }

    fn next_found(&mut self) -> Result<Option<Found<'a>>, Error> {
        while !self.has_unread() {
            if !self.refill()? {
                return Ok(None);
            }
        }
        let found = found(self.model, &mut self.reporter, &self.wave, self.taken, &self.settings)?;
        self.taken += 1;
        Ok(found)
    }
}

fn found<'a>(
    model: &'a Model,
    reporter: &mut Reporter<'a>,
    wave: &Wave,
    place: usize,
    settings: &Settings,
) -> Result<Option<Found<'a>>, Error> {
    let (Some((step, number, state)), problem) = (wave.get(place), model.problem()) else { return Ok(None) };
    report::compute(model, reporter, &problem.space.positions(number), &state, &Options::of(settings).interrupt)?;
    Ok(Some(Found { model, number, tags: Tags { step: Some(step), ..Tags::default() }, report: reporter.data() }))
}

impl<'a> Iterator for Iteration<'a> {
    type Item = Result<Found<'a>, Error>;

    /// The next candidate to finish. An error is the last item.
    fn next(&mut self) -> Option<Self::Item> {
        let next = if self.has_failed { None } else { self.next_found().transpose() };
        self.has_failed |= matches!(next, Some(Err(_)));
        next
    }
}
