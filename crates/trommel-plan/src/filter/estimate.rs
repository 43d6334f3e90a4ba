//! An `f32` node with a bound on its error, and the ops that are not sums.
//!
//! The bounds allow for drivers that fuse, reorder and flush to zero. An estimate that could pass [`LIMIT`] tests
//! itself and raises a doubt, so no infinity or NaN is ever trusted.

use trommel_ir::{NodeId, Op, Type, Value};

use super::{Lowering, Truth};

/// The relative error allowed for one rounding: twice what IEEE promises.
pub(super) const ROUNDING: f64 = f32::EPSILON as f64;
/// More than is lost when a result is flushed to zero.
pub(super) const TINY: f64 = 1e-37;
/// The greatest size of an estimate or of its error. The product of two is still finite.
pub(super) const LIMIT: f64 = 1e18;
/// Estimates are scaled to about 1, so an error this small is not worth an instruction.
const NEGLIGIBLE: f64 = 1e-13;

/// `coefficient * node`, where the node lies from 0 to `most`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Varying {
    pub node: NodeId,
    pub coefficient: f64,
    pub most: f64,
}

/// An absolute error: a constant, plus parts that the device computes.
#[derive(Clone, Debug, Default)]
pub(super) struct Slack {
    pub fixed: f64,
    pub varying: Vec<Varying>,
}

impl Slack {
    pub fn of(fixed: f64) -> Slack {
        Slack { fixed, varying: Vec::new() }
    }

    pub fn most(&self) -> f64 {
        self.fixed + self.varying.iter().map(|part| part.coefficient * part.most).sum::<f64>()
    }

    pub fn add_varying(&mut self, node: NodeId, coefficient: f64, most: f64) {
        match self.varying.iter_mut().find(|part| part.node == node) {
            _ if coefficient * most < NEGLIGIBLE => self.fixed += coefficient * most,
            Some(part) => part.coefficient += coefficient,
            None => self.varying.push(Varying { node, coefficient, most }),
        }
    }

    pub fn add(&mut self, other: &Slack, factor: f64) {
        self.fixed += other.fixed * factor;
        other.varying.iter().for_each(|part| self.add_varying(part.node, part.coefficient * factor, part.most));
    }

    /// An error that is at least each of two.
    fn covering(&self, other: &Slack) -> Slack {
        let mut both = self.clone();
        both.add(other, 1.0);
        both.fixed -= self.fixed.min(other.fixed);
        both
    }
}

/// Unless `doubt` holds, the real value is within `relative * |node| + slack` of the node.
#[derive(Clone, Debug)]
pub(super) struct Estimate {
    pub node: NodeId,
    /// The least and the greatest value of the node.
    pub range: (f64, f64),
    pub relative: f64,
    pub slack: Slack,
    /// Whether ordinary values are not far below the greatest, so that an error sized for that one will do.
    pub is_tame: bool,
    pub doubt: NodeId,
}

impl Estimate {
    pub fn magnitude(&self) -> f64 {
        self.range.0.abs().max(self.range.1.abs())
    }

    /// 1 or -1, if the node is never on the other side of zero.
    pub fn sign(&self) -> Option<f64> {
        if self.range.0 >= 0.0 { Some(1.0) } else { (self.range.1 <= 0.0).then_some(-1.0) }
    }

    /// The least size of the node.
    pub fn clearance(&self) -> f64 {
        self.range.0.max(-self.range.1).max(0.0)
    }

    /// The whole error as a relative one, if that is small.
    pub fn purely_relative(&self) -> Option<f64> {
        Some(self.slack.most() / self.clearance()).filter(|share| *share < 1e-4).map(|share| share + self.relative)
    }
}

/// A range that also holds what rounding makes of it.
pub(super) fn widened((lo, hi): (f64, f64), relative: f64) -> (f64, f64) {
    (lo - lo.abs() * relative, hi + hi.abs() * relative)
}

impl Lowering<'_> {
    /// An estimate without error.
    pub(super) fn estimate(&self, node: NodeId, range: (f64, f64), doubt: NodeId) -> Estimate {
        Estimate { node, range, relative: 0.0, slack: Slack::default(), is_tame: true, doubt }
    }

    /// An estimate that is always in doubt.
    pub(super) fn unknown(&mut self) -> Estimate {
        let (one, always) = (self.out.float(Type::F32, 1.0), self.out.bool(true));
        self.estimate(one, (1.0, 1.0), always)
    }

    pub(super) fn float_sum(&mut self, terms: impl Iterator<Item = (NodeId, f64)>, constant: f64) -> NodeId {
        let single = |value: f64| Value::float(Type::F32.round(value));
        self.out.sum(
            Type::F32,
            terms.map(|(node, coefficient)| (node, single(coefficient))).collect(),
            single(constant),
        )
    }

    /// Adds `factor * |estimate|` to an error.
    pub(super) fn add_share(&mut self, slack: &mut Slack, factor: f64, estimate: &Estimate) {
        if estimate.is_tame {
            slack.fixed += factor * estimate.magnitude();
        } else {
            slack.add_varying(self.out.unary(Op::Abs, estimate.node), factor, estimate.magnitude());
        }
    }

    /// A node that is at least the error.
    pub(super) fn slack_node(&mut self, slack: &Slack) -> NodeId {
        let additions = slack.varying.len() as f64 + 2.0;
        let upward = 1.0 + additions * ROUNDING;
        let parts = slack.varying.iter().map(|part| (part.node, part.coefficient * upward));
        self.float_sum(parts, slack.fixed * upward + additions * TINY)
    }

    /// The whole error of an estimate, with room to add it to the node.
    pub(super) fn error(&mut self, estimate: &Estimate) -> Slack {
        let mut error = Slack::default();
        error.add(&estimate.slack, 1.0 + 2.0 * ROUNDING);
        error.add_varying(
            self.out.unary(Op::Abs, estimate.node),
            estimate.relative + 2.0 * ROUNDING,
            estimate.magnitude(),
        );
        error
    }

    /// Whether a float is a NaN, or at least `limit` in size. It looks at the bits, which fast-math drivers respect.
    pub(super) fn exceeds(&mut self, node: NodeId, limit: f64) -> NodeId {
        let bits = self.out.apply(Op::Bitcast, Type::U32, &[node]);
        let (size, limit) = (self.out.with_int(Op::And, bits, 0x7fff_ffff), self.out.word((limit as f32).to_bits()));
        self.out.binary(Op::Le, limit, size)
    }

    /// Brings an estimate and its error within [`LIMIT`], by doubting it where they are not.
    pub(super) fn guarded(&mut self, mut estimate: Estimate) -> Estimate {
        if self.out.is(estimate.doubt, true)
            || estimate.relative > 0.01
            || estimate.slack.fixed > LIMIT
            || estimate.clearance() > LIMIT
        {
            return self.unknown();
        }
        if estimate.magnitude() > LIMIT {
            let too_large = self.exceeds(estimate.node, LIMIT);
            estimate.doubt = self.out.or(estimate.doubt, too_large);
            (estimate.range, estimate.is_tame) = ((estimate.range.0.max(-LIMIT), estimate.range.1.min(LIMIT)), false);
        }
        let most = estimate.slack.most();
        if most > LIMIT || estimate.slack.varying.len() > 4 {
            let node = self.slack_node(&estimate.slack);
            let too_large = if most > LIMIT { self.exceeds(node, LIMIT) } else { self.never };
            estimate.doubt = self.out.or(estimate.doubt, too_large);
            estimate.slack = Slack {
                fixed: 0.0,
                varying: vec![Varying { node, coefficient: 1.0, most: (most * 1.01 + 1e-30).min(LIMIT) }],
            };
        }
        estimate
    }

    /// Adds `factor * slack * |estimate|` to an error.
    fn add_scaled_share(&mut self, total: &mut Slack, slack: &Slack, factor: f64, estimate: &Estimate) {
        if estimate.is_tame {
            return total.add(slack, factor * estimate.magnitude());
        }
        self.add_share(total, factor * slack.fixed, estimate);
        if !slack.varying.is_empty() {
            let varying = Slack { fixed: 0.0, varying: slack.varying.clone() };
            let (error, size) = (self.slack_node(&varying), self.out.unary(Op::Abs, estimate.node));
            total.add_varying(
                self.out.binary(Op::Mul, error, size),
                factor,
                1.01 * varying.most() * estimate.magnitude(),
            );
        }
    }

    pub(super) fn multiplied(&mut self, a: &Estimate, b: &Estimate) -> Estimate {
        let corners = [a.range.0 * b.range.0, a.range.0 * b.range.1, a.range.1 * b.range.0, a.range.1 * b.range.1];
        let least =
            if a.node == b.node { a.clearance().powi(2) } else { corners.into_iter().fold(f64::INFINITY, f64::min) };
        let mut slack = Slack::of(2.0 * TINY);
        self.add_scaled_share(&mut slack, &a.slack, 1.02, b);
        self.add_scaled_share(&mut slack, &b.slack, 1.02, a);
        if a.slack.varying.is_empty() || b.slack.varying.is_empty() {
            let (fixed, other) = if a.slack.varying.is_empty() { (a, b) } else { (b, a) };
            slack.add(&other.slack, fixed.slack.fixed);
        } else {
            let errors = (self.slack_node(&a.slack), self.slack_node(&b.slack));
            slack.add_varying(
                self.out.binary(Op::Mul, errors.0, errors.1),
                1.01,
                1.01 * a.slack.most() * b.slack.most(),
            );
        }
        let product = Estimate {
            node: self.out.product(a.node, b.node),
            range: widened((least, corners.into_iter().fold(f64::NEG_INFINITY, f64::max)), ROUNDING),
            relative: (1.0 + a.relative) * (1.0 + b.relative) * (1.0 + ROUNDING) - 1.0,
            slack,
            is_tame: a.is_tame && b.is_tame,
            doubt: self.out.or(a.doubt, b.doubt),
        };
        self.guarded(product)
    }

    /// For an estimate that may be near zero: its error over its size, and a doubt where that is more than a quarter.
    pub(super) fn relative_slack(&mut self, a: &Estimate) -> (NodeId, NodeId) {
        let (error, size) = (self.slack_node(&a.slack), self.out.unary(Op::Abs, a.node));
        let needed = self.float_sum([(error, 4.0)].into_iter(), 1.0 / LIMIT);
        let unclear = self.out.binary(Op::Le, size, needed);
        (self.out.binary(Op::Div, error, size), self.out.or(a.doubt, unclear))
    }

    pub(super) fn reciprocal(&mut self, a: &Estimate) -> Estimate {
        let one = self.out.float(Type::F32, 1.0);
        let (node, largest) = (self.out.binary(Op::Div, one, a.node), 1.0 / a.clearance().max(1.0 / LIMIT));
        let least = 1.0 / a.magnitude().max(1.0 / LIMIT);
        let range =
            a.sign().map_or((-largest, largest), |sign| if sign > 0.0 { (least, largest) } else { (-largest, -least) });
        let mut inverse = self.estimate(node, widened(range, 4.0 * ROUNDING), a.doubt);
        inverse.is_tame = a.is_tame && a.magnitude() <= 64.0 * a.clearance();
        match a.purely_relative().filter(|_| a.clearance() > 1.0 / LIMIT) {
            Some(relative) => inverse.relative = 1.02 * relative + 4.0 * ROUNDING,
            None => {
                let ((share, doubt), size) = (self.relative_slack(a), self.out.unary(Op::Abs, node));
                inverse.slack.add_varying(self.out.binary(Op::Mul, share, size), 1.4, largest / 3.0);
                (inverse.relative, inverse.doubt) = (1.4 * a.relative + 4.0 * ROUNDING, doubt);
                inverse.range = (inverse.range.0.max(-LIMIT), inverse.range.1.min(LIMIT));
                inverse.slack.fixed += TINY;
            }
        }
        self.guarded(inverse)
    }

    /// [`Op::Min`] or [`Op::Max`] of two estimates at one scale.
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
        let (relative, mut slack) = (yes.relative.max(no.relative), Slack::of(yes.slack.fixed.max(no.slack.fixed)));
        let (zero, opposite) = (self.out.float(Type::F32, 0.0), self.out.not(condition.sure));
        // The error of a side that is not taken may be any bits, so it is selected away too.
        for (side, possible) in [(yes, condition.maybe), (no, opposite)] {
            for part in &side.slack.varying {
                slack.add_varying(self.out.select(possible, part.node, zero), part.coefficient, part.most);
            }
        }
        if condition.sure != condition.maybe {
            let (unsure, difference) = (self.out.unsure(condition), self.out.binary(Op::Sub, yes.node, no.node));
            let distance = self.out.unary(Op::Abs, difference);
            slack.add_varying(self.out.select(unsure, distance, zero), 1.02, 1.01 * (range.1 - range.0));
        }
        let doubts = [self.out.and(condition.maybe, yes.doubt), self.out.and(opposite, no.doubt)];
        let (node, doubt) = (self.out.select(condition.maybe, yes.node, no.node), self.out.any(&doubts));
        self.guarded(Estimate { node, range, relative, slack, is_tame: yes.is_tame && no.is_tame, doubt })
    }
}
