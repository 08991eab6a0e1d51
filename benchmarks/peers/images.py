"""Operands for the vision cases: a photo, in any type, size and view."""

from functools import cache
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np

from .grid import Sample

PHOTO = Path(__file__).parents[2] / "examples" / "chelsea.png"
VIEWS = [""] * 7 + ["a crop"] * 2 + ["mirrored"]
# Room for crops to begin at.
MARGIN = 40


def textured(size: tuple[int, int]) -> Any:
    """A photo, tiled, so that every size has the same detail per pixel."""
    photo = fv.read_image(PHOTO)
    tiled = np.pad(photo, [(0, size[0]), (0, size[1]), (0, 0)], "symmetric")
    return tiled[: size[0], : size[1]].copy()


@cache
def scene(dtype: str, channels: int) -> Any:
    """The largest image. Types of more than 8 bits have noise in the others."""
    pixels = textured((2160 + MARGIN, 3840 + MARGIN))[..., [1, 0, 2, 1][:channels]]
    pixels = np.ascontiguousarray(pixels[..., 0] if channels == 1 else pixels)
    if dtype == "uint8":
        return pixels
    noise = np.resize(np.random.default_rng(1).random(100_003, np.float32), pixels.shape)
    scale, offset = {"uint16": (256, 0), "int16": (16, -2048)}.get(dtype, (1, 0))
    return ((pixels + noise) * scale + offset).astype(dtype)


def image(sample: Sample, dtype: str = "", channels: int = 0) -> Any:
    """Another part of the scene with each call."""
    top, left = sample.random.integers(MARGIN, size=2)
    whole = scene(dtype or sample.dtype, channels or sample.channels)
    crop = whole[top : top + sample.height, left : left + sample.width]
    return {"": crop.copy, "a crop": lambda: crop, "mirrored": lambda: crop[:, ::-1]}[sample.view]()
