//! Checking what comes from C, and handing results back.

use crate::error::WarplineError;
use std::ffi::{CStr, CString, c_char};
use warpline::advice::{self, Interface};
use warpline_bindings::{Outcome, refuse, without_panic};

/// An argument that must not be null.
pub fn given<T>(argument: Option<T>, name: &str) -> Outcome<T> {
    argument.map_or_else(|| refuse(format!("`{name}` is null"), "check the call that should have made it"), Ok)
}

/// `pointer` is null, or a string that ends in a zero and outlives the result.
pub unsafe fn string<'a>(pointer: *const c_char, name: &str) -> Outcome<&'a str> {
    given((!pointer.is_null()).then_some(()), name)?;
    unsafe { CStr::from_ptr(pointer) }.to_str().or_else(|_| refuse(format!("`{name}` is not UTF-8"), "convert it"))
}

/// `pointer` is null, or has `count` items that outlive the result. With no items it may be anything.
pub unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Outcome<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    given((!pointer.is_null()).then_some(()), name)?;
    if count > isize::MAX as usize / size_of::<T>() {
        return refuse(format!("`{name}` cannot have {count} items"), "check that the count is not negative");
    }
    Ok(unsafe { std::slice::from_raw_parts(pointer, count) })
}

/// As [`array`], for bytes that are only written.
#[cfg(feature = "interp")]
pub unsafe fn array_mut<'a>(pointer: *mut u8, count: usize, name: &str) -> Outcome<&'a mut [u8]> {
    let is_empty = unsafe { array(pointer.cast::<std::mem::MaybeUninit<u8>>(), count, name) }?.is_empty();
    Ok(if is_empty { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(pointer, count) } })
}

/// A string for C, with each zero in it written as `\0`.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

/// Does `work`, and gives its error or its panic as C's result.
pub fn attempt(work: impl FnOnce() -> Outcome) -> Option<Box<WarplineError>> {
    without_panic(work).err().map(|errors| WarplineError::new(advice::reword(errors, Interface::Named(str::to_owned))))
}

/// As [`attempt`], for work that makes something. `out` is null, or can be written.
pub unsafe fn produce_raw<T>(out: *mut *mut T, work: impl FnOnce() -> Outcome<*mut T>) -> Option<Box<WarplineError>> {
    attempt(|| {
        given((!out.is_null()).then_some(()), "out")?;
        unsafe { out.write(std::ptr::null_mut()) };
        work().map(|made| unsafe { out.write(made) })
    })
}

/// As [`produce_raw`], for an object that its `_free` function takes as a box.
pub unsafe fn produce<T>(out: *mut *mut T, work: impl FnOnce() -> Outcome<T>) -> Option<Box<WarplineError>> {
    unsafe { produce_raw(out, || work().map(|made| Box::into_raw(Box::new(made)))) }
}
