//! The documents of shader graphs: what the page shows of one, and where its faults lie.

mod job;

use std::collections::HashMap;
use std::sync::OnceLock;

use serde_json::value::RawValue;
use serde_json::{Value, json};
use trommel::graph::{self, Document};

use crate::notice::Notice;
use crate::source::Source;
pub use job::{Order, run};

/// The most faults of a document that are marked. Each is looked for from the top.
const MOST_MARKED: usize = 100;

/// Opening a device is slow, so all runs share one.
pub type SharedBackend = OnceLock<Result<graph::Backend, trommel::Error>>;

fn read(source: &Source) -> Result<Document, Notice> {
    Document::from_text(&source.text).map_err(|error| notice(&error, source))
}

/// The inputs and the shaders of a document.
pub fn check(source: &Source) -> Result<Value, Notice> {
    let document = read(source)?;
    let inputs: Vec<_> = document.inputs().iter().map(|input| input.description()).collect();
    let shaders = document.shaders().map_err(|error| notice(&error, source))?;
    Ok(json!({"view": "graph", "inputs": inputs, "shaders": shaders}))
}

/// An error in a document, with its places.
fn notice(error: &graph::Error, Source { name, text, .. }: &Source) -> Notice {
    let faults = if let graph::Error::Faults(faults) = error { &faults[..] } else { &[] };
    let spans: Vec<_> = match serde_json::from_str::<&RawValue>(text) {
        Ok(document) => {
            let within = |part: &RawValue| part.get().as_ptr().addr() - text.as_ptr().addr();
            let parts = faults.iter().take(MOST_MARKED).filter_map(|fault| culprit(document, fault));
            parts.map(|part| within(part)..within(part) + part.get().len()).collect()
        }
        Err(cause) => {
            let line: usize = text.split_inclusive('\n').take(cause.line().saturating_sub(1)).map(str::len).sum();
            std::iter::once(line + cause.column().saturating_sub(1)..line + cause.column()).collect()
        }
    };
    Notice::marking(error.rendered(name), text, spans)
}

fn member<'a>(object: &'a RawValue, key: &str) -> Option<&'a RawValue> {
    serde_json::from_str::<HashMap<String, &RawValue>>(object.get()).ok()?.remove(key)
}

/// The last item with an id in some lists of an object.
fn declared<'a>(object: &'a RawValue, lists: &[&str], id: &str) -> Option<&'a RawValue> {
    let items = |list: &&str| serde_json::from_str::<Vec<&RawValue>>(member(object, list)?.get()).ok();
    let has_id = |item: &&RawValue| {
        member(item, "id").is_some_and(|own| serde_json::from_str::<String>(own.get()).is_ok_and(|own| own == id))
    };
    lists.iter().filter_map(items).flatten().rfind(has_id)
}

/// The id of what has a fault, or else the field that its message starts with.
fn culprit<'a>(document: &'a RawValue, fault: &graph::Fault) -> Option<&'a RawValue> {
    let owner = match (&fault.function, &fault.declaration) {
        (Some(function), _) => {
            let function = declared(document, &["functions"], function)?;
            fault.node.as_ref().and_then(|node| declared(function, &["nodes"], node)).unwrap_or(function)
        }
        (None, Some(id)) => declared(document, &["structs", "functions", "inputs", "tuningParams", "resources"], id)?,
        (None, None) => return member(document, fault.message.split('`').nth(1)?),
    };
    member(owner, "id")
}
