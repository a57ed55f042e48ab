//! Calls: to functions, through pointers, to intrinsics and to inline assembly.

use super::{EntityKind, ParamAttributes, Translator};
use crate::llvm::code::{Access, Asm, Code, Val};
use crate::llvm::error::{Result, bail};
use crate::llvm::intrinsics::{self, Call, Context};
use crate::llvm::types::Ty;
use smallvec::SmallVec;
use warpline_ir::{Flags, Imm, Layout, Op, Symbol, Type, Value};

/// All of a call but its callee.
#[derive(Default)]
pub struct CallSite {
    pub flags: Flags,
    pub result: Ty,
    /// How many arguments come before the dots, if the callee is variadic.
    pub fixed_count: Option<usize>,
    pub args: SmallVec<[Val; 8]>,
    must_be_tail: bool,
    is_fastcc: bool,
    pub(super) is_result_signed: bool,
    /// The positions of the arguments that are `signext`.
    pub(super) signed: SmallVec<[usize; 2]>,
    /// The position and layout of each that is `byval`.
    pub(super) copies: SmallVec<[(usize, Layout); 2]>,
    /// The least alignment that is stated for a pointer; 1 for a pointer with none.
    align: u32,
    /// The alignment that is stated for the last pointer.
    last_align: u32,
}

impl CallSite {
    pub fn new(must_be_tail: bool) -> Self {
        Self { must_be_tail, align: 1 << 31, ..Self::default() }
    }

    /// Takes the calling convention, or an attribute of the result.
    #[inline]
    pub fn apply(&mut self, keyword: &str) {
        self.is_fastcc |= keyword == "fastcc";
        self.is_result_signed |= keyword == "signext";
    }

    #[inline]
    pub fn push(&mut self, code: &Code, arg: Val, attributes: ParamAttributes) -> Result<()> {
        if let Some(pointee) = attributes.by_value.filter(|&pointee| pointee != Ty::VOID) {
            self.copies.push((self.args.len(), code.layout(pointee, 1, attributes.align)?));
        }
        if code.types.lanes(arg.ty).0.is_ptr() {
            self.last_align = attributes.align.unwrap_or(1);
            self.align = self.align.min(self.last_align);
        }
        if attributes.is_signed {
            self.signed.push(self.args.len());
        }
        self.args.push(arg);
        Ok(())
    }
}

impl Translator {
    /// Expands a call to an intrinsic, or to `printf` with a constant format. `None` for any other.
    pub fn call_builtin(&mut self, name: &str, kind: EntityKind, site: &CallSite) -> Result<Option<Val>> {
        let CallSite { result, flags, align, last_align, .. } = *site;
        let call = Call { result, args: &site.args, flags, align, last_align };
        let mut context = Context {
            code: &mut self.code,
            module: &mut self.module,
            variadic_args: self.flow.variadic_args,
            coroutine: &mut self.flow.coroutine,
            split_coroutines: &mut self.split_coroutines,
        };
        match (name.strip_prefix("llvm."), name, kind) {
            (Some(rest), ..) => Ok(context.expand(rest, call)?.or_else(|| Some(self.call_unknown(name, site)))),
            (_, "vprintf" | "printf", EntityKind::DeclaredFunction) => {
                intrinsics::print(&mut context, name == "vprintf", call)
            }
            _ => Ok(None),
        }
    }

    /// The `frem` instruction.
    pub fn float_remainder(&mut self, operands: [Val; 2]) -> Result<Val> {
        intrinsics::library_math(&mut self.code, &mut self.module, "fmod", operands)
    }

    pub fn call_symbol(&mut self, symbol: Symbol, site: &CallSite) -> Result<Val> {
        self.call(Ok(symbol), site)
    }

    pub fn call_pointer(&mut self, pointer: Value, site: &CallSite) -> Result<Val> {
        self.call(self.code.symbol_at(pointer).ok_or(pointer), site)
    }

    pub fn call_asm(&mut self, asm: Asm, site: &CallSite) -> Result<Val> {
        self.code.inline_asm(&mut self.module, asm, site.result, &site.args)
    }

    fn call(&mut self, target: std::result::Result<Symbol, Value>, site: &CallSite) -> Result<Val> {
        let CallSite { result, fixed_count, must_be_tail, .. } = *site;
        if site.is_fastcc && target.is_err() {
            self.split_coroutines.note_indirect_call(result, site.args.iter().map(|arg| arg.ty));
        }
        let mut operands = SmallVec::<[Value; 8]>::from_iter(target.err());
        let fixed = &site.args[..fixed_count.unwrap_or(usize::MAX).min(site.args.len())];
        fixed.iter().for_each(|arg| operands.extend_from_slice(self.code.leaves(arg)));
        if fixed_count.is_some() {
            operands.push(self.variadic_buffer(site, fixed.len())?);
        }
        // A tail call would end the life of what the callee has yet to copy.
        let is_tail = must_be_tail && site.copies.is_empty() && fixed_count.is_none();
        let (op, imm) = match target {
            Ok(Symbol::Func(func)) => (if is_tail { Op::TailCall } else { Op::Call }, Imm::Func(func)),
            Ok(variable) => bail!("`@{}` is called, but is not a function", self.module.name(variable)),
            Err(_) => {
                let imm = self.convention(site, fixed.len()).to_imm(&mut self.module);
                (if is_tail { Op::TailCallIndirect } else { Op::CallIndirect }, imm)
            }
        };
        if !is_tail {
            return Ok(self.code.emit_flat(op, result, &operands, imm, Flags::empty()));
        }
        self.code.emit_flat(op, Ty::VOID, &operands, imm, Flags::empty());
        self.continue_unreachably();
        Ok(self.code.undef(result))
    }

    /// Arguments past the fixed ones go in a buffer, each at its own alignment, as on NVPTX.
    fn variadic_buffer(&mut self, site: &CallSite, fixed_count: usize) -> Result<Value> {
        let slot = self.code.body.slots.push(Layout { size: 0, align: 8 });
        let buffer = self.code.body.slot_addr(Type::PTR, slot);
        for (position, &arg) in site.args.iter().enumerate().skip(fixed_count) {
            let copy = site.copies.binary_search_by_key(&position, |copy| copy.0).ok().map(|i| site.copies[i].1);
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
