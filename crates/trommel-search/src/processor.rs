//! What runs a search.

use std::fmt;
use std::time::Duration;

use trommel_cpu::Width;
use trommel_gpu::{Gpu, Request};

use crate::{Backend, Error, Options};

/// About what it takes to open a GPU and compile for it.
pub const GPU_OPENING: Duration = Duration::from_millis(700);

/// The candidates a second of a cheap rule on a large GPU.
pub(crate) const GPU_RATE: f64 = 2e12;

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
    #[doc(hidden)]
    pub fn first(options: &Options, threads: usize) -> Result<Processor, Error> {
        let width = options.width.unwrap_or(Width::widest());
        if width > Width::widest() {
            return Err(trommel_cpu::Error::Width(width).into());
        }
        Ok(match &options.backend {
            Backend::Auto if !cfg!(feature = "cpu") => Processor::Reference,
            Backend::Auto | Backend::Cpu => Processor::Cpu { width, threads },
            Backend::Gpu if let Some(gpu) = &options.opened => Processor::Gpu(gpu.clone()),
            Backend::Gpu => Processor::Gpu(Gpu::open(Request { baseline: options.baseline, hardware_only: false })?),
            Backend::Device(gpu) => Processor::Gpu(gpu.clone()),
            Backend::Devices(gpus) => Processor::Gpu(gpus.first().ok_or(trommel_gpu::Error::NoAdapter)?.clone()),
            Backend::Reference => Processor::Reference,
        })
    }

    /// The fastest that needs no GPU.
    #[doc(hidden)]
    pub fn host(options: &Options, threads: usize) -> Result<Processor, Error> {
        let mut options = options.clone();
        options.backend = Backend::HOST;
        Processor::first(&options, threads)
    }

    /// The GPU that `auto` may move to.
    #[doc(hidden)]
    pub fn hardware_gpu(options: &Options) -> Option<Processor> {
        Gpu::open(Request { baseline: options.baseline, hardware_only: true }).ok().map(Processor::Gpu)
    }

    /// The name of its back end: `gpu`, `cpu` or `reference`.
    pub fn backend(&self) -> &'static str {
        match self {
            Processor::Gpu(_) => "gpu",
            Processor::Cpu { .. } => "cpu",
            Processor::Reference => "reference",
        }
    }

    /// The candidates a second of a cheap rule, as measured on a large GPU and on a server's vector lanes.
    pub(crate) fn best_rate(&self) -> f64 {
        match self {
            Processor::Gpu(gpu) if !gpu.adapter().is_software => GPU_RATE,
            Processor::Cpu { width, threads } => 4e8 * (width.lanes() * threads) as f64,
            Processor::Gpu(_) | Processor::Reference => 1e9,
        }
    }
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
