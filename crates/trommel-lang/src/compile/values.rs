//! The values that a model computes with, as the compiler sees them.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use trommel_ir::{NodeId, Table, Type, Value};
use trommel_table::Number;

use super::Compiler;
use super::keys::Keys;
use super::memory::Memory;
use super::spellings::{Spelling, Spellings};
use crate::diagnostic::{Complaint, Result};
use crate::report::Writing;

/// The type of a scalar in the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    /// An integer that takes the type of what it meets: a constant, or one made from constants and bools.
    Whole,
    Int,
    I32,
    U32,
    U64,
    /// An integer with this many of its digits after the point.
    Decimal(u32),
    /// A single, held as the double of the same value.
    Single,
    Real,
    /// A place in the model's list of texts.
    Text,
    /// A row, from 0, of the table with this number.
    Row(usize),
}

impl Kind {
    pub fn ty(self) -> Type {
        match self {
            Kind::Bool => Type::Bool,
            Kind::Whole | Kind::Decimal(_) => Type::I128,
            Kind::Int => Type::I64,
            Kind::I32 => Type::I32,
            Kind::U32 | Kind::Text | Kind::Row(_) => Type::U32,
            Kind::U64 => Type::U64,
            Kind::Single | Kind::Real => Type::F64,
        }
    }

    /// The digits after the point, of which any kind but a decimal has none.
    pub fn scale(self) -> u32 {
        if let Kind::Decimal(scale) = self { scale } else { 0 }
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Kind::Whole | Kind::Int | Kind::I32 | Kind::U32 | Kind::U64)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Kind::Single | Kind::Real)
    }

    pub fn is_number(self) -> bool {
        !matches!(self, Kind::Text | Kind::Row(_))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Kind::Bool => "a bool",
            Kind::Whole | Kind::Int => "an int",
            Kind::I32 => "an i32",
            Kind::Single => "an f32",
            Kind::U32 => "a u32",
            Kind::U64 => "a u64",
            Kind::Decimal(_) => "a decimal",
            Kind::Real => "a real",
            Kind::Text => "text",
            Kind::Row(_) => "a row",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub kind: Kind,
    pub node: NodeId,
    /// Where this is true, the node's value means nothing.
    pub fault: NodeId,
    pub spelling: Option<Spelling>,
}

impl Scalar {
    pub fn new(kind: Kind, node: NodeId, fault: NodeId) -> Scalar {
        Scalar { kind, node, fault, spelling: None }
    }

    /// Another value, made from this one alone.
    pub fn with(self, kind: Kind, node: NodeId) -> Scalar {
        Scalar::new(kind, node, self.fault)
    }
}

/// Constants at equal distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Progression {
    pub kind: Kind,
    pub first: i128,
    pub step: i128,
    pub length: u128,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Array {
    /// Scalars of one kind.
    Items(Rc<[Scalar]>),
    Progression(Progression),
    Stored(Stored),
    /// The row of a matrix at a `U32` index.
    MatrixRow(Rc<Matrix>, Scalar),
    Memory(Memory),
}

/// Any constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Stored {
    pub kind: Kind,
    pub values: Arc<Table>,
    pub spellings: Option<Spellings>,
}

impl Stored {
    pub fn new(kind: Kind, values: Vec<Value>) -> Stored {
        Stored { kind, values: Table::new(kind.ty(), values), spellings: None }
    }

    /// The items at some places.
    pub fn at(&self, places: &[Value]) -> Stored {
        let entries = |table: &Table| {
            Table::new(table.ty(), places.iter().map(|place| table.values()[place.as_int() as usize]).collect())
        };
        let spellings = self.spellings.as_ref().map(|all| Spellings { texts: entries(&all.texts), column: all.column });
        Stored { kind: self.kind, values: entries(&self.values), spellings }
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Matrix {
    pub kind: Kind,
    pub cells: Arc<Table>,
    pub rows: usize,
    pub columns: usize,
    pub symmetric: bool,
}

/// A range whose ends, of one integer kind, are not both constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct DynamicRange {
    pub start: Scalar,
    pub end: Scalar,
    pub inclusive: bool,
    pub step: i128,
}

/// Some items of one kind, each of which is there only where its guard holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Subset {
    pub items: Rc<[Scalar]>,
    /// Bools.
    pub guards: Rc<[Scalar]>,
    /// Whether those that are there are always the first so many, as the pieces of a text are.
    pub is_prefix: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Val {
    Scalar(Scalar),
    Array(Array),
    Matrix(Rc<Matrix>),
    Keys(Rc<Keys>),
    DynamicRange(DynamicRange),
    Subset(Subset),
    /// What a report writes as text.
    Written(Writing, Rc<Val>),
}

impl Val {
    pub fn items(items: Vec<Scalar>) -> Val {
        Val::Array(Array::Items(items.into()))
    }

    /// The kind of a scalar, or of the items of an array.
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Val::Scalar(scalar) => Some(scalar.kind),
            Val::Array(array) => Some(array.kind()),
            Val::Subset(subset) => Some(subset.items.first().map_or(Kind::Whole, |item| item.kind)),
            Val::Matrix(_) | Val::Keys(_) | Val::DynamicRange(_) | Val::Written(..) => None,
        }
    }

    /// The same shape, with other scalars.
    pub fn refilled(&self, items: Vec<Scalar>) -> Val {
        if let Val::Scalar(_) = self { Val::Scalar(items[0]) } else { Val::items(items) }
    }
}

impl fmt::Display for Val {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Val::Scalar(scalar) => scalar.kind.fmt(out),
            Val::Array(array) => write!(out, "an array of {}", array.length()),
            Val::Subset(Subset { is_prefix: true, .. }) => out.write_str("a list whose length varies"),
            Val::Subset(_) => out.write_str("a subset"),
            Val::Written(..) => out.write_str("text that is only for `show`"),
            Val::Matrix(_) => out.write_str("a matrix"),
            Val::Keys(_) => out.write_str("a key set"),
            Val::DynamicRange(_) => out.write_str("a range that is not constant"),
        }
    }
}

impl Compiler<'_> {
    /// A scalar that is never a fault.
    pub(super) fn faultless(&self, kind: Kind, node: NodeId) -> Scalar {
        Scalar::new(kind, node, self.never)
    }

    pub(super) fn constant(&mut self, kind: Kind, value: Value) -> Scalar {
        let node = self.graph.constant(kind.ty(), value);
        self.faultless(kind, node)
    }

    pub(super) fn whole(&mut self, value: i128) -> Scalar {
        self.constant(Kind::Whole, Value::int(value))
    }

    pub(super) fn truth(&mut self, value: bool) -> Scalar {
        self.constant(Kind::Bool, Value::bool(value))
    }

    pub(super) fn decimal(&mut self, number: Number) -> Scalar {
        match number {
            Number::Exact { digits, scale } => self.constant(Kind::Decimal(scale), Value::int(digits)),
            Number::Rounded(value) => self.constant(Kind::Real, Value::float(value)),
        }
    }

    pub(super) fn text(&mut self, text: &str) -> Scalar {
        let number = self.text_number(text);
        self.constant(Kind::Text, number)
    }

    pub(super) fn text_number(&mut self, text: &str) -> Value {
        let number = *self.text_numbers.entry(text.to_owned()).or_insert_with(|| {
            self.layout.texts.push(text.to_owned());
            self.layout.texts.len() as u32 - 1
        });
        Value::int(number.into())
    }

    /// The value of a constant that is not a fault.
    pub(super) fn known(&self, scalar: Scalar) -> Option<Value> {
        self.graph.value(scalar.node).filter(|_| scalar.fault == self.never)
    }

    /// A value made from `a` and `b`, and so a fault if either is.
    pub(super) fn made_of(&mut self, kind: Kind, node: NodeId, a: Scalar, b: Scalar) -> Scalar {
        Scalar::new(kind, node, self.graph.or(a.fault, b.fault))
    }

    /// The same value, also a fault where `fault` holds.
    pub(super) fn failing(&mut self, scalar: Scalar, fault: NodeId) -> Scalar {
        Scalar { fault: self.graph.or(scalar.fault, fault), ..scalar }
    }

    pub(super) fn scalar(&self, value: &Val) -> Result<Scalar> {
        if let Val::Scalar(scalar) = value {
            return Ok(*scalar);
        }
        let complaint = self.complaint(format!("expected one value, found {value}"));
        Err(complaint.help("take an item with [ ], or combine them with `sum`, `all` or `any`"))
    }

    /// Says that a value is not what is wanted.
    pub(super) fn unexpected(&self, wanted: &str, value: &Val) -> Complaint {
        let complaint = self.complaint(format!("expected {wanted}, found {value}"));
        if let Val::Subset(_) = value {
            return complaint
                .help("its length varies; use it in `sum`, `count`, `all`, `min`, `len` and the like, `in` or `for`");
        }
        complaint
    }

    pub(super) fn array(&self, value: Val) -> Result<Array> {
        if let Val::Array(array) = value {
            return Ok(array);
        }
        Err(self.unexpected("an array or a constant range", &value))
    }
}
