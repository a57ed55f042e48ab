# What a `throw` throws. A device makes no exception object, so its type and its text are found in the typed code.

"A method's typed code, with the types of its operands."
struct Body
    code::CodeInfo
    static_parameters::Vector{Compiler.VarState}
end

Body(build::Build, instance::MethodInstance) =
    Body(copy(typed_code(build, instance)), Compiler.sptypes_from_meth_instance(instance))

inferred(body::Body, operand) = Compiler.argextype(operand, body.code, body.static_parameters)
type_of(body::Body, operand) = Compiler.widenconst(inferred(body, operand))
signature_of(body::Body, operands) = Tuple{Any[type_of(body, operand) for operand in operands]...}
definition(body::Body, operand) = operand isa SSAValue ? body.code.code[operand.id] : nothing

"The operand's value if it is a constant, and otherwise `nothing`."
function constant(body::Body, operand)
    source = definition(body, operand)
    type = inferred(body, source isa GlobalRef ? source : operand)
    return type isa Core.Const ? type.val : Compiler.singleton_type(type)
end

"The function and the arguments of a call, or nothing for any other statement."
function call_operands(statement)
    Meta.isexpr(statement, :invoke) && return statement.args[2:end]
    return Meta.isexpr(statement, :call) ? statement.args : Any[]
end

is_call(body::Body, statement, f) =
    Meta.isexpr(statement, (:call, :invoke)) && constant(body, first(call_operands(statement))) === f

function callee(body::Body, invoke::Expr)
    target = invoke.args[1]
    instance = target isa CodeInstance ? Compiler.get_ci_mi(target) : target
    return specialize(instance.def, signature_of(body, call_operands(invoke)))
end

# Helpers such as `throw_boundserror` are at most this deep. The bound also ends recursion.
const MAX_THROW_DEPTH = 4

"What the statement at `position` always throws, or `nothing` if it may return or throw something else."
function always_thrown(build::Build, body::Body, position::Int, depth::Int=0)
    statement = body.code.code[position]
    if is_call(body, statement, throw)
        exception = statement.args[2]
        value, maker = constant(body, exception), definition(body, exception)
        parts = maker isa Expr ? maker.args : Any[getfield(value, i) for i in 1:nfields(value) if isdefined(value, i)]
        return Thrown(type_of(body, exception), constant_text(body, parts))
    end
    never_returns(body, position) && Meta.isexpr(statement, :invoke) && depth < MAX_THROW_DEPTH || return nothing
    inner = Body(build, callee(body, statement))
    ends = unique(always_thrown(build, inner, i, depth + 1) for i in eachindex(inner.code.code) if never_returns(inner, i))
    (isempty(ends) || any(isnothing, ends) || !allequal(thrown.type for thrown in ends)) && return nothing
    message = length(ends) == 1 ? ends[1].message : ""
    return Thrown(ends[1].type, isempty(message) ? constant_text(body, call_operands(statement)[2:end], only=true) : message)
end

never_returns(body::Body, position::Int) =
    Meta.isexpr(body.code.code[position], (:call, :invoke)) && body.code.ssavaluetypes[position] === Union{}

"The last operand if it is a constant string. With `only` it must be the only one, since others would be joined to it."
function constant_text(body::Body, operands; only::Bool=false)
    (isempty(operands) || only && length(operands) > 1) && return ""
    value = last(operands) isa Expr ? nothing : constant(body, last(operands))
    return value isa String ? value : ""
end
