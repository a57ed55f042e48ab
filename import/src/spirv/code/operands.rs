//! Getting operands and defining results, with the checks of their types.

use super::{Exit, Operation, Translator, Val};
use crate::shader::{Lanes, Outcome};
use crate::spirv::Reader;
use crate::spirv::binary::{Id, take, variant};
use crate::spirv::errors::{Error, invalid, unsupported};
use crate::spirv::ids::{Constant, Def, Span};
use crate::spirv::pool::Size;
use crate::spirv::types::{Kind, Numbers, TypeId};
use warpline_ir::{Builder, Imm, Inst, Op, Str, Type, Value};

/// What the lanes of an operand must be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Any,
    Bool,
    Int,
    Float,
}

impl Class {
    fn has(self, lane: Type) -> bool {
        match self {
            Self::Any => true,
            Self::Bool => lane == Type::I1,
            Self::Int => lane.is_int() && lane != Type::I1,
            Self::Float => lane.is_float(),
        }
    }

    fn name(self) -> &'static str {
        ["numbers or booleans", "booleans", "integers", "floats"][self as usize]
    }
}

/// Translates an `OpSpecConstantOp` into the pool. `operands` start with its opcode.
pub fn specialization_operation<'a>(
    reader: &mut Reader<'a>,
    result_type: Id,
    operands: &[u32],
) -> Outcome<Constant<'a>> {
    let ([opcode], operands) = take(operands)?;
    let operation = Operation { op: variant(opcode, spirv::Op::from_u32, "opcode")?, result_type, operands };
    let mut body = std::mem::take(&mut reader.pool.body);
    let entry = body.entry();
    let value = Translator::new(reader, Builder::at_end(&mut body, entry), Str::NONE).pure_operation(operation);
    reader.pool.body = body;
    reader.pool.fold();
    match value? {
        Some(Val::Lanes(lanes)) => Ok(Constant::Lanes(reader.ids.keep(&lanes))),
        _ => Err(unsupported(format_args!("`Op{:?}` on specialisation constants", operation.op))),
    }
}

#[cold]
pub fn mismatch(id: Id) -> Error {
    invalid(format_args!("%{id} does not have the type that is needed here"))
}

impl Translator<'_, '_> {
    pub(super) fn ty(&self, id: Id) -> Outcome<TypeId> {
        self.reader.usable_type(id)
    }

    /// The shape of a result that is made of this class.
    pub(super) fn result(&self, it: Operation, class: Class) -> Outcome<Numbers> {
        let numbers = self.reader.types[self.ty(it.result_type)?].numbers.filter(|numbers| class.has(numbers.lane));
        numbers.ok_or_else(|| invalid(format_args!("the result must be made of {}", class.name())))
    }

    pub(super) fn value(&mut self, id: Id) -> Outcome<(TypeId, Val)> {
        Ok(match self.reader.ids.get(id)? {
            Def::Lanes(ty, span) => (ty, Val::Lanes(Lanes::from_slice(self.reader.ids.scalars(span)))),
            Def::Constant(ty, Constant::Lanes(span)) => (ty, self.constant(ty, span)?),
            Def::Constant(..) | Def::Variable(_) if matches!(self.exit, Exit::Pool) => {
                return Err(unsupported("arrays and variables in operations on specialisation constants"));
            }
            Def::Constant(ty, _) => (ty, Val::Memory(self.constant_in_memory(id, ty)?)),
            Def::Variable(position) => (self.reader.variables[position].ty, self.variable(position)?),
            Def::Memory(address) => (address.ty, Val::Memory(address)),
            Def::Pointer(ty, address) => (ty, Val::Pointer(address)),
            _ => return Err(self.reader.ids.is_not(id, "a value")),
        })
    }

    fn constant(&mut self, ty: TypeId, span: Span) -> Outcome<Val> {
        let mut lanes = Lanes::from_slice(self.reader.ids.scalars(span));
        if !matches!(self.exit, Exit::Pool) {
            lanes.iter_mut().try_for_each(|lane| self.copy_from_pool(*lane).map(|copy| *lane = copy))?;
        }
        Ok(self.assemble(ty, lanes))
    }

    fn copy_from_pool(&mut self, value: Value) -> Outcome<Value> {
        let root = self.reader.pool.body.resolve(value);
        if let Inst { ty, imm: Imm::Bits(bits), .. } = self.reader.pool.body[root] {
            return Ok(self.b.constant(ty, bits.get()));
        }
        if let Some(&copy) = self.copies.get(&root) {
            return Ok(copy);
        }
        // The first block is left open for these, as it dominates every use.
        let (here, entry) = (self.b.current_block(), self.b.entry());
        self.b.switch_to(entry);
        for value in self.reader.pool.closure(root, |value| self.copies.contains_key(&value)) {
            let pool = &self.reader.pool.body;
            let copy = match pool[value] {
                Inst { ty, imm: Imm::Bits(bits), .. } => self.b.constant(ty, bits.get()),
                Inst { op: Op::Param, .. } => {
                    self.frame.get(&mut self.b, &self.reader.resources, self.reader.override_of(value)?.0)
                }
                Inst { op, ty, imm, .. } => {
                    let operands =
                        Lanes::from_iter(pool.operands(value).iter().map(|&it| self.copies[&pool.resolve(it)]));
                    self.b.op(op, ty, &operands, imm)
                }
            };
            self.copies.insert(value, copy);
        }
        self.b.switch_to(here);
        Ok(self.copies[&root])
    }

    /// A size as an `i32`.
    pub(super) fn size(&mut self, size: Size) -> Outcome<Value> {
        match (self.reader.pool.number(size), size) {
            (None, Size::Open(value)) => self.copy_from_pool(value),
            (number, _) => Ok(self.b.int(Type::I32, number.unwrap_or(0).into())),
        }
    }

    /// The scalars of a value of type `ty`, which is not kept in memory.
    pub(super) fn lanes(&mut self, id: Id, ty: TypeId) -> Outcome<Lanes> {
        let lanes = match self.value(id)?.1 {
            Val::Lanes(lanes) => lanes,
            Val::Pointer(address) => self.pointer_lanes(address, ty)?,
            Val::Memory(_) => return Err(mismatch(id)),
        };
        if self.fits(&lanes, ty) { Ok(lanes) } else { Err(mismatch(id)) }
    }

    pub(super) fn fits(&self, lanes: &[Value], ty: TypeId) -> bool {
        let leaves = self.reader.types[ty].leaves.as_deref();
        leaves.is_some_and(|leaves| lanes.iter().map(|&lane| self.b.ty(lane)).eq(leaves.iter().map(|leaf| leaf.0)))
    }

    /// The value of type `ty` with these scalars, which fit it.
    fn assemble(&self, ty: TypeId, lanes: Lanes) -> Val {
        match self.reader.types[ty].kind {
            Kind::Pointer(pointer) if self.b.ty(lanes[0]).is_ptr() => {
                Val::Pointer(self.pointer_from_lanes(pointer, &lanes))
            }
            _ => Val::Lanes(lanes),
        }
    }

    /// A scalar, a vector or a matrix.
    pub(super) fn numbers(&mut self, id: Id, class: Class) -> Outcome<(Numbers, Lanes)> {
        let (ty, value) = self.value(id)?;
        match (self.reader.types[ty].numbers, value) {
            (Some(numbers), Val::Lanes(lanes)) if class.has(numbers.lane) => Ok((numbers, lanes)),
            _ => Err(invalid(format_args!("%{id} is not made of {}", class.name()))),
        }
    }

    /// `count` lanes of any type of this class.
    pub(super) fn vector(&mut self, id: Id, class: Class, count: usize) -> Outcome<Lanes> {
        let (_, lanes) = self.numbers(id, class)?;
        if lanes.len() == count { Ok(lanes) } else { Err(mismatch(id)) }
    }

    pub(super) fn scalar(&mut self, id: Id, class: Class) -> Outcome<Value> {
        Ok(self.vector(id, class, 1)?[0])
    }

    /// An integer of any width as an `i32`.
    pub(super) fn word(&mut self, id: Id) -> Outcome<Value> {
        let value = self.scalar(id, Class::Int)?;
        Ok(self.b.resize_unsigned(Type::I32, value))
    }

    /// `count` lanes of exactly this type.
    pub(super) fn exactly(&mut self, id: Id, lane: Type, count: usize) -> Outcome<Lanes> {
        let lanes = self.vector(id, Class::Any, count)?;
        if self.b.ty(lanes[0]) == lane { Ok(lanes) } else { Err(mismatch(id)) }
    }

    /// The first `N` operands, which have one shape.
    pub(super) fn alike<const N: usize>(&mut self, it: Operation, class: Class) -> Outcome<[Lanes; N]> {
        let (ids, mut all) = (take::<N>(it.operands)?.0, std::array::from_fn(|_| Lanes::new()));
        let (numbers, first) = self.numbers(ids[0], class)?;
        all[0] = first;
        for (lanes, id) in all.iter_mut().zip(ids).skip(1) {
            *lanes = self.exactly(id, numbers.lane, numbers.count())?;
        }
        Ok(all)
    }

    pub(super) fn define(&mut self, id: Id, ty: TypeId, value: Val) -> Outcome {
        let value = match value {
            Val::Lanes(lanes) if self.fits(&lanes, ty) => Some(self.assemble(ty, lanes)),
            Val::Memory(_) if self.reader.types[ty].leaves.is_none() => Some(value),
            Val::Pointer(_) if matches!(self.reader.types[ty].kind, Kind::Pointer(_)) => Some(value),
            _ => None,
        };
        let def = match value.ok_or_else(|| invalid(format_args!("the type of %{id} is not that of the result")))? {
            Val::Lanes(lanes) => Def::Lanes(ty, self.reader.ids.keep(&lanes)),
            Val::Memory(address) => Def::Memory(address),
            Val::Pointer(address) => Def::Pointer(ty, address),
        };
        self.reader.ids.define(id, def)
    }
}
