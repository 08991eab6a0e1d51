"""Operands for the tensor cases, in any type, size and view."""

from functools import cache
from typing import Any

import numpy as np
import torch

from .grid import PYTORCH, Sample

NUMPY = "NumPy"
VIEWS = [""] * 8 + ["a crop", "every second column"]


class Brain(np.ndarray):
    """The bits of bfloat16 numbers, which NumPy lacks."""


@cache
def numbers(dtype: str, low: float, high: float) -> Any:
    """Enough for no branch predictor to learn them."""
    values = np.random.default_rng(1).uniform(low, high, 100_003)
    if dtype == "bfloat16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    if dtype == "bool":
        return values > (low + high) / 2
    # Integers count sixteenths.
    scale = 1 if "float" in dtype else 16
    return (scale * (np.abs(values) if "uint" in dtype else values)).astype(dtype)


def array(
    sample: Sample,
    *shape: int,
    dtype: str = "",
    span: tuple[float, float] = (-4, 4),
    dense: bool = False,
) -> Any:
    """Of the sample's shape and type, unless others are given."""
    shape, dtype = shape or sample.shape, dtype or sample.dtype
    view = "" if dense or len(shape) < 2 else sample.view
    width = {"": shape[1:2], "a crop": [side + 7 for side in shape[1:2]]}.get(
        view, [2 * side for side in shape[1:2]]
    )
    values = np.roll(numbers(dtype, *span), sample.random.integers(100_000))
    whole = np.resize(values, (shape[0], *width, *shape[2:]))
    part = whole if not view else whole[:, 3:-4] if view == "a crop" else whole[:, ::2]
    return part.view(Brain) if dtype == "bfloat16" else part


def convert(contender: str, operand: Any) -> Any:
    """To what a contender takes, without a copy."""
    if isinstance(operand, (list, tuple)):
        return type(operand)(convert(contender, item) for item in operand)
    if isinstance(operand, Brain):
        if contender == NUMPY:
            raise TypeError("NumPy has no bfloat16")
        return torch.from_numpy(np.asarray(operand)).view(torch.bfloat16)
    is_converted = contender == PYTORCH and isinstance(operand, np.ndarray)
    return torch.from_numpy(operand) if is_converted else operand
