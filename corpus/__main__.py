"""Tests and times Warpline on other projects' GPU code. Run it from the repository's root."""

import argparse
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from . import (
    check,
    cuda_programs,
    graphics,
    llvm_tests,
    numba_tests,
    packages,
    vulkan_check,
    vulkan_programs,
    workloads,
)
from .program import Program
from .tools import Failure, in_parallel

Corpus = Callable[[], Iterable[Program]]
CORPORA: list[Corpus] = [cuda_programs.programs, vulkan_programs.programs]
DEVICES = ["cuda", "vulkan", "addresses", "webgpu", "dawn"]


def chosen_programs(options: argparse.Namespace, corpora: list[Corpus] = CORPORA) -> list[Program]:
    matching = (program for corpus in corpora for program in corpus() if re.search(options.only, program.name))
    programs = [program for program in matching if program.in_sample or not options.sample]
    if not programs:
        raise Failure(f"no program matches `{options.only}`")
    return programs


def build(options: argparse.Namespace) -> bool:
    """Make the programs, and print their paths."""
    for files in in_parallel(lambda program: program.build(), chosen_programs(options)):
        print(*files)
    return True


def test(options: argparse.Namespace) -> bool:
    """Compile the programs to PTX, assemble that, and interpret the kernels whose results are known."""
    return check.check(chosen_programs(options), options.warpline)


def llvm(options: argparse.Namespace) -> bool:
    """Compile and assemble LLVM's own NVPTX and coroutine tests, and give the cause of each failure."""
    return llvm_tests.check(options.warpline, options.only)


def numba(options: argparse.Namespace) -> bool:
    """Run numba-cuda's own tests with Warpline as its compiler, and give the cause of each failure."""
    return numba_tests.check(options.python, options.library, options.device, options.only, options.jobs)


def compare(options: argparse.Namespace) -> bool:
    """Run the workloads on an NVIDIA GPU beside nvcc's and LLVM's builds, compare their buffers, and time them."""
    if options.phase != "run":
        workloads.build(options.bundle, options.warpline, options.ir, options.only)
    if options.phase == "build":
        return True
    from . import gpu  # Only this phase needs CuPy.

    ptxas = "ptxas" if options.phase == "run" else str(packages.nvcc_tools() / "ptxas")
    return gpu.compare(options.bundle, ptxas, options.only, options.held_out)


def portable(options: argparse.Namespace) -> bool:
    """Run the workloads on Warpline's devices and in Dawn, and compare their buffers and times with CUDA's."""
    if options.phase != "run":
        workloads.build(options.bundle, options.warpline, "raw", options.only)
    if options.phase == "build":
        return True
    from . import devices  # Only this phase needs the Python package.

    return devices.compare(options.bundle, options.only, options.on, options.small)


def shaders(options: argparse.Namespace) -> bool:
    """Run ggml's Vulkan shaders and Warpline's builds of them, and compare their buffers."""
    bundle = options.bundle / "vulkan"
    if options.phase == "run":
        originals = [path for path in sorted(bundle.glob("*.spv")) if re.search(options.only, f"vulkan/{path.stem}")]
    else:
        programs = filter(vulkan_check.has_launch, chosen_programs(options, [vulkan_programs.programs]))
        originals = vulkan_check.record(list(programs), bundle)
    if options.phase == "build":
        return True
    return vulkan_check.check(originals, options.warpline, options.on, options.lanes, options.specialize)


def engines(options: argparse.Namespace) -> bool:
    """Compile Bevy's and Babylon's shaders to WGSL and SPIR-V, and have Dawn and spirv-val check them."""
    return graphics.check(options.warpline, options.only, options.sample)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/corpus", description=__doc__)
    commands = parser.add_subparsers(required=True)
    for action in (build, test, llvm, compare, portable, shaders, engines):
        command = commands.add_parser(action.__name__, help=action.__doc__, description=action.__doc__)
        command.set_defaults(action=action)
        add = command.add_argument
        add("--only", default="", metavar="REGEX", help="take only the names that match")
        if action is not build:
            add("--warpline", type=Path, default=Path("target/release/warpline"), help="the compiler (%(default)s)")
        if action in (build, test, shaders, engines):
            add("--sample", action="store_true", help="take only the few programs that CI takes")
        if action not in (compare, portable, shaders):
            continue
        add("--phase", choices=["build", "run"], help="only make the bundle, or only run it")
        add("--bundle", type=Path, default=Path("target/workloads"), help="what the phases share (%(default)s)")
        if action is shaders:
            add("--on", default="host", metavar="DEVICE", help="a device of `warpline run`, in place of the same host")
            add("--lanes", type=int, default=32, help="that device's subgroup size (%(default)s)")
            add("--specialize", action="store_true", help="fix the constants when compiling for that device")
            continue
        if action is portable:
            add("--on", nargs="+", choices=DEVICES, default=DEVICES[:3], help="where (%(default)s)")
            add("--small", action="store_true", help="take the small sizes, which need no GPU once CUDA has run them")
            continue
        add("--ir", choices=cuda_programs.FORMS, default="raw", help="which of clang's IR Warpline gets (%(default)s)")
        add("--held-out", action="store_true", help="also show the times of the workloads that are held out")
    command = commands.add_parser("numba", help=numba.__doc__, description=numba.__doc__)
    command.set_defaults(action=numba)
    add = command.add_argument
    add("--device", choices=["interp", "vulkan", "webgpu", "cuda"], default="interp", help="(%(default)s)")
    add("--only", default="", metavar="EXPRESSION", help="take only the tests that pytest's -k matches")
    add("--jobs", default="auto", help="how many processes run tests (one for each core)")
    add("--python", type=Path, default=Path(".tools/numba/bin/python"), help="has numba-cuda (%(default)s)")
    add("--library", type=Path, default=Path("target/release/libwarpline_python.so"), help="Warpline (%(default)s)")
    return parser.parse_args()


if __name__ == "__main__":
    arguments = parse_arguments()
    try:
        sys.exit(0 if arguments.action(arguments) else 1)
    except Failure as failure:
        sys.exit(f"error: {failure}")
