// Products of packed weights with small activations, as inference engines write them. Every float here is exact.

const SCALE: f32 = 0.25;
const WITH_BIAS = true;
const LEVELS = array<f32, 16>(-8, -6, -4, -3, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 6);
const ROTATIONS = array(mat2x2f(1, 0, 0, 1), mat2x2f(0, 1, -1, 0), mat2x2f(-1, 0, 0, -1));

fn octets(word: u32) -> vec4u { return (vec4(word) >> vec4(0, 8, 16, 24)) & vec4(0xff); }
fn signed_octets(word: u32) -> vec4i { return vec4i(octets(word) << vec4(24)) >> vec4(24); }

fn nibbles(word: u32) -> mat2x4f {
    let low = octets(word & 0x0f0f0f0f);
    let high = octets((word >> 4) & 0x0f0f0f0f);
    var columns: mat2x4f;
    for (var i = 0; i < 4; i++) {
        columns[0][i] = LEVELS[low[i]];
        columns[1][i] = LEVELS[high[i]];
    }
    return columns;
}

fn accumulate(sums: ptr<function, array<vec4f, 2>>, weights: mat2x4f, x: vec2f) {
    (*sums)[0] = fma(weights * x, vec4(SCALE), (*sums)[0]);
    (*sums)[1] += ((transpose(weights) * weights) * x).xyyx;
}

@compute @workgroup_size(64) fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) group: vec3u) {
    let row = group.x * 64 + t;
    var sums = array<vec4f, 2>();
    var dots = vec2<i32>();
    for (var k = 0u; k < 6; k++) {
        let word = input[(row * 7 + k) % arrayLength(&input)];
        let activations = signed_octets(input[k]) / 16;
        accumulate(&sums, nibbles(word), ROTATIONS[word % 3] * vec2f(activations.xz));
        dots += vec2(dot(signed_octets(word), activations), i32(dot(octets(word), vec4(4, 3, 2, 1))));
    }
    if WITH_BIAS { sums[0] -= vec4(0.5); }
    let relu = max(sums[0], vec4());
    let parts = modf(sums[0].y);
    out[4 * row] = u32(dot(clamp(vec4i(round(sums[1] / 8)), vec4(-60), vec4(60)), vec4(1, 128, 16384, 2097152)));
    out[4 * row + 1] = pack2x16float(clamp(floor(relu.xw), vec2(0), vec2(100)));
    out[4 * row + 2] = bitcast<u32>(dots.x % (dots.y | 1) + (dots.x >> 3));
    out[4 * row + 3] = u32(i32(parts.whole) * 64 + i32(parts.fract * 16) + frexp(abs(sums[0].z) + 1).exp * 65536);
}
