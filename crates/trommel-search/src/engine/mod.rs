//! Engines run a plan's filter over batches of boxes.

pub(crate) mod cpu;
#[cfg(feature = "gpu")]
mod gpu;
mod kernels;
mod setup;

use std::task::Poll;

use trommel_plan::Batch;
use trommel_space::Problem;

use crate::task::Task;
use crate::{Error, Options, Processor};
pub(crate) use kernels::{HARDWARE_GPU, shaders};
pub(crate) use setup::Setup;

/// What runs a plan's filter. It passes every result, and comes back within a moment whatever the rule.
pub(crate) trait Engine: Send {
    /// Whether another batch can be submitted before one has come back.
    fn has_room(&self) -> bool;

    /// Takes a batch of the plan that it was set up for.
    fn submit(&mut self, setup: &Setup, batch: Batch) -> Result<(), Error>;

    /// Works on the oldest batch or waits for it, for a moment. One must be under way.
    fn poll(&mut self) -> Result<Poll<Outcome>, Error>;
}

/// What an engine found in a batch.
#[derive(Default)]
pub(crate) struct Outcome {
    /// The positions of each survivor, in order.
    pub records: Vec<u32>,
    /// Whether the batch was given up, for having too many or for taking too long. The records are then only some of
    /// them, and the later batches have been dropped.
    pub is_abandoned: bool,
    /// The results that were only counted.
    pub counted: u64,
    /// The candidates that passed the sift, if there is one.
    pub sifted: u64,
}

/// An engine, with what it has been set up for.
pub(crate) type Opened = (Setup, Box<dyn Engine>);

/// Plans and compiles for a processor, unless it has no engine for the problem.
pub(crate) fn open(
    processor: &Processor,
    problem: &Problem,
    task: &Task,
    options: &Options,
) -> Result<Option<Opened>, Error> {
    if problem.space.slots().is_empty() {
        return Ok(None);
    }
    match (processor, options) {
        (Processor::Cpu { width, .. }, _) => cpu::open(*width, problem, task).map(Some),
        #[cfg(feature = "gpu")]
        (Processor::Gpu(first), options) => gpu::open(first, problem, task, options),
        #[cfg(not(feature = "gpu"))]
        (Processor::Gpu(_), _) => Ok(None),
        (Processor::Reference, _) => Ok(None),
    }
}

/// The same for a GPU that is to sweep the leaves of a tree, in batches made by [`Batch::add_leaf`].
#[cfg(feature = "gpu")]
pub(crate) use gpu::open_for_leaves;

#[cfg(not(feature = "gpu"))]
pub(crate) fn open_for_leaves(
    _: &trommel_gpu::Gpu,
    _: &Problem,
    _: &Task,
    _: &Options,
) -> Result<Option<Opened>, Error> {
    Ok(None)
}
