//! A document: reading it, and all that can be checked without the types of its nodes.

mod flow;
mod functions;
mod ops;
mod reader;
mod resources;
mod structs;

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::data::encode;
use crate::types::{Port, Ty};
use crate::{Error, Fault, FaultKind, Json, limits, lower};
pub(crate) use flow::{Chains, Region};
pub(crate) use functions::{Function, Node};
pub(crate) use resources::{Holds, Resource, Sampler, Size, Wrap};

/// A valid shader-graph document.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) entry: String,
    pub(crate) inputs: Vec<Input>,
    pub(crate) resources: Vec<Resource>,
    pub(crate) structs: FxHashMap<String, Ty>,
    pub(crate) functions: Vec<Function>,
    pub(crate) function_places: FxHashMap<String, usize>,
    /// What each function returns, if that could be found.
    pub(crate) signatures: Vec<Option<lower::Signature>>,
}

/// An input or a tuning param.
#[derive(Clone, Debug)]
pub struct Input {
    pub(crate) port: Port,
    pub(crate) declared: Ty,
    pub(crate) description: Json,
}

impl Input {
    /// Its id.
    pub fn id(&self) -> &str {
        &self.port.id
    }

    /// The object that declares it, with any `label` and `ui`.
    pub fn description(&self) -> &Json {
        &self.description
    }

    /// Whether it is a texture.
    pub fn is_texture(&self) -> bool {
        self.description["type"] == "texture2d"
    }

    pub(crate) fn set_default(&mut self, value: &Json) -> Result<(), String> {
        let ty = self.declared.sized(value.as_array().map_or(0, Vec::len));
        if ty.words() > limits::VALUE_WORDS {
            return Err(format!("a value may have {} numbers", limits::VALUE_WORDS));
        }
        self.port.initial = Some(encode(&ty, value)?);
        self.port.ty = ty;
        Ok(())
    }
}

impl Document {
    /// Reads and validates a file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Document, Error> {
        Document::from_text(&trommel_table::read_text(path.as_ref(), limits::FILE_BYTES)?)
    }

    /// Parses and validates JSON text.
    pub fn from_text(text: &str) -> Result<Document, Error> {
        let json = serde_json::from_str(text).map_err(|cause| Fault::new(FaultKind::Malformed, cause.to_string()))?;
        Document::from_json(&json)
    }

    /// Validates a document, and reports all the faults that it finds.
    pub fn from_json(json: &Json) -> Result<Document, Error> {
        let (mut document, mut faults) = reader::read(json);
        faults.extend(lower::check(&mut document));
        if faults.is_empty() { Ok(document) } else { Err(Error::Faults(faults)) }
    }

    /// The inputs, and then the tuning params.
    pub fn inputs(&self) -> &[Input] {
        &self.inputs
    }

    /// The ids of the resources that can be read, with those of the texture inputs.
    pub fn resources(&self) -> impl Iterator<Item = &str> {
        self.resources.iter().filter(|it| it.holds != Holds::Workgroup).map(|resource| resource.id.as_str())
    }

    /// The id of the texture to show: the first with `isOutput`, or else `output_tex`, or else the last. It is never an
    /// input.
    pub fn output(&self) -> Option<&str> {
        let textures = || self.resources.iter().filter(|it| it.format().is_some() && !it.is_input);
        let marked = textures().find(|it| it.is_output);
        let named = textures().find(|it| it.id == "output_tex");
        marked.or(named).or(textures().next_back()).map(|texture| texture.id.as_str())
    }

    /// Replaces the default of an input. For one of type `T[]`, that also sets its length.
    pub fn set_default(&mut self, id: &str, value: &Json) -> Result<(), Error> {
        let input = self.inputs.iter_mut().find(|input| input.id() == id);
        let input = input.ok_or_else(|| Error::Usage(format!("there is no input {id:?}")))?;
        input.set_default(value).map_err(|cause| Error::Usage(format!("cannot set the input {id:?}: {cause}")))
    }
}
