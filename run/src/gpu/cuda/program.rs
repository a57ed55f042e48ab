//! A module of PTX, and launches of its kernels.
//!
//! Every `unsafe` block here calls the driver with the program's context current, with handles made in that context,
//! and with pointers to locals that outlive the call.

use super::Allocation;
use super::context::{Context, Handle, Report, Retired};
use crate::request::{Request, argument_bytes};
use crate::runtime::driver::{Code, Loaded, Outcome, lock};
use crate::supplied::Values;
use crate::{Dispatch, check};
use cudarc::driver::result::{self as cu, DriverError};
use cudarc::driver::sys;
use smallvec::SmallVec;
use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::{Arc, Mutex};
use warpline_ir::analysis::CallGraph;
use warpline_ir::scratch::Bump;
use warpline_ir::{Diagnostic, Op};
use warpline_lower::Artifact;
use warpline_lower::messages::{REPORT_BYTES, REPORT_SYMBOL};
use warpline_lower::reflection::GlobalInfo;

/// Each thread's stack in code whose calls may go to any depth. The driver's 1 KB is a few levels of recursion.
const STACK_BYTES: usize = 32 << 10;

/// A kernel that has been launched.
struct Function {
    handle: Handle<sys::CUfunc_st>,
    /// The dynamic shared memory that it has been allowed.
    shared_bytes: u32,
}

pub struct Program {
    module: Handle<sys::CUmod_st>,
    report: Option<Handle<c_void>>,
    functions: Vec<Mutex<Option<Function>>>,
    artifact: Arc<Artifact>,
    context: Arc<Context>,
}

fn c_name(name: &str) -> Result<CString, DriverError> {
    CString::new(name).map_err(|_| DriverError(sys::CUresult::CUDA_ERROR_NOT_FOUND))
}

/// Whether the driver may be unable to tell how much stack the code needs.
fn may_recurse(code: &Code, artifact: &Artifact) -> bool {
    let Some((module, _)) = &code.module else { return artifact.text().is_some_and(|text| text.contains(".func")) };
    let scratch = Bump::new();
    let graph = CallGraph::new(module, &scratch);
    module.functions().iter().any(|(func, function)| {
        graph.is_recursive(func) || function.body.placed().any(|value| function.body[value].op == Op::CallIndirect)
    })
}

/// The driver reserves a stack for every thread that could be resident, so this takes at most a quarter of memory.
fn grow_stack(resident_threads: usize) -> Result<(), DriverError> {
    let (free, _) = cu::mem_get_info()?;
    let bytes = STACK_BYTES.min(free / 4 / resident_threads) & !15;
    let limit = sys::CUlimit::CU_LIMIT_STACK_SIZE;
    if cu::ctx::get_limit(limit)? < bytes { cu::ctx::set_limit(limit, bytes) } else { Ok(()) }
}

impl Program {
    pub fn load(context: &Arc<Context>, code: Arc<Code>, resident_threads: usize) -> Outcome<Self> {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let Some(artifact) = code.artifact.clone() else { unreachable!("PTX is made when its module is loaded") };
        if may_recurse(&code, &artifact) {
            context.call(|_| grow_stack(resident_threads))?;
        }
        let (text, mut log, mut module) = ([&artifact.code[..], b"\0"].concat(), [0u8; 4096], ptr::null_mut());
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(log.len())];
        let loaded = context.call(|_| unsafe {
            sys::cuModuleLoadDataEx(&mut module, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
                .result()
        });
        if let Err(errors) = loaded {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            let with_log = |error| log.lines().fold(error, |error: Diagnostic, line| error.note(line, None));
            return Err(errors.into_iter().map(with_log).collect());
        }
        let functions = artifact.reflection.kernels.iter().map(|_| Mutex::default()).collect();
        let mut program = Self { module: Handle(module), report: None, functions, artifact, context: context.clone() };
        program.attach_report()?;
        Ok(program)
    }

    fn symbol(&self, name: &str) -> Result<sys::CUdeviceptr, DriverError> {
        unsafe { cu::module::get_global(self.module.0, c_name(name)?) }.map(|(address, _)| address)
    }

    fn attach_report(&mut self) -> Outcome {
        let Some(symbol) = self.context.call(|_| Ok(self.symbol(REPORT_SYMBOL).ok()))? else { return Ok(()) };
        let address = self.context.call(|_| unsafe {
            let (host, mut address) = (cu::malloc_host(REPORT_BYTES, sys::CU_MEMHOSTALLOC_DEVICEMAP)?, 0);
            host.cast::<u8>().write_bytes(0, REPORT_BYTES);
            self.report = Some(Handle(host));
            lock(&self.context.reports).push(Report { memory: Handle(host), artifact: self.artifact.clone() });
            sys::cuMemHostGetDevicePointer_v2(&mut address, host, 0).result().map(|()| address)
        })?;
        self.context.write(symbol, &address.to_le_bytes())
    }

    fn function(&self, kernel: usize, shared_bytes: u32) -> Result<sys::CUfunction, DriverError> {
        let function = match &mut *lock(&self.functions[kernel]) {
            Some(function) if function.shared_bytes >= shared_bytes => function.handle.0,
            kept => {
                let name = c_name(&self.artifact.reflection.kernels[kernel].entry_point)?;
                let handle = unsafe { cu::module::get_function(self.module.0, name) }?;
                // More than 48 KB has to be asked for.
                let limit = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
                unsafe { cu::function::set_function_attribute(handle, limit, shared_bytes as i32) }?;
                kept.insert(Function { handle: Handle(handle), shared_bytes }).handle.0
            }
        };
        Ok(function)
    }

    fn address_of(&self, global: &GlobalInfo) -> Outcome<sys::CUdeviceptr> {
        self.context.call(|_| self.symbol(global.symbol.as_ref().unwrap_or(&global.name)))
    }
}

impl Loaded for Program {
    fn launch(&self, kernel: usize, request: &Request, values: &Values, dispatch: &Dispatch) -> Outcome {
        let info = &self.artifact.reflection.kernels[kernel];
        // Shared memory is given even with no array there, as inline PTX may use it, or the kernel ask for its size.
        let (args, shared_bytes) = (values.arguments(info, request), values.dynamic_shared_bytes(info, request)?);
        let address_of =
            |buffer: usize| dispatch.arrays[buffer].memory::<Allocation>().address + request.buffers[buffer].offset;
        let mut args = SmallVec::<[_; 16]>::from_iter(args.iter().map(|arg| argument_bytes(arg, address_of)));
        let mut params = SmallVec::<[_; 16]>::from_iter(args.iter_mut().map(|bytes| bytes.as_mut_ptr().cast()));
        self.context.call(|stream| {
            let Request { grid, block, .. } = *request;
            let function = self.function(kernel, shared_bytes)?;
            let mut launch =
                || unsafe { cu::launch_kernel(function, grid.into(), block.into(), shared_bytes, stream, &mut params) };
            if dispatch.timed { self.context.time(stream, launch) } else { launch() }
        })
    }

    fn compile(&self, _: usize, _: &Request) -> Outcome<Option<Arc<Artifact>>> {
        Ok(Some(self.artifact.clone()))
    }

    fn write_global(&self, name: &str, bytes: &[u8]) -> Outcome {
        let global = check::writable(&self.artifact.reflection, name, bytes)?;
        if global.symbol.is_none() { Ok(()) } else { self.context.write(self.address_of(global)?, bytes) }
    }

    fn read_global(&self, name: &str) -> Outcome<Vec<u8>> {
        let global = check::readable(&self.artifact.reflection, name)?;
        let mut bytes = vec![0; global.size as usize];
        self.context.read(self.address_of(global)?, &mut bytes).map(|()| bytes)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.context.release_later(Retired::Module(Handle(self.module.0), self.report.take()));
    }
}
