"""Classic vision at 1080p, against OpenCV."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import foveal as fv
import numpy as np
from foveal import vision

from .report import Report, table
from .timing import OURS, Comparison, compare

PHOTO = Path(__file__).parents[2] / "examples" / "chelsea.png"
SIZE = (1080, 1920)


@dataclass(frozen=True)
class Case:
    """`ours` takes the device as a keyword. `common` puts each side's result in a common form."""

    work: str
    ours: Callable[..., Any]
    theirs: Callable[[], Any]
    tolerance: float = 0
    # The share of the elements that may be further apart.
    outliers: float = 0
    common: tuple[Callable[[Any], Any], Callable[[Any], Any]] = (np.asarray, np.asarray)


def textured(size: tuple[int, int]) -> Any:
    """A photo, tiled, so that every size has the same detail per pixel."""
    photo = fv.read_image(PHOTO)
    return np.pad(photo, [(0, size[0]), (0, size[1]), (0, 0)], "symmetric")[
        : size[0], : size[1]
    ].copy()


def pixel_cases(rgb: Any, gray: Any) -> list[Case]:
    """Functions of single pixels, and sums over them."""
    other = gray[::-1].copy()
    curve = (255 * np.linspace(0, 1, 256) ** 0.6).astype(np.uint8)
    nv12 = vision.convert_color(rgb, "rgb", "nv12")
    dx, dy = vision.sobel(gray.astype(np.float32))
    clahe = cv2.createCLAHE(2)
    return [
        Case(
            "absolute difference",
            partial(vision.absolute_difference, gray, other),
            lambda: cv2.absdiff(gray, other),
        ),
        Case(
            "add weighted",
            partial(vision.add_weighted, gray, other, 0.3, 0.7),
            lambda: cv2.addWeighted(gray, 0.3, other, 0.7, 0),
            1,
        ),
        Case(
            "threshold",
            partial(vision.threshold, gray, 100),
            lambda: cv2.threshold(gray, 100, 255, cv2.THRESH_BINARY)[1],
        ),
        Case("lookup", partial(vision.lookup, gray, curve), lambda: cv2.LUT(gray, curve)),
        Case(
            "magnitude, f32", partial(vision.magnitude, dx, dy), lambda: cv2.magnitude(dx, dy), 1e-3
        ),
        Case(
            "RGB to grey",
            partial(vision.convert_color, rgb, "rgb", "gray"),
            lambda: cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY),
        ),
        Case(
            "RGB to BGR",
            partial(vision.convert_color, rgb, "rgb", "bgr"),
            lambda: cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR),
        ),
        Case(
            "NV12 to RGB",
            partial(vision.convert_color, nv12, "nv12", "rgb"),
            lambda: cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12),
        ),
        Case(
            "RGB to I420",
            partial(vision.convert_color, rgb, "rgb", "i420"),
            lambda: cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420),
        ),
        Case(
            "histogram",
            partial(vision.histogram, gray),
            lambda: cv2.calcHist([gray], [0], None, [256], [0, 256]).ravel(),
        ),
        Case("equalise", partial(vision.equalize_histogram, gray), lambda: cv2.equalizeHist(gray)),
        Case("CLAHE", partial(vision.clahe, gray, 2), lambda: clahe.apply(gray)),
        Case("integral", partial(vision.integral, gray), lambda: cv2.integral(gray)),
        Case(
            "mean and deviation",
            partial(vision.mean_deviation, gray),
            lambda: cv2.meanStdDev(gray),
            1e-9,
            common=(np.ravel, np.ravel),
        ),
        Case(
            "min and max location",
            partial(vision.min_max_location, gray),
            lambda: cv2.minMaxLoc(gray),
            common=(lambda found: found[0], lambda found: np.array(found[:2])),
        ),
    ]


def filter_cases(rgb: Any, gray: Any) -> list[Case]:
    """Functions of a window."""
    floats = gray.astype(np.float32)
    taps = np.random.default_rng(1).random((5, 5), np.float32) / 12
    return [
        Case("box 5x5", partial(vision.box_blur, gray, 5), lambda: cv2.blur(gray, (5, 5))),
        Case(
            "Gaussian 5x5",
            partial(vision.gaussian_blur, gray, 5),
            lambda: cv2.GaussianBlur(gray, (5, 5), 0),
            1,
        ),
        Case(
            "Gaussian 11x11, RGB",
            partial(vision.gaussian_blur, rgb, 11),
            lambda: cv2.GaussianBlur(rgb, (11, 11), 0),
            1,
        ),
        Case(
            "Gaussian 5x5, f32",
            partial(vision.gaussian_blur, floats, 5),
            lambda: cv2.GaussianBlur(floats, (5, 5), 0),
            1e-3,
        ),
        Case(
            "custom 5x5",
            partial(vision.filter, gray, taps),
            lambda: cv2.filter2D(gray, -1, taps),
            1,
        ),
        Case("median 3x3", partial(vision.median_blur, gray, 3), lambda: cv2.medianBlur(gray, 3)),
        Case("median 5x5", partial(vision.median_blur, gray, 5), lambda: cv2.medianBlur(gray, 5)),
        Case("erode 3x3", partial(vision.erode, gray), lambda: cv2.erode(gray, None)),
        Case(
            "Sobel, dx and dy",
            partial(vision.sobel, gray),
            lambda: (cv2.Sobel(gray, cv2.CV_16S, 1, 0), cv2.Sobel(gray, cv2.CV_16S, 0, 1)),
        ),
    ]


def geometry_cases(rgb: Any, gray: Any) -> list[Case]:
    """Functions that move pixels."""
    height, width = gray.shape
    small = (height * 2 // 3, width * 2 // 3)
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), 17, 1.1)
    tilt = np.vstack([turn, [0.05 / width, 0.02 / height, 1]])
    rows, columns = np.indices(gray.shape, np.float32)
    map_x, map_y = columns + 9 * np.sin(rows / 40), rows + 9 * np.cos(columns / 40)
    return [
        Case(
            "bilinear to 2/3, RGB",
            partial(vision.resize, rgb, small),
            lambda: cv2.resize(rgb, small[::-1]),
            1,
        ),
        Case(
            "bicubic to 2/3",
            partial(vision.resize, gray, small, "bicubic"),
            lambda: cv2.resize(gray, small[::-1], interpolation=cv2.INTER_CUBIC),
            1,
        ),
        Case(
            "area to 2/3",
            partial(vision.resize, gray, small, "area"),
            lambda: cv2.resize(gray, small[::-1], interpolation=cv2.INTER_AREA),
            1,
        ),
        Case(
            "affine warp",
            partial(vision.warp_affine, gray, turn, gray.shape),
            lambda: cv2.warpAffine(gray, turn, (width, height)),
            1,
        ),
        Case(
            "perspective warp",
            partial(vision.warp_perspective, gray, tilt, gray.shape),
            lambda: cv2.warpPerspective(gray, tilt, (width, height)),
            1,
        ),
        Case(
            "remap",
            partial(vision.remap, gray, map_x, map_y),
            lambda: cv2.remap(gray, map_x, map_y, cv2.INTER_LINEAR),
            1,
        ),
        Case("pyramid down", partial(vision.pyramid_down, gray), lambda: cv2.pyrDown(gray)),
    ]


def feature_cases(rgb: Any, gray: Any) -> list[Case]:
    """Edges, corners, flow, and the way into a network."""
    fast = cv2.FastFeatureDetector_create(20)
    moved = np.roll(gray, (3, 5), (0, 1))
    points = cv2.goodFeaturesToTrack(gray, 1000, 0.01, 10).reshape(-1, 2)
    nv12 = vision.convert_color(rgb, "rgb", "nv12")

    def letterbox() -> Any:
        small = cv2.resize(cv2.cvtColor(nv12, cv2.COLOR_YUV2RGB_NV12), (640, 360))
        return cv2.dnn.blobFromImage(
            cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, value=[114] * 3), 1 / 255
        )

    return [
        Case("Canny", partial(vision.canny, gray, 50, 150), lambda: cv2.Canny(gray, 50, 150)),
        Case(
            "Harris",
            partial(vision.harris_response, gray, 3, 3, 0.04),
            lambda: cv2.cornerHarris(gray, 3, 3, 0.04),
            1e-7,
        ),
        Case(
            "FAST",
            partial(vision.fast_corners, gray, 20),
            lambda: fast.detect(gray),
            common=(lambda found: np.stack([found["x"], found["y"]], -1), cv2.KeyPoint_convert),
        ),
        Case(
            "optical flow, 1000 points",
            partial(vision.optical_flow, gray, moved, points),
            lambda: cv2.calcOpticalFlowPyrLK(gray, moved, points, None),
            0.1,
            0.02,
            (lambda tracks: tracks[0],) * 2,
        ),
        Case(
            "NV12 to a 640x640 letterbox",
            partial(fv.prepare_image, nv12, 640, "letterbox", format="nv12"),
            letterbox,
            1.01 / 255,
        ),
    ]


def all_cases(size: tuple[int, int]) -> list[Case]:
    """On a grey image, unless a name says otherwise."""
    rgb = textured(size)
    gray = vision.convert_color(rgb, "rgb", "gray")
    return [
        case
        for cases in (pixel_cases, filter_cases, geometry_cases, feature_cases)
        for case in cases(rgb, gray)
    ]


def measure(case: Case, device: fv.Device, turns: int) -> Comparison:
    """Stops the run if the results differ."""
    ours: Callable[[], Any] = partial(case.ours, device=device)
    mine, theirs = (
        np.asarray(form(run()), np.float64)
        for form, run in zip(case.common, (ours, case.theirs), strict=True)
    )
    if (
        mine.shape != theirs.shape
        or np.mean(~(np.abs(mine - theirs) <= case.tolerance)) > case.outliers
    ):
        raise SystemExit(f"{case.work}: {OURS} and OpenCV disagree, so nothing was timed")
    return compare(case.work, {OURS: ours, "OpenCV": case.theirs}, turns, 0.03)


def tenfold_costs(turns: int) -> list[list[float]]:
    """For each function and each contender, the time for ten times the pixels over that for 1080p."""
    device = fv.Device("cpu", threads=1)
    cv2.setNumThreads(1)
    costs = []
    for small, large in zip(all_cases(SIZE), all_cases((3416, 6072)), strict=True):
        before, after = (
            compare(
                case.work,
                {OURS: partial(case.ours, device=device), "OpenCV": case.theirs},
                turns,
                0.03,
            ).timings
            for case in (small, large)
        )
        costs.append([after[name].milliseconds / before[name].milliseconds for name in before])
    return costs


def run(thread_counts: list[int], turns: int) -> Report:
    """Times every function at each thread count."""
    groups = {}
    for threads in thread_counts:
        cv2.setNumThreads(threads)
        device = fv.Device("cpu", threads=threads)
        groups[f"{threads} thread{'s' * (threads > 1)}"] = [
            measure(case, device, turns) for case in all_cases(SIZE)
        ]
    lines = []
    for title, group in groups.items():
        ratios = [comparison.speedup() for comparison in group]
        lines.append(
            f"{title}: over {len(ratios)} functions the geometric mean is "
            f"**{statistics.geometric_mean(ratios):.2f}x** "
            f"OpenCV, and the least is {min(ratios):.2f}x."
        )
    rows = []
    for *comparisons, costs in zip(*groups.values(), tenfold_costs(2), strict=True):
        cells = [
            cell
            for comparison in comparisons
            for cell in (
                *(f"{timing.milliseconds:.3g}" for timing in comparison.timings.values()),
                f"{comparison.speedup():.2f}x",
            )
        ]
        rows.append([comparisons[0].work, *cells, *(f"{cost:.1f}x" for cost in costs)])
    heads = [head for title in groups for head in (f"{OURS}, {title}", "OpenCV", "Ratio")]
    return Report(
        "\n".join(lines)
        + "\n\n"
        + table(["Milliseconds", *heads, f"Ten times the pixels, {OURS}", "OpenCV"], rows),
        groups,
    )
