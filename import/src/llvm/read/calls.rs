//! Reads calls: to functions, through pointers, to intrinsics and to inline assembly.

use super::Reader;
use super::instructions::flag;
use super::symbols::EntityKind;
use crate::llvm::code::{Access, Asm, Val};
use crate::llvm::error::{Result, bail};
use crate::llvm::intrinsics::{self, Call, Context};
use crate::llvm::lexer::{Name, unescape_text};
use crate::llvm::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{Flags, Imm, Layout, Op, Symbol, Type, Value};

enum Callee<'a> {
    /// By position in the outline.
    Entity(usize),
    Pointer(Value),
    Asm {
        template: &'a str,
        constraints: &'a str,
        has_effects: bool,
    },
}

#[derive(Default)]
struct Arguments {
    values: SmallVec<[Val; 8]>,
    /// The position and layout of each that is `byval`.
    copies: SmallVec<[(usize, Layout); 2]>,
    /// The least alignment that is stated for a pointer; 1 for a pointer with none.
    align: u32,
    /// The alignment that is stated for the last pointer.
    last_align: u32,
}

impl<'a> Reader<'a> {
    pub(super) fn call(&mut self, must_be_tail: bool) -> Result<Val> {
        let (mut flags, mut is_fastcc) = (Flags::empty(), false);
        self.words_before_type(|word| {
            flags |= flag(word).unwrap_or_default();
            is_fastcc |= word == "fastcc";
        })?;
        let result = self.type_before_parameters()?;
        self.check_value_type(result)?;
        let fixed_count = if self.lex.peek() == b'(' { self.variadic_start()? } else { None };
        let callee = self.callee()?;
        let args = self.arguments()?;

        let target = match callee {
            Callee::Asm { template, constraints, has_effects } => {
                let asm = Asm { template: &unescape_text(template), constraints, has_effects };
                return self.code.inline_asm(&mut self.module, asm, result, &args.values);
            }
            Callee::Pointer(pointer) => self.code.symbol_at(pointer).ok_or(pointer),
            Callee::Entity(index) => {
                let call = Call { result, args: &args.values, flags, align: args.align, last_align: args.last_align };
                if let Some(val) = self.expand_builtin(index, call)? {
                    return Ok(val);
                }
                Ok(self.symbol(index)?)
            }
        };
        if is_fastcc && target.is_err() {
            self.split_coroutines.note_indirect_call(result, args.values.iter().map(|arg| arg.ty));
        }
        let mut operands = SmallVec::<[Value; 8]>::from_iter(target.err());
        let fixed = &args.values[..fixed_count.unwrap_or(usize::MAX).min(args.values.len())];
        fixed.iter().for_each(|arg| operands.extend_from_slice(self.code.leaves(arg)));
        if fixed_count.is_some() {
            operands.push(self.variadic_buffer(&args, fixed.len())?);
        }
        // A tail call would end the life of what the callee has yet to copy.
        let is_tail = must_be_tail && args.copies.is_empty() && fixed_count.is_none();
        let (op, imm) = match target {
            Ok(Symbol::Func(func)) => (if is_tail { Op::TailCall } else { Op::Call }, Imm::Func(func)),
            Ok(variable) => bail!("`@{}` is called, but is not a function", self.module.name(variable)),
            Err(_) => (if is_tail { Op::TailCallIndirect } else { Op::CallIndirect }, Imm::None),
        };
        if !is_tail {
            return Ok(self.code.emit_flat(op, result, &operands, imm, Flags::empty()));
        }
        self.code.emit_flat(op, Ty::VOID, &operands, imm, Flags::empty());
        self.continue_unreachably();
        Ok(self.code.undef(result))
    }

    /// Reads a function type's parameters. If it is variadic, says how many come before the dots.
    fn variadic_start(&mut self) -> Result<Option<usize>> {
        self.lex.expect(b'(')?;
        let mut count = 0;
        while self.lex.next_item(b')', count == 0)? {
            if self.lex.eat_word("...") {
                return self.lex.expect(b')').map(|()| Some(count));
            }
            self.ty()?;
            count += 1;
        }
        Ok(None)
    }

    fn callee(&mut self) -> Result<Callee<'a>> {
        if self.lex.peek() == b'@' {
            let index = self.entity()?;
            return Ok(match self.outline.entities[index].kind {
                EntityKind::Alias => Callee::Pointer(self.address_of(index, Ty::PTR)?.first),
                _ => Callee::Entity(index),
            });
        }
        if !self.lex.eat_word("asm") {
            return Ok(Callee::Pointer(self.operand(Ty::PTR)?.first));
        }
        let mut has_effects = false;
        while self.lex.peek().is_ascii_lowercase() {
            has_effects |= self.lex.word() == "sideeffect";
        }
        let template = self.lex.string()?;
        self.lex.expect(b',')?;
        Ok(Callee::Asm { template, constraints: self.lex.string()?, has_effects })
    }

    /// Reads the arguments, and skips the attributes and operand bundles after them.
    fn arguments(&mut self) -> Result<Arguments> {
        let mut args = Arguments { align: 1 << 31, ..Arguments::default() };
        self.lex.expect(b'(')?;
        let mut line = self.lex.line;
        while self.lex.next_item(b')', args.values.is_empty())? {
            let ty = self.value_type()?;
            if ty == Ty::METADATA {
                self.lex.skip_to(b",")?;
                args.values.push(self.code.zero(ty));
            } else {
                let attributes = self.param_attributes()?;
                if let Some(pointee) = attributes.by_value.filter(|&pointee| pointee != Ty::VOID) {
                    args.copies.push((args.values.len(), self.code.layout(pointee, 1, attributes.align)?));
                }
                if ty.is_ptr() {
                    args.last_align = attributes.align.unwrap_or(1);
                    args.align = args.align.min(args.last_align);
                }
                args.values.push(self.operand(ty)?);
            }
            line = self.lex.line;
        }
        self.skip_call_attributes(line)?;
        Ok(args)
    }

    /// Skips what is left of a call on `line`, up to its attachments.
    fn skip_call_attributes(&mut self, line: u32) -> Result<()> {
        loop {
            match self.lex.peek() {
                b'#' if self.lex.peek_at(1).is_ascii_digit() => drop(self.lex.name(b'#')?),
                _ if self.lex.line != line => return Ok(()),
                b'[' => self.lex.skip_group(b']')?,
                b'(' => self.lex.skip_group(b')')?,
                b'"' => drop(self.lex.string()?),
                b'=' => self.lex.advance(1),
                b'a'..=b'z' if !matches!(self.lex.peek_word(), "ret" | "br" | "unreachable" | "call" | "store") => {
                    self.lex.word();
                }
                _ => return Ok(()),
            }
        }
    }

    /// Expands a call to an intrinsic, or to `printf` with a constant format. `None` for any other.
    fn expand_builtin(&mut self, index: usize, call: Call) -> Result<Option<Val>> {
        let entity = &self.outline.entities[index];
        let mut context = Context {
            code: &mut self.code,
            module: &mut self.module,
            variadic_args: self.flow.variadic_args,
            coroutine_handle: &mut self.flow.coroutine_handle,
            suspensions: &mut self.flow.suspensions,
        };
        match (entity.reserved_name(), entity.name, entity.kind) {
            (Some(name), ..) => context.expand(name, call).map(Some),
            (_, Name::Text(name @ ("vprintf" | "printf")), EntityKind::DeclaredFunction) => {
                intrinsics::print(&mut context, name == "vprintf", call)
            }
            _ => Ok(None),
        }
    }

    /// Arguments past the fixed ones go in a buffer, each at its own alignment, as on NVPTX.
    fn variadic_buffer(&mut self, args: &Arguments, fixed_count: usize) -> Result<Value> {
        let slot = self.code.body.slots.push(Layout { size: 0, align: 8 });
        let buffer = self.code.body.slot_addr(Type::PTR, slot);
        for (position, &arg) in args.values.iter().enumerate().skip(fixed_count) {
            let copy = args.copies.binary_search_by_key(&position, |copy| copy.0).ok().map(|i| args.copies[i].1);
            let layout = copy.map_or_else(|| self.code.layout(arg.ty, 1, None), Ok)?;
            let so_far = self.code.body.slots[slot];
            let offset = u64::from(so_far.size).next_multiple_of(layout.align.into());
            self.code.body.slots[slot] =
                self.code.layout(Ty::I8, offset + u64::from(layout.size), Some(so_far.align.max(layout.align)))?;
            let to = self.code.b().ptr_offset(buffer, offset as i64);
            if copy.is_some() {
                let from = self.code.pointer(arg)?;
                self.code.b().copy_bytes(to, from, layout);
            } else {
                self.code.store(arg, Access::plain(to, layout.align))?;
            }
        }
        Ok(buffer)
    }
}
