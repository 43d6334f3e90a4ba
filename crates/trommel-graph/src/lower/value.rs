//! Values and variables. Small ones are a node or a variable for each scalar; large ones lie in a memory.

use std::rc::Rc;

use trommel_ir::{MemoryId, Type};

use super::builder::{Builder, Expr, Var};
use super::{Outcome, mismatch};
use crate::types::{Scalar, Ty};

/// The most words of a value that is kept as scalars. Those can live in registers, but an index that varies costs a
/// select for each of them.
pub(super) const SMALL: usize = 32;

#[derive(Clone)]
enum Parts<'p> {
    Scalars(Rc<[Expr<'p>]>),
    /// Words that are read when they are needed, which must be within the statement. Unless `exists`, they are zero.
    Placed {
        memory: MemoryId,
        first: Expr<'p>,
        exists: Expr<'p>,
    },
}

#[derive(Clone)]
pub(super) struct Val<'p> {
    pub ty: Ty,
    parts: Parts<'p>,
}

/// A number as another scalar. A float is cut toward zero, and wraps into an int.
pub(super) fn converted(value: Expr<'_>, to: Scalar) -> Expr<'_> {
    const HALF: f64 = (1_u64 << 31) as f64;
    match (value.ty(), to) {
        (Type::Bool, Scalar::Bool) => value,
        (_, Scalar::Bool) => !value.eq(0),
        (Type::F32, Scalar::Int) if !value.is_below(HALF) => {
            // Taking away the nearest multiple of 2^32 is exact. It may leave 2^31, which wraps, or a NaN, which gives
            // 0.
            let rest = value - (value * (0.5 / HALF)).round() * (2.0 * HALF);
            rest.if_else(rest.abs().lt(HALF), rest.like(-HALF).if_else(rest.abs().eq(HALF), 0)).int()
        }
        _ => value.cast(to.ir()),
    }
}

impl<'p> Val<'p> {
    pub fn new(ty: Ty, scalars: impl IntoIterator<Item = Expr<'p>>) -> Val<'p> {
        Val { ty, parts: Parts::Scalars(scalars.into_iter().collect()) }
    }

    /// A scalar or a vector.
    pub fn of(scalars: impl IntoIterator<Item = Expr<'p>>) -> Val<'p> {
        let scalars: Vec<_> = scalars.into_iter().collect();
        let scalar = match scalars[0].ty() {
            Type::F32 => Scalar::Float,
            Type::Bool => Scalar::Bool,
            Type::I32 | Type::U32 => Scalar::Int,
            ty @ (Type::I64 | Type::U64 | Type::I128 | Type::F64) => unreachable!("a document has no {ty}"),
        };
        Val::new(scalar.times(scalars.len()), scalars)
    }

    pub fn from_words(ty: &Ty, words: impl IntoIterator<Item = Expr<'p>>) -> Val<'p> {
        Val::new(ty.clone(), words.into_iter().zip(ty.scalars()).map(|(word, scalar)| word.reinterpret(scalar.ir())))
    }

    pub fn constant(builder: &'p Builder, ty: &Ty, words: &[u32]) -> Val<'p> {
        Val::from_words(ty, words.iter().map(|&word| builder.word(word as usize)))
    }

    pub fn zero(builder: &'p Builder, ty: &Ty) -> Val<'p> {
        let ty = ty.sized(0);
        Val::new(ty.clone(), ty.scalars().into_iter().map(|scalar| builder.number(scalar.ir(), 0.0)))
    }

    pub fn placed(ty: &Ty, memory: MemoryId, first: Expr<'p>) -> Val<'p> {
        Val { ty: ty.clone(), parts: Parts::Placed { memory, first, exists: first.builder.truth(true) } }
    }

    pub fn scalars(&self) -> Vec<Expr<'p>> {
        match self.parts {
            Parts::Scalars(ref scalars) => scalars.to_vec(),
            Parts::Placed { memory, first, exists } => {
                let word = |(place, scalar): (usize, Scalar)| {
                    first.builder.read(memory, first + place)[0].if_else(exists, 0).reinterpret(scalar.ir())
                };
                self.ty.scalars().into_iter().enumerate().map(word).collect()
            }
        }
    }

    pub fn words(&self) -> Vec<Expr<'p>> {
        self.scalars().into_iter().map(Expr::word).collect()
    }

    /// The value of some type that starts at a word of this one.
    pub fn part(&self, ty: &Ty, word: usize) -> Val<'p> {
        match self.parts {
            Parts::Scalars(ref scalars) => Val::new(ty.clone(), scalars[word..][..ty.words()].iter().copied()),
            Parts::Placed { memory, first, exists } => {
                Val { ty: ty.clone(), parts: Parts::Placed { memory, first: first + word, exists } }
            }
        }
    }

    /// The element at a `U32` index, or zero if there is none.
    pub fn element(&self, index: Expr<'p>) -> Outcome<Val<'p>> {
        let (ty, length) = self.ty.elements().ok_or_else(|| mismatch("an array, a vector or a matrix", &self.ty))?;
        Ok(match (&self.parts, index.constant()) {
            (_, Some(at)) if (at as usize) < length => self.part(&ty, at as usize * ty.words()),
            (&Parts::Placed { memory, first, exists }, None) if length > 0 => {
                let first = first + index.min(length - 1) * ty.words();
                let exists = exists & index.lt(length);
                Val { ty, parts: Parts::Placed { memory, first, exists } }
            }
            (Parts::Scalars(scalars), None) => {
                let mut chosen = Val::zero(index.builder, &ty).scalars();
                for (place, element) in scalars.chunks(ty.words()).enumerate() {
                    for (so_far, scalar) in chosen.iter_mut().zip(element) {
                        *so_far = scalar.if_else(index.eq(place), *so_far);
                    }
                }
                Val::new(ty, chosen)
            }
            _ => Val::zero(index.builder, &ty),
        })
    }

    /// Makes the conversions that need no cast. A bool counts as a number only if `takes_bools`.
    pub fn to(&self, ty: &Ty, takes_bools: bool) -> Outcome<Val<'p>> {
        fn fits(from: &Ty, to: &Ty, takes_bools: bool) -> bool {
            match (from, to, from.elements().zip(to.elements())) {
                (Ty::Scalar(from), Ty::Scalar(to), _) => {
                    takes_bools || (*from == Scalar::Bool) == (*to == Scalar::Bool)
                }
                (.., Some((from, to))) => from.1 == to.1 && (from.1 == 0 || fits(&from.0, &to.0, takes_bools)),
                _ => from == to,
            }
        }
        let sized = ty.sized(self.ty.elements().map_or(0, |(_, length)| length));
        if sized == self.ty {
            return Ok(self.clone());
        }
        if !fits(&self.ty, &sized, takes_bools) {
            return Err(mismatch(ty, &self.ty));
        }
        let scalars = self.scalars().into_iter().zip(sized.scalars()).map(|(value, to)| converted(value, to));
        Ok(Val::new(sized, scalars))
    }
}

#[derive(Clone)]
pub(super) enum Storage<'p> {
    Variables(Ty, Rc<[Var<'p>]>),
    Memory(Ty, MemoryId, &'p Builder),
}

impl<'p> Storage<'p> {
    pub fn ty(&self) -> &Ty {
        let (Storage::Variables(ty, _) | Storage::Memory(ty, ..)) = self;
        ty
    }

    pub fn get(&self) -> Val<'p> {
        match self {
            Storage::Variables(ty, variables) => Val::new(ty.clone(), variables.iter().map(|variable| variable.get())),
            Storage::Memory(ty, memory, builder) => Val::placed(ty, *memory, builder.word(0)),
        }
    }

    /// Takes a value of its own type.
    pub fn set(&self, value: &Val<'p>) {
        match self {
            Storage::Variables(_, variables) => {
                for (variable, scalar) in variables.iter().zip(value.scalars()) {
                    variable.set(scalar);
                }
            }
            Storage::Memory(_, memory, builder) => place(value, *memory, builder.word(0)),
        }
    }

    /// Changes the element at a `U32` index, if there is one.
    pub fn set_element(&self, index: Expr<'p>, value: &Val<'p>) {
        let words = value.ty.words();
        match self {
            Storage::Variables(_, variables) => {
                let scalars = value.scalars();
                let reachable =
                    variables.chunks(words).enumerate().filter(|&(place, _)| index.eq(place).constant() != Some(0.0));
                for (place, element) in reachable {
                    for (variable, scalar) in element.iter().zip(&scalars) {
                        variable.set(scalar.if_else(index.eq(place), variable.get()));
                    }
                }
            }
            Storage::Memory(ty, memory, builder) => {
                builder.when(index.lt(ty.words() / words), || place(value, *memory, index * words));
            }
        }
    }
}

/// Writes a value to a memory, with a loop if it is large and can be.
fn place<'p>(value: &Val<'p>, to: MemoryId, start: Expr<'p>) {
    let builder = start.builder;
    let words = value.ty.words();
    if let (&Parts::Placed { memory, first, exists }, true) = (&value.parts, words > SMALL) {
        return builder.count_to(builder.word(words), |word| {
            builder.write(to, start + word, &[builder.read(memory, first + word)[0].if_else(exists, 0)])
        });
    }
    let all = value.words();
    // A large value is mostly one word or one element again and again, which a short loop can write.
    let repeats = |period: &usize| {
        words > SMALL && words.is_multiple_of(*period) && all.iter().zip(&all[*period..]).all(|(a, b)| a.id == b.id)
    };
    let element_words = value.ty.elements().map_or(1, |(element, _)| element.words());
    let period = [1, element_words].into_iter().find(repeats).unwrap_or(words).max(1);
    builder.count_to(builder.word(words / period), |turn| {
        for (place, &word) in all.iter().take(period).enumerate() {
            builder.write(to, start + turn * period + place, &[word]);
        }
    });
}
