"""What a call from Python costs, on arrays too small for the work to count."""

import itertools

import cv2
import foveal as fv
import numpy as np

from .report import Report, table
from .timing import OURS, Contender, check_agreement, compare

# One call is too short for the clock.
BURST = 1000


def repeated(call: Contender) -> Contender:
    """A burst of calls, whose milliseconds are then one call's microseconds."""

    def burst() -> None:
        for _ in range(BURST):
            call()

    return burst


def run(threads: list[int], turns: int) -> Report:
    """Times each function beside NumPy's or OpenCV's."""
    del threads
    random = np.random.default_rng(1)
    x, image = (
        random.standard_normal((16, 16), np.float32),
        random.integers(0, 256, (16, 16), np.uint8),
    )
    narrower = [x[:, :width].copy() for width in range(1, 17)]
    our_shapes, their_shapes = itertools.cycle(narrower), itertools.cycle(narrower)
    pairs: dict[str, tuple[Contender, str, Contender]] = {
        "add": (lambda: fv.add(x, x), "NumPy", lambda: np.add(x, x)),
        "add a number": (lambda: fv.add(x, 1.5), "NumPy", lambda: np.add(x, 1.5)),
        "matmul": (lambda: fv.matmul(x, x), "NumPy", lambda: np.matmul(x, x)),
        "threshold": (
            lambda: fv.vision.threshold(image, 99),
            "OpenCV",
            lambda: cv2.threshold(image, 99, 255, cv2.THRESH_BINARY)[1],
        ),
        "Gaussian 3x3": (
            lambda: fv.vision.gaussian_blur(image, 3),
            "OpenCV",
            lambda: cv2.GaussianBlur(image, (3, 3), 0),
        ),
        "abs, a new shape each call": (
            lambda: fv.abs(next(our_shapes)),
            "NumPy",
            lambda: np.abs(next(their_shapes)),
        ),
    }
    rows = []
    for work, (ours, peer, theirs) in pairs.items():
        check_agreement(work, {OURS: [ours()], peer: [theirs()]})
        timings = compare(work, {OURS: repeated(ours), peer: repeated(theirs)}, turns).timings
        rows.append(
            [work, f"{timings[OURS].milliseconds:.2f}", f"{peer}, {timings[peer].milliseconds:.2f}"]
        )
    return Report(table(["Microseconds", OURS, "Peer"], rows), {}, packages=("foveal", "numpy"))
