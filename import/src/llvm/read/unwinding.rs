//! Reads exception handling. GPU code cannot unwind, so as in LLVM's back end an `invoke` is a call, and no handler is
//! ever reached.

use super::Reader;
use crate::llvm::code::Val;
use crate::llvm::error::Result;
use crate::llvm::types::Ty;

impl Reader<'_> {
    /// `invoke`, or `callbr`, whose other labels are never reached either.
    pub(super) fn call_and_jump(&mut self) -> Result<Val> {
        let result = self.call(false)?;
        self.lex.expect_word("to")?;
        let next = self.label()?;
        if self.lex.peek() == b'[' { self.lex.skip_group(b']') } else { self.unwind_target() }?;
        self.out.jump(next);
        Ok(result)
    }

    fn unwind_target(&mut self) -> Result<()> {
        self.lex.expect_word("unwind")?;
        if self.lex.eat_word("to") { self.lex.expect_word("caller") } else { self.skip_label() }
    }

    fn skip_label(&mut self) -> Result<()> {
        self.lex.expect_word("label")?;
        self.lex.name(b'%').map(drop)
    }

    /// The instruction with this keyword, which only a handler has.
    #[cold]
    pub(super) fn handler_instruction(&mut self, keyword: &str) -> Result<Val> {
        match keyword {
            "landingpad" => {
                let ty = self.value_type()?;
                self.lex.eat_word("cleanup");
                while self.lex.eat_word("catch") || self.lex.eat_word("filter") {
                    self.typed_operand()?;
                }
                return Ok(self.out.code.undef(ty));
            }
            "resume" => drop(self.typed_operand()?),
            "catchret" | "cleanupret" => {
                self.lex.expect_word("from")?;
                self.operand(Ty::TOKEN)?;
                if self.lex.eat_word("to") { self.skip_label() } else { self.unwind_target() }?;
            }
            _ => {
                self.lex.expect_word("within")?;
                self.operand(Ty::TOKEN)?;
                if self.lex.peek() != b'[' {
                    return Err(self.lex.expected("`[`"));
                }
                self.lex.skip_group(b']')?;
                if keyword == "catchswitch" {
                    self.unwind_target()?;
                    self.out.unreachable();
                }
                return Ok(self.out.code.zero(Ty::TOKEN));
            }
        }
        Ok(self.out.unreachable())
    }
}
