//! The examples in `values.txt`, on the interpreter and on every GPU.

use crate::{apply, common, module_of};
use warpline::ir::{Intrinsic, Type};
use warpline_ir::{eval, intrinsic};

/// A number, or with `0x` its bits.
fn bits(text: &str, ty: Type) -> u64 {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).unwrap(),
        None if ty.is_float() => eval::float_bits(ty, text.parse().unwrap()),
        None => text.parse::<i64>().unwrap() as u64 & ty.mask(),
    }
}

#[test]
fn each_example_holds_on_every_device() {
    let mut gpus = common::gpus();
    for line in include_str!("values.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (name, numbers) = line.split_once(": ").unwrap();
        let (id, (operands, results)) = (Intrinsic::named(name).expect(name), numbers.split_once(" -> ").unwrap());
        let row = intrinsic::row(id);
        let [operands, results] = [(operands, &row.params), (results, &row.results)]
            .map(|(texts, types)| Vec::from_iter(texts.split(", ").zip(types).map(|(text, &ty)| bits(text, ty))));
        let needs_f64 = row.params.iter().chain(&row.results).any(|&ty| ty == Type::F64);
        let able = gpus.iter_mut().filter(|gpu| !needs_f64 || gpu.target_options().profile.f64);
        for gpu in able.map(Some).chain([None]) {
            let device = gpu.as_ref().map_or("the interpreter", |gpu| gpu.name()).to_owned();
            assert_eq!(apply(id, module_of(id), gpu, &operands).as_ref(), Ok(&results), "{line}, on {device}");
        }
    }
}
