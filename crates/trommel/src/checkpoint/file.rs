//! The checkpoint file. Users keep these, so how it and its parts are serialised must never change.
//!
//! It is a line with the version, a line of JSON, some numbers, and the 16 bytes of the XXH3
//! of all that. Numbers are little-endian.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::{Job, Output, Prefix, unreadable, unsaved};
use crate::{Error, Snapshot};

const MAGIC: &str = "trommel checkpoint ";
/// The numbers that are written at a time, so that all of them are never in memory twice.
const NUMBERS_AT_ONCE: usize = 1 << 16;

/// What a file holds. Each kind has its own version, so that a Trommel which does not know it refuses the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Search,
    /// A search with the further fields of a question.
    Question,
    Team,
    Iteration,
    Cluster,
}

impl Kind {
    const ALL: [Kind; 5] = [Kind::Search, Kind::Question, Kind::Team, Kind::Iteration, Kind::Cluster];

    fn version(self) -> &'static str {
        match self {
            Kind::Search => "1",
            Kind::Question => "2",
            Kind::Team => "team 1",
            Kind::Iteration => "iteration 1",
            Kind::Cluster => "cluster 1",
        }
    }

    fn owner(self) -> &'static str {
        match self {
            Kind::Search | Kind::Question => "a search",
            Kind::Team => "a team",
            Kind::Iteration => "an iteration",
            Kind::Cluster => "a search on a cluster",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub job: Job,
    pub snapshot: Snapshot,
    /// For all results, the file that the command has written them to.
    pub output: Option<Output>,
    /// For all results, what the [log of their numbers](super::numbers) holds. A file need not have this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub numbers: Option<Prefix>,
}

impl Stored {
    pub fn read(path: &Path) -> Result<Stored, Error> {
        Stored::parse(&read(path)?).map_err(|cause| unreadable(path, cause))
    }

    pub fn parse(bytes: &[u8]) -> Result<Stored, String> {
        let (mut stored, keys): (Stored, _) = parse(bytes, &[Kind::Search, Kind::Question])?;
        stored.snapshot.keys = numbers(keys, u64::from_le_bytes);
        Ok(stored)
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let is_plain = self.job.question.is_plain() && !self.snapshot.has_rounds();
        write(
            path,
            if is_plain { Kind::Search } else { Kind::Question },
            self,
            pieces(&self.snapshot.keys, u64::to_le_bytes),
        )
    }
}

/// What a file of some kind holds, if it is there: its JSON, and its numbers as words.
pub(super) fn load<T: DeserializeOwned>(path: &Path, kind: Kind) -> Result<Option<(T, Vec<u32>)>, Error> {
    if !path.exists() {
        return Ok(None);
    }
    let bytes = read(path)?;
    let (json, words) = parse(&bytes, &[kind]).map_err(|cause| unreadable(path, cause))?;
    Ok(Some((json, numbers(words, u32::from_le_bytes))))
}

fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let read = || {
        let mut file = File::open(path)?;
        let mut bytes = Vec::new();
        // A file of another kind may be huge, or endless.
        Read::by_ref(&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
        if bytes == MAGIC.as_bytes() {
            file.read_to_end(&mut bytes)?;
        }
        io::Result::Ok(bytes)
    };
    read().map_err(|cause| unreadable(path, cause))
}

/// The bytes of some numbers, a piece at a time.
pub(super) fn pieces<T: Copy, const N: usize>(
    numbers: &[T],
    bytes: impl Fn(T) -> [u8; N],
) -> impl Iterator<Item = Vec<u8>> {
    numbers.chunks(NUMBERS_AT_ONCE).map(move |piece| piece.iter().flat_map(|&number| bytes(number)).collect())
}

fn numbers<T, const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().copied().map(number).collect()
}

/// The JSON of a file of one of some kinds, and the bytes of its numbers.
fn parse<'a, T: DeserializeOwned>(bytes: &'a [u8], wanted: &[Kind]) -> Result<(T, &'a [u8]), String> {
    const DAMAGED: &str = "the checkpoint is damaged";
    if !bytes.starts_with(MAGIC.as_bytes()) {
        return Err("it is not a checkpoint".to_owned());
    }
    let (body, sum) = bytes.split_last_chunk().ok_or(DAMAGED)?;
    let [first, json, rest] = body.splitn(3, |&byte| byte == b'\n').collect::<Vec<_>>()[..] else {
        return Err(DAMAGED.to_owned());
    };
    let version = String::from_utf8_lossy(&first[MAGIC.len()..]);
    match Kind::ALL.into_iter().find(|kind| kind.version() == version) {
        Some(kind) if wanted.contains(&kind) => {}
        Some(kind) => return Err(format!("it is the checkpoint of {}", kind.owner())),
        None => {
            let version: String = version.chars().take(20).collect();
            return Err(format!("the checkpoint has version {version:?}, and this Trommel reads versions 1 and 2"));
        }
    }
    if xxh3_128(body) != u128::from_le_bytes(*sum) {
        return Err(DAMAGED.to_owned());
    }
    Ok((serde_json::from_slice(json).map_err(|_| DAMAGED)?, rest))
}

/// Replaces the file in one step, so that it is whole whenever the process is killed.
pub(super) fn write(
    path: &Path,
    kind: Kind,
    json: &impl Serialize,
    pieces: impl IntoIterator<Item = Vec<u8>>,
) -> Result<(), Error> {
    let draft = path.with_added_extension("part");
    write_draft(&draft, kind, json, pieces).and_then(|()| std::fs::rename(&draft, path)).map_err(|cause| {
        std::fs::remove_file(&draft).ok();
        unsaved(path, cause)
    })
}

fn write_draft(
    draft: &Path,
    kind: Kind,
    json: &impl Serialize,
    pieces: impl IntoIterator<Item = Vec<u8>>,
) -> io::Result<()> {
    let mut file = File::create(draft)?;
    let mut hash = Xxh3::new();
    let start = format!("{MAGIC}{}\n{}\n", kind.version(), serde_json::to_string(json)?).into_bytes();
    for bytes in std::iter::once(start).chain(pieces) {
        hash.update(&bytes);
        file.write_all(&bytes)?;
    }
    file.write_all(&hash.digest128().to_le_bytes())?;
    file.sync_all()
}
