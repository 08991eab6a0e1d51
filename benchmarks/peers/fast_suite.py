"""`precision="fast"` against OpenVINO as it comes, which uses bf16 wherever the CPU has it."""

from functools import partial
from pathlib import Path

import numpy as np

from . import runtimes
from .network_suite import seeded_inputs, seeded_models
from .report import Report, mean_and_least, timing_table
from .runtimes import OPENVINO
from .timing import OURS, Comparison, compare


def compare_on(
    name: str, path: Path, threads: int, turns: int
) -> tuple[Comparison, dict[str, float]]:
    """The times, and each runtime's distance from the f32 result as a share of that one's length."""
    inputs = seeded_inputs(path)
    contenders = {
        OURS: partial(runtimes.foveal(path, threads, "fast"), inputs),
        OPENVINO: partial(runtimes.openvino(path, threads), inputs),
    }
    exact = runtimes.onnx_runtime(path, threads)(inputs)[0]
    errors = {
        runtime: float(np.linalg.norm(call()[0] - exact) / np.linalg.norm(exact))
        for runtime, call in contenders.items()
    }
    return compare(name, contenders, turns), errors


def run(threads: list[int], turns: int) -> Report:
    """Times every model at each thread count."""
    files = seeded_models()
    sections = []
    for count in threads:
        results = [compare_on(name, path, count, turns) for name, path in files.items()]
        comparisons = [comparison for comparison, _ in results]
        ratios = [comparison.speedup() for comparison in comparisons]
        errors = {
            f"{runtime}'s error": [f"{own[runtime]:.2%}" for _, own in results]
            for runtime in (OURS, OPENVINO)
        }
        sections.append(
            f"{count} thread{'s' * (count > 1)}: the geometric mean is "
            f"{mean_and_least(ratios, OPENVINO)}.\n\n"
            + timing_table(comparisons, errors if count == threads[0] else {})
        )
    return Report("\n\n".join(sections), {}, packages=("foveal", "openvino"))
