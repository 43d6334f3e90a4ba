//! Errors as exceptions, with the messages that the command prints.

use pyo3::PyErr;

pyo3::import_exception!(trommel._errors, ModelError);
pyo3::import_exception!(trommel._errors, RunError);

pub fn exception(message: String, is_bad_input: bool) -> PyErr {
    if is_bad_input { ModelError::new_err(message) } else { RunError::new_err(message) }
}

pub fn of_model(diagnostic: trommel::Diagnostic) -> PyErr {
    ModelError::new_err((diagnostic.to_string(), diagnostic.place()))
}

pub fn of_search(error: trommel::Error) -> PyErr {
    exception(error.rendered(), error.is_bad_input())
}
