//! Atomics that PTX lacks become compare-exchange loops on a whole word, and those on a thread's own memory, where
//! PTX has none, become plain accesses.

use super::with;
use crate::common::{for_each_from_last, updated};
use crate::ptx::form::{has_atomic, has_atomics_in};
use warpline_ir::{
    AtomicOp, Body, Builder, Function, Imm, Inst, IntCond, Intrinsic, Mem, Module, Op, Order, Space, Type, Value,
};

/// Whether the generic pointer of some atomic access may point to a stack slot. In relocatable code, that slot can be
/// another module's.
pub fn may_reach_slots(module: &Module, is_relocatable: bool) -> bool {
    let functions = || module.functions().values();
    // A by-value parameter moves to a slot if an atomic can reach it.
    let has_slot = |f: &Function| !f.body.slots.is_empty() || f.params.iter().any(|p| p.by_value.is_some());
    let has_generic_atomic =
        |body: &Body| body.values().any(|v| is_atomic(&body[v]) && body.ty(body[v].args[0]) == Type::PTR);
    (is_relocatable || functions().any(has_slot)) && functions().any(|function| has_generic_atomic(&function.body))
}

fn is_atomic(inst: &Inst) -> bool {
    matches!(inst.op, Op::AtomicLoad | Op::AtomicStore | Op::AtomicRmw | Op::AtomicCas)
}

pub fn expand(body: &mut Body, sm: u32, may_be_local: bool) {
    for_each_from_last(body, is_atomic, |body, value| {
        let inst = body[value];
        let space = body.ty(inst.args[0]).space();
        let is_unshared = !has_atomics_in(body.ty(inst.args[0]));
        let test =
            (may_be_local && space == Some(Space::Generic)).then(|| Intrinsic::named("isspacep.local")).flatten();
        if !is_unshared && test.is_none() && has_atomic(&inst, sm) {
            return;
        }
        let (mut b, rest) = Builder::split_before(body, value);
        let finish = |b: &mut Builder, old: Value| {
            let result = [old];
            b.jump(rest, if inst.ty == Type::VOID { &[] } else { &result });
        };
        if let Some(test) = test {
            let (local, other) = (b.add_block(), b.add_block());
            let is_local = b.intrinsic(test, &inst.args[..1]);
            b.branch(is_local, local, other);
            b.switch_to(local);
            let old = plain(&mut b, inst);
            finish(&mut b, old);
            b.switch_to(other);
        }
        let old = if is_unshared { plain(&mut b, inst) } else { atomic(&mut b, inst, sm) };
        finish(&mut b, old);
        if inst.ty == Type::VOID {
            body.remove(value);
        } else {
            let old = body.add_param(rest, inst.ty);
            body.replace(value, old);
        }
    });
    body.resolve_aliases();
}

fn plain(b: &mut Builder, inst: Inst) -> Value {
    let ([pointer, operand, _], mem) = (inst.args, inst.mem());
    let mem = warpline_ir::Mem::aligned(mem.align()).with_offset(mem.offset);
    if inst.op == Op::AtomicStore {
        return b.store_with(pointer, operand, mem);
    }
    let old = b.load_with(inst.ty, pointer, mem);
    if inst.op != Op::AtomicLoad {
        let new = updated(b, inst, old);
        b.store_with(pointer, new, mem);
    }
    old
}

fn atomic(b: &mut Builder, inst: Inst, sm: u32) -> Value {
    if has_atomic(&inst, sm) {
        return b.inst(inst);
    }
    if inst.op == Op::AtomicRmw && inst.mem().op == AtomicOp::Sub && inst.ty.bits() >= 32 {
        let negated = b.neg(inst.args[1]);
        let add = with(inst, inst.ty, &[inst.args[0], negated]);
        return b.inst(add.with_imm(Imm::Mem(inst.mem().with_op(AtomicOp::Add))));
    }
    compare_exchange_loop(b, inst)
}

fn compare_exchange_loop(b: &mut Builder, inst: Inst) -> Value {
    let (ty, mem) = (inst.ty, inst.mem());
    let word_type = if ty.bits() == 64 { Type::I64 } else { Type::I32 };
    let mut address = b.ptr_offset(inst.args[0], mem.offset.into());
    let shift = (ty.bits() < 32).then(|| {
        let number = b.convert(Op::PtrToInt, Type::I64, address);
        let low = b.resize_unsigned(Type::I32, number);
        let byte = b.and(low, 3);
        let back = b.neg(byte);
        address = b.ptr_add(address, back, 1);
        b.shl(byte, 3)
    });
    let on_word = |order| Imm::Mem(Mem::natural(word_type).with_order(order, mem.scope));
    let (retry, done) = (b.add_block(), b.add_block());
    let first = b.op(Op::AtomicLoad, word_type, &[address], on_word(Order::Relaxed));
    b.jump(retry, &[first]);

    b.switch_to(retry);
    let word = b.add_param(retry, word_type);
    let lowered = shift.map_or(word, |shift| b.lshr(word, shift));
    let old_bits = b.resize_unsigned(ty.as_int(), lowered);
    let old = b.reinterpret(ty, old_bits);
    let new = updated(b, inst, old);
    let new_bits = b.reinterpret(ty.as_int(), new);
    let new_word = shift.map_or(new_bits, |shift| {
        let change = b.xor(old_bits, new_bits);
        let wide = b.resize_unsigned(word_type, change);
        let raised = b.shl(wide, shift);
        b.xor(word, raised)
    });
    let seen = b.op(Op::AtomicCas, word_type, &[address, word, new_word], on_word(mem.order));
    let succeeded = b.icmp(IntCond::Eq, seen, word);
    b.branch_with(succeeded, (done, &[]), (retry, &[seen]));
    b.switch_to(done);
    old
}
