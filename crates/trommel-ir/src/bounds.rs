//! Intervals that hold every value a node can take, and the rules that the op table builds them with.
//!
//! Rounding is monotone, so a float rule that applies the op itself to the ends needs no outward step.

use crate::{Type, Value};

/// The values that a node can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bounds {
    /// Integers or bools.
    Int {
        /// The least value.
        lo: i128,
        /// The greatest value.
        hi: i128,
    },
    /// Floats.
    Float {
        /// The least value.
        lo: f64,
        /// The greatest value.
        hi: f64,
        /// Whether the value can also be a NaN.
        nan: bool,
    },
}

/// The two ends of an integer interval, both included.
pub(crate) type Ends = (i128, i128);

impl Bounds {
    const ANY_FLOAT: Bounds = Bounds::Float { lo: f64::NEG_INFINITY, hi: f64::INFINITY, nan: true };

    /// The integers from `lo` to `hi`, both included.
    pub fn int(lo: i128, hi: i128) -> Self {
        Bounds::Int { lo, hi }
    }

    /// The floats from `lo` to `hi`. An end that is a NaN leaves everything open.
    pub fn float(lo: f64, hi: f64, nan: bool) -> Self {
        if lo.is_nan() || hi.is_nan() { Bounds::ANY_FLOAT } else { Bounds::Float { lo, hi, nan } }
    }

    /// Every value of a type.
    pub fn of_type(ty: Type) -> Self {
        if ty.is_float() { Bounds::ANY_FLOAT } else { Bounds::int(ty.limits().0, ty.limits().1) }
    }

    /// One value.
    pub fn of_value(ty: Type, value: Value) -> Self {
        if ty.is_float() {
            Bounds::float(value.as_float(), value.as_float(), false)
        } else {
            Bounds::int(value.as_int(), value.as_int())
        }
    }

    /// The ends of an integer interval.
    ///
    /// # Panics
    /// If the bounds are those of a float.
    pub fn ends(self) -> Ends {
        match self {
            Bounds::Int { lo, hi } => (lo, hi),
            Bounds::Float { .. } => panic!("a float has no integer bounds"),
        }
    }

    /// The ends as floats.
    pub fn float_ends(self) -> (f64, f64) {
        match self {
            Bounds::Int { lo, hi } => (lo as f64, hi as f64),
            Bounds::Float { lo, hi, .. } => (lo, hi),
        }
    }

    /// The greatest absolute value.
    pub fn magnitude(self) -> f64 {
        let (lo, hi) = self.float_ends();
        lo.abs().max(hi.abs())
    }

    /// Whether a NaN is possible.
    pub fn may_be_nan(self) -> bool {
        matches!(self, Bounds::Float { nan: true, .. })
    }

    /// Whether neither a NaN nor an infinity is possible.
    pub fn is_finite(self) -> bool {
        !self.may_be_nan() && self.magnitude().is_finite()
    }

    /// Whether `value` lies within.
    pub fn contains(self, value: Value) -> bool {
        match self {
            Bounds::Int { lo, hi } => (lo..=hi).contains(&value.as_int()),
            Bounds::Float { lo, hi, nan } => (lo..=hi).contains(&value.as_float()) || nan && value.as_float().is_nan(),
        }
    }

    /// The only value within, if there is just one. A float zero has two signs, so it is never alone.
    pub fn only_value(self) -> Option<Value> {
        match self {
            Bounds::Int { lo, hi } => (lo == hi).then_some(Value::int(lo)),
            Bounds::Float { lo, hi, nan } => (lo == hi && lo != 0.0 && !nan).then_some(Value::float(lo)),
        }
    }

    /// The least bounds that hold both.
    pub fn union(self, other: Bounds) -> Self {
        if let (Bounds::Int { lo, hi }, Bounds::Int { lo: other_lo, hi: other_hi }) = (self, other) {
            return Bounds::int(lo.min(other_lo), hi.max(other_hi));
        }
        let a = self.float_ends();
        let b = other.float_ends();
        Bounds::float(a.0.min(b.0), a.1.max(b.1), self.may_be_nan() || other.may_be_nan())
    }

    pub(crate) fn truth(always: bool, never: bool) -> Self {
        Bounds::int(always.into(), (!never).into())
    }
}

/// For a function that is monotone in each operand while the other is held.
pub(crate) fn corners(a: Ends, b: Ends, apply: fn(i128, i128) -> Option<i128>) -> Option<Ends> {
    let values = [apply(a.0, b.0)?, apply(a.0, b.1)?, apply(a.1, b.0)?, apply(a.1, b.1)?];
    Some((values.into_iter().min()?, values.into_iter().max()?))
}

pub(crate) fn magnitudes(a: Ends) -> Option<Ends> {
    let lo = a.0.checked_abs()?;
    let hi = a.1.checked_abs()?;
    Some((if a.0 <= 0 && 0 <= a.1 { 0 } else { lo.min(hi) }, lo.max(hi)))
}

pub(crate) fn quotients(a: Ends, b: Ends) -> Option<Ends> {
    if b.0 > 0 || b.1 < 0 {
        return corners(a, b, i128::checked_div);
    }
    // The divisor may be 0, which gives the dividend, or 1 or -1. Every other quotient is smaller.
    let most = magnitudes(a)?.1;
    Some(if b.0 >= 0 { (a.0.min(0), a.1.max(0)) } else { (-most, most) })
}

pub(crate) fn remainders(a: Ends, b: Ends) -> Option<Ends> {
    let most = (magnitudes(b)?.1 - 1).max(0);
    Some((a.0.clamp(-most, 0), a.1.clamp(0, most)))
}

/// Everything that the bits in use by either operand can spell.
pub(crate) fn bit_patterns(a: Ends, b: Ends) -> Option<Ends> {
    let used = [a.0, a.1, b.0, b.1].into_iter().fold(0, |used, end| used | if end < 0 { !end } else { end });
    let ones = i128::MAX >> (used.leading_zeros() - 1);
    Some((if a.0 < 0 || b.0 < 0 { !ones } else { 0 }, ones))
}

pub(crate) fn masked(a: Ends, b: Ends) -> Option<Ends> {
    match (a.0 >= 0, b.0 >= 0) {
        (true, true) => Some((0, a.1.min(b.1))),
        (true, false) => Some((0, a.1)),
        (false, true) => Some((0, b.1)),
        (false, false) => bit_patterns(a, b),
    }
}

/// The shift amounts left after masking to the width of `ty`.
pub(crate) fn amounts(ty: Type, amount: Ends) -> Ends {
    let most = i128::from(ty.bits()) - 1;
    if amount.1 <= most { amount } else { (0, most) }
}

pub(crate) fn float_corners(a: Bounds, b: Bounds, apply: fn(f64, f64) -> f64) -> Bounds {
    if !a.is_finite() || !b.is_finite() {
        return Bounds::ANY_FLOAT;
    }
    let a = a.float_ends();
    let b = b.float_ends();
    let values = [apply(a.0, b.0), apply(a.0, b.1), apply(a.1, b.0), apply(a.1, b.1)];
    Bounds::float(values.into_iter().fold(values[0], f64::min), values.into_iter().fold(values[0], f64::max), false)
}

pub(crate) fn float_quotients(a: Bounds, b: Bounds) -> Bounds {
    let (lo, hi) = b.float_ends();
    if lo > 0.0 || hi < 0.0 { float_corners(a, b, |a, b| a / b) } else { Bounds::ANY_FLOAT }
}

/// For a function that never falls.
pub(crate) fn rising(a: Bounds, apply: impl Fn(f64) -> f64) -> Bounds {
    let (lo, hi) = a.float_ends();
    Bounds::float(apply(lo), apply(hi), a.may_be_nan())
}

/// For a rising library function, whose last bit may wobble.
pub(crate) fn roughly_rising(a: Bounds, apply: fn(f64) -> f64) -> Bounds {
    let (lo, hi) = a.float_ends();
    Bounds::float(apply(lo).next_down().next_down(), apply(hi).next_up().next_up(), a.may_be_nan())
}

/// For the smaller or the larger of two floats.
pub(crate) fn endwise(a: Bounds, b: Bounds, choose: fn(f64, f64) -> f64) -> Bounds {
    let x = a.float_ends();
    let y = b.float_ends();
    Bounds::float(choose(x.0, y.0), choose(x.1, y.1), a.may_be_nan() || b.may_be_nan())
}

pub(crate) fn float_magnitudes(a: Bounds) -> Bounds {
    let (lo, hi) = a.float_ends();
    Bounds::float(lo.max(-hi).max(0.0), a.magnitude(), a.may_be_nan())
}

pub(crate) fn float_powers(base: Bounds, exponent: Bounds) -> Bounds {
    let whole = exponent.only_value().map(Value::as_float).filter(|power| *power >= 0.0 && power.fract() == 0.0);
    let positive = base.float_ends().0 > 0.0;
    if whole.is_none() && !positive {
        return Bounds::ANY_FLOAT;
    }
    // The size of a power is monotone in each operand. The library's last bit may wobble, hence two steps outward.
    let sizes = float_corners(float_magnitudes(base), exponent, libm::pow);
    let most = sizes.magnitude().next_up().next_up();
    let signed = !positive && whole.is_some_and(|power| power % 2.0 == 1.0);
    let least = if signed { -most } else { sizes.float_ends().0.next_down().next_down().max(0.0) };
    if sizes.may_be_nan() { sizes } else { Bounds::float(least, most, false) }
}

pub(crate) fn float_modulos(a: Bounds, b: Bounds) -> Bounds {
    let (lo, hi) = b.float_ends();
    Bounds::float(lo.min(0.0), hi.max(0.0), !a.is_finite() || b.may_be_nan() || lo <= 0.0 && 0.0 <= hi)
}

/// For a comparison that can only turn false as its left side rises or its right side falls.
pub(crate) fn ordered(a: Bounds, b: Bounds, holds: fn(f64, f64) -> bool) -> Bounds {
    let x = a.float_ends();
    let y = b.float_ends();
    Bounds::truth(holds(x.1, y.0) && !a.may_be_nan() && !b.may_be_nan(), !holds(x.0, y.1))
}

pub(crate) fn cast(a: Bounds, to: Type, apply: impl Fn(Value) -> Value) -> Bounds {
    let ends = match a {
        Bounds::Int { lo, hi } if to.is_float() || to.holds((lo, hi)) => [Value::int(lo), Value::int(hi)],
        Bounds::Float { lo, hi, nan: false } => [Value::float(lo), Value::float(hi)],
        // An integer may wrap to anything, and a NaN has no place among the ends.
        Bounds::Int { .. } | Bounds::Float { nan: true, .. } => return Bounds::of_type(to),
    };
    Bounds::of_value(to, apply(ends[0])).union(Bounds::of_value(to, apply(ends[1])))
}
