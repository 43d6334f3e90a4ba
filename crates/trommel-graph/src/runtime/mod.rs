//! A document that runs.

mod backend;
mod contents;
mod engine;
#[cfg(feature = "gpu")]
mod gpu;
mod interpreted;
#[cfg(feature = "cpu")]
mod native;
mod store;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use trommel_ir::Host;

use crate::data::encode;
use crate::document::Size;
use crate::lower::lower;
use crate::plan::{BUILTINS, Command, Fact, Plan, SEED_WORD, STATE};
use crate::{Document, Error, Json};
use backend::HostCode;
pub use backend::{Backend, Options};
pub use contents::{Contents, Image};
use engine::Engine;
use store::Store;

/// All that the host kernel can reach.
struct Machine {
    plan: Plan,
    store: Store,
    engine: Box<dyn Engine>,
    failure: Option<Error>,
    interrupt: Arc<AtomicBool>,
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
        let Machine { plan, store, engine, interrupt, .. } = self;
        let size = |place: usize| words[place] as usize;
        match plan.commands[number] {
            Command::Dispatch { pass } => {
                store.set_parameters(&plan.passes[pass], &words[3..]);
                engine.dispatch(plan, store, pass, [words[0], words[1], words[2]], interrupt)?;
            }
            Command::Draw { .. } => engine.draw(plan, store, number, words[0], words[1] != 0),
            Command::Resize { resource, keeps } => self.resize(resource, [words[0], words[1]], keeps)?,
            Command::Copy { from, to } => match engine.memory() {
                Some(memory) => memory.copy(store, [from, to], [0, 1, 2].map(size)),
                None => store.copy([from, to], [0, 1, 2].map(size)),
            },
            Command::Fetch { resource } => self.fetch(resource)?,
            Command::Wrote { resource } => {
                if let Some(memory) = engine.memory() {
                    memory.note_write(store, resource, size(0)..size(0) + size(1));
                }
            }
            Command::Log { ref message } => return Err(out_of_bounds(message, words)),
            Command::Poll => {}
        }
        if self.interrupt.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }

    /// Brings the store's copy of a resource up to date.
    fn fetch(&mut self, place: usize) -> Result<(), Error> {
        self.engine.memory().map_or(Ok(()), |memory| memory.fetch(&mut self.store, place))
    }

    fn resize(&mut self, place: usize, size: [u32; 2], keeps: bool) -> Result<(), Error> {
        let Machine { plan, store, engine, .. } = self;
        let words = plan.resources[place].words(size).map_err(Error::TooLarge)?;
        let kept = if keeps { plan.resources[place].pitch(size[0].min(store.size(place)[0])) } else { 0 };
        if keeps && let Some(memory) = engine.memory() {
            memory.upload(store, place);
        }
        store.resize(place, size, words, kept)?;
        if let Some(memory) = engine.memory() {
            memory.replace(plan, store, place, kept);
        }
        Ok(())
    }

    /// Gives a resource a size, and its first value throughout.
    fn reset(&mut self, place: usize, size: [u32; 2]) -> Result<(), Error> {
        self.resize(place, size, false)?;
        let resource = &self.plan.resources[place];
        if resource.clear.iter().any(|&word| word != 0) {
            let element = resource.stored(&resource.clear);
            for words in self.store.own(place).chunks_mut(element.len()) {
                words.copy_from_slice(&element);
            }
        }
        self.store.set_fact(place, Fact::IsFresh, 1);
        Ok(())
    }
}

impl Program {
    /// Compiles the functions that the entry reaches, and makes the resources.
    pub fn new(document: &Document, options: &Options) -> Result<Program, Error> {
        let plan = lower(document, options.entry.as_deref(), options.entry_as_shader, options.target())?;
        let mut program = Program {
            host: options.host_code(&plan)?,
            viewport: options.viewport,
            declared_sizes: vec![None; plan.resources.len()],
            machine: Machine {
                engine: options.engine(&plan)?,
                store: Store::new(&plan),
                plan,
                failure: None,
                interrupt: options.interrupt.clone().unwrap_or_default(),
            },
        };
        program.follow_sizes()?;
        Ok(program)
    }

    fn declared_size(&self, place: usize) -> [u32; 2] {
        let resource = &self.machine.plan.resources[place];
        let store = &self.machine.store;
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
        let word = BUILTINS.iter().position(|&known| known == name).ok_or_else(unknown)?;
        let state = &mut self.machine.store.memories[STATE];
        state[word] = (value as f32).to_bits();
        if word + 1 == SEED_WORD {
            // The format takes this product in doubles, which the kernels lack.
            state[SEED_WORD] = (value * f64::from(i32::MAX)) as i64 as u32;
        }
        Ok(())
    }

    /// Sets `time` and `delta_time`, and a `prng_seed` that differs from frame to frame.
    pub fn set_clock(&mut self, frame: u32, time: f64, delta_time: f64) {
        // Multiples of the golden ratio spread evenly, and never repeat.
        let seed = ((f64::from(frame) + 1.0) * std::f64::consts::GOLDEN_RATIO).fract();
        for (name, value) in [("time", time), ("delta_time", delta_time), ("prng_seed", seed)] {
            self.set_builtin(name, value).expect("it is a builtin");
        }
    }

    /// Runs the entry once. On a GPU it waits only if host code reads what a shader has written.
    pub fn run_frame(&mut self) -> Result<(), Error> {
        let bindings = self.machine.plan.host.bindings.clone();
        self.host.run(&bindings, &mut self.machine);
        let submitted = self.machine.engine.end_frame();
        self.machine.failure.take().map_or(submitted, Err)
    }

    /// Sleeps until the frames so far are done.
    pub fn wait(&mut self) -> Result<(), Error> {
        self.machine.engine.wait()
    }

    /// How often contents have been read back from a GPU, which is when the host has waited for it.
    pub fn readbacks(&mut self) -> usize {
        self.machine.engine.memory().map_or(0, |memory| memory.readbacks())
    }
}
