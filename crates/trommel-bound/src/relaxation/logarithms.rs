//! Bounding a product of positive factors through its logarithm.
//!
//! McCormick's planes are loose over a wide region, and more so with each factor. The logarithm of the product is a sum
//! of concave terms, whose tangents stay close.

use std::f64::consts::LN_10;

use trommel_ir::Op;

use super::{Pass, taken_branch};
use crate::intervals::Intervals;
use crate::tape::{LEAST_MODERATE, Source, Step, Tape};

/// A product above this is clear of the subnormal doubles, where it may round to far more, or less, than it is.
const LEAST_ACCURATE: f64 = 1e-290;

/// If the logarithm of a step can be bounded through its operands: each operand, and the exponent that it has.
fn factors(step: &Step, place: usize, intervals: &Intervals, weight: f64) -> Option<[(usize, f64); 2]> {
    let Source::Apply(op, ty, [a, b, _]) = step.source else { return None };
    let least = |operand: usize| intervals.ends[operand].0;
    // A factor of zero has a logarithm below every tangent.
    let allows = |operand: usize| least(operand) > 0.0 || least(operand) == 0.0 && weight > 0.0;
    let (holds, exponents) = match op {
        Op::Mul => (allows(b), (1.0, 1.0)),
        Op::Div => (ty.is_float() && least(b) > 0.0, (1.0, -1.0)),
        Op::Sqrt => (true, (0.5, 0.0)),
        Op::Pow => (intervals.width(b) == 0.0 && least(a) > 0.0, (least(b), 0.0)),
        Op::Unscale => (true, (1.0, 0.0)),
        // Rounding down only lowers a value.
        Op::Floor | Op::Trunc => (weight > 0.0, (1.0, 0.0)),
        Op::Cast => (ty.is_int() || ty.is_float() && weight > 0.0, (1.0, 0.0)),
        // Any other op is no product, and gets a tangent or a chord of its logarithm.
        _ => return None,
    };
    let (lo, hi) = intervals.ends[place];
    // From above, it is enough that the tiny values are far below those that can matter.
    let is_accurate = lo > LEAST_ACCURATE || weight > 0.0 && hi > LEAST_MODERATE;
    let is_sound = holds && allows(a) && is_accurate && intervals.is_regular[place];
    // A ratio has closer lines of its own.
    (is_sound && step.ratio.is_none()).then_some([(a, exponents.0), (b, exponents.1)])
}

/// Whether a step multiplies two factors that vary, perhaps behind constant ones.
pub(crate) fn is_product(tape: &Tape<'_>, intervals: &Intervals, mut place: usize) -> bool {
    loop {
        let step = &tape.steps[place];
        if let Some(taken) = taken_branch(step, intervals) {
            place = taken;
            continue;
        }
        let Some([(a, _), (b, _)]) = factors(step, place, intervals, 1.0) else { return false };
        let varies = |operand: usize| intervals.width(operand) > 0.0;
        if varies(a) && varies(b) && a != b {
            return true;
        }
        place = if varies(a) { a } else { b };
    }
}

impl Pass<'_> {
    /// Replaces the weighted logarithm of the step by those of its factors, or else by a line in the step itself.
    pub(super) fn logarithm(&mut self, step: &Step, weight: f64) {
        // A relative error of the step is an absolute one of its logarithm.
        self.size += weight.abs();
        if let Some(taken) = taken_branch(step, self.intervals) {
            return self.sum.add_log(taken, weight);
        }
        let varies = self.intervals.width(self.step) > 0.0;
        let Some(factors) = factors(step, self.step, self.intervals, weight).filter(|_| varies) else {
            return self.curve(self.step, weight, false, f64::ln, f64::recip);
        };
        for (factor, exponent) in factors {
            self.sum.add_log(factor, weight * exponent);
        }
        if let Source::Apply(Op::Unscale, _, [_, digits, _]) = step.source {
            self.shift(-weight * self.intervals.ends[digits].0 * LN_10);
        }
    }
}
