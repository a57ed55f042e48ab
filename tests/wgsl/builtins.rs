//! Every operator and built-in function, against wgpu running the original.

use crate::{bytes, gpus, launch_of, run, run_original, validate, wgsl, words};

const THREADS: usize = 64;
const AWKWARD: [u32; 8] = [0, 1, 31, 32, 0x8000_0000, 0x7fff_ffff, u32::MAX, 0xffff_ff80];

/// Checks expressions of type `vec4<ty>`, or that such a vector can be made of. They may use these vectors: `a` and `b`,
/// random or awkward words; `i` and `j`, the same with a sign; `x`, `y` and `z`, from -2 to 2; `p`, from 1/16 to 4;
/// and the matrix `m`. A float may be off by `tolerance` times one more than its size.
fn check(directives: &str, ty: &str, tolerance: f32, expressions: &str) {
    let expressions = Vec::from_iter(expressions.split(';').map(str::trim).filter(|text| !text.is_empty()));
    let stores =
        expressions.iter().enumerate().map(|(row, text)| format!("out[{row} * {THREADS} + t] = vec4<{ty}>({text});\n"));
    let source = wgsl(&format!(
        "{directives}
        struct Inputs {{ a: vec4u, b: vec4u, x: vec4f, y: vec4f, z: vec4f }}
        @group(0) @binding(0) var<storage> inputs: array<Inputs>;
        @group(0) @binding(1) var<storage, read_write> out: array<vec4<{ty}>>;
        @compute @workgroup_size({THREADS}) fn main(@builtin(local_invocation_index) t: u32) {{
            let a = inputs[t].a; let b = inputs[t].b; let i = vec4i(a); let j = vec4i(b);
            let x = inputs[t].x; let y = inputs[t].y; let z = inputs[t].z; let p = abs(x) * 2 + 0.0625;
            let m = mat4x4f(x, y, z, p);
            {} }}",
        String::from_iter(stores)
    ));
    let mut random = fastrand::Rng::with_seed(1);
    let inputs = (0..THREADS * 20).map(|at| match (at / 20, at % 20) {
        (thread, 0) => AWKWARD[thread / 8],
        (thread, 4) => AWKWARD[thread % 8],
        (_, 5) => random.u32(..40),
        (_, ..8) => random.u32(..),
        _ => (random.f32() * 4.0 - 2.0).to_bits(),
    });
    let launch = launch_of(1, THREADS as u32, [bytes(inputs), vec![0; expressions.len() * THREADS * 16]]);
    validate([&source]);
    let results = run(&[&source], &launch);
    let expected = words(&run_original(&source, &launch).unwrap_or_else(|| results[0].1.clone())[1]);
    let mut failures = Vec::new();
    for (device, buffers) in results {
        let pairs = Vec::from_iter(words(&buffers[1]).into_iter().zip(expected.iter().copied()));
        for (expression, pairs) in expressions.iter().zip(pairs.chunks(THREADS * 4)) {
            let differs = |&&(found, wanted): &&(u32, u32)| {
                let [near, exact] = [found, wanted].map(f32::from_bits);
                found != wanted && !(ty == "f32" && (near - exact).abs() <= tolerance * (1.0 + exact.abs()))
            };
            let first = pairs.iter().find(differs);
            failures
                .extend(first.map(|(found, wanted)| format!("{expression} on {device}: {found:#x}, not {wanted:#x}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn integer_operators_and_conversions() {
    let expressions = "a + b; a - b; a * b; a / b; a % b; i / j; i % j; -i; ~a; a & b; a | b; a ^ b; a << b; a >> b;
        i >> b; a * b.x; a < b; i < j; a <= b; i >= j; i > j; a == b; a != b; x < y; x >= y; x != y; x == x;
        !(a < b) & (i < j) | (x > y); u32(all(a < b)); u32(any(a < b)); select(a, b, x < y); select(a, b, x.x < y.x);
        vec4i(x * 1000); vec4u(x * 1000); vec4i(x * 3e9); vec4u(x * 5e9); vec4<bool>(a); vec4<bool>(x);
        bitcast<vec4u>(x); a[b.y % 4]; a.wzxx";
    check("", "u32", 0.0, expressions);
}

#[test]
fn integer_and_bit_functions() {
    let expressions =
        "abs(a); abs(i); min(a, b); min(i, j); max(a, b); max(i, j); clamp(a, b / 2, b); clamp(i, j, vec4(9));
        sign(i); dot(a, b); u32(dot(i.xyz, j.xyz)); countOneBits(a); countLeadingZeros(a); countTrailingZeros(i);
        reverseBits(a); firstLeadingBit(a); firstLeadingBit(i); firstTrailingBit(a); extractBits(a, b.x, b.y);
        extractBits(i, b.y, b.x); insertBits(a, b, b.x, b.y); insertBits(i, j, b.y, a.x); dot4U8Packed(a.y, b.z);
        u32(dot4I8Packed(a.y, b.z)); pack4xI8(i); pack4xU8(a); pack4xI8Clamp(i >> vec4(23)); pack4xU8Clamp(a >> vec4(23));
        unpack4xI8(a.y); unpack4xU8(a.y); pack4x8snorm(x); pack4x8unorm(x); pack2x16snorm(x.xy); pack2x16unorm(x.xy);
        pack2x16float(round(x.xy * 256)); frexp(x).exp";
    check("", "u32", 0.0, expressions);
}

#[test]
fn float_functions_that_are_nearly_exact() {
    let expressions =
        "x + y; x - y; x * y; x / p; y % p; -x; abs(x); min(x, y); max(x, y); clamp(x, -p, p); saturate(x);
        ceil(x); floor(x); round(x); round(floor(x * 4) / 2); trunc(x); fract(x); sign(x); step(x, y); mix(x, y, z);
        mix(x, y, z.x); smoothstep(-p, p, y); fma(x, y, z); sqrt(p); inverseSqrt(p); degrees(x); radians(x);
        modf(x).fract; modf(x).whole; frexp(x).fract; ldexp(x, i % 20); vec4f(a); vec4f(i); vec4f(x < y);
        unpack4x8snorm(a.x); unpack4x8unorm(a.y); unpack2x16snorm(a.x).xyxy; unpack2x16unorm(a.y).xyxy;
        unpack2x16float(a.y & 0xbfffbfff).xyxy";
    check("", "f32", 2e-5, expressions);
}

#[test]
fn transcendental_functions() {
    let expressions = "sin(x); cos(x); tan(x / 2); asin(x / 2); acos(x / 2); atan(x); atan2(x, y); sinh(x); cosh(x);
        tanh(x); asinh(x); acosh(p + 1); atanh(x / 2.5); exp(x); exp2(x); log(p); log2(p); pow(p, y); quantizeToF16(x)";
    check("", "f32", 1e-3, expressions);
}

#[test]
fn vectors_and_matrices() {
    let expressions =
        "dot(x, y); length(x); length(x.x); distance(x.xyz, y.xyz); normalize(x); cross(x.xyz, y.xyz).xyzx;
        faceForward(x, y, z); reflect(x, y); refract(normalize(x), normalize(y), p.x); m * y; y * m; (m * m)[2];
        (m * z.x)[1]; (m + m)[0]; (m - transpose(m))[3]; m[a.y % 4]; determinant(m); determinant(mat2x2f(x.xy, y.xy));
        determinant(mat3x3f(x.xyz, y.xyz, z.xyz)); mat2x4f(x, y) * z.xy; (z * mat3x4f(x, y, p)).xyzx;
        (mat2x4f(x, y) * mat3x2f(z.xy, z.zw, p.xy))[2]; transpose(mat4x2f(x.xy, y.xy, z.xy, p.xy))[1]";
    check("", "f32", 2e-4, expressions);
}

#[test]
fn half_floats() {
    if gpus().iter().any(|gpu| !gpu.target_options().profile.f16) {
        return eprintln!("skipped: a device has no f16");
    }
    let expressions = "vec4h(x) + vec4h(y); vec4h(x) * vec4h(y); vec4h(x) / vec4h(p); sqrt(vec4h(p)); exp(vec4h(x));
        sin(vec4h(x)); atan(vec4h(x)); min(vec4h(x), vec4h(y)); f32(dot(vec4h(p), vec4h(p))); vec4h(i % 99);
        vec4i(vec4h(round(x * 99))); bitcast<vec4h>(a.yz & vec2(0xbfffbfff)); bitcast<vec4h>(bitcast<vec2u>(vec4h(x)).yx)";
    check("enable f16;", "f32", 8e-3, expressions);
}

/// Subgroups differ in size between devices, so each expression is true at any size from 4 to 32.
#[test]
fn subgroups() {
    let truths = [
        "subgroupAdd(lane) == size * (size - 1) / 2",
        "subgroupExclusiveAdd(2) == 2 * i32(lane)",
        "subgroupInclusiveAdd(0.5) == f32(lane + 1) / 2",
        "subgroupMul(select(1u, 3u, lane < 2)) == 9",
        "subgroupExclusiveMul(2u) == 1u << lane",
        "subgroupInclusiveMul(select(1.0, 2.0, lane == 0)) == 2",
        "subgroupMin(1 - i32(lane)) == 2 - i32(size)",
        "subgroupMax(f32(lane)) == f32(size - 1)",
        "subgroupAnd(lane | 64) == 64 && subgroupOr(lane) == size - 1 && subgroupXor(1u << lane) == ~0u >> (32 - size)",
        "subgroupAll(lane < size) && !subgroupAll(lane > 0) && subgroupAny(lane == 1) && !subgroupAny(lane == size)",
        "all(subgroupBallot(lane == 2) == vec4(4, 0, 0, 0))",
        "subgroupBroadcast(t, 1u) == t - lane + 1 && subgroupBroadcastFirst(t) == t - lane",
        "all(subgroupShuffle(vec2(lane, size), size - 1 - lane) == vec2(size - 1 - lane, size))",
        "subgroupShuffleXor(t, 3u) == (t ^ 3)",
        "(subgroupShuffleUp(t, 1u) == t - 1) | (lane == 0)",
        "(subgroupShuffleDown(t, 1u) == t + 1) | (lane == size - 1)",
        "quadBroadcast(t, 2u) == (t & ~3u) + 2",
        "quadSwapX(t) == (t ^ 1) && quadSwapY(t) == (t ^ 2) && quadSwapDiagonal(t) == (t ^ 3)",
        "group * size + lane == t && groups * size == 32",
    ];
    let stores = truths.iter().enumerate().map(|(row, truth)| format!("atomicAdd(&out[{row}], u32({truth}));\n"));
    let source = wgsl(&format!(
        "enable subgroups;
        @group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>>;
        @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_size) size: u32,
            @builtin(subgroup_invocation_id) lane: u32, @builtin(subgroup_id) group: u32, @builtin(num_subgroups) groups: u32
        ) {{ {} }}",
        String::from_iter(stores)
    ));
    validate([&source]);
    crate::expect(&[&source], &launch_of(1, 32, [vec![0; 4 * truths.len()]]), &truths.map(|_| 32));
}
