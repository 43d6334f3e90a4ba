//! The outlook of a region, and the dropping of items that cannot be part of a result.
//!
//! Intervals come first. If they leave the region open, each *attempt* makes one linear bound on the score plus the
//! priced gaps of the conditions, finds the corner of the region at which that is greatest, drops the items that fall
//! too far short of it, and tunes the reference point and the multipliers for the next attempt.

use trommel_ir::{Op, Value};
use trommel_space::{Region, ScoreOrder};

use crate::assignment::Assignment;
use crate::gap::Gap;
use crate::intervals::Intervals;
use crate::multiplier::Multiplier;
use crate::reference_point::evaluate;
use crate::relaxation::{Relaxation, is_product};
use crate::tape::{LEAST_MODERATE, Source, Tape};
use crate::{Bound, Cutoff, Outlook, Subproblem, dominance};

/// The steps of all the linear bounds for one set of intervals. They take some tens of milliseconds, so that a huge
/// rule cannot hold a search up for long.
const MOST_STEPS_BOUNDED: usize = 1 << 20;
/// The reference point is the running mean of the best corners, in which the point that it started from counts as this
/// many. With fewer, the first corner would undo what the enclosing region has learnt.
const START_WEIGHT: f64 = 2.0;

/// What a result must reach, in the units of the relaxation.
#[derive(Clone, Copy, Default)]
struct Aim {
    /// The weight of the score, or of its logarithm. It is zero if only the conditions can rule anything out.
    weight: f64,
    is_logarithm: bool,
    least: f64,
}

/// How an attempt ended.
enum Attempt {
    /// Nothing is left of the region.
    Emptied,
    /// Another may give a closer bound.
    Improvable,
    /// Another would be no better.
    Final,
}

pub(crate) struct Bounder<'a> {
    pub tape: &'a Tape<'a>,
    pub intervals: Intervals,
    pub relaxation: Relaxation,
    pub assignment: Assignment,
    /// How far the last linear bound was above what a result must reach.
    pub room: f64,
    /// The value of each step at the reference point, or at the best corner.
    values: Vec<f64>,
    /// The value of each feature at the best corner.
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
            let (bar, ties_lose) = cutoff.map(|cutoff| cutoff.within(&subproblem.region)).unzip();
            let ties_lose = ties_lose == Some(true);
            let outlook = self.interval_outlook(bar, ties_lose);
            if outlook != Outlook::Open {
                return outlook;
            }
            let aim = self.aim(bar, ties_lose);
            if subproblem.is_cold() {
                self.start(subproblem);
            }
            for number in 0..attempts {
                match self.attempt(subproblem, aim, number) {
                    Attempt::Emptied => return Outlook::Empty,
                    Attempt::Improvable => {}
                    Attempt::Final => break,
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
        Bounder {
            tape,
            intervals: Intervals::default(),
            relaxation: Relaxation::default(),
            assignment: Assignment::default(),
            room: f64::INFINITY,
            values: Vec::new(),
            corner: Vec::new(),
        }
    }

    fn interval_outlook(&self, bar: Option<Value>, ties_lose: bool) -> Outlook {
        let mut truths = self.tape.conditions.iter().map(|&condition| self.intervals.truth(condition));
        if truths.clone().any(|truth| truth == Some(false)) {
            return Outlook::Empty;
        }
        let Some((score, order)) = self.tape.score else {
            let all_pass = !self.tape.may_stick && truths.all(|truth| truth.is_some());
            return if all_pass { Outlook::Whole } else { Outlook::Open };
        };
        let best = order.best(self.intervals.exact[score]);
        let is_beaten = bar.is_some_and(|bar| order.surely_loses(best, bar, ties_lose));
        if is_beaten { Outlook::Empty } else { Outlook::Open }
    }

    fn aim(&self, bar: Option<Value>, ties_lose: bool) -> Aim {
        let Some((score, order)) = self.tape.score.filter(|(score, _)| self.intervals.is_regular[*score]) else {
            return Aim::default();
        };
        let ty = self.tape.steps[score].ty;
        let sign = order.sign();
        // An integer that must beat the bar beats it by one at least.
        let lead = if ties_lose && ty.is_int() { 1.0 } else { 0.0 };
        let bar = bar.map_or(f64::NEG_INFINITY, |bar| sign * bar.to_f64(ty) + lead);
        // Even without a bar, a bound below the worst score shows that no candidate meets the conditions.
        let (worst, _) = order.worse_and_better(self.intervals.ends[score]);
        let least = ScoreOrder::below_ties(bar.max(sign * worst));
        if sign > 0.0 && least > LEAST_MODERATE && is_product(self.tape, &self.intervals, score) {
            return Aim { weight: sign, is_logarithm: true, least: least.ln() };
        }
        // Either way the score's part is about 1, so multipliers carry over.
        let overall = self.tape.steps[score].bounds.magnitude();
        let size = if overall.is_finite() { overall } else { self.intervals.magnitude(score) };
        let scale = size.max(LEAST_MODERATE).recip();
        Aim { weight: sign * scale, is_logarithm: false, least: least * scale }
    }

    /// Puts the reference point in the middle of the region, and the prices at zero.
    fn start(&self, subproblem: &mut Subproblem) {
        let middle = |step: usize| self.intervals.ends[step].0.midpoint(self.intervals.ends[step].1);
        subproblem.reference_point = self.tape.features.iter().map(|feature| middle(feature.step)).collect();
        subproblem.multipliers = vec![Multiplier::default(); self.tape.conditions.len()];
    }

    /// The gap of a condition that the intervals leave open, if it has one.
    fn gap(&self, condition: usize) -> Option<Gap> {
        if self.intervals.truth(condition).is_some() {
            return None;
        }
        let (step, truth) = if let Source::Apply(Op::Not, _, [opposite, ..]) = self.tape.steps[condition].source {
            (opposite, false)
        } else {
            (condition, true)
        };
        let Source::Apply(op, ty, [a, b, _]) = self.tape.steps[step].source else { return None };
        Gap::of(&self.intervals, &self.values, (op, ty), [a, b], truth)
    }

    /// Makes one linear bound and narrows the region by it.
    fn attempt(&mut self, subproblem: &mut Subproblem, aim: Aim, number: usize) -> Attempt {
        let tape = self.tape;
        evaluate(tape, &self.intervals, &subproblem.reference_point, &mut self.values);
        let gaps: Vec<_> = tape.conditions.iter().map(|&condition| self.gap(condition)).collect();
        self.relax(aim, &gaps, &mut subproblem.multipliers);
        let total = self.assignment.solve(tape, &subproblem.region, &self.relaxation.weights);
        if !self.relaxation.constant.is_finite() || total.is_nan() || total == f64::INFINITY {
            self.room = f64::INFINITY;
            return Attempt::Final;
        }
        let bound = self.relaxation.constant + total;
        self.room = bound - aim.least;
        if aim.weight != 0.0 {
            let merit = if aim.is_logarithm { bound.exp() } else { bound / aim.weight.abs() };
            subproblem.promise = subproblem.promise.min(merit);
        }
        if self.room < 0.0 || !self.assignment.narrow(&mut subproblem.region, self.room) {
            return Attempt::Emptied;
        }
        self.learn(subproblem, &gaps, number);
        // The price of a lone gap only scales the bound.
        let has_trade_off = aim.weight != 0.0 || gaps.iter().flatten().count() > 1;
        if has_trade_off { Attempt::Improvable } else { Attempt::Final }
    }

    /// Bounds the Lagrangian: the score, plus each gap times its price.
    fn relax(&mut self, aim: Aim, gaps: &[Option<Gap>], multipliers: &mut [Multiplier]) {
        self.relaxation.clear(self.tape.steps.len());
        match self.tape.score {
            Some((score, _)) if aim.is_logarithm => self.relaxation.add_log(score, aim.weight),
            Some((score, _)) => self.relaxation.weights[score] = aim.weight,
            None => {}
        }
        for (gap, multiplier) in gaps.iter().zip(multipliers) {
            let Some(gap) = *gap else { continue };
            // Without a score, prices of zero would bound nothing. So each gap starts with a range of 1.
            if aim.weight == 0.0 && multiplier.is_untuned() {
                let (lo, hi) = gap.ends(&self.intervals);
                multiplier.price = (hi - lo).recip();
            }
            self.relaxation.add_gap(gap, multiplier.price);
        }
        self.relaxation.reduce(self.tape, &self.intervals, &self.values);
    }

    /// Moves the reference point toward the best corner, as the Frank-Wolfe method does, and each multiplier by whether
    /// that corner meets its condition.
    fn learn(&mut self, subproblem: &mut Subproblem, gaps: &[Option<Gap>], attempt: usize) {
        self.corner.clear();
        self.corner.extend(self.tape.features.iter().map(|feature| feature.at(self.assignment.best[feature.slot])));
        let share = 1.0 / (attempt as f64 + (START_WEIGHT + 1.0));
        for (mean, corner) in subproblem.reference_point.iter_mut().zip(&self.corner) {
            *mean += share * (corner - *mean);
        }
        if gaps.iter().any(Option::is_some) {
            evaluate(self.tape, &self.intervals, &self.corner, &mut self.values);
        }
        for (gap, multiplier) in gaps.iter().zip(&mut subproblem.multipliers) {
            let Some(gap) = gap else { continue };
            let (lo, hi) = gap.ends(&self.intervals);
            multiplier.tune(gap.at(&self.values), hi - lo, attempt == 0);
        }
    }
}
