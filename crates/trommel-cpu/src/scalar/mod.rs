//! A graph as scalar code, for one candidate at a time. It has every type and op, and gives the interpreter's bits.

mod calls;
#[cfg_attr(not(target_family = "wasm"), path = "cranelift/mod.rs")]
#[cfg_attr(target_family = "wasm", path = "wasm/mod.rs")]
mod generator;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use trommel_ir::{Buffer, Compiled, Graph, Loop, NodeId, Turns, Type, Value, streamlined};

use calls::Watch;

/// The operations that unrolling may add. It only has to do away with the shortest loops, which cost mostly their jumps.
const UNROLLING: usize = 256;
/// The operations of loops between two questions whether to stop: a few tenths of a millisecond.
const FUEL: i64 = 1 << 19;
/// A counted loop of up to so many operations in all is charged for them before it starts, and not in each turn.
const MOST_PREPAID: usize = 1 << 15;
/// A decimal with no more digits than this, and after the point no more than that, is one exact division.
const EXACT_DIGITS: i128 = 1 << 53;
const EXACT_SCALE: i128 = 18;

/// The *frame* holds the outputs, then the two operands of a call to the op table, then the arrays.
struct Layout {
    /// Where those operands and each buffer start, in bytes.
    operands_start: usize,
    buffer_starts: Vec<usize>,
    /// In values.
    length: usize,
}

impl Layout {
    fn new(outputs: usize, buffers: &[Buffer], bytes_of: fn(&Buffer) -> usize) -> Layout {
        let mut length = outputs + 2;
        let mut buffer_starts = Vec::new();
        for buffer in buffers {
            buffer_starts.push(length * size_of::<Value>());
            length += bytes_of(buffer).div_ceil(size_of::<Value>());
        }
        Layout { operands_start: outputs * size_of::<Value>(), buffer_starts, length }
    }
}

/// What the code needs besides itself.
#[derive(Default)]
struct Parts {
    /// How many values it reads of its inputs, and uses of its frame.
    inputs: usize,
    frame_length: usize,
    /// The constant data whose addresses it holds.
    tables: Vec<Vec<u8>>,
}

impl Parts {
    /// The address of some constant bytes, which stay where they are for as long as the code does.
    fn keep(&mut self, bytes: Vec<u8>) -> usize {
        self.tables.push_mut(bytes).as_ptr().expose_provenance()
    }
}

/// Values of a type as they lie in a table or an array, with so many bytes each.
fn encoded(values: impl Iterator<Item = Value>, ty: Type, bytes: usize) -> Vec<u8> {
    let bits = |value: Value| if ty == Type::F32 { (value.as_float() as f32).to_bits().into() } else { value.as_int() };
    values.flat_map(|value| bits(value).to_le_bytes().into_iter().take(bytes)).collect()
}

/// All the operations of a loop, if it is charged for them before it starts.
fn prepaid_operations(repeat: &Loop) -> Option<usize> {
    let Turns::AtMost(turns) = repeat.turns else { return None };
    (repeat.body.len() + 1).checked_mul(turns as usize).filter(|&all| all <= MOST_PREPAID)
}

/// What a decimal's digits are divided by, if that one division gives the nearest double.
fn exact_unit(graph: &Graph, digits: NodeId, scale: NodeId) -> Option<f64> {
    let scale = graph.value(scale)?.as_int();
    let (lo, hi) = graph.bounds(digits).ends();
    (scale <= EXACT_SCALE && lo >= -EXACT_DIGITS && hi <= EXACT_DIGITS).then(|| 10_u64.pow(scale as u32) as f64)
}

/// The start of an `extern "C" fn` of the inputs, the frame and the watch, and what keeps it in memory.
struct Function {
    entry: usize,
    _owner: Box<dyn Send + Sync>,
    parts: Parts,
}

// The owner is only ever dropped, so a panic cannot leave it half changed.
impl UnwindSafe for Function {}
impl RefUnwindSafe for Function {}

impl fmt::Debug for Function {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Function").finish_non_exhaustive()
    }
}

/// Without executable memory, or for a graph too large for a browser, there is none, and the interpreter goes on.
pub(crate) fn compile(graph: &Graph, outputs: &[NodeId]) -> Option<Box<dyn Compiled>> {
    let (graph, outputs) = streamlined(graph, outputs, UNROLLING);
    let made = generator::generate(&graph, &outputs);
    debug_assert!(made.is_ok(), "{:?}", made.err());
    Some(Box::new(made.ok()??))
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
