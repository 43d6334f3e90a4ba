//! Any number, approximately: the walk from the problem's nodes to sums of estimates.

use std::sync::Arc;

use trommel_ir::{Node, NodeId, Op, Table, Type};

use super::estimate::{Estimate, LIMIT, ROUNDING, Slack, TINY, widened};
use super::exact::Linear;
use super::form::Form;
use super::singles::Singles;
use super::{Lowering, with_stack};

/// A longer sum is computed before it grows further, since each use of a sum copies its terms.
const MOST_TERMS: usize = 64;
/// Integers whose sum is smaller than they are by more than this factor would lose four bits of an `f32` to it.
const MOST_CANCELLATION: f64 = 16.0;
/// A size that an `i128` holds, so that casting to one does not saturate.
const FITS_I128: f64 = 1e38;
/// Twice the greatest relative error of any estimate.
const ANY_RELATIVE: f64 = 0.02;
/// Integers up to this size are exact in an `f32`.
const EXACT_INTEGERS: i128 = 1 << f32::MANTISSA_DIGITS;

impl Lowering<'_> {
    /// Lowers a node of any number type.
    pub(super) fn form(&mut self, id: NodeId) -> Form {
        if let Some(known) = self.forms.get(&id) {
            return known.clone();
        }
        let mut form = with_stack(|| self.lower_form(id));
        if !form.is_moderate() {
            form = Form::term(1.0, self.unknown());
        } else if form.terms.len() > MOST_TERMS {
            let (scale, estimate) = self.collapsed(&form);
            form = Form::term(scale, estimate);
        }
        self.forms.insert(id, form.clone());
        form
    }

    fn lower_form(&mut self, id: NodeId) -> Form {
        let ty = self.source.ty(id);
        match &self.source[id] {
            Node::Const(value) => Form::constant(value.to_f64(ty)),
            &Node::Input(number) if number as usize >= self.inputs.len() => self.rough_threshold(),
            _ if self.is_double(id) => Form::term(1.0, self.unknown()),
            Node::Lookup(table, index) => self.rough_lookup(table, *index),
            &Node::Apply(op, operands) if ty.is_float() || self.is_plain_arithmetic(id, op, operands) => {
                self.rough_op(id, op, operands)
            }
            Node::Provided(_) | Node::Exit(..) if ty.is_float() => self.carried_real(id),
            Node::Input(_) | Node::Apply(..) | Node::Provided(_) | Node::Exit(..) | Node::Item(_) => self.converted(id),
            Node::Load(..) | Node::Loop(_) | Node::Array(_) | Node::Store(_) => unreachable!("{id:?} is no scalar"),
        }
    }

    /// Whether an op on integers is best computed as on reals.
    fn is_plain_arithmetic(&mut self, id: NodeId, op: Op, [a, b, _]: [NodeId; 3]) -> bool {
        let size = |id: NodeId| self.source.bounds(id).magnitude();
        match op {
            // Where large operands cancel, exact integers lose less.
            Op::Add | Op::Sub => {
                !self.may_wrap(id) && (size(a).max(size(b)) <= MOST_CANCELLATION * size(id) || self.whole(id).is_none())
            }
            Op::Mul | Op::Abs => !self.may_wrap(id),
            Op::Min | Op::Max | Op::Select => true,
            Op::Cast => self.keeps_value(id, a),
            // An integer quotient jumps where a real one does not, and bits have no approximation.
            Op::Div | Op::Rem | Op::And | Op::Or | Op::Xor | Op::Not | Op::Shl | Op::Shr | Op::Bitcast => false,
            Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => false,
            // These give no integers.
            Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear | Op::Neg | Op::Modulo | Op::Unscale => false,
            Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Sqrt | Op::Exp | Op::Log | Op::Pow => false,
            Op::Sin | Op::Cos | Op::Tan | Op::Atan2 | Op::Single => false,
        }
    }

    /// Whether a cast to an integer neither cuts nor wraps its operand.
    fn keeps_value(&mut self, cast: NodeId, operand: NodeId) -> bool {
        let is_float = self.source.ty(operand).is_float();
        let is_rounded = matches!(self.source[operand], Node::Apply(Op::Floor | Op::Ceil | Op::Round | Op::Trunc, _));
        if is_float && (!is_rounded || self.is_double(operand)) {
            return false;
        }
        let to = self.source.ty(cast);
        let (lo, hi) = self.source.bounds(operand).float_ends();
        let fits = to.holds((lo as i128, hi as i128)) && lo.abs().max(hi.abs()) < FITS_I128;
        fits && (is_float || !self.may_wrap(cast)) || self.stays_within(operand, to.limits())
    }

    /// Whether a value is well inside these ends wherever its estimate is not in doubt.
    fn stays_within(&mut self, id: NodeId, (least, greatest): (i128, i128)) -> bool {
        let form = self.form(id);
        let error = |(coefficient, term): &(f64, std::rc::Rc<Estimate>)| {
            coefficient.abs() * (term.slack.most() + ANY_RELATIVE * term.magnitude())
        };
        let (lo, hi) = form.range();
        let error = form.terms.iter().map(error).sum::<f64>() + ANY_RELATIVE * form.constant_size;
        least as f64 <= lo - error && hi + error <= greatest as f64
    }

    /// An integer that is computed exactly, and then converted.
    fn converted(&mut self, id: NodeId) -> Form {
        let ty = self.carrier(id);
        let Some(Linear { terms, constant, doubt, .. }) = self.whole(id).filter(|_| ty.holds(self.ends(id))) else {
            return Form::term(1.0, self.unknown());
        };
        // The digits of a split position are converted apart, outside the innermost loop.
        let parts = if matches!(self.source[id], Node::Input(_)) && constant == 0 {
            terms.iter().map(|term| (term.node, term.ends)).collect()
        } else {
            vec![(self.add_up(&terms, constant, ty), self.ends(id))]
        };
        let mut sum = Form::constant(0.0);
        for (node, (lo, hi)) in parts {
            // A power of two brings any 64 bits within the limit, without rounding.
            let scale = if hi.max(-lo) as f64 > LIMIT / 2.0 { 2_f64.powi(32) } else { 1.0 };
            let single = self.out.cast(node, Type::F32);
            let node = self.out.with_float(Op::Mul, single, 1.0 / scale);
            let relative = if hi.max(-lo) > EXACT_INTEGERS { 2.0 * ROUNDING } else { 0.0 };
            let range = widened((lo as f64 / scale, hi as f64 / scale), relative);
            let estimate = Estimate { relative, is_tame: relative == 0.0, ..self.estimate(node, range, doubt) };
            sum = sum.plus(Form::term(scale, estimate));
        }
        sum
    }

    /// An entry as a single. One that is not trusted raises a doubt.
    fn rough_lookup(&mut self, table: &Arc<Table>, index: NodeId) -> Form {
        let (index, doubt) = self.word(index);
        let Singles { scale, entries, range, untrusted, is_tame } = self.subject.tables.singles(table);
        let node = self.out.lookup(&entries, index);
        let is_untrusted = self.out.lookup(&untrusted, index);
        let doubt = self.out.or(doubt, is_untrusted);
        Form::term(scale, Estimate { node, range, relative: ROUNDING, slack: Slack::of(TINY), is_tame, doubt })
    }

    fn rough_op(&mut self, id: NodeId, op: Op, [a, b, c]: [NodeId; 3]) -> Form {
        match op {
            Op::Add => self.form(a).plus(self.form(b)),
            Op::Sub => self.form(a).plus(self.form(b).scaled(-1.0)),
            Op::Neg => self.form(a).scaled(-1.0),
            Op::Mul | Op::Div => {
                let factors = self.factors(id);
                self.product(factors)
            }
            Op::Unscale => match self.source.value(b) {
                Some(digits) => self.form(a).scaled(10_f64.powi(-(digits.as_int() as i32))),
                None => Form::term(1.0, self.unknown()),
            },
            Op::Cast if self.source.ty(a) == Type::Bool => {
                let truth = self.truth(a);
                let node = self.out.indicator(truth.maybe, Type::F32);
                let unsure = self.out.unsure(truth);
                let mut estimate = self.estimate(node, (0.0, 1.0), self.never);
                if unsure != self.never {
                    estimate.slack.add_varying(self.out.cast(unsure, Type::F32), 1.0, 1.0);
                }
                Form::term(1.0, estimate)
            }
            Op::Cast => self.form(a),
            Op::Single | Op::Bitcast => Form::term(1.0, self.unknown()),
            Op::Abs => {
                let form = self.form(a);
                let (scale, estimate) = self.collapsed(&form);
                let node = self.out.unary(Op::Abs, estimate.node);
                let range = (estimate.clearance(), estimate.magnitude());
                Form::term(scale, Estimate { node, range, ..estimate })
            }
            Op::Min | Op::Max => {
                let (a, b) = (self.form(a), self.form(b));
                let (scale, a, b) = self.aligned(&a, &b);
                Form::term(scale, self.extreme(op, &a, &b))
            }
            Op::Select => {
                let condition = self.truth(a);
                if let Some(known) = self.out.value(condition.sure).filter(|_| condition.sure == condition.maybe) {
                    return self.form(if known.as_bool() { b } else { c });
                }
                let (yes, no) = (self.form(b), self.form(c));
                let (scale, yes, no) = self.aligned(&yes, &no);
                Form::term(scale, self.selected(condition, &yes, &no))
            }
            Op::Floor | Op::Ceil | Op::Round | Op::Trunc | Op::Modulo => self.elementary(op, a, b),
            Op::Sqrt | Op::Exp | Op::Log | Op::Pow => self.elementary(op, a, b),
            Op::Sin | Op::Cos | Op::Tan | Op::Atan2 => self.elementary(op, a, b),
            Op::Eq | Op::Lt | Op::Le | Op::LtNear | Op::LeNear => unreachable!("{op:?} gives a bool"),
            Op::Rem | Op::And | Op::Or | Op::Xor | Op::Not | Op::Shl | Op::Shr => unreachable!("{op:?} is exact"),
            Op::Popcount | Op::LeadingZeros | Op::TrailingZeros => unreachable!("{op:?} is exact"),
        }
    }
}
