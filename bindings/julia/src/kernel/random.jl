# `rand` in kernels. Julia's generator keeps four words in the task, and here each thread keeps them in a private global.

const GENERATOR_FIELDS = (:rngState0, :rngState1, :rngState2, :rngState3)

@noinline generator_address() = only_in_kernels()::Ptr{UInt64}
@noinline launch_seed() = only_in_kernels()::UInt64

generator() = KernelArray(generator_address(), (length(GENERATOR_FIELDS),))
read_generator(word::Int) = @inbounds generator()[word]
write_generator(word::Int, value::UInt64) = @inbounds generator()[word] = value

"""
    generator_state(seed, n)

The four words with which the `n`th thread of a launch starts. Threads count from 1, block by block, with `x` fastest.
`Random.Xoshiro(generator_state(seed, n)...)` gives that thread's numbers on the host.
"""
function generator_state(seed::Integer, n::Integer)
    start = splitmix(seed % UInt64)
    return ntuple(word -> splitmix(start + ((4n + word) % UInt64) * 0x9e3779b97f4a7c15), Val(4))
end

function splitmix(x::UInt64)
    x = xor(x, x >> 30) * 0xbf58476d1ce4e5b9
    x = xor(x, x >> 27) * 0x94d049bb133111eb
    return xor(x, x >> 31)
end

# Runs first in each kernel that draws numbers.
function seed_generator()
    offset(index, size) = (index.x - 1) + size.x * ((index.y - 1) + size.y * (index.z - 1))
    n = offset(blockIdx(), gridDim()) * prod(Int64, Tuple(blockDim())) + offset(threadIdx(), blockDim()) + 1
    foreach(write_generator, (1, 2, 3, 4), generator_state(launch_seed(), n))
    return nothing
end
