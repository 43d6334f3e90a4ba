//! How an element of a buffer lies in memory, for those who move whole buffers.

use crate::types::{Scalar, Ty};

/// The type of an element. Its scalars take a word each, in order and with no padding.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Element {
    /// An IEEE single.
    Float,
    /// A signed integer.
    Int,
    /// Zero or one.
    Bool,
    /// A vector, an array, or a matrix column after column.
    Array(Box<Element>, usize),
    /// Named members.
    Struct(Vec<(String, Element)>),
}

impl From<&Ty> for Element {
    fn from(ty: &Ty) -> Element {
        match (ty, ty.elements()) {
            (Ty::Scalar(Scalar::Float), _) => Element::Float,
            (Ty::Scalar(Scalar::Bool), _) => Element::Bool,
            (Ty::Struct(declared), _) if !declared.members.is_empty() => {
                Element::Struct(declared.members.iter().map(|it| (it.id.clone(), (&it.ty).into())).collect())
            }
            (_, Some((element, length))) => Element::Array(Box::new((&element).into()), length),
            _ => Element::Int,
        }
    }
}
