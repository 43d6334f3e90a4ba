//! An `f32` node with a bound on its error, by forward error analysis.
//!
//! Each op bounds the error of its result by those of its operands, plus its own rounding. As far as it can, that is
//! done while the filter is built, from the ranges of the operands, and costs the device nothing. Where the ranges are
//! too wide for this to be close, the device computes a part of the bound beside the value: a running error bound.
//!
//! The bounds allow for drivers that fuse, reorder and flush to zero. An estimate that could pass [`LIMIT`] tests
//! itself and raises a doubt, so no infinity or NaN is ever trusted.

use trommel_ir::{NodeId, Op, Type, Value};

use super::Lowering;

/// The relative error allowed for one rounding: twice what IEEE promises.
pub(super) const ROUNDING: f64 = f32::EPSILON as f64;
/// More than is lost when a result is flushed to zero.
pub(super) const TINY: f64 = 1e-37;
/// The greatest size of an estimate or of its error. The product of two is still finite.
pub(super) const LIMIT: f64 = 1e18;
/// Estimates are scaled to about 1, so an error this small is not worth an instruction.
const NEGLIGIBLE: f64 = 1e-13;
/// An estimate with a greater relative error is given up, so that constant factors cover all terms of second order.
const MOST_RELATIVE: f64 = 0.01;
/// Such a factor, for an error that is multiplied by a node in place of the real value.
pub(super) const SECOND_ORDER: f64 = 1.02;
/// A factor that covers the rounding of an error which the device computes.
pub(super) const UPWARD: f64 = 1.01;
/// More than the multiples of [`TINY`] that such an error includes.
const COMPUTED_FLOOR: f64 = 1e-30;
/// A slack below this share of the least value is charged to all values as a relative error. That is looser for the
/// large ones, but needs no instructions.
const SMALL_SHARE: f64 = 1e-4;
/// An error with more computed parts is added up, since each part costs an instruction wherever the error is used.
const MOST_VARYING: usize = 4;
/// An estimate is clear of zero if it is more than this many times its error. Then a root, a logarithm or a reciprocal
/// changes little in slope over the error.
const CLEAR_FACTOR: f64 = 4.0;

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
        for part in &other.varying {
            self.add_varying(part.node, part.coefficient * factor, part.most);
        }
    }

    /// An error that is at least each of two.
    pub fn covering(&self, other: &Slack) -> Slack {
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
        Some(self.slack.most() / self.clearance())
            .filter(|share| *share < SMALL_SHARE)
            .map(|share| share + self.relative)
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
        let one = self.out.float(Type::F32, 1.0);
        let always = self.out.bool(true);
        self.estimate(one, (1.0, 1.0), always)
    }

    pub(super) fn float_sum(&mut self, terms: impl Iterator<Item = (NodeId, f64)>, constant: f64) -> NodeId {
        let single = |value: f64| Value::float(Type::F32.round(value));
        let terms = terms.map(|(node, coefficient)| (node, single(coefficient))).collect();
        self.out.sum(Type::F32, terms, single(constant))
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
        let size = self.out.unary(Op::Abs, estimate.node);
        error.add_varying(size, estimate.relative + 2.0 * ROUNDING, estimate.magnitude());
        error
    }

    /// Whether a float is a NaN, or at least `limit` in size. It looks at the bits, which fast-math drivers respect.
    pub(super) fn exceeds(&mut self, node: NodeId, limit: f64) -> NodeId {
        let bits = self.out.apply(Op::Bitcast, Type::U32, &[node]);
        let size = self.out.with_int(Op::And, bits, 0x7fff_ffff);
        let limit = self.out.word((limit as f32).to_bits());
        self.out.binary(Op::Le, limit, size)
    }

    /// Brings an estimate and its error within [`LIMIT`], by doubting it where they are not.
    pub(super) fn guarded(&mut self, mut estimate: Estimate) -> Estimate {
        if self.out.is(estimate.doubt, true)
            || estimate.relative > MOST_RELATIVE
            || estimate.slack.fixed > LIMIT
            || estimate.clearance() > LIMIT
        {
            return self.unknown();
        }
        if estimate.magnitude() > LIMIT {
            let too_large = self.exceeds(estimate.node, LIMIT);
            estimate.doubt = self.out.or(estimate.doubt, too_large);
            estimate.range = (estimate.range.0.max(-LIMIT), estimate.range.1.min(LIMIT));
            estimate.is_tame = false;
        }
        let most = estimate.slack.most();
        if most > LIMIT || estimate.slack.varying.len() > MOST_VARYING {
            let node = self.slack_node(&estimate.slack);
            let too_large = if most > LIMIT { self.exceeds(node, LIMIT) } else { self.never };
            estimate.doubt = self.out.or(estimate.doubt, too_large);
            let most = (most * UPWARD + COMPUTED_FLOOR).min(LIMIT);
            estimate.slack = Slack { fixed: 0.0, varying: vec![Varying { node, coefficient: 1.0, most }] };
        }
        estimate
    }

    /// For an estimate that may be near zero: its error over its size, and a doubt where it is not clear of zero.
    pub(super) fn relative_slack(&mut self, a: &Estimate) -> (NodeId, NodeId) {
        let error = self.slack_node(&a.slack);
        let size = self.out.unary(Op::Abs, a.node);
        let needed = self.float_sum([(error, CLEAR_FACTOR)].into_iter(), 1.0 / LIMIT);
        let unclear = self.out.binary(Op::Le, size, needed);
        (self.out.binary(Op::Div, error, size), self.out.or(a.doubt, unclear))
    }
}
