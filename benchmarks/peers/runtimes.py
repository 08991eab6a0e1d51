"""The runtimes of `foveal compare`, and those that only the suites use."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from foveal.compare.runtimes import (
    LITERT,
    OPENVINO,
    ORT,
    Runner,
    foveal,
    litert,
    onnx_runtime,
    openvino,
)

from .timing import OURS

__all__ = [
    "LITERT",
    "LOADERS",
    "NCNN",
    "ONNX_RUNTIMES",
    "OPENVINO",
    "ORT",
    "Runner",
    "foveal",
    "litert",
    "ncnn",
    "onnx_runtime",
    "openvino",
    "openvino_f32",
]

NCNN = "ncnn"


def openvino_f32(model: Path | bytes, threads: int) -> Runner:
    """OpenVINO, held to f32."""
    return openvino(model, threads, INFERENCE_PRECISION_HINT="f32")


def ncnn(model: Path, threads: int) -> Runner:
    """Loads a `.ncnn.param` file of one input and one output, and the weights beside it, in f32."""
    import ncnn

    net = ncnn.Net()
    net.opt.num_threads = threads
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = False
    net.opt.use_bf16_storage = False
    net.load_param(str(model))
    net.load_model(str(model.with_suffix(".bin")))

    def run(inputs: dict[str, Any]) -> list[Any]:
        (batch,) = inputs.values()
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(batch[0]))
            return [extractor.extract("out0")[1].numpy()[None].copy()]

    return run


LOADERS: dict[str, Callable[[Path | bytes, int], Runner]] = {OURS: foveal, ORT: onnx_runtime}
ONNX_RUNTIMES = LOADERS | {OPENVINO: openvino_f32}
