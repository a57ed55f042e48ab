"""Arrays on a device."""

import math
import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _exchange, _native

if TYPE_CHECKING:
    from ._devices import Device


def plain(dtype: DTypeLike) -> np.dtype:
    """A dtype that a kernel can read."""
    dtype = np.dtype(dtype)
    if dtype.hasobject or not dtype.isnative:
        raise TypeError(f"a kernel cannot read the dtype {dtype}; convert it with `astype`")
    return dtype


def shape_of(shape: int | Sequence[int]) -> tuple[int, ...]:
    extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if any(extent < 0 for extent in extents):
        raise ValueError(f"a shape has no negative extents, but this is {extents}")
    return extents


def _bytes_in(array: np.ndarray) -> np.ndarray:
    return np.frombuffer(array, np.uint8) if array.nbytes else np.empty(0, np.uint8)


class Array(_native.Array):
    """Elements on a device, in row order. Its memory is freed when it and all its views have gone.

    A `Device` makes one. Indexing, `reshape` and `view` give views of the same memory, which must be contiguous.
    """

    __slots__ = ("_device", "_dtype", "_foreign_type", "_shape")
    _device: "Device"
    _shape: tuple[int, ...]
    _dtype: np.dtype
    _foreign_type: _exchange.ElementType | None

    @classmethod
    def _over(
        cls,
        device: "Device",
        memory: _native.Array,
        shape: tuple[int, ...],
        dtype: np.dtype,
        offset: int = 0,
        foreign_type: _exchange.ElementType | None = None,
    ) -> Self:
        """`foreign_type` is DLPack's for elements that NumPy lacks, which `dtype` then holds as unsigned integers."""
        kind = {"f": "f", "i": "i", "u": "i"}.get(dtype.kind)
        element = kind and f"{kind}{dtype.itemsize * 8}"
        array = cls(memory, offset, math.prod(shape) * dtype.itemsize, element, dtype.kind == "i")
        array._device, array._shape, array._dtype, array._foreign_type = device, shape, dtype, foreign_type
        return array

    @property
    def device(self) -> "Device":
        return self._device

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype:
        return self._dtype

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    @property
    def offset(self) -> int:
        """How many bytes into its allocation it starts, which decides how it is aligned."""
        return self._offset()

    @property
    def address(self) -> int | None:
        """Its address in kernels, to store in another array; `None` where kernels reach only their arguments."""
        return self._address()

    def numpy(self) -> np.ndarray:
        """Waits for the device, and gives a copy."""
        copy = np.empty(self._shape, self._dtype)
        self._device._wait()
        self._read(_bytes_in(copy))
        return copy

    def write(self, values: ArrayLike) -> None:
        """Queues a write of all its elements. The values are broadcast and converted as by `numpy.copyto`."""
        if not (
            isinstance(values, np.ndarray)
            and (values.shape, values.dtype) == (self._shape, self._dtype)
            and values.flags.c_contiguous
        ):
            given, values = values, np.empty(self._shape, self._dtype)
            np.copyto(values, given)
        self._write(_bytes_in(values))

    def _outline(self) -> np.ndarray:
        """A NumPy array that is laid out like this one, for NumPy to work out views. It has no memory to be read."""
        strides = [self._dtype.itemsize * math.prod(self._shape[axis + 1 :]) for axis in range(self.ndim)]
        return np.lib.stride_tricks.as_strided(np.empty(1, self._dtype), self._shape, strides, writeable=False)

    def _view(self, outline: np.ndarray, part: np.ndarray) -> Self:
        if not part.flags.c_contiguous:
            raise ValueError("a view on a device must be contiguous; pass the whole array, and its strides as numbers")
        offset = part.__array_interface__["data"][0] - outline.__array_interface__["data"][0] if part.size else 0
        foreign_type = self._foreign_type if part.dtype == self._dtype else None
        return self._over(self._device, self, part.shape, plain(part.dtype), offset, foreign_type)

    def __getitem__(self, index: Any) -> Self:
        # Any other index would have NumPy read the outline.
        parts = [
            part if part is None or part is ... or isinstance(part, slice) else operator.index(part)
            for part in (index if isinstance(index, tuple) else (index,))
        ]
        outline = self._outline()
        return self._view(outline, outline[tuple(parts if ... in parts else [*parts, ...])])

    def reshape(self, *shape: Any) -> Self:
        outline = self._outline()
        return self._view(outline, outline.reshape(*shape))

    def view(self, dtype: DTypeLike) -> Self:
        """The same bytes as elements of another dtype."""
        outline = self._outline()
        return self._view(outline, outline.view(plain(dtype)))

    def __len__(self) -> int:
        return len(self._outline())

    def __repr__(self) -> str:
        return f"<warpline.Array of {self._dtype}{list(self._shape)} on {self._device.kind}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("NumPy gets a copy of an array on a device; to share its memory, use `from_dlpack`")
        return np.asarray(self.numpy(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _exchange.place_of(self._device)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return _exchange.to_dlpack(self, stream, max_version, dl_device, copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return _exchange.cuda_array_interface(self)
