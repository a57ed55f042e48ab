# Most of a first launch would go to compiling this package. The library may not be built yet, so only the steps that do
# without it are run here, and the others are named.

function sample!(y)
    y[threadIdx().x] = sin(rand(Float32)) * StaticSharedArray(Float32, 1)[1]
    return
end

if ccall(:jl_generating_output, Cint, ()) == 1
    let build = Build(; device=:interp, world=Base.get_world_counter())
        declaration!(build, specialize(build, Tuple{typeof(entry),Ptr{Tuple{typeof(sample!),KernelArray{Float32,1}}}}), "ptr")
        # The list grows meanwhile.
        for job in build.jobs
            job isa MethodInstance && device_code(build, job)
        end
    end
    for Job in (MethodInstance, Snippet, Raise)
        precompile(define!, (Build, Address, Address, Job))
    end
    precompile(resolve_deferred, (Address, Address, Address))
    precompile(process_linked_module, (Address, Address))
    precompile(emit_raise, (Address, Address, Address, Cstring, Address, Csize_t))
    precompile(open_device, (Symbol,))
    precompile(synchronize, (Device,))
    precompile(run_kernel, (Transfers, Tuple, Vector{UInt32}, Vector{UInt32}, UInt32, Any))
end
