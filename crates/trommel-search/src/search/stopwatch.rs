//! The rate of a sweep that has just started.

use std::time::Duration;

#[derive(Default)]
pub(super) struct Stopwatch {
    /// The time worked, and what has been covered in what time since batches reached their size.
    worked: Duration,
    timed: Duration,
    covered: f64,
}

impl Stopwatch {
    /// Takes note of a step, and gives the candidates a second once the sweep has worked for `span`. Batches grow during
    /// the first half of that, which does not count.
    pub fn rate_after(&mut self, took: Duration, covered: f64, span: Duration) -> Option<f64> {
        self.worked += took;
        if self.worked > span / 2 {
            self.timed += took;
            self.covered += covered;
        }
        (self.worked >= span).then(|| self.covered / self.timed.as_secs_f64())
    }
}
