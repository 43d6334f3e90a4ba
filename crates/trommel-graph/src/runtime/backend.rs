//! The back ends that this build has, and making one for a plan.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

#[cfg(feature = "cpu")]
use trommel_cpu::{Procedure, Width};
use trommel_ir::{Host, KernelInterpreter};

use super::engine::Engine;
use super::interpreted::Interpreted;
use crate::Error;
use crate::plan::{Plan, Target};

/// What runs a document.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Backend {
    /// The interpreter, on one thread. It defines the results.
    Reference,
    /// Native code, with shaders on the threads of the current rayon pool.
    #[cfg(feature = "cpu")]
    Cpu,
    /// Shaders on a device. Host functions are native code, or interpreted without the feature `cpu`.
    #[cfg(feature = "gpu")]
    Gpu(crate::Gpu),
}

impl Backend {
    /// The best hardware GPU, or else the CPU. In a build that can use neither, it is the interpreter.
    #[cfg_attr(not(feature = "gpu"), expect(unused_variables, reason = "only a GPU has a baseline"))]
    pub fn fastest(baseline: bool) -> Backend {
        #[cfg(feature = "gpu")]
        if let Ok(gpu) = crate::Gpu::open(trommel_gpu::Request { baseline, hardware_only: true }) {
            return Backend::Gpu(gpu);
        }
        cfg_select! {
            feature = "cpu" => { Backend::Cpu }
            _ => { Backend::Reference }
        }
    }
}

/// How a document is compiled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// What runs it.
    pub backend: Backend,
    /// The function to run each frame, if not the document's `entryPoint`.
    pub entry: Option<String>,
    /// The size of the output at first.
    pub viewport: [u32; 2],
    /// The vectors of native code.
    #[cfg(feature = "cpu")]
    pub width: Width,
    /// Whether the interpreter stops at an access that is out of bounds. Other back ends never do.
    pub reports_bounds: bool,
    /// Whether the entry is compiled as a compute shader of one thread.
    pub entry_as_shader: bool,
    /// A flag that ends a frame with [`Error::Interrupted`], though not the shaders that a GPU has been given. Watching
    /// it slows loops a little.
    pub interrupt: Option<Arc<AtomicBool>>,
}

impl Options {
    /// The usual options, with a viewport of 1280 x 720.
    pub fn new(backend: Backend) -> Options {
        Options {
            backend,
            entry: None,
            viewport: [1280, 720],
            #[cfg(feature = "cpu")]
            width: Width::widest(),
            reports_bounds: false,
            entry_as_shader: false,
            interrupt: None,
        }
    }

    /// What runs the document, in words.
    pub fn device(&self) -> String {
        match &self.backend {
            Backend::Reference => "the interpreter".to_owned(),
            #[cfg(feature = "cpu")]
            Backend::Cpu => format!("the CPU ({})", self.width),
            #[cfg(feature = "gpu")]
            Backend::Gpu(gpu) => gpu.adapter().name.clone(),
        }
    }

    pub(super) fn target(&self) -> Target {
        let target = match &self.backend {
            Backend::Reference => Target { reports_bounds: self.reports_bounds, ..Target::default() },
            #[cfg(feature = "cpu")]
            Backend::Cpu => Target::default(),
            #[cfg(feature = "gpu")]
            Backend::Gpu(gpu) => super::gpu::target(gpu),
        };
        Target { polls: self.interrupt.is_some(), ..target }
    }

    pub(super) fn engine(&self, plan: &Plan) -> Result<Box<dyn Engine>, Error> {
        Ok(match &self.backend {
            Backend::Reference => Box::new(Interpreted::new(plan)?),
            #[cfg(feature = "cpu")]
            Backend::Cpu => Box::new(super::native::Native::new(plan, self.width)?),
            #[cfg(feature = "gpu")]
            Backend::Gpu(gpu) => Box::new(super::gpu::Device::new(gpu, plan)?),
        })
    }

    pub(super) fn host_code(&self, plan: &Plan) -> Result<HostCode, Error> {
        #[cfg(feature = "cpu")]
        if !matches!(self.backend, Backend::Reference) {
            return Ok(HostCode::Native(Procedure::compile(&plan.host.kernel, self.width)?));
        }
        Ok(HostCode::Interpreted(KernelInterpreter::new(&plan.host.kernel)?))
    }
}

/// The host kernel, ready to run.
pub(super) enum HostCode {
    Interpreted(KernelInterpreter),
    #[cfg(feature = "cpu")]
    Native(Procedure),
}

impl HostCode {
    pub fn run(&self, bindings: &[usize], host: &mut dyn Host) {
        match self {
            HostCode::Interpreted(interpreter) => interpreter.dispatch([1; 3], bindings, host),
            #[cfg(feature = "cpu")]
            HostCode::Native(procedure) => procedure.run(bindings, host),
        }
    }
}
