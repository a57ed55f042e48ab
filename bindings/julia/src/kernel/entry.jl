# How a kernel gets what the host gives it.

const ENTRY_FILE = @__FILE__

# The arguments come as one struct, whose first field is the function.
function entry(address::Ptr{T}) where {T<:Tuple}
    call = @inbounds KernelArray(address, (1,))[1]
    @inline from_host(first(call))(map(from_host, Base.tail(call))...)
    return nothing
end

"A type among the arguments, which as a value would be an address on the host."
struct TypeArgument{T} end

from_host(value) = value
from_host(::TypeArgument{T}) where {T} = T

@noinline host_data_address(position::Int) = only_in_kernels()::Ptr{UInt8}

read_host_data(::Val{position}, ::Type{T}, i::Int) where {position,T} =
    @inbounds KernelArray(Ptr{T}(host_data_address(position)), (i,))[i]
