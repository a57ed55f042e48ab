//! What the runtime asks of each kind of device.

use super::Dispatch;
use crate::Limits;
use crate::request::Request;
use crate::supplied::Values;
use std::any::Any;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use warpline_ir::{Diagnostic, Diagnostics, Module};
use warpline_lower::{Artifact, Profile, Reflection, TargetOptions};

pub type Outcome<T = ()> = Result<T, Diagnostics>;

/// Whatever keeps another library's memory or stream alive.
pub type Owner = Box<dyn Any + Send + Sync>;

pub type Opened = Outcome<(Description, Box<dyn Driver>)>;

/// What an open device has, and the largest launch that it takes.
#[derive(Clone)]
pub struct Description {
    pub name: String,
    /// CUDA's number for the GPU.
    pub index: u32,
    pub profile: Profile,
    pub max_grid: [u32; 3],
    pub max_block: [u32; 3],
    pub max_threads: u32,
    /// In one allocation.
    pub max_array_bytes: u64,
    /// In one storage binding.
    pub max_buffer_bytes: u64,
    /// In one uniform binding.
    pub max_uniform_bytes: u64,
    pub max_uniform_buffers: u32,
    /// In push constants or immediates.
    pub max_pushed_bytes: u32,
    /// Descriptor sets, or bind groups.
    pub max_groups: u32,
    /// What the start of a binding in its buffer must be a multiple of.
    pub binding_alignment: u64,
    /// The subgroup sizes that a kernel may ask for; `None` if the device promises none.
    pub subgroup_sizes: Option<RangeInclusive<u32>>,
}

impl Description {
    /// A device with CUDA's limits, which has no bindings.
    pub fn with_pointers(name: String, profile: Profile) -> Self {
        Self {
            name,
            index: 0,
            max_grid: [u32::MAX; 3],
            max_block: [1024; 3],
            max_threads: 1024,
            max_array_bytes: isize::MAX as u64,
            max_buffer_bytes: u64::MAX,
            max_uniform_bytes: u64::MAX,
            max_uniform_buffers: u32::MAX,
            max_pushed_bytes: u32::MAX,
            max_groups: u32::MAX,
            binding_alignment: 1,
            subgroup_sizes: Some(32..=32),
            profile,
        }
    }
}

/// What a program was loaded from.
pub struct Code {
    /// The artifact's, or else what the module says of itself.
    pub reflection: Reflection,
    /// Finished code that serves every launch.
    pub artifact: Option<Arc<Artifact>>,
    /// The module, and how to compile it.
    pub module: Option<(Module, TargetOptions)>,
    pub limits: Limits,
}

/// What finished launches have left for the host.
#[derive(Default)]
pub struct Mail {
    pub printed: String,
    pub warnings: Vec<Diagnostic>,
    /// The first since the last wait.
    pub failure: Option<Diagnostics>,
    pub elapsed: Option<Duration>,
}

pub type Mailbox = Arc<Mutex<Mail>>;

/// One device and its queue, which does all that it is given in order.
pub trait Driver: Any + Send + Sync {
    /// Zeroed memory.
    fn allocate(&self, bytes: u64) -> Outcome<Box<dyn Memory>>;

    /// Memory of another library. The caller vouches for it, as [`super::Device::import`] says.
    fn import(&self, _address: u64, _bytes: u64, _owner: Owner) -> Outcome<Box<dyn Memory>> {
        let error = Diagnostic::error("only `cuda` and `interp` can use another library's memory");
        Err(error.help("copy the data into an array of this device").into())
    }

    fn load(&self, code: Arc<Code>) -> Outcome<Box<dyn Loaded>>;

    /// Whether the queue became empty in time. All that finished work has left is then in the mailbox.
    fn wait(&self, timeout: Duration) -> Outcome<bool>;

    /// Ends the queued launches, if the device can.
    fn cancel(&self) {}

    /// Queues on another library's stream from now on. The caller vouches for it.
    fn set_stream(&self, _stream: usize, _owner: Owner) -> Outcome {
        Err(Diagnostic::error("only `cuda` has streams").into())
    }

    /// The stream that it queues on, if it has streams.
    fn stream(&self) -> Option<usize> {
        None
    }

    /// Makes the second stream wait for what the first has now. The caller vouches for both.
    fn order_streams(&self, _first: usize, _second: usize) -> Outcome {
        Err(Diagnostic::error("only `cuda` has streams").into())
    }
}

/// One allocation. It may be dropped while queued work still uses it. Ranges have been checked.
pub trait Memory: Any + Send + Sync {
    fn write(&self, offset: u64, bytes: &[u8]) -> Outcome;

    fn read(&self, offset: u64, bytes: &mut [u8]) -> Outcome;

    /// Its address in kernels, if that holds wherever it is stored.
    fn address(&self) -> Option<u64>;

    /// Its address in other libraries.
    fn exported_address(&self) -> Option<u64> {
        None
    }
}

/// A program and its globals. A kernel is its position in the code's reflection, and a launch of it has been checked
/// against that.
pub trait Loaded: Send + Sync {
    fn launch(&self, kernel: usize, request: &Request, values: &Values, dispatch: &Dispatch) -> Outcome;

    /// The code that such a launch runs.
    fn compile(&self, kernel: usize, request: &Request) -> Outcome<Option<Arc<Artifact>>>;

    fn write_global(&self, name: &str, bytes: &[u8]) -> Outcome;

    fn read_global(&self, name: &str) -> Outcome<Vec<u8>>;

    /// Gives the globals their first contents again, on a device that warms up.
    fn reset(&self) {}
}

/// A panic is a bug that has been reported once. It must not also keep resources from being freed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn out_of_memory(bytes: u64) -> Diagnostics {
    let error = Diagnostic::error(format!("the device is out of memory: it has no room for {bytes} more bytes"));
    error.help("free other arrays first, or use a smaller one").into()
}

/// The error of everything that is asked of a device once it has failed for good.
#[cfg(any(feature = "vulkan", feature = "webgpu", feature = "cuda"))]
pub fn lost(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("the device is lost, and its arrays with it: {cause}"))
        .help("run the kernel on the interpreter, which finds accesses out of bounds and hangs")
}
