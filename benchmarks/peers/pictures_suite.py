"""Reading and writing pictures, against OpenCV."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import foveal as fv
import numpy as np
from PIL import Image

from .images import textured
from .report import Report, timing_table
from .timing import OURS, check_agreement, compare
from .vision_cases import OPENCV

ORIENTATION = 0x0112
CROP, SIDE = 256, 224


def save_photo(path: Path, orientation: int) -> Path:
    """Of 12 megapixels, at a camera's quality and with a sensor's noise."""
    noise = np.random.default_rng(1).normal(0, 2, (3000, 4000, 1))
    pixels = np.clip(cv2.resize(textured((1500, 2000)), (4000, 3000)) + noise, 0, 255)
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    Image.fromarray(pixels.astype(np.uint8)).save(path, quality=92, exif=exif)
    return path


def reduced_by_opencv(path: Path) -> Any:
    """A classifier's input, by OpenCV's fastest way."""
    small = cv2.imread(str(path), cv2.IMREAD_REDUCED_COLOR_8)
    side = round(min(small.shape[:2]) * SIDE / CROP)
    top, left = ((length - side) // 2 for length in small.shape[:2])
    crop = small[top : top + side, left : left + side]
    resized = cv2.resize(crop, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    return cv2.dnn.blobFromImage(resized, 1 / 255, swapRB=True)


def pairs(folder: Path) -> dict[str, tuple[Callable[[], Any], Callable[[], Any], float]]:
    """Our way, OpenCV's, and how far their results may differ."""
    plain, turned = save_photo(folder / "plain.jpg", 1), save_photo(folder / "turned.jpg", 6)
    device = fv.Device("cpu", threads=1)
    frame = textured((1080, 1920))
    bgr = frame[..., ::-1].copy()
    for name in ("png", "bmp", "tiff"):
        cv2.imwrite(str(folder / f"frame.{name}"), bgr)
    cv2.imwrite(str(folder / "frame.webp"), bgr, [cv2.IMWRITE_WEBP_QUALITY, 80])

    def reduced() -> Any:
        small = fv.read_image(plain, least_side=CROP)
        return fv.prepare_image(small, SIDE, "crop", SIDE / CROP, antialias=True, device=device)

    def reading(path: Path) -> tuple[Callable[[], Any], Callable[[], Any], float]:
        return (
            lambda: fv.read_image(path),
            lambda: cv2.imread(str(path), cv2.IMREAD_COLOR_RGB),
            0.02,
        )

    def writing(name: str) -> tuple[Callable[[], Any], Callable[[], Any], float]:
        ours, theirs = folder / f"ours.{name}", folder / f"theirs.{name}"

        def write_ours() -> int:
            fv.write_image(ours, frame)
            return ours.stat().st_size

        def write_theirs() -> int:
            cv2.imwrite(str(theirs), bgr)
            return theirs.stat().st_size

        # The files' sizes.
        return write_ours, write_theirs, 0.1

    return {
        "A 12 MP JPEG to a 224×224 input": (reduced, lambda: reduced_by_opencv(plain), 0.2),
        "Reading a 12 MP JPEG": reading(plain),
        "The same, turned by EXIF": reading(turned),
        "Reading a 1080p PNG": reading(folder / "frame.png"),
        "Reading a 1080p WebP": reading(folder / "frame.webp"),
        "Reading a 1080p BMP": reading(folder / "frame.bmp"),
        "Reading a 1080p TIFF": reading(folder / "frame.tiff"),
        "Writing a 1080p PNG": writing("png"),
        "Writing a 1080p JPEG": writing("jpg"),
        "Writing a 1080p BMP": writing("bmp"),
        "Writing a 1080p TIFF": writing("tiff"),
    }


def run(threads: list[int], turns: int) -> Report:
    """The codecs use one thread."""
    del threads
    cv2.setNumThreads(1)
    comparisons = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (ours, theirs, tolerance) in pairs(Path(folder)).items():
            check_agreement(name, {OURS: [ours()], OPENCV: [theirs()]}, tolerance)
            comparisons.append(compare(name, {OURS: ours, OPENCV: theirs}, turns))
    packages = ("foveal", "opencv-contrib-python-headless")
    return Report(timing_table(comparisons, {}), {}, packages=packages)
