"""How well ORB's features match a turned and scaled copy of a photo, beside OpenCV's.

python -m peers.orb_quality PHOTO...
"""

import sys
from collections.abc import Callable
from typing import Any

import cv2
import foveal as fv
import numpy as np
from foveal import vision

from .report import table

# In degrees, and as a factor.
CHANGES = {
    "15°": (15, 1),
    "45°": (45, 1),
    "160°": (160, 1),
    "0.5×": (0, 0.5),
    "0.75×": (0, 0.75),
    "1.5×": (0, 1.5),
    "30° and 0.7×": (30, 0.7),
    "100° and 1.3×": (100, 1.3),
}
RATIO = 0.8
NOISE_LEVELS = 3
CORRECT_PIXELS = 3


def matches_by_foveal(first: Any, second: Any) -> tuple[Any, Any]:
    """The places of the matches in each image."""
    (points, query), (others, train) = map(vision.orb_features, (first, second))
    i, j, _ = vision.match_descriptors(query, train, RATIO)
    return vision.positions(points[i]), vision.positions(others[j])


def matches_by_opencv(first: Any, second: Any) -> tuple[Any, Any]:
    """The same."""
    orb = cv2.ORB_create()
    (points, query), (others, train) = (orb.detectAndCompute(x, None) for x in (first, second))
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(query, train, 2)
    kept = [best for best, other in pairs if best.distance < RATIO * other.distance]
    return [points[m.queryIdx].pt for m in kept], [others[m.trainIdx].pt for m in kept]


def tally(
    match: Callable[[Any, Any], tuple[Any, Any]], gray: Any, change: tuple[float, float]
) -> Any:
    """The number of correct matches, and of all."""
    height, width = gray.shape
    matrix = vision.rotation_matrix((width / 2, height / 2), *change)
    noise = np.random.default_rng(0).normal(0, NOISE_LEVELS, gray.shape)
    copy = np.clip(vision.warp_affine(gray, matrix, gray.shape) + noise, 0, 255).astype(np.uint8)
    source, target = match(gray, copy)
    errors = np.linalg.norm(vision.transform_points(source, matrix) - target, axis=1)
    return np.array([np.count_nonzero(errors <= CORRECT_PIXELS), len(errors)])


def main() -> None:
    """Prints the correct matches for each photo, and their share of all."""
    photos = [vision.convert_color(fv.read_image(path), "rgb", "gray") for path in sys.argv[1:]]
    rows = []
    for name, change in CHANGES.items():
        cells = [name]
        for match in matches_by_foveal, matches_by_opencv:
            correct, found = np.sum([tally(match, photo, change) for photo in photos], axis=0)
            cells.append(f"{correct / len(photos):.0f} ({correct / found:.0%})")
        rows.append(cells)
    print(table(["Change", "Foveal", "OpenCV"], rows))


if __name__ == "__main__":
    main()
