//! The checkpoint of a team. Users keep these, so how it is serialised must never change.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use trommel_team::Standing;

use super::file::{self, Kind};
use super::job::digest;
use super::lock::Lock;
use super::{foreign, unreadable};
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
    interval: Duration,
    saved: Option<Instant>,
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
        if path.exists() {
            let (earlier, _): (Stored, _) =
                file::parse(&file::read(path)?, &[Kind::Team]).map_err(|cause| unreadable(path, cause))?;
            if earlier.job != job {
                return Err(foreign(path, "model, data, members or rule for the team"));
            }
            standing = earlier.standing;
        }
        Ok((TeamCheckpoint { path: path.to_owned(), job, interval, saved: None, _lock: lock }, standing))
    }

    pub fn is_due(&self) -> bool {
        self.saved.is_none_or(|saved| saved.elapsed() >= self.interval)
    }

    pub fn save(&mut self, standing: Standing) -> Result<(), Error> {
        self.saved = Some(Instant::now());
        file::write(&self.path, Kind::Team, &Stored { job: self.job.clone(), standing }, &[])
    }
}
