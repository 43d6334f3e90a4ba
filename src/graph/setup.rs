//! The file of `--setup`.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;
use trommel::graph::{Contents, Json};

use crate::failure::Failure;

/// A setup holds the contents of resources as text, so it may be far larger than a document.
const LARGEST_FILE: u64 = 256 << 20;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub entry: Option<String>,
    pub inputs: IndexMap<String, Json>,
    pub builtins: IndexMap<String, f64>,
    pub frames: Option<u32>,
    pub viewport: Option<[u32; 2]>,
    pub resources: IndexMap<String, Loaded>,
}

#[derive(Deserialize)]
pub struct Loaded {
    width: Option<u32>,
    height: Option<u32>,
    #[serde(default)]
    data: Vec<Json>,
}

impl Setup {
    pub fn read(path: &Path) -> Result<Setup, Failure> {
        let text = trommel_table::read_text(path, LARGEST_FILE).map_err(|cause| Failure::unreadable(path, cause))?;
        serde_json::from_str(&text).map_err(|cause| Failure::unreadable(path, cause))
    }
}

impl Loaded {
    /// A side that is not given stays as it is.
    pub fn into_contents(self, [width, height]: [u32; 2]) -> Contents {
        Contents { width: self.width.unwrap_or(width), height: self.height.unwrap_or(height), data: self.data }
    }
}
