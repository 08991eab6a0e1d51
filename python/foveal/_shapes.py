"""Components, contours, and what is measured of a polygon.

A mask is uint8 or bool. A polygon is [N, 2] of x and y, OpenCV's [N, 1, 2], or key points.
"""

from typing import Any, Literal, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import DeviceLike
from ._core import Tensor

Array: TypeAlias = Tensor | ArrayLike
ContourMode: TypeAlias = Literal["outer", "all", "two_level", "tree"]
RotatedRectangle: TypeAlias = tuple[tuple[float, float], tuple[float, float], float]

_COMPONENT = np.dtype(
    [
        *((name, "i4") for name in ("left", "top", "width", "height")),
        ("area", "i8"),
        ("x", "f8"),
        ("y", "f8"),
    ]
)
_ORDERS = ("20", "11", "02", "30", "21", "12", "03")
_MOMENTS = ("m00", "m10", "m01", *(kind + order for kind in ("m", "mu", "nu") for order in _ORDERS))


def connected_components(
    mask: Array, connectivity: int = 8, *, device: DeviceLike = "cpu"
) -> tuple[Any, NDArray[np.void]]:
    """Int32 labels for the groups of pixels that touch, and a row of statistics for each label.

    Label 0 is the background. A row has the fields left, top, width, height and area, and the
    centroid's x and y. In a graph, use `label_components`.
    """
    labels, rows = _core.connected_components(mask, connectivity, device)
    return labels, np.frombuffer(rows, _COMPONENT)


@overload
def find_contours(
    mask: Array,
    mode: ContourMode = "outer",
    corners_only: bool = True,
    *,
    return_hierarchy: Literal[False] = False,
    device: DeviceLike = "cpu",
) -> list[NDArray[np.int32]]: ...
@overload
def find_contours(
    mask: Array,
    mode: ContourMode = "outer",
    corners_only: bool = True,
    *,
    return_hierarchy: Literal[True],
    device: DeviceLike = "cpu",
) -> tuple[list[NDArray[np.int32]], NDArray[np.int32]]: ...
def find_contours(
    mask: Array,
    mode: ContourMode = "outer",
    corners_only: bool = True,
    *,
    return_hierarchy: bool = False,
    device: DeviceLike = "cpu",
) -> Any:
    """The borders of a mask's components, each as int32 [N, 2] of x and y.

    'outer' leaves out all that lies in another. The hierarchy has a row for each contour: the
    indices of its next and previous siblings, its first child and its parent, or -1.
    """
    return _core.find_contours(mask, mode, bool(corners_only), bool(return_hierarchy), device)


def contour_area(points: Array, oriented: bool = False) -> float:
    """If `oriented`, it is negative where the polygon goes anticlockwise, as outer contours do."""
    return _core.contour_area(points, bool(oriented))


def contour_length(points: Array, closed: bool = True) -> float:
    """The sum of the sides, with the last one back to the start if `closed`."""
    return _core.contour_length(points, bool(closed))


def contour_moments(points: Array) -> dict[str, float]:
    """Up to the third order: 'm00' to 'm03', the central 'mu20' on, and the normalised 'nu20' on."""
    return dict(zip(_MOMENTS, _core.contour_moments(points), strict=False))


def bounding_rectangle(points: Array) -> tuple[int, int, int, int]:
    """The left, top, width and height of the pixels that the points lie in."""
    return _core.bounding_rectangle(points)


def minimum_area_rectangle(points: Array) -> RotatedRectangle:
    """Its centre, its sides along and across its direction, and that in degrees from -90 to 0."""
    return _core.minimum_area_rectangle(points)


def rectangle_corners(rectangle: RotatedRectangle) -> NDArray[Any]:
    """Float32 [4, 2], clockwise, of what `minimum_area_rectangle` gives."""
    return _core.rectangle_corners(*rectangle)


def convex_hull(points: Array) -> NDArray[Any]:
    """The points that are the hull's corners, clockwise."""
    return _core.convex_hull(points)


def approximate_polygon(points: Array, epsilon: float, closed: bool = True) -> NDArray[Any]:
    """The points that Douglas and Peucker's method keeps, for sides within `epsilon` of the rest."""
    return _core.approximate_polygon(points, epsilon, bool(closed))
