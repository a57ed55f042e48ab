//! Where each pointer points: into which object, and in which address space.

use warpline_ir::analysis::Cfg;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Function, GlobalId, Imm, Module, Op, Slot, Space, Type, Value};

/// After this many sweeps without agreement, nothing is claimed of pointers that went through a block parameter.
const MAX_SWEEPS: u32 = 12;

/// What a pointer derives from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Object {
    Unknown,
    Slot(Slot),
    Global(GlobalId),
    /// A kernel's argument.
    Argument(Value),
}

/// What is known of one pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Origin {
    pub object: Object,
    /// `Generic` if unknown.
    pub space: Space,
}

impl Origin {
    const UNKNOWN: Origin = Origin { object: Object::Unknown, space: Space::Generic };
    /// An address that the host passed.
    const HOST: Origin = Origin { object: Object::Unknown, space: Space::Global };

    fn meet(self, other: Origin) -> Origin {
        Origin {
            object: if self.object == other.object { self.object } else { Object::Unknown },
            space: if self.space == other.space { self.space } else { Space::Generic },
        }
    }
}

/// The origin of every pointer of a body; `None` for one that is only ever `undef`.
pub(super) struct Origins<'a>(Table<'a, Value, Option<Origin>>);

impl<'a> Origins<'a> {
    pub fn new(module: &Module, function: &Function, body: &Body, cfg: &Cfg, scratch: &'a Bump) -> Self {
        let mut origins = Self(Table::new(body.num_values(), None, scratch));
        for value in body.values().filter(|&value| body.is_floating(value) && body.ty(value).is_ptr()) {
            origins.0[value] = match body[value].imm {
                Imm::Slot(slot) => Some(Origin { object: Object::Slot(slot), space: Space::Private }),
                Imm::Global(global) => Some(Origin { object: Object::Global(global), space: module[global].space }),
                _ => (body[value].op != Op::Undef).then(|| declared(body.ty(value))),
            };
        }
        let mut from_host = Table::new(0, false, scratch);
        for (&value, param) in body.params(body.entry()).iter().zip(&function.params) {
            from_host[value] = function.kernel.is_some();
            origins.0[value] = Some(match (function.kernel, param.by_value, declared(param.ty).space) {
                (Some(_), None, Space::Generic) => Origin { object: Object::Argument(value), space: Space::Global },
                (Some(_), _, space) => Origin { object: Object::Argument(value), space },
                (None, _, space) => Origin { object: Object::Unknown, space },
            });
        }
        if function.params.iter().any(|param| param.by_value.is_some()) {
            forget_changeable_structs(function, body, &mut from_host);
        }

        for sweep in 0.. {
            let mut stale = false;
            for &block in cfg.order() {
                for (position, &param) in body.params(block).iter().enumerate() {
                    if body.ty(param).is_ptr() && block != body.entry() {
                        let args = cfg.incoming(block).iter().map(|&edge| body.edge_args(edge)[position]);
                        let now = if sweep < MAX_SWEEPS { origins.meet(args) } else { Some(declared(body.ty(param))) };
                        stale |= std::mem::replace(&mut origins.0[param], now) != now;
                    }
                }
                for value in body.insts(block) {
                    for result in body.results(value).filter(|&result| body.ty(result).is_ptr()) {
                        origins.0[result] = origins.derive(body, result, &from_host);
                    }
                }
            }
            if !stale {
                break;
            }
        }
        origins
    }

    fn meet(&self, pointers: impl Iterator<Item = Value>) -> Option<Origin> {
        pointers.filter_map(|pointer| self.0[pointer]).reduce(Origin::meet)
    }

    fn derive(&self, body: &Body, pointer: Value, from_host: &Table<Value, bool>) -> Option<Origin> {
        let inst = &body[pointer];
        let is_host_word = |word: Value| match body[word].op {
            // Of a kernel's pointers, only one to a by-value struct is in no known space.
            Op::Load => from_host[body[word].args[0]] && self.of(body[word].args[0]).space == Space::Generic,
            _ => from_host[word],
        };
        match inst.op {
            Op::PtrAdd => self.0[inst.args[0]],
            Op::SpaceCast if inst.ty == Type::PTR => self.0[inst.args[0]],
            Op::SpaceCast => self.0[inst.args[0]].map(|origin| Origin { space: declared(inst.ty).space, ..origin }),
            Op::Select => self.meet(inst.args[1..].iter().copied()),
            Op::Load if inst.ty == Type::PTR && is_host_word(pointer) => Some(Origin::HOST),
            Op::IntToPtr if inst.ty == Type::PTR && is_host_word(inst.args[0]) => Some(Origin::HOST),
            _ => Some(declared(inst.ty)),
        }
    }

    pub fn of(&self, pointer: Value) -> Origin {
        self.0[pointer].unwrap_or(Origin::UNKNOWN)
    }
}

/// What a pointer's type alone says.
fn declared(ty: Type) -> Origin {
    Origin { object: Object::Unknown, space: ty.space().unwrap_or(Space::Generic) }
}

/// Clears the by-value arguments that are used for anything but loads.
fn forget_changeable_structs(function: &Function, body: &Body, from_host: &mut Table<Value, bool>) {
    for user in body.placed().filter(|&user| body[user].op != Op::Load) {
        body.for_each_use(user, |used| {
            if from_host[used] && function.params[body[used].number() as usize].by_value.is_some() {
                from_host[used] = false;
            }
        });
    }
}
