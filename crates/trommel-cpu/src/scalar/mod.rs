//! A graph as scalar code, for one candidate at a time. It has every type and op, and gives the interpreter's bits.
//!
//! The *frame* holds the outputs, then the operands of a call to the op table, then the arrays.

mod arrays;
mod calls;
mod ops;
mod writer;

use std::fmt;

use trommel_ir::{Compiled, Graph, NodeId, Value, streamlined};

use crate::jit;
use calls::Watch;
use writer::{Parts, Writer};

/// The operations that unrolling may add. It only has to do away with the shortest loops, which cost mostly their jumps.
const UNROLLING: usize = 256;
/// With more operations than this, nothing is optimised and registers are allocated in one pass.
/// The code is slower, but its making stays linear.
const MOST_WELL_ALLOCATED: usize = 20_000;

struct Function {
    entry: usize,
    _owner: jit::Owner,
    parts: Parts,
}

impl fmt::Debug for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Function").finish_non_exhaustive()
    }
}

/// Without executable memory there is none, and the interpreter goes on.
pub(crate) fn compile(graph: &Graph, outputs: &[NodeId]) -> Option<Box<dyn Compiled>> {
    let (graph, outputs) = streamlined(graph, outputs, UNROLLING);
    let is_huge = graph.size() > MOST_WELL_ALLOCATED;
    let (level, allocator) = if is_huge { ("none", "single_pass") } else { ("speed", "backtracking") };
    let flags = [("opt_level", level), ("regalloc_algorithm", allocator)];
    let mut parts = Parts::default();
    let made = jit::function(&flags, 3, |out, pointer| parts = Writer::write(out, pointer, &graph, &outputs));
    debug_assert!(made.is_ok(), "{:?}", made.err());
    let (entry, owner) = made.ok()?;
    Some(Box::new(Function { entry, _owner: owner, parts }))
}

impl Compiled for Function {
    fn frame_length(&self) -> usize {
        self.parts.frame_length
    }

    #[expect(unsafe_code, reason = "this calls generated code")]
    fn run_unless(&self, inputs: &[Value], frame: &mut [Value], stops: &dyn Fn() -> bool) -> bool {
        assert!(inputs.len() >= self.parts.inputs && frame.len() >= self.parts.frame_length);
        let mut watch = Watch { stops, has_stopped: false };
        // SAFETY: the entry has this signature, and lives as long as its owner and its tables, which `self` holds. It
        // reads no more inputs and writes no more of the frame than were just checked, and clamps each index into a
        // table or an array. Any bits are a `Value`.
        unsafe {
            type Entry = unsafe extern "C" fn(*const Value, *mut Value, &mut Watch<'_>);
            std::mem::transmute::<usize, Entry>(self.entry)(inputs.as_ptr(), frame.as_mut_ptr(), &mut watch);
        }
        !watch.has_stopped
    }
}
