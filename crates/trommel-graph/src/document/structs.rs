//! Reading the names of types, and the structs that they lead to.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::reader::Reader;
use crate::data::{excerpt, natural};
use crate::types::{FLOAT, INT, Struct, Ty, array_parts};
use crate::{Fault, FaultKind, Json, limits};

/// A type, and the depth of the types inside it.
type Nested = Result<(Ty, usize), Fault>;

fn too_deep() -> Fault {
    Fault::new(FaultKind::TooLarge, format!("types may be nested {} deep", limits::TYPE_DEPTH))
}

impl<'a> Reader<'a> {
    pub(super) fn all_structs(&mut self, document: &'a Json) -> FxHashMap<String, Ty> {
        let declared = self.identified(document, &["structs"], "id");
        self.declared_structs = declared.iter().copied().collect();
        declared.into_iter().map(|(name, json)| (name.to_owned(), self.ty(&json["id"], name))).collect()
    }

    /// The type of what has the id `owner`.
    pub(super) fn ty(&mut self, name: &'a Json, owner: &str) -> Ty {
        self.reported(name, owner, 0).0
    }

    fn reported(&mut self, name: &'a Json, owner: &str, depth: usize) -> (Ty, usize) {
        self.named(name.as_str().unwrap_or_default(), depth).unwrap_or_else(|Fault { kind, message, .. }| {
            self.fault_in(owner, kind, format!("{owner:?} has the type {}: {message}", excerpt(name)));
            (FLOAT, 0)
        })
    }

    fn named(&mut self, name: &'a str, depth: usize) -> Nested {
        if depth > limits::TYPE_DEPTH {
            return Err(too_deep());
        }
        let (ty, inner) = if let Some(plain) = Ty::plain(name) {
            (plain, 0)
        } else if self.declared_structs.contains_key(name) {
            self.structure(name, depth)?
        } else if name == "prng" {
            (INT, 0)
        } else if matches!(name, "texture2d" | "sampler" | "string") {
            (Ty::Opaque, 0)
        } else if let Some(element) = name.strip_suffix("[]") {
            let (element, inner) = self.named(element, depth + 1)?;
            (Ty::List(Arc::new(element)), inner + 1)
        } else if let Some((element, length)) = array_parts(name) {
            let (element, inner) = self.named(element, depth + 1)?;
            (Ty::Array(Arc::new(element), length), inner + 1)
        } else {
            return Err(Fault::new(FaultKind::InvalidType, "the format has no such type"));
        };
        // A struct that was read before is not walked again, so its depth shows only here.
        if inner > limits::TYPE_DEPTH {
            return Err(too_deep());
        }
        if ty.words() > limits::VALUE_WORDS {
            return Err(Fault::new(FaultKind::TooLarge, format!("a value may have {} numbers", limits::VALUE_WORDS)));
        }
        Ok((ty, inner))
    }

    fn structure(&mut self, name: &'a str, depth: usize) -> Nested {
        if self.open_structs.contains(&name) {
            return Err(Fault::new(FaultKind::RecursiveStruct, "that struct contains itself"));
        }
        if !self.structs.contains_key(name) {
            self.open_structs.push(name);
            let mut members = Vec::new();
            let mut deepest = 0;
            for (id, json) in self.identified(self.declared_structs[name], &["members"], "name") {
                let (ty, inner) = self.reported(&json["type"], id, depth + 1);
                let builtin = json["builtin"].as_str().map(str::to_owned);
                let location = natural(&json["location"]);
                members.push(crate::types::Port { id: id.to_owned(), ty, builtin, location, initial: None });
                deepest = deepest.max(inner);
            }
            self.open_structs.pop();
            let words = members.iter().map(|member| member.ty.words()).sum::<usize>().max(1);
            let ty = Ty::Struct(Arc::new(Struct { name: name.to_owned(), members, words }));
            self.structs.insert(name, (ty, deepest + 1));
        }
        Ok(self.structs[name].clone())
    }
}
