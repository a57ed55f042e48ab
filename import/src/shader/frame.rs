//! How one function gets the resources that it uses.
//!
//! Each becomes one more parameter when it is first used, so functions are translated callees first. In an entry point
//! those parameters only stand in until [`entry::finish`](super::entry::finish) has made the real ones.

use super::Outcome;
use super::resources::{Resource, ResourceId, Resources};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use warpline_ir::scratch::Bump;
use warpline_ir::{Block, Builder, FuncId, Function, Module, Param, Value, ssa};

/// The resources that a function has used so far.
#[derive(Default)]
pub struct Frame {
    pub(super) values: FxHashMap<ResourceId, Value>,
    pub(super) used: Vec<ResourceId>,
    /// In an entry point, the block that follows the prologue.
    start: Option<Block>,
    /// The locals that the prologue has computed.
    pub(super) locals: FxHashMap<ResourceId, Value>,
}

impl Frame {
    /// For an entry point, whose function has no parameters yet. The builder goes on in a block after the prologue.
    /// Any other function starts with [`Frame::default`], and has its own parameters from the start.
    pub fn entry_point(b: &mut Builder) -> Self {
        let start = b.add_block();
        b.switch_to(start);
        Self { start: Some(start), ..Self::default() }
    }

    /// A resource's value, which is available in the whole function. To ask for it counts as using it.
    pub fn get(&mut self, b: &mut Builder, resources: &Resources, id: ResourceId) -> Value {
        *self.values.entry(id).or_insert_with(|| {
            self.used.push(id);
            let entry = b.entry();
            b.add_param(entry, resources.table[id].0)
        })
    }

    /// All that the function and its callees have used so far.
    pub fn used(&self) -> &[ResourceId] {
        &self.used
    }

    /// Calls a function that is finished, or only declared, with its own `args` and then its resources. An error has no
    /// place yet.
    pub fn call(
        &mut self,
        b: &mut Builder,
        resources: &mut Resources,
        module: &Module,
        callee: FuncId,
        args: &[Value],
    ) -> Outcome<Value> {
        resources.count_uses(resources.taken_by[callee].len())?;
        let mut passed = SmallVec::<[Value; 16]>::from_slice(args);
        passed.extend(resources.taken_by[callee].iter().map(|&id| self.get(b, resources, id)));
        Ok(b.call(callee, &passed, &module[callee].results))
    }

    /// Completes the signature of a function that is no entry point, turns its variables into values, and adds it to
    /// the module.
    pub fn finish(self, mut function: Function, resources: &mut Resources, module: &mut Module) -> FuncId {
        function.params.extend(self.used.iter().map(|&id| Param::new(resources.table[id].0)));
        ssa::construct(&mut function.body, &Bump::new());
        let func = module.add_function(function);
        resources.taken_by[func] = self.used;
        func
    }

    /// Moves the builder to an entry point's prologue, once the rest is written. Returns the locals that are used, in
    /// the order in which they were added. The reader must [`define`](Self::define) each, and any more that the prologue
    /// uses, before that use.
    pub fn begin_prologue(&self, b: &mut Builder, resources: &Resources) -> Vec<ResourceId> {
        b.switch_to(b.entry());
        let mut locals = self.used.clone();
        locals.retain(|&id| matches!(resources.table[id].1, Resource::Local));
        locals.sort_unstable();
        locals
    }

    /// Gives a local its value.
    pub fn define(&mut self, local: ResourceId, value: Value) {
        self.locals.insert(local, value);
    }

    /// Goes on to the entry point's own code.
    pub fn end_prologue(&self, b: &mut Builder) {
        b.jump(self.start.expect("only an entry point has a prologue"), &[]);
    }
}
