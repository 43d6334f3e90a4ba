//! Members, and the search for their team.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use trommel::By;
use trommel::checkpoint::INTERVAL;

use crate::errors::{of_model, of_search};
use crate::model::{Data, Model, Script, overrides};
use crate::pool::Pool;
use crate::run::{exclusive, number};
use crate::settings::{Settings, choose};

#[pyclass(frozen, module = "trommel._native")]
pub struct Members(trommel::Members);

#[pymethods]
impl Members {
    /// `data` replaces what each model would read. `known` stands for the files of those names, which may be gone.
    #[new]
    fn new(
        py: Python<'_>,
        script: &Script,
        table: Data,
        params: Vec<(String, String)>,
        data: Vec<(String, Data)>,
        known: Vec<Data>,
    ) -> PyResult<Members> {
        let read = move |path: &Path| {
            let (file, part) = trommel::table::file_and_part(path);
            let is_it = |data: &&Data| {
                data.0.contents().is_some_and(|it| Path::new(&it.name) == file && it.part.as_deref() == part)
            };
            known.iter().find(is_it).map_or_else(|| trommel::table::Data::read(path), |data| Ok(data.0.clone()))
        };
        let overrides = overrides(params, data).reader(read);
        py.detach(|| trommel::Members::new(&script.0, &table.0, &overrides)).map(Members).map_err(of_model)
    }

    /// The name and the model of each.
    fn models(&self) -> Vec<(&str, Model)> {
        self.0
            .models()
            .iter()
            .map(|model| (model.member().unwrap_or_default(), Model(Arc::new(model.clone()))))
            .collect()
    }
}

type Running<'a> = trommel::Team<'a>;

self_cell::self_cell!(
    struct Held {
        owner: trommel::Members,
        #[not_covariant]
        dependent: Running,
    }
);

#[pyclass(frozen, module = "trommel._native")]
pub struct Team {
    held: Mutex<Held>,
    pool: Pool,
    interrupt: Arc<AtomicBool>,
}

impl Team {
    fn with<T>(&self, act: impl FnOnce(&mut Running<'_>) -> T) -> PyResult<T> {
        Ok(exclusive(&self.held, "team")?.with_dependent_mut(|_, team| act(team)))
    }
}

#[pymethods]
impl Team {
    #[new]
    fn new(py: Python<'_>, members: &Members, by: &str, shared: Vec<String>, given: Settings) -> PyResult<Team> {
        let by = choose("by", by, [("total", By::Total), ("share", By::Share), ("priority", By::Priority)])?;
        let members =
            shared.iter().try_fold(members.0.clone(), |members, table| members.sharing(table)).map_err(of_model)?;
        let interrupt = Arc::new(AtomicBool::new(false));
        let (settings, pool) = (given.machine()?.interrupt(interrupt.clone()), Pool::new(given.threads)?);
        let (path, interval) = (given.checkpoint.as_deref(), given.interval().unwrap_or(INTERVAL));
        let open = || {
            Held::try_new(members, |members| match path {
                Some(path) => Running::with_checkpoint(members, by, &settings, path, interval),
                None => Running::new(members, by, &settings),
            })
        };
        let held = pool.run_interruptibly(py, &interrupt, open)?.map_err(of_search)?;
        Ok(Team { held: Mutex::new(held), pool, interrupt })
    }

    /// Works for a moment, and says whether there may be more to do.
    fn advance(&self, py: Python<'_>) -> PyResult<bool> {
        self.pool.run_interruptibly(py, &self.interrupt, || self.with(|team| team.step()))??.map_err(of_search)
    }

    /// Saves any checkpoint and lets go of it, and ends the search.
    fn stop(&self) -> PyResult<()> {
        self.with(|team| (team.save(), team.stop()).0)?.map_err(of_search)
    }

    /// The number of each member's result in the best team so far, and its score alone.
    fn results<'py>(&self, py: Python<'py>) -> PyResult<Vec<(u128, Option<Bound<'py, PyAny>>)>> {
        self.with(|team| {
            let results = team.results().map_err(of_search)?;
            results.iter().map(|found| Ok((found.number(), number(py, found.alone())?))).collect()
        })?
    }

    /// Whether it is complete, its sum and its bound.
    fn standing(&self) -> PyResult<(bool, Option<f64>, Option<f64>)> {
        self.with(|team| (team.is_complete(), team.total(), team.bound()))
    }

    /// The sum and the bound, in words.
    fn sums(&self) -> PyResult<Option<String>> {
        self.with(|team| trommel::text::sums(team))
    }

    fn why_none(&self) -> PyResult<Option<String>> {
        self.with(|team| team.why_none())
    }

    fn device(&self) -> PyResult<String> {
        self.with(|team| team.processor().map(|processor| processor.to_string()).unwrap_or_default())
    }

    fn take_warnings(&self) -> PyResult<Vec<String>> {
        self.with(|team| team.take_warnings())
    }
}
