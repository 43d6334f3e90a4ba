//! Regrouping the factors of approximate products, so that few are multiplied in the innermost loop.

use trommel_ir::{Node, NodeId, Op};

use super::Lowering;
use super::form::Form;

/// The most factors of one product that are regrouped. A shared product is taken apart anew for each use, so repeated
/// squaring would otherwise double the factors each time.
const MOST_FACTORS: usize = 8;

/// A factor of a product, and whether it divides.
type Factor = (Form, bool);

impl Lowering<'_> {
    /// The factors of a tree of products and quotients.
    pub(super) fn factors(&mut self, id: NodeId) -> Vec<Factor> {
        let mut pending = vec![(id, false)];
        let mut factors = Vec::new();
        let mut room = MOST_FACTORS;
        while let Some((id, divides)) = pending.pop() {
            let is_float = self.source.ty(id).is_float();
            // Dividing by a quotient is left alone: the host makes an infinity there, where a product makes a zero.
            if !divides
                && room > 0
                && let Node::Apply(op @ (Op::Mul | Op::Div), [a, b, _]) = self.source[id]
                && (is_float || op == Op::Mul && !self.may_wrap(id))
            {
                pending.extend([(b, op == Op::Div), (a, false)]);
                room -= usize::from(self.source.value(b).is_none());
            } else if !divides
                && let Node::Apply(Op::Unscale, [a, digits, _]) = self.source[id]
                && let Some(digits) = self.source.value(digits)
            {
                factors.push((Form::constant(10_f64.powi(-(digits.as_int() as i32))), false));
                pending.push((a, false));
            } else {
                factors.push((self.form(id), divides));
            }
        }
        factors
    }

    /// Multiplies factors level by level, so that the product of the earlier ones stays out of the innermost loop.
    pub(super) fn product(&mut self, factors: Vec<Factor>) -> Form {
        let mut scale = Form::constant(1.0);
        let mut varying = Vec::new();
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
        let mut estimates = estimates.into_iter();
        let mut groups = Vec::new();
        for same in levels.chunk_by(PartialEq::eq) {
            groups.extend(estimates.by_ref().take(same.len()).reduce(|a, b| self.multiplied(&a, &b)));
        }
        let product = groups.into_iter().reduce(|a, b| self.multiplied(&a, &b));
        product.map_or(scale.clone(), |product| Form::term(scale.constant, product))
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

    /// A product and the other side of its comparison, both divided by those outer factors that are surely positive.
    fn shed_factors(&mut self, product: NodeId, other: &Form) -> Option<(Form, Form)> {
        if !self.source.ty(product).is_float() {
            return None;
        }
        let mut kept = Vec::new();
        let mut moved = vec![(other.clone(), false)];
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
