//! The checkpoint of a search on a cluster. Users keep these, so how it is serialised must never change.
//!
//! It vouches for the start of a file beside it, to which the outcome of each shard is added as the driver takes it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Take, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use trommel_clock::Instant;
use trommel_search::Options;

use super::file::{self, Kind};
use super::{Job, Lock, Prefix, Schedule, TrackedFile, foreign, unreadable, unsaved};
use crate::{Error, Model, Settings};

/// What a shard has dealt with. It is stored as six numbers of 16 bytes, and then its two lists.
pub struct Entry {
    /// Its candidates.
    pub span: Range<u128>,
    /// The results among them.
    pub counted: u128,
    /// Those that were evaluated.
    pub evaluated: u128,
    /// The numbers of its results, in 16 bytes each.
    pub numbers: Vec<u8>,
    /// The keys of a count under `distinct`, in 8 bytes each.
    pub keys: Vec<u8>,
}

impl Entry {
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let [numbers, keys] = [&self.numbers, &self.keys].map(|list| list.len() as u128);
        let head = [self.span.start, self.span.end, self.counted, self.evaluated, numbers, keys].map(u128::to_le_bytes);
        [head.as_flattened(), &self.numbers, &self.keys].into_iter().try_for_each(|bytes| out.write_all(bytes))
    }

    fn read(from: &mut impl BufRead) -> io::Result<Option<Entry>> {
        if from.fill_buf()?.is_empty() {
            return Ok(None);
        }
        let mut head = [[0; 16]; 6];
        from.read_exact(head.as_flattened_mut())?;
        let [start, end, counted, evaluated, numbers, keys] = head.map(u128::from_le_bytes);
        let mut entry = Entry { span: start..end, counted, evaluated, numbers: Vec::new(), keys: Vec::new() };
        from.take(numbers as u64).read_to_end(&mut entry.numbers)?;
        from.take(keys as u64).read_to_end(&mut entry.keys)?;
        Ok(Some(entry))
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    job: Job,
    range: Range<u128>,
    shards: Prefix,
}

/// The outcomes of a search's shards, in the order in which its driver took them.
pub struct Journal {
    path: PathBuf,
    job: Job,
    range: Range<u128>,
    /// The entries of earlier runs that have not been read.
    earlier: BufReader<Take<File>>,
    log: BufWriter<TrackedFile>,
    schedule: Schedule,
    _lock: Lock,
}

impl Journal {
    /// Takes a checkpoint, which is saved at most this often. It refuses what [`Checkpoint`](super::Checkpoint) does.
    pub fn open(path: &Path, model: &Model, settings: &Settings, interval: Duration) -> Result<Journal, Error> {
        let job = Job::new(model, Options::of(settings))?;
        let range = Options::of(settings).numbers(&model.problem().space)?;
        let lock = super::lock(path)?;
        let log_path = path.with_added_extension("shards");
        let (log, length) = if let Some((stored, _)) = file::load::<Stored>(path, Kind::Cluster)? {
            if let Some(what) = job.difference(&stored.job).or((stored.range != range).then_some("range")) {
                return Err(foreign(path, what));
            }
            (TrackedFile::reopen(&log_path, stored.shards)?, stored.shards.length)
        } else {
            (TrackedFile::create(&log_path).map_err(|cause| unsaved(path, cause))?, 0)
        };
        let earlier = File::open(&log_path).map_err(|cause| unreadable(&log_path, cause))?;
        Ok(Journal {
            path: path.to_owned(),
            job,
            range,
            earlier: BufReader::new(earlier.take(length)),
            log: BufWriter::new(log),
            schedule: Schedule::every(interval),
            _lock: lock,
        })
    }

    /// The next of the entries that it had when it was opened.
    pub fn next_earlier(&mut self) -> Result<Option<Entry>, Error> {
        Entry::read(&mut self.earlier).map_err(|cause| unreadable(&self.path, cause))
    }

    /// Adds an entry, which is certain once it has been saved.
    pub fn add(&mut self, entry: &Entry) -> Result<(), Error> {
        entry.write(&mut self.log).map_err(|cause| unsaved(&self.path, cause))
    }

    /// Whether it is time to save.
    pub fn is_due(&self) -> bool {
        self.schedule.is_due()
    }

    /// Puts all its entries on the disk.
    pub fn save(&mut self) -> Result<(), Error> {
        let began = Instant::now();
        let shards =
            self.log.flush().and_then(|()| self.log.get_ref().secure()).map_err(|cause| unsaved(&self.path, cause))?;
        file::write(
            &self.path,
            Kind::Cluster,
            &Stored { job: self.job.clone(), range: self.range.clone(), shards },
            [],
        )?;
        self.schedule.note_save(began);
        Ok(())
    }
}
