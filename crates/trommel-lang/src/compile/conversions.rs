//! Changes of type: those that happen by themselves, and those that a model asks for.

use trommel_ir::{Bounds, NodeId, Op, Type};

use super::Compiler;
use super::values::{Kind, Scalar, Val};
use crate::diagnostic::{Complaint, Result};
use crate::hints;
use crate::syntax::ast::Name;

const TYPES: [(&str, Kind); 8] = [
    ("int", Kind::Int),
    ("i32", Kind::I32),
    ("u32", Kind::U32),
    ("u64", Kind::U64),
    ("f32", Kind::Single),
    ("real", Kind::Real),
    ("bool", Kind::Bool),
    ("text", Kind::Text),
];

/// The kind that a type's name stands for.
pub(super) fn named_kind(name: Name<'_>) -> Result<Kind> {
    let found = TYPES.iter().find(|entry| entry.0 == name.text).map(|entry| entry.1);
    let unknown = || Complaint::at(name.span, format!("there is no type `{}`", name.text));
    found.ok_or_else(|| match hints::type_spelling(name.text) {
        Some(spelling) => unknown().help(spelling),
        None => unknown().suggest(name.text, type_names()),
    })
}

pub(crate) fn type_names<'a>() -> impl Iterator<Item = &'a str> {
    TYPES.iter().map(|entry| entry.0)
}

/// The kind that both become where they meet: their join in the order of widening. One with a width in its name widens to none.
fn join(a: Kind, b: Kind) -> Option<Kind> {
    let yields = |weak: Kind, strong: Kind| match weak {
        Kind::Bool => strong.is_number(),
        Kind::Whole => strong.is_number() && strong != Kind::Bool,
        Kind::Int => matches!(strong, Kind::Decimal(_) | Kind::Real),
        Kind::Decimal(scale) => strong == Kind::Real || matches!(strong, Kind::Decimal(finer) if finer > scale),
        Kind::I32 | Kind::U32 | Kind::U64 | Kind::Single | Kind::Real | Kind::Text | Kind::Row(_) => false,
    };
    if a == b || yields(a, b) { Some(b) } else { yields(b, a).then_some(a) }
}

impl Compiler<'_> {
    pub(super) fn ends(&self, node: NodeId) -> (i128, i128) {
        self.graph.bounds(node).ends()
    }

    /// The ends of `op` on two integers if nothing wrapped, unless they pass 128 bits.
    pub(super) fn exact_ends(&self, op: Op, a: NodeId, b: NodeId) -> Option<(i128, i128)> {
        let bounds = op.bounds(Type::I128, Type::I128, [a, b, b].map(|id| self.graph.bounds(id)));
        (bounds != Bounds::of_type(Type::I128)).then(|| bounds.ends())
    }

    pub(super) fn recast(&mut self, scalar: Scalar, kind: Kind) -> Scalar {
        let node = self.graph.cast(scalar.node, kind.ty());
        scalar.with(kind, node)
    }

    /// A number for arithmetic, with a bool as 0 or 1.
    pub(super) fn number(&mut self, scalar: Scalar) -> Result<Scalar> {
        match scalar.kind {
            Kind::Bool => Ok(self.recast(scalar, Kind::Whole)),
            Kind::Text | Kind::Row(_) => Err(self.not_a_number(scalar)),
            _ => Ok(scalar.unspelled()),
        }
    }

    pub(super) fn integer(&mut self, scalar: Scalar) -> Result<Scalar> {
        let number = self.number(scalar)?;
        if number.kind.is_integer() {
            return Ok(number);
        }
        let complaint = self.complaint(format!("expected an integer, found {}", number.kind));
        Err(complaint.help("`//`, `floor`, `round` and `int` give integers"))
    }

    pub(super) fn condition(&self, scalar: Scalar) -> Result<Scalar> {
        if scalar.kind == Kind::Bool {
            return Ok(scalar);
        }
        let complaint = self.complaint(format!("expected a condition, found {}", scalar.kind));
        Err(complaint.help("compare it with something, as in `x != 0`"))
    }

    /// The nearest real to any number.
    pub(super) fn real(&mut self, scalar: Scalar) -> Result<Scalar> {
        let number = self.number(scalar)?;
        let Kind::Decimal(scale) = number.kind else { return Ok(self.recast(number, Kind::Real)) };
        let node = self.graph.with_int(Op::Unscale, number.node, scale.into());
        Ok(number.with(Kind::Real, node))
    }

    /// The nearest `f32` to any number.
    pub(super) fn single(&mut self, scalar: Scalar) -> Result<Scalar> {
        if scalar.kind == Kind::Single {
            return Ok(scalar.unspelled());
        }
        let real = self.real(scalar)?;
        Ok(real.with(Kind::Single, self.graph.unary(Op::Single, real.node)))
    }

    /// A real that was computed from a number, rounded to an `f32` if that is one.
    pub(super) fn in_precision_of(&mut self, real: Scalar, operand: Kind) -> Result<Scalar> {
        if operand == Kind::Single { self.single(real) } else { Ok(real) }
    }

    /// The type of integers within these ends that have met no other.
    pub(super) fn default_kind(&self, ends: (i128, i128)) -> Result<Kind> {
        let kind = [Kind::Int, Kind::U64].into_iter().find(|kind| kind.ty().holds(ends));
        kind.ok_or_else(|| {
            self.complaint("this does not fit a 64-bit integer").help("with a point, as in `1.0`, it is a decimal")
        })
    }

    /// Gives an integer that has no type yet its default one.
    pub(super) fn typed(&mut self, scalar: Scalar) -> Result<Scalar> {
        if scalar.kind != Kind::Whole {
            return Ok(scalar);
        }
        let kind = self.default_kind(self.ends(scalar.node))?;
        Ok(self.recast(scalar, kind))
    }

    /// The items of a value in the types that a `var` keeps and a report shows.
    pub(super) fn settled(&mut self, value: &Val) -> Result<Vec<Scalar>> {
        let items = self.scalars(value)?;
        let kind = match items.first().map(|item| item.kind) {
            Some(Kind::Decimal(_)) => Kind::Real,
            Some(Kind::Whole) => self.default_kind(self.extremes(&items))?,
            Some(_) | None => return Ok(items),
        };
        items.into_iter().map(|item| self.coerce(item, kind)).collect()
    }

    fn extremes(&self, items: &[Scalar]) -> (i128, i128) {
        items.iter().map(|item| self.graph.bounds(item.node)).reduce(Bounds::union).map_or((0, 0), Bounds::ends)
    }

    /// The same number with `scale` digits after the point, unless it might not fit.
    fn rescaled(&mut self, scalar: Scalar, scale: u32) -> Option<Scalar> {
        let digits = self.graph.cast(scalar.node, Type::I128);
        let factor = self.graph.int(Type::I128, 10_i128.checked_pow(scale - scalar.kind.scale())?);
        self.exact_ends(Op::Mul, digits, factor)?;
        Some(Scalar { kind: Kind::Decimal(scale), node: self.graph.binary(Op::Mul, digits, factor), ..scalar })
    }

    /// The kind of a scalar, with a constant `int` free to become another integer, and any constant number an `f32`.
    fn loose_kind(&self, scalar: Scalar, meets_single: bool) -> Kind {
        let is_free = scalar.kind == Kind::Int || meets_single && matches!(scalar.kind, Kind::Decimal(_) | Kind::Real);
        if is_free && self.graph.value(scalar.node).is_some() { Kind::Whole } else { scalar.kind }
    }

    /// Makes a change of type that needs no call.
    pub(super) fn coerce(&mut self, scalar: Scalar, kind: Kind) -> Result<Scalar> {
        if scalar.kind == kind {
            return Ok(scalar);
        }
        if let Some(text) = scalar.as_text().filter(|_| kind == Kind::Text) {
            return Ok(text);
        }
        if join(self.loose_kind(scalar, kind == Kind::Single), kind) != Some(kind) {
            return Err(self.mismatch(format!("expected {kind}, found {}", scalar.kind), [kind, scalar.kind]));
        }
        if kind == Kind::Single {
            return self.single(scalar);
        }
        if kind == Kind::Real {
            return Ok(Scalar { spelling: scalar.spelling, ..self.real(scalar)? });
        }
        if !kind.ty().holds(self.ends(scalar.node)) {
            let name = kind.ty().to_string().replace("i64", "int");
            let complaint = self.complaint(format!("this does not fit {kind}"));
            return Err(complaint.help(format!("`{name}(...)` keeps its low bits")));
        }
        Ok(Scalar { spelling: scalar.spelling, ..self.recast(scalar, kind) })
    }

    /// Gives a scalar the type that is declared for it. A date that is declared a number is shown as one.
    pub(super) fn declared_as(&mut self, scalar: Scalar, kind: Kind) -> Result<Scalar> {
        self.coerce(if kind == Kind::Text || scalar.kind == Kind::Text { scalar } else { scalar.unspelled() }, kind)
    }

    /// Applies a declared type, if there is one, to a value or to each of its items.
    pub(super) fn annotated(&mut self, value: Val, ty: Option<Name<'_>>) -> Result<Val> {
        let Some(kind) = ty.map(named_kind).transpose()? else { return Ok(value) };
        self.map(&value, |this, item| this.declared_as(item, kind))
    }

    fn mismatch(&self, message: String, kinds: [Kind; 2]) -> Complaint {
        let complaint = self.complaint(message);
        if let Some(kind) = kinds.iter().find(|kind| matches!(kind, Kind::I32 | Kind::Single)) {
            let (own, wide) = if *kind == Kind::I32 { ("i32", "int") } else { ("f32", "real") };
            return complaint.help(format!("convert with `{own}(x)` or `{wide}(x)`"));
        }
        if kinds.iter().all(|kind| kind.is_number()) {
            return complaint.help("convert with `int(x)`, `u32(x)`, `u64(x)` or `real(x)`");
        }
        complaint
    }

    /// The kind that all of `items` become where they meet.
    pub(super) fn common_kind(&self, items: &[Scalar]) -> Result<Kind> {
        let meet = |kind_of: &dyn Fn(Scalar) -> Kind| {
            let mut kinds = items.iter().map(|&item| kind_of(item));
            let first = kinds.next().unwrap_or(Kind::Whole);
            kinds.try_fold(first, |all, kind| join(all, kind).ok_or([all, kind]))
        };
        // Constant ints give way only if they must, so that two of them stay ints.
        let has_single = items.iter().any(|item| item.kind == Kind::Single);
        let met = meet(&|item| item.kind).or_else(|_| meet(&|item| self.loose_kind(item, has_single)));
        met.map_err(|kinds| self.clash(items, kinds))
    }

    /// Says why two kinds among some items cannot meet.
    fn clash(&self, items: &[Scalar], kinds: [Kind; 2]) -> Complaint {
        if let [Kind::Row(_), Kind::Row(_)] = kinds {
            return self.complaint("these rows come from different tables").help("take a column of each first");
        }
        if let Some(&text) = items.iter().find(|item| item.kind == Kind::Text)
            && kinds.iter().any(|kind| kind.is_number())
        {
            return self.not_a_number(text);
        }
        self.mismatch(format!("cannot mix {} and {}", kinds[0], kinds[1]), kinds)
    }

    /// Gives all of `items` one kind. Decimals that might not fit at one scale become reals.
    pub(super) fn unify(&mut self, items: &mut [Scalar]) -> Result<Kind> {
        let are_text =
            items.iter().any(|item| item.kind == Kind::Text) && items.iter().all(|it| it.as_text().is_some());
        let mut kind = if are_text { Kind::Text } else { self.common_kind(items)? };
        if let Kind::Decimal(scale) = kind {
            match items.iter().map(|&item| self.rescaled(item, scale)).collect::<Option<Vec<_>>>() {
                Some(exact) => items.copy_from_slice(&exact),
                None => kind = Kind::Real,
            }
        }
        for item in items {
            *item = self.coerce(*item, kind)?;
        }
        Ok(kind)
    }

    pub(super) fn unified(&mut self, a: Scalar, b: Scalar) -> Result<(Scalar, Scalar)> {
        let mut pair = [a, b];
        self.unify(&mut pair)?;
        Ok(pair.into())
    }

    /// `int(x)` and the like: cuts toward zero, and keeps the low bits.
    pub(super) fn truncated(&mut self, scalar: Scalar, kind: Kind) -> Result<Scalar> {
        let number = self.number(scalar)?;
        let whole = self.rounded(Op::Trunc, number);
        Ok(self.recast(whole, kind))
    }
}
