//! Addresses, loads, stores, atomics and fences.

use super::super::text::{Arg, Class, View, data_suffix, space_suffix, suffix};
use super::Writer;
use warpline_ir::{AtomicOp, Flags, Inst, Mem, MemScope, Op, Order, Space, Type, Value};

fn scope_suffix(scope: MemScope) -> &'static str {
    match scope {
        MemScope::Subgroup | MemScope::Workgroup => ".cta",
        MemScope::Device => ".gpu",
        // The widest scope is right for any.
        _ => ".sys",
    }
}

fn vector_suffix(ty: Type) -> &'static str {
    ["", ".v2", "", ".v4"][ty.lanes() as usize - 1]
}

impl Writer<'_> {
    pub(super) fn pointer_sum(&mut self, value: Value) {
        let inst = self.body[value];
        let [pointer, index, _] = inst.args;
        if self.in_params[pointer] {
            self.in_params[value] = true;
        }
        let (result, base, scale) = (self.reg(value), self.reg(pointer), i64::from(inst.number()));
        let ty = suffix(inst.ty, View::Signed);
        if let Some(index) = self.body.as_int(index) {
            let bytes = index.wrapping_mul(scale);
            let bytes = if inst.ty.is_short_ptr() { Type::I32.signed(bytes as u64) } else { bytes };
            return self.text.inst(&["add", ty], &[result, base, Arg::Int(bytes)]);
        }
        let (index, wide) = self.index_operand(index, inst.ty, scale);
        let class = Class::of(inst.ty);
        let bytes = match wide {
            Some(opcode) => self.compute(class, &[opcode], &[index, Arg::Int(scale)]),
            None if scale == 1 => index,
            None if scale.count_ones() == 1 => {
                self.compute(class, &["shl", class.suffix()], &[index, Arg::Int(scale.ilog2().into())])
            }
            None => self.compute(class, &["mul.lo", ty], &[index, Arg::Int(scale)]),
        };
        self.text.inst(&["add", ty], &[result, base, bytes]);
    }

    /// An index as wide as `pointer`; or a narrower one, and the multiplication that widens it.
    fn index_operand(&mut self, index: Value, pointer: Type, scale: i64) -> (Arg<'static>, Option<&'static str>) {
        if pointer.is_short_ptr() {
            return (self.low_word(index), None);
        }
        let (whole, is_word) = (self.reg(index), self.body.ty(index) == Type::I32);
        if scale > 1 && scale <= i32::MAX.into() {
            if let Some(word) = if is_word { Some(whole) } else { self.narrow_source(index, Op::SExt) } {
                return (word, Some("mul.wide.s32"));
            }
            if let Some(word) = self.narrow_source(index, Op::ZExt) {
                return (word, Some("mul.wide.u32"));
            }
        }
        (if is_word { self.compute(Class::B64, &["cvt.s64.s32"], &[whole]) } else { whole }, None)
    }

    /// An access's state space, and the suffixes of its order and scope. Writes the fence that must precede it.
    fn access_mode(&mut self, inst: Inst) -> [&'static str; 3] {
        let (pointer, mem) = (inst.args[0], inst.mem());
        let space = self.body.ty(pointer).space().unwrap_or(Space::Generic);
        if self.in_params[pointer] {
            return ["", "", ".param"];
        }
        if matches!(inst.op, Op::Load | Op::Store | Op::UniformLoad) {
            let is_volatile =
                inst.flags.contains(Flags::VOLATILE) && !matches!(space, Space::Private | Space::Constant);
            return match space {
                _ if is_volatile => [".volatile", "", space_suffix(space)],
                Space::Global if inst.flags.contains(Flags::INVARIANT) && inst.op == Op::Load => ["", "", ".global.nc"],
                _ => ["", "", space_suffix(space)],
            };
        }
        if mem.order == Order::SeqCst {
            self.fence(mem);
        }
        let acquires = inst.op != Op::AtomicStore && !matches!(mem.order, Order::Relaxed | Order::Release);
        let releases = inst.op != Op::AtomicLoad && !matches!(mem.order, Order::Relaxed | Order::Acquire);
        let order = [[".relaxed", ".release"], [".acquire", ".acq_rel"]][usize::from(acquires)][usize::from(releases)];
        [order, scope_suffix(mem.scope), space_suffix(space)]
    }

    pub(super) fn load(&mut self, value: Value) {
        let inst = self.body[value];
        let (first, base) = (self.register(value), self.reg(inst.args[0]));
        let lanes = [0, 1, 2, 3].map(|lane| Arg::Reg(first.lane(lane)));
        let result = if inst.ty.is_vector() { Arg::List(&lanes[..inst.ty.lanes() as usize]) } else { lanes[0] };
        let (base, [order, scope, space]) = match self.escaped_param(inst.args[0]) {
            Some(name) => (name, ["", "", ".param"]),
            None => (base, self.access_mode(inst)),
        };
        let opcode = ["ld", order, scope, space, vector_suffix(inst.ty), data_suffix(inst.ty)];
        if inst.op == Op::UniformLoad {
            self.barrier();
        }
        self.text.inst(&opcode, &[result, Arg::At(&base, inst.mem().offset.into())]);
        if inst.op == Op::UniformLoad {
            self.barrier();
        }
    }

    pub(super) fn store(&mut self, value: Value) {
        let inst = self.body[value];
        let [pointer, stored, _] = inst.args;
        let (ty, base) = (self.body.ty(stored), self.reg(pointer));
        let mut lanes = [base; 4];
        for (i, lane) in lanes[..ty.lanes() as usize].iter_mut().enumerate() {
            *lane = match self.body[stored].op {
                Op::Vector => self.arg(self.body.operands(stored)[i]),
                _ if ty.is_vector() => Arg::Reg(self.register(stored).lane(i as u32)),
                _ => self.arg(stored),
            };
        }
        let data = if ty.is_vector() { Arg::List(&lanes[..ty.lanes() as usize]) } else { lanes[0] };
        let [order, scope, space] = self.access_mode(inst);
        let opcode = ["st", order, scope, space, vector_suffix(ty), data_suffix(ty)];
        self.text.inst(&opcode, &[Arg::At(&base, inst.mem().offset.into()), data]);
    }

    pub(super) fn atomic(&mut self, value: Value) {
        let inst = self.body[value];
        let (operation, view) = match inst.mem().op {
            _ if inst.op == Op::AtomicCas => (".cas", View::Bits),
            AtomicOp::FAdd if inst.ty.bits() == 16 => (".add.noftz", View::Signed),
            op if let Some(spelling) = combining_operation(op) => spelling,
            _ => return self.refuse(value),
        };
        let [order, scope, space] = self.access_mode(inst);
        let (base, operands) = (self.reg(inst.args[0]), self.body.operands(value));
        let address = Arg::At(&base, inst.mem().offset.into());
        let args = [self.reg(value), address, self.arg(operands[1]), self.arg(operands[operands.len() - 1])];
        self.text.inst(&["atom", order, scope, space, operation, suffix(inst.ty, view)], &args[..=operands.len()]);
    }

    pub(super) fn fence(&mut self, mem: Mem) {
        match mem.order {
            Order::Relaxed => {}
            Order::SeqCst => self.text.inst(&["fence.sc", scope_suffix(mem.scope)], &[]),
            _ => self.text.inst(&["fence.acq_rel", scope_suffix(mem.scope)], &[]),
        }
    }
}

/// How `atom` and `redux` spell one of the operations that they have.
pub(super) fn combining_operation(op: AtomicOp) -> Option<(&'static str, View)> {
    Some(match op {
        AtomicOp::Add | AtomicOp::FAdd => (".add", View::Unsigned),
        AtomicOp::And => (".and", View::Bits),
        AtomicOp::Or => (".or", View::Bits),
        AtomicOp::Xor => (".xor", View::Bits),
        AtomicOp::SMin => (".min", View::Signed),
        AtomicOp::UMin => (".min", View::Unsigned),
        AtomicOp::SMax => (".max", View::Signed),
        AtomicOp::UMax => (".max", View::Unsigned),
        AtomicOp::Inc => (".inc", View::Unsigned),
        AtomicOp::Dec => (".dec", View::Unsigned),
        AtomicOp::Exchange => (".exch", View::Bits),
        _ => return None,
    })
}
