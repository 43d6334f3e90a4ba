//! A comparison as a number that is at least zero wherever it holds.

use trommel_ir::{Op, Type};

use crate::intervals::Intervals;

/// The share of the sides' sizes by which a gap is widened. It is ten times the [tolerance](trommel_ir::NEAR) of reals,
/// and so also covers the rounding of large integers to floats.
const TOLERANCE: f64 = 1e-11;

/// `steps[upper] - steps[lower] + offset`
#[derive(Clone, Copy)]
pub(crate) struct Gap {
    pub lower: usize,
    pub upper: usize,
    pub offset: f64,
}

impl Gap {
    /// A gap that is at least zero where `lower < upper`, if `strict`, or else where `lower <= upper`.
    fn new(intervals: &Intervals, ty: Type, [lower, upper]: [usize; 2], strict: bool) -> Gap {
        let tolerance = TOLERANCE * (intervals.magnitude(lower) + intervals.magnitude(upper));
        Gap { lower, upper, offset: tolerance - f64::from(strict && ty.is_int()) }
    }

    /// A gap that is at least zero where an op has this truth, if it is a comparison that has one.
    pub fn of(
        intervals: &Intervals,
        values: &[f64],
        (op, ty): (Op, Type),
        [a, b]: [usize; 2],
        truth: bool,
    ) -> Option<Gap> {
        let (a_lo, a_hi) = intervals.ends[a];
        let (b_lo, b_hi) = intervals.ends[b];
        if !(a_hi - a_lo + b_hi - b_lo).is_finite() {
            return None;
        }
        let is_exact = ty.is_int() && intervals.are_exact(a, b);
        let (sides, strict) = match (op, truth) {
            (Op::Le | Op::LeNear | Op::Lt | Op::LtNear, true) => ([a, b], matches!(op, Op::Lt | Op::LtNear)),
            (Op::Le | Op::LeNear | Op::Lt | Op::LtNear, false) => ([b, a], matches!(op, Op::Le | Op::LeNear)),
            (Op::Eq, true) => {
                // An equality is two inequalities. The one that can fail, or that `values` miss, tells more.
                let falls_short = a_hi <= b_lo || a_lo < b_hi && values[a] < values[b];
                (if falls_short { [b, a] } else { [a, b] }, false)
            }
            // Integers that must differ have a gap only if their order is known.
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
        let upper = intervals.ends[self.upper];
        let lower = intervals.ends[self.lower];
        (upper.0 - lower.1 + self.offset, upper.1 - lower.0 + self.offset)
    }
}
