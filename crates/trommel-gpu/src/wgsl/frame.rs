//! The declarations and the entry point around the body of a shader.

use trommel_ir::{Access, Kernel, Stage, Varyings};

/// The two ops on doubles that a driver may get wrong. They have names so that a test can replace them with worse ones.
pub(super) const NATIVE_QUOTIENT_AND_ROOT: &str = "\
fn quotient_f64(a: f64, b: f64) -> f64 { return a / b; }
fn root_f64(a: f64) -> f64 { return sqrt(a); }";

/// The same with no more digits than singles have.
pub(super) const ROUGH_QUOTIENT_AND_ROOT: &str = "\
fn shortened(a: f64) -> f64 { return bitcast<f64>((bitcast<u64>(a) >> 29u) << 29u); }
fn quotient_f64(a: f64, b: f64) -> f64 { return shortened(a / b); }
fn root_f64(a: f64) -> f64 { return shortened(sqrt(a)); }";

fn declarations(kernel: &Kernel) -> Vec<String> {
    // The two stages of a draw each have a bind group of their own.
    let group = u32::from(matches!(kernel.stage, Stage::Fragment(_)));
    let mut bindings = 0..;
    let mut bind = |declaration: String| {
        format!("@group({group}) @binding({}) {declaration};", bindings.next().unwrap_or_default())
    };
    let mut lines = Vec::new();
    for memory in &kernel.memories {
        let name = &memory.name;
        lines.push(match memory.access {
            Access::ReadOnly => bind(format!("var<storage, read> {name}: array<u32>")),
            Access::Atomic => bind(format!("var<storage, read_write> {name}: array<atomic<u32>>")),
            Access::Counters => bind(format!("var<storage, read_write> {name}: array<atomic<i32>>")),
            Access::Uniform { words } => {
                bind(format!("var<uniform> {name}: array<vec4<u32>, {}>", words.div_ceil(4).max(1)))
            }
            Access::Buffer { width, is_written } => {
                let mode = if is_written { "read_write" } else { "read" };
                let element = if width == 4 { "vec4<u32>" } else { "u32" };
                bind(format!("var<storage, {mode}> {name}: array<{element}>"))
            }
            Access::Sampled { .. } => bind(format!("var {name}: texture_2d<f32>")),
            Access::Stored { format } => bind(format!("var {name}: texture_storage_2d<{format}, write>")),
            Access::Workgroup { cells } => format!("var<workgroup> {name}: array<vec4<u32>, {cells}>;"),
            Access::Shared { words } => format!("var<workgroup> {name}: array<atomic<i32>, {words}>;"),
            Access::Private { words } => format!("var<private> {name}: array<u32, {words}>;"),
        });
        if memory.access == (Access::Sampled { has_sampler: true }) {
            lines.push(bind(format!("var {name}_sampler: sampler")));
        }
    }
    lines.push(bind("var<storage, read> tables: array<u32>".to_owned()));
    lines
}

/// Varyings travel four to a location.
fn corner(Varyings { smooth, flat }: Varyings) -> String {
    let smooth = (0..smooth.div_ceil(4)).map(|place| format!("smooth{place}: vec4<f32>"));
    let flat = (0..flat.div_ceil(4)).map(|place| format!("@interpolate(flat) flat{place}: vec4<u32>"));
    let members: String = smooth
        .chain(flat)
        .enumerate()
        .map(|(location, member)| format!("    @location({location}) {member},\n"))
        .collect();
    format!("struct Corner {{\n    @builtin(position) position: vec4<f32>,\n{members}}}\n")
}

/// What an entry point returns, from the values that it emits.
pub(super) fn emitted(stage: Stage, values: &[String]) -> String {
    let vectors = |values: &[String], ty: &str| {
        let padded = |four: &[String]| format!("vec4<{ty}>({}{})", four.join(", "), ", 0".repeat(4 - four.len()));
        values.chunks(4).map(padded).collect::<Vec<_>>()
    };
    let Stage::Vertex(Varyings { smooth, .. }) = stage else { return vectors(values, "f32").concat() };
    let (floats, words) = values.split_at(4 + smooth);
    format!("Corner({})", [vectors(floats, "f32"), vectors(words, "u32")].concat().join(", "))
}

/// The whole shader. It gets only the helpers that its body names, since a device may lack what the others need.
pub(super) fn frame(kernel: &Kernel, body: &str) -> String {
    let mut lines = declarations(kernel);
    if body.contains("f64") || body.contains("from_long") {
        lines.insert(0, "enable wgpu_f64;".to_owned());
    }
    if body.contains("pair_") || body.contains("double_") {
        lines.push(format!("\n{}", include_str!("pairs.wgsl").trim_end()));
    }
    if body.contains("double_") {
        lines.push(format!("\n{}", include_str!("doubles.wgsl").trim_end()));
    }
    if body.contains("nearest_f64") {
        lines.push(format!("\n{}", include_str!("nearest.wgsl").trim_end()));
    }
    if body.contains("quotient_f64") || body.contains("root_f64") {
        lines.push(format!("\n{NATIVE_QUOTIENT_AND_ROOT}"));
    }
    if body.contains("from_long") {
        lines.push("\nfn from_long(bits: u64) -> f64 { return bitcast<f64>(bits); }".to_owned());
    }
    if body.contains("from_bits") {
        lines.push("\nfn from_bits(bits: u32) -> f32 { return bitcast<f32>(bits); }".to_owned());
    }
    let lane = if body.contains("lane") { "\n    @builtin(subgroup_invocation_id) lane: u32," } else { "" };
    let entry = match kernel.stage {
        Stage::Compute => format!(
            "@compute @workgroup_size({})\nfn main(\n    @builtin(local_invocation_index) thread: u32,\n    \
             @builtin(workgroup_id) group: vec3<u32>,\n    @builtin(num_workgroups) groups: vec3<u32>,{lane}\n)",
            kernel.threads,
        ),
        Stage::Vertex(varyings) => {
            format!("{}\n@vertex\nfn main(@builtin(vertex_index) vertex: u32) -> Corner", corner(varyings))
        }
        Stage::Fragment(varyings) => format!(
            "{}\n@fragment\nfn main(corner: Corner, @builtin(front_facing) is_front: bool) -> @location(0) vec4<f32>",
            corner(varyings)
        ),
    };
    format!("{}\n\n{entry} {{\n{body}}}\n", lines.join("\n"))
}
