//! An upper bound on a weighted sum of steps, as a constant plus a weighted sum of features.
//!
//! The pass goes from the last step to the first, and replaces each weighted step by a linear bound in its operands
//! that holds over the region. A step can also be weighted by its logarithm, which turns a product of positive factors
//! into a sum of concave terms, whose tangents are close even over a wide region.

use trommel_ir::{Op, Type};

use crate::intervals::Intervals;
use crate::reference_point::Gap;
use crate::tape::{Source, Tape};

/// The share of the sizes of all terms that is added for rounding, here and in the model's own arithmetic.
const ROUNDING: f64 = 1e-10;

#[derive(Default)]
pub(crate) struct Relaxation {
    /// The weight of each step, and of its logarithm.
    pub weights: Vec<f64>,
    log_weights: Vec<f64>,
    /// About how much each step's bound can exceed it, times its weight.
    pub errors: Vec<f64>,
    pub constant: f64,
}

/// The operand that a select takes all over the region, if it is one that does.
pub(crate) fn taken_branch(tape: &Tape<'_>, intervals: &Intervals, step: usize) -> Option<usize> {
    let Source::Apply(Op::Select, _, [condition, yes, no]) = tape.steps[step].source else { return None };
    intervals.truth(condition).map(|truth| if truth { yes } else { no })
}

/// Whether a step is a product or a quotient whose logarithm can be bounded through its operands.
pub(crate) fn is_log_linear(tape: &Tape<'_>, intervals: &Intervals, step: usize, weight: f64) -> bool {
    // A factor of zero has a logarithm below every tangent.
    let allows =
        |place: usize, weight: f64| intervals.ends[place].0 > 0.0 || intervals.ends[place].0 == 0.0 && weight > 0.0;
    intervals.is_regular[step]
        && match tape.steps[step].source {
            _ if tape.steps[step].ratio.is_some() => false,
 Source::Apply(Op::Mul, _, [a, b, _]) => allows(a, weight) && allows(b, weight),
            Source::Apply(Op::Div, ty, [a, b, _]) => ty.is_float() && allows(a, weight) && intervals.ends[b].0 > 0.0,
            Source::Apply(Op::Unscale | Op::Sqrt, _, [a, ..]) => allows(a, weight),
            // Rounding down only lowers a value.
 Source::Apply(Op::Floor | Op::Trunc, _, [a, ..]) => weight > 0.0 && allows(a, weight),
 Source::Apply(Op::Cast, ty, [a, ..]) => (ty.is_int() || ty.is_float() && weight > 0.0) && allows(a, weight),
            Source::Apply(Op::Pow, _, [a, b, _]) => intervals.width(b) == 0.0 && intervals.ends[a].0 > 0.0,
            _ => false,
        }
        // A product of tiny floats may round to far more, or less, than it is.
        && (intervals.ends[step].0 > 1e-290 || weight > 0.0 && intervals.ends[step].1 > 1e-100)
}

struct Pass<'a> {
    sum: &'a mut Relaxation,
    intervals: &'a Intervals,
    values: &'a [f64],
    /// The step being replaced.
    step: usize,
    size: f64,
}

impl Relaxation {
    pub fn clear(&mut self, steps: usize) {
        for numbers in [&mut self.weights, &mut self.log_weights, &mut self.errors] {
            numbers.clear();
            numbers.resize(steps, 0.0);
        }
        self.constant = 0.0;
    }

    pub fn add_log(&mut self, step: usize, weight: f64) {
        self.log_weights[step] += weight;
    }

    pub fn add_gap(&mut self, gap: Gap, weight: f64) {
        self.weights[gap.upper] += weight;
        self.weights[gap.lower] -= weight;
        self.constant += weight * gap.offset;
    }

    /// Leaves weights on features alone. The constant is not finite if no bound was found.
    pub fn reduce(&mut self, tape: &Tape<'_>, intervals: &Intervals, values: &[f64]) {
        let mut pass = Pass { size: self.constant.abs(), sum: self, intervals, values, step: 0 };
        for (place, step) in tape.steps.iter().enumerate().rev() {
            pass.step = place;
            let log_weight = pass.sum.log_weights[place];
            if log_weight != 0.0 {
                pass.logarithm(tape, log_weight);
            }
            let (weight, (lo, hi)) = (pass.sum.weights[place], intervals.ends[place]);
            if weight == 0.0 {
                continue;
            }
            pass.size += weight.abs() * intervals.magnitude(place);
            let is_replaced = match step.source {
                Source::Feature(_) => true,
                _ if let Some(ratio) = step.ratio
                    && let Some(margin) = ratio.margin(intervals.ends[ratio.base()]) =>
                {
                    pass.curve(
                        ratio.base(),
                        weight,
                        ratio.is_convex(values[ratio.base()]),
                        |at| ratio.at(at),
                        |at| ratio.slope(at),
                    );
                    pass.shift(4.0 * weight.abs() * margin);
                    true
                }
                _ if let Some(taken) = taken_branch(tape, intervals, place) => {
                    pass.add(taken, weight);
                    true
                }
                Source::Apply(op, ty, places) => {
                    let are_finite = places.iter().all(|&operand| intervals.width(operand).is_finite());
                    lo < hi
                        && intervals.is_regular[place]
                        && are_finite
                        && pass.replace(op, (ty, step.ty), places, weight).is_some()
                }
                _ => false,
            };
            if !is_replaced {
                pass.shift(weight * if weight > 0.0 { hi } else { lo });
                pass.err(weight, hi - lo);
            }
        }
        pass.sum.constant += ROUNDING * pass.size;
    }
}

/// From 0 to 1 as `lead` rises through zero. A blend near a kink keeps the bound from swinging between its two sides.
fn blend(lead: f64, width: f64) -> f64 {
    Some(0.5 + 4.0 * lead / width).filter(|share| !share.is_nan()).unwrap_or(0.5).clamp(0.0, 1.0)
}

impl Pass<'_> {
    fn add(&mut self, step: usize, weight: f64) {
        self.sum.weights[step] += weight;
        self.size += weight.abs() * self.intervals.magnitude(step);
    }

    fn shift(&mut self, constant: f64) {
        self.sum.constant += constant;
        self.size += constant.abs();
    }

    fn err(&mut self, weight: f64, error: f64) {
        self.sum.errors[self.step] += weight.abs() * error;
    }

    /// Replaces `weight * curve(steps[a])` by a tangent or a chord. The curve bends up if `convex`, and else down.
    fn curve(&mut self, a: usize, weight: f64, convex: bool, curve: impl Fn(f64) -> f64, slope: impl Fn(f64) -> f64) {
        let (lo, hi) = self.intervals.ends[a];
        let (at, slope) = if lo == hi {
            (lo, 0.0)
        } else if convex == (weight > 0.0) {
            let slope = (curve(hi) - curve(lo)) / (hi - lo);
            self.err(weight, (curve(lo) + slope * (hi - lo) / 2.0 - curve(lo.midpoint(hi))).abs());
            (lo, slope)
        } else {
            let at = self.values[a].max(lo + (hi - lo) / 64.0);
            (at, slope(at))
        };
        self.add(a, weight * slope);
        self.shift(weight * curve(at));
        self.shift(-weight * slope * at);
    }

    fn logarithm(&mut self, tape: &Tape<'_>, weight: f64) {
        self.size += weight.abs();
        if let Some(taken) = taken_branch(tape, self.intervals, self.step) {
            return self.sum.add_log(taken, weight);
        }
        let source = Some(&tape.steps[self.step].source).filter(|_| self.intervals.width(self.step) > 0.0);
        let Some(&Source::Apply(op, _, [a, b, _])) =
            source.filter(|_| is_log_linear(tape, self.intervals, self.step, weight))
        else {
            return self.curve(self.step, weight, false, f64::ln, f64::recip);
        };
        let (first, second) = match op {
            Op::Mul => (1.0, 1.0),
            Op::Div => (1.0, -1.0),
            Op::Sqrt => (0.5, 0.0),
            Op::Pow => (self.intervals.ends[b].0, 0.0),
            _ => (1.0, 0.0),
        };
        self.sum.add_log(a, weight * first);
        self.sum.add_log(b, weight * second);
        if op == Op::Unscale {
            self.shift(-weight * self.intervals.ends[b].0 * std::f64::consts::LN_10);
        }
    }

    /// McCormick's bound on `weight * x * y`: its weights for the two factors, given their ends and their values.
    fn product(&mut self, weight: f64, (x, y): ((f64, f64), (f64, f64)), at: (f64, f64)) -> (f64, f64) {
        // Each plane is exact along two edges that meet in a corner.
        let y = if weight > 0.0 { y } else { (y.1, y.0) };
        let share = blend((at.0 - x.0) / (x.1 - x.0) - (at.1 - y.0) / (y.1 - y.0), 2.0);
        let (first, second) = (weight * share, weight * (1.0 - share));
        self.shift(-first * x.1 * y.0);
        self.shift(-second * x.0 * y.1);
        self.err(weight, ((x.1 - x.0) * (y.1 - y.0)).abs() / 4.0);
        (first * y.0 + second * y.1, first * x.1 + second * x.0)
    }

    /// Replaces `weight * max(a, sign * b)`, or the minimum if not `is_max`.
    fn extreme(&mut self, is_max: bool, a: usize, (b, sign): (usize, f64), weight: f64) {
        let ((a_lo, a_hi), (b_lo, b_hi)) = (self.intervals.ends[a], self.intervals.ends[b]);
        let (b_lo, b_hi) = if sign > 0.0 { (b_lo, b_hi) } else { (-b_hi, -b_lo) };
        // The result is b plus the part of the lead of a that is above zero, or below it.
        let (lo, hi) = (a_lo - b_hi, a_hi - b_lo);
        let above = if lo >= 0.0 || hi <= 0.0 {
            f64::from(lo >= 0.0)
        } else if is_max == (weight > 0.0) {
            let height = -lo * hi / (hi - lo);
            self.shift(weight.abs() * height);
            self.err(weight, height);
            hi / (hi - lo)
        } else {
            blend(self.values[a] - sign * self.values[b], hi - lo)
        };
        let share = if is_max { above } else { 1.0 - above };
        self.add(a, weight * share);
        self.add(b, weight * sign * (1.0 - share));
    }

    /// Replaces a weighted comparison by a ramp that rises with its gap.
    fn comparison(&mut self, op: (Op, Type), sides: [usize; 2], weight: f64) -> Option<()> {
        let gap = Gap::of(self.intervals, self.values, op, sides, weight > 0.0)?;
        let (lo, hi) = gap.ends(self.intervals);
        let slope = if lo < -1e-6 * (hi - lo) { weight.abs() / -lo } else { return None };
        let share = if hi < 1e-6 * -lo { 1.0 } else { blend(-gap.at(self.values), hi - lo) };
        self.shift(weight.max(0.0) + share * slope * gap.offset);
        self.add(gap.upper, share * slope);
        self.add(gap.lower, -share * slope);
        self.err(weight, 0.5);
        Some(())
    }

    /// Replaces a weighted `and`, or an `or` if not `is_and`.
    fn connective(&mut self, is_and: bool, [a, b]: [usize; 2], weight: f64) {
        let (a_value, b_value) = (self.values[a], self.values[b]);
        match (self.intervals.truth(a), self.intervals.truth(b)) {
            // One side can settle the result, even though the result's own interval does not show it.
            (Some(truth), _) | (_, Some(truth)) if truth != is_and => return self.shift(weight * f64::from(truth)),
            (Some(_), _) => return self.add(b, weight),
            (_, Some(_)) => return self.add(a, weight),
            _ if is_and == (weight > 0.0) => self.add(if (a_value < b_value) == is_and { a } else { b }, weight),
            _ if (a_value + b_value > 1.0) == is_and => {
                [a, b].into_iter().for_each(|side| self.add(side, weight));
                self.shift(if is_and { -weight } else { 0.0 });
            }
            _ => self.shift(weight.max(0.0)),
        }
        self.err(weight, 0.5);
    }

    /// Replaces a weighted select that can go either way by its likelier side, plus the most that the other can add.
    fn choice(&mut self, [condition, yes, no]: [usize; 3], weight: f64) {
        let is_taken = self.values[condition] > 0.5;
        let (main, other) = if is_taken { (yes, no) } else { (no, yes) };
        let (main_ends, other_ends) = (self.intervals.ends[main], self.intervals.ends[other]);
        let gain = weight * if weight > 0.0 { other_ends.1 - main_ends.0 } else { other_ends.0 - main_ends.1 };
        self.add(main, weight);
        self.shift(if is_taken { gain } else { 0.0 });
        self.add(condition, if is_taken { -gain } else { gain });
        self.sum.errors[condition] += weight.abs() * (self.intervals.width(main) + self.intervals.width(other));
    }

    /// Passes a weight on to an operand, for a step that is within 1 of `factor` times that.
    fn rounded(&mut self, a: usize, weight: f64, factor: f64) {
        self.add(a, weight * factor);
        self.shift(weight.abs());
    }

    /// Replaces a weighted op whose operands are finite, if there is a rule for it.
    fn replace(&mut self, op: Op, (ty, to): (Type, Type), [a, b, c]: [usize; 3], weight: f64) -> Option<()> {
        let (x, y) = (self.intervals.ends[a], self.intervals.ends[b]);
        let constant = (y.0 == y.1).then_some(y.0);
        match op {
            Op::Add | Op::Sub => [(a, weight), (b, if op == Op::Add { weight } else { -weight })]
                .into_iter()
                .for_each(|it| self.add(it.0, it.1)),
            Op::Neg => self.add(a, -weight),
            Op::Cast if ty.is_float() && to.is_int() => self.rounded(a, weight, 1.0),
            Op::Cast => self.add(a, weight),
            Op::Unscale => self.add(a, weight / 10_f64.powi(constant? as i32)),
            Op::Floor | Op::Ceil | Op::Round | Op::Trunc => self.rounded(a, weight, 1.0),
            Op::Shr => self.rounded(a, weight, 0.5_f64.powi(constant? as i32)),
            Op::Shl => self.add(a, weight * 2_f64.powi(constant? as i32)),
            Op::Div if ty.is_int() => self.rounded(a, weight, constant.filter(|divisor| *divisor != 0.0)?.recip()),
            Op::Div if y.0 > 0.0 => {
                let weights =
                    self.product(weight, (x, (y.1.recip(), y.0.recip())), (self.values[a], self.values[b].recip()));
                self.add(a, weights.0);
                self.curve(b, weights.1, true, f64::recip, |at| -1.0 / (at * at));
            }
            Op::Mul if a == b => self.curve(a, weight, true, |at| at * at, |at| 2.0 * at),
            Op::Mul if let Some(factor) = constant => self.add(a, weight * factor),
            Op::Mul => {
                let weights = self.product(weight, (x, y), (self.values[a], self.values[b]));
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
                self.curve(
                    a,
                    weight,
                    !(0.0..1.0).contains(&power),
                    |at| at.powf(power),
                    |at| power * at.powf(power - 1.0),
                );
            }
            Op::Select => self.choice([a, b, c], weight),
            Op::Not if ty == Type::Bool => {
                self.shift(weight);
                self.add(a, -weight);
            }
            Op::And | Op::Or if ty == Type::Bool => self.connective(op == Op::And, [a, b], weight),
            _ => self.comparison((op, ty), [a, b], weight)?,
        }
        Some(())
    }
}
