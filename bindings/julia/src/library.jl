# Finding the C library, or building it.

const PACKAGE = dirname(@__DIR__)

const library = OncePerProcess{Ptr{Cvoid}}() do
    path = find_library()
    handle = Libdl.dlopen(path)
    version = VersionNumber(unsafe_string(ccall(Libdl.dlsym(handle, :warpline_version), Cstring, ())))
    expected = pkgversion(@__MODULE__)
    version == expected || error("$path is version $version of Warpline, and this package needs $expected")
    handle
end

function find_library()
    haskey(ENV, "WARPLINE_LIBRARY") && return ENV["WARPLINE_LIBRARY"]
    bundled = joinpath(PACKAGE, "lib", "libwarpline.$(Libdl.dlext)")
    isfile(bundled) && return bundled
    source = isnothing(Sys.which("cargo")) ? nothing : find_source()
    isnothing(source) || return build_library(source)
    installed = Libdl.find_library("libwarpline")
    isempty(installed) || return installed
    error("Warpline's C library was not found. Install Rust and add this package from its repository, so that it " *
          "can build the library, or set WARPLINE_LIBRARY to the library's path.")
end

function find_source()
    checkout = dirname(dirname(PACKAGE))
    isfile(joinpath(checkout, "bindings", "c", "Cargo.toml")) && return checkout
    for project in Base.load_path()
        manifest = isfile(project) ? Base.project_file_manifest_path(project) : nothing
        isnothing(manifest) && continue
        for entry in get(get(TOML.parsefile(manifest), "deps", Dict()), "Warpline", ())
            haskey(entry, "repo-url") && return fetch_source(entry, dirname(manifest))
        end
    end
    return nothing
end

# Pkg installs only this package's folder, so the rest comes from the repository that the manifest names: from its
# latest commit whose folder is the installed one.
function fetch_source(entry, environment)
    url, tree = entry["repo-url"], entry["git-tree-sha1"]
    source = joinpath(first(DEPOT_PATH), "scratchspaces", entry["uuid"], tree)
    isdir(source) && return source
    mktempdir(mkpath(dirname(source))) do staging
        clone = joinpath(staging, "clone")
        run(Cmd(`git clone --quiet --mirror -- $url $clone/.git`; dir=environment))
        git(arguments...) = readchomp(ignorestatus(`git -C $clone -c core.bare=false $arguments`))
        commits = split(git("rev-list", "--end-of-options", entry["repo-rev"], "--"))
        found = findfirst(commit -> git("rev-parse", "--verify", "--quiet", "$commit:bindings/julia") == tree, commits)
        isnothing(found) && error("$url no longer has the installed version of Warpline.jl; update the package")
        run(`git --git-dir $clone/.git --work-tree $clone checkout --quiet --detach $(commits[found])`)
        # Another process may have been faster.
        isdir(source) || mv(clone, source)
    end
    return source
end

function build_library(source)
    target = abspath(get(ENV, "CARGO_TARGET_DIR", joinpath(source, "target")))
    path = joinpath(target, "release", "$(Sys.iswindows() ? "" : "lib")warpline_c.$(Libdl.dlext)")
    isfile(path) || @info "Building Warpline's library, which takes a few minutes the first time" source
    run(Cmd(`cargo build --quiet --release --locked --package warpline-c --target-dir $target`; dir=source))
    return path
end
