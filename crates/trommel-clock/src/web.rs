//! The clock of a browser, or of Node.
//!
//! Searches choose by timing their steps, and a step includes its wait for a GPU. In a browser that wait must happen
//! between two steps. So this clock can [`defer`] the time of a wait until the next poll has it [`catch_up`].

use std::cell::Cell;
use std::ops::{Add, AddAssign, Sub};
use std::time::Duration;

use wasm_bindgen::prelude::wasm_bindgen;

/// The least nanoseconds between two readings. Browsers round their clocks to 0.1 or 1 ms, and a rate needs some time
/// to have passed.
const TICK: u64 = 100;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn milliseconds() -> f64;
}

thread_local! {
    static LAST_READING: Cell<u64> = const { Cell::new(0) };
    static DEFERRED: Cell<u64> = const { Cell::new(0) };
}

/// A moment, as [`std::time::Instant`] is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant {
    nanoseconds: u64,
}

impl Instant {
    /// It is later than every reading before it.
    pub fn now() -> Instant {
        let shown = ((milliseconds() * 1e6) as u64).saturating_sub(DEFERRED.get());
        LAST_READING.set(shown.max(LAST_READING.get() + TICK));
        Instant { nanoseconds: LAST_READING.get() }
    }

    /// The time since, or none if it has yet to come.
    pub fn elapsed(&self) -> Duration {
        Instant::now() - *self
    }

    /// The time from an earlier moment, or none from a later one.
    pub fn saturating_duration_since(&self, earlier: Instant) -> Duration {
        *self - earlier
    }

    /// A later moment, unless that is centuries away.
    pub fn checked_add(&self, time: Duration) -> Option<Instant> {
        Some(Instant { nanoseconds: self.nanoseconds.checked_add(time.as_nanos().try_into().ok()?)? })
    }
}

impl Add<Duration> for Instant {
    type Output = Instant;

    fn add(self, time: Duration) -> Instant {
        self.checked_add(time).unwrap_or(Instant { nanoseconds: u64::MAX })
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, time: Duration) {
        *self = *self + time;
    }
}

impl Sub for Instant {
    type Output = Duration;

    fn sub(self, earlier: Instant) -> Duration {
        Duration::from_nanos(self.nanoseconds.saturating_sub(earlier.nanoseconds))
    }
}

/// Awaits something, whose time the clock shows only once it catches up.
pub async fn defer(wait: impl Future<Output = ()>) {
    let began = milliseconds();
    wait.await;
    DEFERRED.set(DEFERRED.get() + ((milliseconds() - began) * 1e6) as u64);
}

/// Moves the clock on by the time that has been deferred.
pub fn catch_up() {
    DEFERRED.set(0);
}
