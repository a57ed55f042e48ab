"""Bevy's shaders in WESL and Babylon's in WGSL. Dawn must accept the WGSL that they become, and spirv-val the SPIR-V."""

import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from . import packages
from .tools import Failure, Word, in_parallel, run

BEVY_CRATES = ["bevy_core_pipeline", "bevy_pbr", "bevy_render"]
# What Bevy defines for a lit mesh with prepasses.
BEVY_DEFINES = """
    MATERIAL_BIND_GROUP=3 MAX_CASCADES_PER_LIGHT=4 MAX_DIRECTIONAL_LIGHTS=10 MAX_RECT_LIGHTS=8 SAMPLES_PER_SLICE_SIDE=2
    SLICE_COUNT=3 SORTED_FRAGMENT_MAX_COUNT=8 SCREEN_SPACE_SPECULAR_TRANSMISSION_BLUR_TAPS=8
    TONEMAPPING_LUT_TEXTURE_BINDING_INDEX=26 TONEMAPPING_LUT_SAMPLER_BINDING_INDEX=27 TONEMAP_METHOD_AGX
    AVAILABLE_STORAGE_BUFFER_BINDINGS__GE_3 AVAILABLE_STORAGE_BUFFER_BINDINGS__GE_6 SHADOW_FILTER_METHOD_GAUSSIAN
    VERTEX_POSITIONS VERTEX_NORMALS VERTEX_UVS VERTEX_UVS_A VERTEX_OUTPUT_INSTANCE_INDEX
    DEPTH_PREPASS NORMAL_PREPASS MOTION_VECTOR_PREPASS
"""
# The definitions that a shader needs beyond those.
BEVY_EXTRAS = {
    "bevy_core_pipeline/mip_generation/downsample": ["TEXTURE_FORMAT_RGBA8UNORM", "SPLIT_BIND_GROUP_FIRST"],
    "bevy_pbr/deferred/deferred_lighting": ["DEFERRED_PREPASS"],
    "bevy_pbr/ssr": ["DEFERRED_PREPASS", "SCREEN_SPACE_REFLECTIONS"],
}
SAMPLE = {"babylon/default.pixel", "babylon/default.vertex", "bevy_pbr/render/mesh", "bevy_pbr/ssao/spatial_denoise"}
LIMITS = ["--enable", "f16", "--max-storage-buffers", "29", "--max-shared-bytes", "65536"]


def dawn_errors(files: list[Path]) -> dict[Path, str]:
    """What Dawn says of each file that it refuses."""
    command: list[Word] = ["node", "tests/hosts/dawn/host.js", *files]
    report = subprocess.run(command, capture_output=True, text=True, check=False).stdout if files else ""
    verdicts = {file: report.partition(f"{file}: ")[2].partition("\n")[0] for file in files}
    return {file: verdict or "no answer" for file, verdict in verdicts.items() if verdict != "ok"}


def has_entry_point(path: Path) -> bool:
    return re.search("@(compute|vertex|fragment)", path.read_text()) is not None


def babylon() -> Iterator[tuple[str, list[Word]]]:
    """The shaders that have an entry point and that Dawn accepts, once Babylon has preprocessed them."""

    def fill(folder: Path) -> None:
        folder.mkdir()
        run("node", "tests/hosts/dawn/babylon.js", packages.babylon(), folder)
        for refused in dawn_errors(sorted(folder.iterdir())):
            refused.unlink()

    for path in sorted(packages.kept_folder(f"{packages.babylon().name}-wgsl", fill).iterdir()):
        if has_entry_point(path):
            yield f"babylon/{path.stem}", [path]


def bevy() -> Iterator[tuple[str, list[Word]]]:
    """The modules that have an entry point, but for those of meshlets, which need wgpu's 64-bit textures."""
    folders = {crate: packages.bevy(crate) for crate in BEVY_CRATES}
    flags = [f"--package={crate}={folder}" for crate, folder in folders.items()]
    for crate, folder in folders.items():
        for path in sorted(folder.rglob("*.wesl")):
            name = f"{crate}/{path.relative_to(folder).with_suffix('')}"
            if "/meshlet/" not in name and has_entry_point(path):
                yield name, [path, *flags, "--define=" + ",".join(BEVY_DEFINES.split() + BEVY_EXTRAS.get(name, []))]


def check(warpline: Path, only: str, sample: bool) -> bool:
    shaders = [it for it in [*babylon(), *bevy()] if re.search(only, it[0]) and (it[0] in SAMPLE or not sample)]
    failures: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as scratch:
        outputs = {name: Path(scratch, f"{position}.wgsl") for position, (name, _) in enumerate(shaders)}

        def compile_both(shader: tuple[str, list[Word]]) -> None:
            name, arguments = shader
            binary = outputs[name].with_suffix(".spv")
            try:
                for output in (outputs[name], binary):
                    run(warpline, "compile", *arguments, *LIMITS, "-o", output)
                run("spirv-val", "--target-env", "vulkan1.2", binary)
            except Failure as failure:
                failures[name] = str(failure)

        in_parallel(compile_both, shaders)
        refused = dawn_errors([output for output in outputs.values() if output.exists()])
        failures |= {name: f"Dawn: {refused[output]}" for name, output in outputs.items() if output in refused}
    for name, cause in sorted(failures.items()):
        print(f"{name}: FAILED: {cause}")
    print(f"{len(shaders) - len(failures)} of {len(shaders)} shaders pass")
    return bool(shaders) and not failures
