//! The checkpoint of a team. Users keep these, so how it is serialised must never change.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trommel_clock::Instant;
use trommel_team::Standing;

use super::file::{self, Kind};
use super::job::digest;
use super::lock::Lock;
use super::{Schedule, foreign};
use crate::{By, Error, Members};

/// Which team a checkpoint belongs to.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Job {
    /// The digest of each member's model, and its weight.
    members: Vec<(u128, f64)>,
    shared: Vec<String>,
    by: By,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    job: Job,
    standing: Standing,
}

pub(crate) struct TeamCheckpoint {
    path: PathBuf,
    job: Job,
    schedule: Schedule,
    _lock: Lock,
}

impl TeamCheckpoint {
    /// Takes a file, and gives what it holds if it is there.
    pub fn open(path: &Path, members: &Members, by: By, interval: Duration) -> Result<(Self, Standing), Error> {
        let digests =
            members.models().iter().zip(members.weights()).map(|(model, &weight)| Ok((digest(model)?, weight)));
        let mut shared = members.shared().to_vec();
        shared.sort();
        let job = Job { members: digests.collect::<Result<_, Error>>()?, shared, by };
        let lock = super::lock(path)?;
        let mut standing = Standing::default();
        if let Some((earlier, _)) = file::load::<Stored>(path, Kind::Team)? {
            if earlier.job != job {
                return Err(foreign(path, "model, data, members or rule for the team"));
            }
            standing = earlier.standing;
        }
        Ok((TeamCheckpoint { path: path.to_owned(), job, schedule: Schedule::every(interval), _lock: lock }, standing))
    }

    pub fn is_due(&self) -> bool {
        self.schedule.is_due()
    }

    pub fn save(&mut self, standing: Standing) -> Result<(), Error> {
        let began = Instant::now();
        file::write(&self.path, Kind::Team, &Stored { job: self.job.clone(), standing }, [])?;
        self.schedule.note_save(began);
        Ok(())
    }
}
