//! Kernel conversion: what each thread owns is made in its kernel, and handed to the functions that need it.
//!
//! It runs once, when all code is in. A function that arrives late, from a deferred job, a library or a hook, is
//! then no different from any other.

mod private;
mod specialize;
mod stack;
mod threading;
mod writes;

pub use private::convert_private_globals;
pub use specialize::{Constant, Specialization, specialize};
pub use stack::{assign_stack_slots, convert_stack, uses_stack};

use warpline_ir::rewrite::*;
use warpline_ir::{Body, Diagnostic, Diagnostics, FuncId, Function, Layout, Module, Op, Param, Str, Type, Value};

/// The name of the hidden first parameter, as the reflection shows it.
pub const KERNEL_STATE: &str = "kernel_state";

/// Gives each kernel that reaches a `kernel_state` a hidden first parameter, by value, and replaces that opcode.
/// Coroutines must have been split.
pub fn convert_kernel_state(module: &mut Module) -> Result<(), Diagnostics> {
    let first_use = |body: &Body| body.placed().find(|&value| body[value].op == Op::KernelState);
    let users: Vec<_> = module.functions().iter().filter_map(|(id, f)| Some((id, first_use(&f.body)?))).collect();
    if users.is_empty() { Ok(()) } else { pass_kernel_state(module, &users) }
}

/// `users` has each function that reads the state, and one place where it does.
fn pass_kernel_state(module: &mut Module, users: &[(FuncId, Value)]) -> Result<(), Diagnostics> {
    let (func, value) = users[0];
    let Some(layout) = module.kernel_state else {
        let error = Diagnostic::error("the kernel state is used, but no module states its size");
        return Err(module.locate(error, func, &module[func].body, module[func].body.loc(value)).into());
    };
    let name = module.intern(KERNEL_STATE);
    let users = users.iter().map(|&(func, _)| func);
    for (func, state) in threading::hand_down(module, users, name, |kernel| prepend_param(kernel, name, layout)) {
        let body = &mut module[func].body;
        for value in body.values() {
            if body[value].op == Op::KernelState && body.is_placed(value) {
                body.replace(value, state);
            }
        }
        body.resolve_aliases();
    }
    Ok(())
}

fn prepend_param(kernel: &mut Function, name: Str, layout: Layout) -> Value {
    let mut param = Param::new(Type::PTR);
    (param.name, param.by_value) = (name, Some(layout));
    kernel.params.insert(0, param);
    let body = &mut kernel.body;
    let entry = body.entry();
    let old = body.params(entry).to_vec();
    body.retain_params(entry, |_| false);
    let state = body.add_param(entry, Type::PTR);
    for param in old {
        let moved = body.add_param(entry, body.ty(param));
        body.replace(param, moved);
    }
    body.resolve_aliases();
    state
}
