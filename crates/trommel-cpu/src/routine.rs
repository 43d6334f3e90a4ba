//! Compiled routines, and the safe way to run them.

use trommel_ir::{Graph, NodeId};

use crate::Width;
use crate::lower::lower;
use crate::program::Program;

/// Why a routine cannot be compiled.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The processor lacks this width.
    #[error("this processor has no {0}")]
    Width(Width),
    /// The blueprint asks for what a routine cannot do.
    #[error("a routine cannot be compiled: {0}")]
    Blueprint(&'static str),
    /// A code generator failed, or the system refused executable memory.
    #[error("native code could not be made: {0}")]
    Code(String),
}

impl Error {
    pub(crate) fn code(cause: impl ToString) -> Error {
        Error::Code(cause.to_string())
    }
}

/// What one lane computes in one step. Every input of the graph is one 32-bit word.
#[derive(Clone, Debug, Default)]
pub struct Blueprint {
    /// The values. Work that needs only fixed inputs is done once in a run.
    pub graph: Graph,
    /// How many inputs, numbered from 0, keep their value through a run.
    pub fixed: usize,
    /// How many inputs, numbered after those, change with each step.
    pub stepped: usize,
    /// Whether a step's input is one word for all lanes. If not, it is a vector.
    pub is_shared: bool,
    /// The words that each step writes to the output, a vector each.
    pub stored: Vec<NodeId>,
    /// The conditions whose steps are counted for each lane.
    pub counted: Vec<NodeId>,
    /// The conditions that leave a [`Mark`] where they hold.
    pub marked: Vec<NodeId>,
    /// Loop variables that may go on changing in a lane that has stopped, for as long as another runs. That saves
    /// keeping their values.
    pub unmasked: Vec<NodeId>,
    /// Inputs for which the first lane speaks for all, so that a table can be read without a gather.
    pub uniform: Vec<NodeId>,
    /// Whether all nodes are computed in the order in which they were made. If not, each output is finished before the
    /// next is begun, which needs fewer registers.
    pub is_interleaved: bool,
    /// Whether so many steps leave a mark that a jump to make one would often be mispredicted.
    pub marks_often: bool,
    /// Whether the lanes so often read one entry of a table, or consecutive ones, that it pays to test for that before a
    /// gather whose index is a plain sum.
    pub reads_in_order: bool,
}

/// The lanes in which a marked condition held in one step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Mark {
    /// A bit for each lane.
    pub lanes: u32,
    /// The step times the number of marked conditions, plus the place of this one.
    pub tag: u32,
}

/// What generated code is called with.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Arguments {
    pub frame: *mut u32,
    pub pool: *const u32,
    pub input: *const u32,
    pub output: *mut u32,
    /// The next free mark, before and after the run.
    pub marks: *mut Mark,
    /// The tag after the last step's. It is not zero.
    pub end: u32,
}

/// A generator's work.
pub(crate) struct Code {
    /// The start of an `extern "C" fn(&mut Arguments)`.
    pub entry: usize,
    /// What keeps it in memory.
    pub _owner: Box<dyn Send + Sync>,
    /// The tables, followed by any constants that it reads.
    pub pool: Aligned,
    pub frame_vectors: usize,
}

impl Code {
    #[cfg(feature = "native")]
    pub fn generate(program: &Program, width: Width) -> Result<Code, Error> {
        match width {
            _ if width > Width::widest() => Err(Error::Width(width)),
            #[cfg(target_arch = "x86_64")]
            Width::Bits256 | Width::Bits512 => crate::x86::generate(program, width),
            #[cfg(not(target_family = "wasm"))]
            _ => crate::portable::generate(program),
            #[cfg(target_family = "wasm")]
            _ => crate::wasm::generate(program),
        }
    }

    #[cfg(not(feature = "native"))]
    pub fn generate(_: &Program, _: Width) -> Result<Code, Error> {
        Err(Error::code("Trommel was built without the feature `cpu`"))
    }
}

/// Words that start on a cache line, so that no vector straddles two.
pub(crate) struct Aligned {
    words: Vec<u32>,
    start: usize,
}

impl Aligned {
    pub fn zeroed(length: usize) -> Aligned {
        const LINE_WORDS: usize = 16;
        let words = vec![0; length + LINE_WORDS];
        Aligned { start: words.as_ptr().align_offset(4 * LINE_WORDS).min(LINE_WORDS), words }
    }

    pub fn new(contents: &[u32]) -> Aligned {
        let mut aligned = Aligned::zeroed(contents.len());
        aligned.get_mut()[..contents.len()].copy_from_slice(contents);
        aligned
    }

    pub fn get(&self) -> &[u32] {
        &self.words[self.start..]
    }

    pub fn get_mut(&mut self) -> &mut [u32] {
        &mut self.words[self.start..]
    }
}

/// Native code for a [`Blueprint`]. Threads share it, each with a [`Runner`] of its own.
pub struct Routine {
    code: Code,
    /// The code holds the addresses of its host ops.
    program: Program,
    lanes: usize,
    fixed: usize,
    counts_failures: Vec<bool>,
}

impl Routine {
    /// Compiles for one of the widths that this processor has.
    pub fn compile(blueprint: Blueprint, width: Width) -> Result<Routine, Error> {
        let fixed = blueprint.fixed;
        let (program, counts_failures) = lower(blueprint, width)?;
        let code = Code::generate(&program, width)?;
        Ok(Routine { code, program, lanes: width.lanes(), fixed, counts_failures })
    }

    /// The memory with which one thread runs the routine.
    pub fn runner(&self) -> Runner<'_> {
        Runner {
            routine: self,
            frame: Aligned::zeroed(self.code.frame_vectors * self.lanes),
            marks: Vec::new(),
            marked: 0,
        }
    }
}

/// One thread's use of a [`Routine`].
pub struct Runner<'a> {
    routine: &'a Routine,
    frame: Aligned,
    marks: Vec<Mark>,
    marked: usize,
}

impl Runner<'_> {
    /// The lanes of a vector.
    pub fn lanes(&self) -> usize {
        self.routine.lanes
    }

    /// The fixed inputs, a vector each.
    pub fn fixed_mut(&mut self) -> &mut [u32] {
        &mut self.frame.get_mut()[..self.routine.fixed * self.routine.lanes]
    }

    /// Gives every lane the same fixed inputs.
    pub fn fix(&mut self, words: &[u32]) {
        let lanes = self.routine.lanes;
        for (vector, &word) in self.fixed_mut().chunks_mut(lanes).zip(words) {
            vector.fill(word);
        }
    }

    /// Runs some steps, each of which takes the next of the `input` and fills the next of the `output`.
    ///
    /// # Panics
    /// If either is too short, or the tags would pass 32 bits.
    #[expect(unsafe_code, reason = "this calls generated code")]
    pub fn run(&mut self, steps: usize, input: &[u32], output: &mut [u32]) {
        let Routine { code, program, lanes, fixed, counts_failures } = self.routine;
        let end = steps.checked_mul(program.tags).and_then(|end| u32::try_from(end).ok()).expect("tags fit 32 bits");
        assert!(input.len() >= steps * program.input_stride && output.len() >= steps * program.output_stride);
        self.marks.resize(self.marks.len().max(end as usize), Mark::default());
        let frame = self.frame.get_mut();
        let counters = fixed * lanes..(fixed + counts_failures.len()) * lanes;
        frame[counters.clone()].fill(0);
        let marks = self.marks.as_mut_ptr();
        let mut arguments = Arguments {
            frame: frame.as_mut_ptr(),
            pool: code.pool.get().as_ptr(),
            input: input.as_ptr(),
            output: output.as_mut_ptr(),
            marks,
            end,
        };
        if steps > 0 {
            // SAFETY: the entry has this signature, lives as long as the routine, and uses only instructions that the
            // processor has. It stays within the frame and the pool, which its generator sized, and clamps each index
            // into a table. In each step it moves one stride through the input and the output and leaves at most one
            // mark for each tag; all three were sized for that above.
            unsafe { std::mem::transmute::<usize, unsafe extern "C" fn(&mut Arguments)>(code.entry)(&mut arguments) };
        }
        self.marked = (arguments.marks.addr() - marks.addr()) / size_of::<Mark>();
        // A negated condition was counted where it failed, which saved negating it in every step.
        let failures = frame[counters].chunks_mut(*lanes).zip(counts_failures).filter(|(_, is_failure)| **is_failure);
        for count in failures.flat_map(|(counter, _)| counter) {
            *count = steps as u32 - *count;
        }
    }

    /// For each counted condition, a vector with the steps of the last run in which it held.
    pub fn counts(&self) -> &[u32] {
        let Routine { lanes, fixed, counts_failures, .. } = self.routine;
        &self.frame.get()[fixed * lanes..][..counts_failures.len() * lanes]
    }

    /// The marks of the last run, step by step.
    pub fn marks(&self) -> &[Mark] {
        &self.marks[..self.marked]
    }
}

impl Mark {
    /// The lanes that are set, in order.
    pub fn each_lane(self) -> impl Iterator<Item = usize> {
        let rest = std::iter::successors(Some(self.lanes), |lanes| Some(lanes & lanes.wrapping_sub(1)));
        rest.take_while(|&lanes| lanes != 0).map(|lanes| lanes.trailing_zeros() as usize)
    }
}
