//! Finds the code for coroutines that LLVM has already split.
//!
//! Their frames hold pointers to `fastcc void (ptr)` functions. LLVM gives that convention to no other function whose
//! address is taken, so it tells them from a program's own callbacks.

use crate::llvm::types::Ty;
use warpline_ir::{Dispatch, FuncId, Module};

#[derive(Default)]
pub struct SplitCoroutines {
    /// The function whose body is being read.
    current: FuncId,
    /// The functions that a frame could point to, in order.
    candidates: Vec<FuncId>,
    address_taken: Vec<FuncId>,
    /// The functions that call through a frame.
    callers: Vec<FuncId>,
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

    /// Gives each function that was found its attribute.
    pub fn mark(self, module: &mut Module) {
        let pieces = self.address_taken.into_iter().filter(|func| self.candidates.binary_search(func).is_ok());
        pieces.chain(self.callers).for_each(|func| module[func].dispatch = Some(Dispatch::LlvmFrames));
    }
}
