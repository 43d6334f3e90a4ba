//! How and where a search runs.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use trommel::{Backend, Goal, Precision, Request};

/// An open GPU, which serves one search after another.
#[pyclass(frozen, module = "trommel._native")]
pub struct Gpu(trommel::Gpu);

#[pymethods]
impl Gpu {
    /// The hardware GPU at this place among those of the best model, if there are any.
    #[staticmethod]
    fn open(py: Python<'_>, place: usize, baseline: bool) -> Option<Gpu> {
        py.detach(|| trommel::Gpu::open_nth(Request { baseline, hardware_only: true }, place).ok().map(Gpu))
    }
}

/// The fields of `trommel._options.Settings`.
#[derive(FromPyObject)]
pub struct Settings {
    top: Option<usize>,
    counts: bool,
    pareto: bool,
    per_row: Option<String>,
    within: Option<f64>,
    differ: Option<usize>,
    most_uses: Option<usize>,
    span: Option<(u128, u128)>,
    shard: Option<(u32, u32)>,
    pub checkpoint: Option<PathBuf>,
    checkpoint_every: Option<f64>,
    bar: Option<u128>,
    known: Vec<u128>,
    pub start_from: Vec<PathBuf>,
    time_limit: Option<f64>,
    memory: Option<usize>,
    backend: String,
    device: Option<Py<Gpu>>,
    pub threads: Option<usize>,
    gpus: Option<NonZero<usize>>,
    prune: bool,
    baseline: bool,
    max_steps: Option<u64>,
    precision: String,
}

pub fn choose<T>(what: &str, name: &str, choices: impl IntoIterator<Item = (&'static str, T)>) -> PyResult<T> {
    let (names, values): (Vec<_>, Vec<_>) = choices.into_iter().unzip();
    let chosen = names.iter().zip(values).find(|(known, _)| **known == name).map(|(_, value)| value);
    chosen.ok_or_else(|| PyValueError::new_err(format!("{what} is one of {}, and not {name:?}", names.join(", "))))
}

pub fn named_backend(name: &str) -> PyResult<Backend> {
    let all =
        [("auto", Backend::Auto), ("cpu", Backend::Cpu), ("gpu", Backend::Gpu), ("reference", Backend::Reference)];
    choose("backend", name, all)
}

impl Settings {
    pub fn convert(&self) -> PyResult<trommel::Settings> {
        let goal = if self.counts { Goal::Count } else { self.top.map_or(Goal::All, Goal::Top) };
        let mut settings = self.machine()?.goal(goal).start_from(self.known.iter().copied());
        if self.pareto {
            settings = settings.pareto();
        }
        if let Some(table) = &self.per_row {
            settings = settings.per_row(table);
        }
        if let Some(percent) = self.within {
            settings = settings.within(percent);
        }
        if let Some(items) = self.differ {
            settings = settings.differ(items);
        }
        if let Some(uses) = self.most_uses {
            settings = settings.most_uses(uses);
        }
        Ok(settings)
    }

    pub fn interval(&self) -> Option<Duration> {
        self.checkpoint_every.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    /// All but what is asked.
    pub fn machine(&self) -> PyResult<trommel::Settings> {
        let backend = named_backend(&self.backend)?;
        let precisions = [("double", Precision::Double), ("single", Precision::Single)];
        let mut settings = trommel::Settings::default()
            .backend(self.device.as_ref().map_or(backend, |gpu| Backend::Device(gpu.get().0.clone())))
            .precision(choose("precision", &self.precision, precisions)?)
            .prune(self.prune)
            .baseline(self.baseline);
        if let Some((start, end)) = self.span {
            settings = settings.range(start..end);
        }
        if let Some((shard, shards)) = self.shard {
            settings = settings.shard(shard, shards);
        }
        if let Some(bar) = self.bar {
            settings = settings.bar(bar);
        }
        if let Some(seconds) = self.time_limit {
            settings = settings.time_limit(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        }
        if let Some(bytes) = self.memory {
            settings = settings.memory(bytes);
        }
        if let Some(gpus) = self.gpus {
            settings = settings.gpus(gpus);
        }
        if let Some(max_steps) = self.max_steps {
            settings = settings.max_steps(max_steps);
        }
        Ok(settings)
    }
}
