// The three passes of examples/graphs/blur.json, at its default radius.

struct Settings { radius: i32, time: f32, steps: i32, total: f32 }

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var written: texture_storage_2d<rgba8unorm, write>;
@group(0) @binding(2) var source: texture_2d<f32>;
@group(0) @binding(3) var linear: sampler;
@group(0) @binding(4) var<storage, read> weights: array<f32>;

@compute @workgroup_size(16, 16)
fn pattern(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(written);
    if any(id.xy >= size) { return; }
    let uv = (vec2f(id.xy) + 0.5) / vec2f(size);
    let square = floor(uv * vec2(16.0, 9.0));
    let hue = cos(uv.xyx * vec3(4.0, 3.0, -5.0) + vec3(0.0, 1.0, 2.0)) * 0.45 + 0.5;
    textureStore(written, id.xy, vec4(hue * ((square.x + square.y) % 2.0 * 0.65 + 0.35), 1.0));
}

fn blur(pixel: vec2u, direction: vec2f) {
    let size = textureDimensions(written);
    if any(pixel >= size) { return; }
    let uv = (vec2f(pixel) + 0.5) / vec2f(size);
    let step = direction / vec2f(size);
    var sum = vec4(0.0);
    for (var tap = 0; tap <= 2 * settings.radius; tap++) {
        sum += textureSampleLevel(source, linear, uv + step * f32(tap - settings.radius), 0.0) * weights[tap];
    }
    textureStore(written, pixel, sum / settings.total);
}

@compute @workgroup_size(16, 16)
fn rows(@builtin(global_invocation_id) id: vec3u) { blur(id.xy, vec2(1.0, 0.0)); }

@compute @workgroup_size(16, 16)
fn columns(@builtin(global_invocation_id) id: vec3u) { blur(id.xy, vec2(0.0, 1.0)); }
