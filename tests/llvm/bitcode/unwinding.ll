; What only exception handling and `asm goto` have, and an `fp128`. `llvm-as unwinding.ll` makes unwinding.bc.
@quad = global fp128 0xL00000002000000010000000400000003

define i32 @f(ptr %p) personality ptr null {
entry:
  %a = invoke i32 %p(ptr @quad) to label %next unwind label %pad
next:
  %b = callbr i32 asm "", "=r,r,!i"(i32 %a) to label %last [label %end]
last:
  invoke void %p() to label %end unwind label %switch
pad:
  %e = landingpad { ptr, i32 } cleanup catch ptr null
  resume { ptr, i32 } %e
switch:
  %s = catchswitch within none [label %catch] unwind to caller
catch:
  %t = catchpad within %s [ptr null]
  catchret from %t to label %end
end:
  %r = phi i32 [ %a, %next ], [ %b, %last ], [ 0, %catch ]
  ret i32 %r
}
