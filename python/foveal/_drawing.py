"""Drawing on images.

Each function changes its image in place, and returns it. An image is uint8, uint16 or float32, with
1 to 4 channels. Points are (x, y), and what falls outside the image is left out.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from numpy.typing import ArrayLike, NDArray

from . import _core

ImageT = TypeVar("ImageT")
Point: TypeAlias = Sequence[float] | NDArray[Any]
Color: TypeAlias = float | Sequence[float] | NDArray[Any]


class Font(_core.Font):
    """`Font(path)` reads a TrueType or OpenType file. Threads may share it."""


class TextExtent(NamedTuple):
    """In pixels from the origin: to the right, above the first baseline, and below it."""

    width: int
    ascent: int
    descent: int


def draw_line(
    image: ImageT,
    start: Point,
    end: Point,
    color: Color,
    thickness: int = 1,
    antialias: bool = False,
) -> ImageT:
    """Draws a line in place.

    `color` has a value for each channel, or one for all, and an alpha that is left out is opaque. As
    in OpenCV, a `thickness` of 2 covers three pixels, and 3 and 4 cover five. Only `antialias` uses
    the fractions of coordinates.
    """
    _core.draw_line(image, start, end, color, thickness, antialias)
    return image


def draw_arrow(
    image: ImageT,
    start: Point,
    end: Point,
    color: Color,
    thickness: int = 1,
    antialias: bool = False,
    tip_length: float = 0.1,
) -> ImageT:
    """Draws an arrow in place. The tip is at `end`, and its length is a share of the arrow's."""
    _core.draw_arrow(image, start, end, color, thickness, antialias, tip_length)
    return image


def draw_rectangle(
    image: ImageT,
    corner: Point,
    opposite: Point,
    color: Color,
    thickness: int = 1,
    antialias: bool = False,
) -> ImageT:
    """Draws a rectangle in place. Both corners belong to it, and a `thickness` of -1 fills it."""
    _core.draw_rectangle(image, corner, opposite, color, thickness, antialias)
    return image


def draw_circle(
    image: ImageT,
    center: Point,
    radius: float,
    color: Color,
    thickness: int = 1,
    antialias: bool = False,
) -> ImageT:
    """Draws a circle in place. A `thickness` of -1 fills it."""
    _core.draw_circle(image, center, radius, color, thickness, antialias)
    return image


def draw_polyline(
    image: ImageT, points: ArrayLike, color: Color, thickness: int = 1, antialias: bool = False
) -> ImageT:
    """Joins [N, 2] points by lines, in place."""
    _core.draw_polyline(image, points, color, thickness, antialias)
    return image


def draw_polygon(
    image: ImageT, points: ArrayLike, color: Color, thickness: int = 1, antialias: bool = False
) -> ImageT:
    """Draws the polygon of [N, 2] points in place. A `thickness` of -1 fills it."""
    _core.draw_polygon(image, points, color, thickness, antialias)
    return image


def draw_contours(
    image: ImageT,
    contours: Iterable[ArrayLike],
    color: Color,
    thickness: int = 1,
    antialias: bool = False,
) -> ImageT:
    """Draws several polygons in place. A `thickness` of -1 fills them, and one within another is a hole."""
    _core.draw_contours(image, contours, color, thickness, antialias)
    return image


def draw_mask(image: ImageT, mask: ArrayLike, color: Color, opacity: float = 0.5) -> ImageT:
    """Blends a colour in place, where a uint8 or bool [height, width] `mask` is not 0."""
    _core.draw_mask(image, mask, color, opacity)
    return image


def draw_text(
    image: ImageT,
    text: str,
    origin: Point,
    color: Color,
    size: float = 16,
    font: Font | None = None,
) -> ImageT:
    """Draws antialiased text in place, by default in DejaVu Sans.

    `origin` is the left end of the first line's baseline, and `size` the em in pixels. A character
    that the font lacks shows as a box.
    """
    _core.draw_text(image, text, origin, color, size, font)
    return image


def measure_text(text: str, size: float = 16, font: Font | None = None) -> TextExtent:
    """The room that `draw_text` takes. The heights are the font's, whatever the letters."""
    return TextExtent(*_core.measure_text(text, size, font))
