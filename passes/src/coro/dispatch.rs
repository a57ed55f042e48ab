//! Resumes and destroys through a handle of unknown origin: a switch on the frame's state, then a tail call.

use super::Coroutines;
use super::header::{AWAITING, DONE, FIELD, STATE, load_allocation};
use warpline_ir::{Body, Builder, Dispatch, FuncId, Function, Imm, Linkage, Module, Op, Type};

/// The two functions `(handle)` that stand for `coro_resume` and `coro_destroy`.
#[derive(Clone, Copy)]
pub(super) struct Dispatchers {
    pub resume: FuncId,
    pub destroy: FuncId,
}

impl Dispatchers {
    /// They are defined last, when it is known which coroutines can reach them.
    pub fn declare(module: &mut Module) -> Self {
        let [resume, destroy] = ["resume", "destroy"].map(|verb| {
            let name = module.unused_name(&format!("warpline.coro.{verb}"));
            module.add_function(Function::new(name, Linkage::Declaration, &[Type::PTR], &[]))
        });
        Self { resume, destroy }
    }
}

impl Coroutines {
    /// Turns each `coro_resume` and `coro_destroy` that is left into a call.
    pub fn call_dispatchers(&self, body: &mut Body) {
        for value in body.values() {
            let callee = match body[value].op {
                Op::CoroResume if body.is_placed(value) => self.dispatchers.resume,
                Op::CoroDestroy if body.is_placed(value) => self.dispatchers.destroy,
                _ => continue,
            };
            let handle = body[value].args[0];
            Builder::before(body, value).call(callee, &[handle], &[]);
            body.remove(value);
        }
    }

    /// Each dispatcher, with the functions that it calls for the coroutines at these positions.
    pub fn dispatch_targets(&self, dispatched: &[u32]) -> [(FuncId, Vec<FuncId>); 2] {
        let coroutines = dispatched.iter().map(|&number| &self.split[number as usize]);
        [
            (self.dispatchers.resume, coroutines.clone().map(|coroutine| coroutine.resume).collect()),
            (self.dispatchers.destroy, coroutines.map(|coroutine| coroutine.destroy).collect()),
        ]
    }

    /// Defines the dispatchers for the coroutines at these positions.
    pub fn define_dispatchers(&self, module: &mut Module, dispatched: &[u32]) {
        for (dispatcher, targets) in self.dispatch_targets(dispatched) {
            (module[dispatcher].linkage, module[dispatcher].dispatch) = (Linkage::Internal, Some(Dispatch::States));
            let mut b = Builder::define(&mut module[dispatcher]);
            let handle = b.arg(0);
            let state = b.load_with(FIELD, handle, STATE);
            let memory = load_allocation(&mut b, handle);
            // The state of the no-op handle is no coroutine's.
            let nothing = b.add_block();
            let switch = b.switch(state, nothing, &[]);
            for (&number, target) in dispatched.iter().zip(targets) {
                let block = b.add_block();
                for &state in &self.split[number as usize].states {
                    b.add_edge(switch, block, &[], state.into());
                }
                b.switch_to(block);
                b.op(Op::TailCall, Type::VOID, &[handle, memory], Imm::Func(target));
            }
            if let Some(message) = self.broken_promise {
                let broken = b.add_block();
                for state in [AWAITING, AWAITING | DONE] {
                    b.add_edge(switch, broken, &[], state.into());
                }
                b.switch_to(broken);
                b.trap(message, &[]);
            }
            b.switch_to(nothing);
            b.ret(&[]);
        }
    }
}
