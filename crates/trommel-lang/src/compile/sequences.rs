//! Functions of a whole array, and slices.

use trommel_ir::{NodeId, Op, Table, Type, Value};

use super::Compiler;
use super::expressions::Guarded;
use super::values::{Array, Kind, Scalar, Stored, Val};
use crate::diagnostic::{Result, Span};
use crate::syntax::ast::{Comparison, Expr, Form, Operator, Prefix};

/// The pairs that Batcher's merge exchange compares, in order, to sort so many items.
fn sorting_network(length: usize) -> Vec<(usize, usize)> {
    let half = length.next_power_of_two() / 2;
    let mut pairs = Vec::new();
    for bit in (0..usize::BITS - half.leading_zeros()).rev().map(|power| 1 << power) {
        let (mut reach, mut wanted, mut distance) = (half, 0, bit);
        loop {
            pairs.extend((0..length - distance).filter(|low| low & bit == wanted).map(|low| (low, low + distance)));
            if reach == bit {
                break;
            }
            (reach, wanted, distance) = (reach / 2, bit, reach - bit);
        }
    }
    pairs
}

impl<'a> Compiler<'a> {
    /// For each member, whether it differs from each one before it that is there.
    fn differences(
        &mut self,
        members: &[Guarded],
        mut visit: impl FnMut(&mut Self, usize, Scalar) -> Result<()>,
    ) -> Result<()> {
        self.spend((members.len() as u128).pow(2) / 2)?;
        for (place, member) in members.iter().enumerate() {
            let mut is_new = member.item.with(Kind::Bool, self.graph.bool(true));
            for earlier in &members[..place] {
                let differs = self.compare(Comparison::NotEqual, earlier.item, member.item)?;
                let differs = self.unless_absent(earlier.guard, differs)?;
                is_new = self.apply(Op::And, is_new, differs);
            }
            visit(self, place, is_new)?;
        }
        Ok(())
    }

    /// A condition that need hold only where a guard does.
    fn unless_absent(&mut self, guard: Option<Scalar>, condition: Scalar) -> Result<Scalar> {
        let Some(guard) = guard else { return Ok(condition) };
        let is_absent = self.prefixed(Prefix::Not, guard)?;
        self.connect(true, is_absent, condition)
    }

    pub(super) fn all_different(&mut self, value: &Val) -> Result<Val> {
        let (members, mut all) = (self.members(value)?, self.truth(true));
        self.differences(&members, |this, place, is_new| {
            let holds = this.unless_absent(members[place].guard, is_new)?;
            all = this.apply(Op::And, all, holds);
            Ok(())
        })?;
        Ok(Val::Scalar(all))
    }

    pub(super) fn count_different(&mut self, value: &Val) -> Result<Val> {
        let (members, mut count) = (self.members(value)?, self.whole(0));
        self.differences(&members, |this, place, is_new| {
            let counts = members[place].guard.map_or(Ok(is_new), |guard| this.connect(false, guard, is_new))?;
            count = this.operate(Operator::Add, count, counts)?;
            Ok(())
        })?;
        Ok(Val::Scalar(count))
    }

    fn numbers(&mut self, value: &Val) -> Result<Vec<Scalar>> {
        let array = self.array(value.clone())?;
        self.items(&array)?.into_iter().map(|item| self.number(item)).collect()
    }

    pub(super) fn sorted(&mut self, value: &Val) -> Result<Val> {
        let mut items = self.numbers(value)?;
        if let Some(mut values) = items.iter().map(|&item| self.known(item)).collect::<Option<Vec<_>>>() {
            let kind = items.first().map_or(Kind::Whole, |item| item.kind);
            let is_nan = |value: &Value| kind.is_float() && value.as_float().is_nan();
            if !values.iter().any(is_nan) {
                values.sort_by(|a, b| {
                    if kind.is_float() { a.as_float().total_cmp(&b.as_float()) } else { a.as_int().cmp(&b.as_int()) }
                });
                return Ok(Val::items(values.into_iter().map(|value| self.constant(kind, value)).collect()));
            }
        }
        self.spend(items.len() as u128 * u128::from(items.len().ilog2()).pow(2) / 2)?;
        for (low, high) in sorting_network(items.len()) {
            let (a, b) = (items[low], items[high]);
            (items[low], items[high]) = (self.apply(Op::Min, a, b), self.apply(Op::Max, a, b));
        }
        Ok(Val::items(items))
    }

    pub(super) fn running_sums(&mut self, value: &Val) -> Result<Val> {
        let mut items = self.numbers(value)?;
        for place in 1..items.len() {
            items[place] = self.operate(Operator::Add, items[place - 1], items[place])?;
        }
        self.gather(items)
    }

    /// The first index of the least or the greatest item. Reals are compared without the tolerance.
    pub(super) fn extreme_index(&mut self, op: Op, value: &Val) -> Result<Val> {
        let items = self.numbers(value)?;
        let mut best = *items.first().ok_or_else(|| self.complaint("an empty array has no least or greatest item"))?;
        let mut index = self.graph.int(Type::I64, 0);
        for (place, item) in (0..).zip(items).skip(1) {
            let (low, high) = if op == Op::Min { (item, best) } else { (best, item) };
            let (is_better, place) = (self.graph.binary(Op::Lt, low.node, high.node), self.graph.int(Type::I64, place));
            index = self.graph.select(is_better, place, index);
            best = self.apply(op, best, item);
        }
        Ok(Val::Scalar(best.with(Kind::Int, index)))
    }

    /// `array[start:end:step]`, with Python's meaning.
    pub(super) fn slice(&mut self, array: &Expr<'a>, parts: &[Option<Expr<'a>>; 3], span: Span) -> Result<Val> {
        let array = self.evaluate_array(array)?;
        let mut part = |place: usize| {
            let Some(part) = &parts[place] else { return Ok(None) };
            let value = self.evaluate_scalar(part).and_then(|value| self.integer(value))?;
            let varies = || self.complaint("a slice must be constant").help("write `[a[i + k] for k in 0..3]`");
            self.known(value).map(|value| Some(value.as_int())).ok_or_else(varies)
        };
        let (start, end, step) = (part(0)?, part(1)?, part(2)?.unwrap_or(1));
        if step == 0 {
            return Err(self.complaint("the step of a slice cannot be zero"));
        }
        self.at = span;
        let items = self.items(&array)?;
        let length = items.len() as i128;
        let (first, past) = if step > 0 { (0, length) } else { (length - 1, -1) };
        let within = |at: i128| (if at < 0 { at + length } else { at }).clamp(first.min(past), first.max(past));
        let (start, end) = (start.map_or(first, within), end.map_or(past, within));
        let places = std::iter::successors(Some(start), |at| at.checked_add(step));
        let places = places.take_while(|&at| if step > 0 { at < end } else { at > end });
        let sliced = Array::Items(places.map(|at| items[at as usize]).collect());
        Ok(Val::Array(if sliced.length() == 0 { Array::Stored(Stored::new(array.kind(), Vec::new())) } else { sliced }))
    }

    /// `lookup(rows.column, wanted)`: the first row with that cell.
    pub(super) fn look_up_row(&mut self, arguments: &[Expr<'a>], span: Span) -> Result<Val> {
        let Form::Column(rows, column) = &*arguments[0].form else {
            self.at = arguments[0].span;
            return Err(self.complaint("expected a column of a table").help("write `lookup(table.key, x)`"));
        };
        self.spend(1)?;
        let rows = self.evaluate_array(rows)?;
        let rows = self.stored(&rows).ok_or_else(|| self.complaint("these rows must be constant"))?;
        let keys = self.column(&Val::Array(rows.clone()), *column)?;
        let wanted = self.evaluate(&arguments[1])?;
        self.at = span;
        let (keys, rows) = (self.scalars(&keys)?, self.items(&rows)?);
        let kind = rows.first().ok_or_else(|| self.complaint("there are no rows to look in"))?.kind;
        self.map(&wanted, |this, wanted| {
            this.spend(keys.len() as u128)?;
            let mut all = [&[wanted], &keys[..]].concat();
            let (row, is_found) = match this.unify(&mut all)? {
                Kind::Real | Kind::Single | Kind::Bool => this.first_equal(&all, &rows)?,
                _ => this.search_sorted(&all, &rows),
            };
            let is_missing = this.graph.not(is_found);
            Ok(this.failing(wanted.with(kind, row), is_missing))
        })
    }

    /// The row of the first key that equals what stands before the keys, and whether there is one.
    fn first_equal(&mut self, all: &[Scalar], rows: &[Scalar]) -> Result<(NodeId, NodeId)> {
        let (mut found, mut is_found) = (rows[0].node, self.never);
        for (&key, row) in all[1..].iter().zip(rows).rev() {
            let is_equal = self.compare(Comparison::Equal, all[0], key)?.node;
            (found, is_found) = (self.graph.select(is_equal, row.node, found), self.graph.or(is_found, is_equal));
        }
        Ok((found, is_found))
    }

    /// The same for exact keys, by a binary search. If what is wanted is a cell of a picked row, that folds to one table.
    fn search_sorted(&mut self, all: &[Scalar], rows: &[Scalar]) -> (NodeId, NodeId) {
        let (graph, wanted) = (&mut self.graph, all[0].node);
        let constant = |scalar: &Scalar| graph.value(scalar.node).expect("a table is constant");
        let mut pairs: Vec<_> = all[1..].iter().map(constant).zip(rows.iter().map(constant)).collect();
        pairs.sort_by_key(|(key, _)| key.as_int());
        pairs.dedup_by_key(|(key, _)| *key);
        let (keys, rows): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
        let (last, keys) = (keys.len() - 1, Table::new(graph.ty(wanted), keys));
        let mut place = graph.word(0);
        for stride in (0..usize::BITS - last.leading_zeros()).rev().map(|power| 1 << power) {
            let further = graph.with_int(Op::Add, place, stride);
            let key = graph.lookup(&keys, further);
            let is_reached = graph.binary(Op::Le, key, wanted);
            place = graph.select(is_reached, further, place);
        }
        let key = graph.lookup(&keys, place);
        (graph.lookup(&Table::new(Type::U32, rows), place), graph.binary(Op::Eq, key, wanted))
    }
}
