# The library's diagnostics, as Julia's exceptions.

"One call on the way to an error."
struct Frame
    func::String
    file::String
    line::Int
end

"""
A kernel threw an exception.

`type` is the exception's type, and `message` its text if that is a constant. `file` and `line` are the innermost place
outside Julia's own libraries, and `stack` has the calls, innermost first. `thread` and `block` count from 1.
"""
struct KernelException <: Exception
    type::Type
    message::String
    file::String
    line::Int
    stack::Vector{Frame}
    thread::NTuple{3,Int}
    block::NTuple{3,Int}
end

"""
A kernel does something that no device can, such as dynamic dispatch or allocation.

`reason` says what. `file`, `line` and `stack` are as in a [`KernelException`](@ref).
"""
struct InvalidKernelError <: Exception
    reason::String
    file::String
    line::Int
    stack::Vector{Frame}
end

"Any other error of the compiler or of a device, such as a data race that the interpreter found."
struct WarplineError <: Exception
    text::String
end

"What one `throw` throws. A trap names it by its position in `THROWN`."
struct Thrown
    type::Type
    message::String
end

const THROWN = Thrown[]

# Guards that table, the devices and the compiled kernels.
const LOCK = ReentrantLock()

function trap_message(thrown::Thrown)
    position = @something findfirst(==(thrown), THROWN) length(push!(THROWN, thrown))
    return "Julia exception $position"
end

const INVALID = "invalid Julia kernel: "

function translate(whole_text, diagnostic)
    message, notes = text(diagnostic, "message"), items(field(diagnostic, "notes"))
    if startswith(message, INVALID)
        return InvalidKernelError(chopprefix(message, INVALID), source_of(notes)...)
    end
    exception = match(r"Julia exception (\d+)$", message)
    isnothing(exception) && return WarplineError(whole_text)
    thrown = @lock LOCK THROWN[parse(Int, exception[1])]
    return KernelException(thrown.type, thrown.message, source_of(notes)..., thread_of(whole_text)...)
end

function source_of(notes)
    stack = Frame[]
    for note in notes
        # Julia ends the name of an inlined function with `;`, and `job_name` adds a number.
        caller = match(r"` is called from `(.*?)(;| \d+)?`$", text(note, "message"))
        place = field(note, "place")
        file = text(place, "file")
        if !isnothing(caller) && !isempty(file) && !(file in (ENTRY_FILE, "Warpline.wir"))
            push!(stack, Frame(caller[1], file, number(place, "line")))
        end
    end
    isempty(stack) && return "", 0, stack
    frame = stack[something(findfirst(!is_in_library, stack), end)]
    return frame.file, frame.line, stack
end

function is_in_library(frame::Frame)
    base = joinpath(Sys.BINDIR, Base.DATAROOTDIR, "julia", "base")
    in_base = !isabspath(frame.file) && isfile(joinpath(base, frame.file))
    return in_base || startswith(frame.file, Sys.BUILD_STDLIB_PATH) || startswith(frame.file, joinpath(@__DIR__, ""))
end

function thread_of(whole_text)
    found = match(r"in thread \((\d+), (\d+), (\d+)\) of workgroup \((\d+), (\d+), (\d+)\)", whole_text)
    index(i) = isnothing(found) ? 0 : parse(Int, found[i]) + 1
    return map(index, (1, 2, 3)), map(index, (4, 5, 6))
end

function Base.showerror(io::IO, error::KernelException)
    print(io, "KernelException: ", error.type, isempty(error.message) ? "" : "($(repr(error.message)))")
    print(io, " at ", error.file, ":", error.line, ", in thread ", error.thread, " of block ", error.block)
    show_stack(io, error.stack)
end

function Base.showerror(io::IO, error::InvalidKernelError)
    print(io, "InvalidKernelError: the kernel ", error.reason, " at ", error.file, ":", error.line)
    show_stack(io, error.stack)
end

Base.showerror(io::IO, error::WarplineError) = print(io, "WarplineError: ", error.text)

function show_stack(io, stack)
    for (i, frame) in enumerate(stack)
        print(io, "\n [", i, "] ", frame.func, " @ ", Base.fixup_stdlib_path(frame.file), ":", frame.line)
    end
end
