"""The FFT against OpenCV's and PyTorch's. Each gives the whole spectrum, also of real numbers."""

from functools import partial
from typing import Any

import cv2
import foveal as fv
import numpy as np
import torch

from .report import Report, mean_and_least, timing_table
from .timing import OURS, Comparison, check_agreement, compare

# Rows, and their length.
BATCHES = [
    (4096, 64),
    (256, 1024),
    (64, 4096),
    (1, 1 << 20),
    (3000, 400),
    (256, 1000),
    (4, 44100),
    (1024, 97),
    (256, 1009),
    (4, 65537),
]
PLANES = [(64, 64), (256, 256), (512, 512), (1024, 1024), (480, 640), (1080, 1920), (509, 509)]


def as_parts(spectrum: Any) -> Any:
    """With a last axis for the real and imaginary parts."""
    return torch.view_as_real(spectrum).numpy() if torch.is_tensor(spectrum) else spectrum


def compare_on(
    shape: tuple[int, int], *, is_plane: bool, is_real: bool, threads: int, turns: int
) -> Comparison:
    """Checks one transform, and times it."""
    x = np.random.default_rng(1).standard_normal((*shape, 1 if is_real else 2), np.float32)
    values = torch.from_numpy(x[..., 0]) if is_real else torch.view_as_complex(torch.from_numpy(x))
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    device = fv.Device("cpu", threads=threads)
    flags = cv2.DFT_COMPLEX_OUTPUT | (0 if is_plane else cv2.DFT_ROWS)
    contenders: dict[str, Any] = {
        OURS: partial(fv.fft2 if is_plane else fv.fft, x, device=device),
        "PyTorch": partial(torch.fft.fft2 if is_plane else torch.fft.fft, values),
    }
    # OpenCV's time grows with the square of a prime.
    if shape[1] != 65537:
        contenders["OpenCV"] = partial(cv2.dft, x, flags=flags)
    kind = "real" if is_real else "complex"
    title = f"{shape[0]}×{shape[1]}, {kind}" if is_plane else f"{shape[0]} of {shape[1]}, {kind}"
    check_agreement(title, {name: [as_parts(call())] for name, call in contenders.items()})
    return compare(title, contenders, turns, seconds=0.03)


def run(threads: list[int], turns: int) -> Report:
    """Times every case at each thread count."""
    sections = []
    for count in threads:
        comparisons = [
            compare_on(shape, is_plane=is_plane, is_real=is_real, threads=count, turns=turns)
            for is_plane, shapes in ((False, BATCHES), (True, PLANES))
            for shape in shapes
            for is_real in (False, True)
        ]
        ratios = [comparison.speedup() for comparison in comparisons]
        sections.append(
            f"{count} thread{'s' * (count > 1)}: the geometric mean is "
            f"{mean_and_least(ratios, 'the faster peer')}.\n\n{timing_table(comparisons, {})}"
        )
    return Report(
        "\n\n".join(sections), {}, packages=("foveal", "torch", "opencv-contrib-python-headless")
    )
