//! Texture formats, and how their texels lie in memory.
//!
//! WebGPU's baseline cannot store to `r8` or `r16f`, so those take the room of four channels. Rows are padded as a copy
//! between a texture and a buffer needs. Every back end uses this layout.

use half::f16;

/// The texels that the length of a row is a multiple of. WebGPU wants 256 bytes, and the smallest texel has 4.
pub(crate) const ROW_ALIGNMENT: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Channel {
    Byte,
    Half,
    Single,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Format {
    pub channel: Channel,
    pub is_red_only: bool,
}

/// The names of the formats, by their ids.
pub(crate) const NAMES: [&str; 7] = ["unknown", "rgba8", "rgba16f", "rgba32f", "r8", "r16f", "r32f"];

pub(crate) fn id_of(name: &str) -> Option<usize> {
    NAMES.iter().position(|&known| known == name)
}

impl Format {
    pub const RGBA8: Format = Format { channel: Channel::Byte, is_red_only: false };

    /// The format with an id. `unknown` is held as `rgba32f`, which keeps whatever is stored.
    pub fn with_id(id: usize) -> Format {
        let Some(place) = id.checked_sub(1) else { return Format { channel: Channel::Single, is_red_only: false } };
        Format { channel: [Channel::Byte, Channel::Half, Channel::Single][place % 3], is_red_only: place >= 3 }
    }

    /// How a texture input is held. Its `format` is only a hint, in any spelling, so it picks the precision and never
    /// drops a channel.
    pub fn hinted(hint: &str) -> Format {
        let channel = if hint.contains("32") {
            Channel::Single
        } else if hint.contains("16") {
            Channel::Half
        } else {
            Channel::Byte
        };
        Format { channel, is_red_only: false }
    }

    pub fn id(self) -> usize {
        1 + self.channel as usize + 3 * usize::from(self.is_red_only)
    }

    /// The name in WebGPU of the format that holds it.
    pub fn physical(self) -> &'static str {
        match self.channel {
            Channel::Byte => "rgba8unorm",
            Channel::Half => "rgba16float",
            Channel::Single if self.is_red_only => "r32float",
            Channel::Single => "rgba32float",
        }
    }

    /// The words of a texel.
    pub fn words(self) -> usize {
        match self.channel {
            Channel::Half => 2,
            Channel::Single if !self.is_red_only => 4,
            Channel::Byte | Channel::Single => 1,
        }
    }

    pub fn pack(self, colour: [f32; 4], words: &mut [u32]) {
        match self.channel {
            Channel::Byte => words[0] = u32::from_le_bytes(colour.map(|value| (value * 255.0).round_ties_even() as u8)),
            Channel::Half => {
                let halves = colour.map(|value| f16::from_f32(value).to_bits());
                words.copy_from_slice(&bytemuck::cast::<_, [u32; 2]>(halves));
            }
            Channel::Single => words.copy_from_slice(&colour.map(f32::to_bits)[..words.len()]),
        }
    }

    pub fn unpack(self, words: &[u32]) -> [f32; 4] {
        let channel = |place: usize| match self.channel {
            Channel::Byte => f32::from(words[0].to_le_bytes()[place]) / 255.0,
            Channel::Half => f16::from_bits((words[place / 2] >> (16 * (place % 2))) as u16).to_f32(),
            Channel::Single => f32::from_bits(words[place]),
        };
        if self.is_red_only { [channel(0), 0.0, 0.0, 1.0] } else { std::array::from_fn(channel) }
    }
}
