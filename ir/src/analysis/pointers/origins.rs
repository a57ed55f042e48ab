//! Where each pointer points: into which object, and in which address space.

use super::{Facts, Step, Tracer, trace};
use crate::analysis::Cfg;
use crate::scratch::{Bump, Table};
use crate::{Body, Function, GlobalId, Imm, Module, Op, Slot, Space, Type, Value};

/// What a pointer derives from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Object {
    /// Anything, or one of several.
    Unknown,
    /// A stack slot.
    Slot(Slot),
    /// A global.
    Global(GlobalId),
    /// A kernel's argument.
    Argument(Value),
}

/// What is known of one pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// What it points into.
    pub object: Object,
    /// Where that is; `Generic` if unknown.
    pub space: Space,
}

impl Origin {
    /// An address that the host passed.
    const HOST: Self = Self { object: Object::Unknown, space: Space::Global };

    /// What a pointer's type alone says.
    fn declared(ty: Type) -> Self {
        Self { object: Object::Unknown, space: ty.space().unwrap_or(Space::Generic) }
    }
}

/// The origin of every pointer of a body.
pub struct Origins<'a>(Facts<'a, Origin>);

impl<'a> Origins<'a> {
    /// Traces `body`, which is `function`'s.
    pub fn new(module: &Module, function: &Function, body: &Body, cfg: &Cfg, scratch: &'a Bump) -> Self {
        let tracer = OriginTracer { module, function, from_host: find_host_values(function, body, scratch) };
        Self(trace(&tracer, body, cfg, scratch))
    }

    /// Where a pointer points.
    #[inline]
    pub fn of(&self, pointer: Value) -> Origin {
        self.0[pointer].unwrap_or(Origin::declared(Type::PTR))
    }
}

struct OriginTracer<'a> {
    module: &'a Module,
    function: &'a Function,
    from_host: Table<'a, Value, bool>,
}

impl OriginTracer<'_> {
    fn argument(&self, body: &Body, value: Value) -> Origin {
        let (param, object) = (&self.function.params[body[value].number() as usize], Object::Argument(value));
        match Origin::declared(param.ty) {
            declared if self.function.kernel.is_none() => declared,
            Origin { space: Space::Generic, .. } if param.by_value.is_none() => Origin { object, space: Space::Global },
            Origin { space, .. } => Origin { object, space },
        }
    }

    /// Whether the host passed this, as an argument or inside one.
    fn is_host_word(&self, body: &Body, word: Value, known: &Facts<Origin>) -> bool {
        let Some(address) = (body[word].op == Op::Load).then(|| body[word].args[0]) else {
            return self.from_host[word];
        };
        // Of a kernel's pointers, only one to a by-value struct is in no known space.
        self.from_host[address] && known[address].is_some_and(|origin| origin.space == Space::Generic)
    }
}

impl Tracer for OriginTracer<'_> {
    type Fact = Origin;

    fn source(&self, body: &Body, pointer: Value, known: &Facts<Origin>) -> Option<Origin> {
        let inst = &body[pointer];
        Some(match (inst.op, inst.imm) {
            (Op::Undef, _) => return None,
            (_, Imm::Slot(slot)) => Origin { object: Object::Slot(slot), space: Space::Private },
            (_, Imm::Global(global)) => Origin { object: Object::Global(global), space: self.module[global].space },
            (Op::Param, _) => self.argument(body, pointer),
            (Op::Load, _) if inst.ty == Type::PTR && self.is_host_word(body, pointer, known) => Origin::HOST,
            (Op::IntToPtr, _) if inst.ty == Type::PTR && self.is_host_word(body, inst.args[0], known) => Origin::HOST,
            _ => Origin::declared(inst.ty),
        })
    }

    fn step(&self, body: &Body, pointer: Value, step: Step, base: Origin, _: &Facts<Origin>) -> Origin {
        match Origin::declared(body.ty(pointer)).space {
            space if step.index.is_none() && space != Space::Generic => Origin { space, ..base },
            _ => base,
        }
    }

    fn join(&self, _: Value, a: Origin, b: Origin) -> Origin {
        Origin {
            object: if a.object == b.object { a.object } else { Object::Unknown },
            space: if a.space == b.space { a.space } else { Space::Generic },
        }
    }

    fn give_up(&self, body: &Body, param: Value, _: Option<Origin>) -> Origin {
        Origin::declared(body.ty(param))
    }
}

/// A kernel's arguments, but for by-value structs that are used for anything but loads, and so may have changed.
fn find_host_values<'a>(function: &Function, body: &Body, scratch: &'a Bump) -> Table<'a, Value, bool> {
    let mut from_host = Table::new(0, false, scratch);
    if function.kernel.is_some() {
        body.params(body.entry()).iter().for_each(|&value| from_host[value] = true);
    }
    if function.params.iter().any(|param| param.by_value.is_some()) {
        for user in body.placed().filter(|&user| body[user].op != Op::Load) {
            body.for_each_use(user, |used| {
                if from_host[used] && function.params[body[used].number() as usize].by_value.is_some() {
                    from_host[used] = false;
                }
            });
        }
    }
    from_host
}
