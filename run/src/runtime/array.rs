//! Memory on a device.

use super::Device;
use super::driver::{Memory, Outcome, out_of_memory};
use crate::request::Extent;
use std::sync::Arc;
use warpline_ir::Diagnostic;

/// Bytes on a device, or a view of some of them. Clones and views are the same memory, which is freed when the last of
/// them has gone and no queued work uses it.
#[derive(Clone)]
pub struct Array {
    allocation: Arc<Allocation>,
    offset: u64,
    len: u64,
}

struct Allocation {
    // Before the device, so that it is dropped first.
    memory: Box<dyn Memory>,
    len: u64,
    device: Device,
}

impl Array {
    pub(super) fn new(device: Device, memory: Box<dyn Memory>, len: u64) -> Self {
        Self { allocation: Arc::new(Allocation { memory, len, device }), offset: 0, len }
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.allocation.device
    }

    /// How many bytes into its allocation it starts. Allocations are aligned to at least 16 bytes, unless imported.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Its size in bytes.
    pub fn len(&self) -> u64 {
        self.len
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The `len` bytes that start at `offset`. A kernel gets the address of the first, and through a pointer can still
    /// reach those before it.
    pub fn view(&self, offset: u64, len: u64) -> Outcome<Self> {
        self.check_range(offset, len)?;
        Ok(Self { allocation: self.allocation.clone(), offset: self.offset + offset, len })
    }

    /// Queues a write over its start. The bytes are copied before this returns.
    pub fn write(&self, bytes: &[u8]) -> Outcome {
        self.check_range(0, bytes.len() as u64)?;
        if bytes.is_empty() { Ok(()) } else { self.allocation.memory.write(self.offset, bytes) }
    }

    /// [Waits](Device::synchronize) for the device, and copies its first bytes.
    pub fn read_into(&self, bytes: &mut [u8]) -> Outcome {
        self.check_range(0, bytes.len() as u64)?;
        self.device().synchronize()?;
        if bytes.is_empty() { Ok(()) } else { self.allocation.memory.read(self.offset, bytes) }
    }

    /// [Waits](Device::synchronize) for the device, and copies all its bytes.
    pub fn read(&self) -> Outcome<Vec<u8>> {
        let mut bytes = Vec::new();
        let len = usize::try_from(self.len).ok().filter(|&len| bytes.try_reserve_exact(len).is_ok());
        bytes.resize(len.ok_or_else(|| out_of_memory(self.len))?, 0);
        self.read_into(&mut bytes).map(|()| bytes)
    }

    /// Its address in kernels, which the host may store in another array or in a global. It does not keep the array
    /// alive. It is `None` on a device whose kernels reach only the arrays among their arguments. On Vulkan it serves
    /// code that is compiled with the profile's `buffer_addresses`.
    pub fn address(&self) -> Option<u64> {
        self.allocation.memory.address().map(|start| start + self.offset)
    }

    /// Where another library finds it, with no copy: in the GPU's memory on CUDA, and in the host's on the interpreter.
    pub fn exported_address(&self) -> Option<u64> {
        self.allocation.memory.exported_address().map(|start| start + self.offset)
    }

    fn check_range(&self, offset: u64, len: u64) -> Outcome {
        if offset.checked_add(len).is_some_and(|end| end <= self.len) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("{len} bytes at offset {offset} do not fit in an array of {}", self.len)).into())
    }

    /// Its place, given all the arrays of a launch.
    pub(super) fn extent(&self, arrays: &[Self]) -> Extent {
        let first = arrays.iter().position(|other| Arc::ptr_eq(&other.allocation, &self.allocation));
        let (allocation_len, offset, len) = (self.allocation.len, self.offset, self.len);
        Extent { allocation: first.unwrap_or_default(), allocation_len, offset, len }
    }

    /// Its allocation, as its own device's driver knows it.
    #[cfg(any(feature = "vulkan", feature = "webgpu", feature = "cuda"))]
    pub(crate) fn memory<T: Memory>(&self) -> &T {
        <dyn std::any::Any>::downcast_ref(&*self.allocation.memory).expect("a launch has only arrays of its own device")
    }
}

impl std::fmt::Debug for Array {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} bytes on {:?}", self.len, self.device())
    }
}
