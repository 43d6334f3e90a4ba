//! A document that runs.

mod contents;
mod gpu;
mod local;
mod store;

use trommel_cpu::{Procedure, Width};
use trommel_gpu::{Gpu, Request, wgpu};
use trommel_ir::{Host, KernelInterpreter};

use crate::data::encode;
use crate::document::Size;
use crate::lower::lower;
use crate::plan::{BUILTINS, Command, Fact, Plan, SEED_WORD, STATE, Target};
use crate::{Document, Error, Json};
pub use contents::{Contents, Image};
use store::Store;

/// What runs a document.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Backend {
    /// The interpreter, on one thread. It defines the results.
    Reference,
    /// Native code, with shaders on the threads of the current rayon pool.
    Cpu,
    /// Shaders on a device, and host functions as native code.
    Gpu(Gpu),
}

impl Backend {
    /// The best hardware GPU, or else the CPU.
    pub fn fastest(baseline: bool) -> Backend {
        Gpu::open(Request { baseline, hardware_only: true }).map_or(Backend::Cpu, Backend::Gpu)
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
    pub width: Width,
    /// Whether the interpreter stops at an access that is out of bounds. Other back ends never do.
    pub reports_bounds: bool,
    /// Whether the entry is compiled as a compute shader of one thread.
    pub entry_as_shader: bool,
}

impl Options {
    /// The usual options, with a viewport of 1280 x 720.
    pub fn new(backend: Backend) -> Options {
        Options {
            backend,
            entry: None,
            viewport: [1280, 720],
            width: Width::widest(),
            reports_bounds: false,
            entry_as_shader: false,
        }
    }

    /// What runs the document, in words.
    pub fn device(&self) -> String {
        match &self.backend {
            Backend::Gpu(gpu) => gpu.adapter().name.clone(),
            Backend::Cpu => format!("the CPU ({})", self.width),
            Backend::Reference => "the interpreter".to_owned(),
        }
    }
}

/// What a back end does for the host. Only one with a memory of its own needs more than a dispatch.
trait Engine: Send {
    /// The parameters are in the store.
    fn dispatch(&mut self, plan: &Plan, store: &mut Store, pass: usize, groups: [u32; 3]) -> Result<(), Error>;

    /// The device, if it has one.
    fn device(&mut self) -> Option<&mut gpu::Device> {
        None
    }
}

enum HostCode {
    Interpreted(KernelInterpreter),
    Native(Procedure),
}

/// All that the host kernel can reach.
struct Machine {
    plan: Plan,
    store: Store,
    engine: Box<dyn Engine>,
    failure: Option<Error>,
}

/// A compiled document, with its resources and the values of its inputs.
pub struct Program {
    host: HostCode,
    machine: Machine,
    viewport: [u32; 2],
    /// The size that each resource's declaration gave when it was last applied.
    declared_sizes: Vec<Option<[u32; 2]>>,
}

impl Host for Machine {
    fn store(&mut self) -> &mut [Vec<u32>] {
        &mut self.store.memories
    }

    fn call(&mut self, number: u32, words: &[u32]) -> bool {
        self.failure = self.command(number as usize, words).err();
        self.failure.is_none()
    }
}

fn out_of_bounds(message: &str, place: &[u32]) -> Error {
    let place: Vec<_> = place.iter().map(|word| word.cast_signed().to_string()).collect();
    Error::OutOfBounds(format!("{message} at {}", place.join(", ")))
}

impl Machine {
    fn command(&mut self, number: usize, words: &[u32]) -> Result<(), Error> {
        let Machine { plan, store, engine, .. } = self;
        let sizes = || [0, 1, 2].map(|place| words.get(place).map_or(0, |&word| word as usize));
        match (&plan.commands[number], engine.device()) {
            (&Command::Dispatch { pass }, _) => {
                store.set_parameters(&plan.passes[pass], &words[3..]);
                return engine.dispatch(plan, store, pass, [words[0], words[1], words[2]]);
            }
            (&Command::Resize { resource, keeps }, _) => return self.resize(resource, [words[0], words[1]], keeps),
            (Command::Log { message }, _) => return Err(out_of_bounds(message, words)),
            (&Command::Copy { from, to }, None) => store.copy([from, to], sizes()),
            (&Command::Copy { from, to }, Some(device)) => device.copy(store, [from, to], sizes()),
            (Command::Draw { .. }, Some(device)) => device.draw(plan, store, number, words[0], words[1] != 0),
            (&Command::Fetch { resource }, Some(device)) => device.fetch(store, resource)?,
            (&Command::Wrote { resource }, Some(device)) => {
                device.note_write(store, resource, sizes()[0]..sizes()[0] + sizes()[1])
            }
            _ => unreachable!("only a plan for a GPU has this command"),
        }
        Ok(())
    }

    fn resize(&mut self, place: usize, size: [u32; 2], keeps: bool) -> Result<(), Error> {
        let Machine { plan, store, engine, .. } = self;
        let words = plan.resources[place].words(size).map_err(Error::TooLarge)?;
        let kept = if keeps { plan.resources[place].pitch(size[0].min(store.size(place)[0])) } else { 0 };
        engine.device().into_iter().filter(|_| keeps).for_each(|device| device.upload(store, place));
        store.resize(place, size, words, kept)?;
        engine.device().into_iter().for_each(|device| device.replace(plan, store, place, kept));
        Ok(())
    }

    /// Gives a resource a size, and its first value throughout.
    fn reset(&mut self, place: usize, size: [u32; 2]) -> Result<(), Error> {
        self.resize(place, size, false)?;
        let resource = &self.plan.resources[place];
        if resource.clear.iter().any(|&word| word != 0) {
            let element = resource.stored(&resource.clear);
            self.store.own(place).chunks_mut(element.len()).for_each(|words| words.copy_from_slice(&element));
        }
        self.store.set_fact(place, Fact::IsFresh, 1);
        Ok(())
    }
}

impl Program {
    /// Compiles the functions that the entry reaches, and makes the resources.
    pub fn new(document: &Document, options: &Options) -> Result<Program, Error> {
        let target = match &options.backend {
            Backend::Gpu(gpu) => Target {
                is_gpu: true,
                blends_singles: gpu.device().features().contains(wgpu::Features::FLOAT32_BLENDABLE),
                reports_bounds: false,
            },
            backend => Target {
                reports_bounds: options.reports_bounds && matches!(backend, Backend::Reference),
                ..Target::default()
            },
        };
        let plan = lower(document, options.entry.as_deref(), options.entry_as_shader, target)?;
        let host = match options.backend {
            Backend::Reference => HostCode::Interpreted(KernelInterpreter::new(&plan.host.kernel)?),
            _ => HostCode::Native(Procedure::compile(&plan.host.kernel, options.width)?),
        };
        let engine: Box<dyn Engine> = match &options.backend {
            Backend::Reference => Box::new(local::Interpreted::new(&plan)?),
            Backend::Cpu => Box::new(local::Native::new(&plan, options.width)?),
            Backend::Gpu(gpu) => Box::new(gpu::Device::new(gpu, &plan)?),
        };
        let (declared_sizes, store) = (vec![None; plan.resources.len()], Store::new(&plan));
        let mut program = Program {
            host,
            machine: Machine { plan, store, engine, failure: None },
            viewport: options.viewport,
            declared_sizes,
        };
        program.follow_sizes().map(|()| program)
    }

    fn declared_size(&self, place: usize) -> [u32; 2] {
        let (resource, store) = (&self.machine.plan.resources[place], &self.machine.store);
        let [width, height] = match resource.size {
            _ if store.fact(place, Fact::IsBound) != 0 => store.size(place),
            Size::Fixed(size) => size,
            Size::Viewport(scale) => [0, 1].map(|axis| ((f64::from(self.viewport[axis]) * scale[axis]) as u32).max(1)),
            Size::Like(other) => self.declared_size(other),
            Size::CpuDriven => [1, 1],
        };
        [width, if resource.format().is_some() { height } else { 1 }]
    }

    /// Starts afresh each resource whose declaration now gives another size, unless the application has loaded it.
    fn follow_sizes(&mut self) -> Result<(), Error> {
        for place in 0..self.declared_sizes.len() {
            let size = self.declared_size(place);
            if self.declared_sizes[place] != Some(size) && self.machine.store.fact(place, Fact::IsBound) == 0 {
                self.machine.reset(place, size)?;
                self.declared_sizes[place] = Some(size);
            }
        }
        Ok(())
    }

    /// Changes the size of the output. The resources that follow it lose their contents.
    pub fn set_viewport(&mut self, size: [u32; 2]) -> Result<(), Error> {
        self.viewport = size;
        self.follow_sizes()
    }

    /// Sets an input, a tuning param, or an input of the entry. One of type `T[]` keeps the length of its default.
    pub fn set_input(&mut self, id: &str, value: &Json) -> Result<(), Error> {
        let Machine { plan, store, .. } = &mut self.machine;
        let found = plan.layout.inputs.iter().find(|(port, _)| port.id == id && port.ty != crate::types::Ty::Opaque);
        let (port, first) =
            found.ok_or_else(|| Error::Usage(format!("there is no input {id:?} that takes a value")))?;
        let words =
            encode(&port.ty, value).map_err(|cause| Error::Usage(format!("cannot set the input {id:?}: {cause}")))?;
        store.memories[STATE][*first..][..words.len()].copy_from_slice(&words);
        Ok(())
    }

    /// Sets `time`, `delta_time`, `bpm`, `beat_number`, `beat_delta` or `prng_seed`.
    pub fn set_builtin(&mut self, name: &str, value: f64) -> Result<(), Error> {
        let unknown = || Error::Usage(format!("{name:?} is not one of the builtins {}", BUILTINS.join(", ")));
        let (word, state) = (
            BUILTINS.iter().position(|&known| known == name).ok_or_else(unknown)?,
            &mut self.machine.store.memories[STATE],
        );
        state[word] = (value as f32).to_bits();
        if word + 1 == SEED_WORD {
            state[SEED_WORD] = (value * f64::from(i32::MAX)) as i64 as u32;
        }
        Ok(())
    }

    /// Sets `time` and `delta_time`, and a `prng_seed` that differs from frame to frame.
    pub fn set_clock(&mut self, frame: u32, time: f64, delta_time: f64) {
        let seed = ((f64::from(frame) + 1.0) * std::f64::consts::GOLDEN_RATIO).fract();
        for (name, value) in [("time", time), ("delta_time", delta_time), ("prng_seed", seed)] {
            self.set_builtin(name, value).expect("it is a builtin");
        }
    }

    /// Runs the entry once. On a GPU it waits only if host code reads what a shader has written.
    pub fn run_frame(&mut self) -> Result<(), Error> {
        let bindings = self.machine.plan.host.bindings.clone();
        match &self.host {
            HostCode::Interpreted(interpreter) => interpreter.dispatch([1; 3], &bindings, &mut self.machine),
            HostCode::Native(procedure) => procedure.run(&bindings, &mut self.machine),
        }
        let submitted = self.machine.engine.device().map_or(Ok(()), gpu::Device::end_frame);
        self.machine.failure.take().map_or(submitted, Err)
    }

    /// Sleeps until the frames so far are done.
    pub fn wait(&mut self) -> Result<(), Error> {
        self.machine.engine.device().map_or(Ok(()), gpu::Device::wait)
    }

    /// How often contents have been read back from a GPU, which is when the host has waited for it.
    pub fn readbacks(&mut self) -> usize {
        self.machine.engine.device().map_or(0, |device| device.readbacks)
    }
}
