//! Hashing all that a module holds, for caches. Modules that were built by the same steps hash alike.
//!
//! The patterns name every field, so that a new one cannot be forgotten here.

use crate::rewrite::*;
use crate::{Body, Data, EntityRef, Function, Global, Init, Module, Param, Reloc, Str};
use std::hash::{Hash, Hasher};

impl Hash for Module {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.kernel_state, self.reflect_ftz, self.functions().len(), self.globals().len()).hash(state);
        hash_all((0..).map_while(|index| self.get_str(Str::new(index))), state);
        hash_all((0..).map_while(|index| self.get_data(Data::new(index))), state);
        self.functions().values().for_each(|function| hash_function(function, state));
        self.globals().values().for_each(|global| hash_global(global, state));
    }
}

/// Hashes a list so that its end shows.
fn hash_all(items: impl Iterator<Item: Hash>, state: &mut impl Hasher) {
    items.for_each(|item| (true, item).hash(state));
    false.hash(state);
}

fn hash_function(function: &Function, state: &mut impl Hasher) {
    let Function {
        name,
        linkage,
        params,
        results,
        result_passing,
        kernel,
        interface,
        inline,
        await_escapes,
        dispatch,
        deferred,
        extern_weak,
        untyped,
        file,
        line,
        body,
    } = function;
    untyped.hash(state);
    (name, linkage, results, inline, await_escapes, dispatch, deferred, extern_weak, file, line).hash(state);
    hash_all(
        params.iter().map(|Param { ty, name, noalias, by_value, read_only, passing, role }| {
            (ty, name, noalias, by_value, read_only, passing, role)
        }),
        state,
    );
    (result_passing, kernel, interface).hash(state);
    hash_body(body, state);
}

fn hash_body(body: &Body, state: &mut impl Hasher) {
    (body.num_values(), body.num_blocks(), body.misuse).hash(state);
    for value in body.values() {
        let inst = &body[value];
        (inst.op, inst.ty, inst.flags, inst.imm, body.loc(value)).hash(state);
        // Aliases and results have no operands, but keep a value in the first one's place.
        inst.args[0].hash(state);
        hash_all(body.operands(value).iter(), state);
        for edge in body.edges_of(value).take_while(|edge| edge.index() < body.num_edges()) {
            (body[edge].to, body[edge].case, body.edge_args(edge)).hash(state);
        }
    }
    for block in body.block_ids() {
        (body.params(block), body.unroll(block)).hash(state);
        hash_all(body.insts(block), state);
    }
    hash_all(body.slots.values(), state);
    hash_all(body.scopes.values(), state);
    hash_all(body.vars.values(), state);
}

fn hash_global(global: &Global, state: &mut impl Hasher) {
    let Global {
        name,
        linkage,
        space,
        size,
        align,
        read_only,
        externally_initialized,
        extern_weak,
        init,
        relocs,
        file,
        line,
    } = global;
    (name, linkage, space, size, align, read_only, externally_initialized, extern_weak, file, line).hash(state);
    std::mem::discriminant(init).hash(state);
    if let Init::Bytes(data) = init {
        data.hash(state);
    }
    hash_all(relocs.iter().map(|Reloc { offset, target, addend, space }| (offset, target, addend, space)), state);
}
