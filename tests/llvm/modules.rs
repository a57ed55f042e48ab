//! Symbols, initialisers, kernel metadata, hints and locations.

use crate::{expect, launch, module};
use warpline_ir::{Inline, Layout, Linkage, Op, Space, Unroll};

#[test]
fn initialisers() {
    let prelude = r#"
        @"a b" = addrspace(1) global { i16, [2 x i8], i32 } { i16 1, [2 x i8] c"\02\\", i32 trunc (i64 7 to i32) }
        @table = constant [2 x ptr] [
          ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(1) @"a b" to ptr), i64 4),
          ptr @other_name
        ], section "x", align 8
        @0 = private constant i72 -2
        @other_name = alias i32 (), ptr @nine
        define internal i32 @nine() { ret i32 9 }"#;
    let body = r#"%t = load [2 x ptr], ptr @table
        %p = extractvalue [2 x ptr] %t, 0
        %f = extractvalue [2 x ptr] %t, 1
        %a = load i32, ptr addrspace(1) @"a b"
        %b = load i32, ptr %p
        %c = call i32 %f()
        %d = load i32, ptr getelementptr (i32, ptr @0, i32 2)
        %1 = insertvalue [4 x i32] poison, i32 %a, 0
        %2 = insertvalue [4 x i32] %1, i32 %b, 1
        %3 = insertvalue [4 x i32] %2, i32 %c, 2
        %4 = insertvalue [4 x i32] %3, i32 %d, 3
        store [4 x i32] %4, ptr %out"#;
    expect(prelude, body, &[0x5c02_0001, 7, 9, 0xff]);
    assert!(module(prelude).function_named("other_name").is_some());
}

#[test]
fn types_may_name_each_other_behind_typed_pointers() {
    let module = module(
        "%a = type { %b addrspace(1)* }\n%b = type { %a, i64 }
         @a = global %a zeroinitializer\n@b = global %b zeroinitializer",
    );
    assert_eq!(module[module.global_named("b").unwrap()].size, 16);
}

#[test]
fn symbols_keep_their_linkage_and_unused_declarations_go() {
    let module = module(
        "@set = addrspace(4) externally_initialized constant i32 1
         @dynamic = external addrspace(3) global [0 x float], align 16
         @unused = external global i32
         @merged = common global i8* null
         @llvm.used = appending global [1 x ptr] [ptr @merged], section \"llvm.metadata\"
         declare fp128 @never_called(x86_amx)
         define linkonce_odr ptr addrspace(3) @f() #0 { ret ptr addrspace(3) @dynamic }
         define weak void @g() noinline optnone { ret void }
         attributes #0 = { noinline memory(argmem: read) alignstack=8 \"warpline.await_escapes\"=\"false\" }",
    );
    let global = |name| &module[module.global_named(name).unwrap()];
    assert!(global("set").externally_initialized && global("set").space == Space::Constant);
    assert!(global("dynamic").is_dynamic_shared() && global("dynamic").align == 16);
    assert_eq!((global("merged").linkage, module.globals().len()), (Linkage::Weak, 3));
    let functions: Vec<_> = module.functions().values().map(|f| (f.linkage, f.inline, f.await_escapes)).collect();
    assert_eq!(functions, [(Linkage::LinkOnce, Inline::Never, Some(false)), (Linkage::Weak, Inline::Auto, None)]);
}

#[test]
fn kernels_are_marked_in_two_ways() {
    let module = module(
        r#"%pair = type { i8, double }
        define ptx_kernel void @new(ptr noalias %p, [2 x i64] %slice) "nvvm.maxntid"="16,8" "nvvm.minctasm"="2" { ret void }
        define void @old(%pair* byval %p, void (i32)* %f, float addrspace(1)* %q) { ret void }
        !nvvm.annotations = !{!0, !1, !2}
        !0 = !{void (%pair*, void (i32)*, float addrspace(1)*)* @old, !"kernel", i32 1, !"reqntidx", i32 64}
        !1 = !{null, !"kernel", i32 1}
        !2 = distinct !{ptr @old, !"maxnreg", i32 40}"#,
    );
    let [new, old] = ["new", "old"].map(|name| &module[module.function_named(name).unwrap()]);
    assert_eq!((new.kernel.unwrap().max_threads, new.kernel.unwrap().min_workgroups), (Some(128), Some(2)));
    assert_eq!((old.kernel.unwrap().workgroup_size, old.kernel.unwrap().max_registers), (Some([64, 1, 1]), Some(40)));
    assert!(new.params[0].noalias && &module[new.params[1].name] == "slice");
    assert_eq!([new.params[1].by_value, old.params[0].by_value], [Some(Layout { size: 16, align: 8 }); 2]);
    assert_eq!(old.params[2].ty.space(), Some(Space::Global));
}

#[test]
fn unroll_hints_go_to_the_header() {
    let module = module(
        r#"define void @f(i1 %c) {
          br label %outer
        outer: br label %inner
        exit: ret void
        inner: br i1 %c, label %outer, label %inner, !llvm.loop !0
        }
        !0 = distinct !{!0, !1, !2}
        !1 = !{!"llvm.loop.mustprogress"}
        !2 = !{!"llvm.loop.unroll.count", i32 4}"#,
    );
    let body = &module[module.function_named("f").unwrap()].body;
    let hinted: Vec<_> = body.blocks().filter(|&block| body.unroll(block) != Unroll::Auto).collect();
    assert_eq!((hinted.len(), body.unroll(hinted[0])), (1, Unroll::Count(4)));
    assert_eq!(body[body.terminator(hinted[0])].op, Op::Branch);
}

#[test]
fn locations() {
    let module = module(
        r#"define i32 @plain(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}
define i32 @debugged(i32 %x) !dbg !1 {
    #dbg_value(i32 %x, !9, !DIExpression(), !5)
  call void @llvm.dbg.value(metadata i32 %x, metadata !9, metadata !DIExpression(DW_OP_deref, 1))
  %y = add i32 %x, 1, !dbg !4
  ret i32 %y
}
!0 = !DIFile(filename: "main.cu", directory: "/src")
!1 = distinct !DISubprogram(name: "outer", scope: !0, file: !0, line: 10, flags: DIFlagA | DIFlagB)
!2 = distinct !DISubprogram(name: "inner<a, b>", file: !6, line: 2)
!3 = distinct !DILexicalBlock(scope: !2, file: !6, line: 3)
!4 = !DILocation(line: 4, column: 7, scope: !3, inlinedAt: !5)
!5 = distinct !DILocation(line: 12, column: 3, scope: !1)
!6 = !DIFile(filename: "/include/a.h", directory: "/src")"#,
    );
    let chain = |name| {
        let func = module.function_named(name).unwrap();
        let body = &module[func].body;
        let chain = module.call_chain(func, body, body.loc(body.first(body.entry()).unwrap()));
        chain.map(|(function, place)| format!("{function} {}", place.unwrap())).collect::<Vec<_>>()
    };
    assert_eq!(chain("plain"), ["plain test.ll:2:3"]);
    assert_eq!(chain("debugged"), ["inner<a, b> /include/a.h:4:7", "debugged /src/main.cu:12:3"]);
}

#[test]
fn a_host_triple_with_a_collectors_address_spaces_and_an_alias_of_a_number() {
    let source = r#"
target datalayout = "e-m:e-p270:32:32-i64:64-i128:128-n8:16:32:64-S128-ni:10:11:12:13"
target triple = "x86_64-unknown-linux-gnu"
@slot = private constant ptr @object
@object = private alias ptr, inttoptr (i64 4660 to ptr)
define ptx_kernel void @k(ptr %out) {
  %address = load ptr, ptr @slot
  %derived = addrspacecast ptr %out to ptr addrspace(11)
  %bits = ptrtoint ptr %address to i64
  store i64 %bits, ptr addrspace(11) %derived
  ret void
}"#;
    assert_eq!(launch(&module(source), 1, vec![0; 8]).buffers[0], 4660u64.to_le_bytes());
}
