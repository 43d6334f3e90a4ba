//! Compiled kernels, and the safe way to run them. A vector of threads that can pause runs as a coroutine.
#![expect(unsafe_code, reason = "this calls generated code, and lends it memories")]

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use rayon::prelude::*;
use trommel_ir::{Access, Host, Verified};

use crate::coroutine::{Paused, Stack, Yielder};
use crate::host::{Context, Extent, HostOp};
use crate::lower::{LANE_NUMBERS, Preload, THREAD, WORKGROUP, lower_kernel};
use crate::program::Program;
use crate::routine::{Aligned, Arguments, Code};
use crate::{Error, Width};

/// The bytes of a coroutine's stack, besides what Cranelift may spill for each value. Only calls to the host use them.
const STACK: usize = 64 << 10;
/// The turns that each worker should have at the list of workgroups, so that none is left with a long tail.
const TURNS_PER_WORKER: u64 = 16;
/// The most workgroups taken in one turn. More would save little on the shared counter, and balance worse.
const MOST_GROUPS_PER_TURN: u64 = 32;

struct Compiled {
    code: Code,
    /// The code holds the addresses of its host ops.
    program: Program,
    preloads: Vec<Preload>,
    memories: Vec<Access>,
    lanes: usize,
}

/// What a vector of threads runs in.
struct Subgroup {
    frame: Aligned,
    extents: Vec<Extent>,
    _private: Vec<Vec<u32>>,
    stack: Option<Stack>,
}

/// The extents of a dispatch, which its threads share.
struct SharedExtents(Vec<Extent>);

// SAFETY: the extents are borrowed for the whole dispatch, and only generated code and atomics touch them.
unsafe impl Sync for SharedExtents {}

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
        self.allocate(extents, |access| access.workgroup_words().map(|words| words as usize))
    }

    fn subgroup(&self, mut extents: Vec<Extent>) -> Subgroup {
        let private =
            |access| if let Access::Private { words } = access { Some(words as usize * self.lanes) } else { None };
        let _private = self.allocate(&mut extents, private);
        let mut frame = Aligned::zeroed(self.code.frame_vectors * self.lanes);
        for (word, lane) in self.vector(&mut frame, LANE_NUMBERS).iter_mut().zip(0..) {
            *word = lane;
        }
        for &Preload { place, memory, index } in &self.preloads {
            let Extent { start, last } = extents[memory.0];
            // SAFETY: the word lies in a bound memory that no thread changes.
            self.vector(&mut frame, place).fill(unsafe { *start.add(index.min(last as usize)) });
        }
        Subgroup { frame, extents, _private, stack: None }
    }

    fn vector<'a>(&self, frame: &'a mut Aligned, place: usize) -> &'a mut [u32] {
        &mut frame.get_mut()[place * self.lanes..][..self.lanes]
    }

    /// What runs some vectors of threads, given a yielder if the program can pause.
    ///
    /// # Safety
    /// The kernel, the subgroup and its extents must stay valid whenever that is running.
    unsafe fn launcher(&self, subgroup: &mut Subgroup, vectors: usize) -> impl FnOnce(*const Yielder) + Copy + use<> {
        let entry = self.code.entry;
        let extents = subgroup.extents.as_ptr();
        let mut arguments = Arguments {
            frame: subgroup.frame.get_mut().as_mut_ptr(),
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
    unsafe fn coroutine(&self, subgroup: &mut Subgroup) -> Paused {
        // The x86 emitter spills to the frame, but Cranelift to the stack.
        let spills = if self.lanes == 4 { 16 * self.program.definitions.len() } else { 0 };
        let stack =
            subgroup.stack.take().unwrap_or_else(|| Stack::new(STACK + spills).expect("there is memory for a stack"));
        // SAFETY: the caller vouches for it.
        let launch = unsafe { self.launcher(subgroup, 1) };
        Paused::new(stack, launch)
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
        let compiled = &self.0;
        let mut extents = self.0.bind(bindings, host.store());
        let _shared = compiled.allocate_shared(&mut extents);
        let mut subgroup = compiled.subgroup(extents);
        // SAFETY: the extents are taken afresh after each call, before the code goes on.
        let mut paused = unsafe { compiled.coroutine(&mut subgroup) };
        while let Some(pause) = paused.resume(&mut subgroup.stack) {
            let Some((number, cells)) = pause else { continue };
            let arguments: Vec<_> = cells.map(|cell| subgroup.frame.get()[cell * compiled.lanes]).collect();
            if !host.call(number, &arguments) {
                return;
            }
            let store = host.store();
            for (memory, _) in compiled.memories.iter().enumerate().filter(|(_, access)| access.is_bound()) {
                subgroup.extents[memory] = extent(&mut store[bindings[memory]]);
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
        self.dispatch_unless(groups, bindings, store, &AtomicBool::new(false));
    }

    /// The same, but once a flag is set it ends at the next workgroup or call to the host.
    pub fn dispatch_unless(&self, groups: [u32; 3], bindings: &[usize], store: &mut [Vec<u32>], stop: &AtomicBool) {
        let [columns, rows, layers] = groups.map(u64::from);
        let bound = SharedExtents(self.compiled.bind(bindings, store));
        let next = AtomicU64::new(0);
        let all = columns * rows * layers;
        let workers = all.min(rayon::current_num_threads() as u64);
        let share = (all / (TURNS_PER_WORKER * workers.max(1))).clamp(1, MOST_GROUPS_PER_TURN);
        let work = |_| {
            // The closure must capture the wrapper, which is `Sync`, and not the vector inside it.
            let bound = &bound;
            let mut extents = bound.0.clone();
            let mut shared = self.compiled.allocate_shared(&mut extents);
            let count = if self.can_pause { self.vectors } else { 1 };
            let mut subgroups: Vec<_> = (0..count).map(|_| self.compiled.subgroup(extents.clone())).collect();
            while let first = next.fetch_add(share, Ordering::Relaxed)
                && first < all
                && !stop.load(Ordering::Relaxed)
            {
                for group in first..all.min(first + share) {
                    for memory in &mut shared {
                        memory.fill(0);
                    }
                    let place = [group % columns, group / columns % rows, group / columns / rows, group];
                    self.run_group(&mut subgroups, place, stop);
                }
            }
        };
        (0..workers).into_par_iter().for_each(work);
    }

    fn run_group(&self, subgroups: &mut [Subgroup], place: [u64; 4], stop: &AtomicBool) {
        let compiled = &self.compiled;
        for (vector, Subgroup { frame, .. }) in subgroups.iter_mut().enumerate() {
            for (cell, word) in (WORKGROUP..).zip(place) {
                compiled.vector(frame, cell).fill(word as u32);
            }
            for (word, thread) in compiled.vector(frame, THREAD).iter_mut().zip(vector * compiled.lanes..) {
                *word = thread as u32;
            }
        }
        if !self.can_pause {
            // SAFETY: all of it outlives the call.
            let launch = unsafe { compiled.launcher(&mut subgroups[0], self.vectors) };
            return launch(std::ptr::null());
        }
        // SAFETY: all of it outlives the coroutines.
        let mut all: Vec<_> = subgroups.iter_mut().map(|subgroup| unsafe { compiled.coroutine(subgroup) }).collect();
        // Each round takes every vector to its next barrier.
        let mut is_running = true;
        while is_running {
            is_running = false;
            for (paused, subgroup) in all.iter_mut().zip(&mut *subgroups) {
                let mut pause = paused.resume(&mut subgroup.stack);
                while let Some(Some(_call)) = pause {
                    if stop.load(Ordering::Relaxed) {
                        return;
                    }
                    pause = paused.resume(&mut subgroup.stack);
                }
                is_running |= pause.is_some();
            }
        }
    }
}
