//! The driver of every API that runs shaders. Each API supplies only its buffers, pipelines and commands.

mod binder;
pub mod handles;
mod program;
mod queue;
mod state;

use super::layout::{self, Constants, fresh_tag};
use crate::runtime::driver::{Code, Description, Driver, Loaded, Mailbox, Memory, Opened, Outcome, lock};
use handles::Handle;
use queue::Queue;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use warpline_lower::Artifact;
use warpline_lower::reflection::{BindingInfo, BindingRole, KernelInfo};

/// Buffers are padded to a multiple of this, which every binding's stride divides.
pub const PADDING: u64 = 32;

/// What is bound to one of a kernel's bindings.
pub enum Resource<'a, A: Api> {
    Buffer(A::Buffer, Range<u64>),
    /// A uniform block for just this dispatch, or push constants.
    Bytes(&'a [u8]),
}

/// The size of a kernel's push constants.
pub fn pushed_bytes(kernel: &KernelInfo) -> u32 {
    let pushed = kernel.bindings.iter().find(|binding| binding.role == BindingRole::PushConstants);
    pushed.map_or(0, |binding| layout::padded(kernel, binding, 0) as u32)
}

/// The bindings of a kernel that are buffers in one group.
pub fn buffers_in(kernel: &KernelInfo, group: u32) -> impl Iterator<Item = &BindingInfo> {
    kernel.bindings.iter().filter(move |binding| binding.group == group && binding.role != BindingRole::PushConstants)
}

/// One API's device. Commands are recorded into a batch, and each sees what those before it wrote. A batch keeps what it
/// uses alive. Offsets and sizes of copies are multiples of four.
pub trait Api: Sized + Send + 'static {
    type Buffer: Clone + Send + Sync;
    type Pipeline: Send;
    /// Bytes on their way to the host.
    type Download: Send;

    /// Whether one buffer may be in two bindings of a dispatch that writes it, if they do not overlap.
    const BINDS_DISJOINT_RANGES: bool;

    /// A buffer of zeros.
    fn buffer(&mut self, bytes: u64) -> Outcome<Self::Buffer>;

    /// Its address in shaders that follow addresses, if the device has those.
    fn address(_buffer: &Self::Buffer) -> Option<u64> {
        None
    }

    /// It serves any handles that [filter](Handle::filtering) as these do.
    fn pipeline(
        &mut self,
        code: &Artifact,
        kernel: &KernelInfo,
        constants: &Constants,
        handles: &[Handle<Self>],
    ) -> Outcome<Self::Pipeline>;

    fn upload(&mut self, to: &Self::Buffer, offset: u64, bytes: &[u8]) -> Outcome;

    fn download(&mut self, from: &Self::Buffer, range: Range<u64>) -> Outcome<Self::Download>;

    fn copy(&mut self, from: &Self::Buffer, range: Range<u64>, to: &Self::Buffer, offset: u64) -> Outcome;

    fn clear(&mut self, buffer: &Self::Buffer, range: Range<u64>) -> Outcome;

    /// If it is `timed` and the device has a clock, yields the ticks before and after.
    fn dispatch(
        &mut self,
        pipeline: &Self::Pipeline,
        kernel: &KernelInfo,
        resources: &[Resource<Self>],
        handles: &[Handle<Self>],
        grid: [u32; 3],
        timed: bool,
    ) -> Outcome<Option<Self::Download>>;

    /// Starts the batch.
    fn submit(&mut self) -> Outcome;

    /// Whether the oldest batch that was started has finished in time. It is then forgotten.
    fn retire(&mut self, timeout: Duration) -> Outcome<bool>;

    /// Shows the bytes of a download whose batch has finished.
    fn read<T>(&self, download: Self::Download, visit: impl FnOnce(&[u8]) -> T) -> Outcome<T>;

    fn time_between(&self, ticks: [u64; 2]) -> Duration;
}

struct Shared<A: Api> {
    description: Description,
    queue: Mutex<Queue<A>>,
}

pub fn open<A: Api>(api: A, description: Description, mailbox: Mailbox) -> Opened {
    let shared = Shared { description: description.clone(), queue: Mutex::new(Queue::new(api, mailbox)) };
    Ok((description, Box::new(Arc::new(shared))))
}

impl<A: Api> Driver for Arc<Shared<A>> {
    fn allocate(&self, len: u64) -> Outcome<Box<dyn Memory>> {
        let capacity = len.max(1).next_multiple_of(PADDING);
        let buffer = lock(&self.queue).buffer(capacity)?;
        Ok(Box::new(Allocation {
            buffer,
            len,
            capacity,
            tag: fresh_tag(),
            is_addressed: false.into(),
            device: self.clone(),
        }))
    }

    fn load(&self, code: Arc<Code>) -> Outcome<Box<dyn Loaded>> {
        Ok(Box::new(program::Program::new(self.clone(), code)))
    }

    fn wait(&self, timeout: Duration) -> Outcome<bool> {
        lock(&self.queue).wait(timeout)
    }
}

struct Allocation<A: Api> {
    buffer: A::Buffer,
    len: u64,
    /// Its size with the padding.
    capacity: u64,
    tag: u32,
    /// Whether a kernel may have its address.
    is_addressed: AtomicBool,
    device: Arc<Shared<A>>,
}

impl<A: Api> Memory for Allocation<A> {
    fn write(&self, offset: u64, bytes: &[u8]) -> Outcome {
        lock(&self.device.queue).write(&self.buffer, offset, bytes, self.len)
    }

    fn read(&self, offset: u64, bytes: &mut [u8]) -> Outcome {
        lock(&self.device.queue).read(&self.buffer, offset, bytes)
    }

    fn address(&self) -> Option<u64> {
        A::address(&self.buffer).inspect(|_| self.is_addressed.store(true, Ordering::Relaxed))
    }
}

impl<A: Api> Drop for Allocation<A> {
    /// Queued work holds only the buffers that it binds. One more command holds this one until that work is done.
    fn drop(&mut self) {
        if *self.is_addressed.get_mut() {
            lock(&self.device.queue).record(self.capacity, |api| api.clear(&self.buffer, 0..4)).unwrap_or(());
        }
    }
}
