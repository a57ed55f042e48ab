//! Reads terminators and phis.

use super::Reader;
use crate::llvm::code::Val;
use crate::llvm::error::Result;
use crate::llvm::translate::{BodyReader, Translator};
use crate::llvm::types::Ty;
use warpline_ir::Block;

impl Reader<'_> {
    #[inline]
    pub(super) fn label(&mut self) -> Result<Block> {
        self.lex.expect_word("label")?;
        let (start, block) = (self.lex.pos, self.block_name()?);
        self.out.branch_target(block).map_err(|error| error.at(start))
    }

    fn next_label(&mut self) -> Result<Block> {
        self.lex.expect(b',')?;
        self.label()
    }

    pub(super) fn branch(&mut self) -> Result<Val> {
        if self.lex.peek() == b'l' {
            let to = self.label()?;
            return Ok(self.out.jump(to));
        }
        let (condition, targets) = (self.operand_of_type(Ty::I1)?, [self.next_label()?, self.next_label()?]);
        Ok(self.out.branch(condition, targets))
    }

    pub(super) fn switch(&mut self) -> Result<Val> {
        let (on, default, mut cases) = (self.typed_operand()?, self.next_label()?, Vec::new());
        self.lex.expect(b'[')?;
        while !self.lex.eat(b']') {
            cases.push((self.operand_of_type(on.ty)?, self.next_label()?));
        }
        self.out.switch(on, default, &cases)
    }

    pub(super) fn ret(&mut self) -> Result<Val> {
        self.expect_type(self.out.flow.result)?;
        let val = if self.out.flow.result == Ty::VOID { Val::VOID } else { self.operand(self.out.flow.result)? };
        self.out.ret(val)
    }

    pub(super) fn phi(&mut self) -> Result<Val> {
        self.flags();
        let (ty, pos) = (self.value_type()?, self.lex.pos);
        while self.lex.peek() == b'[' {
            self.lex.skip_group(b']')?;
            self.lex.eat_operand_comma();
        }
        self.out.phi(ty, pos)
    }
}

impl BodyReader for Reader<'_> {
    fn out(&mut self) -> &mut Translator {
        &mut self.out
    }

    fn check_all_defined(&mut self) -> Result<()> {
        self.locals.check_all_defined()
    }

    fn incoming(&mut self, pos: usize, ty: Ty, mut visit: impl FnMut(Block, Val)) -> Result<()> {
        self.lex = self.lex.at(pos);
        while self.lex.eat(b'[') {
            let val = self.operand(ty)?;
            self.lex.expect(b',')?;
            visit(self.block_name()?, val);
            self.lex.expect(b']')?;
            self.lex.eat_operand_comma();
        }
        Ok(())
    }
}
