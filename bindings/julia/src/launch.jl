"""
    @launch [device=...] [blocks=1] [threads=1] [shmem=0] [seed=...] f(arguments...)

Compiles `f` for the arguments' types, if that has not been done, and runs it in each thread of each block.

- `device` is `:interp`, `:vulkan`, `:webgpu` or `:cuda`. By default it is that of a [`DeviceArray`](@ref) among the
  arguments, or else `:interp`.
- `blocks` and `threads` are integers, or tuples of up to three.
- `shmem` is the size in bytes of the memory for [`DynamicSharedArray`](@ref).
- `seed` decides what `rand` gives in the kernel. By default it is drawn from the host's generator.

An `Array` is copied to the device and back, so the launch waits for the kernel. With none it returns at once, and an
exception comes from [`synchronize`](@ref) or from the next read of an array.
"""
macro launch(parts...)
    call = isempty(parts) ? nothing : last(parts)
    if !Meta.isexpr(call, :call) || any(argument -> Meta.isexpr(argument, (:kw, :parameters)), call.args)
        throw(ArgumentError("@launch ends with a call that has no keyword arguments, such as `kernel!(y, x)`"))
    end
    options = map(parts[1:end-1]) do option
        option isa Symbol && return option
        Meta.isexpr(option, :(=)) || throw(ArgumentError("an option of @launch is written `name=value`, not `$option`"))
        Expr(:kw, option.args...)
    end
    return esc(Expr(:call, launch, Expr(:parameters, options...), call.args...))
end

"""
    launch(f, arguments...; options...)

The function behind [`@launch`](@ref).
"""
function launch(call...; device::Symbol=default_device(call), blocks=1, threads=1, shmem::Integer=0, seed=nothing)
    transfers = Transfers(open_device(device))
    converted = map(value -> to_argument(transfers, value), call)
    run_kernel(transfers, converted, extents(blocks), extents(threads), UInt32(shmem), seed)
    return nothing
end

function default_device(call)
    position = findfirst(argument -> argument isa DeviceArray, call)
    return isnothing(position) ? :interp : call[position].device.kind
end

function extents(sizes)
    if !(sizes isa Union{Integer,Tuple{Vararg{Integer}}} && length(sizes) <= 3 && all(in(1:typemax(UInt32)), sizes))
        throw(ArgumentError("`blocks` and `threads` are one to three positive integers, not $(repr(sizes))"))
    end
    return UInt32[get(Tuple(sizes), axis, 1) for axis in 1:3]
end

function run_kernel(transfers::Transfers, @nospecialize(call::Tuple), grid, block, shmem::UInt32, @nospecialize(seed))
    kernel = kernel_for(transfers.device, typeof(call))
    arguments = Owned(:arguments, @api arguments_new()::Address)
    if kernel.takes_seed
        push_bytes!(arguments, UInt64[isnothing(seed) ? rand(UInt64) : seed % UInt64])
    end
    push_bytes!(arguments, sizeof(call) == 0 ? [0x00] : [call])
    foreach_array(call) do offset, array
        @check arguments_put_array(arguments::Address, offset::UInt32, transfers.arrays[Int(array.address)].handle::Address)
    end
    @api arguments_set_shared_bytes(arguments::Address, shmem::UInt32)::Cvoid
    @lock LOCK begin
        for (name, data) in kernel.host_data
            bytes = contents(data.source)
            @check program_write_global(kernel.program::Address, name::Cstring, bytes::Ptr{Cvoid}, sizeof(bytes)::Csize_t)
        end
        @check kernel_launch(kernel.handle::Address, arguments::Address, grid::Ptr{UInt32}, block::Ptr{UInt32})
    end
    free!(arguments)
    for (array, copy) in transfers.copies
        copyto!(array, copy)
        # Julia's collector does not know how much of the device's memory this holds.
        free!(copy.handle)
    end
end

push_bytes!(arguments, values::Vector) = @check arguments_push_bytes(arguments::Address, values::Ptr{Cvoid}, sizeof(values)::Csize_t)
