//! The built-in functions that need memory, other threads or a texture.

use super::{Address, Translator, Val};
use crate::shader::builtins::{extremes, operators};
use crate::shader::subgroups::{self, Source};
use crate::wgsl::code::{Builtin, Gather, InstId};
use crate::wgsl::error::Outcome;
use crate::wgsl::types::{Scalar, Space, Ty};
use warpline_ir::{AtomicOp, Axis, Builder, Flags, Imm, Inst, IntCond, MemScope, Op, Order, TextureQuery, Type};

/// What an operation on unsigned integers is for another scalar.
fn for_scalar(op: AtomicOp, scalar: Scalar) -> AtomicOp {
    match op {
        AtomicOp::UMin => extremes(scalar.kind()).0,
        AtomicOp::UMax => extremes(scalar.kind()).1,
        AtomicOp::Add | AtomicOp::Sub if scalar.is_float() => AtomicOp::FAdd,
        AtomicOp::Mul if scalar.is_float() => AtomicOp::FMul,
        _ => op,
    }
}

impl Translator<'_, '_> {
    pub fn builtin(&mut self, builtin: Builtin, ty: Ty, operands: &[InstId]) -> Outcome<Val> {
        let first_ty = operands.first().map_or(Ty::Void, |&first| self.shader.code[first].ty);
        Ok(match builtin {
            Builtin::Length => {
                let address = self.address(operands[0])?;
                self.build(1, |this, _| this.length(address, first_ty))
            }
            Builtin::View => Val::Memory(self.view(ty, operands)?),
            Builtin::Derivative(axis, precision) => self.map(operands[0], &|b, lane| {
                let along =
                    |b: &mut Builder, axis| b.op(Op::Derivative, Type::F32, &[lane], Imm::Derivative(axis, precision));
                axis.map(|axis| along(b, axis)).unwrap_or_else(|| {
                    let [x, y] = [Axis::X, Axis::Y].map(|axis| along(b, axis)).map(|change| b.unary(Op::FAbs, change));
                    b.fadd(x, y)
                })
            }),
            Builtin::AtomicLoad | Builtin::AtomicStore | Builtin::Atomic(_) | Builtin::CompareExchange => {
                self.atomic(builtin, operands)?
            }
            Builtin::Barrier { is_shared_only } => {
                // WGSL needs several barriers to order all memory, and the IR only one.
                let flags =
                    if is_shared_only && self.program.options.stays_wgsl { Flags::SHARED_ONLY } else { Flags::empty() };
                match self.b.last(self.b.current_block()).filter(|&last| self.b[last].op == Op::Barrier) {
                    Some(last) => self.b[last].flags &= flags,
                    None => _ = self.b.inst(Inst::new(Op::Barrier, Type::VOID, &[]).with_flags(flags)),
                }
                Val::NOTHING
            }
            Builtin::SubgroupBarrier => {
                subgroups::barrier(&mut self.b);
                Val::NOTHING
            }
            Builtin::UniformLoad if self.shader.types.facts(ty).is_scalarised => {
                let address = self.address(operands[0])?;
                self.load_scalars(Op::UniformLoad, address, ty)
            }
            Builtin::UniformLoad => {
                self.b.barrier();
                let copy = self.load(operands[0], ty);
                self.b.barrier();
                copy
            }
            Builtin::Ballot => {
                let predicate = self.scalar(operands[0]);
                let words = subgroups::ballot(&mut self.b, predicate);
                self.keep(&words)
            }
            Builtin::Elect => self.build(1, |this, _| subgroups::elect(&mut this.b)),
            Builtin::Vote(op) => self.map(operands[0], &|b, predicate| subgroups::vote(b, op, predicate)),
            Builtin::Reduce(op, scan) => {
                self.map(operands[0], &|b, lane| subgroups::reduce(b, for_scalar(op, ty.shape().scalar), scan, lane))
            }
            Builtin::Gather(from) => {
                let source = match from {
                    Gather::First => Source::First,
                    Gather::Broadcast | Gather::Shuffle => Source::Lane(self.scalar(operands[1])),
                    Gather::Xor => Source::Xor(self.scalar(operands[1])),
                    Gather::Up => Source::Up(self.scalar(operands[1])),
                    Gather::Down => Source::Down(self.scalar(operands[1])),
                    Gather::QuadBroadcast => Source::Quad(self.scalar(operands[1])),
                    Gather::QuadSwap(bits) => Source::Xor(self.b.int(Type::I32, bits.into())),
                };
                let lanes = self.lanes(operands[0]);
                let lanes = subgroups::gather(&mut self.b, source, &lanes);
                self.keep(&lanes)
            }
            Builtin::Query(query) => {
                let operands = self.all_lanes(operands);
                self.build(ty.shape().lanes(), |this, axis| {
                    let query = if query == TextureQuery::Width { TextureQuery::SIZES[axis] } else { query };
                    this.b.op(Op::TextureQuery, Type::I32, &operands, Imm::Query(query))
                })
            }
        })
    }

    /// A view that would reach past its buffer is moved back to fit.
    fn view(&mut self, ty: Ty, operands: &[InstId]) -> Outcome<Address> {
        let (buffer, facts) = (self.address(operands[0])?, self.shader.types.facts(ty));
        let (total, numbers) = (self.room(buffer, self.shader.code[operands[0]].ty), self.all_lanes(&operands[1..]));
        let last = self.b.sub(total, i64::from(facts.layout.size));
        let within = self.b.binary(Op::UMin, numbers[0], last);
        let words = self.b.lshr(within, i64::from(facts.align.trailing_zeros()));
        let offset = self.b.mul(words, i64::from(facts.align));
        let (start, mut room) = (self.pointer(buffer), self.b.sub(total, offset));
        if let Some(&size) = numbers.get(1) {
            let size = self.b.binary(Op::UMax, size, i64::from(facts.layout.size));
            room = self.b.binary(Op::UMin, room, size);
        }
        Ok(Address { pointer: self.b.ptr_add(start, words, facts.align), offset: 0, room })
    }

    fn atomic(&mut self, builtin: Builtin, operands: &[InstId]) -> Outcome<Val> {
        let (address, pointer) = (self.address(operands[0])?, &self.shader.code[operands[0]]);
        let is_shared = pointer.memory.is_some_and(|memory| memory.space == Space::Workgroup);
        let scope = if is_shared { MemScope::Workgroup } else { MemScope::Device };
        let (mem, shape) = (self.mem(address, pointer.ty).with_order(Order::Relaxed, scope), pointer.ty.shape());
        let mut given = self.all_lanes(&operands[1..]);
        if !shape.is_scalar() {
            given = operators::bitcast(&mut self.b, &given, Type::I64);
        } else if builtin == Builtin::Atomic(AtomicOp::Sub) && shape.scalar.is_float() {
            given[0] = self.b.unary(Op::FNeg, given[0]);
        }
        given.insert(0, address.pointer);
        let (op, ty, mem) = match builtin {
            Builtin::AtomicLoad => (Op::AtomicLoad, shape.scalar.ir(), mem),
            Builtin::AtomicStore => (Op::AtomicStore, Type::VOID, mem),
            Builtin::Atomic(op) => (Op::AtomicRmw, self.b.ty(given[1]), mem.with_op(for_scalar(op, shape.scalar))),
            _ => (Op::AtomicCas, shape.scalar.ir(), mem),
        };
        let old = self.b.op(op, ty, &given, Imm::Mem(mem));
        let count = if op == Op::AtomicCas { 2 } else { 1 };
        Ok(self.build(count, |this, member| if member == 0 { old } else { this.b.icmp(IntCond::Eq, old, given[1]) }))
    }
}
