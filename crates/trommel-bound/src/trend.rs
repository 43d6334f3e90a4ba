//! Which way a step moves with each of its operands.

use std::cmp::Ordering;

use trommel_ir::{Op, Type, Value};

use crate::intervals::Intervals;
use crate::tape::Curve;

/// How a step moves when one of its operands rises.
#[derive(Clone, Copy, PartialEq)]
pub enum Trend {
    /// It never falls.
    Rising,
    /// It never rises.
    Falling,
    /// Neither is proved.
    Unknown,
}

impl Trend {
    fn proved(rises: bool, falls: bool) -> Trend {
        match (rises, falls) {
            (true, _) => Trend::Rising,
            (false, true) => Trend::Falling,
            (false, false) => Trend::Unknown,
        }
    }

    /// That of a curve, over the values that its base has.
    pub(crate) fn of_curve(curve: &Curve, intervals: &Intervals, ty: Type) -> Trend {
        let places = curve.places(intervals.ends[curve.base]);
        let order = |pair: &[Value]| match ty.is_float() {
            true => pair[0].as_float().total_cmp(&pair[1].as_float()),
            false => pair[0].as_int().cmp(&pair[1].as_int()),
        };
        let orders = || curve.values[places.clone()].windows(2).map(order);
        Trend::proved(orders().all(Ordering::is_le), orders().all(Ordering::is_ge))
    }

    /// Like [`Trend::of`], but for the rounding of library functions.
    pub(crate) fn in_theory(op: Op, ty: Type, intervals: &Intervals, places: [usize; 3], operand: usize) -> Trend {
        let (base, power) = (intervals.ends[places[0]], intervals.ends[places[1]]);
        match (op, operand) {
            (Op::Exp | Op::Log, _) | (Op::Shl, 0) => Trend::Rising,
            (Op::Pow, 0) if base.0 >= 0.0 => Trend::proved(power.0 > 0.0, power.1 < 0.0),
            _ => Trend::of(op, ty, intervals, places, operand),
        }
    }

    /// As [`Trend::within`], for the operands at some places of the intervals.
    pub(crate) fn of(op: Op, ty: Type, intervals: &Intervals, places: [usize; 3], operand: usize) -> Trend {
        let ends = places.map(|place| intervals.ends[place]);
        Trend::within(op, ty, ends, |a, b| intervals.are_exact(places[a], places[b]), operand)
    }

    /// That of an op which neither wraps nor overflows, while its operands lie within these ends. `are_exact` says
    /// whether the ends of two of them have not been rounded.
    pub fn within(
        op: Op,
        ty: Type,
        ends: [(f64, f64); 3],
        are_exact: impl Fn(usize, usize) -> bool,
        operand: usize,
    ) -> Trend {
        let by_sign = |(lo, hi): (f64, f64)| Trend::proved(lo >= 0.0, hi <= 0.0);
        let is_below = |a: usize, b: usize| are_exact(a, b) && ends[a].1 <= ends[b].0;
        let by_order = |a: usize, b: usize| Trend::proved(is_below(a, b), is_below(b, a));
        match (op, operand) {
            (Op::Add | Op::Min | Op::Max | Op::Cast | Op::Sqrt, _) => Trend::Rising,
            (Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Single, _) => Trend::Rising,
            (Op::Sub | Op::Unscale | Op::Shr, 0) => Trend::Rising,
            (Op::Sub | Op::Neg | Op::Not, _) => Trend::Falling,
            (Op::Lt | Op::Le | Op::LtNear | Op::LeNear, 0) => Trend::Falling,
            (Op::Lt | Op::Le | Op::LtNear | Op::LeNear, _) => Trend::Rising,
            (Op::And | Op::Or, _) if ty == Type::Bool => Trend::Rising,
            (Op::Mul, _) => by_sign(ends[1 - operand]),
            (Op::Abs, _) => by_sign(ends[0]),
            (Op::Div, 0) if ends[1].0 > 0.0 => Trend::Rising,
            (Op::Div, 1) if ends[1].0 > 0.0 && ends[0].0 >= 0.0 => Trend::Falling,
            (Op::Div, 1) if ends[1].0 > 0.0 && ends[0].1 <= 0.0 => Trend::Rising,
            // Integers that can meet only at their ends are equal when one is as high, and the other as low, as can be.
            (Op::Eq, _) if ty.is_int() => by_order(operand, 1 - operand),
            (Op::Select, 0) => by_order(2, 1),
            (Op::Select, _) => Trend::Rising,
            (Op::Div | Op::Eq | Op::Unscale | Op::Rem | Op::Modulo, _) => Trend::Unknown,
            (Op::And | Op::Or | Op::Xor | Op::Shl | Op::Shr | Op::Bitcast, _) => Trend::Unknown,
            (Op::Popcount | Op::LeadingZeros | Op::TrailingZeros, _) => Trend::Unknown,
            // Even those that rise in theory are not rounded correctly, and so may dip.
            (Op::Exp | Op::Log | Op::Pow | Op::Sin | Op::Cos | Op::Tan | Op::Atan2, _) => Trend::Unknown,
        }
    }
}
