"""Drawing, and how OpenCV does the same."""

from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
from foveal import vision

from .grid import Case, Sample
from .images import image
from .vision_cases import BYTES, OPENCV

DRAWN_TYPES = ("uint8", "uint16", "float32")
COLOR = (250, 220, 160, 255)
CAPTION = "Tabby cat, 97%"
OPACITY = 0.5

# What lies between the image and the options.
Figure = Callable[[Sample], tuple[Any, ...]]


def canvas(sample: Sample) -> Any:
    """An image that nothing else reads, in the sample's view."""
    pixels = image(sample)
    whole = np.pad(pixels, [(1, 1), (1, 1), (0, 0)][: pixels.ndim])
    return {"": pixels, "a crop": whole[1:-1, 1:-1], "mirrored": whole[1:-1, -2:0:-1]}[sample.view]


def painted_pixels(ours: Any, theirs: Any) -> tuple[Any, Any]:
    """Those that either has changed."""
    painted = (ours != 0) | (theirs != 0)
    return ours[painted], theirs[painted]


def outlines(ours: Any, theirs: Any) -> tuple[Any, Any]:
    """The box around each drawing, where their edges are not expected to be the same."""
    boxes = [
        cv2.boundingRect(np.atleast_3d(x > 100)[..., 0].astype(np.uint8)) for x in (ours, theirs)
    ]
    return np.array(boxes[0]), np.array(boxes[1])


def drawing(
    name: str,
    variant: str,
    figure: Figure,
    peer: Callable[..., Any],
    compare: Callable[[Any, Any], tuple[Any, Any]] = painted_pixels,
    **rest: Any,
) -> Case:
    """Both are timed on one image, so for the comparison each draws again on a black one."""
    latest: list[Any] = []

    def operands(sample: Sample) -> list[Any]:
        latest[:] = canvas(sample), *figure(sample)
        return list(latest)

    def common(_ours: Any, _theirs: Any) -> tuple[Any, Any]:
        target, *arguments = latest
        ours, theirs = np.zeros((2, *target.shape), target.dtype)
        getattr(vision, name)(ours, *arguments)
        peer(theirs, *arguments)
        return compare(ours, theirs)

    rest.setdefault("types", DRAWN_TYPES)
    return Case(f"vision.{name}", variant, operands, {OPENCV: peer}, common=common, **rest)


def color(sample: Sample) -> tuple[int, ...]:
    """With a value for each channel."""
    return COLOR[: sample.channels]


def star(sample: Sample, count: int) -> Any:
    """Points around the middle, each at a distance of its own."""
    angles = 2 * np.pi * (np.arange(count) + sample.random.random()) / count
    radii = sample.random.uniform(0.2, 0.4, (count, 1))
    shares = 0.5 + radii * np.stack([np.cos(angles), np.sin(angles)], 1)
    return (shares * (sample.width, sample.height)).astype(np.int32)


def blobs(sample: Sample) -> Any:
    """A mask of a few dozen patches."""
    coarse = sample.random.random((12, 16), np.float32)
    smooth = cv2.resize(coarse, (sample.width, sample.height), interpolation=cv2.INTER_CUBIC)
    return (smooth > 0.6).astype(np.uint8)


def stroke_cases() -> Iterator[Case]:
    """Each figure thin, thick, antialiased and, where it can be, filled."""

    def ends(sample: Sample) -> tuple[Any, ...]:
        return tuple(map(tuple, star(sample, 2).tolist()))

    def disc(sample: Sample) -> tuple[Any, ...]:
        radius = sample.random.uniform(0.05, 0.4) * sample.height
        return (sample.width // 2, sample.height // 2), int(radius)

    def corners(sample: Sample) -> tuple[Any, ...]:
        return (star(sample, 12),)

    def contours(sample: Sample) -> tuple[Any, ...]:
        return (cv2.findContours(blobs(sample), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0],)

    # Ours takes True where OpenCV takes LINE_AA, and any number but 0 is true.
    figures: dict[str, tuple[Figure, Callable[..., Any]]] = {
        "line": (ends, cv2.line),
        "arrow": (ends, cv2.arrowedLine),
        "rectangle": (ends, cv2.rectangle),
        "circle": (disc, cv2.circle),
        "polyline": (corners, lambda x, points, *rest: cv2.polylines(x, [points], False, *rest)),
        "polygon": (corners, lambda x, points, *rest: cv2.drawContours(x, [points], 0, *rest)),
        "contours": (contours, lambda x, lists, *rest: cv2.drawContours(x, lists, -1, *rest)),
    }
    rounded = {"compare": outlines, "levels": 2}
    strokes: dict[str, tuple[tuple[int, ...], dict[str, Any]]] = {
        "thin": ((1,), {}),
        "thick": ((4,), rounded),
        "antialiased": ((1, cv2.LINE_AA), rounded | {"types": BYTES}),
        "filled": ((cv2.FILLED,), {}),
    }

    def with_stroke(place: Figure, stroke: tuple[int, ...]) -> Figure:
        return lambda sample: (*place(sample), color(sample), *stroke)

    for name, (place, peer) in figures.items():
        for variant, (stroke, bounds) in strokes.items():
            if variant != "filled" or name not in ("line", "arrow", "polyline"):
                yield drawing(f"draw_{name}", variant, with_stroke(place, stroke), peer, **bounds)


def mask_case() -> Case:
    """OpenCV blends a whole image of the colour, which is made beforehand, and copies through the mask."""
    solid: list[Any] = []

    def figure(sample: Sample) -> tuple[Any, ...]:
        solid[:] = [np.full(sample.shape, color(sample), sample.dtype)]
        return blobs(sample), color(sample), OPACITY

    def peer(target: Any, mask: Any, _color: Any, opacity: float) -> Any:
        return cv2.copyTo(cv2.addWeighted(target, 1 - opacity, solid[0], opacity, 0), mask, target)

    return drawing("draw_mask", "", figure, peer, levels=1)


def text_cases() -> Iterator[Case]:
    """Each in its own built-in font, so only the sizes of the texts compare."""
    face = cv2.FontFace("sans")

    def size(sample: Sample) -> int:
        return max(sample.width // 40, 7)

    def proportions(ours: Any, theirs: Any) -> tuple[Any, Any]:
        return np.array(ours, float), np.array(theirs, float)

    yield drawing(
        "draw_text",
        "",
        lambda sample: (CAPTION, (2, sample.height // 2), color(sample), size(sample)),
        lambda x, text, origin, ink, pixels: cv2.putText(x, text, origin, ink, face, pixels),
        lambda ours, theirs: proportions(*outlines(ours, theirs)),
        types=BYTES,
        share=0.15,
    )
    yield Case(
        "vision.measure_text",
        "",
        lambda sample: (CAPTION, size(sample)),
        {OPENCV: lambda text, pixels: cv2.getTextSize((0, 0), text, (0, 0), face, pixels)},
        types=BYTES,
        channels=[1],
        share=0.15,
        common=lambda ours, theirs: proportions(ours.width, theirs[2]),
    )


def all_cases() -> list[Case]:
    """Of each function."""
    return [*stroke_cases(), mask_case(), *text_cases()]
