//! Runs MSL as C++ on CPU threads, against the stand-in for Metal's library in tests/hosts/metal.

use super::cpu;
use super::tools::{self, Outcome};
use warpline::Artifact;
use warpline::reflection::KernelInfo;
use warpline::run::{Bindings, Launch};

/// MSL's float literals are single precision. The checks turn its undefined behaviour into a crash.
const FLAGS: [&str; 5] = [
    "-O0",
    "-Xclang",
    "-cl-single-precision-constant",
    "-fsanitize=signed-integer-overflow,integer-divide-by-zero,shift-exponent,alignment,return",
    "-fsanitize-trap=all",
];

/// Undoes the two uses of address spaces that empty macros cannot stand for.
fn as_cpp(msl: &str) -> String {
    let lines = msl.lines().map(|line| match line.trim() {
        "threadgroup A *atomic_ptr," => "A **overload_that_differed_only_in_address_space, A *atomic_ptr,".into(),
        local if local.starts_with("threadgroup ") && local.ends_with(';') => format!("static {local}"),
        _ => line.to_owned(),
    });
    Vec::from_iter(lines).join("\n")
}

/// An argument for each parameter of the kernel, which has a line to itself.
fn arguments(msl: &str, kernel: &KernelInfo) -> Outcome<Vec<String>> {
    let (_, signature) =
        msl.split_once(&format!("kernel void {}(", kernel.entry_point)).ok_or("no such entry point")?;
    let parameters = signature.lines().skip(1).take_while(|line| !line.starts_with(") {"));
    let argument = |(position, parameter): (usize, &str)| {
        let attribute =
            parameter.split_once("[[").and_then(|(_, rest)| rest.split_once("]]")).map(|(inside, _)| inside);
        match attribute {
            Some(buffer) if buffer.starts_with("buffer(") => {
                let file = kernel.bindings.iter().position(|info| buffer == format!("buffer({})", info.binding));
                Ok(format!("attribute::Memory{{files[{}]}}", file.ok_or(format!("the reflection lacks {buffer}"))?))
            }
            Some(built_in) if !built_in.contains('(') => Ok(format!("attribute::{built_in}()")),
            _ if parameter.contains(" threadgroup ") => Ok(format!("attribute::threadgroup_memory<{position}>()")),
            _ => Err(format!("no host can supply the parameter `{parameter}`")),
        }
    };
    parameters.enumerate().map(argument).collect()
}

pub fn launch(artifact: &Artifact, launch: &mut Launch) -> Outcome {
    let mut bindings = Bindings::new(&artifact.reflection, launch).map_err(|error| error.to_string())?;
    let msl = artifact.text().ok_or("MSL must be text")?;
    let program = format!(
        "{}\nvoid grid::prepare(char **) {{}}\nvoid grid::run_thread(char **files) {{ ::{}({}); }}\n",
        as_cpp(msl),
        bindings.kernel.entry_point,
        arguments(msl, bindings.kernel)?.join(", "),
    );
    let scratch = tools::scratch();
    let folder = scratch.path();
    let mut command = cpu::compiler(folder)?;
    command.args(FLAGS).arg("-I").arg(tools::project("tests/hosts/metal"));
    tools::output(command.arg(tools::write(folder.join("kernel.metal"), program)))?;
    cpu::run(folder, launch, &cpu::write_files(folder, &bindings.contents))?;
    cpu::read_files(folder, &mut bindings.contents);
    bindings.finish(launch).map_err(|error| error.to_string())
}
