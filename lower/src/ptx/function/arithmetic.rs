//! Integer and float arithmetic, comparisons and selection.

use super::super::text::{Arg, Class, View, data_suffix, suffix};
use super::Writer;
use warpline_ir::intrinsic::flush;
use warpline_ir::{Flags, Imm, Op, Type, Value};

/// By `IntCond`'s number.
const INT_CONDITIONS: [&str; 10] = [".eq", ".ne", ".lt", ".ge", ".gt", ".le", ".lt", ".ge", ".gt", ".le"];
/// By `FloatCond`'s number, less one: "never" and "always" are constants by now.
const FLOAT_CONDITIONS: [&str; 14] =
    [".eq", ".gt", ".ge", ".lt", ".le", ".ne", ".num", ".nan", ".equ", ".gtu", ".geu", ".ltu", ".leu", ".neu"];

/// The type whose instructions work on the register that holds a `ty`.
fn in_register(ty: Type) -> Type {
    if ty == Type::I8 { Type::I16 } else { ty }
}

impl Writer<'_> {
    pub(super) fn integer(&mut self, value: Value) {
        let inst = self.body[value];
        let (name, view) = match inst.op {
            Op::Mul if self.wide_product(value) => return,
            Op::Add => ("add", View::Signed),
            Op::Sub => ("sub", View::Signed),
            Op::Mul => ("mul.lo", View::Signed),
            Op::SMulHi => ("mul.hi", View::Signed),
            Op::UMulHi => ("mul.hi", View::Unsigned),
            Op::SDiv => ("div", View::Signed),
            Op::UDiv => ("div", View::Unsigned),
            Op::SRem => ("rem", View::Signed),
            Op::URem => ("rem", View::Unsigned),
            Op::And => ("and", View::Bits),
            Op::Or => ("or", View::Bits),
            Op::Xor => ("xor", View::Bits),
            Op::SMin => ("min", View::Signed),
            Op::UMin => ("min", View::Unsigned),
            Op::SMax => ("max", View::Signed),
            Op::UMax => ("max", View::Unsigned),
            Op::Abs => ("abs", View::Signed),
            Op::BitReverse => ("brev", View::Bits),
            Op::Shl => return self.shift(value, "shl", View::Bits),
            Op::LShr => return self.shift(value, "shr", View::Unsigned),
            Op::AShr => return self.shift(value, "shr", View::Signed),
            Op::FunnelShl => return self.funnel_shift(value, "shf.l"),
            Op::FunnelShr => return self.funnel_shift(value, "shf.r"),
            Op::ByteSwap => {
                let args = [self.reg(value), self.arg(inst.args[0]), Arg::Int(0), Arg::Int(0x0123)];
                return self.text.inst(&["prmt.b32"], &args);
            }
            Op::PopCount | Op::Clz | Op::Ctz => return self.count_bits(value),
            _ => return self.refuse(value),
        };
        self.plain(&[name, suffix(in_register(inst.ty), view)], value);
    }

    /// The 32-bit operand of which the `i64` `value` is the extension by `op`.
    pub(super) fn narrow_source(&mut self, value: Value, op: Op) -> Option<Arg<'static>> {
        let inst = self.body[value];
        if let Some(number) = self.body.as_int(value) {
            let fits = if op == Op::SExt { i32::try_from(number).is_ok() } else { u32::try_from(number).is_ok() };
            return fits.then_some(Arg::Int(number));
        }
        (inst.op == op && self.body.ty(inst.args[0]) == Type::I32).then(|| self.arg(inst.args[0]))
    }

    /// Writes a product of two extended words as one instruction, if it is one.
    fn wide_product(&mut self, value: Value) -> bool {
        let inst = self.body[value];
        for (op, opcode) in [(Op::SExt, "mul.wide.s32"), (Op::ZExt, "mul.wide.u32")] {
            if inst.ty == Type::I64
                && let Some(a) = self.narrow_source(inst.args[0], op)
                && let Some(b) = self.narrow_source(inst.args[1], op)
            {
                let result = self.reg(value);
                self.text.inst(&[opcode], &[result, a, b]);
                return true;
            }
        }
        false
    }

    /// The low 32 bits of an `i32` or an `i64`.
    pub(super) fn low_word(&mut self, value: Value) -> Arg<'static> {
        if let Some(bits) = self.body.as_const(value) {
            return Arg::Int(Type::I32.signed(bits));
        }
        let whole = self.arg(value);
        if self.body.ty(value) == Type::I32 {
            return whole;
        }
        let source = self.narrow_source(value, Op::SExt).or_else(|| self.narrow_source(value, Op::ZExt));
        source.unwrap_or_else(|| self.compute(Class::B32, &["cvt.u32.u64"], &[whole]))
    }

    fn shift(&mut self, value: Value, name: &str, view: View) {
        let inst = self.body[value];
        let args = [self.reg(value), self.arg(inst.args[0]), self.low_word(inst.args[1])];
        self.text.inst(&[name, suffix(inst.ty, view)], &args);
    }

    fn funnel_shift(&mut self, value: Value, name: &str) {
        let [high, low, amount] = self.body[value].args;
        let args = [self.reg(value), self.arg(low), self.arg(high), self.arg(amount)];
        self.text.inst(&[name, ".wrap.b32"], &args);
    }

    fn count_bits(&mut self, value: Value) {
        let inst = self.body[value];
        let (bits, mut source) = (suffix(inst.ty, View::Bits), self.arg(inst.args[0]));
        if inst.op == Op::Ctz {
            source = self.compute(Class::of(inst.ty), &["brev", bits], &[source]);
        }
        let count = self.compute(Class::B32, &[if inst.op == Op::PopCount { "popc" } else { "clz" }, bits], &[source]);
        let result = self.reg(value);
        self.text.inst(&["cvt", suffix(inst.ty, View::Unsigned), ".u32"], &[result, count]);
    }

    pub(super) fn float(&mut self, value: Value) {
        let inst = self.body[value];
        let ty = suffix(inst.ty, View::Signed);
        // An operation with no stated rounding is one that `ptxas` may fuse.
        let rounding = if inst.flags.contains(Flags::CONTRACT) { "" } else { ".rn" };
        let is_rough = inst.ty == Type::F32 && inst.flags.contains(Flags::AFN);
        let ftz = self.ftz(value);
        let [name, mode] = match inst.op {
            Op::FAdd => ["add", rounding],
            Op::FSub => ["sub", rounding],
            Op::FMul => ["mul", rounding],
            Op::Fma => ["fma", ".rn"],
            Op::FDiv if is_rough => ["div", ".approx"],
            Op::FDiv if inst.ty == Type::F32 && inst.flags.contains(Flags::ULP2) => ["div", ".full"],
            Op::FDiv if self.body.as_const(inst.args[0]) == Some(warpline_ir::eval::float_bits(inst.ty, 1.0)) => {
                let args = [self.reg(value), self.arg(inst.args[1])];
                return self.text.inst(&["rcp.rn", ftz, ty], &args);
            }
            Op::FDiv => ["div", ".rn"],
            Op::Sqrt => ["sqrt", if is_rough { ".approx" } else { ".rn" }],
            Op::FMin => ["min", ""],
            Op::FMax => ["max", ""],
            Op::FNeg => ["neg", ""],
            Op::FAbs => ["abs", ""],
            Op::Floor => return self.plain(&["cvt.rmi", ftz, ty, ty], value),
            Op::Ceil => return self.plain(&["cvt.rpi", ftz, ty, ty], value),
            Op::FTrunc => ["cvt.rzi", ty],
            Op::RoundEven => ["cvt.rni", ty],
            Op::CopySign => {
                let args = [self.reg(value), self.arg(inst.args[1]), self.arg(inst.args[0])];
                return self.text.inst(&["copysign", ty], &args);
            }
            Op::ApproxRcp => ["rcp", ".approx.ftz"],
            Op::ApproxRsqrt => ["rsqrt", ".approx.ftz"],
            Op::ApproxExp2 => ["ex2", ".approx.ftz"],
            Op::ApproxLog2 => ["lg2", ".approx.ftz"],
            Op::ApproxSin => ["sin", ".approx.ftz"],
            Op::ApproxCos => ["cos", ".approx.ftz"],
            _ => return self.refuse(value),
        };
        self.plain(&[name, mode, ftz, ty], value);
    }

    /// The modifier for flushing to zero, if `value` does that.
    pub(super) fn ftz(&self, value: Value) -> &'static str {
        if flush::is_on(self.body, &self.body[value]) { ".ftz" } else { "" }
    }

    pub(super) fn compare(&mut self, value: Value) {
        let inst = self.body[value];
        let ty = self.body.ty(inst.args[0]);
        let (condition, view) = match inst.imm {
            // Null, and a pointer just before a window's first object, are negative offsets and must come first.
            Imm::IntCond(cond) if cond.is_signed() || ty.is_short_ptr() => {
                (INT_CONDITIONS[cond as usize], View::Signed)
            }
            Imm::IntCond(cond) => (INT_CONDITIONS[cond as usize], View::Unsigned),
            Imm::FloatCond(cond) => (FLOAT_CONDITIONS[cond as usize - 1], View::Signed),
            _ => return self.refuse(value),
        };
        self.plain(&["setp", condition, self.ftz(value), suffix(ty, view)], value);
    }

    pub(super) fn select(&mut self, value: Value) {
        let inst = self.body[value];
        let args = [self.reg(value), self.arg(inst.args[1]), self.arg(inst.args[2]), self.reg(inst.args[0])];
        self.text.inst(&["selp", data_suffix(in_register(inst.ty))], &args);
    }
}
