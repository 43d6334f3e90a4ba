//! The `trommel` command, as people run it.

mod cookbook;
mod exports;
mod games;
mod iterate;
mod long_runs;
mod manual;
mod new;
mod questions;
mod real_files;
mod run;
mod search;

use std::path::Path;
use std::process::Command;

const TROMMEL: &str = env!("CARGO_BIN_EXE_trommel");

/// The program, under the emulator that `TROMMEL_RUNNER` names, if any.
fn program() -> Command {
    let Some(runner) = std::env::var_os("TROMMEL_RUNNER") else { return Command::new(TROMMEL) };
    let mut command = Command::new(runner);
    command.arg(TROMMEL);
    command
}

fn command(folder: &Path, words: &str) -> Command {
    let mut command = program();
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
