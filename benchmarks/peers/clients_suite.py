"""Whole jobs of published packages, unedited, on ONNX Runtime and on `foveal.onnxruntime`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import foveal as fv
import foveal.onnxruntime
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

from .report import Report, mean_and_least, timing_table
from .runtimes import ORT
from .speech_suite import PIPER_VOICE
from .timing import OURS, Contender, check_agreement, compare

SENTENCES = [
    "The morning train leaves the harbour at a quarter past seven.",
    "Passengers for the airport should change at the second stop.",
    "A return ticket costs 14 euros, and children travel free.",
    "Bicycles are carried in the last coach when there is room.",
    "Please keep the doors clear, and mind the gap as you leave.",
    "Lost property can be collected from the office on platform 3.",
]


class Job(NamedTuple):
    """What is timed, and arrays that must agree."""

    run: Contender
    results: list[Any]


@contextmanager
def imported_on(runtime: ModuleType, client: str) -> Iterator[Any]:
    """A new copy of a package, to which `runtime` is onnxruntime until the block ends."""
    for name in [name for name in sys.modules if name.partition(".")[0] == client]:
        del sys.modules[name]
    sys.modules["onnxruntime"] = runtime
    try:
        yield import_module(client)
    finally:
        sys.modules["onnxruntime"] = onnxruntime


def read_page(rapidocr: Any) -> Job:
    """Finds and reads twelve lines of text."""
    page = np.full((736, 992, 3), 255, np.uint8)
    for number, line in enumerate(2 * SENTENCES):
        fv.vision.draw_text(
            page, line, (40, 60 + 56 * number), (0, 0, 0), size=20 + 2 * (number % 4)
        )
    job = partial(rapidocr.RapidOCR(params={"Global.log_level": "error"}), page)
    found = job()
    return Job(job, [found.boxes, found.scores, [ord(letter) for letter in "\n".join(found.txts)]])


def load_voice(piper: Any) -> Any:
    """Its settings lie beside it."""
    files = [hf_hub_download("rhasspy/piper-voices", PIPER_VOICE + end) for end in ("", ".json")]
    return piper.PiperVoice.load(*files)


def without_noise(piper: Any, voice: Any) -> list[Any]:
    """The sound of each sentence. Runtimes draw different noise."""
    settings = piper.SynthesisConfig(noise_scale=0, noise_w_scale=0)
    return [chunk.audio_float_array for chunk in voice.synthesize(" ".join(SENTENCES), settings)]


def speak(piper: Any) -> Job:
    """From six sentences to their sound."""
    voice = load_voice(piper)
    return Job(lambda: list(voice.synthesize(" ".join(SENTENCES))), without_noise(piper, voice))


@cache
def recording() -> Any:
    """The sentences at 16 kHz, with a second's pause after each."""
    import torch

    with imported_on(onnxruntime, "piper") as piper:
        voice = load_voice(piper)
        rate = voice.config.sample_rate
        sound = np.concatenate([np.pad(each, (0, rate)) for each in without_noise(piper, voice)])
    times = np.arange(0, sound.size, rate / 16_000)
    return torch.from_numpy(np.interp(times, np.arange(sound.size), sound).astype(np.float32))


def find_speech(silero_vad: Any) -> Job:
    """From the recording to where each sentence begins and ends."""
    sound, model = recording(), silero_vad.load_silero_vad(onnx=True)
    job = partial(silero_vad.get_speech_timestamps, sound, model)
    spans = [[span["start"], span["end"]] for span in job()]
    return Job(job, [spans, model.audio_forward(sound, 16_000).numpy()])


# With each one's module, and the share of their magnitude within which its results agree.
CLIENTS: dict[str, tuple[str, Callable[[Any], Job], float]] = {
    "RapidOCR": ("rapidocr", read_page, 1e-4),
    # ONNX Runtime's own samples move by up to 1.4e-4 when its optimisations are turned off.
    "Piper": ("piper", speak, 1e-3),
    "Silero VAD": ("silero_vad", find_speech, 1e-4),
}


def run(threads: list[int], turns: int) -> Report:
    """Each client chooses its own threads."""
    # Now, since making it switches the runtime.
    recording()
    comparisons = []
    for name, (module, prepare, tolerance) in CLIENTS.items():
        jobs = {}
        for label, runtime in {OURS: foveal.onnxruntime, ORT: onnxruntime}.items():
            with imported_on(runtime, module) as client:
                jobs[label] = prepare(client)
        check_agreement(name, {label: job.results for label, job in jobs.items()}, tolerance)
        comparisons.append(compare(name, {label: job.run for label, job in jobs.items()}, turns))
    summary = mean_and_least([comparison.speedup() for comparison in comparisons], ORT)
    return Report(
        f"On {fv.Device().threads} cores, the geometric mean is {summary}.\n\n"
        + timing_table(comparisons, {}),
        {},
        packages=("foveal", "onnxruntime", "rapidocr", "piper-tts", "silero-vad"),
    )
