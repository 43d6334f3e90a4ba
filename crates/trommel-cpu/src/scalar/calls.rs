//! The functions that scalar code calls.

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
