//! Measuring each function's error on a device.

use crate::Device;
use crate::reference::{FUNCTIONS, Function, Reference};
use std::f64::consts::FRAC_PI_2;
use warpline_ir::{Type, eval};

/// Inputs that are tried with every function, and with both signs.
fn special_inputs(ty: Type) -> Vec<f64> {
    let infinity = eval::float_bits(ty, f64::INFINITY);
    let least_normal = infinity & infinity.wrapping_neg();
    let ends = [0, 1, least_normal - 1, least_normal, infinity - 1, infinity].map(|bits| eval::float_value(ty, bits));
    // The last two are the `f32` and the `f64` that are nearest to a multiple of π/2.
    let others = [
        f64::NAN,
        0.5,
        1.0,
        1.5,
        2.0,
        3.0,
        8.0,
        1e-30,
        libm::ldexp(16367173.0, 72),
        libm::ldexp(6381956970095103.0, 797),
    ];
    ends.into_iter().chain(others).flat_map(|x| [x, -x]).collect()
}

fn random_input(random: &mut fastrand::Rng, ty: Type, (low, high): (f64, f64)) -> f64 {
    let inside = low + (high - low) * random.f64();
    let shrunk = inside * libm::exp2(-12.0 * random.f64());
    let nearby = |centre: f64, random: &mut fastrand::Rng| {
        centre + (random.f64() - 0.5) * libm::exp2(-f64::from(ty.bits()) * random.f64())
    };
    match random.u32(..10) {
        0 | 1 => eval::float_value(ty, random.u64(..) & ty.mask()),
        2 | 3 => inside,
        4 => nearby(shrunk.round(), random),
        5 => (shrunk * 2.0).round() / 2.0,
        6 => shrunk.round() * FRAC_PI_2,
        _ => shrunk,
    }
}

fn inputs(function: &Function, ty: Type, count: usize) -> Vec<[f64; 2]> {
    let special = special_inputs(ty);
    let is_unary = matches!(function.reference, Reference::Unary(_) | Reference::OfOrder(..));
    let seconds = if is_unary { &special[..1] } else { &special };
    let mut all: Vec<_> = special.iter().flat_map(|&x| seconds.iter().map(move |&y| [x, y])).collect();
    let mut random = fastrand::Rng::with_seed(1);
    all.extend((0..count).map(|_| {
        let [x, y] = [(); 2].map(|()| random_input(&mut random, ty, function.focus));
        // A power is hardest where its result is near the end of the range.
        let steep = (random.f64() - 0.5) * if ty == Type::F32 { 256.0 } else { 2048.0 } / x.log2();
        [x, if function.name == "pow" && random.bool() { steep } else { y }]
    }));
    all.into_iter().map(|pair| pair.map(|x| nearest(ty, x))).collect()
}

fn nearest(ty: Type, x: f64) -> f64 {
    eval::float_value(ty, eval::float_bits(ty, x))
}

fn is_subnormal(ty: Type, x: f64) -> bool {
    if ty == Type::F32 { (x as f32).is_subnormal() } else { x.is_subnormal() }
}

/// How many floats apart; far, if only one is NaN or they are zeros of different signs.
fn distance(ty: Type, got: f64, wanted: f64) -> u64 {
    if got.is_nan() || wanted.is_nan() || got.is_sign_negative() != wanted.is_sign_negative() {
        return if got.is_nan() && wanted.is_nan() { 0 } else { u64::MAX };
    }
    eval::float_bits(ty, got).abs_diff(eval::float_bits(ty, wanted))
}

/// The largest error, and a description of where it is.
fn measure(device: &mut Device, function: &Function, ty: Type, count: usize) -> (u64, String) {
    let name = format!("__nv_{}{}", function.name, if ty == Type::F32 { "f" } else { "" });
    let (params, args) = match function.reference {
        Reference::Unary(_) => (format!("{ty}"), "%x".into()),
        Reference::Binary(_) => (format!("{ty}, {ty}"), "%x, %y".into()),
        Reference::WithInt(_) => (format!("{ty}, i32"), "%x, %n".into()),
        Reference::OfOrder(order, _) => (format!("i32, {ty}"), format!("{order}, %x")),
        Reference::OfVector(count, _) => {
            (vec![ty.to_string(); count].join(", "), ["%x", "%y", "%x", "%y"][..count].join(", "))
        }
    };
    let inputs = inputs(function, ty, count);
    let code = format!("%n: i32 = fptosi_sat %y\n%r = call @{name}({args})\nstore %out, %r");
    let bits: Vec<_> = inputs.iter().map(|pair| pair.map(|x| eval::float_bits(ty, x))).collect();
    let results = device.map(&format!("declare func @{name}({params}) -> {ty}"), &code, ty, &bits);
    let errors = inputs.iter().zip(results).filter_map(|(&[x, y], [got, _])| {
        let got = eval::float_value(ty, got);
        let wanted = match function.reference {
            Reference::Unary(reference) => reference(x),
            Reference::Binary(reference) => reference(x, y),
            Reference::WithInt(reference) => reference(x, y as i32),
            Reference::OfOrder(order, reference) => reference(order, x),
            Reference::OfVector(count, reference) => reference(&[x, y, x, y][..count]),
        };
        let wanted = nearest(ty, wanted);
        let is_flushed = [x, y, wanted].into_iter().any(|x| is_subnormal(ty, x)) || (got == 0.0 && wanted == 0.0);
        let error = match function.absolute_scale(x, wanted) {
            Some(scale) => distance(ty, scale + (got - wanted).abs(), scale),
            None => distance(ty, got, wanted),
        };
        (device.is_strict(ty) || !is_flushed).then_some((error, x, y, got, wanted))
    });
    let (error, x, y, got, wanted) = errors.max_by_key(|&(error, ..)| error).expect("there are inputs");
    (error, format!("{name}({x:e}, {y:e}) is {got:e}, not {wanted:e}: {error} units"))
}

/// Prints each function's largest error for `f32` and `f64`, and fails if one is over its bound.
pub fn check(device: &mut Device) {
    let count = std::env::var("MATH_SAMPLES").map_or(1500, |count| count.parse().expect("MATH_SAMPLES is a number"));
    let mut failures = Vec::new();
    let only = std::env::var("MATH_ONLY").ok();
    let is_chosen = |name| only.as_ref().is_none_or(|only| only.split(',').any(|chosen| chosen == name));
    for function in FUNCTIONS.iter().filter(|function| is_chosen(function.name)) {
        let mut row = format!("{:8} {:14}", device.name, function.name);
        for ty in [Type::F32, Type::F64] {
            let (error, place) = measure(device, function, ty, count);
            row += &format!(" {ty} {error}");
            if error > function.bounds[usize::from(!device.is_strict(ty))] {
                failures.push(place);
            }
        }
        println!("{row}");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
