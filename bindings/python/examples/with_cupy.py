"""Builds a kernel, compiles it to PTX, and launches it with CuPy. It needs an NVIDIA GPU."""

import tempfile

import numpy as np

import warpline


def saxpy() -> warpline.Module:
    module = warpline.Module()
    with module.define("kernel @saxpy(%n: i32, %a: f32, %x: ptr noalias, %y: ptr noalias)") as b:
        n, a, x, y = map(b.arg, range(4))
        first = b.emit("mul %0, %1", b.emit("group_id x"), b.emit("group_size x"))
        i = b.emit("add %0, %1", first, b.emit("local_id x"))
        work, done = b.add_block(), b.add_block()
        b.emit("branch %0, %1, %2", b.emit("icmp slt %0, %1", i, n), work, done)
        b.switch_to(work)
        x_at, y_at = (b.emit("ptr_add %0, %1 * 4", array, i) for array in (x, y))
        x_i, y_i = (b.emit("%value: f32 = load %0", at) for at in (x_at, y_at))
        b.emit("store %0, %1", y_at, b.emit("fma %0, %1, %2", a, x_i, y_i))
        b.emit("jump %0", done)
        b.switch_to(done)
        b.emit("return")
    return module


def main() -> None:
    import cupy

    artifact = warpline.compile(saxpy(), "ptx")
    # CuPy takes PTX from a file, and hands it to the driver.
    with tempfile.NamedTemporaryFile(suffix=".ptx") as file:
        file.write(artifact.code)
        file.flush()
        kernel = cupy.RawModule(path=file.name).get_function(artifact.reflection["kernels"][0]["entry_point"])

    n = 1000
    x, y = cupy.asarray(np.arange(n, dtype="f4")), cupy.asarray(np.ones(n, "f4"))
    kernel(((n + 255) // 256,), (256,), (np.int32(n), np.float32(2), x, y))
    np.testing.assert_array_equal(y.get(), 2 * np.arange(n) + 1)
    print("CuPy computed", y.get()[:4])


if __name__ == "__main__":
    main()
