//! Aggregates, vectors, memory, calls and control flow.

use crate::{expect, expect_value, float, launch, module};

#[test]
fn aggregates_keep_their_layout() {
    let body = "%a = insertvalue %T zeroinitializer, i8 1, 0
                %b = insertvalue %T %a, [2 x i16] [i16 2, i16 3], 1, 1
                %c = call %T @same(%T %b, {} {})
                store %T %c, ptr %out
                %d = extractvalue %T %c, 1, 1, 1
                %p = getelementptr %T, ptr %out, i64 0, i32 2, i32 1
                store i16 %d, ptr %p, align 1";
    let prelude = "%T = type { i8, %U, <{ i8, i32 }> }\n%U = type { i32, [2 x i16] }
                   define %T @same(%T %x, {} %nothing) { ret %T %x }";
    expect(prelude, body, &[1, 0, 0x3_0002, 0x300, 0]);
}

#[test]
fn vectors_are_taken_lane_by_lane() {
    let v = "<4 x i32> <i32 1, i32 2, i32 3, i32 4>";
    let mask = "<3 x i32> <i32 3, i32 5, i32 0>";
    expect_value("<3 x i32>", &format!("shufflevector {v}, <4 x i32> splat (i32 9), {mask}"), &[4, 9, 1]);
    expect_value("i32", &format!("call i32 @llvm.vector.reduce.mul.v4i32({v})"), &[24]);
    expect_value("<4 x i1>", &format!("icmp ugt {v}, <i32 0, i32 5, i32 2, i32 2>"), &[0b1101]);
    expect_value("<2 x float>", "uitofp <2 x i8> <i8 1, i8 -1> to <2 x float>", &[float(1.0), float(255.0)]);
    let dynamic = format!(
        "%i = add i8 1, 1\n%x = extractelement {v}, i8 %i\n%j = sub i8 %i, 2\n%w = insertelement {v}, i32 %x, i8 %j
         store <4 x i32> %w, ptr %out"
    );
    expect("", &dynamic, &[3, 2, 3, 4]);
    let scatter = "%ps = getelementptr i32, ptr %out, <2 x i64> <i64 0, i64 1>
                   %p = extractelement <2 x ptr> %ps, i32 1\nstore i32 7, ptr %p";
    expect("", scatter, &[0, 7]);
}

#[test]
fn bitcasts_regroup_bits() {
    expect_value("i32", "bitcast <4 x i8> <i8 1, i8 2, i8 3, i8 4> to i32", &[0x0403_0201]);
    expect_value("<2 x half>", "bitcast float 1.0 to <2 x half>", &[float(1.0)]);
    expect_value("<4 x i24>", "bitcast <3 x i32> <i32 -1, i32 2, i32 -3> to <4 x i24>", &[-1, 2, -3]);
    expect_value("<2 x i64>", "bitcast i128 -18446744073709551615 to <2 x i64>", &[1, 0, -1, -1]);
}

#[test]
fn odd_integers_touch_only_their_own_bytes() {
    let body = "store i64 -1, ptr %out\nstore i24 5, ptr %out\n%p = getelementptr i8, ptr %out, i64 2
                %x = load i17, ptr %p, align 2\n%y = zext i17 %x to i32
                %q = getelementptr i32, ptr %out, i64 2\nstore i32 %y, ptr %q";
    expect("", body, &[0xff00_0005u32 as i32, -1, 0x1_ff00]);
}

#[test]
fn float_literals() {
    expect_value("float", "bitcast float 0x7FF4000020000000 to float", &[0x7fa0_0001]);
    expect_value(
        "<2 x half>",
        "bitcast <2 x half> <half 0xH3C00, half -2.5e+00> to <2 x half>",
        &[0xc100_3c00u32 as i32],
    );
    expect_value("float", "fpext bfloat 0xR3FC0 to float", &[float(1.5)]);
}

#[test]
fn float_literals_after_llvm_22() {
    let same = "define float @same(float %x) { ret float %x }";
    for (literal, bits) in [
        ("f0x3F4C4229", 0x3f4c_4229u32),
        ("-inf", 0xff80_0000),
        ("+qnan", 0x7fc0_0000),
        ("-nan(0x3FFFFF)", 0xffff_ffff),
        ("+snan(0x1)", 0x7f80_0001),
        // The nearest f64 lies halfway between two f32.
        ("7.038531e-26", 0x15ae_43fd),
    ] {
        let body = format!(
            "%x = call float @same(float noundef {literal})\nstore float %x, ptr %out
             %y = load float, ptr @g\n%p = getelementptr float, ptr %out, i32 1\nstore float %y, ptr %p"
        );
        expect(&format!("{same}\n@g = global float {literal}"), &body, &[bits as i32; 2]);
    }
    expect_value("double", "bitcast double -snan(0x2) to double", &[2, 0xfff0_0000u32 as i32]);
    expect_value("i32", "bitcast <2 x half> <half f0x3C00, half +qnan> to i32", &[0x7e00_3c00]);
}

#[test]
fn the_data_layout_aligns_wide_integers() {
    let offset = "store i32 ptrtoint (ptr getelementptr ({ i8, i256 }, ptr @g, i32 0, i32 1) to i32), ptr %out
                  %end = load i32, ptr %out\n%start = ptrtoint ptr @g to i32
                  %offset = sub i32 %end, %start\nstore i32 %offset, ptr %out";
    for (layout, expected) in [("e-i64:64", 8), ("e-i64:64-i128:128", 16), ("e-i64:64-i128:128-i256:256", 32)] {
        expect(
            &format!("target datalayout = \"{layout}\"\n@g = global [64 x i8] zeroinitializer"),
            offset,
            &[expected],
        );
    }
}

#[test]
fn an_alloca_in_a_loop_serves_each_round() {
    let body = "br label %loop
                loop: %i = phi i32 [ 0, %entry ], [ %next, %loop ]\n%own = alloca i32\nstore i32 %i, ptr %own
                %x = load i32, ptr %own\n%next = add i32 %x, 1\nstore i32 %next, ptr %out
                %more = icmp ult i32 %next, 3\nbr i1 %more, label %loop, label %end
                end:";
    expect("", body, &[3]);
}

#[test]
fn values_may_be_used_before_their_text() {
    let body = "br label %first
                last: %sum = add i32 %b, %a\nstore i32 %sum, ptr %p\nbr label %end
                first: br label %loop
                loop: %a = phi i32 [ 1, %first ], [ %b, %loop ]\n%b = phi i32 [ 20, %first ], [ %next, %loop ]
                %p = phi ptr [ getelementptr (i8, ptr @g, i64 4), %first ], [ %out, %loop ]
                %next = add i32 %a, 300\n%more = icmp ult i32 %b, 100\nbr i1 %more, label %loop, label %last
                dead: %self = freeze i32 %self\nbr label %dead
                end:";
    expect("@g = global i64 0", body, &[321]);
}

#[test]
fn unnamed_values_and_blocks_are_numbered() {
    let prelude =
        "define i32 @f(i32, i32) {\n  add i32 %0, %1\n  br label %4\n  %5 = phi i32 [ %3, %2 ]\n  ret i32 %5\n}";
    expect(prelude, "%4000000000 = call i32 @f(i32 2, i32 3)\nstore i32 %4000000000, ptr %out", &[5]);
}

#[test]
fn by_value_arguments_are_copies() {
    let prelude =
        "define i32 @f(ptr byval(i32) align 4 %p) {\n%x = load i32, ptr %p\nstore i32 0, ptr %p\nret i32 %x\n}";
    let body = "store i32 6, ptr %out\n%x = call i32 @f(ptr byval(i32) align 4 %out)
                %p = getelementptr i32, ptr %out, i32 1\nstore i32 %x, ptr %p";
    expect(prelude, body, &[6, 6]);
}

#[test]
fn musttail_takes_no_stack() {
    let prelude = "define i32 @count(i32 %n) {\n%done = icmp eq i32 %n, 20000\nbr i1 %done, label %a, label %b
                   a: ret i32 %n\nb: %m = add i32 %n, 1\n%r = musttail call i32 @count(i32 %m)\nret i32 %r\n}";
    expect(prelude, "%x = call i32 @count(i32 0)\nstore i32 %x, ptr %out", &[20000]);
    assert!(warpline_ir::text::print(&module(prelude)).contains("tail_call @count"));
}

#[test]
fn variadic_functions() {
    let prelude = "define i64 @f(i32 %n, ...) {\n%list = alloca ptr\ncall void @llvm.va_start.p0(ptr %list)
                   %a = va_arg ptr %list, i32\n%b = va_arg ptr %list, i64\nret i64 %b\n}";
    expect(prelude, "%x = call i64 (i32, ...) @f(i32 2, i32 1, i64 -8)\nstore i64 %x, ptr %out", &[-8, -1]);
}

#[test]
fn atomics() {
    let body = "%a = atomicrmw xchg ptr %out, float 4.0 syncscope(\"block\") monotonic
                %b = atomicrmw fsub ptr %out, float 1.0 seq_cst, align 4
                %p = getelementptr i32, ptr %out, i32 1\n%q = getelementptr i1, ptr %out, i32 8
                %c = cmpxchg weak ptr %p, i32 0, i32 5 release acquire
                %d = cmpxchg ptr %p, i32 0, i32 6 monotonic monotonic
                %c1 = extractvalue { i32, i1 } %c, 1\n%d1 = extractvalue { i32, i1 } %d, 1
                %only_first = icmp ugt i1 %c1, %d1\nstore i1 %only_first, ptr %q\nfence syncscope(\"device\") acq_rel";
    expect("", body, &[float(3.0), 5, 1]);
}

#[test]
fn printf_reads_its_buffer() {
    let source = r#"@f = private constant [17 x i8] c"%d %*.1f %s %ld\0A\00"
        @s = private constant [3 x i8] c"hi\00"
        declare i32 @vprintf(ptr, ptr)
        %args = type { i32, i32, double, ptr, i64 }
        define ptx_kernel void @k(ptr %out) {
          %b = alloca %args
          store %args { i32 -1, i32 5, double 2.5, ptr @s, i64 5000000000 }, ptr %b
          call i32 @vprintf(ptr @f, ptr %b)
          ret void
        }"#;
    assert_eq!(launch(&module(source), 1, vec![0]).printed, "-1   2.5 hi 5000000000\n");
}

#[test]
fn empty_assembly_runs_on_any_target() {
    expect_value("i32", r#"call i32 asm sideeffect "", "=r,0,~{memory}"(i32 5)"#, &[5]);
    let barrier = module(r#"define void @f() { call void asm sideeffect "", "~{memory}"() ret void }"#);
    assert!(warpline_ir::text::print(&barrier).contains("fence"));
}

#[test]
fn a_large_value_is_read_in_full_before_it_is_written() {
    let copy = "%value = load <300 x i32>, ptr %out, align 4\n%to = getelementptr i32, ptr %out, i32 1";
    let fill = "store i32 7, ptr %out\n%last = getelementptr i32, ptr %out, i32 299\nstore i32 8, ptr %last";
    let expected = |first| [&[first, 7][..], &[0; 297], &[0, 8, 0]].concat();
    let store = "store <300 x i32> %value, ptr %to, align 4";
    expect("", &format!("{fill}\n{copy}\n{store}"), &expected(7));
    expect("", &format!("{fill}\n{copy}\nstore i32 9, ptr %out\n{store}"), &expected(9));
}

#[test]
fn an_invoke_is_a_call_whose_handler_is_never_reached() {
    let body = "%a = invoke i32 @next(i32 1) to label %b unwind label %pad
        b:\n%c = invoke i32 @next(i32 %a)\n          to label %end unwind label %switch
        pad:\n%e = landingpad { ptr, i32 } cleanup catch ptr null\nresume { ptr, i32 } %e
        switch:\n%s = catchswitch within none [label %catch] unwind to caller
        catch:\n%t = catchpad within %s [ptr null]\ncatchret from %t to label %end
        end:\n%r = phi i32 [ %c, %b ], [ 0, %catch ]\nstore i32 %r, ptr %out";
    expect("define i32 @next(i32 %x) {\n%y = add i32 %x, 1\nret i32 %y\n}", body, &[3]);
}

#[test]
fn atomics_that_the_ir_lacks_are_loops() {
    for (update, new) in [("usub_cond", [2, 7]), ("usub_sat", [2, 0])] {
        let body = format!(
            "store <2 x i32> <i32 7, i32 7>, ptr %out
            %old = atomicrmw {update} ptr %out, <2 x i32> <i32 5, i32 8> monotonic
            %rest = getelementptr i8, ptr %out, i32 8\nstore <2 x i32> %old, ptr %rest"
        );
        expect("", &body, &[new[0], new[1], 7, 7]);
    }
    expect("", "%old = atomicrmw fminimum ptr %out, float -0.0 monotonic", &[i32::MIN]);
}

#[test]
fn an_fp128_can_be_moved() {
    let body = "%x = load fp128, ptr @x\nstore fp128 %x, ptr %out, align 4";
    expect("@x = global fp128 0xL00000002000000010000000400000003", body, &[1, 2, 3, 4]);
}

#[test]
fn a_global_can_take_several_lines_and_a_comment_can_stand_anywhere() {
    let prelude = "@x = addrspace(1)\n  global [2 x i32]\n  [i32 5, /* } */ i32 6]\n  @y = global i32 1";
    expect(prelude, "%v = load /* both\n*/ i64, ptr addrspace(1) @x\nstore i64 %v, ptr %out", &[5, 6]);
}
