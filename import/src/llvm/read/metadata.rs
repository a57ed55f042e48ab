//! Reads the metadata that matters: kernel annotations, loop hints, and what made the module.

use super::Reader;
use super::attributes::LaunchBounds;
use crate::llvm::error::Result;
use crate::llvm::lexer::Lexer;
use warpline_ir::Unroll;

/// The number of the node that the cursor refers to, as in `!12`.
pub fn reference(mut lex: Lexer) -> Option<u32> {
    lex.eat(b'!').then(|| lex.number().ok())?
}

/// Shows `visit` a cursor at each item of `!{...}`, or at each field of `!DIThing(...)`.
pub fn for_each_item<'a>(mut lex: Lexer<'a>, mut visit: impl FnMut(Lexer<'a>) -> Result<()>) -> Result<()> {
    lex.eat_word("distinct");
    lex.expect(b'!')?;
    let (open, close) = if lex.word().is_empty() { (b'{', b'}') } else { (b'(', b')') };
    lex.expect(open)?;
    let mut is_first = true;
    while lex.next_item(close, std::mem::take(&mut is_first))? {
        visit(lex)?;
        lex.skip_to(b",")?;
    }
    Ok(())
}

/// The text of `!"text"`.
fn text(mut lex: Lexer<'_>) -> Option<&str> {
    lex.eat(b'!').then(|| lex.string().ok())?
}

/// The number in `i32 12`.
fn integer(mut lex: Lexer) -> Option<u32> {
    lex.word().starts_with('i').then(|| lex.number().ok())?
}

impl<'a> Reader<'a> {
    /// A cursor at a numbered node.
    pub(super) fn node(&self, number: u32) -> Result<Lexer<'a>> {
        let pos = self.outline.node(number).ok_or_else(|| self.lex.error(format!("`!{number}` is not defined")))?;
        Ok(self.lex.at(pos))
    }

    /// Reads `!kind !12`. A node that is written in place has no number.
    #[inline]
    pub(super) fn attachment(&mut self) -> Result<(&'a str, Option<u32>)> {
        self.lex.expect(b'!')?;
        let kind = self.lex.word();
        self.lex.expect(b'!')?;
        if self.lex.peek().is_ascii_digit() {
            return Ok((kind, Some(self.lex.number()?)));
        }
        let close = if self.lex.word().is_empty() { b'}' } else { b')' };
        self.lex.skip_group(close).map(|()| (kind, None))
    }

    /// The strings in the nodes of the lists that start at these positions.
    pub(super) fn strings_of_nodes(&self, lists: &[usize]) -> Result<Vec<&'a str>> {
        let mut strings = Vec::new();
        for &list in lists {
            for_each_item(self.lex.at(list), |node| {
                for_each_item(reference(node).map_or(Ok(node), |number| self.node(number))?, |item| {
                    strings.extend(text(item));
                    Ok(())
                })
            })?;
        }
        Ok(strings)
    }

    pub(super) fn read_kernel_annotations(&mut self) -> Result<()> {
        for list in std::mem::take(&mut self.outline.annotations) {
            for_each_item(self.lex.at(list), |item| {
                self.lex = item;
                self.annotation(reference(item).map_or(Ok(item), |number| self.node(number))?)
            })?;
        }
        Ok(())
    }

    /// `!{ptr @function, !"key", i32 value, ...}`
    fn annotation(&mut self, node: Lexer<'a>) -> Result<()> {
        let (mut subject, mut key, mut bounds) = (None, None, LaunchBounds::default());
        for_each_item(node, |item| {
            subject.get_or_insert(item);
            let Some((key, value)) = std::mem::replace(&mut key, text(item)).zip(integer(item)) else { return Ok(()) };
            match key.as_bytes() {
                b"kernel" => bounds.is_kernel = value != 0,
                b"minctasm" => bounds.min_workgroups = value,
                b"maxnreg" => bounds.max_registers = value,
                [name @ .., axis @ b'x'..=b'z'] if name == b"maxntid" => {
                    bounds.max_threads[usize::from(axis - b'x')] = value;
                }
                [name @ .., axis @ b'x'..=b'z'] if name == b"reqntid" => {
                    bounds.exact_threads[usize::from(axis - b'x')] = value;
                }
                _ => {}
            }
            Ok(())
        })?;
        // The subject of an annotation is null once LLVM has deleted it.
        if let Some(subject) = subject {
            self.lex = subject;
            self.lex.skip_to(b"@,")?;
            if self.lex.peek() == b'@' {
                let index = self.entity()?;
                self.outline.entities[index].annotations.merge(bounds);
            }
        }
        Ok(())
    }

    /// What the `!llvm.loop` node says about unrolling.
    pub(super) fn unroll_hint(&self, node: u32) -> Result<Unroll> {
        let mut unroll = Unroll::Auto;
        for_each_item(self.node(node)?, |item| {
            let Some(hint) = reference(item).filter(|&hint| hint != node) else { return Ok(()) };
            let mut name = None;
            for_each_item(self.node(hint)?, |item| {
                name = name.or(text(item));
                match (name, integer(item)) {
                    (Some("llvm.loop.unroll.disable"), _) | (Some("llvm.loop.unroll.count"), Some(..=1)) => {
                        unroll = Unroll::Never;
                    }
                    (Some("llvm.loop.unroll.enable" | "llvm.loop.unroll.full"), _) => unroll = Unroll::Full,
                    (Some("llvm.loop.unroll.count"), Some(count)) => {
                        unroll = Unroll::Count(count.try_into().unwrap_or(u16::MAX));
                    }
                    _ => {}
                }
                Ok(())
            })
        })?;
        Ok(unroll)
    }
}
