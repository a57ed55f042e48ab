//! Compiling for one launch, and running it.

use crate::arguments::{Argument, bind};
use crate::compiling::{Input, units};
use crate::errors::{detached, exception};
use crate::hooks::{Callbacks, with_hooks};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use std::sync::{Mutex, MutexGuard, PoisonError};
use warpline::ir::{FuncId, Module};
use warpline::run::{GpuKind, Launch, Limits, interpret_with};
use warpline::{Observer, OptLevel, Stage, Target, TargetOptions};
use warpline_bindings::{Driver, Outcome, Settings, refuse};

#[pyclass(frozen)]
pub struct Gpu(Mutex<warpline::run::Gpu>);

impl Gpu {
    fn lock(&self) -> MutexGuard<'_, warpline::run::Gpu> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Gpu {
    #[new]
    fn new(py: Python<'_>, kind: &str) -> PyResult<Self> {
        detached(py, || match GpuKind::ALL.iter().find(|known| known.name() == kind) {
            Some(&kind) => warpline::run::Gpu::open(kind).map(|gpu| Self(gpu.into())),
            None => refuse(format!("there is no device `{kind}`"), "choose interp, vulkan, webgpu or cuda"),
        })
    }

    fn name(&self, py: Python<'_>) -> String {
        py.detach(|| self.lock().name().into())
    }
}

/// The fields of `_running.Request`.
#[derive(FromPyObject)]
pub struct Request {
    options: String,
    inputs: Vec<Py<Input>>,
    libraries: Vec<Py<Input>>,
    grid: [u32; 3],
    block: [u32; 3],
    args: Vec<Argument>,
    buffers: Vec<PyBackedBytes>,
    globals: Vec<(String, PyBackedBytes)>,
    overrides: Vec<(String, f64)>,
    max_steps: Option<u64>,
}

/// Keeps the module that the back end gets, so that one build gives both the code and the parameters.
#[derive(Default)]
struct Converted(Module);

impl Observer for Converted {
    fn after_stage(&mut self, stage: Stage, module: &Module) {
        if stage == Stage::Convert {
            self.0 = module.clone();
        }
    }
}

fn only_kernel(module: &Module) -> Outcome<FuncId> {
    match Vec::from_iter(module.kernels())[..] {
        [kernel] => Ok(kernel),
        [] => refuse("the inputs define no kernel", "mark a function as a kernel"),
        ref kernels => {
            let names = Vec::from_iter(kernels.iter().map(|&kernel| module.name(kernel))).join(", ");
            refuse(format!("the inputs define {} kernels", kernels.len()), format!("choose one with `kernel`: {names}"))
        }
    }
}

impl Request {
    fn launch(&self) -> Launch {
        let mut launch = Launch::new("", self.grid, self.block);
        launch.args = self.args.iter().map(Argument::untyped).collect();
        launch.buffers = self.buffers.iter().map(|bytes| bytes.to_vec()).collect();
        launch.globals = self.globals.iter().map(|(name, bytes)| (name.clone(), bytes.to_vec())).collect();
        launch.overrides.clone_from(&self.overrides);
        launch
    }

    fn driver(&self, device: TargetOptions, launch: &mut Launch) -> Outcome<Driver> {
        let mut driver = Driver::for_device(device, &Settings::read(&self.options)?)?;
        units(&self.libraries).into_iter().try_for_each(|library| driver.add_library(library))?;
        launch.shared_bytes = driver.options().target.dynamic_shared_bytes.unwrap_or(0);
        Ok(driver)
    }

    fn bind(&self, module: &Module, launch: &mut Launch) -> Outcome {
        let kernel = only_kernel(module)?;
        (launch.kernel, launch.args) = (module.name(kernel).into(), bind(module, kernel, &self.args)?);
        Ok(())
    }
}

/// Gives the buffers, what was printed, and the kernel's time in seconds. With no `gpu` it interprets.
#[pyfunction]
pub fn run(
    py: Python<'_>,
    gpu: Option<&Gpu>,
    request: Request,
    hooks: Option<Callbacks>,
) -> PyResult<(Vec<Vec<u8>>, String, Option<f64>)> {
    // The outer error is the build's, and the inner one the launch's.
    let (launch, outcome) = with_hooks(py, hooks, |hooks| {
        let (inputs, mut launch) = (units(&request.inputs), request.launch());
        let outcome = if let Some(gpu) = gpu {
            let device = gpu.lock().options_for(&launch);
            let (driver, mut converted) = (request.driver(device, &mut launch)?, Converted::default());
            let artifact = driver.build(&inputs, hooks).observer(&mut converted).compile()?;
            request.bind(&converted.0, &mut launch)?;
            gpu.lock().launch(&artifact, &mut launch)
        } else {
            let driver = request.driver(TargetOptions::new(Target::Wir), &mut launch)?;
            let build = driver.build(&inputs, hooks);
            let module = if driver.options().level == OptLevel::O0 { build.unoptimized() } else { build.optimized() }?;
            request.bind(&module, &mut launch)?;
            let mut limits = Limits::default();
            limits.steps = request.max_steps.unwrap_or(limits.steps);
            (limits.heap_bytes, limits.stack_bytes) =
                (driver.options().heap_bytes.into(), driver.options().target.stack_bytes.into());
            interpret_with(&module, &mut launch, limits)
        };
        Ok((launch, outcome))
    })?;
    outcome.map_err(|errors| exception(py, &errors, &launch.printed))?;
    Ok((launch.buffers, launch.printed, launch.elapsed.map(|elapsed| elapsed.as_secs_f64())))
}
