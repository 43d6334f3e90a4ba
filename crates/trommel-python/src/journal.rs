//! The checkpoint of a search on a cluster.

use std::path::PathBuf;

use pyo3::prelude::*;
use trommel::checkpoint::{Entry, INTERVAL};

use crate::errors::of_search;
use crate::model::Model;
use crate::settings::Settings;

/// The start and the end of a shard, its count, what it evaluated, and its numbers and keys.
type Fields = (u128, u128, u128, u128, Vec<u8>, Vec<u8>);

/// Once it is closed, it does nothing.
#[pyclass(module = "trommel._native")]
pub struct Journal(Option<Box<trommel::checkpoint::Journal>>);

#[pymethods]
impl Journal {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, model: &Model, settings: Settings) -> PyResult<Journal> {
        let interval = settings.interval().unwrap_or(INTERVAL);
        let settings = settings.convert()?;
        let journal = py.detach(|| trommel::checkpoint::Journal::open(&path, &model.0, &settings, interval));
        Ok(Journal(Some(Box::new(journal.map_err(of_search)?))))
    }

    fn next_earlier(&mut self) -> PyResult<Option<Fields>> {
        let Some(journal) = &mut self.0 else { return Ok(None) };
        let entry = journal.next_earlier().map_err(of_search)?;
        Ok(entry.map(|it| (it.span.start, it.span.end, it.counted, it.evaluated, it.numbers, it.keys)))
    }

    fn add(&mut self, fields: Fields) -> PyResult<()> {
        let (start, end, counted, evaluated, numbers, keys) = fields;
        let Some(journal) = &mut self.0 else { return Ok(()) };
        journal.add(&Entry { span: start..end, counted, evaluated, numbers, keys }).map_err(of_search)
    }

    fn save_if_due(&mut self, py: Python<'_>) -> PyResult<()> {
        let Some(journal) = self.0.as_mut().filter(|journal| journal.is_due()) else { return Ok(()) };
        py.detach(|| journal.save()).map_err(of_search)
    }

    /// Saves it and lets go of it.
    fn close(&mut self, py: Python<'_>) -> PyResult<()> {
        let Some(mut journal) = self.0.take() else { return Ok(()) };
        py.detach(|| journal.save()).map_err(of_search)
    }
}
