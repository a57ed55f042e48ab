//! Reads the attributes of parameters and functions.

use super::Reader;
use super::constants::is_constant_word;
use super::outline::Lazy;
use super::types::is_type_word;
use crate::llvm::error::Result;
use crate::llvm::translate::{Attribute, FunctionAttributes, ParamAttributes};
use crate::llvm::types::alignment;

impl<'a> Reader<'a> {
    pub(super) fn alignment(&mut self) -> Result<u32> {
        let start = self.lex.pos;
        alignment(self.lex.number::<u32>()?.into()).map_err(|error| error.at(start))
    }

    /// Skips what belongs to the attribute `word`, which has been read.
    fn skip_attribute_argument(&mut self, word: &str) -> Result<()> {
        if self.lex.peek() == b'(' {
            self.lex.skip_group(b')')?;
        } else if matches!(word, "align" | "cc") {
            self.lex.number::<u64>()?;
        }
        Ok(())
    }

    /// `"key"` or `"key"="value"`.
    fn string_attribute(&mut self) -> Result<(&'a str, &'a str)> {
        Ok((self.lex.string()?, if self.lex.eat(b'=') { self.lex.string()? } else { "" }))
    }

    /// Shows `visit` each word up to a function's result type: linkage, flags, convention and attributes.
    #[inline]
    pub(super) fn words_before_type(&mut self, mut visit: impl FnMut(&str)) -> Result<()> {
        loop {
            match self.lex.peek_word() {
                "" if self.lex.peek() == b'"' => drop(self.string_attribute()?),
                // A declaration's attachments come before its type.
                "" if self.lex.peek() == b'!' => drop(self.lex.name(b'!')?),
                word if word.is_empty() || is_type_word(word) => return Ok(()),
                word => {
                    let start = self.lex;
                    self.lex.advance(word.len());
                    if self.lex.peek() == b'@' {
                        return Err(start.expected("a type"));
                    }
                    visit(if word == "cc" && self.lex.peek_word() == "71" { "ptx_kernel" } else { word });
                    self.skip_attribute_argument(word)?;
                }
            }
        }
    }

    /// The attributes between a parameter's or an argument's type and its name or value.
    #[inline]
    pub(super) fn param_attributes(&mut self) -> Result<ParamAttributes> {
        let mut attributes = ParamAttributes::default();
        while matches!(self.lex.peek(), b'a'..=b'z' | b'"') {
            let word = self.lex.peek_word();
            if is_constant_word(word) {
                break;
            }
            self.lex.advance(word.len());
            let attribute = match word {
                "noundef" => continue,
                "" => self.string_attribute().map(|(key, value)| Attribute::Text(key, value))?,
                "align" if self.lex.peek() != b'(' => Attribute::Number(word, self.alignment()?.into()),
                "byval" if self.lex.eat(b'(') => {
                    let pointee = self.ty()?;
                    self.lex.expect(b')')?;
                    Attribute::Type(word, pointee)
                }
                _ => self.skip_attribute_argument(word).map(|()| Attribute::Flag(word))?,
            };
            attributes.apply(attribute)?;
        }
        Ok(attributes)
    }

    /// Reads function attributes, and groups of them, up to something that is neither.
    pub(super) fn function_attributes(&mut self) -> Result<FunctionAttributes> {
        let mut attributes = FunctionAttributes::default();
        loop {
            match self.lex.peek() {
                b'#' => attributes.merge(self.attribute_group()?),
                b'"' => {
                    let start = self.lex;
                    let (key, value) = self.string_attribute()?;
                    attributes.apply(Attribute::Text(key, value)).map_err(|error| error.at(start.pos))?;
                }
                b'a'..=b'z' => match self.lex.word() {
                    "personality" | "prefix" | "prologue" => drop(self.typed_operand()?),
                    _ if self.lex.eat(b'=') => drop(self.lex.word()),
                    word => {
                        self.skip_attribute_argument(word)?;
                        attributes.apply(Attribute::Flag(word))?;
                    }
                },
                _ => return Ok(attributes),
            }
        }
    }

    fn attribute_group(&mut self) -> Result<FunctionAttributes> {
        self.lex.expect(b'#')?;
        let number = self.lex.number()?;
        match self.outline.attribute_groups.get(&number) {
            Some(&Lazy::At(pos)) => {
                let group = self.read_at(pos, |reader| {
                    reader.lex.expect(b'{')?;
                    reader.function_attributes()
                })?;
                self.outline.attribute_groups.insert(number, Lazy::Read(group));
                Ok(group)
            }
            Some(&Lazy::Read(group)) => Ok(group),
            // LLVM takes a group that is never defined as empty.
            None => Ok(FunctionAttributes::default()),
        }
    }
}
