//! Resizing, filling and copying. What needs a shader gets one that is written here, so every back end does the same.

use std::array::from_fn;

use trommel_ir::Type;

use super::Outcome;
use super::algebra::composite;
use super::builder::Expr;
use super::unit::{Unit, Usage};
use super::value::Val;
use crate::plan::{Command, Fact};

/// The alpha under which a blended copy gives zeros, as the format sets it.
const FAINTEST_COPIED: f64 = 1e-5;

pub(super) struct TextureCopy<'p> {
    /// The source, and then the destination.
    pub places: [usize; 2],
    /// For each, four ints: a corner and a size.
    pub rectangles: [Val<'p>; 2],
    pub is_bilinear: bool,
    pub alpha: Expr<'p>,
}

impl<'p> Unit<'p> {
    /// Does nothing if the resource has that size.
    pub fn resize(&self, resource: usize, size: [Expr<'p>; 2], keeps: bool) {
        let is_same = self.fact(resource, Fact::Width).eq(size[0]) & self.fact(resource, Fact::Height).eq(size[1]);
        self.builder.when(!is_same, || self.command(Command::Resize { resource, keeps }, &size));
    }

    pub fn fill(&self, place: usize, value: &Val<'p>) -> Outcome<()> {
        let [width, height] = self.size(place);
        let is_texture = self.planner.resource(place).format().is_some();
        let threads = [width, height, self.builder.word(1)];
        let usage = Usage::new(&[], &[place]);
        let label = format!("filling resource {place}");
        self.dispatch(label, usage, threads, std::slice::from_ref(value), |shader, arguments| {
            let [x, y, _] = shader.thread();
            let scalars = arguments[0].scalars();
            if is_texture {
                shader.store_texel(place, [x, y], from_fn(|channel| scalars[channel]));
            } else {
                shader.write(place, x, &arguments[0].words());
            }
            Ok(())
        })
    }

    pub fn copy_texture(&self, mut copy: TextureCopy<'p>) -> Outcome<()> {
        let [from, to] = copy.places;
        let builder = self.builder;
        // Threads would otherwise read texels that others have already written.
        if from == to {
            let source = self.planner.resource(from);
            let size = self.size(from);
            let spare = self.planner.hidden("a copy", source.holds, source.element)?;
            let whole = Val::of([[builder.int(0); 2], size.map(Expr::int)].concat());
            self.resize(spare, size, false);
            self.copy_texture(TextureCopy {
                places: [from, spare],
                rectangles: [whole.clone(), whole],
                is_bilinear: false,
                alpha: builder.float(1.0),
            })?;
            copy.places[0] = spare;
        }
        let destination = copy.rectangles[1].scalars();
        let size = self.size(to);
        let [width, height] = [0, 1].map(|axis| {
            let end = (destination[axis] + destination[axis + 2]).min(size[axis].int());
            let start = destination[axis].max(0);
            (end - start).max(0).word()
        });
        let run = |blends| self.copy_texels(&copy, [width, height, builder.word(1)], blends);
        builder.when(copy.alpha.ge(1), || run(false)).transpose()?;
        builder.when(copy.alpha.gt(0) & copy.alpha.lt(1), || run(true)).transpose().map(drop)
    }

    fn copy_texels(&self, copy: &TextureCopy<'p>, threads: [Expr<'p>; 3], blends: bool) -> Outcome<()> {
        let &TextureCopy { places: [from, to], is_bilinear, .. } = copy;
        let [source, destination] = copy.rectangles.clone();
        let filter = if is_bilinear { ", bilinear" } else { "" };
        let blending = if blends { ", blended" } else { "" };
        let label = format!("copying resource {from} to {to}{filter}{blending}");
        let usage = Usage::new(&[from, to][..1 + usize::from(blends)], &[to]);
        self.dispatch(label, usage, threads, &[source, destination, Val::of([copy.alpha])], |shader, arguments| {
            let [source, destination, alpha] = from_fn(|place| arguments[place].scalars());
            let at = [0, 1].map(|axis| shader.thread()[axis].int() + destination[axis].max(0));
            let step = [0, 1].map(|axis| at[axis] - destination[axis]);
            let point = [0, 1].map(|axis| {
                source[axis].float()
                    + (step[axis].float() + 0.5) * source[axis + 2].float() / destination[axis + 2].float()
            });
            let nearest = |axis: usize| {
                // Integers settle a point on the edge of a texel in the same way everywhere, if the product fits.
                let exact = source[axis] + (step[axis] * 2 + 1) * source[axis + 2] / (destination[axis + 2] * 2);
                let fits = (source[axis + 2] | destination[axis + 2]).cast(Type::U32).lt(1 << 15);
                exact.if_else(fits, point[axis].floor().int()).clamp(0, shader.size(from)[axis].int() - 1).word()
            };
            let mut colour =
                if is_bilinear { shader.bilinear(from, point, false) } else { shader.texel(from, [0, 1].map(nearest)) };
            let at = at.map(Expr::word);
            if blends {
                let under = shader.texel(to, at);
                let [red, green, blue, opacity] = colour;
                colour = composite(under, [red, green, blue, opacity * alpha[0]], FAINTEST_COPIED);
            }
            shader.store_texel(to, at, colour);
            Ok(())
        })
    }
}
