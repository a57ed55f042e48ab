//! Loaded programs, and launches of their kernels.

use super::WarplineDevice;
use super::arguments::WarplineArguments;
use crate::artifact::WarplineArtifact;
use crate::boundary::{array, array_mut, attempt, given, produce, string};
use crate::compiler::{WarplineCompiler, units};
use crate::error::WarplineError;
use crate::hooks::WarplineHooks;
use crate::input::WarplineInput;
use crate::record::WarplineRecord;
use std::ffi::{c_char, c_void};
use std::sync::OnceLock;
use warpline::Hooks;
use warpline::run::{Kernel, Program};
use warpline_bindings::refuse;

/// Kernels on a device, and the globals and the heap that they share from launch to launch.
pub struct WarplineProgram(Program);

/// One kernel of a program, which it keeps alive.
pub struct WarplineKernel(Kernel, OnceLock<WarplineRecord>);

/// Links the inputs and loads them, with a compiler from `warpline_device_compiler`. `hooks` may be NULL. A shader is
/// finished when a launch first needs it, so that is when its target's refusals come.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_load(
    device: Option<&WarplineDevice>,
    compiler: Option<&WarplineCompiler>,
    inputs: *const *mut WarplineInput,
    count: usize,
    hooks: Option<&WarplineHooks>,
    out: *mut *mut WarplineProgram,
) -> Option<Box<WarplineError>> {
    let mut hooks = hooks;
    let hooks = hooks.as_mut().map(|hooks| hooks as &mut dyn Hooks);
    unsafe {
        produce(out, || {
            let (device, compiler) = (&given(device, "device")?.device, &given(compiler, "compiler")?.0);
            compiler.build(&units(inputs, count)?, hooks).load(device).map(WarplineProgram)
        })
    }
}

/// Loads finished code. It serves only the launches that it was compiled for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_load_artifact(
    device: Option<&WarplineDevice>,
    artifact: Option<&WarplineArtifact>,
    out: *mut *mut WarplineProgram,
) -> Option<Box<WarplineError>> {
    let load = || given(device, "device")?.device.load_artifact(given(artifact, "artifact")?.into());
    unsafe { produce(out, || load().map(WarplineProgram)) }
}

/// The globals that the host can read, as a list in the shape of the reflection's. Free it with `warpline_record_free`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_program_globals(
    program: Option<&WarplineProgram>,
    out: *mut *mut WarplineRecord,
) -> Option<Box<WarplineError>> {
    unsafe { produce(out, || Ok(WarplineRecord::of(given(program, "program")?.0.globals()))) }
}

/// Queues a write over the start of an externally initialised global.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_program_write_global(
    program: Option<&WarplineProgram>,
    name: *const c_char,
    bytes: *const c_void,
    size: usize,
) -> Option<Box<WarplineError>> {
    attempt(|| unsafe {
        given(program, "program")?.0.write_global(string(name, "name")?, array(bytes.cast(), size, "bytes")?)
    })
}

/// Waits as `warpline_device_synchronize` does, and copies the first `size` bytes of a global.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_program_read_global(
    program: Option<&WarplineProgram>,
    name: *const c_char,
    bytes: *mut c_void,
    size: usize,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        let (name, to) = unsafe { (string(name, "name")?, array_mut(bytes.cast(), size, "bytes")?) };
        let contents = given(program, "program")?.0.read_global(name)?;
        let Some(start) = contents.get(..size) else {
            return refuse(
                format!("global `{name}` has {} bytes, not {size}", contents.len()),
                "read no more than that",
            );
        };
        to.copy_from_slice(start);
        Ok(())
    })
}

/// The kernel with this name in the source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_program_kernel(
    program: Option<&WarplineProgram>,
    name: *const c_char,
    out: *mut *mut WarplineKernel,
) -> Option<Box<WarplineError>> {
    unsafe {
        produce(out, || {
            Ok(WarplineKernel(given(program, "program")?.0.kernel(string(name, "name")?)?, OnceLock::new()))
        })
    }
}

/// Frees this handle to a program.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_program_free(program: Option<Box<WarplineProgram>>) {
    drop(program);
}

/// The parameters that take arguments, as a list in the shape of the reflection's.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_kernel_params(kernel: Option<&WarplineKernel>) -> Option<&WarplineRecord> {
    kernel.map(|kernel| kernel.1.get_or_init(|| WarplineRecord::of(kernel.0.params())))
}

/// Checks a launch and queues it. `grid` and `block` have three numbers each; `block` may be NULL if the kernel states its
/// workgroup size. A trap, and what the kernel prints, arrive at the next wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_kernel_launch(
    kernel: Option<&WarplineKernel>,
    arguments: Option<&mut WarplineArguments>,
    grid: *const u32,
    block: *const u32,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        let (kernel, WarplineArguments { dispatch, shared_bytes }) =
            (&given(kernel, "kernel")?.0, given(arguments, "arguments")?);
        let (grid, block) = unsafe { (grid.cast::<[u32; 3]>().as_ref(), block.cast::<[u32; 3]>().as_ref()) };
        let Some(block) = block.map_or_else(|| kernel.block(&dispatch.overrides), |&block| Ok(Some(block)))? else {
            return refuse(format!("`{}` states no workgroup size", kernel.name()), "give a `block`");
        };
        (dispatch.grid, dispatch.block) = (*given(grid, "grid")?, block);
        dispatch.shared_bytes = shared_bytes.unwrap_or_else(|| kernel.shared_bytes());
        kernel.launch(dispatch)
    })
}

/// Frees a kernel.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_kernel_free(kernel: Option<Box<WarplineKernel>>) {
    drop(kernel);
}
