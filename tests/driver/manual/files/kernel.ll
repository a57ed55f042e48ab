; Doubles the first n elements of x.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @twice(i32 %n, ptr %x) {
  %group = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %size = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %local = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %first = mul i32 %group, %size
  %i = add i32 %first, %local
  %inside = icmp slt i32 %i, %n
  br i1 %inside, label %work, label %done
work:
  %at = getelementptr float, ptr %x, i32 %i
  %old = load float, ptr %at
  %new = fmul float %old, 2.0
  store float %new, ptr %at
  br label %done
done:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
