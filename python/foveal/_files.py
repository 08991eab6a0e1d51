"""Pictures, weights and labels."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arrays import result, view


def read_image(path: str | PathLike[str]) -> NDArray[np.uint8]:
    """Reads a JPEG, PNG, PPM or PGM as RGB [height, width, 3], upright by its EXIF orientation."""
    return np.asarray(_core.read_image(Path(path)).numpy())


def write_image(path: str | PathLike[str], image: ArrayLike) -> None:
    """Writes uint8 [height, width] or [height, width, 1, 3 or 4] as .png or .jpg."""
    _core.write_image(Path(path), view(image))


def read_labels(path: str | PathLike[str]) -> list[str]:
    """Reads one class name per line of a UTF-8 file."""
    return list(_core.read_labels(Path(path)))


def read_safetensors(path: str | PathLike[str]) -> dict[str, Any]:
    """Reads a safetensors file into arrays, or for bfloat16 into tensors."""
    return {name: result(values) for name, values in _core.read_safetensors(Path(path))}
