//! `wmma` on a device with cooperative matrices. A fragment's registers hold a lane's elements in the device's own order.

use crate::common::for_each_from_last;
use warpline_ir::intrinsic::{self, MatrixOp};
use warpline_ir::rewrite::*;
use warpline_ir::{Body, Builder, Flags, Imm, Inst, MatrixType, MatrixUse, Mem, Op, Type, Value};

/// The rows of a matrix, and its columns.
const SIDE: i64 = 16;
/// The elements that each of 32 lanes has.
const ELEMENTS: u32 = 8;
/// What `wmma` demands of a matrix's address, and more than it does of its stride.
const ALIGN: u32 = 16;

fn matrix_op(inst: &Inst) -> Option<MatrixOp> {
    if let Imm::Intrinsic(id) = inst.imm { intrinsic::row(id).matrix } else { None }
}

/// Replaces each such intrinsic with the matrix opcodes.
pub fn lower_matrices(body: &mut Body) {
    for_each_from_last(
        body,
        |inst| matrix_op(inst).is_some(),
        |body, value| {
            body.resolve_uses(value);
            let (Some(op), operands) = (matrix_op(&body[value]), body.operands(value).to_vec()) else { return };
            let b = &mut Builder::before(body, value);
            let result = translate(b, op, &operands);
            let registers = result.map(|matrix| registers_of(b, matrix)).unwrap_or_default();
            body.remove(value);
            // An operand of f16 has each register twice.
            body.results(value).zip(registers.into_iter().cycle()).for_each(|(old, new)| body.replace(old, new));
        },
    );
    body.resolve_aliases();
}

fn translate(b: &mut Builder, op: MatrixOp, operands: &[Value]) -> Option<Value> {
    let access = |b: &mut Builder, op, ty, operands: &[Value], is_row_major: bool| {
        let flags = if is_row_major { Flags::empty() } else { Flags::COLUMN_MAJOR };
        b.inst(Inst::new(op, ty, operands).with_imm(Imm::Mem(Mem::aligned(ALIGN))).with_flags(flags))
    };
    let stride = |b: &mut Builder, at: usize| operands.get(at).copied().unwrap_or_else(|| b.int(Type::I32, SIDE));
    match op {
        MatrixOp::Load(ty, is_row_major) => {
            let operands = [operands[0], stride(b, 1)];
            Some(access(b, Op::MatrixLoad, Type::matrix(ty), &operands, is_row_major))
        }
        MatrixOp::Store(ty, is_row_major) => {
            let operands = [operands[0], stride(b, 1 + register_count(ty)), matrix_of(b, ty, &operands[1..])];
            access(b, Op::MatrixStore, Type::VOID, &operands, is_row_major);
            None
        }
        MatrixOp::Product(sum) => {
            let factor = |role| MatrixType { role, is_f32: false };
            let parts = [(factor(MatrixUse::A), 0), (factor(MatrixUse::B), 8), (sum, 16)];
            let matrices = parts.map(|(ty, first)| matrix_of(b, ty, &operands[first..]));
            Some(b.inst(Inst::new(Op::MatrixProduct, Type::matrix(sum), &matrices)))
        }
    }
}

fn register_count(ty: MatrixType) -> usize {
    (ELEMENTS * ty.element().bytes() / 4) as usize
}

fn matrix_of(b: &mut Builder, ty: MatrixType, registers: &[Value]) -> Value {
    (0..ELEMENTS).fold(b.undef(Type::matrix(ty)), |matrix, index| {
        let element = if ty.is_f32 {
            registers[index as usize]
        } else {
            let shifted = b.lshr(registers[index as usize / 2], i64::from(index % 2 * 16));
            let bits = b.convert(Op::Trunc, Type::I16, shifted);
            b.reinterpret(Type::F16, bits)
        };
        b.op(Op::MatrixSet, Type::matrix(ty), &[matrix, element], Imm::Index(index))
    })
}

fn registers_of(b: &mut Builder, matrix: Value) -> Vec<Value> {
    let element = b.ty(matrix).as_matrix().map_or(Type::F32, MatrixType::element);
    let elements =
        Vec::from_iter((0..ELEMENTS).map(|index| b.op(Op::MatrixGet, element, &[matrix], Imm::Index(index))));
    if element == Type::F32 {
        return elements;
    }
    Vec::from_iter(elements.as_chunks::<2>().0.iter().map(|pair| {
        let [low, high] = pair.map(|half| {
            let bits = b.reinterpret(Type::I16, half);
            b.convert(Op::ZExt, Type::I32, bits)
        });
        let high = b.shl(high, 16);
        b.or(low, high)
    }))
}
