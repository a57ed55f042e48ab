//! Intrinsics that are expanded into several instructions.

use crate::{expect_value, float, launch, module, words};
use warpline_ir::text::print;

#[test]
fn rounding_and_extremes() {
    for (x, rounded) in [(2.5, 3.0), (-0.5, -1.0), (0.499_999_97, 0.0), (-0.25, -0.0), (8_388_609.0, 8_388_609.0f32)] {
        expect_value("float", &format!("call float @llvm.round.f32(float {x:e})"), &[float(rounded)]);
    }
    let nan = "0x7FF8000000000000";
    expect_value("float", "call float @llvm.minimum.f32(float 0.0, float -0.0)", &[float(-0.0)]);
    expect_value("float", "call float @llvm.maximum.f32(float -0.0, float 0.0)", &[0]);
    expect_value("float", &format!("call float @llvm.maximum.f32(float 1.0, float {nan})"), &[0x7fc0_0000]);
    expect_value("float", &format!("call float @llvm.maximumnum.f32(float 1.0, float {nan})"), &[float(1.0)]);
    expect_value("{float, float}", "call {float, float} @llvm.modf.f32(float -2.0)", &[float(-0.0), float(-2.0)]);
    let sum = "call float @llvm.vector.reduce.fadd.v2f32(float 1.0, <2 x float> <float 2.0, float 4.0>)";
    expect_value("float", sum, &[float(7.0)]);
}

#[test]
fn float_classes() {
    let examples: [u32; 10] =
        [0x7f80_0001, 0xffc0_0000, 0xff80_0000, 0x8080_0000, 0x807f_ffff, 0x8000_0000, 0, 1, 0x7f7f_ffff, 0x7f80_0000];
    let lanes = examples.map(|bits| format!("float bitcast (i32 {bits} to float)")).join(", ");
    for classes in (0..1024).step_by(7).chain((0..10).map(|class| 1 << class)) {
        let call = format!("call <10 x i1> @llvm.is.fpclass.v10f32(<10 x float> <{lanes}>, i32 {classes})");
        expect_value("<10 x i1>", &call, &[classes]);
    }
}

#[test]
fn nvvm_arithmetic() {
    expect_value(
        "i32",
        "call i32 @llvm.nvvm.prmt(i32 u0x04030281, i32 u0x08070605, i32 u0x8714)",
        &[0xff08_0205u32 as i32],
    );
    expect_value("i32", "call i32 @llvm.nvvm.idp4a.s.u(i32 u0x02ff, i32 u0x03ff, i32 1000)", &[751]);
    expect_value("i32", "call i32 @llvm.nvvm.rotate.b32(i32 u0x80000001, i32 1)", &[3]);
    expect_value("<2 x half>", "call <2 x half> @llvm.nvvm.ff2f16x2.rn(float 2.0, float 1.0)", &[0x4000_3c00]);
    expect_value("i32", "call i32 @llvm.nvvm.mul24.i(i32 u0x1ffffff, i32 3)", &[-3]);
    expect_value("i32", "call i32 @llvm.nvvm.sad.ui(i32 3, i32 10, i32 100)", &[107]);
    expect_value("i32", "call i32 @llvm.nvvm.f2i.rm(float -1.5)", &[-2]);
    expect_value("i32", "call i32 @llvm.nvvm.d2ui.rn(double 1.0e10)", &[-1]);
    expect_value("i32", "call i32 @llvm.nvvm.d2i.hi(double 1.0)", &[0x3ff0_0000]);
    expect_value("double", "call double @llvm.nvvm.lohi.i2d(i32 1, i32 2)", &[1, 2]);
    expect_value("i16", "call i16 @llvm.nvvm.f2h.rn(float 1.0)", &[0x3c00]);
    expect_value("float", "call float @llvm.nvvm.saturate.f(float 1.5)", &[float(1.0)]);
    expect_value("float", "call float @llvm.nvvm.ex2.approx.f(float -140.0)", &[1 << 9]);
    expect_value("float", "call float @llvm.nvvm.lg2.approx.f(float bitcast (i32 1 to float))", &[float(-149.0)]);
}

#[test]
fn directed_rounding_is_an_intrinsic_and_math_is_a_library_call() {
    let text = print(&module(
        "define half @f(float %x, half %h) {\n%a = call float @llvm.nvvm.add.rz.ftz.f(float %x, float %x)
         %e = call half @llvm.exp.f16(half %h)\n%r = frem double 1.0, 2.0\nret half %e\n}",
    ));
    for expected in ["intrinsic \"add.rz.ftz.f32\"", "call @__nv_expf(", "call @__nv_fmod("] {
        assert!(text.contains(expected), "{expected} is not in {text}");
    }
}

/// What each thread of a warp gets from `code`, given its `%lane`.
fn across_warp(code: &str) -> Vec<i32> {
    let source = format!(
        "define ptx_kernel void @k(ptr %out) {{\n%lane = call i32 @llvm.nvvm.read.ptx.sreg.laneid()\n{code}
         %p = getelementptr i32, ptr %out, i32 %lane\nstore i32 %r, ptr %p\nret void\n}}"
    );
    words(&launch(&module(&source), 32, vec![0; 128]).buffers[0])
}

#[test]
fn shuffles_agree_whether_or_not_their_bounds_are_constant() {
    let each_lane = |source: &dyn Fn(i32) -> i32| (0..32).map(source).collect::<Vec<_>>();
    let in_segment = |lane: i32, wanted: i32| if wanted >> 3 == lane >> 3 { wanted } else { lane };
    let modes = [
        ("idx", 0x181f, each_lane(&|lane| lane & 24 | 3)),
        ("up", 0x1800, each_lane(&|lane| in_segment(lane, lane - 3))),
        ("down", 0x181f, each_lane(&|lane| in_segment(lane, lane + 3))),
        ("bfly", 0x181f, each_lane(&|lane| lane ^ 3)),
    ];
    for (number, (mode, bounds, expected)) in modes.into_iter().enumerate() {
        let call = format!("%r = call i32 @llvm.nvvm.shfl.sync.{mode}.i32(i32 -1, i32 %lane, i32 35, i32");
        let old = format!(
            "%s = call {{i32, i1}} @llvm.nvvm.shfl.sync.i32(i32 -1, i32 {number}, i32 %lane, i32 3, i32 {bounds})
             %r = extractvalue {{i32, i1}} %s, 0"
        );
        for code in [format!("{call} {bounds})"), format!("%b = add i32 {bounds}, 0\n{call} %b)"), old] {
            assert_eq!(across_warp(&code), expected, "{code}");
        }
    }
}

#[test]
fn votes_and_masks() {
    let low = "%low = icmp ult i32 %lane, 3";
    assert_eq!(across_warp(&format!("{low}\n%r = call i32 @llvm.nvvm.vote.ballot.sync(i32 -1, i1 %low)")), [7; 32]);
    assert_eq!(across_warp("%r = call i32 @llvm.nvvm.redux.sync.add(i32 %lane, i32 -1)"), [496; 32]);
    assert_eq!(across_warp("%r = call i32 @llvm.nvvm.barrier0.popc(i32 %lane)"), [31; 32]);
    assert_eq!(across_warp("%r = call i32 @llvm.nvvm.barrier0.and(i32 %lane)"), [0; 32]);
    assert_eq!(across_warp("%r = call i32 @llvm.nvvm.read.ptx.sreg.lanemask.le()")[2], 7);
}

#[test]
fn a_coroutine_runs_unsplit() {
    for extra_use in ["", "%again = add i8 %why, 1"] {
        let source = format!(
            "define ptr @steps(ptr %out, ptr %memory) presplitcoroutine {{
               %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
               %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
               br label %step
             step:
               atomicrmw add ptr %out, i32 1 monotonic
               %why = call i8 @llvm.coro.suspend(token none, i1 false)
               {extra_use}
               switch i8 %why, label %leave [ i8 0, label %step i8 1, label %destroy ]
             destroy:
               atomicrmw add ptr %out, i32 100 monotonic
               br label %leave
             leave:
               %resumed = call i1 @llvm.coro.end(ptr null, i1 false, token none)
               ret ptr %handle
             }}
             define ptx_kernel void @k(ptr %out) {{
               %memory = alloca [64 x i8], align 16
               %handle = call ptr @steps(ptr %out, ptr %memory)
               call void @llvm.coro.resume(ptr %handle)
               call void @llvm.coro.destroy(ptr %handle)
               ret void
             }}"
        );
        let module = module(&source);
        assert_eq!(print(&module).contains("switch"), !extra_use.is_empty());
        assert_eq!(words(&launch(&module, 1, vec![0; 4]).buffers[0]), [102]);
    }
}

#[test]
fn masked_accesses_touch_only_their_lanes() {
    // The last lane lies past the end of both the table and the buffer.
    let body = "%no = load i1, ptr %out\n%mask = insertelement <4 x i1> <i1 1, i1 0, i1 1, i1 1>, i1 %no, i32 3
        %v = call <4 x i32> @llvm.masked.load.v4i32.p0(ptr align 4 @table, <4 x i1> %mask, <4 x i32> splat (i32 9))
        %to = getelementptr i32, ptr %out, <4 x i32> <i32 2, i32 1, i32 0, i32 3>
        call void @llvm.masked.scatter.v4i32.v4p0(<4 x i32> %v, <4 x ptr> %to, i32 4, <4 x i1> %mask)
        call void @llvm.masked.store.v4i32.p0(<4 x i32> %v, ptr %out, i32 4, <4 x i1> <i1 0, i1 1, i1 0, i1 0>)";
    super::expect("@table = global [3 x i32] [i32 1, i32 2, i32 3]", body, &[3, 9, 1]);
}
