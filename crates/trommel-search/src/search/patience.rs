//! How long branch and bound may take before a sweep replaces it, and whether it then gets a second chance.

use std::time::Duration;

use super::progress::Ledger;
use super::stopwatch::Stopwatch;

/// Branch and bound gets this share of the time that a sweep would take, which is all that it can then waste.
const BRANCHING_SHARE: f64 = 0.02;
/// It also gets the share of candidates that it has ruled out, to this power: little until that is nearly all.
const RULED_OUT_POWER: i32 = 32;
/// A sweep that has been timed has shown what it rules out by itself, so against that the share counts for more.
const TIMED_POWER: i32 = 2;
/// Once it has settled this share, it is never abandoned. Its leaves are swept at most a few times slower than a space.
const NEARLY_ALL: f64 = 0.875;
/// With less time than this, bounds could not pay for their start.
const SHORTEST_BRANCHING_SECONDS: f64 = 1e-4;
/// It gets a second chance if the sweep, timed for so long, is this many times slower than was assumed, and has so many
/// seconds to go that starting both again costs little.
const RETRIAL: Duration = Duration::from_millis(100);
const FAR_SLOWER: f64 = 4.0;
const LEAST_SECONDS_LEFT: f64 = 2.0;

#[derive(Default)]
pub(super) struct Patience {
    /// After it has run out: the rate of the sweep, until that has been judged.
    retrial: Option<Stopwatch>,
    /// The rate of a sweep that has proved far slower than was assumed.
    sweep_rate: Option<f64>,
}

impl Patience {
    /// The time for all of branch and bound, given the best rate of the processor, and of a GPU that stands by.
    pub fn limit(&self, ledger: &Ledger, best_rate: f64, standby_rate: Option<f64>) -> Duration {
        let candidates = (ledger.settled.candidates - ledger.settled.covered) as f64;
        let covered = (ledger.now.covered - ledger.settled.covered) as f64 / candidates;
        if covered >= NEARLY_ALL {
            return Duration::MAX;
        }
        let ruled_out = ledger.now.skipped().saturating_sub(ledger.settled.skipped()) as f64 / candidates;
        let sweep_seconds = candidates / standby_rate.or(self.sweep_rate).unwrap_or(best_rate);
        let power = if self.sweep_rate.is_some() { TIMED_POWER } else { RULED_OUT_POWER };
        let seconds = sweep_seconds * (BRANCHING_SHARE + ruled_out.powi(power));
        if seconds < SHORTEST_BRANCHING_SECONDS {
            Duration::ZERO
        } else {
            Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)
        }
    }

    pub fn run_out(&mut self) {
        self.retrial = self.sweep_rate.is_none().then(Stopwatch::default);
    }

    /// Takes note of a step of the sweep, and says whether branch and bound was abandoned for a far faster one.
    pub fn returns_after(&mut self, took: Duration, covered: u128, ledger: &Ledger, best_rate: f64) -> bool {
        let timed = self.retrial.as_mut().and_then(|stopwatch| stopwatch.rate_after(took, covered as f64, RETRIAL));
        let Some(rate) = timed.filter(|&rate| rate > 0.0) else { return false };
        let left = (ledger.now.candidates - ledger.now.covered) as f64;
        let returns = FAR_SLOWER * rate <= best_rate && left / rate >= LEAST_SECONDS_LEFT;
        *self = Patience { retrial: None, sweep_rate: returns.then_some(rate) };
        returns
    }
}
