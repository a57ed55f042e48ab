//! The PTX back end, seen from outside. `ptxas` and a CUDA device judge its output wherever they are installed.

mod loops;
mod samples;
mod spelling;

use std::io::ErrorKind;
use std::process::Command;
use warpline_ir::{Diagnostics, Module};
use warpline_lower::{Artifact, Target, TargetOptions, lower};
use warpline_run::{Gpu, GpuKind, interpret};

fn compile(module: &Module, sm: u32) -> Result<Artifact, Diagnostics> {
    let mut options = TargetOptions::new(Target::Ptx);
    options.profile.sm = sm;
    lower(module.clone(), &options, &mut Default::default())
}

fn compile_text(source: &str) -> Result<Artifact, Diagnostics> {
    compile(&samples::parse(&format!("wir 1\n{source}")), 80).inspect(|artifact| assemble(artifact, 80))
}

fn assemble(artifact: &Artifact, sm: u32) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("in.ptx"), &artifact.code).unwrap();
    match Command::new("ptxas").current_dir(&folder).args([&format!("-arch=sm_{sm}"), "-O0", "in.ptx"]).output() {
        Err(error) if error.kind() == ErrorKind::NotFound && std::env::var_os("CI").is_none() => {
            eprintln!("not assembled: ptxas is not installed");
        }
        outcome => {
            let outcome = outcome.unwrap();
            assert!(outcome.status.success(), "{}", String::from_utf8_lossy(&outcome.stderr));
        }
    }
}

fn assert_has(artifact: &Artifact, pieces: &[&str]) {
    let code = artifact.text().unwrap();
    pieces.iter().for_each(|piece| assert!(code.contains(piece), "no `{piece}` in\n{code}"));
}

#[test]
fn every_opcode_assembles_for_old_and_new_architectures() {
    let (module, samples) = samples::all();
    for sm in [70, 90] {
        let artifact = compile(&module, sm).unwrap();
        assert_eq!(artifact.reflection.kernels.len(), samples.len());
        assemble(&artifact, sm);
    }
}

#[test]
fn a_device_agrees_with_the_interpreter() {
    if Gpu::open(GpuKind::Cuda).is_err() {
        return eprintln!("not run: there is no CUDA device");
    }
    let (_, samples) = samples::all();
    // Nearly all the time goes to the driver's compiler.
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for share in samples.chunks(samples.len().div_ceil(threads)) {
            scope.spawn(move || {
                let mut gpu = Gpu::open(GpuKind::Cuda).unwrap();
                share.iter().for_each(|sample| check_on(&mut gpu, sample));
            });
        }
    });
}

/// Runs the code for the oldest architecture, with all its emulation, and for the device's own if that differs.
fn check_on(gpu: &mut Gpu, sample: &samples::Sample) {
    let mut expected = sample.launch.clone();
    interpret(&sample.module, &mut expected).unwrap();
    let mut artifacts = [70, gpu.target_options().profile.sm].map(|sm| compile(&sample.module, sm).unwrap()).to_vec();
    artifacts.dedup_by_key(|artifact| artifact.text().unwrap().split_once(".address_size").unwrap().1.to_owned());
    for artifact in artifacts {
        let mut actual = sample.launch.clone();
        gpu.launch(&artifact, &mut actual).unwrap_or_else(|error| panic!("{}\n{error}", sample.code));
        sample.assert_same(&expected, &actual);
    }
}

#[test]
fn visible_globals_keep_their_names_and_invalid_names_change() {
    let artifact = compile_text(
        r#"global @unused constant size(8) align(4) externally_initialized = i32 [1, 0]
           weak global @"a.b" size(4) align(4) = zero
           global @a_b size(4) align(4) = zero
           declare global @dynamic shared size(0) align(16)
           internal global @fixed shared size(40) align(4)
           kernel @"9 lives"(%n: i16) max_threads(64) min_workgroups(2) {
             store @dynamic, %n
             store @fixed, %n
             return
           }"#,
    )
    .unwrap();
    let lines = [".visible .const .align 4 .b8 unused[8] = {1};", ".weak .global", ".maxntid 64", ".minnctapersm 2"];
    assert_has(&artifact, &lines);
    let symbols: Vec<_> = artifact.reflection.globals.iter().map(|global| global.symbol.as_deref().unwrap()).collect();
    assert_eq!(symbols, ["unused", "a_b_1", "a_b"]);
    let kernel = artifact.reflection.kernel("9 lives").unwrap();
    assert_eq!((kernel.entry_point.as_str(), kernel.shared_bytes), ("x_9_lives", 40));
    assert!(kernel.dynamic_shared_bytes.is_some());
}

#[test]
fn a_by_value_parameter_is_copied_only_if_it_is_written() {
    let kernel = |write| {
        let source = format!(
            "kernel @k(%s: ptr by_value(32, 4), %i: i32, %out: ptr) {{
               {write}
               %at = ptr_add %s, %i * 4
               %x: f32 = load %at
               store %out, %x
               return
             }}"
        );
        compile_text(&source).unwrap()
    };
    assert!(!kernel("").text().unwrap().contains(".local"));
    assert_has(&kernel(""), &["ld.param.f32"]);
    assert_has(&kernel("store %s, %i"), &[".local .align 4"]);
}

#[test]
fn a_loop_over_the_rows_of_a_by_value_parameter_never_takes_its_address_for_a_generic_one() {
    let artifact = compile_text(
        "kernel @k(%s: ptr by_value(256, 4), %width: i32, %rows: i32, %out: ptr.global) {
           jump round(0)
         round(%row: i32):
           %start = mul nsw %row, %width
           %at = ptr_add %s, %start * 4
           %x: f32 = load %at
           store volatile %out, %x
           %next = add nsw %row, 1
           %again = icmp slt %next, %rows
           branch %again, round(%next), done
         done:
           return
         }",
    )
    .unwrap();
    let code = artifact.text().unwrap();
    assert_eq!(code.contains("ld.f32"), code.contains("cvta.local"), "{code}");
}

#[test]
fn an_atomic_on_a_by_value_parameter_finds_that_it_is_local() {
    let source = "kernel @k(%s: ptr by_value(4, 4)) {\n atomic_store relaxed %s, i32 1\n return\n }";
    assert_has(&compile_text(source).unwrap(), &["isspacep.local"]);
}

#[test]
fn a_shared_pointer_before_the_first_object_is_below_it() {
    let artifact = compile_text(
        "kernel @k(%p: ptr.shared, %q: ptr.shared, %out: ptr) {
           %is_below = icmp ult %p, %q
           %number: i64 = ptr_to_int %p
           store %out, %number
           store %out + 8, %is_below
           return
         }",
    )
    .unwrap();
    assert_has(&artifact, &["setp.lt.s32", "cvt.s64.s32"]);
}

#[test]
fn names_that_the_assembler_keeps_change() {
    for name in ["A7", "WARP_SZ", "function_name", "inlined_at"] {
        let artifact = compile_text(&format!("kernel @{name}() {{\n return\n }}")).unwrap();
        assert_eq!(artifact.reflection.kernel(name).unwrap().entry_point, format!("x_{name}"));
    }
}

#[test]
fn neighbours_merge_only_past_accesses_that_they_cannot_overlap() {
    let kernel = |promise, flag| {
        let source = format!(
            "kernel @k(%in: ptr.global {promise}, %out: ptr.global) {{
               %x: f32 = load {flag} %in align(8)
               store %out, %x align(8)
               %y: f32 = load {flag} %in + 4
               store %out + 4, %y
               return
             }}"
        );
        compile_text(&source).unwrap()
    };
    assert_has(&kernel("noalias", ""), &["ld.global.v2.f32", "st.global.v2.f32"]);
    assert_has(&kernel("", "invariant"), &["ld.global.nc.v2.f32", "st.global.v2.f32"]);
    assert!(!kernel("", "").text().unwrap().contains(".v2"));
}

#[test]
fn inline_ptx_passes_through() {
    let kernel = |template, constraints| {
        compile_text(&format!(
            r#"kernel @k(%x: i32, %out: ptr) {{
                 %r: i32 = asm "{template}", "{constraints}", %x, i32 7
                 store %out, %r
                 return
               }}"#
        ))
    };
    assert_has(&kernel("mad.lo.s32 $0, ${1}, $2, $0;", "=r,0,n,~{memory}").unwrap(), &["mad.lo.s32 %r0, %r0, 7, %r0;"]);
    assert!(kernel("add.s32 $0, $3;", "=r,r,r").unwrap_err()[0].message.contains("`$3`"));
    assert!(kernel("add.s32 $0, $1, $2;", "=r,l,r").unwrap_err()[0].message.contains("does not fit i32"));
}

#[test]
fn what_the_device_cannot_hold_is_refused() {
    let refusal = |source| compile_text(source).unwrap_err()[0].to_string();
    assert!(refusal("global @big constant size(70000) align(4) = zero").contains("constant memory"));
    assert!(refusal("kernel @k() subgroup_size(64) {\n return\n }").contains("subgroups of 64"));
    let shared = "internal global @big shared size(50000) align(4)\n kernel @k() {\n store @big, true\n return\n }";
    assert!(refusal(shared).contains("50000 bytes of shared memory"));
    assert!(compile(&Module::new(), 61).unwrap_err()[0].message.contains("sm_61"));
}

#[test]
fn null_plus_nothing_stays_null_in_another_space() {
    let tests_for_null = |base: &str, cast: &str| {
        let source = format!(
            "internal global @tile shared size(64) align(4)
             kernel @k(%i: i32, %c: i1, %out: ptr) {{
               {base}
               %sum = ptr_add %base, %i * 4
               %cast: {cast} %sum
               %is_null = icmp eq %cast, null
               store %out, %is_null
               return
             }}"
        );
        // One comparison is the kernel's own.
        compile_text(&source).unwrap().text().unwrap().matches("setp.eq").count() > 1
    };
    assert!(tests_for_null("%base = select %c, ptr.shared null, ptr.shared @tile", "ptr = space_cast"));
    assert!(tests_for_null("%base: ptr = load %out", "ptr.shared = space_cast"));
    assert!(!tests_for_null("%base = ptr_add ptr.shared @tile, 4", "ptr = space_cast"));
}

#[test]
fn a_count_of_bytes_is_never_read_as_signed() {
    let source = "kernel @k(%to: ptr, %size: i32) {\n  memset %to, i8 1, %size\n  return\n}";
    let artifact = compile_text(source).unwrap();
    assert_has(&artifact, &["cvt.u64.u32"]);
    assert!(!artifact.text().unwrap().contains("s64.s32"), "{}", artifact.text().unwrap());
}
