//! What runs a search, and how `auto` decides: it starts on the CPU, and goes by the rates that it measures.

use std::fmt;
use std::time::{Duration, Instant};

use trommel_cpu::Width;
use trommel_gpu::{Gpu, Request};
use trommel_space::Problem;

use crate::reference::ReferenceSweep;
use crate::sweep::{Sweep, Task};
use crate::{Backend, Error, Goal, Progress, Settings, cpu, gpu};

/// About what it takes to open a GPU and compile for it.
pub(crate) const OPENING: Duration = Duration::from_millis(700);
/// How long the CPU and a GPU run before their rates are believed.
const CPU_TRIAL: Duration = Duration::from_millis(80);
const GPU_TRIAL: Duration = Duration::from_millis(1500);

/// How long branch and bound runs before a GPU is opened, in case a sweep on that would be faster.
pub(crate) const LONG_BRANCHING: Duration = Duration::from_secs(3);

/// How long a GPU may take over a batch, which should last some tens of milliseconds.
const LONGEST_BATCH: Duration = Duration::from_secs(60);

/// What is running a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Processor {
    /// A GPU.
    Gpu(Gpu),
    /// Native code on the CPU.
    Cpu {
        /// The size of its vectors.
        width: Width,
        /// The number of threads.
        threads: usize,
    },
    /// The interpreter.
    Reference,
}

impl Processor {
    /// What a search starts on.
    pub(crate) fn first(settings: &Settings, threads: usize) -> Result<Processor, Error> {
        let width = settings.width.unwrap_or(Width::widest());
        if width > Width::widest() {
            return Err(trommel_cpu::Error::Width(width).into());
        }
        Ok(match &settings.backend {
            Backend::Auto | Backend::Cpu => Processor::Cpu { width, threads },
            Backend::Gpu => Processor::Gpu(Gpu::open(Request { baseline: settings.baseline, hardware_only: false })?),
            Backend::Device(gpu) => Processor::Gpu(gpu.clone()),
            Backend::Devices(gpus) => Processor::Gpu(gpus.first().ok_or(trommel_gpu::Error::NoAdapter)?.clone()),
            Backend::Reference => Processor::Reference,
        })
    }

    /// The GPU that `auto` may move to.
    pub(crate) fn hardware_gpu(settings: &Settings) -> Option<Processor> {
        Gpu::open(Request { baseline: settings.baseline, hardware_only: true }).ok().map(Processor::Gpu)
    }

    /// The name of its back end: `gpu`, `cpu` or `reference`.
    pub fn backend(&self) -> &'static str {
        match self {
            Processor::Gpu(_) => "gpu",
            Processor::Cpu { .. } => "cpu",
            Processor::Reference => "reference",
        }
    }

    /// The candidates a second of a cheap rule.
    pub(crate) fn best_rate(&self) -> f64 {
        match self {
            Processor::Gpu(gpu) if !gpu.adapter().is_software => 2e12,
            Processor::Cpu { width, threads } => 4e8 * (width.lanes() * threads) as f64,
            _ => 1e9,
        }
    }

    pub(crate) fn sweep<'a>(
        &self,
        problem: &'a Problem,
        task: &Task,
        settings: &Settings,
    ) -> Result<Box<dyn Sweep + Send + 'a>, Error> {
        Ok(match self {
            Processor::Gpu(gpu) if !problem.space.slots().is_empty() => {
                Box::new(gpu::sweep(&crew(gpu, settings), problem, task)?)
            }
            Processor::Cpu { width, .. } if !problem.space.slots().is_empty() => {
                Box::new(cpu::sweep(*width, problem, task)?)
            }
            _ => Box::new(ReferenceSweep::new(problem, task)),
        })
    }
}

/// The GPUs that share a sweep, given the first.
fn crew(first: &Gpu, settings: &Settings) -> Vec<Gpu> {
    let crew: Vec<_> = match &settings.backend {
        Backend::Device(_) => vec![first.clone()],
        Backend::Devices(gpus) => gpus.clone(),
        _ => std::iter::once(first.clone())
            .chain(first.open_twins())
            .take(settings.gpus.map_or(usize::MAX, usize::from))
            .collect(),
    };
    let prepare = |mut gpu: Gpu| {
        if let Some((mishap, readbacks)) = settings.tuning.mishap {
            gpu = gpu.failing_after(mishap, readbacks);
        }
        if let Some(dispatches) = settings.tuning.abort {
            gpu = gpu.aborting_after(dispatches);
        }
        gpu.with_patience(LONGEST_BATCH)
    };
    crew.into_iter().map(prepare).collect()
}

impl fmt::Display for Processor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Processor::Gpu(gpu) => out.write_str(&gpu.adapter().name),
            Processor::Cpu { width, threads: 1 } => write!(out, "1 thread with {width}"),
            Processor::Cpu { width, threads } => write!(out, "{threads} threads with {width}"),
            Processor::Reference => out.write_str("interpreter"),
        }
    }
}

/// What `auto` should do next.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Move {
    Stay,
    TryGpu,
    ReturnToCpu,
    /// Stay, and stop measuring.
    Settle,
}

/// The measurements of `auto`.
#[derive(Default)]
pub(crate) struct Trial {
    /// The time that the current processor has worked, and what it has covered since its batches reached their size.
    worked: Duration,
    timed: Duration,
    covered: f64,
    /// The CPU's rate, once a GPU is on trial.
    cpu_rate: Option<f64>,
}

impl Trial {
    /// Takes note of a step that began then.
    pub fn after_step(&mut self, began: Instant, covered: u128, progress: Progress, task: &Task) -> Move {
        // A search for the first few may end at any moment, so it is taken to be half done.
        let may_end = matches!(task.goal, Goal::Top(_)) && !task.is_ranked;
        let left = progress.candidates - progress.covered;
        self.decide(began.elapsed(), covered as f64, (if may_end { left.min(progress.covered) } else { left }) as f64)
    }

    fn decide(&mut self, took: Duration, covered: f64, left: f64) -> Move {
        let trial = if self.cpu_rate.is_some() { GPU_TRIAL } else { CPU_TRIAL };
        self.worked += took;
        if self.worked > trial / 2 {
            (self.timed, self.covered) = (self.timed + took, self.covered + covered);
        }
        let rate = self.covered / self.timed.as_secs_f64();
        match self.cpu_rate {
            _ if self.worked < trial || left == 0.0 => Move::Stay,
            Some(cpu_rate) if rate < 0.8 * cpu_rate => Move::ReturnToCpu,
            Some(_) => Move::Settle,
            None if left / rate < 1.5 * OPENING.as_secs_f64() => Move::Stay,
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
