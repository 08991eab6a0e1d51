"""Whole float networks at batch 1, against ONNX Runtime, OpenVINO and ncnn in f32."""

import os
import statistics
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
import onnx

from . import networks, runtimes, transformer_models
from .report import Report, timing_table
from .runtimes import NCNN, ONNX_RUNTIMES, OPENVINO, ORT
from .timing import OURS, Comparison, check_agreement, compare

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


def seeded_models() -> dict[str, Path]:
    """Eight convolutional networks and three transformers."""
    return {name: networks.export(name, EXPORTS) for name in [*networks.BENCHMARKED, "swin_t"]} | {
        "vit_small": transformer_models.vit_small(EXPORTS),
        "minilm": transformer_models.seeded_minilm(EXPORTS),
    }


def model_files() -> dict[str, Path]:
    """The exported networks, and those of the detectors that are at hand."""
    files = seeded_models()
    for name, file in DETECTORS.items():
        if (DATA / file).exists():
            files[name] = with_fixed_weights(DATA / file)
        else:
            print(f"Leaving out {name}: there is no {DATA / file}")
    return files


def seeded_inputs(path: Path) -> dict[str, Any]:
    """Normal values for floats. Integers are tokens, or a mask that hides none of them."""
    random = np.random.default_rng(1)
    inputs: dict[str, Any] = {}
    for port in fv.Model(path).inputs:
        shape = [
            size or (224 if name in ("height", "width") else 1)
            for size, name in zip(port.shape or (), port.axis_names or (), strict=True)
        ]
        if port.dtype == "float32":
            inputs[port.name] = random.standard_normal(shape, dtype=np.float32)
        else:
            inputs[port.name] = random.integers(1, 2 if "mask" in port.name else 30_000, shape)
    return inputs


def compare_on(name: str, path: Path, threads: int, turns: int) -> Comparison:
    """Times one model on each runtime."""
    inputs = seeded_inputs(path)
    contenders = {
        runtime: partial(load(path, threads), inputs) for runtime, load in ONNX_RUNTIMES.items()
    }
    if name in networks.BENCHMARKED and find_spec("ncnn") is not None:
        contenders[NCNN] = partial(
            runtimes.ncnn(networks.export_for_ncnn(name, EXPORTS), threads), inputs
        )
    results = {runtime: call() for runtime, call in contenders.items()}
    if fv.Device().isa == "amx":
        # Random weights magnify each layer's rounding a hundredfold, and split products' with it.
        strict = runtimes.foveal(path, threads, "strict")(inputs)
        check_agreement(name, {OURS: results[OURS], "its strict precision": strict}, 1e-3)
        results[OURS] = strict
    check_agreement(name, results)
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
        over_all = statistics.geometric_mean(comparison.speedup() for comparison in comparisons)
        over_both = statistics.geometric_mean(
            comparison.speedup(ORT, OPENVINO) for comparison in comparisons
        )
        sections.append(
            f"{title}: the geometric mean is **{statistics.geometric_mean(over_ort):.2f}x** {ORT} "
            f"(the least is {min(over_ort):.2f}x),\n**{over_both:.2f}x** the faster of that and {OPENVINO}, "
            f"and **{over_all:.2f}x** the fastest peer on each model.\n\n"
            + timing_table(comparisons, {f"Over {ORT}": [f"{ratio:.2f}x" for ratio in over_ort]})
        )
    return Report("\n\n".join(sections), groups)
