; What clang 22 makes of this CUDA C++, before any LLVM pass:
;
;   static __device__ Generator<u32> collatz(u32 n) {
;     while (n > 1) co_yield n = n & 1 ? 3 * n + 1 : n / 2;
;   }
;   KERNEL co_generator(const u32 *in, u32 *out) {
;     u32 sum = 0;
;     for (auto g = collatz(in[global_x()]); g.next();) sum += g.value();
;     out[global_x()] = sum;
;   }

target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%struct.__cuda_builtin_blockIdx_t = type { i8 }
%struct.__cuda_builtin_blockDim_t = type { i8 }
%struct.__cuda_builtin_threadIdx_t = type { i8 }
%struct.Generator = type { %"struct.std::coroutine_handle" }
%"struct.std::coroutine_handle" = type { %"struct.std::coroutine_handle.0" }
%"struct.std::coroutine_handle.0" = type { ptr }
%"struct.Generator<unsigned int>::promise_type" = type { i32 }
%"struct.std::suspend_always" = type { i8 }

$_Z8global_xv = comdat any

$_ZN9GeneratorIjE4nextEv = comdat any

$_ZNK9GeneratorIjE5valueEv = comdat any

$_ZN9GeneratorIjED1Ev = comdat any

$_ZN9GeneratorIjE12promise_typenwEm = comdat any

$_ZN9GeneratorIjE12promise_type17get_return_objectEv = comdat any

$_ZN11LazyPromise15initial_suspendEv = comdat any

$_ZNSt14suspend_always11await_readyEv = comdat any

$_ZNSt14suspend_always13await_suspendESt16coroutine_handleIvE = comdat any

$_ZNSt16coroutine_handleIN9GeneratorIjE12promise_typeEE12from_addressEPv = comdat any

$_ZNSt14suspend_always12await_resumeEv = comdat any

$_ZN9GeneratorIjE12promise_type11yield_valueEj = comdat any

$_ZN9GeneratorIjE12promise_type11return_voidEv = comdat any

$_ZN11LazyPromise13final_suspendEv = comdat any

$_ZN9GeneratorIjE12promise_typedlEPv = comdat any

$_ZNSt16coroutine_handleIN9GeneratorIjE12promise_typeEE12from_promiseERS2_ = comdat any

$_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv = comdat any

$_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv = comdat any

$_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv = comdat any

$_ZN9GeneratorIjED2Ev = comdat any

$_ZNKSt16coroutine_handleIvE7destroyEv = comdat any

$_ZNKSt16coroutine_handleIvE6resumeEv = comdat any

$_ZNKSt16coroutine_handleIvE4doneEv = comdat any

$_ZNKSt16coroutine_handleIN9GeneratorIjE12promise_typeEE7promiseEv = comdat any

@blockIdx = extern_weak dso_local addrspace(1) global %struct.__cuda_builtin_blockIdx_t, align 1
@blockDim = extern_weak dso_local addrspace(1) global %struct.__cuda_builtin_blockDim_t, align 1
@threadIdx = extern_weak dso_local addrspace(1) global %struct.__cuda_builtin_threadIdx_t, align 1

; Function Attrs: convergent mustprogress noinline norecurse nounwind
define dso_local ptx_kernel void @co_generator(ptr noundef %in, ptr noundef %out) #0 {
entry:
  %in.addr = alloca ptr, align 8
  %out.addr = alloca ptr, align 8
  %sum = alloca i32, align 4
  %g = alloca %struct.Generator, align 8
  store ptr %in, ptr %in.addr, align 8, !tbaa !8
  store ptr %out, ptr %out.addr, align 8, !tbaa !8
  call void @llvm.lifetime.start.p0(ptr %sum) #5
  store i32 0, ptr %sum, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %g) #5
  %0 = load ptr, ptr %in.addr, align 8, !tbaa !8
  %call = call noundef i32 @_Z8global_xv() #16
  %idxprom = zext i32 %call to i64
  %arrayidx = getelementptr inbounds nuw i32, ptr %0, i64 %idxprom
  %1 = load i32, ptr %arrayidx, align 4, !tbaa !4
  call void @_ZL7collatzj(ptr dead_on_unwind writable sret(%struct.Generator) align 8 %g, i32 noundef %1) #16
  br label %for.cond

for.cond:                                         ; preds = %for.body, %entry
  %call1 = call noundef zeroext i1 @_ZN9GeneratorIjE4nextEv(ptr noundef nonnull align 8 dereferenceable(8) %g) #16
  br i1 %call1, label %for.body, label %for.cond.cleanup

for.cond.cleanup:                                 ; preds = %for.cond
  call void @_ZN9GeneratorIjED1Ev(ptr noundef nonnull align 8 dereferenceable(8) %g) #16
  call void @llvm.lifetime.end.p0(ptr %g) #5
  br label %for.end

for.body:                                         ; preds = %for.cond
  %call2 = call noundef i32 @_ZNK9GeneratorIjE5valueEv(ptr noundef nonnull align 8 dereferenceable(8) %g) #16
  %2 = load i32, ptr %sum, align 4, !tbaa !4
  %add = add i32 %2, %call2
  store i32 %add, ptr %sum, align 4, !tbaa !4
  br label %for.cond, !llvm.loop !11

for.end:                                          ; preds = %for.cond.cleanup
  %3 = load i32, ptr %sum, align 4, !tbaa !4
  %4 = load ptr, ptr %out.addr, align 8, !tbaa !8
  %call3 = call noundef i32 @_Z8global_xv() #16
  %idxprom4 = zext i32 %call3 to i64
  %arrayidx5 = getelementptr inbounds nuw i32, ptr %4, i64 %idxprom4
  store i32 %3, ptr %arrayidx5, align 4, !tbaa !4
  call void @llvm.lifetime.end.p0(ptr %sum) #5
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.start.p0(ptr captures(none)) #1

; Function Attrs: convergent mustprogress nounwind presplitcoroutine
define internal void @_ZL7collatzj(ptr dead_on_unwind noalias writable sret(%struct.Generator) align 8 %agg.result, i32 noundef %n) #2 {
entry:
  %result.ptr = alloca ptr, align 8
  %n.addr = alloca i32, align 4, !coro.outside.frame !13
  %n1 = alloca i32, align 4
  %__promise = alloca %"struct.Generator<unsigned int>::promise_type", align 4
  %ref.tmp = alloca %"struct.std::suspend_always", align 1
  %ref.tmp4 = alloca %"struct.std::suspend_always", align 1
  %ref.tmp10 = alloca %"struct.std::suspend_always", align 1
  store ptr %agg.result, ptr %result.ptr, align 8
  store i32 %n, ptr %n.addr, align 4, !tbaa !4
  %0 = call token @llvm.coro.id(i32 16, ptr %__promise, ptr null, ptr null)
  %1 = call i1 @llvm.coro.alloc(token %0)
  br i1 %1, label %coro.alloc, label %coro.init

coro.alloc:                                       ; preds = %entry
  %2 = call i64 @llvm.coro.size.i64()
  %call = call noundef ptr @_ZN9GeneratorIjE12promise_typenwEm(i64 noundef %2) #16
  br label %coro.init

coro.init:                                        ; preds = %coro.alloc, %entry
  %3 = phi ptr [ null, %entry ], [ %call, %coro.alloc ]
  %4 = call ptr @llvm.coro.begin(token %0, ptr %3)
  call void @llvm.lifetime.start.p0(ptr %n1) #5
  %5 = load i32, ptr %n.addr, align 4, !tbaa !4
  store i32 %5, ptr %n1, align 4, !tbaa !4
  call void @llvm.lifetime.start.p0(ptr %__promise) #5
  call void @_ZN9GeneratorIjE12promise_type17get_return_objectEv(ptr dead_on_unwind writable sret(%struct.Generator) align 8 %agg.result, ptr noundef nonnull align 4 dereferenceable(4) %__promise) #16
  call void @llvm.lifetime.start.p0(ptr %ref.tmp) #5
  %call2 = call %"struct.std::suspend_always" @_ZN11LazyPromise15initial_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise) #16
  %call3 = call noundef zeroext i1 @_ZNSt14suspend_always11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp) #16
  br i1 %call3, label %init.ready, label %init.suspend

init.suspend:                                     ; preds = %coro.init
  %6 = call token @llvm.coro.save(ptr null)
  call void @llvm.coro.await.suspend.void(ptr %ref.tmp, ptr %4, ptr @_ZL7collatzj.__await_suspend_wrapper__init) #5
  %7 = call i8 @llvm.coro.suspend(token %6, i1 false)
  switch i8 %7, label %coro.ret [
    i8 0, label %init.ready
    i8 1, label %init.cleanup
  ]

init.cleanup:                                     ; preds = %init.suspend
  br label %cleanup

init.ready:                                       ; preds = %init.suspend, %coro.init
  call void @_ZNSt14suspend_always12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp) #16
  br label %cleanup

cleanup:                                          ; preds = %init.ready, %init.cleanup
  %cleanup.dest.slot.0 = phi i32 [ 0, %init.ready ], [ 2, %init.cleanup ]
  call void @llvm.lifetime.end.p0(ptr %ref.tmp) #5
  switch i32 %cleanup.dest.slot.0, label %cleanup16 [
    i32 0, label %cleanup.cont
  ]

cleanup.cont:                                     ; preds = %cleanup
  br label %while.cond

while.cond:                                       ; preds = %cleanup.cont9, %cleanup.cont
  %8 = load i32, ptr %n1, align 4, !tbaa !4
  %cmp = icmp ugt i32 %8, 1
  br i1 %cmp, label %while.body, label %while.end

while.body:                                       ; preds = %while.cond
  call void @llvm.lifetime.start.p0(ptr %ref.tmp4) #5
  %9 = load i32, ptr %n1, align 4, !tbaa !4
  %and = and i32 %9, 1
  %tobool = icmp ne i32 %and, 0
  br i1 %tobool, label %cond.true, label %cond.false

cond.true:                                        ; preds = %while.body
  %10 = load i32, ptr %n1, align 4, !tbaa !4
  %mul = mul i32 3, %10
  %add = add i32 %mul, 1
  br label %cond.end

cond.false:                                       ; preds = %while.body
  %11 = load i32, ptr %n1, align 4, !tbaa !4
  %div = udiv i32 %11, 2
  br label %cond.end

cond.end:                                         ; preds = %cond.false, %cond.true
  %cond = phi i32 [ %add, %cond.true ], [ %div, %cond.false ]
  store i32 %cond, ptr %n1, align 4, !tbaa !4
  %call5 = call %"struct.std::suspend_always" @_ZN9GeneratorIjE12promise_type11yield_valueEj(ptr noundef nonnull align 4 dereferenceable(4) %__promise, i32 noundef %cond) #16
  %call6 = call noundef zeroext i1 @_ZNSt14suspend_always11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp4) #16
  br i1 %call6, label %yield.ready, label %yield.suspend

yield.suspend:                                    ; preds = %cond.end
  %12 = call token @llvm.coro.save(ptr null)
  call void @llvm.coro.await.suspend.void(ptr %ref.tmp4, ptr %4, ptr @_ZL7collatzj.__await_suspend_wrapper__yield) #5
  %13 = call i8 @llvm.coro.suspend(token %12, i1 false)
  switch i8 %13, label %coro.ret [
    i8 0, label %yield.ready
    i8 1, label %yield.cleanup
  ]

yield.cleanup:                                    ; preds = %yield.suspend
  br label %cleanup7

yield.ready:                                      ; preds = %yield.suspend, %cond.end
  call void @_ZNSt14suspend_always12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp4) #16
  br label %cleanup7

cleanup7:                                         ; preds = %yield.ready, %yield.cleanup
  %cleanup.dest.slot.1 = phi i32 [ 0, %yield.ready ], [ 2, %yield.cleanup ]
  call void @llvm.lifetime.end.p0(ptr %ref.tmp4) #5
  switch i32 %cleanup.dest.slot.1, label %cleanup16 [
    i32 0, label %cleanup.cont9
  ]

cleanup.cont9:                                    ; preds = %cleanup7
  br label %while.cond, !llvm.loop !14

while.end:                                        ; preds = %while.cond
  call void @_ZN9GeneratorIjE12promise_type11return_voidEv(ptr noundef nonnull align 4 dereferenceable(4) %__promise) #16
  br label %coro.final

coro.final:                                       ; preds = %while.end
  call void @llvm.lifetime.start.p0(ptr %ref.tmp10) #5
  %call11 = call %"struct.std::suspend_always" @_ZN11LazyPromise13final_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %__promise) #16
  %call12 = call noundef zeroext i1 @_ZNSt14suspend_always11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp10) #16
  br i1 %call12, label %final.ready, label %final.suspend

final.suspend:                                    ; preds = %coro.final
  %14 = call token @llvm.coro.save(ptr null)
  call void @llvm.coro.await.suspend.void(ptr %ref.tmp10, ptr %4, ptr @_ZL7collatzj.__await_suspend_wrapper__final) #5
  %15 = call i8 @llvm.coro.suspend(token %14, i1 true)
  switch i8 %15, label %coro.ret [
    i8 0, label %final.ready
    i8 1, label %final.cleanup
  ]

final.cleanup:                                    ; preds = %final.suspend
  br label %cleanup13

final.ready:                                      ; preds = %final.suspend, %coro.final
  call void @_ZNSt14suspend_always12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %ref.tmp10) #16
  br label %cleanup13

cleanup13:                                        ; preds = %final.ready, %final.cleanup
  %cleanup.dest.slot.2 = phi i32 [ 0, %final.ready ], [ 2, %final.cleanup ]
  call void @llvm.lifetime.end.p0(ptr %ref.tmp10) #5
  switch i32 %cleanup.dest.slot.2, label %cleanup16 [
    i32 0, label %cleanup.cont15
  ]

cleanup.cont15:                                   ; preds = %cleanup13
  br label %cleanup16

cleanup16:                                        ; preds = %cleanup.cont15, %cleanup13, %cleanup7, %cleanup
  %cleanup.dest.slot.3 = phi i32 [ %cleanup.dest.slot.0, %cleanup ], [ %cleanup.dest.slot.1, %cleanup7 ], [ %cleanup.dest.slot.2, %cleanup13 ], [ 0, %cleanup.cont15 ]
  call void @llvm.lifetime.end.p0(ptr %__promise) #5
  call void @llvm.lifetime.end.p0(ptr %n1) #5
  %16 = call ptr @llvm.coro.free(token %0, ptr %4)
  %17 = icmp ne ptr %16, null
  br i1 %17, label %coro.free, label %after.coro.free

coro.free:                                        ; preds = %cleanup16
  call void @_ZN9GeneratorIjE12promise_typedlEPv(ptr noundef %16) #16
  br label %after.coro.free

after.coro.free:                                  ; preds = %cleanup16, %coro.free
  switch i32 %cleanup.dest.slot.3, label %unreachable [
    i32 0, label %cleanup.cont20
    i32 2, label %coro.ret
  ]

cleanup.cont20:                                   ; preds = %after.coro.free
  br label %coro.ret

coro.ret:                                         ; preds = %cleanup.cont20, %after.coro.free, %final.suspend, %yield.suspend, %init.suspend
  call void @llvm.coro.end(ptr null, i1 false, token none)
  ret void

unreachable:                                      ; preds = %after.coro.free
  unreachable
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_Z8global_xv() #3 comdat {
entry:
  %call = call noundef i32 @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv() #16
  %call1 = call noundef i32 @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv() #16
  %mul = mul i32 %call, %call1
  %call2 = call noundef i32 @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv() #16
  %add = add i32 %mul, %call2
  ret i32 %add
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef zeroext i1 @_ZN9GeneratorIjE4nextEv(ptr noundef nonnull align 8 dereferenceable(8) %this) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !15
  %this1 = load ptr, ptr %this.addr, align 8
  %handle = getelementptr inbounds nuw %struct.Generator, ptr %this1, i32 0, i32 0
  call void @_ZNKSt16coroutine_handleIvE6resumeEv(ptr noundef nonnull align 8 dereferenceable(8) %handle) #16
  %handle2 = getelementptr inbounds nuw %struct.Generator, ptr %this1, i32 0, i32 0
  %call = call noundef zeroext i1 @_ZNKSt16coroutine_handleIvE4doneEv(ptr noundef nonnull align 8 dereferenceable(8) %handle2) #16
  %lnot = xor i1 %call, true
  ret i1 %lnot
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZNK9GeneratorIjE5valueEv(ptr noundef nonnull align 8 dereferenceable(8) %this) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !15
  %this1 = load ptr, ptr %this.addr, align 8
  %handle = getelementptr inbounds nuw %struct.Generator, ptr %this1, i32 0, i32 0
  %call = call noundef nonnull align 4 dereferenceable(4) ptr @_ZNKSt16coroutine_handleIN9GeneratorIjE12promise_typeEE7promiseEv(ptr noundef nonnull align 8 dereferenceable(8) %handle) #16
  %value = getelementptr inbounds nuw %"struct.Generator<unsigned int>::promise_type", ptr %call, i32 0, i32 0
  %0 = load i32, ptr %value, align 4, !tbaa !17
  ret i32 %0
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local void @_ZN9GeneratorIjED1Ev(ptr noundef nonnull align 8 dereferenceable(8) %this) unnamed_addr #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !15
  %this1 = load ptr, ptr %this.addr, align 8
  call void @_ZN9GeneratorIjED2Ev(ptr noundef nonnull align 8 dereferenceable(8) %this1) #16
  ret void
}

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
declare void @llvm.lifetime.end.p0(ptr captures(none)) #1

; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: read)
declare token @llvm.coro.id(i32, ptr readnone, ptr readonly captures(none), ptr) #4

; Function Attrs: nounwind
declare i1 @llvm.coro.alloc(token) #5

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef ptr @_ZN9GeneratorIjE12promise_typenwEm(i64 noundef %n) #3 comdat align 2 {
entry:
  %n.addr = alloca i64, align 8
  store i64 %n, ptr %n.addr, align 8, !tbaa !19
  %0 = load i64, ptr %n.addr, align 8, !tbaa !19
  %call = call ptr @malloc(i64 noundef %0) #17
  ret ptr %call
}

; Function Attrs: nounwind memory(none)
declare i64 @llvm.coro.size.i64() #6

; Function Attrs: nounwind
declare ptr @llvm.coro.begin(token, ptr writeonly) #5

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local void @_ZN9GeneratorIjE12promise_type17get_return_objectEv(ptr dead_on_unwind noalias writable sret(%struct.Generator) align 8 %agg.result, ptr noundef nonnull align 4 dereferenceable(4) %this) #3 comdat align 2 {
entry:
  %result.ptr = alloca ptr, align 8
  %this.addr = alloca ptr, align 8
  store ptr %agg.result, ptr %result.ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !21
  %this1 = load ptr, ptr %this.addr, align 8
  %handle = getelementptr inbounds nuw %struct.Generator, ptr %agg.result, i32 0, i32 0
  %call = call %"struct.std::coroutine_handle" @_ZNSt16coroutine_handleIN9GeneratorIjE12promise_typeEE12from_promiseERS2_(ptr noundef nonnull align 4 dereferenceable(4) %this1) #16
  %0 = getelementptr inbounds nuw %"struct.std::coroutine_handle", ptr %handle, i32 0, i32 0
  %1 = extractvalue %"struct.std::coroutine_handle" %call, 0
  store %"struct.std::coroutine_handle.0" %1, ptr %0, align 8
  ret void
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local %"struct.std::suspend_always" @_ZN11LazyPromise15initial_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #3 comdat align 2 {
entry:
  %retval = alloca %"struct.std::suspend_always", align 1
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !23
  %this1 = load ptr, ptr %this.addr, align 8
  %0 = load %"struct.std::suspend_always", ptr %retval, align 1
  ret %"struct.std::suspend_always" %0
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef zeroext i1 @_ZNSt14suspend_always11await_readyEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !25
  %this1 = load ptr, ptr %this.addr, align 8
  ret i1 false
}

; Function Attrs: nomerge nounwind
declare token @llvm.coro.save(ptr) #7

; Function Attrs: alwaysinline mustprogress
define internal void @_ZL7collatzj.__await_suspend_wrapper__init(ptr noundef nonnull %0, ptr noundef %1) #8 {
entry:
  %.addr = alloca ptr, align 8
  %.addr1 = alloca ptr, align 8
  %agg.tmp = alloca %"struct.std::coroutine_handle.0", align 8
  %ref.tmp = alloca %"struct.std::coroutine_handle", align 8
  store ptr %0, ptr %.addr, align 8, !tbaa !27
  store ptr %1, ptr %.addr1, align 8, !tbaa !27
  %2 = load ptr, ptr %.addr, align 8
  %3 = load ptr, ptr %.addr1, align 8
  call void @llvm.lifetime.start.p0(ptr %ref.tmp) #5
  %call = call %"struct.std::coroutine_handle" @_ZNSt16coroutine_handleIN9GeneratorIjE12promise_typeEE12from_addressEPv(ptr noundef %3) #16
  %4 = getelementptr inbounds nuw %"struct.std::coroutine_handle", ptr %ref.tmp, i32 0, i32 0
  %5 = extractvalue %"struct.std::coroutine_handle" %call, 0
  store %"struct.std::coroutine_handle.0" %5, ptr %4, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %agg.tmp, ptr align 8 %ref.tmp, i64 8, i1 false), !tbaa.struct !28
  call void @_ZNSt14suspend_always13await_suspendESt16coroutine_handleIvE(ptr noundef nonnull align 1 dereferenceable(1) %2, ptr noundef byval(%"struct.std::coroutine_handle.0") align 8 %agg.tmp) #16
  call void @llvm.lifetime.end.p0(ptr %ref.tmp) #5
  ret void
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local void @_ZNSt14suspend_always13await_suspendESt16coroutine_handleIvE(ptr noundef nonnull align 1 dereferenceable(1) %this, ptr noundef byval(%"struct.std::coroutine_handle.0") align 8 %0) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !25
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local %"struct.std::coroutine_handle" @_ZNSt16coroutine_handleIN9GeneratorIjE12promise_typeEE12from_addressEPv(ptr noundef %a) #3 comdat align 2 {
entry:
  %retval = alloca %"struct.std::coroutine_handle", align 8
  %a.addr = alloca ptr, align 8
  store ptr %a, ptr %a.addr, align 8, !tbaa !27
  %frame = getelementptr inbounds nuw %"struct.std::coroutine_handle.0", ptr %retval, i32 0, i32 0
  %0 = load ptr, ptr %a.addr, align 8, !tbaa !27
  store ptr %0, ptr %frame, align 8, !tbaa !29
  %1 = load %"struct.std::coroutine_handle", ptr %retval, align 8
  ret %"struct.std::coroutine_handle" %1
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #9

declare void @llvm.coro.await.suspend.void(ptr, ptr, ptr)

; Function Attrs: nounwind
declare i8 @llvm.coro.suspend(token, i1) #5

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local void @_ZNSt14suspend_always12await_resumeEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !25
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local %"struct.std::suspend_always" @_ZN9GeneratorIjE12promise_type11yield_valueEj(ptr noundef nonnull align 4 dereferenceable(4) %this, i32 noundef %v) #3 comdat align 2 {
entry:
  %retval = alloca %"struct.std::suspend_always", align 1
  %this.addr = alloca ptr, align 8
  %v.addr = alloca i32, align 4
  store ptr %this, ptr %this.addr, align 8, !tbaa !21
  store i32 %v, ptr %v.addr, align 4, !tbaa !4
  %this1 = load ptr, ptr %this.addr, align 8
  %0 = load i32, ptr %v.addr, align 4, !tbaa !4
  %value = getelementptr inbounds nuw %"struct.Generator<unsigned int>::promise_type", ptr %this1, i32 0, i32 0
  store i32 %0, ptr %value, align 4, !tbaa !17
  %1 = load %"struct.std::suspend_always", ptr %retval, align 1
  ret %"struct.std::suspend_always" %1
}

; Function Attrs: alwaysinline mustprogress
define internal void @_ZL7collatzj.__await_suspend_wrapper__yield(ptr noundef nonnull %0, ptr noundef %1) #8 {
entry:
  %.addr = alloca ptr, align 8
  %.addr1 = alloca ptr, align 8
  %agg.tmp = alloca %"struct.std::coroutine_handle.0", align 8
  %ref.tmp = alloca %"struct.std::coroutine_handle", align 8
  store ptr %0, ptr %.addr, align 8, !tbaa !27
  store ptr %1, ptr %.addr1, align 8, !tbaa !27
  %2 = load ptr, ptr %.addr, align 8
  %3 = load ptr, ptr %.addr1, align 8
  call void @llvm.lifetime.start.p0(ptr %ref.tmp) #5
  %call = call %"struct.std::coroutine_handle" @_ZNSt16coroutine_handleIN9GeneratorIjE12promise_typeEE12from_addressEPv(ptr noundef %3) #16
  %4 = getelementptr inbounds nuw %"struct.std::coroutine_handle", ptr %ref.tmp, i32 0, i32 0
  %5 = extractvalue %"struct.std::coroutine_handle" %call, 0
  store %"struct.std::coroutine_handle.0" %5, ptr %4, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %agg.tmp, ptr align 8 %ref.tmp, i64 8, i1 false), !tbaa.struct !28
  call void @_ZNSt14suspend_always13await_suspendESt16coroutine_handleIvE(ptr noundef nonnull align 1 dereferenceable(1) %2, ptr noundef byval(%"struct.std::coroutine_handle.0") align 8 %agg.tmp) #16
  call void @llvm.lifetime.end.p0(ptr %ref.tmp) #5
  ret void
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local void @_ZN9GeneratorIjE12promise_type11return_voidEv(ptr noundef nonnull align 4 dereferenceable(4) %this) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !21
  %this1 = load ptr, ptr %this.addr, align 8
  ret void
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local %"struct.std::suspend_always" @_ZN11LazyPromise13final_suspendEv(ptr noundef nonnull align 1 dereferenceable(1) %this) #3 comdat align 2 {
entry:
  %retval = alloca %"struct.std::suspend_always", align 1
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !23
  %this1 = load ptr, ptr %this.addr, align 8
  %0 = load %"struct.std::suspend_always", ptr %retval, align 1
  ret %"struct.std::suspend_always" %0
}

; Function Attrs: alwaysinline mustprogress
define internal void @_ZL7collatzj.__await_suspend_wrapper__final(ptr noundef nonnull %0, ptr noundef %1) #8 {
entry:
  %.addr = alloca ptr, align 8
  %.addr1 = alloca ptr, align 8
  %agg.tmp = alloca %"struct.std::coroutine_handle.0", align 8
  %ref.tmp = alloca %"struct.std::coroutine_handle", align 8
  store ptr %0, ptr %.addr, align 8, !tbaa !27
  store ptr %1, ptr %.addr1, align 8, !tbaa !27
  %2 = load ptr, ptr %.addr, align 8
  %3 = load ptr, ptr %.addr1, align 8
  call void @llvm.lifetime.start.p0(ptr %ref.tmp) #5
  %call = call %"struct.std::coroutine_handle" @_ZNSt16coroutine_handleIN9GeneratorIjE12promise_typeEE12from_addressEPv(ptr noundef %3) #16
  %4 = getelementptr inbounds nuw %"struct.std::coroutine_handle", ptr %ref.tmp, i32 0, i32 0
  %5 = extractvalue %"struct.std::coroutine_handle" %call, 0
  store %"struct.std::coroutine_handle.0" %5, ptr %4, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %agg.tmp, ptr align 8 %ref.tmp, i64 8, i1 false), !tbaa.struct !28
  call void @_ZNSt14suspend_always13await_suspendESt16coroutine_handleIvE(ptr noundef nonnull align 1 dereferenceable(1) %2, ptr noundef byval(%"struct.std::coroutine_handle.0") align 8 %agg.tmp) #16
  call void @llvm.lifetime.end.p0(ptr %ref.tmp) #5
  ret void
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local void @_ZN9GeneratorIjE12promise_typedlEPv(ptr noundef %p) #3 comdat align 2 {
entry:
  %p.addr = alloca ptr, align 8
  store ptr %p, ptr %p.addr, align 8, !tbaa !27
  %0 = load ptr, ptr %p.addr, align 8, !tbaa !27
  call void @free(ptr noundef %0) #16
  ret void
}

; Function Attrs: nounwind memory(argmem: read)
declare ptr @llvm.coro.free(token, ptr readonly captures(none)) #10

; Function Attrs: nounwind
declare void @llvm.coro.end(ptr, i1, token) #5

; Function Attrs: convergent nounwind allocsize(0)
declare dso_local ptr @malloc(i64 noundef) #11

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local %"struct.std::coroutine_handle" @_ZNSt16coroutine_handleIN9GeneratorIjE12promise_typeEE12from_promiseERS2_(ptr noundef nonnull align 4 dereferenceable(4) %p) #3 comdat align 2 {
entry:
  %retval = alloca %"struct.std::coroutine_handle", align 8
  %p.addr = alloca ptr, align 8
  store ptr %p, ptr %p.addr, align 8, !tbaa !21
  %frame = getelementptr inbounds nuw %"struct.std::coroutine_handle.0", ptr %retval, i32 0, i32 0
  %0 = load ptr, ptr %p.addr, align 8, !tbaa !21, !nonnull !13, !align !31
  %1 = call ptr @llvm.coro.promise(ptr %0, i32 4, i1 true)
  store ptr %1, ptr %frame, align 8, !tbaa !29
  %2 = load %"struct.std::coroutine_handle", ptr %retval, align 8
  ret %"struct.std::coroutine_handle" %2
}

; Function Attrs: nounwind memory(none)
declare ptr @llvm.coro.promise(ptr captures(none), i32, i1) #6

; Function Attrs: convergent nounwind
declare dso_local void @free(ptr noundef) #12

; Function Attrs: alwaysinline convergent mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZN25__cuda_builtin_blockIdx_t17__fetch_builtin_xEv() #13 comdat align 2 {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  ret i32 %0
}

; Function Attrs: alwaysinline convergent mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZN25__cuda_builtin_blockDim_t17__fetch_builtin_xEv() #13 comdat align 2 {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  ret i32 %0
}

; Function Attrs: alwaysinline convergent mustprogress nounwind
define linkonce_odr dso_local noundef i32 @_ZN26__cuda_builtin_threadIdx_t17__fetch_builtin_xEv() #13 comdat align 2 {
entry:
  %0 = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  ret i32 %0
}

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 2147483647) i32 @llvm.nvvm.read.ptx.sreg.ctaid.x() #14

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 1, 1025) i32 @llvm.nvvm.read.ptx.sreg.ntid.x() #14

; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare noundef range(i32 0, 1024) i32 @llvm.nvvm.read.ptx.sreg.tid.x() #14

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local void @_ZN9GeneratorIjED2Ev(ptr noundef nonnull align 8 dereferenceable(8) %this) unnamed_addr #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !15
  %this1 = load ptr, ptr %this.addr, align 8
  %handle = getelementptr inbounds nuw %struct.Generator, ptr %this1, i32 0, i32 0
  call void @_ZNKSt16coroutine_handleIvE7destroyEv(ptr noundef nonnull align 8 dereferenceable(8) %handle) #16
  ret void
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local void @_ZNKSt16coroutine_handleIvE7destroyEv(ptr noundef nonnull align 8 dereferenceable(8) %this) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !32
  %this1 = load ptr, ptr %this.addr, align 8
  %frame = getelementptr inbounds nuw %"struct.std::coroutine_handle.0", ptr %this1, i32 0, i32 0
  %0 = load ptr, ptr %frame, align 8, !tbaa !29
  call void @llvm.coro.destroy(ptr %0)
  ret void
}

declare void @llvm.coro.destroy(ptr)

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local void @_ZNKSt16coroutine_handleIvE6resumeEv(ptr noundef nonnull align 8 dereferenceable(8) %this) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !32
  %this1 = load ptr, ptr %this.addr, align 8
  %frame = getelementptr inbounds nuw %"struct.std::coroutine_handle.0", ptr %this1, i32 0, i32 0
  %0 = load ptr, ptr %frame, align 8, !tbaa !29
  call void @llvm.coro.resume(ptr %0)
  ret void
}

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef zeroext i1 @_ZNKSt16coroutine_handleIvE4doneEv(ptr noundef nonnull align 8 dereferenceable(8) %this) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !32
  %this1 = load ptr, ptr %this.addr, align 8
  %frame = getelementptr inbounds nuw %"struct.std::coroutine_handle.0", ptr %this1, i32 0, i32 0
  %0 = load ptr, ptr %frame, align 8, !tbaa !29
  %1 = call i1 @llvm.coro.done(ptr %0)
  ret i1 %1
}

declare void @llvm.coro.resume(ptr)

; Function Attrs: nounwind memory(argmem: readwrite)
declare i1 @llvm.coro.done(ptr readonly captures(none)) #15

; Function Attrs: convergent inlinehint mustprogress nounwind
define linkonce_odr dso_local noundef nonnull align 4 dereferenceable(4) ptr @_ZNKSt16coroutine_handleIN9GeneratorIjE12promise_typeEE7promiseEv(ptr noundef nonnull align 8 dereferenceable(8) %this) #3 comdat align 2 {
entry:
  %this.addr = alloca ptr, align 8
  store ptr %this, ptr %this.addr, align 8, !tbaa !34
  %this1 = load ptr, ptr %this.addr, align 8
  %frame = getelementptr inbounds nuw %"struct.std::coroutine_handle.0", ptr %this1, i32 0, i32 0
  %0 = load ptr, ptr %frame, align 8, !tbaa !29
  %1 = call ptr @llvm.coro.promise(ptr %0, i32 4, i1 false)
  ret ptr %1
}

attributes #0 = { convergent mustprogress noinline norecurse nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx80,+sm_80" "uniform-work-group-size"="true" }
attributes #1 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { convergent mustprogress nounwind presplitcoroutine "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx80,+sm_80" }
attributes #3 = { convergent inlinehint mustprogress nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx80,+sm_80" }
attributes #4 = { nocallback nofree nosync nounwind willreturn memory(argmem: read) }
attributes #5 = { nounwind }
attributes #6 = { nounwind memory(none) }
attributes #7 = { nomerge nounwind }
attributes #8 = { alwaysinline mustprogress "sample-profile-suffix-elision-policy"="selected" }
attributes #9 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #10 = { nounwind memory(argmem: read) }
attributes #11 = { convergent nounwind allocsize(0) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx80,+sm_80" }
attributes #12 = { convergent nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx80,+sm_80" }
attributes #13 = { alwaysinline convergent mustprogress nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="sm_80" "target-features"="+ptx80,+sm_80" }
attributes #14 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
attributes #15 = { nounwind memory(argmem: readwrite) }
attributes #16 = { convergent nounwind }
attributes #17 = { convergent nounwind allocsize(0) }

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
!13 = !{}
!14 = distinct !{!14, !12}
!15 = !{!16, !16, i64 0}
!16 = !{!"p1 _ZTS9GeneratorIjE", !10, i64 0}
!17 = !{!18, !5, i64 0}
!18 = !{!"_ZTSN9GeneratorIjE12promise_typeE", !5, i64 0}
!19 = !{!20, !20, i64 0}
!20 = !{!"long", !6, i64 0}
!21 = !{!22, !22, i64 0}
!22 = !{!"p1 _ZTSN9GeneratorIjE12promise_typeE", !10, i64 0}
!23 = !{!24, !24, i64 0}
!24 = !{!"p1 _ZTS11LazyPromise", !10, i64 0}
!25 = !{!26, !26, i64 0}
!26 = !{!"p1 _ZTSSt14suspend_always", !10, i64 0}
!27 = !{!10, !10, i64 0}
!28 = !{i64 0, i64 8, !27}
!29 = !{!30, !10, i64 0}
!30 = !{!"_ZTSSt16coroutine_handleIvE", !10, i64 0}
!31 = !{i64 4}
!32 = !{!33, !33, i64 0}
!33 = !{!"p1 _ZTSSt16coroutine_handleIvE", !10, i64 0}
!34 = !{!35, !35, i64 0}
!35 = !{!"p1 _ZTSSt16coroutine_handleIN9GeneratorIjE12promise_typeEE", !10, i64 0}
