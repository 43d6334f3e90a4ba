//! The whole of the host's interface to generated code: one function, for what is done lane by lane, and for pauses.
#![expect(unsafe_code, reason = "generated code hands over a bare pointer")]

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use trommel_ir::{MemoryId, Op, Type, Update, Value};

use crate::coroutine::Yielder;

/// The cells of a [`HostOp::Apply`].
pub(crate) const OPERAND_CELLS: usize = 4;

/// Why a kernel pauses: at a barrier, or with the number of a call and the cells of its arguments.
pub(crate) type Pause = Option<(u32, Range<usize>)>;

#[derive(Clone, Debug)]
pub(crate) enum HostOp {
    /// An op whose operands lie in cells of the frame, two words each. Its result replaces the first.
    Apply {
        op: Op,
        ty: Type,
        to: Type,
        first_cell: usize,
        lanes: usize,
    },
    /// Its three cells hold values, indices, and which lanes are on. What the words held replaces the values.
    Atomic {
        update: Update,
        memory: MemoryId,
        first_cell: usize,
        lanes: usize,
    },
    Pause(Pause),
}

/// A memory, as generated code finds it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Extent {
    pub start: *mut u32,
    pub last: u32,
}

/// What the frame of a kernel starts with.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub extents: *const Extent,
    pub yielder: *const Yielder,
}

fn apply(op: Op, ty: Type, to: Type, cells: &mut [u32]) {
    let lanes = cells.len() / OPERAND_CELLS;
    let mut last = None;
    for lane in 0..lanes {
        let [a, b] = [0, 2].map(|cell| [cell, cell + 1].map(|cell| cells[cell * lanes + lane]));
        let long = |words: [u32; 2]| u64::from(words[1]) << 32 | u64::from(words[0]);
        let result = match last {
            _ if (op, ty) == (Op::Div, Type::U64) => long(a) / long(b).max(1),
            // Neighbouring lanes often agree, and in a procedure all do.
            Some((operands, result)) if operands == [a, b] => result,
            _ => {
                let operands = [a, b, b].map(|words| Value::from_words(ty, &words[..ty.words()]));
                let mut words = op.eval(ty, to, operands).to_words(to);
                long([(); 2].map(|()| words.next().unwrap_or_default()))
            }
        };
        last = Some(([a, b], result));
        cells[lane] = result as u32;
        cells[lanes + lane] = (result >> 32) as u32;
    }
}

/// What generated code calls.
///
/// # Safety
/// `frame` must be the frame of a running routine whose program holds `op`. That of a kernel starts with a valid
/// [`Context`], which has a yielder if the program can pause.
pub(crate) unsafe extern "C" fn call(op: &HostOp, frame: *mut u32) {
    // SAFETY: the program reserved these cells in the frame, and its code is suspended in this call.
    let cells = |first: usize, count: usize, lanes: usize| unsafe {
        std::slice::from_raw_parts_mut(frame.add(first * lanes), count * lanes)
    };
    // SAFETY: only kernels have the ops that ask for it.
    let context = || unsafe { frame.cast::<Context>().read() };
    match *op {
        HostOp::Apply { op, ty, to, first_cell, lanes } => apply(op, ty, to, cells(first_cell, OPERAND_CELLS, lanes)),
        HostOp::Atomic { update, memory, first_cell, lanes } => {
            let cells = cells(first_cell, 3, lanes);
            // SAFETY: there is an extent for each of the kernel's memories.
            let extent = unsafe { *context().extents.add(memory.0) };
            for lane in 0..lanes {
                let [value, index, is_on] = [0, 1, 2].map(|cell| cells[cell * lanes + lane]);
                if is_on != 0 {
                    // SAFETY: the word lies in the extent, which only this dispatch's threads use.
                    let word = unsafe { AtomicU32::from_ptr(extent.start.add(index.min(extent.last) as usize)) };
                    cells[lane] = match update {
                        Update::Add => word.fetch_add(value, Ordering::Relaxed),
                        Update::Min | Update::Max | Update::Exchange => {
                            word.update(Ordering::Relaxed, Ordering::Relaxed, |held| update.apply(held, value))
                        }
                    };
                }
            }
        }
        // SAFETY: the yielder is that of the coroutine in which this runs.
        HostOp::Pause(ref pause) => unsafe { (*context().yielder).suspend(pause.clone()) },
    }
}
