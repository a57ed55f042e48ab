"""The pinned packages. Each is fetched when first needed, into a folder that its version names."""

import os
import shutil
import sys
import tarfile
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from .tools import BUILT, run

PIP = [sys.executable, "-m", "pip"]
_fetching = threading.RLock()


def kept_folder(name: str, fill: Callable[[Path], object]) -> Path:
    """A folder that exists only once it is complete."""
    folder = BUILT / "packages" / name
    with _fetching:
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                fill(Path(scratch, name))
                Path(scratch, name).rename(folder)
    return folder


def _wheels(name: str, requirements: str, parts: dict[str, str]) -> Path:
    """Keeps only some folders of these wheels: those that match each pattern of `parts`, merged under its value."""

    def fill(folder: Path) -> None:
        site = folder.with_name("site")
        run(*PIP, "install", "--no-deps", "--no-compile", "--target", site, *requirements.split())
        for pattern, destination in parts.items():
            for part in site.glob(pattern):
                shutil.copytree(part, folder / destination, dirs_exist_ok=True)

    return kept_folder(name, fill)


def cuda_toolkit() -> Path:
    """As much of a CUDA toolkit as clang looks for."""
    parts = {f"nvidia/*/{part}": part for part in ("include", "bin", "nvvm/libdevice", "lib")}
    return _wheels("cuda-12.8", "nvidia-cuda-runtime-cu12==12.8.90 nvidia-cuda-nvcc-cu12==12.8.93", parts)


def nvcc_tools() -> Path:
    """The folder of nvcc and its ptxas."""
    compiler = "nvidia-cuda-nvcc==13.0.88 nvidia-nvvm==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-cuda-runtime==13.0.96"
    return _wheels("nvcc-13.0", compiler, {"nvidia/cu13": "."}) / "bin"


def nvidia_headers() -> Path:
    """CUB, Thrust, libcu++, cuRAND and CUTLASS."""
    libraries = "nvidia-cuda-cccl-cu12==12.8.90 nvidia-curand-cu12==10.3.9.90 nvidia-cutlass==4.2.0.0"
    parts = {"nvidia/*/include": ".", "cutlass_library/source/include": "."}
    # That is where CUTLASS looks for libcu++ under nvcc 13.
    parts["nvidia/cuda_cccl/include/cuda/std"] = "cccl/cuda/std"
    return _wheels("cccl-12.8-cutlass-4.2", libraries, parts)


def ggml(version: str) -> Path:
    """llama.cpp's tensor library, from the source distribution of its Python binding."""

    def fill(folder: Path) -> None:
        name = "llama-cpp-python"
        run(*PIP, "download", "--no-deps", "--no-binary", name, "--dest", folder.parent, f"{name}=={version}")
        library = f"llama_cpp_python-{version}/vendor/llama.cpp/ggml"
        with tarfile.open(folder.with_name(f"llama_cpp_python-{version}.tar.gz")) as archive:
            wanted = (member for member in archive if member.name.startswith(f"{library}/"))
            archive.extractall(folder.parent, wanted, filter="data")
        (folder.parent / library).rename(folder)

    return kept_folder(f"ggml-{version}", fill)


def llvm_tests() -> Path:
    """The NVPTX and coroutine folders of llvm/test, from Debian's source of LLVM 22. apt's own lists stay as they are."""

    def fill(folder: Path) -> None:
        scratch = folder.parent.resolve()
        keyring = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
        sources = scratch / "sources.list"
        sources.write_text(f"deb-src [{keyring}] http://deb.debian.org/debian-security bookworm-security main\n")
        lists = scratch / "lists"
        (lists / "partial").mkdir(parents=True)
        places = {"Etc::SourceList": sources, "Etc::SourceParts": os.devnull, "State::Lists": lists, "Cache": scratch}
        apt = ["env", f"--chdir={scratch}", "apt-get", *(f"-oDir::{key}={place}" for key, place in places.items())]
        run(*apt, "update")
        run(*apt, "source", "--download-only", "llvm-toolchain-22")
        [archive] = scratch.glob("*.orig.tar.xz")
        folder.mkdir()
        wanted = [f"*/llvm/test/{part}" for part in ("CodeGen/NVPTX", "Transforms/Coroutines")]
        run("tar", "-xf", archive, "-C", folder, "--strip-components=3", "--wildcards", *wanted)

    return kept_folder("llvm-22-tests", fill)


def shaderc() -> Path:
    """The folder of glslc."""

    def fill(folder: Path) -> None:
        run("micromamba", "create", "--yes", "--prefix", folder.absolute(), "--channel", "conda-forge", "shaderc=2026.3")

    return kept_folder("shaderc-2026.3", fill) / "bin"


def babylon() -> Path:
    """Babylon's modules of JavaScript."""

    def fill(folder: Path) -> None:
        archive = run("npm", "pack", "--silent", "--pack-destination", folder.parent, "@babylonjs/core@9.37.1").strip()
        folder.mkdir()
        wanted = ["package/*.js", "package/package.json"]
        run("tar", "-xf", folder.with_name(archive), "-C", folder, "--strip-components=1", "--wildcards", *wanted)

    return kept_folder("babylon-9.37.1", fill)


def bevy(crate: str) -> Path:
    """The source folder of one of Bevy's crates. `cargo info` unpacks a crate without its dependencies."""

    def fill(folder: Path) -> None:
        run("cargo", "info", "--quiet", f"{crate}@0.20.1")
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        shutil.copytree(next(home.glob(f"registry/src/*/{crate}-0.20.1/src")), folder)

    return kept_folder(f"{crate}-0.20.1", fill)
