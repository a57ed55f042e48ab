//! Picks each instruction's reader, and reads those that only compute.

use super::Reader;
use crate::llvm::code::{Predicate, Val, label_address};
use crate::llvm::error::Result;
use crate::llvm::lexer::Lexer;
use smallvec::SmallVec;
use warpline_ir::{Flags, Op};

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
                self.out.float_remainder([x, y])
            }
            "fneg" => {
                let (flags, x) = (self.flags(), self.typed_operand()?);
                self.out.code.float(Op::FNeg, [x], flags & Flags::FAST)
            }
            "select" => {
                self.flags();
                self.select()
            }
            "alloca" => self.alloca(),
            "ret" => self.ret(),
            "switch" => self.switch(),
            "unreachable" => Ok(self.out.unreachable()),
            "freeze" => {
                let val = self.typed_operand()?;
                self.out.code.freeze(val)
            }
            "extractvalue" => {
                let (aggregate, path) = (self.typed_operand()?, self.member_path()?);
                self.out.code.extract_value(aggregate, &path)
            }
            "insertvalue" => {
                let (aggregate, part, path) = (self.typed_operand()?, self.next_operand()?, self.member_path()?);
                self.out.code.insert_value(aggregate, part, &path)
            }
            "extractelement" => {
                let (vector, index) = (self.typed_operand()?, self.next_operand()?);
                self.out.code.extract_element(vector, index)
            }
            "insertelement" => {
                let (vector, new, index) = (self.typed_operand()?, self.next_operand()?, self.next_operand()?);
                self.out.code.insert_element(vector, new, index)
            }
            "shufflevector" => {
                let (first, second, mask) = (self.typed_operand()?, self.next_operand()?, self.next_operand()?);
                self.out.code.shuffle_vector(first, second, mask)
            }
            "atomicrmw" => self.atomic_rmw(),
            "cmpxchg" => self.compare_exchange(),
            "fence" => self.fence(),
            "va_arg" => self.va_arg(),
            "invoke" | "callbr" => self.call_and_jump(),
            word
            @ ("landingpad" | "resume" | "catchswitch" | "catchpad" | "catchret" | "cleanuppad" | "cleanupret") => {
                self.handler_instruction(word)
            }
            word => match (int_opcode(word), cast_opcode(word)) {
                (Some(op), _) => self.int_binary(op),
                (_, Some(op)) => {
                    let (is_non_negative, flags) = (self.lex.eat_word("nneg"), self.flags());
                    self.cast(op, flags, is_non_negative)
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
        self.out.code.int_binary(op, [x, y], flags, is_disjoint)
    }

    fn float_binary(&mut self, op: Op) -> Result<Val> {
        let (flags, operands) = (self.flags(), self.two_operands()?);
        self.out.code.float(op, operands, flags)
    }

    pub(super) fn compare(
        &mut self,
        is_float: bool,
        predicate: Lexer,
        operands: [Val; 2],
        flags: Flags,
    ) -> Result<Val> {
        let known = Predicate::from_keyword(is_float, predicate.peek_word());
        self.out.code.compare(known.ok_or_else(|| predicate.expected("a comparison"))?, operands, flags)
    }

    pub(super) fn cast(&mut self, op: Op, flags: Flags, is_non_negative: bool) -> Result<Val> {
        let val = self.typed_operand()?;
        self.lex.expect_word("to")?;
        let to = self.value_type()?;
        self.out.code.flagged_cast(op, val, to, flags, is_non_negative)
    }

    pub(super) fn select(&mut self) -> Result<Val> {
        let (condition, if_true) = (self.typed_operand()?, self.next_operand()?);
        self.lex.expect(b',')?;
        let if_false = self.operand_of_type(if_true.ty)?;
        self.out.code.choose(condition, if_true, if_false)
    }

    /// The indexes of `extractvalue` or `insertvalue`.
    fn member_path(&mut self) -> Result<SmallVec<[u64; 4]>> {
        let mut path = SmallVec::new();
        while self.lex.eat_operand_comma() {
            path.push(self.lex.number()?);
        }
        Ok(path)
    }
}

#[cold]
fn unknown_instruction(start: Lexer, word: &str, is_label: bool) -> crate::llvm::error::Error {
    match word {
        _ if is_label || start.peek() == b'}' => start.error("the block before this has no terminator"),
        "" => start.expected("an instruction"),
        "indirectbr" => label_address(),
        _ => start.error(format!("unknown instruction `{word:.40}`")),
    }
}
