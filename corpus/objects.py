"""Makes the textures and tensor maps that the recorder has noted. Each has the 64-bit `words` that a kernel gets."""

import ctypes
from typing import Any

import cupy
import numpy as np

from .tools import Failure


class Texture:
    def __init__(self, record: dict[str, Any], address: int) -> None:
        module, runtime = cupy.cuda.texture, cupy.cuda.runtime
        memory = cupy.cuda.UnownedMemory(address, record["pitch"] * record["height"], None)
        resource = module.ResourceDescriptor(
            runtime.cudaResourceTypePitch2D,
            arr=cupy.ndarray(memory.size, "u1", cupy.cuda.MemoryPointer(memory, 0)),
            chDesc=module.ChannelFormatDescriptor(*record["format"]),
            width=record["width"],
            height=record["height"],
            pitchInBytes=record["pitch"],
        )
        sampling = module.TextureDescriptor(record["edges"], record["filter"], runtime.cudaReadModeElementType)
        self.texture = module.TextureObject(resource, sampling)
        self.words = np.array([self.texture.ptr], "u8")


class TensorMap:
    WORDS, ALIGNMENT = 16, 128

    def __init__(self, record: dict[str, Any], address: int) -> None:
        room = np.zeros(2 * self.WORDS, "u8")
        self.words = room[-room.ctypes.data % self.ALIGNMENT // 8 :][: self.WORDS]
        types = {"sizes": "u8", "strides": "u8", "box": "u4", "steps": "u4"}
        shape = [np.array(record[name], dtype).ctypes for name, dtype in types.items()]
        tensor = record["type"], len(record["sizes"]), ctypes.c_void_p(address)
        driver = ctypes.CDLL("libcuda.so.1")
        if status := driver.cuTensorMapEncodeTiled(self.words.ctypes, *tensor, *shape, *record["modes"]):
            raise Failure(f"cuTensorMapEncodeTiled gives error {status}")


def make(record: dict[str, Any], address: int) -> Texture | TensorMap:
    return Texture(record, address) if record["kind"] == "texture" else TensorMap(record, address)
