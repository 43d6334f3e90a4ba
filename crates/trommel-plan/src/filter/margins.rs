//! The sign of an approximate sum. It is surely positive if it still is with its whole error taken off, and it may be
//! if it is with that added. Both tests are sums themselves, so their earliest terms leave the innermost loop.

use trommel_ir::{NodeId, Op, Type};

use super::emitter::Level;
use super::estimate::{ROUNDING, TINY};
use super::form::Form;
use super::{Lowering, Truth};

/// Nearly the greatest `f32`, and far past any side of a comparison.
const OUT_OF_REACH: f64 = 3e38;
/// A test is divided only by a coefficient of about 1, so that its terms keep the scale that they were given.
const UNITS: std::ops::Range<f64> = 0.5..2.0;

/// Nodes with their coefficients.
type Terms = Vec<(NodeId, f64)>;

/// A sum at the scale of its comparison, and the margin of error on either side of it.
struct Bracket {
    constant: f64,
    value: Terms,
    fixed_margin: f64,
    margin: Terms,
    /// No less than the terms of the margin can add up to.
    widest_margin: f64,
}

impl Lowering<'_> {
    /// Whether a sum is above zero. It is unsure near zero, well past the tolerance of reals.
    pub(super) fn is_positive(&mut self, gap: &Form, is_bar: bool) -> Truth {
        let scale = self.comparison_scale(gap);
        let bracket = self.with_margin(gap, scale);
        let (lo, hi) = gap.range();
        let clearance = 2.0 * (bracket.widest_margin + bracket.fixed_margin) * scale;
        if !is_bar && (lo > clearance || hi < -clearance) {
            let known = self.out.bool(lo > clearance);
            let doubt = self.doubt_of(gap);
            return self.out.doubted(Truth::exactly(known), doubt);
        }
        let earliest = self.out.earliest_of_several(bracket.value.iter().chain(&bracket.margin).map(|term| term.0));
        // A doubt about the earliest terms moves their side out of reach, which costs the innermost loop nothing.
        let mut early_doubt = if is_bar { self.bar_is_open() } else { self.never };
        let mut late_doubt = self.never;
        for (_, term) in &gap.terms {
            let mut nodes = term.slack.varying.iter().map(|part| part.node).chain([term.node]);
            let is_early = nodes.all(|node| Some(self.out.level(node)) == earliest);
            let doubt = if is_early { &mut early_doubt } else { &mut late_doubt };
            *doubt = self.out.combine(Op::Or, *doubt, term.doubt);
        }
        let [sure, maybe] = [-1.0, 1.0].map(|side| self.end_is_positive(&bracket, side, earliest, early_doubt));
        self.out.doubted(Truth { sure, maybe }, late_doubt)
    }

    fn with_margin(&mut self, gap: &Form, scale: f64) -> Bracket {
        // The margin covers the rounding of the test itself, in which each term adds its value and its errors.
        let additions = gap.terms.iter().map(|(_, term)| 2 + term.slack.varying.len()).sum::<usize>() as f64 + 2.0;
        let rounding = additions * ROUNDING;
        let mut value = Vec::new();
        let mut margin = Vec::new();
        let mut fixed_margin = rounding * gap.constant_size / scale + additions * TINY;
        let mut widest_margin = 0.0;
        for (coefficient, term) in &gap.terms {
            let coefficient = coefficient / scale;
            let size = coefficient.abs() * (1.0 + rounding);
            let relative = size * (term.relative + rounding);
            widest_margin += relative * term.magnitude() + size * term.slack.most();
            fixed_margin += size * term.slack.fixed + TINY * term.magnitude();
            value.push((term.node, coefficient));
            for part in &term.slack.varying {
                fixed_margin += TINY * part.most;
                margin.push((part.node, size * part.coefficient));
            }
            match term.sign() {
                // The relative error then only changes the term's own coefficient.
                Some(sign) => margin.push((term.node, sign * relative)),
                None if term.is_tame && self.out.is_hot(term.node) => fixed_margin += relative * term.magnitude(),
                None => margin.push((self.out.unary(Op::Abs, term.node), relative)),
            }
        }
        Bracket { constant: gap.constant / scale, value, fixed_margin, margin, widest_margin }
    }

    /// Whether the value plus `side` times the margin is at least zero.
    fn end_is_positive(
        &mut self,
        bracket: &Bracket,
        side: f64,
        earliest: Option<Level>,
        early_doubt: NodeId,
    ) -> NodeId {
        let mut terms: Terms = bracket.margin.iter().map(|&(node, size)| (node, side * size)).collect();
        terms.extend(&bracket.value);
        terms.sort_by_key(|term| term.0);
        terms.dedup_by(|later, first| {
            let is_same = later.0 == first.0;
            first.1 += if is_same { later.1 } else { 0.0 };
            is_same
        });
        let (early, late): (Terms, Terms) = terms.iter().partition(|term| Some(self.out.level(term.0)) == earliest);
        // Dividing by the coefficient of the last term saves its multiplication.
        let unit = late.last().map(|term| term.1).filter(|unit| UNITS.contains(&unit.abs())).unwrap_or(1.0);
        let late = self.float_sum(late.into_iter().map(|(node, coefficient)| (node, coefficient / unit)), 0.0);
        let constant = -(bracket.constant + side * bracket.fixed_margin) / unit;
        let early = self.float_sum(early.into_iter().map(|(node, coefficient)| (node, -coefficient / unit)), constant);
        let out_of_reach = self.out.float(Type::F32, -OUT_OF_REACH * side * unit.signum());
        let early = self.out.select(early_doubt, out_of_reach, early);
        if unit > 0.0 { self.out.binary(Op::Le, early, late) } else { self.out.binary(Op::Le, late, early) }
    }
}
