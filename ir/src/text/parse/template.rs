//! One instruction from a template such as `fadd %0, %1`, which is how other languages reach every opcode.

use super::Parser;
use super::body::Draft;
use super::lexer::{Kind, Lexer, Token};
use crate::text::literal::{Quoted, is_numbered};
use crate::{Block, Builder, Diagnostic, Diagnostics, FuncId, Module, Value};
use std::mem::take;

/// What `%N` stands for in a template.
#[derive(Clone, Copy, Debug)]
pub enum Placeholder<'a> {
    /// An operand.
    Value(Value),
    /// A label.
    Block(Block),
    /// A string; after `@`, a symbol's name.
    Text(&'a str),
}

/// Appends one instruction in the text form to the builder's block, with the builder's location unless it states one.
/// `func` is the function that is being built, if that is known. After an error the block is as it was.
///
/// The errors have no place, as the template is in no file.
pub fn append_instruction(
    module: &mut Module,
    builder: &mut Builder,
    func: FuncId,
    template: &str,
    given: &[Placeholder],
) -> Result<Value, Diagnostics> {
    let text = expand(template.trim(), given)?;
    let names = Vec::from_iter((0..given.len()).map(|position| (position.to_string(), label(position))));
    let (block, loc) = (builder.current_block(), builder.loc);
    let before = builder.last(block);

    let mut lexer = Lexer::new(&text);
    let token = lexer.next();
    let mut parser = Parser { file: "", lexer, token, module: take(module), errors: Vec::new(), bytes: Vec::new() };
    let mut draft = Draft { body: take(&mut **builder), func, block, ..Draft::default() };
    for ((name, label), placeholder) in names.iter().zip(given) {
        // The names differ, so neither fails.
        _ = match *placeholder {
            Placeholder::Value(value) => draft.values.define(&mut parser, Token { text: name, ..token }, value),
            Placeholder::Block(block) => draft.blocks.define(&mut parser, Token { text: label, ..token }, block),
            Placeholder::Text(_) => Ok(()),
        };
    }
    if parser.inst(&mut draft).is_ok() {
        match parser.token.kind {
            Kind::End => parser.resolve(&mut draft),
            _ => _ = parser.expected::<()>("only one instruction"),
        }
    }
    (*module, **builder) = (parser.module, draft.body);

    match builder.last(block).filter(|&last| Some(last) != before) {
        Some(value) if parser.errors.is_empty() => {
            if builder.loc(value).line == 0 {
                builder.set_loc(value, loc);
            }
            Ok(value)
        }
        added => {
            added.inspect(|&value| builder.remove(value));
            Err(parser.errors.into_iter().map(|error| error.at(None)).collect())
        }
    }
}

fn label(position: usize) -> String {
    format!("block{position}")
}

/// Writes out the placeholders that the parser takes as other tokens than values.
fn expand(template: &str, given: &[Placeholder]) -> Result<String, Diagnostic> {
    let (mut text, mut copied, mut lexer) = (String::new(), 0, Lexer::new(template));
    let tokens = std::iter::repeat_with(|| lexer.next()).take_while(|token| token.kind != Kind::End);
    for token in tokens.filter(|token| token.kind == Kind::Value && is_numbered(token.text)) {
        let position = token.text.parse().unwrap_or(usize::MAX);
        let written = match given.get(position) {
            Some(Placeholder::Value(_)) => continue,
            Some(Placeholder::Block(_)) => label(position),
            Some(Placeholder::Text(string)) => Quoted(string.as_bytes()).to_string(),
            None => {
                let error = Diagnostic::error(format!("there is no operand {token} among the {} given", given.len()));
                return Err(error.help("operands count from 0, and a result's name is no number"));
            }
        };
        let after_sigil = token.text.as_ptr().addr() - template.as_ptr().addr();
        text.extend([&template[copied..after_sigil - 1], &written]);
        copied = after_sigil + token.text.len();
    }
    Ok(text + &template[copied..])
}
