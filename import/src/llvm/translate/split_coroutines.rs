//! Finds the code for coroutines that LLVM has already split.
//!
//! Their frames hold pointers to `fastcc void (ptr)` functions. LLVM gives that convention to no other function whose
//! address is taken, so it tells them from a program's own callbacks.

use crate::llvm::types::Ty;
use warpline_ir::{Builder, Dispatch, FuncId, Function, Imm, Inline, Linkage, Mem, Module, Op, Type};

#[derive(Default)]
pub struct SplitCoroutines {
    /// The function whose body is being read.
    current: FuncId,
    /// The functions that a frame could point to, in order.
    candidates: Vec<FuncId>,
    address_taken: Vec<FuncId>,
    /// The functions that call through a frame.
    callers: Vec<FuncId>,
    /// Whether some function makes such a frame, and still has its `llvm.coro.id`.
    has_frames: bool,
    /// What `llvm.coro.subfn.addr` gives, to resume a coroutine and to destroy one.
    continuations: [Option<FuncId>; 2],
}

fn takes_only_a_frame(result: Ty, params: impl Iterator<Item = Ty>) -> bool {
    result == Ty::VOID && params.eq([Ty::PTR])
}

impl SplitCoroutines {
    pub fn enter(&mut self, func: FuncId, is_fastcc: bool, result: Ty, params: impl Iterator<Item = Ty>) {
        self.current = func;
        self.candidates.extend((is_fastcc && takes_only_a_frame(result, params)).then_some(func));
    }

    /// Notes a `fastcc` call through a pointer.
    pub fn note_indirect_call(&mut self, result: Ty, args: impl Iterator<Item = Ty>) {
        self.callers.extend(takes_only_a_frame(result, args).then_some(self.current));
    }

    pub fn note_address(&mut self, func: FuncId) {
        self.address_taken.push(func);
    }

    pub fn note_frames(&mut self) {
        self.has_frames = true;
    }

    /// A function that resumes or destroys the coroutine that it is given. Its body depends on the whole module.
    pub fn continuation(&mut self, module: &mut Module, destroys: bool) -> FuncId {
        *self.continuations[usize::from(destroys)].get_or_insert_with(|| {
            let name = module.unused_name(if destroys { "llvm.coro.destroy" } else { "llvm.coro.resume" });
            let mut function = Function::new(name, Linkage::Internal, &[Type::PTR], &[]);
            function.inline = Inline::Always;
            module.add_function(function)
        })
    }

    /// Gives each function that was found its attribute, and each continuation its body.
    pub fn finish(mut self, module: &mut Module) {
        for (func, (op, offset)) in self.continuations.into_iter().zip([(Op::CoroResume, 0), (Op::CoroDestroy, 8)]) {
            let Some(func) = func else { continue };
            let mut b = Builder::define(&mut module[func]);
            let frame = b.params(b.entry())[0];
            if self.has_frames {
                let piece = b.load_with(Type::PTR, frame, Mem::aligned(8).with_offset(offset));
                b.op(Op::CallIndirect, Type::VOID, &[piece, frame], Imm::None);
                self.callers.push(func);
            } else {
                b.op(op, Type::VOID, &[frame], Imm::None);
            }
            b.ret(&[]);
        }
        let pieces = self.address_taken.into_iter().filter(|func| self.candidates.binary_search(func).is_ok());
        pieces.chain(self.callers).for_each(|func| module[func].dispatch = Some(Dispatch::LlvmFrames));
    }
}
