//! Reads operands: names, literals, aggregates and constant expressions.

use super::Reader;
use super::instructions::{cast_opcode, int_opcode};
use super::literals::{is_at_number, quad_literal, scalar_literal, wide_literal};
use crate::llvm::code::{Val, label_address};
use crate::llvm::error::Result;
use crate::llvm::lexer::unescape;
use crate::llvm::types::{Kind, Ty};
use warpline_ir::Type;
use warpline_ir::wide::Limbs;

/// Whether a word starts a constant, rather than being an attribute before one.
pub fn is_constant_word(word: &str) -> bool {
    matches!(word, "true" | "false" | "null" | "none" | "undef" | "poison" | "zeroinitializer" | "c" | "splat")
        || matches!(
            word,
            "getelementptr" | "icmp" | "fcmp" | "select" | "blockaddress" | "dso_local_equivalent" | "no_cfi"
        )
        || cast_opcode(word).is_some()
        || int_opcode(word).is_some()
        || word.starts_with("u0x")
        || word.starts_with("f0x")
}

impl Reader<'_> {
    #[inline]
    pub(super) fn typed_operand(&mut self) -> Result<Val> {
        let ty = self.value_type()?;
        self.operand(ty)
    }

    /// A comma, then a typed operand.
    #[inline]
    pub(super) fn next_operand(&mut self) -> Result<Val> {
        self.lex.expect(b',')?;
        self.typed_operand()
    }

    /// A typed operand that must have the type `ty`.
    pub(super) fn operand_of_type(&mut self, ty: Ty) -> Result<Val> {
        self.expect_type(ty)?;
        self.operand(ty)
    }

    pub(super) fn expect_type(&mut self, ty: Ty) -> Result<()> {
        let pos = self.lex.pos;
        let found = self.ty()?;
        self.out.code.expect_type(found, ty).map_err(|error| error.at(pos))
    }

    #[inline]
    pub(super) fn operand(&mut self, ty: Ty) -> Result<Val> {
        if self.lex.peek() == b'%' { self.local(ty) } else { self.constant(ty) }
    }

    fn constant(&mut self, ty: Ty) -> Result<Val> {
        let pos = self.lex.pos;
        let val = match (self.lex.peek(), ty.scalar()) {
            (_, Some(scalar)) if is_at_number(&self.lex) => {
                let bits = scalar_literal(&mut self.lex, scalar)?;
                return Ok(Val::new(ty, self.out.code.body.constant(scalar, bits)));
            }
            (b'@', _) => self.entity().and_then(|entity| self.address_of(entity, ty)),
            (b'{' | b'[' | b'<', _) => self.nested(|reader| reader.aggregate(ty)),
            _ => self.word_constant(ty),
        };
        val.and_then(|val| self.out.code.expect_type(val.ty, ty).map(|()| val)).map_err(|error| error.at(pos))
    }

    fn word_constant(&mut self, ty: Ty) -> Result<Val> {
        let start = self.lex;
        Ok(match self.lex.word() {
            word @ ("true" | "false") => self.out.code.int_const(Ty::I1, (word == "true").into()),
            "undef" | "poison" => self.out.code.undef(ty),
            "zeroinitializer" => self.out.code.zero(ty),
            "null" if ty.is_ptr() => self.out.code.zero(ty),
            "none" => self.out.code.zero(Ty::TOKEN),
            "dso_local_equivalent" | "no_cfi" => self.nested(|reader| reader.operand(ty))?,
            "c" => {
                let bytes = unescape(self.lex.string()?);
                let leaves: Limbs = bytes.map(|byte| self.out.code.body.constant(Type::I8, byte.into())).collect();
                let ty = self.out.code.types.intern(Kind::Array(Ty::I8, leaves.len() as u64))?;
                self.out.code.pack(ty, &leaves)
            }
            "splat" => {
                self.lex.expect(b'(')?;
                let lane = self.nested(Self::typed_operand)?;
                self.lex.expect(b')')?;
                self.out.code.lanewise(ty, [], |_, _, []| Ok(lane))?
            }
            "blockaddress" => {
                return Err(label_address().at(start.pos));
            }
            word if let Some(halves) = quad_literal(word) => self.out.code.quad(halves)?,
            word => match wide_literal(word).filter(|_| self.out.code.types.is_int(ty)) {
                Some(words) => self.out.code.int_from_words(ty, |i| words[i]),
                None => {
                    self.lex = start;
                    self.nested(Self::constant_expression)?
                }
            },
        })
    }

    /// Calls `member` at each member of an aggregate constant of type `ty`, past the member's own type.
    pub(super) fn for_each_member(
        &mut self,
        ty: Ty,
        mut member: impl FnMut(&mut Self, Ty, u64) -> Result<()>,
    ) -> Result<()> {
        let (open, close): (&[u8], &[u8]) = match self.out.code.types[ty].kind {
            Kind::Array(..) => (b"[", b"]"),
            Kind::Vector(..) => (b"<", b">"),
            Kind::Struct { packed: false, .. } => (b"{", b"}"),
            Kind::Struct { packed: true, .. } => (b"<{", b"}>"),
            _ => return Err(self.lex.expected(&format!("a value of type `{}`", self.out.code.types.show(ty)))),
        };
        open.iter().try_for_each(|&byte| self.lex.expect(byte))?;
        for index in 0..self.out.code.types.member_count(ty) {
            if index > 0 {
                self.lex.expect(b',')?;
            }
            let next = self.out.code.types.member(ty, index)?;
            self.expect_type(next.ty)?;
            member(self, next.ty, next.offset)?;
        }
        close.iter().try_for_each(|&byte| self.lex.expect(byte))
    }

    fn aggregate(&mut self, ty: Ty) -> Result<Val> {
        let mut leaves = Limbs::new();
        self.for_each_member(ty, |reader, member_type, _| {
            let member = reader.operand(member_type)?;
            leaves.extend_from_slice(reader.out.code.leaves(&member));
            Ok(())
        })?;
        Ok(self.out.code.pack(ty, &leaves))
    }

    /// A constant expression becomes instructions where it is used.
    pub(super) fn constant_expression(&mut self) -> Result<Val> {
        let start = self.lex;
        let word = self.lex.word();
        if !is_constant_word(word) {
            return Err(start.expected("a value"));
        }
        self.flags();
        if self.lex.eat_word("inrange") {
            self.lex.skip_group(b')')?;
        }
        let predicate = self.lex;
        self.lex.word();
        self.lex.expect(b'(')?;
        let val = match (word, cast_opcode(word), int_opcode(word)) {
            ("getelementptr", ..) => self.getelementptr()?,
            ("select", ..) => self.select()?,
            (_, Some(op), _) => self.cast(op, Default::default(), false)?,
            ("icmp" | "fcmp", ..) | (_, _, Some(_)) => {
                let x = self.typed_operand()?;
                self.lex.expect(b',')?;
                let y = self.operand_of_type(x.ty)?;
                match int_opcode(word) {
                    Some(op) => self.out.code.int(op, x, y)?,
                    None => self.compare(word == "fcmp", predicate, [x, y], Default::default())?,
                }
            }
            _ => return Err(start.expected("a value")),
        };
        self.lex.expect(b')')?;
        Ok(val)
    }
}
