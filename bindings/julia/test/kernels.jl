# Each kernel is compared with the same functions on the CPU.

index() = (blockIdx().x - 1) * blockDim().x + threadIdx().x

function map_kernel!(y, f, xs...)
    i = index()
    if i <= length(y)
        y[i] = f(map(x -> x[i], xs)...)
    end
    return
end

function mapped(device, f, xs...; options...)
    y = similar(first(xs), Base.promote_op(f, map(eltype, xs)...))
    Warpline.launch(map_kernel!, y, f, xs...; device, blocks=cld(length(y), 32), threads=32, options...)
    return y
end

agrees(device, f, xs...; by=isequal) = all(map(by, mapped(device, f, xs...), map(f, xs...)))

# Devices may fuse a `muladd` where the host does not, or the reverse.
is_close(a::Number, b::Number) = isapprox(a, b; rtol=8eps(real(typeof(b))), nans=true)
is_close(a::Integer, b::Integer) = a == b
is_close(a::Tuple, b::Tuple) = all(map(is_close, a, b))

struct Particle
    position::NTuple{3,Float32}
    mass::Float64
    charge::Int8
    alive::Bool
end

advance(p::Particle) = Particle(p.position .+ 0.5f0 .* p.charge, 2p.mass, -p.charge, !p.alive)

struct Dual{T} <: Real
    value::T
    slope::T
end

Base.:+(a::Dual, b::Dual) = Dual(a.value + b.value, a.slope + b.slope)
Base.:*(a::Dual, b::Dual) = Dual(a.value * b.value, a.slope * b.value + a.value * b.slope)

struct Table{V<:AbstractVector}
    values::V
    scale::Int32
end

(table::Table)(i) = table.scale * table.values[i]

@enum Color red green blue

function escape_time(c)
    z = zero(c)
    for n in 1:30
        abs2(z) > 4 && return n
        z = z^2 + c
    end
    return 0
end

@noinline fibonacci(n) = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2)
@noinline twice(f, x) = once(f, once(f, x))
@noinline once(f, x) = f(x)
@noinline half_or_nothing(n) = n == 0 ? 7.5f0 : iseven(n) ? n ÷ 2 : nothing

function column_sums!(sums, matrix)
    j = index()
    column = view(matrix, :, j)
    sums[j] = sum(column) + maximum(@view column[2:2:end])
    return
end

function scale_columns!(to, from)
    j = index()
    @views to[:, j] .= 2 .* from[:, j] .+ j
    return
end

function stencil!(to, from)
    at = CartesianIndex(index(), (blockIdx().y - 1) * blockDim().y + threadIdx().y)
    all = CartesianIndices(from)
    total = zero(eltype(from))
    for near in max(first(all), at - oneunit(at)):min(last(all), at + oneunit(at))
        total += from[near]
    end
    to[at] = total
    return
end

function tiled_product!(c, a, b)
    tile_a, tile_b = StaticSharedArray(Float32, (4, 4)), StaticSharedArray(Float32, (4, 4))
    x, y = threadIdx().x, threadIdx().y
    i, j = 4(blockIdx().x - 1) + x, 4(blockIdx().y - 1) + y
    total = 0f0
    for start in 0:4:size(a, 2)-1
        tile_a[x, y], tile_b[x, y] = a[i, start+y], b[start+x, j]
        sync_threads()
        total += sum(tile_a[x, k] * tile_b[k, y] for k in 1:4)
        sync_threads()
    end
    c[i, j] = total
    return
end

function reduce_blocks!(results, operator, x)
    partial = DynamicSharedArray(eltype(x), blockDim().x)
    t = threadIdx().x
    partial[t] = x[index()]
    step = blockDim().x ÷ 2
    while step > 0
        sync_threads()
        t <= step && (partial[t] = operator(partial[t], partial[t+step]))
        step ÷= 2
    end
    t == 1 && (results[blockIdx().x] = partial[1])
    return
end

function warp_sums!(sums, x)
    value = x[index()]
    for distance in (16, 8, 4, 2, 1)
        value += shfl_down_sync(FULL_MASK, value, distance)
    end
    laneid() == 1 && (sums[cld(index(), warpsize())] = value)
    return
end

function lanes(x)
    sync_warp()
    shuffled = shfl_sync(FULL_MASK, x, 1), shfl_up_sync(FULL_MASK, x, 1), shfl_xor_sync(FULL_MASK, x, 1)
    return shuffled..., vote_ballot_sync(FULL_MASK, isodd(x)), vote_all_sync(FULL_MASK, x > 1), vote_any_sync(FULL_MASK, x == 32)
end

function histogram!(counts, totals, largest, x)
    value = x[index()]
    Warpline.@atomic counts[mod1(value, 5)] += 1
    Warpline.@atomic totals[1] += value
    Warpline.@atomic view(totals, 2:2)[1] = max(view(totals, 2:2)[1], value)
    Warpline.atomic_max!(pointer(largest, 1), value)
    return
end

draw(generator...) = (rand(generator...), rand(generator..., Float32), rand(generator..., 1:6))

const GAIN = Ref(2f0)
const PRIMES = Int32[2, 3, 5, 7]
offset::Float32 = 0
with_globals(i) = GAIN[] * PRIMES[mod1(i, end)] + offset

function test_kernels(device)
    floats, integers = collect(range(-3f0, 3f0, 50)), collect(Int32, 1:64)
    # WebGPU's is computed in integers, and lavapipe takes half a minute to compile a few of Base's functions on it.
    has_fast_float64 = device !== :webgpu

    @testset "arithmetic" begin
        @test agrees(device, (x, y) -> 2x + y, floats, reverse(floats))
    end
    @testset "closures" begin
        shift, table = 1.5f0, floats .^ 2
        @test agrees(device, i -> table[mod1(i, 50)] + shift, integers)
    end
    @testset "a type as an argument" begin
        sizes = [0]
        @launch device ((y, T) -> y[1] = sizeof(T))(sizes, ComplexF32)
        @test sizes == [8]
    end
    @testset "structs" begin
        @test agrees(device, advance, [Particle((i, 2i, 3i), i / 7, i - 20, isodd(i)) for i in 1:40])
    end
    @testset "a struct that holds an array" begin
        @test agrees(device, Table(reverse(integers), Int32(3)), integers)
    end
    @testset "a number type" begin
        @test agrees(device, x -> (d = Dual(x, one(x)); d * d * d + d), integers)
    end
    @testset "complex numbers" begin
        points = [ComplexF32(x, y) for x in -2:0.25:0.5, y in -1:0.25:1]
        @test agrees(device, escape_time, points)
        @test agrees(device, z -> exp(z) * conj(z), points; by=is_close)
    end
    @testset "generators" begin
        @test agrees(device, n -> sum(k^2 for k in 1:n if isodd(k)) + count(>(3), a * b for (a, b) in zip(1:n, 2:2:9)), integers)
    end
    @testset "tuples, symbols and enums" begin
        describe(i) = (; color=Color(i % 3), digit=(3, 1, 4, 1, 5)[mod1(i, 5)], side=(isodd(i) ? :left : :right) === :left)
        @test agrees(device, describe, integers)
    end
    @testset "integers" begin
        @test agrees(device, n -> (gcd(n, 360), isqrt(n), count_ones(n), bitrotate(n, 29), (Int128(n) << 70 * n) >> 68, n // 6), Int.(integers))
    end
    @testset "Base's math on Float32" begin
        @test agrees(device, x -> (sin(x), exp(x), log1p(abs(x)), atan(x, 2f0), round(x), cbrt(x)), floats; by=is_close)
    end
    @testset "Base's math on Float64" begin
        @test agrees(device, x -> (exp(x), sqrt(abs(x)), floor(Int, x)), Float64.(floats); by=is_close)
        if has_fast_float64
            @test agrees(device, x -> (cos(1e7x), log(abs(x)), tanh(x), abs(x)^1.5, mod(x, 0.7)), Float64.(floats); by=is_close)
        end
    end
    @testset "calls and recursion" begin
        @test agrees(device, n -> fibonacci(n % 9) + twice(x -> 3x, n), Int.(integers))
    end
    @testset "unions" begin
        @test agrees(device, n -> Float32(something(half_or_nothing(n - 1), -1)), Int.(integers))
    end
    @testset "views" begin
        matrix, sums = reshape(collect(1:48), 6, 8), zeros(Int, 8)
        @launch device threads=8 column_sums!(sums, view(matrix, 2:6, :))
        @test sums == [sum(column) + maximum(column[2:2:end]) for column in eachcol(matrix[2:6, :])]
    end
    @testset "broadcasting" begin
        from, to = reshape(collect(1:48), 6, 8), zeros(Int, 6, 8)
        @launch device threads=8 scale_columns!(to, from)
        @test to == 2 .* from .+ (1:8)'
    end
    @testset "a stencil" begin
        from = Int32[i * j % 11 for i in 1:8, j in 1:12]
        to = zero(from)
        @launch device blocks=(2, 3) threads=(4, 4) stencil!(to, from)
        @test to == [sum(from[max(i - 1, 1):min(i + 1, 8), max(j - 1, 1):min(j + 1, 12)]) for i in 1:8, j in 1:12]
    end
    @testset "a tiled product" begin
        a, b, c = Float32[i - j for i in 1:8, j in 1:12], Float32[i * j % 5 for i in 1:12, j in 1:4], zeros(Float32, 8, 4)
        @launch device blocks=(2, 1) threads=(4, 4) tiled_product!(c, a, b)
        @test c == [sum(a[i, :] .* b[:, j]) for i in 1:8, j in 1:4]
    end
    @testset "a reduction" begin
        results = zeros(Int32, 2)
        @launch device blocks=2 threads=32 shmem=4 * 32 reduce_blocks!(results, +, integers)
        @test results == [sum(1:32), sum(33:64)]
    end
    @testset "shuffles and votes" begin
        x, sums = [complex(i, -2i) for i in 1:64], zeros(Complex{Int}, 2)
        @launch device threads=64 warp_sums!(sums, x)
        @test sums == [sum(x[1:32]), sum(x[33:64])]
        @test mapped(device, lanes, integers[1:32]) == [(1, max(i - 1, 1), xor(i - 1, 1) + 1, 0x55555555, false, true) for i in 1:32]
    end
    @testset "atomics" begin
        counts, totals, largest = zeros(Int32, 5), zeros(Float32, 2), Int32[0]
        @launch device blocks=2 threads=32 histogram!(counts, totals, largest, integers)
        @test (counts, totals, largest) == ([13, 13, 13, 13, 12], [sum(1:64), 64], [64])
    end
    @testset "random numbers" begin
        generators() = [Xoshiro(Warpline.generator_state(7, n)...) for n in 1:64]
        expected = map(draw, generators())
        @test mapped(device, _ -> draw(), integers; seed=7) == expected
        if has_fast_float64
            @test mapped(device, _ -> randn(), integers; seed=7) == map(randn, generators())
        end
        @test allunique(expected)
    end
    @testset "the host's globals" begin
        @test agrees(device, with_globals, integers)
        GAIN[], PRIMES[2] = GAIN[] + 1, PRIMES[2] + 1
        global offset += 1
        @test agrees(device, with_globals, integers)
        push!(PRIMES, 11)
        @test agrees(device, with_globals, integers)
    end
    @testset "resident arrays" begin
        x = DeviceArray(integers; device)
        for _ in 1:3
            @launch blocks=2 threads=32 map_kernel!(x, n -> n + n, x)
        end
        @test Array(x) == 8integers
    end
end
