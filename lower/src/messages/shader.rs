//! Traps and prints in a shader: records in globals, which end up in the state binding.

use super::record::{Catalog, Record, add_zeroed, check_name_is_free, continue_if, trap_bytes};
use super::{PRINT_GLOBAL, TRAP_GLOBAL};
use crate::TargetOptions;
use crate::common::for_each_from_last;
use crate::reflection::MessageInfo;
use warpline_ir::{
    AtomicOp, Block, Body, Builder, Diagnostics, FuncId, GlobalId, Imm, IntCond, Linkage, Mem, Module, Op, Space, Type,
    Value,
};

const POINTER: Type = Type::ptr(Space::Global);

/// Lowers the messages of a module's kernels, one flattened kernel at a time.
pub struct ShaderMessages {
    catalog: Catalog,
    print_words: u32,
    print: Option<GlobalId>,
    trap: Option<GlobalId>,
}

impl ShaderMessages {
    pub fn new(module: &Module, options: &TargetOptions) -> Result<Self, Diagnostics> {
        [TRAP_GLOBAL, PRINT_GLOBAL].into_iter().try_for_each(|name| check_name_is_free(module, name))?;
        let catalog = Catalog::new(options.demotes_f64());
        Ok(Self { catalog, print_words: options.print_bytes / 4, print: None, trap: None })
    }

    /// The reflection's list of messages.
    pub fn finish(self) -> Vec<MessageInfo> {
        self.catalog.finish()
    }

    /// Makes each `print` reserve room with one atomic, and write its record there.
    pub fn lower_prints(&mut self, module: &mut Module, func: FuncId, body: &mut Body) {
        let room = self.print_words;
        let size = 4 * (u64::from(room) + 1);
        for_each_from_last(
            body,
            |inst| inst.op == Op::Print,
            |body, print| {
                let global =
                    *self.print.get_or_insert_with(|| add_zeroed(module, PRINT_GLOBAL, Linkage::Internal, size, 4));
                let record = self.catalog.enter(module, func, body, print);
                let (mut b, rest) = Builder::split_before(body, print);
                let (measured, counter) = (record.measure(&mut b, 4 * room), b.global_addr(POINTER, global));
                let start = b.atomic_rmw(AtomicOp::Add, counter, measured.words);
                let end = b.add(start, measured.words);
                let furthest = b.binary(Op::UMax, start, end);
                let fits = b.icmp(IntCond::Ule, furthest, i64::from(room));
                continue_if(&mut b, fits, rest);
                let position = b.add(start, 1);
                let to = b.ptr_add(counter, position, 4);
                measured.write(&mut b, to);
                b.jump(rest, &[]);
                body.remove(print);
            },
        );
    }

    /// Makes each `trap` jump to an empty block, for [`Traps::describe_and_return`] to fill.
    pub fn gather_traps(&mut self, module: &mut Module, func: FuncId, body: &mut Body) -> Result<Traps, Diagnostics> {
        let global = *self.trap.get_or_insert_with(|| add_zeroed(module, TRAP_GLOBAL, Linkage::Internal, 4, 4));
        let handlers = self.catalog.gather_traps(module, func, body)?;
        let sizes = handlers.iter().map(|(_, record)| trap_bytes(&record.fields));
        module[global].size = sizes.fold(module[global].size, u64::max);
        Ok(Traps { status: body.global_addr(POINTER, global), handlers })
    }
}

/// The traps of one kernel.
pub struct Traps {
    status: Value,
    handlers: Vec<(Block, Record)>,
}

impl Traps {
    /// The blocks that traps jump to.
    pub fn handlers(&self) -> impl Iterator<Item = Block> {
        self.handlers.iter().map(|&(block, _)| block)
    }

    /// Marks the launch as failed, and yields whether this thread is the first to do so.
    pub fn claim(&self, b: &mut Builder) -> Value {
        let one = b.int(Type::I32, 1);
        let earlier = b.atomic_rmw(AtomicOp::Exchange, self.status, one);
        b.icmp(IntCond::Eq, earlier, 0)
    }

    /// Whether some thread has marked the launch as failed.
    pub fn has_failed(&self, b: &mut Builder) -> Value {
        let status = b.op(Op::AtomicLoad, Type::I32, &[self.status], Imm::Mem(Mem::natural(Type::I32)));
        b.icmp(IntCond::Ne, status, 0)
    }

    /// Fills the handlers: the thread for which `is_first` holds describes its trap, and all return.
    pub fn describe_and_return(&self, body: &mut Body, is_first: impl Fn(&mut Builder) -> Value) {
        for (handler, record) in &self.handlers {
            let mut b = Builder::at_end(body, *handler);
            let (is_first, end) = (is_first(&mut b), b.add_block());
            continue_if(&mut b, is_first, end);
            record.write_as_trap(&mut b, self.status);
            b.jump(end, &[]);
            b.switch_to(end);
            b.ret(&[]);
        }
    }
}
