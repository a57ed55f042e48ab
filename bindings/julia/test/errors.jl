# Exceptions of kernels, and kernels that are refused.

function error_of(work)
    try
        work()
    catch error
        return error
    end
end

line_of(f) = only(methods(f)).line
user_frames(error) = [frame.func for frame in error.stack if frame.file == @__FILE__]

past_the_end!(y) = (y[threadIdx().x] = 1; nothing)
root(x) = sqrt(x)
narrow(x) = Int8(x)
quotient(x) = 100 ÷ x
pick(i) = (1, 2, 3)[i]
complain(x) = x > 0 ? x : error("100% \"wrong\"")
interpolate(x) = x > 0 ? x : throw(ArgumentError("$x is not positive"))
@noinline asserted(x) = (@assert x > 0; x)

struct TooLarge <: Exception
    by::Int
end

custom(x) = x > 5 ? throw(TooLarge(x - 5)) : x

# CUDA runs nothing more in a process after a trap.
function test_exceptions(device)
    y = zeros(Int, 4)
    error = error_of(() -> @launch device threads=5 past_the_end!(y))
    @test (error.type, error.file, error.line) == (BoundsError, @__FILE__, line_of(past_the_end!))
    @test (error.thread, error.block) == ((5, 1, 1), (1, 1, 1))
    @test startswith(sprint(showerror, error), "KernelException: BoundsError at $(@__FILE__):$(error.line), in thread (5, 1, 1)")
    @test y == zeros(Int, 4)
    device === :cuda && return

    @testset "$f" for (f, x, type, message) in (
        (root, -1f0, DomainError, ""), (narrow, 300, InexactError, ""), (quotient, 0, DivideError, ""),
        (pick, 4, BoundsError, ""), (complain, 0, ErrorException, "100% \"wrong\""), (interpolate, 0, ArgumentError, ""),
        (asserted, 0, AssertionError, "x > 0"), (custom, 6, TooLarge, ""),
    )
        error = error_of(() -> mapped(device, f, [one(x), x]))
        @test (error.type, error.message, error.line, error.thread[1]) == (type, message, line_of(f), 2)
        @test agrees(device, f, [one(x)])
    end

    resident = DeviceArray(y; device)
    @launch threads=5 past_the_end!(resident)
    @test_throws KernelException synchronize(device)
end

@noinline unstable(x) = Base.inferencebarrier(x) + 1
@noinline middle(x) = unstable(x)::Int
dynamic(x) = middle(x)
allocating(x) = sum([x, x])
printing(x) = (println(x); x)
untyped_global = 1
reads_global(x) = (x + untyped_global)::Int
misspelt(x) = x > 0 ? x : undefined_name::Int
no_method(x) = x > 0 ? x : length(sin)
catching(x) = try quotient(x) catch; 0 end
const COUNTER = Ref(0)
writes_host(x) = COUNTER[] = x
const NAMED = (:a, 1), (:b, 2)
@noinline named(x) = x > 0 ? NAMED[1] : NAMED[2]
host_struct(x) = named(x)[2]
dead(x) = blockDim().x & 0 == 0 ? x : sum([x, x])
unchecked!(y) = (@inbounds y[5] = 1; nothing)
racing!(y) = (shared = StaticSharedArray(Int, 1); shared[1] = threadIdx().x; y[1] = shared[1]; nothing)

function test_refusals()
    @testset "$f" for (f, reason) in (
        (allocating, "allocates"), (printing, ""), (reads_global, "`untyped_global`"), (misspelt, "`undefined_name`"),
        (no_method, "`length(::typeof(sin))`, which has no method"), (catching, "`try`"), (writes_host, "the host's memory"),
        (host_struct, "the host's memory"),
    )
        error = error_of(() -> mapped(:interp, f, [1]))
        @test error isa InvalidKernelError && occursin(reason, error.reason)
        f in (catching, host_struct) || @test error.line == line_of(f)
    end
    error = error_of(() -> mapped(:interp, dynamic, [1]))
    @test occursin("dynamic dispatch for `+(::Any, ::Int64)`", error.reason)
    @test user_frames(error) == ["unstable", "middle", "dynamic"]
    @test mapped(:interp, dead, [1]) == [1]

    y = zeros(Int, 4)
    @test_throws "errors.jl:$(line_of(unchecked!))" @launch unchecked!(y)
    @test_throws "race" @launch threads=2 racing!(y)
    @test_throws "only in a kernel" threadIdx()
    @test_throws "cannot take a `String`" @launch past_the_end!("text")
    k = 1
    k += 1
    @test_throws "assigned again" @launch (y -> y[1] = k)(y)
    @test_throws "plain bits" @launch past_the_end!(Any[1])
    @test_throws "share memory" @launch map_kernel!(y, identity, reshape(y, 2, 2))
    @test_throws "positive integers" @launch threads=0 past_the_end!(y)
    @test_throws WarplineError @launch device=:abacus past_the_end!(y)
end
