//! The accesses to a root's elements.

use super::roots::{Elements, Storage};
use super::{Translated, Translator};
use crate::shader::program::{Home, Root};
use crate::wgsl::declarations::Extent;
use crate::wgsl::syntax::{Binary, Effect, Expr, Kind, LocalKind, Stmt, Ty, Unary};
use warpline_ir::{AtomicOp, Inst, Op, Value};

/// WGSL works out the byte offset of a constant index, which must not overflow.
const MAX_CONSTANT_INDEX: u32 = 1 << 24;

fn atomic_function(op: AtomicOp) -> Option<&'static str> {
    Some(match op {
        AtomicOp::Exchange => "atomicExchange",
        AtomicOp::Add => "atomicAdd",
        AtomicOp::Sub => "atomicSub",
        AtomicOp::And => "atomicAnd",
        AtomicOp::Or => "atomicOr",
        AtomicOp::Xor => "atomicXor",
        AtomicOp::UMin => "atomicMin",
        AtomicOp::UMax => "atomicMax",
        _ => return None,
    })
}

impl Translator<'_, '_> {
    /// One of the `elem_*` instructions.
    pub(super) fn access(&mut self, inst: &Inst, root: Root, lane: Option<u8>, op: AtomicOp) -> Option<Translated> {
        let storage = self.roots[root];
        if inst.op == Op::ElemCount {
            return Some(Translated::Value(self.count(storage)));
        }
        let mut place = self.element(storage, inst.args[0]);
        if let Some(lane) = lane {
            place = self.lane(place, lane);
        }
        let ty = self.tree[place].ty;
        let stored = inst.args[1].some().map(|operand| self.value_as(operand, ty.is_signed));
        Some(match (inst.op, stored) {
            (Op::ElemLoad, _) if storage.is_atomic => Translated::Value(self.call_on(place, "atomicLoad", ty, &[])),
            (Op::ElemLoad, _) if ty.ir == inst.ty => Translated::Value(place),
            (Op::ElemLoad, _) if inst.ty.is_float() => Translated::Value(self.bitcast(inst.ty.into(), place)),
            (Op::ElemLoad, _) => Translated::Value(self.convert(inst.ty.into(), place)),
            (Op::ElemUniformLoad, _) => Translated::Value(self.call_on(place, "workgroupUniformLoad", ty, &[])),
            (Op::ElemStore, Some(value)) if storage.is_atomic => {
                Translated::Statement(Stmt::Evaluate(self.call_on(place, "atomicStore", Ty::VOID, &[value])))
            }
            (Op::ElemStore, Some(value)) if let Home::Output(_) = self.kernel.shader.roots[root].home => {
                Translated::Output(root, value)
            }
            (Op::ElemStore, Some(value)) => Translated::Statement(Stmt::Store { place, value }),
            (Op::ElemRmw, Some(value)) => Translated::Value(self.call_on(place, atomic_function(op)?, ty, &[value])),
            (Op::ElemCas, Some(expected)) => {
                let new = self.value_as(inst.args[2], ty.is_signed);
                Translated::Value(self.compare_exchange(place, expected, new))
            }
            _ => return None,
        })
    }

    fn element(&mut self, storage: Storage<'_>, index: Value) -> Expr {
        let (ty, extent) = match storage.elements {
            Elements::Members(members) => {
                let (name, ty) = members[self.body.as_const(index).unwrap_or(0) as usize];
                return self.tree.add(Kind::Member(self.scratch.alloc_str(name)), ty, &[storage.base]);
            }
            Elements::Array(_, Extent::Single) => return storage.base,
            Elements::Array(ty, extent) => (ty, extent),
        };
        let length = match extent {
            Extent::Fixed(length) | Extent::Rows(length, _) => length,
            Extent::Runtime => MAX_CONSTANT_INDEX,
            Extent::Single | Extent::Open(_) => 1,
        };
        let index = self.value(index);
        let mut index = self.checked(index, |index| index < length.into());
        let mut array = storage.base;
        if let Extent::Rows(_, width) = extent {
            index = self.convert(Ty::U32, index);
            let row = self.binary_with(Binary::ShiftRight, index, width.ilog2().into());
            array = self.tree.add(Kind::Index, Ty::VOID, &[array, row]);
            index = self.binary_with(Binary::And, index, (width - 1).into());
        }
        self.tree.add(Kind::Index, ty, &[array, index])
    }

    /// Calls a function whose first argument is the address of `place`.
    fn call_on(&mut self, place: Expr, name: &'static str, ty: Ty, rest: &[Expr]) -> Expr {
        let address = self.tree.add(Kind::Unary(Unary::AddressOf), Ty::VOID, &[place]);
        self.tree.add(Kind::Call(name, Effect::Memory), ty, &[&[address], rest].concat())
    }

    /// WGSL has only a weak one, so it is tried until it succeeds or sees another value.
    fn compare_exchange(&mut self, place: Expr, expected: Expr, new: Expr) -> Expr {
        let ty = self.tree[place].ty;
        let seen = self.tree.add_local(LocalKind::Variable, ty, "seen");
        let outer = std::mem::take(&mut self.stmts);
        let outcome = self.call_on(place, "atomicCompareExchangeWeak", Ty::VOID, &[expected, new]);
        let outcome = self.bind(outcome);
        let old = self.tree.add(Kind::Member("old_value"), ty, &[outcome]);
        let exchanged = self.tree.add(Kind::Member("exchanged"), Ty::BOOL, &[outcome]);
        let differs = self.binary(Binary::NotEqual, self.tree.locals[seen].expr, expected);
        let condition = self.binary(Binary::Or, exchanged, differs);
        self.stmts.extend([Stmt::Set(seen, old), Stmt::If { condition, arms: [vec![Stmt::Break], Vec::new()] }]);
        let body = std::mem::replace(&mut self.stmts, outer);
        self.stmts.push(Stmt::repeat(body));
        self.tree.locals[seen].expr
    }

    fn count(&mut self, storage: Storage) -> Expr {
        match storage.elements {
            Elements::Members(members) => self.word(members.len() as u32),
            Elements::Array(_, Extent::Single) => self.word(1),
            Elements::Array(_, Extent::Fixed(length) | Extent::Rows(length, _)) => self.word(length),
            Elements::Array(_, Extent::Runtime) => {
                let address = self.tree.add(Kind::Unary(Unary::AddressOf), Ty::VOID, &[storage.base]);
                self.tree.add(Kind::Call("arrayLength", Effect::None), Ty::U32, &[address])
            }
            Elements::Array(_, Extent::Open(length)) => self.constant_named(length, Ty::U32),
        }
    }
}
