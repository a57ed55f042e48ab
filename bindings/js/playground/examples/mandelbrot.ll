; What clang 22 makes of this CUDA C++, before any LLVM pass:
;
;   // A divergent loop in fixed point, so every target must give the same counts.
;   DEV i32 times(i32 a, i32 b) { return (i64)a * b >> 24; }
;   KERNEL mandelbrot(int n, int limit, u32 *out) {
;     i32 step = (3 << 24) / n, cx = global_x() * step - (2 << 24), cy = global_y() * step - (3 << 23), x = 0, y = 0;
;     int count = 0;
;     for (; count < limit; count++) {
;       i32 xx = times(x, x), yy = times(y, y);
;       if (xx + yy > 4 << 24) break;
;       y = 2 * times(x, y) + cy, x = xx - yy + cx;
;     }
;     out[global_y() * n + global_x()] = count;
;   }

target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%struct.__cuda_builtin_blockIdx_t = type { i8 }
%struct.__cuda_builtin_blockDim_t = type { i8 }
%struct.__cuda_builtin_threadIdx_t = type { i8 }

$_Z8global_xv = comdat any

$_Z8global_yv = comdat any

$_Z5timesii = comdat any

$_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv = comdat any

$_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv = comdat any

$_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv = comdat any

$_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_yEv = comdat any

$_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_yEv = comdat any

$_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_yEv = comdat any

@blockIdx = extern_weak dso_local addrspace(1) global %struct.__cuda_builtin_blockIdx_t, align 1
@blockDim = extern_weak dso_local addrspace(1) global %struct.__cuda_builtin_blockDim_t, align 1
@threadIdx = extern_weak dso_local addrspace(1) global %struct.__cuda_builtin_threadIdx_t, align 1

; Function Attrs: convergent mustprogress noinline norecurse nounwind
define dso_local ptx_kernel void @mandelbrot(i32 noundef %n, i32 noundef %limit, ptr noundef %out) #0 {
entry:
  %n.addr = alloca i32, align 4
  %limit.addr = alloca i32, align 4
  %out.addr = alloca ptr, align 8
  %step = alloca i32, align 4
  %cx = alloca i32, align 4
  %cy = alloca i32, align 4
  %x = alloca i32, align 4
  %y = alloca i32, align 4
  %count = alloca i32, align 4
  %xx = alloca i32, align 4
  %yy = alloca i32, align 4
  %cleanup.dest.slot = alloca i32, align 4
  store i32 %n, ptr %n.addr, align 4, !tbaa !4
  store i32 %limit, ptr %limit.addr, align 4, !tbaa !4
  store ptr %out, ptr %out.addr, align 8, !tbaa !8
  call void @llvm.lifetime.start.p0(ptr %step) #5
  %0 = load i32, ptr %n.addr, align 4, !tbaa !4
  %div = sdiv i32 50331648, %0
  store i32 %div, ptr %step, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %cx) #5
  %call = call noundef i32 @_Z8global_xv() #6
  %1 = load i32, ptr %step, align 4, !tbaa !4
  %mul = mul i32 %call, %1
  %sub = sub i32 %mul, 33554432
  store i32 %sub, ptr %cx, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %cy) #5
  %call1 = call noundef i32 @_Z8global_yv() #6
  %2 = load i32, ptr %step, align 4, !tbaa !4
  %mul2 = mul i32 %call1, %2
  %sub3 = sub i32 %mul2, 25165824
  store i32 %sub3, ptr %cy, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %x) #5
  store i32 0, ptr %x, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %y) #5
  store i32 0, ptr %y, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %count) #5
  store i32 0, ptr %count, align 4, !tbaa !4
  br label %for.cond

for.cond:                                         ; preds = %for.inc, %entry
  %3 = load i32, ptr %count, align 4, !tbaa !4
  %4 = load i32, ptr %limit.addr, align 4, !tbaa !4
  %cmp = icmp slt i32 %3, %4
  br i1 %cmp, label %for.body, label %for.end

for.body:                                         ; preds = %for.cond
  call void @llvm.lifetime.start.p0(ptr %xx) #5
  %5 = load i32, ptr %x, align 4, !tbaa !4
  %6 = load i32, ptr %x, align 4, !tbaa !4
  %call4 = call noundef i32 @_Z5timesii(i32 noundef %5, i32 noundef %6) #6
  store i32 %call4, ptr %xx, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %yy) #5
  %7 = load i32, ptr %y, align 4, !tbaa !4
  %8 = load i32, ptr %y, align 4, !tbaa !4
  %call5 = call noundef i32 @_Z5timesii(i32 noundef %7, i32 noundef %8) #6
  store i32 %call5, ptr %yy, align 4, !tbaa !4
  %9 = load i32, ptr %xx, align 4, !tbaa !4
  %10 = load i32, ptr %yy, align 4, !tbaa !4
  %add = add nsw i32 %9, %10
  %cmp6 = icmp sgt i32 %add, 67108864
  br i1 %cmp6, label %if.then, label %if.end

if.then:                                          ; preds = %for.body
  store i32 2, ptr %cleanup.dest.slot, align 4
  br label %cleanup

if.end:                                           ; preds = %for.body
  %11 = load i32, ptr %x, align 4, !tbaa !4
  %12 = load i32, ptr %y, align 4, !tbaa !4
  %call7 = call noundef i32 @_Z5timesii(i32 noundef %11, i32 noundef %12) #6
  %mul8 = mul nsw i32 2, %call7
  %13 = load i32, ptr %cy, align 4, !tbaa !4
  %add9 = add nsw i32 %mul8, %13
  store i32 %add9, ptr %y, align 4, !tbaa !4
  %14 = load i32, ptr %xx, align 4, !tbaa !4
  %15 = load i32, ptr %yy, align 4, !tbaa !4
  %sub10 = sub nsw i32 %14, %15
  %16 = load i32, ptr %cx, align 4, !tbaa !4
  %add11 = add nsw i32 %sub10, %16
  store i32 %add11, ptr %x, align 4, !tbaa !4
  store i32 0, ptr %cleanup.dest.slot, align 4
  br label %cleanup

cleanup:                                          ; preds = %if.end, %if.then
  call void @llvm.lifetime.end.p0(ptr %yy) #5
  call void @llvm.lifetime.end.p0(ptr %xx) #5
  %cleanup.dest = load i32, ptr %cleanup.dest.slot, align 4
  switch i32 %cleanup.dest, label %unreachable [
    i32 0, label %cleanup.cont
    i32 2, label %for.end
  ]

cleanup.cont:                                     ; preds = %cleanup
  br label %for.inc

for.inc:                                          ; preds = %cleanup.cont
  %17 = load i32, ptr %count, align 4, !tbaa !4
  %inc = add nsw i32 %17, 1
  store i32 %inc, ptr %count, align 4, !tbaa !4
  br label %for.cond, !llvm.loop !11

for.end:                                          ; preds = %cleanup, %for.cond
  %18 = load i32, ptr %count, align 4, !tbaa !4
  %19 = load ptr, ptr %out.addr, align 8, !tbaa !8
  %call13 = call noundef i32 @_Z8global_yv() #6
  %20 = load i32, ptr %n.addr, align 4, !tbaa !4
  %mul14 = mul i32 %call13, %20
  %call15 = call noundef i32 @_Z8global_xv() #6
  %add16 = add i32 %mul14, %call15
  %idxprom = zext i32 %add16 to i64
  %arrayidx = getelementptr inbounds nuw i32, ptr %19, i64 %idxprom
  store i32 %18, ptr %arrayidx, align 4, !tbaa !4
  call void @llvm.lifetime.end.p0(ptr %count) #5
  call void @llvm.lifetime.end.p0(ptr %y) #5
  call void @llvm.lifetime.end.p0(ptr %x) #5
  call void @llvm.lifetime.end.p0(ptr %cy) #5
  call void @llvm.lifetime.end.p0(ptr %cx) #5
  call void @llvm.lifetime.end.p0(ptr %step) #5
  ret void

unreachable:                                      ; preds = %cleanup
  unreachable
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_Z8global_xv() #2 comdat {
entry:
  %call = call noundef i32 @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv() #6
  %call1 = call noundef i32 @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv() #6
  %mul = mul i32 %call, %call1
  %call2 = call noundef i32 @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv() #6
  %add = add i32 %mul, %call2
  ret i32 %add
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_Z8global_yv() #2 comdat {
entry:
  %call = call noundef i32 @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_yEv() #6
  %call1 = call noundef i32 @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_yEv() #6
  %mul = mul i32 %call, %call1
  %call2 = call noundef i32 @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_yEv() #6
  %add = add i32 %mul, %call2
  ret i32 %add
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_Z5timesii(i32 noundef %a, i32 noundef %b) #2 comdat {
entry:
  %a.addr = alloca i32, align 4
  %b.addr = alloca i32, align 4
  store i32 %a, ptr %a.addr, align 4, !tbaa !4
  store i32 %b, ptr %b.addr, align 4, !tbaa !4
  %0 = load i32, ptr %a.addr, align 4, !tbaa !4
  %conv = sext i32 %0 to i64
  %1 = load i32, ptr %b.addr, align 4, !tbaa !4
  %conv1 = sext i32 %1 to i64
  %mul = mul nsw i64 %conv, %conv1
  %shr = ashr i64 %mul, 24
  %conv2 = trunc i64 %shr to i32
  ret i32 %conv2
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1

; Function Attrs: alwaysinline convergent mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv() #3 comdat align 2 {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  ret i32 %0
}

; Function Attrs: alwaysinline convergent mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv() #3 comdat align 2 {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  ret i32 %0
}

; Function Attrs: alwaysinline convergent mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv() #3 comdat align 2 {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %0
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #4

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 1, 1025) i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #4

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x() #4

; Function Attrs: alwaysinline convergent mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_yEv() #3 comdat align 2 {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()
  ret i32 %0
}

; Function Attrs: alwaysinline convergent mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_yEv() #3 comdat align 2 {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  ret i32 %0
}

; Function Attrs: alwaysinline convergent mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_yEv() #3 comdat align 2 {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  ret i32 %0
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 65535) i32 @llvm.nvvm.read.ptx.sreg.ctaid.y() #4

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 1, 1025) i32 @llvm.nvvm.read.ptx.sreg.ntid.y() #4

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.y() #4

attributes #0 = { convergent mustprogress noinline norecurse nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx80,+sm_80" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { convergent inlinehint mustprogress nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx80,+sm_80" }
attributes #3 = { alwaysinline convergent mustprogress nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx80,+sm_80" }
attributes #4 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { nounwind }
attributes #6 = { convergent nounwind }

!llvm.module.flags = !{!0, !1, !2}
!llvm.ident = !{!3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 4, !"nvvm-reflect-ftz", i32 0}
!2 = !{i32 7, !"frame-pointer", i32 2}
!3 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C++ TBAA"}
!8 = !{!9, !9, i64 0}
!9 = !{!"p1 int", !10, i64 0}
!10 = !{!"any pointer", !6, i64 0}
!11 = distinct !{!11, !12}
!12 = !{!"llvm.loop.mustprogress"}
