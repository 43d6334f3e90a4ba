//! What a model was compiled from.

use std::path::PathBuf;

use trommel_table::file_and_part;

use crate::overrides::Supply;
use crate::{Overrides, Script};

/// What a model was compiled from, besides its [data](crate::Model::data).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recipe {
    /// Its text.
    pub script: Script,
    /// Its file, if [`Model::from_file`](crate::Model::from_file) made it.
    pub file: Option<PathBuf>,
    /// The params that were replaced, with their values. Of two for one name, the later counts, here and below.
    pub params: Vec<(String, String)>,
    /// The files that were replaced by others, with their paths.
    pub paths: Vec<(String, PathBuf)>,
    /// The replacements that are only a sheet or a list of their file, with the name of that.
    pub parts: Vec<(String, String)>,
}

impl Recipe {
    pub(crate) fn new(script: &Script, overrides: &Overrides) -> Recipe {
        let mut paths = Vec::new();
        let mut parts = Vec::new();
        for (name, supply) in &overrides.files {
            let part = match supply {
                Supply::Path(path) => {
                    paths.push((name.clone(), path.clone()));
                    file_and_part(path).1
                }
                Supply::Data(data) => data.contents().and_then(|file| file.part.as_deref()),
            };
            parts.extend(part.map(|part| (name.clone(), part.to_owned())));
        }
        Recipe { script: script.clone(), file: None, params: overrides.params.clone(), paths, parts }
    }
}
