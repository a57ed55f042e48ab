//! Calls of the built-in functions that take a pointer.

use super::builtins::PointerFunction::{self, *};
use super::{Checker, Operand};
use crate::wgsl::code::{Accesses, Builtin, Op};
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::types::{Elements, Length, Memory, Sequence, Space, Ty, Types};
use warpline_ir::{AtomicOp, Stage};

impl Checker<'_, '_> {
    /// `None` if the function does not take these arguments.
    pub fn call_on_pointer(
        &mut self,
        function: PointerFunction,
        template: Ty,
        arguments: &mut [Operand],
        at: Position,
    ) -> Outcome<Option<Operand>> {
        let types = &self.shader.types;
        let Some((memory, held)) = arguments.first().and_then(|first| types.pointee(first.ty)) else { return Ok(None) };
        let (elements, mut accesses) = (types.elements(held), Accesses::default());
        let is_buffer = elements.is_some_and(|elements| elements.sequence == Sequence::Buffer);
        let (builtin, ty) = match (function, held, arguments.len() - 1) {
            (ArrayLength, _, 0)
                if matches!(elements, Some(Elements { sequence: Sequence::Array, length: Length::Runtime, .. })) =>
            {
                (Builtin::Length, Ty::U32)
            }
            (BufferLength, _, 0) if is_buffer => (Builtin::Length, Ty::U32),
            (BufferView, _, 1) | (BufferArrayView, _, 2) if is_buffer => {
                self.check_view(memory, held, template, arguments, at)?;
                accesses.viewed_bytes = self.shader.types.facts(template).layout.size;
                (Builtin::View, self.shader.types.pointer(memory, template))
            }
            (UniformLoad, _, 0) if memory.space == Space::Workgroup => {
                let ty = if let Ty::Atomic(shape) = held { Ty::Numbers(shape) } else { held };
                if !types.facts(ty).is_constructible() {
                    return Ok(None);
                }
                self.only_in(&[Stage::Compute], at);
                accesses.reads = true;
                (Builtin::UniformLoad, ty)
            }
            (Atomic(builtin), Ty::Atomic(shape), count) if shape.is_scalar() => {
                let ty = Ty::Numbers(shape);
                let (operands, result) = match builtin {
                    Builtin::AtomicLoad => (0, ty),
                    Builtin::AtomicStore => (1, Ty::Void),
                    Builtin::Atomic(AtomicOp::Add | AtomicOp::Sub | AtomicOp::Exchange) => (1, ty),
                    _ if shape.scalar.is_float() => return Ok(None),
                    Builtin::CompareExchange => (2, self.shader.types.result(Types::EXCHANGE, ty)),
                    _ => (1, ty),
                };
                if count != operands {
                    return Ok(None);
                }
                (accesses.reads, accesses.writes) = (builtin != Builtin::AtomicStore, builtin != Builtin::AtomicLoad);
                (builtin, result)
            }
            (AtomicPair(op), Ty::Atomic(shape), 1) if !shape.is_scalar() && memory.space == Space::Storage => {
                accesses.writes = true;
                (Builtin::Atomic(op), Ty::Void)
            }
            _ => return Ok(None),
        };
        if let Ty::Atomic(shape) = held {
            for operand in &mut arguments[1..] {
                *operand = self.coerce(*operand, Ty::Numbers(shape))?;
            }
        }
        let pointer = self.inst(arguments[0]);
        self.note_access(pointer, accesses);
        Ok(Some(self.emit(Op::Builtin(builtin), ty, arguments, at)))
    }

    /// Checks a view of a buffer as `ty`, and converts its offset and size.
    fn check_view(&mut self, memory: Memory, buffer: Ty, ty: Ty, arguments: &mut [Operand], at: Position) -> Outcome {
        let (facts, buffer) = (self.shader.types.facts(ty), self.shader.types.facts(buffer));
        self.check_held(memory, ty, true, at)?;
        let suits = if arguments.len() == 3 {
            facts.length == Length::Runtime
        } else {
            !matches!(facts.length, Length::Override(_))
        };
        if !suits || !facts.is_plain || facts.has_atomic || facts.has_bool {
            fail!(at, "this function cannot view a buffer as `{}`", self.name_of(ty));
        }
        for number in &mut arguments[1..] {
            *number = self.coerce(*number, if number.ty == Ty::U32 { Ty::U32 } else { Ty::I32 })?;
        }
        if self.has_lane(arguments[1], |offset| offset < 0 || offset % i128::from(facts.align) != 0) {
            fail!(arguments[1].at, "the offset must be a multiple of {}, and not negative", facts.align);
        }
        let ((tail, stride), least) = (self.shader.types.tail(ty), i128::from(facts.layout.size));
        let size = arguments.get(2).and_then(|&size| self.integer(size, 0));
        if size.is_some_and(|size| size < least || (size - i128::from(tail)) % i128::from(stride) != 0) {
            fail!(arguments[2].at, "the size must be that of a `{}` with whole elements", self.name_of(ty));
        }
        let end = self.integer(arguments[1], 0).unwrap_or(0) + size.unwrap_or(least);
        if !buffer.is_open() && end > buffer.layout.size.into() {
            fail!(at, "this view reaches past the buffer's {} bytes", buffer.layout.size);
        }
        Ok(())
    }
}
