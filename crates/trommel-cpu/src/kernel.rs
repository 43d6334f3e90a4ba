//! Compiled kernels, and the safe way to run them. A vector of threads that can pause runs as a coroutine.
#![expect(unsafe_code, reason = "this calls generated code, and lends it memories")]

use std::sync::atomic::{AtomicU64, Ordering};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};
use rayon::prelude::*;
use trommel_ir::{Access, Host, Verified};

use crate::host::{Context, Extent, HostOp, Pause};
use crate::lower::{LANE_NUMBERS, Preload, THREAD, WORKGROUP, lower_kernel};
use crate::program::Program;
use crate::routine::{Aligned, Arguments, Code};
use crate::{Error, Width};

/// The bytes of a coroutine's stack, besides what Cranelift may spill for each value.
const STACK: usize = 64 << 10;

struct Compiled {
    code: Code,
    /// The code holds the addresses of its host ops.
    program: Program,
    preloads: Vec<Preload>,
    memories: Vec<Access>,
    lanes: usize,
}

/// What a vector of threads runs in.
struct Strand {
    frame: Aligned,
    extents: Vec<Extent>,
    _private: Vec<Vec<u32>>,
    stack: Option<DefaultStack>,
}

/// A coroutine that is abandoned when dropped, since generated code cannot be unwound.
struct Paused(Option<Coroutine<(), Pause, ()>>);

/// The extents of a dispatch, which its threads share.
struct Lent(Vec<Extent>);

// SAFETY: the extents are borrowed for the whole dispatch, and only generated code and atomics touch them.
unsafe impl Sync for Lent {}

impl Drop for Paused {
    fn drop(&mut self) {
        // SAFETY: nothing on its stack has a destructor.
        self.0.iter_mut().for_each(|coroutine| unsafe { coroutine.force_reset() });
    }
}

fn extent(words: &mut [u32]) -> Extent {
    assert!((1..1 << 31).contains(&words.len()), "a memory has from 1 to 2^31 - 1 words");
    Extent { start: words.as_mut_ptr(), last: words.len() as u32 - 1 }
}

impl Compiled {
    fn new(kernel: &Verified, width: Width, is_alone: bool) -> Result<Compiled, Error> {
        let (program, preloads) = lower_kernel(kernel, width, is_alone)?;
        let memories = kernel.memories.iter().map(|memory| memory.access).collect();
        Ok(Compiled { code: Code::generate(&program, width)?, program, preloads, memories, lanes: width.lanes() })
    }

    /// The extents of the memories that are bound. Those of the others must be replaced.
    fn bind(&self, bindings: &[usize], store: &mut [Vec<u32>]) -> Vec<Extent> {
        let unbound = Extent { start: std::ptr::null_mut(), last: 0 };
        let bind = |(memory, access): (usize, &Access)| {
            if access.is_bound() { extent(&mut store[bindings[memory]]) } else { unbound }
        };
        self.memories.iter().enumerate().map(bind).collect()
    }

    /// Makes the memories for which `words` gives a size, and notes their extents.
    fn allocate(&self, extents: &mut [Extent], words: impl Fn(Access) -> Option<usize>) -> Vec<Vec<u32>> {
        let make = |(&access, place): (&Access, &mut Extent)| {
            let mut memory = vec![0; words(access)?.max(1)];
            *place = extent(&mut memory);
            Some(memory)
        };
        self.memories.iter().zip(extents).filter_map(make).collect()
    }

    fn allocate_shared(&self, extents: &mut [Extent]) -> Vec<Vec<u32>> {
        self.allocate(extents, |access| match access {
            Access::Shared { words } => Some(words as usize),
            Access::Workgroup { cells } => Some(4 * cells as usize),
            _ => None,
        })
    }

    fn strand(&self, mut extents: Vec<Extent>) -> Strand {
        let private =
            |access| if let Access::Private { words } = access { Some(words as usize * self.lanes) } else { None };
        let (_private, mut frame) =
            (self.allocate(&mut extents, private), Aligned::zeroed(self.code.frame_vectors * self.lanes));
        self.vector(&mut frame, LANE_NUMBERS).iter_mut().zip(0..).for_each(|(word, lane)| *word = lane);
        for &Preload { place, memory, index } in &self.preloads {
            let Extent { start, last } = extents[memory.0];
            // SAFETY: the word lies in a bound memory that no thread changes.
            self.vector(&mut frame, place).fill(unsafe { *start.add(index.min(last as usize)) });
        }
        Strand { frame, extents, _private, stack: None }
    }

    fn vector<'a>(&self, frame: &'a mut Aligned, place: usize) -> &'a mut [u32] {
        &mut frame.get_mut()[place * self.lanes..][..self.lanes]
    }

    /// What runs some vectors of threads, given a yielder if the program can pause.
    ///
    /// # Safety
    /// The kernel, the strand and its extents must stay valid whenever that is running.
    unsafe fn launcher(
        &self,
        strand: &mut Strand,
        vectors: usize,
    ) -> impl FnOnce(*const corosensei::Yielder<(), Pause>) + use<> {
        let (entry, extents) = (self.code.entry, strand.extents.as_ptr());
        let mut arguments = Arguments {
            frame: strand.frame.get_mut().as_mut_ptr(),
            pool: self.code.pool.get().as_ptr(),
            input: extents.cast(),
            output: std::ptr::null_mut(),
            marks: std::ptr::null_mut(),
            end: vectors as u32,
        };
        // SAFETY: the frame's first vector is kept for the context. The code has no output or marks, stays within the
        // frame and the pool, and clamps every index to its extent.
        move |yielder| unsafe {
            arguments.frame.cast::<Context>().write(Context { extents, yielder });
            std::mem::transmute::<usize, unsafe extern "C" fn(&mut Arguments)>(entry)(&mut arguments);
        }
    }

    /// # Safety
    /// As for [`Compiled::launcher`].
    unsafe fn coroutine(&self, strand: &mut Strand) -> Paused {
        let spills = if self.lanes == 4 { 16 * self.program.definitions.len() } else { 0 };
        let stack = strand
            .stack
            .take()
            .unwrap_or_else(|| DefaultStack::new(STACK + spills).expect("there is memory for a stack"));
        // SAFETY: the caller vouches for it.
        let launch = unsafe { self.launcher(strand, 1) };
        Paused(Some(Coroutine::with_stack(stack, move |yielder, ()| launch(yielder))))
    }
}

impl Paused {
    /// Runs to the next pause. At the end it gives none, and hands the stack back.
    fn resume(&mut self, stack: &mut Option<DefaultStack>) -> Option<Pause> {
        if let CoroutineResult::Yield(pause) = self.0.as_mut()?.resume(()) {
            return Some(pause);
        }
        *stack = self.0.take().map(Coroutine::into_stack);
        None
    }
}

/// Native code for a kernel that one thread runs alone. It computes the same bits as the interpreter.
pub struct Procedure(Compiled);

impl Procedure {
    /// Compiles for one of the widths that this processor has.
    pub fn compile(kernel: &Verified, width: Width) -> Result<Procedure, Error> {
        // Wider vectors would only repeat the thread in more lanes.
        Compiled::new(kernel, width.min(Width::Bits256), true).map(Procedure)
    }

    /// Runs it, until it ends or the host stops it. `bindings` has an entry for each memory.
    pub fn run(&self, bindings: &[usize], host: &mut dyn Host) {
        let (compiled, mut extents) = (&self.0, self.0.bind(bindings, host.store()));
        let _shared = compiled.allocate_shared(&mut extents);
        let mut strand = compiled.strand(extents);
        // SAFETY: the extents are taken afresh after each call, before the code goes on.
        let mut paused = unsafe { compiled.coroutine(&mut strand) };
        while let Some(pause) = paused.resume(&mut strand.stack) {
            let Some((number, cells)) = pause else { continue };
            let arguments: Vec<_> = cells.map(|cell| strand.frame.get()[cell * compiled.lanes]).collect();
            if !host.call(number, &arguments) {
                return;
            }
            let store = host.store();
            for (memory, _) in compiled.memories.iter().enumerate().filter(|(_, access)| access.is_bound()) {
                strand.extents[memory] = extent(&mut store[bindings[memory]]);
            }
        }
    }
}

/// Native code for a compute kernel, with a lane for each thread. As on a GPU, products may be fused into sums, and the
/// elementary functions are good to about a millionth. Calls to the host are passed over.
pub struct Shader {
    compiled: Compiled,
    vectors: usize,
    can_pause: bool,
}

impl Shader {
    /// Compiles for one of the widths that this processor has.
    pub fn compile(kernel: &Verified, width: Width) -> Result<Shader, Error> {
        let compiled = Compiled::new(kernel, width, false)?;
        let can_pause = compiled.program.host_ops.iter().any(|op| matches!(op, HostOp::Pause(_)));
        Ok(Shader { vectors: (kernel.threads as usize).div_ceil(compiled.lanes).max(1), can_pause, compiled })
    }

    /// Runs a grid of workgroups on the threads of the current pool. `bindings` has an entry for each memory.
    pub fn dispatch(&self, groups: [u32; 3], bindings: &[usize], store: &mut [Vec<u32>]) {
        let [columns, rows, layers] = groups.map(u64::from);
        let (lent, next, all) = (Lent(self.compiled.bind(bindings, store)), AtomicU64::new(0), columns * rows * layers);
        let workers = all.min(rayon::current_num_threads() as u64);
        let share = (all / (16 * workers.max(1))).clamp(1, 32);
        let work = |_| {
            let lent = &lent;
            let mut extents = lent.0.clone();
            let mut shared = self.compiled.allocate_shared(&mut extents);
            let count = if self.can_pause { self.vectors } else { 1 };
            let mut strands: Vec<_> = (0..count).map(|_| self.compiled.strand(extents.clone())).collect();
            while let first = next.fetch_add(share, Ordering::Relaxed)
                && first < all
            {
                for group in first..all.min(first + share) {
                    shared.iter_mut().for_each(|memory| memory.fill(0));
                    self.run_group(
                        &mut strands,
                        [group % columns, group / columns % rows, group / columns / rows, group],
                    );
                }
            }
        };
        (0..workers).into_par_iter().for_each(work);
    }

    fn run_group(&self, strands: &mut [Strand], place: [u64; 4]) {
        let compiled = &self.compiled;
        for (vector, Strand { frame, .. }) in strands.iter_mut().enumerate() {
            (WORKGROUP..).zip(place).for_each(|(cell, word)| compiled.vector(frame, cell).fill(word as u32));
            compiled
                .vector(frame, THREAD)
                .iter_mut()
                .zip(vector * compiled.lanes..)
                .for_each(|(word, thread)| *word = thread as u32);
        }
        if !self.can_pause {
            // SAFETY: all of it outlives the call.
            let launch = unsafe { compiled.launcher(&mut strands[0], self.vectors) };
            return launch(std::ptr::null());
        }
        // SAFETY: all of it outlives the coroutines.
        let mut all: Vec<_> = strands.iter_mut().map(|strand| unsafe { compiled.coroutine(strand) }).collect();
        while all.iter_mut().zip(&mut *strands).filter_map(|(paused, strand)| paused.resume(&mut strand.stack)).count()
            > 0
        {}
    }
}
