//! The point at which the relaxation is made to be tight. It is a guess: any point gives a sound bound.

use trommel_ir::{Op, Type};

use crate::gap::Gap;
use crate::intervals::Intervals;
use crate::tape::{Source, Tape};

/// The value of each step where the sums have these, in their order, with bools anywhere from 0 to 1.
pub(crate) fn evaluate(tape: &Tape<'_>, intervals: &Intervals, sums: &[f64], values: &mut Vec<f64>) {
    values.clear();
    let mut sums = sums.iter().copied();
    for (step, &(lo, hi)) in tape.steps.iter().zip(&intervals.ends) {
        let value = match step.source {
            Source::Sum(_) => sums.next(),
            _ if lo == hi => Some(lo),
            Source::Curve(ref curve) => Some(curve.at(values[curve.base])),
            Source::Apply(op, ty, operands) => continuous(op, ty, operands, intervals, values),
            Source::Opaque | Source::Lookup(..) => None,
        };
        // Unlike `clamp`, this also replaces a NaN.
        values.push(value.unwrap_or_else(|| lo.midpoint(hi)).max(lo).min(hi));
    }
}

/// An op without its jumps, if it has such a form.
fn continuous(op: Op, ty: Type, operands: [usize; 3], intervals: &Intervals, values: &[f64]) -> Option<f64> {
    let [a, b, c] = operands.map(|place| values[place]);
    Some(match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::Div => a / b,
        Op::Neg => -a,
        Op::Abs => a.abs(),
        Op::Min => a.min(b),
        Op::Max => a.max(b),
        Op::Cast | Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Single => a,
        Op::Unscale => a / 10_f64.powi(b as i32),
        Op::Select => a * b + (1.0 - a) * c,
        Op::Not if ty == Type::Bool => 1.0 - a,
        Op::And if ty == Type::Bool => a.min(b),
        Op::Or if ty == Type::Bool => a + b,
        Op::Sqrt => a.sqrt(),
        Op::Exp => a.exp(),
        Op::Log => a.ln(),
        Op::Pow => a.powf(b),
        Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear => {
            // The ramp that is 0 at the least gap, and 1 where the comparison starts to hold.
            let gap = Gap::of(intervals, values, (op, ty), [operands[0], operands[1]], true)?;
            1.0 - gap.at(values) / gap.ends(intervals).0.min(-f64::MIN_POSITIVE)
        }
        Op::And | Op::Or | Op::Xor | Op::Not | Op::Shl | Op::Shr | Op::Bitcast => return None,
        Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => return None,
        Op::Rem | Op::Modulo | Op::Sin | Op::Cos | Op::Tan | Op::Atan2 => return None,
    })
}
