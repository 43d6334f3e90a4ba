//! The count of a search on a cluster.

use pyo3::prelude::*;

use crate::model::Model;

#[pyclass(module = "trommel._native")]
pub struct Tally(trommel::checkpoint::Tally);

#[pymethods]
impl Tally {
    #[new]
    fn new(model: &Model) -> Tally {
        Tally(trommel::checkpoint::Tally::new(&model.0))
    }

    /// Adds a shard's count, and its keys of 8 bytes each.
    fn add(&mut self, py: Python<'_>, results: u128, keys: &[u8]) {
        py.detach(|| self.0.add(results, keys.as_chunks().0.iter().copied().map(u64::from_ne_bytes)));
    }

    fn total(&self) -> u128 {
        self.0.total()
    }
}
