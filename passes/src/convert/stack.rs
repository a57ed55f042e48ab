//! The memory of `stack_alloc` becomes one slot of each kernel that needs it. PTX has an `alloca` of its own, but
//! running out of that is undefined.

use super::threading;
use crate::escape::{Summaries, summarize};
use crate::opt::{self, OptLevel};
use crate::runner::{FunctionUnit, Runner};
use crate::stack_allocs::{assign_slots, has_stack_ops, is_stack_op};
use warpline_ir::analysis::CallGraph;
use warpline_ir::scratch::Bump;
use warpline_ir::{
    Body, Builder, Diagnostics, FuncId, Function, Imm, IntCond, Linkage, Mem, Module, Op, Str, Type, Value,
};

/// CUDA's limit on local memory.
const MAX_BYTES: u32 = 512 << 10;

/// Whether the module has a `stack_alloc`, `stack_save` or `stack_restore`.
pub fn uses_stack(module: &Module) -> bool {
    module.functions().values().any(|function| has_stack_ops(&function.body))
}

/// Gives a slot to each `stack_alloc` that can have one.
pub fn assign_stack_slots(module: &mut Module, level: OptLevel) -> Result<(), Diagnostics> {
    let (graph_memory, mut scratch, mut summaries) = (Bump::new(), Bump::new(), Summaries::new());
    for &func in CallGraph::new(module, &graph_memory).callees_first() {
        scratch.reset();
        if has_stack_ops(&module[func].body) {
            module.with_body(func, |module, body| {
                assign_slots(body, &summaries, &scratch);
                opt::optimize_body(FunctionUnit { module, func, body }, level, &mut Runner::default())
            })?;
        }
        if !module[func].body.is_empty() {
            summaries[func] = summarize(module, func, &summaries, &scratch);
        }
    }
    Ok(())
}

/// Removes every `stack_alloc`, `stack_save` and `stack_restore`. Coroutines must have been split.
pub fn convert_stack(module: &mut Module, stack_bytes: u32, level: OptLevel) -> Result<(), Diagnostics> {
    let bytes = stack_bytes.min(MAX_BYTES);
    let users = Vec::from_iter(module.function_ids().filter(|&func| has_stack_ops(&module[func].body)));
    if users.is_empty() {
        return Ok(());
    }
    let alignments = users.iter().map(|&func| &module[func].body).flat_map(|body| {
        body.placed().filter(|&value| body[value].op == Op::StackAlloc).map(|alloc| body[alloc].number())
    });
    let overflow = format!("stack overflow: no room for %llu more bytes in a stack of {bytes}; raise `stack_bytes`");
    let stack = Stack { bytes, align: alignments.fold(4, u32::max), overflow: module.intern(&overflow) };

    let (name, arities) =
        (module.intern("stack"), Vec::from_iter(module.functions().values().map(|it| it.params.len())));
    let new_stack = |kernel: &mut Function| {
        let start = kernel.body.first(kernel.body.entry()).unwrap_or_default();
        stack.create(&mut Builder::before(&mut kernel.body, start))
    };
    for (func, base) in threading::hand_down(module, users.into_iter(), name, new_stack) {
        module.with_body(func, |module, body| {
            stack.lower(body, base);
            opt::optimize_body(FunctionUnit { module, func, body }, level, &mut Runner::default())
        })?;
    }
    for (func, arity) in module.function_ids().zip(arities) {
        if module[func].params.len() != arity && matches!(module[func].linkage, Linkage::External | Linkage::Weak) {
            stack.export_without_parameter(module, func);
        }
    }
    Ok(())
}

/// A thread's stack. It grows upward, and the word after it says how many bytes are taken.
#[derive(Clone, Copy)]
struct Stack {
    bytes: u32,
    align: u32,
    overflow: Str,
}

impl Stack {
    fn top(self) -> Mem {
        Mem::aligned(4).advanced(self.bytes.next_multiple_of(4) as i32)
    }

    fn create(self, b: &mut Builder) -> Value {
        let (base, empty) = (b.slot(self.top().offset as u32 + 4, self.align), b.int(Type::I32, 0));
        b.store_with(base, empty, self.top());
        base
    }

    fn lower(self, body: &mut Body, base: Value) {
        let sites = body.blocks().flat_map(|block| body.insts(block)).filter(|&value| is_stack_op(body[value].op));
        // Splitting blocks from the end moves each instruction once.
        for site in Vec::from_iter(sites).into_iter().rev() {
            let inst = body[site];
            let result = match inst.op {
                Op::StackAlloc => self.allocate(body, base, site),
                Op::StackSave => Builder::before(body, site).load_with(Type::I32, base, self.top()),
                _ => Builder::before(body, site).store_with(base, inst.args[0], self.top()),
            };
            body.replace(site, result);
        }
    }

    fn allocate(self, body: &mut Body, base: Value, site: Value) -> Value {
        let (bytes, align) = (body[site].args[0], i64::from(body[site].number()));
        let (block, loc) = (body.block_of(site).unwrap_or_default(), body.loc(site));
        let (fits, overflows) = (body.split_block(site), body.add_block());
        let mut b = Builder::at_end(body, block);
        b.loc = loc;
        let top = b.load_with(Type::I32, base, self.top());
        let padded = b.add(top, align - 1);
        let start = b.and(padded, -align);
        let bounded = b.binary(Op::UMin, bytes, i64::from(self.bytes) + 1);
        let size = b.convert(Op::Trunc, Type::I32, bounded);
        let end = b.add(start, size);
        let has_room = b.icmp(IntCond::Ule, end, i64::from(self.bytes));
        b.branch(has_room, fits, overflows);
        b.switch_to(overflows);
        b.trap(self.overflow, &[bytes]);

        let mut b = Builder::before(body, site);
        b.store_with(base, end, self.top());
        b.ptr_add(base, start, 1)
    }

    /// Other modules have no stack to pass, so the function's name goes to one that starts its own.
    fn export_without_parameter(self, module: &mut Module, func: FuncId) {
        let name = module[func].name();
        let inner = module.unused_name(&format!("{}.with_stack", module.name(func)));
        module.rename(func.into(), inner);
        let mut outer = module[func].clone().with_name(name);
        module[func].linkage = Linkage::Internal;
        outer.params.pop();
        outer.body = Body::default();
        let (arity, results) = (outer.params.len(), outer.results.clone());
        let mut b = Builder::define(&mut outer);
        let mut args = Vec::from_iter((0..arity).map(|position| b.arg(position)));
        args.push(self.create(&mut b));
        let call = b.op_with_results(Op::Call, &results, &args, Imm::Func(func));
        let returned = Vec::from_iter(b.results(call));
        b.ret(&returned);
        module.add_function(outer);
    }
}
