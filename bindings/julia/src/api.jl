# The C API's conventions: errors, ownership and records.

const Address = Ptr{Cvoid}

"`@api name(argument::Type, ...)::Result` calls the library's `warpline_name`."
macro api(typed_call)
    call, result = typed_call.args
    pointer = Expr(:$, :($(Libdl.dlsym)($library(), $(QuoteNode(Symbol(:warpline_, call.args[1]))))))
    return esc(:(@ccall $(Expr(:call, pointer, call.args[2:end]...))::$result))
end

"Calls a function that can fail, and throws its error."
macro check(call)
    return esc(:(check(@api $call::Address)))
end

"Calls a function whose last parameter is `out`, and gives the object of the C type `Warpline<kind>` that comes."
macro make(kind, call)
    out = gensym(:out)
    with_out = Expr(:call, call.args..., :($out::Ptr{Address}))
    return esc(:(let $out = Ref{Address}(); @check $with_out; Owned($kind, $out[]) end))
end

"An object of the library, which is freed with its wrapper."
mutable struct Owned
    address::Address
    const free::Address

    Owned(kind::Symbol, address::Address) = finalizer(free!, new(address, Libdl.dlsym(library(), "warpline_$(kind)_free")))
end

Base.unsafe_convert(::Type{Address}, object::Owned) = object.address

function free!(object::Owned)
    ccall(object.free, Cvoid, (Address,), object.address)
    object.address = C_NULL
    return nothing
end

function check(error::Address)
    error == C_NULL && return nothing
    try
        throw(translate(unsafe_string(@api error_text(error::Address)::Cstring),
                        first(items(@api error_diagnostics(error::Address)::Address))))
    finally
        @api error_free(error::Address)::Cvoid
    end
end

field(record, name) = @api record_field(record::Address, name::Cstring)::Address
number(record, name) = Int(@api record_number(field(record, name)::Address, 0.0::Cdouble)::Cdouble)

function text(record, name)
    characters = @api record_string(field(record, name)::Address)::Cstring
    return characters == C_NULL ? "" : unsafe_string(characters)
end

function items(record)
    count = @api record_count(record::Address)::Csize_t
    return [@api record_item(record::Address, (i - 1)::Csize_t)::Address for i in 1:count]
end

input(name, code::String) = @make :input input_from_bytes(name::Cstring, code::Ptr{UInt8}, sizeof(code)::Csize_t)

"Links code into a module. The extension of `name` gives its language."
function add!(mod, name, code)
    source = input(name, code)
    @check module_add(mod::Address, source::Address)
    free!(source)
end

add_wir!(mod, code) = add!(mod, "Warpline.wir", "wir 1\n$code")

function symbols(mod)
    list = @make :record module_symbols(mod::Address)
    return GC.@preserve list map(items(list)) do symbol
        (name=text(symbol, "name"), linkage=text(symbol, "linkage"), is_function=number(symbol, "is_function") == 1)
    end
end

function emit!(builder, instruction, operands::Vector{UInt64})
    return @api builder_emit(builder::Address, instruction::Cstring, operands::Ptr{UInt64}, length(operands)::Csize_t)::UInt64
end
