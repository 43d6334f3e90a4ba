//! How `auto` decides. It starts on the CPU, and goes by the rates that it measures.

use std::time::Duration;

use trommel_clock::Instant;

use super::Progress;
use super::stopwatch::Stopwatch;
use crate::GPU_OPENING;
use crate::task::Task;

/// How long the CPU and a GPU run before their rates are believed. A GPU must raise its clock first.
const CPU_TRIAL: Duration = Duration::from_millis(80);
const GPU_TRIAL: Duration = Duration::from_millis(1500);
/// A GPU is opened if the CPU has this many times as long left as that takes.
const LEAST_OPENINGS: f64 = 1.5;
/// A GPU is kept unless it reaches less than this share of the CPU's rate, since going back costs a compile too.
const LEAST_GPU_SHARE: f64 = 0.8;

/// What `auto` should do next.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Move {
    Stay,
    TryGpu,
    ReturnToCpu,
    /// Stay, and stop measuring.
    Settle,
}

/// The measurements of `auto`.
#[derive(Default)]
pub(super) struct Trial {
    /// That of the current processor.
    stopwatch: Stopwatch,
    /// The CPU's rate, once a GPU is on trial.
    cpu_rate: Option<f64>,
}

impl Trial {
    /// The same trial, without what the current processor has shown so far.
    pub fn restarted(self) -> Trial {
        Trial { cpu_rate: self.cpu_rate, ..Trial::default() }
    }

    /// Takes note of a step that began then.
    pub fn after_step(&mut self, began: Instant, covered: u128, progress: Progress, task: &Task) -> Move {
        // A search for the first few may end at any moment, so it is taken to be half done.
        let may_end = task.demand.most.is_some() && !task.demand.is_ranked;
        let left = progress.candidates - progress.covered;
        self.decide(began.elapsed(), covered as f64, (if may_end { left.min(progress.covered) } else { left }) as f64)
    }

    fn decide(&mut self, took: Duration, covered: f64, left: f64) -> Move {
        let trial = if self.cpu_rate.is_some() { GPU_TRIAL } else { CPU_TRIAL };
        let Some(rate) = self.stopwatch.rate_after(took, covered, trial) else { return Move::Stay };
        match self.cpu_rate {
            _ if left == 0.0 => Move::Stay,
            Some(cpu_rate) if rate < LEAST_GPU_SHARE * cpu_rate => Move::ReturnToCpu,
            Some(_) => Move::Settle,
            None if left / rate < LEAST_OPENINGS * GPU_OPENING.as_secs_f64() => Move::Stay,
            None => {
                *self = Trial { cpu_rate: Some(rate), ..Trial::default() };
                Move::TryGpu
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first move other than staying, while a job of `total` runs at `rate`.
    fn first_move(trial: &mut Trial, rate: f64, total: f64) -> Option<Move> {
        let lefts = (1..).map(|step| total - f64::from(step) * rate / 100.0).take_while(|&left| left >= 0.0);
        lefts.map(|left| trial.decide(Duration::from_millis(10), rate / 100.0, left)).find(|next| *next != Move::Stay)
    }

    #[test]
    fn a_gpu_is_opened_only_for_a_job_that_outlasts_the_opening() {
        assert_eq!(first_move(&mut Trial::default(), 1e9, 9e8), None);
        assert_eq!(first_move(&mut Trial::default(), 1e9, 3e9), Some(Move::TryGpu));
    }

    #[test]
    fn a_gpu_is_kept_only_if_it_keeps_up() {
        for (gpu_rate, expected) in [(1e11, Move::Settle), (3e8, Move::ReturnToCpu)] {
            let mut trial = Trial::default();
            first_move(&mut trial, 1e9, 1e13);
            assert_eq!(first_move(&mut trial, gpu_rate, 1e13), Some(expected));
        }
    }
}
