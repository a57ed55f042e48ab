//! Modules, and writing their functions.

use crate::compiling::Input;
use crate::errors::{attempt, detached};
use pyo3::prelude::*;
use warpline::Constant;
use warpline_bindings::{Handle, SharedBuilder, SharedModule};

/// A Python number.
#[derive(Clone, Copy, FromPyObject)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl From<Number> for Constant {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(number) => Self::Int(number),
            Number::Float(number) => number.into(),
        }
    }
}

#[pyclass(frozen)]
pub struct Module(pub SharedModule);

#[pymethods]
impl Module {
    #[new]
    fn new() -> Self {
        Self(SharedModule::default())
    }

    fn add(&self, py: Python<'_>, input: &Input) -> PyResult<()> {
        detached(py, || self.0.add(input.0.clone()))
    }

    fn clear(&self) -> PyResult<()> {
        attempt(|| self.0.clear())
    }

    fn print(&self) -> PyResult<String> {
        attempt(|| self.0.print())
    }

    fn to_input(&self) -> PyResult<Input> {
        attempt(|| self.0.to_unit().map(Input))
    }

    fn define(&self, header: &str) -> PyResult<Builder> {
        attempt(|| self.0.define(header).map(Builder))
    }
}

#[pyclass(frozen)]
pub struct Builder(pub SharedBuilder);

#[pymethods]
impl Builder {
    fn emit(&self, instruction: &str, operands: Vec<Handle>) -> PyResult<Handle> {
        attempt(|| self.0.emit(instruction, &operands))
    }

    fn result(&self, instruction: Handle, position: usize) -> PyResult<Handle> {
        attempt(|| self.0.result(instruction, position))
    }

    fn arg(&self, position: usize) -> PyResult<Handle> {
        attempt(|| self.0.arg(position))
    }

    fn constant(&self, ty: &str, number: Number) -> PyResult<Handle> {
        attempt(|| self.0.constant(ty, number.into()))
    }

    fn string(&self, text: &str) -> PyResult<Handle> {
        attempt(|| self.0.string(text))
    }

    fn slot(&self, size: u32, align: u32) -> PyResult<Handle> {
        attempt(|| self.0.slot(size, align))
    }

    fn add_block(&self) -> PyResult<Handle> {
        attempt(|| self.0.add_block())
    }

    fn add_param(&self, block: Handle, ty: &str) -> PyResult<Handle> {
        attempt(|| self.0.add_param(block, ty))
    }

    fn switch_to(&self, block: Handle) -> PyResult<()> {
        attempt(|| self.0.switch_to(block))
    }

    fn set_place(&self, line: u32, column: u32) -> PyResult<()> {
        attempt(|| self.0.set_place(line, column))
    }

    fn type_of(&self, value: Handle) -> PyResult<String> {
        attempt(|| self.0.type_of(value).map(|ty| ty.to_string()))
    }

    fn finish(&self) -> PyResult<()> {
        attempt(|| self.0.finish())
    }

    fn abandon(&self) {
        self.0.abandon();
    }
}
