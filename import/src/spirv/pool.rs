//! The module's scalar constants, as one body of the IR whose parameters are the specialisation constants.
//!
//! Operations on specialisation constants are thus translated as any others are, and folded when their operands are known.
//! A function copies those that it uses, and a size that depends on them becomes a term.

use super::errors::refusal;
use crate::shader::Outcome;
use rustc_hash::{FxHashMap, FxHashSet};
use warpline_ir::{Body, Builder, EntityRef, Imm, Op, Type, Value, eval};

/// No type is larger, so offsets fit an `i32`.
const MAX_BYTES: u64 = i32::MAX as u64;

/// A length, or a number of bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Fixed(u32),
    /// An `i32` of the pool.
    Open(Value),
}

pub struct Pool {
    pub body: Body,
    /// How many values have been folded, if they could be.
    folded: usize,
    /// The values whose parameters are all to keep their defaults.
    frozen: FxHashSet<Value>,
}

impl Pool {
    pub fn new() -> Self {
        let mut body = Body::default();
        body.add_block();
        Self { body, folded: 0, frozen: FxHashSet::default() }
    }

    /// Replaces the new instructions whose operands are constant.
    pub fn fold(&mut self) {
        let body = &mut self.body;
        for value in (self.folded..body.num_values()).map(Value::new) {
            let (inst, operands) = (body[value], body.operands(value));
            let mut bits = [0; 3];
            let is_known = |(bits, &operand): (&mut u64, &Value)| {
                body.as_const(body.resolve(operand)).map(|known| *bits = known).is_some()
            };
            if body.is_placed(value)
                && bits.iter_mut().zip(operands).all(is_known)
                && let Some(bits) =
                    operands.first().and_then(|&a| eval::scalar(inst.op, inst.ty, body.ty(a), inst.imm, bits))
            {
                let constant = body.constant(inst.ty, bits);
                body.replace(value, constant);
            }
        }
        self.folded = body.num_values();
    }

    pub fn bits(&self, value: Value) -> Option<u64> {
        self.body.as_const(self.body.resolve(value))
    }

    /// A size's number, if it is known now.
    pub fn number(&self, size: Size) -> Option<u32> {
        match size {
            Size::Fixed(number) => Some(number),
            Size::Open(value) => self.bits(value).map(|bits| bits.clamp(1, MAX_BYTES) as u32),
        }
    }

    /// A sum, a product, a maximum or a bitwise and of sizes.
    pub fn combine(&mut self, op: Op, a: Size, b: Size) -> Outcome<Size> {
        match (op, a, b) {
            (_, Size::Fixed(a), Size::Fixed(b)) => {
                let bytes = eval::scalar(op, Type::I64, Type::I64, Imm::None, [a.into(), b.into(), 0]);
                let too_large = || refusal("a type takes 2 GiB or more", "use a run-time array in a buffer");
                bytes.filter(|&bytes| bytes <= MAX_BYTES).map(|bytes| Size::Fixed(bytes as u32)).ok_or_else(too_large)
            }
            (Op::Add | Op::UMax, Size::Fixed(0), size) | (Op::Add, size, Size::Fixed(0)) => Ok(size),
            (Op::Mul, size, Size::Fixed(1)) | (Op::And, size, Size::Fixed(u32::MAX)) => Ok(size),
            (Op::Mul, _, Size::Fixed(0)) => Ok(b),
            _ => {
                let ([a, b], entry) = ([a, b].map(|size| self.value(size)), self.body.entry());
                Ok(Size::Open(Builder::at_end(&mut self.body, entry).binary(op, a, b)))
            }
        }
    }

    /// `align` is a power of two.
    pub fn round_up(&mut self, size: Size, align: u32) -> Outcome<Size> {
        let padded = self.combine(Op::Add, size, Size::Fixed(align - 1))?;
        self.combine(Op::And, padded, Size::Fixed(!(align - 1)))
    }

    pub fn value(&mut self, size: Size) -> Value {
        match size {
            Size::Fixed(number) => self.body.int(Type::I32, number.into()),
            Size::Open(value) => value,
        }
    }

    /// A value and all that it is computed from, operands first, but for those that `is_known`.
    pub fn closure(&self, root: Value, is_known: impl Fn(Value) -> bool) -> Vec<Value> {
        let (mut found, mut pending) = (FxHashSet::default(), vec![root]);
        while let Some(value) = pending.pop().map(|value| self.body.resolve(value)) {
            if !is_known(value) && found.insert(value) {
                pending.extend(self.body.operands(value));
            }
        }
        let mut values = Vec::from_iter(found);
        // A folded operand may be younger than its user.
        values.sort_unstable_by_key(|&value| (!self.body.is_floating(value), value));
        values
    }

    /// Says that the specialisation constants in a size must keep their defaults.
    pub fn freeze(&mut self, size: Size) {
        if let Size::Open(root) = size {
            let values = self.closure(root, |value| self.frozen.contains(&value));
            self.frozen.extend(values);
        }
    }

    /// Makes constants of the parameters that are frozen, and folds what follows from them.
    pub fn apply_defaults(&mut self, defaults: &FxHashMap<Value, u64>) {
        let params =
            Vec::from_iter(self.body.params(self.body.entry()).iter().copied().filter(|&it| self.bits(it).is_none()));
        for param in params.into_iter().filter(|param| self.frozen.contains(param)) {
            let constant = self.body.constant(self.body.ty(param), defaults[&param]);
            self.body.replace(param, constant);
            self.folded = 0;
        }
        self.fold();
    }
}
