//! `trommel._native`: the library in short steps that release the GIL. The package in `python/` builds its API on
//! these, and `_native.pyi` there describes them.

mod batch;
mod errors;
mod graph;
mod journal;
mod keys;
mod model;
mod pool;
mod run;
mod settings;
mod tally;
mod team;

use pyo3::prelude::*;

/// Runs the `trommel` command, and gives its exit status.
#[pyfunction]
fn command(py: Python<'_>, words: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| trommel_cli::run(words))
}

#[pyfunction]
fn quieting_variable() -> Option<(&'static str, &'static str)> {
    trommel::quieting_variable()
}

// Python aligns its objects to 16 bytes. A class that holds more than that needs, as a hasher does, must box it.
const _: () = {
    type Searching = (batch::Batch, journal::Journal, run::Run, settings::Gpu, tally::Tally, team::Team);
    type Others = (graph::Program, keys::KeySet, model::Data, model::Model, model::Script, team::Members);
    assert!(align_of::<(Searching, Others)>() <= 16);
};

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        batch::Batch,
        command,
        graph::Program,
        journal::Journal,
        keys::KeySet,
        model::{Data, Model, Script},
        quieting_variable,
        run::Run,
        settings::Gpu,
        tally::Tally,
        team::{Members, Team},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
