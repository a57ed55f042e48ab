//! Address-space inference: gives each generic pointer whose space is known the type of that space.

use warpline_ir::analysis::Cfg;
use warpline_ir::analysis::pointers::{Origins, far_and_seen, is_address};
use warpline_ir::intrinsic::Primitive;
use warpline_ir::rewrite::*;
use warpline_ir::scratch::{Bump, Table};
use warpline_ir::{Body, Builder, Function, Module, Op, Space, Type, Value};

/// Returns whether any pointer changed. It leaves casts for the simplifier to merge.
pub(crate) fn infer_spaces(module: &Module, function: &Function, body: &mut Body, cfg: &Cfg, scratch: &Bump) -> bool {
    let origins = Origins::new(module, function, body, cfg, scratch);
    let mut retyped = Table::<Value, bool>::new(body.num_values(), false, scratch);
    let inferred = |body: &Body, value| {
        let space = origins.of(value).space;
        (body.ty(value) == Type::PTR && space != Space::Generic).then_some(Type::ptr(space))
    };
    // These stay generic, since a short pointer would lose their upper bits.
    let whole = far_and_seen(body, cfg, |value| inferred(body, value).is_some_and(Type::is_short_ptr), scratch);
    for value in body.values() {
        let passes_pointer_on = match body[value].op {
            Op::PtrAdd | Op::Select => true,
            Op::Param => body.block_of(value) != Some(body.entry()),
            _ => false,
        };
        if let Some(ty) = inferred(body, value).filter(|_| passes_pointer_on)
            && !whole.as_ref().is_some_and(|whole| whole[value])
        {
            body[value].ty = ty;
            retyped[value] = true;
        }
    }

    let mut caster = Caster { casts: Table::new(body.num_values(), Value::NONE, scratch), changed: false };
    for &block in cfg.order() {
        let mut walk = body.walk(block);
        while let Some(user) = walk.next(body) {
            let inst = body[user];
            for position in 0..body.operands(user).len() {
                let used = body.operands(user)[position];
                if !body.ty(used).is_ptr() {
                    continue;
                }
                let wanted = match inst.op {
                    Op::PtrAdd | Op::Select => inst.ty,
                    _ if is_address(inst.op, position) => inferred(body, used).unwrap_or(body.ty(used)),
                    _ if retyped[used] => Type::PTR,
                    _ => continue,
                };
                body.operands_mut(user)[position] = caster.cast(body, used, wanted);
            }
            for edge in body.edges_of(user) {
                for position in 0..body.edge_args(edge).len() {
                    let (arg, param) = (body.edge_args(edge)[position], body.params(body[edge].to)[position]);
                    body.edge_args_mut(edge)[position] = caster.cast(body, arg, body.ty(param));
                }
            }
        }
    }
    caster.changed
}

/// Replaces each `isspacep` by its answer, where the pointer's space is known.
pub fn answer_space_tests(module: &Module, function: &Function, body: &mut Body, scratch: &Bump) {
    let asked = |body: &Body, value: Value| match body[value].primitive() {
        Some(Primitive::InSpace(space)) if body.is_placed(value) => Some(space),
        _ => None,
    };
    if body.values().all(|value| asked(body, value).is_none()) {
        return;
    }
    let origins = Origins::new(module, function, body, &Cfg::new(body, scratch), scratch);
    for value in body.values() {
        let Some(asked) = asked(body, value) else { continue };
        let holds = match (origins.of(body.operands(value)[0]).space, asked) {
            (Space::Generic, _) | (Space::Cluster, Space::Shared) => continue,
            (Space::Shared, Space::Cluster) => true,
            (space, _) => space == asked,
        };
        let answer = body.int(Type::I1, holds.into());
        body.replace(value, answer);
    }
    body.resolve_aliases();
}

struct Caster<'a> {
    /// Each pointer's cast to its other type.
    casts: Table<'a, Value, Value>,
    changed: bool,
}

impl Caster<'_> {
    /// The pointer with type `to`, cast directly after its definition.
    fn cast(&mut self, body: &mut Body, pointer: Value, to: Type) -> Value {
        let inst = body[pointer];
        if inst.ty == to {
            return pointer;
        }
        self.changed = true;
        if body.is_floating(pointer) {
            return body.intern(inst.op, to, inst.imm);
        }
        if self.casts[pointer] == Value::NONE || body.ty(self.casts[pointer]) != to {
            let anchor = body.first_after_definition(pointer);
            self.casts[pointer] = Builder::before(body, anchor).convert(Op::SpaceCast, to, pointer);
        }
        self.casts[pointer]
    }
}
