//! Reading arrays and matrices, and working on them item by item.

use std::rc::Rc;
use std::sync::Arc;

use trommel_ir::{NodeId, Op, Table, Type, Value};

use super::Compiler;
use super::spellings::Spelling;
use super::values::{Array, Kind, Matrix, Scalar, Stored, Subset, Val};
use crate::diagnostic::Result;
use crate::syntax::ast::Comparison;

/// The most items that an index outside a loop selects among.
const MOST_SELECTED: usize = 64;

impl Array {
    pub(super) fn length(&self) -> u128 {
        match self {
            Array::Items(items) => items.len() as u128,
            Array::Progression(progression) => progression.length,
            Array::Stored(stored) => stored.values.values().len() as u128,
            Array::MatrixRow(matrix, _) => matrix.columns as u128,
            Array::Memory(memory) => memory.length.into(),
        }
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Array::Items(items) => items.first().map_or(Kind::Whole, |item| item.kind),
            Array::Progression(progression) => progression.kind,
            Array::Stored(stored) => stored.kind,
            Array::MatrixRow(matrix, _) => matrix.kind,
            Array::Memory(memory) => memory.kind,
        }
    }
}

impl Compiler<'_> {
    pub(super) fn items(&mut self, array: &Array) -> Result<Vec<Scalar>> {
        self.spend(array.length())?;
        Ok((0..array.length() as u32).map(|place| self.nth(array, place)).collect())
    }

    pub(super) fn nth(&mut self, array: &Array, place: u32) -> Scalar {
        let place = self.graph.word(place);
        self.item_at(array, place)
    }

    /// A scalar alone, or the items of an array.
    pub(super) fn scalars(&mut self, value: &Val) -> Result<Vec<Scalar>> {
        match value {
            Val::Scalar(scalar) => Ok(vec![*scalar]),
            Val::Array(array) => self.items(array),
            Val::Matrix(_) | Val::Keys(_) | Val::DynamicRange(_) | Val::Subset(_) | Val::Written(..) => {
                Err(self.unexpected("a value or an array", value))
            }
        }
    }

    /// An array of these scalars, in the kind that they become where they meet.
    pub(super) fn gather(&mut self, mut items: Vec<Scalar>) -> Result<Val> {
        self.unify(&mut items)?;
        Ok(Val::items(items))
    }

    pub(super) fn map(
        &mut self,
        value: &Val,
        mut each: impl FnMut(&mut Self, Scalar) -> Result<Scalar>,
    ) -> Result<Val> {
        if let Val::Scalar(scalar) = value {
            return each(self, *scalar).map(Val::Scalar);
        }
        if let Val::Subset(subset) = value {
            return self.map_subset(subset, |this, place| each(this, subset.items[place]));
        }
        let items = self.scalars(value)?.into_iter().map(|item| each(self, item)).collect::<Result<_>>()?;
        self.gather(items)
    }

    /// Pairs the items of two arrays, or each item of one with a scalar.
    pub(super) fn zip(
        &mut self,
        a: &Val,
        b: &Val,
        mut each: impl FnMut(&mut Self, Scalar, Scalar) -> Result<Scalar>,
    ) -> Result<Val> {
        match (a, b) {
            (_, &Val::Scalar(b)) => self.map(a, |this, a| each(this, a, b)),
            (&Val::Scalar(a), _) => self.map(b, |this, b| each(this, a, b)),
            (Val::Subset(a), Val::Subset(b)) if a.guards == b.guards => {
                self.map_subset(a, |this, place| each(this, a.items[place], b.items[place]))
            }
            _ => {
                let left = self.scalars(a)?;
                let right = self.scalars(b)?;
                if left.len() != right.len() {
                    return Err(self.complaint(format!("these arrays have {} and {} items", left.len(), right.len())));
                }
                let items = left.into_iter().zip(right).map(|(a, b)| each(self, a, b)).collect::<Result<_>>()?;
                self.gather(items)
            }
        }
    }

    /// The same array in a form that needs no work to index, if all its items are constant.
    pub(super) fn stored(&mut self, array: &Array) -> Option<Array> {
        let stored = match array {
            Array::Items(items) => {
                let values = items.iter().map(|&item| self.known(item)).collect::<Option<_>>()?;
                Stored { spellings: self.constant_spellings(items), ..Stored::new(array.kind(), values) }
            }
            Array::MatrixRow(matrix, row) => {
                let row = self.known(*row)?.as_int() as usize;
                Stored::new(matrix.kind, matrix.cells.values().chunks(matrix.columns).nth(row)?.to_vec())
            }
            Array::Memory(memory) => {
                let items: Rc<[Scalar]> = (0..memory.length).map(|place| self.nth(array, place)).collect();
                return self.stored(&Array::Items(items));
            }
            Array::Progression(_) | Array::Stored(_) => return Some(array.clone()),
        };
        Some(Array::Stored(stored))
    }

    /// The item at an unsigned place. Past the end it is any item.
    pub(super) fn item_at(&mut self, array: &Array, place: NodeId) -> Scalar {
        if let Array::Progression(progression) = array {
            return self.term(*progression, place);
        }
        let place = self.graph.cast(place, Type::U32);
        match (array, self.graph.value(place)) {
            (Array::Stored(stored), _) => self.stored_item(stored, place),
            (Array::Memory(memory), _) => self.load(memory, place),
            _ if array.length() == 0 => self.constant(array.kind(), Value::default()),
            (Array::Items(items), Some(at)) => items[(at.as_int() as usize).min(items.len() - 1)],
            (Array::Items(items), None) => match self.stored(array) {
                Some(stored) => self.item_at(&stored, place),
                None => self.varying_item(items, place),
            },
            (Array::MatrixRow(matrix, row), _) => row.with(matrix.kind, self.cell(matrix, row.node, place)),
            (Array::Progression(_), _) => unreachable!("handled above"),
        }
    }

    pub(super) fn stored_item(&mut self, stored: &Stored, place: NodeId) -> Scalar {
        let node = self.entry(&stored.values, place);
        let spelling = stored.spellings.as_ref().map(|spellings| Spelling {
            text: if stored.kind == Kind::Text { node } else { self.entry(&spellings.texts, place) },
            column: spellings.column,
        });
        Scalar { spelling, ..self.faultless(stored.kind, node) }
    }

    fn entry(&mut self, table: &Arc<Table>, place: NodeId) -> NodeId {
        // A lookup folds a constant place too, but reads through the table first.
        match self.graph.value(place).and_then(|at| table.values().get(at.as_int() as usize)) {
            Some(&value) => self.graph.constant(table.ty(), value),
            None => self.graph.lookup(table, place),
        }
    }

    /// An item at a place that varies, among items that do.
    fn varying_item(&mut self, items: &Rc<[Scalar]>, place: NodeId) -> Scalar {
        // Outside a loop, a few selects are worth it for the bounds that they keep.
        let is_long = items.len() > MOST_SELECTED || self.graph.is_in_loop(place);
        let is_plain = items.iter().all(|item| item.spelling.is_none() && item.kind.ty() != Type::I128);
        let array = Val::Array(Array::Items(items.clone()));
        match (is_long && is_plain).then(|| self.in_memory(&array)).flatten() {
            Some(memory) => self.load(&memory, place),
            None => self.select_among(items, 0, place),
        }
    }

    /// A tree of selects, where `items` start at place `first`.
    fn select_among(&mut self, items: &[Scalar], first: usize, place: NodeId) -> Scalar {
        let half = items.len() / 2;
        if half == 0 {
            return items[0];
        }
        let low = self.select_among(&items[..half], first, place);
        let high = self.select_among(&items[half..], first + half, place);
        let is_low = self.graph.with_int(Op::Lt, place, (first + half) as i128);
        Scalar {
            kind: low.kind,
            node: self.graph.select(is_low, low.node, high.node),
            fault: self.graph.select(is_low, low.fault, high.fault),
            spelling: self.choose_spelling(is_low, low, high),
        }
    }

    fn cell(&mut self, matrix: &Matrix, row: NodeId, column: NodeId) -> NodeId {
        // In a symmetric matrix, `m[a][b]` and `m[b][a]` then share one look-up.
        let (row, column) = if matrix.symmetric { (row.min(column), row.max(column)) } else { (row, column) };
        let place = self.graph.scale_and_add(row, matrix.columns as i128, column);
        self.graph.lookup(&matrix.cells, place)
    }

    /// An index as an unsigned place, which is a fault unless it is below `length`.
    pub(super) fn place(&mut self, index: Scalar, length: u128) -> Result<Scalar> {
        let index = self.integer(index)?;
        let length_scalar = self.whole(length as i128);
        let is_before = self.is_negative(index.node);
        let is_past = self.compare(Comparison::AtLeast, index, length_scalar)?.node;
        let outside = self.graph.any(&[is_before, is_past]);
        if self.graph.is(outside, true) && self.graph.is(self.flow.path, true) {
            self.warn(self.complaint(format!("this index is always outside 0..{length}, which is a fault")));
        }
        self.track_index(index, length, outside);
        let place = self.recast(index, if length <= 1 << 32 { Kind::U32 } else { Kind::U64 });
        Ok(self.failing(place, outside))
    }

    /// `value[index]`. An array of indices gives an array.
    pub(super) fn index(&mut self, value: Val, index: &Val) -> Result<Val> {
        if let Val::Matrix(matrix) = value {
            let row = self.place(self.scalar(index)?, matrix.rows as u128)?;
            return Ok(Val::Array(Array::MatrixRow(matrix, row)));
        }
        if let Val::Subset(list @ Subset { is_prefix: true, .. }) = &value {
            return self.index_list(list, index);
        }
        let array = self.array(value)?;
        self.map(index, |this, index| {
            let place = this.place(index, array.length())?;
            // A varying index into varying items is a select for each of them.
            if matches!(array, Array::Items(_)) && this.graph.value(place.node).is_none() {
                this.spend(array.length())?;
            }
            let item = this.item_at(&array, place.node);
            Ok(this.failing(item, place.fault))
        })
    }
}
