"""CUDA C++ as clang compiles it: ggml's kernels, and the drivers of NVIDIA's libraries in corpus/cuda."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import packages
from .program import Program
from .tools import BUILT, SOURCES, Word, make

CLANG = "clang++-22"
DRIVERS = SOURCES / "cuda"
HEADERS = sorted((DRIVERS / "include").iterdir())
GGML_VERSION = "0.3.16"
GGML_FILES = """acc add-id argmax argsort binbcast concat conv2d-dw conv-transpose-1d convert count-equal cpy
    cross-entropy-loss getrows gla im2col norm opt-step-adamw pool2d quantize rope set-rows softmax ssm-conv sumrows
    unary upscale wkv template-instances/mmq-instance-q4_0 template-instances/fattn-vec-f16-instance-hs128-q4_0-q4_0
    template-instances/fattn-mma-f16-instance-ncols1_16-ncols2_1"""
FORMS = {"raw": ["-Xclang", "-disable-llvm-passes"], "O2": []}

SAMPLE = {"argsort.raw", "count-equal.O2", "norm.raw", "atomics.raw", "cub_block.raw", "cub_scan.O2", "curand.raw"}
ARCHITECTURES = {"cg_cluster": "sm_90a", "cutlass_hopper": "sm_90a"}


def architecture(source: Path) -> str:
    return ARCHITECTURES.get(source.stem, "sm_80")


def language_flags() -> list[Word]:
    """What clang and nvcc both get, so that they compile the same code under the same names."""
    ggml = packages.ggml(GGML_VERSION)
    folders = [DRIVERS / "include", packages.nvidia_headers(), ggml / "include", ggml / "src"]
    macros = ["NDEBUG", "CUB_DISABLE_NAMESPACE_MAGIC", "CUB_IGNORE_NAMESPACE_MAGIC_ERROR"]
    macros += ["THRUST_DISABLE_ABI_NAMESPACE", "THRUST_IGNORE_ABI_NAMESPACE_ERROR"]
    return ["-std=c++17", "-w", *(f"-I{folder}" for folder in folders), *(f"-D{macro}" for macro in macros)]


def clang(source: Path) -> list[Word]:
    toolkit = [f"--cuda-path={packages.cuda_toolkit()}", f"--cuda-gpu-arch={architecture(source)}"]
    return [CLANG, *toolkit, *language_flags(), "-x", "cuda", source]


def llvm_ir(source: Path, form: str) -> Path:
    command = [*clang(source), "--cuda-device-only", "-O2", *FORMS[form], "-S", "-emit-llvm"]
    return make(BUILT / "cuda" / f"{source.stem}.{form}.{architecture(source)}.ll", command, [source, *HEADERS])


def programs() -> Iterator[Program]:
    ggml = packages.ggml(GGML_VERSION) / "src/ggml-cuda"
    for source in [*sorted(DRIVERS.glob("*.cu")), *(ggml / f"{name}.cu" for name in GGML_FILES.split())]:
        for form in FORMS:
            name = f"{source.stem}.{form}"
            build = partial(lambda source, form: [llvm_ir(source, form)], source, form)
            yield Program(f"cuda/{name}", build, architecture(source), name in SAMPLE)
