//! Telling, once and early, that a search is headed for more than a minute.

use std::time::Duration;

use super::Progress;

/// A search is judged by its rate over this long. The first such span is not believed, since batches and the bar are
/// still rising in it.
const SPAN: Duration = Duration::from_millis(1500);
/// What is worth telling.
const LONG_SECONDS: f64 = 60.0;
/// Each unit of time, with its seconds. A number of them below two is given in the one before.
const UNITS: [(&str, f64); 5] =
    [("seconds", 1.0), ("minutes", 60.0), ("hours", 3600.0), ("days", 86400.0), ("years", 3.156e7)];

#[derive(Default)]
pub(super) struct Forecast {
    /// The time worked and the candidates covered in this span.
    worked: Duration,
    covered: f64,
    is_warm: bool,
    /// The seconds that were left when the search first proved long, and whether that has been told.
    left: Option<f64>,
    is_told: bool,
}

impl Forecast {
    /// Takes note of a step. Only working counts, and not waiting for a reader.
    pub fn after_step(&mut self, took: Duration, covered: u128, progress: Progress) {
        self.worked += took;
        self.covered += covered as f64;
        if self.worked < SPAN || self.left.is_some() {
            return;
        }
        let left = (progress.candidates - progress.covered) as f64 / self.covered * self.worked.as_secs_f64();
        let left = Some(left).filter(|&left| self.is_warm && left > LONG_SECONDS);
        *self = Forecast { is_warm: true, left, ..Forecast::default() };
    }

    /// Forgets the span under way, whose rate will not last.
    pub fn restart(&mut self) {
        self.worked = Duration::ZERO;
        self.covered = 0.0;
    }

    /// The time that is left, in words, the first time that it is known to be long.
    pub fn take(&mut self) -> Option<String> {
        let left = self.left.filter(|_| !self.is_told)?;
        self.is_told = true;
        let (unit, seconds) = UNITS.into_iter().rfind(|&(_, seconds)| left >= 2.0 * seconds)?;
        Some(match left / seconds {
            count if count < 1e6 => format!("about {count:.0} {unit}"),
            _ => "more than a million years".to_owned(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is told in ten seconds of a search that covers so many of its candidates in each tenth of a second.
    fn told(candidates: u128, each: u128) -> Vec<String> {
        let mut forecast = Forecast::default();
        let step = |step: u128| {
            let progress = Progress { candidates, covered: step * each, ..Progress::default() };
            forecast.after_step(Duration::from_millis(100), each, progress);
            forecast.take()
        };
        (1..=100).filter_map(step).collect()
    }

    #[test]
    fn a_long_search_is_told_once_and_a_short_one_never() {
        assert_eq!(told(600, 1), [""; 0]);
        assert_eq!(told(930, 1), ["about 90 seconds"]);
        assert_eq!(told(108_030, 1), ["about 3 hours"]);
        assert_eq!(told(u128::MAX, 1), ["more than a million years"]);
    }
}
