//! The checkpoint of an iteration. Users keep these, so how it is serialised must never change.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trommel_clock::Instant;
use trommel_iterate::{Iteration, Snapshot};
use trommel_search::Options;

use super::file::{self, Kind};
use super::job::digest;
use super::lock::Lock;
use super::{INTERVAL, Schedule, unusable};
use crate::{Error, Goal, Model, Precision, Settings};

/// How long an iteration that is being stopped may work on to reach a step at which it can be saved. A batch takes a
/// tenth of this, and a GPU is a few ahead.
const PATIENCE: Duration = Duration::from_millis(400);

/// Which iteration a checkpoint belongs to.
#[derive(Clone, Serialize, Deserialize)]
struct Job {
    digest: u128,
    goal: Goal,
    range: Range<u128>,
    max_steps: Option<u64>,
    is_single: bool,
}

impl Job {
    fn new(model: &Model, settings: &Settings) -> Result<Job, Error> {
        let options = Options::of(settings);
        Ok(Job {
            digest: digest(model)?,
            goal: options.goal(model.problem()),
            range: options.numbers(&model.problem().space)?,
            max_steps: options.max_steps,
            is_single: options.precision == Precision::Single,
        })
    }

    /// Fails unless the checkpoint at a path, which is of another job, is of this one.
    fn check(&self, other: &Job, path: &Path) -> Result<(), Error> {
        let differences = [
            (self.digest != other.digest, "model, data or params"),
            (self.goal != other.goal, "goal"),
            (self.range != other.range, "range"),
            (self.max_steps != other.max_steps, "limit of steps"),
            (self.is_single != other.is_single, "precision"),
        ];
        let Some((_, what)) = differences.into_iter().find(|&(differs, _)| differs) else { return Ok(()) };
        Err(unusable(path, format!("it is of an iteration with another {what}; remove it to start again")))
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    job: Job,
    snapshot: Snapshot,
}

/// The file in which an iteration saves itself. Give it to
/// [`Iteration::with_checkpoint`](crate::Iteration::with_checkpoint). No other run can open it until it is dropped.
pub struct IterationCheckpoint {
    path: PathBuf,
    job: Job,
    earlier: Option<Snapshot>,
    schedule: Schedule,
    _lock: Lock,
}

impl IterationCheckpoint {
    /// Reads the file if it is there. One of an iteration with another model, data, params, goal, range, limit of steps
    /// or precision is refused and left as it is, and so is one that is damaged or in use.
    pub fn open(path: impl AsRef<Path>, model: &Model, settings: &Settings) -> Result<Self, Error> {
        let path = path.as_ref();
        let job = Job::new(model, settings)?;
        let lock = super::lock(path)?;
        let mut earlier = None;
        if let Some((mut stored, words)) = file::load::<Stored>(path, Kind::Iteration)? {
            job.check(&stored.job, path)?;
            stored.snapshot.words = words;
            earlier = Some(stored.snapshot);
        }
        Ok(IterationCheckpoint {
            path: path.to_owned(),
            job,
            earlier,
            schedule: Schedule::every(INTERVAL),
            _lock: lock,
        })
    }

    /// The least time between two saves. It is three seconds by default.
    pub fn every(self, interval: Duration) -> Self {
        IterationCheckpoint { schedule: Schedule::every(interval), ..self }
    }

    pub(crate) fn begin<'a>(&mut self, model: &'a Model, settings: &Settings) -> Result<Iteration<'a>, Error> {
        Job::new(model, settings)?.check(&self.job, &self.path)?;
        Iteration::resume(model.problem(), settings, self.earlier.take())
    }

    /// Between two waves: saves any snapshot that is ready, and asks for the next when that is due.
    pub(crate) fn attend(&mut self, iteration: &mut Iteration<'_>) -> Result<(), Error> {
        let began = Instant::now();
        if let Some(snapshot) = iteration.take_snapshot() {
            let stored = Stored { job: self.job.clone(), snapshot };
            file::write(&self.path, Kind::Iteration, &stored, file::pieces(&stored.snapshot.words, u32::to_le_bytes))?;
            self.schedule.note_save(began);
        }
        if self.schedule.is_due() {
            iteration.want_snapshot();
        }
        Ok(())
    }

    pub(crate) fn save_now(&mut self, iteration: &mut Iteration<'_>) -> Result<(), Error> {
        iteration.hasten_snapshot(PATIENCE);
        self.attend(iteration)
    }
}
