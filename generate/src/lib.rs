//! Random programs that are valid, terminate, have no race and have one defined result.
//!
//! Bytes make every choice. Zero is the simplest one, and bytes that run out count as zeros, so fewer bytes give a
//! smaller program. Each thread owns one row of every array, and stirs what it computes into a digest.

#[macro_use]
mod writer;

mod addresses;
mod allocation;
mod calls;
mod choices;
mod coroutines;
mod floats;
mod flow;
mod idioms;
mod kernel;
mod loops;
mod memory;
mod numbers;
mod objects;
mod pointers;
mod rounding;
mod shaders;
mod shrink;
mod statements;
mod symbols;
mod textures;
mod threads;

pub use shrink::{Shrinker, shrink};
pub use symbols::Split;

use warpline_ir::{Dimension, Stage};

/// The kernel's name.
pub const KERNEL: &str = "main";
/// The name of a last parameter that some kernels have. It names another's buffer and is only compared, so it need
/// not share a binding.
pub const ALIAS: &str = "alias";
/// The threads of a workgroup. They must fit in one subgroup.
pub const THREADS: u32 = 8;
/// The name of the vertex stage that comes with a fragment stage. Its three vertices cover the picture.
pub const COVER: &str = "cover";
/// The columns and rows of the picture that a fragment stage draws: a pixel for each thread.
pub const PICTURE: [u32; 2] = [4, THREADS / 4];
/// A heap of this size is enough for any program, if freed memory is used again.
pub const HEAP_BYTES: u32 = 512 << 10;

/// How much a program may ask of its target. Each has all that the one before has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dialect {
    /// What every target has. Floats stay small enough for each operation to be exact.
    Portable,
    /// Also memory orders, fences and subgroup barriers.
    Vulkan,
    /// Also any float, 64-bit atomics and inline PTX that is never reached.
    Native,
}

/// What kind of program is wanted.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    /// How much it may ask of its target.
    pub dialect: Dialect,
    /// The stage of a shader, which has bindings, push constants and textures; `None` for a plain kernel.
    pub stage: Option<Stage>,
    /// For a fragment stage: gives the compute stage that does the same, and writes each pixel to the first buffer.
    pub as_compute: bool,
}

impl From<Dialect> for Request {
    fn from(dialect: Dialect) -> Self {
        Self { dialect, stage: None, as_compute: false }
    }
}

/// One argument of the kernel.
#[derive(Clone, Debug)]
pub enum Argument {
    /// A scalar or a struct.
    Bytes(Vec<u8>),
    /// The buffer at this position.
    Buffer(usize),
    /// A texture.
    Texture {
        /// The position of the buffer that has its texels.
        buffer: usize,
        /// Its format's name in WebGPU.
        format: &'static str,
        /// How its texels are arranged.
        dimension: Dimension,
        /// Its width, its height, and its depth or layers.
        size: [u32; 3],
        /// Its mip levels.
        levels: u32,
    },
    /// A sampler, as `warpline run` takes it.
    Sampler(String),
}

/// What a program is launched with.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// How many workgroups.
    pub groups: u32,
    /// The kernel state, if the program has one.
    pub state: Option<Vec<u8>>,
    /// The declared arguments.
    pub arguments: Vec<Argument>,
    /// The buffers, which hold the result afterwards.
    pub buffers: Vec<Vec<u8>>,
    /// The globals that the host writes.
    pub globals: Vec<(String, Vec<u8>)>,
}

/// A program and its inputs.
#[derive(Clone, Debug)]
pub struct Program {
    /// What to launch it with.
    pub inputs: Inputs,
    symbols: symbols::Symbols,
    /// The bytes that each statement and expression came from.
    spans: Vec<std::ops::Range<usize>>,
}

impl Program {
    /// The program that these bytes choose.
    pub fn new(bytes: &[u8], request: impl Into<Request>) -> Self {
        let mut writer = writer::Writer::new(bytes, request.into());
        writer.kernel();
        Self { inputs: writer.inputs, symbols: writer.symbols, spans: writer.choices.spans }
    }

    /// The program as one `.wir` module.
    pub fn text(&self) -> String {
        self.symbols.whole(self.inputs.state.is_some())
    }

    /// The same program as several modules and deferred jobs.
    pub fn split(&self) -> Split {
        self.symbols.split(self.inputs.state.is_some())
    }
}
