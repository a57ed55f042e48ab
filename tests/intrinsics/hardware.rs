//! Each portable definition against its instruction, on awkward operands.
//!
//! `hardware.txt` has a digest of what an NVIDIA GPU gave for each exact operation, so a machine without one checks
//! the definitions too. `BLESS=1` rewrites it from the GPU.

use crate::common::tools::{project, write};
use crate::matrices::{bits_in, element_types, tame_element};
use crate::{apply, module_of};
use std::collections::BTreeMap;
use warpline::ir::{Intrinsic, Type};
use warpline::run::{Gpu, GpuKind};
use warpline_ir::formula::Arithmetic;
use warpline_ir::intrinsic::{self, Row};
use warpline_ir::{Traits, eval};
use warpline_passes::intrinsics;

const DIGESTS: &str = "tests/intrinsics/hardware.txt";
/// The lists of operands behind one digest, and behind one comparison on a GPU.
const DIGESTED: usize = 512;
const COMPARED: usize = 1 << 14;
/// The newest architecture that the digests cover.
const DIGESTED_SM: u32 = 90;

/// The operations whose results depend on nothing but their operands.
fn functions() -> impl Iterator<Item = (Intrinsic, &'static Row)> {
    intrinsic::all().map(|id| (id, intrinsic::row(id))).filter(|(_, row)| {
        let has_pointers = row.params.iter().any(|ty| ty.is_ptr());
        row.is_portable()
            && !row.is_opaque
            && !(row.params.is_empty() || row.results.is_empty() || has_pointers || row.traits.contains(Traits::WRITES))
    })
}

fn is_approximate(row: &Row) -> bool {
    row.name.contains(".approx") || row.name.contains(".full")
}

/// The lane of the packed floats that an `i32` holds, going by the types in the mnemonic: the result's comes first.
fn packed_lane(row: &Row, of_result: bool) -> Option<Type> {
    let mut types =
        row.name.split('.').filter(|part| part.ends_with(|last: char| last.is_ascii_digit()) && *part != "ex2");
    Type::from_name(if of_result { types.next() } else { types.next_back() }?)
        .filter(|ty| ty.is_vector())
        .map(Type::lane)
}

fn awkward_float(ty: Type, random: &mut fastrand::Rng) -> u64 {
    let (one, infinity) = (eval::float_bits(ty, 1.0), eval::float_bits(ty, f64::INFINITY));
    let least_normal = infinity & infinity.wrapping_neg();
    let exponent = match random.u8(..8) {
        0 => 0,
        1 => least_normal * random.u64(1..4),
        2 => infinity - least_normal * random.u64(0..3),
        3 => random.u64(..) & infinity,
        // Around the ends of the narrow formats and of the integers.
        4 if ty.bits() > 16 => one + least_normal * random.u64(..70),
        5 => one - least_normal * random.u64(..if ty.bits() > 16 { 28 } else { 12 }),
        _ => one + least_normal * random.u64(..3),
    };
    // Few leading digits make ties, and many make carries.
    let leading = random.u64(..) << random.u32(..=least_normal.ilog2());
    let fraction =
        [0, 1, u64::MAX, leading, leading, leading.wrapping_sub(1), leading | 1, random.u64(..)][random.usize(..8)];
    exponent | fraction & (least_normal - 1) | random.u64(..) & eval::sign_bit(ty)
}

fn awkward_integer(ty: Type, random: &mut fastrand::Rng) -> u64 {
    let near_power = (1u64 << random.u32(..ty.bits())).wrapping_add_signed(random.i64(-2..=2));
    let bits = [random.u64(..40), near_power, random.u64(..) << random.u32(..64), random.u64(..)][random.usize(..4)];
    (if random.u8(..4) == 0 { bits.wrapping_neg() } else { bits }) & ty.mask()
}

/// One thread's registers for an `mma`. How its sums are rounded is unspecified, so none needs to be.
fn fragments(row: &Row, random: &mut fastrand::Rng) -> Vec<u64> {
    let [_, a, b, c] = element_types(&row.name);
    let lists = row.ptx.split('{').skip(2).map(|list| list.matches('$').count());
    let elements = [a, b, c].into_iter().zip(lists).flat_map(|(element, count)| std::iter::repeat_n(element, count));
    let register =
        |element| (0..32).step_by(bits_in(element)).map(|shift| tame_element(element, random).1 << shift).sum();
    elements.map(register).collect()
}

fn awkward_operands(row: &Row, lists: usize) -> Vec<u64> {
    let (random, mut operands) = (&mut fastrand::Rng::with_seed(1), Vec::new());
    if row.name.starts_with("mma") {
        return (0..lists).flat_map(|_| fragments(row, random)).collect();
    }
    let (lane, stem) = (packed_lane(row, false), row.name.split('.').next().unwrap());
    let has_mask = row.traits.contains(Traits::CONVERGENT) && stem != "movmatrix";
    let mask_position = has_mask.then_some(usize::from(stem == "redux"));
    for _ in 0..lists {
        for (position, &ty) in row.params.iter().enumerate() {
            let previous = operands.last().copied().unwrap_or(0u64);
            operands.push(match lane {
                // Whole warps take part, and some of their lanes agree.
                _ if mask_position == Some(position) => ty.mask(),
                _ if matches!(stem, "match" | "vote") => {
                    ((operands.len() as u64 / 128 % 2) * random.u64(..4)).rotate_right(1) >> (64 - ty.bits())
                }
                // The rest are undefined.
                _ if stem == "fns" && position == 1 => random.u64(..32),
                _ if matches!(stem, "div" | "rem") && ty.is_int() && position == 1 => {
                    awkward_integer(ty, random).clamp(1, ty.mask() - 1)
                }
                Some(lane) => awkward_float(lane, random) << 16 | awkward_float(lane, random),
                // Sums that nearly cancel.
                _ if ty.is_float() && position != 0 && random.u8(..8) == 0 => {
                    (previous ^ eval::sign_bit(ty) ^ random.u64(..4)) & ty.mask()
                }
                _ if ty.is_float() => awkward_float(ty, random),
                _ => awkward_integer(ty, random),
            });
        }
    }
    operands
}

/// The floats in a result, if it holds any, and their type.
fn floats_of(row: &Row, bits: u64) -> Option<(Type, Vec<u64>)> {
    match packed_lane(row, true) {
        Some(lane) => Some((lane, vec![bits & 0xffff, bits >> 16])),
        None if row.name.contains(".tf32") => Some((Type::F32, vec![bits])),
        None => row.results[0].is_float().then(|| (row.results[0], vec![bits])),
    }
}

/// A NaN's sign and payload are unspecified.
fn without_payloads(row: &Row, bits: u64) -> u64 {
    let Some((ty, floats)) = floats_of(row, bits) else { return bits };
    let plain = |bits| if eval::float_value(ty, bits).is_nan() { ty.mask() } else { bits };
    floats.into_iter().rev().fold(0, |all, bits| all << 16 | plain(bits))
}

fn agrees(row: &Row, operands: &[u64], ours: u64, theirs: u64) -> bool {
    let Some(((ty, ours), (_, theirs))) =
        floats_of(row, ours).zip(floats_of(row, theirs)).filter(|_| is_approximate(row))
    else {
        return without_payloads(row, ours) == without_payloads(row, theirs);
    };
    let size = |position: usize| eval::float_value(row.params[position], operands[position]).abs();
    let least_normal = eval::float_value(ty, 1 << eval::float_bits(ty, f64::INFINITY).trailing_zeros());
    // PTX promises nothing of these operands.
    let floor = match row.name.split('.').next() {
        Some("sin" | "cos") if size(0) > 100.0 => return true,
        Some("div") if size(1) > 2f64.powi(126) && row.name.contains("approx") => return true,
        Some("sin" | "cos" | "lg2") => 1.0,
        _ => least_normal,
    };
    let error = if ty.bits() == 16 {
        2e-2
    } else if row.name.starts_with("tanh") {
        1e-3
    } else {
        1e-4
    };
    ours.into_iter().zip(theirs).all(|(ours, theirs)| {
        let (ours, theirs) = (eval::float_value(ty, ours), eval::float_value(ty, theirs));
        // The core's approximations may keep what the hardware flushes.
        let may_flush = row.is_core && (size(0) < least_normal || ours.abs() < least_normal);
        ours == theirs
            || (ours.is_nan() && theirs.is_nan())
            || may_flush
            || (ours - theirs).abs() <= error * theirs.abs().max(floor)
    })
}

fn digest(row: &Row, results: &[u64]) -> String {
    let mix =
        |hash: u64, &bits| (hash.rotate_left(23) ^ without_payloads(row, bits)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    format!("{:08x}", results.iter().fold(1, mix) >> 32)
}

#[test]
fn definitions_give_what_the_hardware_gave() {
    let text = std::fs::read_to_string(project(DIGESTS)).unwrap();
    let recorded = BTreeMap::from_iter(text.lines().filter_map(|line| line.rsplit_once(' ')));
    let exact = functions().filter(|(_, row)| !is_approximate(row) && row.requires.is_met_by(DIGESTED_SM));
    let differs = |&(id, row): &(Intrinsic, &Row)| {
        let results = apply(id, module_of(id), None, &awkward_operands(row, DIGESTED)).unwrap();
        recorded.get(id.name()) != Some(&digest(row, &results).as_str())
    };
    let differing = Vec::from_iter(exact.filter(differs).map(|(id, _)| id));
    assert!(differing.is_empty(), "run these tests on an NVIDIA GPU, with BLESS=1 for a new row: {differing:?}");
}

/// An operation's line of the digests, and the first operands on which its definition differs from the hardware.
fn compare(gpu: &mut Gpu, id: Intrinsic, row: &Row) -> (String, String) {
    let (operands, mut expanded) = (awkward_operands(row, COMPARED), module_of(id));
    intrinsics::expand(&mut expanded, Arithmetic::Strict, |_| false);
    let theirs = apply(id, module_of(id), Some(gpu), &operands).unwrap();
    let line = if is_approximate(row) {
        String::new()
    } else {
        format!("{id:?} {}\n", digest(row, &theirs[..DIGESTED * row.results.len()]))
    };
    let ours = match apply(id, expanded, Some(gpu), &operands) {
        Ok(ours) => ours,
        Err(error) => return (line, format!("{id:?} fails: {error:?}\n")),
    };
    let operands_of = |result: usize| &operands[result / row.results.len() * row.params.len()..][..row.params.len()];
    let differs = |&i: &usize| ours[i] != theirs[i] && !agrees(row, operands_of(i), ours[i], theirs[i]);
    let wrong = Vec::from_iter((0..ours.len()).filter(differs));
    let describe = |&i: &usize| {
        format!("{id:?} {:x?} is {:x}, not {:x} (one of {})\n", operands_of(i), theirs[i], ours[i], wrong.len())
    };
    (line, wrong.iter().take(4).map(describe).collect())
}

/// Needs an NVIDIA GPU, which CI lacks.
#[test]
fn definitions_agree_with_their_instructions() {
    let Ok(gpu) = Gpu::open(GpuKind::Cuda) else { return };
    let rows = Vec::from_iter(functions().filter(|(_, row)| row.requires.is_met_by(gpu.target_options().profile.sm)));
    let compare_all = |rows: &[(Intrinsic, &Row)]| {
        let mut gpu = Gpu::open(GpuKind::Cuda).unwrap();
        Vec::from_iter(rows.iter().map(|&(id, row)| compare(&mut gpu, id, row)))
    };
    // Most of the time is the driver's, which compiles two kernels for each row.
    let (digests, failures): (String, String) = std::thread::scope(|scope| {
        let threads = Vec::from_iter(rows.chunks(48).map(|rows| scope.spawn(move || compare_all(rows))));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).unzip()
    });
    if std::env::var_os("BLESS").is_some() {
        write(project(DIGESTS), digests);
    }
    assert!(failures.is_empty(), "{failures}");
}
