//! Loaded programs, and launches of their kernels.

use crate::arguments;
use crate::errors::{attempt, detached};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyInt, PyMapping};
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

    fn write_global(&self, py: Python<'_>, name: &str, bytes: &[u8]) -> PyResult<()> {
        detached(py, || self.0.write_global(name, bytes))
    }

    fn read_global(&self, py: Python<'_>, name: &str) -> PyResult<Vec<u8>> {
        detached(py, || self.0.read_global(name))
    }
}

/// Its calls come straight here, as a method in Python would be a good part of a launch's cost.
#[pyclass(frozen, subclass)]
pub struct Kernel {
    pub kernel: run::Kernel,
    /// Of each parameter, unless it is a struct.
    pub types: Vec<Option<Type>>,
    /// Turns any value into one that is known here.
    pub convert: Py<PyAny>,
}

fn dimensions(sizes: &Bound<PyAny>, what: &str) -> PyResult<[u32; 3]> {
    let wrong =
        || PyValueError::new_err(format!("`{what}` must be one to three positive 32-bit integers, not {sizes:?}"));
    let size = |size: &Bound<PyAny>| u32::try_from(size.extract::<i64>()?).ok().filter(|&it| it > 0).ok_or_else(wrong);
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
    /// A launch of one workgroup.
    fn dispatch(
        &self,
        args: Option<&Bound<PyAny>>,
        block: Option<&Bound<PyAny>>,
        shared_bytes: Option<u32>,
        overrides: Option<&Bound<PyMapping>>,
    ) -> PyResult<Dispatch> {
        let overrides: Vec<_> = overrides.map_or(Ok(Vec::new()), |overrides| overrides.items()?.extract())?;
        let stated = || match self.kernel.block(&overrides)? {
            Some(block) => Ok(block),
            None => refuse(format!("`{}` states no workgroup size", self.kernel.name()), "give a `block`"),
        };
        let mut dispatch = Dispatch::new([1; 3], block.map_or_else(|| attempt(stated), |it| dimensions(it, "block"))?);
        dispatch.shared_bytes = shared_bytes.unwrap_or_else(|| self.kernel.shared_bytes());
        dispatch.overrides = overrides;
        args.map_or(Ok(()), |args| arguments::bind(self, args, &mut dispatch)).map(|()| dispatch)
    }
}

#[pymethods]
impl Kernel {
    /// With no name, the program's only kernel.
    #[new]
    fn new(program: &Program, name: Option<&str>, convert: Py<PyAny>) -> PyResult<Self> {
        let kernel = attempt(|| match name {
            Some(name) => program.0.kernel(name),
            None => match &program.kernels()[..] {
                [only] => program.0.kernel(only),
                [] => refuse("the inputs define no kernel", "mark a function as a kernel"),
                names => refuse(
                    format!("the inputs define {} kernels", names.len()),
                    format!("choose one with `kernel`: {}", names.join(", ")),
                ),
            },
        })?;
        Ok(Self { types: kernel.params().iter().map(|param| Type::from_name(&param.ty)).collect(), kernel, convert })
    }

    #[getter]
    fn name(&self) -> &str {
        self.kernel.name()
    }

    /// The JSON of the parameters that take arguments.
    fn _params(&self) -> String {
        json::write(&self.kernel.params())
    }

    #[pyo3(signature = (args=None, *, grid, block=None, shared_bytes=None, overrides=None, timed=false, max_steps=None, strict=false))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn __call__(
        &self,
        args: Option<&Bound<PyAny>>,
        grid: &Bound<PyAny>,
        block: Option<&Bound<PyAny>>,
        shared_bytes: Option<u32>,
        overrides: Option<&Bound<PyMapping>>,
        timed: bool,
        max_steps: Option<u64>,
        strict: bool,
    ) -> PyResult<()> {
        let mut dispatch = self.dispatch(args, block, shared_bytes, overrides)?;
        (dispatch.grid, dispatch.timed) = (dimensions(grid, "grid")?, timed);
        (dispatch.max_steps, dispatch.strict) = (max_steps, strict);
        detached(grid.py(), || self.kernel.launch(&dispatch))
    }

    /// Gives the code and the JSON of its reflection.
    fn _compile(
        &self,
        args: &Bound<PyAny>,
        block: Option<&Bound<PyAny>>,
        shared_bytes: Option<u32>,
        overrides: Option<&Bound<PyMapping>>,
    ) -> PyResult<Option<(Vec<u8>, String)>> {
        let dispatch = self.dispatch(Some(args), block, shared_bytes, overrides)?;
        let artifact = detached(args.py(), || self.kernel.compile(&dispatch))?;
        Ok(artifact.map(|artifact| (artifact.code.clone(), json::write(&artifact.reflection))))
    }
}
