//! The instructions that only compute, whether they stand in a block or in a constant expression.

use super::{Access, Code, Val};
use crate::llvm::error::{Error, Result, bail};
use crate::llvm::types::{Kind, Member, Ty};
use warpline_ir::{Flags, FloatCond, Imm, IntCond, Op, Type};

#[derive(Clone, Copy)]
pub enum Predicate {
    Int(IntCond),
    Float(FloatCond),
}

impl Predicate {
    pub fn from_keyword(is_float: bool, keyword: &str) -> Option<Self> {
        if is_float {
            FloatCond::from_name(keyword).map(Self::Float)
        } else {
            IntCond::from_name(keyword).map(Self::Int)
        }
    }
}

/// Refuses `indirectbr`, or the address that it takes.
pub fn label_address() -> Error {
    Error::new("the address of a label is not supported").help("use a `switch`")
}

impl Code {
    /// `x` and `y` have one type.
    #[inline]
    pub fn int_binary(&mut self, op: Op, [x, y]: [Val; 2], flags: Flags, is_disjoint: bool) -> Result<Val> {
        // As a sum, a constant can move into an address's offset.
        if is_disjoint && matches!(x.ty, Ty::I32 | Ty::I64) && self.body.as_const(y.first).is_some() {
            return self.int_with(Op::Add, x, y, Flags::NSW | Flags::NUW);
        }
        self.int_with(op, x, y, flags & Flags::taken_by(op))
    }

    /// `x` and `y` have one type.
    pub fn compare(&mut self, predicate: Predicate, [x, y]: [Val; 2], flags: Flags) -> Result<Val> {
        let ty = self.types.shaped_like(x.ty, Ty::I1)?;
        self.lanewise(ty, [x, y], |code, ty, [x, y]| match predicate {
            Predicate::Int(cond) => code.icmp(cond, x, y),
            Predicate::Float(cond) => {
                code.float_type(x.ty)?;
                let (operands, imm) = ([x.first, y.first], Imm::FloatCond(cond));
                Ok(Val::new(ty, code.emit(Op::FCmp, Type::I1, &operands, imm, flags & Flags::FAST)))
            }
        })
    }

    /// A cast, with the flags that it was written with.
    pub fn flagged_cast(&mut self, op: Op, val: Val, to: Ty, flags: Flags, is_non_negative: bool) -> Result<Val> {
        // Indexes are signed, so of the two equal extensions this one folds into an address.
        let op = if op == Op::ZExt && is_non_negative && val.ty == Ty::I32 { Op::SExt } else { op };
        self.cast(op, val, to, if op == Op::Trunc { flags & Flags::taken_by(op) } else { Flags::empty() })
    }

    /// The `select` instruction, whose condition may be a vector.
    pub fn choose(&mut self, condition: Val, if_true: Val, if_false: Val) -> Result<Val> {
        self.expect_type(if_false.ty, if_true.ty)?;
        if condition.ty == Ty::I1 {
            return Ok(self.select(condition, if_true, if_false));
        }
        let mask = self.types.shaped_like(if_true.ty, Ty::I1)?;
        self.expect_type(condition.ty, mask)?;
        self.lanewise(if_true.ty, [condition, if_true, if_false], |code, _, [c, x, y]| Ok(code.select(c, x, y)))
    }

    /// No result of ours is poison, so only a literal `undef` needs a fixed value.
    pub fn freeze(&mut self, val: Val) -> Result<Val> {
        let mut leaves = self.copy_leaves(val);
        let body = &mut self.body;
        for leaf in &mut leaves {
            if body[*leaf].op == Op::Undef {
                *leaf = body.constant(body.ty(*leaf), 0);
            }
        }
        Ok(self.pack(val.ty, &leaves))
    }

    pub fn extract_value(&self, aggregate: Val, path: &[u64]) -> Result<Val> {
        let member = self.member_at(aggregate.ty, path)?;
        Ok(self.part(aggregate, member.ty, member.first_leaf))
    }

    pub fn insert_value(&mut self, aggregate: Val, part: Val, path: &[u64]) -> Result<Val> {
        let member = self.member_at(aggregate.ty, path)?;
        self.expect_type(part.ty, member.ty)?;
        Ok(self.with_part(aggregate, part, member.first_leaf))
    }

    fn member_at(&self, ty: Ty, path: &[u64]) -> Result<Member> {
        path.iter().try_fold(Member { ty, offset: 0, first_leaf: 0 }, |outer, &index| {
            let member = self.types.member(outer.ty, index)?;
            Ok(Member { first_leaf: outer.first_leaf + member.first_leaf, ..member })
        })
    }

    fn vector_shape(&self, vector: Val) -> Result<(Ty, u32)> {
        match self.types[vector.ty].kind {
            Kind::Vector(lane, count) => Ok((lane, count)),
            _ => bail!("expected a vector, found `{}`", self.types.show(vector.ty)),
        }
    }

    /// A lane's index, wide enough to be compared with any.
    fn lane_index(&mut self, index: Val) -> Result<Val> {
        if self.int_bits(index.ty)? < 32 { self.resize(index, Ty::I32, false) } else { Ok(index) }
    }

    pub fn extract_element(&mut self, vector: Val, index: Val) -> Result<Val> {
        let ((lane_type, count), index) = (self.vector_shape(vector)?, self.lane_index(index)?);
        match self.as_const(index) {
            Some(known) if known < count.into() => self.member(vector, known),
            Some(_) => Ok(self.undef(lane_type)),
            None => (1..count).try_fold(self.lane(vector, 0)?, |others, lane| {
                let is_chosen = self.icmp_imm(IntCond::Eq, index, lane.into())?;
                Ok(self.select(is_chosen, self.lane(vector, lane)?, others))
            }),
        }
    }

    pub fn insert_element(&mut self, vector: Val, new: Val, index: Val) -> Result<Val> {
        self.expect_type(new.ty, self.vector_shape(vector)?.0)?;
        let index = self.lane_index(index)?;
        self.assemble(vector.ty, |code, lane, _| match code.as_const(index) {
            Some(known) if known == u64::from(lane) => Ok(new),
            Some(_) => code.lane(vector, lane),
            None => {
                let is_chosen = code.icmp_imm(IntCond::Eq, index, lane.into())?;
                Ok(code.select(is_chosen, new, code.lane(vector, lane)?))
            }
        })
    }

    pub fn shuffle_vector(&mut self, first: Val, second: Val, mask: Val) -> Result<Val> {
        let ((lane_type, count), _) = (self.vector_shape(first)?, self.vector_shape(mask)?);
        self.expect_type(second.ty, first.ty)?;
        let ty = self.types.shaped_like(mask.ty, lane_type)?;
        self.types.check_value_type(ty)?;
        self.assemble(ty, |code, lane, _| {
            let index = code.scalar(code.lane(mask, lane)?)?;
            match code.body.as_const(index) {
                Some(index) if index < count.into() => code.member(first, index),
                Some(index) => code.member(second, index - u64::from(count)),
                None if code.body[index].op == Op::Undef => Ok(code.undef(lane_type)),
                None => bail!("the mask of `shufflevector` must be a constant"),
            }
        })
    }

    /// The result is a vector if any operand is.
    #[inline]
    pub fn getelementptr(&mut self, source: Ty, base: Val, indexes: &[Val]) -> Result<Val> {
        let shape = indexes.iter().map(|index| index.ty).rfind(|&ty| self.types.lanes(ty).0 != ty).unwrap_or(base.ty);
        if shape.scalar().is_some() {
            return self.element_address(source, base, indexes, 0);
        }
        let pointer = self.types.lanes(base.ty).0;
        self.pointer(Val { ty: pointer, ..base })?;
        let ty = self.types.shaped_like(shape, pointer)?;
        self.assemble(ty, |code, lane, _| code.element_address(source, code.lane(base, lane)?, indexes, lane))
    }

    /// A `va_list` is a pointer to the next argument.
    pub fn va_arg(&mut self, list: Val, ty: Ty) -> Result<Val> {
        let list = self.pointer(list)?;
        let layout = self.layout(ty, 1, None)?;
        let mut b = self.b();
        let next = b.load(Type::PTR, list);
        let address = b.convert(Op::PtrToInt, Type::I64, next);
        let negated = b.neg(address);
        let padding = b.and(negated, i64::from(layout.align) - 1);
        let argument = b.ptr_add(next, padding, 1);
        let after = b.ptr_offset(argument, layout.size.into());
        b.store(list, after);
        self.load(ty, Access::plain(argument, layout.align))
    }
}
