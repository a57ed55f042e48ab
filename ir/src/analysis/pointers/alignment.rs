//! How many low bits of each integer and pointer are known to be zero.

use super::{Facts, Step, Tracer, trace};
use crate::analysis::Cfg;
use crate::scratch::Bump;
use crate::{Body, Function, Imm, Module, Op, Type, Value};

/// No access is wider than 16 bytes, so more zeros are not counted.
const MAX_ZEROS: u8 = 4;

/// The alignment of every integer and pointer of a body, up to 16.
pub struct KnownAlignment<'a>(Facts<'a, u8>);

impl<'a> KnownAlignment<'a> {
    /// Traces `body`, which is `function`'s. `is_aligned` says, by position, which pointer parameters are known to be
    /// multiples of 16.
    pub fn new(
        module: &Module,
        function: &Function,
        body: &Body,
        is_aligned: &dyn Fn(u32) -> bool,
        scratch: &'a Bump,
    ) -> Self {
        Self(trace(&ZerosTracer { module, function, is_aligned }, body, &Cfg::new(body, scratch), scratch))
    }

    /// A power of two that divides `value`.
    pub fn of(&self, value: Value) -> u32 {
        1 << self.0[value].unwrap_or(0)
    }
}

struct ZerosTracer<'a> {
    module: &'a Module,
    function: &'a Function,
    is_aligned: &'a dyn Fn(u32) -> bool,
}

fn zeros_of(number: impl Into<u64>) -> u8 {
    (number.into().trailing_zeros() as u8).min(MAX_ZEROS)
}

impl Tracer for ZerosTracer<'_> {
    type Fact = u8;

    fn follows(ty: Type) -> bool {
        ty.is_ptr() || ty.is_int()
    }

    fn source(&self, body: &Body, value: Value, known: &Facts<u8>) -> Option<u8> {
        let inst = &body[value];
        let [a, b] = [0, 1].map(|position| known[inst.args[position]].unwrap_or(0));
        Some(MAX_ZEROS.min(match (inst.op, inst.imm) {
            (_, Imm::Bits(bits)) => zeros_of(bits.get()),
            (_, Imm::Global(global)) => zeros_of(self.module[global].align),
            (_, Imm::Slot(slot)) => zeros_of(body.slots[slot].align),
            (Op::Param, _) => match self.function.params[inst.number() as usize].by_value {
                Some(layout) => zeros_of(layout.align),
                None if inst.ty.is_ptr() && (self.is_aligned)(inst.number()) => MAX_ZEROS,
                None => 0,
            },
            (Op::Add | Op::Sub | Op::Or | Op::Xor | Op::SMin | Op::SMax | Op::UMin | Op::UMax, _) => a.min(b),
            (Op::Mul, _) => a + b,
            (Op::And, _) => a.max(b),
            (Op::Shl, _) => a + body.as_const(inst.args[1]).map_or(0, |by| by.min(MAX_ZEROS.into()) as u8),
            (Op::Trunc | Op::ZExt | Op::SExt | Op::PtrToInt | Op::IntToPtr, _) => a,
            _ => 0,
        }))
    }

    fn step(&self, _: &Body, _: Value, step: Step, base: u8, known: &Facts<u8>) -> u8 {
        step.index.map_or(base, |index| base.min(known[index].unwrap_or(0) + zeros_of(step.scale)))
    }

    fn join(&self, _: Value, a: u8, b: u8) -> u8 {
        a.min(b)
    }

    fn give_up(&self, _: &Body, _: Value, _: Option<u8>) -> u8 {
        0
    }
}
