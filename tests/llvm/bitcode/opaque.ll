; Each kind of record that LLVM 22 writes. `llvm-as opaque.ll` makes opaque.bc.
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%pair = type { i8, <2 x float> }
@text = private constant [4 x i8] c"%d\0A\00"
@0 = internal addrspace(4) constant [3 x half] [half 1.0, half 0.0, half -2.0]
@tile = internal addrspace(3) global [8 x i32] undef, align 16
@dynamic = external addrspace(3) global [0 x i8]
@given = addrspace(1) externally_initialized global i64 -9223372036854775808
@table = weak addrspace(1) global { ptr, i65, <8 x i1>, i64, <{ i8, double }> } { ptr getelementptr (i8, ptr @text, i64 1), i65 -2, <8 x i1> splat (i1 true), i64 add (i64 ptrtoint (ptr @text to i64), i64 2), <{ i8, double }> <{ i8 -1, double 0.5 }> }
@other = alias i32 (ptr, ...), ptr @callee

define internal i32 @callee(ptr byval(%pair) align 8 %p, ...) noinline {
  %list = alloca ptr, align 8
  call void @llvm.va_start.p0(ptr %list)
  %next = va_arg ptr %list, i32
  %n = call i32 @vprintf(ptr @text, ptr %list)
  ret i32 %next
}

define linkonce_odr range(i128 0, 9) i128 @count(ptr initializes((0, 4), (8, 12)) %to, i32 range(i32 1, 5) %n) {
  %room = alloca i32, i32 %n, align 32
  store atomic i32 %n, ptr %room syncscope("device") release, align 4
  %seen = load atomic volatile i32, ptr %to acquire, align 4
  %sum = atomicrmw fsub ptr %to, float 1.0 syncscope("block") monotonic, align 8
  fence syncscope("singlethread") seq_cst
  %again = musttail call i128 @count(ptr %room, i32 %seen)
  ret i128 %again
}

define ptx_kernel void @k(ptr noalias %out, [2 x i64] %slice, i128 %wide) "nvvm.maxntid"="4,2" !dbg !2 {
entry:
  %s = load %pair, ptr %out, align 8, !invariant.load !{}, !dbg !3
  %v = extractvalue %pair %s, 1, !dbg !3
  %w = shufflevector <2 x float> %v, <2 x float> poison, <2 x i32> <i32 1, i32 0>
    #dbg_value(i128 %wide, !11, !DIExpression(), !3)
  %m = call nnan contract <2 x float> @llvm.minimum.v2f32(<2 x float> %v, <2 x float> %w)
  %bits = bitcast <2 x float> %m to i64
  %odd = trunc nuw i64 %bits to i24
  switch i128 %wide, label %before [ i128 -18446744073709551617, label %exit ]
loop:
  %i = phi i24 [ %late, %before ], [ %j, %loop ]
  %both = call { i24, i1 } @llvm.smul.with.overflow.i24(i24 %i, i24 %late), !dbg !8
  %j = extractvalue { i24, i1 } %both, 0
  %h = load half, ptr addrspace(4) @0
  %f = fneg nsz half %h
  %e = frem half %f, 0xH3C00
  %c = fcmp ninf olt half %e, 2.0
  %q = getelementptr inbounds %pair, ptr %out, i24 %j, i32 1, i64 1
  %old = cmpxchg weak ptr %q, i32 0, i32 1 syncscope("block") release acquire
  %lane = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 2, i32 1, i32 31)
  %next = or disjoint i32 %lane, 1
  %half = ashr exact i32 %next, 1
  %index = zext nneg i32 %half to i64
  %x = insertelement <2 x float> %m, float 1.0, i64 %index
  %y = fdiv arcp <2 x float> %x, <float 3.0, float 5.0>
  %t = insertvalue %pair { i8 7, <2 x float> undef }, <2 x float> %y, 1
  store %pair %t, ptr %out
  %first = extractelement <2 x float> %y, i32 0
  store float %first, ptr addrspacecast (ptr addrspace(3) getelementptr (i32, ptr addrspace(3) @tile, i64 2) to ptr)
  %r = call i32 (ptr, ...) @other(ptr byval(%pair) %out, i32 %lane) [ "note"(i32 %lane) ]
  %u = call i32 asm sideeffect "mov.u32 $0, $1;", "=r,r"(i32 %r)
  %more = add nsw i32 %u, -3
  store i32 %more, ptr addrspace(3) @dynamic
  %z = select i1 %c, i24 %j, i24 undef
  store volatile i24 %z, ptr addrspace(1) @table
  br i1 %c, label %loop, label %exit, !llvm.loop !4
before:
  %late = freeze i24 %odd
  br label %loop
exit:
  %total = call i128 @count(ptr %out, i32 2)
  call void @llvm.trap(), !dbg !8
  unreachable
}

declare i32 @vprintf(ptr, ptr)
declare void @llvm.trap()
declare void @llvm.va_start.p0(ptr)
declare <2 x float> @llvm.minimum.v2f32(<2 x float>, <2 x float>)
declare { i24, i1 } @llvm.smul.with.overflow.i24(i24, i24)
declare i32 @llvm.nvvm.shfl.sync.down.i32(i32, i32, i32, i32)

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!6}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
!1 = !DIFile(filename: "k.cu", directory: "/src")
!2 = distinct !DISubprogram(name: "k", file: !1, line: 1, type: !7, unit: !0)
!3 = !DILocation(line: 2, column: 3, scope: !2)
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.count", i32 2}
!6 = !{i32 2, !"Debug Info Version", i32 3}
!7 = !DISubroutineType(types: !{})
!8 = !DILocation(line: 21, column: 5, scope: !10, inlinedAt: !3)
!9 = distinct !DISubprogram(name: "helper", file: !1, line: 20, type: !7, unit: !0)
!10 = distinct !DILexicalBlock(scope: !9, file: !1, line: 20)
!11 = !DILocalVariable(name: "wide", scope: !2)
