"""
Runs Julia functions as GPU kernels on CUDA, Vulkan, WebGPU or a checking interpreter. See [`@launch`](@ref).
"""
module Warpline

# The package edits Julia's typed code, whose form changes with each minor version.
if !(v"1.12" <= VERSION < v"1.13-")
    error("Warpline.jl needs Julia 1.12 (it was tested with 1.12.5), and this is Julia $VERSION")
end

using Core: CodeInfo, CodeInstance, MethodInstance, SSAValue
import InteractiveUtils, Libdl, TOML

const Compiler = Core.Compiler

# On the host, this package spends more time being compiled than running.
Base.Experimental.@optlevel 1

export @launch, DeviceArray, KernelArray, synchronize
export threadIdx, blockIdx, blockDim, gridDim, warpsize, laneid, sync_threads, sync_warp, threadfence
export shfl_sync, shfl_up_sync, shfl_down_sync, shfl_xor_sync, vote_all_sync, vote_any_sync, vote_ballot_sync, FULL_MASK
export StaticSharedArray, DynamicSharedArray
export KernelException, InvalidKernelError, WarplineError
public @atomic, atomic_add!, atomic_sub!, atomic_and!, atomic_or!, atomic_xor!, atomic_min!, atomic_max!
public atomic_xchg!, atomic_cas!, generator_state, launch

include("library.jl")
include("api.jl")
include("errors.jl")
include("device.jl")

include("kernel/instructions.jl")
include("kernel/arrays.jl")
include("kernel/atomics.jl")
include("kernel/random.jl")
include("kernel/entry.jl")

# These look at the values and types of users' code, and a copy for each would only cost time.
@nospecialize
include("compiler/jobs.jl")
include("compiler/exceptions.jl")
include("compiler/host_data.jl")
include("compiler/statements.jl")
include("compiler/codegen.jl")
include("compiler/hooks.jl")
@specialize

include("arguments.jl")
include("launch.jl")
include("precompile.jl")

end
