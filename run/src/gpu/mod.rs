//! The devices that are GPUs, and launching one kernel on one of them from the host's buffers.

mod bindings;
#[cfg(feature = "cuda")]
#[allow(unsafe_code)]
mod cuda;
mod layout;
#[cfg(any(feature = "vulkan", feature = "webgpu"))]
mod shader;
#[cfg(feature = "vulkan")]
#[allow(unsafe_code)]
mod vulkan;
#[cfg(feature = "webgpu")]
mod webgpu;

pub use bindings::Bindings;
pub(crate) use layout::group_count;

use crate::launch::check_not_cancelled;
use crate::request::Request;
use crate::runtime::driver::{Mailbox, Opened, Outcome};
use crate::{Array, Device, Dispatch, Launch, Program};
use warpline_ir::Diagnostics;
use warpline_lower::{Artifact, Target, TargetOptions};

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

/// Whether a device works in the same context as other libraries, where its API has that choice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sharing {
    Shared,
    Private,
}

#[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
pub(crate) fn open(kind: GpuKind, sharing: Sharing, mailbox: Mailbox) -> Opened {
    match kind {
        #[cfg(feature = "vulkan")]
        GpuKind::Vulkan => vulkan::open(mailbox),
        #[cfg(feature = "webgpu")]
        GpuKind::WebGpu => webgpu::open(mailbox),
        #[cfg(feature = "cuda")]
        GpuKind::Cuda => cuda::open(sharing, mailbox),
        #[cfg(not(all(feature = "vulkan", feature = "webgpu", feature = "cuda")))]
        _ => Err(warpline_ir::Diagnostic::error(format!("this build of Warpline cannot launch on {}", kind.name()))
            .help(format!("build it with the cargo feature `{}`", kind.name()))
            .into()),
    }
}

/// A GPU that runs one [`Launch`] at a time, with all its buffers copied there and back. A [`Device`] keeps them.
pub struct Gpu(Device);

impl Gpu {
    /// Opens the best device of this kind: a discrete GPU if there is one.
    pub fn open(kind: GpuKind) -> Result<Self, Diagnostics> {
        Device::open_private(kind).map(Self)
    }

    /// The device's own name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// How to compile for this device.
    pub fn target_options(&self) -> TargetOptions {
        self.0.target_options()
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
        let (device, program) = (&self.0, self.0.load_artifact(artifact.clone())?);
        let kernel = program.kernel(&launch.kernel)?;
        let mut dispatch = Dispatch::new(launch.grid, launch.block);
        (dispatch.shared_bytes, dispatch.args, dispatch.overrides) =
            (launch.shared_bytes, launch.args.clone(), launch.overrides.clone());
        dispatch.arrays =
            launch.buffers.iter().map(|bytes| device.zeros(bytes.len() as u64)).collect::<Outcome<_>>()?;
        check_not_cancelled(&launch.cancelled)?;
        if launch.warm_up > 0 && device.kind() == GpuKind::Vulkan.into() {
            upload(launch, &program, &dispatch.arrays)?;
            (0..launch.warm_up).try_for_each(|_| kernel.launch(&dispatch))?;
            // The timed run will show any failure again.
            device.synchronize().unwrap_or(());
            device.take_printed();
            program.reset();
        }
        upload(launch, &program, &dispatch.arrays)?;
        dispatch.timed = true;
        kernel.launch(&dispatch)?;
        let finished = device.synchronize();
        (launch.printed, launch.elapsed) = (device.take_printed(), device.take_elapsed());
        finished
            .and(dispatch.arrays.iter().zip(&mut launch.buffers).try_for_each(|(array, bytes)| array.read_into(bytes)))
    }
}

fn upload(launch: &Launch, program: &Program, arrays: &[Array]) -> Outcome {
    arrays.iter().zip(&launch.buffers).try_for_each(|(array, bytes)| array.write(bytes))?;
    launch.globals.iter().try_for_each(|(name, bytes)| program.write_global(name, bytes))
}

impl Launch {
    /// Fixes a shader's sizes to this launch's, and lets parameters that name one buffer share a binding.
    pub fn specialize(&self, mut options: TargetOptions) -> TargetOptions {
        if matches!(options.target, Target::SpirV | Target::Msl | Target::Wgsl) {
            options.workgroup_size = Some(self.block).filter(|block| !block.contains(&0));
            options.dynamic_shared_bytes = Some(self.shared_bytes);
            options.shared_bindings = Request::from(self).shared_bindings();
        }
        options
    }
}
