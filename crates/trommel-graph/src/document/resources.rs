//! The resources of a document.

use super::Input;
use super::reader::Reader;
use crate::data::{encode_fill, excerpt};
use crate::format::{self, Format, ROW_ALIGNMENT};
use crate::pipeline::choice;
use crate::types::{COLOUR, INT, Ty};
use crate::{FaultKind, Json, limits};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Wrap {
    #[default]
    Clamp,
    Repeat,
    Mirror,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sampler {
    pub is_linear: bool,
    pub wrap: Wrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    Buffer,
    Counters,
    Texture(Format, Sampler),
    /// A buffer that each workgroup has for itself.
    Workgroup,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Size {
    Fixed([u32; 2]),
    Viewport([f64; 2]),
    /// That of the resource at this place.
    Like(usize),
    CpuDriven,
}

#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub id: String,
    pub holds: Holds,
    /// The type of an element or a texel.
    pub element: Ty,
    /// The id of the format that the document names, which need not be the one that holds it. It is 0 for a buffer.
    pub format_id: usize,
    pub size: Size,
    /// The words of the value that it starts with.
    pub clear: Vec<u32>,
    pub clears_on_resize: bool,
    pub clears_every_frame: bool,
    pub is_output: bool,
    pub is_input: bool,
}

impl Resource {
    pub fn new(id: &str, holds: Holds, element: Ty, size: Size) -> Resource {
        let id = id.to_owned();
        let clear = vec![0; element.words()];
        Resource {
            id,
            holds,
            element,
            format_id: 0,
            size,
            clear,
            clears_on_resize: true,
            clears_every_frame: false,
            is_output: false,
            is_input: false,
        }
    }

    pub fn format(&self) -> Option<Format> {
        if let Holds::Texture(format, _) = self.holds { Some(format) } else { None }
    }

    /// Whether the document gives it one channel, so that a texel may be loaded as a bare number.
    pub fn takes_red(&self) -> bool {
        Format::with_id(self.format_id).is_red_only
    }

    /// The words of a value that fills it. A bare number stands for every scalar, and three for an opaque colour.
    pub fn encode_clear(&self, json: &Json) -> Result<Vec<u32>, String> {
        if self.format().is_some()
            && let Some([red, green, blue]) = json.as_array().map(Vec::as_slice)
        {
            return encode_fill(&self.element, &serde_json::json!([red, green, blue, 1]));
        }
        encode_fill(&self.element, json)
    }

    /// The words in memory of an element or a texel.
    pub fn stride(&self) -> usize {
        self.format().map_or(self.element.words(), Format::words)
    }

    /// The words in memory of a row.
    pub fn pitch(&self, width: u32) -> usize {
        let alignment = if self.format().is_some() { ROW_ALIGNMENT as usize } else { 1 };
        (width as usize).next_multiple_of(alignment) * self.stride()
    }

    /// The words in memory that hold a value.
    pub fn stored(&self, value: &[u32]) -> Vec<u32> {
        let Some(format) = self.format() else { return value.to_vec() };
        let mut words = vec![0; format.words()];
        format.pack(std::array::from_fn(|channel| f32::from_bits(value[channel])), &mut words);
        words
    }

    /// Its words at a size, or why it cannot have that size.
    pub fn words(&self, [width, height]: [u32; 2]) -> Result<usize, String> {
        let words = self.pitch(width).saturating_mul(height as usize);
        let limit = match self.format() {
            Some(_) if width.min(height) == 0 || width.max(height) > limits::TEXTURE_SIDE => {
                format!("a side is from 1 to {} texels", limits::TEXTURE_SIDE)
            }
            _ if words > limits::RESOURCE_WORDS => format!("a resource may take {} MiB", limits::RESOURCE_WORDS >> 18),
            _ => return Ok(words.max(self.stride())),
        };
        Err(format!("{:?} cannot be {width} x {height}, since {limit}", self.id))
    }
}

fn format_id(json: &Json) -> Result<usize, String> {
    let id = json.as_str().and_then(format::id_of);
    id.ok_or_else(|| format!("its `format` is {}, and not one of {}", excerpt(json), format::NAMES.join(", ")))
}

fn texture_input(input: &Input) -> Resource {
    let hint = input.description["format"].as_str().unwrap_or_default();
    let format = Format::hinted(hint);
    Resource {
        format_id: format::id_of(hint).unwrap_or(format.id()),
        is_input: true,
        ..Resource::new(input.id(), Holds::Texture(format, Sampler::default()), COLOUR, Size::Viewport([1.0; 2]))
    }
}

fn texture(json: &Json) -> Result<Holds, String> {
    let is_linear = choice(&json["sampler"], "filter", &[("nearest", false), ("linear", true)])?;
    let wrap = choice(
        &json["sampler"],
        "wrap",
        &[("clamp", Wrap::Clamp), ("repeat", Wrap::Repeat), ("mirror", Wrap::Mirror)],
    )?;
    Ok(Holds::Texture(Format::with_id(format_id(&json["format"])?), Sampler { is_linear, wrap }))
}

/// A number or a pair of them, none negative.
fn pair(json: &Json, second: impl Fn(f64) -> f64) -> Option<[f64; 2]> {
    let first = json.as_f64().or(json[0].as_f64())?;
    Some([first, json[1].as_f64().unwrap_or(second(first))]).filter(|pair| pair.iter().all(|&side| side >= 0.0))
}

fn size(json: &Json, is_texture: bool, ids: &[&str]) -> Option<Size> {
    // One number makes a texture square.
    let height = |width| if is_texture { width } else { 1.0 };
    let fixed = |json: &Json| pair(json, height).map(|sides| Size::Fixed(sides.map(|side| side as u32)));
    match json["mode"].as_str() {
        Some("fixed") => fixed(&json["value"]),
        Some("viewport") if json["scale"].is_null() => Some(Size::Viewport([1.0; 2])),
        Some("viewport") => pair(&json["scale"], |scale| scale).map(Size::Viewport),
        Some("reference") => ids.iter().position(|id| json["ref"] == *id).map(Size::Like),
        Some("cpu_driven") => Some(Size::CpuDriven),
        None if json.is_null() => Some(Size::CpuDriven),
        _ => fixed(json),
    }
}

impl<'a> Reader<'a> {
    /// The resources, followed by the texture inputs.
    pub(super) fn resources(&mut self, document: &'a Json, inputs: &[Input]) -> Vec<Resource> {
        let mut declared = self.identified(document, &["resources"], "id");
        // One past the limit is enough to refuse the document, and keeps the searches by id short.
        declared.truncate(limits::RESOURCES + 1);
        let textures = inputs.iter().filter(|input| input.is_texture()).take(limits::RESOURCES + 1);
        let place_of = |input: &Input| declared.iter().position(|(id, _)| *id == input.id());
        let undeclared: Vec<_> = textures.clone().filter(|input| place_of(input).is_none()).collect();
        let ids: Vec<_> = declared.iter().map(|(id, _)| *id).chain(undeclared.iter().map(|input| input.id())).collect();
        let mut resources: Vec<_> = declared.iter().map(|(id, json)| self.resource(id, json, &ids)).collect();
        // A texture with the id of a texture input says how that input is held and sampled.
        for place in textures.filter_map(place_of) {
            resources[place].is_input = true;
            if resources[place].format().is_none() {
                self.fault_in(
                    ids[place],
                    FaultKind::DuplicateId,
                    format!("{:?} is both a buffer and a texture input", ids[place]),
                );
            }
        }
        resources.extend(undeclared.into_iter().map(texture_input));
        for place in 0..resources.len() {
            let next = |&place: &usize| if let Size::Like(other) = resources[place].size { Some(other) } else { None };
            if std::iter::successors(next(&place), next).take(resources.len()).any(|other| other == place) {
                resources[place].size =
                    self.or_bad(ids[place], Err("its size refers to itself".to_owned()), Size::CpuDriven);
            }
        }
        resources
    }

    /// Reports a failure as a bad resource, and gives something harmless in its place.
    fn or_bad<T>(&mut self, id: &str, outcome: Result<T, String>, harmless: T) -> T {
        outcome.unwrap_or_else(|cause| {
            self.fault_in(id, FaultKind::BadResource, format!("{id:?}: {cause}"));
            harmless
        })
    }

    fn resource(&mut self, id: &str, json: &'a Json, ids: &[&str]) -> Resource {
        let data_type = &json["dataType"];
        let persistence = &json["persistence"];
        let (holds, element) = match json["type"].as_str() {
            Some("texture2d") => {
                (self.or_bad(id, texture(json), Holds::Texture(Format::RGBA8, Sampler::default())), COLOUR)
            }
            Some("atomic_counter") => {
                (self.or_bad(id, choice(json, "dataType", &[("int", Holds::Counters)]), Holds::Counters), INT)
            }
            Some("buffer" | "workgroup") if data_type.is_null() => {
                self.or_bad(id, Err("it needs a `dataType`".to_owned()), (Holds::Buffer, INT))
            }
            Some("buffer") => (Holds::Buffer, self.ty(data_type, id)),
            Some("workgroup") => (Holds::Workgroup, self.ty(data_type, id)),
            _ => {
                let cause = format!("no resource has the `type` {}", excerpt(&json["type"]));
                self.or_bad(id, Err(cause), (Holds::Buffer, INT))
            }
        };
        let is_texture = matches!(holds, Holds::Texture(..));
        let size = size(&json["size"], is_texture, ids)
            .filter(|size| holds != Holds::Workgroup || matches!(size, Size::Fixed([length, _]) if *length > 0));
        let size = size.ok_or_else(|| format!("it cannot have the `size` {}", excerpt(&json["size"])));
        let mut resource = Resource::new(id, holds, element, self.or_bad(id, size, Size::Fixed([1, 1])));
        if let Size::Fixed([width, height]) = resource.size
            && let Err(cause) = resource.words([width, if is_texture { height } else { 1 }])
        {
            self.fault_in(id, if width.min(height) == 0 { FaultKind::BadResource } else { FaultKind::TooLarge }, cause);
        }
        if let Some(value) = persistence.get("clearValue").filter(|value| !value.is_null()) {
            let clear = resource.encode_clear(value).map_err(|cause| format!("its `clearValue`: {cause}"));
            resource.clear = self.or_bad(id, clear, resource.clear);
        }
        Resource {
            format_id: if is_texture { format_id(&json["format"]).unwrap_or_default() } else { 0 },
            clears_on_resize: persistence["clearOnResize"] != false,
            clears_every_frame: persistence["clearEveryFrame"] == true && holds != Holds::Workgroup,
            is_output: json["isOutput"] == true,
            ..resource
        }
    }
}
