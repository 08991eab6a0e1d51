"""Takes the shake out of a list of frames.

    python stabilize.py steady/ frame*.png

Corners are followed from each frame to the next, which gives the camera's path. Each frame then
moves to where a smoothed path would have it.
"""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
from foveal import vision
from numpy.typing import NDArray


def motion(previous: NDArray[Any], current: NDArray[Any]) -> NDArray[Any]:
    """The 3x3 matrix that takes one grey frame to the next."""
    corners = vision.shi_tomasi_corners(previous, min_distance=15, capacity=200)
    points, found, _ = vision.optical_flow(previous, current, corners)
    # A blank frame, as in a fade, tells nothing.
    if found.sum() < 10:
        return np.eye(3)
    matrix, _ = vision.find_similarity(corners[found], points[found])
    return np.vstack([matrix, [0, 0, 1]])


def stabilize(frames: Sequence[NDArray[Any]], radius: int = 15) -> list[NDArray[Any]]:
    """RGB frames, along a path that is the mean over `radius` frames to either side."""
    path = [np.eye(3)]
    for pair in pairwise(vision.convert_color(frame, "rgb", "gray") for frame in frames):
        path.append(motion(*pair) @ path[-1])
    steady = []
    for i, frame in enumerate(frames):
        smooth = np.mean(path[max(i - radius, 0) : i + radius + 1], axis=0)
        correction = smooth @ vision.invert_matrix(path[i])
        steady.append(vision.warp_affine(frame, correction[:2], frame.shape[:2], border="reflect"))
    return steady


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Takes the shake out of a list of frames.")
    parser.add_argument("folder", type=Path, help="for the results")
    parser.add_argument("frames", type=Path, nargs="+")
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    for number, result in enumerate(stabilize([fv.read_image(path) for path in arguments.frames])):
        fv.write_image(arguments.folder / f"{number:05}.png", result)
