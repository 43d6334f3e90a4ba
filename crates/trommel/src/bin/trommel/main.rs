//! The `trommel` command: a thin layer over the library.

mod arguments;
mod checkpoint;
mod explain;
mod failure;
mod graph;
mod import;
mod inspect;
mod interrupt;
mod iterate;
mod keeper;
mod merge;
mod meter;
mod output;
mod picture;
mod search;
mod values;

use std::process::ExitCode;

use clap::Parser;

use arguments::Command;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Search(arguments) => search::run(&arguments),
        Command::Iterate(arguments) => iterate::run(&arguments),
        Command::Run(arguments) => graph::run(&arguments),
        Command::Merge(arguments) => merge::run(&arguments),
        Command::Import(arguments) => import::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Check(model) => inspect::check(&model),
        Command::Emit(arguments) => inspect::emit(&arguments),
        Command::Devices => inspect::devices(),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
