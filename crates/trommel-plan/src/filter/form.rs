//! Approximate sums. Their coefficients are `f64`, so the size of a value lives here and its node stays near 1.

use std::ops::Range;
use std::rc::Rc;

use trommel_ir::NodeId;

use super::Lowering;
use super::estimate::{Estimate, LIMIT, ROUNDING, Slack, TINY, widened};

/// Constants that are this many times the size of their sum have lost two bits of it, which an `f32` never sees.
const HARMLESS_CANCELLATION: f64 = 4.0;
/// The error of constants that cancel is only that of doubles, so this share of an `f32`'s is ample.
const CANCELLED_SHARE: f64 = 1.0 / 64.0;
/// Sizes whose products with one another, and with any `f32`, are far inside the range of `f64`.
const MODERATE: Range<f64> = 1e-100..1e100;
/// The sizes that a node may have in order to save a multiplication. They leave products room below [`LIMIT`].
const NEAR_ONE: Range<f64> = 1e-3..1e3;
/// The greatest size of a side of a comparison. It is well below the greatest `f32`, which stands for a doubt there.
const LARGEST_SIDE: f64 = 1e34;
/// How far two sums at one scale may be from their own scales, so that the larger stays well within [`LIMIT`].
const MOST_MISALIGNMENT: f64 = 1e12;

/// `constant + Σ coefficient * estimate`. Terms never cancel, because the host's own rounding depends on their sizes.
#[derive(Clone, Debug)]
pub(super) struct Form {
    pub constant: f64,
    /// The sum of the sizes of the constants that were added.
    pub constant_size: f64,
    pub terms: Vec<(f64, Rc<Estimate>)>,
}

impl Form {
    pub fn constant(constant: f64) -> Form {
        Form { constant, constant_size: constant.abs(), terms: Vec::new() }
    }

    pub fn term(coefficient: f64, estimate: Estimate) -> Form {
        Form { terms: vec![(coefficient, Rc::new(estimate))], ..Form::constant(0.0) }
    }

    /// The value, if it is a constant in which nothing has cancelled.
    pub fn as_constant(&self) -> Option<f64> {
        (self.terms.is_empty() && self.constant_size <= HARMLESS_CANCELLATION * self.constant.abs())
            .then_some(self.constant)
    }

    pub fn scaled(&self, factor: f64) -> Form {
        let terms = self.terms.iter().map(|(coefficient, estimate)| (coefficient * factor, estimate.clone())).collect();
        Form { constant: self.constant * factor, constant_size: self.constant_size * factor.abs(), terms }
    }

    pub fn plus(mut self, other: Form) -> Form {
        self.terms.extend(other.terms);
        Form {
            constant: self.constant + other.constant,
            constant_size: self.constant_size + other.constant_size,
            ..self
        }
    }

    pub fn range(&self) -> (f64, f64) {
        self.terms.iter().fold((self.constant, self.constant), |(lo, hi), (coefficient, estimate)| {
            let (a, b) = (coefficient * estimate.range.0, coefficient * estimate.range.1);
            (lo + a.min(b), hi + a.max(b))
        })
    }

    /// Whether its numbers are so far inside the range of `f64` that the host neither overflows nor underflows.
    pub fn is_moderate(&self) -> bool {
        let moderate = |value: f64| value == 0.0 || MODERATE.contains(&value.abs());
        moderate(self.constant_size) && self.terms.iter().all(|(coefficient, _)| moderate(*coefficient))
    }

    /// The size that its ordinary values are taken to have.
    fn ordinary_size(&self) -> f64 {
        let size = |(coefficient, term): &(f64, Rc<Estimate>)| {
            coefficient.abs() * if term.is_tame { term.magnitude() } else { 1.0 }
        };
        let total = self.constant_size + self.terms.iter().map(size).sum::<f64>();
        if total > 0.0 { total } else { 1.0 }
    }
}

impl Lowering<'_> {
    pub(super) fn doubt_of(&mut self, form: &Form) -> NodeId {
        self.out.any(&form.terms.iter().map(|(_, term)| term.doubt).collect::<Vec<_>>())
    }

    pub(super) fn has_hot_term(&mut self, form: &Form) -> bool {
        form.terms.iter().any(|(_, term)| self.out.is_hot(term.node))
    }

    /// The scale at which the term that is computed most often needs no multiplication.
    fn thrifty_scale(&mut self, form: &Form) -> Option<f64> {
        let ungated: Vec<_> = form.terms.iter().filter(|(_, term)| self.out.gate(term.node).is_none()).collect();
        let latest = ungated.into_iter().max_by_key(|(_, term)| (self.out.level(term.node), term.node))?;
        Some(latest.0.abs()).filter(|scale| *scale > 0.0)
    }

    /// A scale that keeps the node of a sum near 1.
    pub(super) fn natural_scale(&mut self, form: &Form) -> f64 {
        let size = form.ordinary_size();
        self.thrifty_scale(form).filter(|scale| NEAR_ONE.contains(&(size / scale))).unwrap_or(size)
    }

    /// A scale at which no term of a comparison overflows.
    pub(super) fn comparison_scale(&mut self, form: &Form) -> f64 {
        let size = |term: &Estimate| term.magnitude() + term.slack.most() + 1.0;
        let sizes = form.terms.iter().map(|(coefficient, term)| coefficient.abs() * size(term));
        let least = (form.constant_size + sizes.sum::<f64>()) / LARGEST_SIDE;
        self.thrifty_scale(form).unwrap_or(form.ordinary_size()).max(least)
    }

    /// The sum as one estimate, and its scale.
    pub(super) fn collapsed(&mut self, form: &Form) -> (f64, Estimate) {
        let scale = self.natural_scale(form);
        (scale, self.at_scale(form, scale))
    }

    /// An estimate of the sum divided by `scale`.
    ///
    /// In whatever order `n` terms are added, the error is at most `n` roundings of the sum of their sizes. If all have
    /// one sign, that is a relative error of the result. If they can cancel, it has to be an absolute one.
    pub(super) fn at_scale(&mut self, form: &Form, scale: f64) -> Estimate {
        if let [(coefficient, only)] = &form.terms[..]
            && (*coefficient, form.constant_size) == (scale, 0.0)
        {
            return Estimate::clone(only);
        }
        let form = form.scaled(1.0 / scale);
        if form.constant_size > LIMIT || form.terms.iter().any(|(coefficient, _)| coefficient.abs() > LIMIT) {
            return self.unknown();
        }
        let rounding = (form.terms.len() + 1) as f64 * ROUNDING;
        let signs = form.terms.iter().map(|(coefficient, term)| term.sign().map(|sign| sign * coefficient.signum()));
        let signs: Vec<_> = signs.chain((form.constant != 0.0).then_some(Some(form.constant.signum()))).collect();
        let cancels = signs.len() > 1 && signs.iter().any(|sign| sign.is_none() || *sign != signs[0]);
        let mut slack = Slack::of(ROUNDING * (form.constant_size - form.constant.abs()).max(0.0) * CANCELLED_SHARE);
        let mut relative = rounding;
        let mut range = form.range();
        let mut size = form.constant_size;
        for (coefficient, term) in &form.terms {
            let weight = coefficient.abs() * (1.0 + rounding);
            slack.add(&term.slack, weight);
            slack.fixed += TINY * (1.0 + term.magnitude());
            size += weight * term.magnitude();
            if cancels {
                self.add_share(&mut slack, weight * (term.relative + rounding), term);
            } else {
                relative = relative.max((1.0 + term.relative) * (1.0 + rounding) - 1.0);
            }
        }
        slack.fixed += TINY;
        if cancels {
            slack.fixed += rounding * form.constant_size;
            // An end that is not below zero is kept there: rounding can cross it only by what the error already allows.
            let (lo, hi) = (range.0 - rounding * size, range.1 + rounding * size);
            relative = 0.0;
            range.0 = if range.0 >= 0.0 { lo.max(0.0) } else { lo };
            range.1 = if range.1 <= 0.0 { hi.min(0.0) } else { hi };
        }
        let node =
            self.float_sum(form.terms.iter().map(|(coefficient, term)| (term.node, *coefficient)), form.constant);
        let is_tame = form.terms.iter().all(|(_, term)| term.is_tame);
        let doubt = self.doubt_of(&form);
        self.guarded(Estimate { node, range: widened(range, rounding), relative, slack, is_tame, doubt })
    }

    /// Two sums at one scale, and that scale.
    pub(super) fn aligned(&mut self, a: &Form, b: &Form) -> (f64, Estimate, Estimate) {
        // The sum that is computed more often keeps its own scale, and so needs no multiplication.
        let scales = [a, b].map(|form| (!form.terms.is_empty(), self.has_hot_term(form), self.natural_scale(form)));
        let leading = if scales[0] > scales[1] { scales[0].2 } else { scales[1].2 };
        let scale = leading.max(scales[0].2.max(scales[1].2) / MOST_MISALIGNMENT);
        (scale, self.at_scale(a, scale), self.at_scale(b, scale))
    }
}
