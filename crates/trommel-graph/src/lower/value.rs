//! Values and variables. Small ones are a node or a variable for each scalar; large ones lie in a memory.

use std::rc::Rc;

use trommel_ir::{MemoryId, Type};

use super::pen::{N, Pen, Var};
use super::{Outcome, mismatch};
use crate::types::{Scalar, Ty};

/// The most words of a value that is kept as scalars, and so indexed by comparing.
pub(super) const SMALL: usize = 32;

#[derive(Clone)]
enum Parts<'p> {
    Scalars(Rc<[N<'p>]>),
    /// Words that are read when they are needed, which must be within the statement. Unless `exists`, they are zero.
    Placed {
        memory: MemoryId,
        first: N<'p>,
        exists: N<'p>,
    },
}

#[derive(Clone)]
pub(super) struct Val<'p> {
    pub ty: Ty,
    parts: Parts<'p>,
}

/// A number as another scalar. A float is cut toward zero, and wraps into an int.
pub(super) fn converted(value: N<'_>, to: Scalar) -> N<'_> {
    const HALF: f64 = (1_u64 << 31) as f64;
    match (value.ty(), to) {
        (Type::Bool, Scalar::Bool) => value,
        (_, Scalar::Bool) => !value.eq(0),
        (Type::F32, Scalar::Int) if !value.is_below(HALF) => {
            let rest = value - (value * (0.5 / HALF)).round() * (2.0 * HALF);
            rest.or_else(rest.abs().lt(HALF), rest.like(-HALF).or_else(rest.abs().eq(HALF), 0)).int()
        }
        _ => value.cast(to.ir()),
    }
}

impl<'p> Val<'p> {
    pub fn new(ty: Ty, scalars: impl IntoIterator<Item = N<'p>>) -> Val<'p> {
        Val { ty, parts: Parts::Scalars(scalars.into_iter().collect()) }
    }

    /// A scalar or a vector.
    pub fn of(scalars: impl IntoIterator<Item = N<'p>>) -> Val<'p> {
        let scalars: Vec<_> = scalars.into_iter().collect();
        let scalar = match scalars[0].ty() {
            Type::F32 => Scalar::Float,
            Type::Bool => Scalar::Bool,
            _ => Scalar::Int,
        };
        Val::new(scalar.times(scalars.len()), scalars)
    }

    pub fn from_words(ty: &Ty, words: impl IntoIterator<Item = N<'p>>) -> Val<'p> {
        Val::new(ty.clone(), words.into_iter().zip(ty.scalars()).map(|(word, scalar)| word.held(scalar.ir())))
    }

    pub fn constant(pen: &'p Pen, ty: &Ty, words: &[u32]) -> Val<'p> {
        Val::from_words(ty, words.iter().map(|&word| pen.word(word as usize)))
    }

    pub fn zero(pen: &'p Pen, ty: &Ty) -> Val<'p> {
        let ty = ty.sized(0);
        Val::new(ty.clone(), ty.scalars().into_iter().map(|scalar| pen.number(scalar.ir(), 0.0)))
    }

    pub fn placed(ty: &Ty, memory: MemoryId, first: N<'p>) -> Val<'p> {
        Val { ty: ty.clone(), parts: Parts::Placed { memory, first, exists: first.pen.truth(true) } }
    }

    pub fn scalars(&self) -> Vec<N<'p>> {
        match self.parts {
            Parts::Scalars(ref scalars) => scalars.to_vec(),
            Parts::Placed { memory, first, exists } => {
                let word = |(place, scalar): (usize, Scalar)| {
                    first.pen.read(memory, first + place)[0].or_else(exists, 0).held(scalar.ir())
                };
                self.ty.scalars().into_iter().enumerate().map(word).collect()
            }
        }
    }

    pub fn words(&self) -> Vec<N<'p>> {
        self.scalars().into_iter().map(N::word).collect()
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
    pub fn element(&self, index: N<'p>) -> Outcome<Val<'p>> {
        let (ty, length) = self.ty.elements().ok_or_else(|| mismatch("an array, a vector or a matrix", &self.ty))?;
        Ok(match (&self.parts, index.constant()) {
            (_, Some(at)) if (at as usize) < length => self.part(&ty, at as usize * ty.words()),
            (&Parts::Placed { memory, first, exists }, None) if length > 0 => {
                let (first, exists) = (first + index.min(length - 1) * ty.words(), exists & index.lt(length));
                Val { ty, parts: Parts::Placed { memory, first, exists } }
            }
            (Parts::Scalars(scalars), None) => {
                let mut chosen = Val::zero(index.pen, &ty).scalars();
                for (place, element) in scalars.chunks(ty.words()).enumerate() {
                    chosen
                        .iter_mut()
                        .zip(element)
                        .for_each(|(so_far, scalar)| *so_far = scalar.or_else(index.eq(place), *so_far));
                }
                Val::new(ty, chosen)
            }
            _ => Val::zero(index.pen, &ty),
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
        match ty.sized(self.ty.elements().map_or(0, |(_, length)| length)) {
            sized if sized == self.ty => Ok(self.clone()),
            sized if fits(&self.ty, &sized, takes_bools) => Ok(Val::new(
                sized.clone(),
                self.scalars().into_iter().zip(sized.scalars()).map(|(value, to)| converted(value, to)),
            )),
            _ => Err(mismatch(ty, &self.ty)),
        }
    }
}

#[derive(Clone)]
pub(super) enum Storage<'p> {
    Variables(Ty, Rc<[Var<'p>]>),
    Memory(Ty, MemoryId, &'p Pen),
}

impl<'p> Storage<'p> {
    pub fn ty(&self) -> &Ty {
        let (Storage::Variables(ty, _) | Storage::Memory(ty, ..)) = self;
        ty
    }

    pub fn get(&self) -> Val<'p> {
        match self {
            Storage::Variables(ty, variables) => Val::new(ty.clone(), variables.iter().map(|variable| variable.get())),
            Storage::Memory(ty, memory, pen) => Val::placed(ty, *memory, pen.word(0)),
        }
    }

    /// Takes a value of its own type.
    pub fn set(&self, value: &Val<'p>) {
        match self {
            Storage::Variables(_, variables) => {
                variables.iter().zip(value.scalars()).for_each(|(variable, scalar)| variable.set(scalar))
            }
            Storage::Memory(_, memory, pen) => place(value, *memory, pen.word(0)),
        }
    }

    /// Changes the element at a `U32` index, if there is one.
    pub fn set_element(&self, index: N<'p>, value: &Val<'p>) {
        let words = value.ty.words();
        match self {
            Storage::Variables(_, variables) => {
                let scalars = value.scalars();
                let reachable =
                    variables.chunks(words).enumerate().filter(|&(place, _)| index.eq(place).constant() != Some(0.0));
                for (place, element) in reachable {
                    element
                        .iter()
                        .zip(&scalars)
                        .for_each(|(variable, scalar)| variable.set(scalar.or_else(index.eq(place), variable.get())));
                }
            }
            Storage::Memory(ty, memory, pen) => {
                _ = pen.when(index.lt(ty.words() / words), || place(value, *memory, index * words))
            }
        }
    }
}

/// Writes a value to a memory, with a loop if it is large and can be.
fn place<'p>(value: &Val<'p>, to: MemoryId, start: N<'p>) {
    let (pen, words) = (start.pen, value.ty.words());
    if let (&Parts::Placed { memory, first, exists }, true) = (&value.parts, words > SMALL) {
        return pen.count_to(pen.word(words), |word| {
            pen.write(to, start + word, &[pen.read(memory, first + word)[0].or_else(exists, 0)])
        });
    }
    let all = value.words();
    let repeats = |period: &usize| {
        words > SMALL && words.is_multiple_of(*period) && all.iter().zip(&all[*period..]).all(|(a, b)| a.id == b.id)
    };
    let period = [1, value.ty.elements().map_or(1, |(element, _)| element.words())]
        .into_iter()
        .find(repeats)
        .unwrap_or(words)
        .max(1);
    pen.count_to(pen.word(words / period), |turn| {
        all.iter()
            .take(period)
            .enumerate()
            .for_each(|(place, &word)| pen.write(to, start + turn * period + place, &[word]));
    });
}
