//! A document as one JavaScript module for a browser's WebGPU: its plan as data, its host kernel as flat code, and a
//! runtime that mirrors [`crate::runtime`].

mod script;

use serde_json::json;
use trommel_gpu::Capabilities;
use trommel_ir::{Access, Stage};

use crate::document::{Holds, Resource, Size, Wrap};
use crate::emit::BASELINE;
use crate::lower::lower;
use crate::plan::{BUILTINS, Command, FACTS, FIRST_RESOURCE, Fact, Pass, Plan};
use crate::types::{Port, Ty};
use crate::{Document, Error, Json};

fn shape(ty: &Ty) -> Json {
    match (ty, ty.elements()) {
        (Ty::Struct(declared), _) if !declared.members.is_empty() => {
            let members: Json = declared.members.iter().map(|member| json!([member.id, shape(&member.ty)])).collect();
            json!({"members": members})
        }
        (_, Some((element, length))) => json!({"element": shape(&element), "length": length}),
        _ => Ty::Scalar(ty.scalars()[0]).to_string().into(),
    }
}

fn resource(resource: &Resource) -> Json {
    let size = match resource.size {
        Size::Fixed(size) => json!({"fixed": size}),
        Size::Viewport(scale) => json!({"scale": scale}),
        Size::Like(other) => json!({"like": other}),
        Size::CpuDriven => json!({"fixed": [1, 1]}),
    };
    let mut json = json!({
        "id": resource.id,
        "type": shape(&resource.element),
        "stride": resource.stride(),
        "size": size,
        "clear": resource.stored(&resource.clear),
    });
    if let Holds::Texture(format, sampler) = resource.holds {
        let wrap = match sampler.wrap {
            Wrap::Clamp => "clamp-to-edge",
            Wrap::Repeat => "repeat",
            Wrap::Mirror => "mirror-repeat",
        };
        json["format"] = format.physical().into();
        json["isRedOnly"] = format.is_red_only.into();
        json["takesRed"] = resource.takes_red().into();
        json["wrap"] = wrap.into();
    }
    json
}

fn pass(pass: &Pass) -> Result<Json, Error> {
    let binding = |(access, place): (Access, usize)| {
        let layout = match access {
            Access::Sampled { has_sampler } => {
                json!({"texture": {"sampleType": if has_sampler { "float" } else { "unfilterable-float" }}})
            }
            Access::Stored { format } => json!({"storageTexture": {"format": format}}),
            Access::Buffer { .. } | Access::Counters | Access::Atomic | Access::ReadOnly => {
                json!({"buffer": {"type": if access.is_written() { "storage" } else { "read-only-storage" }}})
            }
            Access::Uniform { .. } | Access::Workgroup { .. } | Access::Shared { .. } | Access::Private { .. } => {
                unreachable!("no resource is bound as {access:?}")
            }
        };
        json!({"resource": place - FIRST_RESOURCE, "layout": layout, "isWritten": access.is_written()})
    };
    let memories = pass.kernel.memories.iter().map(|memory| memory.access).zip(pass.bindings.iter().copied()).skip(1);
    let stage = match pass.kernel.stage {
        Stage::Compute => "COMPUTE",
        Stage::Vertex(_) => "VERTEX",
        Stage::Fragment(_) => "FRAGMENT",
    };
    let bindings: Json = memories.filter(|(access, _)| access.is_bound()).map(binding).collect();
    let code = pass.wgsl(Capabilities::default())?;
    Ok(json!({"stage": stage, "bindings": bindings, "captured": pass.captured, "code": code}))
}

/// The call of the runtime, up to its words.
fn call(number: usize, command: &Command) -> String {
    match command {
        Command::Dispatch { pass } => format!("runtime.dispatch({pass}, "),
        Command::Draw { .. } => format!("runtime.draw({number}, "),
        Command::Resize { resource, keeps } => format!("runtime.resize({resource}, {keeps}, "),
        Command::Copy { from, to } => format!("runtime.copy({from}, {to}, "),
        Command::Fetch { resource } => format!("await runtime.fetch({resource}, "),
        Command::Wrote { resource } => format!("runtime.wrote({resource}, "),
        Command::Log { .. } => "console.warn(".to_owned(),
        Command::Poll => unreachable!("nothing can interrupt a script"),
    }
}

fn description(document: &Document, plan: &Plan) -> Result<Json, Error> {
    let draw = |command: &Command| {
        let Command::Draw { passes, target, pipeline } = command else { return Json::Null };
        json!({"passes": passes, "target": target, "pipeline": pipeline.for_browser()})
    };
    let input = |(port, first): &(Port, usize)| json!({"id": port.id, "type": shape(&port.ty), "first": first});
    Ok(json!({
        "builtins": BUILTINS,
        "inputs": plan.layout.inputs.iter().map(input).collect::<Json>(),
        "state": plan.layout.initial(0),
        "facts": {
            "each": FACTS, "width": Fact::Width as u8, "height": Fact::Height as u8, "isBound": Fact::IsBound as u8,
            "copies": Fact::Copies as u8, "isFresh": Fact::IsFresh as u8, "hasDepth": Fact::HasDepth as u8,
        },
        "resources": plan.resources.iter().map(resource).collect::<Json>(),
        "result": plan.result,
        "output": document.output(),
        "draws": plan.commands.iter().map(draw).collect::<Json>(),
        "passes": plan.passes.iter().map(pass).collect::<Result<Json, _>>()?,
    }))
}

impl Document {
    /// A JavaScript module with no imports that runs the document on a browser's WebGPU. Its first lines say how.
    pub fn standalone(&self) -> Result<String, Error> {
        let plan = lower(self, None, false, BASELINE)?;
        let calls: Vec<_> = plan.commands.iter().enumerate().map(|(number, command)| call(number, command)).collect();
        // No text of the document's can then end a script element.
        let description = description(self, &plan)?.to_string().replace('<', "\\u003c");
        let runtime = include_str!("runtime.js");
        let entry = script::function(&plan.host, &calls);
        Ok(format!("{runtime}\nconst plan = {description};\n\n{entry}"))
    }
}
