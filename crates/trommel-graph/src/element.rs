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
        let array = |element, length| Element::Array(Box::new(element), length);
        match ty {
            Ty::Scalar(Scalar::Float) => Element::Float,
            Ty::Scalar(Scalar::Int) => Element::Int,
            Ty::Scalar(Scalar::Bool) => Element::Bool,
            Ty::Vector(scalar, length) => array(Element::from(&Ty::Scalar(*scalar)), *length),
            Ty::Matrix(side) => array(Element::Float, side * side),
            Ty::Array(element, length) => array(Element::from(&**element), *length),
            Ty::Struct(declared) if !declared.members.is_empty() => {
                Element::Struct(declared.members.iter().map(|it| (it.id.clone(), (&it.ty).into())).collect())
            }
            // What has no contents still takes a word.
            Ty::Struct(_) | Ty::List(_) | Ty::Opaque => Element::Int,
        }
    }
}
