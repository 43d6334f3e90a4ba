//! The `pipeline` of a draw, from and to WebGPU's names.

use serde_json::json;
use trommel_gpu::wgpu::{
    BlendComponent, BlendFactor, BlendOperation, BlendState, CompareFunction, Face, FrontFace, PrimitiveState,
    PrimitiveTopology,
};

use crate::Json;
use crate::data::excerpt;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pipeline {
    pub clears: bool,
    pub blend: Option<BlendState>,
    pub primitive: PrimitiveState,
    /// The comparison, and whether depth is written.
    pub depth: Option<(CompareFunction, bool)>,
}

type Names<T> = &'static [(&'static str, T)];

// The first of each list is the default.
const LOADS: Names<bool> = &[("clear", true), ("load", false)];
const FACES: Names<Option<Face>> = &[("none", None), ("front", Some(Face::Front)), ("back", Some(Face::Back))];
const WINDINGS: Names<FrontFace> = &[("ccw", FrontFace::Ccw), ("cw", FrontFace::Cw)];
const TOPOLOGIES: Names<PrimitiveTopology> = {
    use PrimitiveTopology::*;
    &[
        ("triangle-list", TriangleList),
        ("triangle-strip", TriangleStrip),
        ("line-list", LineList),
        ("line-strip", LineStrip),
        ("point-list", PointList),
    ]
};
const OPERATIONS: Names<BlendOperation> = {
    use BlendOperation::*;
    &[("add", Add), ("subtract", Subtract), ("reverse-subtract", ReverseSubtract), ("min", Min), ("max", Max)]
};
const FACTORS: Names<BlendFactor> = {
    use BlendFactor::*;
    &[
        ("one", One),
        ("zero", Zero),
        ("src", Src),
        ("src-alpha", SrcAlpha),
        ("dst", Dst),
        ("dst-alpha", DstAlpha),
        ("one-minus-src", OneMinusSrc),
        ("one-minus-src-alpha", OneMinusSrcAlpha),
        ("one-minus-dst", OneMinusDst),
        ("one-minus-dst-alpha", OneMinusDstAlpha),
    ]
};
const COMPARISONS: Names<CompareFunction> = {
    use CompareFunction::*;
    &[
        ("always", Always),
        ("never", Never),
        ("less", Less),
        ("equal", Equal),
        ("less-equal", LessEqual),
        ("greater", Greater),
        ("not-equal", NotEqual),
        ("greater-equal", GreaterEqual),
    ]
};

/// The value that a key names. If the key is missing, it is the first.
pub(crate) fn choice<T: Copy>(json: &Json, key: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| json[key].is_null() || json[key] == *name);
    let names = || choices.iter().map(|choice| choice.0).collect::<Vec<_>>().join(", ");
    found
        .map(|choice| choice.1)
        .ok_or_else(|| format!("`{key}` is {}, and not one of {}", excerpt(&json[key]), names()))
}

fn name<T: PartialEq>(names: Names<T>, value: T) -> Option<&'static str> {
    names.iter().find(|entry| entry.1 == value).map(|entry| entry.0)
}

fn component(json: &Json) -> Result<BlendComponent, String> {
    let (operation, src_factor) = (choice(json, "operation", OPERATIONS)?, choice(json, "srcFactor", FACTORS)?);
    let dst_factor = if json["dstFactor"].is_null() { BlendFactor::Zero } else { choice(json, "dstFactor", FACTORS)? };
    let has_factors = !matches!(operation, BlendOperation::Min | BlendOperation::Max);
    let [src_factor, dst_factor] = if has_factors { [src_factor, dst_factor] } else { [BlendFactor::One; 2] };
    Ok(BlendComponent { operation, src_factor, dst_factor })
}

impl Pipeline {
    pub fn read(json: &Json) -> Result<Pipeline, String> {
        let part = |key: &str| json.get(key).filter(|part| !part.is_null());
        let blend = |json: &Json| {
            Ok::<_, String>(BlendState { color: component(&json["color"])?, alpha: component(&json["alpha"])? })
        };
        let depth = |json: &Json| {
            choice(json, "depthCompare", COMPARISONS).map(|compare| (compare, json["depthWriteEnabled"] == true))
        };
        Ok(Pipeline {
            clears: choice(json, "loadOp", LOADS)?,
            blend: part("blend").map(blend).transpose()?,
            primitive: PrimitiveState {
                topology: choice(json, "topology", TOPOLOGIES)?,
                cull_mode: choice(json, "cullMode", FACES)?,
                front_face: choice(json, "frontFace", WINDINGS)?,
                ..PrimitiveState::default()
            },
            depth: part("depthStencil").map(depth).transpose()?,
        })
    }

    /// The same for a target whose alpha is always 1, whatever its memory holds.
    pub fn onto_opaque(mut self) -> Pipeline {
        for factor in self.blend.iter_mut().flat_map(|blend| [&mut blend.color.src_factor, &mut blend.color.dst_factor])
        {
            *factor = match *factor {
                BlendFactor::DstAlpha => BlendFactor::One,
                BlendFactor::OneMinusDstAlpha => BlendFactor::Zero,
                other => other,
            };
        }
        self
    }

    /// The parts of the descriptors that a browser takes.
    pub fn for_browser(&self) -> Json {
        let component = |it: BlendComponent| json!({"operation": name(OPERATIONS, it.operation), "srcFactor": name(FACTORS, it.src_factor), "dstFactor": name(FACTORS, it.dst_factor)});
        let PrimitiveState { topology, cull_mode, front_face, .. } = self.primitive;
        json!({
            "loadOp": name(LOADS, self.clears),
            "blend": self.blend.map(|blend| json!({"color": component(blend.color), "alpha": component(blend.alpha)})),
            "primitive": {"topology": name(TOPOLOGIES, topology), "cullMode": name(FACES, cull_mode), "frontFace": name(WINDINGS, front_face)},
            "depth": self.depth.map(|(compare, writes)| json!({"depthCompare": name(COMPARISONS, compare), "depthWriteEnabled": writes})),
        })
    }
}
