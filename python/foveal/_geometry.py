"""Matrices and points.

Points are [N, 2] of x and y, OpenCV's [N, 1, 2], or key points. A matrix is float64, and takes the
source's (x, y, 1) to the target's, as the warps do.
"""

from typing import Any, TypeAlias

from numpy.typing import ArrayLike, NDArray

from . import _core
from ._core import Tensor

Points: TypeAlias = Tensor | ArrayLike
Size: TypeAlias = tuple[int, ...] | int


def rotation_matrix(center: ArrayLike, degrees: float, scale: float = 1.0) -> NDArray[Any]:
    """The 2x3 matrix that turns an image counter-clockwise about the (x, y) of `center`."""
    return _core.rotation_matrix(center, degrees, scale)


def affine_matrix(source_points: Points, target_points: Points) -> NDArray[Any]:
    """The 2x3 matrix that takes three points exactly to three others."""
    return _core.affine_matrix(source_points, target_points)


def perspective_matrix(source_points: Points, target_points: Points) -> NDArray[Any]:
    """The 3x3 matrix that takes four points exactly to four others."""
    return _core.perspective_matrix(source_points, target_points)


def invert_matrix(matrix: ArrayLike) -> NDArray[Any]:
    """The 2x3 or 3x3 matrix that undoes this one."""
    return _core.invert_matrix(matrix)


def transform_points(points: Points, matrix: ArrayLike) -> NDArray[Any]:
    """Where a 2x3 or 3x3 matrix takes the points, as [N, 2].

    That is float32 for float32 and for key points, and otherwise float64.
    """
    return _core.transform_points(points, matrix)


def find_similarity(
    source_points: Points,
    target_points: Points,
    threshold: float = 3.0,
    iterations: int = 2000,
    confidence: float = 0.995,
    seed: int = 0,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """As find_homography, for a 2x3 matrix that turns, scales and shifts, from two pairs or more."""
    return _core.find_similarity(
        source_points, target_points, threshold, iterations, confidence, seed
    )


def find_affine(
    source_points: Points,
    target_points: Points,
    threshold: float = 3.0,
    iterations: int = 2000,
    confidence: float = 0.995,
    seed: int = 0,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """As find_homography, for any 2x3 matrix, from three pairs or more."""
    return _core.find_affine(source_points, target_points, threshold, iterations, confidence, seed)


def find_homography(
    source_points: Points,
    target_points: Points,
    threshold: float = 3.0,
    iterations: int = 2000,
    confidence: float = 0.995,
    seed: int = 0,
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The 3x3 matrix that most of four pairs or more agree with, by RANSAC, and a bool for each pair.

    That tells the inliers, which land within `threshold` of their targets. The matrix is fitted to
    them by least squares, so a threshold of `math.inf` fits all the pairs. The same `seed` gives
    the same result.
    """
    return _core.find_homography(
        source_points, target_points, threshold, iterations, confidence, seed
    )


def undistort_points(
    points: Points,
    camera_matrix: ArrayLike,
    distortion: ArrayLike | None,
    new_camera_matrix: ArrayLike | None = None,
    rotation: ArrayLike | None = None,
    iterations: int = 5,
) -> NDArray[Any]:
    """Where an ideal camera has these points of a real one, as [N, 2].

    As in OpenCV, they are pixels only with a `new_camera_matrix`. Without one they are for a focal
    length of 1 and a centre of 0. The corners of a wide lens need more `iterations`.
    """
    return _core.undistort_points(
        points, camera_matrix, distortion, new_camera_matrix, rotation, iterations
    )


def optimal_camera_matrix(
    camera_matrix: ArrayLike,
    distortion: ArrayLike | None,
    size: Size,
    alpha: float = 0.0,
    new_size: Size | None = None,
    centered: bool = False,
) -> tuple[NDArray[Any], tuple[int, int, int, int]]:
    """A new camera matrix for undistorting, and the (x, y, width, height) of its valid pixels.

    With an `alpha` of 0 all pixels are valid, and with 1 none of the source's is lost. Sizes are
    (height, width). `centered` puts the principal point in the middle.
    """
    return _core.optimal_camera_matrix(camera_matrix, distortion, size, alpha, new_size, centered)
