//! Loading, storing and sampling texels, through a GPU's textures or from words.

use trommel_ir::{Access, Statement, Type};

use super::builder::Expr;
use super::unit::Unit;
use crate::document::{Holds, Sampler, Wrap};
use crate::format::{Channel, Format, ROW_ALIGNMENT};

pub(super) type Colour<'p> = [Expr<'p>; 4];

/// The difference between the exponent biases of a single and a half, as it lies in a single.
const REBIAS: u32 = (127 - 15) << 23;

fn to_half(value: Expr<'_>) -> Expr<'_> {
    let bits = value.word();
    let size = value.word() & 0x7FFF_FFFF;
    // Adding just under half of the 13 dropped bits, and the last kept one, rounds ties to even.
    let normal = (size - REBIAS + 0xFFF + ((size >> 13) & 1)) >> 13;
    let subnormal = (value.abs().min(1) * (1 << 24)).round().int().word();
    let finite = subnormal.if_else(size.lt(REBIAS + (1 << 23)), normal.min(0x7C00));
    finite.if_else(size.le(0x7F80_0000), 0x7E00) | ((bits >> 16) & 0x8000)
}

fn from_half(half: Expr<'_>) -> Expr<'_> {
    let size = half & 0x7FFF;
    let subnormal = (size.float() * 2_f64.powi(-24)).word();
    let wide = (size << 13) + REBIAS;
    let is_subnormal = size.lt(0x400);
    // Adding the bias again takes the top exponent of a half, for infinities and NaNs, to that of a single.
    let normal = wide.if_else(size.lt(0x7C00), wide + REBIAS);
    (subnormal.if_else(is_subnormal, normal) | ((half & 0x8000) << 16)).reinterpret(Type::F32)
}

pub(super) fn pack(format: Format, colour: Colour<'_>) -> Vec<Expr<'_>> {
    let mut words = vec![colour[0].builder.word(0); format.words()];
    for (place, value) in colour.into_iter().enumerate().take(if format.is_red_only { 1 } else { 4 }) {
        let (word, bits) = match format.channel {
            Channel::Byte => (0, (value.min(1).if_else(value.gt(0), 0) * 255).round().int().word() << (8 * place)),
            Channel::Half => (place / 2, to_half(value) << (16 * (place % 2))),
            Channel::Single => (place, value.word()),
        };
        words[word] = words[word] | bits;
    }
    words
}

/// What a format makes of a colour's channels.
fn visible(format: Format, colour: Colour<'_>) -> Colour<'_> {
    if format.is_red_only { [colour[0], colour[0].like(0), colour[0].like(0), colour[0].like(1)] } else { colour }
}

pub(super) fn unpack<'p>(format: Format, words: &[Expr<'p>]) -> Colour<'p> {
    let channel = |place: usize| match format.channel {
        Channel::Byte => ((words[0] >> (8 * place)) & 255).float() * (1.0 / 255.0),
        Channel::Half => from_half(words[place / 2] >> (16 * (place % 2))),
        Channel::Single => words[place % words.len()].reinterpret(Type::F32),
    };
    visible(format, std::array::from_fn(channel))
}

impl<'p> Unit<'p> {
    pub fn texture(&self, place: usize) -> (Format, Sampler) {
        let Holds::Texture(format, sampler) = self.planner.resources.borrow()[place].holds else {
            unreachable!("it is a texture")
        };
        (format, sampler)
    }

    fn texel_index(&self, place: usize, [x, y]: [Expr<'p>; 2]) -> Expr<'p> {
        y * ((self.size(place)[0] + (ROW_ALIGNMENT - 1)) & !(ROW_ALIGNMENT - 1)) + x
    }

    /// Whether a texture has a texel at these words.
    pub fn has_texel(&self, place: usize, [x, y]: [Expr<'p>; 2]) -> Expr<'p> {
        let [width, height] = self.size(place);
        x.lt(width) & y.lt(height)
    }

    /// A texel that is known to be there, or whose value will not be used.
    pub fn texel(&self, place: usize, at: [Expr<'p>; 2]) -> Colour<'p> {
        let memory = self.memory(place);
        let format = self.texture(place).0;
        if let Access::Sampled { .. } = self.builder.access(memory) {
            return visible(format, self.builder.read_texel(memory, at));
        }
        unpack(format, &self.read(place, self.texel_index(place, at)))
    }

    pub fn store_texel(&self, place: usize, at: [Expr<'p>; 2], colour: Colour<'p>) {
        let memory = self.memory(place);
        self.builder.when(self.has_texel(place, at) & self.is_live.get(), || {
            if let Access::Stored { .. } = self.builder.access(memory) {
                self.builder.push(Statement::WriteTexel {
                    memory,
                    at: at.map(|it| it.id),
                    values: colour.map(|it| it.id),
                });
            } else {
                self.write(place, self.texel_index(place, at), &pack(self.texture(place).0, colour));
            }
        });
    }

    /// Blends the four texels around a point, which is measured in texels.
    pub fn bilinear(&self, place: usize, point: [Expr<'p>; 2], repeats: bool) -> Colour<'p> {
        let [(left, right, across), (top, bottom, down)] = [0, 1].map(|axis| {
            let centred = point[axis] - 0.5;
            let last = self.size(place)[axis].int() - 1;
            let first = centred.floor().int();
            let second = centred.floor().int() + 1;
            let (first, second) = if repeats {
                (first.if_else(first.ge(0), last), second.if_else(second.le(last), 0))
            } else {
                (first, second)
            };
            (first.clamp(0, last).word(), second.clamp(0, last).word(), centred - centred.floor())
        });
        let mix = |a: Colour<'p>, b: Colour<'p>, share: Expr<'p>| {
            std::array::from_fn(|channel| a[channel] + (b[channel] - a[channel]) * share)
        };
        let [upper, lower] =
            [top, bottom].map(|y| mix(self.texel(place, [left, y]), self.texel(place, [right, y]), across));
        mix(upper, lower, down)
    }

    pub fn sample(&self, place: usize, at: [Expr<'p>; 2]) -> Colour<'p> {
        let memory = self.memory(place);
        let (format, sampler) = self.texture(place);
        let size = self.size(place).map(Expr::float);
        if self.builder.access(memory) == (Access::Sampled { has_sampler: true }) {
            return visible(format, self.builder.read_texel(memory, at));
        }
        let point = [0, 1].map(|axis| {
            let along = at[axis];
            let wrapped = match sampler.wrap {
                Wrap::Clamp if sampler.is_linear => along.clamp(0, 1),
                // The texel is clamped below.
                Wrap::Clamp => along,
                Wrap::Repeat => along - along.floor(),
                Wrap::Mirror => (along - (along * 0.5).round() * 2).abs(),
            };
            size[axis] * wrapped
        });
        if sampler.is_linear {
            return self.bilinear(place, point, sampler.wrap == Wrap::Repeat);
        }
        let nearest = |axis: usize| match sampler.wrap {
            // Rounding can take a point just below zero to the far edge.
            Wrap::Repeat => point[axis].if_else(point[axis].lt(size[axis]), 0).int().word(),
            Wrap::Clamp | Wrap::Mirror => point[axis].clamp(0, size[axis] - 1).int().word(),
        };
        self.texel(place, [0, 1].map(nearest))
    }
}
