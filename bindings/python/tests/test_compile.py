import pickle
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import warpline
from programs import CALLS_F, SAXPY, F


@pytest.mark.parametrize(("target", "words"), [("ptx", ".entry saxpy"), ("wgsl", "@compute"), ("msl", "kernel void")])
def test_text_targets(target, words):
    artifact = warpline.compile(SAXPY, target)
    assert words in artifact.text
    assert [param["name"] for param in artifact.reflection["kernels"][0]["params"]] == ["n", "a", "x", "y"]
    assert pickle.loads(pickle.dumps(artifact)) == artifact


def test_spirv_is_an_output_and_an_input():
    shader = (
        "@group(0) @binding(0) var<storage, read_write> x: u32;\n@compute @workgroup_size(1) fn main() { x = 77u; }"
    )
    artifact = warpline.compile(shader, "spirv")
    assert artifact.code[:4] == b"\x03\x02\x23\x07"
    with pytest.raises(ValueError, match="not text"):
        _ = artifact.text
    assert "77" in warpline.compile(artifact.code, "ptx").text


def test_every_form_of_input_gives_the_same_code():
    text = SAXPY.read_text()
    forms = [SAXPY, text, text.encode("utf-16"), warpline.Source("a.wir", text), warpline.Module(text), iter([text])]
    assert len({warpline.compile(form, "ptx").code for form in forms}) == 1


def test_llvm_ir():
    llvm = "define ptx_kernel void @k(ptr %p) {\n  store i32 9, ptr %p\n  ret void\n}"
    assert "9" in warpline.compile(llvm, "wgsl").text


def test_linking_and_libraries():
    assert "declare func @f" in str(warpline.link(CALLS_F))
    assert "i32 41" in warpline.compile(warpline.link([CALLS_F, F]), "wir").text
    assert "i32 41" in warpline.compile(CALLS_F, "wir", libraries=F).text


def test_an_error_carries_its_diagnostics():
    with pytest.raises(warpline.Error, match="k.wir:3:3: error") as caught:
        warpline.compile(warpline.Source("k.wir", "wir 1\nkernel @k() {\n  stare\n}"), "ptx")
    (diagnostic,) = pickle.loads(pickle.dumps(caught.value)).diagnostics
    assert diagnostic.place == warpline.Place("k.wir", 3, 3)
    assert diagnostic.severity == "error" and "stare" in diagnostic.message


def test_options_take_effect():
    assert ".target sm_90" in warpline.compile(SAXPY, "ptx", profile={"sm": 90}).text
    kernel = warpline.compile(SAXPY, "wgsl", workgroup_size=(8, np.int32(4)), shared_bindings=[(2, 3)]).reflection
    assert [size["value"] for size in kernel["kernels"][0]["workgroup_size"]] == [8, 4, 1]
    assert [binding["role"] for binding in kernel["kernels"][0]["bindings"]] == ["buffer", "uniforms"]
    assert "12345" in warpline.compile(SAXPY, "wir", specialize={"n": 12345}).text
    assert "12345" in warpline.compile(SAXPY, "wir", specialize={"n": (12345).to_bytes(4, "little")}).text
    coroutine = SAXPY.parents[1] / "bindings/js/playground/examples/co_generator.ll"
    assert {remark.severity for remark in warpline.compile(coroutine, "ptx", remarks=True).remarks} == {"remark"}


@pytest.mark.parametrize(
    ("inputs", "options", "kind", "words"),
    [
        (SAXPY, {"target": "hlsl"}, warpline.Error, "`hlsl`"),
        (SAXPY, {"target": "ptx", "nonsense": 1}, warpline.Error, "unknown field `nonsense`"),
        (SAXPY, {"target": "ptx", "profile": {"nonsense": 1}}, warpline.Error, "unknown field `nonsense`"),
        (SAXPY, {"target": "ptx", "workgroup_size": 0}, warpline.Error, "`workgroup_size`"),
        (SAXPY, {"target": "ptx", "profile": {"sm": 20}}, warpline.Error, "`sm`"),
        (SAXPY, {"target": "ptx", "hooks": warpline.Hooks}, TypeError, "an instance"),
        (SAXPY.with_name("missing.wir"), {"target": "ptx"}, warpline.Error, "cannot read"),
        (str(SAXPY), {"target": "ptx"}, ValueError, "pathlib.Path"),
        ([3], {"target": "ptx"}, TypeError, "not int"),
        ([], {"target": "ptx"}, warpline.Error, "nothing to compile"),
    ],
)
def test_misuse(inputs, options, kind, words):
    with pytest.raises(kind, match=words):
        warpline.compile(inputs, **options)


def test_cache(tmp_path):
    first, second = warpline.Cache(tmp_path), warpline.Cache(tmp_path)
    assert len({warpline.compile(SAXPY, "ptx", cache=cache).code for cache in (first, first, second)}) == 1
    assert (first.misses, first.hits, second.misses, second.hits) == (1, 1, 0, 1)


def test_threads_share_a_compiler():
    compiler = warpline.Compiler("ptx")
    with ThreadPoolExecutor(4) as pool:
        assert len({artifact.code for artifact in pool.map(compiler.compile, [SAXPY] * 16)}) == 1


def test_other_threads_run_during_a_compile():
    steps = "".join(f"%x{i + 1} = mul %x{i}, %x{i}\n" for i in range(20000))
    source = warpline.Source(
        "long.wir", f"wir 1\nkernel @k(%p: ptr, %x0: i32) {{\n{steps}store %p, %x20000\nreturn\n}}"
    )
    compiler, go, ran = warpline.Compiler("ptx"), threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: go.wait() and ran.set())
    interval = sys.getswitchinterval()
    # With no forced switch, the other thread runs only if this one gives up the lock.
    sys.setswitchinterval(1e4)
    try:
        other.start()
        go.set()
        assert any(compiler.compile(source) and ran.is_set() for _ in range(50))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_compiling_does_not_import_numpy():
    program = f"import sys, warpline; warpline.compile({F!r}, 'ptx'); sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


UPGRADED = """
import os, shutil, sys, warpline
if sys.argv[1:]:
    shutil.copy2(warpline._native.__file__, "new")
    os.replace("new", warpline._native.__file__)
cache = warpline.Cache("cache")
warpline.compile("wir 1\\nkernel @k() {\\nreturn\\n}", "ptx", cache=cache)
print(cache.hits)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it replaces a library that is loaded")
def test_an_upgraded_package_gets_no_entry_of_the_old_one(tmp_path):
    shutil.copytree(Path(warpline.__file__).parent, tmp_path / "warpline")

    def hits(*upgrade):
        return int(subprocess.check_output([sys.executable, "-c", UPGRADED, *upgrade], cwd=tmp_path))

    # The process that is running during the upgrade still has the old code, so it must store nothing for the new.
    assert [hits(), hits(), hits("upgrade"), hits(), hits()] == [0, 1, 0, 0, 1]
