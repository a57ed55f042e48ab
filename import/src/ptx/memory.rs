//! Loads, stores, atomics and fences.

use super::moves::{pack, unpack};
use super::registers::scalar_type;
use super::statements::Reader;
use super::syntax::Operand;
use warpline_ir::wide::Limbs;
use warpline_ir::{AtomicOp, Flags, Imm, Mem, MemScope, Op, Order, Space, Type, Value};

/// In a file, the address of a parameter is a generic one.
pub fn state_space(modifier: &str, is_inline: bool) -> Option<Space> {
    Some(match modifier {
        "param" | "param::entry" | "param::func" if !is_inline => Space::Generic,
        "global" => Space::Global,
        "shared" | "shared::cta" => Space::Shared,
        "shared::cluster" => Space::Cluster,
        "const" => Space::Constant,
        "local" => Space::Private,
        _ => return None,
    })
}

/// The IR has no cluster scope, so that is the next wider one.
fn scope(modifier: &str) -> Option<MemScope> {
    Some(match modifier {
        "cta" => MemScope::Workgroup,
        "cluster" | "gpu" | "gl" => MemScope::Device,
        "sys" => MemScope::System,
        _ => return None,
    })
}

/// A plain `fence` or `membar`.
pub fn fence(opcode: &str, modifiers: &str) -> Option<Mem> {
    let (order, level) = match (opcode, modifiers.split_once('.')) {
        ("membar", None) => (Order::SeqCst, modifiers),
        ("fence", None) => (Order::AcqRel, modifiers),
        // libcu++ writes the scope first.
        ("fence", Some(("sc", level) | (level, "sc"))) => (Order::SeqCst, level),
        ("fence", Some(("acq_rel" | "acquire" | "release", level) | (level, "acq_rel" | "acquire" | "release"))) => {
            (Order::AcqRel, level)
        }
        _ => return None,
    };
    Some(Mem::aligned(1).with_order(order, scope(level)?))
}

/// What the mnemonic of `ld`, `st`, `atom` or `red` says.
#[derive(Clone, Copy)]
pub struct Access {
    op: Op,
    /// Whether its first operand is a destination.
    has_result: bool,
    space: Space,
    /// The type of each operand.
    ty: Type,
    is_signed: bool,
    /// For atomics on packed halves, their type.
    halves: Option<Type>,
    lanes: u32,
    /// `Some` for an atomic access.
    order: Option<Order>,
    scope: MemScope,
    combine: AtomicOp,
    flags: Flags,
    /// Whether it says something that changes no result, and that the IR cannot say.
    has_hint: bool,
    /// Whether its last operand is a cache policy.
    has_policy: bool,
}

impl Access {
    pub fn new(opcode: &str, modifiers: &str, is_inline: bool) -> Option<Self> {
        let is_atomic = matches!(opcode, "atom" | "red");
        let (modifiers, type_name) = modifiers.rsplit_once('.').unwrap_or(("", modifiers));
        let (ty, is_signed) = scalar_type(type_name).filter(|&(ty, _)| ty != Type::I1)?;
        let mut access = Self {
            op: if is_atomic {
                Op::AtomicRmw
            } else if opcode == "st" {
                Op::Store
            } else {
                Op::Load
            },
            has_result: !matches!(opcode, "st" | "red"),
            space: Space::Generic,
            ty,
            is_signed,
            halves: type_name.strip_suffix("x2").and_then(Type::from_name).filter(|_| is_atomic),
            lanes: 1,
            order: is_atomic.then_some(Order::Relaxed),
            scope: MemScope::Device,
            combine: AtomicOp::Exchange,
            flags: if opcode == "ldu" { Flags::INVARIANT } else { Flags::empty() },
            has_hint: false,
            has_policy: false,
        };
        modifiers.split('.').filter(|part| !part.is_empty()).try_for_each(|part| access.modify(part, is_inline))?;
        access.op = match (access.op, access.order) {
            (Op::Load, Some(Order::Relaxed | Order::Acquire)) => Op::AtomicLoad,
            (Op::Store, Some(Order::Relaxed | Order::Release)) => Op::AtomicStore,
            (Op::Load | Op::Store, Some(_)) => return None,
            (op, _) => op,
        };
        (access.space != Space::Constant || access.op == Op::Load).then_some(access)
    }

    fn modify(&mut self, modifier: &str, is_inline: bool) -> Option<()> {
        let (is_float, is_rmw) = (self.ty.is_float() || self.halves.is_some(), self.op == Op::AtomicRmw);
        match modifier {
            _ if let Some(space) = state_space(modifier, is_inline) => self.space = space,
            _ if let Some(order) = Order::from_name(modifier) => self.order = Some(order),
            _ if let Some(scope) = scope(modifier) => {
                (self.scope, self.has_hint) = (scope, self.has_hint || modifier == "cluster")
            }
            "v2" | "v4" | "v8" => self.lanes = modifier[1..].parse().ok()?,
            "weak" | "noftz" => {}
            "mmio" => self.has_hint = true,
            "nc" if self.op == Op::Load => self.flags |= Flags::INVARIANT,
            "volatile" if !is_rmw => self.flags |= Flags::VOLATILE,
            // These go past the nearest cache, so code counts on them to see other threads' writes.
            "cg" | "cv" | "wt" if !is_rmw => (self.flags, self.has_hint) = (self.flags | Flags::VOLATILE, true),
            "L2::cache_hint" => (self.has_hint, self.has_policy) = (true, true),
            "ca" | "cs" | "lu" | "wb" => self.has_hint = true,
            _ if modifier.starts_with("L1::") || modifier.starts_with("L2::") => self.has_hint = true,
            _ if !is_rmw => return None,
            "exch" => self.combine = AtomicOp::Exchange,
            "add" if is_float => self.combine = AtomicOp::FAdd,
            "min" if is_float => self.combine = AtomicOp::FMin,
            "max" if is_float => self.combine = AtomicOp::FMax,
            _ if is_float => return None,
            "cas" => self.op = Op::AtomicCas,
            "min" => self.combine = if self.is_signed { AtomicOp::SMin } else { AtomicOp::UMin },
            "max" => self.combine = if self.is_signed { AtomicOp::SMax } else { AtomicOp::UMax },
            "add" | "and" | "or" | "xor" | "inc" | "dec" => self.combine = AtomicOp::from_name(modifier)?,
            _ => return None,
        }
        Some(())
    }
}

fn lanes<'o, 'a>(operand: &'o Operand<'a>, count: u32) -> Option<&'o [Operand<'a>]> {
    let lanes = if let Operand::Vector(lanes) = operand { lanes } else { std::slice::from_ref(operand) };
    (lanes.len() == count as usize).then_some(lanes)
}

impl<'a> Reader<'a> {
    pub fn fence(&mut self, modifiers: &str, mem: Mem) -> Option<()> {
        if modifiers.contains("cluster") {
            self.lossy()?;
        }
        self.start_effect()?;
        self.b.op(Op::Fence, Type::VOID, &[], Imm::Mem(mem));
        Some(())
    }

    pub fn access(&mut self, mut access: Access, mut operands: &[Operand<'a>]) -> Option<()> {
        let is_ordered = access.order.is_some() || access.flags.contains(Flags::VOLATILE);
        let is_short = access.order.is_some() && access.ty.bits() < 32;
        let is_lossy = access.has_hint || access.halves.is_some() || is_short || (is_ordered && access.lanes > 1);
        // A file's local and constant addresses are not the hardware's, so no access to them can stay as it is.
        if is_lossy && (self.is_inline() || !matches!(access.space, Space::Private | Space::Constant)) {
            self.lossy()?;
        }
        if access.flags.contains(Flags::INVARIANT) {
            access.flags = Flags::INVARIANT;
        }
        if access.has_policy {
            operands.split_off_last()?;
        }
        let destinations = if access.has_result { lanes(operands.split_off_first()?, access.lanes)? } else { &[] };
        let [Operand::Address(address), sources @ ..] = operands else { return None };
        let ([address], true) = (&address[..], sources.len() + 1 == access.op.shape().arity()?) else { return None };
        self.start_effect()?;
        let pointer = self.value(address, Type::ptr(access.space))?;
        let mut values = Vec::new();
        for source in sources {
            values.push(
                lanes(source, access.lanes)?
                    .iter()
                    .map(|lane| self.value(lane, access.ty))
                    .collect::<Option<Limbs>>()?,
            );
        }

        let pins = |reader: &mut Self| {
            if reader.clobbers_memory && !is_ordered {
                reader.b.op(
                    Op::Fence,
                    Type::VOID,
                    &[],
                    Imm::Mem(Mem::aligned(1).with_order(Order::Relaxed, MemScope::Subgroup)),
                );
            }
        };
        pins(self);
        let results = match access.op {
            Op::AtomicLoad | Op::AtomicStore if access.lanes > 1 => {
                self.in_one_word(access, pointer, values.first())?
            }
            _ => (0..access.lanes as usize)
                .map(|lane| self.lane(access, pointer, lane, values.iter().map(|lanes| lanes[lane]).collect()))
                .collect(),
        };
        pins(self);
        destinations
            .iter()
            .zip(results)
            .try_for_each(|(destination, result)| self.set(destination, result, access.is_signed))
    }

    /// One instruction, `offset` bytes into the whole access.
    fn emit(&mut self, access: Access, ty: Type, offset: u32, operands: &[Value]) -> Value {
        let mem = Mem::aligned(access.ty.bytes() * access.lanes).advanced(offset as i32).with_op(access.combine);
        let mem = access.order.map_or(mem, |order| mem.with_order(order, access.scope));
        let result = if matches!(access.op, Op::Store | Op::AtomicStore) { Type::VOID } else { ty };
        let value = self.b.op(access.op, result, operands, Imm::Mem(mem));
        self.b.flag(value, access.flags)
    }

    /// The lanes of a vector are accessed apart, and the back ends join them again.
    fn lane(&mut self, access: Access, pointer: Value, lane: usize, mut operands: Limbs) -> Value {
        let offset = lane as u32 * access.ty.bytes();
        let Some(half) = access.halves else {
            operands.insert(0, pointer);
            return self.emit(access, access.ty, offset, &operands);
        };
        let halves = unpack(&mut self.b, operands[0], half);
        let old = [0, 1].map(|i| self.emit(access, half, offset + 2 * i as u32, &[pointer, halves[i]]));
        pack(&mut self.b, Type::I32, &old)
    }

    /// An ordered vector, whose lanes code counts on seeing together, as one integer.
    fn in_one_word(&mut self, access: Access, pointer: Value, stored: Option<&Limbs>) -> Option<Limbs> {
        let word = Type::int(access.ty.bits() * access.lanes)?;
        let Some(stored) = stored else {
            let whole = self.emit(access, word, 0, &[pointer]);
            return Some(unpack(&mut self.b, whole, access.ty));
        };
        let whole = pack(&mut self.b, word, stored);
        self.emit(access, word, 0, &[pointer, whole]);
        Some(Limbs::new())
    }
}
