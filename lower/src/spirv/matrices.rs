//! Cooperative matrices.

use super::declarations::{Declarations, Key};
use super::function::Writer;
use rspirv::spirv::{Capability, CooperativeMatrixLayout, CooperativeMatrixUse, Op as Spv, Scope, Word};
use warpline_ir::{Flags, Inst, MatrixType, MatrixUse, Op, Type};

impl Declarations {
    pub fn matrix(&mut self, matrix: MatrixType, id: Word) -> Word {
        self.require(Capability::CooperativeMatrixKHR);
        let role = match matrix.role {
            MatrixUse::A => CooperativeMatrixUse::MatrixAKHR,
            MatrixUse::B => CooperativeMatrixUse::MatrixBKHR,
            MatrixUse::Sum => CooperativeMatrixUse::MatrixAccumulatorKHR,
        };
        let [scope, side, role] = [Scope::Subgroup as u32, 16, role as u32].map(|number| self.word(number));
        let element = self.ty(matrix.element());
        self.builder.type_cooperative_matrix_khr_id(Some(id), element, scope, side, side, role)
    }

    /// A matrix with any elements.
    pub fn any_matrix(&mut self, ty: Type) -> Word {
        let type_id = self.ty(ty);
        self.once(Key::Constant(ty, 0), |this, id| this.declare(Spv::Undef, type_id, id, Vec::new()))
    }
}

impl Writer<'_> {
    /// A load or a store at `pointer`.
    pub fn matrix_access(&mut self, inst: &Inst, pointer: Word, modes: &[Word]) -> Word {
        let layout = match inst.flags.contains(Flags::COLUMN_MAJOR) {
            true => CooperativeMatrixLayout::ColumnMajorKHR,
            false => CooperativeMatrixLayout::RowMajorKHR,
        };
        let [layout, stride, matrix] =
            [self.declarations.word(layout as u32), self.id(inst.args[1]), self.id(inst.args[2])];
        if inst.op == Op::MatrixLoad {
            return self.compute(Spv::CooperativeMatrixLoadKHR, inst.ty, &[&[pointer, layout, stride], modes].concat());
        }
        self.put(Spv::CooperativeMatrixStoreKHR, &[&[pointer, matrix, layout, stride], modes].concat());
        0
    }

    /// An operation on matrices in registers.
    pub fn matrix_operation(&mut self, inst: &Inst) -> Word {
        let [first, second, third] = inst.args.map(|operand| self.id(operand));
        match inst.op {
            Op::MatrixGet => self.compute(Spv::CompositeExtract, inst.ty, &[first, inst.number()]),
            Op::MatrixSet => self.compute(Spv::CompositeInsert, inst.ty, &[second, first, inst.number()]),
            _ => self.compute(Spv::CooperativeMatrixMulAddKHR, inst.ty, &[first, second, third]),
        }
    }
}
