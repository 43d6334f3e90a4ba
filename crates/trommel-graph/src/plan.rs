//! A document lowered for one kind of back end: a host kernel, the commands that it calls for, and their shaders.
//!
//! The host kernel shares a memory with the runtime, the *state*. It holds the builtins, then the inputs, and then a
//! few words about each resource.

use trommel_ir::Verified;

use crate::document::Resource;
use crate::pipeline::Pipeline;
use crate::types::Port;

/// The builtins that an application sets, as floats. The word after them is the integer form of the last.
pub(crate) const BUILTINS: [&str; 6] = ["time", "delta_time", "bpm", "beat_number", "beat_delta", "prng_seed"];
pub(crate) const SEED_WORD: usize = BUILTINS.len();

/// The places in the store of a shader's parameters, of the state, and of the first resource.
pub(crate) const PARAMETERS: usize = 0;
pub(crate) const STATE: usize = 1;
pub(crate) const FIRST_RESOURCE: usize = 2;

/// The words of the state about one resource.
#[derive(Clone, Copy)]
pub(crate) enum Fact {
    Width,
    Height,
    /// Whether the application has supplied it.
    IsBound,
    /// A [`Copies`].
    Copies,
    /// Whether it has been made or loaded since the last frame.
    IsFresh,
    /// Whether a draw has started the depth buffer of this target in this frame.
    HasDepth,
}

pub(crate) const FACTS: usize = Fact::HasDepth as usize + 1;

/// Where the contents of a resource are, on a back end that has a device.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Copies {
    Host,
    /// On both, but for the writes that the host has reported.
    #[cfg_attr(not(feature = "gpu"), expect(dead_code, reason = "only a device sets it"))]
    Both,
    /// On the device, but for those.
    Device,
}

/// What a back end can do.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Target {
    /// It has textures, a rasteriser, and a memory of its own.
    pub is_gpu: bool,
    pub blends_singles: bool,
    pub reports_bounds: bool,
    /// Loops that run on the host ask now and then whether to go on.
    pub polls: bool,
}

/// A kernel, and the place in the store of each of its memories.
pub(crate) struct Pass {
    /// What it is for, on one line.
    pub label: String,
    pub kernel: Verified,
    pub bindings: Vec<usize>,
    /// The words of the state that follow the arguments in its parameters.
    pub captured: Vec<usize>,
}

/// The host interface. Each line names the words that the host kernel passes.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Command {
    /// The workgroups along three axes, and the arguments of the pass.
    Dispatch { pass: usize },
    /// The vertices, and whether to clear the depth buffer. Only for a GPU.
    Draw { passes: [usize; 2], target: usize, pipeline: Pipeline },
    /// A width and a height. What is not kept is zero.
    Resize { resource: usize, keeps: bool },
    /// The first word in each, and the number of words.
    Copy { from: usize, to: usize },
    /// None. The host is about to read what is on the device.
    Fetch { resource: usize },
    /// The first word that the host is about to change, and their number.
    Wrote { resource: usize },
    /// The index or the coordinates of an access that is out of bounds.
    Log { message: String },
    /// None. A loop asks whether to go on.
    Poll,
}

/// The places of things in the state.
#[derive(Clone)]
pub(crate) struct Layout {
    /// Each input, with its first word.
    pub inputs: Vec<(Port, usize)>,
    first_fact: usize,
}

impl Layout {
    pub fn new(inputs: impl Iterator<Item = Port>) -> Layout {
        let mut next = SEED_WORD + 1;
        let place = |input: Port| {
            let first = next;
            next += input.ty.words();
            (input, first)
        };
        Layout { inputs: inputs.map(place).collect(), first_fact: next }
    }

    pub fn fact(&self, resource: usize, fact: Fact) -> usize {
        self.first_fact + resource * FACTS + fact as usize
    }

    /// The state before the resources are made.
    pub fn initial(&self, resources: usize) -> Vec<u32> {
        let mut state = vec![0; self.fact(resources, Fact::Width)];
        for (input, first) in &self.inputs {
            if let Some(words) = &input.initial {
                state[*first..][..words.len()].copy_from_slice(words);
            }
        }
        state
    }
}

pub(crate) struct Plan {
    pub layout: Layout,
    /// The document's own, and then those that Trommel needs.
    pub resources: Vec<Resource>,
    pub declared_resources: usize,
    /// The buffer whose one element is what the entry has returned.
    pub result: usize,
    pub host: Pass,
    pub passes: Vec<Pass>,
    pub commands: Vec<Command>,
}
