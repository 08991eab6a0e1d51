"""The reference and each instruction set against OpenCV, on photos and on random sizes."""

import math
import pickle

import cv2
import foveal as fv
import numpy as np
import pytest
from foveal import vision
from hypothesis import given
from hypothesis import strategies as st
from support import VECTOR_SETS, assert_close, seeds

BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
    "symmetric": cv2.BORDER_REFLECT,
}
INTERPOLATIONS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}
PHOTOS = ["astronaut.png", "camera.png", "chelsea.png", "coffee.png", "rocket.jpg"]

borders = st.sampled_from(list(BORDERS))
sizes = st.tuples(st.integers(1, 20), st.integers(1, 140))


def odd(most):
    return st.integers(0, most // 2).map(lambda half: 2 * half + 1)


@st.composite
def images(draw, channels=(1, 3, 4), dtypes=("uint8",), multiple=1):
    height, width = draw(sizes)
    shape = (height * multiple, width * multiple, draw(st.sampled_from(channels)))
    image = np.random.default_rng(draw(seeds)).integers(0, 256, shape)
    return (image[..., 0] if shape[2] == 1 else image).astype(draw(st.sampled_from(dtypes)))


any_images = images(dtypes=("uint8", "float32"))
gray_images = images(channels=[1])


@pytest.fixture(scope="module", params=PHOTOS)
def photo(request, data):
    return fv.read_image(data / "photos" / request.param)


@pytest.fixture(scope="module", params=VECTOR_SETS)
def cpu(request):
    return fv.Device("cpu", isa=request.param)


def gray_of(rgb):
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def assert_within(actual, expected, levels=0):
    """Floats get a thousandth of a level."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    allowed = 1e-3 if actual.dtype.kind == "f" else levels
    np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol=0, atol=allowed)


def fixed_point_levels(device):
    """The reference has exact weights, where OpenCV and the kernels share rounded ones."""
    return int(device.name == "reference")


def places(points):
    return [(int(point["x"]), int(point["y"])) for point in points]


@given(images(dtypes=("uint8", "int16", "float32")), st.floats(-5, 260, width=32))
def test_pixels(device, a, level):
    b = a[::-1, ::-1].copy()
    # OpenCV takes a tiny array for a scalar.
    if a.size > 4:
        for ours, theirs in [
            (vision.add, cv2.add),
            (vision.subtract, cv2.subtract),
            (vision.absolute_difference, cv2.absdiff),
            (vision.multiply, cv2.multiply),
            (vision.minimum, cv2.min),
            (vision.maximum, cv2.max),
        ]:
            assert_within(ours(a, b, device=device), theirs(a, b))
    assert_within(
        vision.add_weighted(a, b, 0.25, 0.5, 3, device=device), cv2.addWeighted(a, 0.25, b, 0.5, 3)
    )
    for code, kind in enumerate(
        ["binary", "binary_inverted", "truncate", "to_zero", "to_zero_inverted"]
    ):
        assert_within(
            vision.threshold(a, level, 200, kind, device=device),
            cv2.threshold(a, level, 200, code)[1],
        )


@given(images())
def test_bits_tables_and_totals(device, image):
    other = image[::-1].copy()
    table = np.random.default_rng(1).permutation(256).astype(np.uint8)
    total = other.astype(np.float32)
    assert_within(vision.bitwise_and(image, other, device=device), image & other)
    assert_within(vision.bitwise_or(image, other, device=device), image | other)
    assert_within(vision.bitwise_xor(image, other, device=device), image ^ other)
    assert_within(vision.bitwise_not(image, device=device), ~image)
    assert_within(vision.lookup(image, table, device=device), cv2.LUT(image, table))
    assert_within(
        vision.accumulate(image, total, device=device), cv2.accumulate(image, total.copy())
    )
    assert_within(
        vision.accumulate_squared(image, total, device=device),
        cv2.accumulateSquare(image, total.copy()),
    )
    assert_within(
        vision.accumulate_weighted(image, total, 0.1, device=device),
        cv2.accumulateWeighted(image, total.copy(), 0.1),
    )
    assert_within(
        vision.convert_depth(image, "int16", shift=3, device=device), image.astype(np.int16) << 3
    )


@given(gray_images)
def test_magnitude_and_phase(device, image):
    dx, dy = vision.sobel(image.astype(np.float32))
    assert_within(vision.magnitude(dx, dy, device=device), cv2.magnitude(dx, dy))
    assert_within(vision.phase(dx, dy, device=device), cv2.phase(dx, dy))


@given(images(channels=[3], multiple=2))
def test_colors(device, rgb):
    levels = fixed_point_levels(device)

    def check(image, source, target, code, allowed=levels):
        expected = cv2.cvtColor(image, getattr(cv2, f"COLOR_{code}"))
        assert_within(vision.convert_color(image, source, target, device=device), expected, allowed)

    for target in ["bgr", "rgba", "bgra", "gray"]:
        check(rgb, "rgb", target, f"RGB2{target.upper()}")
    check(rgb, "bgr", "gray", "BGR2GRAY")
    check(rgb.astype(np.float32), "rgb", "gray", "RGB2GRAY")
    check(rgb[..., 0], "gray", "bgra", "GRAY2BGRA")
    check(rgb, "rgb", "i420", "RGB2YUV_I420")
    check(rgb, "bgr", "uyvy", "BGR2YUV_UYVY", 1)
    stacked = np.vstack([rgb[..., 0], rgb[::2, :, 1]])
    for source, image in [
        ("nv12", stacked),
        ("nv21", stacked),
        ("i420", stacked),
        ("yuyv", rgb[..., :2]),
        ("uyvy", rgb[..., :2]),
    ]:
        for target in ["rgb", "bgra", "gray"]:
            check(image, source, target, f"YUV2{target.upper()}_{source.upper()}")
    full = vision.convert_color(rgb, "rgb", "yuv444", range="full", device=device)
    y, u, v = vision.extract_yuv(full, "yuv444", device=device)
    assert_within(
        vision.combine_channels([y, v, u], device=device), cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb), 1
    )


@given(any_images, odd(19), odd(19), st.sampled_from([0, 0.7, 3]), borders)
def test_blurs(device, image, height, width, sigma, border):
    code = BORDERS[border]
    assert_within(
        vision.box_blur(image, (height, width), border, device=device),
        cv2.blur(image, (width, height), borderType=code),
    )
    assert_within(
        vision.gaussian_blur(image, (height, width), sigma, border, device=device),
        cv2.GaussianBlur(image, (width, height), sigma, borderType=code),
        1,
    )


@given(any_images, st.integers(1, 7), st.integers(1, 7), borders)
def test_custom_taps(device, image, height, width, border):
    taps = np.random.default_rng(1).integers(-4, 5, (height, width)).astype(np.float32) / 8
    assert_within(
        vision.filter(image, taps, offset=9, border=border, device=device),
        cv2.filter2D(image, -1, taps, delta=9, borderType=BORDERS[border]),
    )


@given(images(), odd(9), borders)
def test_gradients(device, image, size, border):
    for ours, ksize in [
        (vision.sobel(image, size, border, device=device), size),
        (vision.scharr(image, border, device=device), -1),
    ]:
        for result, order in zip(ours, [(1, 0), (0, 1)], strict=True):
            np.testing.assert_array_equal(
                result,
                cv2.Sobel(image, cv2.CV_64F, *order, ksize=ksize, borderType=BORDERS[border]),
            )


@given(any_images, odd(17))
def test_median(device, image, size):
    size = size if image.dtype == np.uint8 else min(size, 5)
    assert_within(vision.median_blur(image, size, device=device), cv2.medianBlur(image, size))


@given(any_images, st.integers(1, 9), st.integers(1, 9), st.sampled_from(["box", "cross", "disk"]))
def test_morphology(device, image, height, width, shape):
    mask = cv2.getStructuringElement(["box", "cross", "disk"].index(shape), (width, height))
    assert_within(
        vision.erode(image, (height, width), shape, device=device), cv2.erode(image, mask)
    )
    assert_within(vision.dilate(image, mask=mask, device=device), cv2.dilate(image, mask))
    for code, kind in enumerate(
        ["open", "close", "gradient", "top_hat", "black_hat"], cv2.MORPH_OPEN
    ):
        assert_within(
            vision.morphology(image, kind, mask=mask, device=device),
            cv2.morphologyEx(image, code, mask),
        )


@given(any_images, sizes, st.sampled_from(list(INTERPOLATIONS)))
def test_resize(device, image, size, interpolation):
    # OpenCV's area is a mean only if both sides shrink, or both grow and no inner edges coincide.
    pairs = list(zip(size, image.shape, strict=False))
    if interpolation == "area" and not all(
        new > old and math.gcd(new, old) == 1 for new, old in pairs
    ):
        size = tuple(map(min, pairs))
    actual = vision.resize(image, size, interpolation, device=device)
    expected = cv2.resize(image, size[::-1], interpolation=INTERPOLATIONS[interpolation])
    assert_within(
        np.rint(actual).astype(int), np.rint(expected).astype(int), int(interpolation != "nearest")
    )


@given(images(), sizes, st.floats(-180, 180), st.floats(0.5, 2), borders)
def test_warps(device, image, size, angle, scale, border):
    turn = cv2.getRotationMatrix2D((image.shape[1] / 2, image.shape[0] / 2), angle, scale)
    tilt = np.vstack([turn, [2e-4, 1e-4, 1]])
    options = {"borderMode": BORDERS[border], "borderValue": [70] * 4}
    ours = {"border": border, "border_value": 70, "device": device}
    assert_within(
        vision.warp_affine(image, turn, size, **ours),
        cv2.warpAffine(image, turn, size[::-1], **options),
        1,
    )
    assert_within(
        vision.warp_perspective(image, tilt, size, **ours),
        cv2.warpPerspective(image, tilt, size[::-1], **options),
        1,
    )
    map_x, map_y = np.random.default_rng(1).uniform(-3, 25, (2, *size)).astype(np.float32)
    for name, levels in [("nearest", 0), ("bilinear", 1)]:
        assert_within(
            vision.remap(image, map_x, map_y, name, **ours),
            cv2.remap(image, map_x, map_y, INTERPOLATIONS[name], **options),
            levels,
        )


@given(any_images)
def test_pyramids(device, image):
    assert_within(vision.pyramid_down(image, device=device), cv2.pyrDown(image))
    assert_within(vision.pyramid_up(image, device=device), cv2.pyrUp(image))
    levels = vision.laplacian_pyramid(image, 3, device=device)
    assert_within(vision.laplacian_reconstruct(levels, device=device), image)


@given(gray_images, st.integers(1, 4), st.integers(1, 8))
def test_statistics(device, image, down, across):
    levels = fixed_point_levels(device)
    np.testing.assert_array_equal(
        vision.histogram(image, 50, 3, 203, device=device),
        cv2.calcHist([image], [0], None, [50], [3, 203]).ravel(),
    )
    assert_within(vision.equalize_histogram(image, device=device), cv2.equalizeHist(image), levels)
    assert_within(
        vision.clahe(image, 30, (down, across), device=device),
        cv2.createCLAHE(30, (across, down)).apply(image),
        levels,
    )
    assert_within(vision.integral(image, device=device), cv2.integral(image))
    np.testing.assert_allclose(
        vision.mean_deviation(image, device=device), np.ravel(cv2.meanStdDev(image))
    )
    values, where = vision.min_max_location(image, device=device)
    assert (*values, *map(tuple, where)) == cv2.minMaxLoc(image)
    assert places(vision.locate(image, values[1], device=device)) == [
        (x, y) for y, x in np.argwhere(image == image.max())
    ]


def check_features(image, device, gradient=3):
    gain = 12 ** (gradient // 2 - 1)
    for norm in ["l1", "l2"]:
        assert_within(
            vision.canny(image, 50 * gain, 150 * gain, gradient, norm, device=device),
            cv2.Canny(image, 50 * gain, 150 * gain, apertureSize=gradient, L2gradient=norm == "l2"),
        )
    gray = image if image.ndim == 2 else gray_of(image)
    for block in [2, 3]:
        assert_close(
            vision.harris_response(gray, block, gradient, 0.04, device=device),
            cv2.cornerHarris(gray, block, gradient, 0.04),
        )
    for suppress in [False, True]:
        expected = cv2.FastFeatureDetector_create(20, suppress).detect(gray)
        corners = vision.fast_corners(gray, 20, suppress, device=device)
        assert places(corners) == [point.pt for point in expected]
    assert corners["strength"].tolist() == [point.response for point in expected]


@given(images(channels=(1, 3)), st.sampled_from([3, 5, 7]))
def test_features(device, image, gradient):
    check_features(image, device, gradient)


def test_photos(cpu, photo):
    gray = gray_of(photo)
    height, width = gray.shape
    check_features(photo, cpu)
    check_features(gray, cpu, 5)
    for image in [gray, photo]:
        for size in [3, 5, 21]:
            assert_within(
                vision.gaussian_blur(image, size, device=cpu),
                cv2.GaussianBlur(image, (size, size), 0),
                1,
            )
            assert_within(vision.median_blur(image, size, device=cpu), cv2.medianBlur(image, size))
            assert_within(vision.box_blur(image, size, device=cpu), cv2.blur(image, (size, size)))
        for name, code in INTERPOLATIONS.items():
            for size in [(99, 131), (height // 2, width // 2), (769, 1009)]:
                assert_within(
                    vision.resize(image, size, name, device=cpu),
                    cv2.resize(image, size[::-1], interpolation=code),
                    int(name != "nearest"),
                )
        turn = cv2.getRotationMatrix2D((200, 100), 31, 0.8)
        assert_within(
            vision.warp_affine(image, turn, (300, 700), device=cpu),
            cv2.warpAffine(image, turn, (700, 300)),
            1,
        )
    assert_within(vision.clahe(gray, 2, device=cpu), cv2.createCLAHE(2).apply(gray))
    assert_within(vision.equalize_histogram(gray, device=cpu), cv2.equalizeHist(gray))


def test_tracking(cpu, photo):
    gray = gray_of(photo)
    expected = cv2.goodFeaturesToTrack(gray, 100, 0.01, 5, useHarrisDetector=True)
    corners = vision.harris_corners(gray, capacity=100, device=cpu)
    assert set(places(corners)) == set(map(tuple, expected[:, 0].tolist()))

    moved = cv2.warpAffine(gray, cv2.getRotationMatrix2D((99, 99), 1.5, 1.01), gray.shape[::-1])
    theirs, status, errors = cv2.calcOpticalFlowPyrLK(gray, moved, expected, None)
    points, found, error = vision.optical_flow(gray, moved, expected, device=cpu)
    close = (np.abs(points - theirs[:, 0]).max(1) < 0.05) & (np.abs(error - errors.ravel()) < 0.2)
    assert np.mean((found == status.ravel()) & (close | ~found)) >= 0.97
    assert vision.optical_flow(gray, moved, corners, device=cpu)[0].shape == points.shape


def test_hog(device, data):
    photo = fv.read_image(data / "photos" / "astronaut.png")[::3, :504:3].copy()
    hog = cv2.HOGDescriptor()
    for image in [photo, gray_of(photo)]:
        ours = vision.hog_descriptor(image, window_stride=16, device=device)
        # OpenCV's arctangent is good to 0.3 degrees.
        assert_close(ours.ravel(), hog.compute(image, (16, 16)).ravel(), 2e-3)
    people = cv2.HOGDescriptor_getDefaultPeopleDetector()
    hog.setSVMDetector(people)
    corners, scores = hog.detect(image, hitThreshold=-99, winStride=(8, 8))
    rows = vision.hog_detect(
        image, [people], threshold=-99, levels=1, iou_threshold=1, device=device
    )
    rows = rows[np.lexsort((rows[:, 2], rows[:, 3]))]
    np.testing.assert_array_equal(rows[:, 2:4], corners)
    np.testing.assert_allclose(rows[:, 1], np.ravel(scores), atol=2e-3)


def test_preprocess(cpu, photo):
    photo = cv2.resize(photo, (640, 360))
    nv12 = vision.convert_color(photo, "rgb", "nv12")
    small = cv2.resize(cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12).astype(np.float32), (224, 126))
    expected = cv2.dnn.blobFromImage(
        cv2.copyMakeBorder(small, 49, 49, 0, 0, cv2.BORDER_CONSTANT, value=[114] * 3), 1 / 255
    )
    options = {"size": 224, "fit": "letterbox", "format": "nv12", "device": cpu}
    assert_close(fv.prepare_image(nv12, **options), expected, 1e-4)
    assert_close(fv.prepare_image(nv12[:360], chroma=nv12[360:], **options), expected, 1e-4)


def test_a_graph_with_a_model(data):
    path = data / "ultraface" / "version-RFB-320.onnx"
    graph = fv.Graph()
    frame = graph.input("frame", (100, 100, 3), "uint8", free_axes=[0, 1])
    smooth = vision.gaussian_blur(frame, 3)
    graph.output("scores", graph.add_model(path, [fv.prepare_image(smooth, (240, 320))])["scores"])
    points, count = vision.fast_corners(
        vision.convert_color(frame, "rgb", "gray"), 40, capacity=5000
    )
    graph.output("points", points)
    graph.output("count", count)
    model = pickle.loads(pickle.dumps(fv.Model(graph)))

    photo = fv.read_image(data / "photos" / "astronaut.png")
    results = model.run({"frame": photo})
    prepared = fv.prepare_image(vision.gaussian_blur(photo, 3), (240, 320))
    np.testing.assert_array_equal(
        results["scores"], fv.Model(path).run({"input": prepared})["scores"]
    )
    np.testing.assert_array_equal(
        results["points"][: results["count"]], vision.fast_corners(gray_of(photo), 40)
    )
    assert model.profile({"frame": photo})[0].op == "vision.gaussian_blur+prepare_image"


def test_crops_and_outputs_are_views():
    frame = np.random.default_rng(1).integers(0, 256, (40, 50, 3), np.uint8)
    expected = frame.copy()
    expected[5:30, 7:40] = cv2.medianBlur(frame[5:30, 7:40].copy(), 3)
    vision.median_blur(frame[5:30, 7:40], 3, out=frame[5:30, 7:40])
    np.testing.assert_array_equal(frame, expected)
    assert_within(
        vision.box_blur(frame[::-1, ::2, ::-1], 3), cv2.blur(frame[::-1, ::2, ::-1].copy(), (3, 3))
    )


def test_errors_name_the_argument():
    image = np.zeros((8, 8), np.uint8)
    with pytest.raises(fv.Error, match=r"vision\.resize: interpolation: expected .*'bicubic'"):
        vision.resize(image, 4, "cubic")
    with pytest.raises(fv.Error, match=r"vision\.filter: taps: expected"):
        vision.filter(image, [[1, 2], [3]])
    with pytest.raises(fv.Error, match="matrix: expected an array of numbers"):
        vision.warp_affine(image, "turn", 4)
    with pytest.raises(fv.Error, match=r"expected u8, got f64\[8, 8\]"):
        vision.canny(image.astype(float), 1, 2)


def test_a_capacity_keeps_the_strongest_corners(device, data):
    gray = fv.read_image(data / "photos" / "astronaut.png", mode="gray")
    everything = vision.fast_corners(gray, 20, device=device)
    kept, count = vision.fast_corners(gray, 20, capacity=200, return_count=True, device=device)
    strongest = np.argsort(-everything["strength"], kind="stable")[:200]
    assert count == len(everything) > 1000
    np.testing.assert_array_equal(kept, everything[np.sort(strongest)])


@pytest.mark.parametrize("find", [vision.fast_corners, vision.harris_corners])
def test_a_graph_fills_its_lists_with_zeros(device, find):
    graph = fv.Graph()
    corners, count = find(graph.input("frame", (64, 64), "uint8"), capacity=500)
    graph.output("corners", corners)
    graph.output("count", count)
    model = fv.Model(graph, device)
    noise = np.random.default_rng(1).integers(0, 256, (64, 64), np.uint8)
    assert model.run({"frame": noise})["count"] > 20
    blank = model.run({"frame": 0 * noise})
    assert blank["count"] == 0
    assert blank["corners"].tobytes() == bytes(blank["corners"].nbytes)


def test_corners_are_tracked_within_a_graph(device):
    noise = np.random.default_rng(1).integers(0, 256, (70, 90), np.uint8)
    first = vision.gaussian_blur(noise, 5)
    frames = {"first": first, "second": np.roll(first, 1, 1)}
    graph = fv.Graph()
    previous, following = (graph.input(name, first.shape, "uint8") for name in frames)
    corners, _ = vision.fast_corners(previous, 5, capacity=20)
    graph.output("points", vision.optical_flow(previous, following, corners)[0])
    starts = vision.positions(vision.fast_corners(first, 5, capacity=20))
    moves = fv.Model(graph, device).run(frames)["points"] - starts
    np.testing.assert_allclose(np.median(moves, 0), [1, 0], atol=0.05)


@pytest.mark.parametrize(
    ("dtype", "white"), [("uint16", 65535), ("int16", 32767), ("float32", 255)]
)
def test_the_defaults_of_threshold_follow_the_type(device, dtype, white):
    image = np.array([[999, 1000, 30000]], dtype)
    assert vision.threshold(image, 1000, kind="range", device=device).tolist() == [
        [0, white, white]
    ]
    assert vision.threshold(image, 1000, device=device).tolist() == [[0, 0, white]]
