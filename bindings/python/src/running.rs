//! Compiling for one launch, and running it.

use crate::arguments::{Argument, bind};
use crate::compiling::{Input, units};
use crate::device::Gpu;
use crate::errors::exception;
use crate::hooks::{Callbacks, with_hooks};
use crate::waiting::launch_interruptibly;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use warpline::ir::{FuncId, Module};
use warpline::run::{Launch, Limits, interpret_with};
use warpline::{Observer, OptLevel, Stage, Target, TargetOptions};
use warpline_bindings::{Driver, Outcome, Settings, refuse};
use warpline_run::usage;

/// The fields of `_running.Request`.
#[derive(FromPyObject)]
pub struct Request {
    options: String,
    inputs: Vec<Py<Input>>,
    libraries: Vec<Py<Input>>,
    grid: [u32; 3],
    block: Option<[u32; 3]>,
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
        // An empty block fixes no size in the code.
        let mut launch = Launch::new("", self.grid, self.block.unwrap_or_default());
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

    fn bind(&self, module: &Module, driver: &Driver, launch: &mut Launch) -> Outcome {
        let kernel = only_kernel(module)?;
        let stated = usage::workgroup_size(module, kernel, &self.overrides)?;
        let Some(block) = self.block.or(stated).or(driver.options().target.workgroup_size) else {
            return refuse(format!("`{}` states no workgroup size", module.name(kernel)), "give a `block`");
        };
        launch.block = block;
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
    let (inputs, mut launch) = (units(&request.inputs), request.launch());
    let (launch, outcome) = if let Some(gpu) = gpu {
        let artifact = with_hooks(py, hooks, |hooks| {
            let driver = request.driver(gpu.options_for(&launch), &mut launch)?;
            let mut converted = Converted::default();
            let artifact = driver
                .build(&inputs, hooks)
                .observer(&mut converted)
                .compile()
                .map_err(|errors| driver.advise(errors))?;
            request.bind(&converted.0, &driver, &mut launch).map(|()| artifact)
        })?;
        gpu.launch(py, artifact, launch)?
    } else {
        let (module, limits) = with_hooks(py, hooks, |hooks| {
            let driver = request.driver(TargetOptions::new(Target::Wir), &mut launch)?;
            let build = driver.build(&inputs, hooks);
            let module = if driver.options().level == OptLevel::O0 { build.unoptimized() } else { build.optimized() }?;
            let mut limits = Limits::default();
            limits.steps = request.max_steps.unwrap_or(limits.steps);
            (limits.heap_bytes, limits.stack_bytes) =
                (driver.options().heap_bytes.into(), driver.options().target.stack_bytes.into());
            request.bind(&module, &driver, &mut launch).map(|()| (module, limits))
        })?;
        launch_interruptibly(py, launch, move |launch| interpret_with(&module, launch, limits))?
    };
    outcome.map_err(|errors| exception(py, &errors, &launch.printed))?;
    Ok((launch.buffers, launch.printed, launch.elapsed.map(|elapsed| elapsed.as_secs_f64())))
}
