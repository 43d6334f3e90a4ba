//! A rasteriser made of compute shaders. It serves the CPU, the interpreter, and a GPU that cannot blend a format.
//!
//! One shader runs the vertices, and one bounds the primitives. Then, for a batch of those at a time, one lists for
//! each tile the primitives that touch it, and one takes each pixel through its tile's list in order.

use std::array::from_fn;

use trommel_ir::Type;

use super::Outcome;
use super::builder::Expr;
use super::draw::{Corner, Stages};
use super::primitives::Primitive;
use super::texels::Colour;
use super::unit::{Unit, Usage};
use super::value::Val;
use crate::document::Holds;
use crate::format::Channel;
use crate::pipeline::{
    BlendComponent, BlendFactor, BlendOperation, CompareFunction, Pipeline, PrimitiveState, PrimitiveTopology,
};
use crate::types::{COLOUR, FLOAT, INT, Scalar, Ty};

/// The side of a tile, whose pixels make the largest workgroup of WebGPU's baseline.
const TILE: u32 = 16;
/// The words of all the lists. Each has room for the whole batch, so a large target gets smaller batches.
const LIST_WORDS: usize = 1 << 23;
/// The most primitives in a batch. More would save dispatches, but a tile's thread loops over them all.
const BATCH: usize = 4096;

/// One draw, with the places of its hidden buffers.
#[derive(Clone, Copy)]
struct Raster<'a> {
    stages: &'a Stages,
    pipeline: &'a Pipeline,
    corners: usize,
    bounds: usize,
    /// For each tile, a count and then the numbers of so many primitives.
    lists: usize,
    depths: usize,
}

/// The corners of a primitive, and the vertices from one to the next.
fn shape(state: PrimitiveState) -> (usize, usize) {
    match state.topology {
        PrimitiveTopology::PointList => (1, 1),
        PrimitiveTopology::LineList => (2, 2),
        PrimitiveTopology::LineStrip => (2, 1),
        PrimitiveTopology::TriangleList => (3, 3),
        PrimitiveTopology::TriangleStrip => (3, 1),
    }
}

fn blended<'p>(rule: BlendComponent, channel: usize, source: Colour<'p>, destination: Colour<'p>) -> Expr<'p> {
    let own = source[channel];
    let held = destination[channel];
    let one = source[0].like(1);
    let [own, held] = [(own, rule.src_factor), (held, rule.dst_factor)].map(|(value, factor)| match factor {
        BlendFactor::Zero => value.like(0),
        BlendFactor::Src => value * own,
        BlendFactor::OneMinusSrc => value * (one - own),
        BlendFactor::SrcAlpha => value * source[3],
        BlendFactor::OneMinusSrcAlpha => value * (one - source[3]),
        BlendFactor::Dst => value * held,
        BlendFactor::OneMinusDst => value * (one - held),
        BlendFactor::DstAlpha => value * destination[3],
        BlendFactor::OneMinusDstAlpha => value * (one - destination[3]),
        BlendFactor::One => value,
    });
    match rule.operation {
        BlendOperation::Add => own + held,
        BlendOperation::Subtract => own - held,
        BlendOperation::ReverseSubtract => held - own,
        BlendOperation::Min => own.min(held),
        BlendOperation::Max => own.max(held),
    }
}

fn passes<'p>(compare: CompareFunction, own: Expr<'p>, held: Expr<'p>) -> Expr<'p> {
    match compare {
        CompareFunction::Never | CompareFunction::Always => own.builder.truth(compare == CompareFunction::Always),
        CompareFunction::Less => own.lt(held),
        CompareFunction::LessEqual => own.le(held),
        CompareFunction::Equal => own.eq(held),
        CompareFunction::NotEqual => !own.eq(held),
        CompareFunction::GreaterEqual => own.ge(held),
        CompareFunction::Greater => own.gt(held),
    }
}

impl Raster<'_> {
    fn tiles<'p>(self, unit: &Unit<'p>) -> [Expr<'p>; 2] {
        unit.size(self.stages.target).map(|side| (side + (TILE - 1)) / TILE)
    }

    fn primitive<'p>(self, unit: &Unit<'p>, number: Expr<'p>) -> Primitive<'p> {
        let (corners, stride) = shape(self.pipeline.primitive);
        let smooth = self.stages.varyings.smooth;
        let corner = |place: usize| {
            // Every other triangle of a strip has its last two corners swapped.
            let is_swapped = (number & 1).eq(1) & unit.builder.truth((corners, stride) == (3, 1) && place > 0);
            let words = unit.read(self.corners, number * stride + number.like(3 - place).if_else(is_swapped, place));
            let floats: Vec<_> = words[..4 + smooth].iter().map(|word| word.reinterpret(Type::F32)).collect();
            Corner {
                position: from_fn(|axis| floats[axis]),
                smooth: floats[4..].to_vec(),
                flat: words[4 + smooth..].to_vec(),
            }
        };
        Primitive::new((0..corners).map(corner).collect(), unit.size(self.stages.target), self.pipeline.primitive)
    }

    /// Whether the bounds of a primitive meet a square of pixels.
    fn meets<'p>(self, unit: &Unit<'p>, number: Expr<'p>, corner: [Expr<'p>; 2], side: u32) -> Expr<'p> {
        let bounds = unit.read(self.bounds, number);
        let [across, down] = [0, 1].map(|axis| {
            bounds[axis].int().lt((corner[axis] + side).int()) & bounds[axis + 2].int().ge(corner[axis].int())
        });
        across & down
    }

    /// `batch` is its first primitive, their number, and the words of a list.
    fn list<'p>(self, unit: &Unit<'p>, batch: &[Expr<'p>]) {
        let builder = unit.builder;
        let tile = unit.thread()[0];
        let columns = self.tiles(unit)[0];
        let corner = [tile % columns * TILE, tile / columns * TILE];
        let count = builder.variable(builder.word(0));

        builder.count_to(batch[1], |turn| {
            builder.when(self.meets(unit, batch[0] + turn, corner, TILE), || {
                count.set(count.get() + 1);
                unit.write(self.lists, tile * batch[2] + count.get(), &[batch[0] + turn]);
            });
        });
        unit.write(self.lists, tile * batch[2], &[count.get()]);
    }

    fn shade<'p>(self, unit: &'p Unit<'p>, batch: &[Expr<'p>]) -> Outcome<()> {
        let builder = unit.builder;
        let [x, y, _] = unit.thread();
        let mut outcome = Ok(());
        unit.builtins.take();
        let list = (unit.workgroup_place(1) * self.tiles(unit)[0] + unit.workgroup_place(0)) * batch[2];
        builder.count_to(unit.read(self.lists, list)[0], |turn| {
            let number = unit.read(self.lists, list + turn + 1)[0];
            builder.when(self.meets(unit, number, [x, y], 1) & unit.is_live.get(), || {
                let primitive = self.primitive(unit, number);
                let (is_covered, fragment) = primitive.at([x, y]);
                builder.when(is_covered, || outcome = self.paint(unit, [x, y], fragment, primitive.is_front));
            });
        });
        outcome
    }

    fn paint<'p>(
        self,
        unit: &'p Unit<'p>,
        pixel: [Expr<'p>; 2],
        fragment: Corner<'p>,
        is_front: Expr<'p>,
    ) -> Outcome<()> {
        let target = self.stages.target;
        let depth = fragment.position[2];
        let place = pixel[1] * unit.size(target)[0] + pixel[0];
        let format = unit.texture(target).0;
        let test = |(compare, _)| passes(compare, depth, unit.read(self.depths, place)[0].reinterpret(Type::F32));
        let paint = || {
            if let Some((_, true)) = self.pipeline.depth {
                unit.write(self.depths, place, &[depth.word()]);
            }
            let mut colour = self.stages.fragment(unit, fragment, is_front)?;
            if let Some(blend) = self.pipeline.blend {
                let source =
                    if format.channel == Channel::Byte { colour.map(|channel| channel.clamp(0, 1)) } else { colour };
                let held = unit.texel(target, pixel);
                colour = from_fn(|channel| {
                    blended(if channel == 3 { blend.alpha } else { blend.color }, channel, source, held)
                });
            }
            unit.store_texel(target, pixel, colour);
            Ok(())
        };
        unit.builder.when(self.pipeline.depth.map_or(unit.builder.truth(true), test), paint).unwrap_or(Ok(()))
    }
}

impl<'p> Unit<'p> {
    fn reserve(&self, buffer: usize, elements: Expr<'p>) {
        self.resize(buffer, [self.size(buffer)[0].max(elements), self.builder.word(1)], false);
    }

    pub fn rasterise(
        &self,
        stages: &Stages,
        vertices: Expr<'p>,
        pipeline: &Pipeline,
        clears_depth: Expr<'p>,
    ) -> Outcome<()> {
        let planner = self.planner;
        let builder = self.builder;
        let target = stages.target;
        let one = self.builder.word(1);
        let corner = Ty::Array(INT.into(), 4 + stages.varyings.smooth + stages.varyings.flat);
        let raster = Raster {
            stages,
            pipeline,
            corners: planner.hidden("the vertices of a draw", Holds::Buffer, corner)?,
            bounds: planner.hidden("the primitives of a draw", Holds::Buffer, Scalar::Int.times(4))?,
            lists: planner.hidden("the tiles of a draw", Holds::Buffer, INT)?,
            depths: planner.hidden(&format!("the depths of resource {target}"), Holds::Buffer, FLOAT)?,
        };
        let [width, height] = self.size(target);
        let [columns, rows] = raster.tiles(self);
        if pipeline.clears {
            self.fill(target, &Val::zero(builder, &COLOUR))?;
        }
        if pipeline.depth.is_some() {
            let is_stale = clears_depth | !self.size(raster.depths)[0].eq(width * height);
            self.resize(raster.depths, [width * height, one], false);
            builder.when(is_stale, || self.fill(raster.depths, &Val::of([builder.float(1.0)]))).transpose()?;
        }
        let (corners, stride) = shape(pipeline.primitive);
        let primitives = (vertices.max(corners - stride) - (corners - stride)) / stride;
        let batch = ((builder.word(LIST_WORDS) / (columns * rows)).min(BATCH).min(primitives)).max(1);
        self.reserve(raster.corners, vertices);
        self.reserve(raster.bounds, primitives);
        self.reserve(raster.lists, columns * rows * (batch + 1));

        // Draws that are alike get one number, and so share their shaders.
        let description = format!("{:?} {target} {pipeline:?}", stages.functions);
        let site = planner.once(description, || Ok(planner.made.borrow().len()))?;
        let with = |mut usage: Usage, function: usize| {
            usage.add(&Usage::of(planner, function));
            usage
        };
        let usage = with(Usage::new(&[], &[raster.corners]), stages.functions[0]);
        self.dispatch(format!("the vertices of draw {site}"), usage, [vertices, one, one], &[], |shader, _| {
            let number = shader.thread()[0];
            shader.builtins.take();
            let Corner { position, smooth, flat } = stages.vertex(shader, number)?;
            let words: Vec<_> = position.into_iter().chain(smooth).chain(flat).map(Expr::word).collect();
            shader.write(raster.corners, number, &words);
            Ok(())
        })?;
        let usage = Usage::new(&[], &[raster.bounds]);
        self.dispatch(format!("the bounds of draw {site}"), usage, [primitives, one, one], &[], |shader, _| {
            let number = shader.thread()[0];
            shader.write(raster.bounds, number, &raster.primitive(shader, number).bounds().map(Expr::word));
            Ok(())
        })?;
        let draw_batch = |turn: Expr<'p>| {
            let arguments = [Val::of([turn * batch, (primitives - turn * batch).min(batch), batch + 1].map(Expr::int))];
            let label = format!("the tiles of resource {target}");
            let usage = Usage::new(&[], &[raster.lists]);
            self.dispatch(label, usage, [columns * rows, one, one], &arguments, |shader, arguments| {
                raster.list(shader, &arguments[0].words());
                Ok(())
            })?;
            let label = format!("the pixels of draw {site}");
            let read = &[target][..usize::from(pipeline.blend.is_some())];
            let usage = Usage { workgroup: Some([TILE, TILE, 1]), ..Usage::new(read, &[target, raster.depths]) };
            let usage = with(usage, stages.functions[1]);
            self.dispatch(label, usage, [width, height, one], &arguments, |shader, arguments| {
                raster.shade(shader, &arguments[0].words())
            })
        };
        let mut outcome = Ok(());
        builder.count_to((primitives + batch - 1) / batch, |turn| outcome = draw_batch(turn));
        outcome
    }
}
