//! The `new` command.

use std::fs::{self, File};
use std::io::{self, Write, stdout};
use std::path::{Path, PathBuf};

use clap::Args;
use trommel::table::examples::{example_at, path_of};
use trommel::{Model, Overrides};
use trommel_examples::{FILES, is_runnable};

use crate::failure::Failure;

#[derive(Args)]
pub struct NewArguments {
    /// The example, or a game with all its models [default: list them]
    name: Option<String>,
    /// Where to write it [default: a folder of its name]
    folder: Option<PathBuf>,
}

/// A path without its extension.
fn name_of(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(name, _)| name)
}

fn runnable() -> impl Iterator<Item = &'static str> {
    FILES.iter().map(|&(path, _)| path).filter(|path| is_runnable(path))
}

/// The files that an example needs, and the folder among the examples in which they lie. A model of a game needs all of
/// that game's, since its teams name the others.
fn files_of(example: &'static str) -> Result<(Vec<String>, &'static str), Failure> {
    Ok(match example.split_once('/') {
        Some((folder, _)) if example.ends_with(".json") => (vec![example.to_owned()], folder),
        Some((game, _)) => {
            let paths = FILES.iter().map(|&(path, _)| path).filter(|path| Path::new(path).starts_with(game));
            (paths.map(str::to_owned).collect(), game)
        }
        None => {
            let model = Model::from_file(path_of(example), &Overrides::default())?;
            (model.files().iter().filter_map(|file| example_at(file)).collect(), "")
        }
    })
}

pub fn run(arguments: &NewArguments) -> Result<(), Failure> {
    let Some(name) = arguments.name.as_deref().map(|name| name.trim_end_matches('/')) else {
        return Ok(runnable().try_for_each(|path| writeln!(stdout(), "{}", name_of(path)))?);
    };
    let is_meant = |path: &&str| {
        [path, name_of(path)].contains(&name)
            || path.ends_with(".trm") && Path::new(path).parent() == Some(Path::new(name))
    };
    let Some(example) = runnable().find(is_meant).filter(|_| !name.is_empty()) else {
        let names: Vec<_> = runnable().map(name_of).collect();
        return Err(Failure::BadInput(format!("error: there is no example {name:?}; there are {}", names.join(", "))));
    };
    let (files, root) = files_of(example)?;
    let usual = if root.is_empty() || example.ends_with(".json") {
        Path::new(example).file_stem()
    } else {
        Some(root.as_ref())
    };
    let folder = arguments.folder.clone().unwrap_or_else(|| usual.unwrap_or_default().into());
    let target = |file: &str| folder.join(file[root.len()..].trim_start_matches('/'));
    let refuse = |path: &Path, cause: &dyn std::fmt::Display| {
        Failure::BadInput(format!("error: cannot write {}: {cause}", path.display()))
    };
    if let Some(taken) = files.iter().map(|file| target(file)).find(|path| path.symlink_metadata().is_ok()) {
        return Err(refuse(&taken, &"it is there already; name another folder"));
    }
    for file in &files {
        let path = target(file);
        write(&path, trommel_examples::file(file).unwrap_or_default()).map_err(|cause| refuse(&path, &cause))?;
    }
    Ok(writeln!(stdout(), "{}", target(example).display())?)
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create_new(path)?.write_all(bytes)
}
