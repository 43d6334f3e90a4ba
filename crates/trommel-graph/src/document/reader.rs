//! Reading the top of a document. It goes on past every fault, with something harmless in place of what is wrong.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Document, Input};
use crate::data::{encode_fill, excerpt, natural};
use crate::types::{Port, Ty};
use crate::{Fault, FaultKind, Json, limits};

#[derive(Default)]
pub(super) struct Reader<'a> {
    pub faults: Vec<Fault>,
    pub declared_structs: FxHashMap<&'a str, &'a Json>,
    /// The structs that have been read, each with the depth of the types inside it.
    pub structs: FxHashMap<&'a str, (Ty, usize)>,
    pub open_structs: Vec<&'a str>,
}

pub(super) fn read(json: &Json) -> (Document, Vec<Fault>) {
    let mut reader = Reader::default();
    if !json["functions"].is_array() {
        reader.fault(FaultKind::Malformed, "a document is a JSON object with a list of `functions`");
    }
    let structs = reader.all_structs(json);
    let declared_inputs = reader.identified(json, &["inputs", "tuningParams"], "id");
    let inputs: Vec<_> = declared_inputs.into_iter().map(|(id, json)| reader.input(id, json)).collect();
    let mut resources = reader.resources(json, &inputs);
    if resources.len() > limits::RESOURCES {
        reader.fault(FaultKind::TooLarge, format!("there are more than {} resources", limits::RESOURCES));
        resources.truncate(limits::RESOURCES);
    }
    let declared_functions = reader.identified(json, &["functions"], "id");
    let functions: Vec<_> = declared_functions.into_iter().map(|(id, json)| reader.function(id, json)).collect();
    let function_places: FxHashMap<_, _> =
        functions.iter().enumerate().map(|(place, it)| (it.id.clone(), place)).collect();
    let entry = json["entryPoint"].as_str().unwrap_or_default().to_owned();
    if !function_places.contains_key(&entry) {
        reader.fault(
            FaultKind::UnknownFunction,
            format!("`entryPoint` is {}, which names no function", excerpt(&json["entryPoint"])),
        );
    }
    (Document { entry, inputs, resources, structs, functions, function_places, signatures: Vec::new() }, reader.faults)
}

impl<'a> Reader<'a> {
    pub fn fault(&mut self, kind: FaultKind, message: impl Into<String>) {
        self.faults.push(Fault::new(kind, message));
    }

    /// The same in the declaration with this id.
    pub fn fault_in(&mut self, id: &str, kind: FaultKind, message: String) {
        self.faults.push(Fault { declaration: Some(id.to_owned()), ..Fault::new(kind, message) });
    }

    /// The objects of some lists that share a namespace, each with its id.
    pub fn identified(&mut self, parent: &'a Json, lists: &[&str], key: &str) -> Vec<(&'a str, &'a Json)> {
        let mut found = Vec::new();
        let mut ids = FxHashSet::default();
        for list in lists {
            if !parent[list].is_array() && !parent[list].is_null() {
                self.fault(FaultKind::Malformed, format!("`{list}` must be a list, not {}", excerpt(&parent[list])));
            }
            for item in parent[list].as_array().into_iter().flatten() {
                match item[key].as_str() {
                    Some(id) if ids.insert(id) => found.push((id, item)),
                    Some(id) => self.fault_in(id, FaultKind::DuplicateId, format!("{id:?} is in `{list}` twice")),
                    None => self.fault(
                        FaultKind::Malformed,
                        format!("each of `{list}` needs a string as its `{key}`: {}", excerpt(item)),
                    ),
                }
            }
        }
        found
    }

    pub fn port(&mut self, id: &str, json: &'a Json) -> Port {
        let mut ty = self.ty(&json["type"], id);
        let mut initial = None;
        if let Some(value) = json.get("initialValue").filter(|value| !value.is_null()) {
            // A `T[]` takes the length of its value. One that is too long then fails to fit.
            let longest = limits::VALUE_WORDS / ty.sized(1).words().max(1);
            ty = ty.sized(value.as_array().map_or(0, Vec::len).min(longest));
            match encode_fill(&ty, value) {
                Ok(words) => initial = Some(words),
                Err(cause) => {
                    self.fault_in(id, FaultKind::TypeMismatch, format!("the `initialValue` of {id:?}: {cause}"))
                }
            }
        }
        Port {
            id: id.to_owned(),
            ty,
            builtin: json["builtin"].as_str().map(str::to_owned),
            location: natural(&json["location"]),
            initial,
        }
    }

    fn input(&mut self, id: &str, json: &'a Json) -> Input {
        let port = self.port(id, json);
        let mut input =
            Input { declared: port.ty.clone(), port: Port { ty: port.ty.sized(0), ..port }, description: json.clone() };
        if !json["default"].is_null()
            && let Err(cause) = input.set_default(&json["default"])
        {
            self.fault_in(id, FaultKind::TypeMismatch, format!("the `default` of {id:?}: {cause}"));
        }
        input
    }
}
