//! The resources of a document.

use super::Input;
use super::reader::Reader;
use crate::data::{encode_fill, excerpt};
use crate::format::{Format, ROW_ALIGNMENT};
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
        let (id, clear) = (id.to_owned(), vec![0; element.words()]);
        Resource {
            id,
            holds,
            element,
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

    /// The words in memory of an element or a texel.
    pub fn stride(&self) -> usize {
        self.format().map_or(self.element.words(), Format::words)
    }

    /// The words in memory of a row.
    pub fn pitch(&self, width: u32) -> usize {
        (width as usize).next_multiple_of(if self.format().is_some() { ROW_ALIGNMENT as usize } else { 1 })
            * self.stride()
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

fn format(json: &Json) -> Result<Format, String> {
    let names = crate::format::NAMES[1..].join(", ");
    json.as_str()
        .and_then(Format::named)
        .ok_or_else(|| format!("its `format` is {}, and not one of {names}", excerpt(json)))
}

fn texture(json: &Json) -> Result<Holds, String> {
    let is_linear = choice(&json["sampler"], "filter", &[("nearest", false), ("linear", true)])?;
    let wrap = choice(
        &json["sampler"],
        "wrap",
        &[("clamp", Wrap::Clamp), ("repeat", Wrap::Repeat), ("mirror", Wrap::Mirror)],
    )?;
    Ok(Holds::Texture(format(&json["format"])?, Sampler { is_linear, wrap }))
}

/// A number or a pair of them, none negative.
fn pair(json: &Json, second: impl Fn(f64) -> f64) -> Option<[f64; 2]> {
    let first = json.as_f64().or(json[0].as_f64())?;
    Some([first, json[1].as_f64().unwrap_or(second(first))]).filter(|pair| pair.iter().all(|&side| side >= 0.0))
}

fn size(json: &Json, ids: &[&str]) -> Option<Size> {
    let fixed = |json: &Json| pair(json, |_| 1.0).map(|sides| Size::Fixed(sides.map(|side| side as u32)));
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
        let (mut declared, textures) =
            (self.identified(document, &["resources"], "id"), inputs.iter().filter(|input| input.is_texture()));
        declared.truncate(limits::RESOURCES + 1);
        let textures: Vec<_> = textures.take(limits::RESOURCES + 1).collect();
        let ids: Vec<_> = declared.iter().map(|(id, _)| *id).chain(textures.iter().map(|input| input.id())).collect();
        let mut resources: Vec<_> = declared.iter().map(|(id, json)| self.resource(id, json, &ids)).collect();
        for input in textures {
            if declared.iter().any(|(id, _)| *id == input.id()) {
                self.fault(FaultKind::DuplicateId, format!("{:?} is both a resource and a texture input", input.id()));
            }
            let format = input.description.get("format").map_or(Ok(Format::RGBA8), format);
            let holds = Holds::Texture(self.or_bad(input.id(), format, Format::RGBA8), Sampler::default());
            resources.push(Resource {
                is_input: true,
                ..Resource::new(input.id(), holds, COLOUR, Size::Viewport([1.0; 2]))
            });
        }
        for place in 0..resources.len() {
            let next = |&place: &usize| if let Size::Like(other) = resources[place].size { Some(other) } else { None };
            if std::iter::successors(next(&place), next).take(resources.len()).any(|other| other == place) {
                resources[place].size =
                    self.or_bad(ids[place], Err("its size refers to itself".to_owned()), Size::CpuDriven);
            }
        }
        resources
    }

    fn or_bad<T>(&mut self, id: &str, outcome: Result<T, String>, harmless: T) -> T {
        outcome.map_err(|cause| self.fault(FaultKind::BadResource, format!("{id:?}: {cause}"))).unwrap_or(harmless)
    }

    fn resource(&mut self, id: &str, json: &'a Json, ids: &[&str]) -> Resource {
        let (data_type, persistence) = (&json["dataType"], &json["persistence"]);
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
            _ => self.or_bad(
                id,
                Err(format!("no resource has the `type` {}", excerpt(&json["type"]))),
                (Holds::Buffer, INT),
            ),
        };
        let size = size(&json["size"], ids)
            .filter(|size| holds != Holds::Workgroup || matches!(size, Size::Fixed([length, _]) if *length > 0));
        let size = size.ok_or_else(|| format!("it cannot have the `size` {}", excerpt(&json["size"])));
        let mut resource = Resource::new(id, holds, element, self.or_bad(id, size, Size::Fixed([1, 1])));
        if let Size::Fixed([width, height]) = resource.size
            && let Err(cause) = resource.words([width, if resource.format().is_some() { height } else { 1 }])
        {
            self.fault(if width.min(height) == 0 { FaultKind::BadResource } else { FaultKind::TooLarge }, cause);
        }
        if let Some(value) = persistence.get("clearValue").filter(|value| !value.is_null()) {
            let clear = encode_fill(&resource.element, value).map_err(|cause| format!("its `clearValue`: {cause}"));
            resource.clear = self.or_bad(id, clear, resource.clear);
        }
        Resource {
            clears_on_resize: persistence["clearOnResize"] != false,
            clears_every_frame: persistence["clearEveryFrame"] == true && holds != Holds::Workgroup,
            is_output: json["isOutput"] == true,
            ..resource
        }
    }
}
