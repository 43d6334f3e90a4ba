//! Functions of text. A model knows all its texts, so each function is worked out for those that a value can be.

use std::rc::Rc;

use trommel_ir::{Node, NodeId, Op, Table, Type, Value};

use super::Compiler;
use super::values::{Kind, Scalar, Stored, Subset, Val};
use crate::diagnostic::Result;
use crate::report::Writing;

/// The texts that a value can be, and a `U32` that says which of them it is.
struct Choices {
    texts: Vec<String>,
    which: NodeId,
}

impl Compiler<'_> {
    fn choices(&mut self, value: Scalar) -> Result<Choices> {
        let text = value.as_text().ok_or_else(|| self.complaint(format!("expected text, found {}", value.kind)))?;
        let (least, greatest) = self.ends(text.node);
        let mut numbers: Vec<_> = match &self.graph[text.node] {
            Node::Lookup(table, _) => table.values().iter().map(|number| number.as_int() as usize).collect(),
            _ => (least as usize..self.layout.texts.len().min((greatest as usize).saturating_add(1))).collect(),
        };
        numbers.sort_unstable();
        numbers.dedup();
        self.spend(numbers.len() as u128)?;
        let places =
            (0..=numbers.last().copied().unwrap_or(0)).map(|number| numbers.partition_point(|&it| it < number));
        let places = Table::new(Type::U32, places.map(|place| Value::int(place as i128)).collect());
        let texts = numbers.iter().map(|&number| self.layout.texts.get(number).cloned().unwrap_or_default()).collect();
        Ok(Choices { texts, which: self.graph.lookup(&places, text.node) })
    }

    /// `part in text`
    pub(super) fn text_contains(&mut self, text: Scalar, part: Scalar) -> Result<Scalar> {
        let (texts, parts) = (self.choices(text)?, self.choices(part)?);
        self.spend(texts.texts.len() as u128 * parts.texts.len() as u128)?;
        let contains =
            texts.texts.iter().flat_map(|text| parts.texts.iter().map(|part| Value::bool(text.contains(part))));
        let pair = self.graph.scale_and_add(texts.which, parts.texts.len() as i128, parts.which);
        let node = self.graph.lookup(&Table::new(Type::Bool, contains.collect()), pair);
        Ok(self.made_of(Kind::Bool, node, text, part))
    }

    /// The list that a function makes of a text. If its length is always the same, it is an array.
    fn list_of(
        &mut self,
        text: Scalar,
        kind: Kind,
        mut list: impl FnMut(&mut Self, &str) -> Vec<Value>,
    ) -> Result<Val> {
        let Choices { texts, which } = self.choices(text)?;
        let lists: Vec<_> = texts.iter().map(|text| list(self, text)).collect();
        let longest = lists.iter().map(Vec::len).max().unwrap_or(0);
        self.spend(longest as u128 * lists.len() as u128)?;
        let mut column = |kind: Kind, cell: &dyn Fn(&Vec<Value>) -> Value| {
            text.with(kind, self.graph.lookup(&Table::new(kind.ty(), lists.iter().map(cell).collect()), which))
        };
        let items: Vec<_> =
            (0..longest).map(|at| column(kind, &|list| list.get(at).copied().unwrap_or_default())).collect();
        if lists.iter().all(|list| list.len() == longest) {
            return Ok(Val::items(items));
        }
        let guards = (0..longest).map(|at| column(Kind::Bool, &|list| Value::bool(at < list.len()))).collect();
        Ok(Val::Subset(Subset { items: items.into(), guards, is_prefix: true }))
    }

    pub(super) fn split(&mut self, text: Scalar, separator: Scalar) -> Result<Val> {
        let known = self.known(separator).filter(|_| separator.kind == Kind::Text);
        let separator =
            known.map(|number| self.layout.texts[number.as_int() as usize].clone()).filter(|it| !it.is_empty());
        let separator =
            separator.ok_or_else(|| self.complaint("the separator must be a constant text, and not empty"))?;
        self.list_of(text, Kind::Text, |this, text| {
            text.split(&separator).map(|piece| this.text_number(piece)).collect()
        })
    }

    pub(super) fn bytes(&mut self, text: Scalar) -> Result<Val> {
        self.list_of(text, Kind::U32, |_, text| text.bytes().map(|byte| Value::int(byte.into())).collect())
    }

    /// `describe`: for each row, its cells that are neither blank nor zero.
    pub(super) fn described(&mut self, rows: &Val) -> Result<Val> {
        let Some(Kind::Row(table)) = rows.kind() else { return Err(self.unexpected("rows of a table", rows)) };
        let file = self.tables[table].file.clone();
        let texts =
            Stored::new(Kind::Text, (0..file.rows()).map(|row| self.text_number(&file.describe(row))).collect());
        let texts =
            self.map(rows, |this, row| Ok(Scalar { fault: row.fault, ..this.stored_item(&texts, row.node) }))?;
        Ok(Val::Written(Writing::Lines, Rc::new(texts)))
    }

    /// `hex` and `chars`. For the latter, what is no byte is a fault.
    pub(super) fn written(&mut self, writing: Writing, value: &Val) -> Result<Val> {
        let integers = self.map(value, |this, item| {
            let item = this.integer(item)?;
            if writing == Writing::Hex {
                return Ok(item);
            }
            let byte = this.graph.with_int(Op::And, item.node, u8::MAX.into());
            let is_byte = this.graph.binary(Op::Eq, byte, item.node);
            let is_other = this.graph.not(is_byte);
            Ok(this.failing(item, is_other))
        })?;
        Ok(Val::Written(writing, Rc::new(integers)))
    }
}
