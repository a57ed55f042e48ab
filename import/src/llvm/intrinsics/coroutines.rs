//! `llvm.coro.*`. A function has at most one coroutine, so the IR needs none of LLVM's tokens.

use super::{Call, Context, Expansion};
use crate::llvm::code::Val;
use crate::llvm::error::{Result, bail};
use crate::llvm::types::Ty;
use warpline_ir::{Flags, Imm, Op, Symbol, Type, Value};

/// What LLVM takes an allocator to promise when `llvm.coro.id` says 0.
const DEFAULT_ALIGNMENT: u32 = 16;

/// What a function has of a coroutine that is not yet split.
#[derive(Default)]
pub struct Coroutine {
    pub has_id: bool,
    /// What `llvm.coro.begin` gave.
    pub handle: Option<Value>,
    /// Each `coro_suspend`.
    pub suspensions: Vec<Value>,
}

impl Context<'_> {
    pub(super) fn coroutine(&mut self, name: &str, call: Call) -> Expansion {
        let Call { result, args, .. } = call;
        let no_flags = Flags::empty();
        let val = match (name, args) {
            // LLVM lists the pieces here once it has split a coroutine. Its frame then stays where it is allocated.
            ("id", &[_, _, _, pieces]) if self.code.as_const(pieces).is_none() => {
                self.split_coroutines.note_frames();
                Val::new(Ty::TOKEN, self.code.body.int(Type::I1, 1))
            }
            ("alloc", &[id]) if self.is_split(id) => self.code.int_const(Ty::I1, 1),
            ("begin" | "free", &[id, frame]) if self.is_split(id) => frame,
            ("subfn.addr", &[_, index]) => {
                let destroys = self.immediate(index)? != 0;
                Val::new(Ty::PTR, self.code.body.func_addr(self.split_coroutines.continuation(self.module, destroys)))
            }
            ("id", &[align, promise, ..]) => {
                self.coroutine.has_id = true;
                let align = Some(self.immediate(align)? as u32).filter(|&align| align != 0);
                self.op(Op::CoroId, Ty::VOID, &[promise], Imm::Index(align.unwrap_or(DEFAULT_ALIGNMENT)), no_flags)?;
                self.code.zero(Ty::TOKEN)
            }
            ("alloc", [_]) => return self.plain(Op::CoroAlloc, Ty::I1, &[]),
            ("size" | "align", []) => {
                let op = if name == "size" { Op::CoroSize } else { Op::CoroAlign };
                let bytes = self.code.emit_flat(op, Ty::I64, &[], Imm::None, no_flags);
                self.code.resize(bytes, result, false)?
            }
            ("begin", &[_, memory]) => {
                let handle = self.plain(Op::CoroBegin, Ty::PTR, &[memory])?;
                self.coroutine.handle = handle.map(|handle| handle.first);
                return Ok(handle);
            }
            ("frame", []) => match self.coroutine.handle {
                Some(handle) => Val::new(Ty::PTR, handle),
                None => bail!("`llvm.coro.frame` comes before `llvm.coro.begin`"),
            },
            ("save", [_]) => Val::new(Ty::TOKEN, self.code.emit(Op::CoroSave, Type::VOID, &[], Imm::None, no_flags)),
            ("suspend", &[save, is_final]) => self.suspend(save, is_final)?,
            ("free", &[_, handle]) => return self.plain(Op::CoroFree, Ty::PTR, &[handle]),
            ("end", [_, unwinds, ..]) => {
                if self.immediate(*unwinds)? == 0 {
                    self.plain(Op::CoroEnd, Ty::VOID, &[])?;
                }
                self.code.zero(result)
            }
            ("is_in_ramp", []) => return self.plain(Op::CoroInRamp, Ty::I1, args),
            ("resume", [_]) => return self.plain(Op::CoroResume, Ty::VOID, args),
            ("destroy", [_]) => return self.plain(Op::CoroDestroy, Ty::VOID, args),
            ("done", [_]) => return self.plain(Op::CoroDone, Ty::I1, args),
            ("noop", []) => return self.plain(Op::CoroNoop, Ty::PTR, args),
            ("promise", &[pointer, align, from_promise]) => {
                let op = if self.immediate(from_promise)? == 0 { Op::CoroPromise } else { Op::CoroFromPromise };
                return self.op(op, Ty::PTR, &[pointer], Imm::Index(self.immediate(align)? as u32), no_flags);
            }
            ("await.suspend.void", [_, _, _]) => return self.await_suspend(Op::AwaitVoid, Ty::VOID, args),
            ("await.suspend.bool", [_, _, _]) => return self.await_suspend(Op::AwaitBool, Ty::I1, args),
            ("await.suspend.handle", [_, _, _]) => return self.await_suspend(Op::AwaitHandle, Ty::VOID, args),
            _ => return Ok(None),
        };
        Ok(Some(val))
    }

    /// Whether a token is the `llvm.coro.id` of a coroutine that LLVM has split. Only such a token is a constant.
    fn is_split(&self, id: Val) -> bool {
        id.ty == Ty::TOKEN && id.first.some().is_some_and(|token| self.code.body.as_const(token).is_some())
    }

    fn await_suspend(&mut self, op: Op, result: Ty, args: &[Val]) -> Expansion {
        let Some(Symbol::Func(wrapper)) = self.code.symbol_at(self.code.pointer(args[2])?) else {
            bail!("the last argument of `llvm.coro.await.suspend` must name a function");
        };
        self.op(op, result, &args[..2], Imm::Func(wrapper), Flags::empty())
    }

    /// Ends the block, and goes on in one whose parameter is LLVM's code for how it was reached.
    fn suspend(&mut self, save: Val, is_final: Val) -> Result<Val> {
        let flags = if self.immediate(is_final)? == 0 { Flags::empty() } else { Flags::FINAL };
        let code = &mut *self.code;
        code.expect_type(save.ty, Ty::TOKEN)?;
        // A token has no leaves, but that of `llvm.coro.save` names its instruction, and `none` names nothing.
        if save.first.some().is_none() {
            code.emit(Op::CoroSave, Type::VOID, &[], Imm::None, Flags::empty());
        }
        let suspension = code.emit(Op::CoroSuspend, Type::VOID, &[], Imm::None, flags);
        self.coroutine.suspensions.push(suspension);
        code.block = code.body.add_block();
        for outcome in [0, 1, -1] {
            let outcome = code.body.int(Type::I8, outcome);
            code.body.add_edge(suspension, code.block, &[outcome], 0);
        }
        Ok(Val::new(Ty::I8, code.body.add_param(code.block, Type::I8)))
    }
}
