//! Reads global variables and their initial contents.

use super::Reader;
use super::literals::{is_at_number, scalar_literal};
use crate::llvm::error::Result;
use crate::llvm::lexer::unescape;
use crate::llvm::translate::{Contents, Variable};
use crate::llvm::types::{Kind, Ty};
use warpline_ir::GlobalId;

impl Reader<'_> {
    /// Reads up to and past `global`, `constant` or `alias`, one of which the outline has seen.
    pub(super) fn variable_prefix(&mut self) -> Result<Variable> {
        let mut prefix = Variable::new();
        loop {
            if let Some(space) = self.address_space()? {
                prefix.space = space;
            }
            let word = self.lex.word();
            prefix.apply(word)?;
            if matches!(word, "global" | "constant" | "alias" | "") {
                return Ok(prefix);
            }
        }
    }

    pub(super) fn global(&mut self, id: GlobalId) -> Result<()> {
        let prefix = self.variable_prefix()?;
        let ty = self.ty()?;
        let mut contents = self.out.start_contents(&prefix, ty)?;
        if let Some(contents) = &mut contents {
            contents.is_undefined = matches!(self.lex.peek_word(), "undef" | "poison");
            self.initializer(ty, 0, contents)?;
        }
        let mut align = None;
        while self.lex.eat(b',') {
            if self.lex.eat_word("align") {
                align = Some(self.alignment()?);
            } else {
                self.lex.skip_to(b",\n")?;
            }
        }
        self.out.define_global(id, &prefix, ty, align, contents)
    }

    fn initializer(&mut self, ty: Ty, offset: u64, contents: &mut Contents) -> Result<()> {
        match (self.lex.peek(), ty.scalar()) {
            (_, Some(scalar)) if is_at_number(&self.lex) => {
                let bits = scalar_literal(&mut self.lex, scalar)?;
                contents.write_number(offset, scalar, bits)
            }
            (b'{' | b'[' | b'<', _) if !self.out.code.types.is_bit_packed(ty) => self.nested(|reader| {
                reader.for_each_member(ty, |reader, member, start| reader.initializer(member, offset + start, contents))
            }),
            _ if ["zeroinitializer", "undef", "poison"].iter().any(|word| self.lex.eat_word(word)) => Ok(()),
            _ if self.lex.eat_word("c") => {
                let bytes: Vec<u8> = unescape(self.lex.string()?).collect();
                let found = self.out.code.types.intern(Kind::Array(Ty::I8, bytes.len() as u64))?;
                self.out.code.expect_type(found, ty)?;
                contents.write(offset, &bytes)
            }
            _ => {
                let pos = self.lex.pos;
                self.out
                    .start_computed_contents(ty)
                    .and_then(|()| self.operand(ty))
                    .and_then(|val| self.out.write_computed_contents(val, offset, contents))
                    .map_err(|error| error.at(pos))
            }
        }
    }
}
