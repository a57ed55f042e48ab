//! Devices, and what is asked of their queues.

mod arguments;
mod array;
mod program;

use crate::boundary::{attempt, c_string, given, produce, string};
use crate::compiler::WarplineCompiler;
use crate::error::WarplineError;
use serde_json::{Map, Value};
use std::ffi::{CString, c_char, c_void};
use std::ptr::{null, null_mut};
use std::time::Duration;
use warpline::run::{Device, DeviceKind};
use warpline_bindings::{Driver, Settings, json};

/// A device and its queue, which does launches and writes in order. Its arrays and programs keep it open.
pub struct WarplineDevice {
    device: Device,
    name: CString,
}

/// Opens the best device of a kind: "interp", "vulkan", "webgpu" or "cuda". CUDA works in the primary context of the GPU
/// that is current, or else of the first, and on its default stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_device_open(
    kind: *const c_char,
    out: *mut *mut WarplineDevice,
) -> Option<Box<WarplineError>> {
    unsafe {
        produce(out, || {
            let device = Device::open(string(kind, "kind")?.parse::<DeviceKind>()?)?;
            Ok(WarplineDevice { name: c_string(device.name()), device })
        })
    }
}

/// The device's own name.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_device_name(device: Option<&WarplineDevice>) -> *const c_char {
    device.map_or(null(), |device| device.name.as_ptr())
}

/// A compiler for this device's target and profile. `options` is a JSON object with no `target`, or NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_device_compiler(
    device: Option<&WarplineDevice>,
    options: *const c_char,
    out: *mut *mut WarplineCompiler,
) -> Option<Box<WarplineError>> {
    unsafe {
        produce(out, || {
            let target = given(device, "device")?.device.target_options();
            let text = if options.is_null() { "{}" } else { string(options, "options")? };
            let mut options: Map<String, Value> = json::read("options", text)?;
            options.insert("target".into(), target.target.name().into());
            Ok(WarplineCompiler(Driver::for_device(target, &Settings::read(&json::write(&options))?)?))
        })
    }
}

/// Waits for all queued work. The first trap since the last wait is an error.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_device_synchronize(device: Option<&WarplineDevice>) -> Option<Box<WarplineError>> {
    attempt(|| given(device, "device")?.device.synchronize())
}

/// As `warpline_device_synchronize`, but gives up after a time. `is_done` gets 1 if the work is done, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_device_wait(
    device: Option<&WarplineDevice>,
    milliseconds: u32,
    is_done: Option<&mut i32>,
) -> Option<Box<WarplineError>> {
    attempt(|| {
        let (device, is_done) = (given(device, "device")?, given(is_done, "is_done")?);
        let waited = device.device.wait(Duration::from_millis(milliseconds.into()));
        *is_done = (waited != Ok(false)).into();
        waited.map(drop)
    })
}

/// Ends the interpreter's queued launches, so that the next wait fails. A GPU runs on.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_device_cancel(device: Option<&WarplineDevice>) {
    device.inspect(|device| device.device.cancel());
}

/// What finished launches have printed since this was last called, to be freed with `warpline_string_free`. CUDA writes
/// to standard output by itself.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_device_take_printed(device: Option<&WarplineDevice>) -> *mut c_char {
    device.map_or(null_mut(), |device| c_string(&device.device.take_printed()).into_raw())
}

/// The interpreter's warnings since this was last called: races in buffers, and indexes that were clamped. They are a JSON
/// list of diagnostics, to be freed with `warpline_string_free`.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_device_take_warnings(device: Option<&WarplineDevice>) -> *mut c_char {
    device.map_or(null_mut(), |device| c_string(&json::write(&device.device.take_warnings())).into_raw())
}

/// How long the last timed launch ran, once it has been waited for; -1 if there was none, or the device has no clock.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_device_take_seconds(device: Option<&WarplineDevice>) -> f64 {
    device.and_then(|device| device.device.take_elapsed()).map_or(-1.0, |elapsed| elapsed.as_secs_f64())
}

/// Makes CUDA queue on another `CUstream`, behind the work that is queued so far. NULL is the default stream. The stream
/// must last until another is set, or the device closes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_device_set_stream(
    device: Option<&WarplineDevice>,
    stream: *mut c_void,
) -> Option<Box<WarplineError>> {
    attempt(|| unsafe { given(device, "device")?.device.set_stream(stream.expose_provenance(), ()) })
}

/// Frees this handle to a device.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_device_free(device: Option<Box<WarplineDevice>>) {
    drop(device);
}
