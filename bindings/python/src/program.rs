//! Loaded programs, and launches of their kernels.

use crate::arguments;
use crate::errors::{attempt, detached};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyInt;
use warpline::ir::Type;
use warpline::run::{self, Dispatch};
use warpline_bindings::{json, refuse};

#[pyclass(frozen)]
pub struct Program(pub run::Program);

#[pymethods]
impl Program {
    fn kernels(&self) -> Vec<String> {
        self.0.kernels().map(|kernel| kernel.name().into()).collect()
    }

    fn globals(&self) -> Vec<(String, u64)> {
        self.0.globals().iter().map(|global| (global.name.clone(), global.size)).collect()
    }

    /// With no name, its only kernel.
    fn kernel(&self, name: Option<&str>) -> PyResult<Kernel> {
        let kernel = attempt(|| match (name, &self.kernels()[..]) {
            (Some(name), _) => self.0.kernel(name),
            (None, [only]) => self.0.kernel(only),
            (None, []) => refuse("the inputs define no kernel", "mark a function as a kernel"),
            (None, names) => refuse(
                format!("the inputs define {} kernels", names.len()),
                format!("choose one with `kernel`: {}", names.join(", ")),
            ),
        })?;
        Ok(Kernel { types: kernel.params().iter().map(|param| Type::from_name(&param.ty)).collect(), kernel })
    }

    fn write_global(&self, py: Python<'_>, name: &str, bytes: &[u8]) -> PyResult<()> {
        detached(py, || self.0.write_global(name, bytes))
    }

    fn read_global(&self, py: Python<'_>, name: &str) -> PyResult<Vec<u8>> {
        detached(py, || self.0.read_global(name))
    }
}

#[pyclass(frozen)]
pub struct Kernel {
    pub kernel: run::Kernel,
    /// Of each parameter, unless it is a struct.
    pub types: Vec<Option<Type>>,
}

/// The arguments of `Kernel.__call__`, in order, after the function that turns a value into one that is known here.
#[derive(FromPyObject)]
struct Call<'py>(
    Bound<'py, PyAny>,
    Bound<'py, PyAny>,
    Bound<'py, PyAny>,
    Option<Bound<'py, PyAny>>,
    Option<u32>,
    Option<Vec<(String, f64)>>,
    bool,
    Option<u64>,
    bool,
);

fn dimensions(sizes: &Bound<PyAny>, what: &str) -> PyResult<[u32; 3]> {
    let wrong =
        || PyValueError::new_err(format!("`{what}` must be one to three positive 32-bit integers, not {sizes:?}"));
    let size = |size: &Bound<PyAny>| u32::try_from(size.extract::<i128>()?).ok().filter(|&it| it > 0).ok_or_else(wrong);
    let items = if sizes.is_instance_of::<PyInt>() { None } else { sizes.try_iter().ok() };
    let Some(items) = items else { return Ok([size(sizes)?, 1, 1]) };
    let (mut all, mut count) = ([1; 3], 0);
    for item in items {
        *all.get_mut(count).ok_or_else(wrong)? = size(&item?)?;
        count += 1;
    }
    if count == 0 { Err(wrong()) } else { Ok(all) }
}

impl Kernel {
    fn dispatch(
        &self,
        Call(convert, args, grid, block, shared_bytes, overrides, timed, max_steps, strict): Call,
    ) -> PyResult<Dispatch> {
        let overrides = overrides.unwrap_or_default();
        let stated = || match self.kernel.block(&overrides)? {
            Some(block) => Ok(block),
            None => refuse(format!("`{}` states no workgroup size", self.kernel.name()), "give a `block`"),
        };
        let grid = dimensions(&grid, "grid")?;
        let mut dispatch = Dispatch::new(grid, block.map_or_else(|| attempt(stated), |it| dimensions(&it, "block"))?);
        dispatch.shared_bytes = shared_bytes.unwrap_or_else(|| self.kernel.shared_bytes());
        (dispatch.overrides, dispatch.timed, dispatch.max_steps, dispatch.strict) =
            (overrides, timed, max_steps, strict);
        arguments::bind(self, &args, &convert, &mut dispatch).map(|()| dispatch)
    }
}

#[pymethods]
impl Kernel {
    fn name(&self) -> &str {
        self.kernel.name()
    }

    /// The JSON of the parameters that take arguments.
    fn params(&self) -> String {
        json::write(&self.kernel.params())
    }

    fn launch(&self, py: Python<'_>, call: Call) -> PyResult<()> {
        let dispatch = self.dispatch(call)?;
        detached(py, || self.kernel.launch(&dispatch))
    }

    /// Gives the code and the JSON of its reflection.
    fn compile(&self, py: Python<'_>, call: Call) -> PyResult<Option<(Vec<u8>, String)>> {
        let dispatch = self.dispatch(call)?;
        let artifact = detached(py, || self.kernel.compile(&dispatch))?;
        Ok(artifact.map(|artifact| (artifact.code.clone(), json::write(&artifact.reflection))))
    }
}
