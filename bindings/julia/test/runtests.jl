# The arguments name the devices. With none, only the interpreter is used.

using Warpline, Random, Test

include("kernels.jl")
include("errors.jl")

@noinline edited(x) = x + 1
calls_edited(x) = 2edited(x)

@testset "Warpline" begin
    @testset "$device" for device in Symbol.(isempty(ARGS) ? ["interp"] : ARGS)
        test_kernels(device)
        @testset "exceptions" test_exceptions(device)
    end
    @testset "refusals" test_refusals()
    @testset "redefinition" begin
        @test mapped(:interp, calls_edited, [1]) == [4]
        kernels = copy(Warpline.KERNELS)
        @eval unrelated() = 1
        @test invokelatest(mapped, :interp, calls_edited, [1]) == [4]
        @test kernels == Warpline.KERNELS
        @eval @noinline edited(x) = x + 2
        @test invokelatest(mapped, :interp, calls_edited, [1]) == [6]
    end
end
