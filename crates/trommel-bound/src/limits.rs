//! What a result must meet, as inequalities on the steps where narrowing has left it.

use trommel_ir::{Op, Type};

use crate::gap::Gap;
use crate::intervals::Intervals;
use crate::relaxation::{is_product, taken_branch};
use crate::tape::{LEAST_MODERATE, Source, Tape};
use crate::trend::Trend;

/// The share of a limit's size by which it is eased, for the rounding of its own terms.
const TOLERANCE: f64 = 1e-11;

/// A weighted sum of steps, or of their logarithms, plus an offset. It is at least zero for every result that matters,
/// and spans about 1 over the region.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limit {
    pub terms: [(usize, f64); 2],
    pub offset: f64,
    pub is_logarithm: bool,
}

impl Limit {
    fn linear(intervals: &Intervals, terms: [(usize, f64); 2], offset: f64) -> Option<Limit> {
        let span: f64 = terms.iter().map(|&(step, weight)| weight.abs() * intervals.loose_width(step)).sum();
        let size: f64 = terms.iter().map(|&(step, weight)| weight.abs() * intervals.magnitude(step)).sum();
        (span.is_finite() && span > LEAST_MODERATE).then(|| Limit {
            terms: terms.map(|(step, weight)| (step, weight / span)),
            offset: (offset + TOLERANCE * size) / span,
            is_logarithm: false,
        })
    }

    /// That a step is at least its low end if `sign` is 1, or at most its high end if it is -1.
    fn on_end(tape: &Tape<'_>, intervals: &Intervals, step: usize, sign: f64) -> Option<Limit> {
        let end = if sign > 0.0 { intervals.ends[step].0 } else { intervals.ends[step].1 };
        if !intervals.is_regular[step] {
            return None;
        }
        if sign > 0.0 && end > LEAST_MODERATE && is_product(tape, intervals, step) {
            return Some(Limit { terms: [(step, 1.0), (step, 0.0)], offset: -end.ln(), is_logarithm: true });
        }
        Limit::linear(intervals, [(step, sign), (step, 0.0)], -sign * end)
    }

    /// That the better the score, the further some step lies from one of its ends. The step is the earliest of which the
    /// score is a monotone function, so `sqrt(a * b) + 1` is bounded as the product that it is.
    pub fn aim(tape: &Tape<'_>, intervals: &Intervals) -> Option<Limit> {
        let (mut place, order) = tape.score?;
        let mut sign = order.sign();
        while let Some((operand, factor)) = lone_operand(tape, intervals, place) {
            (place, sign) = (operand, sign * factor);
        }
        Limit::on_end(tape, intervals, place, sign)
    }

    /// The ends that an aim's step has if the aim is at most this.
    pub fn ends_within(self, most: f64) -> (f64, f64) {
        let weight = self.terms[0].1;
        let end = (most - self.offset) / weight;
        match (self.is_logarithm, weight > 0.0) {
            (true, _) => (f64::NEG_INFINITY, end.exp()),
            (false, true) => (f64::NEG_INFINITY, end),
            (false, false) => (end, f64::INFINITY),
        }
    }

    /// Its value where the steps have these.
    pub fn at(self, values: &[f64]) -> f64 {
        let term =
            |&(step, weight): &(usize, f64)| weight * if self.is_logarithm { values[step].ln() } else { values[step] };
        self.terms.iter().map(term).sum::<f64>() + self.offset
    }
}

/// The only operand of a step that varies, if the step is monotone in it, with -1 if they move oppositely.
fn lone_operand(tape: &Tape<'_>, intervals: &Intervals, place: usize) -> Option<(usize, f64)> {
    let step = &tape.steps[place];
    let Source::Apply(op, ty, places) = step.source else { return None };
    if let Some(taken) = taken_branch(step, intervals) {
        return Some((taken, 1.0));
    }
    let mut varying = (0..op.arity()).filter(|&operand| intervals.loose_width(places[operand]) != 0.0);
    let operand = varying.next().filter(|_| varying.next().is_none() && ty != Type::Bool && step.ty != Type::Bool)?;
    let trend =
        if intervals.is_regular[place] { Trend::in_theory(op, ty, intervals, places, operand) } else { Trend::Unknown };
    let factor = match trend {
        Trend::Rising => 1.0,
        Trend::Falling => -1.0,
        Trend::Unknown => return None,
    };
    intervals.is_regular[places[operand]].then_some((places[operand], factor))
}

/// Adds the limits of the steps that are still demanded, once the intervals have been handed back.
pub(crate) fn collect(tape: &Tape<'_>, intervals: &Intervals, limits: &mut Vec<Limit>) {
    let is_limited = |&place: &usize| intervals.is_demanded[place] && intervals.ends[place] != intervals.loose[place];
    for place in (0..tape.steps.len()).filter(is_limited) {
        let ((lo, hi), loose) = (intervals.ends[place], intervals.loose[place]);
        let sides = [(lo > loose.0).then_some((1.0, lo)), (hi < loose.1).then_some((-1.0, hi))].into_iter().flatten();
        match tape.steps[place].source {
            Source::Apply(op @ (Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear), ty, [a, b, _]) => {
                let gap = |op, sides| Gap::of(intervals, &[], (op, ty), sides, lo != 0.0);
                let gaps = if op == Op::Eq && lo != 0.0 {
                    [gap(Op::Le, [a, b]), gap(Op::Le, [b, a])]
                } else {
                    [gap(op, [a, b]), None]
                };
                let limit = |gap: Gap| Limit::linear(intervals, [(gap.upper, 1.0), (gap.lower, -1.0)], gap.offset);
                limits.extend(gaps.into_iter().flatten().filter_map(limit));
            }
            // A limit on a quotient is one on a difference, which has no error.
            Source::Apply(Op::Div, Type::F64, [a, b, _])
                if intervals.ends[b].0 > LEAST_MODERATE
                    && intervals.width(b) > 0.0
                    && !is_product(tape, intervals, a) =>
            {
                let limit = |(sign, end): (f64, f64)| {
                    Limit::linear(intervals, [(a, sign), (b, -sign * end)], LEAST_MODERATE * intervals.ends[b].1)
                };
                limits.extend(sides.filter_map(limit));
            }
            _ => limits.extend(sides.filter_map(|(sign, _)| Limit::on_end(tape, intervals, place, sign))),
        }
    }
}
