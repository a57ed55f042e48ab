# The deferred jobs of one kernel. Each is a Julia method or a few of Warpline's own instructions.

"A function in Warpline's text form, as `instructions` takes it. `items` are the globals that it needs."
struct Snippet
    code::String
    items::String
end

Snippet(code) = Snippet(code, "")

"A function that only raises, with this message."
struct Raise
    message::String
end

"Data of the host that a kernel reads, and that each launch copies to a global."
struct HostData
    source::Any
    type::DataType
    length::Int
end

"The state of one kernel's compilation."
@kwdef mutable struct Build
    const device::Symbol
    const world::UInt
    const interpreter::Compiler.NativeInterpreter = Compiler.NativeInterpreter(world)
    "A job's key is its position."
    const jobs::Vector{Union{MethodInstance,Snippet,Raise}} = []
    const keys::IdDict{Any,Int} = IdDict{Any,Int}()
    const typed_code::IdDict{MethodInstance,CodeInfo} = IdDict{MethodInstance,CodeInfo}()
    "Julia ends the validity of one of these when a method that the kernel depends on is redefined."
    const dependencies::Vector{CodeInstance} = []
    const host_data::Vector{HostData} = []
    shared_arrays::Int = 0
    draws_numbers::Bool = false
    "An exception of a hook, which cannot pass through the library."
    failure::Union{Nothing,CapturedException} = nothing
end

"The key of a job. One snippet can serve several signatures, and is a job for each."
job_key!(build::Build, job, signature) = get!(() -> length(push!(build.jobs, job)), build.keys, (job, signature))

function job_name(build::Build, key::Int)
    job = build.jobs[key]
    return "$(job isa MethodInstance ? job.def.name : "instructions") $key"
end

"Declares a job that returns nothing, in the text form. Gives the symbol and the declaration."
function declaration!(build::Build, instance::MethodInstance, params)
    key = job_key!(build, instance, instance.specTypes)
    symbol = "@\"$(job_name(build, key))\""
    return symbol, "declare func $symbol($params) deferred(\"$key\")"
end

"The method's optimised and typed code. Callers must not change it."
function typed_code(build::Build, instance::MethodInstance)
    return get!(build.typed_code, instance) do
        inferred = Compiler.typeinf_ext(build.interpreter, instance, Compiler.SOURCE_MODE_NOT_REQUIRED)
        code = Compiler.typeinf_code(build.interpreter, instance, true)
        (isnothing(inferred) || isnothing(code)) && throw(WarplineError("Julia could not infer $instance"))
        push!(build.dependencies, inferred)
        code
    end
end

# Julia shares one instance among some argument types, such as all functions that are only passed on, and then
# dispatches at run time. A device needs one for the exact types.
function specialize(method::Method, signature::Type)
    exact, parameters = ccall(:jl_type_intersection_with_env, Any, (Any, Any), signature, method.sig)::Core.SimpleVector
    return Compiler.specialize_method(method, exact, parameters)
end

specialize(build::Build, signature::Type) = specialize(Base._which(signature; build.world).method, signature)

"A `raise` that is an error at compile time, unless the optimiser finds it dead."
offence(reason::String) = Raise(INVALID * reason)

const INDIRECT = "perhaps caused by another offence: "

"An offence that is often only the effect of another. Its hook raises it again, so it is reported after all others."
indirect_offence(reason::String) = Raise(INDIRECT * reason)

raise(thrown::Thrown) = Raise(trap_message(thrown))
