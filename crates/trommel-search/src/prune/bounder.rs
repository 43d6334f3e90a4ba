//! The verdict on a region, and the dropping of items that cannot be part of a result.

use trommel_ir::{Bounds, Value};

use super::assignment::Assignment;
use super::intervals::Intervals;
use super::reference_point::{Gap, evaluate};
use super::region::{Multiplier, Region};
use super::relaxation::{Relaxation, is_log_linear, taken_branch};
use super::rule::{Rule, Source};

/// The steps of all the linear bounds for one set of intervals. They take some tens of milliseconds, so that a huge
/// rule cannot hold a search up for long.
const MOST_STEPS_BOUNDED: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// It has no result that matters.
    Empty,
    /// Every candidate that is left in it is a result. This is never said in a ranked search.
    Whole,
    Open,
}

/// The score and the positions of the bar.
pub(super) type Hurdle = (Value, Vec<u64>);

/// What a result must reach, in the units of the relaxation.
#[derive(Clone, Copy, Default)]
struct Aim {
    /// The weight of the score, or of its logarithm.
    weight: f64,
    is_logarithm: bool,
    least: f64,
}

pub(super) struct Bounder<'a> {
    pub rule: &'a Rule<'a>,
    pub intervals: Intervals,
    pub relaxation: Relaxation,
    pub assignment: Assignment,
    /// How far the last linear bound was above what a result must reach.
    pub room: f64,
    values: Vec<f64>,
    corner: Vec<f64>,
}

impl<'a> Bounder<'a> {
    pub fn new(rule: &'a Rule<'a>) -> Self {
        let (intervals, relaxation, assignment, values, corner) = Default::default();
        Bounder { rule, intervals, relaxation, assignment, room: f64::INFINITY, values, corner }
    }

    /// Judges a region and narrows it, with this many linear bounds for each set of intervals.
    pub fn tighten(&mut self, region: &mut Region, hurdle: Option<&Hurdle>, attempts: usize) -> Verdict {
        let attempts = attempts.min(MOST_STEPS_BOUNDED / self.rule.steps.len().max(1)).max(1);
        loop {
            let before = region.listed();
            if region.domains.iter().any(|domain| domain.length() == 0) {
                return Verdict::Empty;
            }
            self.intervals.compute(self.rule, region);
            let beats_ties = hurdle.is_some_and(|hurdle| region.lies_after(&hurdle.1));
            let verdict = self.interval_verdict(hurdle.map(|hurdle| hurdle.0), beats_ties);
            if verdict != Verdict::Open {
                return verdict;
            }
            let aim = self.aim(hurdle.map(|hurdle| hurdle.0), beats_ties);
            self.start(region);
            for attempt in 0..attempts {
                match self.bound(region, aim, attempt) {
                    Some(true) => {}
                    Some(false) => return Verdict::Empty,
                    None => break,
                }
            }
            if 4 * region.listed() >= 3 * before {
                return Verdict::Open;
            }
        }
    }

    fn interval_verdict(&self, bar: Option<Value>, beats_ties: bool) -> Verdict {
        let mut truths = self.rule.conditions.iter().map(|&condition| self.intervals.truth(condition));
        if truths.clone().any(|truth| truth == Some(false)) {
            return Verdict::Empty;
        }
        let Some((score, sign)) = self.rule.score else {
            return if !self.rule.may_stick && truths.all(|truth| truth.is_some()) {
                Verdict::Whole
            } else {
                Verdict::Open
            };
        };
        let is_beaten = bar.is_some_and(|bar| match self.intervals.exact[score] {
            Bounds::Int { lo, hi } => {
                let order = if sign > 0.0 { hi.cmp(&bar.as_int()) } else { bar.as_int().cmp(&lo) };
                order.is_lt() || order.is_eq() && beats_ties
            }
            // Scores within twelve digits of the bar tie with it.
            Bounds::Float { lo, hi, .. } => {
                let (best, bar) = (if sign > 0.0 { hi } else { -lo }, sign * bar.as_float());
                best < bar - 1e-10 * bar.abs() || best <= bar && beats_ties
            }
        });
        if is_beaten { Verdict::Empty } else { Verdict::Open }
    }

    fn aim(&self, bar: Option<Value>, beats_ties: bool) -> Aim {
        let Some((score, sign)) = self.rule.score.filter(|(score, _)| self.intervals.is_regular[*score]) else {
            return Aim::default();
        };
        let (ty, (lo, hi)) = (self.rule.steps[score].ty, self.intervals.ends[score]);
        let bar = bar.map(|bar| sign * bar.to_f64(ty) + if beats_ties && ty.is_int() { 1.0 } else { 0.0 });
        let least = bar.unwrap_or(f64::NEG_INFINITY).max(if sign > 0.0 { lo } else { -hi });
        let least = least - 1e-10 * least.abs();
        if sign > 0.0 && least > 1e-100 && self.is_product(score) {
            return Aim { weight: sign, is_logarithm: true, least: least.ln() };
        }
        // Either way the score's part is about 1, so multipliers carry over.
        let size = self.rule.steps[score].bounds.magnitude();
        let scale = if size.is_finite() { size } else { self.intervals.magnitude(score) }.max(1e-100).recip();
        Aim { weight: sign * scale, is_logarithm: false, least: least * scale }
    }

    /// Whether a step multiplies two factors that vary, perhaps behind constant ones.
    fn is_product(&self, mut step: usize) -> bool {
        loop {
            step = match self.rule.steps[step].source {
                _ if let Some(taken) = taken_branch(self.rule, &self.intervals, step) => taken,
                Source::Apply(_, _, [a, b, _]) if is_log_linear(self.rule, &self.intervals, step, 1.0) => {
                    match [a, b].map(|operand| self.intervals.width(operand) > 0.0) {
                        [true, true] if a != b => return true,
                        [varies, _] => {
                            if varies {
                                a
                            } else {
                                b
                            }
                        }
                    }
                }
                _ => return false,
            };
        }
    }

    fn start(&self, region: &mut Region) {
        if region.means.is_empty() {
            let middle = |step: usize| self.intervals.ends[step].0.midpoint(self.intervals.ends[step].1);
            region.means = self.rule.features.iter().map(|feature| middle(feature.step)).collect();
            region.multipliers = vec![Multiplier::default(); self.rule.conditions.len()];
        }
    }

    /// The gap of a condition that is open, and that is not one between two integers that must differ.
    fn gap(&self, condition: usize) -> Option<Gap> {
        let (step, truth) = match self.rule.steps[condition].source {
            _ if self.intervals.truth(condition).is_some() => return None,
            Source::Apply(trommel_ir::Op::Not, _, [opposite, ..]) => (opposite, false),
            _ => (condition, true),
        };
        let Source::Apply(op, ty, [a, b, _]) = self.rule.steps[step].source else { return None };
        Gap::of(&self.intervals, &self.values, (op, ty), [a, b], truth)
    }

    /// Makes one linear bound and narrows the region by it. It says whether anything is left, if it finds a bound.
    fn bound(&mut self, region: &mut Region, aim: Aim, attempt: usize) -> Option<bool> {
        let rule = self.rule;
        evaluate(rule, &self.intervals, &region.means, &mut self.values);
        self.relaxation.clear(rule.steps.len());
        if let Some((score, _)) = rule.score {
            if aim.is_logarithm {
                self.relaxation.add_log(score, aim.weight)
            } else {
                self.relaxation.weights[score] = aim.weight
            }
        }
        let gaps: Vec<_> = rule.conditions.iter().map(|&condition| self.gap(condition)).collect();
        for (gap, multiplier) in gaps.iter().zip(&mut region.multipliers) {
            let Some(gap) = *gap else { continue };
            let (lo, hi) = gap.ends(&self.intervals);
            if aim.weight == 0.0 && multiplier.change == 0.0 {
                multiplier.price = (hi - lo).recip();
            }
            self.relaxation.add_gap(gap, multiplier.price);
        }
        self.relaxation.reduce(rule, &self.intervals, &self.values);
        let total = self.assignment.solve(rule, region, &self.relaxation.weights);
        self.room = f64::INFINITY;
        if !self.relaxation.constant.is_finite() || total.is_nan() || total == f64::INFINITY {
            return None;
        }
        let bound = self.relaxation.constant + total;
        self.room = bound - aim.least;
        if aim.weight != 0.0 {
            region.promise = region.promise.min(if aim.is_logarithm { bound.exp() } else { bound / aim.weight.abs() });
        }
        if self.room < 0.0 || !self.assignment.narrow(region, self.room) {
            return Some(false);
        }
        self.learn(region, &gaps, attempt);
        (aim.weight != 0.0 || gaps.iter().flatten().count() > 1).then_some(true)
    }

    /// Moves the reference point toward the best corner, and each multiplier by whether that corner meets its condition.
    fn learn(&mut self, region: &mut Region, gaps: &[Option<Gap>], attempt: usize) {
        self.corner.clear();
        self.corner.extend(self.rule.features.iter().map(|feature| feature.at(self.assignment.best[feature.slot])));
        let share = 1.0 / (attempt as f64 + 3.0);
        region.means.iter_mut().zip(&self.corner).for_each(|(mean, corner)| *mean += share * (corner - *mean));
        if gaps.iter().any(Option::is_some) {
            evaluate(self.rule, &self.intervals, &self.corner, &mut self.values);
        }
        for (gap, multiplier) in gaps.iter().zip(&mut region.multipliers) {
            let Some(gap) = gap else { continue };
            let ((lo, hi), excess) = (gap.ends(&self.intervals), gap.at(&self.values));
            let direction = if excess < 0.0 { 1.0 } else { -1.0 };
            // Steps grow while they keep their direction, and halve when they turn.
            let size = match multiplier.change.abs() {
                0.0 => 0.1 / (hi - lo),
                size if attempt == 0 => size.max(0.1 * multiplier.price + 0.005 / (hi - lo)),
                size if excess.abs() < 1e-6 * (hi - lo) || direction < 0.0 && multiplier.price == 0.0 => {
                    multiplier.change = size.copysign(multiplier.change);
                    continue;
                }
                size if multiplier.change * direction > 0.0 => 1.3 * size,
                size => 0.5 * size,
            };
            *multiplier =
                Multiplier { price: (multiplier.price + direction * size).max(0.0), change: direction * size };
        }
    }
}
