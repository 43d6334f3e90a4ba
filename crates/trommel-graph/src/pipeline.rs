//! The `pipeline` of a draw, from and to WebGPU's names.

use serde_json::json;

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BlendState {
    pub color: BlendComponent,
    pub alpha: BlendComponent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct BlendComponent {
    pub operation: BlendOperation,
    pub src_factor: BlendFactor,
    pub dst_factor: BlendFactor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct PrimitiveState {
    pub topology: PrimitiveTopology,
    pub cull_mode: CullMode,
    pub front_face: FrontFace,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum CullMode {
    None,
    Front,
    Back,
}

/// Values with their names. The first is the default.
type Names<T> = &'static [(&'static str, T)];

const LOADS: Names<bool> = &[("clear", true), ("load", false)];
const FACES: Names<CullMode> = &[("none", CullMode::None), ("front", CullMode::Front), ("back", CullMode::Back)];

/// Declares enums that mirror wgpu's, each with its [`Names`]. The plan's own rasteriser needs them without wgpu.
macro_rules! mirrored {
    ($($name:ident, $names:ident: $($variant:ident $text:literal),+;)+) => {$(
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) enum $name { $($variant),+ }

        const $names: Names<$name> = &[$(($text, $name::$variant)),+];

        #[cfg(feature = "gpu")]
        impl From<$name> for trommel_gpu::wgpu::$name {
            fn from(value: $name) -> Self {
                match value { $($name::$variant => Self::$variant),+ }
            }
        }
    )+};
}

mirrored! {
    FrontFace, WINDINGS: Ccw "ccw", Cw "cw";
    PrimitiveTopology, TOPOLOGIES:
        TriangleList "triangle-list", TriangleStrip "triangle-strip",
        LineList "line-list", LineStrip "line-strip", PointList "point-list";
    BlendOperation, OPERATIONS:
        Add "add", Subtract "subtract", ReverseSubtract "reverse-subtract", Min "min", Max "max";
    BlendFactor, FACTORS:
        One "one", Zero "zero", Src "src", SrcAlpha "src-alpha", Dst "dst", DstAlpha "dst-alpha",
        OneMinusSrc "one-minus-src", OneMinusSrcAlpha "one-minus-src-alpha",
        OneMinusDst "one-minus-dst", OneMinusDstAlpha "one-minus-dst-alpha";
    CompareFunction, COMPARISONS:
        Always "always", Never "never", Less "less", Equal "equal", LessEqual "less-equal",
        Greater "greater", NotEqual "not-equal", GreaterEqual "greater-equal";
}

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
    let operation = choice(json, "operation", OPERATIONS)?;
    let src_factor = choice(json, "srcFactor", FACTORS)?;
    let dst_factor = if json["dstFactor"].is_null() { BlendFactor::Zero } else { choice(json, "dstFactor", FACTORS)? };
    // WebGPU refuses a minimum or a maximum with any other factors than one.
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
            },
            depth: part("depthStencil").map(depth).transpose()?,
        })
    }

    /// The same for a target whose alpha is always 1, whatever its memory holds.
    pub fn onto_opaque(mut self) -> Pipeline {
        let Some(BlendState { color, .. }) = &mut self.blend else { return self };
        for factor in [&mut color.src_factor, &mut color.dst_factor] {
            if *factor == BlendFactor::DstAlpha {
                *factor = BlendFactor::One;
            } else if *factor == BlendFactor::OneMinusDstAlpha {
                *factor = BlendFactor::Zero;
            }
        }
        self
    }

    /// The parts of the descriptors that a browser takes.
    pub fn for_browser(&self) -> Json {
        let component = |it: BlendComponent| {
            json!({
                "operation": name(OPERATIONS, it.operation),
                "srcFactor": name(FACTORS, it.src_factor),
                "dstFactor": name(FACTORS, it.dst_factor),
            })
        };
        let blend = |blend: BlendState| json!({"color": component(blend.color), "alpha": component(blend.alpha)});
        let depth = |(compare, writes): (_, bool)| {
            let compare = name(COMPARISONS, compare);
            json!({"depthCompare": compare, "depthWriteEnabled": writes})
        };
        json!({
            "loadOp": name(LOADS, self.clears),
            "blend": self.blend.map(blend),
            "primitive": {
                "topology": name(TOPOLOGIES, self.primitive.topology),
                "cullMode": name(FACES, self.primitive.cull_mode),
                "frontFace": name(WINDINGS, self.primitive.front_face),
            },
            "depth": self.depth.map(depth),
        })
    }
}
