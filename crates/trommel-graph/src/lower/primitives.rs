//! Which pixels a point, a line or a triangle covers, and what it has there.
//!
//! A triangle's corners are snapped to 1/256 of a pixel, and its edges are exact integers, so that neighbours neither
//! gap nor overlap. One that reaches behind the eye or very far is tested in homogeneous coordinates, which needs no
//! clipping.

use std::array::from_fn;

use trommel_ir::Type;

use super::algebra::{cross, dot};
use super::builder::Expr;
use super::draw::Corner;
use crate::pipeline::{CullMode, FrontFace, PrimitiveState};

/// Eight bits, as Direct3D demands of a GPU, so that both cover the same pixels.
const SUBPIXELS: i32 = 256;
/// The pixels from the origin within which corners are snapped. The difference of two snapped ones then fits an int.
const GUARD_BAND: i32 = 1 << 21;

pub(super) struct Primitive<'p> {
    corners: Vec<Corner<'p>>,
    /// Each corner in pixels.
    points: Vec<[Expr<'p>; 2]>,
    size: [Expr<'p>; 2],
    /// Whether all its corners lie ahead of the eye and within the guard band.
    is_near: Expr<'p>,
    /// For a triangle, whether it runs counter-clockwise as it is seen.
    is_ccw: Expr<'p>,
    pub is_front: Expr<'p>,
    is_drawn: Expr<'p>,
}

fn all<'p>(conditions: impl IntoIterator<Item = Expr<'p>>) -> Expr<'p> {
    conditions.into_iter().reduce(|all, next| all & next).expect("there is a condition")
}

fn snapped(point: [Expr<'_>; 2]) -> [Expr<'_>; 2] {
    point.map(|side| (side.clamp(-GUARD_BAND, GUARD_BAND) * SUBPIXELS).round().int())
}

/// Twice the area of a triangle that is clockwise as it is seen.
fn area<'p>(a: [Expr<'p>; 2], b: [Expr<'p>; 2], c: [Expr<'p>; 2]) -> Expr<'p> {
    let span = |to: [Expr<'p>; 2], axis: usize| (to[axis] - a[axis]).cast(Type::I64);
    span(b, 0) * span(c, 1) - span(b, 1) * span(c, 0)
}

fn homogeneous<'p>(corner: &Corner<'p>) -> [Expr<'p>; 3] {
    [0, 1, 3].map(|axis| corner.position[axis])
}

/// Moves an end of a line that is behind the eye to the near plane.
fn clipped<'p>(end: &Corner<'p>, other: &Corner<'p>) -> Corner<'p> {
    let share = end.position[2] / (end.position[2] - other.position[2]);
    let moved = |own: Expr<'p>, far: Expr<'p>| {
        (own + (far - own) * share).if_else(end.position[3].le(0) & share.gt(0) & share.lt(1), own)
    };
    let smooth = end.smooth.iter().zip(&other.smooth).map(|(&own, &far)| moved(own, far)).collect();
    Corner { position: from_fn(|axis| moved(end.position[axis], other.position[axis])), smooth, flat: end.flat.clone() }
}

impl<'p> Primitive<'p> {
    pub fn new(mut corners: Vec<Corner<'p>>, size: [Expr<'p>; 2], state: PrimitiveState) -> Self {
        if let [start, end] = &corners[..] {
            corners = vec![clipped(start, end), clipped(end, start)];
        }
        let builder = size[0].builder;
        let size = size.map(Expr::float);
        let project = |&Corner { position: [x, y, _, w], .. }: &Corner<'p>| {
            [(x / w + 1) * size[0] * 0.5, (-y / w + 1) * size[1] * 0.5]
        };
        let (points, is_ahead): (Vec<_>, Vec<_>) =
            corners.iter().map(|corner| (project(corner), corner.position[3].gt(0))).unzip();
        let is_near = all(points.iter().flatten().map(|side| side.abs().lt(GUARD_BAND)).chain(is_ahead.clone()));
        let mut is_ccw = builder.truth(true);
        let mut is_front = builder.truth(true);
        let mut is_drawn = all(is_ahead.clone());
        if let [a, b, c] = &corners[..] {
            let area = area(snapped(points[0]), snapped(points[1]), snapped(points[2]));
            let volume = dot(homogeneous(a), cross(homogeneous(b), homogeneous(c)));
            is_ccw = area.lt(0).if_else(is_near, volume.gt(0));
            is_front = is_ccw ^ builder.truth(state.front_face == FrontFace::Cw);
            let is_culled = match state.cull_mode {
                CullMode::None => builder.truth(false),
                CullMode::Front => is_front,
                CullMode::Back => !is_front,
            };
            let has_area = (!area.eq(0)).if_else(is_near, volume.abs().gt(0));
            is_drawn = has_area & !is_culled & (is_ahead[0] | is_ahead[1] | is_ahead[2]);
        }
        Primitive { corners, points, size, is_near, is_ccw, is_front, is_drawn }
    }

    /// The first column and row that it may cover, and the last. If it is not drawn, those come before the first.
    pub fn bounds(&self) -> [Expr<'p>; 4] {
        from_fn(|place| {
            let sides = self.points.iter().map(|point| point[place % 2]);
            let size = self.size[place % 2];
            let edge = match place {
                0 | 1 => (sides.fold(size, Expr::min) - 1).if_else(self.is_near, 0),
                _ => (sides.fold(size.like(-2), Expr::max) + 1).if_else(self.is_near, size).if_else(self.is_drawn, -1),
            };
            edge.clamp(-1, size).floor().int()
        })
    }

    /// Whether a triangle covers the centre of a pixel, and the weights of its corners there, up to a factor.
    ///
    /// The weight of a corner is Pineda's edge function of the opposite edge. Far triangles take Olano and Greer's
    /// homogeneous form of it.
    fn triangle_at(&self, centre: [Expr<'p>; 2]) -> (Expr<'p>, Vec<Expr<'p>>) {
        let ray = [centre[0] * 2 / self.size[0] - 1, -centre[1] * 2 / self.size[1] + 1, centre[0].like(1)];
        let opposite = |corner: usize| {
            let [from, to] = [1, 2].map(|step| (corner + step) % 3);
            let ends = [from, to].map(|end| snapped(self.points[end]));
            let clockwise = |value: Expr<'p>| (-value).if_else(self.is_ccw, value);
            let exact = clockwise(area(ends[0], ends[1], snapped(centre)));
            let [across, down] = [0, 1].map(|axis| clockwise(ends[1][axis] - ends[0][axis]));
            // The top-left rule: a centre on an edge belongs to just one of the triangles that share it.
            let owns_edge = down.lt(0) | down.eq(0) & across.gt(0);
            let rough = -clockwise(dot(cross(homogeneous(&self.corners[from]), homogeneous(&self.corners[to])), ray));
            let is_inside = (exact.gt(0) | exact.eq(0) & owns_edge).if_else(self.is_near, rough.gt(0));
            (is_inside, (exact.float() / self.corners[corner].position[3]).if_else(self.is_near, rough))
        };
        let (inside, weights): (Vec<_>, _) = (0..3).map(opposite).unzip();
        (all(inside), weights)
    }

    /// A line is a rectangle one pixel wide.
    fn line_at(&self, centre: [Expr<'p>; 2]) -> (Expr<'p>, Vec<Expr<'p>>) {
        let [span, offset] =
            [self.points[1], centre].map(|point| [0, 1].map(|axis| point[axis] - self.points[0][axis]));
        let share = dot(offset, span) / dot(span, span);
        let miss = (offset[1] * span[0] - offset[0] * span[1]) / dot(span, span).sqrt();
        let weights = vec![(share.like(1) - share) / self.corners[0].position[3], share / self.corners[1].position[3]];
        (share.ge(0) & share.lt(1) & miss.ge(-0.5) & miss.lt(0.5), weights)
    }

    /// A point covers the pixel whose centre is within half a pixel of it.
    fn point_at(&self, pixel: [Expr<'p>; 2]) -> Expr<'p> {
        let own = snapped(self.points[0]);
        all((0..2).map(|axis| ((own[axis] - 1) >> SUBPIXELS.ilog2()).eq(pixel[axis].int())))
    }

    /// Whether it has a fragment at a pixel, and that fragment.
    pub fn at(&self, pixel: [Expr<'p>; 2]) -> (Expr<'p>, Corner<'p>) {
        let centre = pixel.map(|side| side.int().float() + 0.5);
        let (is_covered, weights) = match self.corners.len() {
            3 => self.triangle_at(centre),
            2 => self.line_at(centre),
            _ => (self.point_at(pixel), vec![centre[0].like(1)]),
        };
        let total = weights.iter().fold(centre[0].like(0), |total, &weight| total + weight);
        let shares: Vec<_> = weights.iter().map(|&weight| weight / total).collect();
        // From the first corner, so that what all have in common is exact.
        let blend = |shares: &[Expr<'p>], of: &dyn Fn(&Corner<'p>) -> Expr<'p>| {
            let first = of(&self.corners[0]);
            let others = self.corners.iter().zip(shares).skip(1);
            others.fold(first, |sum, (corner, &share)| sum + (of(corner) - first) * share)
        };
        let [z, w] = [2, 3].map(|axis| blend(&shares, &|corner| corner.position[axis]));
        // Depth is linear on the screen, so its weights have the perspective correction taken out again.
        let on_screen: Vec<_> =
            self.corners.iter().zip(&shares).map(|(corner, &share)| share * corner.position[3] / w).collect();
        let depth = blend(&on_screen, &|corner| corner.position[2] / corner.position[3]).if_else(self.is_near, z / w);
        let smooth =
            (0..self.corners[0].smooth.len()).map(|place| blend(&shares, &|corner| corner.smooth[place])).collect();
        let fragment = Corner {
            position: [centre[0], centre[1], depth, w.like(1) / w],
            smooth,
            flat: self.corners[0].flat.clone(),
        };
        (is_covered & depth.ge(0) & depth.le(1), fragment)
    }
}
