//! The `compile`, `check` and `link` subcommands.

use crate::Failure;
use crate::flags::{BuildFlags, LinkFlags};
use crate::inputs::Sources;
use crate::output::Outputs;
use crate::report::Style;
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use std::path::{Path, PathBuf};
use warpline::{Cache, Diagnostic, Target};

#[derive(Args)]
pub struct CompileArgs {
    /// Where the code goes; `-` is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The format; by default the one that the output's extension names
    #[arg(long, short, value_parser = target_parser(), ignore_case = true)]
    target: Option<Target>,
    /// Also write, as JSON, all that a host needs to launch the code
    #[arg(long, value_name = "FILE")]
    reflect: Option<PathBuf>,
    /// Also write a source map of WGSL
    #[arg(long = "source-map", value_name = "FILE")]
    source_map_file: Option<PathBuf>,
    /// Keep compiled code in this folder, and use it again
    #[arg(long, value_name = "FOLDER")]
    cache_dir: Option<PathBuf>,
    /// The most that the cache keeps in its folder
    #[arg(long, value_name = "BYTES", requires = "cache_dir", default_value_t = Cache::DEFAULT_FOLDER_BYTES)]
    cache_bytes: u64,
    #[command(flatten)]
    build: BuildFlags,
}

#[derive(Args)]
pub struct CheckArgs {
    /// Also check that this target can express the program
    #[arg(long, short, value_parser = target_parser(), ignore_case = true)]
    target: Option<Target>,
    #[command(flatten)]
    build: BuildFlags,
}

#[derive(Args)]
pub struct LinkArgs {
    /// Where the module goes; `-` is standard output
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    link: LinkFlags,
}

const TARGETS: [Target; 5] = [Target::Ptx, Target::SpirV, Target::Msl, Target::Wgsl, Target::Wir];

/// The target that `--target` names, in either case.
fn target_by_name(name: &str) -> Option<Target> {
    TARGETS.into_iter().find(|target| target.name().eq_ignore_ascii_case(name))
}

fn target_by_extension(extension: &str) -> Option<Target> {
    match extension.to_ascii_lowercase().as_str() {
        "spv" => Some(Target::SpirV),
        "metal" => Some(Target::Msl),
        name => target_by_name(name),
    }
}

fn target_parser() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(TARGETS.map(Target::name)).try_map(|name| target_by_name(&name).ok_or("unknown target"))
}

fn target_of(output: &Path) -> Result<Target, Failure> {
    output.extension().and_then(|extension| target_by_extension(extension.to_str()?)).ok_or_else(|| {
        let advice =
            "give --target ptx|spirv|msl|wgsl|wir, or an output that ends in .ptx, .spv, .metal, .wgsl or .wir";
        Failure::Usage(format!("no target: {advice}"))
    })
}

pub fn compile(args: &CompileArgs, sources: &mut Sources, style: Style) -> Result<(), Failure> {
    let target = args.target.map_or_else(|| target_of(&args.output), Ok)?;
    if args.source_map_file.is_some() && target != Target::Wgsl {
        return Err(Failure::Usage("--source-map is for WGSL; PTX has --line-tables".into()));
    }
    let outputs = Outputs::new(
        [&args.output].into_iter().chain(&args.reflect).chain(&args.source_map_file),
        args.build.link.files(),
    )?;
    let mut watcher = args.build.watch.start(style);
    sources.read(&args.build.link)?;
    let mut options = args.build.options(target);
    options.target.source_map = args.source_map_file.is_some();
    let mut compiler = sources.compiler(options)?;
    if let Some(folder) = args.cache_dir.as_ref().filter(|_| !args.build.watch.looks_inside()) {
        compiler = compiler.with_cache(Cache::in_memory(0).with_bounded_folder(folder, args.cache_bytes)?);
    }
    let mut artifact = watcher.watch(&compiler, sources, |build| build.compile())?;
    let source_map = artifact.reflection.source_map.take();
    let mut contents = vec![artifact.code];
    if args.reflect.is_some() {
        let failed = |error| Diagnostic::error(format!("cannot write the reflection: {error}"));
        contents.push((serde_json::to_string_pretty(&artifact.reflection).map_err(failed)? + "\n").into());
    }
    if let Some(map) = source_map {
        let failed = |error| Diagnostic::error(format!("cannot write the source map: {error}"));
        contents.push((serde_json::to_string(&map).map_err(failed)? + "\n").into());
    }
    outputs.write(&contents)?;
    watcher.finish("write");
    Ok(())
}

pub fn check(args: &CheckArgs, sources: &mut Sources, style: Style) -> Result<(), Failure> {
    let mut watcher = args.build.watch.start(style);
    sources.read(&args.build.link)?;
    let compiler = sources.compiler(args.build.options(args.target.unwrap_or(Target::Wir)))?;
    watcher.watch(&compiler, sources, |build| match args.target {
        Some(_) => build.compile().map(drop),
        None => build.optimized().map(drop),
    })?;
    watcher.finish("exit");
    Ok(())
}

pub fn link(args: &LinkArgs, sources: &mut Sources) -> Result<(), Failure> {
    let outputs = Outputs::new([&args.output], args.link.files())?;
    sources.read(&args.link)?;
    let module = sources.compiler(args.link.options(Target::Wir))?.build(&sources.inputs).link()?;
    Ok(outputs.write(&[warpline::ir::print(&module)])?)
}
