"""Numba knows device memory only by its address. This finds the array behind one."""

import bisect
import collections
import threading

from numba.cuda.cudadrv.error import CudaDriverError

from .. import Array

# On a device that has no addresses, arrays get made-up ones from here on.
FIRST_ADDRESS = 1 << 40
ALIGNMENT = 256


class AddressSpace:
    """One device's allocations, each an array of bytes."""

    def __init__(self) -> None:
        self._arrays: dict[int, Array] = {}
        self._starts: list[int] = []
        self._freed: collections.deque[int] = collections.deque()
        self._next = FIRST_ADDRESS
        self._lock = threading.Lock()

    def add(self, array: Array) -> int:
        """Keeps the array until `remove`, and gives its address."""
        with self._lock:
            while self._freed:
                del self._starts[bisect.bisect_left(self._starts, self._freed.popleft())]
            address = array.address
            if address is None:
                address = self._next
                self._next += (array.size // ALIGNMENT + 1) * ALIGNMENT
            bisect.insort(self._starts, address)
            self._arrays[address] = array
        return address

    def remove(self, address: int) -> None:
        # The garbage collector calls this at any moment, even within the lock.
        self._freed.append(address)
        del self._arrays[address]

    def find(self, address: int, size: int | None = None) -> Array:
        """`size` bytes from this address, or all up to the end of its allocation."""
        with self._lock:
            position = bisect.bisect_right(self._starts, address)
            start = self._starts[position - 1] if position else 0
            array = self._arrays.get(start)
        offset = address - start
        if array is None or offset + (size or 0) > array.size:
            raise CudaDriverError(f"no allocation on this device holds {size or 'any'} bytes at {address:#x}")
        stop = array.size if size is None else offset + size
        return array if (offset, stop) == (0, array.size) else array[offset:stop]
