//! The `trommel` command: a thin layer over the library.

mod arguments;
mod explain;
mod failure;
mod graph;
mod import;
mod inspect;
mod interrupt;
mod iterate;
mod manual;
mod merge;
mod meter;
mod new;
mod output;
mod picture;
mod search;
mod serve;
mod summary;
mod team;
mod unused;
mod values;

use std::ffi::OsString;

use clap::Parser;

use arguments::Command;

/// Runs a command line whose first word is the program's name, and gives the exit status. It takes over Ctrl-C, so it
/// must be the last thing that its process does.
pub fn run(words: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Command::parse_from(words) {
        Command::Search(arguments) => search::run(&arguments),
        Command::Team(arguments) => team::run(&arguments),
        Command::Iterate(arguments) => iterate::run(&arguments),
        Command::Run(arguments) => graph::run(&arguments),
        Command::Serve(arguments) => serve::run(arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Import(arguments) => import::run(&arguments),
        Command::New(arguments) => new::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Check(model) => inspect::check(&model),
        Command::Emit(arguments) => inspect::emit(&arguments),
        Command::Devices => inspect::devices(),
        Command::Completions { shell } => manual::completions(shell),
        Command::Manual { folder } => manual::pages(folder.as_deref()),
    };
    outcome.map_or_else(failure::Failure::report, |()| 0)
}
