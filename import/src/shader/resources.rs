//! What a shader declares at module scope, and its functions get as arguments.
//!
//! Workgroup variables of a fixed size and constant tables are not among these: they are globals of the IR.

use super::Outcome;
use warpline_ir::{
    Binding, Diagnostic, Expression, FuncId, Member, Override, Param, PrimaryMap, Role, SecondaryMap, Str, Term, Terms,
    Type, entity_impl,
};

/// The most resources that calls pass and entry points take, summed over a shader.
const MAX_USES: usize = 1 << 22;

/// One of a shader's [`Resources`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceId(u32);
entity_impl!(ResourceId, "resource");

/// A variable in a storage or a uniform buffer, in the push constants or in the immediates.
pub struct Buffer {
    /// [`Str::NONE`] if it has none.
    pub name: Str,
    pub binding: Binding,
    /// Whether it ends in a run-time array. An entry point then takes its size too.
    pub is_open: bool,
    /// Whether the host may bind the same memory elsewhere too.
    pub is_aliased: bool,
    pub members: Vec<Member>,
}

pub(super) enum Resource {
    Buffer(Buffer),
    /// Of the buffer that comes before it in the table.
    Size,
    /// An override, a texture, a sampler, an array or a stage's input.
    Parameter(Param),
    Term(Term),
    Local,
}

/// A shader's resources. Each is one value of the IR.
#[derive(Default)]
pub struct Resources {
    pub(super) table: PrimaryMap<ResourceId, (Type, Resource)>,
    pub(super) overrides: Vec<ResourceId>,
    /// What each finished function takes after its own parameters.
    pub(super) taken_by: SecondaryMap<FuncId, Vec<ResourceId>>,
    /// The expressions of the whole shader. Each entry point gets those that it needs.
    pub terms: Terms,
    uses: usize,
}

impl Resources {
    /// A buffer's generic address.
    pub fn add_buffer(&mut self, buffer: Buffer) -> ResourceId {
        let address = self.table.push((Type::PTR, Resource::Buffer(buffer)));
        self.table.push((Type::I32, Resource::Size));
        address
    }

    /// The size in bytes of a buffer that is open.
    pub fn size_of(buffer: ResourceId) -> ResourceId {
        ResourceId(buffer.0 + 1)
    }

    pub(super) fn buffer_of(size: ResourceId) -> ResourceId {
        ResourceId(size.0 - 1)
    }

    /// An open override, as a value of type `ty`: an `i1`, an `i32`, an `f32` or an `f16`. Every entry point takes all
    /// overrides, in the order in which they were added.
    pub fn add_override(&mut self, name: Str, setting: Override, ty: Type) -> ResourceId {
        let id =
            self.table.push((ty, Resource::Parameter(parameter(name, setting.kind.ty(), Role::Override(setting)))));
        self.overrides.push(id);
        id
    }

    /// A texture, a sampler, a stage's input, or an array whose size is one of [`terms`](Self::terms). An array's `ty` is
    /// a shared or a private pointer, and its value is its generic address. Arrays and inputs keep this order.
    pub fn add_parameter(&mut self, name: Str, ty: Type, role: Role) -> ResourceId {
        self.table.push((if ty.is_ptr() { Type::PTR } else { ty }, Resource::Parameter(parameter(name, ty, role))))
    }

    /// The value of one of [`terms`](Self::terms).
    pub fn add_term(&mut self, term: Term) -> ResourceId {
        let ty = self.terms.get(term).map_or(Type::VOID, |(kind, _)| kind.value_type());
        self.table.push((ty, Resource::Term(term)))
    }

    /// What the reader computes in an entry point's prologue, such as the address of a private variable.
    pub fn add_local(&mut self, ty: Type) -> ResourceId {
        self.table.push((ty, Resource::Local))
    }

    /// A term's bits, if it is a number.
    pub fn number(&self, term: Term) -> Option<u32> {
        if let (_, Expression::Number(bits)) = self.terms.get(term)? { Some(bits) } else { None }
    }

    pub(super) fn count_uses(&mut self, count: usize) -> Outcome {
        self.uses += count;
        if self.uses > MAX_USES {
            let message =
                format!("the functions use variables more than {MAX_USES} times, with those of their callees");
            return Err(Diagnostic::error(message).help("gather the variables in structs").into());
        }
        Ok(())
    }
}

pub(super) fn parameter(name: Str, ty: Type, role: Role) -> Param {
    let mut param = Param::new(ty);
    (param.name, param.role) = (name, Some(role));
    param
}
