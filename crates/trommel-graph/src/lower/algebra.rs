//! Vectors, colours, matrices and quaternions.

use std::array::from_fn;

use super::arguments::swizzled;
use super::body::Body;
use super::builder::Expr;
use super::math::{acos, mix};
use super::texels::Colour;
use super::value::Val;
use super::{Outcome, mismatch};
use crate::data::excerpt;
use crate::types::Ty;

// The format sets these: what is smaller counts as zero, so that nothing is divided by it.
const SHORTEST_NORMALIZED: f64 = 1e-10;
const FAINTEST_MIXED: f64 = 1e-6;
const LEAST_SLERP_SINE: f64 = 0.001;

pub(super) fn dot<'p>(a: impl IntoIterator<Item = Expr<'p>>, b: impl IntoIterator<Item = Expr<'p>>) -> Expr<'p> {
    a.into_iter().zip(b).map(|(a, b)| a * b).reduce(|sum, product| sum + product).expect("a vector has components")
}

pub(super) fn cross<'p>(a: [Expr<'p>; 3], b: [Expr<'p>; 3]) -> [Expr<'p>; 3] {
    from_fn(|axis| a[(axis + 1) % 3] * b[(axis + 2) % 3] - a[(axis + 2) % 3] * b[(axis + 1) % 3])
}

/// One colour over another, with straight alpha. It is all zeros if its alpha is under `faintest`.
pub(super) fn composite<'p>(under: Colour<'p>, over: Colour<'p>, faintest: f64) -> Colour<'p> {
    let through = under[3] * (over[3].like(1) - over[3]);
    let alpha = over[3] + through;
    let channel =
        |place: usize| if place == 3 { alpha } else { (over[place] * over[3] + under[place] * through) / alpha };
    from_fn(|place| alpha.like(0).if_else(alpha.lt(faintest), channel(place)))
}

/// With `u` as the quaternion's vector part and `t = 2 u × v`, the turned vector is `v + w t + u × t`.
fn rotated<'p>(vector: [Expr<'p>; 3], [x, y, z, w]: [Expr<'p>; 4]) -> [Expr<'p>; 3] {
    let twice = cross([x, y, z], vector).map(|part| part * 2);
    let swing = cross([x, y, z], twice);
    from_fn(|axis| vector[axis] + w * twice[axis] + swing[axis])
}

fn slerp<'p>(a: [Expr<'p>; 4], b: [Expr<'p>; 4], share: Expr<'p>) -> [Expr<'p>; 4] {
    let cosine = dot(a, b);
    // Both signs of a quaternion are one rotation. The nearer one gives the shorter way.
    let b = b.map(|part| (-part).if_else(cosine.lt(0), part));
    let angle = acos(cosine.abs().min(1));
    let weights = [share.like(1) - share, share].map(|share| (share * angle).sin() / angle.sin());
    from_fn(|part| {
        let is_same = cosine.abs().ge(1);
        let linear = mix(a[part], b[part], share);
        let between = linear.if_else(angle.sin().lt(LEAST_SLERP_SINE), dot([a[part], b[part]], weights));
        a[part].if_else(is_same, between)
    })
}

/// The signed determinant of a matrix without one column and one row.
fn cofactor<'p>(entries: &[Expr<'p>], column: usize, row: usize) -> Expr<'p> {
    let side = entries.len().isqrt();
    let rest: Vec<_> = (0..entries.len())
        .filter(|place| place / side != column && place % side != row)
        .map(|place| entries[place])
        .collect();
    let minor = if side == 2 { rest[0] } else { determinant(&rest) };
    if (column + row).is_multiple_of(2) { minor } else { -minor }
}

/// Laplace's expansion along the first column. The graph shares the minors that come up again.
fn determinant<'p>(entries: &[Expr<'p>]) -> Expr<'p> {
    dot(entries.iter().copied(), (0..entries.len().isqrt()).map(|row| cofactor(entries, 0, row)))
}

impl<'p> Body<'p> {
    fn float_vector(&mut self, key: &str) -> Outcome<Vec<Expr<'p>>> {
        let numbers = self.numbers(key)?;
        if numbers.len() == 1 {
            Err(mismatch(format!("a vector as `{key}`"), Val::of(numbers).ty))
        } else {
            Ok(numbers.into_iter().map(Expr::float).collect())
        }
    }

    fn square(&mut self, key: &str) -> Outcome<(Vec<Expr<'p>>, usize)> {
        let value = self.any(key)?;
        let side = value.ty.words().isqrt().clamp(3, 4);
        let matrix = value.to(&Ty::Matrix(side), false);
        let matrix = matrix.map_err(|_| mismatch(format!("a matrix as `{key}`"), &value.ty))?;
        Ok((matrix.scalars(), side))
    }

    fn product(&mut self) -> Outcome<Val<'p>> {
        let types = [self.any("a")?.ty, self.any("b")?.ty];
        let [a, b] = [("a", &types[0]), ("b", &types[1])]
            .map(|(key, ty)| if let Ty::Vector(..) = ty { self.float_vector(key) } else { Ok(self.square(key)?.0) });
        let a = a?;
        let b = b?;
        let side = a.len().max(b.len()).isqrt();
        if side < 3 || [&a, &b].iter().any(|factor| factor.len() != side && factor.len() != side * side) {
            let found = format!("{} and {}", types[0], types[1]);
            return Err(mismatch("factors of one size, of which one is a matrix", found));
        }
        // A vector is a matrix of one row on the left, and of one column on the right.
        let rows = a.len() / side;
        let columns = b.len() / side;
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
                let side = json.as_f64().filter(|side| [3.0, 4.0].contains(side));
                let side = side.ok_or_else(|| mismatch("3 or 4", excerpt(json)))? as usize;
                let entries = (0..side * side).map(|place| self.builder.float(f64::from(place % (side + 1) == 0)));
                Ok(Val::new(Ty::Matrix(side), entries))
            }
            "mat_extract" => {
                let (entries, side) = self.square("mat")?;
                let column = self.index("col")?;
                let row = self.index("row")?;
                let is_inside = column.lt(side) & row.lt(side);
                self.report_unless(is_inside, &[column, row]);
                Val::new(Ty::Matrix(side), entries).element((column * side + row).if_else(is_inside, side * side))
            }
            "mat_transpose" => {
                let (entries, side) = self.square("val")?;
                let entry = |place: usize| entries[place % side * side + place / side];
                Ok(Val::new(Ty::Matrix(side), (0..entries.len()).map(entry)))
            }
            "mat_inverse" => {
                // Cramer's rule: the transposed cofactors, over the determinant.
                let (entries, side) = self.square("val")?;
                let determinant = determinant(&entries);
                let zero = determinant.like(0);
                let is_singular = determinant.eq(0);
                let entry = |place: usize| {
                    zero.if_else(is_singular, cofactor(&entries, place % side, place / side) / determinant)
                };
                Ok(Val::new(Ty::Matrix(side), (0..entries.len()).map(entry)))
            }
            other => unreachable!("`{other}` has no lowering"),
        }
    }

    pub fn algebra(&mut self, op: &str) -> Outcome<Val<'p>> {
        let zero = self.builder.float(0.0);
        let one = self.builder.float(1.0);
        Ok(match op {
            "vec_mix" => self.math(op)?,
            "vec_swizzle" => swizzled(&self.any("vec")?, self.name("channels")?)?,
            "vec_get_element" => self.element("vec")?,
            "vec_dot" => match (self.numbers("a")?, self.numbers("b")?) {
                (a, b) if a.len() != b.len() || a.len() == 1 => {
                    return Err(mismatch("vectors of one length", format!("{} and {}", Val::of(a).ty, Val::of(b).ty)));
                }
                (a, b) if a[0].ty() == b[0].ty() => Val::of([dot(a, b)]),
                (a, b) => Val::of([dot(a.into_iter().map(Expr::float), b.into_iter().map(Expr::float))]),
            },
            "vec_length" | "vec_normalize" => {
                let vector = self.float_vector("a")?;
                let length = dot(vector.clone(), vector.clone()).sqrt();
                let factor = zero.if_else(length.lt(SHORTEST_NORMALIZED), one / length);
                if op == "vec_length" {
                    Val::of([length])
                } else {
                    Val::of(vector.into_iter().map(|part| part * factor))
                }
            }
            "color_mix" => Val::of(composite(self.floats("a")?, self.floats("b")?, FAINTEST_MIXED)),
            "quat_identity" => Val::of([zero, zero, zero, one]),
            "quat" if self.node().get("axis").or(self.node().get("angle")).is_some() => {
                let axis = self.floats::<3>("axis")?;
                let [angle] = self.floats("angle")?;
                Val::of(axis.map(|part| part * (angle * 0.5).sin()).into_iter().chain([(angle * 0.5).cos()]))
            }
            "quat" => {
                Val::of([self.floats::<1>("x")?, self.floats("y")?, self.floats("z")?, self.floats("w")?].concat())
            }
            "quat_mul" => {
                let [a @ .., a_real] = self.floats::<4>("a")?;
                let [b @ .., b_real] = self.floats::<4>("b")?;
                let turn = cross(a, b);
                let vector = from_fn::<_, 3, _>(|axis| a_real * b[axis] + b_real * a[axis] + turn[axis]);
                let real = a_real * b_real - dot(a, b);
                Val::of(vector.into_iter().chain([real]))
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
