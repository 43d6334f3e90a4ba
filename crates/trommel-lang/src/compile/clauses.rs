//! The parts of a requirement, which are kept only to explain why a search has no results.

use trommel_ir::{NodeId, Op};
use trommel_space::{Clause, Direction, Limit, Objective};

use super::Compiler;
use super::values::Scalar;
use crate::diagnostic::{Result, Span};
use crate::syntax::ast::{Comparison, Expr, Form};

/// A requirement with more parts than this was generated, and a message does better to name it whole.
const MOST_CLAUSES: usize = 32;

/// An operand of a requirement's `and`, or a link in a chain of comparisons.
enum Part<'e, 'a> {
    Link(&'e Expr<'a>, Comparison, &'e Expr<'a>),
    Other(&'e Expr<'a>),
}

/// The parts of a condition, in order.
fn parts<'e, 'a>(condition: &'e Expr<'a>) -> Vec<Part<'e, 'a>> {
    let mut parts = Vec::new();
    let mut pending = vec![condition];
    while let Some(expr) = pending.pop() {
        if let Form::And(a, b) = &*expr.form {
            pending.extend([b, a]);
        } else if let Form::Compare(first, chain) = &*expr.form
            && !chain.iter().any(|(comparison, _)| matches!(comparison, Comparison::In | Comparison::NotIn))
        {
            let mut left = first;
            for (comparison, right) in chain {
                parts.push(Part::Link(left, *comparison, right));
                left = right;
            }
        } else {
            parts.push(Part::Other(expr));
        }
    }
    parts
}

impl<'a> Compiler<'a> {
    /// The clauses of the requirement just compiled, given the one that stands for all of it.
    pub(super) fn clauses(&mut self, condition: &Expr<'a>, whole: Clause) -> Vec<Clause> {
        let parts = parts(condition);
        let may_loop = !self.graph.is(self.flow.stuck, false);
        if may_loop || parts.len() > MOST_CLAUSES {
            return vec![whole];
        }
        // Evaluating the parts again finds the same nodes. It is not the model's work, and has no news to warn of.
        let work = std::mem::take(&mut self.work);
        let warnings = self.warnings.len();
        let warned = self.warned.clone();
        let clauses: Result<Vec<Clause>> = parts.iter().map(|part| self.clause(part)).collect();
        self.work = work;
        self.warnings.truncate(warnings);
        self.warned = warned;
        match clauses {
            Ok(mut clauses) if clauses.len() == 1 => vec![Clause { comparison: clauses.remove(0).comparison, ..whole }],
            Ok(clauses) => clauses,
            Err(_) => vec![whole],
        }
    }

    fn clause(&mut self, part: &Part<'_, 'a>) -> Result<Clause> {
        let (truth, span, comparison) = match *part {
            Part::Other(expr) => (self.evaluate_condition(expr)?, expr.span, None),
            Part::Link(left, comparison, right) => {
                let sides = [(self.evaluate_scalar(left)?, left.span), (self.evaluate_scalar(right)?, right.span)];
                let truth = self.compare(comparison, sides[0].0, sides[1].0)?;
                (truth, left.span.to(right.span), self.measure(comparison, sides))
            }
        };
        let holds = self.graph.and_not(truth.node, truth.fault);
        Ok(Clause { holds, description: self.source.cite(&self.source.quote(span), span), comparison })
    }

    /// How near a candidate comes to a comparison, if its sides are numbers and being near means anything.
    fn measure(&mut self, comparison: Comparison, mut sides: [(Scalar, Span); 2]) -> Option<trommel_space::Comparison> {
        // The side that varies goes first.
        let is_mirrored = self.known(sides[0].0).is_some();
        if is_mirrored {
            sides.reverse();
        }
        let direction = match (comparison, is_mirrored) {
            (Comparison::Less | Comparison::AtMost, false) | (Comparison::Greater | Comparison::AtLeast, true) => {
                Direction::Below
            }
            (Comparison::Less | Comparison::AtMost, true) | (Comparison::Greater | Comparison::AtLeast, false) => {
                Direction::Above
            }
            (Comparison::Equal, _) => Direction::At,
            (Comparison::NotEqual | Comparison::In | Comparison::NotIn, _) => return None,
        };
        let [(value, value_span), (bound, bound_span)] = sides;
        let value = self.number(value).ok()?;
        let bound = self.number(bound).ok()?;
        let real_value = self.real(value).ok()?;
        let real_bound = self.real(bound).ok()?;
        let excess = self.apply(Op::Sub, real_value, real_bound);
        let miss = match direction {
            Direction::Below => excess.node,
            Direction::Above => self.graph.unary(Op::Neg, excess.node),
            Direction::At => self.graph.unary(Op::Abs, excess.node),
        };
        let is_number = self.graph.binary(Op::Eq, miss, miss);
        let is_defined = self.graph.and_not(is_number, excess.fault);

        let printable =
            |exact: Scalar, real: Scalar| -> NodeId { if exact.kind.is_integer() { exact.node } else { real.node } };
        let is_numeral = |text: &String| {
            text.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()) && !text.contains(' ')
        };
        let limit = self.known(bound).map(|_| Limit {
            value: printable(value, real_value),
            value_text: self.source.quote(value_span),
            bound: printable(bound, real_bound),
            bound_text: Some(self.source.quote(bound_span)).filter(|text| !is_numeral(text)),
            direction,
        });
        // The value itself is exact and prunes well, so it is the score wherever it can be.
        let nearest = if limit.is_some() && direction != Direction::At {
            Objective { score: value.node, maximize: direction == Direction::Above }
        } else {
            Objective { score: miss, maximize: false }
        };
        Some(trommel_space::Comparison { nearest, is_defined, miss, limit })
    }
}
