//! A device, and waiting for it while Ctrl+C still works.

use crate::array::Array;
use crate::compiling::{Input, units};
use crate::errors::{attempt, detached, exception};
use crate::hooks::{Callbacks, with_hooks};
use crate::program::Program;
use pyo3::prelude::*;
use std::time::Duration;
use warpline::Artifact;
use warpline::run::{self, DeviceKind};
use warpline_bindings::{Driver, Settings, json, without_panic};

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

#[pyclass(frozen)]
pub struct Device(pub run::Device);

#[pymethods]
impl Device {
    #[new]
    fn new(py: Python<'_>, kind: &str, is_private: bool) -> PyResult<Self> {
        detached(py, || {
            let kind: DeviceKind = kind.parse()?;
            if is_private { run::Device::open_private(kind) } else { run::Device::open(kind) }.map(Self)
        })
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn max_threads(&self) -> u32 {
        self.0.max_threads()
    }

    fn max_shared_bytes(&self) -> u32 {
        self.0.target_options().profile.max_shared_bytes
    }

    fn index(&self) -> u32 {
        self.0.index()
    }

    fn zeros(&self, py: Python<'_>, bytes: u64) -> PyResult<Array> {
        detached(py, || self.0.zeros(bytes).map(Array::from))
    }

    /// `address` is what the CUDA array interface of `owner` says.
    #[allow(unsafe_code)]
    fn adopt(&self, address: u64, bytes: u64, owner: Py<PyAny>) -> PyResult<Array> {
        // SAFETY: that interface promises that the memory lasts as long as its object.
        attempt(|| unsafe { self.0.import(address, bytes, owner) }.map(Array::from))
    }

    fn load(
        &self,
        py: Python<'_>,
        options: &str,
        inputs: Vec<Py<Input>>,
        libraries: Vec<Py<Input>>,
        hooks: Option<Callbacks>,
    ) -> PyResult<Program> {
        with_hooks(py, hooks, |hooks| {
            let mut driver = Driver::for_device(self.0.target_options(), &Settings::read(options)?)?;
            units(&libraries).into_iter().try_for_each(|library| driver.add_library(library))?;
            driver.build(&units(&inputs), hooks).load(&self.0).map(Program)
        })
    }

    fn load_artifact(&self, py: Python<'_>, code: &[u8], reflection: &str) -> PyResult<Program> {
        detached(py, || {
            self.0.load_artifact(Artifact::new(code.into(), json::read("reflection", reflection)?)).map(Program)
        })
    }

    /// Waits for all queued work. If a signal's handler raises an exception meanwhile, that work is cancelled.
    fn wait(&self, py: Python<'_>) -> PyResult<()> {
        loop {
            match py.detach(|| without_panic(|| self.0.wait(SIGNAL_INTERVAL))) {
                Ok(true) => return Ok(()),
                Ok(false) => py.check_signals().inspect_err(|_| self.0.cancel())?,
                Err(errors) => return Err(exception(py, &errors, &self.0.take_printed())),
            }
        }
    }

    fn take_printed(&self) -> String {
        self.0.take_printed()
    }

    /// The JSON of a list of diagnostics.
    fn take_warnings(&self) -> String {
        json::write(&self.0.take_warnings())
    }

    fn take_seconds(&self) -> Option<f64> {
        self.0.take_elapsed().map(|elapsed| elapsed.as_secs_f64())
    }

    fn stream(&self) -> Option<usize> {
        self.0.stream()
    }

    /// `stream` is the handle that `owner` has given.
    #[allow(unsafe_code)]
    fn set_stream(&self, py: Python<'_>, stream: usize, owner: Py<PyAny>) -> PyResult<()> {
        // SAFETY: a stream lasts as long as its object.
        detached(py, || unsafe { self.0.set_stream(stream, owner) })
    }

    /// Each is the device's stream, or one that another library names as it gives or takes an array.
    #[allow(unsafe_code)]
    fn order_streams(&self, first: usize, second: usize) -> PyResult<()> {
        // SAFETY: both protocols promise that such a stream is valid.
        attempt(|| unsafe { self.0.order_streams(first, second) })
    }
}
