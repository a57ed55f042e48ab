# Defining one job: by Julia's code generator, with LLVM's optimiser left out, or by Warpline's builder.

"""
A statement that calls a job by Julia's convention for `signature`.

The code generator declares a callee under its method's name and a counter, which does not say which instance it is. So
the statement invokes an empty stand-in, whose name is the job's key.
"""
function call_job(build::Build, job, signature, result, operands)
    method = ccall(:jl_new_method_uninit, Ref{Method}, (Any,), @__MODULE__)
    method.name, method.sig, method.nargs = Symbol(:job, job_key!(build, job, signature)), signature, length(operands)
    instance = Compiler.specialize_method(method, signature, Core.svec())
    stand_in = CodeInstance(instance, @__MODULE__, result, Any, nothing, nothing, Int32(0), build.world, build.world,
                            UInt32(0), nothing, nothing, Core.svec())
    return Expr(:invoke, stand_in, operands...)
end

const STAND_IN = r"^j_job(\d+)_\d+$"

const LINE_TABLES_ONLY = Cint(2)
const CODEGEN = Base.CodegenParams(;
    prefer_specsig=true, gcstack_arg=false, safepoint_on_entry=false, track_allocations=false, code_coverage=false,
    debug_info_kind=LINE_TABLES_ONLY, debug_info_level=Cint(1),
)

function define!(build::Build, mod::Address, job::Address, instance::MethodInstance)
    body = device_code(build, instance)
    reason = offence_in_control_flow(body)
    isnothing(reason) || return define!(build, mod, job, offence("$reason in `$(instance.def.name)`, which is called"))
    llvm = InteractiveUtils._dump_function_llvm(instance, body.code, false, false, true, false, :none, CODEGEN)
    add!(mod, "$(instance.def.name).ll", llvm)

    all_symbols = symbols(mod)
    own = only(symbol for symbol in all_symbols if symbol.linkage == "external" && startswith(symbol.name, "julia_"))
    @check module_rename(mod::Address, own.name::Cstring, text(job, "name")::Cstring)
    taken = Set([text(job, "name")])
    for (; name, linkage, is_function) in all_symbols
        linkage == "declare" || continue
        stand_in = match(STAND_IN, name)
        if !isnothing(stand_in)
            key = parse(Int, stand_in[1])
            @check module_defer(mod::Address, name::Cstring, string(key)::Cstring)
            # Errors show this name. Further declarations of one job become aliases under their own.
            readable = job_name(build, key)
            in!(readable, taken) || @check module_rename(mod::Address, name::Cstring, readable::Cstring)
        elseif is_function && startswith(name, r"i?jl_|julia\.")
            key = job_key!(build, runtime_function(name), name)
            @check module_defer(mod::Address, name::Cstring, string(key)::Cstring)
        elseif haskey(SINGLETONS, name)
            address = UInt(ccall(:jl_value_ptr, Address, (Any,), SINGLETONS[name]))
            add_wir!(mod, "link_once global @$name read_only = i64 $address")
        end
    end
end

# Their addresses on the host are compared and passed on, but never followed.
const SINGLETONS = Dict("jl_nothing" => nothing, "jl_emptytuple" => ())

"What stands for a function of Julia's runtime that the code generator calls by itself."
function runtime_function(name::String)
    name == "julia.get_pgcstack" && return Snippet("return null")
    # `device_code` has replaced every `throw` of the program, which leaves the check in an integer division.
    type = name == "ijl_throw" ? DivideError :
           startswith(name, "ijl_bounds_error") ? BoundsError :
           name == "ijl_type_error" ? TypeError :
           name == "ijl_undefined_var_error" ? UndefVarError :
           name == "ijl_error" ? ErrorException : nothing
    isnothing(type) || return raise(Thrown(type, ""))
    is_box = name == "julia.gc_alloc_obj" || startswith(name, "ijl_box_")
    return indirect_offence(is_box ? "allocates a box for a value whose type is not inferred" : "needs `$name` of Julia's runtime")
end

function define!(::Build, mod::Address, job::Address, snippet::Snippet)
    isempty(snippet.items) || add_wir!(mod, snippet.items)
    write_inline(mod, job) do builder
        count = length(items(field(job, "params")))
        values = UInt64[@api builder_arg(builder::Address, (i - 1)::Csize_t)::UInt64 for i in 1:count]
        foreach(line -> push!(values, emit!(builder, line, values)), split(snippet.code, "; "))
        startswith(snippet.code, "return") && return
        emit!(builder, isempty(items(field(job, "results"))) ? "return" : "return %$(length(values) - 1)", values)
    end
end

function define!(::Build, mod::Address, job::Address, raise::Raise)
    write_inline(builder -> emit_message!(builder, "raise", replace(raise.message, "%" => "%%")), mod, job)
end

function write_inline(write, mod::Address, job::Address)
    builder = @make :builder module_define(mod::Address, "$(text(job, "header")) inline(always)"::Cstring)
    write(builder)
    @check builder_finish(builder::Address)
    free!(builder)
end

emit_message!(builder, opcode, format) =
    emit!(builder, "$opcode %0", [@api builder_string(builder::Address, format::Cstring)::UInt64])
