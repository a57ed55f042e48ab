//! CUDA C++ to LLVM IR or to PTX.

use super::tools::{self, Outcome};
use std::path::Path;
use warpline::Source;

/// The clang that also builds programs for the CPU.
pub const CLANG: &str = "clang++-22";

const DEVICE_FLAGS: &str = "-std=c++20 -w -x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx80 \
                            -nocudainc -nocudalib -fgpu-rdc -cuid=case";

/// Before any LLVM pass: allocas, calls and unsplit coroutines.
pub const RAW: &str = "-O2 -Xclang -disable-llvm-passes";

/// What `clang` makes of a source file with these flags.
pub fn llvm_ir(clang: &str, flags: &str, source: &Path) -> Outcome<Source> {
    compile(clang, &format!("{flags} -S"), source, "ll")
}

/// The same in the form that `flags` choose, which is that of `extension`.
pub fn compile(clang: &str, flags: &str, source: &Path, extension: &str) -> Outcome<Source> {
    let name = source.file_stem().unwrap_or_default().to_string_lossy();
    let file = format!("{name}.{extension}");
    let folder = tools::cached(&name, (clang, DEVICE_FLAGS, flags, tools::read(source)), |folder| {
        let mut command = tools::command(clang, &format!("{DEVICE_FLAGS} {flags}"))?;
        command.args((extension != "ptx").then_some("-emit-llvm"));
        command.arg("-I").arg(tools::project("tests/cases/include")).arg(source).arg("-o").arg(folder.join(&file));
        tools::output(&mut command).map(drop)
    })?;
    Source::read(folder.join(file)).map_err(|error| error.to_string())
}
