//! The verdict on a region, and the dropping of items that cannot be part of a result.

use trommel_ir::Value;
use trommel_space::{Region, ScoreOrder};

use crate::assignment::Assignment;
use crate::intervals::Intervals;
use crate::reference_point::{Gap, evaluate};
use crate::relaxation::{Relaxation, is_log_linear, taken_branch};
use crate::subproblem::Multiplier;
use crate::tape::{Source, Tape};
use crate::{Bound, Cutoff, Outlook, Subproblem, dominance};

/// The steps of all the linear bounds for one set of intervals. They take some tens of milliseconds, so that a huge
/// rule cannot hold a search up for long.
const MOST_STEPS_BOUNDED: usize = 1 << 20;

/// What a result must reach, in the units of the relaxation.
#[derive(Clone, Copy, Default)]
struct Aim {
    /// The weight of the score, or of its logarithm.
    weight: f64,
    is_logarithm: bool,
    least: f64,
}

pub(crate) struct Bounder<'a> {
    pub tape: &'a Tape<'a>,
    pub intervals: Intervals,
    pub relaxation: Relaxation,
    pub assignment: Assignment,
    /// How far the last linear bound was above what a result must reach.
    pub room: f64,
    values: Vec<f64>,
    corner: Vec<f64>,
}

impl Bound for Bounder<'_> {
    fn tighten(&mut self, subproblem: &mut Subproblem, cutoff: Option<&Cutoff>, attempts: usize) -> Outlook {
        let attempts = attempts.min(MOST_STEPS_BOUNDED / self.tape.steps.len().max(1)).max(1);
        loop {
            let before = subproblem.region.listed();
            if subproblem.region.domains.iter().any(|domain| domain.length() == 0) {
                return Outlook::Empty;
            }
            self.intervals.compute(self.tape, &subproblem.region);
            let (bar, beats_ties) = cutoff.map(|cutoff| cutoff.within(&subproblem.region)).unzip();
            let beats_ties = beats_ties == Some(true);
            let outlook = self.interval_outlook(bar, beats_ties);
            if outlook != Outlook::Open {
                return outlook;
            }
            let aim = self.aim(bar, beats_ties);
            self.start(subproblem);
            for attempt in 0..attempts {
                match self.bound(subproblem, aim, attempt) {
                    Some(true) => {}
                    Some(false) => return Outlook::Empty,
                    None => break,
                }
            }
            // The intervals are worth computing again only if the lists have lost a quarter of their items.
            if 4 * subproblem.region.listed() >= 3 * before {
                return Outlook::Open;
            }
        }
    }

    fn split(&mut self, subproblem: Subproblem) -> [Subproblem; 2] {
        self.branch(subproblem)
    }

    fn drop_dominated(&mut self, region: &mut Region, wanted: usize) {
        dominance::drop_dominated(self.tape, region, wanted);
    }
}

impl<'a> Bounder<'a> {
    pub fn new(tape: &'a Tape<'a>) -> Self {
        let (intervals, relaxation, assignment, values, corner) = Default::default();
        Bounder { tape, intervals, relaxation, assignment, room: f64::INFINITY, values, corner }
    }

    fn interval_outlook(&self, bar: Option<Value>, beats_ties: bool) -> Outlook {
        let mut truths = self.tape.conditions.iter().map(|&condition| self.intervals.truth(condition));
        if truths.clone().any(|truth| truth == Some(false)) {
            return Outlook::Empty;
        }
        let Some((score, order)) = self.tape.score else {
            return if !self.tape.may_stick && truths.all(|truth| truth.is_some()) {
                Outlook::Whole
            } else {
                Outlook::Open
            };
        };
        let best = order.best(self.intervals.exact[score]);
        let is_beaten = bar.is_some_and(|bar| order.surely_loses(best, bar, beats_ties));
        if is_beaten { Outlook::Empty } else { Outlook::Open }
    }

    fn aim(&self, bar: Option<Value>, beats_ties: bool) -> Aim {
        let Some((score, order)) = self.tape.score.filter(|(score, _)| self.intervals.is_regular[*score]) else {
            return Aim::default();
        };
        let (ty, (lo, hi)) = (self.tape.steps[score].ty, self.intervals.ends[score]);
        let sign = order.sign();
        let bar = bar.map(|bar| sign * bar.to_f64(ty) + if beats_ties && ty.is_int() { 1.0 } else { 0.0 });
        let (worst, _) = order.worse_and_better((lo, hi));
        let least = ScoreOrder::below_ties(bar.unwrap_or(f64::NEG_INFINITY).max(sign * worst));
        if sign > 0.0 && least > 1e-100 && self.is_product(score) {
            return Aim { weight: sign, is_logarithm: true, least: least.ln() };
        }
        // Either way the score's part is about 1, so multipliers carry over.
        let size = self.tape.steps[score].bounds.magnitude();
        let scale = if size.is_finite() { size } else { self.intervals.magnitude(score) }.max(1e-100).recip();
        Aim { weight: sign * scale, is_logarithm: false, least: least * scale }
    }

    /// Whether a step multiplies two factors that vary, perhaps behind constant ones.
    fn is_product(&self, mut step: usize) -> bool {
        loop {
            step = match self.tape.steps[step].source {
                _ if let Some(taken) = taken_branch(self.tape, &self.intervals, step) => taken,
                Source::Apply(_, _, [a, b, _]) if is_log_linear(self.tape, &self.intervals, step, 1.0) => {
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

    fn start(&self, subproblem: &mut Subproblem) {
        if subproblem.means.is_empty() {
            let middle = |step: usize| self.intervals.ends[step].0.midpoint(self.intervals.ends[step].1);
            subproblem.means = self.tape.features.iter().map(|feature| middle(feature.step)).collect();
            subproblem.multipliers = vec![Multiplier::default(); self.tape.conditions.len()];
        }
    }

    /// The gap of a condition that is open, and that is not one between two integers that must differ.
    fn gap(&self, condition: usize) -> Option<Gap> {
        let (step, truth) = match self.tape.steps[condition].source {
            _ if self.intervals.truth(condition).is_some() => return None,
            Source::Apply(trommel_ir::Op::Not, _, [opposite, ..]) => (opposite, false),
            _ => (condition, true),
        };
        let Source::Apply(op, ty, [a, b, _]) = self.tape.steps[step].source else { return None };
        Gap::of(&self.intervals, &self.values, (op, ty), [a, b], truth)
    }

    /// Makes one linear bound and narrows the region by it. It says whether anything is left, if it finds a bound.
    fn bound(&mut self, subproblem: &mut Subproblem, aim: Aim, attempt: usize) -> Option<bool> {
        let tape = self.tape;
        evaluate(tape, &self.intervals, &subproblem.means, &mut self.values);
        self.relaxation.clear(tape.steps.len());
        if let Some((score, _)) = tape.score {
            if aim.is_logarithm {
                self.relaxation.add_log(score, aim.weight)
            } else {
                self.relaxation.weights[score] = aim.weight
            }
        }
        let gaps: Vec<_> = tape.conditions.iter().map(|&condition| self.gap(condition)).collect();
        for (gap, multiplier) in gaps.iter().zip(&mut subproblem.multipliers) {
            let Some(gap) = *gap else { continue };
            let (lo, hi) = gap.ends(&self.intervals);
            if aim.weight == 0.0 && multiplier.change == 0.0 {
                multiplier.price = (hi - lo).recip();
            }
            self.relaxation.add_gap(gap, multiplier.price);
        }
        self.relaxation.reduce(tape, &self.intervals, &self.values);
        let total = self.assignment.solve(tape, &subproblem.region, &self.relaxation.weights);
        self.room = f64::INFINITY;
        if !self.relaxation.constant.is_finite() || total.is_nan() || total == f64::INFINITY {
            return None;
        }
        let bound = self.relaxation.constant + total;
        self.room = bound - aim.least;
        if aim.weight != 0.0 {
            subproblem.promise =
                subproblem.promise.min(if aim.is_logarithm { bound.exp() } else { bound / aim.weight.abs() });
        }
        if self.room < 0.0 || !self.assignment.narrow(&mut subproblem.region, self.room) {
            return Some(false);
        }
        self.learn(subproblem, &gaps, attempt);
        (aim.weight != 0.0 || gaps.iter().flatten().count() > 1).then_some(true)
    }

    /// Moves the reference point toward the best corner, and each multiplier by whether that corner meets its condition.
    fn learn(&mut self, subproblem: &mut Subproblem, gaps: &[Option<Gap>], attempt: usize) {
        self.corner.clear();
        self.corner.extend(self.tape.features.iter().map(|feature| feature.at(self.assignment.best[feature.slot])));
        let share = 1.0 / (attempt as f64 + 3.0);
        subproblem.means.iter_mut().zip(&self.corner).for_each(|(mean, corner)| *mean += share * (corner - *mean));
        if gaps.iter().any(Option::is_some) {
            evaluate(self.tape, &self.intervals, &self.corner, &mut self.values);
        }
        for (gap, multiplier) in gaps.iter().zip(&mut subproblem.multipliers) {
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
