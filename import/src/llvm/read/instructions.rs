//! Picks each instruction's reader, and reads those that only compute.

use super::Reader;
use crate::llvm::code::Val;
use crate::llvm::error::{Result, bail};
use crate::llvm::intrinsics;
use crate::llvm::lexer::Lexer;
use crate::llvm::types::{Kind, Member, Ty};
use warpline_ir::{Flags, FloatCond, Imm, IntCond, Op, Type};

#[inline]
pub fn int_opcode(word: &str) -> Option<Op> {
    Some(match word {
        "add" => Op::Add,
        "sub" => Op::Sub,
        "mul" => Op::Mul,
        "sdiv" => Op::SDiv,
        "udiv" => Op::UDiv,
        "srem" => Op::SRem,
        "urem" => Op::URem,
        "and" => Op::And,
        "or" => Op::Or,
        "xor" => Op::Xor,
        "shl" => Op::Shl,
        "lshr" => Op::LShr,
        "ashr" => Op::AShr,
        _ => return None,
    })
}

#[inline]
pub fn cast_opcode(word: &str) -> Option<Op> {
    Some(match word {
        "trunc" => Op::Trunc,
        "zext" => Op::ZExt,
        "sext" => Op::SExt,
        "fptrunc" | "fpext" => Op::FConvert,
        "sitofp" => Op::SIntToFloat,
        "uitofp" => Op::UIntToFloat,
        "fptosi" => Op::FloatToSInt,
        "fptoui" => Op::FloatToUInt,
        "bitcast" => Op::Bitcast,
        "ptrtoint" | "ptrtoaddr" => Op::PtrToInt,
        "inttoptr" => Op::IntToPtr,
        "addrspacecast" => Op::SpaceCast,
        _ => return None,
    })
}

/// The flag that a word stands for; none, for a promise that we have no use for.
#[inline]
pub fn flag(word: &str) -> Option<Flags> {
    Some(match word {
        "nsw" => Flags::NSW,
        "nuw" => Flags::NUW,
        "exact" => Flags::EXACT,
        "contract" => Flags::CONTRACT,
        "fast" => Flags::FAST,
        "nnan" => Flags::NNAN,
        "ninf" => Flags::NINF,
        "nsz" => Flags::NSZ,
        "arcp" => Flags::ARCP,
        "afn" => Flags::AFN,
        "reassoc" => Flags::REASSOC,
        "inbounds" | "nusw" | "nneg" | "disjoint" | "samesign" => Flags::empty(),
        _ => return None,
    })
}

impl Reader<'_> {
    pub(super) fn instruction(&mut self) -> Result<Val> {
        // Half of all unoptimised code.
        if self.lex.eat_word("load") {
            return self.load();
        }
        if self.lex.eat_word("store") {
            return self.store();
        }
        let start = self.lex;
        match self.lex.word() {
            "getelementptr" => {
                self.lex.eat_word("inbounds");
                self.lex.eat_word("nuw");
                self.flags();
                self.getelementptr()
            }
            "call" => self.call(false),
            word @ ("tail" | "musttail" | "notail") => {
                self.lex.expect_word("call")?;
                self.call(word == "musttail")
            }
            "br" => self.branch(),
            "phi" => self.phi(),
            word @ ("icmp" | "fcmp") => {
                let (flags, predicate) = (self.flags(), self.lex);
                self.lex.word();
                let operands = self.two_operands()?;
                self.compare(word == "fcmp", predicate, operands, flags)
            }
            "fadd" => self.float_binary(Op::FAdd),
            "fsub" => self.float_binary(Op::FSub),
            "fmul" => self.float_binary(Op::FMul),
            "fdiv" => self.float_binary(Op::FDiv),
            "frem" => {
                self.flags();
                let [x, y] = self.two_operands()?;
                intrinsics::library_math(&mut self.code, &mut self.module, "fmod", [x, y])
            }
            "fneg" => {
                let (flags, x) = (self.flags(), self.typed_operand()?);
                self.code.float(Op::FNeg, [x], flags & Flags::FAST)
            }
            "select" => {
                self.flags();
                self.select()
            }
            "alloca" => self.alloca(),
            "ret" => self.ret(),
            "switch" => self.switch(),
            "unreachable" => {
                self.code.b().unreachable();
                self.end_block()
            }
            "freeze" => self.freeze(),
            "extractvalue" => {
                let aggregate = self.typed_operand()?;
                let member = self.member_path(aggregate.ty)?;
                Ok(self.code.part(aggregate, member.ty, member.first_leaf))
            }
            "insertvalue" => {
                let (aggregate, part) = (self.typed_operand()?, self.next_operand()?);
                let member = self.member_path(aggregate.ty)?;
                self.code.expect_type(part.ty, member.ty)?;
                Ok(self.code.with_part(aggregate, part, member.first_leaf))
            }
            "extractelement" => self.extract_element(),
            "insertelement" => self.insert_element(),
            "shufflevector" => self.shuffle_vector(),
            "atomicrmw" => self.atomic_rmw(),
            "cmpxchg" => self.compare_exchange(),
            "fence" => self.fence(),
            "va_arg" => self.va_arg(),
            word => match (int_opcode(word), cast_opcode(word)) {
                (Some(op), _) => self.int_binary(op),
                (_, Some(op)) => {
                    // Indexes are signed, so of the two equal extensions this one folds into an address.
                    let is_index = op == Op::ZExt && self.lex.rest().starts_with(b"nneg i32 ");
                    let flags = self.flags();
                    self.cast(if is_index { Op::SExt } else { op }, flags)
                }
                _ => Err(unknown_instruction(start, word, self.lex.peek() == b':')),
            },
        }
    }

    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        loop {
            // Most often a type follows, and this spares reading it twice.
            let word = match self.lex.window() {
                [b'i', b'0'..=b'9', ..] | [b'f', b'l', ..] | [b'p' | b'%' | b'[', ..] => return flags,
                _ => self.lex.peek_word(),
            };
            let Some(flag) = flag(word) else { return flags };
            flags |= flag;
            self.lex.advance(word.len());
        }
    }

    /// `T a, b`
    #[inline]
    fn two_operands(&mut self) -> Result<[Val; 2]> {
        let x = self.typed_operand()?;
        self.lex.expect(b',')?;
        Ok([x, self.operand(x.ty)?])
    }

    fn int_binary(&mut self, op: Op) -> Result<Val> {
        let is_disjoint = op == Op::Or && self.lex.eat_word("disjoint");
        let flags = self.flags();
        let [x, y] = self.two_operands()?;
        // As a sum, a constant can move into an address's offset.
        if is_disjoint && matches!(x.ty, Ty::I32 | Ty::I64) && self.code.body.as_const(y.first).is_some() {
            return self.code.int_with(Op::Add, x, y, Flags::NSW | Flags::NUW);
        }
        self.code.int_with(op, x, y, flags & Flags::taken_by(op))
    }

    fn float_binary(&mut self, op: Op) -> Result<Val> {
        let (flags, operands) = (self.flags(), self.two_operands()?);
        self.code.float(op, operands, flags)
    }

    pub(super) fn compare(
        &mut self,
        is_float: bool,
        predicate: Lexer,
        operands: [Val; 2],
        flags: Flags,
    ) -> Result<Val> {
        let ty = self.code.types.shaped_like(operands[0].ty, Ty::I1)?;
        let unknown = || predicate.expected("a comparison");
        if !is_float {
            let cond = IntCond::from_name(predicate.peek_word()).ok_or_else(unknown)?;
            return self.code.lanewise(ty, operands, |code, _, [x, y]| code.icmp(cond, x, y));
        }
        let cond = FloatCond::from_name(predicate.peek_word()).ok_or_else(unknown)?;
        self.code.lanewise(ty, operands, |code, ty, [x, y]| {
            code.float_type(x.ty)?;
            Ok(Val::new(
                ty,
                code.emit(Op::FCmp, Type::I1, &[x.first, y.first], Imm::FloatCond(cond), flags & Flags::FAST),
            ))
        })
    }

    pub(super) fn cast(&mut self, op: Op, flags: Flags) -> Result<Val> {
        let val = self.typed_operand()?;
        self.lex.expect_word("to")?;
        let to = self.value_type()?;
        self.code.cast(op, val, to, if op == Op::Trunc { flags & Flags::taken_by(op) } else { Flags::empty() })
    }

    pub(super) fn select(&mut self) -> Result<Val> {
        let (condition, if_true) = (self.typed_operand()?, self.next_operand()?);
        self.lex.expect(b',')?;
        let if_false = self.operand_of_type(if_true.ty)?;
        if condition.ty == Ty::I1 {
            return Ok(self.code.select(condition, if_true, if_false));
        }
        let mask = self.code.types.shaped_like(if_true.ty, Ty::I1)?;
        self.code.expect_type(condition.ty, mask)?;
        self.code.lanewise(if_true.ty, [condition, if_true, if_false], |code, _, [c, x, y]| Ok(code.select(c, x, y)))
    }

    /// No result of ours is poison, so only a literal `undef` needs a fixed value.
    fn freeze(&mut self) -> Result<Val> {
        let val = self.typed_operand()?;
        let mut leaves = self.code.copy_leaves(val);
        let body = &mut self.code.body;
        for leaf in &mut leaves {
            if body[*leaf].op == Op::Undef {
                *leaf = body.constant(body.ty(*leaf), 0);
            }
        }
        Ok(self.code.pack(val.ty, &leaves))
    }

    /// The indexes of `extractvalue` or `insertvalue`.
    fn member_path(&mut self, ty: Ty) -> Result<Member> {
        let mut path = Member { ty, offset: 0, first_leaf: 0 };
        while self.lex.eat_operand_comma() {
            let member = self.code.types.member(path.ty, self.lex.number()?)?;
            path = Member { first_leaf: path.first_leaf + member.first_leaf, ..member };
        }
        Ok(path)
    }

    fn vector_operand(&mut self) -> Result<(Val, Ty, u32)> {
        let vector = self.typed_operand()?;
        match self.code.types[vector.ty].kind {
            Kind::Vector(lane, count) => Ok((vector, lane, count)),
            _ => bail!("expected a vector, found `{}`", self.code.types.show(vector.ty)),
        }
    }

    /// A lane's index, wide enough to be compared with any.
    fn lane_index(&mut self) -> Result<Val> {
        let index = self.next_operand()?;
        if self.code.int_bits(index.ty)? < 32 { self.code.resize(index, Ty::I32, false) } else { Ok(index) }
    }

    fn extract_element(&mut self) -> Result<Val> {
        let ((vector, lane_type, count), index) = (self.vector_operand()?, self.lane_index()?);
        let code = &mut self.code;
        match code.as_const(index) {
            Some(known) if known < count.into() => code.member(vector, known),
            Some(_) => Ok(code.undef(lane_type)),
            None => (1..count).try_fold(code.lane(vector, 0)?, |others, lane| {
                let is_chosen = code.icmp_imm(IntCond::Eq, index, lane.into())?;
                Ok(code.select(is_chosen, code.lane(vector, lane)?, others))
            }),
        }
    }

    fn insert_element(&mut self) -> Result<Val> {
        let (vector, lane_type, _) = self.vector_operand()?;
        self.lex.expect(b',')?;
        let (new, index) = (self.operand_of_type(lane_type)?, self.lane_index()?);
        self.code.assemble(vector.ty, |code, lane, _| match code.as_const(index) {
            Some(known) if known == u64::from(lane) => Ok(new),
            Some(_) => code.lane(vector, lane),
            None => {
                let is_chosen = code.icmp_imm(IntCond::Eq, index, lane.into())?;
                Ok(code.select(is_chosen, new, code.lane(vector, lane)?))
            }
        })
    }

    fn shuffle_vector(&mut self) -> Result<Val> {
        let (first, lane_type, count) = self.vector_operand()?;
        self.lex.expect(b',')?;
        let second = self.operand_of_type(first.ty)?;
        self.lex.expect(b',')?;
        let (mask, ..) = self.vector_operand()?;
        let ty = self.code.types.shaped_like(mask.ty, lane_type)?;
        self.check_value_type(ty)?;
        self.code.assemble(ty, |code, lane, _| {
            let index = code.scalar(code.lane(mask, lane)?)?;
            match code.body.as_const(index) {
                Some(index) if index < count.into() => code.member(first, index),
                Some(index) => code.member(second, index - u64::from(count)),
                None if code.body[index].op == Op::Undef => Ok(code.undef(lane_type)),
                None => bail!("the mask of `shufflevector` must be a constant"),
            }
        })
    }
}

#[cold]
fn unknown_instruction(start: Lexer, word: &str, is_label: bool) -> crate::llvm::error::Error {
    match word {
        _ if is_label || start.peek() == b'}' => start.error("the block before this has no terminator"),
        "invoke" | "landingpad" | "resume" | "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret" => {
            let error = start.error(format!("`{word}` is not supported: GPU code cannot unwind"));
            error.help("compile with `-fno-exceptions`, or with `-C panic=abort`")
        }
        "indirectbr" | "callbr" => start.error(format!("`{word}` is not supported")).help("use a `switch`"),
        "" => start.expected("an instruction"),
        _ => start.error(format!("unknown instruction `{word:.40}`")),
    }
}
