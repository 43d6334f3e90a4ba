//! The `trommel` command, as people run it.

mod cookbook;
mod iterate;
mod long_runs;
mod questions;
mod real_files;
mod run;
mod search;

use std::path::Path;
use std::process::Command;

fn command(folder: &Path, words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_trommel"));
    command.args(words.split(' ')).current_dir(folder);
    command
}

/// The exit status, standard output and standard error.
fn run(folder: &Path, words: &str) -> (i32, String, String) {
    let output = command(folder, words).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}
