//! Ranges: constant ones, which are arrays, and those that only a loop or `in` can use.

use trommel_ir::{NodeId, Op, Type, Value};

use super::Compiler;
use super::values::{Array, DynamicRange, Kind, Progression, Scalar, Val};
use crate::diagnostic::Result;
use crate::syntax::ast::Comparison;

/// More turns than any loop may take.
pub(super) const ENDLESS: i128 = 1 << 31;

impl Progression {
    /// The least and the greatest term, or the first twice if there is none.
    pub(super) fn ends(self) -> (i128, i128) {
        let last = self.first + self.step * self.length.saturating_sub(1) as i128;
        (self.first.min(last), self.first.max(last))
    }
}

impl Compiler<'_> {
    /// An integer, or a constant decimal that is whole, such as `1e6`.
    pub(super) fn count_like(&mut self, scalar: Scalar) -> Result<Scalar> {
        if let (Kind::Decimal(scale), Some(value)) = (scalar.kind, self.known(scalar))
            && let Some(unit) = 10_i128.checked_pow(scale).filter(|unit| value.as_int() % unit == 0)
        {
            return Ok(self.whole(value.as_int() / unit));
        }
        self.integer(scalar)
    }

    /// `start..end` and `start..=end`
    pub(super) fn range_between(&mut self, start: Scalar, end: Scalar, inclusive: bool) -> Result<Val> {
        let ends = self.count_like(start).and_then(|start| Ok((start, self.count_like(end)?)));
        let (start, end) = ends.map_err(|complaint| complaint.help("for decimals, use `range(start, end, step)`"))?;
        let one = self.whole(1);
        self.range(start, end, one, inclusive)
    }

    pub(super) fn range(&mut self, start: Scalar, end: Scalar, step: Scalar, inclusive: bool) -> Result<Val> {
        let mut parts = [self.number(start)?, self.number(end)?, self.number(step)?];
        let mut kind = self.common_kind(&parts)?;
        if !kind.is_integer() {
            kind = self.unify(&mut parts)?;
        }
        let [start, end, step] = parts.map(|part| self.known(part).map(Value::as_int));
        if kind.is_float() || !kind.is_integer() && (start.is_none() || end.is_none()) {
            return Err(self.complaint("a range needs integers, or constant decimals"));
        }
        let step =
            step.filter(|&step| step != 0).ok_or_else(|| self.complaint("the step must be a constant other than 0"))?;
        let (Some(first), Some(end)) = (start, end) else {
            let (start, end) = self.unified(parts[0], parts[1])?;
            return Ok(Val::DynamicRange(DynamicRange { start, end, inclusive, step }));
        };
        let distance = end.checked_sub(first).and_then(|distance| distance.checked_mul(step.signum()));
        let distance = distance.and_then(|distance| distance.checked_add(inclusive.into()));
        let distance = distance.ok_or_else(|| self.complaint("this range is too long"))?;
        let length = (distance.max(0) as u128).div_ceil(step.unsigned_abs());
        let progression = self.retyped(Progression { kind, first, step, length }, kind)?;
        Ok(Val::Array(Array::Progression(progression)))
    }

    /// The same integers as another kind, which must hold them.
    pub(super) fn retyped(&self, progression: Progression, kind: Kind) -> Result<Progression> {
        if progression.length > 0 && !kind.ty().holds(progression.ends()) {
            return Err(self.complaint(format!("this range does not fit {kind}")));
        }
        Ok(Progression { kind, ..progression })
    }

    /// `start + step * count` in the type of `start`, for an unsigned count.
    fn stepped(&mut self, start: NodeId, step: i128, count: NodeId) -> NodeId {
        let count = self.graph.cast(count, self.graph.ty(start));
        let distance = self.graph.with_int(Op::Mul, count, step.abs());
        self.graph.binary(if step > 0 { Op::Add } else { Op::Sub }, start, distance)
    }

    pub(super) fn term(&mut self, progression: Progression, place: NodeId) -> Scalar {
        let last = (progression.length.saturating_sub(1) as i128).min(self.graph.ty(place).limits().1);
        let first = self.graph.int(progression.kind.ty(), progression.first);
        let place = self.graph.with_int(Op::Min, place, last);
        let node = self.stepped(first, progression.step, place);
        self.faultless(progression.kind, node)
    }

    /// A range of integers, constant or not.
    pub(super) fn as_dynamic_range(&mut self, value: &Val) -> Option<DynamicRange> {
        match *value {
            Val::DynamicRange(range) => Some(range),
            Val::Array(Array::Progression(progression)) if progression.kind.is_integer() => {
                let Progression { first, step, length, .. } = progression;
                let last = if length == 0 { first - step.signum() } else { first + step * (length - 1) as i128 };
                Some(DynamicRange { start: self.whole(first), end: self.whole(last), inclusive: true, step })
            }
            Val::Scalar(_) | Val::Array(_) | Val::Matrix(_) | Val::Keys(_) | Val::Subset(_) | Val::Written(..) => None,
        }
    }

    /// Whether `item` has not passed the end.
    fn is_before_end(&mut self, range: DynamicRange, item: Scalar) -> Result<Scalar> {
        let comparison = if range.inclusive { Comparison::AtMost } else { Comparison::Less };
        if range.step > 0 {
            self.compare(comparison, item, range.end)
        } else {
            self.compare(comparison, range.end, item)
        }
    }

    pub(super) fn range_contains(&mut self, range: DynamicRange, item: Scalar) -> Result<Scalar> {
        let item =
            self.integer(item).map_err(|complaint| complaint.help("for an interval, write `low <= x < high`"))?;
        let past_start = if range.step > 0 { Comparison::AtLeast } else { Comparison::AtMost };
        let started = self.compare(past_start, item, range.start)?;
        let unfinished = self.is_before_end(range, item)?;
        let step = self.whole(range.step.abs());
        // A whole number of steps from the start leaves the same remainder. Subtracting first could wrap.
        let (_, item_phase) = self.divide_down(item, step)?;
        let (_, start_phase) = self.divide_down(range.start, step)?;
        let between = self.apply(Op::And, started, unfinished);
        let in_step = self.compare(Comparison::Equal, item_phase, start_phase)?;
        Ok(self.apply(Op::And, between, in_step))
    }

    /// The number of items, as a `U32` that stops at [`ENDLESS`].
    pub(super) fn range_length(&mut self, range: DynamicRange) -> Result<Scalar> {
        let any = self.is_before_end(range, range.start)?;
        let (low, high) = if range.step > 0 { (range.start, range.end) } else { (range.end, range.start) };
        let longest = self.exact_ends(Op::Sub, high.node, low.node).map_or(ENDLESS, |ends| ends.1 / range.step.abs());
        // If there is any item, the distance is not negative, and so fits a `U64` whatever the kind.
        let low = self.graph.cast(low.node, Type::U64);
        let high = self.graph.cast(high.node, Type::U64);
        let distance = self.graph.binary(Op::Sub, high, low);
        let distance = self.graph.with_int(Op::Sub, distance, (!range.inclusive).into());
        let steps = self.graph.with_int(Op::Div, distance, range.step.abs().min(u64::MAX.into()));
        let steps = self.graph.with_int(Op::Min, steps, longest.clamp(0, ENDLESS - 1));
        let steps = self.graph.cast(steps, Type::U32);
        let length = self.graph.with_int(Op::Add, steps, 1);
        let zero = self.graph.word(0);
        Ok(any.with(Kind::U32, self.graph.select(any.node, length, zero)))
    }

    /// The item at a place below the length.
    pub(super) fn range_item(&mut self, range: DynamicRange, place: NodeId) -> Scalar {
        let node = self.stepped(range.start.node, range.step, place);
        // This changes no item. It gives them bounds that make them safe indices.
        let (lo, hi) = self.ends(range.end.node);
        let short = i128::from(!range.inclusive);
        let node = if range.step > 0 {
            self.graph.with_int(Op::Min, node, hi.saturating_sub(short))
        } else {
            self.graph.with_int(Op::Max, node, lo.saturating_add(short))
        };
        self.faultless(range.start.kind, node)
    }
}
