//! Rounding, roots, powers, logarithms and angles, each with at least the error that WGSL allows a driver.

use std::f64::consts::{PI, TAU};

use trommel_ir::elementary::Series;
use trommel_ir::{Node, NodeId, Op, Type, Value};

use super::Lowering;
use super::estimate::{Estimate, LIMIT, ROUNDING, Slack, TINY, widened};
use super::form::Form;

/// Whole powers up to this one are products.
const HIGHEST_PRODUCT: f64 = 1024.0;
/// The terms of the sine's series. At a quarter turn, the next is under half a rounding.
const SINE_TERMS: usize = 6;
/// For an error `s` of up to a half, both `-ln(1 - s)` and `exp(s) - 1` are at most this times `s`.
const STEEPEST_SLOPE: f64 = 1.4;

impl Lowering<'_> {
    pub(super) fn elementary(&mut self, op: Op, a: NodeId, b: NodeId) -> Form {
        let a = self.form(a);
        let exponent = self.source.value(b).map(Value::as_float);
        let b = self.form(b);
        match op {
            Op::Floor | Op::Ceil | Op::Round | Op::Trunc => self.rounded(op, &a),
            Op::Modulo => {
                let quotient = self.product(vec![(a.clone(), false), (b.clone(), true)]);
                let times = self.rounded(Op::Floor, &quotient);
                a.plus(self.product(vec![(times, false), (b, false)]).scaled(-1.0))
            }
            Op::Sqrt => self.root(&a),
            Op::Exp => self.exponential(&a),
            Op::Log => self.logarithm(&a),
            Op::Sin => self.sine(&a, 0.0),
            Op::Cos => self.sine(&a, 0.25),
            Op::Tan => {
                let factors = vec![(self.sine(&a, 0.0), false), (self.sine(&a, 0.25), true)];
                self.product(factors)
            }
            Op::Atan2 => self.angle(&a, &b),
            Op::Pow => match exponent {
                Some(0.5) => self.root(&a),
                Some(whole) if whole.fract() == 0.0 && (1.0..=HIGHEST_PRODUCT).contains(&whole.abs()) => {
                    let power = self.whole_power(a, whole.abs() as u32);
                    self.product(vec![(power, whole < 0.0)])
                }
                _ => {
                    let factors = vec![(self.logarithm(&a), false), (b, false)];
                    let exponent = self.product(factors);
                    self.exponential(&exponent)
                }
            },
            // Knowing nothing is always sound: the host then decides.
            Op::Add
            | Op::Single
            | Op::Sub
            | Op::Mul
            | Op::Div
            | Op::Rem
            | Op::Neg
            | Op::Abs
            | Op::Min
            | Op::Max
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::Not
            | Op::Shl
            | Op::Shr
            | Op::Popcount
            | Op::LeadingZeros
            | Op::TrailingZeros
            | Op::Eq
            | Op::Lt
            | Op::Le
            | Op::LtNear
            | Op::LeNear
            | Op::Select
            | Op::Cast
            | Op::Bitcast
            | Op::Unscale => Form::term(1.0, self.unknown()),
        }
    }

    fn whole_power(&mut self, base: Form, exponent: u32) -> Form {
        if exponent == 1 {
            return base;
        }
        let half = self.whole_power(base.clone(), exponent / 2);
        let odd = (exponent % 2 == 1).then_some(base);
        self.product([half.clone(), half].into_iter().chain(odd).map(|factor| (factor, false)).collect())
    }

    /// The least and the greatest value that a rounding can have, as an estimate and a node.
    fn bracket(&mut self, op: Op, value: &Form) -> (Estimate, NodeId) {
        let estimate = self.at_scale(value, 1.0);
        let error = self.error(&estimate);
        let reach = 1.01 * error.most() + 1.0;
        let error = self.slack_node(&error);
        let [low, high] = [Op::Sub, Op::Add].map(|side| {
            let end = self.out.binary(side, estimate.node, error);
            self.out.unary(op, end)
        });
        let range = (estimate.range.0 - reach, estimate.range.1 + reach);
        let mut slack = Slack::default();
        slack.add_varying(self.out.binary(Op::Sub, high, low), 1.0 + ROUNDING, 2.0 * reach);
        (Estimate { node: low, range, relative: 0.0, slack, ..estimate }, high)
    }

    fn rounded(&mut self, op: Op, value: &Form) -> Form {
        let (estimate, _) = self.bracket(op, value);
        Form::term(1.0, self.guarded(estimate))
    }

    /// A float of the problem cast to an integer, and the doubt about it.
    pub(super) fn rounded_to_int(&mut self, float: NodeId, to: Type) -> (NodeId, NodeId) {
        let (op, value) = match self.source[float] {
            Node::Apply(op @ (Op::Floor | Op::Ceil | Op::Round), [value, ..]) => (op, value),
            Node::Apply(Op::Trunc, [value, ..]) => (Op::Trunc, value),
            _ => (Op::Trunc, float),
        };
        let value = self.form(value);
        let (low, high) = self.bracket(op, &value);
        // The error of any float past 2^23 spans two integers, so what is not in doubt fits 32 bits.
        let mut settled = self.out.binary(Op::Eq, low.node, high);
        let whole = self.out.cast(low.node, Type::I32);
        if !to.is_signed() {
            let negative = self.out.with_int(Op::Lt, whole, 0);
            settled = self.out.and_not(settled, negative);
        }
        let unsettled = self.out.not(settled);
        (whole, self.out.or(low.doubt, unsettled))
    }

    /// The relative error of a positive estimate as a constant and a node, with a doubt where it may not be positive.
    fn positive_error(&mut self, a: &Estimate) -> (f64, Option<NodeId>, NodeId) {
        if let Some(relative) = a.purely_relative().filter(|_| a.range.0 > 1.0 / LIMIT) {
            return (relative, None, a.doubt);
        }
        let (share, doubt) = self.relative_slack(a);
        let negative = self.out.with_float(Op::Lt, a.node, 0.0);
        (a.relative, Some(share), self.out.or(doubt, negative))
    }

    fn root(&mut self, value: &Form) -> Form {
        let (scale, a) = self.collapsed(value);
        let (relative, share, doubt) = self.positive_error(&a);
        let node = self.out.unary(Op::Sqrt, a.node);
        let range = widened((a.range.0.max(0.0).sqrt(), a.range.1.max(0.0).sqrt()), 6.0 * ROUNDING);
        let mut slack = Slack::of(TINY);
        if let Some(share) = share {
            slack.add_varying(self.out.binary(Op::Mul, share, node), 1.0, range.1 / 3.0);
        }
        Form::term(
            scale.sqrt(),
            self.guarded(Estimate { node, range, relative: relative + 6.0 * ROUNDING, slack, doubt, ..a }),
        )
    }

    fn logarithm(&mut self, value: &Form) -> Form {
        let (scale, a) = self.collapsed(value);
        let (relative, share, doubt) = self.positive_error(&a);
        let node = self.out.unary(Op::Log, a.node);
        let mut slack = Slack::of(STEEPEST_SLOPE * relative + 16.0 * ROUNDING);
        if let Some(share) = share {
            slack.add_varying(share, STEEPEST_SLOPE, 0.3);
        }
        let range = (a.range.0.max(1.0 / LIMIT).ln() - 0.01, a.range.1.max(1.0 / LIMIT).ln() + 0.01);
        let logarithm = self.guarded(Estimate { node, range, relative: 16.0 * ROUNDING, slack, is_tame: true, doubt });
        Form::term(1.0, logarithm).plus(Form::constant(scale.ln()))
    }

    fn exponential(&mut self, value: &Form) -> Form {
        /// The exponential of this, either way, is still a normal single.
        const STEEPEST: f64 = 80.0;
        let mut a = self.at_scale(value, 1.0);
        let lo = a.range.0.clamp(-STEEPEST, STEEPEST);
        let hi = a.range.1.clamp(-STEEPEST, STEEPEST);
        if a.magnitude() > STEEPEST {
            let raised = self.out.with_float(Op::Max, a.node, -STEEPEST);
            a.node = self.out.with_float(Op::Min, raised, STEEPEST);
            a.range = (lo, hi);
        }
        a.relative += 4.0 * ROUNDING;
        let error = self.error(&a);
        let node = self.out.unary(Op::Exp, a.node);
        let mut power =
            Estimate { is_tame: false, ..self.estimate(node, widened((lo.exp(), hi.exp()), 1e-4), a.doubt) };
        // This covers all that lies below the steepest.
        power.relative = 16.0 * ROUNDING;
        power.slack.fixed = 1e-34;
        if error.most() < 1e-3 {
            power.relative += 1.01 * error.most();
        } else {
            let error = self.slack_node(&error);
            let unclear = self.exceeds(error, 0.5);
            power.doubt = self.out.or(power.doubt, unclear);
            power.slack.add_varying(self.out.binary(Op::Mul, error, node), STEEPEST_SLOPE, power.range.1 / 2.0);
        }
        Form::term(1.0, self.guarded(power))
    }

    /// The sine of `value` plus a share of a turn. A driver's own is only promised to eleven bits, so this is a series.
    ///
    /// It shares only its coefficients with [`trommel_ir::elementary`]. Cody and Waite's reduction is exact only if
    /// nothing is regrouped, while this error bound must hold for a driver that regroups. In turns, the reduction is
    /// one exact subtraction. Folding onto a quarter turn then leaves one polynomial in place of two.
    fn sine(&mut self, value: &Form, phase: f64) -> Form {
        let turns = self.at_scale(&value.scaled(1.0 / TAU).plus(Form::constant(phase)), 1.0);
        let whole = self.out.unary(Op::Round, turns.node);
        let part = self.out.binary(Op::Sub, turns.node, whole);
        let [above, below] = [0.5, -0.5].map(|pole| self.float_sum([(part, -1.0)].into_iter(), pole));
        let folded = self.out.binary(Op::Min, part, above);
        let quarter = self.out.binary(Op::Max, folded, below);
        let square = self.out.binary(Op::Mul, quarter, quarter);
        let coefficient = |power: usize| Series::Sin.coefficient(power) * TAU.powi(2 * power as i32 + 1);
        let mut series = self.out.float(Type::F32, coefficient(SINE_TERMS - 1));
        for power in (0..SINE_TERMS - 1).rev() {
            let raised = self.out.binary(Op::Mul, series, square);
            series = self.out.with_float(Op::Add, raised, coefficient(power));
        }
        let node = self.out.binary(Op::Mul, series, quarter);
        let mut slack = Slack::of(16.0 * ROUNDING);
        slack.add(&turns.slack, TAU);
        self.add_share(&mut slack, TAU * (turns.relative + 2.0 * ROUNDING), &turns);
        Form::term(1.0, self.guarded(Estimate { slack, ..self.estimate(node, (-1.001, 1.001), turns.doubt) }))
    }

    fn angle(&mut self, y: &Form, x: &Form) -> Form {
        let (_, y, x) = self.aligned(y, x);
        // Away from both axes, the angle moves by less than the relative errors of its two sides.
        let (y_share, y_doubt) = self.relative_slack(&y);
        let (x_share, x_doubt) = self.relative_slack(&x);
        let mut slack = Slack::of(4096.0 * ROUNDING * PI + y.relative + x.relative);
        for share in [y_share, x_share] {
            slack.add_varying(share, 1.0, 0.3);
        }
        let node = self.out.binary(Op::Atan2, y.node, x.node);
        let doubt = self.out.or(y_doubt, x_doubt);
        Form::term(1.0, self.guarded(Estimate { slack, ..self.estimate(node, (-3.2, 3.2), doubt) }))
    }
}
