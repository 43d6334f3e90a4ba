//! Vectors, colours, matrices and quaternions.

use std::array::from_fn;

use super::arguments::swizzled;
use super::body::Body;
use super::math::{acos, mix};
use super::pen::N;
use super::texels::Colour;
use super::value::Val;
use super::{Outcome, mismatch};
use crate::data::excerpt;
use crate::types::Ty;

pub(super) fn dot<'p>(a: impl IntoIterator<Item = N<'p>>, b: impl IntoIterator<Item = N<'p>>) -> N<'p> {
    a.into_iter().zip(b).map(|(a, b)| a * b).reduce(|sum, product| sum + product).expect("a vector has components")
}

pub(super) fn cross<'p>(a: [N<'p>; 3], b: [N<'p>; 3]) -> [N<'p>; 3] {
    from_fn(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}

/// One colour over another, with straight alpha. It is all zeros if its alpha is under `faintest`.
pub(super) fn composite<'p>(under: Colour<'p>, over: Colour<'p>, faintest: f64) -> Colour<'p> {
    let through = under[3] * (over[3].like(1) - over[3]);
    let alpha = over[3] + through;
    let channel =
        |place: usize| if place == 3 { alpha } else { (over[place] * over[3] + under[place] * through) / alpha };
    from_fn(|place| alpha.like(0).or_else(alpha.lt(faintest), channel(place)))
}

fn rotated<'p>(vector: [N<'p>; 3], [x, y, z, w]: [N<'p>; 4]) -> [N<'p>; 3] {
    let twice = cross([x, y, z], vector).map(|part| part * 2);
    let swing = cross([x, y, z], twice);
    from_fn(|axis| vector[axis] + w * twice[axis] + swing[axis])
}

fn slerp<'p>(a: [N<'p>; 4], b: [N<'p>; 4], share: N<'p>) -> [N<'p>; 4] {
    let cosine = dot(a, b);
    let (b, angle) = (b.map(|part| (-part).or_else(cosine.lt(0), part)), acos(cosine.abs().min(1)));
    let weights = [share.like(1) - share, share].map(|share| (share * angle).sin() / angle.sin());
    from_fn(|part| {
        a[part].or_else(
            cosine.abs().ge(1),
            mix(a[part], b[part], share).or_else(angle.sin().lt(0.001), dot([a[part], b[part]], weights)),
        )
    })
}

/// The signed determinant of a matrix without one column and one row.
fn cofactor<'p>(entries: &[N<'p>], column: usize, row: usize) -> N<'p> {
    let side = entries.len().isqrt();
    let rest: Vec<_> = (0..entries.len())
        .filter(|place| place / side != column && place % side != row)
        .map(|place| entries[place])
        .collect();
    let minor = if side == 2 { rest[0] } else { determinant(&rest) };
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}

fn determinant<'p>(entries: &[N<'p>]) -> N<'p> {
    dot(entries.iter().copied(), (0..entries.len().isqrt()).map(|row| cofactor(entries, 0, row)))
}

impl<'p> Body<'p> {
    fn float_vector(&mut self, key: &str) -> Outcome<Vec<N<'p>>> {
        let numbers = self.numbers(key)?;
        if numbers.len() == 1 {
            Err(mismatch(format!("a vector as `{key}`"), Val::of(numbers).ty))
        } else {
            Ok(numbers.into_iter().map(N::float).collect())
        }
    }

    fn square(&mut self, key: &str) -> Outcome<(Vec<N<'p>>, usize)> {
        let value = self.any(key)?;
        let side = value.ty.words().isqrt().clamp(3, 4);
        Ok((
            value
                .to(&Ty::Matrix(side), false)
                .map_err(|_| mismatch(format!("a matrix as `{key}`"), &value.ty))?
                .scalars(),
            side,
        ))
    }

    fn product(&mut self) -> Outcome<Val<'p>> {
        let types = [self.any("a")?.ty, self.any("b")?.ty];
        let [a, b] = [("a", &types[0]), ("b", &types[1])]
            .map(|(key, ty)| if let Ty::Vector(..) = ty { self.float_vector(key) } else { Ok(self.square(key)?.0) });
        let (a, b) = (a?, b?);
        let side = a.len().max(b.len()).isqrt();
        if side < 3 || [&a, &b].iter().any(|factor| factor.len() != side && factor.len() != side * side) {
            return Err(mismatch(
                "factors of one size, of which one is a matrix",
                format!("{} and {}", types[0], types[1]),
            ));
        }
        let (rows, columns) = (a.len() / side, b.len() / side);
        let entries = (0..rows * columns).map(|place| {
            dot(a.iter().copied().skip(place % rows).step_by(rows), b[place / rows * side..].iter().copied())
        });
        Ok(if rows == columns { Val::new(Ty::Matrix(side), entries) } else { Val::of(entries) })
    }

    fn matrix_op(&mut self, op: &str) -> Outcome<Val<'p>> {
        match op {
            "mat_mul" => self.product(),
            "mat_identity" => {
                let json = self.json("size")?;
                let side = json
                    .as_f64()
                    .filter(|side| [3.0, 4.0].contains(side))
                    .ok_or_else(|| mismatch("3 or 4", excerpt(json)))? as usize;
                Ok(Val::new(
                    Ty::Matrix(side),
                    (0..side * side).map(|place| self.pen.float(f64::from(place % (side + 1) == 0))),
                ))
            }
            "mat_extract" => {
                let ((entries, side), column, row) = (self.square("mat")?, self.index("col")?, self.index("row")?);
                self.report_unless(column.lt(side) & row.lt(side), &[column, row]);
                Val::new(Ty::Matrix(side), entries)
                    .element((column * side + row).or_else(column.lt(side) & row.lt(side), side * side))
            }
            _ => {
                let (entries, side) = self.square("val")?;
                let inverse = |place: usize| {
                    let determinant = determinant(&entries);
                    determinant
                        .like(0)
                        .or_else(determinant.eq(0), cofactor(&entries, place % side, place / side) / determinant)
                };
                let entry = |place: usize| {
                    if op == "mat_inverse" { inverse(place) } else { entries[place % side * side + place / side] }
                };
                Ok(Val::new(Ty::Matrix(side), (0..entries.len()).map(entry)))
            }
        }
    }

    pub fn algebra(&mut self, op: &str) -> Outcome<Val<'p>> {
        let (zero, one) = (self.pen.float(0.0), self.pen.float(1.0));
        Ok(match op {
            "vec_mix" => self.math(op)?,
            "vec_swizzle" => swizzled(&self.any("vec")?, self.name("channels")?)?,
            "vec_get_element" => self.element("vec")?,
            "vec_dot" => match (self.numbers("a")?, self.numbers("b")?) {
                (a, b) if a.len() != b.len() || a.len() == 1 => {
                    return Err(mismatch("vectors of one length", format!("{} and {}", Val::of(a).ty, Val::of(b).ty)));
                }
                (a, b) if a[0].ty() == b[0].ty() => Val::of([dot(a, b)]),
                (a, b) => Val::of([dot(a.into_iter().map(N::float), b.into_iter().map(N::float))]),
            },
            "vec_length" | "vec_normalize" => {
                let vector = self.float_vector("a")?;
                let length = dot(vector.clone(), vector.clone()).sqrt();
                let factor = zero.or_else(length.lt(1e-10), one / length);
                if op == "vec_length" {
                    Val::of([length])
                } else {
                    Val::of(vector.into_iter().map(|part| part * factor))
                }
            }
            "color_mix" => Val::of(composite(self.floats("a")?, self.floats("b")?, 1e-6)),
            "quat_identity" => Val::of([zero, zero, zero, one]),
            "quat" if self.node().get("axis").or(self.node().get("angle")).is_some() => {
                let (axis, [angle]) = (self.floats::<3>("axis")?, self.floats("angle")?);
                Val::of(axis.map(|part| part * (angle * 0.5).sin()).into_iter().chain([(angle * 0.5).cos()]))
            }
            "quat" => {
                Val::of([self.floats::<1>("x")?, self.floats("y")?, self.floats("z")?, self.floats("w")?].concat())
            }
            "quat_mul" => {
                let ([a @ .., a_real], [b @ .., b_real]) = (self.floats::<4>("a")?, self.floats::<4>("b")?);
                let turn = cross(a, b);
                Val::of(
                    (0..3)
                        .map(|axis| a_real * b[axis] + b_real * a[axis] + turn[axis])
                        .chain([a_real * b_real - dot(a, b)]),
                )
            }
            "quat_rotate" => Val::of(rotated(self.floats("v")?, self.floats("q")?)),
            "quat_slerp" => Val::of(slerp(self.floats("a")?, self.floats("b")?, self.floats::<1>("t")?[0])),
            "quat_to_float4x4" => {
                let turn = self.floats("q")?;
                let column = |axis| {
                    rotated(from_fn(|other| if other == axis { one } else { zero }), turn).into_iter().chain([zero])
                };
                Val::new(Ty::Matrix(4), (0..3).flat_map(column).chain([zero, zero, zero, one]))
            }
            _ => self.matrix_op(op)?,
        })
    }
}
