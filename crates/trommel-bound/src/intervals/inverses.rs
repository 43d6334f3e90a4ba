//! What the ends of a step say of its operands, op by op.

use trommel_ir::{Op, Type};

use super::narrowing::widened;
use super::{Contradiction, EXACT_INTEGERS, Intervals};
use crate::tape::{Curve, Source, Tape};

type Ends = (f64, f64);

const ANY: Ends = (f64::NEG_INFINITY, f64::INFINITY);

fn negated((lo, hi): Ends) -> Ends {
    (-hi, -lo)
}

/// The ends of a factor, given those of the product and of the other factor.
fn cofactor(product: Ends, other: Ends) -> Ends {
    if other.0 < 0.0 {
        return if other.1 <= 0.0 { cofactor(negated(product), negated(other)) } else { ANY };
    }
    // The other's zeros may have either sign.
    let least = |end: f64| {
        if end > 0.0 {
            end / other.1.abs()
        } else if other.0 > 0.0 {
            end / other.0
        } else {
            ANY.0
        }
    };
    (least(product.0), -least(-product.1))
}

/// The ends of a real that is cut toward zero to a whole number within these.
fn before_truncation((lo, hi): Ends) -> Ends {
    let greatest = |end: f64| if end < 0.0 { end.floor() } else { (end.floor() + 1.0).next_down() };
    (-greatest(-lo), greatest(hi))
}

struct Inversion<'a> {
    intervals: &'a mut Intervals,
    tape: &'a Tape<'a>,
    /// The step that is handed back.
    place: usize,
}

impl Intervals {
    /// Narrows the operands of a regular step, and says whether keeping them within their ends now does the same for it.
    pub(super) fn invert(&mut self, tape: &Tape<'_>, place: usize) -> Result<bool, Contradiction> {
        let step = &tape.steps[place];
        let are_finite = step.source.operands().iter().all(|&operand| self.width(operand).is_finite());
        let mut inversion = Inversion { intervals: self, tape, place };
        match step.source {
            Source::Curve(ref curve) => inversion.curve(curve),
            Source::Apply(op, Type::Bool, operands) => inversion.logic(op, operands),
            // The margins are those of doubles.
            Source::Apply(op, ty, operands) if are_finite && ty != Type::F32 && step.ty != Type::F32 => {
                if step.ty == Type::Bool {
                    inversion.comparison(op, ty, operands)
                } else {
                    inversion.arithmetic(op, ty, operands)
                }
            }
            Source::Apply(..) | Source::Opaque | Source::Sum(_) | Source::Lookup(..) => Ok(false),
        }
    }
}

impl Inversion<'_> {
    fn ends(&self, step: usize) -> Ends {
        self.intervals.ends[step]
    }

    fn is_point(&self, step: usize) -> bool {
        self.intervals.width(step) == 0.0
    }

    /// Narrows an operand to ends that were computed from numbers of this size, or of their own.
    fn narrow(&mut self, operand: usize, ends: Ends, size: f64) -> Result<(), Contradiction> {
        self.intervals.narrow(self.tape, operand, widened(ends, size))
    }

    /// The same for a term. If it is an integer times a constant, its ends move inward to multiples of that.
    fn narrow_term(&mut self, term: usize, ends: Ends, size: f64) -> Result<(), Contradiction> {
        self.narrow(term, ends, size)?;
        let Source::Apply(Op::Mul, ty, [_, factor, _]) = self.tape.steps[term].source else { return Ok(()) };
        let unit = self.ends(factor).0.abs();
        let is_exact = ty.is_int() && self.intervals.is_regular[term] && self.intervals.are_exact(term, factor);
        if !(is_exact && self.is_point(factor) && unit > 1.0) {
            return Ok(());
        }
        let (lo, hi) = self.ends(term);
        self.intervals.narrow(self.tape, term, (lo + (-lo).rem_euclid(unit), hi - hi.rem_euclid(unit)))
    }

    fn curve(&mut self, curve: &Curve) -> Result<bool, Contradiction> {
        let (lo, hi) = self.ends(self.place);
        let is_allowed = |place: &usize| (lo..=hi).contains(&curve.heights[*place]);
        let mut allowed = curve.places(self.ends(curve.base)).filter(is_allowed);
        let first = allowed.next().ok_or(Contradiction)?;
        let last = allowed.next_back().unwrap_or(first);
        self.intervals.narrow(self.tape, curve.base, (curve.first + first as f64, curve.first + last as f64))?;
        Ok((first..last).all(|place| is_allowed(&place)))
    }

    /// An op whose first operand is a bool.
    fn logic(&mut self, op: Op, [a, b, c]: [usize; 3]) -> Result<bool, Contradiction> {
        let own = self.ends(self.place);
        let truth = own.0 != 0.0;
        match op {
            Op::Not => self.narrow(a, (1.0 - own.1, 1.0 - own.0), 0.0)?,
            Op::Cast => self.narrow(a, own, 0.0)?,
            Op::And | Op::Or => {
                // A true `and` needs both sides. A false one needs a side only if the other does not serve.
                let needs = |other: usize| truth == (op == Op::And) || self.intervals.truth(other) == Some(!truth);
                let needed = [(a, needs(b)), (b, needs(a))];
                for (side, _) in needed.into_iter().filter(|(_, is_needed)| *is_needed) {
                    self.narrow(side, own, 0.0)?;
                }
                return Ok(self.is_point(a) && self.is_point(b));
            }
            Op::Select => {
                let own = widened(own, 0.0);
                for (side, opposite) in [(b, 0.0), (c, 1.0)] {
                    if self.ends(side).0 > own.1 || self.ends(side).1 < own.0 {
                        self.narrow(a, (opposite, opposite), 0.0)?;
                    }
                }
                let Some(is_taken) = self.intervals.truth(a) else { return Ok(false) };
                self.narrow(if is_taken { b } else { c }, own, 0.0)?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn comparison(&mut self, op: Op, ty: Type, [a, b, _]: [usize; 3]) -> Result<bool, Contradiction> {
        let truth = self.ends(self.place).0 != 0.0;
        match (op, truth) {
            (Op::Eq, true) => {
                self.order([a, b], 0.0)?;
                self.order([b, a], 0.0)?;
            }
            (Op::Eq, false) => {
                // Integers that must differ lose something only if their order is known.
                let is_below = |a, b| ty.is_int() && self.intervals.are_exact(a, b) && self.ends(a).1 <= self.ends(b).0;
                let Some(sides) = [[a, b], [b, a]].into_iter().find(|&[a, b]| is_below(a, b)) else { return Ok(false) };
                self.order(sides, 1.0)?;
            }
            _ => {
                let is_strict = matches!(op, Op::Lt | Op::LtNear) == truth;
                self.order(if truth { [a, b] } else { [b, a] }, f64::from(is_strict && ty.is_int()))?;
            }
        }
        Ok(self.is_point(a) || self.is_point(b))
    }

    /// Keeps one step below another by at least `lead`.
    fn order(&mut self, [lower, upper]: [usize; 2], lead: f64) -> Result<(), Contradiction> {
        self.narrow(lower, (ANY.0, self.ends(upper).1 - lead), 0.0)?;
        self.narrow(upper, (self.ends(lower).0 + lead, ANY.1), 0.0)
    }

    /// Narrows an operand whose absolute value has these ends, and says whether that leaves no hole around zero.
    fn magnitude(&mut self, operand: usize, ends: Ends) -> Result<bool, Contradiction> {
        let (lo, hi) = widened(ends, 0.0);
        let own = self.ends(operand);
        let may_be = (own.0 <= -lo, own.1 >= lo);
        self.narrow(operand, (if may_be.0 { -hi } else { lo }, if may_be.1 { hi } else { -lo }), 0.0)?;
        Ok(lo <= 0.0 || may_be != (true, true))
    }

    fn arithmetic(&mut self, op: Op, ty: Type, [a, b, _]: [usize; 3]) -> Result<bool, Contradiction> {
        let exact = self.ends(self.place);
        let (lo, hi) = widened(exact, 0.0);
        let (x, y) = (self.ends(a), self.ends(b));
        let is_whole = self.intervals.magnitude(a) < EXACT_INTEGERS;
        let size = self.intervals.magnitude(a) + self.intervals.magnitude(b);
        let constant = (y.0 == y.1).then_some(y.0);
        let root = |power: f64| (lo.max(0.0).powf(power.recip()), hi.powf(power.recip()));
        let ends = match (op, constant) {
            (Op::Add | Op::Sub, _) => {
                let signed = |ends: Ends| if op == Op::Add { ends } else { negated(ends) };
                // Either side may be a multiple, as in a key `100 * x + y`, and then tells the other all the more.
                self.narrow_term(a, (lo - signed(y).1, hi - signed(y).0), size)?;
                self.narrow_term(b, signed((lo - self.ends(a).1, hi - self.ends(a).0)), size)?;
                self.narrow(a, (lo - signed(self.ends(b)).1, hi - signed(self.ends(b)).0), size)?;
                return Ok(self.is_point(a) || self.is_point(b));
            }
            (Op::Abs, _) => return self.magnitude(a, (lo, hi)),
            (Op::Mul, _) if a == b => return self.magnitude(a, root(2.0)),
            (Op::Pow, Some(2.0)) => return self.magnitude(a, root(2.0)),
            (Op::Mul, _) => {
                self.narrow(a, cofactor((lo, hi), y), 0.0)?;
                self.narrow(b, cofactor((lo, hi), x), 0.0)?;
                return Ok(self.is_point(a) || self.is_point(b));
            }
            (Op::Div, _) if ty.is_float() && y.0 > 0.0 => {
                self.narrow(a, ((lo * y.0).min(lo * y.1), (hi * y.0).max(hi * y.1)), 0.0)?;
                self.narrow(b, cofactor(widened(x, 0.0), (lo, hi)), 0.0)?;
                return Ok(self.is_point(a) || self.is_point(b));
            }
            (Op::Min | Op::Max, _) => return self.extreme(op == Op::Max, [a, b]),
            (Op::Div, Some(divisor)) if ty.is_float() && divisor < 0.0 => (hi * divisor, lo * divisor),
            (Op::Div, Some(divisor)) if divisor > 0.0 => {
                let spare = |reaches_zero: bool| if reaches_zero { divisor - 1.0 } else { 0.0 };
                (lo * divisor - spare(exact.0 <= 0.0), hi * divisor + spare(exact.1 >= 0.0))
            }
            (Op::Shl | Op::Shr, Some(amount)) if amount < ty.bits().into() => {
                let factor = 2_f64.powi(amount as i32);
                if op == Op::Shl { (lo / factor, hi / factor) } else { (lo * factor, hi * factor + (factor - 1.0)) }
            }
            (Op::Unscale, Some(digits)) => (lo * 10_f64.powi(digits as i32), hi * 10_f64.powi(digits as i32)),
            (Op::Neg, _) => (-hi, -lo),
            (Op::Cast, _) if ty.is_int() => (lo, hi),
            (Op::Sqrt, _) => (lo.max(0.0).powi(2), hi.powi(2)),
            (Op::Exp, _) => widened((lo.max(0.0).ln(), hi.ln()), 1.0),
            (Op::Log, _) => (lo.exp(), hi.exp()),
            // A root of a higher degree would magnify the rounding of its exponent past the margin.
            (Op::Pow, Some(power)) if x.0 > 0.0 && power.abs() > 0.01 => {
                if power > 0.0 {
                    root(power)
                } else {
                    (root(power).1, root(power).0)
                }
            }
            (Op::Cast | Op::Trunc | Op::Floor | Op::Ceil | Op::Round, _) if is_whole => {
                // These are exact, and a margin would let a whole number more through.
                let (lo, hi) = (exact.0.ceil(), exact.1.floor());
                let ends = match op {
                    Op::Floor => (lo, (hi + 1.0).next_down()),
                    Op::Ceil => ((lo - 1.0).next_up(), hi),
                    Op::Round => (lo - 0.5, hi + 0.5),
                    _ => before_truncation((lo, hi)),
                };
                return self.intervals.narrow(self.tape, a, ends).map(|()| true);
            }
            _ => return Ok(false),
        };
        self.narrow(a, ends, 0.0).map(|()| true)
    }

    /// Both sides of a maximum stay below its greatest value. One must reach its least only if the other cannot.
    fn extreme(&mut self, is_max: bool, [a, b]: [usize; 2]) -> Result<bool, Contradiction> {
        let upright = |ends: Ends| if is_max { ends } else { negated(ends) };
        let (lo, hi) = widened(upright(self.ends(self.place)), 0.0);
        for (side, other) in [(a, b), (b, a)] {
            let is_alone = upright(self.ends(other)).1 < lo;
            self.narrow(side, upright((if is_alone { lo } else { ANY.0 }, hi)), 0.0)?;
        }
        let least = upright(self.ends(a)).0.max(upright(self.ends(b)).0);
        Ok(least >= widened((lo, hi), 0.0).0)
    }
}
