//! The `completions` and `manual` commands, which describe the command line to shells and to `man`.

use std::io::{Write, stdout};
use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::arguments::Command;
use crate::failure::Failure;

pub fn completions(shell: Shell) -> Result<(), Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "trommel", &mut script);
    Ok(stdout().write_all(&script)?)
}

/// Prints the main page, or writes it and one for each command into a folder.
pub fn pages(folder: Option<&Path>) -> Result<(), Failure> {
    let Some(folder) = folder else { return Ok(clap_mangen::Man::new(Command::command()).render(&mut stdout())?) };
    let written = std::fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Command::command(), folder));
    written.map_err(|cause| Failure::BadInput(format!("error: cannot write to {}: {cause}", folder.display())))
}
