//! Reads types.

use super::Reader;
use super::outline::Lazy;
use crate::llvm::error::Result;
use crate::llvm::types::{Kind, Ty, address_space, foreign_float};
use smallvec::SmallVec;
use warpline_ir::Space;

/// Whether a word starts a type, rather than being an attribute before one.
pub fn is_type_word(word: &str) -> bool {
    keyword_type(word).is_some() || int_width(word).is_some() || is_foreign_float(word) || word == "target"
}

#[inline]
fn keyword_type(word: &str) -> Option<Ty> {
    Some(match word {
        "ptr" => Ty::PTR,
        "i32" => Ty::I32,
        "i64" => Ty::I64,
        "i1" => Ty::I1,
        "i8" => Ty::I8,
        "i16" => Ty::I16,
        "float" => Ty::F32,
        "double" => Ty::F64,
        "half" => Ty::F16,
        "bfloat" => Ty::BF16,
        "void" => Ty::VOID,
        "label" => Ty::LABEL,
        "token" => Ty::TOKEN,
        "metadata" => Ty::METADATA,
        "opaque" => Ty::OPAQUE,
        _ => return None,
    })
}

fn int_width(word: &str) -> Option<u32> {
    word.strip_prefix('i')?.parse().ok()
}

fn is_foreign_float(word: &str) -> bool {
    matches!(word, "fp128" | "x86_fp80" | "ppc_fp128")
}

impl Reader<'_> {
    /// Any type. A function type is opaque.
    #[inline(always)]
    pub(super) fn ty(&mut self) -> Result<Ty> {
        // The commonest types, where what follows shows that they are not part of a pointer or function type.
        let window = self.lex.window();
        let (ty, len) = match window {
            [b'p', b't', b'r', ..] => (Ty::PTR, 3),
            [b'i', b'3', b'2', ..] => (Ty::I32, 3),
            [b'i', b'6', b'4', ..] => (Ty::I64, 3),
            [b'f', b'l', b'o', b'a', b't', ..] => (Ty::F32, 5),
            _ => return self.any_type(),
        };
        match (window[len], window[len + 1]) {
            (b',', _) => self.lex.pos += len,
            (b' ', b'%' | b'@' | b'-' | b'0'..=b'9' | b'n') => self.lex.pos += len + 1,
            _ => return self.any_type(),
        }
        Ok(ty)
    }

    fn any_type(&mut self) -> Result<Ty> {
        let ty = self.type_before_parameters()?;
        if self.lex.peek() != b'(' {
            return Ok(ty);
        }
        self.lex.skip_group(b')')?;
        self.pointer_suffixes(Ty::OPAQUE)
    }

    /// The type of a value that is flattened into registers.
    #[inline]
    pub(super) fn value_type(&mut self) -> Result<Ty> {
        let pos = self.lex.pos;
        let ty = self.ty()?;
        if ty.scalar().is_none() {
            self.out.code.types.check_value_type(ty).map_err(|error| error.at(pos))?;
        }
        Ok(ty)
    }

    /// A type, stopping at the parameters of a function type. Those of a pointer to a function are skipped.
    #[inline]
    pub(super) fn type_before_parameters(&mut self) -> Result<Ty> {
        let word = self.lex.peek_word();
        let ty = match keyword_type(word) {
            Some(ty) => {
                self.lex.advance(word.len());
                ty
            }
            None => self.nested(Self::composite_type)?,
        };
        if matches!(self.lex.peek(), b'*' | b'a' | b'(') { self.pointer_suffixes(ty) } else { Ok(ty) }
    }

    /// What a typed pointer points to. Only a `byval` without a type needs to know.
    pub(super) fn pointee(&mut self) -> Result<Ty> {
        match keyword_type(self.lex.peek_word()) {
            Some(ty) => Ok(ty),
            None if self.lex.peek() == b'%' => self.named_type(true),
            None => self.composite_type(),
        }
    }

    fn pointer_suffixes(&mut self, mut ty: Ty) -> Result<Ty> {
        loop {
            let mut ahead = self.lex;
            if self.lex.eat(b'*') {
                ty = Ty::PTR;
            } else if let Some(space) = self.address_space()? {
                if !self.lex.eat(b'*') && ty != Ty::PTR {
                    // The address space of a function, after its result type.
                    self.lex = ahead;
                    return Ok(ty);
                }
                ty = Ty::ptr(space);
            } else if ahead.peek() == b'(' && ahead.skip_group(b')').is_ok() && ahead.peek() == b'*' {
                self.lex = ahead;
            } else {
                return Ok(ty);
            }
        }
    }

    /// `addrspace(N)`, if it is there.
    pub(super) fn address_space(&mut self) -> Result<Option<Space>> {
        let start = self.lex;
        if !self.lex.eat_word("addrspace") {
            return Ok(None);
        }
        self.lex.expect(b'(')?;
        let number: u32 = self.lex.number()?;
        self.lex.expect(b')')?;
        address_space(number.into()).map(Some).map_err(|error| error.at(start.pos))
    }

    fn composite_type(&mut self) -> Result<Ty> {
        let start = self.lex;
        let kind = match self.lex.peek() {
            b'%' => return self.named_type(false),
            b'{' => self.struct_type(false)?,
            b'[' => {
                self.lex.advance(1);
                let count = self.lex.number()?;
                self.lex.expect_word("x")?;
                let element = self.ty()?;
                self.lex.expect(b']')?;
                Kind::Array(element, count)
            }
            b'<' => {
                self.lex.advance(1);
                let kind = if self.lex.peek() == b'{' { self.struct_type(true)? } else { self.vector_type()? };
                self.lex.expect(b'>')?;
                kind
            }
            _ => return self.odd_scalar_type(),
        };
        self.out.code.types.intern(kind).map_err(|error| error.at(start.pos))
    }

    fn odd_scalar_type(&mut self) -> Result<Ty> {
        let start = self.lex;
        let word = self.lex.word();
        match int_width(word) {
            Some(bits) => self.out.code.types.int(bits).map_err(|error| error.at(start.pos)),
            None if is_foreign_float(word) => {
                foreign_float(&mut self.out.code.types, word).map_err(|error| error.at(start.pos))
            }
            None => Err(start.expected("a type")),
        }
    }

    fn vector_type(&mut self) -> Result<Kind> {
        let start = self.lex;
        let count = self.lex.number()?;
        self.lex.expect_word("x")?;
        let lane = self.ty()?;
        self.out.code.types.vector_of(lane, count).map_err(|error| error.at(start.pos))
    }

    fn struct_type(&mut self, packed: bool) -> Result<Kind> {
        self.lex.expect(b'{')?;
        let mut fields = SmallVec::<[Ty; 8]>::new();
        while self.lex.next_item(b'}', fields.is_empty())? {
            fields.push(self.ty()?);
        }
        Ok(Kind::Struct { fields: fields[..].into(), packed })
    }

    fn named_type(&mut self, needs_layout: bool) -> Result<Ty> {
        let start = self.lex;
        let name = self.lex.name(b'%')?;
        match self.outline.types.get(&name) {
            None => Err(start.error(format!("the type `%{name}` is not defined"))),
            Some(&Lazy::Read(ty)) => Ok(ty),
            Some(_) if !needs_layout && (self.lex.peek() == b'*' || self.lex.peek_word() == "addrspace") => {
                Ok(Ty::OPAQUE)
            }
            Some(&Lazy::At(pos)) => {
                // A type can mention itself only behind a pointer, where its layout does not matter.
                self.outline.types.insert(name, Lazy::Read(Ty::OPAQUE));
                let here = self.lex;
                self.lex = here.at(pos);
                let ty = self.ty()?;
                self.lex = here;
                self.outline.types.insert(name, Lazy::Read(ty));
                Ok(ty)
            }
        }
    }
}
