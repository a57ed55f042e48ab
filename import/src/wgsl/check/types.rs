//! Template lists, and the declarations of structs.

use super::predeclared::Generator;
use super::{Checker, Form, Operand, require};
use crate::wgsl::code::{GlobalKind, Op};
use crate::wgsl::error::{Outcome, Position, fail};
use crate::wgsl::syntax::{Numeric, Symbol};
use crate::wgsl::types::{Elements, Length, Member, Memory, Scalar, Sequence, Shape, Space, Ty};
use warpline_ir::{Channel, TextureAccess, TextureKind, TextureType};

const MAX_DEPTH: u16 = 255;
const MAX_MEMBERS: u32 = 1 << 16;

impl<'a> Checker<'a, '_> {
    pub fn ty(&mut self, operand: Operand) -> Outcome<Ty> {
        match operand.form {
            Form::Type => Ok(operand.ty),
            Form::Generator(Generator::Sequence(sequence @ Sequence::Buffer)) => {
                Ok(self.shader.types.sequence(Elements { sequence, ty: Ty::Void, length: Length::Runtime }))
            }
            _ => Err(self.expected("a type", operand)),
        }
    }

    pub fn pop_type(&mut self) -> Outcome<Ty> {
        let operand = self.pop();
        self.ty(operand)
    }

    pub fn template(&mut self, count: u32, at: Position) -> Outcome<Operand> {
        let (arguments, base) = (self.pop_many(count), self.pop());
        let ty = match (base.form, &arguments[..]) {
            (Form::Generator(generator), _) => self.generate(generator, &arguments, at)?,
            (Form::Builtin(callee), &[only]) if callee.takes_type() => {
                return Ok(Operand { ty: self.ty(only)?, ..base });
            }
            _ => fail!(at, "this takes no such `<...>`"; "if it is compared, put each comparison in parentheses"),
        };
        Ok(Operand { form: Form::Type, ty, at })
    }

    fn generate(&mut self, generator: Generator, arguments: &[Operand], at: Position) -> Outcome<Ty> {
        Ok(match (generator, arguments) {
            (Generator::Numbers { columns, rows }, &[lane]) => match self.ty(lane)?.scalar() {
                Some(scalar) if columns == 1 || scalar.is_float() => Ty::Numbers(Shape { scalar, columns, rows }),
                _ => return Err(self.expected(if columns == 1 { "a scalar type" } else { "a float type" }, lane)),
            },
            (Generator::Atomic, &[held]) => match self.ty(held)? {
                Ty::Numbers(shape @ Shape { scalar: Scalar::U32, columns: 1, rows: 2 }) => {
                    require(self.syntax.extensions.atomic_vectors, "atomic_vec2u_min_max", at)?;
                    Ty::Atomic(shape)
                }
                ty => match ty.scalar() {
                    Some(Scalar::I32 | Scalar::U32 | Scalar::I64 | Scalar::U64 | Scalar::F32) => Ty::Atomic(ty.shape()),
                    _ => return Err(self.expected("`i32` or `u32`", held)),
                },
            },
            (Generator::Sequence(sequence @ Sequence::Buffer), &[size]) => {
                let (length, unit) = (self.length(size)?, if self.syntax.extensions.f16 { 2 } else { 4 });
                if matches!(length, Length::Fixed(bytes) if bytes % unit != 0) {
                    fail!(size.at, "a buffer's size must be a multiple of {unit}");
                }
                self.shader.types.sequence(Elements { sequence, ty: Ty::Void, length })
            }
            (Generator::Sequence(sequence @ (Sequence::Array | Sequence::Bindings)), &[element] | &[element, _]) => {
                let ty = self.ty(element)?;
                if sequence == Sequence::Array {
                    self.check_element(ty, element.at)?;
                }
                let length = arguments.get(1).map_or(Ok(Length::Runtime), |&length| self.length(length))?;
                let ty = self.shader.types.sequence(Elements { sequence, ty, length });
                self.check_limits(ty, at)?
            }
            (Generator::Pointer, &[space, pointee] | &[space, pointee, _]) => {
                let (memory, ty) = (self.memory(space, arguments.get(2).copied())?, self.ty(pointee)?);
                self.check_held(memory, ty, true, pointee.at)?;
                self.shader.types.pointer(memory, ty)
            }
            (Generator::Texture(texture), &[channel]) if !texture.storage => {
                let channel = match self.ty(channel)? {
                    Ty::F32 => Channel::F32,
                    Ty::I32 => Channel::I32,
                    Ty::U32 => Channel::U32,
                    _ => return Err(self.expected("`f32`, `i32` or `u32`", channel)),
                };
                Ty::Texture(TextureType { channel, ..texture }, TextureKind::Sampled)
            }
            (Generator::Texture(texture), &[format, access]) if texture.storage => match (format.form, access.form) {
                (Form::Format(format), Form::Access(access)) => {
                    let kind = TextureKind::Storage(access, Some(format));
                    Ty::Texture(TextureType { channel: format.channel(), ..texture }, kind)
                }
                (Form::Format(_), _) => return Err(self.expected("an access mode", access)),
                _ => return Err(self.expected("a texel format", format)),
            },
            _ => fail!(at, "this type does not take {} template arguments", arguments.len()),
        })
    }

    fn length(&mut self, operand: Operand) -> Outcome<Length> {
        let mut length = self.concrete_integer(operand)?;
        if let Form::Override(inst) = length.form {
            let Op::Global(global) = self.shader.code[inst].op else { return Ok(Length::Override(inst)) };
            if let GlobalKind::Override(setting) = self.shader.globals[global].kind {
                let Some(fixed) = setting.fixed else { return Ok(Length::Override(setting.value)) };
                length.form = Form::Constant(fixed);
            }
        }
        match self.integer(length, 0).map(u32::try_from) {
            Some(Ok(length @ 1..)) => Ok(Length::Fixed(length)),
            Some(_) => fail!(operand.at, "a length must be positive"),
            None => fail!(operand.at, "a length must be made of constants and overrides"),
        }
    }

    pub fn check_element(&self, ty: Ty, at: Position) -> Outcome {
        let facts = self.shader.types.facts(ty);
        if !facts.is_plain || facts.is_open() {
            fail!(at, "`{}` cannot be an element of an array", self.name_of(ty));
        }
        Ok(())
    }

    pub fn check_limits(&self, ty: Ty, at: Position) -> Outcome<Ty> {
        let facts = self.shader.types.facts(ty);
        if facts.depth > MAX_DEPTH {
            fail!(at, "types nest more than {MAX_DEPTH} deep");
        }
        if facts.members > MAX_MEMBERS {
            fail!(at, "this has more than {MAX_MEMBERS} members, with those of its members"; "use arrays");
        }
        if facts.layout.size >= 1 << 31 {
            fail!(at, "this type takes 2 GiB or more");
        }
        Ok(ty)
    }

    pub fn memory(&self, space: Operand, access: Option<Operand>) -> Outcome<Memory> {
        let Form::Space(space) = space.form else { return Err(self.expected("an address space", space)) };
        let Some(access) = access else { return Ok(Memory::new(space)) };
        match access.form {
            Form::Access(_) if space != Space::Storage => fail!(access.at, "only `storage` takes an access mode"),
            Form::Access(TextureAccess::Write) => fail!(access.at, "a storage buffer is `read` or `read_write`"),
            Form::Access(mode) => Ok(Memory { space, is_writable: mode == TextureAccess::ReadWrite }),
            _ => Err(self.expected("an access mode", access)),
        }
    }

    /// Checks that a variable of this type can be in this memory, or that a pointer can lead to one there.
    pub fn check_held(&self, memory: Memory, ty: Ty, is_pointer: bool, at: Position) -> Outcome {
        let (types, space) = (&self.shader.types, memory.space);
        let (facts, sequence) = (types.facts(ty), types.elements(ty).map(|elements| elements.sequence));
        let (is_bound, is_shared) = (matches!(space, Space::Uniform | Space::Storage), space == Space::Workgroup);
        // A view of a buffer has a run-time length in any space that has buffers.
        let takes_runtime = space == Space::Storage || is_pointer && (is_bound || is_shared);
        let cause = match sequence {
            Some(Sequence::Bindings) if is_bound => return Ok(()),
            _ if !(facts.is_plain || sequence == Some(Sequence::Buffer) && (is_bound || is_shared)) => "",
            _ if facts.length == Length::Runtime && !takes_runtime => ", as its length is not fixed",
            _ if matches!(facts.length, Length::Override(_)) && !is_shared => ", as an override gives its length",
            _ if facts.has_atomic && !(is_shared || is_bound && memory.is_writable) => {
                ", as atomics need writable, shared memory"
            }
            _ if facts.has_bool && (is_bound || space == Space::Immediate) => ", as a host has no layout for `bool`",
            _ if facts.has_array && space == Space::Immediate => ", which holds no arrays",
            _ => return Ok(()),
        };
        fail!(at, "`{}` cannot be in the address space `{}`{cause}", self.name_of(ty), space.name())
    }

    pub fn field(&mut self, name: Symbol, at: Position) -> Outcome {
        let ty = self.pop_type()?;
        let facts = self.shader.types.facts(ty);
        let is_nested_tail = facts.is_open() && self.shader.types.members(ty).is_some();
        if !facts.is_plain || is_nested_tail || matches!(facts.length, Length::Override(_)) {
            fail!(at, "`{}` cannot be a member of a struct", self.name_of(ty));
        }
        if self.members.last().is_some_and(|last| self.shader.types.facts(last.0.ty).is_open()) {
            fail!(at, "no member may follow an array whose length is not fixed");
        }
        let (align, size) = (self.attributes.take(Numeric::Align), self.attributes.take(Numeric::Size));
        if align.is_some_and(|align| !align.is_power_of_two() || align < facts.align) {
            fail!(at, "`@align` must be a power of two, and at least {} for this type", facts.align);
        }
        if size.is_some_and(|size| size < facts.layout.size || facts.is_open()) {
            fail!(at, "`@size` needs a type of fixed size, and must be at least its {} bytes", facts.layout.size);
        }
        let io = self.io(ty, at)?;
        self.members.push((Member::new(self.syntax.symbols.text(name), ty, io), align, size));
        self.member_names.push((name, at));
        self.attributes.finish()
    }

    pub fn structure(&mut self, name: &'a str, at: Position) -> Outcome<Operand> {
        if self.members.is_empty() {
            fail!(at, "a struct needs a member");
        }
        let ty = self.shader.types.structure(name, &self.members);
        self.members.clear();
        for (position, (member, at)) in (0..).zip(self.member_names.drain(..)) {
            if self.shader.types.member_positions.insert((ty, member), position).is_some() {
                fail!(at, "`{name}` has two members named `{}`", &self.syntax.symbols[member]);
            }
        }
        Ok(Operand { form: Form::Type, ty: self.check_limits(ty, at)?, at })
    }
}
