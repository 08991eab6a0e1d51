"""Drawing, against OpenCV, Pillow and geometry."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import foveal as fv
import numpy as np
import pytest
from foveal import vision
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageDraw, ImageFont

SIDE = 120
DEJAVU = ImageFont.truetype("DejaVuSans.ttf").path
SERIF = ImageFont.truetype("DejaVuSerif-Bold.ttf").path


def blank(*channels, dtype=np.uint8, side=SIDE):
    return np.zeros((side, side, *channels), dtype)


def ends(points):
    return tuple(points[0].tolist()), tuple(points[1].tolist())


def disc(points):
    return tuple((points[0] // 3 + 40).tolist()), int(points[1, 0]) // 3


def opencv_polygon(image, points, color, thickness):
    return cv2.drawContours(image, [points], 0, color, thickness)


# Our function, OpenCV's, and their arguments from a few points.
FIGURES = {
    "line": (vision.draw_line, cv2.line, ends),
    "arrow": (vision.draw_arrow, cv2.arrowedLine, ends),
    "rectangle": (vision.draw_rectangle, cv2.rectangle, ends),
    "circle": (vision.draw_circle, cv2.circle, disc),
    "polyline": (
        vision.draw_polyline,
        lambda image, points, *rest: cv2.polylines(image, [points], False, *rest),
        lambda points: (points,),
    ),
    "polygon": (vision.draw_polygon, opencv_polygon, lambda points: (points,)),
}
CLOSED = ["rectangle", "circle", "polygon"]
STROKES = [
    (name, thickness) for name in FIGURES for thickness in [1, 2, 3, 8, *[-1] * (name in CLOSED)]
]


def point_sets(count):
    return np.random.default_rng(1).integers(15, SIDE - 15, (count, 5, 2), np.int32)


@pytest.mark.parametrize(("name", "thickness"), STROKES)
def test_figures_are_opencvs(name, thickness):
    ours, theirs, place = FIGURES[name]
    areas = np.zeros(2)
    for points in point_sets(100):
        a, b = (draw(blank(), *place(points), 1, thickness) for draw in (ours, theirs))
        if thickness <= 1 or name == "rectangle":
            assert_array_equal(a, b)
        else:
            # Slanted edges are rounded differently.
            assert (a <= cv2.dilate(b, None)).all()
            assert (b <= cv2.dilate(a, None)).all()
        areas += a.sum(), b.sum()
    assert areas[0] == pytest.approx(areas[1], rel=0.04)


@pytest.mark.parametrize(("name", "thickness"), STROKES)
@pytest.mark.parametrize("antialias", [False, True])
def test_a_crop_gets_its_part_and_nothing_else_changes(name, thickness, antialias):
    draw, _, place = FIGURES[name]
    for points in point_sets(30):
        where, *rest = place(points)
        moved = [np.subtract(item, 40) if np.ndim(item) else item for item in (where, *rest)]
        expected = blank()
        expected[40:70, 40:80] = draw(blank(), where, *rest, 255, thickness, antialias)[
            40:70, 40:80
        ]
        draw((image := blank())[40:70, 40:80], *moved, 255, thickness, antialias)
        assert_allclose(image.astype(int), expected, atol=antialias * 1)


VIEWS = {
    "dense": lambda image: image,
    "mirrored": lambda image: image[::-1, ::-1, ::-1],
    "planar": lambda image: image.transpose(2, 0, 1).copy().transpose(1, 2, 0),
}


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("view", VIEWS)
def test_every_type_and_layout_is_blended_alike(dtype, channels, view):
    random = np.random.default_rng(1)
    before = random.integers(0, 256, (40, 1100, channels)).astype(dtype)
    color = [200, 10, 90, 30][:channels]
    mask = (np.arange(1100) // 50 % 3 + random.random((40, 1100))) > 1.5
    for draw in (
        lambda image, color: vision.draw_rectangle(image, (3, 2), (1090, 30), color, -1),
        lambda image, color: vision.draw_line(image, (3, 2), (900, 30), color),
        lambda image, color: vision.draw_circle(image, (20.5, 18.2), 15, color, -1, True),
        lambda image, color: vision.draw_text(image, "Wavy", (3, 30), color, 30),
        lambda image, color: vision.draw_mask(image, mask, color, 0.25),
    ):
        cover = draw(np.zeros((40, 1100, 1), np.float32), 1)
        image = VIEWS[view](before.copy())
        expected = image * (1 - cover) + cover * color
        assert draw(image, color) is image
        assert cover.any()
        # For bytes, the weight is rounded too, to 1/256.
        assert_allclose(
            image, expected, atol={np.uint8: 1, np.uint16: 0.501, np.float32: 1e-4}[dtype]
        )


@pytest.mark.parametrize("opacity", [0, 0.3, 1])
def test_a_mask_is_blended_as_by_add_weighted(opacity):
    image = np.random.default_rng(1).integers(0, 256, (SIDE, SIDE, 3), np.uint8)
    mask = cv2.circle(blank(), (70, 50), 55, 7, -1)
    mixed = cv2.addWeighted(image, 1 - opacity, blank(3) + np.uint8([9, 99, 250]), opacity, 0)
    for form in (mask, mask > 0, np.asfortranarray(mask)):
        drawn = vision.draw_mask(image.copy(), form, (9, 99, 250), opacity)
        assert_allclose(drawn[mask > 0].astype(int), mixed[mask > 0], atol=opacity == 0.3)
        assert_array_equal(drawn[mask == 0], image[mask == 0])


def test_filled_contours_give_their_mask_back():
    noise = np.random.default_rng(1).random((SIDE, SIDE))
    mask = (cv2.GaussianBlur(noise, None, 2) > 0.49).astype(np.uint8)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    assert_array_equal(vision.draw_contours(blank(), contours, 1, -1), mask)
    lists = [contour[:, 0].tolist() for contour in contours]
    assert_array_equal(
        vision.draw_contours(blank(), [[], *lists], 1), cv2.drawContours(blank(), contours, -1, 1)
    )


def test_antialiasing_covers_the_true_area_about_the_true_centre():
    y, x = np.mgrid[:SIDE, :SIDE]
    canvas = partial(blank, dtype=np.float32)
    for cover, area in [
        (vision.draw_circle(canvas(), (60.3, 50.6), 30.2, 1, -1, True), np.pi * 30.7**2),
        (vision.draw_circle(canvas(), (60.3, 50.6), 30.2, 1, 1, True), 2 * np.pi * 30.2),
        (vision.draw_line(canvas(), (20.3, 20.6), (100.3, 80.6), 1, 4, True), 500 + np.pi * 2.5**2),
        (vision.draw_line(canvas(), (20.3, 50.6), (100.3, 50.6), 1, 1, True), 81),
        (vision.draw_rectangle(canvas(), (20.3, 20.6), (100.3, 80.6), 1, -1, True), 81 * 61),
    ]:
        assert cover.sum() == pytest.approx(area, rel=0.01)
        assert_allclose(
            [np.average(x, weights=cover), np.average(y, weights=cover)], [60.3, 50.6], atol=0.15
        )


@pytest.mark.parametrize("antialias", [False, True])
def test_figures_may_reach_far_outside(antialias):
    far = 2**29
    assert_array_equal(
        vision.draw_line(blank(), (-far, -far), (far, far), 1, 1, antialias), np.eye(SIDE)
    )
    assert vision.draw_circle(blank(), (0, 0), far, 1, -1, antialias).all()
    assert not vision.draw_circle(blank(), (0, 0), far, 1, 1, antialias).any()
    assert vision.draw_polygon(
        blank(), [(-far, -far), (far, -far), (0, far)], 1, -1, antialias
    ).all()
    assert not vision.draw_text(blank(), "far", (-far, far), 1).any()


def test_colours():
    def painted(color, channels, dtype=np.uint8):
        return vision.draw_line(blank(channels, dtype=dtype), (0, 0), (0, 0), color)[0, 0].tolist()

    assert painted(7, 3) == [7, 7, 7]
    assert painted(7, 2) == [7, 255]
    assert painted(np.array([-5, 1.6, 300]), 4) == [0, 2, 255, 255]
    assert painted((1, 2, 300), 4, np.uint16) == [1, 2, 300, 65535]
    assert painted(np.float32(-0.5), 4, np.float32) == [-0.5, -0.5, -0.5, 1]


@pytest.mark.parametrize("path", [DEJAVU, SERIF], ids=["built in", "from a file"])
def test_text_is_set_as_pillow_sets_it(path):
    text, font = "AVé Ωж 97%, jy", None if path == DEJAVU else vision.Font(path)
    ours = vision.draw_text(np.zeros((80, 420), np.uint8), text, (10, 55), 255, 40, font)
    # At eight times the size, hinting hardly moves anything.
    large, theirs = ImageFont.truetype(path, 320), Image.new("L", (8 * 420, 8 * 80))
    ImageDraw.Draw(theirs).text((80, 440), text, 255, large, anchor="ls")
    assert np.corrcoef(ours.ravel(), np.ravel(theirs.reduce(8)))[0, 1] > 0.93
    assert len(np.unique(ours)) > 200
    extent = vision.measure_text(text, 40, font)
    assert_allclose(extent, np.array([large.getlength(text), *large.getmetrics()]) / 8, atol=1.5)
    left, top, width, height = cv2.boundingRect(ours)
    assert 9 <= left < left + width <= 11 + extent.width
    assert 55 - extent.ascent <= top < top + height <= 55 + extent.descent


def test_lines_of_text_and_odd_characters():
    one, two = vision.measure_text("wide"), vision.measure_text("i\r\nwide")
    assert (two.width, two.ascent) == (one.width, one.ascent)
    expected = vision.draw_text(blank(), "i", (5, 20), 255)
    vision.draw_text(expected, "wide", (5, 20 + two.descent - one.descent), 255)
    assert_array_equal(vision.draw_text(blank(), "i\nwide", (5, 20), 255), expected)
    assert_array_equal(
        vision.draw_text(blank(), "i\nwide", (-4, 2), 255)[:-18, :-9], expected[18:, 9:]
    )
    assert vision.measure_text("").width == 0
    for lacking in ("猫", "\udce9", "%s{}\0"):
        assert vision.draw_text(blank(), lacking, (5, 20), 255).any()


def test_threads_share_a_font():
    font = vision.Font(SERIF)
    draw = partial(vision.draw_text, text="Shared", origin=(2, 60), color=255, font=font)
    with ThreadPoolExecutor(4) as pool:
        drawn = list(pool.map(lambda size: draw(blank(), size=size), range(8, 40)))
    assert_array_equal(drawn, [draw(blank(), size=size) for size in range(8, 40)])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x: vision.draw_line(x, (0, 0), (1, np.nan), 1), "end: expected coordinates"),
        (lambda x: vision.draw_line(x, (0, 0, 0), (1, 1), 1), r"start: expected \(x, y\)"),
        (lambda x: vision.draw_line(x, (0, 0), (1, 1), (1, 2)), "image's 3 channels, got 2"),
        (lambda x: vision.draw_line(x, (0, 0), (1, 1), "red"), "color: expected a number"),
        (lambda x: vision.draw_line(x, (0, 0), (1, 1), 1, -1), "thickness: expected 1 to"),
        (lambda x: vision.draw_line(x.astype(float), (0, 0), (1, 1), 1), "image: expected u8"),
        (lambda x: vision.draw_line(np.broadcast_to(x, x.shape), (0, 0), (1, 1), 1), "read-only"),
        (lambda x: vision.draw_line(x.tolist(), (0, 0), (1, 1), 1), "got this list"),
        (lambda x: vision.draw_circle(x, (0, 0), -1, 1), "radius"),
        (lambda x: vision.draw_polygon(x, [1, 2, 3, 4], 1), r"points: expected \[N, 2\]"),
        (lambda x: vision.draw_contours(x, [[(0, 0), (9, 9)], [(1e10, 0)]], 1), "contours"),
        (
            lambda x: vision.draw_mask(x, blank(side=9), 1),
            r"mask: expected u8 or bool \[120, 120\]",
        ),
        (lambda x: vision.draw_mask(x, blank(), 1, 50), "opacity: expected 0 to 1"),
        (lambda x: vision.draw_text(x, 7, (0, 9), 1), "text: expected a str"),
        (lambda x: vision.draw_text(x, "a", (0, 9), 1, 0.5), "size: expected 1 to 2048"),
        (lambda x: vision.draw_text(x, "a", (0, 9), 1, font=SERIF), "font: expected a Font"),
        (lambda _: vision.Font(__file__), "not a TrueType or OpenType font"),
        (lambda _: vision.Font("absent.ttf"), "absent.ttf: cannot read the file"),
    ],
)
def test_mistakes_are_named_before_anything_is_drawn(call, words):
    with pytest.raises(fv.Error, match=words):
        call(image := blank(3))
    assert not image.any()
