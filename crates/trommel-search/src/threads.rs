//! The threads on which the host works.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Settings};

/// A pool of the size asked for, or else rayon's global one.
pub(crate) struct Threads(Option<ThreadPool>);

impl Threads {
    pub fn new(settings: &Settings) -> Result<Threads, Error> {
        let pool = settings.threads.map(|threads| ThreadPoolBuilder::new().num_threads(threads.get()).build());
        pool.transpose().map(Threads).map_err(|cause| Error::Threads(cause.to_string()))
    }

    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    pub fn count(&self) -> usize {
        self.run(rayon::current_num_threads)
    }
}
