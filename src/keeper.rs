//! Keeping the checkpoint of a search up to date.

use std::path::Path;
use std::time::{Duration, Instant};

use trommel::{Goal, Model, Search, Snapshot};

use crate::arguments::SearchArguments;
use crate::checkpoint::{Checkpoint, Job, digest};
use crate::failure::Failure;
use crate::lock::Lock;
use crate::output::{Sink, Written};

pub struct Keeper<'a> {
    path: &'a Path,
    job: Job,
    interval: Duration,
    due: Instant,
    _lock: Lock,
}

/// Where a search stood.
#[derive(Default)]
pub struct Earlier {
    pub snapshot: Option<Snapshot>,
    pub output: Option<Written>,
}

impl<'a> Keeper<'a> {
    /// Reads the checkpoint if there is one, and refuses one of another search.
    pub fn open(path: &'a Path, arguments: &SearchArguments, model: &Model) -> Result<(Keeper<'a>, Earlier), Failure> {
        let refuse =
            |cause: String| Failure::BadInput(format!("error: cannot use the checkpoint {}: {cause}", path.display()));
        let (goal, (whole, own)) = (arguments.goal(model), arguments.ranges(model));
        let outputs = [&arguments.run.output, &arguments.run.summary];
        if outputs.into_iter().flatten().any(|other| std::path::absolute(other).ok() == std::path::absolute(path).ok())
        {
            return Err(refuse("it is also an output".to_owned()));
        }
        if goal == Goal::All && arguments.run.output.is_none() {
            return Err(refuse("a search for all results must write them to a file, with -o".to_owned()));
        }
        let job = Job { source: arguments.model.absolute()?, digest: digest(&arguments.model, model)?, goal, whole };
        let lock = Lock::take(path)
            .map_err(|cause| Failure::Run(format!("error: cannot write the checkpoint {}: {cause}", path.display())))?;
        let lock = lock.ok_or_else(|| refuse("another run is using it".to_owned()))?;
        let keeper = Keeper { path, job, interval: arguments.checkpoint_every, due: Instant::now(), _lock: lock };
        if !path.exists() {
            return Ok((keeper, Earlier::default()));
        }
        let Checkpoint { job, snapshot, output } = Checkpoint::read(path)?;
        let has_format = output.as_ref().is_none_or(|output| output.format == arguments.run.format.unwrap_or_default());
        match keeper
            .job
            .difference(&job)
            .or((snapshot.range != own).then_some("range or shard"))
            .or((!has_format).then_some("format"))
        {
            Some(what) => Err(refuse(format!("it is of a search with another {what}; remove it to start again"))),
            None => Ok((keeper, Earlier { snapshot: Some(snapshot), output })),
        }
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    /// Saves the search, if it is between two steps. A large checkpoint is written less often.
    pub fn save(&mut self, search: &Search<'_>, sink: &mut Sink<'_>) -> Result<(), Failure> {
        let began = Instant::now();
        if let Some(snapshot) = search.snapshot() {
            let output = if self.job.goal == Goal::All { sink.secure()? } else { None };
            Checkpoint { job: self.job.clone(), snapshot, output }.write(self.path)?;
            self.due = Instant::now() + self.interval.max(10 * began.elapsed()).min(1000 * self.interval);
        }
        Ok(())
    }
}
