//! Loading, storing and sampling texels, through a GPU's textures or from words.

use trommel_ir::{Access, Statement, Type};

use super::pen::N;
use super::unit::Unit;
use crate::document::{Holds, Sampler, Wrap};
use crate::format::{Channel, Format, ROW_ALIGNMENT};

pub(super) type Colour<'p> = [N<'p>; 4];

/// The difference between the exponent biases of a single and a half, as it lies in a single.
const REBIAS: u32 = (127 - 15) << 23;

fn to_half(value: N<'_>) -> N<'_> {
    let (bits, size) = (value.word(), value.word() & 0x7FFF_FFFF);
    let normal = (size - REBIAS + 0xFFF + ((size >> 13) & 1)) >> 13;
    let subnormal = (value.abs().min(1) * (1 << 24)).round().int().word();
    let finite = subnormal.or_else(size.lt(REBIAS + (1 << 23)), normal.min(0x7C00));
    finite.or_else(size.le(0x7F80_0000), 0x7E00) | ((bits >> 16) & 0x8000)
}

fn from_half(half: N<'_>) -> N<'_> {
    let size = half & 0x7FFF;
    let (subnormal, wide) = ((size.float() * 2_f64.powi(-24)).word(), (size << 13) + REBIAS);
    (subnormal.or_else(size.lt(0x400), wide.or_else(size.lt(0x7C00), wide + REBIAS)) | ((half & 0x8000) << 16))
        .held(Type::F32)
}

pub(super) fn pack(format: Format, colour: Colour<'_>) -> Vec<N<'_>> {
    let mut words = vec![colour[0].pen.word(0); format.words()];
    for (place, value) in colour.into_iter().enumerate().take(if format.is_red_only { 1 } else { 4 }) {
        let (word, bits) = match format.channel {
            Channel::Byte => (0, (value.min(1).or_else(value.gt(0), 0) * 255).round().int().word() << (8 * place)),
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

pub(super) fn unpack<'p>(format: Format, words: &[N<'p>]) -> Colour<'p> {
    let channel = |place: usize| match format.channel {
        Channel::Byte => ((words[0] >> (8 * place)) & 255).float() * (1.0 / 255.0),
        Channel::Half => from_half(words[place / 2] >> (16 * (place % 2))),
        Channel::Single => words[place % words.len()].held(Type::F32),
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

    fn texel_index(&self, place: usize, [x, y]: [N<'p>; 2]) -> N<'p> {
        y * ((self.size(place)[0] + (ROW_ALIGNMENT - 1)) & !(ROW_ALIGNMENT - 1)) + x
    }

    /// Whether a texture has a texel at these words.
    pub fn has_texel(&self, place: usize, [x, y]: [N<'p>; 2]) -> N<'p> {
        let [width, height] = self.size(place);
        x.lt(width) & y.lt(height)
    }

    /// A texel that is known to be there, or whose value will not be used.
    pub fn texel(&self, place: usize, at: [N<'p>; 2]) -> Colour<'p> {
        let (memory, format) = (self.memory(place), self.texture(place).0);
        match self.pen.access(memory) {
            Access::Sampled { .. } => visible(format, self.pen.read_texel(memory, at)),
            _ => unpack(format, &self.read(place, self.texel_index(place, at))),
        }
    }

    pub fn store_texel(&self, place: usize, at: [N<'p>; 2], colour: Colour<'p>) {
        let memory = self.memory(place);
        self.pen.when(self.has_texel(place, at) & self.is_live.get(), || match self.pen.access(memory) {
            Access::Stored { .. } => {
                self.pen.push(Statement::WriteTexel { memory, at: at.map(|it| it.id), values: colour.map(|it| it.id) })
            }
            _ => self.write(place, self.texel_index(place, at), &pack(self.texture(place).0, colour)),
        });
    }

    /// Blends the four texels around a point, which is measured in texels.
    pub fn bilinear(&self, place: usize, point: [N<'p>; 2], repeats: bool) -> Colour<'p> {
        let [(left, right, across), (top, bottom, down)] = [0, 1].map(|axis| {
            let (centred, last) = (point[axis] - 0.5, self.size(place)[axis].int() - 1);
            let (first, second) = (centred.floor().int(), centred.floor().int() + 1);
            let (first, second) = if repeats {
                (first.or_else(first.ge(0), last), second.or_else(second.le(last), 0))
            } else {
                (first, second)
            };
            (first.clamp(0, last).word(), second.clamp(0, last).word(), centred - centred.floor())
        });
        let mix = |a: Colour<'p>, b: Colour<'p>, share: N<'p>| {
            std::array::from_fn(|channel| a[channel] + (b[channel] - a[channel]) * share)
        };
        let [upper, lower] =
            [top, bottom].map(|y| mix(self.texel(place, [left, y]), self.texel(place, [right, y]), across));
        mix(upper, lower, down)
    }

    pub fn sample(&self, place: usize, at: [N<'p>; 2]) -> Colour<'p> {
        let (memory, (format, sampler), size) =
            (self.memory(place), self.texture(place), self.size(place).map(N::float));
        if self.pen.access(memory) == (Access::Sampled { has_sampler: true }) {
            return visible(format, self.pen.read_texel(memory, at));
        }
        let point = [0, 1].map(|axis| {
            let along = at[axis];
            size[axis]
                * match sampler.wrap {
                    Wrap::Clamp if sampler.is_linear => along.clamp(0, 1),
                    Wrap::Clamp => along,
                    Wrap::Repeat => along - along.floor(),
                    Wrap::Mirror => (along - (along * 0.5).round() * 2).abs(),
                }
        });
        if sampler.is_linear {
            return self.bilinear(place, point, sampler.wrap == Wrap::Repeat);
        }
        self.texel(
            place,
            [0, 1].map(|axis| match sampler.wrap {
                Wrap::Repeat => point[axis].or_else(point[axis].lt(size[axis]), 0).int().word(),
                _ => point[axis].clamp(0, size[axis] - 1).int().word(),
            }),
        )
    }
}
