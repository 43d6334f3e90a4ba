//! Checkpoints, which let a search or an iteration go on after it is stopped, and the merging of those that its shards leave.
//!
//! ```
//! use trommel::checkpoint::{Checkpoint, Merge};
//! use trommel::{Goal, Model, Overrides, Search, Settings};
//!
//! # let folder = tempfile::tempdir()?;
//! let model = Model::from_text("pick x from 0..1000\nrequire x % 7 == 0", &Overrides::default())?;
//! let paths = [1, 2, 3].map(|shard| folder.path().join(format!("part{shard}.state")));
//! for (shard, path) in (1..).zip(&paths) {
//!     let settings = Settings::default().goal(Goal::Count).shard(shard, 3);
//!     Search::with_checkpoint(&model, &settings, Checkpoint::open(path, &model, &settings)?)?.finish()?;
//! }
//! assert_eq!(Merge::open(&paths)?.search(&model)?.finish()?.results, 143);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod file;
mod iteration;
mod job;
mod journal;
mod lock;
mod merge;
mod numbers;
mod output;
mod schedule;
mod tally;
mod team;
mod tracked;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Duration;

use trommel_clock::Instant;
use trommel_search::Options;

use crate::{Error, Goal, Model, Settings, Snapshot};
use file::Stored;
pub use iteration::IterationCheckpoint;
use job::Job;
pub use job::Source;
#[doc(hidden)]
pub use journal::{Entry, Journal};
use lock::Lock;
pub use merge::Merge;
pub(crate) use numbers::Batches;
use numbers::NumberLog;
#[doc(hidden)]
pub use output::{Output, OutputFormat, PrinterState};
pub use schedule::INTERVAL;
use schedule::Schedule;
pub use tally::Tally;
pub(crate) use team::TeamCheckpoint;
#[doc(hidden)]
pub use tracked::{Prefix, TrackedFile};

fn unreadable(path: &Path, cause: impl Display) -> Error {
    Error::BadCheckpoint(format!("cannot read {}: {cause}", path.display()))
}

fn unsaved(path: &Path, cause: impl Display) -> Error {
    Error::Unsaved(format!("cannot write the checkpoint {}: {cause}; any earlier one is unchanged", path.display()))
}

fn unusable(path: &Path, cause: impl Display) -> Error {
    Error::BadCheckpoint(format!("cannot use the checkpoint {}: {cause}", path.display()))
}

/// The numbers of the best results so far in the checkpoint of a ranked search of this model, for
/// [`Settings::start_from`]. That search may be unfinished or still running, and have any range.
pub fn leaders(path: impl AsRef<Path>, model: &Model) -> Result<Vec<u128>, Error> {
    let path = path.as_ref();
    let Stored { job, snapshot, .. } = Stored::read(path)?;
    if job.digest != job::digest(model)? {
        return Err(unusable(path, "it is of a search with another model, data or params"));
    }
    if !matches!(job.goal, Goal::Top(_)) || model.score().is_none() {
        return Err(unusable(path, "only a search for the best scores has results to start from"));
    }
    Ok(snapshot.kept)
}

/// The file in which a search saves itself. Give it to [`Search::with_checkpoint`](crate::Search::with_checkpoint).
/// No other run can open it until it is dropped.
pub struct Checkpoint {
    path: PathBuf,
    job: Job,
    /// What the file held when it was opened.
    earlier: Option<Stored>,
    /// Whether the caller decides when to save, and whether it has the earlier results itself.
    is_manual: bool,
    has_results: bool,
    log: Option<NumberLog>,
    schedule: Schedule,
    _lock: Lock,
}

impl Checkpoint {
    /// Reads the file if it is there. One of a search with another model, data, params, goal or range is refused and
    /// left as it is, and so is one that is damaged or in use.
    pub fn open(path: impl AsRef<Path>, model: &Model, settings: &Settings) -> Result<Checkpoint, Error> {
        let path = path.as_ref();
        let options = Options::of(settings);
        options.check(model.problem())?;
        let job = Job::new(model, options)?;
        let range = options.numbers(&model.problem().space)?;
        let lock = lock(path)?;
        let earlier = if path.exists() { Some(Stored::read(path)?) } else { None };
        if let Some(earlier) = &earlier
            && let Some(what) =
                job.difference(&earlier.job).or((earlier.snapshot.range != range).then_some("range or shard"))
        {
            return Err(foreign(path, what));
        }
        Ok(Checkpoint {
            path: path.to_owned(),
            job,
            earlier,
            is_manual: false,
            has_results: false,
            log: None,
            schedule: Schedule::every(INTERVAL),
            _lock: lock,
        })
    }

    /// The least time between two saves. It is three seconds by default.
    pub fn every(self, interval: Duration) -> Checkpoint {
        Checkpoint { schedule: Schedule::every(interval), ..self }
    }

    /// Leaves saving to a caller who writes results to a file in this format, and returns what an earlier run has
    /// written for certain. Those results are then not given again.
    #[doc(hidden)]
    pub fn take_output(&mut self, format: OutputFormat) -> Result<Option<Output>, Error> {
        let output = self.earlier.as_mut().and_then(|earlier| earlier.output.take());
        if output.as_ref().is_some_and(|output| output.format != format) {
            return Err(foreign(&self.path, "format"));
        }
        self.is_manual = true;
        self.has_results = output.is_some();
        Ok(output)
    }

    /// Where the search stood, and the results that it had streamed and must give again.
    pub(crate) fn begin(
        &mut self,
        model: &Model,
        options: &Options,
    ) -> Result<(Option<Snapshot>, Option<Batches>), Error> {
        if self.job.goal != options.goal(model.problem()) || self.job.question != options.question {
            return Err(foreign(&self.path, "goal"));
        }
        let earlier = self.earlier.take();
        let mut replay = None;
        if self.job.goal == Goal::All {
            let log_path = NumberLog::path(&self.path);
            self.log = match earlier.as_ref().map(|earlier| earlier.numbers) {
                None => Some(NumberLog::create(&log_path).map_err(|cause| unsaved(&self.path, cause))?),
                // The caller's own file serves a merge too, so the search can do without the log.
                Some(prefix) if self.has_results => prefix.and_then(|prefix| NumberLog::reopen(&log_path, prefix).ok()),
                Some(Some(prefix)) => {
                    replay = Some(NumberLog::read(&log_path, prefix)?);
                    Some(NumberLog::reopen(&log_path, prefix)?)
                }
                Some(None) => {
                    return Err(unusable(
                        &self.path,
                        "its results are in a file of the command's, which must resume it",
                    ));
                }
            };
        }
        Ok((earlier.map(|earlier| earlier.snapshot), replay))
    }

    pub(crate) fn is_manual(&self) -> bool {
        self.is_manual
    }

    pub(crate) fn is_due(&self) -> bool {
        self.schedule.is_due()
    }

    /// Takes note of results that have been streamed.
    pub(crate) fn record(&mut self, numbers: &[u128]) -> Result<(), Error> {
        let Some(log) = &mut self.log else { return Ok(()) };
        log.append(numbers).map_err(|cause| unsaved(&self.path, cause))
    }

    /// Saves a snapshot, of which the taking began then.
    pub(crate) fn save(&mut self, snapshot: Snapshot, output: Option<Output>, began: Instant) -> Result<(), Error> {
        let numbers =
            self.log.as_mut().map(NumberLog::secure).transpose().map_err(|cause| unsaved(&self.path, cause))?;
        Stored { job: self.job.clone(), snapshot, output, numbers }.write(&self.path)?;
        self.schedule.note_save(began);
        Ok(())
    }
}

fn lock(path: &Path) -> Result<Lock, Error> {
    Lock::take(path).map_err(|cause| unsaved(path, cause))?.ok_or_else(|| unusable(path, "another run is using it"))
}

fn foreign(path: &Path, what: &str) -> Error {
    unusable(path, format!("it is of a search with another {what}; remove it to start again"))
}

/// Reads the bytes of a checkpoint file, and gives its snapshot. It serves fuzzing.
#[doc(hidden)]
pub fn parse(bytes: &[u8]) -> Result<Snapshot, String> {
    Stored::parse(bytes).map(|stored| stored.snapshot)
}
