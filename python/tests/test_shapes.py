"""Components, contours, polygons and distances, against OpenCV."""

import pickle

import cv2
import foveal as fv
import numpy as np
import pytest
from foveal import vision
from hypothesis import given
from hypothesis import strategies as st
from support import VECTOR_SETS, seeds

MODES = {
    "outer": cv2.RETR_EXTERNAL,
    "all": cv2.RETR_LIST,
    "two_level": cv2.RETR_CCOMP,
    "tree": cv2.RETR_TREE,
}


@st.composite
def masks(draw):
    """From noise, where walls are one pixel thick, to blobs."""
    random = np.random.default_rng(draw(seeds))
    shape = draw(st.integers(1, 40)), draw(st.sampled_from([1, 2, 9, 63, 64, 65, 128, 150]))
    side = draw(st.sampled_from([1, 1, 3, 7]))
    field = cv2.blur(random.random(shape), (side, side))
    return (field >= np.quantile(field, draw(st.floats(0, 1)))) * random.integers(
        1, 256, shape, np.uint8
    )


@pytest.fixture(scope="module", params=VECTOR_SETS)
def cpu(request):
    return fv.Device("cpu", isa=request.param)


@pytest.fixture(scope="module")
def outlines(data):
    gray = fv.read_image(data / "photos" / "coffee.png", "gray")
    return vision.find_contours(gray > 110, "all") + vision.find_contours(
        vision.box_blur(gray, 9) > 90, "all", False
    )


@given(masks(), st.sampled_from([4, 8]))
def test_components_have_the_labels_and_statistics_of_opencv(cpu, mask, connectivity):
    labels, statistics = vision.connected_components(mask, connectivity, device=cpu)
    count, expected, boxes, centroids = cv2.connectedComponentsWithStats(
        mask, connectivity=connectivity
    )
    np.testing.assert_array_equal(labels, expected)
    assert len(statistics) == count
    # OpenCV leaves its starting values in the rectangle of an empty background.
    boxes[boxes[:, 4] == 0] = 0
    np.testing.assert_allclose(statistics.tolist(), np.hstack([boxes, centroids]), rtol=1e-12)


@pytest.mark.parametrize("mode", MODES)
@given(masks(), st.booleans())
def test_contours_have_the_points_and_order_of_opencv(cpu, mode, mask, corners_only):
    contours, hierarchy = vision.find_contours(
        mask, mode, corners_only, return_hierarchy=True, device=cpu
    )
    method = cv2.CHAIN_APPROX_SIMPLE if corners_only else cv2.CHAIN_APPROX_NONE
    expected, links = cv2.findContours(mask, MODES[mode], method)
    assert [contour.tolist() for contour in contours] == [
        contour[:, 0].tolist() for contour in expected
    ]
    assert hierarchy.tolist() == ([] if links is None else links[0].tolist())


def test_masks_come_in_any_form(opencl):
    mask = np.random.default_rng(0).random((30, 70)) > 0.6
    expected = vision.find_contours(mask.astype(np.uint8)), vision.connected_components(mask)[1]
    for form in np.asfortranarray(mask), mask[..., None], fv.tensor(mask, device=opencl):
        np.testing.assert_equal(
            (vision.find_contours(form), vision.connected_components(form, device=opencl)[1]),
            expected,
        )
    assert vision.find_contours(np.zeros((3, 3), bool)) == []
    with pytest.raises(fv.Error, match="mask: expected u8 or bool, got f32"):
        vision.find_contours(mask.astype(np.float32))
    with pytest.raises(fv.Error, match="mode: expected"):
        vision.find_contours(mask, "external")


def test_measures_of_contours(outlines):
    assert len(outlines) > 300
    for contour in outlines:
        assert vision.contour_area(contour, True) == cv2.contourArea(contour, True)
        assert vision.bounding_rectangle(contour) == cv2.boundingRect(contour)
        for closed in (False, True):
            assert vision.contour_length(contour, closed) == pytest.approx(
                cv2.arcLength(contour, closed), 1e-6
            )
        assert vision.contour_moments(contour) == pytest.approx(cv2.moments(contour), 1e-6, 1e-4)


@pytest.mark.parametrize(("epsilon", "closed"), [(0, True), (1, True), (4, True), (2, False)])
def test_approximations(outlines, epsilon, closed):
    for contour in outlines:
        if len(contour) > 1:
            expected = cv2.approxPolyDP(contour, epsilon, closed)[:, 0]
            np.testing.assert_array_equal(
                vision.approximate_polygon(contour, epsilon, closed), expected
            )


def test_hulls_and_least_rectangles(outlines):
    random = np.random.default_rng(0)
    clouds = [random.normal(0, (9, 30), (count, 2)).astype(np.float32) for count in range(4, 60)]
    same = 0
    for points in [*outlines, *clouds]:
        hull, expected = vision.convex_hull(points), cv2.convexHull(points)[:, 0]
        assert hull.dtype == points.dtype
        start = expected.tolist().index(hull[0].tolist())
        np.testing.assert_array_equal(hull, np.roll(expected, -start, 0))
        # Where a contour passes a corner twice, either pass may count for the order.
        assert start == 0 or len(np.unique(points, axis=0)) < len(points)

        rectangle, theirs = vision.minimum_area_rectangle(points), cv2.minAreaRect(points)
        assert np.prod(rectangle[1]) == pytest.approx(np.prod(theirs[1]), 1e-5, 1e-3)
        corners = vision.rectangle_corners(rectangle)
        np.testing.assert_allclose(corners, cv2.boxPoints(rectangle), atol=1e-3)
        assert min(cv2.pointPolygonTest(corners, point, True) for point in hull.tolist()) > -1e-3
        same += np.allclose(np.hstack(rectangle), np.hstack(theirs), atol=1e-2)
    # Small contours often have several rectangles of one area.
    assert same > 0.9 * (len(outlines) + len(clouds))


def test_polygons_come_in_any_form():
    square = [[0, 0], [4, 0], [4, 4], [0, 4]]
    for form in square, np.float16(square), np.int64(square)[:, None], np.uint8(square)[:, ::-1]:
        assert vision.contour_area(form) == 16
    nothing = np.empty((0, 2))
    assert vision.contour_length(nothing) == 0
    assert (
        vision.convex_hull(nothing).shape == vision.approximate_polygon(nothing, 1).shape == (0, 2)
    )


@given(masks())
def test_distances(device, mask):
    mask[0, 0] = 0
    for metric, code, size in (
        ("l2", cv2.DIST_L2, 0),
        ("l1", cv2.DIST_L1, 3),
        ("chessboard", cv2.DIST_C, 3),
    ):
        expected = cv2.distanceTransform(mask, code, size)
        np.testing.assert_allclose(
            vision.distance_transform(mask, metric, device=device), expected, 1e-6
        )


def test_a_graph_goes_from_a_photo_to_labels(data, model_device):
    def steps(photo):
        hsv = vision.convert_color(
            vision.flip(vision.bilateral_filter(photo, 5, 30, 3)), "rgb", "hsv"
        )
        red = vision.in_range(vision.add(hsv, (0, 9, 0)), (0, 90, 60), (15, 255, 255))
        kept = vision.convert_color(vision.bitwise_and(photo, red), "rgb", "gray")
        depths = vision.normalize(
            vision.distance_transform(vision.otsu_threshold(kept)), dtype="uint8"
        )
        return vision.label_components(
            vision.rotate_quarters(vision.adaptive_threshold(depths, 9))
        )[0]

    photo = fv.read_image(data / "photos" / "coffee.png")
    graph = fv.Graph()
    graph.output("labels", steps(graph.input("photo", photo.shape, "uint8", free_axes=(0, 1))))
    model = fv.Model(pickle.loads(pickle.dumps(graph)), model_device)
    for part in photo, photo[50:211, 90:333]:
        np.testing.assert_array_equal(model.run({"photo": part})["labels"], steps(part))
