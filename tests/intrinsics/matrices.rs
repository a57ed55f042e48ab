//! The matrix instructions and their definitions. `mma` is among the operations of `hardware.rs`.

use crate::common;
use crate::machine::{OWN_WORD, expect};
use warpline::Target;
use warpline::ir::{Builder, Function, Intrinsic, Kernel, Linkage, Module, Type, Value};
use warpline::run::Launch;
use warpline_ir::{eval, intrinsic};

pub fn bits_in(element: &str) -> usize {
    match element {
        "e4m3" | "e5m2" => 8,
        "tf32" => 32,
        _ => element.trim_start_matches(char::is_alphabetic).parse().unwrap(),
    }
}

/// The types of `d`, `a`, `b` and `c` in the name of a product.
pub fn element_types(name: &str) -> [&str; 4] {
    let is_type = |part: &&str| part.ends_with(|last: char| last.is_ascii_digit()) && !part.starts_with('m');
    match name.split('.').filter(is_type).collect::<Vec<_>>()[..] {
        [d, c] => [d, "f16", "f16", c],
        ref all => all.try_into().unwrap(),
    }
}

/// A random element and its bits. Floats are few halves, so that their sums are exact in any order and precision.
pub fn tame_element(element: &str, random: &mut fastrand::Rng) -> (f64, u64) {
    let (number, bits) = (f64::from(random.i8(-4..=4)) / 2.0, bits_in(element) as u32);
    let half = eval::float_bits(Type::F16, number);
    match element {
        "e5m2" => (number, half >> 8),
        "e4m3" => (number, eval::float_bits(Type::F16, number / 256.0) >> 7 & 0x7f | half >> 15 << 7),
        // The hardware ignores the low bits.
        "tf32" if number != 0.0 => (number, eval::float_bits(Type::F32, number) | random.u64(..1 << 13)),
        "tf32" => (number, 0),
        _ if let Some(ty) = Type::from_name(element) => (number, eval::float_bits(ty, number)),
        _ => {
            let near_limit = bits == 32 && random.bool();
            let raw = if near_limit { random.u64((1 << 31) - 99..(1 << 31) + 99) } else { random.u64(..1 << bits) };
            let is_negative = element.starts_with('s') && raw >> (bits - 1) != 0;
            (raw as f64 - if is_negative { 2f64.powi(bits as i32) } else { 0.0 }, raw)
        }
    }
}

/// A matrix in a buffer, and the row of the table that loads or stores it.
struct Matrix {
    access: Intrinsic,
    bits: usize,
    is_row_major: bool,
    stride: usize,
    bytes: Vec<u8>,
}

impl Matrix {
    fn new(action: &str, layout: &str, shape: &str, element: &str, [rows, columns]: [usize; 2], pads: bool) -> Self {
        let (bits, is_row_major) = (bits_in(element), layout == "row");
        let stride = if is_row_major { columns } else { rows };
        // The stride must be a multiple of 16 bytes.
        let pads = pads || stride * bits < 128;
        let stride = if pads { (stride + 1).next_multiple_of(128 / bits) } else { stride };
        let name =
            format!("wmma.{action}.sync.aligned.{layout}.{shape}.{element}{}", if pads { " stride" } else { "" });
        let bytes = vec![0; rows.max(columns) * stride * bits / 8];
        Self { access: Intrinsic::named(&name).expect(&name), bits, is_row_major, stride, bytes }
    }

    fn set(&mut self, row: usize, column: usize, element: u64) {
        let start = self.bits * if self.is_row_major { row * self.stride + column } else { column * self.stride + row };
        (0..self.bits)
            .for_each(|bit| self.bytes[(start + bit) / 8] |= ((element >> bit & 1) as u8) << ((start + bit) % 8));
    }

    fn access(&self, b: &mut Builder, position: usize, registers: &[Value]) -> Vec<Value> {
        let stride = b.int(Type::I32, self.stride as i64);
        let operands = [&[b.arg(position)], registers, &[stride]].concat();
        let access = b.intrinsic(self.access, &operands[..intrinsic::row(self.access).params.len()]);
        b.results(access).collect()
    }
}

/// A kernel that loads, multiplies and stores, its launch, and the product by the textbook.
fn wmma_product(id: Intrinsic, random: &mut fastrand::Rng) -> (Module, Launch, Vec<u8>) {
    let (name, parts) = (id.name(), Vec::from_iter(id.name().split('.').skip_while(|part| *part != "aligned")));
    let (shape, [d_type, a_type, b_type, c_type]) = (parts[3], element_types(name));
    let sides = Vec::from_iter(shape[1..].split(['n', 'k']).map(|side| side.parse::<usize>().unwrap()));
    let (m, n, k) = (sides[0], sides[1], sides[2]);
    let [c_layout, d_layout] = [(); 2].map(|()| ["row", "col"][random.usize(..2)]);
    let mut input = |action, layout, element, sides: [usize; 2]| {
        let mut matrix = Matrix::new(action, layout, shape, element, sides, random.bool());
        let numbers = Vec::from_iter((0..sides[0] * sides[1]).map(|i| {
            let (number, bits) = tame_element(element, random);
            matrix.set(i / sides[1], i % sides[1], bits);
            number
        }));
        (matrix, numbers)
    };
    let (a, a_numbers) = input("load.a", parts[1], a_type, [m, k]);
    let (b, b_numbers) = input("load.b", parts[2], b_type, [k, n]);
    let (c, c_numbers) = input("load.c", c_layout, c_type, [m, n]);
    let mut d = Matrix::new("store.d", d_layout, shape, d_type, [m, n], random.bool());

    let mut module = Module::new();
    let mut function = Function::new(module.intern("apply"), Linkage::External, &[Type::PTR; 4], &[]);
    function.kernel = Some(Kernel::default());
    let (builder, mut launch) = (&mut Builder::define(&mut function), Launch::new("apply", [1; 3], [32, 1, 1]));
    let fragments = [&a, &b, &c].into_iter().enumerate().flat_map(|(i, matrix)| matrix.access(builder, i, &[]));
    let fragments = Vec::from_iter(fragments);
    let product = builder.intrinsic(id, &fragments);
    let product = Vec::from_iter(builder.results(product));
    d.access(builder, 3, &product);
    builder.ret(&[]);
    module.add_function(function);
    [&a, &b, &c, &d].into_iter().for_each(|matrix| _ = launch.push_buffer(matrix.bytes.clone()));

    for (row, column) in (0..m * n).map(|i| (i / n, i % n)) {
        let term = |i: usize| {
            let (x, y) = (a_numbers[row * k + i], b_numbers[i * n + column]);
            if name.contains(".xor") { (x - y).abs() } else { x * y }
        };
        let sum = c_numbers[row * n + column] + (0..k).map(term).sum::<f64>();
        let bits = match Type::from_name(d_type) {
            // Rounding down, what cancels is a negative zero.
            Some(ty) if sum == 0.0 && name.contains(".rm") => eval::float_bits(ty, -0.0),
            Some(ty) => eval::float_bits(ty, sum),
            None if name.contains(".satfinite") => sum as i32 as u64,
            None => sum as i64 as u64,
        };
        d.set(row, column, bits);
    }
    (module, launch, d.bytes)
}

#[test]
fn wmma_multiplies_matrices_of_every_shape_type_and_layout() {
    let (random, mut gpus, mut failures) = (&mut fastrand::Rng::with_seed(1), common::gpus(), Vec::new());
    for (number, id) in intrinsic::with_stem("wmma").filter(|id| id.name().starts_with("wmma.mma")).enumerate() {
        let (module, launch, wanted) = wmma_product(id, random);
        let able = gpus.iter_mut().filter(|gpu| {
            let options = gpu.target_options();
            // A driver takes long over each shader, so those get a sample.
            if options.target == Target::Ptx {
                intrinsic::row(id).requires.is_met_by(options.profile.sm)
            } else {
                number % 17 == 0
            }
        });
        for gpu in able.map(Some).chain([None]) {
            let (mut launch, device) =
                (launch.clone(), gpu.as_ref().map_or("the interpreter", |gpu| gpu.name()).to_owned());
            crate::launch(module.clone(), gpu, &mut launch).unwrap();
            failures.extend((launch.buffers[3] != wanted).then(|| format!("{id:?} on {device}")));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

/// Fills `@tile` so that each 16-bit element holds its own position.
const NUMBERED_TILE: &str = "%even = mul %t, 0x20002\n%mine = ptr_add @tile, %t * 4
%q0 = add %even, 0x10000\n%q1 = add %q0, 0x400040\n%q2 = add %q1, 0x400040\n%q3 = add %q2, 0x400040
store %mine, %q0\nstore %mine + 128, %q1\nstore %mine + 256, %q2\nstore %mine + 384, %q3\nbarrier";

/// Each lane has the address of one of `@tile`'s 16 rows, in an order of its own.
const ROW: &str = "%low = and %t, 15\n%index = xor %low, 5\n%row = ptr_add @tile, %index * 16";

/// Code that scales a row of attention scores counts on this layout, though PTX does not promise it.
#[test]
fn an_accumulator_of_wmma_is_laid_out_as_on_ampere() {
    for (register, (row, column)) in ["a", "b", "c", "d"].into_iter().zip([(0, 0), (8, 0), (0, 8), (8, 8)]) {
        let body = format!(
            "{OWN_WORD}\n{NUMBERED_TILE}
%a, %b, %c, %d = intrinsic \"wmma.load.c.sync.aligned.row.m16n16k16.f16\", @tile\nstore %own, %{register}\nreturn"
        );
        expect(&body, 32, |_| true, |t| 0x10001 * ((row + t / 4) * 16 + column + t % 4 * 2) + 0x10000);
    }
}

#[test]
fn ldmatrix_gives_each_lane_its_part_of_the_rows_that_other_lanes_name() {
    let element = |row: u32, column: u32| 8 * ((8 + row) ^ 5) + column;
    let load = |form: &str| {
        format!(
            "{OWN_WORD}\n{NUMBERED_TILE}\n{ROW}\n%first, %second = intrinsic \"ldmatrix.sync.aligned.m8n8.x2{form}.b16\", %row
store %own, %second\nreturn"
        )
    };
    expect(&load(""), 32, |_| true, |t| element(t / 4, t % 4 * 2) | element(t / 4, t % 4 * 2 + 1) << 16);
    expect(&load(".trans"), 32, |_| true, |t| element(t % 4 * 2, t / 4) | element(t % 4 * 2 + 1, t / 4) << 16);
}

#[test]
fn stmatrix_undoes_ldmatrix() {
    for form in ["", ".trans"] {
        let body = format!(
            "{OWN_WORD}\n{NUMBERED_TILE}\n{ROW}\n%first, %second = intrinsic \"ldmatrix.sync.aligned.m8n8.x2{form}.b16\", %row
barrier\nintrinsic \"stmatrix.sync.aligned.m8n8.x2{form}.b16\", %row, %second, %first\nbarrier
%word: i32 = load %mine\nstore %own, %word\nreturn"
        );
        expect(&body, 32, |_| true, |t| (64 + 2 * t) | (65 + 2 * t) << 16);
    }
}
