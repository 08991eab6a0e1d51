"""How far apart two runtimes' results are."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._model import Port


def difference(ours: Any, theirs: Any) -> float:
    """The largest, as a share of their largest magnitude. Infinite for another shape."""
    expected = np.asarray(theirs, np.float64)
    if expected.shape != np.shape(ours):
        return math.inf
    with np.errstate(all="ignore"):
        largest = np.abs(ours - expected).max(initial=0)
        return float(largest and largest / np.abs(expected).max())


def _output_difference(port: Port, ours: Any, theirs: Any) -> float:
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if ours.shape != theirs.shape:
        return math.inf
    if ours.dtype.kind != "f" and port.quantization is None:
        # Labels and indices, of which a near tie may flip one by any amount.
        return np.count_nonzero(ours != theirs) / max(ours.size, 1)
    # An infinity or a NaN must be the same in both.
    finite = np.isfinite(ours) & np.isfinite(theirs)
    if not np.array_equal(ours[~finite], theirs[~finite], equal_nan=True):
        return math.inf
    if port.quantization is not None:
        # The magnitude of stored integers depends on the zero point, so their whole range counts.
        limits = np.iinfo(ours.dtype)
        return float(np.abs(ours.astype(np.float64) - theirs).max(initial=0)) / (
            limits.max - limits.min
        )
    return difference(ours[finite], theirs[finite])


def largest_difference(ports: Sequence[Port], ours: Sequence[Any], theirs: Sequence[Any]) -> float:
    """Over a model's outputs. Of labels it is the share that differ."""
    if len(ours) != len(theirs):
        return math.inf
    return max(map(_output_difference, ports, ours, theirs))
