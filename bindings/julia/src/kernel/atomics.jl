# Atomic updates. They are relaxed and device-wide, as CUDA's are.

const AtomicSigned = Union{Int32,Int64}
const AtomicUnsigned = Union{UInt32,UInt64}
const AtomicInteger = Union{AtomicSigned,AtomicUnsigned}
const AtomicFloat = Union{Float32,Float64}

for (name, T, operation) in (
    (:atomic_add!, AtomicInteger, "add"),
    (:atomic_add!, AtomicFloat, "fadd"),
    (:atomic_sub!, AtomicInteger, "sub"),
    (:atomic_and!, AtomicInteger, "and"),
    (:atomic_or!, AtomicInteger, "or"),
    (:atomic_xor!, AtomicInteger, "xor"),
    (:atomic_min!, AtomicSigned, "smin"),
    (:atomic_min!, AtomicUnsigned, "umin"),
    (:atomic_max!, AtomicSigned, "smax"),
    (:atomic_max!, AtomicUnsigned, "umax"),
    (:atomic_xchg!, Union{AtomicInteger,AtomicFloat}, "exchange"),
)
    code = Val(Symbol("atomic_rmw $operation %0, %1"))
    @eval @inline $name(address::Ptr{T}, value::T) where {T<:$T} = instructions($code, T, address, value)
end

@inline atomic_sub!(address::Ptr{T}, value::T) where {T<:AtomicFloat} = atomic_add!(address, -value)

for name in (:atomic_add!, :atomic_sub!, :atomic_and!, :atomic_or!, :atomic_xor!, :atomic_min!, :atomic_max!, :atomic_xchg!)
    @eval @doc $("    $name(pointer(array, i), value)\n\nUpdates an element atomically, and gives its old value.") $name
end

"""
    atomic_cas!(pointer(array, i), expected, value)

Stores `value` if the element has the bits of `expected`, and gives its old value.
"""
@inline function atomic_cas!(address::Ptr{T}, expected::T, value::T) where {T}
    Bits = unsigned_of(T)
    old = instructions(@code("atomic_cas %0, %1, %2"), Bits, address, reinterpret(Bits, expected), reinterpret(Bits, value))
    return reinterpret(T, old)
end

"""
    Warpline.@atomic array[i] += value
    Warpline.@atomic array[i] = max(array[i], value)

Updates an element atomically by any operator or function of two arguments, and gives its old value.
"""
macro atomic(update)
    if Meta.isexpr(update, :(=)) && Meta.isexpr(update.args[2], :call, 3) && update.args[2].args[2] == update.args[1]
        operator, element, value = update.args[2].args
    elseif update isa Expr && length(update.args) == 2 && occursin(r".=$", string(update.head))
        operator, (element, value) = Symbol(chop(string(update.head))), update.args
    else
        element = nothing
    end
    Meta.isexpr(element, :ref) || throw(ArgumentError("@atomic takes `a[i] += x` or `a[i] = f(a[i], x)`"))
    return :(atomic_update!($(esc(operator)), $(esc(value)), $(map(esc, element.args)...)))
end

Base.@propagate_inbounds function atomic_update!(operator::F, value, array::KernelArray{T}, indices::Vararg{Any,N}) where {F,T,N}
    return atomic_modify!(operator, pointer(array, LinearIndices(array)[indices...]), value)
end

Base.@propagate_inbounds function atomic_update!(operator::F, value, array::SubArray, indices::Vararg{Any,N}) where {F,N}
    inner = Base.reindex(parentindices(array), Tuple(CartesianIndices(array)[indices...]))
    return atomic_update!(operator, value, parent(array), inner...)
end

@inline function atomic_modify!(operator::F, address::Ptr{T}, value) where {F,T}
    if promote_type(T, typeof(value)) === T || (T <: Integer && value isa Integer)
        if T <: Union{AtomicInteger,AtomicFloat}
            operator === (+) && return atomic_add!(address, convert(T, value))
            operator === (-) && return atomic_sub!(address, convert(T, value))
        end
        if T <: AtomicInteger
            operator === (&) && return atomic_and!(address, convert(T, value))
            operator === (|) && return atomic_or!(address, convert(T, value))
            operator === xor && return atomic_xor!(address, convert(T, value))
            operator === min && return atomic_min!(address, convert(T, value))
            operator === max && return atomic_max!(address, convert(T, value))
        end
    end
    # The first exchange changes nothing, and reads the element with no race.
    old = atomic_cas!(address, zero(T), zero(T))
    while true
        seen = atomic_cas!(address, old, convert(T, operator(old, value)))
        seen === old && return old
        old = seen
    end
end
