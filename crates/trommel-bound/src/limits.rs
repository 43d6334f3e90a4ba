//! What a result must meet, as inequalities on the steps where narrowing has left it.

use trommel_ir::{Op, Type};

use crate::gap::Gap;
use crate::intervals::Intervals;
use crate::relaxation::{is_product, taken_branch};
use crate::tape::{LEAST_MODERATE, Source, Tape};
use crate::trend::Trend;

/// The share of a limit's size by which it is eased, for the rounding of its own terms.
const TOLERANCE: f64 = 1e-11;
/// Over a wider ratio of its ends, the chord of a logarithm is no closer than planes through the product are.
const WIDEST_CHORD: f64 = 4.0;

/// A weighted sum of two steps, or of a logarithm and a step, plus an offset. It is at least zero for every result that matters,
/// and spans about 1 over the region.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limit {
    pub terms: [(usize, f64); 2],
    pub offset: f64,
    /// Whether the first term is a logarithm.
    pub is_logarithm: bool,
    pub net: Option<Net>,
}

/// An aim on a product less a cost: that the product reaches the least score plus the cost. In logarithms the product has
/// close tangents, and the other side is replaced by its chord over the range of the cost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Net {
    step: usize,
    least: f64,
    greatest_cost: f64,
    /// About how far the chord can lie below the logarithm.
    pub error: f64,
}

impl Limit {
    fn linear(intervals: &Intervals, terms: [(usize, f64); 2], offset: f64) -> Option<Limit> {
        let span: f64 = terms.iter().map(|&(step, weight)| weight.abs() * intervals.loose_width(step)).sum();
        let size: f64 = terms.iter().map(|&(step, weight)| weight.abs() * intervals.magnitude(step)).sum();
        (span.is_finite() && span > LEAST_MODERATE).then(|| Limit {
            terms: terms.map(|(step, weight)| (step, weight / span)),
            offset: (offset + TOLERANCE * size) / span,
            is_logarithm: false,
            net: None,
        })
    }

    /// That a step is at least its low end if `sign` is 1, or at most its high end if it is -1.
    fn on_end(tape: &Tape<'_>, intervals: &Intervals, step: usize, sign: f64) -> Option<Limit> {
        let end = if sign > 0.0 { intervals.ends[step].0 } else { intervals.ends[step].1 };
        if !intervals.is_regular[step] {
            return None;
        }
        if sign > 0.0 && end > LEAST_MODERATE && is_product(tape, intervals, step) {
            return Some(Limit { terms: [(step, 1.0), (step, 0.0)], offset: -end.ln(), is_logarithm: true, net: None });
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
        (sign > 0.0)
            .then(|| Limit::on_net(tape, intervals, place))
            .flatten()
            .or_else(|| Limit::on_end(tape, intervals, place, sign))
    }

    /// That a product, less or plus another step, is at least its low end.
    fn on_net(tape: &Tape<'_>, intervals: &Intervals, step: usize) -> Option<Limit> {
        let Source::Apply(op @ (Op::Add | Op::Sub), _, [a, b, _]) = tape.steps[step].source else { return None };
        let are_regular = [step, a, b].iter().all(|&it| intervals.is_regular[it] && intervals.width(it).is_finite());
        // The cost is the other step times this sign.
        let (product, other, sign) = match (op, is_product(tape, intervals, a), is_product(tape, intervals, b)) {
            (Op::Sub, true, false) => (a, b, 1.0),
            (Op::Add, true, false) => (a, b, -1.0),
            (Op::Add, false, true) => (b, a, -1.0),
            _ => return None,
        };
        let (lo, hi) = intervals.ends[other];
        let (least_cost, greatest_cost) = if sign > 0.0 { (lo, hi) } else { (-hi, -lo) };
        let least = intervals.ends[step].0 - TOLERANCE * (intervals.magnitude(product) + intervals.magnitude(other));
        let (low, high) = (least + least_cost, least + greatest_cost);
        if !(are_regular && low > LEAST_MODERATE && low < high && high < WIDEST_CHORD * low) {
            return None;
        }
        let rise = ((high - low) / low).ln_1p();
        let slope = rise / (high - low);
        Some(Limit {
            terms: [(product, 1.0), (other, -sign * slope)],
            offset: slope * least_cost - low.ln(),
            is_logarithm: true,
            net: Some(Net { step, least, greatest_cost, error: rise * rise / 8.0 }),
        })
    }

    /// The step that an aim bounds.
    pub fn aimed_step(self) -> usize {
        self.net.map_or(self.terms[0].0, |net| net.step)
    }

    /// Whether an aim says all that another limit does.
    pub fn covers(self, other: Limit) -> bool {
        let is_same_end = other.terms[0].0 == self.aimed_step() && other.terms[0].1 > 0.0 && other.terms[1].1 == 0.0;
        self == other || self.net.is_some() && is_same_end
    }

    /// The ends that an aim's step has if the aim is at most this.
    pub fn ends_within(self, most: f64) -> (f64, f64) {
        if let Some(Net { least, greatest_cost, .. }) = self.net {
            let gain = most.max(0.0).exp_m1() * (least + greatest_cost);
            return (f64::NEG_INFINITY, least + gain + TOLERANCE * (gain + greatest_cost.abs()));
        }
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
        let [(first, weight), (second, other_weight)] = self.terms;
        let own = if self.is_logarithm { values[first].ln() } else { values[first] };
        weight * own + other_weight * values[second] + self.offset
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
