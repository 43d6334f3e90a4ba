//! The functions of a document, and their nodes.

use rustc_hash::FxHashMap;

use super::ops::{OTHER_KEYS, form};
use super::reader::Reader;
use crate::data::{excerpt, natural};
use crate::types::{Port, Ty};
use crate::{Fault, FaultKind, Json, limits};

#[derive(Clone, Debug)]
pub(crate) struct Function {
    pub id: String,
    pub is_shader: bool,
    pub inputs: Vec<Port>,
    pub output: Option<Ty>,
    pub locals: Vec<Port>,
    pub workgroup: [u32; 3],
    pub nodes: Vec<Node>,
    pub places: FxHashMap<String, usize>,
    pub roots: Vec<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub id: String,
    /// Empty if the op is unknown, or an argument is missing.
    pub op: &'static str,
    pub is_statement: bool,
    /// The keys that its op takes, as the table of ops lists them.
    keys: &'static str,
    pub json: Json,
    /// What runs next. For a branch, its two arms; for a loop, what follows it and then its body.
    pub links: [Option<usize>; 2],
}

impl Node {
    /// The arguments that it has, in the order in which its op lists them.
    pub fn arguments(&self) -> impl Iterator<Item = (&'static str, &Json)> {
        self.keys.split(' ').map(|key| key.trim_end_matches('?')).filter_map(|key| Some((key, self.get(key)?)))
    }

    pub fn get(&self, key: &str) -> Option<&Json> {
        self.json.get(key).filter(|value| !value.is_null())
    }
}

/// The `workgroupSize` of a function that gives none, as the format sets it.
const DEFAULT_WORKGROUP: [u32; 3] = [16, 16, 1];

fn workgroup_size(json: &Json) -> Option<[u32; 3]> {
    let side = |json| natural(json).filter(|side| (1..=limits::WORKGROUP_SIDE).contains(side)).map(|side| side as u32);
    let [x, y, z] = json.as_array()?.as_slice() else { return None };
    Some([side(x)?, side(y)?, side(z)?])
}

impl<'a> Reader<'a> {
    pub(super) fn function(&mut self, id: &str, json: &'a Json) -> Function {
        let earlier_faults = self.faults.len();
        let is_shader = json["type"] == "shader";
        if !is_shader && json["type"] != "cpu" {
            let message = format!("its `type` is {}, and not \"cpu\" or \"shader\"", excerpt(&json["type"]));
            self.fault(FaultKind::Malformed, message);
        }
        let [inputs, outputs, locals] = ["inputs", "outputs", "localVars"].map(|list| {
            self.identified(json, &[list], "id").into_iter().map(|(id, json)| self.port(id, json)).collect::<Vec<_>>()
        });
        let workgroup = match &json["workgroupSize"] {
            Json::Null => Some(DEFAULT_WORKGROUP),
            size => workgroup_size(size).filter(|_| is_shader),
        };
        if workgroup.is_none() {
            self.fault(
                FaultKind::Malformed,
                format!(
                    "a `workgroupSize` is three integers from 1 to {}, on a shader function",
                    limits::WORKGROUP_SIDE
                ),
            );
        }
        let nodes: Vec<_> =
            self.identified(json, &["nodes"], "id").into_iter().map(|(node, json)| self.node(id, node, json)).collect();
        for fault in &mut self.faults[earlier_faults..] {
            *fault = fault.clone().at(id, None);
        }
        let mut function = Function {
            id: id.to_owned(),
            is_shader,
            inputs,
            output: outputs.into_iter().next().map(|output| output.ty),
            locals,
            workgroup: workgroup.unwrap_or([1; 3]),
            places: nodes.iter().enumerate().map(|(place, node)| (node.id.clone(), place)).collect(),
            nodes,
            roots: Vec::new(),
        };
        function.link();
        function
    }

    fn node(&mut self, function: &str, id: &str, json: &Json) -> Node {
        let mut fault = |kind, message: String| self.faults.push(Fault::new(kind, message).at(function, Some(id)));
        let mut node =
            Node { id: id.to_owned(), op: "", is_statement: false, keys: "", json: json.clone(), links: [None; 2] };
        if id.contains('.') {
            fault(FaultKind::BadNodeId, "a dot would start a swizzle".to_owned());
        }
        let Some(form) = json["op"].as_str().and_then(form) else {
            fault(FaultKind::UnknownOp, format!("there is no op {}", excerpt(&json["op"])));
            return node;
        };
        let taken = |key: &str| {
            OTHER_KEYS.contains(&key) || form.arguments.split(' ').any(|it| it.trim_end_matches('?') == key)
        };
        for key in json.as_object().into_iter().flat_map(|keys| keys.keys()).filter(|key| !taken(key)) {
            fault(FaultKind::UnknownArgument, format!("`{}` takes no {key:?}", form.name));
        }
        node.op = form.name;
        node.is_statement = form.is_statement;
        node.keys = form.arguments;
        for key in form.arguments.split_whitespace().filter(|key| !key.ends_with('?') && json[key].is_null()) {
            fault(FaultKind::MissingArgument, format!("`{}` needs `{key}`", form.name));
            node.op = "";
        }
        node
    }
}
