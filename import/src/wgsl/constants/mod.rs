//! Constants, and the evaluation of constant expressions.
//!
//! A constant of any type is a run of scalars in one table, so naming one or taking a part of it copies nothing.

mod floats;
mod integers;
mod operators;

use super::code::Op;
use super::types::{Scalar, Shape, Ty, Types};
use crate::shader::builtins::operators::Relation;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The most scalars that making and converting arrays and structs may copy, beyond one for each byte of the text.
pub const MAX_COPIED: usize = 1 << 22;

/// Where a constant's scalars start.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Constant(u32);

/// Why a constant expression has no value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    OutOfRange,
    DivisionByZero,
    TooLarge,
}

type Bits = SmallVec<[u64; 16]>;
type Folded<T> = Result<T, Fault>;

#[derive(Default)]
pub struct Constants {
    scalars: Vec<u64>,
    /// How many more scalars may be copied.
    room: usize,
    converted: FxHashMap<(Constant, Ty), Constant>,
}

/// A scalar, a vector or a matrix.
struct Numbers {
    shape: Shape,
    bits: Bits,
}

impl Constant {
    /// The zero value of any type, however large.
    pub const ZERO: Self = Self(u32::MAX);

    pub fn push(scalars: &mut Vec<u64>, bits: &[u64]) -> Self {
        scalars.extend_from_slice(bits);
        Self((scalars.len() - bits.len()) as u32)
    }

    /// The part that starts this many scalars in.
    pub fn advanced(self, scalars: u32) -> Self {
        Self(self.0.saturating_add(scalars))
    }
}

impl Numbers {
    /// A scalar stands for itself in every lane.
    fn lane(&self, position: usize) -> u64 {
        self.bits[position.min(self.bits.len() - 1)]
    }

    fn integer(&self, position: usize) -> i128 {
        self.shape.scalar.integer(self.lane(position))
    }

    fn floats(&self) -> SmallVec<[f64; 16]> {
        self.bits.iter().map(|&bits| f64::from_bits(bits)).collect()
    }
}

/// The bits of `count` lanes.
fn each_lane(count: usize, lane: &mut dyn FnMut(usize) -> Folded<u64>) -> Folded<Bits> {
    let mut bits = Bits::new();
    for position in 0..count {
        bits.push(lane(position)?);
    }
    Ok(bits)
}

impl Constants {
    pub fn new(literals: Vec<u64>, text_bytes: usize) -> Self {
        Self { scalars: literals, room: MAX_COPIED + text_bytes, converted: FxHashMap::default() }
    }

    pub fn add(&mut self, bits: &[u64]) -> Constant {
        Constant::push(&mut self.scalars, bits)
    }

    pub fn get(&self, constant: Constant, position: usize) -> u64 {
        if constant == Constant::ZERO { 0 } else { self.scalars[constant.0 as usize + position] }
    }

    /// Room for an array or a struct, which the caller fills.
    fn reserve(&mut self, scalars: u32) -> Folded<Constant> {
        self.room = self.room.checked_sub(scalars as usize).ok_or(Fault::TooLarge)?;
        Ok(Constant(self.scalars.len() as u32))
    }

    /// A constant as another type of the same structure.
    pub fn convert(&mut self, types: &Types, constant: Constant, from: Ty, to: Ty) -> Folded<Constant> {
        if constant == Constant::ZERO {
            return Ok(constant);
        }
        if let (Ty::Numbers(from), Ty::Numbers(to)) = (from, to) {
            let start = Constant(self.scalars.len() as u32);
            for lane in 0..to.lanes() {
                self.scalars.push(operators::convert(self.get(constant, lane), from.scalar, to.scalar)?);
            }
            return Ok(start);
        }
        if let Some(&known) = self.converted.get(&(constant, to)) {
            return Ok(known);
        }
        let (start, mut outcome) = (self.reserve(types.facts(to).scalars)?, Ok(()));
        let (own, mut position) = (types.facts(from).first_scalar, 0);
        types.each_leaf(to, 0, &mut |scalar, _| {
            // Only the result of `frexp` mixes two abstract scalars.
            let own = if scalar.is_integer() { Scalar::AbstractInt } else { own };
            let bits = operators::convert(self.get(constant, position), own, scalar);
            outcome = outcome.and(bits.map(|bits| self.scalars.push(bits)));
            position += 1;
        });
        outcome?;
        self.converted.insert((constant, to), start);
        Ok(start)
    }

    /// What an instruction of type `ty` makes of constants.
    pub fn fold(&mut self, types: &Types, op: Op, ty: Ty, operands: &[(Ty, Constant)]) -> Folded<Constant> {
        match op {
            Op::Compose => return self.compose(types, ty, operands),
            Op::Convert => return self.convert(types, operands[0].1, operands[0].0, ty),
            Op::Part(position) => return Ok(operands[0].1.advanced(types.part(operands[0].0, position).first_scalar)),
            _ => {}
        }
        let operands = SmallVec::<[Numbers; 4]>::from_iter(operands.iter().map(|&(ty, constant)| Numbers {
            shape: ty.shape(),
            bits: (0..ty.shape().lanes()).map(|lane| self.get(constant, lane)).collect(),
        }));
        let (first, count) = (&operands[0], ty.shape().lanes());
        let bits = match op {
            Op::Splat => Bits::from_elem(first.bits[0], count),
            Op::Swizzle(lanes) => each_lane(count, &mut |lane| Ok(first.lane(lanes[lane].into())))?,
            Op::Select => each_lane(count, &mut |lane| Ok(operands[operands[2].lane(lane) as usize].lane(lane)))?,
            Op::Relation(relation) => Bits::from_elem(
                (first.bits.contains(&(relation == Relation::Any).into()) == (relation == Relation::Any)).into(),
                1,
            ),
            Op::Bitcast => operators::bitcast(first, ty.shape())?,
            Op::Unary(op) => {
                each_lane(count, &mut |lane| Ok(operators::unary(op, first.shape.scalar, first.bits[lane])))?
            }
            Op::Binary(op) => operators::binary(op, first, &operands[1], count)?,
            Op::Math(function) if first.shape.scalar.is_float() => floats::call(function, &operands)?,
            Op::Math(function) => integers::call(function, &operands, ty.shape())?,
            _ => unreachable!("no constant expression has this operation"),
        };
        Ok(self.add(&bits))
    }

    fn compose(&mut self, types: &Types, ty: Ty, parts: &[(Ty, Constant)]) -> Folded<Constant> {
        if parts.iter().all(|part| part.1 == Constant::ZERO) {
            return Ok(Constant::ZERO);
        }
        let start = self.reserve(if ty.numbers().is_some() { 0 } else { types.facts(ty).scalars })?;
        for &(ty, part) in parts {
            for position in 0..types.facts(ty).scalars as usize {
                self.scalars.push(self.get(part, position));
            }
        }
        Ok(start)
    }
}
