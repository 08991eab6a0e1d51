"""Components and contours, and how OpenCV does the same."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np

from .grid import Case, Sample
from .images import image
from .vision_cases import BYTES, case

mask_case = partial(case, types=BYTES, channels=[1])


def speckled(sample: Sample) -> Any:
    """A photo's bright parts, which are many and ragged."""
    pixels = image(sample)
    return cv2.compare(pixels, float(np.median(pixels[::8, ::8])), cv2.CMP_GT)


def blobs(sample: Sample) -> Any:
    """Fewer and smooth, as a model's are."""
    pixels = cv2.blur(image(sample), (25, 25))
    return cv2.compare(pixels, float(np.percentile(pixels[::8, ::8], 70)), cv2.CMP_GT)


def mask_cases(name: str, mask: Callable[[Sample], Any]) -> Iterator[Case]:
    """Functions of one kind of mask."""

    def given(*options: Any) -> Callable[[Sample], Any]:
        return lambda sample: (mask(sample), *options)

    for touching in (8, 4):
        yield mask_case(
            "label_components",
            f"of {name}, by {touching}",
            given(touching),
            lambda x, n: cv2.connectedComponents(x, connectivity=n)[::-1],
        )
    yield mask_case(
        "connected_components",
        f"of {name}",
        given(),
        cv2.connectedComponentsWithStats,
        common=lambda ours, theirs: (
            (ours[0], ours[1].tolist()),
            ((theirs[1], np.hstack(theirs[2:]).tolist())),
        ),
    )
    for mode, code in ("outer", cv2.RETR_EXTERNAL), ("all", cv2.RETR_LIST), ("tree", cv2.RETR_TREE):
        yield mask_case(
            "find_contours",
            f"of {name}, {mode}",
            given(mode),
            lambda x, _, c=code: cv2.findContours(x, c, cv2.CHAIN_APPROX_SIMPLE)[0],
            common=lambda ours, theirs: (np.concatenate(ours), np.concatenate(theirs)),
        )
    for metric, code, size in ("l2", cv2.DIST_L2, cv2.DIST_MASK_PRECISE), ("l1", cv2.DIST_L1, 3):
        yield mask_case(
            "distance_transform",
            f"of {name}, {metric}",
            given(metric),
            lambda x, _, c=code, k=size: cv2.distanceTransform(x, c, k),
        )


def polygon_cases() -> Iterator[Case]:
    """Functions of a contour, which is longer in a larger image."""

    def outline(*options: Any) -> Callable[[Sample], Any]:
        def operands(sample: Sample) -> Any:
            contours = cv2.findContours(speckled(sample), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
            return max(contours, key=len), *options

        return operands

    yield mask_case("contour_area", "", outline(), cv2.contourArea)
    yield mask_case("contour_length", "", outline(True), cv2.arcLength)
    yield mask_case(
        "contour_moments",
        "",
        outline(),
        cv2.moments,
        common=lambda ours, theirs: (list(ours.values()), [theirs[key] for key in ours]),
        share=1e-3,
    )
    yield mask_case("bounding_rectangle", "", outline(), cv2.boundingRect)
    yield mask_case(
        "minimum_area_rectangle",
        "",
        outline(),
        cv2.minAreaRect,
        common=lambda ours, theirs: (np.prod(ours[1]), np.prod(theirs[1])),
    )
    yield mask_case(
        "rectangle_corners",
        "",
        lambda sample: (cv2.minAreaRect(*outline()(sample)),),
        cv2.boxPoints,
    )
    yield mask_case(
        "convex_hull",
        "",
        outline(),
        cv2.convexHull,
        common=lambda ours, theirs: (np.unique(ours, axis=0), np.unique(theirs, axis=0)),
    )
    yield mask_case("approximate_polygon", "", outline(3, True), cv2.approxPolyDP)


def all_cases() -> list[Case]:
    """Of each function."""
    return [*mask_cases("speckles", speckled), *mask_cases("blobs", blobs), *polygon_cases()]
