//! The `run` subcommand.

mod arguments;
mod array;
mod npy;
mod picture;
mod scalar;
mod texture;

use crate::flags::BuildFlags;
use crate::inputs::Sources;
use crate::output::{self, Outputs};
use crate::values::parse_dimensions;
use crate::watch::Watcher;
use crate::{Failure, report};
use arguments::Buffer;
use array::Loader;
use clap::ValueHint::FilePath;
use clap::{Args, ValueEnum};
use picture::Picture;
use std::borrow::Cow;
use std::path::PathBuf;
use warpline::ir::{FuncId, Module};
use warpline::run::{Gpu, GpuKind, Launch, Limits, interpret_with};
use warpline::{Diagnostic, Diagnostics, Policy, Target, TargetOptions};
use warpline_run::usage;

const ARG_HELP: &str = "\
One for each of the kernel's parameters, or of a shader's bindings, in order:
  7, -0x10, 2.5, inf     a scalar, read as the parameter's type
  x.npy                  a buffer; a by-value struct's bytes; or a slice
  zeros:f32:1024         a generated array; also iota:i32:16x16, fill:u8:64:255,
                         random:f32:1024[:SEED] and list:i32:3,1,2
  null                   a null pointer
  @0                     the same buffer as argument 0
  {x.npy,u64:5}          a struct of buffers and typed numbers, laid out as in C
  x.png, x.npy           a texture; then perhaps ,format=rgba8unorm-srgb or ,levels=4
  linear,repeat          a sampler; also nearest, mip=linear, u=mirror-repeat, less";

#[derive(Args)]
pub struct RunArgs {
    /// The device
    #[arg(long, value_name = "DEVICE", default_value = "interp", ignore_case = true)]
    on: Device,
    /// Workgroups in each dimension
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_dimensions)]
    grid: [u32; 3],
    /// Threads of a workgroup in each dimension [default: what the kernel states]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = parse_dimensions)]
    block: Option<[u32; 3]>,
    #[arg(long = "arg", value_name = "VALUE", allow_hyphen_values = true, help = ARG_HELP, value_hint = FilePath)]
    args: Vec<String>,
    /// Write an array to this global before the launch
    #[arg(long = "global", value_name = "NAME=FILE.npy", value_parser = parse_global)]
    globals: Vec<(String, String)>,
    /// Give an override of WGSL or SPIR-V this value when the pipeline is made
    #[arg(long = "override", value_name = "NAME=NUMBER", value_parser = parse_override)]
    overrides: Vec<(String, f64)>,
    /// Write argN.npy here for each buffer, instead of showing how it starts
    #[arg(long, value_name = "DIR")]
    out_dir: Option<PathBuf>,
    /// Write the texture or the buffer of argument N as a picture; a buffer's shape is HxW, HxWx3 or HxWx4
    #[arg(long = "png", value_name = "N=FILE.png", value_parser = parse_picture)]
    pictures: Vec<(String, PathBuf)>,
    /// Print how long the kernel ran
    #[arg(long)]
    time: bool,
    /// On Vulkan, first run the kernel this often and discard the results
    #[arg(long, value_name = "COUNT", default_value_t = 0, requires = "time", value_parser = clap::value_parser!(u32).range(..=1000))]
    warm_up: u32,
    /// The most instructions that the interpreter executes
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().steps)]
    max_steps: u64,
    /// The most memory that the interpreter takes, apart from buffers
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().memory_bytes)]
    max_memory: u64,
    /// Fail at a race in a buffer or at a clamped index, of which the interpreter otherwise warns
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    build: BuildFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Device {
    Interp,
    Vulkan,
    Webgpu,
    Cuda,
}

fn parse_global(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').filter(|(name, array)| !name.is_empty() && !array.is_empty());
    parts.map(|(name, array)| (name.into(), array.into())).ok_or("expected NAME=FILE.npy")
}

fn parse_override(text: &str) -> Result<(String, f64), &'static str> {
    let number = |text: &str| text.parse().ok().or_else(|| text.parse::<bool>().ok().map(f64::from));
    text.split_once('=').and_then(|(name, value)| Some((name.into(), number(value)?))).ok_or("expected NAME=NUMBER")
}

/// Gives the buffer's name, and the file.
fn parse_picture(text: &str) -> Result<(String, PathBuf), &'static str> {
    let parts = text.split_once('=').filter(|(position, file)| !position.is_empty() && !file.is_empty());
    let name = |position: &str| format!("arg{}", position.trim_start_matches("arg"));
    parts.map(|(position, file)| (name(position), file.into())).ok_or("expected N=FILE.png, as in 0=out.png")
}

/// The pixels of the buffer that `--png` names, and how to draw them.
fn picture<'a>(buffers: &'a [Buffer], name: &str) -> Result<(Cow<'a, [u8]>, Picture), Diagnostic> {
    let refusal = |cause: &str| Diagnostic::error(format!("cannot write `{name}` as a picture: {cause}"));
    let buffer = buffers.iter().find(|buffer| buffer.name == name);
    let buffer = buffer.ok_or_else(|| refusal("it is no buffer").help("arguments count from 0"))?;
    let help = "give it rows, columns and perhaps 3 or 4 channels, as in zeros:f32:480x640 or zeros:u8:480x640x4";
    let decoded = buffer.texture.map(|it| texture::to_picture(&it, &buffer.array.bytes));
    let picture = Picture::of(decoded.as_ref().unwrap_or(&buffer.array)).map_err(|cause| refusal(&cause).help(help))?;
    Ok((decoded.map_or(Cow::Borrowed(&buffer.array.bytes[..]), |it| it.bytes.into()), picture))
}

pub fn run(args: &RunArgs, sources: &mut Sources, style: report::Style) -> Result<(), Failure> {
    if args.build.link.options(Target::Wir).kernels.len() > 1 {
        return Err(Failure::Usage("`run` takes one --kernel".into()));
    }
    let mut watcher = args.build.watch.start(style);
    sources.read(&args.build.link)?;
    let job = match args.on {
        Device::Interp => args.interpret(sources, &mut watcher, style),
        Device::Vulkan => args.launch(GpuKind::Vulkan, sources, &mut watcher),
        Device::Webgpu => args.launch(GpuKind::WebGpu, sources, &mut watcher),
        Device::Cuda => args.launch(GpuKind::Cuda, sources, &mut watcher),
    }?;
    watcher.finish("run");
    Ok(args.deliver(job)?)
}

/// A launch, what each of its buffers holds, and where they go: the pictures, then the arrays.
struct Job {
    launch: Launch,
    buffers: Vec<Buffer>,
    outputs: Outputs,
}

impl RunArgs {
    fn compiler(&self, sources: &Sources, target: TargetOptions) -> Result<warpline::Compiler, Diagnostics> {
        let mut options = self.build.options_over(target);
        if options.policy == Policy::Internalize {
            options.keep.extend(self.globals.iter().map(|(name, _)| name.clone()));
        }
        sources.compiler(options)
    }

    fn interpret(&self, sources: &Sources, watcher: &mut Watcher, style: report::Style) -> Result<Job, Failure> {
        let compiler = self.compiler(sources, TargetOptions::new(Target::Wir))?;
        let module = watcher.watch(&compiler, sources, |build| build.for_interpreter())?;
        let mut job = self.prepare(&module)?;
        let mut limits = Limits::default();
        (limits.steps, limits.memory_bytes, limits.strict) = (self.max_steps, self.max_memory, self.strict);
        (limits.heap_bytes, limits.stack_bytes) =
            (compiler.options().heap_bytes.into(), compiler.options().target.stack_bytes.into());
        let outcome = interpret_with(&module, &mut job.launch, limits);
        style.print(&job.launch.warnings, sources);
        self.announce(&job.launch, "the interpreter", outcome)?;
        Ok(job)
    }

    fn launch(&self, kind: GpuKind, sources: &Sources, watcher: &mut Watcher) -> Result<Job, Failure> {
        // The code depends on which arguments share a buffer, so they are read against a build of their own.
        let module = self.compiler(sources, TargetOptions::new(Target::Wir))?.build(&sources.inputs).optimized()?;
        let mut job = self.prepare(&module)?;
        let mut gpu = Gpu::open(kind)?;
        let compiler = self.compiler(sources, gpu.options_for(&job.launch))?;
        let artifact = watcher.watch(&compiler, sources, |build| build.compile())?;
        let outcome = gpu.launch(&artifact, &mut job.launch);
        self.announce(&job.launch, gpu.name(), outcome)?;
        Ok(job)
    }

    fn prepare(&self, module: &Module) -> Result<Job, Failure> {
        let kernel = self.kernel(module)?;
        let (name, given) = (module.name(kernel), self.build.options(Target::Wir).target);
        let block = self.block.or(usage::workgroup_size(module, kernel, &self.overrides)?).or(given.workgroup_size);
        let block = block.ok_or_else(|| Failure::Usage(format!("`{name}` states no workgroup size: give --block")))?;
        let mut launch = Launch::new(name, self.grid, block);
        launch.shared_bytes = given.dynamic_shared_bytes.unwrap_or(0);
        launch.warm_up = self.warm_up;
        launch.overrides.clone_from(&self.overrides);
        let mut loader = Loader::default();
        let buffers = arguments::bind(module, kernel, &self.args, &mut loader, &mut launch)?;
        self.pictures.iter().try_for_each(|(name, _)| picture(&buffers, name).map(drop))?;
        for (name, array) in &self.globals {
            launch.globals.push((name.clone(), arguments::global(module, name, array, &mut loader)?));
        }
        let pictures = self.pictures.iter().map(|(_, path)| path.clone());
        let arrays =
            self.out_dir.iter().flat_map(|folder| buffers.iter().map(|it| folder.join(format!("{}.npy", it.name))));
        let outputs = Outputs::new(pictures.chain(arrays), self.build.link.files().chain(&loader.files))?;
        Ok(Job { launch, buffers, outputs })
    }

    fn kernel(&self, module: &Module) -> Result<FuncId, Diagnostics> {
        let chosen = self.build.link.options(Target::Wir).kernels;
        let named = |&kernel: &FuncId| chosen.iter().any(|name| name == module.name(kernel));
        let kernels: Vec<FuncId> = module.kernels().collect();
        match (kernels.iter().copied().find(named), &kernels[..]) {
            (Some(kernel), _) | (None, &[kernel]) => Ok(kernel),
            (None, []) => Err(Diagnostic::error("the inputs define no kernel").into()),
            (None, _) => {
                let names: Vec<_> = kernels.iter().map(|&kernel| module.name(kernel)).collect();
                let error = Diagnostic::error(format!("the inputs define {} kernels", names.len()));
                Err(error.help(format!("choose one with --kernel: {}", names.join(", "))).into())
            }
        }
    }

    /// Shows what the kernel printed, even if it then failed, and how long it took.
    fn announce(&self, launch: &Launch, device: &str, outcome: Result<(), Diagnostics>) -> Result<(), Diagnostics> {
        let shown = output::print(&launch.printed);
        if let Some(elapsed) = launch.elapsed.filter(|_| self.time && outcome.is_ok()) {
            report::to_stderr(&format!(
                "`{}` ran for {:.3} ms on {device}\n",
                launch.kernel,
                elapsed.as_secs_f64() * 1e3
            ));
        }
        outcome.and(shown)
    }

    fn deliver(&self, Job { launch, mut buffers, outputs }: Job) -> Result<(), Diagnostics> {
        for (buffer, mut bytes) in buffers.iter_mut().zip(launch.buffers) {
            bytes.truncate(buffer.texture.map_or(usize::MAX, |texture| texture.level_bytes(0).end));
            buffer.array.bytes = bytes;
        }
        let mut files = Vec::new();
        for (name, path) in &self.pictures {
            let (pixels, picture) = picture(&buffers, name)?;
            let failed = |error| Diagnostic::error(format!("cannot write `{}`: {error}", path.display()));
            files.push(picture.encode(&pixels).map_err(failed)?);
        }
        if let Some(folder) = &self.out_dir {
            let failed = |error| Diagnostic::error(format!("cannot make the folder `{}`: {error}", folder.display()));
            std::fs::create_dir_all(folder).map_err(failed)?;
            for Buffer { name, array, .. } in buffers {
                let failed = |error| Diagnostic::error(format!("cannot write `{name}` as an array: {error}"));
                files.push(npy::encode(array).map_err(failed)?);
            }
        } else if files.is_empty() {
            buffers
                .iter()
                .try_for_each(|buffer| output::print(format!("{}: {}\n", buffer.name, buffer.array.preview())))?;
        }
        outputs.write(&files)
    }
}
