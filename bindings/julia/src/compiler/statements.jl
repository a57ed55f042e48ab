# Making a method's typed code fit for a device. Each call becomes a call of a deferred job. So does each statement that
# needs Julia's runtime: its job raises an exception, or does the same with the device's means, or is an offence.

"The code from which Julia's code generator makes the job `instance`."
function device_code(build::Build, instance::MethodInstance)
    body = Body(build, instance)
    statements, types = body.code.code, body.code.ssavaluetypes
    uses = zeros(Int, length(statements))
    foreach(statement -> foreach(id -> uses[id] += 1, used_values(statement)), statements)

    # Objects that only a replaced statement needed go with it: an exception, its text, the task.
    function release(ids)
        for id in ids
            uses[id] -= 1
            (uses[id] > 0 || isbitstype(types[id]) || types[id] === Union{}) && continue
            operands = used_values(statements[id])
            statements[id], types[id] = nothing, Nothing
            release(operands)
        end
    end

    # Going backwards drops them before they are taken for offences.
    for position in reverse(eachindex(statements))
        old = statements[position]
        new, is_offence = replacement(build, body, position)
        new === old && continue
        statements[position] = new
        foreach(id -> uses[id] += 1, used_values(new))
        # The first offence says the most, so the statements before one stay.
        is_offence || release(used_values(old))
    end
    unbox_returned_constants!(body)
    return body
end

function used_values(statement)
    ids = Int[]
    Compiler.foreachssa(value -> push!(ids, value.id), statement)
    return ids
end

function replacement(build::Build, body::Body, position::Int)
    statement, types = body.code.code[position], body.code.ssavaluetypes
    statement isa Union{Expr,GlobalRef} || return statement, false
    function leave(raise::Raise)
        types[position] = Union{}
        return call_job(build, raise, Tuple{Nothing}, Union{}, Any[nothing])
    end

    thrown = always_thrown(build, body, position)
    isnothing(thrown) || return leave(raise(thrown)), false
    Meta.isexpr(statement, (:gc_preserve_begin, :gc_preserve_end)) && return nothing, false
    # Base's math needs an exact `fma`, and has its own for a device that may round twice.
    is_call(body, statement, Core.Intrinsics.have_fma) && return build.device in (:cuda, :interp), false

    operands = @something generator_access(build, body, statement) host_read!(build, body, position) Some(nothing)
    if !isnothing(operands)
        return call_method(build, specialize(build, signature_of(body, operands)), operands), false
    end
    snippet = snippet_for(build, body, statement)
    if !isnothing(snippet)
        operands = call_operands(statement)
        return call_job(build, snippet, signature_of(body, operands), types[position], operands), false
    end
    reason = offence_in(build, body, position)
    isnothing(reason) || return leave(offence(reason)), true
    Meta.isexpr(statement, :invoke) && return call_method(build, callee(body, statement), call_operands(statement)), false
    return statement, false
end

call_method(build::Build, instance::MethodInstance, operands) =
    call_job(build, instance, instance.specTypes, typed_code(build, instance).rettype, operands)

"If the statement reads or writes the task's random-number generator, the call that does so on a device."
function generator_access(build::Build, body::Body, statement)
    is_write = is_call(body, statement, setfield!)
    (is_write || is_call(body, statement, getfield)) && type_of(body, statement.args[2]) === Task || return nothing
    word = findfirst(==(constant(body, statement.args[3])), GENERATOR_FIELDS)
    isnothing(word) && return nothing
    build.draws_numbers = true
    return is_write ? Any[write_generator, word, statement.args[4]] : Any[read_generator, word]
end

"The instructions for a call of one of the functions that exist only in kernels."
function snippet_for(build::Build, body::Body, statement)
    operands = Any[constant(body, operand) for operand in call_operands(statement)]
    f = get(operands, 1, nothing)
    if f === instructions
        return Snippet(string(only(typeof(operands[2]).parameters)))
    elseif f === shared_memory && operands[2] isa Int && operands[2] >= 0
        name = "@shared.$(build.shared_arrays += 1)"
        return Snippet("return $name", "link_once global $name shared size($(max(operands[2], 1))) align($(operands[3]))")
    elseif f === dynamic_shared_memory
        return Snippet("return @shared", "declare global @shared shared align(16)")
    elseif f === generator_address
        return Snippet("return @generator", "link_once global @generator private size(32) = zero")
    elseif f === launch_seed
        return Snippet("kernel_state; %seed: i64 = load %0", "kernel_state size(8) align(8)")
    elseif f === host_data_address
        return host_data_snippet(build, operands[2])
    end
    return nothing
end

const HOST_MEMORY_BUILTINS = (
    Core.memoryrefget, Core.memoryrefset!, Core.memoryrefnew, Core.memoryrefoffset, Core.memoryref_isassigned,
)
const OBJECT_BUILTINS = (getfield, setfield!, swapfield!, modifyfield!, replacefield!, isdefined, Core.sizeof)

"Why the statement cannot run on a device, as the end of a sentence about the kernel, or `nothing` if it can."
function offence_in(build::Build, body::Body, position::Int)
    statement, type = body.code.code[position], type_of(body, SSAValue(position))
    if statement isa GlobalRef
        is_constant_global(body, statement) && return nothing
        isdefinedglobal(statement.mod, statement.name) || return "uses the undefined name `$(statement.name)`"
        return "reads the global `$(statement.name)`, which is neither `const` nor declared with a plain-bits type"
    elseif Meta.isexpr(statement, (:new, :splatnew))
        return ismutabletype(type) ? "allocates a `$type`" : host_struct_among(body, statement.args)
    elseif Meta.isexpr(statement, :foreigncall)
        name = statement.args[1] isa Expr ? statement.args[1] : constant(body, statement.args[1])
        is_native = statement.args[5] == QuoteNode(:llvmcall) || name in (:memcpy, :memmove, :memset)
        return is_native ? nothing : "calls the host's C function `$(something(name, "at a pointer"))`"
    end

    operands = call_operands(statement)
    isempty(operands) && return nothing
    f = constant(body, operands[1])
    f === shared_memory && return "makes a `StaticSharedArray` whose size is not a constant of zero or more"
    f === Core.memorynew && return "allocates a `$type`"
    f === setglobal! && return "assigns to a global"
    f === Core.throw_methoderror && return "calls `$(show_call(body, operands[2:end]))`, which has no method"
    if any(builtin -> builtin === f, HOST_MEMORY_BUILTINS) ||
       any(builtin -> builtin === f, OBJECT_BUILTINS) && ismutabletype(type_of(body, operands[2]))
        return "uses a `$(type_of(body, operands[2]))` in the host's memory"
    end
    reason = host_struct_among(body, operands)
    isnothing(reason) || return reason
    f isa Core.Builtin && return nothing
    if Meta.isexpr(statement, :invoke)
        any(parameter -> parameter isa TypeVar, callee(body, statement).sparam_vals) || return nothing
    elseif isnothing(Base._which(signature_of(body, operands); build.world, raise=false)) && type === Union{}
        return "calls `$(show_call(body, operands))`, which has no method"
    end
    return "needs dynamic dispatch for `$(show_call(body, operands))`"
end

# Julia reads the fields of a constant through its address on the host, unless they are all plain bits.
function host_struct_among(body::Body, operands)
    for operand in operands
        value = constant(body, operand)
        isbits(value) || ismutable(value) || value isa Type || return "uses a `$(typeof(value))` in the host's memory"
    end
    return nothing
end

"An offence in a statement that no call can stand in for, or `nothing`."
function offence_in_control_flow(body::Body)
    operands = Any[]
    for statement in body.code.code
        statement isa Core.EnterNode && return "uses `try`"
        statement isa Union{Core.PhiNode,Core.ReturnNode} && foreach(use -> push!(operands, use[]), Compiler.userefs(statement))
    end
    return host_struct_among(body, operands)
end

function show_call(body::Body, operands)
    f = something(constant(body, operands[1]), "(::$(type_of(body, operands[1])))")
    return "$f($(join(("::$(type_of(body, operand))" for operand in operands[2:end]), ", ")))"
end

# Where the result is a union, Julia returns a constant as the address of its box on the host. A phi node hides from the
# code generator that it is one.
function unbox_returned_constants!(body::Body)
    (; code, ssavaluetypes, ssaflags, rettype) = body.code
    rettype isa Union || return
    for position in 1:length(code)
        exit = code[position]
        exit isa Core.ReturnNode && isdefined(exit, :val) || continue
        value = constant(body, exit.val)
        isbits(value) && sizeof(value) > 0 || continue
        code[position] = Core.GotoNode(length(code) + 1)
        push!(code, Core.PhiNode(Int32[position], Any[exit.val]), Core.ReturnNode(SSAValue(length(code) + 1)))
        push!(ssavaluetypes, typeof(value), Any)
        push!(ssaflags, 0, 0)
    end
end
