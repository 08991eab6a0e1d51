"""Edges, corners and descriptors."""

from typing import Any

from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import DeviceLike, view
from ._core import Tensor
from ._geometry import Points, Size


def refine_corners(
    image: Tensor | ArrayLike,
    corners: Points,
    window: Size = (11, 11),
    zero_zone: Size = (0, 0),
    iterations: int = 30,
    epsilon: float = 0.001,
) -> NDArray[Any]:
    """The corners' places between pixels, as float32 [N, 2], as OpenCV's cornerSubPix finds them.

    `window`, and the `zero_zone` that is left out of its middle, have whole odd sides: twice
    OpenCV's, and 1. A corner that would leave its window stays where it is.
    """
    return _core.refine_corners(
        view(image, "uint8"), corners, window, zero_zone, iterations, epsilon
    )


def orb_features(
    image: Tensor | ArrayLike,
    capacity: int = 500,
    scale_step: float = 1.2,
    levels: int = 8,
    threshold: int = 20,
    margin: int = 31,
    *,
    mask: Tensor | ArrayLike | None = None,
    device: DeviceLike = "cpu",
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Up to `capacity` oriented key points of a grey uint8 image, and their uint8 [N, 32] descriptors.

    They are FAST corners above `threshold` on each level of a pyramid, at least `margin` from its
    edges, and where `mask` is not 0. The descriptors do not mix with OpenCV's.
    """
    allowed = None if mask is None else view(mask, "uint8")
    return _core.orb_features(
        view(image, "uint8"), capacity, scale_step, levels, threshold, margin, allowed, device
    )


def orb_descriptors(
    image: Tensor | ArrayLike,
    points: Points,
    scale_step: float = 1.2,
    *,
    device: DeviceLike = "cpu",
) -> NDArray[Any]:
    """The descriptor of orb_features for each of these points.

    Key points that have a scale keep it, and their orientation. Other points are described at full
    size, and oriented here.
    """
    return _core.orb_descriptors(view(image, "uint8"), points, scale_step, device)


def match_descriptors(
    query: Tensor | ArrayLike,
    train: Tensor | ArrayLike,
    ratio: float | None = None,
    cross_check: bool = False,
    max_distance: int | None = None,
    *,
    device: DeviceLike = "cpu",
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Pairs binary descriptors with their nearest: indices into `query`, into `train`, and distances.

    A pair stays if it is nearer than `ratio` times the second nearest, if with `cross_check` each
    is the other's nearest, and if they differ in at most `max_distance` bits.
    """
    return _core.match_descriptors(
        view(query, "uint8"), view(train, "uint8"), ratio, cross_check, max_distance, device
    )
