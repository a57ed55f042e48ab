//! How many low bits of each integer and pointer are known to be zero.

use warpline_ir::analysis::Cfg;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Function, Imm, Module, Op, Value};

/// No access is wider than 16 bytes, so more zeros are not counted.
const MAX_ZEROS: u8 = 4;
/// Block parameters start as fully aligned. If this many sweeps do not settle them, they count as unaligned.
const MAX_SWEEPS: u32 = 6;

pub(super) struct KnownAlignment<'a>(Table<'a, Value, u8>);

fn zeros_of(number: u64) -> u8 {
    (number.trailing_zeros() as u8).min(MAX_ZEROS)
}

impl<'a> KnownAlignment<'a> {
    pub fn new(
        module: &Module,
        function: &Function,
        body: &Body,
        is_aligned: &dyn Fn(u32) -> bool,
        scratch: &'a Bump,
    ) -> Self {
        let mut known = Self(Table::new(body.num_values(), 0, scratch));
        for value in body.values() {
            known.0[value] = match body[value].imm {
                Imm::Bits(bits) => zeros_of(bits.get()),
                Imm::Global(global) => zeros_of(module[global].align.into()),
                Imm::Slot(slot) => zeros_of(body.slots[slot].align.into()),
                _ if body[value].op == Op::Param => MAX_ZEROS,
                _ => 0,
            };
        }
        for ((position, param), &value) in (0..).zip(&function.params).zip(body.params(body.entry())) {
            let zeros = if param.ty.is_ptr() && is_aligned(position) { MAX_ZEROS } else { 0 };
            known.0[value] = param.by_value.map_or(zeros, |layout| zeros_of(layout.align.into()));
        }
        let cfg = Cfg::new(body, scratch);
        if (0..MAX_SWEEPS).all(|_| known.sweep(body, &cfg)) {
            cfg.order().iter().flat_map(|&block| body.params(block)).for_each(|&param| known.0[param] = 0);
            known.sweep(body, &cfg);
        }
        known
    }

    /// A power of two that divides `pointer`.
    pub fn of(&self, pointer: Value) -> u32 {
        1 << self.0[pointer]
    }

    /// Returns whether it lowered a parameter that it had already used.
    fn sweep(&mut self, body: &Body, cfg: &Cfg) -> bool {
        let mut is_stale = false;
        for &block in cfg.order() {
            for value in body.insts(block) {
                let inst = &body[value];
                let [a, b, c] = inst.args.map(|arg| self.0[arg]);
                self.0[value] = MAX_ZEROS.min(match inst.op {
                    Op::Add | Op::Sub | Op::Or | Op::Xor | Op::SMin | Op::SMax | Op::UMin | Op::UMax => a.min(b),
                    Op::Mul => a + b,
                    Op::And => a.max(b),
                    Op::Shl => a + body.as_const(inst.args[1]).map_or(0, |by| by.min(MAX_ZEROS.into()) as u8),
                    Op::Select => b.min(c),
                    Op::PtrAdd => a.min(b + zeros_of(inst.number().into())),
                    Op::Trunc | Op::ZExt | Op::SExt | Op::SpaceCast | Op::PtrToInt | Op::IntToPtr => a,
                    _ => 0,
                });
            }
            for edge in body.out_edges(block) {
                for (&param, &arg) in body.params(body[edge].to).iter().zip(body.edge_args(edge)) {
                    if self.0[arg] < self.0[param] {
                        self.0[param] = self.0[arg];
                        is_stale |= cfg.position(body[edge].to) <= cfg.position(block);
                    }
                }
            }
        }
        is_stale
    }
}
