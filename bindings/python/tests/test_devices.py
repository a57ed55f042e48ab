import gc
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import warpline
from programs import EXAMPLES, SAXPY


@pytest.fixture
def opened(device):
    return warpline.Device(device)


def test_saxpy(opened):
    a, b = np.arange(1000, dtype="f4"), np.ones(1000, "f4")
    saxpy = opened.load(SAXPY).kernel("saxpy")
    x, y = opened.array(a), opened.array(b)
    saxpy([1000, 2.0, x, y], grid=4, block=256)
    saxpy((np.int32(500), np.float32(1), x, y), grid=(8,), block=[64, 1], timed=True)
    assert opened.synchronize().seconds >= 0
    np.testing.assert_array_equal(y.numpy(), np.where(a < 500, 3, 2) * a + 1)
    assert [param["ty"] for param in saxpy.params[:2]] == ["i32", "f32"]


def test_views_share_memory(opened):
    saxpy, rows = opened.load(SAXPY).kernel(), opened.array([[1, 2, 3], [10, 20, 30]], "f4")
    saxpy([2, 2.0, rows[0, 1:], rows[-1]], grid=1, block=2)
    rows[0, 0].write(7)
    rows.reshape(-1)[5:].view("u1")[3].write(0xC1)
    assert np.asarray(rows).tolist() == [[7, 2, 3], [14, 26, -30]]
    assert (rows[1:].shape, rows[2:].numpy().size, len(rows), rows.nbytes) == ((1, 3), 0, 2, 24)
    with pytest.raises(ValueError, match="contiguous"):
        rows[:, 0]
    with pytest.raises(TypeError):
        rows[[0, 1]]


def test_any_plain_dtype_and_layout_comes_back(opened):
    record = np.array([(1, 2.5)], "i1, f8")
    for values in [record, np.arange(6).reshape(2, 3).T, np.float16(2), np.zeros((0, 3)), np.array(["2020"], "M8")]:
        copy = opened.array(values).numpy()
        assert (copy.dtype, copy.shape, copy.tolist()) == (values.dtype, values.shape, values.tolist())


def test_globals_last(opened):
    program = opened.load("""wir 1
    global @total externally_initialized = i32 [5, 6]
    kernel @add(%n: i32) {
      %old = atomic_rmw add @total, %n
      return
    }""")
    add = program.kernel()
    add([1], grid=1, block=3)
    assert (program.globals, program.read_global("total", "i4").tolist()) == ({"total": 8}, [8, 6])
    program.write_global("total", np.int32(100))
    add([10], grid=2, block=1)
    assert program.read_global("total", "i4").tolist() == [120, 6]


def test_a_uniform_buffer_can_be_given_as_its_contents(opened):
    shader = """struct P { scale: f32, at: u32 }
    @group(0) @binding(0) var<uniform> p: P;
    @group(0) @binding(1) var<storage, read_write> x: array<f32>;
    @compute @workgroup_size(1) fn main() { x[p.at] *= p.scale; }"""
    main, x = opened.load(shader).kernel(), opened.array([1, 2], "f4")
    for at, scale in [(0, 3), (1, 5), (0, 2)]:
        main([(np.float32(scale), np.uint32(at)), x], grid=1)
    assert x.numpy().tolist() == [6, 10]


def test_a_race_is_a_warning_or_an_error():
    opened = warpline.Device()
    race = opened.load("wir 1\nkernel @k(%p: ptr) {\n%t = local_id x\nstore %p, %t\nreturn\n}").kernel()
    race([opened.array([9], "i4")], grid=1, block=2)
    with pytest.warns(RuntimeWarning, match="data race"):
        assert len(opened.synchronize().warnings) == 1
    race([opened.array([9], "i4")], grid=1, block=2, strict=True)
    with pytest.raises(warpline.Error, match="data race"):
        opened.synchronize()


def test_an_artifact_is_loaded(opened):
    x = opened.array([1, 2], "f4")
    artifact = opened.load(SAXPY).kernel().compile([2, 1.0, x, x], block=2)
    if opened.kind == "interp":
        assert artifact is None
    else:
        opened.load(artifact).kernel()([2, 2.0, x, x], grid=1, block=2)
        assert x.numpy().tolist() == [3, 6]


@pytest.mark.parametrize("device", ["interp", "vulkan", "webgpu"], indirect=True)
def test_prints_and_traps_arrive_at_the_next_wait(device, capsys):
    loud, quiet = warpline.Device(device), warpline.Device(device, echo=False)
    for opened in (loud, quiet):
        opened.load(EXAMPLES / "squares.wir").kernel()(grid=1, block=1)
        opened.zeros(1).numpy()
    assert (capsys.readouterr().out, quiet.synchronize().printed) == ("0 squared is 0\n",) * 2
    kept = loud.array([4])
    loud.load('wir 1\nkernel @k() {\nprint "before\\n"\ntrap "stop"\n}').kernel()(grid=1, block=1)
    with pytest.raises(warpline.Error, match="<input>:4:1: error: the kernel trapped: stop"):
        loud.synchronize()
    assert (capsys.readouterr().out, kept.numpy().tolist()) == ("before\n", [4])


def test_mistakes_leave_arrays_whole(opened):
    saxpy, x = opened.load(SAXPY).kernel(), opened.array([1, 2], "f4")
    for wrong, kind, words in [
        (warpline.Device("interp").zeros(2), warpline.Error, "is on another device"),
        (opened.zeros(2, "f8"), warpline.Error, "uses f32 elements, but the array has f64"),
        (np.ones(2, "f4"), TypeError, "put it there with `Device.array`"),
        (1.5, warpline.Error, "pass an array or None"),
    ]:
        with pytest.raises(kind, match=words):
            saxpy([2, 1.0, wrong, x], grid=1, block=2)
    for shape in (1 << 48, (1 << 40, 1 << 40)):
        with pytest.raises(warpline.Error, match="out of memory"):
            opened.zeros(shape)
    with pytest.raises(ValueError, match="broadcast"):
        x.write([1, 2, 3])
    assert x.numpy().tolist() == [1, 2]


def test_an_artifact_of_another_target_is_refused():
    text = "wir 1\nkernel @k(%p: ptr) {\nstore %p, i32 1\nreturn\n}"
    with pytest.raises(warpline.Error, match="interp cannot run ptx"):
        warpline.Device().load(warpline.compile(text, "ptx"))


def test_threads_share_a_device(opened):
    saxpy, sums = opened.load(SAXPY).kernel(), {}

    def work(step):
        x, y = opened.array([step], "f4"), opened.zeros(1)
        for _ in range(100):
            saxpy([1, 1.0, x, y], grid=1, block=1)
        sums[step] = y.numpy()[0]

    threads = [threading.Thread(target=work, args=(step,)) for step in (1, 2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sums == {1: 100, 2: 200, 3: 300}


def test_numpy_and_the_interpreter_share_memory():
    opened, host = warpline.Device(), np.ones(2, "f4")
    saxpy, own, owner = opened.load(SAXPY).kernel(), opened.array([1, 2], "f4"), weakref.ref(host)
    shared = opened.from_dlpack(host)
    saxpy([2, 2.0, own, shared], grid=1, block=2)
    exported = np.from_dlpack(own[1:])
    assert host.tolist() == [3, 5]
    del host
    saxpy([2, 1.0, shared, own], grid=1, block=2)
    del shared, own
    opened.synchronize()
    gc.collect()
    assert (exported.tolist(), owner()) == ([7], None)
    for wrong, words in [(np.ones(4)[::2], "not contiguous"), (np.broadcast_to(1, 1), "read-only")]:
        with pytest.raises(BufferError, match=words):
            opened.from_dlpack(wrong)


def test_dlpack_copies_to_the_host_on_request(opened):
    assert np.from_dlpack(opened.array([1, 2]), device="cpu").tolist() == [1, 2]


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_torch_shares_memory_and_streams(opened):
    torch = pytest.importorskip("torch")
    saxpy, n, stream = opened.load(SAXPY).kernel(), 1 << 24, torch.cuda.Stream()
    for current in (torch.cuda.default_stream(), stream):
        with torch.cuda.stream(current):
            opened.stream = current
            x, y = torch.ones(n, device="cuda"), opened.zeros(n)
            theirs = torch.from_dlpack(y)
            for _ in range(20):
                saxpy([n, 1.0, x * 2, y], grid=n // 256, block=256)
                theirs += 1
            assert (theirs.data_ptr(), opened.array(x).address) == (y.address, x.data_ptr())
            assert (theirs.min().item(), theirs.max().item()) == (60, 60)
    halves = torch.ones(4, dtype=torch.bfloat16, device="cuda")
    assert torch.from_dlpack(opened.array(halves)[2:]).dtype == torch.bfloat16
    with pytest.raises(TypeError, match="not on the device"):
        saxpy([1, 1.0, torch.ones(1), y], grid=1, block=1)


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_cupy_shares_memory_by_either_protocol(device):
    cupy = pytest.importorskip("cupy")

    class OnlyTheInterface:
        def __init__(self, array):
            self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__

    opened = warpline.Device(device, stream=cupy.cuda.Stream(non_blocking=True))
    saxpy, y = opened.load(SAXPY).kernel(), opened.zeros(4)
    saxpy([4, 1.0, cupy.arange(4, dtype="f4"), y], grid=1, block=4)
    saxpy([4, 1.0, OnlyTheInterface(cupy.ones((2, 2), "f4")), y], grid=1, block=4)
    for theirs in (cupy.from_dlpack(y), cupy.asarray(OnlyTheInterface(y))):
        assert (theirs.data.ptr, theirs.tolist()) == (y.address, [1, 2, 3, 4])


TRAPPED = """
import warpline
device = warpline.Device("cuda")
x = device.zeros(1)
device.load('wir 1\\nkernel @k() {\\ntrap "stop"\\n}').kernel()(grid=1, block=1)
for action in (device.synchronize, x.numpy):
    try:
        action()
    except warpline.Error as error:
        print(error.diagnostics[0].message)
"""


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_cuda_reports_its_trap_and_is_then_lost(device):
    child = subprocess.run([sys.executable, "-c", TRAPPED], capture_output=True, text=True, timeout=120, check=True)
    assert child.stdout.startswith("the kernel trapped: stop\nthe device is lost")
