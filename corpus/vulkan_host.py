"""A small Vulkan host. It knows nothing of Warpline, so a shader and Warpline's build of it run under the same code."""

import ctypes
from collections.abc import Mapping
from ctypes import byref, c_uint32, c_uint64
from itertools import pairwise
from typing import Any

from .tools import Failure

API_1_3 = 1 << 22 | 3 << 12
STORAGE_BUFFER, COMPUTE_STAGE, COMPUTE_QUEUE, HOST_COHERENT = 7, 0x20, 2, 6
MAX_SECONDS = 240
WHOLE_SIZE = c_uint64(2**64 - 1)
NULL = c_uint64(0)
EXPLICIT_LAYOUT = b"VK_KHR_workgroup_memory_explicit_layout"
# The structure types of the features of Vulkan 1.0 to 1.3, and of that extension.
FEATURES = [1000059000, 49, 51, 53, 1000336000]


def record(*fields: Any) -> Any:
    """A C struct of these fields. An int has 32 bits, and bytes and any ctypes object but a number are pointed to."""

    def convert(field: Any) -> Any:
        if isinstance(field, int):
            return c_uint32(field)
        if isinstance(field, bytes):
            return ctypes.c_char_p(field)
        return field if isinstance(field, c_uint64) else ctypes.pointer(field)

    values = [convert(field) for field in fields]
    layout = {"_fields_": [(f"field{at}", type(value)) for at, value in enumerate(values)]}
    return type("Record", (ctypes.Structure,), layout)(*values)


def info(structure_type: int, *fields: Any) -> Any:
    return record(structure_type, NULL, *fields)


def words(values: list[int]) -> Any:
    return (c_uint32 * len(values))(*values)


class Device:
    """The first physical device, with every feature that it has. Use it in a `with` statement."""

    def __init__(self) -> None:
        try:
            self.library = ctypes.CDLL("libvulkan.so.1")
        except OSError:
            raise Failure("found no Vulkan loader") from None
        self.instance, self.physical, self.device, self.queue = (c_uint64() for _ in range(4))
        self.objects: list[tuple[str, c_uint64]] = []
        self.is_busy = False
        application = info(0, NULL, 0, NULL, 0, API_1_3)
        self.check("CreateInstance", byref(info(1, 0, application, 0, NULL, 0, NULL)), None, byref(self.instance))
        self.check("EnumeratePhysicalDevices", self.instance, byref(c_uint32(1)), byref(self.physical))

        features = self.query("Features2", FEATURES)
        self.subgroup_size: int = self.query("Properties2", [1000059001, 1000094000])[1][4]
        families = words([0] * 6)
        self.call("GetPhysicalDeviceQueueFamilyProperties", self.physical, byref(c_uint32(1)), families)
        if not families[0] & COMPUTE_QUEUE:
            raise Failure("the Vulkan device's first queue cannot compute")
        queue = info(2, 0, 0, 1, ctypes.c_float(1))
        creation = record(3, features[0], 0, 1, queue, 0, NULL, 1, record(EXPLICIT_LAYOUT), NULL)
        self.check("CreateDevice", self.physical, byref(creation), None, byref(self.device))
        self.call("GetDeviceQueue", self.device, 0, 0, byref(self.queue))

    def __enter__(self) -> "Device":  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_busy:
            return
        for destructor, handle in reversed(self.objects):
            self.call(destructor, self.device, handle, None)
        self.call("DestroyDevice", self.device, None)
        self.call("DestroyInstance", self.instance, None)

    def call(self, name: str, *arguments: Any) -> int:
        return int(getattr(self.library, f"vk{name}")(*arguments))

    def check(self, name: str, *arguments: Any) -> None:
        if (result := self.call(name, *arguments)) < 0:
            raise Failure(f"vk{name} gave the error {result}")

    def query(self, what: str, structure_types: list[int]) -> list[Any]:
        """A chain of structures that the physical device fills in, each as an array of words."""
        chain = [words([structure_type] + [0] * 511) for structure_type in structure_types]
        for link, following in pairwise(chain):
            c_uint64.from_buffer(link, 8).value = ctypes.addressof(following)
        self.call(f"GetPhysicalDevice{what}", self.physical, chain[0])
        return chain

    def create(self, kind: str, description: Any) -> c_uint64:
        handle = c_uint64()
        self.check(f"Create{kind}", self.device, byref(description), None, byref(handle))
        self.objects.append((f"Destroy{kind}", handle))
        return handle

    def buffer(self, contents: bytes) -> tuple[c_uint64, int]:
        """A storage buffer with these contents, and the address that it is mapped at."""
        buffer = self.create("Buffer", info(12, 0, c_uint64(len(contents)), 0x20, 0, 0, NULL))
        needs, types = words([0] * 6), words([0] * 130)
        self.call("GetBufferMemoryRequirements", self.device, buffer, needs)
        self.call("GetPhysicalDeviceMemoryProperties", self.physical, types)
        fitting = (at for at in range(types[0]) if needs[4] >> at & 1)
        memory_type = next(at for at in fitting if types[1 + 2 * at] & HOST_COHERENT == HOST_COHERENT)
        memory, address = c_uint64(), c_uint64()
        self.check("AllocateMemory", self.device, byref(info(5, c_uint64(needs[0]), memory_type)), None, byref(memory))
        self.objects.append(("FreeMemory", memory))
        self.check("BindBufferMemory", self.device, buffer, memory, NULL)
        self.check("MapMemory", self.device, memory, NULL, WHOLE_SIZE, 0, byref(address))
        ctypes.memmove(address.value, contents, len(contents))
        return buffer, address.value

    def pipeline(self, code: bytes, layout: c_uint64, constants: Mapping[int, int]) -> c_uint64:
        module = self.create("ShaderModule", info(16, 0, c_uint64(len(code)), code))
        entries = words([word for at, number in enumerate(constants) for word in (number, 4 * at, 4, 0)])
        values = record(len(constants), entries, c_uint64(4 * len(constants)), words(list(constants.values())))
        stage = (18, NULL, 0, COMPUTE_STAGE, module, b"main", values)
        creation, pipeline = info(29, NULL, *stage, layout, NULL, 0), c_uint64()
        self.check("CreateComputePipelines", self.device, NULL, 1, byref(creation), None, byref(pipeline))
        self.objects.append(("DestroyPipeline", pipeline))
        return pipeline

    def dispatch(
        self, code: bytes, constants: Mapping[int, int], pushed: bytes, grid: list[int], contents: Mapping[int, bytes]
    ) -> dict[int, bytes]:
        """Runs `main` on buffers with these contents, by binding in set 0, and returns what they then hold."""
        buffers = {binding: self.buffer(data) for binding, data in contents.items()}
        bindings = words([word for binding in buffers for word in (binding, STORAGE_BUFFER, 1, COMPUTE_STAGE, 0, 0)])
        set_layout = self.create("DescriptorSetLayout", info(32, 0, len(buffers), bindings))
        push_range = record(COMPUTE_STAGE, 0, len(pushed))
        layout = self.create("PipelineLayout", info(30, 0, 1, record(set_layout), 1, push_range))
        pool = self.create("DescriptorPool", info(33, 0, 1, 1, record(STORAGE_BUFFER, len(buffers))))
        descriptors, commands = c_uint64(), c_uint64()
        self.check(
            "AllocateDescriptorSets", self.device, byref(info(34, pool, 1, record(set_layout))), byref(descriptors)
        )
        for binding, (buffer, _) in buffers.items():
            write = info(35, descriptors, binding, 0, 1, STORAGE_BUFFER, NULL, record(buffer, NULL, WHOLE_SIZE), NULL)
            self.call("UpdateDescriptorSets", self.device, 1, byref(write), 0, None)

        command_pool = self.create("CommandPool", info(39, 0, 0))
        self.check("AllocateCommandBuffers", self.device, byref(info(40, command_pool, 0, 1)), byref(commands))
        self.check("BeginCommandBuffer", commands, byref(info(42, 0, NULL)))
        self.call("CmdBindPipeline", commands, 1, self.pipeline(code, layout, constants))
        self.call("CmdBindDescriptorSets", commands, 1, layout, 0, 1, byref(descriptors), 0, None)
        self.call("CmdPushConstants", commands, layout, COMPUTE_STAGE, 0, len(pushed), pushed)
        self.call("CmdDispatch", commands, *grid)
        # From the shader's writes to the host's reads.
        self.call("CmdPipelineBarrier", commands, 0x800, 0x4000, 0, 1, byref(info(46, 0x40, 0x2000)), 0, None, 0, None)
        self.check("EndCommandBuffer", commands)
        fence = self.create("Fence", info(8, 0))
        self.check("QueueSubmit", self.queue, 1, byref(info(4, 0, NULL, NULL, 1, record(commands), 0, NULL)), fence)
        self.is_busy = self.call("WaitForFences", self.device, 1, byref(fence), 1, c_uint64(MAX_SECONDS * 10**9)) != 0
        if self.is_busy:
            raise Failure(f"the shader did not end in {MAX_SECONDS} s")
        return {binding: ctypes.string_at(address, len(contents[binding])) for binding, (_, address) in buffers.items()}
