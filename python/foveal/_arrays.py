"""From what users pass to tensors, and back."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._core import Device, Error, Quantization, Tensor

DeviceLike: TypeAlias = Device | str

KEYPOINT = np.dtype(
    [
        ("x", "i4"),
        ("y", "i4"),
        ("strength", "f4"),
        ("scale", "f4"),
        ("orientation", "f4"),
        ("tracking_status", "i4"),
        ("error", "f4"),
    ]
)


def is_literal(value: object) -> bool:
    """Whether this is written out in Python, and so has no element type of its own."""
    if isinstance(value, list | tuple):
        return all(is_literal(item) for item in value[:1])
    return type(value) in (bool, int, float)


def view(value: Any, dtype: str | None = None) -> Tensor:
    """A tensor over `value`'s memory, or over a copy if that is byte-swapped or misaligned.

    A literal gets `dtype` if that is a float type or holds its values. Otherwise its floats are float32.
    """
    if isinstance(value, Tensor):
        return value
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        return _core.view(value.detach() if getattr(value, "requires_grad", False) else value)
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise Error(f"expected an array: {error}") from None
    if array.dtype == KEYPOINT and array.ndim == 1:
        return _core.view_keypoints(np.require(array, requirements=["C", "A"]).view(np.uint8))
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise Error(
            f"expected an array of real numbers or bools, got {type(value).__name__} of {array.dtype}"
        )
    if is_literal(value):
        array = _typed(array, dtype)
    if not (array.dtype.isnative and array.flags.aligned):
        array = array.astype(array.dtype.newbyteorder("="))
    return _core.view(array)


def writing_to(out: Any) -> AbstractContextManager[Tensor]:
    """A tensor over `out`'s memory, or a stand-in if that is byte-swapped or misaligned."""
    is_odd = isinstance(out, np.ndarray) and not (out.dtype.isnative and out.flags.aligned)
    return (
        _stand_in(out)
        if is_odd and out.flags.writeable
        else nullcontext(_core.view_for_writing(out))
    )


@contextmanager
def _stand_in(out: np.ndarray[Any, Any]) -> Iterator[Tensor]:
    native = np.empty(out.shape, out.dtype.newbyteorder("="))
    yield _core.view_for_writing(native)
    out[...] = native


def _typed(array: np.ndarray[Any, Any], dtype: str | None) -> np.ndarray[Any, Any]:
    if dtype is not None and dtype != "bfloat16":
        with np.errstate(all="ignore"):
            converted = array.astype(dtype)
        if converted.dtype.kind == "f" or np.array_equal(converted, array):
            return converted
    return array.astype(np.float32) if array.dtype.kind == "f" else array


def result(values: Tensor) -> Any:
    """A NumPy array, if NumPy can hold all that the tensor means."""
    return values.numpy() if values.quantization is None and values.dtype != "bfloat16" else values


def tensor(
    values: Tensor | ArrayLike,
    quantization: Quantization | None = None,
    *,
    device: DeviceLike = "cpu",
) -> Tensor:
    """Wraps an array without a copy, or copies it into a device's memory.

    With `quantization`, the values are the stored integers. `cast` quantizes real numbers.
    """
    wrapped = view(values)
    return (wrapped if quantization is None else wrapped.with_quantization(quantization)).to(device)
