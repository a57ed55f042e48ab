"""NumPy's arrays and Warpline's, with the methods of a tensor that Triton calls."""

from typing import Any, Self

import numpy as np

from .. import Array
from .._arrays import plain


class HostTensor(np.ndarray):
    def data_ptr(self) -> int:
        return self.ctypes.data

    def zero_(self) -> None:
        self[...] = 0

    def clone(self) -> Self:
        return self.copy()

    def copy_(self, other: np.ndarray) -> None:
        self[...] = other


class DeviceTensor(Array):
    __slots__ = ()

    def data_ptr(self) -> int:
        """Triton looks only at its alignment."""
        return self.offset

    def zero_(self) -> None:
        self.write(np.zeros(self.shape, self.dtype))

    def clone(self) -> np.ndarray:
        return self.numpy()

    def copy_(self, other: np.ndarray) -> None:
        self.write(other)


def as_triton_takes(value: Any) -> Any:
    """An argument of a kernel. An array gives a view of the same memory."""
    if isinstance(value, np.ndarray):
        plain(value.dtype)
        return value.view(HostTensor)
    if isinstance(value, Array):
        return DeviceTensor._over(value.device, value, value.shape, value.dtype)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(as_triton_takes, value))
    return value
