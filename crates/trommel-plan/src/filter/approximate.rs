//! Any number, approximately: the walk from the problem's nodes to sums of estimates.

use trommel_ir::{Node, NodeId, Op, Table, Type, Value};

use super::estimate::{Estimate, LIMIT, ROUNDING, Slack, TINY};
use super::exact::Linear;
use super::form::Form;
use super::{Lowering, with_stack};

/// A longer sum is computed before it grows further.
const MOST_TERMS: usize = 64;
/// The most factors of one product that are regrouped.
const MOST_FACTORS: usize = 8;

/// A factor of a product, and whether it divides.
type Factor = (Form, bool);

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
            Node::Lookup(table, index) => self.rough_lookup(table, *index),
            &Node::Apply(op, operands) if ty.is_float() || self.is_plain_arithmetic(id, op, operands) => {
                self.rough_op(id, op, operands)
            }
            Node::Provided(_) | Node::Exit(..) if ty.is_float() => self.carried_real(id),
            _ => self.converted(id),
        }
    }

    /// Whether an op on integers is best computed as on reals.
    fn is_plain_arithmetic(&mut self, id: NodeId, op: Op, [a, b, _]: [NodeId; 3]) -> bool {
        let size = |id: NodeId| self.source.bounds(id).magnitude();
        match op {
            // Where large operands cancel, exact integers lose less.
            Op::Add | Op::Sub => {
                !self.may_wrap(id) && (size(a).max(size(b)) <= 16.0 * size(id) || self.whole(id).is_none())
            }
            Op::Mul | Op::Abs => !self.may_wrap(id),
            Op::Min | Op::Max | Op::Select => true,
            Op::Cast => {
                let is_whole = !self.source.ty(a).is_float()
                    || matches!(self.source[a], Node::Apply(Op::Floor | Op::Ceil | Op::Round | Op::Trunc, _));
                let fits = |(lo, hi): (f64, f64)| {
                    self.source.ty(id).holds((lo as i128, hi as i128)) && lo.abs().max(hi.abs()) < 1e38
                };
                let (own_range, limits) = (self.source.bounds(a).float_ends(), self.source.ty(id).limits());
                is_whole
                    && (fits(own_range) && (self.source.ty(a).is_float() || !self.may_wrap(id))
                        || self.stays_within(a, limits))
            }
            _ => false,
        }
    }

    /// Whether a value is well inside these ends wherever its estimate is not in doubt.
    fn stays_within(&mut self, id: NodeId, (least, greatest): (i128, i128)) -> bool {
        let form = self.form(id);
        let error = |(coefficient, term): &(f64, std::rc::Rc<Estimate>)| {
            coefficient.abs() * (term.slack.most() + 0.02 * term.magnitude())
        };
        let ((lo, hi), error) = (form.range(), form.terms.iter().map(error).sum::<f64>() + 0.02 * form.constant_size);
        least as f64 <= lo - error && hi + error <= greatest as f64
    }

    /// An integer that is computed exactly, and then converted.
    fn converted(&mut self, id: NodeId) -> Form {
        let ty = self.carrier(id);
        let Some(Linear { terms, constant, doubt, .. }) = self.whole(id).filter(|_| ty.holds(self.ends(id))) else {
            return Form::term(1.0, self.unknown());
        };
        // The digits of a split position are converted apart, outside the innermost loop.
        let parts = match self.source[id] {
            Node::Input(_) if constant == 0 => terms.iter().map(|term| (term.node, term.ends)).collect(),
            _ => vec![(self.add_up(&terms, constant, ty), self.ends(id))],
        };
        parts.into_iter().fold(Form::constant(0.0), |sum, (node, (lo, hi))| {
            let scale = if hi.max(-lo) as f64 > LIMIT / 2.0 { 2_f64.powi(32) } else { 1.0 };
            let single = self.out.cast(node, Type::F32);
            let node = self.out.with_float(Op::Mul, single, 1.0 / scale);
            let relative = if hi.max(-lo) > 1 << 24 { 2.0 * ROUNDING } else { 0.0 };
            let range = super::estimate::widened((lo as f64 / scale, hi as f64 / scale), relative);
            sum.plus(Form::term(
                scale,
                Estimate { relative, is_tame: relative == 0.0, ..self.estimate(node, range, doubt) },
            ))
        })
    }

    fn rough_lookup(&mut self, table: &Table, index: NodeId) -> Form {
        let (index, doubt) = self.word(index);
        let values: Vec<_> = table.values().iter().map(|value| value.to_f64(table.ty())).collect();
        let mut sizes: Vec<_> = values.iter().map(|value| value.abs()).filter(|size| size.is_normal()).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let (usual, largest) =
            (sizes.get(sizes.len() / 2).copied().unwrap_or(1.0), sizes.last().copied().unwrap_or(1.0));
        let trusted = |value: &f64| value.abs() <= usual * LIMIT / 2.0;
        let singles: Vec<_> =
            values.iter().map(|value| if trusted(value) { Type::F32.round(value / usual) } else { 0.0 }).collect();
        let range =
            singles.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(lo, hi), &value| (lo.min(value), hi.max(value)));
        let node = self.out.lookup(&Table::new(Type::F32, singles.into_iter().map(Value::float).collect()), index);
        let wild = self
            .out
            .lookup(&Table::new(Type::Bool, values.iter().map(|value| Value::bool(!trusted(value))).collect()), index);
        let (is_tame, doubt) = (largest <= 256.0 * usual, self.out.or(doubt, wild));
        Form::term(usual, Estimate { node, range, relative: ROUNDING, slack: Slack::of(TINY), is_tame, doubt })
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
                let (node, unsure) = (self.out.indicator(truth.maybe, Type::F32), self.out.unsure(truth));
                let mut estimate = self.estimate(node, (0.0, 1.0), self.never);
                if unsure != self.never {
                    estimate.slack.add_varying(self.out.cast(unsure, Type::F32), 1.0, 1.0);
                }
                Form::term(1.0, estimate)
            }
            Op::Cast => self.form(a),
            Op::Abs => {
                let form = self.form(a);
                let (scale, estimate) = self.collapsed(&form);
                let (node, range) =
                    (self.out.unary(Op::Abs, estimate.node), (estimate.clearance(), estimate.magnitude()));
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
            _ => self.elementary(op, a, b),
        }
    }

    /// The factors of a tree of products and quotients.
    fn factors(&mut self, id: NodeId) -> Vec<Factor> {
        let (mut pending, mut factors) = (vec![(id, false)], Vec::new());
        let mut room = MOST_FACTORS;
        while let Some((id, divides)) = pending.pop() {
            let is_float = self.source.ty(id).is_float();
            match self.source[id] {
                // Dividing by a quotient is left alone: the host makes an infinity there, where a product makes a zero.
                Node::Apply(op @ (Op::Mul | Op::Div), [a, b, _])
                    if room > 0 && !divides && (is_float || op == Op::Mul && !self.may_wrap(id)) =>
                {
                    pending.extend([(b, op == Op::Div), (a, false)]);
                    room -= usize::from(self.source.value(b).is_none());
                }
                Node::Apply(Op::Unscale, [a, digits, _])
                    if !divides && let Some(digits) = self.source.value(digits) =>
                {
                    factors.push((Form::constant(10_f64.powi(-(digits.as_int() as i32))), false));
                    pending.push((a, false));
                }
                _ => factors.push((self.form(id), divides)),
            }
        }
        factors
    }

    /// Multiplies factors, the earliest first.
    pub(super) fn product(&mut self, factors: Vec<Factor>) -> Form {
        let (mut scale, mut varying) = (Form::constant(1.0), Vec::new());
        for (form, divides) in factors {
            match form.as_constant() {
                Some(constant) => scale = scale.scaled(if divides { 1.0 / constant } else { constant }),
                None => varying.push((form, divides)),
            }
            if !scale.is_moderate() {
                return Form::term(1.0, self.unknown());
            }
        }
        if let [(only, false)] = &varying[..] {
            return only.scaled(scale.constant);
        }
        let mut estimates = Vec::new();
        for (form, divides) in varying {
            let (own, estimate) = self.collapsed(&form);
            scale = scale.scaled(if divides { 1.0 / own } else { own });
            estimates.push(if divides { self.reciprocal(&estimate) } else { estimate });
            if !scale.is_moderate() {
                return Form::term(1.0, self.unknown());
            }
        }
        estimates.sort_by_cached_key(|estimate| self.out.level(estimate.node));
        let levels: Vec<_> = estimates.iter().map(|estimate| self.out.level(estimate.node)).collect();
        let (mut estimates, mut groups) = (estimates.into_iter(), Vec::new());
        for same in levels.chunk_by(PartialEq::eq) {
            groups.extend(estimates.by_ref().take(same.len()).reduce(|a, b| self.multiplied(&a, &b)));
        }
        groups
            .into_iter()
            .reduce(|a, b| self.multiplied(&a, &b))
            .map_or(scale.clone(), |product| Form::term(scale.constant, product))
    }

    /// The two sides of a comparison. If only one needs inner slots, its positive outer factors go to the other.
    pub(super) fn sides(&mut self, a: NodeId, b: NodeId) -> (Form, Form) {
        let forms = (self.form(a), self.form(b));
        match (self.is_outer(&forms.0), self.is_outer(&forms.1)) {
            (true, false) => self.shed_factors(b, &forms.0).map_or(forms, |(b, a)| (a, b)),
            (false, true) => self.shed_factors(a, &forms.1).unwrap_or(forms),
            _ => forms,
        }
    }

    fn is_outer(&mut self, form: &Form) -> bool {
        form.terms.iter().all(|(_, term)| self.out.level(term.node).is_outer())
    }

    fn shed_factors(&mut self, product: NodeId, other: &Form) -> Option<(Form, Form)> {
        if !self.source.ty(product).is_float() {
            return None;
        }
        let (mut kept, mut moved) = (Vec::new(), vec![(other.clone(), false)]);
        for (form, divides) in self.factors(product) {
            let is_movable = !form.terms.is_empty() && self.is_outer(&form) && {
                let estimate = self.collapsed(&form).1;
                estimate.range.0 > 0.0 && estimate.purely_relative().is_some()
            };
            if is_movable { moved.push((form, !divides)) } else { kept.push((form, divides)) }
        }
        let sides = (moved.len() > 1).then(|| (self.product(kept), self.product(moved)))?;
        (sides.0.is_moderate() && sides.1.is_moderate()).then_some(sides)
    }
}
