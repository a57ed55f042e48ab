//! Conversions between numbers, and between pointers.

use super::super::text::{Arg, Class, SHORT_BASE, SHORT_NULL, View, space_suffix, suffix};
use super::Writer;
use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::{Object, Origins};
use warpline_ir::{Op, Space, Type, Value};

impl Writer<'_> {
    pub(super) fn convert(&mut self, value: Value) {
        use View::{Signed, Unsigned};
        let inst = self.body[value];
        let (source, to) = (inst.args[0], inst.ty);
        let from = self.body.ty(source);
        let (rounding, view) = match inst.op {
            Op::Trunc | Op::ZExt | Op::SExt if from == Type::I1 || to == Type::I1 => return self.boolean(value),
            Op::PtrToInt | Op::IntToPtr | Op::SpaceCast if from.is_short_ptr() => return self.lengthen(value),
            Op::PtrToInt | Op::IntToPtr | Op::SpaceCast if to.is_short_ptr() => return self.shorten(value),
            Op::PtrToOffset if from != Type::ptr(Space::Tensor) => {
                let offset = self.reg(source);
                return self.keep_null(value, offset, SHORT_NULL, 0);
            }
            Op::PtrToOffset | Op::OffsetToPtr => return self.plain(&["mov.b32"], value),
            Op::SpaceCast if to == Type::PTR => return self.plain(&["cvta.global.u64"], value),
            Op::SpaceCast => return self.plain(&["cvta.to.global.u64"], value),
            Op::PtrToInt | Op::IntToPtr | Op::Bitcast => return self.plain(&["mov", Class::of(to).suffix()], value),
            // With a 64-bit operand or result, `cvt` does not turn NaN into 0.
            Op::FloatToSIntSat | Op::FloatToUIntSat if from == Type::F64 || to == Type::I64 => {
                return self.saturate(value);
            }
            Op::FloatToSInt | Op::FloatToSIntSat => (".rzi", Signed),
            Op::FloatToUInt | Op::FloatToUIntSat => (".rzi", Unsigned),
            Op::SIntToFloat => (".rn", Signed),
            Op::UIntToFloat => (".rn", Unsigned),
            Op::FConvert if to.bits() < from.bits() => (".rn", Signed),
            Op::SExt => ("", Signed),
            Op::Trunc | Op::ZExt | Op::FConvert => ("", Unsigned),
            _ => return self.refuse(value),
        };
        let args = [self.reg(value), self.reg(source)];
        self.text.inst(&["cvt", rounding, self.ftz(value), suffix(to, view), suffix(from, view)], &args);
    }

    fn boolean(&mut self, value: Value) {
        let inst = self.body[value];
        let (result, source) = (self.reg(value), self.reg(inst.args[0]));
        if inst.op == Op::Trunc {
            return self.test_low_bit(result, source, Class::of(self.body.ty(inst.args[0])));
        }
        let if_true = Arg::Int(if inst.op == Op::SExt { -1 } else { 1 });
        self.text.inst(&["selp", Class::of(inst.ty).suffix()], &[result, if_true, Arg::Int(0), source]);
    }

    pub(super) fn test_low_bit(&mut self, result: Arg, source: Arg, class: Class) {
        let bit = self.compute(class, &["and", class.suffix()], &[source, Arg::Int(1)]);
        self.text.inst(&["setp.ne", class.suffix()], &[result, bit, Arg::Int(0)]);
    }

    fn saturate(&mut self, value: Value) {
        let inst = self.body[value];
        let view = if inst.op == Op::FloatToSIntSat { View::Signed } else { View::Unsigned };
        let (from, to) = (suffix(self.body.ty(inst.args[0]), view), suffix(inst.ty, view));
        let (result, source) = (self.reg(value), self.reg(inst.args[0]));
        let clamped = self.compute(Class::of(inst.ty), &["cvt.rzi", to, from], &[source]);
        let is_number = self.compute(Class::Pred, &["setp.num", from], &[source, source]);
        self.text.inst(&["selp", to], &[result, clamped, Arg::Int(0), is_number]);
    }

    /// A short pointer becomes a generic one or an integer.
    fn lengthen(&mut self, value: Value) {
        let inst = self.body[value];
        let space = self.body.ty(inst.args[0]).space().unwrap_or(Space::Generic);
        let source = self.reg(inst.args[0]);
        let long = if inst.op == Op::SpaceCast {
            let offset = self.compute(Class::B64, &["cvt.u64.u32"], &[source]);
            self.compute(Class::B64, &["cvta", space_suffix(space), ".u64"], &[offset])
        } else {
            // Signed, so that differences stay right for a pointer just before the window's first object.
            let offset = self.compute(Class::B64, &["cvt.s64.s32"], &[source]);
            self.compute(Class::B64, &["add.s64"], &[offset, Arg::Int(SHORT_BASE)])
        };
        self.keep_null(value, long, SHORT_NULL, 0);
    }

    /// A generic pointer or an integer becomes a short pointer.
    fn shorten(&mut self, value: Value) {
        let inst = self.body[value];
        let mut long = self.reg(inst.args[0]);
        if let (Op::SpaceCast, Some(space)) = (inst.op, inst.ty.space()) {
            long = self.compute(Class::B64, &["cvta.to", space_suffix(space), ".u64"], &[long]);
        }
        let short = self.compute(Class::B32, &["cvt.u32.u64"], &[long]);
        self.keep_null(value, short, 0, SHORT_NULL);
    }

    /// Gives the conversion `value` the result `converted`, or `new_null` if its operand is `old_null`.
    fn keep_null(&mut self, value: Value, converted: Arg, old_null: i64, new_null: i64) {
        let inst = self.body[value];
        let (result, to) = (self.reg(value), Class::of(inst.ty).suffix());
        // An offset from anything but a variable may be null plus nothing.
        let origins = self.origins.get_or_insert_with(|| {
            Origins::new(
                self.context.module,
                self.function,
                self.body,
                &Cfg::new(self.body, self.scratch),
                self.scratch,
            )
        });
        let is_variable = matches!(origins.of(inst.args[0]).object, Object::Global(_) | Object::Slot(_));
        if is_variable || self.body.as_const(inst.args[0]).is_some_and(|bits| bits != 0) {
            return self.text.inst(&["mov", to], &[result, converted]);
        }
        let (source, from) = (self.reg(inst.args[0]), Class::of(self.body.ty(inst.args[0])).suffix());
        let is_null = self.compute(Class::Pred, &["setp.eq", from], &[source, Arg::Int(old_null)]);
        self.text.inst(&["selp", to], &[result, Arg::Int(new_null), converted, is_null]);
    }
}
