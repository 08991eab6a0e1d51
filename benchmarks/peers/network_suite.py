"""Whole float networks at batch 1, against ONNX Runtime and OpenVINO."""

import os
import statistics
from functools import partial
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
import onnx

from . import networks
from .report import Report, timing_table
from .runtimes import ONNX_RUNTIMES, ORT
from .timing import Comparison, check_agreement, compare

CHECKOUT = Path(__file__).parents[2]
EXPORTS = CHECKOUT / "build" / "models"
DATA = Path(os.environ.get("FOVEAL_TEST_DATA", CHECKOUT.parent / "shared" / "data"))
DETECTORS = {
    "UltraFace": "ultraface/version-RFB-320.onnx",
    "FastestDet": "fastestdet/FastestDet.onnx",
}


def with_fixed_weights(path: Path) -> Path:
    """A copy that does not list its weights as inputs, which stops ONNX Runtime from folding them."""
    model = onnx.load(path)
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = [value for value in model.graph.input if value.name not in weights]
    del model.graph.input[:]
    model.graph.input.extend(inputs)
    model.ir_version = max(model.ir_version, 4)
    onnx.save(model, EXPORTS / path.name)
    return EXPORTS / path.name


def model_files() -> dict[str, Path]:
    """The exported networks, and those of the detectors that are at hand."""
    files = {name: networks.export(name, EXPORTS) for name in networks.BENCHMARKED}
    for name, file in DETECTORS.items():
        if (DATA / file).exists():
            files[name] = with_fixed_weights(DATA / file)
        else:
            print(f"Leaving out {name}: there is no {DATA / file}")
    return files


def seeded_inputs(path: Path) -> dict[str, Any]:
    """Normal values for a model's one input."""
    port = fv.Model(path).inputs[0]
    return {
        port.name: np.random.default_rng(1).standard_normal(
            [size or 1 for size in port.shape or ()], dtype=np.float32
        )
    }


def compare_on(name: str, path: Path, threads: int, turns: int) -> Comparison:
    """Times one model on each runtime."""
    inputs = seeded_inputs(path)
    contenders = {
        runtime: partial(load(path, threads), inputs) for runtime, load in ONNX_RUNTIMES.items()
    }
    check_agreement(name, {runtime: call() for runtime, call in contenders.items()})
    return compare(name, contenders, turns)


def run(threads: list[int], turns: int) -> Report:
    """Times every model at each thread count."""
    files = model_files()
    sections, groups = [], {}
    for count in threads:
        title = f"{count} thread{'s' * (count > 1)}"
        groups[title] = comparisons = [
            compare_on(name, path, count, turns) for name, path in files.items()
        ]
        over_ort = [comparison.speedup(ORT) for comparison in comparisons]
        over_both = statistics.geometric_mean(comparison.speedup() for comparison in comparisons)
        mean = statistics.geometric_mean(over_ort)
        sections.append(
            f"{title}: the geometric mean is **{mean:.2f}x** {ORT} (the least is {min(over_ort):.2f}x),\n"
            f"and **{over_both:.2f}x** the faster peer on each model.\n\n"
            + timing_table(comparisons, {f"Over {ORT}": [f"{ratio:.2f}x" for ratio in over_ort]})
        )
    return Report("\n\n".join(sections), groups)
