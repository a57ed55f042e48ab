; The atomic operations that Numba only declares. Like CUDA's, they are relaxed and device-wide.
target triple = "nvptx64-nvidia-cuda"

define double @___numba_atomic_double_add(ptr %p, double %x) alwaysinline {
  %old = atomicrmw fadd ptr %p, double %x syncscope("device") monotonic
  ret double %old
}

define float @___numba_atomic_float_sub(ptr %p, float %x) alwaysinline {
  %old = atomicrmw fsub ptr %p, float %x syncscope("device") monotonic
  ret float %old
}

define double @___numba_atomic_double_sub(ptr %p, double %x) alwaysinline {
  %old = atomicrmw fsub ptr %p, double %x syncscope("device") monotonic
  ret double %old
}

define i64 @___numba_atomic_u64_inc(ptr %p, i64 %x) alwaysinline {
  %old = atomicrmw uinc_wrap ptr %p, i64 %x syncscope("device") monotonic
  ret i64 %old
}

define i64 @___numba_atomic_u64_dec(ptr %p, i64 %x) alwaysinline {
  %old = atomicrmw udec_wrap ptr %p, i64 %x syncscope("device") monotonic
  ret i64 %old
}

define float @___numba_atomic_float_nanmax(ptr %p, float %x) alwaysinline {
  %old = atomicrmw fmax ptr %p, float %x syncscope("device") monotonic
  ret float %old
}

define float @___numba_atomic_float_nanmin(ptr %p, float %x) alwaysinline {
  %old = atomicrmw fmin ptr %p, float %x syncscope("device") monotonic
  ret float %old
}

define double @___numba_atomic_double_nanmax(ptr %p, double %x) alwaysinline {
  %old = atomicrmw fmax ptr %p, double %x syncscope("device") monotonic
  ret double %old
}

define double @___numba_atomic_double_nanmin(ptr %p, double %x) alwaysinline {
  %old = atomicrmw fmin ptr %p, double %x syncscope("device") monotonic
  ret double %old
}

; Unlike the four above, these keep a NaN that is in memory.
define float @___numba_atomic_float_max(ptr %p, float %x) alwaysinline {
entry:
  %new = bitcast float %x to i32
  %first = load atomic i32, ptr %p syncscope("device") monotonic, align 4
  br label %compare
compare:
  %bits = phi i32 [ %first, %entry ], [ %seen, %exchange ]
  %old = bitcast i32 %bits to float
  %replaces = fcmp olt float %old, %x
  br i1 %replaces, label %exchange, label %done
exchange:
  %outcome = cmpxchg ptr %p, i32 %bits, i32 %new syncscope("device") monotonic monotonic
  %seen = extractvalue { i32, i1 } %outcome, 0
  %stored = extractvalue { i32, i1 } %outcome, 1
  br i1 %stored, label %done, label %compare
done:
  ret float %old
}

define float @___numba_atomic_float_min(ptr %p, float %x) alwaysinline {
entry:
  %new = bitcast float %x to i32
  %first = load atomic i32, ptr %p syncscope("device") monotonic, align 4
  br label %compare
compare:
  %bits = phi i32 [ %first, %entry ], [ %seen, %exchange ]
  %old = bitcast i32 %bits to float
  %replaces = fcmp ogt float %old, %x
  br i1 %replaces, label %exchange, label %done
exchange:
  %outcome = cmpxchg ptr %p, i32 %bits, i32 %new syncscope("device") monotonic monotonic
  %seen = extractvalue { i32, i1 } %outcome, 0
  %stored = extractvalue { i32, i1 } %outcome, 1
  br i1 %stored, label %done, label %compare
done:
  ret float %old
}

define double @___numba_atomic_double_max(ptr %p, double %x) alwaysinline {
entry:
  %new = bitcast double %x to i64
  %first = load atomic i64, ptr %p syncscope("device") monotonic, align 8
  br label %compare
compare:
  %bits = phi i64 [ %first, %entry ], [ %seen, %exchange ]
  %old = bitcast i64 %bits to double
  %replaces = fcmp olt double %old, %x
  br i1 %replaces, label %exchange, label %done
exchange:
  %outcome = cmpxchg ptr %p, i64 %bits, i64 %new syncscope("device") monotonic monotonic
  %seen = extractvalue { i64, i1 } %outcome, 0
  %stored = extractvalue { i64, i1 } %outcome, 1
  br i1 %stored, label %done, label %compare
done:
  ret double %old
}

define double @___numba_atomic_double_min(ptr %p, double %x) alwaysinline {
entry:
  %new = bitcast double %x to i64
  %first = load atomic i64, ptr %p syncscope("device") monotonic, align 8
  br label %compare
compare:
  %bits = phi i64 [ %first, %entry ], [ %seen, %exchange ]
  %old = bitcast i64 %bits to double
  %replaces = fcmp ogt double %old, %x
  br i1 %replaces, label %exchange, label %done
exchange:
  %outcome = cmpxchg ptr %p, i64 %bits, i64 %new syncscope("device") monotonic monotonic
  %seen = extractvalue { i64, i1 } %outcome, 0
  %stored = extractvalue { i64, i1 } %outcome, 1
  br i1 %stored, label %done, label %compare
done:
  ret double %old
}
