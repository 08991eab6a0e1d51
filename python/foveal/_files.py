"""Pictures, weights and labels."""

from io import TextIOBase
from mmap import mmap
from os import PathLike
from pathlib import Path
from typing import IO, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arrays import result, view
from ._core import Error

__all__ = [
    "decode_image",
    "encode_image",
    "image_formats",
    "read_image",
    "read_labels",
    "read_safetensors",
    "write_image",
]

ImageMode: TypeAlias = Literal["rgb", "gray", "rgba", "unchanged"]


def image_formats() -> list[str]:
    """The usual extension of each picture format that this build reads and writes."""
    return _core.image_formats()


def read_image(
    path: str | PathLike[str] | IO[bytes],
    mode: ImageMode = "rgb",
    dtype: DTypeLike | None = None,
    least_side: int = 0,
) -> NDArray[Any]:
    """Reads a JPEG, PNG, WebP, BMP, TIFF, PPM or PGM from a file, a pipe or a binary file object.

    It is turned upright by its orientation, and of several frames or pages it is the first.
    "rgb" gives [height, width, 3] and "gray" [height, width], with what is transparent laid over
    white. "rgba" keeps the alpha, and "unchanged" the file's channels. `dtype` is uint8 or uint16,
    and by default the file's own depth. With a `least_side`, a JPEG is decoded at a half, a quarter
    or an eighth of its size, which is much faster, if both sides still have so many pixels.
    """
    if isinstance(path, str | PathLike):
        return _core.read_image(Path(path), mode, dtype, least_side).numpy()
    _expect_binary_file(path, "read")
    return decode_image(path.read(), mode, dtype, least_side)


def decode_image(
    data: bytes | bytearray | memoryview | mmap | NDArray[np.uint8],
    mode: ImageMode = "rgb",
    dtype: DTypeLike | None = None,
    least_side: int = 0,
) -> NDArray[Any]:
    """Reads a picture from a file's content, as `read_image` does from the file."""
    try:
        content = np.asarray(memoryview(data))  # type: ignore[arg-type, unused-ignore]
    except TypeError:
        raise Error(f"data: expected a file's bytes, got {type(data).__name__}") from None
    return _core.decode_image(view(content.ravel().view(np.uint8)), mode, dtype, least_side).numpy()


def encode_image(image: ArrayLike, format: str, quality: int | None = None) -> bytes:
    """The content of a file, from uint8 or uint16 [height, width] or [height, width, 1 to 4].

    `format` is an extension: "jpg", "png", "webp", "bmp", "tiff", "ppm" or "pgm". JPEG, WebP and BMP
    have 8 bits. For JPEG, PPM and PGM, what is transparent is laid over white. `quality`, from 1 to
    100, is for JPEG, where it is otherwise 95, and for WebP, which is otherwise lossless.
    """
    return _core.encode_image(view(image), format, quality)


def write_image(
    path: str | PathLike[str] | IO[bytes],
    image: ArrayLike,
    quality: int | None = None,
    format: str | None = None,
) -> None:
    """Writes what `encode_image` gives to a file, a pipe or a binary file object.

    By default the name's extension tells the format.
    """
    if isinstance(path, str | PathLike):
        _core.write_image(Path(path), view(image), quality, format or "")
    else:
        _expect_binary_file(path, "write")
        extension = Path(str(getattr(path, "name", ""))).suffix
        path.write(encode_image(image, format or extension, quality))


def _expect_binary_file(file: object, method: str) -> None:
    if isinstance(file, TextIOBase):
        raise Error("path: expected a binary file, got one that is open for text")
    if not hasattr(file, method):
        raise Error(
            f"path: expected a path or a binary file, got {type(file).__name__}; "
            "decode_image and encode_image work on bytes"
        )


def read_labels(path: str | PathLike[str]) -> list[str]:
    """Reads one class name per line of a UTF-8 file."""
    return list(_core.read_labels(Path(path)))


def read_safetensors(path: str | PathLike[str]) -> dict[str, Any]:
    """Reads a safetensors file into arrays, or for bfloat16 into tensors."""
    return {name: result(values) for name, values in _core.read_safetensors(Path(path))}
