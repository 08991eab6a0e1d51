"""Matrices, cameras, corners and descriptors, against OpenCV."""

import math
import pickle
import zlib

import cv2
import foveal as fv
import numpy as np
import pytest
from conftest import CHECKOUT
from foveal import vision
from numpy.testing import assert_allclose, assert_array_equal
from peers.orb_quality import CHANGES, matches_by_foveal, matches_by_opencv, tally

GRAY = vision.convert_color(fv.read_image(CHECKOUT / "examples" / "chelsea.png"), "rgb", "gray")
QUAD = np.float32([[10, 20], [300, 5], [320, 200], [0, 240]])
SHEET = np.float32([[0, 0], [99, 0], [99, 49], [0, 49]])
HOMOGRAPHY = np.array([[1.1, 0.2, 5], [-0.1, 0.9, 30], [4e-4, -2e-4, 1]])
CAMERA = np.float64([[400, 0, 220], [0, 410, 155], [0, 0, 1]])
DISTORTION = np.array([-0.3, 0.1, 2e-3, -1e-3, -0.01, 0.05, 0.02, 0.01, 1e-3, -2e-3, 3e-3, 1e-3])
TURN = cv2.Rodrigues(np.array([0.02, -0.05, 0.1]))[0]


def scattered(count, seed=0):
    return np.random.default_rng(seed).uniform(0, (450, 299), (count, 2)).astype(np.float32)


def test_matrices_are_opencvs():
    for degrees in range(-400, 400, 35):
        theirs = cv2.getRotationMatrix2D((10.5, 20), degrees, 1.5)
        assert_allclose(vision.rotation_matrix((10.5, 20), degrees, 1.5), theirs, atol=1e-12)
    affine = cv2.getAffineTransform(QUAD[:3], SHEET[:3])
    assert_allclose(vision.affine_matrix(QUAD[:3], SHEET[:3]), affine, atol=1e-12)
    assert_allclose(vision.invert_matrix(affine), cv2.invertAffineTransform(affine), atol=1e-12)
    perspective = cv2.getPerspectiveTransform(QUAD, SHEET)
    assert_allclose(vision.perspective_matrix(QUAD, SHEET), perspective, atol=1e-12)
    assert_allclose(vision.invert_matrix(perspective), np.linalg.inv(perspective), atol=1e-12)
    for matrix, peer in (affine, cv2.transform), (perspective, cv2.perspectiveTransform):
        points = scattered(3001)[:, None]
        assert_allclose(
            vision.transform_points(points, matrix), peer(points, matrix)[:, 0], atol=1e-4
        )


def as_keypoints(points):
    keypoints = np.zeros(len(points), fv.KEYPOINT)
    keypoints["x"], keypoints["y"] = points.T
    return keypoints


@pytest.mark.parametrize(
    ("points", "dtype"),
    [
        (QUAD[:, None], "float32"),
        (np.asfortranarray(QUAD), "float32"),
        (QUAD.astype(">f4"), "float32"),
        (as_keypoints(QUAD), "float32"),
        (fv.tensor(as_keypoints(QUAD)), "float32"),
        (fv.tensor(QUAD), "float32"),
        *((QUAD.astype(kind), "float64") for kind in ("f2", "f8", "i2", "i4", "u8")),
        (QUAD.tolist(), "float64"),
        ([(int(x), int(y)) for x, y in QUAD], "float64"),
    ],
)
def test_points_come_in_many_forms(points, dtype):
    moved = vision.transform_points(points, [[1, 0, 1], [0, 1, 2]])
    assert_array_equal(moved, (QUAD + np.float32([1, 2])).astype(dtype), strict=True)


def test_no_points_give_no_points():
    assert vision.transform_points([], np.eye(3)).shape == (0, 2)
    assert vision.undistort_points([], CAMERA, None).shape == (0, 2)
    assert vision.refine_corners(GRAY, []).shape == (0, 2)
    assert vision.orb_descriptors(GRAY, []).shape == (0, 32)


FITS = {
    "similarity": (vision.rotation_matrix((9, 9), 20, 1.1), cv2.estimateAffinePartial2D),
    "affine": (HOMOGRAPHY[:2], cv2.estimateAffine2D),
    "homography": (HOMOGRAPHY, lambda *pairs: cv2.findHomography(*pairs, cv2.RANSAC)),
}


@pytest.mark.parametrize("kind", FITS)
@pytest.mark.parametrize("outliers", [0, 100, 210])
def test_ransac_finds_what_opencv_does(kind, outliers):
    (truth, peer), find = FITS[kind], getattr(vision, f"find_{kind}")
    source = scattered(300)
    target = vision.transform_points(source, truth)
    target += np.random.default_rng(1).normal(0, 0.3, target.shape)
    target[:outliers] = scattered(outliers, 2)
    matrix, inliers = find(source, target)
    theirs, their_inliers = peer(source, target)
    # OpenCV's affine mask is that of its best sample, which misses a few.
    assert inliers[outliers:].all()
    assert inliers[their_inliers.ravel() == 1].all()
    reached = vision.transform_points(source, matrix)
    assert_allclose(reached, vision.transform_points(source, theirs), atol=0.1)
    assert_array_equal(inliers, np.linalg.norm(reached - target, axis=1) <= 3)
    assert_array_equal(find(source, target)[0], matrix)


def test_the_seed_chooses_the_samples():
    pairs = scattered(50), scattered(50, 1)
    assert (
        len({vision.find_affine(*pairs, iterations=3, seed=s)[0].tobytes() for s in (1, 1, 2)}) == 2
    )


def test_an_infinite_threshold_fits_all_pairs():
    source = scattered(40)
    target = vision.transform_points(source, HOMOGRAPHY)
    target += np.random.default_rng(1).normal(0, 8, target.shape)
    matrix, inliers = vision.find_homography(source, target, math.inf)
    assert inliers.all()
    theirs = vision.transform_points(source, cv2.findHomography(source, target)[0])
    assert_allclose(vision.transform_points(source, matrix), theirs, atol=1e-3)


def test_ransac_keeps_its_digits_far_from_the_origin():
    source = scattered(50).astype(float)
    target = vision.transform_points(source, HOMOGRAPHY) + 4e6
    matrix, inliers = vision.find_homography(source + 5e5, target, 0.01)
    assert inliers.all()
    assert_allclose(vision.transform_points(source + 5e5, matrix), target, rtol=0, atol=1e-5)


@pytest.mark.parametrize("count", [0, 4, 5, 8, 12])
def test_cameras_are_opencvs(count):
    distortion = DISTORTION[None, :count] if count else None
    for alpha, centered in (0, False), (0.4, False), (1, False), (0, True), (0.7, True):
        new, valid = vision.optimal_camera_matrix(
            CAMERA, distortion, (300, 451), alpha, (200, 320), centered
        )
        theirs = cv2.getOptimalNewCameraMatrix(
            CAMERA, distortion, (451, 300), alpha, (320, 200), centered
        )
        assert_allclose(new, theirs[0], rtol=1e-6)
        assert valid == theirs[1]
    points = scattered(50)
    for ideal, turn in (None, None), (new, None), (np.c_[new, [5, 0, 0]], TURN):
        maps = cv2.initUndistortRectifyMap(
            CAMERA, distortion, turn, CAMERA if ideal is None else ideal, (320, 200), cv2.CV_32F
        )
        assert_allclose(
            vision.undistortion_maps(CAMERA, distortion, (200, 320), ideal, turn),
            maps,
            atol=3e-4,
            rtol=0,
        )
        theirs = cv2.undistortPoints(points[:, None], CAMERA, distortion, None, turn, ideal)
        ours = vision.undistort_points(points, CAMERA, distortion, ideal, turn)
        assert_allclose(ours, theirs.reshape(-1, 2), rtol=1e-6)


def test_corners_and_undistorting_are_nodes():
    graph = fv.Graph()
    frame = graph.input("frame", GRAY.shape, "uint8")
    straight = vision.undistort(frame, CAMERA, DISTORTION)
    mask = vision.threshold(straight, 100)
    graph.output("corners", vision.shi_tomasi_corners(straight, capacity=50, mask=mask)[0])
    model = fv.Model(pickle.loads(pickle.dumps(graph)))
    expected = vision.undistort(GRAY, CAMERA, DISTORTION)
    corners = vision.shi_tomasi_corners(expected, capacity=50, mask=expected > 100)
    assert_array_equal(model.run({"frame": GRAY})["corners"], corners)


@pytest.mark.parametrize(("block", "gradient"), [(3, 3), (2, 1), (7, 5)])
def test_shi_tomasi_corners_are_opencvs(block, gradient):
    theirs = cv2.cornerMinEigenVal(GRAY, block, ksize=gradient)
    assert_allclose(vision.min_eigenvalue(GRAY, block, gradient), theirs, atol=1e-5 * theirs.max())
    for mask in None, (GRAY > 120).view("u1"):
        ours = vision.shi_tomasi_corners(GRAY, 0, 0.05, 8, block, gradient, mask=mask)
        theirs = cv2.goodFeaturesToTrack(
            GRAY, 0, 0.05, 8, mask=mask, blockSize=block, gradientSize=gradient
        )
        assert_array_equal(vision.positions(ours), theirs.reshape(-1, 2))


# In a narrow window with a hole the steps need not settle, and after many of them rounding decides.
@pytest.mark.parametrize(
    ("half", "zone", "dtype", "steps"), [((5, 5), -1, "u1", 30), ((2, 7), 1, "f4", 5)]
)
def test_refined_corners_are_opencvs(half, zone, dtype, steps):
    image = GRAY.astype(dtype)
    corners = vision.positions(vision.shi_tomasi_corners(GRAY, capacity=300))
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, steps, 0.001)
    theirs = cv2.cornerSubPix(image, corners.copy(), half[::-1], (zone, zone), criteria)
    window = [2 * side + 1 for side in half]
    ours = vision.refine_corners(image, corners, window, max(2 * zone + 1, 0), steps)
    assert_allclose(ours, theirs, atol=0.01)


def test_orb_matches_as_well_as_opencvs():
    ours, theirs = (
        sum(tally(match, GRAY, change) for change in CHANGES.values())
        for match in (matches_by_foveal, matches_by_opencv)
    )
    assert ours[0] > 0.95 * theirs[0]
    assert ours[0] / ours[1] > theirs[0] / theirs[1] - 0.02


def test_orb_finds_opencvs_points_on_the_first_level():
    points, _ = vision.orb_features(GRAY, 100, levels=1)
    theirs = {point.pt: point for point in cv2.ORB_create(100, nlevels=1).detect(GRAY)}
    assert set(points[["x", "y"]].tolist()) == set(theirs)
    for ours in points:
        other = theirs[ours["x"], ours["y"]]
        assert ours["strength"] == pytest.approx(other.response, rel=1e-4)
        assert abs((ours["orientation"] - other.angle + 180) % 360 - 180) < 0.1


def test_orb_describes_points_in_any_order_and_keeps_to_its_mask():
    mask = np.zeros(GRAY.shape, bool)
    mask[:, :200] = True
    points, descriptors = vision.orb_features(GRAY[:, ::-1], mask=mask)
    assert len(points) > 100
    assert points["x"].max() < 200
    assert len(set(points["scale"])) == 8
    assert_array_equal(vision.orb_descriptors(GRAY[:, ::-1], points[::-1]), descriptors[::-1])


def test_stored_descriptors_stay_valid():
    image = (np.arange(64 * 64, dtype=np.uint32) ** 2 % 251).astype("u1").reshape(64, 64)
    points = as_keypoints(np.array([[32, 32], [20, 40], [0, 63]]))
    points["scale"] = 1
    assert zlib.crc32(vision.orb_descriptors(image, points)) == 1571167606


@pytest.mark.parametrize("size", [2, 32, 61])
def test_matches_are_bfmatchers(size):
    random = np.random.default_rng(size)
    query, train = (random.integers(0, 256, (count, size), "u1") for count in (150, 170))

    def rows(matches):
        return np.transpose([(match.queryIdx, match.trainIdx, match.distance) for match in matches])

    for cross_check in False, True:
        theirs = cv2.BFMatcher(cv2.NORM_HAMMING, cross_check).match(query, train)
        assert_array_equal(
            vision.match_descriptors(query, train, cross_check=cross_check), rows(theirs)
        )
    pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(query, train, 2)
    indices, distances = vision.hamming_neighbors(query, train, 2)
    assert_array_equal([indices[:, 1], distances[:, 1]], rows(second for _, second in pairs)[1:])
    distinct = rows(first for first, second in pairs if first.distance < 0.97 * second.distance)
    assert_array_equal(vision.match_descriptors(query, train, 0.97), distinct)


LINE = [[0, 0], [1, 1], [2, 2], [3, 3]]
BITS = np.zeros((3, 32), np.uint8)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("rotation_matrix", [(1, 2, 3), 4], "center: expected an x and a y"),
        ("rotation_matrix", [(1, 2), math.nan], "degrees: expected a finite number"),
        ("rotation_matrix", [(1, 2), "a"], "degrees: expected float"),
        ("perspective_matrix", [LINE, SHEET], "lie on one line"),
        ("perspective_matrix", [QUAD[:3], SHEET[:3]], "expected 4 pairs of points, got 3"),
        ("affine_matrix", [QUAD[:3], SHEET], "one for each of the 3 source points"),
        ("invert_matrix", [np.ones((2, 3))], "singular"),
        ("invert_matrix", [np.eye(4)], r"\[2, 3\] or \[3, 3\], got \[4, 4\]"),
        ("transform_points", [np.eye(3), np.eye(3)], r"points: expected numbers as \[N, 2\]"),
        ("transform_points", [[[1, 2], [3]], np.eye(3)], "points: expected an array of numbers"),
        ("transform_points", [None, np.eye(3)], "points: expected points, got None"),
        ("find_homography", [QUAD + math.inf, SHEET], "source_points: expected finite"),
        ("find_homography", [QUAD[:3], SHEET[:3]], "at least 4 pairs of points, got 3"),
        ("find_affine", [QUAD, SHEET, 0], "threshold: expected above 0"),
        ("find_affine", [QUAD, SHEET, 3, 0], "iterations: expected 1 or more"),
        ("find_similarity", [QUAD, SHEET, 3, 9, 2], "confidence: expected 0 to 1"),
        ("undistortion_maps", [CAMERA.T, None, 9], "camera_matrix: expected .fx, skew"),
        ("undistortion_maps", [CAMERA, [1, 2, 3], 9], "4, 5, 8 or 12 coefficients"),
        ("undistortion_maps", [CAMERA, None, 9, np.ones((3, 3))], "new_camera_matrix.*singular"),
        ("undistort_points", [QUAD, None, None], r"camera_matrix: expected a size of \(3, 3\)"),
        ("optimal_camera_matrix", [CAMERA, None, 99, 2], "alpha: expected 0 to 1"),
        ("refine_corners", [GRAY, [[500, 5]]], "corners: expected places inside the image"),
        ("refine_corners", [GRAY, QUAD, 4], "window: expected odd sides"),
        ("refine_corners", [GRAY, QUAD, 5, 5], "zero_zone: expected 0, or odd sides below"),
        ("orb_features", [np.zeros((9, 9, 3), "u1")], "image: expected one channel"),
        ("orb_features", [GRAY, 0], "capacity: expected 1 to"),
        ("orb_features", [GRAY, 9, 1], "scale_step: expected above 1"),
        ("orb_descriptors", [GRAY, [[-5, 5]]], "points: expected places inside the image"),
        ("match_descriptors", [BITS, BITS[:, :8]], "train: expected"),
        ("match_descriptors", [BITS.astype("f4"), BITS], "query: expected binary descriptors"),
        ("match_descriptors", [BITS, BITS, 2], "ratio: expected 0 to 1"),
        ("hamming_neighbors", [BITS, BITS, 3], "k: expected 1 or 2"),
    ],
)
def test_errors_name_their_cause(function, arguments, message):
    with pytest.raises(fv.Error, match=message):
        getattr(vision, function)(*arguments)
