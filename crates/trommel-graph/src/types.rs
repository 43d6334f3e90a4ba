//! The types of a document. In memory, a value is its scalars in order, a word each, with no padding.

use std::fmt;
use std::sync::Arc;

use trommel_ir::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    Float,
    Int,
    Bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ty {
    Scalar(Scalar),
    Vector(Scalar, usize),
    /// Floats, column after column.
    Matrix(usize),
    Struct(Arc<Struct>),
    Array(Arc<Ty>, usize),
    /// What is declared to take an array of any length. No value has this type.
    List(Arc<Ty>),
    /// A texture, a sampler or a string, with which nothing can be done.
    Opaque,
}

#[derive(Debug)]
pub(crate) struct Struct {
    pub name: String,
    pub members: Vec<Port>,
    pub words: usize,
}

/// A member of a struct, or an input, an output or a local of a function.
#[derive(Clone, Debug)]
pub(crate) struct Port {
    pub id: String,
    pub ty: Ty,
    pub builtin: Option<String>,
    pub location: Option<u64>,
    /// The words of a local's first value, if it has one.
    pub initial: Option<Vec<u32>>,
}

pub(crate) const FLOAT: Ty = Ty::Scalar(Scalar::Float);
pub(crate) const INT: Ty = Ty::Scalar(Scalar::Int);
pub(crate) const BOOL: Ty = Ty::Scalar(Scalar::Bool);
pub(crate) const COLOUR: Ty = Ty::Vector(Scalar::Float, 4);

/// The `T` and the `N` of the name `array<T, N>`.
pub(crate) fn array_parts(name: &str) -> Option<(&str, usize)> {
    let (element, length) = name.strip_prefix("array<")?.strip_suffix('>')?.rsplit_once(',')?;
    let length = length.trim().parse().ok().filter(|&length| length > 0)?;
    Some((element.trim(), length))
}

impl PartialEq for Struct {
    fn eq(&self, other: &Struct) -> bool {
        self.name == other.name
    }
}

impl Eq for Struct {}

impl std::hash::Hash for Struct {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Scalar {
    pub fn ir(self) -> Type {
        match self {
            Scalar::Float => Type::F32,
            Scalar::Int => Type::I32,
            Scalar::Bool => Type::Bool,
        }
    }

    /// The scalar itself for a length of 1, and otherwise its vector.
    pub fn times(self, length: usize) -> Ty {
        if length == 1 { Ty::Scalar(self) } else { Ty::Vector(self, length) }
    }
}

impl Ty {
    /// A scalar, a vector or a matrix.
    pub fn plain(name: &str) -> Option<Ty> {
        let (stem, length) = name.split_at(name.find(|letter: char| letter.is_ascii_digit()).unwrap_or(name.len()));
        let scalar = match stem {
            "float" => Scalar::Float,
            "int" => Scalar::Int,
            "bool" => Scalar::Bool,
            _ => return None,
        };
        match (scalar, length) {
            (_, "") => Some(Ty::Scalar(scalar)),
            (Scalar::Float | Scalar::Int, "2" | "3" | "4") => Some(Ty::Vector(scalar, length.parse().ok()?)),
            (Scalar::Float, "3x3" | "4x4") => Some(Ty::Matrix(length[..1].parse().ok()?)),
            _ => None,
        }
    }

    pub fn words(&self) -> usize {
        match self {
            Ty::Vector(_, length) => *length,
            Ty::Matrix(side) => side * side,
            Ty::Struct(declared) => declared.words,
            Ty::Array(element, length) => element.words().saturating_mul(*length),
            Ty::Scalar(_) | Ty::List(_) | Ty::Opaque => 1,
        }
    }

    /// The type of each word.
    pub fn scalars(&self) -> Vec<Scalar> {
        match self {
            Ty::Scalar(scalar) | Ty::Vector(scalar, _) => vec![*scalar; self.words()],
            Ty::Matrix(_) => vec![Scalar::Float; self.words()],
            Ty::Struct(declared) if !declared.members.is_empty() => {
                declared.members.iter().flat_map(|it| it.ty.scalars()).collect()
            }
            Ty::Array(element, length) => element.scalars().repeat(*length),
            // What has no contents still takes a word.
            Ty::Struct(_) | Ty::List(_) | Ty::Opaque => vec![Scalar::Int],
        }
    }

    /// The type and the number of its elements, if it can be indexed.
    pub fn elements(&self) -> Option<(Ty, usize)> {
        match self {
            Ty::Vector(scalar, length) => Some((Ty::Scalar(*scalar), *length)),
            Ty::Matrix(_) => Some((FLOAT, self.words())),
            Ty::Array(element, length) => Some(((**element).clone(), *length)),
            Ty::Scalar(_) | Ty::Struct(_) | Ty::List(_) | Ty::Opaque => None,
        }
    }

    /// The type of what is declared so, and given this many elements.
    pub fn sized(&self, length: usize) -> Ty {
        if let Ty::List(element) = self { Ty::Array(element.clone(), length) } else { self.clone() }
    }
}

impl Struct {
    /// Each member, with the place of its first word.
    pub fn placed(&self) -> impl Iterator<Item = (usize, &Port)> {
        self.members.iter().scan(0, |next, member| {
            let first = *next;
            *next += member.ty.words();
            Some((first, member))
        })
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Scalar(scalar) => out.write_str(&format!("{scalar:?}").to_lowercase()),
            Ty::Vector(scalar, length) => write!(out, "{}{length}", Ty::Scalar(*scalar)),
            Ty::Matrix(side) => write!(out, "float{side}x{side}"),
            Ty::Struct(declared) => write!(out, "{}", declared.name.escape_debug()),
            Ty::Array(element, length) => write!(out, "array<{element}, {length}>"),
            Ty::List(element) => write!(out, "{element}[]"),
            Ty::Opaque => out.write_str("a texture, sampler or string"),
        }
    }
}
