; What LLVM 7 writes otherwise than later versions. Its `llvm-as typed.ll` makes typed.bc.
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%node = type { i32, %node* }
@last = addrspace(1) global %node { i32 2, %node* null }
@first = addrspace(1) global %node { i32 1, %node* addrspacecast (%node addrspace(1)* @last to %node*) }
@tile = internal addrspace(3) global [8 x float] undef

define internal i32 @key(%node* byval align 8 %copy) {
  %at = getelementptr %node, %node* %copy, i64 0, i32 0
  %key = load i32, i32* %at
  ret i32 %key
}

define void @k(i32* %out, %node* byval %start) {
entry:
  %slot = alloca %node, align 8
  %to = bitcast %node* %slot to i8*
  %from = bitcast %node* %start to i8*
  call void @llvm.memcpy.p0i8.p0i8.i64(i8* align 8 %to, i8* align 8 %from, i64 16, i1 false)
  br label %loop
loop:
  %node = phi %node* [ %slot, %entry ], [ %next, %loop ]
  %key = call i32 @key(%node* byval align 8 %node)
  %old = atomicrmw add i32* %out, i32 %key seq_cst
  %pair = cmpxchg i32* %out, i32 %old, i32 0 acq_rel monotonic
  %lane = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  %x = sitofp i32 %lane to float
  %y = fsub fast float -0.0, %x
  store float %y, float addrspace(3)* getelementptr inbounds ([8 x float], [8 x float] addrspace(3)* @tile, i64 0, i64 3)
  %link = getelementptr inbounds %node, %node* %node, i64 0, i32 1
  %next = load %node*, %node** %link
  %done = icmp eq %node* %next, null
  br i1 %done, label %exit, label %loop, !llvm.loop !1
exit:
  ret void
}

declare void @llvm.memcpy.p0i8.p0i8.i64(i8*, i8*, i64, i1)

!nvvm.annotations = !{!0}
!0 = !{void (i32*, %node*)* @k, !"kernel", i32 1, !"maxntidx", i32 64}
!1 = distinct !{!1, !2}
!2 = !{!"llvm.loop.unroll.disable"}
