//! The time that the strategy in charge has had, and the time that it seems to have left.

use std::time::Duration;

/// A sweep is judged by its rate over this long, since its batches start small and bounds skip in bursts.
const SPAN: Duration = Duration::from_millis(200);
/// The first step of a tree. Each is twice as long as the last, so that its rate shows soon.
const FIRST_STEP: Duration = Duration::from_millis(2);

#[derive(Default)]
pub(super) struct Incumbent {
    pub spent: Duration,
    /// The time and the candidates of the span under way, and the rate of the last.
    span: (Duration, f64),
    rate: Option<f64>,
    last_step: Duration,
}

impl Incumbent {
    /// One that took so long to start.
    pub fn after(spent: Duration) -> Incumbent {
        Incumbent { spent, ..Incumbent::default() }
    }

    /// Forgets its rate, since something else now runs.
    pub fn restart(&mut self) {
        *self = Incumbent::after(self.spent);
    }

    /// Takes note of a step. A tree covers ever less, so its spans start short.
    pub fn after_step(&mut self, took: Duration, covered: u128, is_tree: bool) {
        self.spent += took;
        self.last_step = took;
        self.span = (self.span.0 + took, self.span.1 + covered as f64);
        if self.span.0 >= if is_tree { SPAN.min(self.spent / 8) } else { SPAN } {
            let (time, covered) = std::mem::take(&mut self.span);
            self.rate = Some(covered / time.as_secs_f64());
        }
    }

    pub fn step_limit(&self) -> Duration {
        FIRST_STEP.max(2 * self.last_step)
    }

    /// The seconds that so many candidates take it, once that has been measured.
    pub fn seconds_for(&self, candidates: u128) -> Option<f64> {
        self.rate.map(|rate| candidates as f64 / rate)
    }
}
