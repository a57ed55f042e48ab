//! One launch of a kernel, described in the same way for every device.

use crate::{Sampler, Texture};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use warpline_ir::Diagnostic;

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Arg {
    /// A scalar's or a by-value struct's bytes, little-endian. Eight zeros are a null pointer.
    Bytes(Vec<u8>),
    /// The address of the launch's buffer at this position.
    Buffer(usize),
    /// A by-value struct with addresses in it, such as a slice.
    Struct {
        /// Its bytes.
        bytes: Vec<u8>,
        /// The offset of each address, and the position of its buffer.
        buffers: Vec<(u32, usize)>,
    },
    /// A texture whose texels are in one of the launch's buffers.
    Texture {
        /// The buffer's position.
        buffer: usize,
        /// How its bytes make a texture.
        texture: Texture,
    },
    /// A sampler.
    Sampler(Sampler),
}

/// A kernel's grid and inputs, and after the launch its outputs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name in the source.
    pub kernel: String,
    /// Workgroups in each dimension.
    pub grid: [u32; 3],
    /// Threads of a workgroup in each dimension.
    pub block: [u32; 3],
    /// The size of dynamic shared memory.
    pub shared_bytes: u32,
    /// One for each parameter, but for the sizes of bindings and the overrides.
    pub args: Vec<Arg>,
    /// The buffers that arguments point to. The launch updates them.
    pub buffers: Vec<Vec<u8>>,
    /// Globals that the host writes first, by their names in the source.
    pub globals: Vec<(String, Vec<u8>)>,
    /// Vulkan only: how often to run the kernel first and discard its results, so that the timed run finds the device warm.
    pub warm_up: u32,
    /// Values for overrides, by name or id. The others keep their defaults.
    pub overrides: Vec<(String, f64)>,
    /// Another thread can set this to end the launch with an error. A kernel that a GPU has started cannot be stopped.
    /// Clones of a launch share it.
    pub cancelled: Arc<AtomicBool>,
    /// What the kernel printed, even if it then trapped.
    pub printed: String,
    /// What the interpreter found suspect: races in buffers, and indexes that were clamped.
    pub warnings: Vec<Diagnostic>,
    /// How long the kernel ran, by the device's own clock where it has one.
    pub elapsed: Option<Duration>,
}

impl Launch {
    /// A launch with no arguments so far.
    pub fn new(kernel: impl Into<String>, grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            kernel: kernel.into(),
            grid,
            block,
            shared_bytes: 0,
            args: Vec::new(),
            buffers: Vec::new(),
            globals: Vec::new(),
            warm_up: 0,
            overrides: Vec::new(),
            cancelled: Arc::default(),
            printed: String::new(),
            warnings: Vec::new(),
            elapsed: None,
        }
    }

    /// Adds a buffer as the next argument, and returns its position among the buffers.
    pub fn push_buffer(&mut self, bytes: Vec<u8>) -> usize {
        self.args.push(Arg::Buffer(self.buffers.len()));
        self.buffers.push(bytes);
        self.buffers.len() - 1
    }

    /// Adds a texture as the next argument, and returns the position of its texels among the buffers.
    pub fn push_texture(&mut self, texture: Texture, texels: Vec<u8>) -> usize {
        self.args.push(Arg::Texture { buffer: self.buffers.len(), texture });
        self.buffers.push(texels);
        self.buffers.len() - 1
    }

    /// Adds a scalar or a struct as the next argument.
    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.args.push(Arg::Bytes(bytes.to_vec()));
    }
}

/// Fails once a launch's `cancelled` is set.
pub(crate) fn check_not_cancelled(cancelled: &AtomicBool) -> Result<(), Diagnostic> {
    if cancelled.load(Relaxed) { Err(Diagnostic::error("the launch was cancelled")) } else { Ok(()) }
}
