//! NVIDIA's libdevice, linked from its bitcode as a library.

use crate::common::tools::{command, output, project, scratch, write};
use crate::common::{skip, words};
use crate::support::{launch, wir};
use std::path::PathBuf;
use std::process::Command;
use warpline::ir::{self, Linkage};
use warpline::{Compiler, Options, Source, Target};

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

fn with_libdevice() -> Option<(Source, Compiler)> {
    let library = Source::read(find_libdevice()?).unwrap();
    let compiler = Compiler::new(Options::new(Target::Ptx)).with_library_source(&library).unwrap();
    Some((library, compiler))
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
    let Some((_, compiler)) = with_libdevice() else { return skip("libdevice is not installed") };
    let user = wir("user.wir", USER);
    let linked = ir::print(&compiler.build([&user]).link().unwrap());
    assert!(linked.contains("__nvvm_reflect") && !linked.contains("__nv_tgamma"));
    assert!(!compiler.compile([&user]).unwrap().text().unwrap().contains("reflect"));

    let mut launch = launch(1, &[&0.75f32.to_le_bytes()], 3);
    warpline::run::interpret(&compiler.build([&user]).optimized().unwrap(), &mut launch).unwrap();
    let results = words(&launch.buffers[0]).into_iter().map(f32::from_bits);
    for (result, expected) in results.zip([0.711_155_6, 0.75f32.ln(), 0.75f32.sin()]) {
        assert!((result - expected).abs() < 1e-6, "{result} is not {expected}");
    }
}

#[test]
fn every_function_of_libdevice_compiles_and_assembles() {
    let Some((library, compiler)) = with_libdevice() else { return skip("libdevice is not installed") };
    let (library, mut text, mut count) = (library.parse().unwrap(), String::new(), 0);
    for function in library.functions().values().filter(|function| function.linkage == Linkage::External) {
        let (name, types) = (&library[function.name()], Vec::from_iter(function.param_types()));
        let list = |item: &dyn Fn(usize) -> String| Vec::from_iter((0..types.len()).map(item)).join(", ");
        let (params, args) = (list(&|i| format!("%a{i}: {}", types[i])), list(&|i| format!("%a{i}")));
        let (result, call) = match function.results[..] {
            [ty] => (format!(" -> {ty}"), format!("%r = call @{name}({args})\nstore %out, %r")),
            _ => (String::new(), format!("call @{name}({args})")),
        };
        text += &format!("declare func @{name}({}){result}\n", list(&|i| types[i].to_string()));
        text += &format!(
            "kernel @k{name}({}) {{\n{call}\nreturn\n}}\n",
            format!("%out: ptr, {params}").trim_end_matches(", ")
        );
        count += 1;
    }
    assert!(count > 300);
    let artifact = compiler.compile([&wir("all.wir", &text)]).unwrap();
    let (folder, mut ptxas) = match command("ptxas", "-O0 -arch=sm_80") {
        Ok(ptxas) => (scratch(), ptxas),
        Err(why) => return skip(why),
    };
    let ptx = write(folder.path().join("all.ptx"), artifact.text().unwrap());
    output(ptxas.arg(ptx).arg("-o").arg(folder.path().join("all.cubin"))).unwrap();
}
