//! The bytes of an object, which may be memory that the host can see too.

#![allow(unsafe_code)]

use crate::runtime::driver::Owner;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

/// What DLPack asks of an array's start.
const ALIGNMENT: usize = 256;

pub enum Storage {
    Own(Vec<u8>),
    Array(HostMemory),
}

/// The memory of one of a device's arrays. The host leaves it alone while the interpreter has work that uses it.
pub struct HostMemory {
    bytes: NonNull<[u8]>,
    _owner: Owner,
}

// SAFETY: it is the only handle to those bytes that the interpreter has, and their owner can be sent.
unsafe impl Send for HostMemory {}

/// Frees what [`HostMemory::zeroed`] allocated.
struct Block(NonNull<u8>, std::alloc::Layout);

// SAFETY: it is only ever dropped.
unsafe impl Send for Block {}
unsafe impl Sync for Block {}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: this is the layout that it was allocated with.
        unsafe { std::alloc::dealloc(self.0.as_ptr(), self.1) }
    }
}

impl HostMemory {
    pub fn zeroed(len: usize) -> Option<Self> {
        // Only with no alignment does the allocator give fresh pages without touching them.
        let layout = std::alloc::Layout::array::<u8>(len.checked_add(ALIGNMENT)?).ok()?;
        // SAFETY: the size is not zero, and leaves room to align the start.
        unsafe {
            let block = NonNull::new(std::alloc::alloc_zeroed(layout))?;
            let bytes = NonNull::slice_from_raw_parts(block.add(block.align_offset(ALIGNMENT)), len);
            Some(Self { bytes, _owner: Box::new(Block(block, layout)) })
        }
    }

    /// Memory that the caller of [`crate::Device::import`] has vouched for.
    pub fn imported(address: usize, len: usize, owner: Owner) -> Option<Self> {
        let start =
            NonNull::new(std::ptr::with_exposed_provenance_mut(address)).or((len == 0).then(NonNull::dangling))?;
        Some(Self { bytes: NonNull::slice_from_raw_parts(start, len), _owner: owner })
    }

    pub fn address(&self) -> usize {
        self.bytes.as_ptr().expose_provenance()
    }
}

impl Storage {
    /// Its bytes if they are its own, which leaves it empty.
    pub fn take(&mut self) -> Vec<u8> {
        match std::mem::replace(self, Self::Own(Vec::new())) {
            Self::Own(bytes) => bytes,
            Self::Array(_) => Vec::new(),
        }
    }
}

impl Deref for Storage {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Own(bytes) => bytes,
            // SAFETY: the owner keeps the bytes valid, and nothing else uses them meanwhile.
            Self::Array(memory) => unsafe { memory.bytes.as_ref() },
        }
    }
}

impl DerefMut for Storage {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u8] {
        match self {
            Self::Own(bytes) => bytes,
            // SAFETY: as above.
            Self::Array(memory) => unsafe { memory.bytes.as_mut() },
        }
    }
}
