//! The types of cooperative matrices, which are `wmma`'s fragments.
//!
//! A value is a vector of the elements that one of 32 lanes has, so what works on each element needs nothing more.

use super::Reader;
use super::binary::{Id, Instruction, take, variant};
use super::errors::{invalid, refusal};
use super::types::{Numbers, Ty};
use crate::shader::Outcome;
use rustc_hash::FxHashMap;
use spirv::{CooperativeMatrixLayout, CooperativeMatrixUse, Op, Scope};
use warpline_ir::Type;

/// `m`, `n` and `k`: A is `m` by `k`, B is `k` by `n`, and the accumulator `m` by `n`.
const SHAPES: [[u32; 3]; 3] = [[16, 16, 16], [32, 8, 16], [8, 32, 16]];
const LANES: u32 = 32;
/// Of any factor of f16, in which some elements are thus repeated.
const F16_FACTOR_LENGTH: u32 = 16;
/// What `wmma` demands of a matrix's address.
pub const ALIGN: u32 = 32;

const OTHER_SHAPES: &str = "cooperative matrices whose product is not 16x16x16, 32x8x16 or 8x32x16 \
    (`--specialize NAME=VALUE` sets a side that is a specialisation constant)";
const OTHER_ELEMENTS: &str =
    "cooperative matrices other than factors of f16, bf16 or 8-bit integers and accumulators of f16, f32 or i32";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fragment {
    pub role: CooperativeMatrixUse,
    pub shape: [u32; 3],
    pub lane: Type,
    /// The type of its elements, as PTX spells it.
    pub element: &'static str,
}

impl Fragment {
    pub fn is_accumulator(self) -> bool {
        self.role == CooperativeMatrixUse::MatrixAccumulatorKHR
    }
}

/// How the module's matrices were loaded. A product must name the layouts that its factors had in memory.
#[derive(Default)]
pub struct Matrices {
    pub are_declared: bool,
    /// For each load's result, and each phi of loads that agree.
    loaded: FxHashMap<Id, &'static str>,
    /// For all loads of a role and a shape; `None` if they differ.
    common: FxHashMap<(CooperativeMatrixUse, [u32; 3]), Option<&'static str>>,
}

impl Matrices {
    pub fn layout_of(&self, id: Id, fragment: Fragment) -> Outcome<&'static str> {
        let common = || self.common.get(&(fragment.role, fragment.shape)).copied().unwrap_or(Some("row"));
        self.loaded.get(&id).copied().or_else(common).ok_or_else(|| {
            let message = format!("cannot tell whether the factor %{id} was loaded by rows or by columns");
            refusal(message, "run `spirv-opt -O`, or load all such factors in one layout")
        })
    }
}

impl Reader<'_> {
    /// Specialisation constants in its sides keep their defaults.
    pub fn matrix_type(&mut self, operands: &[u32]) -> Outcome<Ty> {
        use CooperativeMatrixUse::*;
        let [component, scope, rows, columns, role] = take(operands)?.0;
        let (component, sides) = (self.ids.ty(component)?, [self.fixed(rows)?, self.fixed(columns)?]);
        let role = variant(self.fixed(role)?, CooperativeMatrixUse::from_u32, "use of a matrix")?;
        if self.fixed(scope)? != Scope::Subgroup as u32 {
            return Ok(Ty::unsupported("cooperative matrices whose scope is not the subgroup"));
        }
        let Some(numbers) = self.types[component].numbers.filter(|numbers| numbers.count() == 1) else {
            return Ok(Ty::unsupported(OTHER_ELEMENTS));
        };
        let element = match (numbers.lane, role == MatrixAccumulatorKHR) {
            (Type::F16, _) => "f16",
            (Type::BF16, false) => "bf16",
            (Type::I8, false) => "s8",
            (Type::F32, true) => "f32",
            (Type::I32, true) => "s32",
            _ => return Ok(Ty::unsupported(OTHER_ELEMENTS)),
        };
        let has_sides = |&[m, n, k]: &[u32; 3]| match role {
            MatrixAKHR => sides == [m, k],
            MatrixBKHR => sides == [k, n],
            MatrixAccumulatorKHR => sides == [m, n],
        };
        let Some(shape) = SHAPES.into_iter().find(has_sides) else { return Ok(Ty::unsupported(OTHER_SHAPES)) };
        let fragment = Fragment { role, shape, lane: numbers.lane, element };
        let is_padded = numbers.lane == Type::F16 && !fragment.is_accumulator();
        let length = if is_padded { F16_FACTOR_LENGTH } else { sides[0] * sides[1] / LANES };
        let ty = self.types.lanes(component, Numbers { rows: length as usize, ..numbers }, length, None)?;
        self.matrices.are_declared = true;
        Ok(Ty { fragment: Some(fragment), is_abstract: true, ..ty })
    }

    /// The layout that a constant names, as PTX spells it.
    pub fn matrix_layout(&self, id: Id) -> Outcome<&'static str> {
        match CooperativeMatrixLayout::from_u32(self.literal(id)?) {
            Some(CooperativeMatrixLayout::RowMajorKHR) => Ok("row"),
            Some(CooperativeMatrixLayout::ColumnMajorKHR) => Ok("col"),
            _ => Err(invalid("a cooperative matrix lies in memory by rows or by columns")),
        }
    }

    /// Finds the layouts of all loads. One that is wrong is reported when it is translated.
    pub fn note_matrix_loads(&mut self, code: &[Instruction]) {
        if !self.matrices.are_declared {
            return;
        }
        for load in code.iter().filter(|it| it.op == Op::CooperativeMatrixLoadKHR) {
            if let Ok(([ty, id, _, layout], _)) = take(load.operands)
                && let (Ok(ty), Ok(layout)) = (self.ids.ty(ty), self.matrix_layout(layout))
                && let Some(Fragment { role, shape, .. }) = self.types[ty].fragment
            {
                self.matrices.loaded.insert(id, layout);
                let common = self.matrices.common.entry((role, shape)).or_insert(Some(layout));
                *common = common.filter(|&common| common == layout);
            }
        }
        for ([_, id], arms) in code.iter().filter(|it| it.op == Op::Phi).filter_map(|it| take(it.operands).ok()) {
            let mut layouts = arms.iter().step_by(2).map(|value| self.matrices.loaded.get(value).copied());
            if let Some(layout) = layouts.next().flatten().filter(|&first| layouts.all(|it| it == Some(first))) {
                self.matrices.loaded.insert(id, layout);
            }
        }
    }
}
