//! The numbers of a search's results on their way to the reader, and the checkpoint that follows them.

use std::sync::{Arc, OnceLock};

use trommel_clock::Instant;
use trommel_search::{Answer, Options, Origin, Results};

use crate::checkpoint::{Batches, Checkpoint, Output};
use crate::{Error, Model, Settings, Snapshot};

pub(super) struct Supply<'a> {
    model: &'a Model,
    pub engine: Answer<'a>,
    ready: Results,
    /// How many of them have been read.
    taken: usize,
    checkpoint: Option<Checkpoint>,
    /// The results of an earlier run, which come first. It stays until its last batch has been read.
    replay: Option<Batches>,
    /// Why the stored numbers that the engine is given have ended early.
    unreadable: Arc<OnceLock<Error>>,
}

impl<'a> Supply<'a> {
    pub fn new(model: &'a Model, settings: &Settings, origin: Origin<'a>) -> Result<Self, Error> {
        Ok(Supply {
            model,
            engine: Answer::start(model.problem(), settings, origin)?,
            ready: Results::default(),
            taken: 0,
            checkpoint: None,
            replay: None,
            unreadable: Arc::default(),
        })
    }

    pub fn resume(model: &'a Model, settings: &Settings, snapshot: Option<Snapshot>) -> Result<Self, Error> {
        if model.iterates() {
            return Err(Error::HasState);
        }
        Supply::new(model, settings, snapshot.map_or(Origin::Beginning, |snapshot| Origin::Snapshot(snapshot.into())))
    }

    pub fn with_checkpoint(model: &'a Model, settings: &Settings, mut checkpoint: Checkpoint) -> Result<Self, Error> {
        let (snapshot, replay) = checkpoint.begin(model, Options::of(settings))?;
        Ok(Supply { checkpoint: Some(checkpoint), replay, ..Supply::resume(model, settings, snapshot)? })
    }

    pub fn among_stored(model: &'a Model, settings: &Settings, batches: Batches) -> Result<Self, Error> {
        let unreadable = Arc::new(OnceLock::new());
        let failure = unreadable.clone();
        let batches = batches.map_while(move |batch| batch.inspect_err(|error| _ = failure.set(error.clone())).ok());
        Ok(Supply { unreadable, ..Supply::new(model, settings, Origin::Among(Box::new(batches)))? })
    }

    /// The numbers of the results that are ready and have not been read.
    pub fn unread(&self) -> &[u128] {
        &self.ready.numbers()[self.taken..]
    }

    /// The results that are ready, and the place of the first that has not been read.
    pub fn ready(&self) -> (&Results, usize) {
        (&self.ready, self.taken)
    }

    /// Counts so many more as read, and gives their numbers.
    pub fn take(&mut self, count: usize) -> &[u128] {
        self.taken += count;
        &self.ready.numbers()[self.taken - count..self.taken]
    }

    /// Works for a moment, and says whether there was anything to do. All results must have been read.
    pub fn refill(&mut self) -> Result<bool, Error> {
        self.retire()?;
        if let Some(batch) = self.replay.as_mut().and_then(Iterator::next) {
            self.ready = Results::new(&self.model.problem().space, batch?);
            return Ok(true);
        }
        self.replay = None;
        if self.checkpoint_is_due() {
            self.save_unless_manual()?;
        }
        let advanced = self.engine.advance();
        if let Some(error) = self.unreadable.get() {
            return Err(error.clone());
        }
        if matches!(advanced, Ok(None) | Err(Error::Interrupted)) {
            self.save_unless_manual()?;
        }
        let Some(results) = advanced? else {
            // Another search may now have the checkpoint, even if this one is kept.
            self.checkpoint.take_if(|checkpoint| !checkpoint.is_manual());
            return Ok(false);
        };
        self.ready = results;
        Ok(true)
    }

    /// Lets go of the results that are ready. Those that have been read go to the checkpoint's log, and a search that
    /// streams will find the others again.
    fn retire(&mut self) -> Result<(), Error> {
        let ready = std::mem::take(&mut self.ready);
        let (read, unread) = ready.numbers().split_at(std::mem::take(&mut self.taken));
        if self.replay.is_some() {
            return Ok(());
        }
        self.engine.take_back(unread);
        self.checkpoint.as_mut().map_or(Ok(()), |checkpoint| checkpoint.record(read))
    }

    /// Makes it so that a snapshot can be taken, after an interruption among the results.
    pub fn pause(&mut self) -> Result<(), Error> {
        if self.engine.is_streamed() && self.replay.is_none() {
            self.retire()?;
        }
        self.save_unless_manual()
    }

    pub fn snapshot(&self) -> Option<Snapshot> {
        let owes_results = self.engine.is_streamed() && (self.replay.is_some() || !self.unread().is_empty());
        if owes_results { None } else { self.engine.snapshot() }
    }

    pub fn checkpoint_is_due(&self) -> bool {
        self.checkpoint.as_ref().is_some_and(Checkpoint::is_due)
    }

    pub fn is_saved_by_caller(&self) -> bool {
        self.checkpoint.as_ref().is_some_and(Checkpoint::is_manual)
    }

    fn save_unless_manual(&mut self) -> Result<(), Error> {
        if self.checkpoint.as_ref().is_some_and(|checkpoint| !checkpoint.is_manual()) {
            self.save(None)
        } else {
            Ok(())
        }
    }

    pub fn save(&mut self, output: Option<Output>) -> Result<(), Error> {
        let began = Instant::now();
        if self.checkpoint.is_none() || self.replay.is_some() {
            return Ok(());
        }
        if self.engine.is_streamed() {
            self.retire()?;
        }
        match (self.engine.snapshot(), &mut self.checkpoint) {
            (Some(snapshot), Some(checkpoint)) => checkpoint.save(snapshot, output, began),
            _ => Ok(()),
        }
    }

    /// Ends the search, and lets go of its checkpoint.
    pub fn stop(&mut self) {
        self.engine.stop();
        self.checkpoint = None;
        if self.replay.is_some() {
            self.replay = Some(Box::new(std::iter::empty()));
        }
    }
}
