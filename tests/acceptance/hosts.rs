//! The places where a program is checked: devices that run it, and validators that only read it.

use crate::clang::CLANG;
use crate::common::{open_gpu, reimport};
use crate::dawn::Dawn;
use crate::tools::{self, Outcome};
use std::sync::Mutex;
use warpline::run::{Gpu, GpuKind, Launch, interpret};
use warpline::{Artifact, Compiler, OptLevel, Options, Source, Target, TargetOptions};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Host {
    /// The interpreter, on the program as it was written.
    Unoptimized,
    /// The interpreter, on what a back end would get.
    Interp,
    /// The interpreter, on what the PTX back end wrote.
    OwnPtx,
    Gpu(GpuKind),
    Dawn,
    Metal,
    Ptxas,
    SpirvVal,
}

/// Opening a device takes far longer than most launches, so tests hand them on.
static IDLE_GPUS: Mutex<Vec<(GpuKind, Gpu)>> = Mutex::new(Vec::new());
static IDLE_DAWNS: Mutex<Vec<Dawn>> = Mutex::new(Vec::new());

fn with_gpu(kind: GpuKind, action: impl FnOnce(&mut Gpu) -> Outcome) -> Outcome {
    let idle = IDLE_GPUS.lock().unwrap().extract_if(.., |(idle, _)| *idle == kind).next();
    let mut gpu = idle.map_or_else(|| open_gpu(kind), |(_, gpu)| Ok(gpu))?;
    let outcome = action(&mut gpu);
    IDLE_GPUS.lock().unwrap().push((kind, gpu));
    outcome
}

fn with_dawn(action: impl FnOnce(&mut Dawn) -> Outcome) -> Outcome {
    let idle = IDLE_DAWNS.lock().unwrap().pop();
    let mut dawn = idle.map_or_else(Dawn::start, Ok)?;
    let outcome = action(&mut dawn);
    if dawn.is_running() {
        IDLE_DAWNS.lock().unwrap().push(dawn);
    }
    outcome
}

pub fn close_all() {
    IDLE_GPUS.lock().unwrap().clear();
    IDLE_DAWNS.lock().unwrap().clear();
}

/// One program on its way to one host.
pub struct Attempt {
    pub sources: Vec<Source>,
    pub level: OptLevel,
    pub launch: Launch,
    /// The code, once it is compiled.
    pub artifact: Option<Artifact>,
}

impl Attempt {
    fn compiler(&self, mut target: TargetOptions) -> Compiler {
        let mut options = Options::new(target.target);
        (target.optimize, target.minify) = (self.level != OptLevel::O0, self.level == OptLevel::Os);
        (options.target, options.level, options.kernels) = (target, self.level, vec![self.launch.kernel.clone()]);
        Compiler::new(options)
    }

    fn interpret(&mut self, optimized: bool) -> Outcome {
        let compiler = self.compiler(TargetOptions::new(Target::Wir));
        let build = compiler.build(&self.sources);
        let module = if optimized { build.verify_each_pass().optimized() } else { build.unoptimized() };
        module.and_then(|module| interpret(&module, &mut self.launch)).map_err(|error| error.to_string())
    }

    /// At -O0 the workgroup's sizes are left open, so that specialisation constants and overrides are tested too.
    fn compile(&mut self, target: TargetOptions) -> Outcome<(&Artifact, &mut Launch)> {
        let mut target = self.launch.specialize(target);
        if self.level == OptLevel::O0 && target.target != Target::Msl {
            (target.workgroup_size, target.dynamic_shared_bytes) = (None, None);
        }
        let artifact = self
            .compiler(target)
            .build(&self.sources)
            .verify_each_pass()
            .compile()
            .map_err(|error| error.to_string())?;
        Ok((self.artifact.insert(artifact), &mut self.launch))
    }

    fn validate(&mut self, target: Target, program: &str, flags: &str) -> Outcome {
        let scratch = tools::scratch();
        let file = scratch.path().join(format!("code.{}", target.name()));
        let file = tools::write(file, &self.compile(TargetOptions::new(target))?.0.code);
        tools::output(tools::command(program, flags)?.arg(file).current_dir(&scratch)).map(drop)
    }
}

impl Host {
    pub const VULKAN: Self = Self::Gpu(GpuKind::Vulkan);
    pub const WEBGPU: Self = Self::Gpu(GpuKind::WebGpu);
    pub const CUDA: Self = Self::Gpu(GpuKind::Cuda);
    /// Every host whose work depends on the optimisation level.
    pub const COMPILED: &[Self] = &[
        Self::Interp,
        Self::OwnPtx,
        Self::VULKAN,
        Self::WEBGPU,
        Self::CUDA,
        Self::Dawn,
        Self::Metal,
        Self::Ptxas,
        Self::SpirvVal,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Unoptimized => "unoptimized",
            Self::Interp => "interp",
            Self::OwnPtx => "own-ptx",
            Self::Gpu(kind) => kind.name(),
            Self::Dawn => "dawn",
            Self::Metal => "metal",
            Self::Ptxas => "ptxas",
            Self::SpirvVal => "spirv-val",
        }
    }

    pub fn executes(self) -> bool {
        !matches!(self, Self::Ptxas | Self::SpirvVal)
    }

    /// Whether this machine has it, or else what is missing.
    pub fn probe(self) -> Outcome {
        match self {
            Self::Unoptimized | Self::Interp | Self::OwnPtx => Ok(()),
            Self::Gpu(kind) => with_gpu(kind, |_| Ok(())),
            Self::Dawn => with_dawn(|_| Ok(())),
            Self::Metal => tools::find(CLANG).map(drop),
            Self::Ptxas | Self::SpirvVal => tools::find(self.name()).map(drop),
        }
    }

    /// If it may refuse a program with this need: words that the refusal must have.
    pub fn refusal(self, need: &str) -> Option<&'static str> {
        match (need, self) {
            ("fences", Self::WEBGPU | Self::Dawn) => Some("WGSL has no fences"),
            ("precision", Self::CUDA | Self::OwnPtx | Self::Ptxas) => Some("precision that is computed"),
            _ => None,
        }
    }

    pub fn attempt(self, attempt: &mut Attempt) -> Outcome {
        match self {
            Self::Unoptimized => attempt.interpret(false),
            Self::Interp => attempt.interpret(true),
            Self::OwnPtx => {
                let (artifact, launch) = attempt.compile(TargetOptions::new(Target::Ptx))?;
                let run = |module: &_, mut launch| interpret(module, &mut launch).map(|()| launch);
                reimport::launch(artifact, launch, run).map_err(|error| error.to_string())
            }
            Self::Gpu(kind) => with_gpu(kind, |gpu| {
                let (artifact, launch) = attempt.compile(gpu.target_options())?;
                gpu.launch(artifact, launch).map_err(|error| error.to_string())
            }),
            Self::Dawn => {
                let (artifact, launch) = attempt.compile(TargetOptions::new(Target::Wgsl))?;
                with_dawn(|dawn| dawn.launch(artifact, launch))
            }
            Self::Metal => {
                let (artifact, launch) = attempt.compile(TargetOptions::new(Target::Msl))?;
                crate::metal::launch(artifact, launch)
            }
            Self::Ptxas => attempt.validate(Target::Ptx, self.name(), "-arch=sm_90"),
            Self::SpirvVal => attempt.validate(Target::SpirV, self.name(), "--target-env vulkan1.2"),
        }
    }
}
