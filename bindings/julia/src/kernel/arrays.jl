# Arrays as kernels see them.

"""
An array in a kernel: an argument that was an `Array` or a [`DeviceArray`](@ref), or shared memory. Its indices are
checked unless `@inbounds` says otherwise.
"""
struct KernelArray{T,N} <: AbstractArray{T,N}
    address::Ptr{T}
    dims::Dims{N}
end

Base.size(array::KernelArray) = array.dims
Base.IndexStyle(::Type{<:KernelArray}) = IndexLinear()
Base.elsize(::Type{<:KernelArray{T}}) where {T} = Base.aligned_sizeof(T)
Base.pointer(array::KernelArray, i::Integer=1) = array.address + (i - 1) * Base.elsize(array)

# `unsafe_load` and `unsafe_store!` promise no alignment, so a device would move single bytes.
@inline function Base.getindex(array::KernelArray{T}, i::Int) where {T}
    @boundscheck checkbounds(array, i)
    return Core.Intrinsics.pointerref(array.address, i, Base.datatype_alignment(T))
end

@inline function Base.setindex!(array::KernelArray{T}, value, i::Int) where {T}
    @boundscheck checkbounds(array, i)
    Core.Intrinsics.pointerset(array.address, convert(T, value)::T, i, Base.datatype_alignment(T))
    return array
end

# Broadcasting copies an operand that overlaps its destination, and a kernel has nowhere to put a copy.
Base.dataids(array::KernelArray) = (UInt(array.address),)
Base.unaliascopy(::KernelArray) = throw(ArgumentError("the source and the destination overlap"))

# The compiler gives each call its own memory.
@noinline shared_memory(bytes::Int, alignment::Int) = only_in_kernels()::Ptr{UInt8}
@noinline dynamic_shared_memory() = only_in_kernels()::Ptr{UInt8}

"""
    StaticSharedArray(T, dims)

An uninitialised array that a block's threads share. `dims` is a constant: an integer or a tuple.
"""
@inline StaticSharedArray(::Type{T}, dims::Tuple) where {T} =
    KernelArray(Ptr{T}(shared_memory(Int(prod(dims)) * Base.aligned_sizeof(T), Base.datatype_alignment(T))), Dims(dims))
@inline StaticSharedArray(::Type{T}, length::Integer) where {T} = StaticSharedArray(T, (length,))

"""
    DynamicSharedArray(T, dims, offset=0)

An array at byte `offset` of the shared memory that a launch's `shmem` asks for.
"""
@inline DynamicSharedArray(::Type{T}, dims::Tuple, offset::Integer=0) where {T} =
    KernelArray(Ptr{T}(dynamic_shared_memory() + offset), Dims(dims))
@inline DynamicSharedArray(::Type{T}, length::Integer, offset::Integer=0) where {T} = DynamicSharedArray(T, (length,), offset)
