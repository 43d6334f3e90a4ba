//! The point at which the relaxation is made to be tight. It is a guess: any point gives a sound bound.

use trommel_ir::{Op, Type};

use crate::intervals::Intervals;
use crate::tape::{Source, Tape};

/// A comparison as `gap >= 0`, where the gap is `steps[upper] - steps[lower] + offset`.
#[derive(Clone, Copy)]
pub(crate) struct Gap {
    pub lower: usize,
    pub upper: usize,
    pub offset: f64,
}

impl Gap {
    /// A gap that is at least zero where `lower < upper`, if `strict`, or else where `lower <= upper`.
    pub fn new(intervals: &Intervals, ty: Type, [lower, upper]: [usize; 2], strict: bool) -> Gap {
        // This covers the tolerance of reals, and the rounding of large integers to floats.
        let tolerance = 1e-11 * (intervals.magnitude(lower) + intervals.magnitude(upper));
        Gap { lower, upper, offset: tolerance - f64::from(strict && ty.is_int()) }
    }

    /// A gap that is at least zero where a comparison has this truth. For an equality it is the side that `values` miss.
    pub fn of(
        intervals: &Intervals,
        values: &[f64],
        (op, ty): (Op, Type),
        [a, b]: [usize; 2],
        truth: bool,
    ) -> Option<Gap> {
        let ((a_lo, a_hi), (b_lo, b_hi)) = (intervals.ends[a], intervals.ends[b]);
        let is_exact = ty.is_int() && intervals.magnitude(a).max(intervals.magnitude(b)) < 1e15;
        let (sides, strict) = match (op, truth) {
            _ if !(a_hi - a_lo + b_hi - b_lo).is_finite() => return None,
            (Op::Le | Op::LeNear | Op::Lt | Op::LtNear, true) => ([a, b], matches!(op, Op::Lt | Op::LtNear)),
            (Op::Le | Op::LeNear | Op::Lt | Op::LtNear, false) => ([b, a], matches!(op, Op::Le | Op::LeNear)),
            (Op::Eq, true) => {
                (if a_hi <= b_lo || a_lo < b_hi && values[a] < values[b] { [b, a] } else { [a, b] }, false)
            }
            (Op::Eq, false) if is_exact && a_hi <= b_lo => ([a, b], true),
            (Op::Eq, false) if is_exact && b_hi <= a_lo => ([b, a], true),
            _ => return None,
        };
        Some(Gap::new(intervals, ty, sides, strict))
    }

    pub fn at(self, values: &[f64]) -> f64 {
        values[self.upper] - values[self.lower] + self.offset
    }

    pub fn ends(self, intervals: &Intervals) -> (f64, f64) {
        let (upper, lower) = (intervals.ends[self.upper], intervals.ends[self.lower]);
        (upper.0 - lower.1 + self.offset, upper.1 - lower.0 + self.offset)
    }
}

/// The value of each step where the features have these, with bools anywhere from 0 to 1.
pub(crate) fn evaluate(tape: &Tape<'_>, intervals: &Intervals, features: &[f64], values: &mut Vec<f64>) {
    values.clear();
    for (step, &(lo, hi)) in tape.steps.iter().zip(&intervals.ends) {
        let value = match step.source {
            _ if lo == hi => lo,
            Source::Feature(number) => features[number],
            Source::Apply(op, ty, places) => {
                let [a, b, c] = places.map(|place| values[place]);
                match op {
                    Op::Add => a + b,
                    Op::Sub => a - b,
                    Op::Mul => a * b,
                    Op::Div => a / b,
                    Op::Neg => -a,
                    Op::Abs => a.abs(),
                    Op::Min => a.min(b),
                    Op::Max => a.max(b),
                    Op::Cast | Op::Floor | Op::Ceil | Op::Round | Op::Trunc => a,
                    Op::Unscale => a / 10_f64.powi(b as i32),
                    Op::Select => a * b + (1.0 - a) * c,
                    Op::Not if ty == Type::Bool => 1.0 - a,
                    Op::And if ty == Type::Bool => a.min(b),
                    Op::Or if ty == Type::Bool => a + b,
                    Op::Sqrt => a.sqrt(),
                    Op::Exp => a.exp(),
                    Op::Log => a.ln(),
                    Op::Pow => a.powf(b),
                    _ => match Gap::of(intervals, values, (op, ty), [places[0], places[1]], true) {
                        Some(gap) => 1.0 - gap.at(values) / gap.ends(intervals).0.min(-f64::MIN_POSITIVE),
                        None => lo.midpoint(hi),
                    },
                }
            }
            _ => lo.midpoint(hi),
        };
        // Unlike `clamp`, this also replaces a NaN.
        values.push(value.max(lo).min(hi));
    }
}
