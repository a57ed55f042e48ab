define internal ptr @ask(ptr %out) presplitcoroutine {
entry:
  %id = call token @llvm.coro.id(i32 0, ptr null, ptr null, ptr null)
  %size = call i64 @llvm.coro.size.i64()
  %memory = call ptr @malloc(i64 %size)
  %handle = call ptr @llvm.coro.begin(token %id, ptr %memory)
  %at_first = call i1 @llvm.coro.is_in_ramp()
  %first = zext i1 %at_first to i32
  store i32 %first, ptr %out
  %how = call i8 @llvm.coro.suspend(token none, i1 false)
  switch i8 %how, label %leave [ i8 0, label %resumed
                                 i8 1, label %clean ]
resumed:
  %later = call i1 @llvm.coro.is_in_ramp()
  %second = zext i1 %later to i32
  %to = getelementptr i32, ptr %out, i32 1
  store i32 %second, ptr %to
  br label %clean
clean:
  %frame = call ptr @llvm.coro.free(token %id, ptr %handle)
  call void @free(ptr %frame)
  br label %leave
leave:
  call void @llvm.coro.end(ptr %handle, i1 false, token none)
  ret ptr %handle
}

define ptx_kernel void @main(ptr %out) {
  %handle = call ptr @ask(ptr %out)
  call void @llvm.coro.resume(ptr %handle)
  ret void
}

declare token @llvm.coro.id(i32, ptr, ptr, ptr)
declare i64 @llvm.coro.size.i64()
declare ptr @llvm.coro.begin(token, ptr)
declare i8 @llvm.coro.suspend(token, i1)
declare ptr @llvm.coro.free(token, ptr)
declare void @llvm.coro.end(ptr, i1, token)
declare i1 @llvm.coro.is_in_ramp()
declare void @llvm.coro.resume(ptr)
declare ptr @malloc(i64)
declare void @free(ptr)
