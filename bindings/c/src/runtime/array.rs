//! Memory on a device.

use super::WarplineDevice;
use crate::boundary::{array, array_mut, attempt, given, produce};
use crate::error::WarplineError;
use std::ffi::c_void;
use warpline::run::Array;

/// Bytes on a device, or a view of some of them. The memory is freed when its last view has gone and no queued work
/// uses it.
pub struct WarplineArray(pub Array);

/// An array with a copy of `size` bytes, or of zeros if `bytes` is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_array_new(
    device: Option<&WarplineDevice>,
    bytes: *const c_void,
    size: usize,
    out: *mut *mut WarplineArray,
) -> Option<Box<WarplineError>> {
    unsafe {
        produce(out, || {
            let device = &given(device, "device")?.device;
            if bytes.is_null() { device.zeros(size as u64) } else { device.array(array(bytes.cast(), size, "bytes")?) }
                .map(WarplineArray)
        })
    }
}

/// Calls a function of the host's when it is dropped.
struct Release(Option<unsafe extern "C" fn(user: *mut c_void)>, usize);

impl Drop for Release {
    fn drop(&mut self) {
        self.0.inspect(|release| unsafe { release(std::ptr::with_exposed_provenance_mut(self.1)) });
    }
}

/// An array in memory of your own, with no copy: the GPU's on "cuda", and the host's on "interp". Unless it is NULL,
/// `release` is called once, on any thread, when nothing uses the memory any more. That is so after an error too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_array_import(
    device: Option<&WarplineDevice>,
    address: u64,
    size: usize,
    release: Option<unsafe extern "C" fn(user: *mut c_void)>,
    user: *mut c_void,
    out: *mut *mut WarplineArray,
) -> Option<Box<WarplineError>> {
    let owner = Release(release, user.expose_provenance());
    unsafe { produce(out, || given(device, "device")?.device.import(address, size as u64, owner).map(WarplineArray)) }
}

/// The `size` bytes of an array that start at `offset`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_array_view(
    array: Option<&WarplineArray>,
    offset: usize,
    size: usize,
    out: *mut *mut WarplineArray,
) -> Option<Box<WarplineError>> {
    unsafe { produce(out, || given(array, "array")?.0.view(offset as u64, size as u64).map(WarplineArray)) }
}

/// Its size in bytes.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_array_size(array: Option<&WarplineArray>) -> usize {
    array.map_or(0, |array| array.0.len() as usize)
}

/// Its address in kernels, to store in another array or a global; 0 where kernels reach only their arguments.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_array_address(array: Option<&WarplineArray>) -> u64 {
    array.and_then(|array| array.0.address()).unwrap_or(0)
}

/// Where other code finds it, with no copy: a `CUdeviceptr` on "cuda", a pointer on "interp", and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_array_exported_address(array: Option<&WarplineArray>) -> u64 {
    array.and_then(|array| array.0.exported_address()).unwrap_or(0)
}

/// Queues a write over the start of an array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_array_write(
    to: Option<&WarplineArray>,
    bytes: *const c_void,
    size: usize,
) -> Option<Box<WarplineError>> {
    attempt(|| given(to, "to")?.0.write(unsafe { array(bytes.cast(), size, "bytes") }?))
}

/// Waits as `warpline_device_synchronize` does, and copies the first `size` bytes of an array.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn warpline_array_read(
    from: Option<&WarplineArray>,
    bytes: *mut c_void,
    size: usize,
) -> Option<Box<WarplineError>> {
    attempt(|| given(from, "from")?.0.read_into(unsafe { array_mut(bytes.cast(), size, "bytes") }?))
}

/// Frees an array or a view.
#[unsafe(no_mangle)]
pub extern "C" fn warpline_array_free(array: Option<Box<WarplineArray>>) {
    drop(array);
}
