"""Matrices, corners and descriptors, and how OpenCV does the same.

A list of points is as long as the sample is wide. OpenCV's matchers are timed by `batchDistance`,
which does their work without making a Python object for each match.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
from foveal import vision

from .grid import Case, Sample
from .images import image
from .vision_cases import BYTES, case, one

POINTS: dict[str, Any] = {"types": ("float32", "float64"), "channels": [1]}
# OpenCV takes no other, or the type does not matter.
SINGLES: dict[str, Any] = {"types": ["float32"], "channels": [1]}
GREY: dict[str, Any] = {"types": BYTES, "channels": [1]}
HOMOGRAPHY = np.array([[1.05, 0.1, 5], [-0.1, 0.95, 30], [4e-5, -2e-5, 1]])
DISTORTION = np.array([-0.2, 0.05, 2e-3, -1e-3, 0.01, 0.05, 0.02, 0.01, 1e-3, -2e-3, 3e-3, 1e-3])


def points(sample: Sample) -> Any:
    """All over the sample's image, as OpenCV's [N, 1, 2]."""
    places = sample.random.uniform(0, (sample.width, sample.height), (sample.width, 1, 2))
    return places.astype(sample.dtype)


def pairs(matrix: Any, outliers: float, sample: Sample) -> tuple[Any, Any]:
    """Points, and where the matrix takes them but for noise and a share of outliers."""
    source = points(sample)
    target = vision.transform_points(source, matrix)[:, None]
    target += sample.random.normal(0, 0.3, target.shape)
    wrong = sample.random.random(len(source)) < outliers
    target[wrong] = points(sample)[wrong]
    return source, target


def matrix_cases() -> Iterator[Case]:
    """Making matrices, and using them."""
    yield case(
        "rotation_matrix",
        "",
        lambda s: ((s.width / 2, s.height / 2), 30.0, 1.5),
        cv2.getRotationMatrix2D,
        **SINGLES,
    )
    for name, count, solve in (
        ("affine_matrix", 3, cv2.getAffineTransform),
        ("perspective_matrix", 4, cv2.getPerspectiveTransform),
    ):

        def few(sample: Sample, count: int = count) -> Any:
            return points(sample)[:count], points(sample)[:count]

        yield case(name, "", few, solve, **SINGLES)
    for variant, matrix, invert, apply in (
        ("affine", HOMOGRAPHY[:2], cv2.invertAffineTransform, cv2.transform),
        ("perspective", HOMOGRAPHY, lambda m: cv2.invert(m)[1], cv2.perspectiveTransform),
    ):

        def moved(sample: Sample, matrix: Any = matrix) -> Any:
            return points(sample), matrix

        def alone(_: Sample, matrix: Any = matrix) -> Any:
            return [matrix]

        yield case("invert_matrix", variant, alone, invert, **SINGLES)
        yield case("transform_points", variant, moved, apply, **POINTS)
    for name, matrix, find in (
        ("find_similarity", vision.rotation_matrix((0, 0), 5, 1.05), cv2.estimateAffinePartial2D),
        ("find_affine", HOMOGRAPHY[:2], cv2.estimateAffine2D),
        ("find_homography", HOMOGRAPHY, partial(cv2.findHomography, method=cv2.RANSAC)),
    ):
        for outliers in 0.1, 0.5:
            yield case(
                name,
                f"with {outliers:.0%} outliers",
                partial(pairs, matrix, outliers),
                find,
                common=lambda ours, theirs: (ours[1], theirs[1]),
                outliers=0.03,
                **SINGLES,
            )


def camera(sample: Sample, coefficients: int = 5) -> tuple[Any, Any]:
    """Its matrix, and its distortion."""
    height, width = sample.height, sample.width
    return np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]]), DISTORTION[
        :coefficients
    ]


def camera_cases() -> Iterator[Case]:
    """Undoing a lens's distortion."""
    for count in 5, 12:

        def lens(sample: Sample, count: int = count) -> Any:
            return *camera(sample, count), (sample.height, sample.width)

        yield case(
            "undistortion_maps",
            f"of {count} coefficients",
            lens,
            lambda k, d, size: cv2.initUndistortRectifyMap(k, d, None, k, size[::-1], cv2.CV_32F),
            **SINGLES,
        )
    # OpenCV's rounds its maps to 1/32 pixel.
    yield case(
        "undistort",
        "",
        lambda s: (image(s), *camera(s)),
        cv2.undistort,
        types=BYTES,
        levels=3,
        outliers=0.01,
    )
    yield case(
        "undistort_points", "", lambda s: (points(s), *camera(s)), cv2.undistortPoints, **POINTS
    )
    yield case(
        "optimal_camera_matrix",
        "",
        lambda sample: (*camera(sample), (sample.height, sample.width), 0.5),
        lambda k, d, size, alpha: cv2.getOptimalNewCameraMatrix(k, d, size[::-1], alpha),
        **SINGLES,
    )


def corner_cases() -> Iterator[Case]:
    """Finding corners, and refining them."""
    yield case("min_eigenvalue", "", one(3), cv2.cornerMinEigenVal, share=1e-3)
    yield case(
        "shi_tomasi_corners",
        "",
        one(),
        lambda x: cv2.goodFeaturesToTrack(x, 0, 0.01, 5),
        common=lambda ours, theirs: (float(len(ours)), float(len(theirs))),
        share=0.05,
    )

    def with_corners(sample: Sample) -> Any:
        x = image(sample)
        return x, cv2.goodFeaturesToTrack(x, 500, 0.01, 8).reshape(-1, 2)

    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.001)
    # OpenCV writes over its corners, which would leave the next call nothing to do.
    yield case(
        "refine_corners",
        "",
        with_corners,
        lambda x, corners: cv2.cornerSubPix(x, corners.copy(), (5, 5), (-1, -1), criteria),
        types=("uint8", "float32"),
        channels=[1],
        outliers=0.1,
    )


def descriptors(sample: Sample) -> tuple[Any, Any]:
    """Two lists, of which the second has noisy copies of the first's."""
    query = sample.random.integers(0, 256, (sample.width, 32), np.uint8)
    noise = np.packbits(sample.random.random((sample.height, 256)) < 0.1, axis=1)
    return query, sample.random.permutation(query)[: sample.height] ^ noise


def neighbors(query: Any, train: Any, k: int, cross_check: bool = False) -> Any:
    """OpenCV's indices and distances."""
    return cv2.batchDistance(
        query, train, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=k, crosscheck=cross_check
    )[::-1]


def descriptor_cases() -> Iterator[Case]:
    """Describing key points, and matching them."""
    # The two compare other pixels, so only the number of descriptors can agree.
    orb = cv2.ORB_create()
    counted: dict[str, Any] = {
        "common": lambda ours, theirs: (float(len(ours[-1])), float(len(theirs[-1]))),
        "sides": (180, 3840, 1),
        "share": 0.15,
    }
    yield case(
        "orb_features", "", one(), lambda x: orb.detectAndCompute(x, None), **counted, **GREY
    )

    # Each is given the same key points in its own form.
    theirs = {}

    def with_keypoints(sample: Sample) -> Any:
        x = image(sample)
        found, _ = vision.orb_features(x)
        theirs["points"] = [
            cv2.KeyPoint(x, y, 31 * scale, angle, octave=round(np.log(scale) / np.log(1.2)))
            for x, y, scale, angle in found[["x", "y", "scale", "orientation"]].tolist()
        ]
        return x, found

    counted["common"] = lambda ours, other: (len(ours), len(other[1]))
    yield case(
        "orb_descriptors",
        "",
        with_keypoints,
        lambda x, _: orb.compute(x, theirs["points"]),
        **counted,
        **GREY,
    )
    for k in 1, 2:
        yield case(
            "hamming_neighbors",
            f"with k={k}",
            descriptors,
            partial(neighbors, k=k),
            options={"k": k},
            **GREY,
        )

    def ratio_test(query: Any, train: Any) -> Any:
        indices, distances = neighbors(query, train, 2)
        kept = np.flatnonzero(distances[:, 0] < 0.8 * distances[:, 1])
        return kept, indices[kept, 0], distances[kept, 0]

    def cross_check(query: Any, train: Any) -> Any:
        indices, distances = neighbors(query, train, 1, True)
        kept = np.flatnonzero(indices >= 0)
        return kept, indices[kept, 0], distances[kept, 0]

    yield case(
        "match_descriptors", "by ratio", descriptors, ratio_test, options={"ratio": 0.8}, **GREY
    )
    yield case(
        "match_descriptors",
        "by cross-check",
        descriptors,
        cross_check,
        options={"cross_check": True},
        **GREY,
    )


def all_cases() -> list[Case]:
    """Of each function."""
    return [*matrix_cases(), *camera_cases(), *corner_cases(), *descriptor_cases()]
