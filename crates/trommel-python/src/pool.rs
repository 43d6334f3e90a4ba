//! The threads that work while the GIL is released.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::errors::of_search;

/// How often Python's signal handlers get to run during long work. Each time takes the GIL.
const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(100);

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
        if threads.is_some() {
            return start();
        }
        let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
        let process = std::process::id();
        if let Some((owner, pool)) = &*shared
            && *owner == process
        {
            return Ok(pool.clone());
        }
        let pool = start()?;
        // A parent's pool has no threads here to stop.
        std::mem::forget(shared.replace((process, pool.clone())));
        Ok(pool)
    }

    pub fn run<T: Send>(&self, py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
        py.detach(|| self.0.install(work))
    }

    /// The same, but if a signal handler raises meanwhile, as that of Ctrl-C does, `interrupt` is set until the work
    /// has returned, and that exception is the outcome.
    pub fn run_interruptibly<T: Send>(
        &self,
        py: Python<'_>,
        interrupt: &AtomicBool,
        work: impl FnOnce() -> T + Send,
    ) -> PyResult<T> {
        let mut outcome = None;
        let signalled: PyResult<()> = py.detach(|| {
            let outcome = &mut outcome;
            self.0.in_place_scope(|scope| {
                // Nothing is sent. The channel closes when the work ends, even by a panic.
                let (working, ended) = channel::<()>();
                scope.spawn(move |_| {
                    *outcome = Some(work());
                    drop(working);
                });
                while ended.recv_timeout(BETWEEN_SIGNAL_CHECKS) == Err(RecvTimeoutError::Timeout) {
                    if let Err(exception) = Python::attach(|py| py.check_signals()) {
                        interrupt.store(true, Ordering::Relaxed);
                        return Err(exception);
                    }
                }
                Ok(())
            })
        });
        interrupt.store(false, Ordering::Relaxed);
        signalled.map(|()| outcome.expect("the scope has waited for the work"))
    }
}
