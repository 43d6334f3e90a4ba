//! Opening files.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, examples};

/// The size in bytes of the largest table, matrix or key file.
pub const LARGEST_FILE: u64 = 256 << 20;

/// How a file is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Cells between commas, semicolons, tabs or bars.
    Csv,
    /// Cells between tabs.
    Tsv,
    /// JSON with a list of rows.
    Json,
    /// One JSON row a line.
    JsonLines,
}

impl Format {
    /// The format that a file's extension names; CSV for any other.
    pub fn of(path: &Path) -> Format {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("tsv" | "tab") => Format::Tsv,
            Some("json") => Format::Json,
            Some("jsonl" | "ndjson") => Format::JsonLines,
            _ => Format::Csv,
        }
    }
}

/// The file in a path, and the sheet or the list that follows a `#`, unless a file has the whole name.
pub fn file_and_part(path: &Path) -> (&Path, Option<&str>) {
    match path.to_str().and_then(|text| text.rsplit_once('#')) {
        Some((file, part)) if !path.exists() => (Path::new(file), Some(part)),
        _ => (path, None),
    }
}

/// The place of the part that is wanted, or of the only one.
pub(crate) fn choose_part(parts: Vec<String>, wanted: Option<&str>) -> Result<usize, Error> {
    let found = match wanted {
        Some(wanted) => parts.iter().position(|part| part.trim().eq_ignore_ascii_case(wanted)),
        None => (parts.len() == 1).then_some(0),
    };
    found.ok_or(if parts.is_empty() { Error::Empty } else { Error::WhichPart { parts } })
}

/// Reads a text file of at most `limit` bytes.
pub fn read_text(path: &Path, limit: u64) -> Result<String, Error> {
    Ok(decode(&read_bytes(path, limit)?)?.into_owned())
}

/// Text in UTF-8, or in what its byte-order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed { Err(Error::NotText) } else { Ok(text) }
}

pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>, Error> {
    if let Some(example) = examples::example_at(path) {
        return Ok(examples::read(&example)?);
    }
    let file = File::open(path)?;
    if file.metadata()?.len() > limit {
        return Err(Error::TooLarge(limit));
    }
    // A pipe has no length, so the read is limited too.
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit { Err(Error::TooLarge(limit)) } else { Ok(bytes) }
}
