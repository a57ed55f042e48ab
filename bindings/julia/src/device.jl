# Devices, and the arrays that stay on them.

struct Device
    kind::Symbol
    handle::Owned
    compiler::Owned
end

const DEVICES = Dict{Symbol,Device}()

function open_device(kind::Symbol)
    return @lock LOCK get!(DEVICES, kind) do
        handle = @make :device device_open(kind::Cstring)
        # Beside each function Julia emits a wrapper that boxes, which only hiding it lets go.
        options = """{"internalize": true}"""
        Device(kind, handle, @make :compiler device_compiler(handle::Address, options::Cstring))
    end
end

"""
    synchronize(device::Symbol)
    synchronize()

Waits for the launches on one device, or on all. It throws the first exception of a kernel since the last wait.
"""
synchronize(kind::Symbol) = synchronize(open_device(kind))
synchronize() = foreach(synchronize, @lock LOCK collect(values(DEVICES)))

function synchronize(device::Device)
    is_done = Ref{Int32}(0)
    try
        # Short waits let other tasks and Ctrl-C in.
        while true
            @check device_wait(device.handle::Address, 20::UInt32, is_done::Ptr{Int32})
            is_done[] == 1 && return nothing
            yield()
        end
    catch error
        error isa InterruptException && @api device_cancel(device.handle::Address)::Cvoid
        rethrow()
    end
end

"""
    DeviceArray(array; device=:interp)
    DeviceArray{T}(undef, dims...; device=:interp)

An array that stays on a device from launch to launch. `Array(a)` and `copyto!(host, a)` wait for the device and read
it, and `copyto!(a, host)` writes it. A kernel sees it as a [`KernelArray`](@ref).
"""
struct DeviceArray{T,N}
    device::Device
    handle::Owned
    dims::Dims{N}

    function DeviceArray{T}(device::Device, bytes, dims::Dims{N}) where {T,N}
        isbitstype(T) || throw(ArgumentError("a device's arrays hold plain bits, and $T is not that"))
        size = Base.checked_mul(Core.checked_dims(dims...), Base.elsize(Array{T}))
        handle = @make :array array_new(device.handle::Address, bytes::Ptr{Cvoid}, size::Csize_t)
        return new{T,N}(device, handle, dims)
    end
end

DeviceArray(array::AbstractArray{T}; device::Symbol=:interp) where {T} =
    DeviceArray{T}(open_device(device), convert(Array{T}, array), size(array))
DeviceArray{T}(::UndefInitializer, dims::Dims; device::Symbol=:interp) where {T} =
    DeviceArray{T}(open_device(device), C_NULL, dims)
DeviceArray{T}(::UndefInitializer, dims::Integer...; device::Symbol=:interp) where {T} =
    DeviceArray{T}(undef, Dims(dims); device)

Base.size(array::DeviceArray) = array.dims
Base.size(array::DeviceArray, axis::Integer) = axis > ndims(array) ? 1 : array.dims[axis]
Base.length(array::DeviceArray) = prod(array.dims)
Base.ndims(::DeviceArray{T,N}) where {T,N} = N
Base.eltype(::Type{<:DeviceArray{T}}) where {T} = T
Base.Array(array::DeviceArray{T}) where {T} = copyto!(Array{T}(undef, array.dims), array)

function Base.show(io::IO, array::DeviceArray)
    print(io, Base.dims2string(array.dims), " ", typeof(array), " on ", repr(array.device.kind))
end

function check_lengths(to, from)
    length(to) == length(from) || throw(DimensionMismatch("cannot copy $(length(from)) elements to $(length(to))"))
end

function Base.copyto!(to::Array{T}, from::DeviceArray{T}) where {T}
    check_lengths(to, from)
    synchronize(from.device)
    @check array_read(from.handle::Address, to::Ptr{Cvoid}, sizeof(to)::Csize_t)
    return to
end

function Base.copyto!(to::DeviceArray{T}, from::Array{T}) where {T}
    check_lengths(to, from)
    @check array_write(to.handle::Address, from::Ptr{Cvoid}, sizeof(from)::Csize_t)
    return to
end
