"""Where `prepare_image` puts a picture."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Error


class Region(NamedTuple):
    """A rectangle of pixels."""

    top: int
    left: int
    height: int
    width: int

    @property
    def slices(self) -> tuple[slice, slice]:
        """Its rows and columns, as in `image[region.slices]`."""
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)


class Placement(NamedTuple):
    """The `source` part of a picture becomes the `target` part of a network's input."""

    source: Region
    target: Region

    def to_picture(self, places: ArrayLike) -> NDArray[Any]:
        """Maps points or boxes back from the network's input. The last axis is x and y in turn."""
        values = np.asarray(places, np.float64)
        if values.ndim == 0 or values.shape[-1] % 2:
            raise Error(f"places: expected pairs of x and y, got the shape {values.shape}")
        source, target = self
        scale = source.width / target.width, source.height / target.height
        pairs = values.reshape(-1, 2) - (target.left, target.top)
        return np.reshape(pairs * scale + (source.left, source.top), values.shape)


def place_image(
    picture: tuple[int, ...],
    size: tuple[int, int] | int = (224, 224),
    fit: Literal["stretch", "crop", "letterbox"] = "stretch",
    crop_fraction: float = 1.0,
) -> Placement:
    """What `prepare_image` does, with these options, to a picture of this (height, width) or shape."""
    source, target = _core.place_image(picture[:2], size, fit, crop_fraction)
    return Placement(Region(*source), Region(*target))
