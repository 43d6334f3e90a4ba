//! Which search a checkpoint belongs to.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trommel_search::{Options, Question};
use xxhash_rust::xxh3::Xxh3;

use super::unreadable;
use crate::{Error, Goal, Model};

/// Where a search's model was, and what replaced its params and files. Paths are absolute.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Source {
    /// The model's file. It means nothing for a model that was given as text.
    pub model: PathBuf,
    /// As [`Overrides::set`](crate::Overrides::set).
    pub set: Vec<(String, String)>,
    /// As [`Overrides::table`](crate::Overrides::table).
    pub table: Vec<(String, String)>,
}

/// What all the shards of a search have in common.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Job {
    pub source: Source,
    /// See [`digest`].
    pub digest: u128,
    pub goal: Goal,
    #[serde(default, skip_serializing_if = "Question::is_plain")]
    pub question: Question,
    /// The candidates of all the shards.
    pub whole: Range<u128>,
}

/// The digest of what a model was made from. It does not depend on where the files lie.
pub(super) fn digest(model: &Model) -> Result<u128, Error> {
    let recipe = model.recipe();
    let mut hash = Xxh3::new();
    let mut add = |bytes: &[u8]| {
        hash.update(bytes);
        hash.update(&(bytes.len() as u64).to_le_bytes());
    };
    for (_, data) in model.data() {
        add(&data.fingerprint());
    }
    // A file counts by its bytes, which differ from its text if it has a byte order mark.
    match recipe.file.as_deref().filter(|path| path.is_file()) {
        Some(path) => add(&std::fs::read(path).map_err(|cause| unreadable(path, cause))?),
        None => add(recipe.script.text.as_bytes()),
    }
    let params: BTreeMap<_, _> = recipe.params.iter().cloned().collect();
    let parts: BTreeMap<_, _> = recipe.parts.iter().cloned().collect();
    hash.update(serde_json::json!([params, parts]).to_string().as_bytes());
    Ok(hash.digest128())
}

impl Job {
    pub fn new(model: &Model, options: &Options) -> Result<Job, Error> {
        let recipe = model.recipe();
        let absolute = |path: &Path| std::path::absolute(path).map_err(|cause| unreadable(path, cause));
        let mut table = Vec::new();
        for (name, path) in &recipe.paths {
            table.push((name.clone(), absolute(path)?.display().to_string()));
        }
        let file = recipe.file.as_deref().unwrap_or(Path::new(&recipe.script.name));
        Ok(Job {
            source: Source { model: absolute(file)?, set: recipe.params.clone(), table },
            digest: digest(model)?,
            goal: options.goal(model.problem()),
            question: options.question.clone(),
            whole: options.whole(&model.problem().space)?,
        })
    }

    /// In what another job is not this one.
    pub fn difference(&self, other: &Job) -> Option<&'static str> {
        if self.digest != other.digest {
            Some("model, data or params")
        } else if self.goal != other.goal || self.question != other.question {
            Some("goal")
        } else {
            (self.whole != other.whole).then_some("range")
        }
    }
}
