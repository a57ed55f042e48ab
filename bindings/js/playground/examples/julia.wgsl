// A Julia set. Edit it, and every target is compiled as you type.
// Tick "Live" to redraw the picture too.

const SIZE = 512u;
const LIMIT = 200u;

override cx = -0.79;
override cy = 0.15;

@group(0) @binding(0) var<storage, read_write> image: array<u32>;

// How long the orbit of `start` stays near the origin, from 0 to 1.
fn escape(start: vec2f) -> f32 {
    var z = start;
    for (var round = 0u; round < LIMIT; round++) {
        let size = dot(z, z);
        if size > 256.0 {
            return (f32(round) + 3.0 - log2(log2(size))) / f32(LIMIT);
        }
        z = vec2(z.x * z.x - z.y * z.y + cx, 2.0 * z.x * z.y + cy);
    }
    return 1.0;
}

fn shade(t: f32) -> vec3f {
    let glow = smoothstep(vec3(0.05, 0.0, -0.2), vec3(0.5, 0.8, 0.5), vec3(t));
    return glow * vec3(1.0, 0.95, 1.0 - 0.5 * t);
}

@compute @workgroup_size(16, 16)
fn julia(@builtin(global_invocation_id) id: vec3u) {
    let point = (vec2f(id.xy) / f32(SIZE) - 0.5) * 3.1;
    let colour = shade(escape(point));
    image[id.y * SIZE + id.x] = pack4x8unorm(vec4(colour, 1.0));
}
