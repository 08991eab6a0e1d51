"""Operators whose results are lists of key points."""

import operator
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import KEYPOINT, DeviceLike, view
from ._core import Error, Tensor


@overload
def threshold_keypoints(
    image: Tensor | ArrayLike,
    threshold: int,
    *,
    capacity: int | None = None,
    return_count: Literal[False] = False,
    device: DeviceLike = "cpu",
    out: NDArray[np.void] | None = None,
) -> NDArray[np.void]: ...
@overload
def threshold_keypoints(
    image: Tensor | ArrayLike,
    threshold: int,
    *,
    capacity: int | None = None,
    return_count: Literal[True],
    device: DeviceLike = "cpu",
    out: NDArray[np.void] | None = None,
) -> tuple[NDArray[np.void], int]: ...
def threshold_keypoints(
    image: Tensor | ArrayLike,
    threshold: int,
    *,
    capacity: int | None = None,
    return_count: bool = False,
    device: DeviceLike = "cpu",
    out: NDArray[np.void] | None = None,
) -> Any:
    """A key point for every pixel of a 2-D uint8 image at or above `threshold`, in row order.

    The result is a structured array of `KEYPOINT`. `capacity`, or the length of `out`, limits it to
    the first points. `return_count` adds how many there are in all; without it, more points than
    fit are an error.
    """
    if out is not None:
        if (
            not isinstance(out, np.ndarray)
            or out.dtype != KEYPOINT
            or out.ndim != 1
            or not out.flags.writeable
        ):
            raise Error(
                "threshold_keypoints: out: expected a writable 1-D array of foveal.KEYPOINT"
            )
        capacity = len(out) if capacity is None else min(capacity, len(out))
    if not isinstance(threshold, int | np.integer) or not 0 <= threshold <= 255:
        raise Error(
            f"threshold_keypoints: threshold: expected a whole number from 0 to 255, got {threshold!r}"
        )
    content, count = _core.threshold_keypoints(
        view(image, "uint8"), operator.index(threshold), capacity, device
    )
    points = np.asarray(content.numpy())
    if count > len(points) and not return_count:
        raise Error(
            f"threshold_keypoints: there are {count} points, and room for {len(points)}: "
            "return_count=True accepts that"
        )
    if out is not None:
        out[: len(points)] = points
        points = out[: len(points)]
    return (points, count) if return_count else points
