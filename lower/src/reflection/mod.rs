//! All that a host needs to launch an artifact, so that it never parses code. It serialises to JSON as it stands.

use crate::Target;
use serde::{Deserialize, Serialize};

/// Declares a struct of the reflection: public, serialisable and free to grow.
macro_rules! records {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $ty:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct $name { $($(#[$doc])* pub $field: $ty,)* }
    )*};
}

mod shaders;

pub use shaders::{HandleInfo, MemberInfo, TermInfo, VaryingInfo};

records! {
    /// The description of one artifact.
    Reflection {
        /// The format of the code.
        target: Target,
        /// The kernels.
        kernels: Vec<KernelInfo>,
        /// The globals that a host can see.
        globals: Vec<GlobalInfo>,
        /// The coroutines, as they were split.
        coroutines: Vec<CoroutineInfo>,
        /// The traps and prints; the code reports one by its position here.
        messages: Vec<MessageInfo>,
        /// What the code needs of the device: `f16`, `f64`, `i64`, `i64-atomics`, `subgroups`, `sm_80` and so on.
        requires: Vec<String>,
        /// For WGSL, on request: where each part of the code comes from.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        source_map: Option<SourceMap>,
    }

    /// A source map. As JSON it is a file of the standard format, ECMA-426.
    SourceMap {
        /// The version of that format: 3.
        version: u32,
        /// The names of the source files.
        sources: Vec<String>,
        /// The source's names that the mappings refer to, of which there are none.
        names: Vec<String>,
        /// The places in the code and in the sources, encoded.
        mappings: String,
    }

    /// One kernel.
    #[derive(Default)]
    KernelInfo {
        /// Its name in the source.
        name: String,
        /// Its name in the code.
        entry_point: String,
        /// Its parameters, in order.
        params: Vec<ParamInfo>,
        /// Each dimension of its workgroup; empty on PTX unless the source fixes it.
        workgroup_size: Vec<Setting>,
        /// The most threads in a workgroup that it may be launched with.
        max_threads: Option<u32>,
        /// The only subgroup size that it is right for.
        subgroup_size: Option<u32>,
        /// Its shared memory of fixed size, in bytes.
        shared_bytes: u32,
        /// Its dynamic shared memory in bytes, if it has any.
        dynamic_shared_bytes: Option<Setting>,
        /// The buffers that the host binds. PTX has none.
        bindings: Vec<BindingInfo>,
        /// What is in its state binding, if it has one.
        state: Option<StateInfo>,
        /// `vertex` or `fragment`, unless it is a compute stage.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stage: Option<String>,
        /// The outputs of a vertex or a fragment stage. Its inputs are among its parameters.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        outputs: Vec<VaryingInfo>,
        /// The textures and the samplers that the host binds.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        handles: Vec<HandleInfo>,
        /// The expressions over its overrides that its sizes and defaults name.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        terms: Vec<TermInfo>,
    }

    /// A number that is fixed in the code, or that the host may choose when it makes the pipeline.
    #[derive(Copy)]
    Setting {
        /// The number, or its default.
        value: u32,
        /// If it is open: the specialisation constant's or override's id. MSL and PTX take it from the launch.
        id: Option<u32>,
        /// If it follows from the source's overrides: its position among the kernel's terms.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        term: Option<u32>,
    }

    /// One parameter of a kernel.
    #[derive(Default)]
    ParamInfo {
        /// Its name in the source, or `argN`.
        name: String,
        /// Its type in the text form, or `bytes` for a struct that is passed by value.
        ty: String,
        /// Its size in bytes.
        size: u32,
        /// Its alignment in bytes.
        align: u32,
        /// Where its bytes go in the uniform binding, if the kernel reads them as data.
        uniform_offset: Option<u32>,
        /// Those of its eight-byte words that the kernel uses as addresses.
        addresses: Vec<AddressInfo>,
        /// What WGSL or SPIR-V input declared it as.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        role: Option<ParamRole>,
        /// The names that such input gave to the contents of its buffer.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        members: Vec<MemberInfo>,
    }

    /// An override or a specialisation constant. It has its parameter's name.
    OverrideInfo {
        /// `bool`, `i32`, `u32` or `f32`.
        ty: String,
        /// Its specialisation constant, and unless `by_name` its `@id`.
        id: u32,
        /// Whether a WebGPU host knows it by its name.
        by_name: bool,
        /// Its value if the host gives none.
        default: Option<f64>,
        /// The term that gives that value instead, if it follows from other overrides.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        term: Option<u32>,
    }

    /// A parameter word that is an address, and so becomes a storage binding.
    AddressInfo {
        /// Where the word is in the parameter.
        offset: u32,
        /// The binding's position in the kernel's list.
        binding: u32,
        /// If the binding is shared: where in the uniform binding the host puts this buffer's byte offset, a u32.
        offset_at: Option<u32>,
        /// Whether the word must be a buffer or null. Otherwise it may be any number, and its binding then goes unused.
        certain: bool,
    }

    /// One buffer that the host binds.
    BindingInfo {
        /// Its name in the code.
        name: String,
        /// The descriptor set or bind group; 0 for MSL.
        group: u32,
        /// The binding, or MSL's buffer index.
        binding: u32,
        /// What it holds.
        role: BindingRole,
        /// Whether the kernel never writes it.
        read_only: bool,
        /// Its size is at least this many bytes.
        min_size: u64,
        /// Its size is a multiple of this many bytes; the host pads it.
        stride: u32,
    }

    /// The layout of a kernel's state binding. The host fills it with zeros, then with the globals' contents.
    #[derive(Default)]
    StateInfo {
        /// Each global in it.
        globals: Vec<PlacedGlobal>,
    }

    /// A global in a state binding.
    PlacedGlobal {
        /// Its name in the source.
        name: String,
        /// Where it starts.
        offset: u64,
        /// Its size in bytes.
        size: u64,
        /// Its first bytes; the rest are zero.
        initial: Vec<u8>,
    }

    /// A global that the host can see.
    GlobalInfo {
        /// Its name in the source.
        name: String,
        /// Its name in the code, if it has one there.
        symbol: Option<String>,
        /// Its address space.
        space: String,
        /// Its size in bytes.
        size: u64,
        /// Whether the host may write it before a launch.
        externally_initialized: bool,
    }

    /// One coroutine.
    CoroutineInfo {
        /// Its name in the source.
        name: String,
        /// The size of its frame.
        frame_bytes: u32,
    }

    /// One trap or print.
    #[derive(Eq, Hash)]
    MessageInfo {
        /// The `printf` format.
        format: String,
        /// Each argument's type in the text form, or `string`.
        args: Vec<String>,
        /// Where it is in the source, as `file:line:column`.
        place: Option<String>,
        /// For a trap, the calls that it was inlined through, innermost first.
        calls: Vec<CallInfo>,
    }

    /// One call on the way to a trap.
    #[derive(Eq, Hash)]
    CallInfo {
        /// The function that is called.
        callee: String,
        /// The function that calls it.
        caller: String,
        /// Where the call is in the source.
        place: Option<String>,
    }
}

/// What a shader language declared a parameter as.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ParamRole {
    /// The buffer of one of the source's bindings.
    #[non_exhaustive]
    Binding {
        /// Its group in the source.
        group: u32,
        /// Its number in the source.
        binding: u32,
        /// `read`, `read_write` or `uniform`; or `push_constants` or `immediates`, whose group and number are 0.
        access: String,
        /// The buffer has at least this many bytes.
        min_size: u32,
    },
    /// A buffer's size in bytes, as a u32. Only on PTX does the host pass it.
    #[non_exhaustive]
    SizeOf {
        /// The position of that buffer's parameter.
        param: u32,
    },
    /// A value that is four bytes among the arguments on PTX and MSL, and a pipeline constant elsewhere.
    Override(OverrideInfo),
    /// The texture of one of the source's bindings.
    #[non_exhaustive]
    Texture {
        /// Its group in the source.
        group: u32,
        /// Its number in the source.
        binding: u32,
        /// `sampled`, `depth` or `external`; for a storage texture, `read`, `write` or `read_write`.
        access: String,
        /// A storage texture's format, as WGSL names it.
        format: Option<String>,
    },
    /// The sampler of one of the source's bindings.
    #[non_exhaustive]
    Sampler {
        /// Its group in the source.
        group: u32,
        /// Its number in the source.
        binding: u32,
        /// Whether it compares.
        comparison: bool,
    },
    /// An array that overrides size. The host passes nothing for it.
    #[non_exhaustive]
    Array {
        /// The term that is its size in bytes.
        term: u32,
    },
    /// An input of a vertex or a fragment stage.
    Input(VaryingInfo),
}

impl BindingRole {
    /// Whether it is a uniform buffer or push constants, rather than a storage buffer.
    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Uniforms | Self::UniformBuffer | Self::PushConstants)
    }
}

/// What a binding holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BindingRole {
    /// A storage buffer that a parameter points to.
    Buffer,
    /// A uniform buffer that a parameter points to.
    UniformBuffer,
    /// The push constants or immediates that a parameter points to. They have no group or binding.
    PushConstants,
    /// The uniform block of scalar parameters.
    Uniforms,
    /// The storage buffer of globals, trap status, printed output and heap.
    State,
    /// MSL: the byte size of each other storage binding, in order, as a u32.
    Sizes,
}

impl Reflection {
    /// The description of no code.
    pub(crate) fn new(target: Target) -> Self {
        Self {
            target,
            kernels: Vec::new(),
            globals: Vec::new(),
            coroutines: Vec::new(),
            messages: Vec::new(),
            requires: Vec::new(),
            source_map: None,
        }
    }

    /// The kernel with this name in the source.
    pub fn kernel(&self, name: &str) -> Option<&KernelInfo> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}

impl AddressInfo {
    /// The tags by which a host can tell its buffers apart.
    pub const TAGS: std::ops::Range<u32> = 0x3000..0x4000;

    /// What the host writes in the uniform copy of a word that stands for a buffer, bound or not. The buffer starts
    /// `offset` bytes into its binding. `tag` is one of [`TAGS`](Self::TAGS), and is the same only for the same buffer.
    pub fn tagged_address(tag: u32, offset: u32) -> u64 {
        u64::from(tag) << 32 | u64::from(offset)
    }

    /// An address that names this word's binding in place of its buffer, which starts `offset` bytes into it. It serves
    /// if no other binding has that buffer, and no pointer to it is kept for a later launch.
    pub fn address(&self, offset: u32) -> u64 {
        u64::from(self.binding + 1) << 32 | u64::from(offset)
    }

    /// What the host writes for a buffer that has no binding, so that the kernel can still test or compare its address.
    /// `number` tells such buffers apart.
    pub fn unbound_address(number: u32) -> u64 {
        1 << 62 | u64::from(number) << 32
    }
}
