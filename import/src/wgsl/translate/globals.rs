//! What becomes of the variables at module scope.

use super::{Address, Program, Translator, Val};
use crate::shader::resources::{Buffer, ResourceId, Resources};
use crate::wgsl::code::{FunctionId, Global, GlobalId, GlobalKind, Op, Override};
use crate::wgsl::constants::Constant;
use crate::wgsl::error::{Outcome, fail};
use crate::wgsl::types::{Elements, Length, Memory, Sequence, Space, Ty};
use warpline_ir::{Binding, BindingKind, Init, Member, Role, SecondaryMap, Type, Value};

/// The most members of one binding that are described.
const MAX_MEMBERS: usize = 1024;

#[derive(Clone, Copy, Default)]
pub enum Home {
    #[default]
    Unused,
    Global(warpline_ir::GlobalId),
    /// Its address, and its size if that is not fixed.
    Address(ResourceId, Option<ResourceId>),
    /// A handle, or an override that is computed.
    Value(ResourceId),
    /// An override that a host can set, with its id.
    Open(ResourceId, u16),
    Fixed(Constant),
}

impl Program<'_> {
    /// Whether a function that uses this gets it from its entry point.
    pub fn is_passed(&self, id: GlobalId) -> bool {
        let global = &self.shader.globals[id];
        match (global.kind, global.space()) {
            (GlobalKind::Override(Override { fixed, .. }), _) => fixed.is_none(),
            (_, Some(Space::Workgroup)) => self.shader.types.facts(global.ty).is_open(),
            (_, Some(Space::Private)) => !self.exports_functions,
            _ => true,
        }
    }

    /// Gives a home to every override, and to the variables that these functions use.
    pub fn place_globals(&mut self, functions: impl Iterator<Item = FunctionId>) -> Outcome {
        let (shader, mut viewed) = (self.shader, SecondaryMap::<GlobalId, Option<u32>>::new());
        for &(global, accesses) in functions.flat_map(|function| &shader.functions[function].globals) {
            viewed[global] = viewed[global].max(Some(accesses.viewed_bytes));
        }
        self.place_overrides(&|id| viewed[id].is_some())?;
        for (id, global) in shader.globals.iter() {
            if let (GlobalKind::Variable { memory, binding, is_volatile }, Some(viewed)) = (global.kind, viewed[id]) {
                self.has_volatile |= is_volatile;
                self.homes[id] = self.place_variable(global, memory, binding.unwrap_or(Binding::PUSHED), viewed)?;
            }
        }
        Ok(())
    }

    /// `viewed` is the most bytes that a view of it needs.
    fn place_variable(
        &mut self,
        global: &Global,
        memory: Memory,
        (group, binding): (u32, u32),
        viewed: u32,
    ) -> Outcome<Home> {
        let (types, name) = (&self.shader.types, self.module.intern(global.name));
        let facts = types.facts(global.ty);
        if types.elements(global.ty).is_some_and(|elements| elements.sequence == Sequence::Bindings) {
            fail!(global.at, "`{}` is an array of bindings, which Warpline does not support", global.name;
                "give each resource a binding of its own");
        }
        let mut handle = |ty, role| Ok(Home::Value(self.resources.add_parameter(name, ty, role)));
        let kind = match (memory.space, global.ty, facts.length) {
            (_, Ty::Texture(texture, kind), _) => {
                return handle(Type::texture(texture), Role::Texture { group, binding, kind });
            }
            (_, Ty::Sampler { comparison }, _) => {
                return handle(Type::SAMPLER, Role::Sampler { group, binding, comparison });
            }
            (_, _, Length::Override(length)) => {
                let bytes = self.array_bytes(length, types.tail(global.ty).1, viewed)?;
                let ty = Type::ptr(warpline_ir::Space::Shared);
                let address = self.resources.add_parameter(name, ty, Role::Array { bytes, zeroed: true });
                return Ok(Home::Address(address, Some(self.resources.add_term(bytes))));
            }
            (Space::Private, ..) if !self.exports_functions => {
                return Ok(Home::Address(self.resources.add_local(Type::PTR), None));
            }
            (Space::Private | Space::Workgroup, ..) => {
                return self.add_variable(global, memory.space).map(Home::Global);
            }
            (Space::Storage, ..) if memory.is_writable => BindingKind::ReadWrite,
            (Space::Storage, ..) => BindingKind::Read,
            (Space::Immediate, ..) => BindingKind::Immediates,
            _ => BindingKind::Uniform,
        };
        let mut members = Vec::new();
        self.describe(global.ty, (group, binding), "", 0, &mut members);
        let (min_size, granule, is_open) = (facts.layout.size.max(viewed), types.granule(global.ty), facts.is_open());
        let binding = Binding { group, binding, kind, min_size, granule };
        let address = self.resources.add_buffer(Buffer { name, binding, is_open, is_aliased: false, members });
        Ok(Home::Address(address, is_open.then(|| Resources::size_of(address))))
    }

    fn add_variable(&mut self, global: &Global, space: Space) -> Outcome<warpline_ir::GlobalId> {
        let init = match global.initial.map(|initial| self.shader.code[initial].op) {
            None => Init::Zero,
            Some(Op::Constant(constant)) => self.contents(constant, global.ty, global.at)?,
            Some(_) => {
                fail!(global.at, "in a file that exports functions, a private variable cannot start as an override";
                "fix the override with `Options::specializations`")
            }
        };
        let space = if space == Space::Private { warpline_ir::Space::Private } else { warpline_ir::Space::Shared };
        Ok(self.add_global(global.name, space, global.ty, init, global.at))
    }

    /// Lists the named numbers, and runs of them, in what lies at an offset of a binding.
    fn describe(&self, ty: Ty, binding: (u32, u32), name: &str, offset: u32, found: &mut Vec<Member>) {
        let types = &self.shader.types;
        for member in types.members(ty).unwrap_or_default() {
            if found.len() < MAX_MEMBERS {
                let name = if name.is_empty() { member.name } else { &[name, ".", member.name].concat() };
                self.describe(member.ty, binding, name, offset + member.offset, found);
            }
        }
        let (element, count, stride) = match (ty, types.elements(ty)) {
            (Ty::Composite(_), Some(Elements { ty, length, .. })) => {
                (ty, if let Length::Fixed(count) = length { count } else { 0 }, types.facts(ty).stride())
            }
            _ => (ty, 1, 0),
        };
        if let Ty::Numbers(shape) = element {
            let column = Ty::vector(shape.scalar, shape.rows);
            let stride = if shape.is_matrix() { types.facts(column).stride() } else { stride };
            let (ty, signed, count) =
                (super::entry_points::vector_type(column), shape.scalar.is_signed(), count * u32::from(shape.columns));
            found.push(Member { binding, name: name.into(), offset, ty, signed, count, stride });
        }
    }
}

impl Translator<'_, '_> {
    pub fn resource(&mut self, id: ResourceId) -> Value {
        self.frame.get(&mut self.b, &self.program.resources, id)
    }

    pub fn global(&mut self, id: GlobalId) -> Val {
        match self.program.homes[id] {
            Home::Global(global) => Val::Memory(Address::new(self.b.global_addr(Type::PTR, global))),
            Home::Address(address, size) => {
                let pointer = self.resource(address);
                Val::Memory(Address { pointer, offset: 0, room: size.map_or(Value::NONE, |size| self.resource(size)) })
            }
            Home::Value(resource) | Home::Open(resource, _) => self.build(1, |this, _| this.resource(resource)),
            Home::Fixed(constant) => self.constant_scalars(constant, self.shader.globals[id].ty),
            Home::Unused => unreachable!("every global that is used has a home"),
        }
    }
}
