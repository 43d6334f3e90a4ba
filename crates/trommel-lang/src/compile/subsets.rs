//! Collections whose members vary: subsets, and lists such as the pieces of a text. Each possible member has a guard.

use trommel_ir::{Bounds, NodeId, Op, Value};
use trommel_space::{Arrangement, Pick};

use super::Compiler;
use super::expressions::Guarded;
use super::values::{Array, Kind, Scalar, Stored, Subset, Val};
use crate::diagnostic::{Complaint, Result, Span};
use crate::syntax::ast::{Comparison, Expr, Form, Operator};

/// A subset of more items has too many candidates to number.
const MOST_ITEMS: u128 = 127;

impl<'a> Compiler<'a> {
    /// The choices of a subset of so many items.
    pub(super) fn subset_choices(&self, name: &str, items: u128, span: Span) -> Result<Pick> {
        let pick = Pick::new(2, items.min(MOST_ITEMS + 1) as usize, Arrangement::Repeating);
        pick.map_err(|_| {
            let message = format!("a subset can be taken of at most {MOST_ITEMS} items, and this source has {items}");
            let help = format!("to pick a few, give their number, as in `pick {name}[3]`, with a search for each size");
            Complaint::at(span, message).help(help)
        })
    }

    /// Whether the item of a slot is chosen. As a look-up it folds with its item, as a pick from `[false, true]` does.
    pub(super) fn is_chosen(&mut self, position: NodeId) -> Scalar {
        self.stored_item(&Stored::new(Kind::Bool, vec![Value::bool(false), Value::bool(true)]), position)
    }

    /// Whether a subset's size lies within some ends.
    pub(super) fn has_size(
        &mut self,
        subset: &Subset,
        sizes: &[Option<Expr<'a>>; 2],
        inclusive: bool,
    ) -> Result<Scalar> {
        let size = self.size_of(&subset.guards)?;
        let mut holds = self.truth(true);
        for (end, comparison) in
            sizes.iter().zip([Comparison::AtLeast, if inclusive { Comparison::AtMost } else { Comparison::Less }])
        {
            let Some(end) = end else { continue };
            let end = self.take(end)?;
            let end = self.whole(end as i128);
            let is_within = self.compare(comparison, size, end)?;
            holds = self.apply(Op::And, holds, is_within);
        }
        Ok(holds)
    }

    pub(super) fn size_of(&mut self, guards: &[Scalar]) -> Result<Scalar> {
        let zero = self.whole(0);
        guards.iter().try_fold(zero, |size, &guard| self.operate(Operator::Add, size, guard))
    }

    /// The same subset with another item at each place. What is not chosen is not reached.
    pub(super) fn map_subset(
        &mut self,
        subset: &Subset,
        mut each: impl FnMut(&mut Self, usize) -> Result<Scalar>,
    ) -> Result<Val> {
        self.spend(subset.items.len() as u128)?;
        let item = |(place, &guard): (usize, &Scalar)| self.assuming(guard, true, |this| each(this, place));
        let mut items = subset.guards.iter().enumerate().map(item).collect::<Result<Vec<_>>>()?;
        self.unify(&mut items)?;
        Ok(Val::Subset(Subset { items: items.into(), ..subset.clone() }))
    }

    /// An array of some members, or a subset if any has a guard.
    pub(super) fn collection(&mut self, members: Vec<Guarded>) -> Result<Val> {
        let mut items: Vec<_> = members.iter().map(|member| member.item).collect();
        if members.iter().all(|member| member.guard.is_none()) {
            return self.gather(items);
        }
        self.unify(&mut items)?;
        let always = self.truth(true);
        let guards = members.iter().map(|member| member.guard.unwrap_or(always)).collect();
        Ok(Val::Subset(Subset { items: items.into(), guards, is_prefix: false }))
    }

    /// The members of an array or a subset.
    pub(super) fn members(&mut self, value: &Val) -> Result<Vec<Guarded>> {
        if let Val::Subset(Subset { items, guards, .. }) = value {
            self.spend(items.len() as u128)?;
            return Ok(items
                .iter()
                .zip(guards.iter())
                .map(|(&item, &guard)| Guarded { item, guard: Some(guard) })
                .collect());
        }
        let array = self.array(value.clone())?;
        Ok(self.items(&array)?.into_iter().map(|item| Guarded { item, guard: None }).collect())
    }

    /// The value of an argument, of which a comprehension's conditions may vary.
    pub(super) fn evaluate_collection(&mut self, argument: &Expr<'a>) -> Result<Val> {
        let Form::Comprehension(item, clauses) = &*argument.form else { return self.evaluate(argument) };
        let members = self.comprehend(item, clauses, true)?;
        self.at = argument.span;
        self.collection(members)
    }

    /// What a `for` runs over, each with its guard: those members, or the rows of a matrix.
    pub(super) fn turns_of(&mut self, value: &Val) -> Result<Vec<(Val, Option<Scalar>)>> {
        let Val::Matrix(matrix) = value else {
            return Ok(self.members(value)?.into_iter().map(|it| (Val::Scalar(it.item), it.guard)).collect());
        };
        self.spend(matrix.rows as u128)?;
        let row = |row: usize| Array::MatrixRow(matrix.clone(), self.constant(Kind::U32, Value::int(row as i128)));
        Ok((0..matrix.rows).map(row).map(|row| (Val::Array(row), None)).collect())
    }

    /// `list[index]`, which is a fault past its end.
    pub(super) fn index_list(&mut self, list: &Subset, index: &Val) -> Result<Val> {
        let [items, guards] = [&list.items, &list.guards].map(|scalars| Array::Items(scalars.clone()));
        self.map(index, |this, index| {
            let place = this.place(index, items.length())?;
            let (item, guard) = (this.item_at(&items, place.node), this.item_at(&guards, place.node));
            let is_past = if items.length() == 0 { this.never } else { this.graph.not(guard.node) };
            let fault = this.graph.any(&[place.fault, guard.fault, is_past]);
            Ok(this.failing(item, fault))
        })
    }

    /// `min` or `max` of a subset, which is a fault if it is empty.
    pub(super) fn extreme_member(&mut self, op: Op, subset: &Subset) -> Result<Scalar> {
        let items = subset.items.iter().map(|&item| self.number(item)).collect::<Result<Vec<_>>>()?;
        let kind = items.first().map_or(Kind::Whole, |item| item.kind);
        // What is not chosen counts as the worst that any item can be, which keeps the bounds close.
        let bounds = items.iter().map(|item| self.graph.bounds(item.node)).reduce(Bounds::union);
        let worst = match bounds {
            Some(Bounds::Int { lo, hi }) => Value::int(if op == Op::Max { lo } else { hi }),
            Some(Bounds::Float { lo, hi, .. }) => Value::float(if op == Op::Max { lo } else { hi }),
            None => Value::default(),
        };
        let worst = self.constant(kind, worst);
        let (mut best, mut has_any) = (worst, self.never);
        for (item, &guard) in items.into_iter().zip(subset.guards.iter()) {
            let item = self.choose(guard, item, worst)?;
            best = self.extreme(op, best, item)?;
            has_any = self.graph.or(has_any, guard.node);
        }
        let is_empty = self.graph.not(has_any);
        Ok(self.failing(best, is_empty))
    }
}
