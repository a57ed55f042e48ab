//! Members, elements, swizzles, pointers and loads.

use super::{Checker, Form, Operand};
use crate::wgsl::code::{Accesses, InstId, Op};
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::syntax::Symbol;
use crate::wgsl::types::{Length, Scalar, Sequence, Ty};

impl Checker<'_, '_> {
    pub fn load(&mut self, reference: Operand) -> Outcome<Operand> {
        let (inst, at) = (self.inst(reference), reference.at);
        let ty = self.shader.code[inst].ty;
        if ty.numbers().is_none() && !self.shader.types.facts(ty).is_constructible() {
            let help = match ty {
                Ty::Atomic(_) => "read it with `atomicLoad`",
                _ => "read a part of it, or take its address with `&`",
            };
            fail!(at, "a whole `{}` cannot be read", self.name_of(ty); help);
        }
        self.note_access(inst, Accesses::READ);
        let whole = Operand { form: Form::Runtime(self.shader.code.push(Op::Load, ty, None, &[inst], at)), ty, at };
        Ok(match reference.form {
            Form::Lanes(_, lanes) => self.emit(Op::Swizzle(lanes), reference.ty, &[whole], at),
            _ => whole,
        })
    }

    /// What a member or an index is taken of. A pointer stands for what it points to.
    fn pop_base(&mut self) -> Outcome<Operand> {
        let base = self.pop();
        match (base.form, self.shader.types.pointee(base.ty)) {
            (Form::Runtime(inst), Some((_, ty))) => Ok(Operand { form: Form::Reference(inst), ty, at: base.at }),
            (Form::Reference(_) | Form::Lanes(..), _) => Ok(base),
            _ => self.value(base),
        }
    }

    /// A reference to a part of what `operands` start with a reference to.
    pub fn reference(&mut self, op: Op, ty: Ty, operands: &[InstId], at: Position) -> Operand {
        let memory = self.shader.code[operands[0]].memory;
        Operand { form: Form::Reference(self.shader.code.push(op, ty, memory, operands, at)), ty, at }
    }

    pub fn part(&mut self, base: Operand, position: u32, ty: Ty) -> Outcome<Operand> {
        Ok(match base.form {
            Form::Reference(inst) => self.reference(Op::Part(position), ty, &[inst], base.at),
            Form::Lanes(inst, lanes) => self.reference(Op::Part(lanes[position as usize].into()), ty, &[inst], base.at),
            _ => self.compute(Op::Part(position), ty, &[base], base.at)?,
        })
    }

    pub fn member(&mut self, symbol: Symbol, at: Position) -> Outcome<Operand> {
        let (base, name) = (self.pop_base()?, self.syntax.symbols.text(symbol));
        let types = &self.shader.types;
        if let Some(members) = types.members(base.ty) {
            let declared = types.member_positions.get(&(base.ty, symbol)).map(|&position| position as usize);
            if let Some(position) = declared.or_else(|| members.iter().position(|member| member.name == name)) {
                return self.part(base, position as u32, members[position].ty);
            }
        }
        let vector = base.ty.numbers().filter(|shape| !shape.is_scalar() && !shape.is_matrix());
        let Some((shape, mut lanes)) = vector.and_then(|shape| Some((shape, swizzle(name, shape.rows)?))) else {
            fail!(at, "`{}` has no member `{name}`", self.name_of(base.ty));
        };
        let ty = Ty::vector(shape.scalar, name.len() as u8);
        match base.form {
            _ if name.len() == 1 => self.part(base, lanes[0].into(), ty),
            Form::Reference(inst) => Ok(Operand { form: Form::Lanes(inst, lanes), ty, at: base.at }),
            Form::Lanes(inst, outer) => {
                lanes = lanes.map(|lane| outer[usize::from(lane)]);
                Ok(Operand { form: Form::Lanes(inst, lanes), ty, at: base.at })
            }
            _ => self.compute(Op::Swizzle(lanes), ty, &[base], base.at),
        }
    }

    pub fn index(&mut self, at: Position) -> Outcome<Operand> {
        let (index, mut base) = (self.pop(), self.pop_base()?);
        let mut index = self.concrete_integer(index)?;
        if base.is_constant() && !index.is_constant() {
            base = self.concretize(base)?;
        }
        let Some(elements) = self.shader.types.elements(base.ty).filter(|it| it.sequence != Sequence::Buffer) else {
            fail!(at, "`{}` cannot be indexed", self.name_of(base.ty));
        };
        let length = if let Length::Fixed(length) = elements.length { Some(length) } else { None };
        if let Some(number) = self.integer(index, 0) {
            let is_inside = number >= 0 && length.is_none_or(|length| number < length.into());
            if !is_inside && self.unevaluated == 0 {
                fail!(index.at, "the index {} is out of bounds for `{}`", number as i64, self.name_of(base.ty));
            }
            // Even an array of open length has its first element.
            if length.is_some() || number == 0 {
                return self.part(base, if is_inside { number as u32 } else { 0 }, elements.ty);
            }
        }
        if let Form::Lanes(_, lanes) = base.form {
            let form = Form::Constant(self.shader.constants.add(&lanes.map(u64::from)));
            let order = Operand { form, ty: base.ty.shape().of(Scalar::U32), at };
            index = self.emit(Op::Element, Ty::U32, &[order, index], at);
        }
        if base.is_value() {
            return self.compute(Op::Element, elements.ty, &[base, index], base.at);
        }
        let operands = [self.inst(base), self.inst(index)];
        self.needs_address(operands[0]);
        Ok(self.reference(Op::Element, elements.ty, &operands, base.at))
    }

    /// Keeps the variable that a reference leads into in memory.
    pub fn needs_address(&mut self, reference: InstId) {
        let root = self.shader.code.root(reference);
        if let Op::Local { needs_address } = &mut self.shader.code[root].op {
            *needs_address = true;
        }
    }

    pub fn address_of(&mut self, at: Position) -> Outcome<Operand> {
        let (operand, code) = (self.pop(), &self.shader.code);
        let is_lane = |inst| {
            let whole = matches!(code[inst].op, Op::Part(_) | Op::Element).then(|| code[code.operands(inst)[0]].ty);
            whole.and_then(Ty::numbers).is_some_and(|shape| !shape.is_matrix())
        };
        match operand.form {
            Form::Reference(inst) if !is_lane(inst) => {
                let ty = self.shader.types.pointer(self.memory_of(inst), operand.ty);
                Ok(Operand { form: Form::Runtime(inst), ty, at })
            }
            Form::Reference(_) | Form::Lanes(..) => fail!(at, "the lanes of a vector have no address"),
            _ => Err(self.expected("a variable or a part of one", operand)),
        }
    }

    pub fn dereference(&mut self, at: Position) -> Outcome<Operand> {
        let pointer = self.pop();
        match (pointer.form, self.shader.types.pointee(pointer.ty)) {
            (Form::Runtime(inst), Some((_, ty))) => Ok(Operand { form: Form::Reference(inst), ty, at }),
            _ => Err(self.expected("a pointer", pointer)),
        }
    }
}

/// The lanes that a swizzle takes of a vector of this size.
fn swizzle(name: &str, size: u8) -> Option<[u8; 4]> {
    let letters = if matches!(name.as_bytes()[0], b'w'..=b'z') { b"xyzw" } else { b"rgba" };
    let mut lanes = [0; 4];
    for (position, letter) in name.bytes().enumerate() {
        *lanes.get_mut(position)? = letters[..size.into()].iter().position(|&known| known == letter)? as u8;
    }
    Some(lanes)
}
