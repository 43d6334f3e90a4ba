//! Sharing the worker's one thread with its event loop, through which alone messages and a GPU's results arrive.

use std::cell::Cell;
use std::time::Duration;

use trommel::{Backend, Request};
use trommel_clock::Instant;
use trommel_gpu::browser;

use crate::{next_turn, sleep};

/// How long a message may wait for a turn.
const BETWEEN_TURNS: Duration = Duration::from_millis(20);
/// A run that has lasted this long gets a GPU ready, since `auto` may ask for one from 80 ms on. A shorter one is spared that.
const BEFORE_PREPARING: Duration = Duration::from_millis(60);
/// The longest wait for a GPU between two steps, as for one poll where a thread can sleep.
const POLL_MILLISECONDS: u32 = 50;

thread_local! {
    /// The runs that may be using the GPU.
    static RUNS: Cell<usize> = const { Cell::new(0) };
}

/// One run's share of the thread and the GPU.
pub struct Turns {
    last: Cell<Instant>,
    preparing_due: Cell<Option<Instant>>,
}

impl Turns {
    /// Opens any GPU that is asked for.
    pub async fn new(backend: &Backend) -> Turns {
        RUNS.set(RUNS.get() + 1);
        if matches!(backend, Backend::Gpu) {
            browser::prepare(Request::default()).await;
        }
        let now = Instant::now();
        Turns {
            last: now.into(),
            preparing_due: matches!(backend, Backend::Auto).then(|| now + BEFORE_PREPARING).into(),
        }
    }

    /// What a run awaits between two steps.
    pub async fn pause(&self) {
        if self.preparing_due.get().is_some_and(|due| Instant::now() >= due) {
            self.preparing_due.set(None);
            browser::prepare(Request { hardware_only: true, ..Request::default() }).await;
        }
        if let Some(arrival) = browser::missed() {
            trommel_clock::defer(futures_lite::future::or(arrival, sleep(POLL_MILLISECONDS))).await;
        } else if browser::is_in_use() || self.last.get().elapsed() > BETWEEN_TURNS {
            next_turn().await;
            self.last.set(Instant::now());
        }
    }
}

impl Drop for Turns {
    fn drop(&mut self) {
        RUNS.set(RUNS.get() - 1);
        if RUNS.get() == 0 {
            browser::release();
        }
    }
}
