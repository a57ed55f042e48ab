//! Inputs, the cache and the compiler.

use crate::building::Module;
use crate::errors::{attempt, detached, exception};
use crate::hooks::{Callbacks, with_hooks};
use pyo3::prelude::*;
use std::path::PathBuf;
use std::sync::Arc;
use warpline::Source;
use warpline_bindings::{Driver, Settings, Unit, json};

#[pyclass(frozen)]
pub struct Input(pub Unit);

pub fn units(inputs: &[Py<Input>]) -> Vec<Unit> {
    inputs.iter().map(|input| input.get().0.clone()).collect()
}

#[pymethods]
impl Input {
    #[staticmethod]
    fn from_bytes(name: &str, contents: &[u8]) -> PyResult<Self> {
        attempt(|| Ok(Self(Source::from_reader(name, contents)?.into())))
    }

    #[staticmethod]
    fn from_file(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        detached(py, || Ok(Self(Source::read(path)?.into())))
    }
}

#[pyclass(frozen)]
pub struct Cache(Arc<warpline::Cache>);

#[pymethods]
impl Cache {
    #[new]
    fn new(memory_bytes: usize, folder: Option<PathBuf>, folder_bytes: Option<u64>) -> PyResult<Self> {
        let cache = warpline::Cache::in_memory(memory_bytes);
        let Some(folder) = folder else { return Ok(Self(cache.into())) };
        let bytes = folder_bytes.unwrap_or(warpline::Cache::DEFAULT_FOLDER_BYTES);
        attempt(|| Ok(Self(cache.with_bounded_folder(folder, bytes)?.into())))
    }

    fn counts(&self) -> (u64, u64) {
        let stats = self.0.stats();
        (stats.hits, stats.misses)
    }
}

#[pyclass(frozen)]
pub struct Compiler(Driver);

#[pymethods]
impl Compiler {
    #[new]
    fn new(py: Python<'_>, options: &str, libraries: Vec<Py<Input>>, cache: Option<&Cache>) -> PyResult<Self> {
        detached(py, || {
            let mut driver = Driver::new(&Settings::read(options)?)?;
            units(&libraries).into_iter().try_for_each(|library| driver.add_library(library))?;
            if let Some(cache) = cache {
                driver.set_cache(cache.0.clone());
            }
            Ok(Self(driver))
        })
    }

    /// Gives the code, and the JSON of the reflection and of the remarks.
    fn compile(
        &self,
        py: Python<'_>,
        inputs: Vec<Py<Input>>,
        hooks: Option<Callbacks>,
    ) -> PyResult<(Vec<u8>, String, String)> {
        with_hooks(py, hooks, |hooks| {
            let compiled = self.0.compile(&units(&inputs), hooks)?;
            Ok((compiled.artifact.code, json::write(&compiled.artifact.reflection), json::write(&compiled.remarks)))
        })
    }

    fn link(&self, py: Python<'_>, inputs: Vec<Py<Input>>, hooks: Option<Callbacks>) -> PyResult<Module> {
        with_hooks(py, hooks, |hooks| Ok(Module(self.0.build(&units(&inputs), hooks).link()?.into())))
    }
}

/// Gives what the kernel printed, or raises its trap.
#[pyfunction]
pub fn read_state(py: Python<'_>, reflection: &str, kernel: &str, state: &[u8]) -> PyResult<String> {
    let report = attempt(|| warpline_bindings::read_state(&json::read("reflection", reflection)?, kernel, state))?;
    match report.trap {
        Some(trap) => Err(exception(py, &trap.into(), &report.printed)),
        None => Ok(report.printed),
    }
}
