# Turning a launch's arguments into plain bits.

"The arrays of one launch."
struct Transfers
    device::Device
    "Until the launch, the address in a `KernelArray` is a position in this list."
    arrays::Vector{DeviceArray}
    "The host's arrays, each with its copy."
    copies::IdDict{Array,DeviceArray}
end

Transfers(device::Device) = Transfers(device, [], IdDict())

function to_kernel(transfers::Transfers, array::DeviceArray{T}) where {T}
    if array.device.kind != transfers.device.kind
        throw(ArgumentError("an array is on $(repr(array.device.kind)), and the launch is on $(repr(transfers.device.kind))"))
    end
    return KernelArray(Ptr{T}(length(push!(transfers.arrays, array))), size(array))
end

function to_kernel(transfers::Transfers, array::Array{T}) where {T}
    copy = get!(transfers.copies, array) do
        if any(other -> !isempty(array) && Base.mightalias(array, other), keys(transfers.copies))
            throw(ArgumentError("two arrays share memory, so their copies would disagree; pass one, and reshape it in the kernel"))
        end
        DeviceArray{T}(transfers.device, array, size(array))
    end
    return to_kernel(transfers, copy)
end

to_kernel(transfers::Transfers, array::SubArray) =
    SubArray(to_kernel(transfers, parent(array)), to_kernel(transfers, parentindices(array)))
to_kernel(transfers::Transfers, values::Union{Tuple,NamedTuple}) = map(value -> to_kernel(transfers, value), values)

to_argument(transfers::Transfers, value) = to_kernel(transfers, value)
to_argument(::Transfers, ::Type{T}) where {T} = TypeArgument{T}()

to_kernel(::Transfers, ::Core.Box) =
    throw(ArgumentError("a closure captures a variable that is assigned again; capture a copy, with `let x = x`"))

# A closure or a struct can hold arrays where their types are its parameters.
function to_kernel(transfers::Transfers, value::T) where {T}
    isbitstype(T) && return value
    refuse() = throw(ArgumentError("a kernel takes arrays and plain bits, and cannot take a `$T`"))
    ismutable(value) && refuse()
    old = Any[getfield(value, i) for i in 1:fieldcount(T)]
    new = Any[to_kernel(transfers, field) for field in old]
    replaced = IdDict{Any,Any}(typeof(a) => typeof(b) for (a, b) in zip(old, new))
    Converted = try
        Base.typename(T).wrapper{(get(replaced, parameter, parameter) for parameter in T.parameters)...}
    catch error
        error isa TypeError ? refuse() : rethrow()
    end
    isbitstype(Converted) && all(map(isa, new, fieldtypes(Converted))) || refuse()
    return ccall(:jl_new_structv, Any, (Any, Ptr{Any}, UInt32), Converted, new, length(new))
end

"Calls `f` with the byte offset and the value of each array in `value`."
function foreach_array(f, @nospecialize(value), offset::Int=0)
    value isa KernelArray && return f(offset, value)
    for i in 1:nfields(value)
        foreach_array(f, getfield(value, i), offset + Int(fieldoffset(typeof(value), i)))
    end
end
