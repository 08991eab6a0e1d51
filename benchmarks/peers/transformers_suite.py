"""Transformers in f32 against ONNX Runtime, and with `fast` against OpenVINO as it comes."""

from functools import partial
from pathlib import Path

import foveal as fv

from . import runtimes, transformer_models
from .network_suite import EXPORTS, seeded_inputs
from .report import Report, mean_and_least, table
from .runtimes import OPENVINO, ORT
from .timing import OURS, check_agreement, compare

FAST = "`fast`"


def model_files() -> dict[str, Path]:
    """Each takes one picture, text or recording."""
    return {
        "ViT-S": transformer_models.vit_small(EXPORTS),
        "ViT-B": transformer_models.vit_base(EXPORTS),
        "MiniLM": transformer_models.seeded_minilm(EXPORTS),
        "Whisper-tiny's encoder": transformer_models.whisper_encoder(EXPORTS),
    } | {name: transformer_models.of_design(name, EXPORTS) for name in transformer_models.DESIGNS}


def compare_on(name: str, path: Path, threads: int, turns: int) -> tuple[list[str], float, float]:
    """A row of the table, and the two ratios in it."""
    inputs = seeded_inputs(path)
    exact = {
        OURS: partial(runtimes.foveal(path, threads), inputs),
        ORT: partial(runtimes.onnx_runtime(path, threads), inputs),
    }
    check_agreement(name, {runtime: call() for runtime, call in exact.items()})
    rounding = {
        FAST: partial(runtimes.foveal(path, threads, "fast"), inputs),
        OPENVINO: partial(runtimes.openvino(path, threads), inputs),
    }
    timings = compare(name, {**exact, **rounding}, turns).timings
    full, theirs, fast, theirs_rounded = (timing.milliseconds for timing in timings.values())
    device = fv.Device("cpu", threads=threads)
    flops = sum(layer.flops for layer in fv.Model(path, device).profile(inputs))
    share = flops / full / (1e6 * device.measure_peak_gflops() * threads)
    cells = [f"{full:.3g}", f"{share:.0%}", f"{theirs / full:.2f}x"]
    cells += [f"{fast:.3g}", f"{theirs_rounded / fast:.2f}x"]
    return [name, *cells], theirs / full, theirs_rounded / fast


def run(threads: list[int], turns: int) -> Report:
    """Times every model at each thread count."""
    files = model_files()
    heads = [
        "Model",
        "Default, ms",
        "Of the FMA peak",
        f"Over {ORT}",
        f"{FAST}, ms",
        f"Over {OPENVINO}",
    ]
    sections = []
    for count in threads:
        results = [compare_on(name, path, count, turns) for name, path in files.items()]
        sections.append(
            f"{count} thread{'s' * (count > 1)}: the geometric mean is "
            f"{mean_and_least([ratio for _, ratio, _ in results], ORT)}, and with {FAST} "
            f"{mean_and_least([ratio for _, _, ratio in results], OPENVINO)}.\n\n"
            + table(heads, [row for row, _, _ in results])
        )
    return Report(
        "\n\n".join(sections), {}, packages=("foveal", "onnxruntime", "openvino", "transformers")
    )
