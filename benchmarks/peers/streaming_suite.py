"""Small TFLite models, most of which keep a state from chunk to chunk, beside LiteRT as it comes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
from foveal.compare.runtimes import stream_of

from . import runtimes
from .network_suite import DATA
from .report import Report, mean_and_least, table
from .timing import OURS, Contender, check_agreement, compare

# Each with how far the two may differ, as a share of the result's magnitude.
MODELS = {
    "Wake word, int8": ("micro_wake_word/okay_nabu", 1e-4),
    "SVDF keywords, int8": ("tflite_micro/keyword_scrambled", 0.02),
    "Sequence LSTM": ("tflite_micro/trained_lstm", 1e-4),
    "Sequence LSTM, int8": ("tflite_micro/trained_lstm_int8", 0.02),
    "DTLN, dynamic range": ("dtln/model_quant_1", 0.05),
    "Selfie segmentation": ("selfie_segmentation/selfie_segmentation", 1e-3),
}

# One chunk is too short for the clock.
BURST = 10


def chunks(model: fv.Model, seed: int = 1) -> Iterator[dict[str, Any]]:
    """Endless inputs: floats from 0 to 1, and integers over their whole range."""
    random = np.random.default_rng(seed)
    while True:
        inputs: dict[str, Any] = {}
        for port in model.inputs:
            shape = [size or 1 for size in port.shape or ()]
            if port.dtype == "float32":
                inputs[port.name] = random.random(shape, np.float32)
            else:
                limits = np.iinfo(port.dtype)
                inputs[port.name] = random.integers(limits.min, limits.max, shape).astype(
                    port.dtype
                )
        yield inputs


def burst_of(runner: runtimes.Runner, inputs: dict[str, Any]) -> Contender:
    """Several chunks in a row."""

    def burst() -> None:
        for _ in range(BURST):
            runner(inputs)

    return burst


def time_model(work: str, path: Path, tolerance: float, turns: int) -> list[float]:
    """Our microseconds for a chunk, and LiteRT's."""
    model = fv.Model(path, fv.Device("cpu", threads=1))
    runners = {OURS: stream_of(model), runtimes.LITERT: runtimes.litert(path, 1)}
    inputs = next(chunks(model))
    check_agreement(work, {name: runner(inputs) for name, runner in runners.items()}, tolerance)
    bursts = {name: burst_of(runner, inputs) for name, runner in runners.items()}
    timings = compare(work, bursts, turns).timings
    return [1000 * timings[name].milliseconds / BURST for name in runners]


def run(threads: list[int], turns: int) -> Report:
    """Times a chunk of each model from Python, on one thread."""
    del threads
    rows, ratios = [], []
    for work, (name, tolerance) in MODELS.items():
        ours, theirs = time_model(work, DATA / f"{name}.tflite", tolerance, turns)
        ratios.append(theirs / ours)
        rows.append([work, f"{ours:.1f}", f"{theirs:.1f}", f"{ratios[-1]:.2f}x"])
    summary = f"The geometric mean is {mean_and_least(ratios, runtimes.LITERT)}."
    heads = ["Microseconds a chunk", OURS, runtimes.LITERT, "Speed"]
    return Report(f"{table(heads, rows)}\n\n{summary}", {}, packages=("foveal", "ai-edge-litert"))
