//! Runs PTX through NVIDIA's driver, which is loaded at run time.
//!
//! Every `unsafe` block here calls the driver with this device's context current, with handles made in that context,
//! and with pointers to locals that outlive the call.

mod context;
mod program;

use super::Sharing;
use crate::runtime::driver::{
    Code, Description, Driver, Loaded, Mailbox, Memory, Opened, Outcome, Owner, out_of_memory,
};
use context::{Context, failed};
use cudarc::driver::result::{self as cu, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use warpline_ir::Diagnostic;
use warpline_lower::{Profile, Target};

/// The driver compiles PTX for any later architecture, so code need not name one newer than this.
const NEWEST_SM: u32 = 90;

struct Cuda {
    context: Arc<Context>,
    /// Whether memory can be allocated and freed in the stream's order, with no wait.
    has_pools: bool,
    resident_threads: usize,
}

fn unavailable(cause: &str) -> Diagnostic {
    Diagnostic::error(format!("found no CUDA device: {cause}"))
        .help("install NVIDIA's driver, or run on another device or the interpreter")
}

fn choose(sharing: Sharing) -> Result<sys::CUdevice, DriverError> {
    cu::init()?;
    let mut device = cu::device::get(0)?;
    if sharing == Sharing::Shared && cu::ctx::get_current()?.is_some() {
        unsafe { sys::cuCtxGetDevice(&mut device) }.result()?;
    }
    Ok(device)
}

pub(super) fn open(sharing: Sharing, mailbox: Mailbox) -> Opened {
    // Every other function of cudarc panics if the library is missing.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable("the driver's library is not installed").into());
    }
    let device = choose(sharing).map_err(|error| unavailable(&failed(error).message))?;
    let get = |attribute| unsafe { cu::device::get_attribute(device, attribute) }.map(|n| n as u32).map_err(failed);
    let mut profile = Profile::baseline(Target::Ptx);
    let sm = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
        + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    profile.sm = sm.min(NEWEST_SM);
    profile.max_shared_bytes = get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let description = Description {
        index: device as u32,
        max_grid: [
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ],
        max_block: [
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ],
        max_threads: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        max_array_bytes: unsafe { cu::device::total_mem(device) }.map_err(failed)? as u64,
        ..Description::with_pointers(cu::device::get_name(device).map_err(failed)?, profile)
    };
    let resident_threads = get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize
        * get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? as usize;
    let has_pools = get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
    let context = Arc::new(Context::new(device, sharing, mailbox));
    Ok((description, Box::new(Cuda { context, has_pools, resident_threads })))
}

impl Driver for Cuda {
    fn allocate(&self, len: u64) -> Outcome<Box<dyn Memory>> {
        let (size, has_pools) = (len.max(1) as usize, self.has_pools);
        let allocate = || {
            self.context.call(|stream| {
                match unsafe { if has_pools { cu::malloc_async(stream, size) } else { cu::malloc_sync(size) } } {
                    Err(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
                    allocated => allocated.map(Some),
                }
            })
        };
        let address = match allocate()? {
            Some(address) => address,
            // Queued work may be all that still holds other arrays.
            None => self.wait(Duration::MAX).and_then(|_| allocate())?.ok_or_else(|| out_of_memory(len))?,
        };
        let source = if has_pools { Source::Pool } else { Source::Heap };
        let memory = Allocation { address, source, is_exported: false.into(), context: self.context.clone() };
        self.context.call(|stream| unsafe { cu::memset_d8_async(address, 0, size, stream) })?;
        Ok(Box::new(memory))
    }

    fn import(&self, address: u64, bytes: u64, owner: Owner) -> Outcome<Box<dyn Memory>> {
        let (mut ordinal, attribute) = (-1, sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
        // This fails for memory that CUDA does not know.
        self.context
            .call(|_| Ok(unsafe { sys::cuPointerGetAttribute((&raw mut ordinal).cast(), attribute, address) }))?;
        if bytes > 0 && ordinal != self.context.device {
            let error = Diagnostic::error(format!("the array is not in the memory of GPU {}", self.context.device));
            return Err(error.help("move it to the GPU that was current when the device was opened").into());
        }
        Ok(Box::new(Allocation {
            address,
            source: Source::Foreign(owner),
            is_exported: false.into(),
            context: self.context.clone(),
        }))
    }

    fn load(&self, code: Arc<Code>) -> Outcome<Box<dyn Loaded>> {
        Ok(Box::new(program::Program::load(&self.context, code, self.resident_threads)?))
    }

    fn wait(&self, timeout: Duration) -> Outcome<bool> {
        self.context.wait(timeout)
    }

    fn set_stream(&self, stream: usize, owner: Owner) -> Outcome {
        self.context.set_stream(stream, owner)
    }

    fn stream(&self) -> Option<usize> {
        Some(self.context.stream())
    }

    fn order_streams(&self, first: usize, second: usize) -> Outcome {
        self.context.order_streams(first, second)
    }
}

enum Source {
    Pool,
    Heap,
    Foreign(Owner),
}

struct Allocation {
    address: sys::CUdeviceptr,
    source: Source,
    /// Whether another library may use it, on any stream.
    is_exported: AtomicBool,
    context: Arc<Context>,
}

impl Memory for Allocation {
    fn write(&self, offset: u64, bytes: &[u8]) -> Outcome {
        self.context.write(self.address + offset, bytes)
    }

    fn read(&self, offset: u64, bytes: &mut [u8]) -> Outcome {
        self.context.read(self.address + offset, bytes)
    }

    fn address(&self) -> Option<u64> {
        Some(self.address)
    }

    fn exported_address(&self) -> Option<u64> {
        self.is_exported.store(true, Relaxed);
        Some(self.address)
    }
}

/// These calls fail only once the context is lost, and its memory with it.
impl Drop for Allocation {
    fn drop(&mut self) {
        match std::mem::replace(&mut self.source, Source::Pool) {
            Source::Pool if !*self.is_exported.get_mut() => {
                self.context.quietly(|stream| unsafe { cu::free_async(self.address, stream) });
            }
            Source::Pool | Source::Heap => {
                self.context.quietly(|_| cu::ctx::synchronize().and_then(|()| unsafe { cu::free_sync(self.address) }));
            }
            Source::Foreign(owner) => self.context.release_later(context::Retired::Owner(owner)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Gpu, GpuKind, Launch};
    use std::ptr;

    #[test]
    fn a_launch_leaves_the_thread_s_context_as_it_was() {
        let Ok(mut gpu) = Gpu::open(GpuKind::Cuda) else { return eprintln!("not run: there is no CUDA device") };
        let module = warpline_ir::text::parse("k.wir", "wir 1\nkernel @k() {\n  return\n}").unwrap();
        let artifact = warpline_lower::lower(module, &gpu.target_options(), &mut Default::default()).unwrap();
        let context_after_launch = |gpu: &mut Gpu| {
            gpu.launch(&artifact, &mut Launch::new("k", [1; 3], [1; 3])).unwrap();
            cu::ctx::get_current().unwrap()
        };
        assert_eq!(context_after_launch(&mut gpu), None);

        let own = unsafe { cu::primary_ctx::retain(cu::device::get(0).unwrap()) }.unwrap();
        unsafe { cu::ctx::set_current(own) }.unwrap();
        assert_eq!(context_after_launch(&mut gpu), Some(own));
        assert_eq!(context_after_launch(&mut Gpu::open(GpuKind::Cuda).unwrap()), Some(own));
        drop(gpu);
        unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) }.result().unwrap();
        assert_eq!(cu::ctx::get_current().unwrap(), None, "the thread's stack of contexts has grown");
    }
}
