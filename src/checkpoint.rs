//! The file of `--checkpoint`.
//!
//! It is a line with the version, a line of JSON, the keys of `distinct` as 8 bytes each, and the 16 bytes of the XXH3
//! of all that. Numbers are little-endian.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trommel::{Goal, Model, Snapshot};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use crate::arguments::ModelArguments;
use crate::failure::Failure;
use crate::output::Written;

const MAGIC: &str = "trommel checkpoint ";
const VERSION: &str = "1";

/// What all the shards of a search have in common.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    /// With absolute paths, so that `merge` finds the files.
    pub source: ModelArguments,
    /// Of the model's files and its params.
    pub digest: u128,
    pub goal: Goal,
    /// The candidates of all the shards.
    pub whole: Range<u128>,
}

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub job: Job,
    pub snapshot: Snapshot,
    /// For `--all`, the results so far.
    pub output: Option<Written>,
}

/// The digest of what a model was made from. It does not depend on where the files lie.
pub fn digest(source: &ModelArguments, model: &Model) -> Result<u128, Failure> {
    let mut hash = Xxh3::new();
    for path in model.files() {
        let file = File::open(path).and_then(|file| {
            if file.metadata()?.is_file() {
                Ok(file)
            } else {
                Err(io::Error::other("a checkpoint needs an ordinary file"))
            }
        });
        let length = file
            .and_then(|mut file| io::copy(&mut file, &mut hash))
            .map_err(|cause| Failure::unreadable(path, cause))?;
        hash.update(&length.to_le_bytes());
    }
    let params: std::collections::BTreeMap<_, _> = source.set.iter().cloned().collect();
    let parts: std::collections::BTreeMap<_, _> = source
        .table
        .iter()
        .filter_map(|(name, path)| Some((name, trommel_table::file_and_part(Path::new(path)).1?)))
        .collect();
    hash.update(serde_json::json!([params, parts]).to_string().as_bytes());
    Ok(hash.digest128())
}

impl Job {
    /// In what another job is not this one.
    pub fn difference(&self, other: &Job) -> Option<&'static str> {
        let tests = [
            (self.digest != other.digest, "model, data or params"),
            (self.goal != other.goal, "goal"),
            (self.whole != other.whole, "range"),
        ];
        tests.into_iter().find(|test| test.0).map(|test| test.1)
    }
}

impl Checkpoint {
    pub fn read(path: &Path) -> Result<Checkpoint, Failure> {
        let refuse = |cause: &str| Failure::unreadable(path, cause);
        let (mut file, mut bytes) = (File::open(path).map_err(|cause| Failure::unreadable(path, cause))?, Vec::new());
        let is_ours =
            Read::by_ref(&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes).map(|_| bytes == MAGIC.as_bytes());
        if !is_ours
            .and_then(|is_ours| if is_ours { file.read_to_end(&mut bytes).map(|_| true) } else { Ok(false) })
            .map_err(|cause| Failure::unreadable(path, cause))?
        {
            return Err(refuse("it is not a checkpoint"));
        }
        let damaged = || refuse("the checkpoint is damaged");
        let (body, sum) = bytes.split_last_chunk().ok_or_else(damaged)?;
        let [first, json, keys] = body.splitn(3, |&byte| byte == b'\n').collect::<Vec<_>>()[..] else {
            return Err(damaged());
        };
        let version = String::from_utf8_lossy(first.get(MAGIC.len()..).unwrap_or_default());
        if version != VERSION {
            return Err(refuse(&format!(
                "the checkpoint has version {version:.20?}, and this Trommel reads version {VERSION}"
            )));
        }
        let mut checkpoint: Checkpoint = serde_json::from_slice(json)
            .ok()
            .filter(|_| xxh3_128(body) == u128::from_le_bytes(*sum))
            .ok_or_else(damaged)?;
        checkpoint.snapshot.keys = keys.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        Ok(checkpoint)
    }

    /// Replaces the file in one step, so that it is whole whenever the process is killed.
    pub fn write(&self, path: &Path) -> Result<(), Failure> {
        let (draft, mut hash) = (PathBuf::from(format!("{}.part", path.display())), Xxh3::new());
        let mut write = || {
            let mut file = File::create(&draft)?;
            let start = format!("{MAGIC}{VERSION}\n{}\n", serde_json::to_string(self)?).into_bytes();
            let keys =
                self.snapshot.keys.chunks(1 << 16).map(|keys| keys.iter().flat_map(|key| key.to_le_bytes()).collect());
            std::iter::once(start)
                .chain(keys)
                .inspect(|bytes| hash.update(bytes))
                .try_for_each(|bytes| file.write_all(&bytes))?;
            file.write_all(&hash.digest128().to_le_bytes())?;
            file.sync_all().and_then(|()| std::fs::rename(&draft, path))
        };
        write().map_err(|cause| {
            std::fs::remove_file(&draft).ok();
            Failure::Run(format!(
                "error: cannot write the checkpoint {}: {cause}; any earlier one is unchanged",
                path.display()
            ))
        })
    }
}
