//! NVIDIA's libdevice, imported whole and linked as a library. It is disassembled here, and never kept.

use crate::common::tools::{Outcome, command, output, project};
use crate::common::{skip, words};
use crate::support::{Program, launch};
use std::path::PathBuf;
use std::process::Command;
use warpline::ir;
use warpline::{Options, Source, Target};

/// In `LIBDEVICE`, or where `scripts/setup`, CUDA's installer or pip puts it.
pub fn find_libdevice() -> Option<PathBuf> {
    let by_pip = Command::new("python3").args(["-c", "import nvidia.cuda_nvcc as p; print(*p.__path__)"]).output();
    let roots = [
        project(".tools/nvcc/nvidia/cuda_nvcc"),
        "/usr/local/cuda".into(),
        by_pip.map(|output| String::from_utf8_lossy(&output.stdout).trim().into()).unwrap_or_default(),
    ];
    let usual = roots.map(|root| root.join("nvvm/libdevice/libdevice.10.bc"));
    std::env::var_os("LIBDEVICE").map(PathBuf::from).into_iter().chain(usual).find(|path| path.is_file())
}

fn disassemble() -> Outcome<Source> {
    let bitcode = find_libdevice().ok_or("libdevice is not installed")?;
    let flags = "--target=nvptx64-nvidia-cuda -nogpulib -w -S -emit-llvm -Xclang -disable-llvm-passes -o - -x ir";
    let text = output(command("clang++-22", flags)?.arg(bitcode)).unwrap();
    Ok(Source::new("libdevice.ll", text))
}

const USER: &str = "
declare func @__nv_erff(f32) -> f32
declare func @__nv_logf(f32) -> f32
declare func @__nv_sinf(f32) -> f32
kernel @main(%x: f32, %out: ptr) {
  %erf = call @__nv_erff(%x)
  %log = call @__nv_logf(%x)
  %sin = call @__nv_sinf(%x)
  store %out, %erf
  store %out + 4, %log
  store %out + 8, %sin
  return
}";

#[test]
fn libdevice_links_as_a_library() {
    let library = match disassemble() {
        Ok(source) => source.parse().unwrap(),
        Err(why) => return skip(why),
    };
    assert!(library.functions().values().filter(|function| !function.is_declaration()).count() > 300);
    let mut program = Program::new(&[USER]);
    program.libraries.push(library);

    let linked = ir::print(&program.linked());
    assert!(linked.contains("__nvvm_reflect") && !linked.contains("__nv_tgamma"));
    let artifact = program.build(Options::new(Target::Ptx), |build| build.compile()).unwrap();
    assert!(!artifact.text().unwrap().contains("reflect"));

    let mut launch = launch(1, &[&0.75f32.to_le_bytes()], 3);
    warpline::run::interpret(&program.optimized(), &mut launch).unwrap();
    let results = words(&launch.buffers[0]).into_iter().map(f32::from_bits);
    for (result, expected) in results.zip([0.711_155_6, 0.75f32.ln(), 0.75f32.sin()]) {
        assert!((result - expected).abs() < 1e-6, "{result} is not {expected}");
    }
}
