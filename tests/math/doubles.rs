//! `f64` in integers, against this machine's own.
//!
//! `F64_SAMPLES=1000000 cargo test --test math doubles` tries each operation on so many operands.

use crate::{Device, INTERPRETER};
use warpline::run::GpuKind;
use warpline_ir::Type;

type Reference = fn(f64, f64, f64) -> [u64; 2];

/// The bits, which are the same for every NaN.
fn double(x: f64) -> u64 {
    if x.is_nan() { f64::NAN } else { x }.to_bits()
}

/// Code that defines `%r` and `%s`, the types of those, and their bits.
const OPERATIONS: &[(&str, [Type; 2], Reference)] = &[
    ("%r = fadd %x, %y\n%s = fsub %x, %y", [Type::F64; 2], |x, y, _| [x + y, x - y].map(double)),
    ("%r = fmul %x, %y\n%s = fdiv %x, %y", [Type::F64; 2], |x, y, _| [x * y, x / y].map(double)),
    ("%r = fma %x, %y, %z\n%s = sqrt %x", [Type::F64; 2], |x, y, z| [x.mul_add(y, z), x.sqrt()].map(double)),
    ("%r = floor %x\n%s = ceil %x", [Type::F64; 2], |x, _, _| [x.floor(), x.ceil()].map(double)),
    ("%r = ftrunc %x\n%s = round_even %x", [Type::F64; 2], |x, _, _| [x.trunc(), x.round_ties_even()].map(double)),
    // Either zero may be the lesser, and adding zero hides which.
    ("%min = fmin %x, %y\n%max = fmax %x, %y\n%r = fadd %min, 0\n%s = fadd %max, 0", [Type::F64; 2], |x, y, _| {
        [x.min(y) + 0.0, x.max(y) + 0.0].map(double)
    }),
    (
        "%less = fcmp olt %x, %y\n%differs = fcmp une %x, %y\n%r: i64 = zext %less\n%s: i64 = zext %differs",
        [Type::I64; 2],
        |x, y, _| [x < y, x != y].map(u64::from),
    ),
    ("%r: i64 = fptosi_sat %x\n%s: i64 = fptoui_sat %x", [Type::I64; 2], |x, _, _| [x as i64 as u64, x as u64]),
    ("%r: i32 = fptosi_sat %x\n%s: i32 = fptoui_sat %x", [Type::I32; 2], |x, _, _| {
        [x as i32 as u32, x as u32].map(u64::from)
    }),
    ("%n: i64 = load %in\n%r: f64 = sitofp %n\n%s: f64 = uitofp %n", [Type::F64; 2], |x, _, _| {
        [x.to_bits() as i64 as f64, x.to_bits() as f64].map(double)
    }),
    ("%n: i32 = load %in\n%r: f64 = sitofp %n\n%s: f64 = uitofp %n", [Type::F64; 2], |x, _, _| {
        [(x.to_bits() as i32).into(), (x.to_bits() as u32).into()].map(double)
    }),
    ("%f: f32 = load %in + 4\n%r: f64 = fconvert %f\n%s: f32 = fconvert %x", [Type::F64, Type::F32], |x, _, _| {
        let single = if x.is_nan() { f32::NAN } else { x as f32 };
        [double(f32::from_bits((x.to_bits() >> 32) as u32).into()), single.to_bits().into()]
    }),
];

/// A float near an end of the range or of another type's, whose fraction has long runs of zeros and ones.
fn awkward(random: &mut fastrand::Rng) -> u64 {
    let exponent = match random.u32(..4) {
        0 => random.u64(..2048),
        1 => 1020 + random.u64(..70),
        _ => {
            let edges = [0u64, 53, 511, 874, 897, 1023, 1054, 1075, 1086, 1150, 1535, 2047];
            edges[random.usize(..edges.len())].saturating_add_signed(random.i64(-2..=2)).min(2047)
        }
    };
    let mut run = || u64::MAX >> random.u32(12..64);
    let runs = [run(), run(), run()];
    let fraction = match random.u32(..6) {
        0 => random.u64(..),
        1 => random.u64(..) & !runs[0],
        2 => runs[0] ^ runs[1],
        3 => runs[0] ^ runs[1] ^ runs[2],
        4 => !runs[0],
        _ => random.u64(..2),
    };
    random.u64(..2) << 63 | exponent << 52 | fraction & (u64::MAX >> 12)
}

/// Operands that often cancel, tie, or give a result at an end of the range.
fn operands(random: &mut fastrand::Rng) -> [u64; 3] {
    let near = |x: f64, random: &mut fastrand::Rng| x.to_bits().wrapping_add_signed(random.i64(-2..=2));
    let [x, other] = [(); 2].map(|()| f64::from_bits(awkward(random)));
    let y = match random.u32(..6) {
        0 => near(x.copysign(other), random),
        1 => near(other / x, random),
        2 => near(x / other, random),
        3 => near(libm::ldexp(libm::frexp(other).0, libm::frexp(x).1 + random.i32(-56..=56)), random),
        _ => other.to_bits(),
    };
    let product = x * f64::from_bits(y);
    let z = match random.u32(..4) {
        0 => near(-product, random),
        1 => near(libm::ldexp(product.copysign(other), random.i32(-110..=110)), random),
        _ => awkward(random),
    };
    [x.to_bits(), y, z]
}

fn check_operations(device: &mut Device) {
    let count = std::env::var("F64_SAMPLES").map_or(20_000, |count| count.parse().expect("F64_SAMPLES is a number"));
    let mut random = fastrand::Rng::with_seed(1);
    let inputs = Vec::from_iter(std::iter::repeat_with(|| operands(&mut random)).take(count));
    for &(code, types, reference) in OPERATIONS {
        let program = format!("%z: f64 = load %in + 16\n{code}\nstore %out, %r\nstore %second, %s");
        for (input, mut got) in inputs.iter().zip(device.map("", &program, Type::F64, &inputs)) {
            for (bits, ty) in got.iter_mut().zip(types) {
                match ty {
                    Type::F64 => *bits = double(f64::from_bits(*bits)),
                    Type::F32 if f32::from_bits(*bits as u32).is_nan() => *bits = f32::NAN.to_bits().into(),
                    _ => {}
                }
            }
            let [x, y, z] = input.map(f64::from_bits);
            let wanted = reference(x, y, z);
            assert!(got == wanted, "{}: {input:#x?} gives {got:#x?}, not {wanted:#x?}, in\n{code}", device.name);
        }
    }
}

/// Enough arithmetic to be shared, among branches, a loop and barriers that the threads must still meet at.
const AMONG_BARRIERS: &str = "
      jump round(0, %x)
    round(%count: i32, %so_far: f64):
      %sine = call @sin(%so_far)
      %is_small = fcmp olt %sine, %y
      branch %is_small, small, joined(%sine)
    small:
      %power = call @exp(%sine)
      jump joined(%power)
    joined(%own: f64):
      %place = ptr_add @exchange, %thread * 8
      store %place, %own
      barrier
      %partner = xor %thread, 37
      %other_place = ptr_add @exchange, %partner * 8
      %other: f64 = load %other_place
      barrier
      %angle = call @atan2(%own, %other)
      %mixed = fma %angle, %so_far, %sine
      %next = add %count, 1
      %goes_on = icmp slt %next, 5
      branch %goes_on, round(%next, %mixed), done
    done:
      %root = call @cbrt(%mixed)
      store %out, %root
      store %second, %sine";

fn check_sharing(device: &mut Device) {
    let declarations = "internal global @exchange shared size(512) align(8)
        declare func @sin(f64) -> f64
        declare func @exp(f64) -> f64
        declare func @cbrt(f64) -> f64
        declare func @atan2(f64, f64) -> f64";
    let mut random = fastrand::Rng::with_seed(2);
    let inputs = Vec::from_iter((0..256).map(|_| [random.f64() * 20.0, random.f64() - 0.5].map(f64::to_bits)));
    let wanted = { INTERPRETER }.map(declarations, AMONG_BARRIERS, Type::F64, &inputs);
    assert_eq!(device.map(declarations, AMONG_BARRIERS, Type::F64, &inputs), wanted);
}

fn check(name: &'static str, kind: GpuKind) {
    let Some(mut device) = Device::open(name, kind) else { return };
    device.hides_f64 = true;
    check_operations(&mut device);
    check_sharing(&mut device);
}

#[test]
fn in_pairs_of_words_on_webgpu() {
    check("webgpu", GpuKind::WebGpu);
}

#[test]
fn in_i64_on_vulkan() {
    check("vulkan", GpuKind::Vulkan);
}
