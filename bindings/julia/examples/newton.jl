# Draws where Newton's method for z^5 = 1 ends up: a colour for each root, darker where it takes more steps.
#
#   julia --project=bindings/julia bindings/julia/examples/newton.jl vulkan newton.ppm [SIZE]

using Warpline

const COLORS = ((0.95f0, 0.35f0, 0.3f0), (1f0, 0.8f0, 0.3f0), (0.35f0, 0.8f0, 0.5f0), (0.3f0, 0.6f0, 0.95f0), (0.75f0, 0.5f0, 0.9f0))

function shade(f, slope, z)
    for steps in 0:40
        if abs2(f(z)) < 1f-6
            root = mod(round(Int, angle(z) * 5 / 2π), 5)
            return COLORS[root+1] .* (1 - steps / 40f0)^2
        end
        z -= f(z) * conj(slope(z)) / abs2(slope(z))
    end
    return (0f0, 0f0, 0f0)
end

function draw!(picture, f, slope)
    x = (blockIdx().x - 1) * blockDim().x + threadIdx().x
    y = (blockIdx().y - 1) * blockDim().y + threadIdx().y
    checkbounds(Bool, picture, x, y) || return
    # Random points within the pixel smooth the edges.
    color = (0f0, 0f0, 0f0)
    for _ in 1:8
        point = complex(x - rand(Float32), y - rand(Float32)) / size(picture, 1)
        color = color .+ shade(f, slope, 3point - 1.5f0 * (1 + im))
    end
    picture[x, y] = round.(UInt8, 255 / 8f0 .* color)
    return
end

function main(device="interp", path="newton.ppm", size="512")
    n = parse(Int, size)
    picture = Matrix{NTuple{3,UInt8}}(undef, n, n)
    @launch device=Symbol(device) blocks=cld.((n, n), 8) threads=(8, 8) draw!(picture, z -> z^2 * z^3 - 1, z -> 5 * (z^2)^2)
    write(path, "P6\n$n $n\n255\n", picture)
end

main(ARGS...)
