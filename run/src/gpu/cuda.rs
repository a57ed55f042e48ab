//! Runs PTX through NVIDIA's driver, which is loaded at run time.
//!
//! Every `unsafe` block here calls the driver with this launcher's context current, with handles made in that context,
//! and with pointers to locals that outlive the call.

use super::{Description, Driver, Opened, argument_bytes, check, report};
use crate::{Arg, Launch, supplied};
use cudarc::driver::result::{self as cu, DriverError};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};
use std::ffi::{CStr, CString, c_void};
use std::{ptr, time::Duration};
use warpline_ir::{Diagnostic, Diagnostics};
use warpline_lower::messages::{REPORT_BYTES, REPORT_SYMBOL};
use warpline_lower::reflection::KernelInfo;
use warpline_lower::{Artifact, Profile, Target};

/// Each thread's stack in code that makes calls. The driver's 1 KB is a few levels of recursion.
const STACK_BYTES: usize = 32 << 10;
/// The driver compiles PTX for any later architecture, so code need not name one newer than this.
const NEWEST_SM: u32 = 90;

struct Cuda {
    device: sys::CUdevice,
    /// Null until the first launch.
    context: sys::CUcontext,
    resident_threads: usize,
}

// SAFETY: a context may be current on any thread, and each launch makes it current on its own.
unsafe impl Send for Cuda {}

fn failed(error: DriverError) -> Diagnostic {
    let cause = error.error_string().map_or("unknown error".into(), CStr::to_string_lossy);
    Diagnostic::error(format!("CUDA failed: {cause} ({:?})", error.0))
}

fn unavailable(cause: &str) -> Diagnostic {
    Diagnostic::error(format!("found no CUDA device: {cause}"))
        .help("install NVIDIA's driver, or run on another device or the interpreter")
}

pub(super) fn open() -> Opened {
    // Every other function of cudarc panics if the library is missing.
    if !unsafe { sys::is_culib_present() } {
        return Err(unavailable("the driver's library is not installed"));
    }
    let device = cu::init().and_then(|()| cu::device::get(0)).map_err(|error| unavailable(&failed(error).message))?;
    let get = |attribute| unsafe { cu::device::get_attribute(device, attribute) }.map(|n| n as u32).map_err(failed);
    let mut profile = Profile::baseline(Target::Ptx);
    let sm = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)? * 10
        + get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    profile.sm = sm.min(NEWEST_SM);
    profile.max_shared_bytes = get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    let description = Description {
        name: cu::device::get_name(device).map_err(failed)?,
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
        max_buffer_bytes: u64::MAX,
        max_uniform_bytes: u64::MAX,
        max_uniform_buffers: u32::MAX,
        max_groups: u32::MAX,
        subgroup_sizes: profile.subgroup_size.map(|size| size..=size),
        profile,
    };
    let resident_threads = get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize
        * get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)? as usize;
    Ok((description, Box::new(Cuda { device, context: ptr::null_mut(), resident_threads })))
}

/// Gives the thread back the context that it had, which its host's own CUDA code relies on. That may be none.
struct Entered(sys::CUcontext);

impl Drop for Entered {
    fn drop(&mut self) {
        unsafe { cu::ctx::set_current(self.0) }.unwrap_or(());
    }
}

impl Cuda {
    /// Makes this launcher's context current for as long as the result lives.
    fn enter(&mut self) -> Result<Entered, DriverError> {
        let entered = Entered(cu::ctx::get_current()?.unwrap_or(ptr::null_mut()));
        if self.context.is_null() {
            let flags = sys::CUctx_flags::CU_CTX_MAP_HOST as u32;
            unsafe { sys::cuCtxCreate_v2(&mut self.context, flags, self.device) }.result()?;
            // A new context is pushed on the thread's stack, whereas setting one replaces the top.
            unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) }.result()?;
        }
        unsafe { cu::ctx::set_current(self.context) }?;
        // This reports the fault of an earlier launch.
        cu::ctx::synchronize().map(|()| entered)
    }

    /// The driver reserves a stack for every thread that could be resident, so this takes at most a quarter of memory.
    fn grow_stack(&self) -> Result<(), DriverError> {
        let (free, _) = cu::mem_get_info()?;
        let bytes = STACK_BYTES.min(free / 4 / self.resident_threads) & !15;
        let limit = sys::CUlimit::CU_LIMIT_STACK_SIZE;
        if cu::ctx::get_limit(limit)? < bytes { cu::ctx::set_limit(limit, bytes) } else { Ok(()) }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        if !self.context.is_null() {
            unsafe { sys::cuCtxDestroy_v2(self.context) };
        }
    }
}

impl Driver for Cuda {
    fn launch(&mut self, _: &Description, artifact: &Artifact, launch: &mut Launch) -> Result<(), Diagnostics> {
        let kernel = check::kernel(&artifact.reflection, launch)?;
        let _entered = self.enter().map_err(|error| {
            failed(error).help("if an earlier kernel trapped or faulted, CUDA works again only in a new process")
        })?;
        if artifact.text().is_some_and(|text| text.contains(".func")) {
            self.grow_stack().map_err(failed)?;
        }
        let mut job = Job::load(&artifact.code)?;
        let outcome = job.run(artifact, kernel, &supplied::arguments(&kernel.params, launch)?, launch);
        let reported = job.report().map_or(Ok(()), |bytes| report::decode(&artifact.reflection, kernel, bytes, launch));
        reported?;
        Ok(outcome
            .map_err(|error| failed(error).help("run it on the interpreter, which names the thread and place"))?)
    }
}

/// What one launch holds on the device.
struct Job {
    module: sys::CUmodule,
    buffers: Vec<sys::CUdeviceptr>,
    events: Vec<sys::CUevent>,
    report: Option<*mut c_void>,
}

fn c_name(name: &str) -> Result<CString, DriverError> {
    CString::new(name).map_err(|_| DriverError(sys::CUresult::CUDA_ERROR_NOT_FOUND))
}

impl Job {
    fn load(ptx: &[u8]) -> Result<Self, Diagnostic> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let (text, mut log, mut module) = ([ptx, b"\0"].concat(), [0u8; 4096], ptr::null_mut());
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        unsafe {
            sys::cuModuleLoadDataEx(&mut module, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        }
        .result()
        .map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            log.lines().fold(failed(error), |diagnostic, line| diagnostic.note(line, None))
        })?;
        Ok(Self { module, buffers: Vec::new(), events: Vec::new(), report: None })
    }

    fn write_global(&self, symbol: CString, bytes: &[u8]) -> Result<(), DriverError> {
        let (address, size) = unsafe { cu::module::get_global(self.module, symbol) }?;
        unsafe { cu::memcpy_htod_sync(address, &bytes[..bytes.len().min(size)]) }
    }

    /// Code that can trap describes the trap in host memory, which can still be read after the context has failed.
    fn attach_report(&mut self) -> Result<(), DriverError> {
        let symbol = CString::new(REPORT_SYMBOL).unwrap_or_default();
        if unsafe { cu::module::get_global(self.module, symbol.clone()) }.is_err() {
            return Ok(());
        }
        let host = *self.report.insert(unsafe { cu::malloc_host(REPORT_BYTES, sys::CU_MEMHOSTALLOC_DEVICEMAP) }?);
        let mut address = 0;
        unsafe {
            host.cast::<u8>().write_bytes(0, REPORT_BYTES);
            sys::cuMemHostGetDevicePointer_v2(&mut address, host, 0).result()?;
        }
        self.write_global(symbol, &address.to_le_bytes())
    }

    fn report(&self) -> Option<&[u8]> {
        // SAFETY: the allocation has this size, was zeroed, and lives until the job is dropped.
        self.report.map(|host| unsafe { std::slice::from_raw_parts(host.cast(), REPORT_BYTES) })
    }

    fn record_event(&mut self) -> Result<sys::CUevent, DriverError> {
        let event = cu::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT)?;
        self.events.push(event);
        unsafe { cu::event::record(event, cu::stream::null()) }.map(|()| event)
    }

    fn run(
        &mut self,
        artifact: &Artifact,
        kernel: &KernelInfo,
        args: &[Arg],
        launch: &mut Launch,
    ) -> Result<(), DriverError> {
        self.attach_report()?;
        for (name, bytes) in &launch.globals {
            let global = artifact.reflection.globals.iter().find(|global| global.name == *name);
            if let Some(symbol) = global.and_then(|global| global.symbol.as_deref()) {
                self.write_global(c_name(symbol)?, bytes)?;
            }
        }
        for buffer in &launch.buffers {
            let address = unsafe { cu::malloc_sync(buffer.len().max(1)) }?;
            self.buffers.push(address);
            unsafe { cu::memcpy_htod_sync(address, buffer) }?;
        }
        let function = unsafe { cu::module::get_function(self.module, c_name(&kernel.entry_point)?) }?;
        // Even with no array there, as inline PTX may use it, or the kernel ask for its size.
        let shared_bytes = launch.shared_bytes;
        // More than 48 KB has to be asked for.
        let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        unsafe { cu::function::set_function_attribute(function, limit, shared_bytes as i32) }?;

        let mut args = Vec::from_iter(args.iter().map(|arg| argument_bytes(arg, |buffer| self.buffers[buffer])));
        let mut params = Vec::from_iter(args.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()));
        let (grid, block) = (launch.grid.into(), launch.block.into());
        let start = self.record_event()?;
        unsafe { cu::launch_kernel(function, grid, block, shared_bytes, cu::stream::null(), &mut params) }?;
        let end = self.record_event()?;
        cu::ctx::synchronize()?;
        let mut milliseconds = 0.0;
        unsafe { sys::cuEventElapsedTime(&mut milliseconds, start, end) }.result()?;
        launch.elapsed = Duration::try_from_secs_f32(milliseconds / 1e3).ok();
        for (buffer, &address) in launch.buffers.iter_mut().zip(&self.buffers) {
            unsafe { cu::memcpy_dtoh_sync(buffer, address) }?;
        }
        Ok(())
    }
}

/// These calls fail only after a fault, and then destroying the context frees everything.
impl Drop for Job {
    fn drop(&mut self) {
        unsafe {
            self.events.iter().for_each(|&event| cu::event::destroy(event).unwrap_or(()));
            self.buffers.iter().for_each(|&buffer| cu::free_sync(buffer).unwrap_or(()));
            self.report.iter().for_each(|&host| cu::free_host(host).unwrap_or(()));
            cu::module::unload(self.module).unwrap_or(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Gpu, GpuKind};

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
