//! The linear relaxation: an upper bound on a weighted sum of steps, as a constant plus a weighted sum of features.
//!
//! Like reverse-mode differentiation, one pass goes from the last step to the first and hands each step's weight on to
//! its operands. But where a derivative is right at one point, the line that replaces a step here holds over the whole
//! region: it lies above the step if the weight is positive, and below it if not. [`envelopes`] has these lines. A step
//! for which there is none is replaced by an end of its interval.
//!
//! A step can also be weighted by its logarithm; see [`logarithms`]. Functions of a small integer are added up before
//! they are replaced; see [`hulls`].

mod envelopes;
mod hulls;
mod logarithms;

use trommel_ir::{Op, Type};

use crate::intervals::Intervals;
use crate::limits::Limit;
use crate::tape::{Source, Step, Tape};
use hulls::Curves;
pub(crate) use logarithms::is_product;

/// The share of the sizes of all terms that is added for rounding, here and in the model's own arithmetic. It is some
/// 900,000 roundings of a double, and still too little to weaken a bound.
const ROUNDING: f64 = 1e-10;
/// A ratio's margin is added this many times, since its tangent or chord is computed from several rounded values.
const RATIO_MARGINS: f64 = 4.0;

#[derive(Default)]
pub(crate) struct Relaxation {
    /// The weight of each step, and of its logarithm.
    pub weights: Vec<f64>,
    log_weights: Vec<f64>,
    /// About how much each step's bound can exceed it, times its weight. This only guides branching.
    pub errors: Vec<f64>,
    pub constant: f64,
    /// Whether the reference point had a say, so that another might give another bound.
    pub has_chosen: bool,
    /// The steps of the limits. They are held to one value only by those limits, if they are.
    limited: Vec<usize>,
    curves: Curves,
}

impl Relaxation {
    pub fn clear(&mut self, steps: usize) {
        for numbers in [&mut self.weights, &mut self.log_weights, &mut self.errors] {
            numbers.clear();
            numbers.resize(steps, 0.0);
        }
        self.constant = 0.0;
        self.has_chosen = false;
        self.limited.clear();
    }

    pub fn add_log(&mut self, step: usize, weight: f64) {
        self.log_weights[step] += weight;
    }

    pub fn add_limit(&mut self, limit: Limit, weight: f64) {
        for ((step, own), is_logarithm) in limit.terms.into_iter().zip([limit.is_logarithm, false]) {
            let weights = if is_logarithm { &mut self.log_weights } else { &mut self.weights };
            weights[step] += weight * own;
            self.limited.push(step);
        }
        self.errors[limit.terms[1].0] += limit.net.map_or(0.0, |net| weight * net.error);
        self.constant += weight * limit.offset;
    }

    /// Hands all weights on to the features. The bound is closest where the steps have `values`, and its constant is
    /// not finite if none was found.
    pub fn reduce(&mut self, tape: &Tape<'_>, intervals: &Intervals, values: &[f64]) {
        let mut pass = Pass { size: self.constant.abs(), sum: self, intervals, values, step: 0 };
        for (place, step) in tape.steps.iter().enumerate().rev() {
            pass.step = place;
            pass.replace_curves();
            // The logarithm goes first, since it may turn into a weight on the step itself.
            let log_weight = pass.sum.log_weights[place];
            if log_weight != 0.0 {
                pass.logarithm(step, log_weight);
            }
            let weight = pass.sum.weights[place];
            if weight == 0.0 {
                continue;
            }
            pass.size += weight.abs() * intervals.magnitude(place);
            if pass.replace(step, weight).is_none() {
                let (lo, hi) = intervals.ends[place];
                pass.shift(weight * if weight > 0.0 { hi } else { lo });
                pass.note_error(weight, hi - lo);
            }
        }
        pass.sum.constant += ROUNDING * pass.size;
    }
}

/// The operand that a select takes all over the region, if the step is one that does.
pub(crate) fn taken_branch(step: &Step, intervals: &Intervals) -> Option<usize> {
    let Source::Apply(Op::Select, _, [condition, yes, no]) = step.source else { return None };
    intervals.truth(condition).map(|truth| if truth { yes } else { no })
}

struct Pass<'a> {
    sum: &'a mut Relaxation,
    intervals: &'a Intervals,
    /// The value of each step at the reference point.
    values: &'a [f64],
    /// The step being replaced.
    step: usize,
    /// The sum of the sizes of all terms so far, which sets the rounding error.
    size: f64,
}

impl Pass<'_> {
    fn add(&mut self, step: usize, weight: f64) {
        self.sum.weights[step] += weight;
        self.size += weight.abs() * self.intervals.magnitude(step);
    }

    /// The value of a step at the reference point.
    fn value(&mut self, step: usize) -> f64 {
        self.sum.has_chosen = true;
        self.values[step]
    }

    fn shift(&mut self, constant: f64) {
        self.sum.constant += constant;
        self.size += constant.abs();
    }

    fn note_error(&mut self, weight: f64, error: f64) {
        self.sum.errors[self.step] += weight.abs() * error;
    }

    /// Replaces the weighted step by a line in earlier ones, if there is a rule for it.
    fn replace(&mut self, step: &Step, weight: f64) -> Option<()> {
        let (op, ty, operands) = match step.source {
            Source::Sum(_) => return Some(()),
            Source::Curve(ref curve) => return self.add_curve(curve, weight),
            Source::Opaque | Source::Lookup(..) => return None,
            Source::Apply(op, ty, operands) => (op, ty, operands),
        };
        let intervals = self.intervals;
        if let Some(ratio) = step.ratio
            && let Some(margin) = ratio.margin(intervals.ends[ratio.base()])
        {
            let is_convex = ratio.is_convex(self.values[ratio.base()]);
            self.curve(ratio.base(), weight, is_convex, |at| ratio.at(at), |at| ratio.slope(at));
            self.shift(RATIO_MARGINS * weight.abs() * margin);
            return Some(());
        }
        if let Some(taken) = taken_branch(step, intervals) {
            self.add(taken, weight);
            return Some(());
        }
        let (lo, hi) = intervals.ends[self.step];
        let are_finite = operands.iter().all(|&operand| intervals.width(operand).is_finite());
        // A sum that a limit holds to one value still tells what its terms can be.
        let is_line = matches!(op, Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Cast | Op::Unscale);
        let varies =
            lo < hi || intervals.loose_width(self.step) > 0.0 && (is_line || self.sum.limited.contains(&self.step));
        let has_lines = varies && intervals.is_regular[self.step] && are_finite;
        if has_lines { self.replace_op(op, (ty, step.ty), operands, weight) } else { None }
    }

    /// The same for an op that follows the arithmetic of real numbers, and whose operands are finite.
    fn replace_op(&mut self, op: Op, (ty, to): (Type, Type), [a, b, c]: [usize; 3], weight: f64) -> Option<()> {
        let x = self.intervals.ends[a];
        let y = self.intervals.ends[b];
        let constant = (y.0 == y.1).then_some(y.0);
        match op {
            Op::Add | Op::Sub => {
                self.add(a, weight);
                self.add(b, if op == Op::Add { weight } else { -weight });
            }
            Op::Neg => self.add(a, -weight),
            Op::Cast if ty.is_float() && to.is_int() => self.rounded(a, weight, 1.0),
            Op::Cast => self.add(a, weight),
            Op::Unscale => self.add(a, weight / 10_f64.powi(constant? as i32)),
            Op::Floor | Op::Ceil | Op::Round | Op::Trunc => self.rounded(a, weight, 1.0),
            Op::Single => {
                self.add(a, weight);
                let error = f64::from(f32::EPSILON) / 2.0 * x.1.max(-x.0) + f64::from(f32::MIN_POSITIVE);
                self.shift(weight.abs() * error);
            }
            Op::Shr => self.rounded(a, weight, 0.5_f64.powi(constant? as i32)),
            Op::Shl => self.add(a, weight * 2_f64.powi(constant? as i32)),
            Op::Div if ty.is_int() => self.rounded(a, weight, constant.filter(|divisor| *divisor != 0.0)?.recip()),
            Op::Div if y.0 > 0.0 => {
                // A quotient is a product with a reciprocal, which is convex where the divisor is positive.
                let reciprocals = (y.1.recip(), y.0.recip());
                let at = (self.value(a), self.value(b).recip());
                let weights = self.product(weight, (x, reciprocals), at);
                self.add(a, weights.0);
                self.curve(b, weights.1, true, f64::recip, |at| -1.0 / (at * at));
            }
            Op::Div => return None,
            Op::Mul if a == b => self.curve(a, weight, true, |at| at * at, |at| 2.0 * at),
            Op::Mul if constant.is_some() => self.add(a, weight * y.0),
            Op::Mul => {
                let at = (self.value(a), self.value(b));
                let weights = self.product(weight, (x, y), at);
                self.add(a, weights.0);
                self.add(b, weights.1);
            }
            Op::Min | Op::Max => self.extreme(op == Op::Max, a, (b, 1.0), weight),
            Op::Abs => self.extreme(true, a, (a, -1.0), weight),
            Op::Sqrt => self.curve(a, weight, false, f64::sqrt, |at| 0.5 / at.sqrt()),
            Op::Log => self.curve(a, weight, false, f64::ln, f64::recip),
            Op::Exp => self.curve(a, weight, true, f64::exp, f64::exp),
            Op::Pow => {
                let power = constant.filter(|&power| x.0 > 0.0 || power == 2.0)?;
                let is_convex = !(0.0..1.0).contains(&power);
                self.curve(a, weight, is_convex, |at| at.powf(power), |at| power * at.powf(power - 1.0));
            }
            Op::Select => self.choice([a, b, c], weight),
            Op::Not if ty == Type::Bool => {
                self.shift(weight);
                self.add(a, -weight);
            }
            Op::And | Op::Or if ty == Type::Bool => self.connective(op == Op::And, [a, b], weight),
            Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear => self.comparison((op, ty), [a, b], weight)?,
            // Ops on bits, and periodic ones, follow no line.
            Op::And | Op::Or | Op::Xor | Op::Not | Op::Bitcast => return None,
            Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => return None,
            Op::Rem | Op::Modulo | Op::Sin | Op::Cos | Op::Tan | Op::Atan2 => return None,
        }
        Some(())
    }
}
