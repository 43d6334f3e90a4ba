//! Comparisons. Each becomes `later terms >= earliest terms`, so that the innermost loop only compares.

use trommel_ir::{Node, NodeId, Op, Type, Value};

use super::exact::{Ends, Linear, Term, narrowest, reach};
use super::form::Form;
use super::{Lowering, Truth};

/// `constant + Σ terms`, as one side of a comparison.
type Side = (Vec<Term>, i128);

/// A sum without its constant, by which facts about it are found.
fn key(terms: &[Term], sign: i128) -> Vec<(NodeId, i128)> {
    terms.iter().map(|term| (term.node, term.coefficient.wrapping_mul(sign))).collect()
}

fn holding_both(a: Ends, b: Ends) -> Option<Type> {
    narrowest((a.0.min(b.0), a.1.max(b.1)))
}

impl Lowering<'_> {
    /// Lowers the node `id`, which is `a op b`.
    pub(super) fn compare(&mut self, id: NodeId, op: Op, a: NodeId, b: NodeId) -> Truth {
        if self.is_double(a) || self.is_double(b) {
            return self.compare_doubles(op, a, b);
        }
        if self.source.ty(a).is_float() {
            return self.compare_roughly(id, op, a, b);
        }
        match self.compare_zeros(op, a, b).or_else(|| self.compare_exactly(op, a, b)) {
            Some((holds, doubt)) if doubt == self.never => Truth::exactly(holds),
            Some((holds, doubt)) => {
                // Where the exact comparison is in doubt, a rough one may still be sure.
                let exact = self.out.doubted(Truth::exactly(holds), doubt);
                let rough = self.compare_roughly(id, op, a, b);
                Truth { sure: self.out.or(exact.sure, rough.sure), maybe: self.out.and(exact.maybe, rough.maybe) }
            }
            None => self.compare_roughly(id, op, a, b),
        }
    }

    /// Takes a requirement as given from here on, which settles the comparisons that it implies.
    pub(super) fn learn(&mut self, requirement: NodeId) {
        if let Node::Apply(op @ (Op::Lt | Op::Le), [a, b, _]) = self.source[requirement]
            && self.source.ty(a).is_int()
            && let Some(gap) = self.gap(op, a, b).filter(|gap| gap.doubt == self.never)
        {
            let least = self.facts.entry(key(&gap.terms, 1)).or_insert(i128::MIN);
            *least = (*least).max(-gap.constant);
        }
    }

    /// The sum that is at least zero where `a op b` holds, or exactly zero for [`Op::Eq`].
    fn gap(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<Linear> {
        let (a, b) = (self.whole(a)?, self.whole(b)?);
        let mut gap = self.added(b, a.scaled(-1));
        gap.constant = gap.constant.wrapping_sub((op == Op::Lt).into());
        reach(&gap.terms, gap.constant).filter(|ends| ends.0 > i128::MIN && gap.constant > i128::MIN).map(|_| gap)
    }

    /// `trailing_zeros(x) >= k` and `leading_zeros(x) >= k` test a mask, which is far cheaper than counting.
    fn compare_zeros(&mut self, op: Op, least: NodeId, count: NodeId) -> Option<(NodeId, NodeId)> {
        let zeros = self.source.value(least).filter(|_| op != Op::Eq)?.as_int() + i128::from(op == Op::Lt);
        let Node::Apply(Op::Cast, [count, ..]) = self.source[count] else { return None };
        let Node::Apply(end @ (Op::TrailingZeros | Op::LeadingZeros), [value, ..]) = self.source[count] else {
            return None;
        };
        let width = i128::from(self.source.ty(value).bits());
        if !(1..=width).contains(&zeros) || width > 64 {
            return None;
        }
        let mask = ((1 << zeros) - 1) << if end == Op::LeadingZeros { width - zeros } else { 0 };
        let (bits, doubt) = self.low_bits(value, narrowest((0, mask))?);
        let masked = self.out.with_int(Op::And, bits, mask);
        Some((self.out.with_int(Op::Eq, masked, 0), doubt))
    }

    /// The comparison and the doubt about it, unless it is too wide for a device.
    fn compare_exactly(&mut self, op: Op, a: NodeId, b: NodeId) -> Option<(NodeId, NodeId)> {
        let Linear { terms, constant, doubt, .. } = self.gap(op, a, b).filter(|gap| !self.out.is(gap.doubt, true))?;
        let least = |sign| self.facts.get(&key(&terms, sign)).copied();
        if op != Op::Eq && least(1).is_some_and(|least| least >= -constant) {
            return Some((self.out.bool(true), doubt));
        }
        if least(-1).is_some_and(|least| least > constant) {
            return Some((self.never, doubt));
        }
        let earliest = self.out.earliest_of_several(terms.iter().map(|term| term.node));
        let (early, late): (Vec<Term>, Vec<_>) =
            terms.iter().partition(|term| Some(self.out.level(term.node)) == earliest);
        let negated = |terms: &[Term]| {
            terms.iter().map(|&term| Term { coefficient: term.coefficient.wrapping_neg(), ..term }).collect()
        };
        let (left, right) = (self.whole(a)?, self.whole(b)?);
        // Each way to write it as `lower op upper`, cheapest first. The bounds of the operands may be tighter than
        // their sums'.
        let loose = if op == Op::Eq { op } else { Op::Le };
        let as_written = [(left.terms, left.constant), (right.terms, right.constant)];
        let mut ways = vec![
            (loose, [(negated(&early), -constant), (late.clone(), 0)], None),
            (loose, [(negated(&late), 0), (early, constant)], None),
            (op, as_written, holding_both(self.ends(a), self.ends(b))),
        ];
        if late.iter().all(|term| term.coefficient < 0) {
            ways.swap(0, 1);
        }
        let typed = ways.into_iter().filter_map(|(op, sides, ty): (Op, [Side; 2], _)| {
            let ty = ty.or_else(|| holding_both(reach(&sides[0].0, sides[0].1)?, reach(&sides[1].0, sides[1].1)?))?;
            Some((op, sides, ty))
        });
        let (op, sides, ty) = typed.min_by_key(|way| way.2.bits())?;
        let [lower, upper] = sides.map(|(terms, constant)| self.add_up(&terms, constant, ty));
        Some((self.out.binary(op, lower, upper), doubt))
    }

    fn compare_roughly(&mut self, id: NodeId, op: Op, a: NodeId, b: NodeId) -> Truth {
        let is = |node: NodeId, value: f64| {
            self.source.ty(node).is_float() && self.source.value(node) == Some(Value::float(value))
        };
        // `x == x` and `x < infinity` hold for any estimate that is not in doubt.
        let tests_finite = if op == Op::Eq { (a == b).then_some(a) } else { is(b, f64::INFINITY).then_some(a) };
        if let Some(value) = tests_finite {
            let form = self.form(value);
            let always = self.out.bool(true);
            let doubt = self.doubt_of(&form);
            return self.out.doubted(Truth::exactly(always), doubt);
        }
        let is_bar = self.subject.reaches_bar.is_some_and(|(test, _)| test == id);
        let (lower, upper) = self.sides(a, b);
        let mut gap = upper.plus(lower.scaled(-1.0));
        if op == Op::Eq {
            let (above, below) = (self.is_positive(&gap, false), self.is_positive(&gap.scaled(-1.0), false));
            return self.out.both(above, below);
        }
        if self.source.ty(a).is_int() {
            // Integers differ by at least one, so a test half way between them has room for error on both sides.
            gap = gap.plus(Form::constant(if op == Op::Lt { -0.5 } else { 0.5 }));
        }
        self.is_positive(&gap, is_bar)
    }
}
