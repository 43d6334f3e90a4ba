//! The functions that scalar code calls.
#![expect(unsafe_code, reason = "generated code hands over bare pointers")]

use trommel_ir::{Op, Type, Value};

/// How a run learns that it should give up.
pub(super) struct Watch<'a> {
    pub stops: &'a dyn Fn() -> bool,
    pub has_stopped: bool,
}

pub(super) extern "C" fn should_stop(watch: &mut Watch<'_>) -> u32 {
    watch.has_stopped = (watch.stops)();
    watch.has_stopped.into()
}

/// The op table's own rule for what has no instruction. The op and its types are places in their lists, and the result
/// replaces the first operand.
pub(super) extern "C" fn apply(op: u32, ty: u32, to: u32, operands: &mut [Value; 2]) {
    let [a, b] = *operands;
    operands[0] = Op::ALL[op as usize].eval(Type::ALL[ty as usize], Type::ALL[to as usize], [a, b, b]);
}

/// The address of a function of two doubles for an op, of which one with one operand ignores the second.
pub(super) fn on_doubles(op: Op) -> Option<usize> {
    macro_rules! functions {
        ($($op:ident),+) => {
            match op {
                $(Op::$op => {
                    extern "C" fn function(a: f64, b: f64) -> f64 {
                        Op::$op.eval(Type::F64, Type::F64, [a, b, b].map(Value::float)).as_float()
                    }
                    Some(function as *const () as usize)
                })+
                _ => None,
            }
        };
    }
    functions!(Exp, Log, Sin, Cos, Tan, Atan2, Pow, Modulo)
}

/// # Safety
/// Both must have so many bytes, and not overlap.
pub(super) unsafe extern "C" fn copy(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller has promised it.
    unsafe { to.copy_from_nonoverlapping(from, bytes) };
}

/// # Safety
/// It must have so many bytes.
pub(super) unsafe extern "C" fn clear(to: *mut u8, bytes: usize) {
    // SAFETY: the caller has promised it.
    unsafe { to.write_bytes(0, bytes) };
}

/// The stores that a trail can count. One that is full stands for any number.
pub(super) const TRAIL_LENGTH: usize = 128;

/// The items that have been stored to since a buffer was all zeros.
#[repr(C)]
pub(super) struct Trail {
    count: u32,
    indices: [u32; TRAIL_LENGTH],
}

/// Clears a buffer with items of some size, and its trail.
///
/// # Safety
/// It must have so many bytes, apart from the trail.
pub(super) unsafe extern "C" fn undo(to: *mut u8, bytes: usize, size: usize, trail: &mut Trail) {
    fn clear_each<const SIZE: usize>(buffer: &mut [u8], indices: &[u32]) {
        let items = buffer.as_chunks_mut::<SIZE>().0;
        let last = items.len() - 1;
        for &index in indices {
            items[last.min(index as usize)] = [0; SIZE];
        }
    }
    // SAFETY: the caller has promised it.
    let buffer = unsafe { std::slice::from_raw_parts_mut(to, bytes) };
    match (trail.indices[..TRAIL_LENGTH - 1].get(..std::mem::take(&mut trail.count) as usize), size) {
        (Some(indices), 1) => clear_each::<1>(buffer, indices),
        (Some(indices), 4) => clear_each::<4>(buffer, indices),
        (Some(indices), 8) => clear_each::<8>(buffer, indices),
        _ => buffer.fill(0),
    }
}
