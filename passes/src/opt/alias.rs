//! Alias analysis. Memory is cut into at most 64 areas, so the effect of any piece of code is one word.

use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::{Object, Origins, is_address};
use warpline_ir::intrinsic::Primitive;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, EntityRef, Flags, Function, Imm, Inst, Module, Op, Order, Slot, Space, Traits, Value};

/// A set of areas. Two accesses can only overlap if their sets do.
pub(super) type Areas = u64;

// Objects of one kind share their range of bits by number, which merely loses precision.
/// Global memory that any pointer may reach.
const DEVICE: Areas = 1;
const NOALIAS_ARGUMENTS: Areas = 0xfffe;
const DYNAMIC_SHARED: Areas = 1 << 16;
const STATIC_SHARED: Areas = 0xfffe << 16;
/// Private memory that any pointer may reach.
const ESCAPED_SLOTS: Areas = 1 << 32;
const OWN_SLOTS: Areas = 0xffff_fffe << 32;
const SHARED: Areas = DYNAMIC_SHARED | STATIC_SHARED;
const SEEN_BY_OTHER_THREADS: Areas = DEVICE | NOALIAS_ARGUMENTS | SHARED;

fn one_of(range: Areas, number: usize) -> Areas {
    1 << (range.trailing_zeros() + number as u32 % range.count_ones())
}

fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.op, Op::Barrier | Op::SubgroupBarrier) || matches!(inst.primitive(), Some(Primitive::Barrier { .. }))
}

#[derive(Clone, Copy, Default)]
struct Usage {
    read: bool,
    written: bool,
    /// Pointers of unknown origin may point into it.
    escaped: bool,
}

pub(super) struct Aliases<'a> {
    module: &'a Module,
    function: &'a Function,
    origins: Origins<'a>,
    slots: Table<'a, Slot, Usage>,
    arguments: Table<'a, Value, Usage>,
}

impl<'a> Aliases<'a> {
    pub fn new(module: &'a Module, function: &'a Function, body: &Body, cfg: &Cfg, scratch: &'a Bump) -> Self {
        let origins = Origins::new(module, function, body, cfg, scratch);
        let mut slots = Table::new(body.slots.len(), Usage::default(), scratch);
        let mut arguments = Table::new(0, Usage::default(), scratch);
        let mut note = |pointer: Value, apply: &dyn Fn(&mut Usage, Object)| match origins.of(pointer).object {
            object @ Object::Slot(slot) => apply(&mut slots[slot], object),
            object @ Object::Argument(argument) => apply(&mut arguments[argument], object),
            _ => {}
        };
        for user in body.placed() {
            let op = body[user].op;
            for (position, &used) in body.operands(user).iter().enumerate().filter(|(_, used)| body.ty(**used).is_ptr())
            {
                note(used, &|usage, object| match op {
                    Op::ICmp => {}
                    Op::PtrAdd | Op::SpaceCast | Op::Select => usage.escaped |= origins.of(user).object != object,
                    _ if !is_address(op, position) || body[user].flags.contains(Flags::VOLATILE) => {
                        usage.escaped = true
                    }
                    Op::Load => usage.read = true,
                    Op::MemCopy | Op::MemMove if position == 1 => usage.read = true,
                    Op::Store | Op::MemSet | Op::MemCopy | Op::MemMove => usage.written = true,
                    _ => (usage.read, usage.written) = (true, true),
                });
            }
            for edge in body.edges_of(user) {
                for (&arg, &param) in body.edge_args(edge).iter().zip(body.params(body[edge].to)) {
                    note(arg, &|usage, object| usage.escaped |= origins.of(param).object != object);
                }
            }
        }
        Self { module, function, origins, slots, arguments }
    }

    /// Where a pointer may point; nothing if that memory never changes during a launch.
    pub fn areas(&self, body: &Body, pointer: Value) -> Areas {
        let origin = self.origins.of(pointer);
        match origin.object {
            Object::Slot(slot) => return self.area_of_slot(slot),
            Object::Global(id) => match &self.module[id] {
                global if global.read_only => return 0,
                global if global.is_dynamic_shared() => return DYNAMIC_SHARED,
                global if global.space == Space::Shared => return one_of(STATIC_SHARED, id.index()),
                _ => {}
            },
            Object::Argument(argument) => {
                let (usage, position) = (self.arguments[argument], body[argument].number() as usize);
                let param = &self.function.params[position];
                if !usage.escaped && !usage.written && (param.noalias || param.by_value.is_some()) {
                    return 0;
                }
                if !usage.escaped && param.noalias && origin.space == Space::Global {
                    return one_of(NOALIAS_ARGUMENTS, position);
                }
            }
            _ => {}
        }
        match origin.space {
            Space::Global => DEVICE,
            Space::Shared => SHARED,
            Space::Constant => 0,
            Space::Private => ESCAPED_SLOTS,
            _ => DEVICE | SHARED | ESCAPED_SLOTS,
        }
    }

    fn area_of_slot(&self, slot: Slot) -> Areas {
        if self.slots[slot].escaped { ESCAPED_SLOTS } else { one_of(OWN_SLOTS, slot.index()) }
    }

    /// The areas in which a load after this instruction may see something other than one before it.
    #[inline]
    pub fn changed_by(&self, body: &Body, value: Value) -> Areas {
        let inst = &body[value];
        let own = || self.areas(body, inst.args[0]);
        if let Imm::Slot(slot) = inst.imm {
            return self.area_of_slot(slot);
        }
        match inst.op {
            _ if inst.flags.contains(Flags::VOLATILE) => !OWN_SLOTS,
            _ if !inst.has(Traits::WRITES) || inst.flags.contains(Flags::PURE) => 0,
            Op::Store | Op::MemSet | Op::MemCopy | Op::MemMove => own(),
            Op::AtomicRmw | Op::AtomicStore if inst.mem().order == Order::Relaxed => own(),
            Op::AtomicRmw | Op::AtomicStore | Op::AtomicLoad | Op::AtomicCas => own() | SEEN_BY_OTHER_THREADS,
            Op::BarrierCount | Op::UniformLoad | Op::Fence => SEEN_BY_OTHER_THREADS,
            _ if is_barrier(inst) => SEEN_BY_OTHER_THREADS,
            _ => !OWN_SLOTS,
        }
    }

    /// Whether a pointer is into a slot that nothing reads.
    pub fn is_never_read(&self, pointer: Value) -> bool {
        matches!(self.origins.of(pointer).object, Object::Slot(slot) if !self.slots[slot].read && !self.slots[slot].escaped)
    }

    /// The areas of global memory that no thread of this kernel changes.
    pub fn unchanged_by_kernel(&self, body: &Body) -> Areas {
        if self.function.kernel.is_none() {
            return 0;
        }
        // A barrier only shows what other threads of the same kernel wrote.
        let writers = body.placed().filter(|&value| !is_barrier(&body[value]));
        (DEVICE | NOALIAS_ARGUMENTS) & !writers.fold(0, |areas, value| areas | self.changed_by(body, value))
    }
}
