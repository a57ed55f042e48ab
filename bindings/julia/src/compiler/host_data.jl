# Reading the host's variables from a kernel. Each becomes a global that is externally initialised, so that the compiler
# assumes nothing of its contents, and each launch writes it.

struct FieldOf
    object::Any
    field::Union{Symbol,Int}
end

struct ElementsOf
    array::Array
end

contents(source::GlobalRef) = [getglobal(source.mod, source.name)]
contents(source::FieldOf) = [getfield(source.object, source.field)]
contents(source::ElementsOf) = source.array

"Whether the data still fits its global."
is_current(data::HostData) = !(data.source isa ElementsOf) || length(data.source.array) == data.length

global_name(position::Int) = "host.$position"

function host_data_snippet(build::Build, position::Int)
    data = build.host_data[position]
    size = max(data.length * Base.aligned_sizeof(data.type), 1)
    name = global_name(position)
    return Snippet("return @$name", "link_once global @$name size($size) align(16) read_only externally_initialized = zero")
end

"If the statement reads plain bits from a variable of the host, the call that does so on a device."
function host_read!(build::Build, body::Body, position::Int)
    statement, type = body.code.code[position], type_of(body, SSAValue(position))
    isbitstype(type) && !(type <: Ptr) || return nothing
    function read(source, length, index)
        data = HostData(source, type, length)
        found = @something findfirst(other -> other === data, build.host_data) lastindex(push!(build.host_data, data))
        return Any[read_host_data, Val(found), type, index]
    end

    if statement isa GlobalRef && !is_constant_global(body, statement)
        return read(statement, 1, 1)
    elseif is_call(body, statement, getfield)
        object, field = constant(body, statement.args[2]), constant(body, statement.args[3])
        ismutable(object) && field isa Union{Symbol,Int} && return read(FieldOf(object, field), 1, 1)
    elseif is_call(body, statement, Core.memoryrefget)
        # This is how `array[i]` ends up, after its check of the bounds.
        element = definition(body, statement.args[2])
        is_call(body, element, Core.memoryrefnew) && length(element.args) == 4 || return nothing
        start = definition(body, element.args[2])
        array = is_call(body, start, getfield) ? constant(body, start.args[2]) : nothing
        array isa Array && return read(ElementsOf(array), length(array), element.args[3])
    end
    return nothing
end

is_constant_global(body::Body, name::GlobalRef) = inferred(body, name) isa Core.Const
