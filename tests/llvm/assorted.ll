; A little of everything, for damaging.
%pair = type { i8, <2 x float> }
@text = private constant [4 x i8] c"%d\0A\00"
@table = addrspace(1) global { ptr, i65, <8 x i1> } { ptr getelementptr (i8, ptr @text, i64 1), i65 -1, <8 x i1> splat (i1 true) }
@other = alias i32, ptr @callee
define internal i32 @callee(ptr byval(%pair) align 8 %p, ...) #0 {
  %list = alloca ptr, align 8
  call void @llvm.va_start.p0(ptr %list)
  %next = va_arg ptr %list, i32
  %n = call i32 @vprintf(ptr @text, ptr %list)
  ret i32 %next
}
define void @k(ptr noalias %out, [2 x i64] %slice, i128 %wide) !dbg !2 {
entry:
  %s = load %pair, ptr %out, align 8, !invariant.load !{}
  %v = extractvalue %pair %s, 1
  %w = shufflevector <2 x float> %v, <2 x float> poison, <2 x i32> <i32 1, i32 0>
  %m = call fast <2 x float> @llvm.minimum.v2f32(<2 x float> %v, <2 x float> %w)
  %bits = bitcast <2 x float> %m to i64
  %odd = trunc nuw i64 %bits to i24
  switch i128 %wide, label %loop [ i128 1, label %exit ]
loop:
  %i = phi i24 [ %odd, %entry ], [ %j, %loop ]
  %both = call { i24, i1 } @llvm.smul.with.overflow.i24(i24 %i, i24 3), !dbg !3
  %j = extractvalue { i24, i1 } %both, 0
  %f = sitofp i128 %wide to half
  %e = frem half %f, 0xH3C00
  %c = fcmp olt half %e, 2.0
  %q = getelementptr inbounds %pair, ptr %out, i24 %j, i32 1, i64 1
  %old = cmpxchg ptr %q, i32 0, i32 1 syncscope("block") acquire monotonic
  %lane = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 2, i32 1, i32 31)
  %x = insertelement <2 x float> %m, float 1.0, i32 %lane
  %r = call i32 (ptr, ...) @other(ptr byval(%pair) %out, i32 %lane)
  %t = call i32 asm sideeffect "mov.u32 $0, $1;", "=r,r"(i32 %r)
  %z = select i1 %c, i24 %j, i24 undef
  store volatile i24 %z, ptr addrspace(1) @table
  br i1 %c, label %loop, label %exit, !llvm.loop !4
exit:
  call void @llvm.trap()
  unreachable
}
declare i32 @vprintf(ptr, ptr)
declare void @llvm.trap()
declare void @llvm.va_start.p0(ptr)
declare <2 x float> @llvm.minimum.v2f32(<2 x float>, <2 x float>)
declare { i24, i1 } @llvm.smul.with.overflow.i24(i24, i24)
declare i32 @llvm.nvvm.shfl.sync.down.i32(i32, i32, i32, i32)
attributes #0 = { noinline "nvvm.maxntid"="4,2" }
!nvvm.annotations = !{!0}
!0 = !{ptr @k, !"kernel", i32 1}
!1 = !DIFile(filename: "k.cu", directory: "/src")
!2 = distinct !DISubprogram(name: "k", file: !1, line: 1)
!3 = !DILocation(line: 2, column: 3, scope: !2)
!4 = distinct !{!4, !5}
!5 = !{!"llvm.loop.unroll.count", i32 2}
