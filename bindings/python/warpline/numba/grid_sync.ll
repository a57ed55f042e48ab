; A barrier for the whole grid, for the interpreter, where a thread that spins lets every other workgroup run.
target triple = "nvptx64-nvidia-cuda"

@arrived = internal addrspace(1) global i32 0
@generation = internal addrspace(1) global i32 0

define i64 @cudaCGGetIntrinsicHandle(i32 %scope) {
  ret i64 1
}

define i32 @cudaCGSynchronize(i64 %handle, i32 %flags) {
entry:
  call void @llvm.nvvm.barrier0()
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  %z = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()
  %xy = or i32 %x, %y
  %xyz = or i32 %xy, %z
  %is_first = icmp eq i32 %xyz, 0
  br i1 %is_first, label %arrive, label %done
arrive:
  %width = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %height = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.y()
  %depth = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.z()
  %area = mul i32 %width, %height
  %blocks = mul i32 %area, %depth
  %last = sub i32 %blocks, 1
  %current = load atomic i32, ptr addrspace(1) @generation acquire, align 4
  %position = atomicrmw uinc_wrap ptr addrspace(1) @arrived, i32 %last acq_rel
  %is_last = icmp eq i32 %position, %last
  br i1 %is_last, label %release, label %wait
release:
  %ended = atomicrmw add ptr addrspace(1) @generation, i32 1 release
  br label %done
wait:
  %now = load atomic i32, ptr addrspace(1) @generation acquire, align 4
  %is_same = icmp eq i32 %now, %current
  br i1 %is_same, label %wait, label %done
done:
  call void @llvm.nvvm.barrier0()
  ret i32 0
}
