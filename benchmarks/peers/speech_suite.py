"""Published text-to-speech models, against ONNX Runtime."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

from . import runtimes
from .report import Report, mean_and_least, timing_table
from .runtimes import ORT
from .timing import OURS, compare

PHONEMES = 40
PIPER_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def piper() -> tuple[Path, dict[str, Any]]:
    """The file, and inputs that turn its noise off."""
    phonemes = np.random.default_rng(1).integers(14, 60, (1, 2 * PHONEMES + 1))
    phonemes[:, 1::2] = 0
    return Path(hf_hub_download("rhasspy/piper-voices", PIPER_VOICE)), {
        "input": phonemes,
        "input_lengths": np.array([phonemes.size]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def kokoro(name: str) -> tuple[Path, dict[str, Any]]:
    """The same, with a random voice."""
    random = np.random.default_rng(1)
    return Path(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", f"onnx/{name}.onnx")), {
        "input_ids": np.pad(random.integers(43, 69, (1, PHONEMES)), [(0, 0), (1, 1)]),
        "style": random.normal(0, 0.1, (1, 256)).astype(np.float32),
        "speed": np.ones(1, np.float32),
    }


MODELS: dict[str, Callable[[], tuple[Path, dict[str, Any]]]] = {
    "Piper": piper,
    "Kokoro": partial(kokoro, "model"),
    "Kokoro, quantized": partial(kokoro, "model_quantized"),
}


def distance(sound: Any, other: Any) -> float:
    """Between their spectrograms, as a share of the other's length. Phases drift, and do not count."""
    frames = min(sound.size, other.size) // 512
    ours, theirs = (
        np.abs(np.fft.rfft(x.ravel()[: 512 * frames].reshape(-1, 512) * np.hanning(512)))
        for x in (sound, other)
    )
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def run(threads: list[int], turns: int) -> Report:
    """Times each at each thread count."""
    sections = []
    for count in threads:
        comparisons, ours, theirs = [], [], []
        for name, load in MODELS.items():
            path, inputs = load()
            contenders = {
                OURS: partial(runtimes.foveal(path, count), inputs),
                ORT: partial(runtimes.onnx_runtime(path, count), inputs),
            }
            if count == threads[0]:
                plain = runtimes.onnx_runtime(path, count, optimises=False)(inputs)[0]
                ours.append(f"{distance(contenders[OURS]()[0], plain):.1e}")
                theirs.append(f"{distance(contenders[ORT]()[0], plain):.1e}")
            comparisons.append(compare(name, contenders, min(turns, 3)))
        distances = {f"{OURS}'s distance": ours, f"{ORT}'s": theirs} if ours else {}
        sections.append(
            f"{count} thread{'s' * (count > 1)}: the geometric mean is "
            f"{mean_and_least([comparison.speedup() for comparison in comparisons], ORT)}.\n\n"
            + timing_table(comparisons, distances)
        )
    return Report("\n\n".join(sections), {}, packages=("foveal", "onnxruntime"))
