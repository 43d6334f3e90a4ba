//! What is kept of a model only to explain a candidate, or the lack of any result.

use trommel_ir::Op;
use trommel_space::Nearness;

use super::Compiler;
use super::values::{Scalar, Val};
use crate::Field;
use crate::syntax::ast::{Comparison, Expr, Form};

/// A longer array is data, and explains nothing.
const LONGEST_EXPLAINED: u128 = 256;

impl<'a> Compiler<'a> {
    /// Adds the value of the statement just compiled to the explanation, if it can be shown.
    pub(super) fn explain(&mut self, name: String, value: &Val) {
        if matches!(value, Val::Array(array) if array.length() > LONGEST_EXPLAINED) {
            return;
        }
        let Ok(items) = self.settled(value) else { return };
        let finished = self.graph.with_int(Op::Eq, self.flow.stuck, 0);
        let (unfinished, start) = (self.graph.not(finished), self.layout.step_items.len());
        for item in items {
            let item = self.failing(item, unfinished);
            self.layout.step_items.push(item);
        }
        let places = start..self.layout.step_items.len();
        self.layout.steps.push(Field { name, is_array: !matches!(value, Val::Scalar(_)), places });
    }

    /// How near a candidate comes to a condition that compares numbers without a loop.
    pub(super) fn nearness(&mut self, condition: &Expr<'a>) -> Option<Nearness> {
        let Form::Compare(first, chain) = &*condition.form else { return None };
        let sides: Vec<_> = [first].into_iter().chain(chain.iter().map(|link| &link.1)).collect();
        let mut real = |side: &Expr<'a>| self.evaluate_scalar(side).and_then(|scalar| self.real(scalar)).ok();
        let values: Vec<Scalar> = sides.iter().map(|side| real(side)).collect::<Option<_>>()?;
        let mut misses = Vec::new();
        for (pair, (comparison, _)) in values.windows(2).zip(chain) {
            let [above, below] = [(0, 1), (1, 0)].map(|(a, b)| self.plainly(Op::Sub, pair[a], pair[b]));
            match comparison {
                Comparison::Less | Comparison::AtMost => misses.push(above),
                Comparison::Greater | Comparison::AtLeast => misses.push(below),
                Comparison::Equal => misses.extend([above, below]),
                _ => return None,
            }
        }
        let miss = misses.into_iter().reduce(|a, b| self.plainly(Op::Max, a, b))?;
        let is_number = self.graph.binary(Op::Eq, miss.node, miss.node);
        let value =
            match values.iter().zip(sides).filter(|(value, _)| self.known(**value).is_none()).collect::<Vec<_>>()[..] {
                [(value, side)] => Some((self.source.quote(side.span), value.node)),
                _ => None,
            };
        let is_defined = self.graph.and_not(is_number, miss.fault);
        (!self.graph.runs_loop(&[miss.node])).then_some(Nearness { miss: miss.node, is_defined, value })
    }
}
