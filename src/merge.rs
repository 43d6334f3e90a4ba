//! The `merge` command: the output of a whole search, from the checkpoints of its shards.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use trommel::{Goal, Search, Settings};

use crate::arguments::{Format, MergeArguments};
use crate::checkpoint::{Checkpoint, digest};
use crate::failure::Failure;
use crate::output::{Sink, Written};

/// The results that are judged at once.
const BATCH: usize = 1 << 16;

type Shard<'a> = (&'a Path, Checkpoint);

fn refuse(cause: String) -> Failure {
    Failure::BadInput(format!("error: cannot merge: {cause}"))
}

/// Checks that the shards are of one search, have finished, and cover it once.
fn check(shards: &[Shard<'_>]) -> Result<(), Failure> {
    let (first, whole) = (&shards[0], &shards[0].1.job.whole);
    let missing = |start, end| refuse(format!("a shard is missing; none has the candidates {start}..{end}"));
    if let Some((path, what)) =
        shards.iter().find_map(|(path, shard)| Some((path, first.1.job.difference(&shard.job)?)))
    {
        return Err(refuse(format!("{} is foreign; it has another {what} than {}", path.display(), first.0.display())));
    }
    let (mut next, mut last) = (whole.start, first.0);
    for (path, Checkpoint { snapshot, .. }) in shards {
        match snapshot.range.start {
            start if start < next => {
                return Err(refuse(format!("{} repeats candidates of {}", path.display(), last.display())));
            }
            start if start > next => return Err(missing(next, start)),
            _ if !snapshot.is_complete => {
                return Err(refuse(format!("{} has not finished; run its command again", path.display())));
            }
            _ => (next, last) = (snapshot.range.end, path),
        }
    }
    if next < whole.end { Err(missing(next, whole.end)) } else { Ok(()) }
}

/// The output of a shard: beside its checkpoint if both have been moved, and otherwise where it was written.
fn locate(checkpoint: &Path, output: &Written) -> Result<PathBuf, Failure> {
    let beside = checkpoint.with_file_name(output.path.file_name().unwrap_or_default());
    let verified = |path: PathBuf| output.verify(&path).map(|_| path);
    verified(beside).or_else(|_| verified(output.path.clone()))
}

/// The candidate number of each row. None stands for a row that cannot be read.
fn numbers_in(path: &Path, format: Format) -> Box<dyn Iterator<Item = Option<u128>> + Send> {
    let Ok(file) = File::open(path).map(BufReader::new) else { return Box::new([None].into_iter()) };
    let first_number = |line: &str| {
        line.split(|letter: char| !letter.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
    };
    match format {
        Format::Csv => {
            Box::new(csv::Reader::from_reader(file).into_records().map(move |row| first_number(&row.ok()?[0])))
        }
        _ => Box::new(file.lines().skip((format == Format::Table).into()).map(move |line| first_number(&line.ok()?))),
    }
}

pub fn run(arguments: &MergeArguments) -> Result<(), Failure> {
    let read = |path: &'_ PathBuf| Checkpoint::read(path);
    let checkpoints = arguments.checkpoints.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let mut shards: Vec<Shard<'_>> = arguments.checkpoints.iter().map(PathBuf::as_path).zip(checkpoints).collect();
    shards.sort_by_key(|(_, shard)| (shard.snapshot.range.start, shard.snapshot.range.end));
    check(&shards)?;
    let mut job = shards[0].1.job.clone();
    job.source.model = arguments.model.clone().unwrap_or(job.source.model);
    job.source.table.extend_from_slice(&arguments.table);
    let model = job.source.load()?;
    if digest(&job.source, &model)? != job.digest {
        return Err(refuse(format!("{} or its data has changed since the shards ran", job.source.model.display())));
    }
    let outputs = shards
        .iter()
        .filter_map(|(path, shard)| shard.output.as_ref().map(|output| locate(path, output)))
        .collect::<Result<Vec<_>, _>>()?;
    let inputs = [model.files(), &arguments.checkpoints, &outputs].concat();
    let format = arguments.format.or(shards[0].1.output.as_ref().map(|output| output.format)).unwrap_or_default();
    let mut sink = Sink::new(&model, format, arguments.output.as_deref(), &inputs, None)?;
    if job.goal == Goal::Count {
        let keys: trommel_keys::KeySet =
            shards.iter().flat_map(|(_, shard)| shard.snapshot.keys.iter().copied()).collect();
        let sum = shards.iter().map(|(_, shard)| shard.snapshot.settled.results).sum();
        return Ok(sink.count(if model.problem().distinct.is_some() { keys.len() as u128 } else { sum })?);
    }
    let unreadable = OnceLock::new();
    let written = shards
        .iter()
        .filter_map(|(_, shard)| Some((shard.output.as_ref()?.format, shard.snapshot.settled.results)))
        .zip(&outputs);
    let listed = written.flat_map(|((format, count), path)| {
        let unreadable = &unreadable;
        numbers_in(path, format)
            .chain([None])
            .take(count as usize)
            .map_while(move |number| number.or_else(|| unreadable.set(path).ok().and(None)))
    });
    let mut numbers = shards.iter().flat_map(|(_, shard)| shard.snapshot.kept.iter().copied()).chain(listed);
    let batches =
        std::iter::from_fn(|| Some(numbers.by_ref().take(BATCH).collect::<Vec<_>>()).filter(|it| !it.is_empty()));
    for found in Search::among(&model, &Settings::default().goal(job.goal).range(job.whole), batches)? {
        sink.print(&found?)?;
    }
    sink.finish()?;
    unreadable
        .get()
        .map_or(Ok(()), |path| Err(Failure::Run(format!("error: cannot read all the results in {}", path.display()))))
}
