//! The memory of an array. Its shape and dtype are kept in Python.

use crate::errors::{attempt, detached};
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use warpline::ir::Type;
use warpline::run;

#[pyclass(frozen, subclass)]
pub struct Array {
    pub bytes: run::Array,
    /// The type of its elements if they are plain numbers, and whether those have a sign.
    pub element: Option<(Type, bool)>,
}

impl From<run::Array> for Array {
    fn from(bytes: run::Array) -> Self {
        Self { bytes, element: None }
    }
}

fn start_of(buffer: &PyBuffer<u8>) -> PyResult<*mut u8> {
    match buffer.len_bytes() {
        0 => Ok(std::ptr::dangling_mut()),
        _ if buffer.is_c_contiguous() => Ok(buffer.buf_ptr().cast()),
        _ => Err(PyBufferError::new_err("the buffer is not contiguous")),
    }
}

#[pymethods]
impl Array {
    /// A view of another. `element` is a type in the text form.
    #[new]
    fn new(whole: &Self, offset: u64, len: u64, element: Option<&str>, is_signed: bool) -> PyResult<Self> {
        let element = element.and_then(Type::from_name).map(|ty| (ty, is_signed));
        attempt(|| Ok(Self { bytes: whole.bytes.view(offset, len)?, element }))
    }

    #[allow(unsafe_code)]
    fn _write(&self, py: Python<'_>, source: PyBuffer<u8>) -> PyResult<()> {
        // SAFETY: the buffer is held, and has this many bytes in a row.
        let bytes = unsafe { std::slice::from_raw_parts(start_of(&source)?, source.len_bytes()) };
        detached(py, || self.bytes.write(bytes))
    }

    /// `to` is new, so that no other thread has it.
    #[allow(unsafe_code)]
    fn _read(&self, py: Python<'_>, to: PyBuffer<u8>) -> PyResult<()> {
        if to.readonly() {
            return Err(PyBufferError::new_err("the buffer is read-only"));
        }
        // SAFETY: the buffer is held, and has this many bytes in a row.
        let bytes = unsafe { std::slice::from_raw_parts_mut(start_of(&to)?, to.len_bytes()) };
        detached(py, || self.bytes.read_into(bytes))
    }

    fn _offset(&self) -> u64 {
        self.bytes.offset()
    }

    fn _address(&self) -> Option<u64> {
        self.bytes.address()
    }

    fn _exported_address(&self) -> Option<u64> {
        self.bytes.exported_address()
    }
}
