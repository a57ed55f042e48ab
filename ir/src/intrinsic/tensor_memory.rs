//! `tcgen05`: the tensor cores of Blackwell's data-centre chips, and the memory that they have to themselves.

use super::Family;
use super::form::{Form, dotted};
use super::row::{DATA_CENTER_BLACKWELL, Rows, for_each, optional, optional_if};
use crate::{Space, Type};

pub const TENSOR_MEMORY: Family = Family {
    stems: &["tcgen05"],
    describe: |rows| {
        management(rows);
        accesses(rows);
        products(rows);
        for row in &mut rows.0 {
            let architectures =
                if row.requires.only_on.is_empty() { DATA_CENTER_BLACKWELL } else { row.requires.only_on };
            row.memory().convergent().only_on(architectures, 86);
        }
    },
};

const WORD: Type = Type::I32;
const TENSOR: Type = Type::ptr(Space::Tensor);
/// How many workgroups work together.
const GROUPS: [u64; 2] = [1, 2];

fn management(rows: &mut Rows) {
    for name in ["tcgen05.fence::before_thread_sync", "tcgen05.fence::after_thread_sync"] {
        rows.add(name, &[], &[]).nvvm(dotted(name));
    }
    for access in ["ld", "st"] {
        rows.add(format!("tcgen05.wait::{access}.sync.aligned"), &[], &[]).nvvm(format!("tcgen05.wait.{access}"));
    }
    for group in GROUPS {
        let mut add = |action: &str, modifiers: &str, nvvm: &str, params: &[Type], operands: &str| {
            let row = rows.add(format!("tcgen05.{action}.cta_group::{group}{modifiers}"), params, &[]);
            row.nvvm(format!("tcgen05.{nvvm}.cg{group}")).operands(operands);
        };
        for (space, shared, modifier) in [(Space::Generic, "", ""), (Space::Shared, ".shared", ".shared::cta")] {
            let pointer = Type::ptr(space);
            add(
                "alloc",
                &format!(".sync.aligned{modifier}.b32"),
                &format!("alloc{shared}"),
                &[pointer, WORD],
                "[$0], $1",
            );
            let arrival = format!(".mbarrier::arrive::one{}", modifier.replace("cta", "cluster"));
            add("commit", &format!("{arrival}.b64"), &format!("commit{shared}"), &[pointer], "[$0]");
            add(
                "commit",
                &format!("{arrival}.multicast::cluster.b64"),
                &format!("commit.mc{shared}"),
                &[pointer, Type::I16],
                "[$0], $1",
            );
        }
        add("dealloc", ".sync.aligned.b32", "dealloc", &[TENSOR, WORD], "$0, $1");
        add("relinquish_alloc_permit", ".sync.aligned", "relinq.alloc.permit", &[], "");
        add("shift", ".down", "shift.down", &[TENSOR], "[$0]");
        for_each! {
            shape in ["4x256b", "128x256b", "128x128b", "64x128b.warpx2::02_13", "64x128b.warpx2::01_23", "32x128b.warpx4"],
            source in ["", ".b6x16_p32", ".b4x16_p64"] => {
                let modifiers = format!(".{shape}{}{source}", if source.is_empty() { "" } else { ".b8x16" });
                let nvvm = format!("cp.{}{source}", shape.replace('.', "_").replace("::", "_"));
                add("cp", &modifiers, &nvvm, &[TENSOR, Type::I64], "[$0], $1");
            }
        }
    }
}

fn accesses(rows: &mut Rows) {
    for_each! {
        (shape, each) in [("16x64b", 1), ("32x32b", 1), ("16x32bx2", 1), ("16x128b", 2), ("16x256b", 4)],
        repeats in (0..8).map(|power| 1 << power).filter(|repeats| repeats * each <= 128),
        (action, packing) in [("ld", ".pack::16b"), ("st", ".unpack::16b")],
        (packs, pack) in optional(packing) => {
            let (mut form, results) = Form::yielding(WORD, if action == "ld" { repeats * each } else { 0 });
            let mut operands = Vec::from_iter((action == "ld").then_some(results));
            operands.push(form.address(Space::Tensor));
            operands.extend((shape == "16x32bx2").then(|| form.constant(Type::I64, 0..=0xffff)));
            operands.extend((action == "st").then(|| form.vector(WORD, repeats * each)));
            form.selector(packs);
            let name = format!("tcgen05.{action}.sync.aligned.{shape}.x{repeats}{pack}.b32");
            form.add(rows, name, format!("tcgen05.{action}.{shape}.x{repeats}"), operands.join(", "));
        }
    }
}

/// The operands that every product starts with, in PTX's order but for the last: whether to add to the accumulator.
fn product_operands(form: &mut Form, source: &str, is_sparse: bool) -> (String, String) {
    let accumulator = form.address(Space::Tensor);
    let a = if source == "tensor" { form.address(Space::Tensor) } else { form.scalar(Type::I64) };
    let (b, descriptor, accumulates) = (form.scalar(Type::I64), form.scalar(WORD), form.scalar(Type::I1));
    let metadata = if is_sparse { format!(", {}", form.address(Space::Tensor)) } else { String::new() };
    (format!("{accumulator}, {a}, {b}{metadata}, {descriptor}"), accumulates)
}

fn products(rows: &mut Rows) {
    const WITH_INTEGERS: &[u32] = &[100, 101, 110];
    let kinds = || (0u64..).zip(["f16", "tf32", "f8f6f4", "i8"]);
    let scaled_kinds = [
        ("mxf8f6f4", ""),
        ("mxf8f6f4", ".block32"),
        ("mxf4", ""),
        ("mxf4", ".block32"),
        ("mxf4nvf4", ".block16"),
        ("mxf4nvf4", ".block32"),
    ];
    for_each! {
        (is_sparse, sp) in optional(".sp"),
        source in ["shared", "tensor"],
        (collection, collector) in (0u64..).zip(["discard", "lastuse", "fill", "use"]) => {
            for_each! {
                (number, kind) in kinds(),
                group in GROUPS,
                (is_scaled, scale) in optional_if(number < 2, ".scale_d"),
                (has_mask, mask) in optional(".disable_output_lane"),
                (_, shift) in optional_if(source == "tensor" && collection < 2, ".ashift") => {
                    let mut form = Form::default();
                    let (first, accumulates) = product_operands(&mut form, source, is_sparse);
                    let factor = if is_scaled { format!(", {}", form.constant(Type::I64, 0..=15)) } else { String::new() };
                    let lanes = if has_mask { format!(", {}", form.vector(WORD, 4 * group as usize)) } else { String::new() };
                    form.selector(number);
                    // A mask's length goes with the group, so that is in its intrinsic's name.
                    let named_group = if has_mask { format!(".cg{group}") } else { String::new() };
                    if !has_mask {
                        form.selector(group);
                    }
                    form.selector(collection);
                    let variant = format!(" {source}{scale}{mask}");
                    let name = format!("tcgen05.mma{sp}.cta_group::{group}.kind::{kind}{shift}.collector::a::{collector}{variant}");
                    let nvvm = format!("tcgen05.mma{sp}.{source}{scale}{mask}{named_group}{shift}");
                    let row = form.add(rows, name, nvvm, format!("{first}{lanes}, {accumulates}{factor}"));
                    row.requires.only_on = if is_scaled { &[100, 103] } else if kind == "i8" { WITH_INTEGERS } else { &[] };
                }
            }
            for_each! { (kind, block) in scaled_kinds, group in GROUPS => {
                let mut form = Form::default();
                let (first, accumulates) = product_operands(&mut form, source, is_sparse);
                let operands = format!("{first}, {}, {}, {accumulates}", form.address(Space::Tensor), form.address(Space::Tensor));
                form.selector(group);
                form.selector(collection);
                let name = format!("tcgen05.mma{sp}.cta_group::{group}.kind::{kind}.block_scale{block}.collector::a::{collector} {source}");
                let nvvm = format!("tcgen05.mma{sp}.{source}.{kind}.block_scale{block}");
                form.add(rows, name, nvvm, operands).since(100, 88);
            }}
            // Weight-stationary: it is B that is collected, in one of four buffers.
            for_each! { (number, kind) in kinds(), buffer in 0..4u64, (has_mask, mask) in optional(".zero_col_mask") => {
                let mut form = Form::default();
                let (first, accumulates) = product_operands(&mut form, source, is_sparse);
                let columns = if has_mask { form.optional(true, Type::I64) } else { String::new() };
                [number, buffer, collection].into_iter().for_each(|value| form.selector(value));
                let name = format!("tcgen05.mma.ws{sp}.cta_group::1.kind::{kind}.collector::b{buffer}::{collector} {source}{mask}");
                let row = form.add(rows, name, format!("tcgen05.mma.ws{sp}.{source}{mask}"), format!("{first}, {accumulates}{columns}"));
                row.requires.only_on = if kind == "i8" { WITH_INTEGERS } else { &[] };
            }}
        }
    }
}
