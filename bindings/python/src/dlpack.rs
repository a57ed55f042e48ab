//! DLPack's capsules, of version 1 and from before there were versions.

#![allow(unsafe_code)]

use crate::array::Array;
use crate::device::Device;
use crate::errors::attempt;
use pyo3::exceptions::PyBufferError;
use pyo3::ffi;
use pyo3::prelude::*;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;

const READ_ONLY: u64 = 1;

/// An element's type code, its bits and its lanes.
type ElementType = (u8, u8, u16);

#[repr(C)]
#[derive(Clone, Copy)]
struct Tensor {
    data: *mut c_void,
    /// Its type and its number.
    device: [i32; 2],
    dimensions: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Unversioned {
    tensor: Tensor,
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    context: *mut c_void,
    deleter: Option<unsafe extern "C" fn(*mut Self)>,
    flags: u64,
    tensor: Tensor,
}

/// What a capsule points to.
trait Managed: Sized {
    /// The capsule's name until a consumer takes it, and after.
    const NAMES: [&CStr; 2];

    fn new(tensor: Tensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self;

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)>;

    /// The tensor, or why a kernel cannot have it.
    fn tensor(&self) -> Result<Tensor, &'static str>;
}

impl Managed for Unversioned {
    const NAMES: [&CStr; 2] = [c"dltensor", c"used_dltensor"];

    fn new(tensor: Tensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self { tensor, context: null_mut(), deleter: Some(deleter) }
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }

    fn tensor(&self) -> Result<Tensor, &'static str> {
        Ok(self.tensor)
    }
}

impl Managed for Versioned {
    const NAMES: [&CStr; 2] = [c"dltensor_versioned", c"used_dltensor_versioned"];

    fn new(tensor: Tensor, deleter: unsafe extern "C" fn(*mut Self)) -> Self {
        Self { version: [1, 0], context: null_mut(), deleter: Some(deleter), flags: 0, tensor }
    }

    fn deleter(&self) -> Option<unsafe extern "C" fn(*mut Self)> {
        self.deleter
    }

    fn tensor(&self) -> Result<Tensor, &'static str> {
        match self.version {
            [1, _] if self.flags & READ_ONLY == 0 => Ok(self.tensor),
            [1, _] => Err("the array is read-only, and a kernel could write it; pass a copy"),
            _ => Err("the array comes in a version of DLPack other than 1"),
        }
    }
}

/// A tensor of ours, and what it points to.
#[repr(C)]
struct Export<M> {
    managed: M,
    _extents: Vec<i64>,
    _array: warpline::run::Array,
}

unsafe extern "C" fn delete_export<M>(managed: *mut M) {
    // SAFETY: it is the first field of the box that `export` made.
    drop(unsafe { Box::from_raw(managed.cast::<Export<M>>()) });
}

/// Deletes a tensor that no consumer has taken.
unsafe extern "C" fn destroy_capsule<M: Managed>(capsule: *mut ffi::PyObject) {
    let name = M::NAMES[0].as_ptr();
    // SAFETY: under its first name the capsule still owns what `export` put there.
    unsafe {
        if ffi::PyCapsule_IsValid(capsule, name) != 0 {
            delete_export::<M>(ffi::PyCapsule_GetPointer(capsule, name).cast());
        }
    }
}

fn export<M: Managed>(py: Python<'_>, tensor: Tensor, extents: Vec<i64>, array: &Array) -> PyResult<Py<PyAny>> {
    let export = Export { managed: M::new(tensor, delete_export::<M>), _extents: extents, _array: array.bytes.clone() };
    let pointer = Box::into_raw(Box::new(export)).cast();
    // SAFETY: the name is static, and the destructor is for this type.
    unsafe {
        let capsule = ffi::PyCapsule_New(pointer, M::NAMES[0].as_ptr(), Some(destroy_capsule::<M>));
        Bound::from_owned_ptr_or_err(py, capsule).map(Bound::unbind).inspect_err(|_| delete_export::<M>(pointer.cast()))
    }
}

/// A capsule for an array of this shape, in row order.
#[pyfunction]
pub fn to_dlpack(
    py: Python<'_>,
    array: &Array,
    device: [i32; 2],
    element: ElementType,
    shape: Vec<i64>,
    is_versioned: bool,
) -> PyResult<Py<PyAny>> {
    let address = array.bytes.exported_address().ok_or_else(|| PyBufferError::new_err("the array has no address"))?;
    let (code, bits, lanes) = element;
    let strides = (1..=shape.len()).map(|axis| shape[axis..].iter().product());
    let extents = Vec::from_iter(shape.iter().copied().chain(strides));
    let (data, dimensions) = (std::ptr::with_exposed_provenance_mut(address as usize), shape.len() as i32);
    let (shape, strides) = (extents.as_ptr(), extents[shape.len()..].as_ptr());
    let tensor = Tensor { data, device, dimensions, code, bits, lanes, shape, strides, byte_offset: 0 };
    if is_versioned {
        export::<Versioned>(py, tensor, extents, array)
    } else {
        export::<Unversioned>(py, tensor, extents, array)
    }
}

/// Another library's tensor. It is a Python object, so that a thread which drops it never waits for the interpreter.
#[pyclass(frozen)]
struct Taken {
    managed: usize,
    delete: unsafe fn(usize),
}

impl Drop for Taken {
    fn drop(&mut self) {
        // SAFETY: `take` paired the two.
        unsafe { (self.delete)(self.managed) }
    }
}

unsafe fn delete_taken<M: Managed>(address: usize) {
    let managed = std::ptr::with_exposed_provenance_mut::<M>(address);
    // SAFETY: the consumer of a capsule owns its tensor, and calls the deleter once.
    unsafe { (*managed).deleter().map_or((), |delete| delete(managed)) }
}

/// Takes the tensor from a capsule, if it is of this kind.
fn take<M: Managed>(capsule: &Bound<PyAny>) -> Option<(Result<Tensor, &'static str>, Taken)> {
    let (capsule, [unused, used]) = (capsule.as_ptr(), M::NAMES.map(CStr::as_ptr));
    // SAFETY: a capsule of this name holds such a tensor, and the new name is static.
    unsafe {
        (ffi::PyCapsule_IsValid(capsule, unused) != 0).then(|| {
            let managed = ffi::PyCapsule_GetPointer(capsule, unused).cast::<M>();
            ffi::PyCapsule_SetName(capsule, used);
            ((*managed).tensor(), Taken { managed: managed.expose_provenance(), delete: delete_taken::<M> })
        })
    }
}

/// The size of a tensor in bytes, if its elements lie in row order with nothing between them.
fn dense_bytes(shape: &[i64], strides: Option<&[i64]>, element_bits: u64) -> Option<u64> {
    let mut count = 1i64;
    for (axis, &extent) in shape.iter().enumerate().rev() {
        if extent > 1 && strides.is_some_and(|strides| strides[axis] != count) && !shape.contains(&0) {
            return None;
        }
        count = count.checked_mul(extent)?;
    }
    u64::try_from(count).ok()?.checked_mul(element_bits.div_ceil(8))
}

/// The memory, the shape and the type of the elements in a capsule, whose tensor is in the device's memory.
#[pyfunction]
pub fn from_dlpack(device: &Device, capsule: &Bound<PyAny>) -> PyResult<(Array, Vec<i64>, ElementType)> {
    let taken = take::<Versioned>(capsule).or_else(|| take::<Unversioned>(capsule));
    let (tensor, taken) = taken.ok_or_else(|| PyBufferError::new_err("`__dlpack__` gave no unused DLPack capsule"))?;
    let Tensor { data, dimensions, code, bits, lanes, shape, strides, byte_offset, .. } =
        tensor.map_err(PyBufferError::new_err)?;
    // SAFETY: each list is null or has an entry for each dimension, while the tensor is held.
    let list = |start: *const i64| {
        (!start.is_null()).then(|| unsafe { std::slice::from_raw_parts(start, dimensions as usize) })
    };
    let shape = list(shape).unwrap_or_default().to_vec();
    let bytes = dense_bytes(&shape, list(strides), u64::from(bits) * u64::from(lanes))
        .ok_or_else(|| PyBufferError::new_err("the array is not contiguous in row order; pass a contiguous one"))?;
    let (address, owner) = (data.expose_provenance() as u64 + byte_offset, Py::new(capsule.py(), taken)?);
    // SAFETY: the memory lasts until the deleter is called.
    let array = attempt(|| unsafe { device.0.import(address, bytes, owner) })?;
    Ok((array.into(), shape, (code, bits, lanes)))
}
