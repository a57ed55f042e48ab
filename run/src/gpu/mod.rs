//! Launching compiled kernels through Vulkan, WebGPU or CUDA.

mod bindings;
mod check;
#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
mod cuda;
mod report;
#[cfg(feature = "vulkan")]
#[allow(unsafe_code)]
mod vulkan;
#[cfg(feature = "webgpu")]
mod webgpu;

pub use bindings::Bindings;

use crate::launch::check_not_cancelled;
use crate::{Arg, Launch};
use std::ops::RangeInclusive;
use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::{Artifact, Profile, Target, TargetOptions};

/// A way to reach a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GpuKind {
    /// Runs SPIR-V untouched.
    Vulkan,
    /// Runs WGSL through wgpu, at the adapter's own limits.
    WebGpu,
    /// Runs PTX through NVIDIA's driver.
    Cuda,
}

impl GpuKind {
    /// Every kind, whether or not this build has it.
    pub const ALL: &[GpuKind] = &[Self::Vulkan, Self::WebGpu, Self::Cuda];

    /// The name on the command line, and of its cargo feature.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Vulkan => "vulkan",
            Self::WebGpu => "webgpu",
            Self::Cuda => "cuda",
        }
    }

    /// The format that it runs.
    pub const fn target(self) -> Target {
        match self {
            Self::Vulkan => Target::SpirV,
            Self::WebGpu => Target::Wgsl,
            Self::Cuda => Target::Ptx,
        }
    }
}

/// What an open device has, and the largest launch that it takes.
struct Description {
    name: String,
    profile: Profile,
    max_grid: [u32; 3],
    max_block: [u32; 3],
    max_threads: u32,
    /// In one storage binding.
    max_buffer_bytes: u64,
    /// In one uniform binding.
    max_uniform_bytes: u64,
    max_uniform_buffers: u32,
    /// Descriptor sets, or bind groups.
    max_groups: u32,
    /// The subgroup sizes that a kernel may ask for; `None` if the device promises none.
    subgroup_sizes: Option<RangeInclusive<u32>>,
}

/// One API's way to run a launch that fits its device.
trait Driver: Send {
    fn launch(&mut self, device: &Description, artifact: &Artifact, launch: &mut Launch) -> Result<(), Diagnostics>;
}

/// An open device.
pub struct Gpu {
    kind: GpuKind,
    description: Description,
    driver: Box<dyn Driver>,
}

type Opened = Result<(Description, Box<dyn Driver>), Diagnostic>;

fn open_driver(kind: GpuKind) -> Opened {
    match kind {
        #[cfg(feature = "vulkan")]
        GpuKind::Vulkan => vulkan::open(),
        #[cfg(feature = "webgpu")]
        GpuKind::WebGpu => webgpu::open(),
        #[cfg(feature = "cuda")]
        GpuKind::Cuda => cuda::open(),
        #[cfg(not(all(feature = "vulkan", feature = "webgpu", feature = "cuda")))]
        _ => Err(Diagnostic::error(format!("this build of Warpline cannot launch on {}", kind.name()))
            .help(format!("build it with the cargo feature `{}`", kind.name()))),
    }
}

impl Gpu {
    /// Opens the best device of this kind: a discrete GPU if there is one.
    pub fn open(kind: GpuKind) -> Result<Self, Diagnostics> {
        let (description, driver) = open_driver(kind)?;
        Ok(Self { kind, description, driver })
    }

    /// The device's own name.
    pub fn name(&self) -> &str {
        &self.description.name
    }

    /// How to compile for this device.
    pub fn target_options(&self) -> TargetOptions {
        let mut options = TargetOptions::new(self.kind.target());
        options.profile = self.description.profile.clone();
        options
    }

    /// How to compile for this device and [just this launch](Launch::specialize).
    pub fn options_for(&self, launch: &Launch) -> TargetOptions {
        launch.specialize(self.target_options())
    }

    /// Runs a kernel to its end, and updates the launch's buffers, printed output and time. A trap is an error.
    ///
    /// CUDA runs it in a context of its own, and leaves the thread's current context as it was.
    /// After a trap or a fault, CUDA's driver fails every later launch in the same process.
    pub fn launch(&mut self, artifact: &Artifact, launch: &mut Launch) -> Result<(), Diagnostics> {
        let (given, wanted) = (artifact.reflection.target, self.kind.target());
        if given != wanted {
            let error = Diagnostic::error(format!("{} cannot run {}", self.kind.name(), given.name()));
            return Err(error.help(format!("compile for the target `{}`", wanted.name())).into());
        }
        let kernel = check::kernel(&artifact.reflection, launch)?;
        check::device(&self.description, &artifact.reflection, kernel, launch)?;
        check_not_cancelled(&launch.cancelled)?;
        self.driver.launch(&self.description, artifact, launch)
    }
}

impl Launch {
    /// Fixes a shader's sizes to this launch's, and lets parameters that name one buffer share a binding.
    pub fn specialize(&self, mut options: TargetOptions) -> TargetOptions {
        if matches!(options.target, Target::SpirV | Target::Msl | Target::Wgsl) {
            options.workgroup_size = Some(self.block).filter(|block| !block.contains(&0));
            options.dynamic_shared_bytes = Some(self.shared_bytes);
            options.shared_bindings = aliasing_parameters(self);
        }
        options
    }
}

/// Each address in an argument: its offset there, and the position of its buffer.
fn addresses(arg: &Arg) -> Vec<(u32, usize)> {
    match arg {
        Arg::Bytes(_) | Arg::Texture { .. } | Arg::Sampler(_) => Vec::new(),
        Arg::Buffer(buffer) => vec![(0, *buffer)],
        Arg::Struct { buffers, .. } => buffers.clone(),
    }
}

/// An argument's bytes, with `address_of` each buffer written into them. The launch has been checked.
fn argument_bytes(arg: &Arg, address_of: impl Fn(usize) -> u64) -> Vec<u8> {
    let mut bytes = match arg {
        Arg::Buffer(_) => vec![0; 8],
        Arg::Texture { .. } | Arg::Sampler(_) => Vec::new(),
        Arg::Bytes(bytes) | Arg::Struct { bytes, .. } => bytes.clone(),
    };
    for (offset, buffer) in addresses(arg) {
        bytes[offset as usize..][..8].copy_from_slice(&address_of(buffer).to_le_bytes());
    }
    bytes
}

/// The groups of parameters that reach a common buffer, directly or through each other.
fn aliasing_parameters(launch: &Launch) -> Vec<Vec<u32>> {
    let mut groups: Vec<(Vec<u32>, Vec<usize>)> = Vec::new();
    for (position, arg) in (0..).zip(&launch.args) {
        let (mut params, mut buffers) = (vec![position], Vec::from_iter(addresses(arg).into_iter().map(|(_, b)| b)));
        let own = buffers.clone();
        for (others, theirs) in groups.extract_if(.., |(_, theirs)| theirs.iter().any(|buffer| own.contains(buffer))) {
            params.extend(others);
            buffers.extend(theirs);
        }
        params.sort_unstable();
        buffers.sort_unstable();
        groups.push((params, buffers));
    }
    let repeats = |buffers: &[usize]| buffers.windows(2).any(|pair| pair[0] == pair[1]);
    groups.into_iter().filter(|(_, buffers)| repeats(buffers)).map(|(params, _)| params).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_that_reach_one_buffer_are_grouped() {
        let mut launch = Launch::new("k", [1; 3], [1; 3]);
        let pair = Arg::Struct { bytes: vec![0; 16], buffers: vec![(0, 0), (8, 2)] };
        launch.args = vec![Arg::Buffer(0), Arg::Buffer(1), Arg::Bytes(vec![0; 4]), Arg::Buffer(2), pair];
        assert_eq!(aliasing_parameters(&launch), [[0, 3, 4]]);
    }
}
