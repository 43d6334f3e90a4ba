//! Choosing between two ways to compile a sweep, by timing one and then the other.

use std::time::Duration;

use super::stopwatch::Stopwatch;

/// How long each way runs before its rate is believed.
const SPAN: Duration = Duration::from_millis(30);
/// The other way is tried if this many seconds are left: several times what trying it and coming back can cost.
const LEAST_SECONDS_LEFT: f64 = 0.25;

#[derive(Default)]
pub(super) struct Duel {
    stopwatch: Stopwatch,
    /// The rate of the first way, while the second is on trial.
    first_rate: Option<f64>,
    is_over: bool,
}

impl Duel {
    /// Takes note of a step that has so many candidates `left`, and says whether to change ways.
    pub fn changes_after(&mut self, took: Duration, covered: f64, left: f64) -> bool {
        let Some(rate) = self.stopwatch.rate_after(took, covered, SPAN).filter(|_| !self.is_over) else { return false };
        if let Some(first_rate) = self.first_rate {
            self.is_over = true;
            return rate < first_rate;
        }
        let is_worth_trying = rate > 0.0 && left / rate > LEAST_SECONDS_LEFT;
        if is_worth_trying {
            *self = Duel { first_rate: Some(rate), ..Duel::default() };
        }
        is_worth_trying
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a search of so many candidates changes between ways with these rates.
    fn changes(rates: [f64; 2], mut left: f64) -> usize {
        let mut duel = Duel::default();
        let mut changes = 0;
        while left > 0.0 {
            let covered = rates[changes % 2] / 100.0;
            left -= covered;
            changes += usize::from(duel.changes_after(Duration::from_millis(10), covered, left));
        }
        changes
    }

    #[test]
    fn a_long_search_ends_on_the_faster_way_and_a_short_one_tries_no_other() {
        assert_eq!(changes([1e6, 3e6], 1e7), 1);
        assert_eq!(changes([3e6, 1e6], 1e7), 2);
        assert_eq!(changes([1e6, 3e6], 2e5), 0);
    }
}
