//! WGSL and SPIR-V as input. The reference is wgpu running the original text.

mod builtins;
#[path = "../common/mod.rs"]
mod common;
mod errors;
mod features;
mod interface;
mod language;
mod linking;
mod spirv;
mod validation;
mod vello;
mod vello_stages;
mod wesl;

use common::{bytes, gpus, skip, tools, words};
use warpline::run::{Launch, interpret};
use warpline::{Artifact, Compiler, Diagnostics, OptLevel, Options, Source, Target};

type Buffers = Vec<Vec<u8>>;

fn wgsl(text: &str) -> Source {
    Source::new("test.wgsl", text)
}

fn compile(source: &Source, target: Target) -> Result<Artifact, Diagnostics> {
    Compiler::new(Options::new(target)).compile([source])
}

fn launch_of(groups: u32, threads: u32, buffers: impl IntoIterator<Item = Vec<u8>>) -> Launch {
    let mut launch = Launch::new("main", [groups, 1, 1], [threads, 1, 1]);
    buffers.into_iter().for_each(|buffer| _ = launch.push_buffer(buffer));
    launch
}

/// The buffers after wgpu has run the text as it is, bound as the reflection of our own WGSL says.
fn run_original(source: &Source, launch: &Launch) -> Option<Buffers> {
    let mut gpus = gpus();
    let gpu = gpus.iter_mut().find(|gpu| gpu.target_options().target == Target::Wgsl)?;
    let mut options = Options::new(Target::Wgsl);
    (options.target, options.level) = (gpu.target_options(), OptLevel::O0);
    let reflection = Compiler::new(options).compile([source]).unwrap().reflection;
    let mut launch = launch.clone();
    gpu.launch(&Artifact::new(source.text().into(), reflection), &mut launch).unwrap();
    Some(launch.buffers)
}

/// The buffers after the interpreter and each device, at each of `levels`, with a name for each run.
fn run_at(levels: &[OptLevel], sources: &[&Source], launch: &Launch) -> Vec<(String, Buffers)> {
    let mut results = Vec::new();
    for &level in levels {
        let mut options = Options::new(Target::Wir);
        options.level = level;
        let (compiler, mut own) = (Compiler::new(options.clone()), launch.clone());
        let build = compiler.build(sources.iter().copied());
        let module = if level == OptLevel::O0 { build.unoptimized() } else { build.optimized() };
        interpret(&module.unwrap(), &mut own).unwrap();
        results.push((format!("the interpreter at {level:?}"), own.buffers));
        for gpu in gpus().iter_mut() {
            options.target = gpu.options_for(launch);
            let (name, mut own) = (format!("{} at {level:?}", options.target.target.name()), launch.clone());
            let artifact = Compiler::new(options.clone()).compile(sources.iter().copied());
            artifact
                .and_then(|artifact| gpu.launch(&artifact, &mut own))
                .unwrap_or_else(|error| panic!("{name}: {error}"));
            results.push((name, own.buffers));
        }
    }
    results
}

fn run(sources: &[&Source], launch: &Launch) -> Vec<(String, Buffers)> {
    run_at(&[OptLevel::O0, OptLevel::O2], sources, launch)
}

/// Checks that every run leaves these words in the last buffer.
fn expect(sources: &[&Source], launch: &Launch, expected: &[u32]) {
    for (name, buffers) in run(sources, launch) {
        assert_eq!(words(&buffers[buffers.len() - 1]), expected, "on {name}");
    }
}

/// What naga's own back end makes of WGSL.
fn spirv_by_naga(text: &str) -> Vec<u32> {
    use naga::valid::{Capabilities, ValidationFlags, Validator};
    let module = naga::front::wgsl::parse_str(text).unwrap();
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).unwrap();
    naga::back::spv::write_vec(&module, &info, &naga::back::spv::Options::default(), None).unwrap()
}

/// Compiles each source for all four targets, and has ptxas, spirv-val and Dawn check the code.
fn validate<'a>(sources: impl IntoIterator<Item = &'a Source>) {
    let (folder, mut texts) = (tools::scratch(), Vec::new());
    for (number, source) in sources.into_iter().enumerate() {
        let emit = |target: Target| {
            let artifact = compile(source, target).unwrap_or_else(|error| panic!("{target:?}: {error}"));
            tools::write(folder.path().join(format!("{number}-{}.{}", source.name(), target.name())), artifact.code)
        };
        emit(Target::Msl);
        texts.push(emit(Target::Wgsl));
        let checks = [
            (Target::Ptx, "ptxas", "-arch sm_80 -O0 -o /dev/null"),
            (Target::SpirV, "spirv-val", "--target-env vulkan1.2"),
        ];
        for (target, tool, flags) in checks {
            let path = emit(target);
            if let Ok(mut command) = tools::command(tool, flags).map_err(skip) {
                tools::output(command.arg(path)).unwrap_or_else(|error| panic!("{}: {error}", source.name()));
            }
        }
    }
    if !tools::project("tests/hosts/dawn/node_modules").exists() {
        return skip("Dawn is not installed");
    }
    let mut node = tools::command("node", "").unwrap();
    let output = node.arg(tools::project("tests/hosts/dawn/host.js")).args(texts).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
}
