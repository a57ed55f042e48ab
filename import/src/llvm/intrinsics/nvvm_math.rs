//! NVVM's arithmetic. What rounds to nearest and keeps subnormals becomes portable IR, and the rest inline PTX.

use super::{Call, Context, Expansion, floats};
use crate::llvm::code::Val;
use crate::llvm::types::{Kind, Ty};
use warpline_ir::{Builder, Flags, FloatCond, Imm, Op, Type, Value};

/// The parts of a name such as `add.rz.ftz.f`, after the first.
#[derive(Default)]
struct Modifiers<'a> {
    /// `rn`, `rz`, `rm`, `rp`, `approx` or `full`; or empty.
    mode: &'a str,
    flushes: bool,
    keeps_nan: bool,
}

impl<'a> Modifiers<'a> {
    fn parse(parts: impl Iterator<Item = &'a str>) -> Option<Self> {
        let mut modifiers = Self::default();
        for part in parts {
            match part {
                "rn" | "rz" | "rm" | "rp" | "approx" | "full" => modifiers.mode = part,
                "ftz" => modifiers.flushes = true,
                "nan" => modifiers.keeps_nan = true,
                "f" | "d" => {}
                _ => return None,
            }
        }
        Some(modifiers)
    }

    fn is_exact(&self) -> bool {
        matches!(self.mode, "" | "rn") && !self.flushes
    }

    /// As PTX spells them.
    fn suffix(&self) -> String {
        [if self.mode.is_empty() { "" } else { "." }, self.mode, if self.flushes { ".ftz" } else { "" }].concat()
    }
}

/// The PTX type that half of a name such as `ui2f` stands for.
fn ptx_type(short: &str) -> Option<&'static str> {
    let known = [("f", "f32"), ("d", "f64"), ("h", "f16"), ("i", "s32"), ("ui", "u32"), ("ll", "s64"), ("ull", "u64")];
    known.into_iter().find(|entry| entry.0 == short).map(|entry| entry.1)
}

impl Context<'_> {
    pub(super) fn nvvm_math(&mut self, name: &str, call: Call) -> Expansion {
        if let Some(val) = self.nvvm_bits(name, call)? {
            return Ok(Some(val));
        }
        let mut parts = name.split('.');
        let (Some(operation), Some(modifiers)) = (parts.next(), Modifiers::parse(parts)) else { return Ok(None) };
        match (operation.split_once('2').and_then(|(from, to)| ptx_type(from).zip(ptx_type(to))), call.args) {
            (Some((from, to)), &[x]) => self.nvvm_conversion(from, to, &modifiers, x, call.result),
            _ if self.code.types.lanes(call.result).0.is_float() => {
                self.all_of_type(call.args, call.result)?;
                self.nvvm_float(operation, &modifiers, call)
            }
            _ => Ok(None),
        }
    }

    fn nvvm_float(&mut self, operation: &str, modifiers: &Modifiers, call: Call) -> Expansion {
        let Call { result, args, .. } = call;
        let approximates = modifiers.mode == "approx" && result == Ty::F32;
        let op = match (operation, args.len()) {
            ("rcp", 1) if approximates => Op::ApproxRcp,
            ("rsqrt", 1) if approximates => Op::ApproxRsqrt,
            ("ex2", 1) if approximates => Op::ApproxExp2,
            ("lg2", 1) if approximates => Op::ApproxLog2,
            ("sin", 1) if approximates => Op::ApproxSin,
            ("cos", 1) if approximates => Op::ApproxCos,
            ("rsqrt" | "ex2" | "lg2" | "tanh", 1) => return self.float_ptx(operation, modifiers, call),
            ("add", 2) => Op::FAdd,
            ("sub", 2) => Op::FSub,
            ("mul", 2) => Op::FMul,
            ("div", 2) | ("rcp", 1) => Op::FDiv,
            ("fma", 3) => Op::Fma,
            ("sqrt", 1) => Op::Sqrt,
            ("fmin", 2) | ("saturate", 1) => Op::FMin,
            ("fmax", 2) => Op::FMax,
            ("fabs" | "abs", 1) => Op::FAbs,
            ("neg", 1) => Op::FNeg,
            ("floor", 1) => Op::Floor,
            ("ceil", 1) => Op::Ceil,
            ("trunc", 1) => Op::FTrunc,
            ("round", 1) => Op::RoundEven,
            _ => return Ok(None),
        };
        // libdevice counts on these approximations to keep subnormals, which ours need not.
        let needs_subnormals = approximates && !modifiers.flushes && matches!(operation, "rsqrt" | "ex2" | "lg2");
        if needs_subnormals {
            return Ok(Some(Val::new(result, with_subnormals(&mut self.code.b(), op, args[0].first))));
        }
        if !approximates && !modifiers.is_exact() {
            return self.float_ptx(operation, modifiers, call);
        }
        let flags = if approximates && matches!(op, Op::FDiv | Op::Sqrt) { Flags::AFN } else { Flags::empty() };
        let code = &mut *self.code;
        let val = match (operation, args) {
            ("saturate", &[x]) => {
                let (_, mut b) = (code.float_type(result)?, code.b());
                let floored = b.binary(Op::FMax, x.first, 0.0);
                Val::new(result, b.binary(Op::FMin, floored, 1.0))
            }
            ("rcp", &[x]) if op == Op::FDiv => {
                let one = code.body.float(code.float_type(result)?, 1.0);
                code.float(op, [Val::new(result, one), x], flags)?
            }
            ("fmin" | "fmax", &[x, y]) if modifiers.keeps_nan => {
                return floats::binary(code, if op == Op::FMin { "minimum" } else { "maximum" }, [x, y], flags);
            }
            (_, &[x]) => code.float(op, [x], flags)?,
            (_, &[x, y]) => code.float(op, [x, y], flags)?,
            (_, &[x, y, z]) => code.float(op, [x, y, z], flags)?,
            _ => return Ok(None),
        };
        Ok(Some(val))
    }

    fn float_ptx(&mut self, operation: &str, modifiers: &Modifiers, call: Call) -> Expansion {
        let (ty, suffix) = (self.code.float_type(call.result)?, modifiers.suffix());
        let nan = if modifiers.keeps_nan { ".NaN" } else { "" };
        let mnemonic = match operation {
            "floor" => format!("cvt.rmi{suffix}.{ty}.{ty}"),
            "ceil" => format!("cvt.rpi{suffix}.{ty}.{ty}"),
            "trunc" => format!("cvt.rzi{suffix}.{ty}.{ty}"),
            "round" => format!("cvt.rni{suffix}.{ty}.{ty}"),
            "saturate" => format!("cvt{suffix}.sat.{ty}.{ty}"),
            "fmin" | "fmax" | "fabs" => format!("{}{suffix}{nan}.{ty}", &operation[1..]),
            _ => format!("{operation}{suffix}.{ty}"),
        };
        self.ptx(&mnemonic, call.result, call.args, Flags::PURE)
    }

    fn nvvm_conversion(&mut self, from: &str, to: &str, modifiers: &Modifiers, x: Val, result: Ty) -> Expansion {
        let (code, none) = (&mut *self.code, Flags::empty());
        if !to.starts_with('f') {
            if modifiers.flushes {
                return self.ptx(&format!("cvt.{}i.ftz.{to}.{from}", modifiers.mode), result, &[x], Flags::PURE);
            }
            let whole = match modifiers.mode {
                "rn" => code.float(Op::RoundEven, [x], none)?,
                "rm" => code.float(Op::Floor, [x], none)?,
                "rp" => code.float(Op::Ceil, [x], none)?,
                _ => x,
            };
            return self.plain(
                if to.starts_with('s') { Op::FloatToSIntSat } else { Op::FloatToUIntSat },
                result,
                &[whole],
            );
        }
        if !modifiers.is_exact() {
            return self.ptx(&format!("cvt{}.{to}.{from}", modifiers.suffix()), result, &[x], Flags::PURE);
        }
        let op = match from.as_bytes()[0] {
            b's' => Op::SIntToFloat,
            b'u' => Op::UIntToFloat,
            _ => Op::FConvert,
        };
        let converted = code.cast(op, x, if to == "f16" { Ty::F16 } else { result }, none)?;
        code.bitcast(converted, result).map(Some)
    }

    /// Integer arithmetic, and moves of bits. Older LLVM had NVVM names for much that is now generic.
    fn nvvm_bits(&mut self, name: &str, call: Call) -> Expansion {
        let (code, none) = (&mut *self.code, Flags::empty());
        let (operation, suffix) = name.split_once('.').unwrap_or((name, ""));
        let is_int = matches!(suffix, "" | "s" | "us" | "i" | "ui" | "ll" | "ull") && code.types.is_int(call.result);
        let signed = !suffix.starts_with('u');
        let val = match (operation, call.args) {
            ("bitcast", &[x]) => code.bitcast(x, call.result)?,
            ("h2f", &[x]) => {
                let half = code.bitcast(x, Ty::F16)?;
                code.cast(Op::FConvert, half, Ty::F32, none)?
            }
            ("d2i", &[x]) if matches!(suffix, "lo" | "hi") => {
                let bits = code.bitcast(x, Ty::I64)?;
                let bits = if suffix == "hi" { code.int_imm(Op::LShr, bits, 32)? } else { bits };
                code.resize(bits, Ty::I32, false)?
            }
            ("lohi", &[low, high]) => {
                let (low, high) = (code.resize(low, Ty::I64, false)?, code.resize(high, Ty::I64, false)?);
                let high = code.int_imm(Op::Shl, high, 32)?;
                let bits = code.int(Op::Or, high, low)?;
                code.bitcast(bits, Ty::F64)?
            }
            ("rotate", &[x, amount]) if matches!(suffix, "b32" | "b64" | "right.b64") => {
                let (x, amount) = (code.scalar(x)?, code.resize(amount, x.ty, false)?);
                let op = if suffix == "right.b64" { Op::FunnelShr } else { Op::FunnelShl };
                Val::new(call.args[0].ty, code.b().ternary(op, x, x, amount.first))
            }
            ("idp4a", &[x, y, addend]) if matches!(suffix, "s.s" | "s.u" | "u.s" | "u.u") => {
                let bytes = code.types.intern(Kind::Vector(Ty::I8, 4))?;
                let (x, y) = (code.bitcast(x, bytes)?, code.bitcast(y, bytes)?);
                (0..4).try_fold(addend, |sum, lane| {
                    let x = code.resize(code.lane(x, lane)?, sum.ty, suffix.starts_with('s'))?;
                    let y = code.resize(code.lane(y, lane)?, sum.ty, suffix.ends_with('s'))?;
                    let product = code.int(Op::Mul, x, y)?;
                    code.int(Op::Add, sum, product)
                })?
            }
            ("f2bf16", &[x]) if suffix == "rn" => {
                let short = code.cast(Op::FConvert, x, Ty::BF16, none)?;
                code.bitcast(short, call.result)?
            }
            ("ff2f16x2" | "ff2bf16x2", &[high, low]) if suffix == "rn" => code
                .assemble(call.result, |code, lane, ty| {
                    code.cast(Op::FConvert, if lane == 0 { low } else { high }, ty, none)
                })?,
            _ if !is_int => return Ok(None),
            ("popc" | "clz" | "abs" | "brev32" | "brev64", &[x]) => {
                let op = [("popc", Op::PopCount), ("clz", Op::Clz), ("abs", Op::Abs)]
                    .into_iter()
                    .find(|known| known.0 == operation);
                let val = code.int_unary(op.map_or(Op::BitReverse, |known| known.1), x)?;
                code.resize(val, call.result, false)?
            }
            _ if call.result.scalar().is_none() || call.args.iter().any(|arg| arg.ty != call.result) => {
                return Ok(None);
            }
            ("mulhi", &[x, y]) => code.int(if signed { Op::SMulHi } else { Op::UMulHi }, x, y)?,
            ("min", &[x, y]) => code.int(if signed { Op::SMin } else { Op::UMin }, x, y)?,
            ("max", &[x, y]) => code.int(if signed { Op::SMax } else { Op::UMax }, x, y)?,
            ("mul24", &[x, y]) => {
                let short = code.types.int(24)?;
                let (x, y) = (code.resize(x, short, signed)?, code.resize(y, short, signed)?);
                let (x, y) = (code.resize(x, call.result, signed)?, code.resize(y, call.result, signed)?);
                code.int(Op::Mul, x, y)?
            }
            ("sad", &[x, y, addend]) => {
                let (max, min) = if signed { (Op::SMax, Op::SMin) } else { (Op::UMax, Op::UMin) };
                let (larger, smaller) = (code.int(max, x, y)?, code.int(min, x, y)?);
                let distance = code.int(Op::Sub, larger, smaller)?;
                code.int(Op::Add, distance, addend)?
            }
            ("prmt", &[x, y, selector]) if x.ty == Ty::I32 => match code.as_const(selector) {
                Some(selector) => Val::new(Ty::I32, permute_bytes(&mut code.b(), [x.first, y.first], selector)),
                None => return self.ptx("prmt.b32", Ty::I32, call.args, Flags::PURE),
            },
            ("fns", [_, _, _]) => return self.ptx("fns.b32", Ty::I32, call.args, Flags::PURE),
            _ => return Ok(None),
        };
        Ok(Some(val))
    }
}

/// An approximation that scales a subnormal operand or result out of the hardware's way.
fn with_subnormals(b: &mut Builder, op: Op, x: Value) -> Value {
    const SCALE: f64 = (1 << 24) as f64;
    let (is_tiny, scaled) = match op {
        Op::ApproxExp2 => (b.fcmp(FloatCond::Olt, x, -126.0), b.fmul(x, 0.5)),
        _ => (b.fcmp(FloatCond::Olt, x, f64::from(f32::MIN_POSITIVE)), b.fmul(x, SCALE)),
    };
    let operand = b.select(is_tiny, scaled, x);
    let result = b.op(op, Type::F32, &[operand], Imm::None);
    let corrected = match op {
        Op::ApproxExp2 => b.fmul(result, result),
        Op::ApproxLog2 => b.fsub(result, 24.0),
        _ => b.fmul(result, 4096.0),
    };
    b.select(is_tiny, corrected, result)
}

/// Each of the selector's four low nibbles picks a byte of the two words, or with its top bit that byte's sign.
fn permute_bytes(b: &mut Builder, words: [Value; 2], selector: u64) -> Value {
    let zero = b.int(Type::I32, 0);
    (0..4).fold(zero, |result, position| {
        let nibble = (selector >> (4 * position)) as i64;
        let raised = b.shl(words[nibble as usize >> 2 & 1], 24 - 8 * (nibble & 3));
        let raised = if nibble & 8 == 0 { raised } else { b.ashr(raised, 31) };
        let byte = b.lshr(raised, 24);
        let byte = b.shl(byte, 8 * position);
        b.or(result, byte)
    })
}
