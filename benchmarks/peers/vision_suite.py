"""Every vision function, against OpenCV."""

from functools import partial
from typing import Any

import cv2
import foveal as fv
import numpy as np
from foveal import vision

from . import drawing_cases, point_cases, shape_cases, vision_cases
from .grid import Grid, run_trials, summary, time_in_turns
from .images import VIEWS, textured
from .report import Report, table
from .vision_cases import OPENCV

FAMILIES = (vision_cases, shape_cases, point_cases, drawing_cases)
CASES = [case for family in FAMILIES for case in family.all_cases()]
GRID = Grid(CASES, VIEWS, lambda _, operands: operands, (cv2.error,))
WINDOWS = (5, 15, 51, 151, 501)


def growth_table(turns: int) -> str:
    """How the time of a square window grows with its side."""
    device = fv.Device("cpu", threads=1)
    gray = textured((1080, 1920))[..., 1].copy()
    floats = gray.astype(np.float32)

    def pooling(kind: Any, side: int) -> Any:
        window, padding = (side, side), [(side // 2, side // 2)] * 2
        return fv.pooling(floats[None, None], kind, window, (1, 1), padding, device=device)

    functions = {
        "`box_blur`, uint8": partial(vision.box_blur, gray, device=device),
        "`box_blur`, float32": partial(vision.box_blur, floats, device=device),
        "`erode`, uint8": partial(vision.erode, gray, device=device),
        "`erode`, float32": partial(vision.erode, floats, device=device),
        "Max `pooling`": partial(pooling, "max"),
        "Average `pooling`": partial(pooling, "average"),
    }
    rows = []
    for name, function in functions.items():
        times = time_in_turns({str(side): partial(function, side) for side in WINDOWS}, turns, 1)
        rows.append([name, *(f"{1000 * seconds:.2f}" for seconds in times)])
    return table(["Milliseconds at 1080p, by the window's side", *map(str, WINDOWS)], rows)


def run(threads: list[int], turns: int, seed: int, only: str) -> Report:
    """Runs the grid at each thread count."""
    groups = {}
    for count in threads:
        cv2.setNumThreads(count)
        trials = run_trials(GRID, count, turns, seed, only)
        groups[f"{count} thread{'s' * (count > 1)}"] = [trial for trial in trials if trial.theirs]
    sections = [summary(groups, OPENCV, 0.8, seed), *([] if only else [growth_table(turns)])]
    return Report("\n\n".join(sections), {}, packages=("foveal", "opencv-contrib-python-headless"))
