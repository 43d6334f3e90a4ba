//! How errors pass through products, reciprocals, extremes and selects.

use trommel_ir::{Op, Type};

use super::estimate::{Estimate, LIMIT, ROUNDING, SECOND_ORDER, Slack, TINY, UPWARD, widened};
use super::{Lowering, Truth};

/// WGSL allows a quotient to be off by 2.5 units in the last place.
const DIVISION_ROUNDING: f64 = 4.0 * ROUNDING;
/// More than `1 / (1 - e)` for the greatest `e` that raises no doubt: a quarter, plus the relative error.
const NEAR_POLE: f64 = 1.4;
/// A reciprocal is tame if its divisor spans at most this factor. An error sized for its greatest value then costs its
/// least six bits.
const TAME_DIVISOR_SPREAD: f64 = 64.0;

impl Lowering<'_> {
    /// Adds `factor * slack * |estimate|` to an error.
    fn add_scaled_share(&mut self, total: &mut Slack, slack: &Slack, factor: f64, estimate: &Estimate) {
        if estimate.is_tame {
            return total.add(slack, factor * estimate.magnitude());
        }
        self.add_share(total, factor * slack.fixed, estimate);
        if !slack.varying.is_empty() {
            let varying = Slack { fixed: 0.0, varying: slack.varying.clone() };
            let error = self.slack_node(&varying);
            let size = self.out.unary(Op::Abs, estimate.node);
            let scaled = self.out.binary(Op::Mul, error, size);
            total.add_varying(scaled, factor, UPWARD * varying.most() * estimate.magnitude());
        }
    }

    /// `(a + da) * (b + db) - a * b` is `da * b + db * a + da * db`, and the slack has these three terms.
    pub(super) fn multiplied(&mut self, a: &Estimate, b: &Estimate) -> Estimate {
        let corners = [a.range.0 * b.range.0, a.range.0 * b.range.1, a.range.1 * b.range.0, a.range.1 * b.range.1];
        let least =
            if a.node == b.node { a.clearance().powi(2) } else { corners.into_iter().fold(f64::INFINITY, f64::min) };
        let greatest = corners.into_iter().fold(f64::NEG_INFINITY, f64::max);
        let mut slack = Slack::of(2.0 * TINY);
        self.add_scaled_share(&mut slack, &a.slack, SECOND_ORDER, b);
        self.add_scaled_share(&mut slack, &b.slack, SECOND_ORDER, a);
        if a.slack.varying.is_empty() || b.slack.varying.is_empty() {
            let (fixed, other) = if a.slack.varying.is_empty() { (a, b) } else { (b, a) };
            slack.add(&other.slack, fixed.slack.fixed);
        } else {
            let a_error = self.slack_node(&a.slack);
            let b_error = self.slack_node(&b.slack);
            let both = self.out.binary(Op::Mul, a_error, b_error);
            slack.add_varying(both, UPWARD, UPWARD * a.slack.most() * b.slack.most());
        }
        let product = Estimate {
            node: self.out.product(a.node, b.node),
            range: widened((least, greatest), ROUNDING),
            relative: (1.0 + a.relative) * (1.0 + b.relative) * (1.0 + ROUNDING) - 1.0,
            slack,
            is_tame: a.is_tame && b.is_tame,
            doubt: self.out.or(a.doubt, b.doubt),
        };
        self.guarded(product)
    }

    /// A relative error of `e` becomes one of `e / (1 - e)`.
    pub(super) fn reciprocal(&mut self, a: &Estimate) -> Estimate {
        let one = self.out.float(Type::F32, 1.0);
        let node = self.out.binary(Op::Div, one, a.node);
        let largest = 1.0 / a.clearance().max(1.0 / LIMIT);
        let least = 1.0 / a.magnitude().max(1.0 / LIMIT);
        let range =
            a.sign().map_or((-largest, largest), |sign| if sign > 0.0 { (least, largest) } else { (-largest, -least) });
        let mut inverse = self.estimate(node, widened(range, DIVISION_ROUNDING), a.doubt);
        inverse.is_tame = a.is_tame && a.magnitude() <= TAME_DIVISOR_SPREAD * a.clearance();
        match a.purely_relative().filter(|_| a.clearance() > 1.0 / LIMIT) {
            Some(relative) => inverse.relative = SECOND_ORDER * relative + DIVISION_ROUNDING,
            None => {
                let (share, doubt) = self.relative_slack(a);
                let size = self.out.unary(Op::Abs, node);
                // The share is a quarter at most, so a third leaves room for its rounding.
                inverse.slack.add_varying(self.out.binary(Op::Mul, share, size), NEAR_POLE, largest / 3.0);
                inverse.relative = NEAR_POLE * a.relative + DIVISION_ROUNDING;
                inverse.doubt = doubt;
                inverse.range = (inverse.range.0.max(-LIMIT), inverse.range.1.min(LIMIT));
                inverse.slack.fixed += TINY;
            }
        }
        self.guarded(inverse)
    }

    /// [`Op::Min`] or [`Op::Max`] of two estimates at one scale. It moves no more than the operand that moves most.
    pub(super) fn extreme(&mut self, op: Op, a: &Estimate, b: &Estimate) -> Estimate {
        let choose = if op == Op::Min { f64::min } else { f64::max };
        let extreme = Estimate {
            node: self.out.combine(op, a.node, b.node),
            range: (choose(a.range.0, b.range.0), choose(a.range.1, b.range.1)),
            relative: a.relative.max(b.relative),
            slack: a.slack.covering(&b.slack),
            is_tame: a.is_tame && b.is_tame,
            doubt: self.out.or(a.doubt, b.doubt),
        };
        self.guarded(extreme)
    }

    /// One of two estimates at one scale. Where the condition is unsure, the error reaches the other.
    pub(super) fn selected(&mut self, condition: Truth, yes: &Estimate, no: &Estimate) -> Estimate {
        let range = (yes.range.0.min(no.range.0), yes.range.1.max(no.range.1));
        let relative = yes.relative.max(no.relative);
        let mut slack = Slack::of(yes.slack.fixed.max(no.slack.fixed));
        let zero = self.out.float(Type::F32, 0.0);
        let opposite = self.out.not(condition.sure);
        // The error of a side that is not taken may be any bits, so it is selected away too.
        for (side, possible) in [(yes, condition.maybe), (no, opposite)] {
            for part in &side.slack.varying {
                slack.add_varying(self.out.select(possible, part.node, zero), part.coefficient, part.most);
            }
        }
        if condition.sure != condition.maybe {
            let unsure = self.out.unsure(condition);
            let difference = self.out.binary(Op::Sub, yes.node, no.node);
            let distance = self.out.unary(Op::Abs, difference);
            slack.add_varying(self.out.select(unsure, distance, zero), SECOND_ORDER, UPWARD * (range.1 - range.0));
        }
        let doubts = [self.out.and(condition.maybe, yes.doubt), self.out.and(opposite, no.doubt)];
        let node = self.out.select(condition.maybe, yes.node, no.node);
        let doubt = self.out.any(&doubts);
        self.guarded(Estimate { node, range, relative, slack, is_tame: yes.is_tame && no.is_tame, doubt })
    }
}
