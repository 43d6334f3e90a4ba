//! Resizing, filling and copying. What needs a shader gets one that is written here, so every back end does the same.

use std::array::from_fn;

use trommel_ir::Type;

use super::Outcome;
use super::algebra::composite;
use super::pen::N;
use super::unit::{Unit, Usage};
use super::value::Val;
use crate::plan::{Command, Fact};

pub(super) struct TextureCopy<'p> {
    /// The source, and then the destination.
    pub places: [usize; 2],
    /// For each, four ints: a corner and a size.
    pub rectangles: [Val<'p>; 2],
    pub is_bilinear: bool,
    pub alpha: N<'p>,
}

impl<'p> Unit<'p> {
    /// Does nothing if the resource has that size.
    pub fn resize(&self, resource: usize, size: [N<'p>; 2], keeps: bool) {
        let is_same = self.fact(resource, Fact::Width).eq(size[0]) & self.fact(resource, Fact::Height).eq(size[1]);
        self.pen.when(!is_same, || self.command(Command::Resize { resource, keeps }, &size));
    }

    pub fn fill(&self, place: usize, value: &Val<'p>) -> Outcome<()> {
        let ([width, height], is_texture) = (self.size(place), self.planner.resource(place).format().is_some());
        let (threads, usage) = ([width, height, self.pen.word(1)], Usage::new(&[], &[place]));
        self.dispatch(
            format!("filling resource {place}"),
            usage,
            threads,
            std::slice::from_ref(value),
            |shader, arguments| {
                let ([x, y, _], scalars) = (shader.thread(), arguments[0].scalars());
                if is_texture {
                    shader.store_texel(place, [x, y], from_fn(|channel| scalars[channel]))
                } else {
                    shader.write(place, x, &arguments[0].words())
                }
                Ok(())
            },
        )
    }

    pub fn copy_texture(&self, mut copy: TextureCopy<'p>) -> Outcome<()> {
        let ([from, to], pen) = (copy.places, self.pen);
        if from == to {
            let (source, size) = (self.planner.resource(from), self.size(from));
            let (spare, whole) = (
                self.planner.hidden("a copy", source.holds, source.element)?,
                Val::of([[pen.int(0); 2], size.map(N::int)].concat()),
            );
            self.resize(spare, size, false);
            self.copy_texture(TextureCopy {
                places: [from, spare],
                rectangles: [whole.clone(), whole],
                is_bilinear: false,
                alpha: pen.float(1.0),
            })?;
            copy.places[0] = spare;
        }
        let (destination, size) = (copy.rectangles[1].scalars(), self.size(to));
        let [width, height] = [0, 1].map(|axis| {
            ((destination[axis] + destination[axis + 2]).min(size[axis].int()) - destination[axis].max(0)).max(0).word()
        });
        let run = |blends| self.copy_texels(&copy, [width, height, pen.word(1)], blends);
        pen.when(copy.alpha.ge(1), || run(false)).transpose()?;
        pen.when(copy.alpha.gt(0) & copy.alpha.lt(1), || run(true)).transpose().map(drop)
    }

    fn copy_texels(&self, copy: &TextureCopy<'p>, threads: [N<'p>; 3], blends: bool) -> Outcome<()> {
        let (&TextureCopy { places: [from, to], is_bilinear, .. }, [source, destination]) =
            (copy, copy.rectangles.clone());
        let label = format!(
            "copying resource {from} to {to}{}{}",
            if is_bilinear { ", bilinear" } else { "" },
            if blends { ", blended" } else { "" }
        );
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
                exact.or_else(fits, point[axis].floor().int()).clamp(0, shader.size(from)[axis].int() - 1).word()
            };
            let (mut colour, at) = (
                if is_bilinear { shader.bilinear(from, point, false) } else { shader.texel(from, [0, 1].map(nearest)) },
                at.map(N::word),
            );
            if blends {
                colour = composite(shader.texel(to, at), [colour[0], colour[1], colour[2], colour[3] * alpha[0]], 1e-5);
            }
            shader.store_texel(to, at, colour);
            Ok(())
        })
    }
}
