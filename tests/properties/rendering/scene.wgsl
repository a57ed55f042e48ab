// Two triangles that cut through each other. The pixels are floats, as their bits.

struct Camera { tilt: vec2f, tint: vec4f }
struct Corner {
    @builtin(position) @invariant place: vec4f,
    @location(0) perspective: vec2f,
    @location(1) @interpolate(linear, centroid) linear: f32,
    @location(2) @interpolate(flat) triangle: u32,
}
struct Pixel { @location(0) color: vec4u, @builtin(frag_depth) depth: f32 }

@group(0) @binding(0) var<storage, read_write> kept: atomic<u32>;
@group(0) @binding(1) var pattern: texture_2d<f32>;
@group(0) @binding(2) var mixing: sampler;
var<immediate> camera: Camera;

@vertex
fn place(@builtin(vertex_index) index: u32) -> Corner {
    var corners = array(vec3f(-1, -1, 0.1), vec3f(1, -0.8, 0.4), vec3f(0.1, 1, 0.3), vec3f(-1, 0.9, 0.45), vec3f(1, 1, 0.05), vec3f(0, -1, 0.2));
    let corner = corners[index];
    let w = 2.0 + dot(corner.xy, camera.tilt);
    return Corner(vec4f(corner * w, w), corner.xy, corner.x, index / 3);
}

fn cut_holes(place: vec2f) {
    if (u32(place.x) + 2 * u32(place.y)) % 5 == 0 {
        discard;
    }
}

@fragment
fn shade(in: Corner, @builtin(front_facing) is_front: bool) -> Pixel {
    cut_holes(in.place.xy);
    atomicAdd(&kept, 1 + 1000 * in.triangle);
    // These need the values of the fragments that were discarded.
    let square = in.perspective * in.perspective;
    let slope = dpdxFine(square.x) + fwidthFine(square.y) + dpdyCoarse(in.linear);
    let texel = textureSample(pattern, mixing, in.perspective * 3);
    let color = vec4f(slope, in.linear + select(0.0, 4.0, is_front), texel.r, in.perspective.y) + camera.tint;
    return Pixel(bitcast<vec4u>(color), in.place.z + 0.1 * f32(in.triangle));
}
