//! The text of a cell, kept beside its value.
//!
//! A date is a count of days, and a code such as `01234` is a number, but each is shown as its text and equals it.
//! Their *spelling* is a second node that goes wherever the value is only passed on, and that arithmetic drops. So a
//! rule that computes with them costs nothing more. Text cells have one too, which tells messages their column.

use std::sync::Arc;

use trommel_ir::{NodeId, Op, Table, Type, Value};
use trommel_table::Moment;

use super::Compiler;
use super::values::{Kind, Scalar, Val};
use crate::diagnostic::Result;

/// A column, by the places of its table in the model and of itself in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ColumnId {
    pub table: u32,
    pub place: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Spelling {
    /// A place in the model's list of texts.
    pub text: NodeId,
    /// The column that the cell is from, unless it may be from several.
    pub column: Option<ColumnId>,
}

/// The spellings of the items of a constant array.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Spellings {
    pub texts: Arc<Table>,
    pub column: Option<ColumnId>,
}

impl Scalar {
    /// The same value as text, if it is text or has a spelling.
    pub(super) fn as_text(self) -> Option<Scalar> {
        if self.kind == Kind::Text {
            return Some(self);
        }
        self.spelling.map(|spelling| Scalar { kind: Kind::Text, node: spelling.text, ..self })
    }

    pub(super) fn unspelled(self) -> Scalar {
        Scalar { spelling: None, ..self }
    }
}

impl Compiler<'_> {
    /// The spelling of `if condition { yes } else { no }`.
    pub(super) fn choose_spelling(&mut self, condition: NodeId, yes: Scalar, no: Scalar) -> Option<Spelling> {
        if let Some(taken) = self.graph.value(condition) {
            return if taken.as_bool() { yes.spelling } else { no.spelling };
        }
        let (yes, no) = yes.spelling.zip(no.spelling)?;
        let column = yes.column.filter(|_| yes.column == no.column);
        Some(Spelling { text: self.graph.select(condition, yes.text, no.text), column })
    }

    /// The spellings of some items, if each has a constant one.
    pub(super) fn constant_spellings(&self, items: &[Scalar]) -> Option<Spellings> {
        let first = items.first()?.spelling?;
        let texts = items.iter().map(|item| self.graph.value(item.spelling?.text)).collect::<Option<_>>()?;
        let is_one_column = items.iter().all(|item| item.spelling.is_some_and(|it| it.column == first.column));
        Some(Spellings { texts: Table::new(Type::U32, texts), column: first.column.filter(|_| is_one_column) })
    }

    /// The items of a value as a report shows them.
    pub(super) fn reported(&mut self, value: &Val) -> Result<Vec<Scalar>> {
        let items = self.settled(value)?;
        // A column of nothing but blanks may be text, but until it meets some it is shown as its zeros.
        let is_blank = |text: &Scalar| {
            let Some(number) = self.graph.value(text.node) else { return false };
            self.layout.texts.get(number.as_int() as usize).is_none_or(String::is_empty)
        };
        // A hexadecimal cell equals its text, but is shown as its number.
        let is_hexadecimal = |item: &Scalar| {
            let column = item.spelling.and_then(|spelling| spelling.column).filter(|_| item.kind != Kind::Text);
            column.is_some_and(|it| self.tables[it.table as usize].file.is_hexadecimal(it.place as usize))
        };
        if items.first().is_some_and(is_hexadecimal) {
            return Ok(items);
        }
        let texts: Option<Vec<_>> = items.iter().map(|item| item.as_text()).collect();
        Ok(texts.filter(|texts| !texts.iter().all(is_blank)).unwrap_or(items))
    }

    /// What a comparison compares. Beside text, a number with a spelling stands for that. Beside the text of a date or
    /// a time, it may also be earlier or later.
    pub(super) fn comparable(&mut self, op: Op, a: Scalar, b: Scalar) -> (Scalar, Scalar) {
        let is_spelled_number = |scalar: Scalar| scalar.kind != Kind::Text && scalar.spelling.is_some();
        if a.kind == Kind::Text && is_spelled_number(b) {
            let (b, a) = self.comparable(op, b, a);
            return (a, b);
        }
        let Some(cell) = a.as_text().filter(|_| is_spelled_number(a) && b.kind == Kind::Text) else { return (a, b) };
        let written = self.known(b).and_then(|number| self.layout.texts.get(number.as_int() as usize));
        match written.and_then(|text| Moment::parse(text)) {
            None => (cell, b),
            Some(moment) if op == Op::Eq => (cell, self.text(&moment.to_string())),
            Some(moment) => {
                let ranks = self.ranks();
                let rank = self.graph.lookup(&ranks, cell.node);
                (cell.with(Kind::Int, rank), self.constant(Kind::Int, Value::int(moment.rank().into())))
            }
        }
    }

    /// The rank of each text as a moment. Any other, such as that of a blank cell, has 0.
    fn ranks(&mut self) -> Arc<Table> {
        if self.moment_ranks.values().len() != self.layout.texts.len() {
            let rank = |text: &String| Value::int(Moment::parse(text).map_or(0, Moment::rank).into());
            self.moment_ranks = Table::new(Type::I64, self.layout.texts.iter().map(rank).collect());
        }
        self.moment_ranks.clone()
    }
}
