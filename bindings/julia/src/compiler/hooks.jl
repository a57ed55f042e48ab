# Compiling a kernel: one small function in the text form, and hooks that supply the rest.

"A kernel for one tuple of argument types, on one device."
mutable struct Kernel
    const program::Owned
    const handle::Owned
    const takes_seed::Bool
    const host_data::Vector{Pair{String,HostData}}
    const dependencies::Vector{CodeInstance}
    "The last world in which it was seen to be valid."
    world::UInt
end

function compile(device::Device, arguments::Type{<:Tuple}, world::UInt)
    build = Build(; device=device.kind, world)
    symbol, declaration = declaration!(build, specialize(build, Tuple{typeof(entry),Ptr{arguments}}), "ptr")
    source = input("Warpline.wir", """
        wir 1
        $declaration
        declare func @prologue()
        kernel @julia_kernel(%arguments: ptr by_value($(argument_bytes(arguments)), $(Base.datatype_alignment(arguments))) read_only) {
          call @prologue()
          call $symbol(%arguments)
          return
        }""")
    program = GC.@preserve build try
        hooks, inputs = hooks_for(build), [source.address]
        GC.@preserve source @make :program load(device.handle::Address, device.compiler::Address, inputs::Ptr{Address}, 1::Csize_t, hooks::Address)
    catch
        isnothing(build.failure) ? rethrow() : throw(build.failure)
    end
    handle = @make :kernel program_kernel(program::Address, "julia_kernel"::Cstring)
    # The kernel state is a parameter before the arguments, if the optimiser left a use of it.
    takes_seed = GC.@preserve handle length(items(@api kernel_params(handle::Address)::Address)) == 2
    globals = @make :record program_globals(program::Address)
    used = GC.@preserve globals Set(text(record, "name") for record in items(globals))
    host_data = [global_name(i) => data for (i, data) in enumerate(build.host_data) if global_name(i) in used]
    return Kernel(program, handle, takes_seed, host_data, build.dependencies, world)
end

argument_bytes(arguments::Type) = max(sizeof(arguments), 1)

"Calls `work(build)`, which may give the text of an error. No exception leaves it."
@inline function hook(work, user::Address)::Address
    build = unsafe_pointer_to_objref(user)::Build
    message = try
        work(build)
    catch error
        build.failure = CapturedException(error, catch_backtrace())
        "a hook failed"
    end
    message isa String || return C_NULL
    return @api error_new(message::Cstring, C_NULL::Address, 0::UInt32, 0::UInt32)::Address
end

resolve_deferred(user::Address, job::Address, mod::Address) = hook(user) do build
    define!(build, mod, job, build.jobs[parse(Int, text(job, "key"))])
    nothing
end

# Only now is it known whether any job draws random numbers.
process_linked_module(user::Address, mod::Address) = hook(user) do build
    declaration, call = "", ""
    if build.draws_numbers
        symbol, declaration = declaration!(build, specialize(build, Tuple{typeof(seed_generator)}), "")
        call = "call $symbol()"
    end
    add_wir!(mod, "$declaration\nfunc @prologue() {\n$call\nreturn\n}")
    nothing
end

emit_raise(user::Address, ::Address, builder::Address, format::Cstring, ::Address, ::Csize_t) = hook(user) do build
    message = unsafe_string(format)
    startswith(message, INVALID) && return replace(message, "%%" => "%")
    if startswith(message, INDIRECT)
        emit_message!(builder, "raise", INVALID * chopprefix(message, INDIRECT))
    else
        emit_message!(builder, "trap", message)
    end
    nothing
end

function hooks_for(build::Build)
    hooks = Owned(:hooks, @api hooks_new(pointer_from_objref(build)::Address)::Address)
    resolve = @cfunction(resolve_deferred, Address, (Address, Address, Address))
    linked = @cfunction(process_linked_module, Address, (Address, Address))
    raised = @cfunction(emit_raise, Address, (Address, Address, Address, Cstring, Address, Csize_t))
    @check hooks_on_resolve_deferred(hooks::Address, resolve::Address)
    @check hooks_on_process_linked_module(hooks::Address, linked::Address)
    @check hooks_on_emit_raise(hooks::Address, raised::Address)
    return hooks
end

const KERNELS = Dict{Tuple{Symbol,DataType},Kernel}()

"The kernel for these argument types, which is compiled if it is new or a method that it uses has been redefined."
function kernel_for(device::Device, arguments::Type{<:Tuple})
    @lock LOCK begin
        world = Base.get_world_counter()
        kernel = get(KERNELS, (device.kind, arguments), nothing)
        if isnothing(kernel) || !is_current(kernel, world)
            kernel = KERNELS[(device.kind, arguments)] = compile(device, arguments, world)
        end
        kernel.world = world
        return kernel
    end
end

function is_current(kernel::Kernel, world::UInt)
    all(is_current ∘ last, kernel.host_data) || return false
    return kernel.world == world || all(instance -> instance.max_world >= world, kernel.dependencies)
end
