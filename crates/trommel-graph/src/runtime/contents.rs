//! Loading resources, and reading them.

use super::{Machine, Program};
use crate::data::{decode, encode, number};
use crate::document::{Holds, Resource};
use crate::format::Format;
use crate::plan::Fact;
use crate::{Element, Error, Json};

/// The elements of a buffer, or the texels of a texture in rows from the top.
#[derive(Clone, Debug, PartialEq)]
pub struct Contents {
    /// The elements of a buffer, or the columns of a texture.
    pub width: u32,
    /// The rows of a texture, or 1.
    pub height: u32,
    /// A value for each element, or `[r, g, b, a]` for each texel.
    pub data: Vec<Json>,
}

/// The texels of a texture.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    /// The columns.
    pub width: u32,
    /// The rows.
    pub height: u32,
    /// Red, green, blue and alpha, in rows from the top.
    pub texels: Vec<[f32; 4]>,
}

impl Image {
    /// Its channels as bytes, from 0 for none to 255 for full.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.texels.as_flattened().iter().map(|channel| (channel * 255.0).round() as u8).collect()
    }
}

impl Machine {
    /// The words of each element, without the padding of rows.
    fn elements(&mut self, place: usize) -> Result<impl Iterator<Item = &[u32]>, Error> {
        self.fetch(place)?;
        let resource = &self.plan.resources[place];
        let [width, _] = self.store.size(place);
        let rows = self.store.words(place).chunks(resource.pitch(width).max(1));
        Ok(rows.flat_map(move |row| row.chunks(resource.stride()).take(width as usize)))
    }
}

impl Program {
    pub(super) fn resource(&self, id: &str) -> Result<(usize, Resource), Error> {
        let mut declared = self.machine.plan.resources[..self.machine.plan.declared_resources].iter().enumerate();
        let found = declared.find(|(_, resource)| resource.id == id && resource.holds != Holds::Workgroup);
        found
            .map(|(place, resource)| (place, resource.clone()))
            .ok_or_else(|| Error::Usage(format!("there is no resource or texture input {id:?}")))
    }

    fn image_resource(&self, id: &str) -> Result<(usize, Format), Error> {
        let (place, resource) = self.resource(id)?;
        Ok((place, resource.format().ok_or_else(|| Error::Usage(format!("{id:?} is not a texture")))?))
    }

    /// Gives a resource a size, and lets `fill` change its first `count` elements.
    fn load(
        &mut self,
        id: &str,
        size: [u32; 2],
        count: usize,
        mut fill: impl FnMut(usize, &mut [u32]),
    ) -> Result<(), Error> {
        let (place, resource) = self.resource(id)?;
        if count as u64 > u64::from(size[0]) * u64::from(size[1]) || resource.format().is_none() && size[1] != 1 {
            return Err(Error::Usage(format!("{id:?} cannot be {} x {} and hold {count} elements", size[0], size[1])));
        }
        self.machine.reset(place, size)?;
        let rows = self.machine.store.own(place).chunks_mut(resource.pitch(size[0]).max(1));
        let elements = rows.flat_map(|row| row.chunks_mut(resource.stride()).take(size[0] as usize));
        for (at, words) in elements.take(count).enumerate() {
            fill(at, words);
        }
        self.machine.store.set_fact(place, Fact::IsBound, 1);
        self.follow_sizes()
    }

    /// Loads a resource, or binds a texture input. Elements past the end of the data have their first value. The
    /// resource keeps this size when the viewport changes, and those whose size refers to it follow.
    pub fn write(&mut self, id: &str, contents: &Contents) -> Result<(), Error> {
        let resource = self.resource(id)?.1;
        let element = |(at, json): (usize, &Json)| {
            let words = match number(json).filter(|_| resource.takes_red()) {
                Some(red) => Ok([red as f32, 0.0, 0.0, 1.0].map(f32::to_bits).to_vec()),
                None => encode(&resource.element, json),
            };
            words
                .map(|words| resource.stored(&words))
                .map_err(|cause| Error::Usage(format!("cannot load element {at} of {id:?}: {cause}")))
        };
        let elements = contents.data.iter().enumerate().map(element).collect::<Result<Vec<_>, _>>()?;
        self.load(id, [contents.width, contents.height], elements.len(), |at, words| {
            words.copy_from_slice(&elements[at])
        })
    }

    /// Like [`Program::write`], for a texture.
    pub fn write_image(&mut self, id: &str, image: &Image) -> Result<(), Error> {
        let format = self.image_resource(id)?.1;
        self.load(id, [image.width, image.height], image.texels.len(), |at, words| format.pack(image.texels[at], words))
    }

    /// The type of a buffer's elements, or none for a texture.
    pub fn element(&self, id: &str) -> Result<Option<Element>, Error> {
        let resource = self.resource(id)?.1;
        Ok(resource.format().is_none().then(|| Element::from(&resource.element)))
    }

    /// The place of a buffer, and the words of its element.
    fn buffer_resource(&self, id: &str) -> Result<(usize, usize), Error> {
        let (place, resource) = self.resource(id)?;
        let words = resource.format().is_none().then(|| (place, resource.stride()));
        words.ok_or_else(|| Error::Usage(format!("{id:?} is a texture")))
    }

    /// Like [`Program::write`], for the words of a buffer's [elements](Element).
    pub fn write_words(&mut self, id: &str, words: &[u32]) -> Result<(), Error> {
        let stride = self.buffer_resource(id)?.1;
        let count = u32::try_from(words.len() / stride).ok().filter(|_| words.len().is_multiple_of(stride));
        let count = count.ok_or_else(|| Error::Usage(format!("{} words are no elements of {id:?}", words.len())))?;
        self.load(id, [count, 1], count as usize, |at, element| {
            element.copy_from_slice(&words[at * stride..][..stride])
        })
    }

    /// Like [`Program::read`], for the words of a buffer's [elements](Element).
    pub fn read_words(&mut self, id: &str) -> Result<Vec<u32>, Error> {
        let place = self.buffer_resource(id)?.0;
        Ok(self.machine.elements(place)?.flatten().copied().collect())
    }

    /// The size of a resource.
    pub fn size(&self, id: &str) -> Result<[u32; 2], Error> {
        Ok(self.machine.store.size(self.resource(id)?.0))
    }

    /// What a resource holds.
    pub fn read(&mut self, id: &str) -> Result<Contents, Error> {
        let (place, resource) = self.resource(id)?;
        let [width, height] = self.size(id)?;
        let element = |words: &[u32]| match resource.format() {
            Some(format) => decode(&resource.element, &format.unpack(words).map(f32::to_bits)),
            None => decode(&resource.element, words),
        };
        Ok(Contents { width, height, data: self.machine.elements(place)?.map(element).collect() })
    }

    /// Like [`Program::read`], for a texture.
    pub fn read_image(&mut self, id: &str) -> Result<Image, Error> {
        let (place, format) = self.image_resource(id)?;
        let [width, height] = self.size(id)?;
        Ok(Image { width, height, texels: self.machine.elements(place)?.map(|words| format.unpack(words)).collect() })
    }

    /// What the entry returned in the last frame.
    pub fn result(&mut self) -> Result<Json, Error> {
        let place = self.machine.plan.result;
        let ty = self.machine.plan.resources[self.machine.plan.result].element.clone();
        Ok(self.machine.elements(place)?.next().map(|words| decode(&ty, words)).unwrap_or_default())
    }
}
