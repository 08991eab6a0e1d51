"""Tensors and their descriptions, in ONNX Runtime's terms."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _errors

# ONNX's numbers for the element types.
_DTYPES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
    16: "bfloat16",
}


def dtype_of(element_type: int | DTypeLike) -> str:
    """The name that NumPy and Foveal have for a type, which may be given by ONNX's number."""
    if isinstance(element_type, int):
        return _DTYPES.get(element_type, "undefined")
    return str(np.dtype(element_type).name)


def type_name(dtype: str) -> str:
    """As in "tensor(float)"."""
    return f"tensor({ {'float32': 'float', 'float64': 'double'}.get(dtype, dtype) })"


def expect_cpu(device_type: str) -> None:
    """Refuses memory that is not the host's."""
    if device_type.lower() != "cpu":
        raise RuntimeError(f"expected memory on the device 'cpu', got {device_type!r}")


def _numpy_dtype(element_type: int | DTypeLike) -> np.dtype[Any]:
    name = dtype_of(element_type)
    if name == "bfloat16" or name not in _DTYPES.values():
        raise _errors.NotImplemented(f"an OrtValue cannot hold the element type {element_type}")
    return np.dtype(name)


def array_at(address: int, element_type: int | DTypeLike, shape: Sequence[int]) -> NDArray[Any]:
    """A view of the caller's memory."""
    dtype = _numpy_dtype(element_type)
    size = math.prod(shape) * dtype.itemsize
    if size and not address:
        raise ValueError(f"buffer_ptr: expected the address of {size} bytes, got 0")
    memory = memoryview((ctypes.c_byte * size).from_address(address)) if size else None
    return np.ndarray(shape, dtype, memory)


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A size that is left open is its name, or None."""

    name: str
    type: str
    shape: list[int | str | None]


class OrtValue:
    """A tensor in the host's memory, which it shares with a NumPy array."""

    def __init__(self, array: NDArray[Any]) -> None:
        self._array = np.asarray(array, _numpy_dtype(array.dtype), order="C")

    @classmethod
    def ortvalue_from_numpy(
        cls,
        array: NDArray[Any],
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        """Shares the array's memory, if that is contiguous."""
        expect_cpu(device_type)
        return cls(array)

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, array: NDArray[Any], /, onnx_element_type: int
    ) -> OrtValue:
        """Reads the array's bytes as another type of the same size."""
        return cls(array.view(_numpy_dtype(onnx_element_type)))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: int | DTypeLike,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        """New zeros."""
        expect_cpu(device_type)
        return cls(np.zeros(shape, _numpy_dtype(element_type)))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        """Shares the memory of a tensor, such as PyTorch's."""
        return cls(np.from_dlpack(data))

    def numpy(self) -> NDArray[Any]:
        """A view of its memory."""
        return self._array.view()

    def update_inplace(self, data: OrtValue | NDArray[Any]) -> None:
        """Copies as many values as it holds."""
        values = np.asarray(data)
        if values.size != self._array.size:
            raise RuntimeError(f"expected {self._array.size} values, got {values.size}")
        np.copyto(self._array, values.reshape(self._array.shape))

    def shape(self) -> list[int]:
        """Its sizes."""
        return list(self._array.shape)

    def data_type(self) -> str:
        """As in "tensor(float)"."""
        return type_name(self._array.dtype.name)

    def element_type(self) -> int:
        """ONNX's number for its type."""
        return next(number for number, name in _DTYPES.items() if name == self._array.dtype.name)

    def data_ptr(self) -> int:
        """The address of its memory."""
        return self._array.ctypes.data

    def tensor_size_in_bytes(self) -> int:
        """The size of that memory."""
        return self._array.nbytes

    def device_name(self) -> str:
        """Always "cpu"."""
        return "cpu"

    def is_tensor(self) -> bool:
        """Always true."""
        return True

    def is_tensor_sequence(self) -> bool:
        """Always false."""
        return False

    has_value = is_tensor
    is_sparse_tensor = is_tensor_sequence

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.numpy(), dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._array.__dlpack_device__()
