//! The key set, on arrays.

use std::sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::settings::choose;

/// Its lock is only ever waited for without the GIL.
#[pyclass(frozen, module = "trommel._native")]
#[derive(Default)]
pub struct KeySet(RwLock<trommel_keys::KeySet>);

impl KeySet {
    fn read(&self) -> RwLockReadGuard<'_, trommel_keys::KeySet> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, trommel_keys::KeySet> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A byte for each key, as `answer` sets it.
fn answers<'py>(
    py: Python<'py>,
    keys: &PyBuffer<u64>,
    answer: impl FnOnce(&[u64], &mut [bool]) + Send,
) -> PyResult<Bound<'py, PyByteArray>> {
    let keys = keys.to_vec(py)?;
    let mut answers = vec![false; keys.len()];
    py.detach(|| answer(&keys, &mut answers));
    Ok(PyByteArray::new(py, bytemuck::cast_slice(&answers)))
}

type Combine = fn(&trommel_keys::KeySet, &trommel_keys::KeySet) -> trommel_keys::KeySet;

#[pymethods]
impl KeySet {
    #[new]
    fn new() -> KeySet {
        KeySet::default()
    }

    fn __len__(&self, py: Python<'_>) -> usize {
        py.detach(|| self.read().len())
    }

    fn insert<'py>(&self, py: Python<'py>, keys: PyBuffer<u64>) -> PyResult<Bound<'py, PyByteArray>> {
        answers(py, &keys, |keys, is_new| self.write().insert_each(keys, is_new))
    }

    fn contains<'py>(&self, py: Python<'py>, keys: PyBuffer<u64>) -> PyResult<Bound<'py, PyByteArray>> {
        answers(py, &keys, |keys, found| self.read().contains_each(keys, found))
    }

    fn remove<'py>(&self, py: Python<'py>, keys: PyBuffer<u64>) -> PyResult<Bound<'py, PyByteArray>> {
        answers(py, &keys, |keys, were_there| {
            let mut set = self.write();
            for (was_there, &key) in were_there.iter_mut().zip(keys) {
                *was_there = set.remove(key);
            }
        })
    }

    fn keys<'py>(&self, py: Python<'py>) -> Bound<'py, PyByteArray> {
        let keys: Vec<_> = py.detach(|| self.read().iter().collect());
        PyByteArray::new(py, bytemuck::cast_slice(&keys))
    }

    fn combine(&self, py: Python<'_>, operator: &str, other: &KeySet) -> PyResult<KeySet> {
        let operators: [(_, Combine); 4] =
            [("|", |a, b| a | b), ("&", |a, b| a & b), ("-", |a, b| a - b), ("^", |a, b| a ^ b)];
        let combine = choose("an operator", operator, operators)?;
        Ok(KeySet(RwLock::new(py.detach(|| {
            // Against deadlock, a set is locked once, and two are locked in the order of their addresses.
            let [first, second] = [self, other].map(std::ptr::from_ref);
            match first.cmp(&second) {
                std::cmp::Ordering::Less => combine(&self.read(), &other.read()),
                std::cmp::Ordering::Equal => {
                    let both = self.read();
                    combine(&both, &both)
                }
                std::cmp::Ordering::Greater => {
                    let other = other.read();
                    combine(&self.read(), &other)
                }
            }
        }))))
    }
}
