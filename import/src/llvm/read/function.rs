//! Reads a function's header, and drives the reading of its body.

use super::Reader;
use crate::llvm::error::{Error, Result};
use crate::llvm::lexer::{Name, unescape_text};
use crate::llvm::translate::{Header, LaunchBounds, Parameter, finish_body};
use crate::llvm::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{FuncId, Loc};

/// The names of a function's parameters.
type Names<'a> = SmallVec<[Option<Name<'a>>; 8]>;

impl<'a> Reader<'a> {
    /// From just after `define` or `declare`, to just after the parameters.
    pub(super) fn header(&mut self) -> Result<(Header, Names<'a>)> {
        let (mut header, mut names) = (Header::new(), Names::new());
        self.words_before_type(|word| header.apply(word))?;
        header.result = self.value_type()?;
        self.lex.name(b'@')?;
        self.lex.expect(b'(')?;
        while self.lex.next_item(b')', header.params.is_empty())? {
            if self.lex.eat_word("...") {
                header.is_variadic = true;
                self.lex.expect(b')')?;
                break;
            }
            let start = self.lex.pos;
            let (ty, mut attributes) = (self.value_type()?, self.param_attributes()?);
            if attributes.by_value == Some(Ty::VOID) {
                attributes.by_value = Some(self.read_at(start, Self::pointee)?);
            }
            let name = if self.lex.peek() == b'%' { Some(self.lex.name(b'%')?) } else { None };
            header.params.push(Parameter { ty, attributes });
            names.push(name);
        }
        Ok((header, names))
    }

    pub(super) fn function_definition(&mut self, func: FuncId, annotations: LaunchBounds, lines: u32) -> Result<()> {
        let (header, names) = self.header()?;
        self.locals.reset(lines);
        let mut attributes = self.function_attributes()?;
        attributes.bounds.merge(annotations);
        self.out.start_function(func, &header, attributes, lines as usize)?;
        while self.lex.peek() == b'!' {
            if let (kind, Some(node)) = self.attachment()? {
                self.out.attach_to_function(&self.outline.metadata, func, kind, node)?;
            }
        }
        self.lex.expect(b'{')?;
        for (param, name) in header.params.iter().zip(names) {
            let text = match name {
                Some(Name::Text(name)) => Some(unescape_text(name)),
                _ => None,
            };
            let val = self.out.parameter(func, param, text.as_deref())?;
            self.define(name, val)?;
        }
        self.out.end_parameters(func, &header);
        self.blocks()?;
        finish_body(self, func)
    }

    /// Reads the body, past its closing brace.
    fn blocks(&mut self) -> Result<()> {
        let mut is_entry = true;
        while is_entry || !self.lex.eat(b'}') {
            if self.lex.eat_word("uselistorder") {
                self.lex.skip_entity()?;
                continue;
            }
            let (start, mut ahead) = (self.lex.pos, self.lex);
            let label = if ahead.peek() == b'%' { None } else { ahead.bare_name().ok().filter(|_| ahead.eat(b':')) };
            if label.is_some() {
                self.lex = ahead;
            }
            let block = self.define_block(label, is_entry).map_err(|error| error.at(start))?;
            self.out.start_block(block);
            while !self.out.flow.block_ended {
                let start = self.lex.pos;
                self.statement().map_err(|error| error.at(start))?;
            }
            is_entry = false;
        }
        Ok(())
    }

    /// One instruction, with its name and its attachments.
    #[inline]
    fn statement(&mut self) -> Result<()> {
        if !self.out.debug.is_active() {
            self.out.code.loc = Loc::at(self.lex.line, self.lex.column());
        }
        let name = match self.lex.peek() {
            b'%' => {
                let name = self.lex.name(b'%')?;
                self.lex.expect(b'=')?;
                Some(name)
            }
            // A debug record, such as `#dbg_value(...)`.
            b'#' => {
                self.lex.name(b'#')?;
                return self.lex.skip_group(b')');
            }
            _ => None,
        };
        let first_new = self.out.code.body.num_values();
        let val = self.instruction()?;
        self.out.code.check_growth()?;
        // Clang puts this on nearly every access.
        if let [b',', b' ', b'!', b't', b'b', b'a', b'a', b' ', b'!', b'0'..=b'9', ..] = self.lex.rest() {
            self.lex.pos += ", !tbaa !".len();
            self.lex.number::<u32>()?;
        }
        while self.lex.eat(b',') {
            let (kind, node) = self.attachment()?;
            let values = first_new..self.out.code.body.num_values();
            self.out.attach(&self.outline.metadata, values, kind, node)?;
        }
        match name {
            _ if val.ty != Ty::VOID => self.define(name, val),
            Some(name) => Err(Error::new(format!("`%{name}` names an instruction that has no result"))),
            None => Ok(()),
        }
    }
}
