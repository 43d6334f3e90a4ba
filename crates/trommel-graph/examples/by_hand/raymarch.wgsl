// The shader of examples/graphs/raymarch.json.

struct Settings { radius: i32, time: f32, steps: i32, total: f32 }

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var written: texture_storage_2d<rgba8unorm, write>;

fn field(point: vec3f) -> f32 {
    let cell = round(point.xz);
    let within = point.xz - cell;
    let height = point.y - 0.2 * sin(dot(cell, vec2(1.3, 0.7)) + settings.time);
    let ball = length(vec3(within.x, height, within.y)) - 0.3;
    let ground = point.y + 0.35;
    let share = saturate((ground - ball) * 2.5 + 0.5);
    return mix(ground, ball, share) - 0.2 * share * (1.0 - share);
}

@compute @workgroup_size(16, 16)
fn trace(@builtin(global_invocation_id) id: vec3u) {
    let size = textureDimensions(written);
    if any(id.xy >= size) { return; }
    let uv = (vec2f(id.xy) + 0.5) / vec2f(size);
    let ray = normalize(vec3(uv * vec2(1.6, -0.9) + vec2(-0.8, 0.1), 1.0));
    let eye = vec3(0.3, 1.6, 0.2);
    var depth = 0.0;
    for (var step = 0; step < settings.steps; step++) {
        let ahead = field(eye + ray * depth);
        if ahead < 0.002 || depth > 20.0 { break; }
        depth += 0.8 * ahead;
    }
    let point = eye + ray * depth;
    let nudge = vec2(0.01, 0.0);
    let normal = normalize(vec3(field(point + nudge.xyy), field(point + nudge.yxy), field(point + nudge.yyx)) - field(point));
    let paint = mix(vec3(0.15, 0.4, 0.55), vec3(1.0, 0.6, 0.3), smoothstep(-0.35, 0.1, point.y));
    let lit = paint * clamp(dot(normal, vec3(0.5, 0.75, -0.43)), 0.15, 1.0);
    textureStore(written, id.xy, vec4(mix(lit, vec3(0.8, 0.87, 0.95), smoothstep(3.0, 18.0, depth)), 1.0));
}
