//! LLVM IR for NVPTX means what it does to LLVM: its data layout, its architecture, its attributes and its ABI.

use crate::common::tools::{command, output, scratch, write};
use crate::common::{self, words};
use warpline::run::Launch;
use warpline::{Compiler, Options, SmSuffix, Source, Target};

const SHORT_POINTERS: &str = "target datalayout = \"e-p3:32:32-p4:32:32-p5:32:32-i64:64\"";

fn options(architecture: &str) -> Options {
    let mut options = Options::new(Target::Ptx);
    (options.target.profile.sm, options.target.profile.sm_suffix) = SmSuffix::split(architecture).unwrap();
    options
}

fn relocatable() -> Options {
    let mut options = options("sm_80");
    options.target.relocatable = true;
    options
}

fn kernel(body: &str) -> String {
    format!("define ptx_kernel void @apply(ptr %out) {{\n{body}\nret void\n}}")
}

/// The PTX, which ptxas has taken for the target that the reflection names.
#[track_caller]
fn ptx(source: &str, options: Options) -> String {
    let artifact = Compiler::new(options).compile([&Source::new("k.ll", source)]).unwrap();
    match command("ptxas", &format!("-c -O0 -o /dev/null -arch={}", artifact.reflection.requires[0])) {
        Ok(mut ptxas) => drop(output(ptxas.arg(write(scratch().path().join("k.ptx"), &artifact.code))).unwrap()),
        Err(missing) => common::skip(missing),
    }
    artifact.text().unwrap().into()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[track_caller]
fn refuse(source: &str, options: Options, cause: &str) {
    assert_has(&Compiler::new(options).compile([&Source::new("k.ll", source)]).unwrap_err().to_string(), cause);
}

#[test]
fn short_pointers_have_four_bytes_and_are_offsets() {
    let body = kernel(
        "%start = ptrtoint ptr addrspace(3) @tile to i32
        %next = add i32 %start, 4
        %cell = inttoptr i32 %next to ptr addrspace(3)
        %field = getelementptr { ptr addrspace(3), i32 }, ptr addrspace(3) @tile, i32 0, i32 1
        store i32 7, ptr addrspace(3) %field
        %read = load i32, ptr addrspace(3) %cell
        store i32 %read, ptr %out",
    );
    let source = format!("{SHORT_POINTERS}\n@tile = internal addrspace(3) global [4 x i32] undef\n{body}");
    let mut launch = Launch::new("apply", [1; 3], [1; 3]);
    launch.push_buffer(vec![0; 4]);
    crate::launch(Source::new("k.ll", source).parse().unwrap(), None, &mut launch).unwrap();
    assert_eq!(words(&launch.buffers[0]), [7]);

    let stored = kernel("store ptr addrspace(5) null, ptr %out");
    refuse(&format!("{SHORT_POINTERS}\n{stored}"), options("sm_80"), "cast it to a generic pointer");
}

#[test]
fn a_short_shared_pointer_takes_four_bytes_of_memory() {
    let body = kernel(
        "%cell = getelementptr i32, ptr addrspace(3) @tile, i32 1
        store i32 7, ptr addrspace(3) %cell
        %pair = insertvalue [2 x ptr addrspace(3)] zeroinitializer, ptr addrspace(3) %cell, 0
        store volatile [2 x ptr addrspace(3)] %pair, ptr %out
        %again = load volatile [2 x ptr addrspace(3)], ptr %out
        %first = extractvalue [2 x ptr addrspace(3)] %again, 0
        %second = extractvalue [2 x ptr addrspace(3)] %again, 1
        %read = load i32, ptr addrspace(3) %first
        %is_null = icmp eq ptr addrspace(3) %second, null
        %answer = select i1 %is_null, i32 %read, i32 -1
        store i32 %answer, ptr %out",
    );
    let source = format!("{SHORT_POINTERS}\n@tile = internal addrspace(3) global [4 x i32] undef\n{body}");
    let mut launch = Launch::new("apply", [1; 3], [1; 3]);
    launch.push_buffer(vec![9; 8]);
    crate::launch(Source::new("k.ll", source).parse().unwrap(), None, &mut launch).unwrap();
    assert_eq!(words(&launch.buffers[0]), [7, 0]);

    let given = "define ptx_kernel void @k(ptr addrspace(3) %p) {\nstore i8 0, ptr addrspace(3) %p\nret void\n}";
    assert_has(&ptx(&format!("{SHORT_POINTERS}\n{given}"), options("sm_80")), ".param .u32 $param0");
}

#[test]
fn a_declared_result_may_be_missing_only_if_it_is_unused() {
    let call = "%sine = alloca float\n%result = call ptr @__nv_sincosf(float 0.0, ptr %sine, ptr %out)";
    let source = |body: &str| format!("declare ptr @__nv_sincosf(float, ptr, ptr)\n{}", kernel(body));
    assert_has(&ptx(&source(call), options("sm_80")), "0f3F800000");
    refuse(&source(&format!("{call}\nstore ptr %result, ptr %out")), options("sm_80"), "__nv_sincosf");

    let definition = Source::new("f.ll", "define void @__nv_sincosf(float %x, ptr %s, ptr %c) {\nret void\n}");
    Compiler::new(options("sm_80")).compile([&Source::new("k.ll", source(call)), &definition]).unwrap();
}

#[test]
fn the_header_follows_from_the_options_and_the_code() {
    let empty = kernel("");
    assert_has(&ptx(&empty, options("sm_90")), ".version 8.0\n.target sm_90\n");
    assert_has(&ptx(&empty, options("sm_90a")), ".version 8.0\n.target sm_90a\n");
    refuse(&empty, options("sm_80a"), "only from sm_90");

    // The pragma keeps these from being read.
    let asm = |code: &str| kernel(&format!("call void asm sideeffect \".pragma \\22nounroll\\22; {code};\", \"\"()"));
    assert_has(&ptx(&asm("wgmma.fence.sync.aligned"), options("sm_90")), ".version 8.0\n.target sm_90a\n");
    assert_has(
        &ptx(&asm("fence.proxy.tensormap::generic.release.gpu"), options("sm_90")),
        ".version 8.3\n.target sm_90\n",
    );

    let large = "define ptx_kernel void @k(ptr byval([2048 x i32]) %table) {\nret void\n}";
    assert_has(&ptx(large, options("sm_80")), ".version 8.1\n");
    let mut given = options("sm_80");
    given.target.profile.ptx_version = Some((8, 0));
    assert_has(&ptx(&empty, given.clone()), ".version 8.0\n");
    refuse(large, given, "needs PTX 8.1");
}

#[test]
fn relocatable_code_leaves_symbols_to_a_later_link() {
    let body = kernel("%x = load i32, ptr addrspace(1) @count\ncall void @elsewhere(i32 %x)\ncall void @maybe()");
    let source = format!(
        "@count = external addrspace(1) global i32\ndeclare void @elsewhere(i32)\ndeclare extern_weak void @maybe()\n{body}"
    );
    let code = ptx(&source, relocatable());
    [".extern .func elsewhere", ".extern .func maybe", ".extern .global"]
        .iter()
        .for_each(|part| assert_has(&code, part));
    refuse(&source, options("sm_80"), "never defined");
}

#[test]
fn inline_ptx_that_the_table_lacks_can_raise_the_version() {
    let asm = "call void asm sideeffect \"red.global.add.v2.f32 [$0], {$1, $1};\", \"l,f\"(ptr %out, float 1.0)";
    assert_has(&ptx(&kernel(asm), options("sm_90")), ".version 8.1\n");
}

#[test]
fn cluster_dimensions_are_kept_or_refused() {
    let attribute = "define ptx_kernel void @k() \"nvvm.cluster_dim\"=\"2,1,1\" {\nret void\n}";
    let annotation = "define ptx_kernel void @k() {\nret void\n}\n!nvvm.annotations = !{!0}
        !0 = !{ptr @k, !\"cluster_dim_x\", i32 2}";
    for source in [attribute, annotation] {
        assert_has(&ptx(source, options("sm_90")), ".reqnctapercluster 2, 1, 1");
        refuse(source, options("sm_80"), "needs clusters");
        refuse(source, Options::new(Target::SpirV), "needs clusters");
    }
}

#[test]
fn a_grid_constant_is_never_copied() {
    let source = |attribute: &str, annotations: &str| {
        format!(
            "declare void @look(ptr)\ndefine ptx_kernel void @k(ptr byval([32 x i32]) align 64 {attribute} %map) {{
            call void @look(ptr %map)\nret void\n}}\n{annotations}"
        )
    };
    let listed = "!nvvm.annotations = !{!0}\n!0 = !{ptr @k, !\"grid_constant\", !1}\n!1 = !{i32 1}";
    for source in [source("\"nvvm.grid_constant\"", ""), source("readonly", ""), source("", listed)] {
        let code = ptx(&source, relocatable());
        assert!(code.contains("cvta.param") && !code.contains(".local"), "{code}");
    }
    assert_has(&ptx(&source("", ""), relocatable()), ".local");
}

#[test]
fn visible_functions_follow_the_calling_convention_of_cuda() {
    let source = "declare { i8, double } @other(i16 signext, { float, i1 }, ptr byval([3 x i32]) align 4, i8 zeroext)
        define signext i8 @own(i16 %x, { float, i1 } %pair, ptr byval([3 x i32]) align 4 %array) {
          %both = call { i8, double } @other(i16 signext %x, { float, i1 } %pair, ptr byval([3 x i32]) %array, i8 1)
          %first = extractvalue { i8, double } %both, 0
          ret i8 %first
        }";
    let code = ptx(source, relocatable());
    let params = ".param .b32 $param0, .param .align 4 .b8 $param1[8], .param .align 4 .b8 $param2[12]";
    assert_has(&code, &format!(".func (.param .align 8 .b8 $result[16]) other ({params}, .param .b32 $param3)"));
    assert_has(&code, &format!(".func (.param .b32 $result) own ({params})"));
    for part in ["cvt.s32.s16", "cvt.s32.s8", "cvt.u32.u8", "st.param.u8 [$arg1+4]", "st.param.u32 [$arg2+8]"] {
        assert_has(&code, part);
    }

    let saved = warpline::ir::print(&Source::new("k.ll", source).parse().unwrap());
    let again = Compiler::new(relocatable()).compile([&Source::new("k.wir", saved)]).unwrap();
    assert_eq!(again.text().unwrap(), code);
}

#[test]
fn calls_through_pointers_follow_it_in_relocatable_code() {
    let source = "@table = global ptr @own
        define internal { i8, float } @own(i8 signext %x, ptr byval([3 x i32]) %array, ptr %next) {
          %both = call { i8, float } %next(i8 signext %x, ptr byval([3 x i32]) %array, ptr %next)
          ret { i8, float } %both
        }";
    let signature =
        |name: &str| format!("(.param .align 4 .b8 $result[8]) {name} (.param .b32 $param0, .param .align 4 .b8");
    let code = ptx(source, relocatable());
    [&signature("own"), &signature("_"), "cvt.s32.s8"].iter().for_each(|part| assert_has(&code, part));
    assert!(!ptx(source, options("sm_80")).contains("[12],"));

    let saved = warpline::ir::print(&Source::new("k.ll", source).parse().unwrap());
    assert_has(&saved, "passes(signed, pointee(12, 4), word) receives(field(0, 8, 4), field(4, 8, 4))");
    let linked = [&Source::new("empty.ll", ""), &Source::new("k.wir", saved)];
    assert_eq!(Compiler::new(relocatable()).compile(linked).unwrap().text().unwrap(), code);
}

#[test]
fn a_tied_operand_stays_in_its_register_unless_it_is_still_needed() {
    let registers = |kept: &str| {
        let body = format!(
            "entry:\nbr label %loop\nloop:\n%old = phi float [ 0.0, %entry ], [ %new, %loop ]
            %new = call float asm sideeffect \".pragma \\22nounroll\\22; neg.f32 $0, $1;\", \"=f,0\"(float %old)
            store volatile float {kept}, ptr %out\n%again = load volatile i1, ptr %out
            br i1 %again, label %loop, label %end\nend:"
        );
        let code = ptx(&kernel(&body), options("sm_80"));
        let last_word = |opcode: &str| {
            let line = code.lines().find(|line| line.contains(opcode)).unwrap();
            line.rsplit(' ').next().unwrap().to_owned()
        };
        let copies = code.lines().filter(|line| line.contains("mov.b32") && line.contains(", %r")).count();
        (last_word("neg.f32") == last_word("st.volatile"), copies)
    };
    assert_eq!(registers("%new"), (true, 0));
    assert!(!registers("%old").0);
}

#[test]
fn relocatable_code_refuses_a_hidden_parameter() {
    let compile = |linkage: &str| {
        let text = format!(
            "wir 1\nkernel_state size(8)\n{linkage} func @state() -> ptr inline(never) {{
            %state = kernel_state\nreturn %state\n}}
            kernel @k(%out: ptr) {{\n%state = call @state()\nstore %out, %state\nreturn\n}}"
        );
        Compiler::new(relocatable()).compile([&Source::new("k.wir", text)]).map(drop)
    };
    assert_has(&compile("external").unwrap_err().to_string(), "hidden parameter `kernel_state`");
    compile("internal").unwrap();
}

#[test]
fn a_grid_can_count_clusters() {
    let source = |attributes: &str| {
        format!("define ptx_kernel void @k() \"nvvm.blocksareclusters\" {attributes} {{\nret void\n}}")
    };
    let sized = Source::new("k.ll", source("\"nvvm.cluster_dim\"=\"2\" \"nvvm.reqntid\"=\"32\""));
    let saved = Source::new("k.wir", warpline::ir::print(&sized.parse().unwrap()));
    let artifact = Compiler::new(options("sm_90")).compile([&saved]).unwrap();
    [".version 9.0", ".blocksareclusters"].iter().for_each(|part| assert_has(artifact.text().unwrap(), part));
    refuse(&source(""), options("sm_90"), "does not fix their size");
}

#[test]
fn a_packed_struct_is_passed_as_its_bytes() {
    let source = "declare <{ i8, i32 }> @other(<{ i8, i32 }>)
        define <{ i8, i32 }> @own(<{ i8, i32 }> %x) {\n%y = call <{ i8, i32 }> @other(<{ i8, i32 }> %x)
        ret <{ i8, i32 }> %y\n}";
    let code = ptx(source, relocatable());
    [".param .align 1 .b8 $param0[5]", "st.param.u8 [$arg0+4]"].iter().for_each(|part| assert_has(&code, part));
}

#[test]
fn atomics_take_128_bits() {
    let code = ptx(&kernel("%old = atomicrmw max ptr %out, i128 5 syncscope(\"device\") seq_cst"), options("sm_90"));
    ["ld.relaxed.gpu.b128", "fence.sc.gpu", "atom.acq_rel.gpu.cas.b128"]
        .iter()
        .for_each(|part| assert_has(&code, part));
}

#[test]
fn vectors_of_halves_stay_packed() {
    let body = "%x = load <8 x bfloat>, ptr %out\n%y = fmul <8 x bfloat> %x, %x\nstore <8 x bfloat> %y, ptr %out";
    let code = ptx(&kernel(body), options("sm_90"));
    assert_eq!(
        ["ld.global.v4", "mul.rn.bf16x2", "st.global.v4", ".b16"].map(|part| code.matches(part).count()),
        [1, 4, 1, 0]
    );
}

#[test]
fn a_relocatable_module_can_be_empty() {
    assert_has(&ptx("", relocatable()), ".target sm_80");
}

#[test]
fn separate_samplers_are_a_mode_of_the_module() {
    let fetch = |name: &str, handles: &str| {
        let call = format!("call {{ i32, i32, i32, i32 }} @llvm.nvvm.{name}.1d.v4s32.s32({handles}, i32 0)");
        format!("%{name} = {call}\nstore volatile {{ i32, i32, i32, i32 }} %{name}, ptr %out\n")
    };
    let (separate, unified) = (fetch("tex", "i64 1, i64 2"), fetch("tex.unified", "i64 1"));
    assert_has(&ptx(&kernel(&separate), options("sm_80")), ".target sm_80, texmode_independent\n");
    refuse(&kernel(&(separate + &unified)), options("sm_80"), "with and without separate samplers");
}
