"""Vulkan SPIR-V as glslc compiles it: a sample of the variants of each of ggml's shaders, with ggml's own flags."""

import json
import subprocess
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import packages
from .program import Program
from .tools import BUILT, make, run

GGML_VERSION = "0.3.36"
FEATURES = ["COOPMAT", "INTEGER_DOT", "BFLOAT16"]
SAMPLE = {"dequant_iq2_s", "matmul_q5_1_q8_1_fp32", "mul_mat_vec_q4_k_f16_f32_subgroup_no_shmem", "rope_neox_f32_f16"}


def commands() -> dict[str, list[str]]:
    """glslc's arguments for each variant. ggml's generator has them, and is run with a glslc that only records them."""
    sources = packages.ggml(GGML_VERSION) / "src/ggml-vulkan/vulkan-shaders"

    def fill(folder: Path) -> None:
        generator, recorder, log = (folder.with_name(name) for name in ("generator", "recorder", "log"))
        macros = [f"-DGGML_VULKAN_{feature}_GLSLC_SUPPORT" for feature in FEATURES]
        run("c++", "-std=c++17", "-pthread", *macros, sources / "vulkan-shaders-gen.cpp", "-o", generator)
        recorder.write_text('#!/bin/sh\necho "$@" >> "$(dirname "$0")/log"\n')
        recorder.chmod(0o755)
        folder.mkdir()
        chosen: dict[str, list[str]] = {}
        for source in sorted(sources.glob("*.comp")):
            log.write_text("")
            outputs = ["--output-dir", folder, "--target-hpp", folder / "h", "--target-cpp", folder / "cpp"]
            # It ends in an error, since it finds no SPIR-V to embed.
            subprocess.run(
                [generator, "--glslc", recorder, "--source", source, *map(str, outputs)],
                capture_output=True,
                check=False,
            )
            variants = dict(map(parse_command, (line for line in log.read_text().splitlines() if "_dot2" not in line)))
            names = sorted(variants, key=lambda name: zlib.crc32(f"{name}.spv".encode()))[: 1 + len(variants) // 20]
            # Warpline does not read cooperative matrices.
            chosen |= {name: variants[name] for name in names if not name.endswith("_cm1")}
        (folder / "commands.json").write_text(json.dumps(chosen))

    return json.loads((packages.kept_folder(f"ggml-{GGML_VERSION}-variants", fill) / "commands.json").read_text())


def parse_command(line: str) -> tuple[str, list[str]]:
    """A variant's name, and its arguments but for those that name outputs."""
    before, _, after = line.partition(" -o ")
    output, *rest = after.split()
    arguments = before.split() + rest
    if "-MF" in arguments:
        del arguments[arguments.index("-MF") : arguments.index("-MF") + 2]
    return Path(output).stem, [argument for argument in arguments if argument != "-MD"]


def spirv(name: str, arguments: list[str]) -> list[Path]:
    return [make(BUILT / "vulkan" / f"{name}.spv", [packages.shaderc() / "glslc", *arguments], [])]


def programs() -> Iterator[Program]:
    for name, arguments in sorted(commands().items()):
        yield Program(f"vulkan/{name}", partial(spirv, name, arguments), in_sample=name in SAMPLE)
