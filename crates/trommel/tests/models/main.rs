//! Models, run through the library. GPU tests are skipped without an adapter, or fail if `CI` is set.

mod agreement;
mod answers;
mod browser;
mod checkpoints;
mod embedding;
mod faults;
mod generated;
mod interruption;
mod iteration;
mod keys;
mod limits;
mod loops;
mod obstacles;
mod phrasing;
mod prefixes;
mod pruning;
mod questions;
mod random_model;
mod recovery;
mod teams;

use std::io::Write;
use std::sync::OnceLock;

use trommel::{Backend, Error, Gpu, GpuError, Model, Overrides, Request, Search, Settings, Width};

/// The GPU with all its features and with the baseline's, or none.
fn gpus() -> &'static [Gpu] {
    static GPUS: OnceLock<Vec<Gpu>> = OnceLock::new();
    let open = |baseline| match Gpu::open(Request { baseline, hardware_only: false }) {
        Err(GpuError::NoAdapter) if std::env::var_os("CI").is_none() => None,
        opened => Some(opened.unwrap()),
    };
    let gpus = GPUS.get_or_init(|| [false, true].into_iter().filter_map(open).collect());
    if gpus.is_empty() {
        // Written past the test harness, which hides what a passing test prints.
        writeln!(std::io::stderr(), "SKIPPED on the GPU, as there is none: {:?}", std::thread::current().name()).ok();
    }
    gpus
}

/// Every back end but the reference.
fn fast_backends() -> Vec<Settings> {
    let on_gpus = gpus().iter().map(|gpu| Settings::default().backend(Backend::Device(gpu.clone())));
    let on_cpu = |width| Settings::default().backend(Backend::Cpu).width(width);
    on_gpus.chain(Width::available().rev().map(on_cpu)).collect()
}

fn reference() -> Settings {
    Settings::default().backend(Backend::Reference)
}

fn compile(text: &str) -> Model {
    Model::from_text(text, &Overrides::default()).unwrap_or_else(|error| panic!("{text}\n{error}"))
}

/// The numbers of the results, and how many there are.
fn answer(model: &Model, settings: &Settings) -> Result<(Vec<u128>, u128), Error> {
    let mut search = Search::new(model, settings)?;
    let numbers = search.by_ref().map(|found| Ok(found?.number())).collect::<Result<_, Error>>()?;
    Ok((numbers, search.progress().results))
}
