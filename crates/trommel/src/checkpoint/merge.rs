//! The results of a whole search, from the checkpoints of its shards.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::job::{Job, digest};
use super::numbers::{Batches, NumberLog};
use super::{OutputFormat, Source, Stored, Tally};
use crate::{Error, Goal, Model, Search, Settings, Snapshot};

fn refuse(cause: impl Display) -> Error {
    Error::BadCheckpoint(format!("cannot merge: {cause}"))
}

struct Shard {
    path: PathBuf,
    stored: Stored,
}

impl Shard {
    /// The numbers of its results.
    fn numbers(&self) -> Result<Batches, Error> {
        let Stored { snapshot, output, numbers, .. } = &self.stored;
        match (numbers.map(|prefix| NumberLog::read(&NumberLog::path(&self.path), prefix)), output) {
            (Some(Ok(logged)), _) => Ok(logged),
            (_, Some(output)) => output.numbers(&self.path, snapshot.settled.results),
            (Some(Err(error)), None) => Err(error),
            (None, None) => Ok(Box::new(std::iter::once(Ok(snapshot.kept.clone())))),
        }
    }
}

/// The finished checkpoints of parts that cover one search.
pub struct Merge {
    /// In the order of their ranges. There is at least one.
    shards: Vec<Shard>,
}

impl Merge {
    /// Reads checkpoints, in any order. It refuses a shard that is missing, repeated, unfinished or of another search.
    pub fn open(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Merge, Error> {
        let mut shards = Vec::new();
        for path in paths {
            shards.push(Shard { path: path.as_ref().to_owned(), stored: Stored::read(path.as_ref())? });
        }
        if shards.is_empty() {
            return Err(refuse("there are no checkpoints"));
        }
        shards.sort_by_key(|shard| (shard.stored.snapshot.range.start, shard.stored.snapshot.range.end));
        let merge = Merge { shards };
        merge.check_jobs()?;
        merge.check_coverage()?;
        if merge.shards.len() > 1 {
            merge.job().question.check_shards()?;
        }
        Ok(merge)
    }

    fn job(&self) -> &Job {
        &self.shards[0].stored.job
    }

    fn check_jobs(&self) -> Result<(), Error> {
        for Shard { path, stored } in &self.shards {
            if let Some(what) = self.job().difference(&stored.job) {
                let first = self.shards[0].path.display();
                return Err(refuse(format!("{} is foreign; it has another {what} than {first}", path.display())));
            }
        }
        Ok(())
    }

    fn check_coverage(&self) -> Result<(), Error> {
        let whole = &self.job().whole;
        let missing = |start, end| refuse(format!("a shard is missing; none has the candidates {start}..{end}"));
        let mut next = whole.start;
        let mut last = &self.shards[0].path;
        for Shard { path, stored: Stored { snapshot, .. } } in &self.shards {
            if snapshot.range.start < next {
                return Err(refuse(format!("{} repeats candidates of {}", path.display(), last.display())));
            }
            if snapshot.range.start > next {
                return Err(missing(next, snapshot.range.start));
            }
            if !snapshot.is_complete {
                return Err(refuse(format!("{} has not finished; run its command again", path.display())));
            }
            next = snapshot.range.end;
            last = path;
        }
        if next < whole.end { Err(missing(next, whole.end)) } else { Ok(()) }
    }

    /// The goal of the search.
    pub fn goal(&self) -> Goal {
        self.job().goal
    }

    /// Where its model was.
    pub fn source(&self) -> &Source {
        &self.job().source
    }

    /// The files that belong to the shards, which an output must not replace.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for Shard { path, stored } in &self.shards {
            files.extend([path.clone(), NumberLog::path(path)]);
            files.extend(stored.output.iter().flat_map(|output| output.places(path)));
        }
        files
    }

    /// The format in which the command wrote the first shard's results, if it did.
    #[doc(hidden)]
    pub fn output_format(&self) -> Option<OutputFormat> {
        self.shards[0].stored.output.as_ref().map(|output| output.format)
    }

    /// A search that gives exactly what one over all the shards would have. It only judges their results again.
    pub fn search(self, model: &Model) -> Result<Search<'_>, Error> {
        let job = self.job();
        if digest(model)? != job.digest {
            return Err(refuse(format!("{} or its data has changed since the shards ran", model.recipe().script.name)));
        }
        let settings = Settings::default().goal(job.goal).question(job.question.clone()).range(job.whole.clone());
        if job.goal == Goal::Count && job.question.is_plain() {
            let mut tally = Tally::new(model);
            for Shard { stored: Stored { snapshot, .. }, .. } in &self.shards {
                tally.add(snapshot.settled.results, snapshot.keys.iter().copied());
            }
            return Search::resume(model, &settings, Some(Snapshot::of_count(job.whole.clone(), tally.total())));
        }
        // All are checked before the first result, but opened one by one, as there may be more than can be open at once.
        for shard in &self.shards {
            shard.numbers().map(drop)?;
        }
        let numbers = self
            .shards
            .into_iter()
            .flat_map(|shard| shard.numbers().unwrap_or_else(|error| Box::new([Err(error)].into_iter())));
        Search::among_stored(model, &settings, Box::new(numbers))
    }
}
