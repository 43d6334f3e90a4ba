//! The examples that are part of the program. They are read as if they lay in a folder called `examples:`.

use std::io;
use std::path::{Component, Path, PathBuf};

/// The folder's name. It is found anywhere in a path, so joining a path to another folder does not hide it.
const FOLDER: &str = "examples:";

/// The path of an example's file, given its path among the examples.
pub fn path_of(example: &str) -> PathBuf {
    format!("{FOLDER}/{example}").into()
}

/// The path among the examples, if a path leads there.
pub fn example_at(path: &Path) -> Option<String> {
    let mut parts = path.components();
    parts.find(|part| part.as_os_str() == FOLDER)?;
    let mut names = Vec::new();
    for part in parts {
        match part {
            Component::ParentDir => drop(names.pop()),
            name => names.push(name.as_os_str().to_string_lossy()),
        }
    }
    Some(names.join("/"))
}

/// The names of the models, which are their paths without the extension.
pub fn models() -> impl Iterator<Item = &'static str> {
    let paths = trommel_examples::FILES.iter().map(|&(path, _)| path);
    paths.filter(|path| trommel_examples::is_runnable(path)).filter_map(|path| path.strip_suffix(".trm"))
}

/// Whether the examples have a file with this path.
pub fn has(example: &str) -> bool {
    trommel_examples::file(example).is_some()
}

pub(crate) fn read(example: &str) -> io::Result<Vec<u8>> {
    let missing = || io::Error::new(io::ErrorKind::NotFound, "the examples have no such file");
    trommel_examples::file(example).map(<[u8]>::to_vec).ok_or_else(missing)
}
