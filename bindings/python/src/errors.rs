//! Diagnostics as exceptions.

use pyo3::prelude::*;
use warpline::Diagnostics;
use warpline::advice::{self, Interface};
use warpline_bindings::{Outcome, json, without_panic};

/// A `warpline.Error`. `printed` is what a kernel printed before it failed.
pub fn exception(py: Python<'_>, diagnostics: &Diagnostics, printed: &str) -> PyErr {
    let reworded = advice::reword(diagnostics.clone(), Interface::Named(str::to_owned));
    let arguments = (json::write(&reworded), printed);
    let made = py.import("warpline._diagnostics").and_then(|module| module.call_method1("error_from_json", arguments));
    made.map_or_else(|error| error, PyErr::from_value)
}

/// Does brief work, and raises its errors.
pub fn attempt<T>(work: impl FnOnce() -> Outcome<T>) -> PyResult<T> {
    without_panic(work).map_err(|errors| Python::attach(|py| exception(py, &errors, "")))
}

/// As [`attempt`], while other Python threads run.
pub fn detached<T: Send>(py: Python<'_>, work: impl FnOnce() -> Outcome<T> + Send) -> PyResult<T> {
    py.detach(|| without_panic(work)).map_err(|errors| exception(py, &errors, ""))
}
