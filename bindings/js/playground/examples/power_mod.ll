; base ^ exponent % modulus, by repeated squaring in 64 bits.

define i32 @power_mod(i32 %base, i32 %exponent, i32 %modulus) {
entry:
  %first = zext i32 %base to i64
  %m = zext i32 %modulus to i64
  br label %loop

loop:
  %result = phi i64 [ 1, %entry ], [ %next, %loop ]
  %square = phi i64 [ %first, %entry ], [ %next_square, %loop ]
  %bits = phi i32 [ %exponent, %entry ], [ %rest, %loop ]
  %odd = trunc i32 %bits to i1
  %factor = select i1 %odd, i64 %square, i64 1
  %product = mul i64 %result, %factor
  %next = urem i64 %product, %m
  %squared = mul i64 %square, %square
  %next_square = urem i64 %squared, %m
  %rest = lshr i32 %bits, 1
  %more = icmp ne i32 %rest, 0
  br i1 %more, label %loop, label %done

done:
  %answer = trunc i64 %next to i32
  ret i32 %answer
}
