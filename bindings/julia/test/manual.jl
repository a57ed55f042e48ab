# Runs the manual's code and the example, on Vulkan. It needs the checkout, so it is not among the package's own tests.

using Test

const ROOT = joinpath(@__DIR__, "..", "..", "..")

@testset "the manual" begin
    blocks = [found[1] for found in eachmatch(r"```julia\n(.*?)```"s, read(joinpath(ROOT, "docs/julia.md"), String))]
    @test length(blocks) >= 3
    include_string(Main, join(blocks), "julia.md")
end

@testset "the example" begin
    mktemp() do path, _
        push!(empty!(ARGS), "vulkan", path, "48")
        Base.include(Module(), joinpath(@__DIR__, "..", "examples", "newton.jl"))
        picture = reshape(read(path)[length("P6\n48 48\n255\n")+1:end], 3, 48, 48)
        # The root 1 is red, and the one after it yellow.
        @test picture[1, 40, 24] > 2picture[2, 40, 24]
        @test picture[2, 29, 39] > 2picture[3, 29, 39]
    end
end
