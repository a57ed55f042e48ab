//! NVIDIA's libdevice, linked from its bitcode as a library.

use crate::common::tools::{command, output, project, scratch, write};
use crate::common::{skip, words};
use crate::support::{launch, wir};
use std::path::PathBuf;
use std::process::Command;
use warpline::ir::{self, Linkage, Type};
use warpline::run::{Launch, interpret};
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
    interpret(&compiler.build([&user]).optimized().unwrap(), &mut launch).unwrap();
    let results = words(&launch.buffers[0]).into_iter().map(f32::from_bits);
    for (result, expected) in results.zip([0.711_155_6, 0.75f32.ln(), 0.75f32.sin()]) {
        assert!((result - expected).abs() < 1e-6, "{result} is not {expected}");
    }
}

/// A function of libdevice.
struct Prototype {
    name: String,
    params: Vec<Type>,
    result: Option<Type>,
}

fn prototypes(library: &Source) -> Vec<Prototype> {
    let library = library.parse().unwrap();
    let visible = library.functions().values().filter(|function| function.linkage == Linkage::External);
    let all = Vec::from_iter(visible.map(|function| Prototype {
        name: library[function.name()].into(),
        params: function.param_types().collect(),
        result: function.results.first().copied(),
    }));
    assert!(all.len() > 300);
    all
}

/// For each function, a kernel with a `k` before its name that calls it, and stores the result through one more operand.
fn callers(prototypes: &[Prototype]) -> Source {
    let mut text = String::new();
    for Prototype { name, params: types, result } in prototypes {
        let list = |item: &dyn Fn(usize) -> String| Vec::from_iter((0..types.len()).map(item)).join(", ");
        let (params, args) = (list(&|i| format!("%a{i}: {}", types[i])), list(&|i| format!("%a{i}")));
        let (result, call) = match result {
            Some(ty) => (format!(" -> {ty}"), format!("%r = call @{name}({args})\nstore %out, %r")),
            None => (String::new(), format!("call @{name}({args})")),
        };
        text += &format!("declare func @{name}({}){result}\n", list(&|i| types[i].to_string()));
        text += &format!("kernel @k{name}({params}, %out: ptr) {{\n{call}\nreturn\n}}\n");
    }
    wir("all.wir", &text)
}

/// The first eight bytes of each buffer, after a call with operands that few operations take exactly.
fn results(module: &ir::Module, function: &Prototype, first: f64) -> Vec<u64> {
    let mut launch = Launch::new(format!("k{}", function.name), [1; 3], [1; 3]);
    let has_floats = function.params.iter().any(|ty| !ty.is_int());
    for (&ty, number) in function.params.iter().zip([first, 1.37e-3, -4.1, 0.3]) {
        match ty {
            Type::F32 => launch.push_bytes(&(number as f32).to_le_bytes()),
            Type::F64 => launch.push_bytes(&number.to_le_bytes()),
            Type::PTR => _ = launch.push_buffer([first, 0.1, -4.1, 0.0].map(f64::to_le_bytes).concat()),
            _ if has_floats => launch.push_bytes(&3i32.to_le_bytes()),
            _ => launch.push_bytes(&number.to_le_bytes()[8 - ty.bytes() as usize..]),
        }
    }
    launch.push_buffer(vec![0; 8]);
    interpret(module, &mut launch).unwrap_or_else(|error| panic!("{}: {error}", function.name));
    launch.buffers.iter().map(|buffer| u64::from_le_bytes(buffer[..8].try_into().unwrap())).collect()
}

#[test]
fn the_math_library_has_every_function_of_libdevice() {
    let Some(path) = find_libdevice() else { return skip("libdevice is not installed") };
    let library = Source::read(path).unwrap();
    let (prototypes, compiler) = (prototypes(&library), || Compiler::new(Options::new(Target::Wir)));
    let program = callers(&prototypes);
    let [ours, theirs] = [compiler(), compiler().with_library_source(&library).unwrap()]
        .map(|compiler| compiler.build([&program]).optimized().unwrap());
    for (function, first) in prototypes.iter().flat_map(|function| [0.7, -2.6, 5.9].map(|first| (function, first))) {
        let ty = function.result.unwrap_or(function.params[0]);
        let is_exact = !ty.is_float() || ["_rn", "_rz", "_rd", "_ru"].iter().any(|end| function.name.ends_with(end));
        let is_nan = |bits| ty.is_float() && warpline_ir::eval::float_value(ty, bits).is_nan();
        let [got, wanted] = [&ours, &theirs].map(|module| results(module, function, first));
        let agree = |(&got, &wanted): (&u64, &u64)| {
            got.abs_diff(wanted) <= if is_exact { 0 } else { 16 } || (is_nan(got) && is_nan(wanted))
        };
        assert!(got.iter().zip(&wanted).all(agree), "{} of {first}: {got:x?}, not {wanted:x?}", function.name);
    }
    for target in [Target::Ptx, Target::SpirV] {
        assert_eq!(
            Compiler::new(Options::new(target)).compile([&program]).unwrap().reflection.kernels.len(),
            prototypes.len()
        );
    }
}

#[test]
fn every_function_of_libdevice_compiles_and_assembles() {
    let Some((library, compiler)) = with_libdevice() else { return skip("libdevice is not installed") };
    let artifact = compiler.compile([&callers(&prototypes(&library))]).unwrap();
    let (folder, mut ptxas) = match command("ptxas", "-O0 -arch=sm_80") {
        Ok(ptxas) => (scratch(), ptxas),
        Err(why) => return skip(why),
    };
    let ptx = write(folder.path().join("all.ptx"), artifact.text().unwrap());
    output(ptxas.arg(ptx).arg("-o").arg(folder.path().join("all.cubin"))).unwrap();
}
