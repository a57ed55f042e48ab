//! A GPU that Python's threads share.

use crate::errors::detached;
use crate::waiting::launch_interruptibly;
use pyo3::prelude::*;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use warpline::run::{self, GpuKind, Launch};
use warpline::{Artifact, TargetOptions};
use warpline_bindings::{Outcome, refuse};

/// A device that launches take turns at. It is `None` until the first of them opens it.
type Shared = Arc<Mutex<Option<run::Gpu>>>;

#[pyclass(frozen)]
pub struct Gpu {
    kind: GpuKind,
    name: String,
    options: TargetOptions,
    device: Mutex<Shared>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Gpu {
    pub fn options_for(&self, launch: &Launch) -> TargetOptions {
        launch.specialize(self.options.clone())
    }

    pub fn launch(&self, py: Python<'_>, artifact: Artifact, launch: Launch) -> PyResult<(Launch, Outcome)> {
        let (kind, device) = (self.kind, lock(&self.device).clone());
        let finished = launch_interruptibly(py, launch, move |launch| match &mut *lock(&device) {
            Some(gpu) => gpu.launch(&artifact, launch),
            closed => closed.insert(run::Gpu::open(kind)?).launch(&artifact, launch),
        });
        // An interrupted kernel may never end, so later launches do not queue behind it.
        finished.inspect_err(|_| *lock(&self.device) = Shared::default())
    }
}

#[pymethods]
impl Gpu {
    #[new]
    fn new(py: Python<'_>, kind: &str) -> PyResult<Self> {
        detached(py, || {
            let Some(&kind) = GpuKind::ALL.iter().find(|known| known.name() == kind) else {
                return refuse(format!("there is no device `{kind}`"), "choose interp, vulkan, webgpu or cuda");
            };
            let gpu = run::Gpu::open(kind)?;
            let (name, options) = (gpu.name().into(), gpu.target_options());
            Ok(Self { kind, name, options, device: Mutex::new(Arc::new(Mutex::new(Some(gpu)))) })
        })
    }

    fn name(&self) -> &str {
        &self.name
    }
}
