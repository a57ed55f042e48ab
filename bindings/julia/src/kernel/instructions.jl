# Thread indices, barriers and warps.

"""
    instructions(Val(code), Result, arguments...)

In a kernel, runs `code`, a symbol of Warpline's instructions with `;` between them. `%0`, `%1`... are the arguments and
then the value of each instruction, and the last value is the result.
"""
@noinline instructions(::Val, ::Type{R}, ::Vararg{Any,N}) where {R,N} = only_in_kernels()::R

# Inference must not see that this throws, or it would drop all that follows in a kernel.
only_in_kernels() = Base.inferencebarrier(error)("this function can be called only in a kernel")

macro code(text::String)
    return Val(Symbol(text))
end

for (name, opcode, origin, meaning) in (
    (:threadIdx, "local_id", 1, "The thread's position in its block, from 1"),
    (:blockIdx, "group_id", 1, "The block's position in the grid, from 1"),
    (:blockDim, "group_size", 0, "The size of a block"),
    (:gridDim, "group_count", 0, "The size of the grid, in blocks"),
)
    x, y, z = (:(instructions($(Val(Symbol("$opcode $axis; add nsw %0, $origin"))), Int32)) for axis in "xyz")
    @eval @doc $("$meaning, as `(; x, y, z)` of `Int32`.") @inline $name() = (x=$x, y=$y, z=$z)
end

"Waits for the block's threads, and orders their memory accesses."
@inline sync_threads() = instructions(@code("barrier"), Nothing)

"Orders this thread's memory accesses, as the device's other threads see them."
@inline threadfence() = instructions(@code("fence seq_cst device"), Nothing)

"The mask of all the lanes of a warp."
const FULL_MASK = 0xffffffff

"The lanes in a warp: 32 on every device."
warpsize() = Int32(32)

"The thread's position in its warp, from 1."
@inline laneid() = instructions(@code("lane_id warp32"), Int32) + Int32(1)

"Waits for the lanes in `mask`."
@inline sync_warp(mask::Integer=FULL_MASK) = instructions(@code("subgroup_barrier warp32 %0"), Nothing, mask % UInt32)

for (name, opcode, origin, meaning) in (
    (:shfl_sync, "shuffle", 1, "the lane `n`, counted from 1"),
    (:shfl_up_sync, "shuffle_up", 0, "the lane `n` below this one"),
    (:shfl_down_sync, "shuffle_down", 0, "the lane `n` above this one"),
    (:shfl_xor_sync, "shuffle_xor", 0, "the lane whose number differs from this one's in the bits of `n`"),
)
    code = Val(Symbol("$opcode warp32 %0, %1, %2, %3"))
    doc = "    $name(mask, value, n, width=32)\n\nThe `value` of $meaning. It is a number, or a struct or tuple of numbers."
    @eval @doc $doc @inline function $name(mask::Integer, value, n::Integer, width::Integer=warpsize())
        selector = (n - $origin) % UInt32
        return map_words(word -> instructions($code, UInt32, word, selector, width % UInt32, mask % UInt32), value)
    end
end

"Rebuilds a value from `f` of each 32 bits of its numbers."
@inline @generated function map_words(f::F, value::T) where {F,T}
    if !isprimitivetype(T)
        return Expr(:new, T, (:(map_words(f, getfield(value, $i))) for i in 1:fieldcount(T))...)
    end
    Bits = unsigned_of(T)
    words = (:((f((bits >> $shift) % UInt32) % $Bits) << $shift) for shift in 0:32:8sizeof(T)-1)
    return :(bits = reinterpret($Bits, value); reinterpret(T, |($(words...))))
end

unsigned_of(T::Type) = (UInt8, UInt16, UInt32, UInt64, UInt128)[trailing_zeros(sizeof(T))+1]

"Whether `predicate` holds in all the lanes of `mask`."
@inline vote_all_sync(mask::Integer, predicate::Bool) =
    instructions(@code("icmp ne %0, 0; vote_all warp32 %2, %1; %r: i8 = zext %3"), Bool, predicate, mask % UInt32)

"Whether `predicate` holds in any lane of `mask`."
@inline vote_any_sync(mask::Integer, predicate::Bool) =
    instructions(@code("icmp ne %0, 0; vote_any warp32 %2, %1; %r: i8 = zext %3"), Bool, predicate, mask % UInt32)

"The lanes of `mask` in which `predicate` holds, as bits."
@inline vote_ballot_sync(mask::Integer, predicate::Bool) =
    instructions(@code("icmp ne %0, 0; ballot warp32 %2, %1, 0"), UInt32, predicate, mask % UInt32)
