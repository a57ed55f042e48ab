//! The host runtime: devices that hold arrays and programs, and queue launches.

mod array;
#[cfg_attr(not(all(feature = "vulkan", feature = "cuda")), allow(unused))]
pub(crate) mod driver;
mod program;

pub use array::Array;
pub use program::{Dispatch, Kernel, Program};

use crate::{GpuKind, Limits, gpu, interp};
use driver::{Code, Description, Driver, Mailbox, Outcome, lock, out_of_memory};
use std::any::Any;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use warpline_ir::{Diagnostic, Diagnostics, Module};
use warpline_lower::{Artifact, Target, TargetOptions, describe};

/// How long the last owner of a device waits for its queue, before it leaves that to another thread.
const PATIENCE: Duration = Duration::from_secs(1);

/// Lets one graphics device open or close at a time. Drivers crash otherwise, though their APIs allow it.
fn take_turn(kind: DeviceKind) -> Option<MutexGuard<'static, ()>> {
    static TURN: Mutex<()> = Mutex::new(());
    matches!(kind, DeviceKind::Gpu(GpuKind::Vulkan | GpuKind::WebGpu)).then(|| lock(&TURN))
}

/// A kind of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceKind {
    /// The interpreter, on a thread of its own.
    Interp,
    /// A GPU.
    Gpu(GpuKind),
}

impl DeviceKind {
    /// Every kind, whether or not this build has it.
    pub const ALL: &[Self] =
        &[Self::Interp, Self::Gpu(GpuKind::Vulkan), Self::Gpu(GpuKind::WebGpu), Self::Gpu(GpuKind::Cuda)];

    /// The name on the command line, and of its cargo feature.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Interp => "interp",
            Self::Gpu(kind) => kind.name(),
        }
    }

    /// The format that it runs.
    pub const fn target(self) -> Target {
        match self {
            Self::Interp => Target::Wir,
            Self::Gpu(kind) => kind.target(),
        }
    }
}

impl From<GpuKind> for DeviceKind {
    fn from(kind: GpuKind) -> Self {
        Self::Gpu(kind)
    }
}

impl std::str::FromStr for DeviceKind {
    type Err = Diagnostics;

    fn from_str(name: &str) -> Outcome<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or_else(|| {
            Diagnostic::error(format!("there is no device `{name}`"))
                .help("choose interp, vulkan, webgpu or cuda")
                .into()
        })
    }
}

/// An open device, and its queue. Launches and writes are done in the order in which they were asked for.
///
/// Clones are the same device, and any thread can use it. It closes when its last clone, array and program have gone.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    kind: DeviceKind,
    description: Description,
    /// It is `None` only while it is being dropped.
    driver: Option<Box<dyn Driver>>,
    mailbox: Mailbox,
    /// Whether the host has given up on the work that is queued.
    is_abandoned: AtomicBool,
}

impl Drop for Shared {
    fn drop(&mut self) {
        let Some(driver) = self.driver.take() else { return };
        driver.cancel();
        let patience = if *self.is_abandoned.get_mut() { Duration::ZERO } else { PATIENCE };
        let (kind, is_busy) = (self.kind, driver.wait(patience) == Ok(false));
        let close = move || {
            while driver.wait(Duration::MAX) == Ok(false) {}
            let _turn = take_turn(kind);
            drop(driver);
        };
        // No driver can take a kernel back from a GPU, and it may never end.
        if is_busy { drop(std::thread::spawn(close)) } else { close() }
    }
}

impl Device {
    /// Opens the best device of this kind: a discrete GPU if there is one.
    ///
    /// CUDA takes the GPU that is current on this thread, or else the first. It works in that GPU's primary context and
    /// on its default stream, as CUDA's runtime, torch and CuPy do.
    pub fn open(kind: impl Into<DeviceKind>) -> Outcome<Self> {
        Self::open_in(kind.into(), gpu::Sharing::Shared)
    }

    /// As [`open`](Self::open), but CUDA works on the first GPU, in a context of its own.
    pub fn open_private(kind: impl Into<DeviceKind>) -> Outcome<Self> {
        Self::open_in(kind.into(), gpu::Sharing::Private)
    }

    fn open_in(kind: DeviceKind, sharing: gpu::Sharing) -> Outcome<Self> {
        let (mailbox, _turn) = (Mailbox::default(), take_turn(kind));
        let (description, driver) = match kind {
            DeviceKind::Interp => interp::device::open(mailbox.clone()),
            DeviceKind::Gpu(kind) => gpu::open(kind, sharing, mailbox.clone()),
        }?;
        Ok(Self(Arc::new(Shared { kind, description, driver: Some(driver), mailbox, is_abandoned: false.into() })))
    }

    fn driver(&self) -> &dyn Driver {
        self.0.driver.as_deref().expect("the device is open")
    }

    /// What it was opened as.
    pub fn kind(&self) -> DeviceKind {
        self.0.kind
    }

    /// The device's own name.
    pub fn name(&self) -> &str {
        &self.0.description.name
    }

    /// Which of the machine's GPUs it is, in CUDA's numbering; 0 for any other kind.
    pub fn index(&self) -> u32 {
        self.0.description.index
    }

    /// The most threads that a block can have.
    pub fn max_threads(&self) -> u32 {
        self.0.description.max_threads
    }

    /// How to compile for this device.
    pub fn target_options(&self) -> TargetOptions {
        let mut options = TargetOptions::new(self.0.kind.target());
        options.profile = self.0.description.profile.clone();
        // Nothing checks an access through an address, so the user must ask for them.
        options.profile.buffer_addresses = false;
        options
    }

    /// An array of this many bytes, all zero.
    pub fn zeros(&self, bytes: u64) -> Outcome<Array> {
        if bytes > self.0.description.max_array_bytes {
            return Err(out_of_memory(bytes));
        }
        Ok(Array::new(self.clone(), self.driver().allocate(bytes)?, bytes))
    }

    /// An array with a copy of these bytes.
    pub fn array(&self, bytes: &[u8]) -> Outcome<Array> {
        let array = self.zeros(bytes.len() as u64)?;
        array.write(bytes).map(|()| array)
    }

    /// An array in another library's memory, with no copy: the GPU's memory on CUDA, and the host's on the interpreter.
    /// `owner` is dropped, on any thread, once the array has gone and no queued work uses it.
    ///
    /// # Safety
    ///
    /// The `bytes` bytes at `address` must stay valid while `owner` lives. Nothing else may use them while the queue
    /// has work that does.
    #[allow(unsafe_code)]
    pub unsafe fn import(&self, address: u64, bytes: u64, owner: impl Any + Send + Sync) -> Outcome<Array> {
        if bytes > self.0.description.max_array_bytes {
            return Err(Diagnostic::error(format!("{} has no arrays of {bytes} bytes", self.name())).into());
        }
        Ok(Array::new(self.clone(), self.driver().import(address, bytes, Box::new(owner))?, bytes))
    }

    /// Loads finished code. It serves only the launches that it was compiled for.
    pub fn load_artifact(&self, artifact: Artifact) -> Outcome<Program> {
        self.check_target(artifact.reflection.target)?;
        let (reflection, limits) = (artifact.reflection.clone(), Limits::default());
        self.load(Code { reflection, artifact: Some(artifact.into()), module: None, limits })
    }

    /// Loads a module that is ready for a back end or for the interpreter, which keeps to `limits`.
    ///
    /// PTX is made at once. A shader is made when a launch first needs it, for that launch's block, its dynamic shared
    /// memory and those of its arguments that overlap, and is then kept.
    pub fn load_module(&self, module: Module, options: TargetOptions, limits: Limits) -> Outcome<Program> {
        self.check_target(options.target)?;
        let artifact = match options.target {
            Target::Ptx => Some(Arc::new(warpline_lower::lower(module.clone(), &options, &mut Default::default())?)),
            _ => None,
        };
        let reflection = artifact.as_ref().map_or_else(|| describe::module(&module), |it| it.reflection.clone());
        self.load(Code { reflection, artifact, module: Some((module, options)), limits })
    }

    fn load(&self, code: Code) -> Outcome<Program> {
        let code = Arc::new(code);
        Ok(Program::new(self.clone(), self.driver().load(code.clone())?, code))
    }

    fn check_target(&self, given: Target) -> Outcome {
        let (kind, wanted) = (self.0.kind, self.0.kind.target());
        if given == wanted {
            return Ok(());
        }
        let error = Diagnostic::error(format!("{} cannot run {}", kind.name(), given.name()));
        Err(error.help(format!("compile for the target `{}`", wanted.name())).into())
    }

    /// Waits for all queued work. The first trap since the last wait is an error.
    ///
    /// After a trap, what the launches that were queued behind it have written is unspecified. CUDA's driver then fails
    /// everything in this process; the other devices go on.
    pub fn synchronize(&self) -> Outcome {
        while !self.wait(Duration::MAX)? {}
        Ok(())
    }

    /// As [`synchronize`](Self::synchronize), but gives up after `timeout`. Returns whether the work is done.
    pub fn wait(&self, timeout: Duration) -> Outcome<bool> {
        let is_done = self.driver().wait(timeout)?;
        self.0.is_abandoned.fetch_and(!is_done, Relaxed);
        lock(&self.0.mailbox).failure.take_if(|_| is_done).map_or(Ok(is_done), Err)
    }

    /// Ends the interpreter's queued launches, so that the next wait fails. A GPU runs on, but closing it then does not wait.
    pub fn cancel(&self) {
        self.0.is_abandoned.store(true, Relaxed);
        self.driver().cancel();
    }

    /// What finished launches have printed since this was last called. CUDA writes to standard output by itself.
    pub fn take_printed(&self) -> String {
        std::mem::take(&mut lock(&self.0.mailbox).printed)
    }

    /// What the interpreter has found suspect since this was last called: races in buffers, and clamped indexes.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        std::mem::take(&mut lock(&self.0.mailbox).warnings)
    }

    /// How long the last [timed](Dispatch::timed) launch ran, once it has been waited for, if the device has a clock.
    pub fn take_elapsed(&self) -> Option<Duration> {
        lock(&self.0.mailbox).elapsed.take()
    }

    /// On CUDA, the `CUstream` that work is queued on.
    pub fn stream(&self) -> Option<usize> {
        self.driver().stream()
    }

    /// Makes CUDA queue on another `CUstream`, behind the work that is queued so far.
    ///
    /// # Safety
    ///
    /// `stream` must be a stream of this device's context for as long as `owner` lives.
    #[allow(unsafe_code)]
    pub unsafe fn set_stream(&self, stream: usize, owner: impl Any + Send + Sync) -> Outcome {
        self.driver().set_stream(stream, Box::new(owner))
    }

    /// Makes the `CUstream` `second` wait for the work that `first` has now. The host does not wait.
    ///
    /// # Safety
    ///
    /// Both must be streams of this device's context.
    #[allow(unsafe_code)]
    pub unsafe fn order_streams(&self, first: usize, second: usize) -> Outcome {
        self.driver().order_streams(first, second)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} ({})", self.0.kind.name(), self.name())
    }
}
