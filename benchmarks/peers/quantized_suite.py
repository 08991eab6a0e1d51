"""Quantized networks against ONNX Runtime and OpenVINO, and TFLite models against LiteRT."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np

from . import networks, runtimes
from .network_suite import DATA, EXPORTS, seeded_inputs
from .quantization import quantize
from .report import Report, mean_and_least, timing_table
from .runtimes import LITERT, ONNX_RUNTIMES, OPENVINO, ORT
from .timing import OURS, Comparison, Contender, compare

TFLITE_MODELS = {
    "DeepLab v3, uint8": "coral/deeplabv3_mnv2_dm05_pascal_quant.tflite",
    "MobileNet v1 0.25, uint8": "coral/mobilenet_v1_0.25_128_quant.tflite",
    "Keyword spotting, int8": "mlperf_tiny/kws_ref_model.tflite",
    "Visual wake words, int8": "mlperf_tiny/vww_96_int8.tflite",
    "ResNet-8, int8": "mlperf_tiny/pretrainedResnet_quant.tflite",
    "ResNet-8, float": "mlperf_tiny/pretrainedResnet.tflite",
    "UltraFace slim, float": "ultraface/version-slim-320_without_postprocessing.tflite",
}


def check_distance(name: str, contenders: Mapping[str, Contender], exact: Any) -> None:
    """Roundings that differ spread, so each result is judged by the float network's."""
    ours, theirs = (np.linalg.norm(contenders[runtime]()[0] - exact) for runtime in (OURS, ORT))
    if not ours <= 1.25 * theirs:
        raise SystemExit(
            f"{name}: {OURS} is further from the float network than {ORT}, so nothing was timed"
        )


def compare_quantized(name: str, threads: int, turns: int) -> Comparison:
    """Times one network."""
    exported = networks.export(name, EXPORTS)
    inputs = seeded_inputs(exported)
    contenders = {
        runtime: partial(load(quantize(exported), threads), inputs)
        for runtime, load in (ONNX_RUNTIMES | {OPENVINO: runtimes.openvino}).items()
    }
    check_distance(name, contenders, runtimes.onnx_runtime(exported, threads)(inputs)[0])
    return compare(name, contenders, turns)


def photo_for(path: Path) -> dict[str, Any]:
    """A photo in the size and type of a model's NHWC input."""
    port = fv.Model(path).inputs[0]
    _, height, width, channels = (size or 1 for size in port.shape or ())
    picture = fv.vision.resize(fv.read_image(DATA / "photos" / "astronaut.png"), (height, width))
    return {
        port.name: (
            picture[None, ..., :channels].astype(int) - 128 * (port.dtype == "int8")
        ).astype(port.dtype)
    }


def compare_tflite(name: str, threads: int, turns: int) -> Comparison:
    """Times one model, if both pick the same classes."""
    path = DATA / TFLITE_MODELS[name]
    contenders = {
        OURS: partial(runtimes.foveal(path, threads), photo_for(path)),
        LITERT: partial(runtimes.litert(path, threads), photo_for(path)),
    }
    ours, theirs = (
        y if y.dtype == np.int64 else y.argmax(-1)
        for y in (call()[0] for call in contenders.values())
    )
    if (ours == theirs).mean() < 0.99:
        raise SystemExit(f"{name}: {OURS} and {LITERT} disagree, so nothing was timed")
    return compare(name, contenders, turns)


def section(title: str, comparisons: list[Comparison], peers: list[str]) -> str:
    """The mean over each peer, and the table."""
    means = [mean_and_least([one.speedup(peer) for one in comparisons], peer) for peer in peers]
    return f"{title}: the geometric mean is {' and '.join(means)}.\n\n" + timing_table(
        comparisons, {}
    )


def run(threads: list[int], turns: int) -> Report:
    """Times every model at each thread count."""
    at_hand = [name for name, file in TFLITE_MODELS.items() if (DATA / file).exists()]
    if not at_hand:
        print(f"Leaving out the TFLite models: they are not in {DATA}")
    sections, groups = [], {}
    for count in threads:
        title = f"{count} thread{'s' * (count > 1)}"
        onnx = [compare_quantized(name, count, turns) for name in networks.BENCHMARKED]
        tflite = [compare_tflite(name, count, turns) for name in at_hand]
        groups[title] = onnx + tflite
        sections.append(section(f"ONNX, {title}", onnx, [ORT, OPENVINO]))
        if tflite:
            sections.append(section(f"TFLite, {title}", tflite, [LITERT]))
    return Report("\n\n".join(sections), groups)
