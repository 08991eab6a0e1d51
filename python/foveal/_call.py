"""What every generated function does with its arguments."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import DeviceLike as DeviceLike
from ._arrays import is_literal, result, view, writing_to
from ._core import Error, Tensor
from ._graph import Value

Operand: TypeAlias = Value | Tensor | ArrayLike
Output: TypeAlias = Tensor | NDArray[Any]

_FUNCTIONS = _core.functions()
_POSITIONS = [function["name"] for function in _FUNCTIONS].index("vision.positions")


# The types of inputs that do not follow the data's.
_OWN_TYPES = {
    "indices": "int64",
    "targets": "int64",
    "labels=": "int64",
    "lengths=": "int64",
    "condition": "bool",
    "rois": "float32",
    "value": "float64",
}


def _as_points(points: Any) -> NDArray[np.float32]:
    """From key points, or from [N, 2] or OpenCV's [N, 1, 2] of any type."""
    array = np.asarray(points)
    if array.dtype.names:
        array = np.stack([array["x"], array["y"]], -1)
    return (array.reshape(-1, 2) if array.shape[1:] == (1, 2) or not array.size else array).astype(
        np.float32
    )


# Small inputs that people hold in many forms.
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "matrix": lambda matrix: np.asarray(matrix, np.float64),
    "models*": lambda model: np.asarray(model, np.float32).ravel(),
    "points": _as_points,
    "guess=": _as_points,
}


_TAKES_ARRAYS_AS_THEY_ARE = [
    _CONVERSIONS.keys().isdisjoint(function["inputs"]) for function in _FUNCTIONS
]


def _has_plain_matrix(index: int, inputs: list[Any]) -> bool:
    return (
        _FUNCTIONS[index]["inputs"][-1] == "matrix"
        and type(inputs[-1]) is np.ndarray
        and inputs[-1].dtype.char in "fd"
    )


def _operand(name: str, item: Any) -> Any:
    if _CONVERSIONS.get(name) is _as_points:
        # A graph's corners come with their count.
        if isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], Value):
            item = item[0]
        if isinstance(item, Value) and item.dtype == "keypoint":
            return call(_POSITIONS, [item], [], "cpu", None)
        if isinstance(item, Tensor) and item.dtype == "keypoint":
            item = item.numpy()
    if item is None or isinstance(item, Value | Tensor):
        return item
    if name in _CONVERSIONS:
        try:
            return view(_CONVERSIONS[name](item))
        except (TypeError, ValueError) as error:
            raise Error(f"{name.rstrip('*=')}: expected an array of numbers: {error}") from None
    return item if is_literal(item) else view(item)


def _operands(index: int, inputs: list[Any]) -> list[Value | Tensor | None]:
    """Views the inputs. Literals take the type of the first array, unless they have their own."""
    names = _FUNCTIONS[index]["inputs"]
    names = names + names[-1:] * (len(inputs) - len(names))
    operands = [_operand(name, item) for name, item in zip(names, inputs, strict=False)]
    arrays = (
        item
        for name, item in zip(names, operands, strict=False)
        if isinstance(item, Value | Tensor) and name not in _OWN_TYPES
    )
    common = next((item.dtype for item in arrays), None)
    # Where all are literals, whole numbers are floats too, as in softmax([1, 2, 3]).
    return [
        view(item, _OWN_TYPES.get(name, common or "float32")) if is_literal(item) else item
        for name, item in zip(names, operands, strict=False)
    ]


def call(
    index: int, inputs: list[Any], options: list[Any], device: DeviceLike, out: Output | None
) -> Any:
    """Computes function number `index`, or adds it to the graph that an input belongs to."""
    # The usual call skips all that follows, which would take as long as a small image does.
    if out is None and (_TAKES_ARRAYS_AS_THEY_ARE[index] or _has_plain_matrix(index, inputs)):
        results = _core.compute_arrays(index, inputs, options, device, _operands)
        if results is not None:
            return results
    function = _FUNCTIONS[index]
    operands: list[Any] = _operands(index, inputs)
    graph = next((item.graph for item in operands if isinstance(item, Value)), None)
    outputs: list[Any]
    if graph is not None:
        if out is not None:
            raise Error(f"{function['name']}: out: a graph's value has no array to write to")
        outputs = graph._add(index, operands, options)
    elif out is not None:
        with writing_to(out) as target:
            _core.compute(index, operands, options, device, target)
        return out
    else:
        outputs = _core.compute(index, operands, options, device, None)
        if not any(isinstance(item, Tensor) for item in inputs):
            outputs = [result(output) for output in outputs]
    return tuple(outputs) if len(outputs) > 1 or function["result"] == "several" else outputs[0]


def find(
    index: int, inputs: list[Any], options: list[Any], device: DeviceLike, return_count: bool
) -> Any:
    """The same for a function whose results are a list and its full length."""
    rows, count = call(index, inputs, options, device, None)
    if isinstance(rows, Value):
        return rows, count
    return (rows, int(np.asarray(count))) if return_count else rows
