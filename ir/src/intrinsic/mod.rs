//! The table of GPU operations: every operation that is not a core opcode is one [`Row`] of it.
//!
//! A row gives an operation's name, signature and effects, its NVVM name and PTX spelling, the hardware that it needs,
//! and, where one can exist, a portable definition. PTX prints the spelling. The interpreter, the other targets and
//! older NVIDIA hardware get the definition.
//!
//! Each file here describes a family of rows with plain loops. A family is generated when it is first asked for, so a
//! program pays only for those that it uses.

mod arithmetic;
mod atomics;
mod barriers;
mod bits;
mod clusters;
mod conversions;
mod copies;
pub mod flush;
mod form;
mod fragments;
mod matrices;
mod memory_barrier;
mod number;
mod registers;
mod row;
mod scalars;
pub mod softfloat;
mod tensor_memory;
mod textures;
mod warps;

pub use arithmetic::stem_of;
pub use atomics::wide_atomic;
pub use registers::grid_register;
pub use row::{Constant, MatrixOp, Nvvm, Primitive, Requirement, Row};

use crate::formula::Arithmetic;
use crate::wide::Limbs;
use crate::{Builder, Flags, Op, Value};
use row::Rows;
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::OnceLock;

/// Rows that are generated together.
struct Family {
    /// The first words of its rows' names and NVVM names, by which a name finds it.
    stems: &'static [&'static str],
    describe: fn(&mut Rows),
}

/// Without the cargo feature `intrinsics`, only those that the math library and the PTX back end use themselves.
const FAMILIES: &[Family] = if cfg!(feature = "intrinsics") {
    ALL_FAMILIES
} else {
    &[arithmetic::ROUNDED, arithmetic::EXACT, arithmetic::APPROXIMATE, conversions::CONVERSIONS, registers::REGISTERS]
};

const ALL_FAMILIES: &[Family] = &[
    arithmetic::ROUNDED,
    arithmetic::EXACT,
    arithmetic::APPROXIMATE,
    atomics::WIDE_ATOMICS,
    barriers::BARRIERS,
    bits::INTEGERS,
    bits::BIT_FIELDS,
    clusters::MEMORY_BARRIERS,
    clusters::CLUSTERS,
    conversions::CONVERSIONS,
    copies::COPIES,
    copies::CACHES,
    matrices::WMMA,
    matrices::MMA,
    matrices::MOVES,
    registers::REGISTERS,
    scalars::SCALARS,
    scalars::COMPARISONS,
    scalars::VIDEO,
    tensor_memory::TENSOR_MEMORY,
    textures::TEXTURES,
    textures::SURFACES,
    warps::WARPS,
];

/// A family's rows, and how to find them.
struct Generated {
    rows: &'static [Row],
    by_name: FxHashMap<&'static str, u16>,
    by_nvvm_name: FxHashMap<&'static str, Vec<(u16, &'static Nvvm)>>,
}

fn generated(family: usize) -> &'static Generated {
    static GENERATED: [OnceLock<Generated>; FAMILIES.len()] = [const { OnceLock::new() }; FAMILIES.len()];
    GENERATED[family].get_or_init(|| {
        let mut rows = Rows::default();
        (FAMILIES[family].describe)(&mut rows);
        let mut generated =
            Generated { rows: rows.0.leak(), by_name: FxHashMap::default(), by_nvvm_name: FxHashMap::default() };
        for (index, row) in (0..).zip(generated.rows) {
            generated.by_name.insert(&row.name, index);
            for nvvm in &row.nvvm {
                generated.by_nvvm_name.entry(&nvvm.name).or_default().push((index, nvvm));
            }
        }
        generated
    })
}

/// The families that may have a row of this name.
fn families_of(name: &str) -> impl Iterator<Item = usize> {
    let stem = &name[..name.bytes().position(|byte| matches!(byte, b'.' | b' ')).unwrap_or(name.len())];
    (0..FAMILIES.len()).filter(move |&family| FAMILIES[family].stems.contains(&stem))
}

/// A GPU operation beyond the core opcodes, for [`Builder::intrinsic`](crate::Builder::intrinsic). The IR reference
/// lists them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    family: u16,
    index: u16,
}

impl Intrinsic {
    /// The operation with this name, which is PTX's where PTX has one: `add.rz.f32`, `prmt.b32`, `%clock`.
    pub fn named(name: &str) -> Option<Self> {
        families_of(name)
            .find_map(|family| Some(Self { family: family as u16, index: *generated(family).by_name.get(name)? }))
    }

    /// Its name in the text form.
    pub fn name(self) -> &'static str {
        &row(self).name
    }
}

impl fmt::Debug for Intrinsic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// All that is known of an operation.
pub fn row(intrinsic: Intrinsic) -> &'static Row {
    &generated(intrinsic.family.into()).rows[usize::from(intrinsic.index)]
}

fn rows_of(family: usize) -> impl Iterator<Item = Intrinsic> {
    (0..generated(family).rows.len()).map(move |index| Intrinsic { family: family as u16, index: index as u16 })
}

/// Every operation.
pub fn all() -> impl Iterator<Item = Intrinsic> {
    (0..FAMILIES.len()).flat_map(rows_of)
}

/// The operations of each family that has names which start with this word.
pub fn with_stem(stem: &str) -> impl Iterator<Item = Intrinsic> {
    families_of(stem).flat_map(rows_of)
}

/// Writes an operation as a reader should, at the end of a builder's block: as core opcodes if they say it as well.
pub fn emit(b: &mut Builder, id: Intrinsic, operands: &[Value]) -> Limbs {
    let first = b.num_values();
    let expanded = if row(id).is_core { row(id).expand(b, Arithmetic::Strict, operands) } else { None };
    // The operation states its rounding and its subnormals, so no option may change them.
    for value in b.values_from(first) {
        let inst = &mut b[value];
        if (Flags::taken_by(inst.op).contains(Flags::FTZ) || matches!(inst.op, Op::FNeg | Op::FAbs))
            && !inst.flags.contains(Flags::CONTRACT)
        {
            inst.flags |= Flags::EXACT;
        }
    }
    expanded.unwrap_or_else(|| {
        let value = b.intrinsic(id, operands);
        b.results(value).collect()
    })
}

/// The operations that a call of `llvm.nvvm.NAME` may stand for. Its arguments choose between them.
pub fn for_nvvm(name: &str) -> impl Iterator<Item = (Intrinsic, &'static Nvvm)> {
    families_of(name).flat_map(move |family| {
        let found = generated(family).by_nvvm_name.get(name).into_iter().flatten();
        found.map(move |&(index, nvvm)| (Intrinsic { family: family as u16, index }, nvvm))
    })
}

/// The start of some inline PTX, on one line and in backticks, for a message.
pub fn quote_ptx(template: &str) -> String {
    const MAX_CHARACTERS: usize = 100;
    let mut characters = template.split_whitespace().flat_map(|word| " ".chars().chain(word.escape_debug())).skip(1);
    let start = String::from_iter(characters.by_ref().take(MAX_CHARACTERS));
    format!("`{start}{}`", if characters.next().is_some() { "..." } else { "" })
}
