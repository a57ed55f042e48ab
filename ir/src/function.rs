//! A function: its name, signature, linkage and kernel metadata, around a body.

use crate::inst::named_enum;
use crate::{Body, Interface, Loc, Role, ScopeData, Stage, Str, Type};
use std::fmt;

named_enum! {
    /// How a symbol meets others of its name when modules are linked.
    #[non_exhaustive]
    Linkage {
        /** Visible; a second definition is an error. */ External "external",
        /** Seen only in its module. */ Internal "internal",
        /** Visible; gives way to an external definition. */ Weak "weak",
        /** As weak, but all copies mean the same, and it is dropped if unused. */ LinkOnce "link_once",
        /** Defined elsewhere. */ Declaration "declare",
    }
}

named_enum! {
    /// A front end's hint about inlining. A target without calls overrides it.
    #[non_exhaustive]
    Inline {
        /** The optimiser decides. */ Auto "auto",
        /** Inline wherever possible. */ Always "always",
        /** Keep the call. */ Never "never",
    }
}

named_enum! {
    /// How a function picks, at run time, the code that goes with an object.
    #[non_exhaustive]
    Dispatch {
        /** It switches on the state in the frame of a coroutine that Warpline has split. */ States "states",
        /** It makes such a frame, and lets its handle out of sight. */ Frames "frames",
        /** It calls through the frame of a coroutine that LLVM has split, or is called so. */ LlvmFrames "llvm_frames",
    }
}

/// The size and alignment of some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    /// In bytes.
    pub size: u32,
    /// In bytes; a power of two.
    pub align: u32,
}

/// How a parameter or a result of a device function crosses to code from another compiler. It changes no value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Passing {
    /// In a word of its own, extended with zeros.
    #[default]
    Word,
    /// In a word of its own, extended with its sign.
    Signed,
    /// As part of a struct, whose fields are neighbours in the signature. The one at offset 0 starts it.
    Field {
        /// Where it is in the struct, in bytes.
        offset: u32,
        /// The whole struct.
        of: Layout,
    },
    /// A parameter that points to these bytes, which the function only copies. They are passed in its place.
    Pointee(Layout),
}

/// As the text form has it.
impl fmt::Display for Passing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word => f.write_str("word"),
            Self::Signed => f.write_str("signed"),
            Self::Field { offset, of } => write!(f, "field({offset}, {}, {})", of.size, of.align),
            Self::Pointee(Layout { size, align }) => write!(f, "pointee({size}, {align})"),
        }
    }
}

/// A function's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Param {
    /// Its type.
    pub ty: Type,
    /// Its name in the source; [`Str::NONE`] if it has none.
    pub name: Str,
    /// A promise that memory which anything writes during the call, and this pointer reaches, is reached by no other.
    pub noalias: bool,
    /// Kernels only: the host passes these bytes, and the parameter is a generic pointer to the thread's own copy.
    pub by_value: Option<Layout>,
    /// A promise that nothing writes the bytes of `by_value`, so that all threads may share one copy.
    pub read_only: bool,
    /// Device functions only: how it is passed.
    pub passing: Passing,
    /// Kernels only: what a shader language declared it as.
    pub role: Option<Role>,
}

impl Param {
    /// A parameter with no name and no promises.
    pub const fn new(ty: Type) -> Self {
        Self {
            ty,
            name: Str::NONE,
            noalias: false,
            by_value: None,
            read_only: false,
            passing: Passing::Word,
            role: None,
        }
    }
}

/// What makes a function a kernel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Kernel {
    /// The part of a pipeline that it is. Only a compute stage has a grid, and only the others have results.
    pub stage: Stage,
    /// The only workgroup size that it may be launched with.
    pub workgroup_size: Option<[u32; 3]>,
    /// The most threads in a workgroup that it may be launched with.
    pub max_threads: Option<u32>,
    /// A hint that this many workgroups should fit on one multiprocessor.
    pub min_workgroups: Option<u32>,
    /// A hint to use at most this many registers a thread.
    pub max_registers: Option<u32>,
    /// The only subgroup size that it is right for.
    pub subgroup_size: Option<u32>,
    /// The workgroups in each cluster that it is launched in.
    pub cluster_size: Option<[u32; 3]>,
    /// Whether a launch's grid counts clusters, instead of workgroups. It needs both of their sizes.
    pub grid_of_clusters: bool,
    /// A hint that a cluster has at most this many workgroups.
    pub max_cluster_size: Option<u32>,
}

/// A function or a kernel, defined or declared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    pub(crate) name: Str,
    /// How it links. A declaration has an empty body.
    pub linkage: Linkage,
    /// Its parameters, which the entry block's match.
    pub params: Vec<Param>,
    /// The types that it returns.
    pub results: Vec<Type>,
    /// How each result is passed. It may be empty if all are words.
    pub result_passing: Vec<Passing>,
    /// Present for a kernel.
    pub kernel: Option<Kernel>,
    /// What a kernel that is a shader says beyond that.
    pub interface: Option<Box<Interface>>,
    /// The front end's hint about inlining.
    pub inline: Inline,
    /// For an `await_suspend`, overrides the escape analysis: whether the handle may escape through it.
    pub await_escapes: Option<bool>,
    /// Set by the step that made it, for the steps that follow. Inlining keeps it, in the function's scope.
    pub dispatch: Option<Dispatch>,
    /// For a declaration, the key of the job by which the front end defines it on demand.
    pub deferred: Option<Str>,
    /// For a declaration: nothing need define it, and its address is then null.
    pub extern_weak: bool,
    /// Its parameters and results have only sizes, as in PTX, so it links with a namesake that has other types of those.
    pub untyped: bool,
    /// The file that it came from; [`Str::NONE`] if unknown.
    pub file: Str,
    /// The line that it starts on; 0 if unknown.
    pub line: u32,
    /// Its code.
    pub body: Body,
}

impl Function {
    /// A function with this signature and, so far, no body.
    pub fn new(name: Str, linkage: Linkage, params: &[Type], results: &[Type]) -> Self {
        Self {
            name,
            linkage,
            params: params.iter().copied().map(Param::new).collect(),
            results: results.into(),
            result_passing: Vec::new(),
            kernel: None,
            interface: None,
            inline: Inline::Auto,
            await_escapes: None,
            dispatch: None,
            deferred: None,
            extern_weak: false,
            untyped: false,
            file: Str::NONE,
            line: 0,
            body: Body::default(),
        }
    }

    /// Its symbol's name. [`Module::rename`](crate::Module::rename) changes it.
    pub fn name(&self) -> Str {
        self.name
    }

    /// The same under another name, for moving it to another module.
    pub fn with_name(self, name: Str) -> Self {
        Self { name, ..self }
    }

    /// Its interface, which is made if it has none.
    pub fn interface_mut(&mut self) -> &mut Interface {
        self.interface.get_or_insert_default()
    }

    /// The scope of its code once that is inlined at `call`, or stands in its own body.
    pub fn scope(&self, call: Option<Loc>) -> ScopeData {
        ScopeData { dispatch: self.dispatch, ..ScopeData::new(self.name, self.file, call) }
    }

    /// The parameters' types.
    pub fn param_types(&self) -> impl ExactSizeIterator<Item = Type> + Clone {
        self.params.iter().map(|param| param.ty)
    }

    /// Whether both take and return the same types.
    pub fn same_signature(&self, other: &Function) -> bool {
        self.results == other.results && self.param_types().eq(other.param_types())
    }

    /// Whether it is defined elsewhere.
    pub fn is_declaration(&self) -> bool {
        self.linkage == Linkage::Declaration
    }
}
