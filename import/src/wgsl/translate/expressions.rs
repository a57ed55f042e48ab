//! One instruction.

use super::{Translator, Val};
use crate::shader::builtins::{self, operators};
use crate::shader::{Operand, ScalarKind};
use crate::wgsl::code::{Inst, InstId, Op};
use crate::wgsl::error::Outcome;
use crate::wgsl::syntax::Unary;
use crate::wgsl::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{EntityRef, Imm, Type};

impl Translator<'_, '_> {
    pub fn instruction(&mut self, id: InstId) -> Outcome {
        let code = &self.shader.code;
        let (Inst { op, ty, memory, at, .. }, operands) = (code[id], code.operands(id));
        let shape = ty.shape();
        self.b.loc = self.program.lines.loc(at);
        self.program.values[id.index()] = match (op, operands) {
            (Op::Constant(constant), _) => self.constant(constant, ty, at)?,
            (Op::Global(global), _) => self.global(global),
            (Op::Parameter(_) | Op::Nothing | Op::RequireUniform, _) => return Ok(()),
            (Op::Local { needs_address }, _) => self.local(ty, operands.first().copied(), needs_address),
            (Op::Load, &[pointer]) => self.load(pointer, ty),
            (Op::Store, &[pointer, value]) => {
                self.store(pointer, value);
                return Ok(());
            }
            (Op::Part(position), &[whole]) => self.part(self.value(whole), code[whole].ty, position, memory.is_some()),
            (Op::Element, &[whole, index]) => self.element(whole, index, ty),
            (Op::Swizzle(order), &[vector]) => {
                self.build(shape.lanes(), |this, lane| this.scalars_of(this.value(vector))[usize::from(order[lane])])
            }
            (Op::Splat, &[scalar]) => self.build(shape.lanes(), |this, _| this.scalar(scalar)),
            (Op::Compose, _) => self.compose(ty, operands),
            (Op::Convert, &[from]) => {
                let kind = code[from].ty.shape().scalar.kind();
                self.map(from, &|b, lane| operators::convert(b, lane, kind, shape.scalar.ir(), shape.scalar.kind()))
            }
            (Op::Bitcast, &[from]) => {
                let lanes = self.lanes(from);
                let lanes = operators::bitcast(&mut self.b, &lanes, shape.scalar.ir());
                self.keep(&lanes)
            }
            (Op::Unary(Unary::Negate), &[operand]) => self.map(operand, &operators::negate),
            (Op::Unary(_), &[operand]) => self.map(operand, &|b, lane| b.not(lane)),
            (Op::Binary(op), &[left, right]) => self.binary(op, left, right),
            (Op::Math(function), _) => {
                let operands = SmallVec::<[_; 4]>::from_iter(operands.iter().map(|&operand| self.operand(operand)));
                let lanes = builtins::call(&mut self.b, &mut self.program.module, function, &operands);
                self.keep(&lanes)
            }
            (Op::Select, &[if_false, if_true, test]) => {
                let [if_false, if_true, test] = [if_false, if_true, test].map(|operand| self.operand(operand));
                self.build(shape.lanes(), |this, lane| {
                    this.b.select(test.lane(lane), if_true.lane(lane), if_false.lane(lane))
                })
            }
            (Op::Relation(relation), &[vector]) => {
                let lanes = self.lanes(vector);
                let lanes = operators::relation(&mut self.b, relation, &lanes);
                self.keep(&lanes)
            }
            (Op::Builtin(builtin), _) => self.builtin(builtin, ty, operands)?,
            (Op::Texture(op, mode), _) => {
                let (operands, is_compared) = (self.all_lanes(operands), mode.compare && shape.is_scalar());
                let texel =
                    self.b.ty(operands[0]).as_texture().filter(|_| ty != Ty::Void).map_or(Type::VOID, |it| it.texel());
                let result = self.b.op(op, if is_compared { Type::F32 } else { texel }, &operands, Imm::Texture(mode));
                self.unpack(result, if ty == Ty::Void { 0 } else { shape.lanes() })
            }
            (Op::Call(callee), _) => self.call(callee, operands, at)?,
            _ => self.control_flow(op, operands),
        };
        Ok(())
    }

    /// The first `count` lanes of a vector of the IR, or a scalar itself.
    pub fn unpack(&mut self, value: warpline_ir::Value, count: usize) -> Val {
        self.build(
            count,
            |this, lane| if this.b.ty(value).is_vector() { this.b.extract(value, lane as u32) } else { value },
        )
    }

    fn operand(&self, inst: InstId) -> Operand {
        let shape = self.shader.code[inst].ty.shape();
        Operand { lanes: self.lanes(inst), kind: shape.scalar.kind(), columns: shape.columns.into() }
    }

    fn binary(&mut self, op: operators::Binary, left: InstId, right: InstId) -> Val {
        let (Val::Scalars(_, 1), Val::Scalars(_, 1)) = (self.value(left), self.value(right)) else {
            let (left, right) = (self.operand(left), self.operand(right));
            let lanes = operators::binary(&mut self.b, op, &left, &right);
            return self.keep(&lanes);
        };
        let (x, y) = (self.scalar(left), self.scalar(right));
        self.build(1, |this, _| match this.shader.code[left].ty.shape().scalar.kind() {
            ScalarKind::Float => operators::on_floats(&mut this.b, op, x, y),
            kind => operators::on_integers(&mut this.b, op, kind == ScalarKind::Sint, x, y),
        })
    }

    fn compose(&mut self, ty: Ty, parts: &[InstId]) -> Val {
        if self.shader.types.facts(ty).is_scalarised {
            return self.keep(&self.all_lanes(parts));
        }
        let whole = self.new_slot(ty);
        for (position, &value) in (0..).zip(parts) {
            let part = self.shader.types.part(ty, position);
            self.write(whole.advanced(part.offset), self.value(value), part.ty);
        }
        Val::Memory(whole)
    }
}
