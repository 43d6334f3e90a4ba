//! The checkpoint file. Users keep these, so how it and its parts are serialised must never change.
//!
//! It is a line with the version, a line of JSON, the keys of `distinct` as 8 bytes each, and the 16 bytes of the XXH3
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
/// The keys that are written at a time, so that all of them are never in memory twice.
const KEYS_AT_ONCE: usize = 1 << 16;

/// What a file holds. Each kind has its own version, so that a Trommel which does not know it refuses the file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Search,
    /// A search with the further fields of a question.
    Question,
    Team,
}

impl Kind {
    const ALL: [Kind; 3] = [Kind::Search, Kind::Question, Kind::Team];

    fn version(self) -> &'static str {
        match self {
            Kind::Search => "1",
            Kind::Question => "2",
            Kind::Team => "team 1",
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
        stored.snapshot.keys = keys;
        Ok(stored)
    }

    pub fn write(&self, path: &Path) -> Result<(), Error> {
        let is_plain = self.job.question.is_plain() && !self.snapshot.has_rounds();
        write(path, if is_plain { Kind::Search } else { Kind::Question }, self, &self.snapshot.keys)
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, Error> {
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

/// The JSON and the keys of a file of one of some kinds.
pub(super) fn parse<T: DeserializeOwned>(bytes: &[u8], wanted: &[Kind]) -> Result<(T, Vec<u64>), String> {
    const DAMAGED: &str = "the checkpoint is damaged";
    if !bytes.starts_with(MAGIC.as_bytes()) {
        return Err("it is not a checkpoint".to_owned());
    }
    let (body, sum) = bytes.split_last_chunk().ok_or(DAMAGED)?;
    let [first, json, keys] = body.splitn(3, |&byte| byte == b'\n').collect::<Vec<_>>()[..] else {
        return Err(DAMAGED.to_owned());
    };
    let version = String::from_utf8_lossy(&first[MAGIC.len()..]);
    match Kind::ALL.into_iter().find(|kind| kind.version() == version) {
        Some(kind) if wanted.contains(&kind) => {}
        Some(Kind::Team) => return Err("it is the checkpoint of a team".to_owned()),
        Some(Kind::Search | Kind::Question) => return Err("it is the checkpoint of a search".to_owned()),
        None => {
            let version: String = version.chars().take(20).collect();
            return Err(format!("the checkpoint has version {version:?}, and this Trommel reads versions 1 and 2"));
        }
    }
    if xxh3_128(body) != u128::from_le_bytes(*sum) {
        return Err(DAMAGED.to_owned());
    }
    let keys = keys.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
    Ok((serde_json::from_slice(json).map_err(|_| DAMAGED)?, keys))
}

/// Replaces the file in one step, so that it is whole whenever the process is killed.
pub(super) fn write(path: &Path, kind: Kind, json: &impl Serialize, keys: &[u64]) -> Result<(), Error> {
    let draft = path.with_added_extension("part");
    write_draft(&draft, kind, json, keys).and_then(|()| std::fs::rename(&draft, path)).map_err(|cause| {
        std::fs::remove_file(&draft).ok();
        unsaved(path, cause)
    })
}

fn write_draft(draft: &Path, kind: Kind, json: &impl Serialize, keys: &[u64]) -> io::Result<()> {
    let mut file = File::create(draft)?;
    let mut hash = Xxh3::new();
    let start = format!("{MAGIC}{}\n{}\n", kind.version(), serde_json::to_string(json)?).into_bytes();
    let keys = keys.chunks(KEYS_AT_ONCE).map(|keys| keys.iter().flat_map(|key| key.to_le_bytes()).collect());
    for bytes in std::iter::once(start).chain(keys) {
        hash.update(&bytes);
        file.write_all(&bytes)?;
    }
    file.write_all(&hash.digest128().to_le_bytes())?;
    file.sync_all()
}
