"""Each vision function with its main options, and how OpenCV does the same."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
from foveal import vision

from .grid import Case, Sample, as_arrays
from .images import image

OPENCV = "OpenCV"
PIXEL_TYPES = ("uint8", "uint16", "int16", "int32", "float32")
BYTES = ("uint8",)
EVEN = (64, 3840, 2)
INTERPOLATIONS = {
    "nearest": cv2.INTER_NEAREST,
    "bilinear": cv2.INTER_LINEAR,
    "bicubic": cv2.INTER_CUBIC,
    "area": cv2.INTER_AREA,
}
BORDERS = {
    "constant": cv2.BORDER_CONSTANT,
    "replicate": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
}

Operands = Callable[[Sample], Any]


def case(
    name: str, variant: str, operands: Operands, peer: Callable[..., Any], **rest: Any
) -> Case:
    """Of a function in `vision`."""
    rest = {"types": PIXEL_TYPES} | rest
    return Case(f"vision.{name}", variant, operands, {OPENCV: peer}, **rest)


def one(*options: Any) -> Operands:
    """An image, and what follows it."""
    return lambda sample: (image(sample), *options)


def two(*options: Any) -> Operands:
    """Two images, and what follows them."""
    return lambda sample: (image(sample), image(sample), *options)


def by_channel(function: Callable[[Any], Any], join: Callable[[Any], Any]) -> Callable[..., Any]:
    """For a function of OpenCV's that takes one channel."""
    return lambda x, *_: function(x) if x.ndim == 2 else join([function(c) for c in cv2.split(x)])


def pixel_cases() -> Iterator[Case]:
    """Functions of single pixels."""
    plain: dict[str, Any] = {
        "add": cv2.add,
        "subtract": cv2.subtract,
        "absolute_difference": cv2.absdiff,
        "minimum": cv2.min,
        "maximum": cv2.max,
        "bitwise_and": cv2.bitwise_and,
        "bitwise_or": cv2.bitwise_or,
        "bitwise_xor": cv2.bitwise_xor,
    }
    for name, peer in plain.items():
        yield case(name, "", two(), peer)
    yield case("multiply", "", two(1 / 4096), lambda a, b, s: cv2.multiply(a, b, scale=s), levels=1)
    yield case("add", "a number", one(10), lambda x, n: cv2.add(x, (n,) * 4))
    yield case(
        "multiply",
        "by channel",
        lambda s: (image(s), np.array([1.25, 1, 0.75, 1][: s.channels], np.float32)),
        lambda x, n: cv2.multiply(x, (*n.tolist(), 1)[:4]),
        channels=[3, 4],
        levels=1,
    )
    yield case(
        "bitwise_and",
        "a mask",
        lambda s: (image(s), cv2.compare(image(s, channels=1), 110, cv2.CMP_GT)),
        lambda x, mask: cv2.bitwise_and(x, x, mask=mask),
        types=BYTES,
        channels=[3, 4],
    )
    yield case("bitwise_not", "", one(), cv2.bitwise_not)
    yield case(
        "add_weighted",
        "",
        two(0.3, 0.7),
        lambda a, b, p, q: cv2.addWeighted(a, p, b, q, 0),
        levels=1,
    )

    def total(*options: Any) -> Operands:
        return lambda sample: (image(sample), image(sample, "float32"), *options)

    # Both return a new total.
    yield case("accumulate", "", total(), lambda x, t: cv2.accumulate(x, t.copy()))
    yield case("accumulate_squared", "", total(), lambda x, t: cv2.accumulateSquare(x, t.copy()))
    yield case(
        "accumulate_weighted",
        "",
        total(0.1),
        lambda x, t, a: cv2.accumulateWeighted(x, t.copy(), a),
    )
    for kind, code in ("binary", cv2.THRESH_BINARY), ("to_zero", cv2.THRESH_TOZERO):
        yield case(
            "threshold",
            kind,
            one(100, 255, kind),
            lambda x, t, v, _, c=code: cv2.threshold(x, t, v, c)[1],
        )

    def tabled(dtype: str) -> Operands:
        def operands(sample: Sample) -> Any:
            steps = np.linspace(0, 1, 256 if sample.dtype == "uint8" else 65536)
            return image(sample), (255 * steps**0.6).astype(dtype)

        return operands

    for dtype in ("uint8", "float32"):
        yield case("lookup", f"to {dtype}", tabled(dtype), cv2.LUT, types=("uint8", "uint16"))
    yield case("magnitude", "", two(), cv2.magnitude)
    yield case("phase", "", two(), cv2.phase, share=1e-3)
    yield case(
        "convert_depth",
        "to uint8",
        one("uint8", 0.004),
        lambda x, _, scale: cv2.convertScaleAbs(x, alpha=scale),
        types=("uint8", "uint16", "float32"),
        levels=1,
    )
    yield case("convert_depth", "to float32", one("float32"), lambda x, _: x.astype(np.float32))


def color_cases() -> Iterator[Case]:
    """Formats and channels."""
    depths = {"gray": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}
    pairs = [
        "rgb gray",
        "bgra gray",
        "gray rgb",
        "gray rgba",
        "rgb bgr",
        "rgb rgba",
        "rgba bgr",
        "rgba bgra",
    ]
    codes = {pair: pair.upper().replace(" ", "2") for pair in pairs}
    codes |= {"rgb i420": "RGB2YUV_I420", "bgra i420": "BGRA2YUV_I420", "rgb yuyv": "RGB2YUV_YUY2"}
    codes |= {"nv12 rgb": "YUV2RGB_NV12", "nv21 bgra": "YUV2BGRA_NV21", "i420 bgr": "YUV2BGR_I420"}
    codes |= {"yuyv rgb": "YUV2RGB_YUY2", "uyvy gray": "YUV2GRAY_UYVY"}

    def picture(source: Any, *rest: str) -> Operands:
        if source in depths:
            return one(source, *rest)
        return lambda sample: (vision.convert_color(image(sample), "rgb", source), source, *rest)

    for pair, name in codes.items():
        source, target = pair.split()
        yield case(
            "convert_color",
            f"{source} to {target}",
            picture(source, target),
            lambda x, *_, code=getattr(cv2, f"COLOR_{name}"): cv2.cvtColor(x, code),
            types=PIXEL_TYPES if source in depths else BYTES,
            channels=[depths.get(source, 3)],
            sides=EVEN,
            levels=1,
        )
    yield case("extract_channels", "", one(), cv2.split, channels=(3, 4))
    yield case(
        "extract_channels", "one", one([1]), lambda x, _: cv2.extractChannel(x, 1), channels=(3, 4)
    )
    yield case(
        "combine_channels",
        "",
        lambda sample: ([image(sample, channels=1) for _ in range(sample.channels)],),
        cv2.merge,
        channels=(3, 4),
    )

    def nv12_planes(x: Any, _: str) -> Any:
        height = len(x) * 2 // 3
        return x[:height].copy(), *cv2.split(x[height:].reshape(height // 2, -1, 2))

    yuv: dict[str, Any] = {"types": BYTES, "channels": [3], "sides": EVEN}
    yield case("extract_yuv", "", picture("nv12"), nv12_planes, **yuv)
    yield case(
        "combine_yuv",
        "",
        lambda sample: (*nv12_planes(*picture("nv12")(sample)), "nv12"),
        lambda y, u, v, _: cv2.vconcat([y, cv2.merge([u, v]).reshape(len(u), -1)]),
        **yuv,
    )


def gradient_of(x: Any, size: int) -> Any:
    """Both derivatives, in Foveal's type."""
    depth = cv2.CV_16S if x.dtype == np.uint8 and size <= 5 else cv2.CV_32F
    return cv2.Sobel(x, depth, 1, 0, ksize=size), cv2.Sobel(x, depth, 0, 1, ksize=size)


def linear_filter_cases() -> Iterator[Case]:
    """Weighted sums of a window."""
    for border, code in BORDERS.items():
        yield case(
            "add_border",
            border,
            one(17, border),
            lambda x, n, _, c=code: cv2.copyMakeBorder(x, n, n, n, n, c),
        )
    for size in (3, 7, 31, 101):
        yield case("box_blur", f"{size}", one(size), lambda x, n: cv2.blur(x, (n, n)), levels=1)
    for size in (3, 5, 11, 31):
        yield case(
            "gaussian_blur",
            f"{size}",
            one(size),
            lambda x, n: cv2.GaussianBlur(x, (n, n), 0),
            levels=2,
        )
    for size in (3, 5, 11, 31):
        taps = np.random.default_rng(1).random((size, size), np.float32)
        yield case(
            "filter",
            f"{size}",
            one(taps / taps.sum()),
            lambda x, k: cv2.filter2D(x, -1, k),
            levels=1,
        )
    for size in (3, 5):
        yield case("sobel", f"{size}", one(size), gradient_of)
    yield case("scharr", "", one(), partial(gradient_of, size=cv2.FILTER_SCHARR))
    yield case("derivative", "", one(), partial(gradient_of, size=1))


def rank_filter_cases() -> Iterator[Case]:
    """Orderings of a window."""
    for size in (3, 5, 7, 21):
        # OpenCV's wide medians are for bytes alone.
        yield case(
            "median_blur",
            f"{size}",
            one(size),
            cv2.medianBlur,
            types=PIXEL_TYPES if size <= 5 else BYTES,
        )

    def mask(shape: str, size: int) -> Any:
        return cv2.getStructuringElement(["box", "cross", "disk"].index(shape), (size, size))

    for name, peer, shape, size in (
        ("erode", cv2.erode, "box", 3),
        ("dilate", cv2.dilate, "box", 9),
        ("erode", cv2.erode, "box", 51),
        ("dilate", cv2.dilate, "disk", 5),
        ("erode", cv2.erode, "disk", 21),
    ):
        yield case(
            name,
            f"{shape} {size}",
            one(size, shape),
            lambda x, *_, f=peer, k=mask(shape, size): f(x, k),
        )
    yield case(
        "rank_filter",
        "cross 3",
        one("maximum", 3, "cross"),
        lambda x, *_, k=mask("cross", 3): cv2.dilate(x, k),
    )
    for kind, code in ("open", cv2.MORPH_OPEN), ("gradient", cv2.MORPH_GRADIENT):
        yield case(
            "morphology",
            kind,
            one(kind, 5),
            lambda x, *_, c=code, k=mask("box", 5): cv2.morphologyEx(x, c, k),
        )
    # Of equal neighbours, this way keeps all.
    yield case(
        "suppress_non_maxima", "", one(), lambda x: x * (x == cv2.dilate(x, None)), outliers=0.2
    )


def pyramid(x: Any, levels: int = 4) -> list[Any]:
    """The Gaussian one."""
    return [x, *pyramid(cv2.pyrDown(x), levels - 1)] if levels > 1 else [x]


def enlarged(small: Any, large: Any) -> Any:
    """To the size of the level before."""
    return cv2.pyrUp(small, dstsize=large.shape[1::-1])


def geometry_cases() -> Iterator[Case]:
    """Functions that move pixels."""
    targets: dict[str, Callable[[int], int]] = {
        "224": lambda _: 224,
        "half": lambda side: side // 2,
        "0.7": lambda side: side * 7 // 10,
        "1.3": lambda side: side * 13 // 10,
    }
    for kind, code in INTERPOLATIONS.items():
        # Their means over an area differ when they enlarge.
        for name in ("half", "0.7") if kind == "area" else targets:
            yield case(
                "resize",
                f"{kind} to {name}",
                lambda s, to=targets[name], k=kind: (image(s), (to(s.height), to(s.width)), k),  # type: ignore[misc]
                lambda x, size, _, c=code: cv2.resize(x, size[::-1], interpolation=c),
                sides=EVEN,
                levels=2,
                outliers=0.02,
            )

    def turned(sample: Sample, rows: int, kind: str) -> Any:
        turn = cv2.getRotationMatrix2D(
            (sample.width / 2, sample.height / 2), sample.random.uniform(-45, 45), 1.1
        )
        matrix = np.vstack([turn, [0.05 / sample.width, 0.02 / sample.height, 1]])[:rows]
        return image(sample), matrix, sample.shape[:2], kind

    def rippled(sample: Sample, kind: str) -> Any:
        rows, columns = (np.arange(side, dtype=np.float32) for side in sample.shape[:2])
        across = columns + 9 * np.sin(rows / 40)[:, None]
        return image(sample), across, rows[:, None] + 9 * np.cos(columns / 40), kind

    # Coordinates in f32 move 16-bit pixels by many levels.
    def warped(ours: Any, theirs: Any) -> tuple[Any, Any]:
        return as_arrays(ours)[0].astype(float), as_arrays(theirs)[0]

    close: dict[str, Any] = {"common": warped, "share": 0.01, "outliers": 0.02}
    for kind in ("nearest", "bilinear", "bicubic"):
        code = INTERPOLATIONS[kind]
        for name, peer, rows in (
            ("warp_affine", cv2.warpAffine, 2),
            ("warp_perspective", cv2.warpPerspective, 3),
        ):
            yield case(
                name,
                kind,
                partial(turned, rows=rows, kind=kind),
                lambda x, m, size, _, f=peer, c=code: f(x, m, size[::-1], flags=c),
                **close,
            )
        yield case(
            "remap",
            kind,
            partial(rippled, kind=kind),
            lambda x, u, v, _, c=code: cv2.remap(x, u, v, c),
            **close,
        )
    yield case(
        "resize",
        "labels",
        lambda s: (
            image(s, "uint8").astype(s.dtype),
            (s.height * 13 // 10, s.width * 13 // 10),
            "nearest",
        ),
        lambda x, size, _: cv2.resize(x, size[::-1], interpolation=cv2.INTER_NEAREST),
        types=("int32",),
        channels=[1],
    )
    for kind, code in ("horizontal", 1), ("vertical", 0):
        yield case("flip", kind, one(kind), lambda x, _, c=code: cv2.flip(x, c))
    for turns, code in (1, cv2.ROTATE_90_COUNTERCLOCKWISE), (2, cv2.ROTATE_180):
        yield case("rotate_quarters", str(turns), one(turns), lambda x, _, c=code: cv2.rotate(x, c))
    yield case("pyramid_down", "", one(), cv2.pyrDown, levels=1)
    yield case("pyramid_up", "", one(), cv2.pyrUp, levels=1)
    yield case("gaussian_pyramid", "", one(), pyramid, levels=1)

    def details(x: Any) -> list[Any]:
        levels = pyramid(x)
        depth = cv2.CV_16S if x.dtype == np.uint8 else cv2.CV_32F
        pairs = itertools.pairwise(levels)
        return [*(cv2.subtract(a, enlarged(b, a), dtype=depth) for a, b in pairs), levels[-1]]

    def rebuilt(levels: list[Any]) -> Any:
        x = levels[-1]
        depth = {"uint8": cv2.CV_8U, "uint16": cv2.CV_16U, "int16": cv2.CV_16S}.get(
            x.dtype.name, -1
        )
        for detail in levels[-2::-1]:
            x = cv2.add(enlarged(x, detail), detail, dtype=depth)
        return x

    depths = ("uint8", "uint16", "int16", "float32")
    yield case("laplacian_pyramid", "", one(), details, levels=2, share=0.01)
    yield case(
        "laplacian_reconstruct",
        "",
        lambda sample: (details(image(sample)),),
        rebuilt,
        levels=2,
        types=depths,
    )


def statistics_cases() -> Iterator[Case]:
    """Sums and counts."""

    def counted(x: Any, bins: int, low: int, high: int) -> list[Any]:
        channels = range(x.shape[2] if x.ndim == 3 else 1)
        return [cv2.calcHist([x], [c], None, [bins], [low, high]) for c in channels]

    yield case(
        "histogram",
        "",
        lambda sample: (image(sample), 256, 0, 65536 if sample.dtype == "uint16" else 256),
        counted,
        common=lambda ours, theirs: (ours, np.stack(theirs)),
    )
    yield case("equalize_histogram", "", one(), by_channel(cv2.equalizeHist, cv2.merge))
    yield case("clahe", "", one(2), by_channel(cv2.createCLAHE(2).apply, cv2.merge), levels=1)
    yield case(
        "integral",
        "",
        one(),
        lambda x: cv2.integral(x, sdepth=cv2.CV_32S if x.dtype == np.uint8 else cv2.CV_64F),
    )
    yield case("mean_deviation", "", one(), cv2.meanStdDev)
    yield case(
        "min_max_location",
        "",
        one(),
        cv2.minMaxLoc,
        common=lambda ours, theirs: (ours[0], np.array(theirs[:2])),
    )
    yield case(
        "locate",
        "",
        lambda sample: (x := image(sample), float(x.flat[99])),
        lambda x, value: cv2.findNonZero(cv2.compare(x, value, cv2.CMP_EQ)),
        common=lambda ours, theirs: (vision.positions(ours), theirs),
    )


def feature_cases() -> Iterator[Case]:
    """Edges, corners, flow and HOG."""
    for norm in ("l1", "l2"):
        yield case(
            "canny",
            norm,
            one(50, 150, 3, norm),
            lambda x, a, b, _, n: cv2.Canny(x, a, b, L2gradient=n == "l2"),
        )
    yield case("harris_response", "", one(3, 3, 0.04), cv2.cornerHarris, share=1e-3)

    def counts(ours: Any, theirs: Any) -> tuple[Any, Any]:
        return float(len(ours)), float(len(theirs))

    yield case(
        "harris_corners",
        "",
        one(),
        lambda x: cv2.goodFeaturesToTrack(x, 0, 0.01, 5, useHarrisDetector=True),
        common=counts,
        share=0.2,
    )

    def peaks(x: Any, *_: Any) -> Any:
        strong = cv2.threshold(x, 0.01 * cv2.minMaxLoc(x)[1], 0, cv2.THRESH_TOZERO)[1]
        found = cv2.findNonZero(((strong == cv2.dilate(strong, None)) & (strong > 0)).view("u1"))
        columns, rows = found.reshape(-1, 2).T
        return found[np.argsort(-x[rows, columns])]

    yield case(
        "find_peaks",
        "",
        lambda sample: (vision.harris_response(image(sample)), 0, 0.01, 0),
        peaks,
        types=["float32"],
        channels=[1],
        common=counts,
        share=0.5,
    )
    # No peer, since OpenCV would spend its time on a Python object for each corner.
    yield Case("vision.fast_corners", "", one(20), {}, types=PIXEL_TYPES)
    grey: dict[str, Any] = {"types": BYTES, "channels": [1]}
    yield case(
        "positions",
        "",
        lambda sample: (vision.fast_corners(image(sample), 5),),
        lambda points: np.stack([points["x"], points["y"]], -1).astype(np.float32),
        **grey,
    )

    def moved(sample: Sample) -> Any:
        x = image(sample)
        return (
            x,
            np.roll(x, (1, 2), (0, 1)),
            cv2.goodFeaturesToTrack(x, 500, 0.01, 8).reshape(-1, 2),
        )

    tracks: dict[str, Any] = {"common": lambda a, b: (a[0], b[0]), "share": 0.01, "outliers": 0.2}
    for name, levels in ("optical_flow", 3), ("refine_flow", 0):
        peer = partial(cv2.calcOpticalFlowPyrLK, nextPts=None, maxLevel=levels)
        yield case(name, "", moved, peer, **grey, **tracks)


def hog_cases() -> Iterator[Case]:
    """Only OpenCV's contrib package has these."""
    hog: dict[str, Any] = {
        "channels": (1, 3),
        "sides": (128, 1280, 8),
        "share": 0.05,
        "outliers": 0.01,
    }
    block = cv2.HOGDescriptor((16, 16), (16, 16), (8, 8), (8, 8), 9, 1, -1, 0, 0.2, True)
    window = cv2.HOGDescriptor()
    yield case("hog_blocks", "", one(), lambda x: block.compute(x, (8, 8)), **hog)
    yield case("hog_descriptor", "", one(), lambda x: window.compute(x, (8, 8)), **hog)
    people = cv2.HOGDescriptor_getDefaultPeopleDetector()
    window.setSVMDetector(people)
    # They merge overlapping windows differently, and this photo has few people or none.
    yield case(
        "hog_detect",
        "",
        one([people], [(128, 64)], (8, 8), 3),
        lambda x, *_: window.detectMultiScale(x, 3, (8, 8))[0],
        common=lambda ours, theirs: (len(ours), len(theirs)),
        **hog,
    )


def preparation_cases() -> Iterator[Case]:
    """The way into a network, and the one other function of images that is not in `vision`."""

    def letterbox(x: Any, side: int, _: str) -> Any:
        scale = side / max(x.shape[:2])
        height, width = (int(length * scale + 0.5) for length in x.shape[:2])
        top, left = (side - height) // 2, (side - width) // 2
        bars = top, side - height - top, left, side - width - left
        boxed = cv2.copyMakeBorder(
            cv2.resize(x, (width, height)), *bars, cv2.BORDER_CONSTANT, value=[114] * 3
        )
        return cv2.dnn.blobFromImage(boxed, 1 / 255)

    rgb: dict[str, Any] = {
        "types": ("uint8", "float32"),
        "channels": [3],
        "share": 0.01,
        "outliers": 0.01,
    }
    stretch = {OPENCV: lambda x, side: cv2.dnn.blobFromImage(x, 1 / 255, (side, side))}
    yield Case("prepare_image", "to 224", one(224), stretch, **rgb)
    yield Case(
        "prepare_image",
        "to 224 in bytes",
        one(224),
        {OPENCV: lambda x, side: cv2.resize(x, (side, side))},
        options={"layout": "nhwc", "dtype": "uint8"},
        types=BYTES,
        channels=[3],
        levels=1,
    )
    yield Case(
        "prepare_image", "to a 640 letterbox", one(640, "letterbox"), {OPENCV: letterbox}, **rgb
    )
    yield Case(
        "threshold_keypoints",
        "",
        lambda sample: (x := image(sample), int(np.percentile(x[::8], 99))),
        {OPENCV: lambda x, level: cv2.findNonZero(cv2.compare(x, level, cv2.CMP_GE))},
        types=BYTES,
        channels=[1],
        common=lambda ours, theirs: (vision.positions(ours), theirs),
    )


def color_model_cases() -> Iterator[Case]:
    """HSV, Lab and mosaics."""

    def picture(sample: Sample, source: Any, target: str) -> Any:
        rgb = image(sample) / np.float32(256) if sample.dtype == "float32" else image(sample)
        return rgb if source == "rgb" else vision.convert_color(rgb, "rgb", source), source, target

    for source, target in ("rgb", "hsv"), ("hsv", "bgr"), ("rgb", "lab"), ("lab", "rgb"):
        code = getattr(cv2, f"COLOR_{source}2{target}".upper())
        yield case(
            "convert_color",
            f"{source} to {target}",
            partial(picture, source=source, target=target),
            lambda x, *_, c=code: cv2.cvtColor(x, c),
            types=("uint8", "float32"),
            channels=[3],
            levels=1,
            # OpenCV interpolates its floats of Lab in a table.
            share=0.01 if target == "lab" else 1e-3,
        )
    for target in ("rgb", "gray"):
        code = getattr(cv2, f"COLOR_BayerRGGB2{target.upper()}")
        yield case(
            "convert_color",
            f"bayer to {target}",
            one("bayer_rggb", target),
            lambda x, *_, c=code: cv2.cvtColor(x, c),
            channels=[1],
            levels=4 * (target == "gray"),
        )


def threshold_cases() -> Iterator[Case]:
    """From images to masks."""

    def bounds(sample: Sample) -> Any:
        scale = 256 if sample.dtype == "uint16" else 1
        return image(sample), (60 * scale,) * sample.channels, (150 * scale,) * sample.channels

    yield case("in_range", "", bounds, cv2.inRange)
    otsu = partial(cv2.threshold, thresh=0, maxval=255, type=cv2.THRESH_OTSU)
    yield case("otsu_level", "", one(), lambda x: otsu(x)[0], channels=[1], levels=16)
    yield case("otsu_threshold", "", one(), lambda x: otsu(x)[1], channels=[1])
    for mean, code in (
        ("box", cv2.ADAPTIVE_THRESH_MEAN_C),
        ("gaussian", cv2.ADAPTIVE_THRESH_GAUSSIAN_C),
    ):
        yield case(
            "adaptive_threshold",
            mean,
            one(15, 4, mean),
            lambda x, size, offset, _, c=code: cv2.adaptiveThreshold(x, 255, c, 0, size, offset),
            channels=[1],
            outliers=1e-3,
        )


def neighbourhood_cases() -> Iterator[Case]:
    """Other functions of windows, and of the whole image."""
    for size in (1, 3, 5):
        yield case(
            "laplacian",
            str(size),
            one(size),
            lambda x, k: cv2.Laplacian(
                x, cv2.CV_16S if x.dtype == np.uint8 else cv2.CV_32F, ksize=k
            ),
        )
    for size in (5, 9):
        yield case(
            "bilateral_filter",
            str(size),
            one(size, 40, 5),
            cv2.bilateralFilter,
            sides=(64, 1920, 1),
            levels=1,
            share=1e-3,
            types=("uint8", "float32"),
        )
    yield case(
        "normalize",
        "",
        one(0, 200),
        lambda x, low, high: cv2.normalize(x, None, low, high, cv2.NORM_MINMAX),
        levels=1,
    )

    def cut(sample: Sample, side: int, score: str) -> Any:
        return (x := image(sample)), x[9 : 9 + side, 7 : 7 + side].copy(), score

    for side, score, code in (
        (8, "normalized_covariance", cv2.TM_CCOEFF_NORMED),
        (45, "normalized_covariance", cv2.TM_CCOEFF_NORMED),
        (24, "squared_difference", cv2.TM_SQDIFF),
    ):
        yield case(
            "match_template",
            f"{score} {side}",
            partial(cut, side=side, score=score),
            lambda x, pattern, _, c=code: cv2.matchTemplate(x, pattern, c),
            sides=(64, 1920, 1),
            share=0.01,
            outliers=0.01,
        )


def all_cases() -> list[Case]:
    """Of every function that takes an image."""
    return [
        *pixel_cases(),
        *color_cases(),
        *color_model_cases(),
        *threshold_cases(),
        *neighbourhood_cases(),
        *linear_filter_cases(),
        *rank_filter_cases(),
        *geometry_cases(),
        *statistics_cases(),
        *feature_cases(),
        *(hog_cases() if hasattr(cv2, "HOGDescriptor") else ()),
        *preparation_cases(),
    ]
