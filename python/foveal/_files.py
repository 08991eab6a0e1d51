"""Pictures, weights and labels."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arrays import result, view

__all__ = ["read_image", "read_labels", "read_safetensors", "write_image"]


def read_image(
    path: str | PathLike[str],
    mode: Literal["rgb", "gray", "rgba", "unchanged"] = "rgb",
    dtype: DTypeLike | None = None,
    least_side: int = 0,
) -> NDArray[Any]:
    """Reads a JPEG, PNG, PPM or PGM, upright by its EXIF orientation.

    "rgb" gives [height, width, 3] and "gray" [height, width], with what is transparent laid over
    white. "rgba" keeps the alpha, and "unchanged" the file's channels. `dtype` is uint8 or uint16,
    and by default the file's own depth. With a `least_side`, a JPEG is decoded at a half, a quarter
    or an eighth of its size, which is much faster, if both sides still have so many pixels.
    """
    return np.asarray(_core.read_image(Path(path), mode, dtype, least_side).numpy())


def write_image(path: str | PathLike[str], image: ArrayLike) -> None:
    """Writes uint8 or uint16 [height, width] or [height, width, 1 to 4] as .png or .jpg.

    A JPEG has 8 bits, and what is transparent is laid over white.
    """
    _core.write_image(Path(path), view(image))


def read_labels(path: str | PathLike[str]) -> list[str]:
    """Reads one class name per line of a UTF-8 file."""
    return list(_core.read_labels(Path(path)))


def read_safetensors(path: str | PathLike[str]) -> dict[str, Any]:
    """Reads a safetensors file into arrays, or for bfloat16 into tensors."""
    return {name: result(values) for name, values in _core.read_safetensors(Path(path))}
