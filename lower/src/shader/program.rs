//! A kernel with no pointers and no calls: what the structuriser and the shader emitters take.

use warpline_ir::{
    Body, FuncId, GlobalId, Imm, Inst, Interface, Override, PrimaryMap, Role, Stage, Term, Type, Value, Varying,
    entity_impl,
};

/// An array that a shader indexes. `Imm::Element` names it by number.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Root(u32);
entity_impl!(Root, "root");

/// One kernel, whole.
///
/// Its body has no parameters, slots, pointers, calls or traps, and only types and opcodes that the profile has.
/// Memory is reached by the `elem_*` opcodes, with indexes that are already clamped if the profile asks for it.
/// Vectors appear only in `elem_load`, `elem_store`, `vector` and `extract`, as what a texture yields, and in WGSL's float
/// arithmetic. A texture or
/// a sampler is a constant, whose bits are its position in `handles`.
pub struct Shader {
    /// The kernel, for its metadata and for diagnostics. The module no longer has its body.
    pub func: FuncId,
    pub body: Body,
    pub roots: PrimaryMap<Root, RootData>,
    pub stage: Stage,
    /// The terms that its sizes and overrides name, and what else the source declared.
    pub interface: Interface,
    /// In the order of the reflection's, which says where each is bound.
    pub handles: Vec<Handle>,
    /// The declared buffers that the host may bind over one another.
    pub aliased: Vec<Root>,
    /// The inputs and outputs, until they are roots.
    pub varyings: Vec<RootData>,
    /// The globals that stand for arrays of an open size, until they are roots.
    pub open_arrays: Vec<(GlobalId, Term)>,
}

/// A texture or a sampler.
pub struct Handle {
    #[cfg_attr(not(feature = "msl"), allow(dead_code))]
    pub name: String,
    pub ty: Type,
    pub role: Role,
    /// The position of the parameter that it was.
    pub param: u32,
}

impl Shader {
    /// A compute stage with no roots.
    pub fn new(func: FuncId, body: Body) -> Self {
        let (roots, stage, interface, handles, aliased, varyings, open_arrays) = Default::default();
        Self { func, body, roots, stage, interface, handles, aliased, varyings, open_arrays }
    }

    /// The root whose memory this one is: itself, unless it is a view.
    pub fn base(&self, root: Root) -> Root {
        if let Home::View(of) = self.roots[root].home { of } else { root }
    }

    /// Where a root's memory is.
    pub fn home(&self, root: Root) -> &Home {
        &self.roots[self.base(root)].home
    }

    /// The roots that are outputs, in order.
    pub fn outputs(&self) -> impl Iterator<Item = (Root, Varying)> {
        self.roots
            .iter()
            .filter_map(|(root, data)| if let Home::Output(it) = data.home { Some((root, it)) } else { None })
    }

    /// The position in `handles` of a texture or a sampler.
    pub fn handle(&self, value: Value) -> Option<usize> {
        let position = self.body.as_const(value)? as usize;
        (self.handles.get(position)?.ty == self.body.ty(value)).then_some(position)
    }

    /// The root that an instruction names. The uniform block is none until it is laid out.
    pub fn root_of(&self, inst: &Inst) -> Option<Root> {
        let Imm::Element { root, .. } = inst.imm else { return None };
        Some(Root::from_u32(root)).filter(|&root| self.roots.is_valid(root))
    }
}

pub struct RootData {
    /// A hint from the source; the emitter makes it valid and unique.
    pub name: String,
    pub home: Home,
    /// A scalar or a vector of two or four lanes. Never i1 or bf16. Only a view has i8 or i16, which it reads and
    /// writes as an `i32`. An input or an output has its own type.
    pub element: Type,
    /// Whether every access is atomic, plain loads and stores included. Then `element` is an integer.
    pub atomic: bool,
    pub length: Length,
}

impl RootData {
    /// The type that its elements are read and written as.
    pub fn value_type(&self) -> Type {
        if matches!(self.element, Type::I8 | Type::I16) { Type::I32 } else { self.element }
    }
}

impl Home {
    /// Whether it is the device's memory, and the kernel may write it.
    pub fn is_writable_buffer(&self) -> bool {
        matches!(self, Self::Storage { writable: true, .. } | Self::Addresses)
    }
}

/// Where a root lives.
pub enum Home {
    /// A storage buffer; `binding` is a position in the kernel's reflection.
    Storage {
        binding: u32,
        writable: bool,
    },
    /// The uniform block, or push constants if its binding's role says so. An element is one of `fields`, with that field's type; every index is a constant.
    Uniforms {
        binding: u32,
        fields: Vec<Field>,
    },
    /// A uniform buffer of four-word vectors.
    UniformArray {
        binding: u32,
    },
    /// A pipeline constant with the root's name, as its one element.
    Override(Override),
    /// An input of the stage, as its one element.
    Input(Varying),
    /// An output of the stage, as its one element. It is only written.
    Output(Varying),
    /// All that the device's addresses reach. Its index is an `i64`: the element's address.
    Addresses,
    /// The memory of another root, as elements of another kind.
    View(Root),
    Workgroup,
    /// The thread's own memory, uninitialised.
    Private,
    /// A table that is never written: the bits of each lane of each element.
    Constant(Vec<u64>),
}

/// A member of the uniform block. Members are in order of offset, and may leave gaps.
pub struct Field {
    pub name: String,
    pub ty: Type,
    /// Whether its integers are signed, if the source says.
    #[cfg_attr(not(feature = "wgsl"), expect(dead_code, reason = "only WGSL shows it"))]
    pub is_signed: Option<bool>,
    pub offset: u32,
}

/// How many elements a root has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Length {
    Fixed(u32),
    /// As many as fit in the bound buffer.
    Runtime,
    /// As many as fit in the kernel's dynamic shared memory.
    DynamicShared,
    /// As many as cover this many bytes, rounded up to whole words; at least one.
    Bytes(Term),
}
