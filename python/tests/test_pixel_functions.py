"""Colour models, thresholds, templates and model glue, against OpenCV."""

import cv2
import foveal as fv
import numpy as np
import pytest
from foveal import vision
from support import assert_close


@pytest.fixture(scope="module")
def photo(data):
    return fv.read_image(data / "photos" / "coffee.png")[100:190, 150:301]


@pytest.fixture(scope="module")
def gray(photo):
    return cv2.cvtColor(photo, cv2.COLOR_RGB2GRAY)


def assert_levels(actual, expected, levels=0, share=1.0):
    """Within some levels, and with no more than a share of the elements off at all."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert np.abs(actual.astype(int) - expected).max() <= levels
    assert np.mean(actual != expected) <= share


def test_hsv_and_lab(device):
    colours = np.random.default_rng(0).integers(0, 256, (120, 256, 3), np.uint8)
    colours[0] = np.arange(256)[:, None]
    hsv, lab = (cv2.cvtColor(colours, code) for code in (cv2.COLOR_BGR2HSV, cv2.COLOR_BGR2Lab))

    def convert(image, source, target):
        return vision.convert_color(image, source, target, device=device)

    assert_levels(convert(colours, "bgr", "hsv"), hsv)
    assert_levels(convert(colours, "bgr", "lab"), lab, 1, 0.01)
    assert_levels(convert(hsv, "hsv", "rgb"), cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB), 1)
    assert_levels(convert(lab, "lab", "rgb"), cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), 2)
    floats = colours / np.float32(255)
    assert_close(convert(floats, "rgb", "hsv"), cv2.cvtColor(floats, cv2.COLOR_RGB2HSV))
    # OpenCV interpolates in a table on the way there, and computes the way back.
    lab = convert(floats, "rgb", "lab")
    assert_close(lab, cv2.cvtColor(floats, cv2.COLOR_RGB2Lab), 5e-3)
    assert_close(cv2.cvtColor(lab, cv2.COLOR_Lab2RGB), floats, 1e-3)
    assert_close(convert(lab, "lab", "rgb"), floats, 3e-4)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "grbg", "gbrg"])
def test_mosaics(device, gray, pattern):
    for mosaic in gray, gray[:7, :5] * np.uint16(257):
        expected = cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{pattern.upper()}2BGR"))
        assert_levels(
            vision.convert_color(mosaic, f"bayer_{pattern}", "bgr", device=device), expected
        )


def test_conversions_that_need_two_steps_say_so(photo, gray):
    with pytest.raises(fv.Error, match="hsv does not go to gray in one step"):
        vision.convert_color(photo, "hsv", "gray")
    with pytest.raises(fv.Error, match="target: expected a format with whole pixels"):
        vision.convert_color(photo, "rgb", "bayer_rggb")
    rgb = vision.convert_color(gray, "bayer_rggb", "rgb")
    assert_close(fv.prepare_image(gray, 32, format="bayer_rggb"), fv.prepare_image(rgb, 32))


def test_thresholds(device, photo, gray):
    bounds = (90, 20, 0), (255, 130.5, 70)
    assert_levels(
        vision.in_range(photo, *bounds, device=device),
        cv2.inRange(photo, bounds[0], (255, 130, 70)),
    )
    for image in gray, gray * np.uint16(100), np.full((3, 3), 7, np.uint8):
        level, mask = cv2.threshold(image, 0, 255, cv2.THRESH_OTSU)
        assert_levels(vision.otsu_threshold(image, device=device), mask.astype(np.uint8))
        assert_levels(vision.threshold(image, vision.otsu_level(image, device=device), 255), mask)
        assert image.dtype != np.uint8 or vision.otsu_level(image, device=device) == level
    for offset in (-2.5, 0, 0.5, 6):
        for mean, code in ("box", 0), ("gaussian", 1):
            for inverted in (0, 1):
                ours = vision.adaptive_threshold(gray, 11, offset, mean, inverted, device=device)
                assert_levels(
                    ours,
                    cv2.adaptiveThreshold(gray, 255, code, inverted, 11, offset),
                    255,
                    2e-4 * code,
                )


def test_filters_and_normalize(device, photo, gray):
    for size in (1, 3, 5):
        assert_levels(
            vision.laplacian(photo, size, device=device),
            cv2.Laplacian(photo, cv2.CV_16S, ksize=size),
        )
    for image, size in (photo, 7), (gray, 0), (gray, 4):
        assert_levels(
            vision.bilateral_filter(image, size, 30, 2, device=device),
            cv2.bilateralFilter(image, size, 30, 2),
            1,
        )
    floats = photo / np.float32(255)
    assert_close(
        vision.bilateral_filter(floats, 5, 0.1, 2, device=device),
        cv2.bilateralFilter(floats, 5, 0.1, 2),
        1e-4,
    )
    dim = photo // 3 + 20
    assert_levels(
        vision.normalize(dim, device=device),
        cv2.normalize(dim, None, 0, 255, cv2.NORM_MINMAX),
        1,
        0.02,
    )
    assert_close(
        vision.normalize(dim, -1, 1, "float32", device=device),
        cv2.normalize(dim, None, -1, 1, cv2.NORM_MINMAX, cv2.CV_32F),
    )


@pytest.mark.parametrize(
    ("score", "code"),
    [
        ("squared_difference", cv2.TM_SQDIFF),
        ("normalized_squared_difference", cv2.TM_SQDIFF_NORMED),
        ("correlation", cv2.TM_CCORR),
        ("normalized_correlation", cv2.TM_CCORR_NORMED),
        ("covariance", cv2.TM_CCOEFF),
        ("normalized_covariance", cv2.TM_CCOEFF_NORMED),
    ],
)
def test_template_matching(model_device, photo, gray, score, code):
    for image in photo, gray, gray.astype(np.float32):
        pattern = image[30:51, 60:93]
        expected = cv2.matchTemplate(image, pattern, code)
        assert_close(
            vision.match_template(image, pattern, score, device=model_device), expected, 2e-4
        )


def test_numbers_and_masks_as_operands(device, photo, gray):
    mask = cv2.compare(gray, 120, cv2.CMP_GT)
    assert_levels(vision.add(photo, -30, device=device), cv2.add(photo, (-30,) * 4))
    assert_levels(vision.subtract(255, photo, device=device), 255 - photo)
    assert_levels(
        vision.multiply(photo, (1.5, 1, 0.5), device=device), cv2.multiply(photo, (1.5, 1, 0.5, 0))
    )
    assert_levels(vision.bitwise_and(photo, ~15, device=device), photo & 240)
    assert_levels(
        vision.bitwise_and(photo, mask, device=device), cv2.bitwise_and(photo, photo, mask=mask)
    )
    for image in photo, gray, photo * np.uint16(257):
        for function in vision.bitwise_and, vision.multiply:
            assert_levels(function(image, mask > 0, device=device), cv2.copyTo(image, mask))
    with pytest.raises(fv.Error, match="a number for each channel"):
        vision.add(photo, (1, 2), device=device)


def test_turns_and_bicubic_warps(device, photo):
    for kind, code in ("horizontal", 1), ("vertical", 0), ("both", -1):
        assert_levels(vision.flip(photo, kind, device=device), cv2.flip(photo, code))
    for turns in range(-2, 5):
        assert_levels(vision.rotate_quarters(photo, turns, device=device), np.rot90(photo, turns))
    matrix = cv2.getRotationMatrix2D((70, 40), 20, 1.2)
    expected = cv2.warpAffine(photo, matrix, (120, 100), flags=cv2.INTER_CUBIC)
    assert_levels(
        vision.warp_affine(photo, matrix, (100, 120), "bicubic", device=device), expected, 1
    )


def test_label_maps_are_resized_whole(model_device, gray):
    labels = gray.astype(np.int64) + 2**60
    expected = cv2.resize(gray, (200, 77), interpolation=cv2.INTER_NEAREST).astype(np.int64) + 2**60
    np.testing.assert_array_equal(
        vision.resize(labels, (77, 200), "nearest", device=model_device), expected
    )
    with pytest.raises(fv.Error, match="Labels of any type can be resized with 'nearest'"):
        vision.resize(labels, 9)


def test_pictures_are_prepared_for_quantized_models(model_device, photo):
    def prepared(**options):
        return fv.prepare_image(photo, 48, layout="nhwc", device=model_device, **options)

    pixels = prepared(dtype="uint8")
    assert_levels(pixels[0], cv2.resize(photo, (48, 48)), 1)
    assert_levels(prepared(dtype="int8"), (pixels - np.int16(128)).astype(np.int8), 1, 0.01)
    scaled = prepared(
        mean=127.5, deviation=127.5, dtype="int8", quantization=fv.Quantization(1 / 127.5, -1)
    )
    assert_levels(scaled.numpy(), (pixels - np.int16(128)).astype(np.int8), 1)
    with pytest.raises(fv.Error, match="quantization: expected that of the model's input"):
        prepared(mean=127.5, deviation=127.5, dtype="uint8")


def test_a_placement_leads_back_to_the_picture(photo):
    placement = fv.place_image(photo.shape, 302, "letterbox")
    assert placement == ((0, 0, 90, 151), (61, 0, 180, 302))
    batch = fv.prepare_image(photo, 302, "letterbox", layout="nhwc", dtype="uint8")
    assert_levels(batch[0][placement.target.slices], cv2.resize(photo, (302, 180)), 1)
    assert placement.to_picture([[0, 61, 302, 241]]).tolist() == [[0, 0, 151, 90]]
