//! Rules for addresses and loads.
//!
//! An address is brought to the form `base + index * scale + ... + constant`, and the constant goes into the access.
//! Neighbouring accesses then share one pointer, which is what both register allocation and alias analysis want.

use super::{As, Folder, Rewrite, To};
use warpline_ir::analysis::pointers::split_offset;
use warpline_ir::{Flags, Imm, Init, Inst, IntCond, Op, Space, Symbol, Type, Value, eval};

/// Objects in shared, constant and private memory are smaller than this, and so are valid indexes into them.
const SMALL_SPACE_BYTES: u64 = 1 << 30;

/// Compares two pointers into one object. No object wraps round the end of memory, so offsets order as signed numbers.
pub(crate) fn compare_offsets(cond: IntCond, a: i64, b: i64) -> bool {
    let [a, b] = [a, b].map(|offset| offset as u64 ^ if cond.is_signed() { 0 } else { 1 << 63 });
    eval::compare_ints(cond, Type::I64, a, b)
}

fn indexed(ty: Type, base: Value, index: Value, scale: u32) -> Inst {
    Inst::new(Op::PtrAdd, ty, &[base, index]).with_imm(Imm::Scale(scale))
}

impl Folder<'_> {
    fn offset_by(&mut self, base: Value, bytes: i64) -> Inst {
        indexed(self.body.ty(base), base, self.body.int(Type::I64, bytes), 1)
    }

    pub(super) fn ptr_add(&mut self, inst: &Inst) -> Option<Rewrite> {
        let ([pointer, index, _], scale, ty) = (inst.args, inst.number(), inst.ty);
        let (base, offset) = split_offset(self.body, pointer);
        if let Some(steps) = self.body.as_int(index) {
            let bytes = offset.wrapping_add(steps.wrapping_mul(scale.into()));
            let is_canonical = base == pointer && scale == 1 && self.body.ty(index) == Type::I64;
            return if bytes == 0 { Some(To(base)) } else { (!is_canonical).then(|| As(self.offset_by(base, bytes))) };
        }
        if scale == 0 {
            return Some(To(pointer));
        }
        if base != pointer {
            let moved = self.emit(indexed(ty, base, index, scale));
            return Some(As(self.offset_by(moved, offset)));
        }

        let is_small_space = !matches!(ty.space(), Some(Space::Generic | Space::Global));
        let Inst { op, args: [x, y, _], .. } = self.body[index];
        match op {
            Op::SExt if self.body.ty(x) == Type::I32 => Some(As(indexed(ty, base, x, scale))),
            Op::ZExt if self.body.ty(x) == Type::I32 && (is_small_space || self.is_non_negative(x)) => {
                Some(As(indexed(ty, base, x, scale)))
            }
            Op::ZExt | Op::SExt if self.body.ty(index) == Type::I64 && self.body.ty(x) != Type::I32 => {
                let narrow = self.emit_conversion(op, Type::I32, x);
                Some(As(indexed(ty, base, narrow, scale)))
            }
            Op::ZExt if self.body[x].flags.contains(Flags::NUW) && self.body.ty(index) == Type::I64 => {
                let (rest, steps) = self.match_const(x, Op::Add)?;
                let rest = self.emit_conversion(Op::ZExt, Type::I64, rest);
                let moved = self.emit(indexed(ty, base, rest, scale));
                Some(As(self.offset_by(moved, steps.wrapping_mul(scale.into()) as i64)))
            }
            Op::Add => {
                let is_small_step = self.body.as_int(y).is_some_and(|by| by.unsigned_abs() < SMALL_SPACE_BYTES);
                if !(self.has_constant_term(index, 4) || (is_small_space && is_small_step)) {
                    return None;
                }
                // The part that varies between neighbouring accesses goes last.
                let (first, last) =
                    if self.has_constant_term(x, 3) && !self.body.is_floating(y) { (y, x) } else { (x, y) };
                let moved = self.emit(indexed(ty, base, first, scale));
                Some(As(indexed(ty, moved, last, scale)))
            }
            Op::Mul | Op::Shl if self.cannot_wrap(index) => {
                let factor =
                    self.body.as_int(y).and_then(|c| if op == Op::Mul { Some(c) } else { 1i64.checked_shl(c as u32) });
                let scale = i32::try_from(factor?.checked_mul(scale.into())?).ok().filter(|&scale| scale > 0)?;
                Some(As(indexed(ty, base, x, scale as u32)))
            }
            _ => None,
        }
    }

    /// Whether an index has the same value in 64 bits as the operation on its extended operands.
    fn cannot_wrap(&self, index: Value) -> bool {
        self.body.ty(index) == Type::I64 || self.body[index].flags.contains(Flags::NSW)
    }

    /// Whether taking an index apart, to this depth, would bring out a constant.
    fn has_constant_term(&self, index: Value, depth: u32) -> bool {
        let Inst { op, args: [x, y, _], .. } = self.body[index];
        match op {
            Op::Const => true,
            _ if depth == 0 || !self.cannot_wrap(index) => false,
            Op::Add => self.has_constant_term(y, depth - 1) || self.has_constant_term(x, depth - 1),
            Op::Mul | Op::Shl => self.body.as_int(y).is_some_and(|c| c > 0) && self.has_constant_term(x, depth - 1),
            Op::SExt => self.has_constant_term(x, depth - 1),
            _ => false,
        }
    }

    /// Moves an address's constant part into the access.
    pub(super) fn access(&mut self, inst: &mut Inst) -> Option<Rewrite> {
        let (base, offset) = split_offset(self.body, inst.args[0]);
        let total = offset.checked_add(inst.mem().offset.into())?;
        // Half the range is left for the passes that split an access into later parts.
        if base != inst.args[0] && total.unsigned_abs() < 1 << 30 {
            inst.args[0] = base;
            inst.imm = Imm::Mem(inst.mem().with_offset(total as i32));
        }
        None
    }

    pub(super) fn load(&mut self, inst: &mut Inst) -> Option<Rewrite> {
        self.access(inst);
        if inst.flags.contains(Flags::VOLATILE) || inst.ty.is_vector() {
            return None;
        }
        let pointer = self.body[inst.args[0]];
        match pointer.op {
            Op::GlobalAddr => self.load_initial_contents(inst, pointer.imm).map(To),
            // `std::max` returns a reference, which must not keep its arguments in memory.
            Op::Select if pointer.args[1..].iter().all(|&arm| self.is_in_slot(arm, inst)) => {
                let [a, b] = [1, 2].map(|arm| {
                    let mut load = *inst;
                    load.args[0] = pointer.args[arm];
                    // The access promises its alignment only for the arm that is taken.
                    let (base, offset) = split_offset(self.body, load.args[0]);
                    let Imm::Slot(slot) = self.body[base].imm else { return self.emit(load) };
                    let align = self.body.slots[slot].align | (offset + i64::from(inst.mem().offset)) as u32;
                    self.emit(load.with_imm(Imm::Mem(inst.mem().with_align(align))))
                });
                Some(As(Inst::new(Op::Select, inst.ty, &[pointer.args[0], a, b])))
            }
            _ => None,
        }
    }

    /// Whether `load` through `pointer` would stay inside a slot.
    fn is_in_slot(&self, pointer: Value, load: &Inst) -> bool {
        let (base, offset) = split_offset(self.body, pointer);
        let Imm::Slot(slot) = self.body[base].imm else { return false };
        let start = offset.saturating_add(load.mem().offset.into());
        (0..=i64::from(self.body.slots[slot].size) - i64::from(load.ty.bytes())).contains(&start)
    }

    fn load_initial_contents(&mut self, load: &Inst, address: Imm) -> Option<Value> {
        let Imm::Global(id) = address else { return None };
        let (global, ty) = (&self.module[id], load.ty);
        let start = u64::try_from(load.mem().offset).ok()?;
        let end = start + u64::from(ty.bytes());
        if !global.has_fixed_contents() || end > global.size {
            return None;
        }
        let reloc = global.relocs.get(global.relocs.partition_point(|reloc| reloc.offset + 8 <= start));
        if let Some(reloc) = reloc.filter(|reloc| reloc.offset < end) {
            let stored = Type::ptr(reloc.space);
            if reloc.offset != start || (ty != stored && ty != Type::I64) {
                return None;
            }
            let target = match reloc.target {
                Symbol::Func(func) => self.body.func_addr(func),
                Symbol::Global(global) => self.body.global_addr(stored, global),
            };
            let address = self.offset_by(target, reloc.addend);
            let address = self.emit(address);
            return Some(self.emit_conversion(Op::PtrToInt, ty, address));
        }
        let bytes = if let Init::Bytes(data) = global.init { &self.module[data] } else { &[] };
        let bits = (start..end).rev().fold(0, |bits, at| bits << 8 | u64::from(*bytes.get(at as usize).unwrap_or(&0)));
        (!ty.is_ptr() || bits == 0).then(|| self.body.constant(ty, bits))
    }

    /// The answer, where the two pointers' bases decide it.
    pub(super) fn compare_pointers(&self, cond: IntCond, a: Value, b: Value) -> Option<bool> {
        let ((base_a, offset_a), (base_b, offset_b)) = (split_offset(self.body, a), split_offset(self.body, b));
        if base_a == base_b && self.body[base_a].op != Op::Const {
            return Some(compare_offsets(cond, offset_a, offset_b));
        }
        let is_null = self.body.as_const(b) == Some(0);
        let are_functions = [a, b].iter().all(|&pointer| self.body[pointer].op == Op::FuncAddr);
        let differ = are_functions || (is_null && offset_a >= 0 && self.is_object(base_a));
        (differ && matches!(cond, IntCond::Eq | IntCond::Ne)).then_some(cond == IntCond::Ne)
    }

    /// Whether this is the address of something, and so not null.
    fn is_object(&self, pointer: Value) -> bool {
        matches!(self.body[pointer].op, Op::SlotAddr | Op::GlobalAddr | Op::FuncAddr | Op::FrameBegin)
    }

    /// `ptr_to_int(a) - ptr_to_int(b)`, where `a` is an offset from `b`.
    pub(super) fn pointer_difference(&mut self, a: Value, b: Value) -> Option<Rewrite> {
        let (a, b) = (self.match_op(a, Op::PtrToInt)?[0], self.match_op(b, Op::PtrToInt)?[0]);
        let ((base_a, offset_a), (base_b, offset_b)) = (split_offset(self.body, a), split_offset(self.body, b));
        let constant = offset_a.wrapping_sub(offset_b) as u64;
        if base_a == base_b {
            return self.constant(Type::I64, constant);
        }
        let index = self.match_op(base_a, Op::PtrAdd).filter(|args| args[0] == base_b)?[1];
        let index = self.emit_conversion(Op::SExt, Type::I64, index);
        let bytes = self.emit_with_const(Op::Mul, index, self.body[base_a].number().into());
        Some(As(self.with_const(Op::Add, bytes, constant)))
    }
}
