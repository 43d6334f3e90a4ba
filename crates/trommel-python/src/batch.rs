//! Results as the buffers of Arrow arrays.

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use trommel::Columns;

#[pyclass(frozen, module = "trommel._native")]
pub struct Batch(pub Columns);

#[pymethods]
impl Batch {
    fn __len__(&self) -> usize {
        self.0.numbers.len()
    }

    fn numbers(&self) -> &[u128] {
        &self.0.numbers
    }

    fn low_words<'py>(&self, py: Python<'py>) -> Bound<'py, PyBytes> {
        let words: Vec<_> = self.0.numbers.iter().map(|&number| number as u64).collect();
        PyBytes::new(py, bytemuck::cast_slice(&words))
    }

    fn rows(&self) -> &[usize] {
        &self.0.rows
    }

    fn steps(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0.steps)
    }

    /// Arrow's validity bitmap of the column at a place, if it has a fault, and its words.
    fn column(&self, place: usize) -> (Option<Vec<u8>>, &[u8]) {
        let trommel::Column { words, faults } = &self.0.items[place];
        let valid = (!faults.is_empty()).then(|| {
            let mut bits = vec![u8::MAX; words.len().div_ceil(8)];
            for fault in faults {
                bits[fault / 8] &= !(1 << (fault % 8));
            }
            bits
        });
        (valid, bytemuck::cast_slice(words))
    }
}
