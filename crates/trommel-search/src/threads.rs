//! The threads on which the host works.

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Options};

/// A pool of the size asked for, or else rayon's global one.
pub struct Threads(Option<ThreadPool>);

impl Threads {
    /// Starts any pool.
    pub fn new(options: &Options) -> Result<Threads, Error> {
        // WebAssembly has only the caller's thread, which then stands for the global pool.
        let threads = options.threads.filter(|_| cfg!(not(target_family = "wasm")));
        let pool = threads.map(|threads| ThreadPoolBuilder::new().num_threads(threads.get()).build());
        pool.transpose().map(Threads).map_err(|cause| Error::Threads(cause.to_string()))
    }

    /// Does some work, whose parallel parts run on these threads.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.0 {
            Some(pool) => pool.install(work),
            None => work(),
        }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.run(rayon::current_num_threads)
    }
}
