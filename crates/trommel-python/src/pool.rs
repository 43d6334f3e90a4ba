//! The threads that work while the GIL is released.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::of_search;

#[derive(Clone)]
pub struct Pool(Arc<ThreadPool>);

/// The pool for all cores, and the process that it belongs to. Rayon's global pool would hang in a forked child.
static SHARED: Mutex<Option<(u32, Pool)>> = Mutex::new(None);

impl Pool {
    /// One of so many threads, or else the shared one.
    pub fn new(threads: Option<usize>) -> PyResult<Pool> {
        let start = || {
            let pool = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
            pool.map(|pool| Pool(Arc::new(pool))).map_err(|cause| of_search(trommel::Error::Threads(cause.to_string())))
        };
        let (mut shared, process) = (SHARED.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        match &*shared {
            _ if threads.is_some() => start(),
            Some((owner, pool)) if *owner == process => Ok(pool.clone()),
            // A parent's pool has no threads here to stop.
            _ => start().inspect(|pool| std::mem::forget(shared.replace((process, pool.clone())))),
        }
    }

    pub fn run<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
        py.detach(|| self.0.install(work))
    }
}
