//! What a warp does with matrices: `wmma`, `mma`, `ldmatrix` and `stmatrix`. A fragment is a list of registers.

use super::Family;
use super::form::Form;
use super::fragments::{self, Matrix, Shape, register, registers};
use super::row::{MatrixOp, Row, Rows, for_each, optional};
use crate::{MatrixType, MatrixUse, Space, Type};

pub const WMMA: Family = Family { stems: &["wmma"], describe: wmma };
pub const MMA: Family = Family { stems: &["mma"], describe: mma };
pub const MOVES: Family = Family { stems: &["ldmatrix", "stmatrix", "movmatrix"], describe: moves };

const LAYOUTS: [&str; 2] = ["row", "col"];
/// Where a matrix may be: its space, and PTX's modifier for that.
const SPACES: [(Space, &str); 3] = [(Space::Generic, ""), (Space::Shared, ".shared"), (Space::Global, ".global")];
/// The architectures whose `mma` has the 4- and 6-bit formats and scale factors.
const CONSUMER_BLACKWELL: &[u32] = &[120, 121];
const FP8: [&str; 2] = ["e4m3", "e5m2"];
const TINY: [&str; 5] = ["e4m3", "e5m2", "e3m2", "e2m3", "e2m1"];

impl std::fmt::Display for Shape {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "m{}n{}k{}", self.m, self.n, self.k)
    }
}

const fn shape(m: usize, n: usize, k: usize) -> Shape {
    Shape { m, n, k }
}

/// Raises a row's requirement to that of its inputs' type.
fn needs<'r>(row: &'r mut Row, element: &str) -> &'r mut Row {
    row.convergent().since_if(matches!(element, "s8" | "u8" | "s32" | "s4" | "u4" | "b1"), 75, 65).since_if(
        matches!(element, "bf16" | "tf32" | "f64"),
        80,
        70,
    )
}

fn wmma(rows: &mut Rows) {
    const ORDINARY: &[Shape] = &[shape(16, 16, 16), shape(32, 8, 16), shape(8, 32, 16)];
    // The shapes, the inputs' types and the accumulator's.
    let kinds: [(&[Shape], &[&str], &[&str]); 7] = [
        (ORDINARY, &["f16"], &["f16", "f32"]),
        (ORDINARY, &["bf16"], &["f32"]),
        (ORDINARY, &["s8", "u8"], &["s32"]),
        (&[shape(16, 16, 8)], &["tf32"], &["f32"]),
        (&[shape(8, 8, 4)], &["f64"], &["f64"]),
        (&[shape(8, 8, 32)], &["s4", "u4"], &["s32"]),
        (&[shape(8, 8, 128)], &["b1"], &["s32"]),
    ];
    for_each! {
        (shapes, inputs, accumulators) in kinds,
        &shape in shapes,
        &input in inputs => {
            // A fragment of f16 always has as many registers as the largest needs.
            let [a, b] = [shape.m, shape.n].map(|side| if input == "f16" { 8 } else { registers(input, side * shape.k) });
            let count = |accumulator| registers(accumulator, shape.m * shape.n);
            let (a_layouts, b_layouts) = if shape.k >= 32 { LAYOUTS.split_at(1) } else { (&LAYOUTS[..], &LAYOUTS[..]) };
            wmma_accesses(rows, "load.a", shape, (input, a), a_layouts, input);
            wmma_accesses(rows, "load.b", shape, (input, b), b_layouts, input);
            for_each! {
                &accumulator in accumulators.iter().filter(|_| !matches!(input, "bf16" | "u8" | "u4")),
                action in ["load.c", "store.d"] => {
                    wmma_accesses(rows, action, shape, (accumulator, count(accumulator)), &LAYOUTS, input);
                }
            }
            let variants: &[&str] = match input {
                "f64" => &["", ".rn", ".rz", ".rm", ".rp"],
                "b1" => &[".xor.popc", ".and.popc"],
                "s8" | "u8" | "s4" | "u4" => &["", ".satfinite"],
                _ => &[""],
            };
            for_each! { a_layout in a_layouts, b_layout in b_layouts, &d in accumulators, &c in accumulators, variant in variants => {
                let (mut form, results) = Form::yielding(register(d), count(d));
                let operands = [results, form.list(register(input), a), form.list(register(input), b), form.list(register(c), count(c))];
                let [logic, rounding, satfinite] = ["b1", "f64", ""].map(|only| {
                    if input == only || (only.is_empty() && *variant == ".satfinite") { variant } else { "" }
                });
                let (types, nvvm_types) = match input {
                    "f16" => (format!("{d}.{c}"), format!("{d}.{c}")),
                    _ => (format!("{d}.{input}.{input}.{c}"), input.into()),
                };
                let name = format!("wmma.mma{logic}.sync.aligned.{a_layout}.{b_layout}.{shape}{rounding}.{types}{satfinite}");
                let nvvm = format!("wmma.{shape}.mma{logic}.{a_layout}.{b_layout}{rounding}.{nvvm_types}{satfinite}");
                let product = fragments::Product { shape, types: [d, input, input, c], variant };
                needs(form.add(rows, name, nvvm, operands.join(", ")), input)
                    .since_if(logic == ".and.popc", 80, 71)
                    .opaque()
                    .define_all(move |_, x| product.define(x, (input == "f16").then_some(a)))
                    .matrix = cooperative(shape, 'c', d).filter(|_| input == "f16" && c == d).map(MatrixOp::Product);
            }}
        }
    }
}

/// The type of operand `a`, `b` or another, if every device with cooperative matrices has it.
fn cooperative(shape: Shape, operand: char, element: &str) -> Option<MatrixType> {
    let role = match operand {
        'a' => MatrixUse::A,
        'b' => MatrixUse::B,
        _ => MatrixUse::Sum,
    };
    let fits = [shape.m, shape.n, shape.k] == [16; 3] && matches!(element, "f16" | "f32");
    fits.then_some(MatrixType { role, is_f32: element == "f32" })
}

fn wmma_accesses(
    rows: &mut Rows,
    action: &str,
    shape: Shape,
    (element, count): (&'static str, usize),
    layouts: &[&str],
    input: &str,
) {
    for_each! {
        layout in layouts,
        (space, modifier) in SPACES,
        (has_stride, stride) in optional(".stride") => {
            let is_store = action.starts_with("store");
            let (mut form, results) = Form::yielding(register(element), if is_store { 0 } else { count });
            let address = form.address(space);
            let mut operands = if is_store { vec![address, form.list(register(element), count)] } else { vec![results, address] };
            operands.extend(has_stride.then(|| form.scalar(Type::I32)));
            let name = format!("wmma.{action}.sync.aligned.{layout}.{shape}{modifier}.{element}{}", stride.replace('.', " "));
            let nvvm = format!("wmma.{shape}.{action}.{layout}{stride}.{element}");
            let row = needs(form.add(rows, name, nvvm, operands.join(", ")), input).opaque();
            let operand = action.chars().next_back().unwrap_or_default();
            let matrix = Matrix { shape, operand, element, is_row_major: *layout == "row" };
            let access = if is_store { MatrixOp::Store } else { MatrixOp::Load };
            row.matrix = cooperative(shape, operand, element).map(|ty| access(ty, matrix.is_row_major));
            if is_store {
                row.memory().define_effect(move |_, x| matrix.store(x[0], x.get(count + 1).copied(), &x[1..=count]))
            } else {
                row.reads().define_all(move |_, x| matrix.load(x[0], x.get(1).copied(), count))
            };
        }
    }
}

/// One `mma`.
#[derive(Clone, Copy)]
struct Product {
    shape: Shape,
    /// The types of the result, of A, of B and of the accumulator.
    types: [&'static str; 4],
    layouts: &'static str,
    /// For a sparse A, how PTX spells that.
    sparsity: &'static str,
    /// `.satfinite` or a `.kind`, and what follows the types.
    before: &'static str,
    after: &'static str,
}

impl Product {
    fn add(self, rows: &mut Rows) -> &mut Row {
        let Self { shape, types: [d, a, b, c], layouts, sparsity, before, after } = self;
        // The oldest shape is four products by eight threads each, and 4-bit floats are packed only if scaled.
        let density = if (a, shape.m) == ("f16", 8) { 4 } else { 1 };
        let input = if before.contains("mxf4") { "s4" } else { a };
        let (mut form, results) = Form::yielding(register(d), registers(d, density * shape.m * shape.n));
        let kept = if sparsity.is_empty() { shape.k } else { shape.k / 2 };
        let sizes = [(input, shape.m * kept), (input, shape.k * shape.n), (c, shape.m * shape.n)];
        let mut operands = vec![results];
        operands.extend(sizes.map(|(element, size)| form.list(register(element), registers(element, density * size))));
        if !sparsity.is_empty() {
            // Which threads of a group of four hold the metadata.
            let choices = match (registers(input, shape.m * kept), a) {
                (2, "f16" | "bf16" | "tf32") => 4,
                (2, _) | (_, "f16" | "bf16" | "tf32") => 2,
                _ => 1,
            };
            operands.extend([form.scalar(Type::I32), form.constant(Type::I32, 0..=choices - 1)]);
        }
        let is_scaled = before.contains("block_scale");
        for _ in 0..if is_scaled { 2 } else { 0 } {
            operands.extend([form.scalar(Type::I32), form.list(Type::I16, 2)]);
        }
        let all_types = self.types.join(".");
        let nvvm_types = match a {
            "f16" => format!("{d}.{c}"),
            _ if a.starts_with('e') => all_types.clone(),
            _ if a == b => a.into(),
            _ => format!("{a}.{b}"),
        };
        let (sp, kind) = (super::form::dotted(sparsity), before.replace("::", "."));
        let nvvm = match is_scaled {
            true => {
                let kind = kind.replace(".kind", "").replace(".block_scale", "").replace("_vec", "").to_lowercase();
                format!("mma{sp}.block.scale.{shape}.{layouts}{kind}.{nvvm_types}{after}")
            }
            false => format!("mma{sp}{after}.{shape}.{layouts}{kind}.{nvvm_types}"),
        };
        let name = format!("mma{sparsity}.sync.aligned.{shape}.{layouts}{before}.{all_types}{after}");
        let row = form.add(rows, name, nvvm, operands.join(", "));
        let product =
            fragments::Product { shape, types: self.types, variant: if after.is_empty() { before } else { after } };
        if density > 1 {
            let across_lanes = [layouts.starts_with("col"), layouts.ends_with("row")];
            row.define_all(move |_, x| product.define_in_quad_pairs(x, across_lanes));
        } else if sparsity.is_empty() && !before.contains("kind") {
            row.define_all(move |_, x| product.define(x, None));
        }
        needs(row, a)
            .since_if(shape.m == 16, if (a, shape.k) == ("f16", 8) { 75 } else { 80 }, 71)
            .since_if(after == ".and.popc", 80, 71)
            .since_if(a.starts_with('e'), 89, if d == "f16" || shape.k == 16 { 87 } else { 84 })
            .since_if(sparsity.contains("ordered"), 80, 85)
    }
}

fn mma(rows: &mut Rows) {
    let plain = |shape, types| Product { shape, types, layouts: "row.col", sparsity: "", before: "", after: "" };
    for_each! { layouts in ["row.row", "row.col", "col.row", "col.col"], (d, c) in [("f16", "f16"), ("f32", "f16"), ("f32", "f32")] => {
        Product { layouts, ..plain(shape(8, 8, 4), [d, "f16", "f16", c]) }.add(rows);
    }}
    for shape in [shape(8, 8, 4), shape(16, 8, 4), shape(16, 8, 8), shape(16, 8, 16)] {
        plain(shape, ["f64"; 4]).add(rows).since_if(shape.m == 16, 90, 78);
    }
    for_each! { shape in [shape(8, 8, 128), shape(16, 8, 128), shape(16, 8, 256)], after in [".xor.popc", ".and.popc"] => {
        Product { after, ..plain(shape, ["s32", "b1", "b1", "s32"]) }.add(rows);
    }}
    for sparsity in ["", ".sp", ".sp::ordered_metadata"] {
        let (is_dense, has_kinds) = (sparsity.is_empty(), sparsity != ".sp");
        // A sparse product is twice as deep.
        let product = |k, types| Product { sparsity, ..plain(shape(16, 8, if is_dense { k } else { 2 * k }), types) };
        for_each! { (input, sum, k) in [("f16", "f16", 8), ("f16", "f32", 8), ("bf16", "f32", 8), ("tf32", "f32", 4)], k in [k, 2 * k] => {
            product(k, [sum, input, input, sum]).add(rows);
        }}
        for_each! { (inputs, k) in [(["s8", "u8"], 16), (["s4", "u4"], 32)], a in inputs, b in inputs, (_, before) in optional(".satfinite") => {
            let types = ["s32", a, b, "s32"];
            let small = is_dense.then(|| plain(shape(8, 8, k), types));
            for product in small.into_iter().chain([k, 2 * k].map(|k| product(k, types))) {
                Product { before, ..product }.add(rows);
            }
        }}
        for_each! { a in FP8, b in FP8, k in [16, 32], sum in ["f32", "f16"] => {
            if is_dense || (k, sum) == (32, "f32") {
                product(k, [sum, a, b, sum]).add(rows);
            }
        }}
        for_each! { a in TINY.into_iter().filter(|_| has_kinds), b in TINY => {
            let kinds = [
                ("f16", ".kind::f8f6f4", ""),
                ("f32", ".kind::f8f6f4", ""),
                ("f32", ".kind::mxf8f6f4.block_scale", ".ue8m0"),
                ("f32", ".kind::mxf8f6f4.block_scale.scale_vec::1X", ".ue8m0"),
            ];
            for (sum, before, after) in kinds {
                Product { before, after, ..product(32, [sum, a, b, sum]) }.add(rows).only_on(CONSUMER_BLACKWELL, 87);
            }
        }}
        let packed_kinds = [
            (".kind::mxf4.block_scale", ".ue8m0"),
            (".kind::mxf4.block_scale.scale_vec::2X", ".ue8m0"),
            (".kind::mxf4nvf4.block_scale.scale_vec::2X", ".ue8m0"),
            (".kind::mxf4nvf4.block_scale.scale_vec::4X", ".ue4m3"),
        ];
        for (before, after) in packed_kinds.into_iter().filter(|_| has_kinds) {
            Product { before, after, ..product(64, ["f32", "e2m1", "e2m1", "f32"]) }
                .add(rows)
                .only_on(CONSUMER_BLACKWELL, 87);
        }
    }
}

fn moves(rows: &mut Rows) {
    type Words = &'static [&'static str];
    const PADDED: Words = &["b8x16.b4x16_p64", "b8x16.b6x16_p32"];
    // The instruction, its shape and types, the registers of one matrix, and whether it is transposed.
    let kinds: [(&str, &str, Words, usize, Words); 6] = [
        ("ldmatrix", "m8n8", &["b16"], 1, &["", ".trans"]),
        ("ldmatrix", "m16n16", &["b8"], 2, &[".trans"]),
        ("ldmatrix", "m16n16", PADDED, 2, &[".trans"]),
        ("ldmatrix", "m8n16", PADDED, 1, &[""]),
        ("stmatrix", "m8n8", &["b16"], 1, &["", ".trans"]),
        ("stmatrix", "m16n8", &["b8"], 1, &[".trans"]),
    ];
    for_each! {
        (action, shape, types, each, orders) in kinds,
        ty in types,
        trans in orders,
        matrices in [1, 2, 4].into_iter().filter(|matrices| matrices * each <= 4),
        (space, modifier) in SPACES.into_iter().take(2) => {
            let (is_store, count) = (action == "stmatrix", matrices * each);
            let (mut form, results) = Form::yielding(Type::I32, if is_store { 0 } else { count });
            let address = form.address(space);
            let operands = if is_store { format!("{address}, {}", form.list(Type::I32, count)) } else { format!("{results}, {address}") };
            let stem = format!("{action}.sync.aligned.{shape}.x{matrices}{trans}");
            let row = form.add(rows, format!("{stem}{modifier}.{ty}"), format!("{stem}.{ty}"), operands).convergent().since(75, 65);
            let row = if is_store { row.memory().since(90, 78) } else { row.reads() };
            let transposes = !trans.is_empty();
            match (shape, is_store) {
                ("m8n8", false) => row.define_all(move |_, x| fragments::load_tiles(x[0], count, transposes)),
                ("m8n8", true) => row.define_effect(move |_, x| fragments::store_tiles(x[0], &x[1..], transposes)),
                _ => row.only_on(super::row::BLACKWELL, 86),
            };
        }
    }
    rows.add("movmatrix.sync.aligned.m8n8.trans.b16", &[Type::I32], &[Type::I32])
        .convergent()
        .since(75, 78)
        .define(|x| fragments::transposed(x[0]));
}
