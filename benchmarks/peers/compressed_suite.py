"""Transformers with dynamic 8-bit quantization and with 4-bit weights, against ONNX Runtime."""

from functools import partial
from pathlib import Path

from . import runtimes, transformer_models
from .network_suite import EXPORTS, seeded_inputs
from .quantization import quantize_blocks, quantize_dynamically
from .quantized_suite import check_distance, section
from .report import Report
from .runtimes import ORT
from .timing import Comparison, compare


def model_files() -> dict[str, tuple[Path, Path]]:
    """Each model in floats and compressed."""
    minilm = transformer_models.seeded_minilm(EXPORTS)
    encoders = {
        "MiniLM": minilm,
        "ViT-S": transformer_models.vit_small(EXPORTS),
        "Whisper-tiny's encoder": transformer_models.whisper_encoder(EXPORTS),
    }
    files = {
        f"{name}, dynamic int8": (path, quantize_dynamically(path))
        for name, path in encoders.items()
    }
    return files | {
        "MiniLM, 4 bits": (minilm, quantize_blocks(minilm)),
        "MiniLM, 4 bits, accuracy level 4": (minilm, quantize_blocks(minilm, accuracy_level=4)),
    }


def compare_on(name: str, exact: Path, compressed: Path, threads: int, turns: int) -> Comparison:
    """Times one model."""
    inputs = seeded_inputs(exact)
    contenders = {
        runtime: partial(load(compressed, threads), inputs)
        for runtime, load in runtimes.LOADERS.items()
    }
    check_distance(name, contenders, runtimes.onnx_runtime(exact, threads)(inputs)[0])
    return compare(name, contenders, turns)


def run(threads: list[int], turns: int) -> Report:
    """Times every model at each thread count."""
    files = model_files()
    sections = [
        section(
            f"{count} thread{'s' * (count > 1)}",
            [compare_on(name, *paths, count, turns) for name, paths in files.items()],
            [ORT],
        )
        for count in threads
    ]
    return Report("\n\n".join(sections), {}, packages=("foveal", "onnxruntime"))
