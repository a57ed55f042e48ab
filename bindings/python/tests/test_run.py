import subprocess
import sys

import numpy as np
import pytest

import warpline
from programs import EXAMPLES, SAXPY

ADD = """wir 1
kernel @add(%x: ptr, %y: ptr) {
  %i = local_id x
  %x_at = ptr_add %x, %i * 4
  %y_at = ptr_add %y, %i * 4
  %a: f32 = load %x_at
  %b: f32 = load %y_at
  %sum = fadd %a, %b
  store %y_at, %sum
  return
}"""


@pytest.mark.parametrize("optimize", [True, False])
def test_saxpy(device, optimize):
    x, y = np.arange(100, dtype="f4"), np.ones(100, "f4")
    x.flags.writeable = False
    warpline.run(SAXPY, [90, np.float64(2), x, y], grid=2, block=64, device=device, optimize=optimize)
    np.testing.assert_array_equal(y, np.where(x < 90, 2 * x + 1, 1))


def test_one_array_twice(device):
    x = np.arange(4, dtype="f4")
    warpline.run(ADD, [x, x.reshape(2, 2)], grid=1, block=4, device=device)
    assert x.tolist() == [0, 2, 4, 6]


def test_views_are_passed_in_row_order_and_written_back():
    both = np.arange(8, dtype="f4")
    warpline.run(ADD, [both[0::2], both[1::2]], grid=1, block=4)
    assert both.tolist() == [0, 1, 2, 5, 4, 9, 6, 13]
    columns = np.zeros((2, 2), "f4", order="F")
    warpline.run(ADD, [np.arange(4, dtype="f4"), columns], grid=1, block=4)
    assert columns.tolist() == [[0, 1], [2, 3]]


def test_structs_scalars_and_globals(device):
    program = """wir 1
    global @bias externally_initialized = i32 0
    kernel @other() {
      return
    }
    kernel @k(%s: ptr by_value(24, 8), %small: i8, %flag: i1) {
      %first: i16 = load %s
      %out: ptr = load %s + 8
      %last: i32 = load %s + 16
      %a: i32 = sext %first
      %b: i32 = sext %small
      %c: i32 = zext %flag
      %d: i32 = load @bias
      store %out, %a
      store %out + 4, %b
      store %out + 8, %c
      store %out + 12, %d
      store %out + 16, %last
      return
    }"""
    out = np.zeros(5, "i4")
    args = [(np.int16(-300), out, np.int32(9)), -5, True]
    host = {"bias": np.int32(77)}
    warpline.run(program, args, grid=1, block=1, device=device, kernel="k", globals=host, internalize=True)
    assert out.tolist() == [-300, -5, 1, 77, 9]
    with pytest.raises(warpline.Error, match="choose one with `kernel`: other, k"):
        warpline.run(program, args, grid=1, block=1, device=device)


def test_wgsl_with_an_override(device):
    shader = """@group(0) @binding(0) var<storage, read_write> x: array<u32>;
    override step: u32 = 1;
    @compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { x[i] = i * step + arrayLength(&x); }"""
    x = np.zeros(4, "u4")
    warpline.run(shader, [x], grid=1, block=4, device=device, overrides={"step": 10})
    assert x.tolist() == [4, 14, 24, 34]


def test_printing_and_traps(device):
    if device == "cuda":
        pytest.skip("CUDA prints by itself, and a trap ends its use by this process")
    printed = warpline.run(EXAMPLES / "squares.wir", grid=1, block=3, device=device).printed
    assert sorted(printed.splitlines()) == ["0 squared is 0", "1 squared is 1", "2 squared is 4"]
    program = 'wir 1\nkernel @k(%p: ptr) {\nstore %p, i32 1\nprint "before\\n"\ntrap "stop"\n}'
    out = np.zeros(1, "i4")
    with pytest.raises(warpline.Error, match="<input>:5:1: error: the kernel trapped: stop") as caught:
        warpline.run(program, [out], grid=1, block=1, device=device)
    assert (caught.value.printed, out[0]) == ("before\n", 0)


def floats():
    return np.ones(4, "f4")


SHARED = floats()


@pytest.mark.parametrize(
    ("args", "settings", "kind", "words"),
    [
        ([4, 2.0, floats()], {}, warpline.Error, "takes 4 arguments, but got 3"),
        ([4.5, 2.0, floats(), floats()], {}, warpline.Error, "argument 0 .* no i32"),
        ([1 << 32, 2.0, floats(), floats()], {}, warpline.Error, "no i32"),
        ([4, floats(), floats(), floats()], {}, warpline.Error, "f32, not a pointer"),
        ([4, None, floats(), floats()], {}, warpline.Error, "f32, not a pointer"),
        ([4, b"ab", floats(), floats()], {}, warpline.Error, "4 bytes, not 2"),
        ([4, 2.0, 1, floats()], {}, warpline.Error, "pass an array or None"),
        ([4, 2.0, np.ones(4), floats()], {}, warpline.Error, "uses f32 elements, but the array has f64"),
        ([4, 2.0, np.ones(4, ">f4"), floats()], {}, TypeError, "astype"),
        ([4, 2.0, [1.0], floats()], {}, TypeError, "not list"),
        ([4, (2.0,), floats(), floats()], {}, TypeError, "no fixed size"),
        ([4, 2.0, SHARED, SHARED[1:]], {}, ValueError, "overlap"),
        ([4, 2.0, floats(), np.broadcast_to(np.float32(1), 4)], {}, ValueError, "read-only"),
        ([8, 2.0, floats(), floats()], {"block": 8}, warpline.Error, "saxpy.wir:17"),
        ([4, 2.0, floats(), floats()], {"max_steps": 3}, warpline.Error, "3"),
        ([4, 2.0, floats(), floats()], {"grid": (1, 0)}, ValueError, "`grid`"),
        ([4, 2.0, floats(), floats()], {"device": "metal"}, warpline.Error, "no device `metal`"),
    ],
)
def test_misuse(args, settings, kind, words):
    with pytest.raises(kind, match=words):
        warpline.run(SAXPY, args, **{"grid": 1, "block": 4, **settings})


def test_the_block_is_the_kernels_own_unless_it_is_given(device):
    shader = """@group(0) @binding(0) var<storage, read_write> o: array<u32>;
        @compute @workgroup_size(2) fn main(@builtin(local_invocation_index) i: u32) { o[i] = 7u; }"""
    out, x = np.zeros(3, "u4"), np.ones(3, "f4")
    warpline.run(shader, [out], grid=1, device=device)
    warpline.run(ADD, [x, x], grid=1, workgroup_size=2, device=device)
    assert (out.tolist(), x.tolist()) == ([7, 7, 0], [2, 2, 1])
    with pytest.raises(warpline.Error, match="states no workgroup size"):
        warpline.run(ADD, [x, x], grid=1, device=device)


INTERRUPTED = """
import signal, sys, numpy, warpline
spin = "wir 1\\nkernel @k(%p: ptr) {\\njump a\\na:\\n%x = atomic_rmw add %p, i32 2\\n"
spin += "%odd = icmp eq %x, 1\\nbranch %odd, b, a\\nb:\\nreturn\\n}"
counter, launch = numpy.zeros(1, "i4"), dict(grid=1, block=1, device=sys.argv[1], max_steps=2**63)
warpline.devices()
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.5)
try:
    warpline.run(spin, [counter], **launch)
except KeyboardInterrupt:
    print("interrupted", counter)
counter[0] = 1
warpline.run(spin, [counter], **launch)
print(counter)
"""


@pytest.mark.parametrize("device", ["interp", "vulkan", "webgpu"], indirect=True)
def test_an_endless_launch_can_be_interrupted_and_the_device_still_works(device):
    if device != "interp" and "llvmpipe" not in warpline.devices()[device]:
        pytest.skip("an endless kernel could freeze this GPU's display")
    child = subprocess.run([sys.executable, "-c", INTERRUPTED, device], capture_output=True, timeout=120, check=False)
    assert (child.returncode, child.stdout) == (0, b"interrupted [0]\n[3]\n"), child.stderr
