"""Each runtime set up for its best latency, on a given number of threads.

The peers are imported on use, since any may be missing. To all but LiteRT, 0 threads means the default.
"""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._core import Device
from .._model import Model

Runner = Callable[[dict[str, Any]], list[Any]]

ORT = "ONNX Runtime"
OPENVINO = "OpenVINO"
LITERT = "LiteRT"


def turn_off_telemetry() -> None:
    """Comes before any peer is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    # OpenVINO does without its telemetry package if it cannot import it.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def stream_of(model: Model) -> Runner:
    """The runs of a model with variables are one stream."""
    state = model.new_state() if model.is_stateful else None
    return lambda inputs: list(model.run(inputs, state=state).values())


def foveal(model: Path | bytes, threads: int, precision: str = "full") -> Runner:
    """Loads a model into Foveal."""
    return stream_of(Model(model, Device("cpu", threads=threads, precision=precision)))


def onnx_runtime(model: Path | bytes, threads: int, *, optimises: bool = True) -> Runner:
    """Loads an ONNX model into ONNX Runtime, with all its optimisations or none."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    if not optimises:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


def openvino(model: Path | bytes, threads: int, **settings: str) -> Runner:
    """Loads a model into OpenVINO as it comes, which is in bf16 where the CPU has that."""
    import openvino

    core = openvino.Core()
    settings |= {"INFERENCE_NUM_THREADS": str(threads), "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(core.read_model(model), "CPU", settings).create_infer_request()
    return lambda inputs: list(
        request.infer(inputs, share_inputs=True, share_outputs=True).values()
    )


def litert(
    model: Path | bytes,
    threads: int,
    shapes: Mapping[str, Sequence[int]] | None = None,
    **options: Any,
) -> Runner:
    """Loads a TFLite model into LiteRT, which by default hands it to XNNPACK. `shapes` resizes inputs."""
    from ai_edge_litert.interpreter import Interpreter

    content = model if isinstance(model, bytes) else model.read_bytes()
    interpreter = Interpreter(model_content=content, num_threads=threads, **options)
    slots = {
        port["name"] or f"_{port['index']}": port["index"]
        for port in interpreter.get_input_details()
    }
    for name, shape in (shapes or {}).items():
        interpreter.resize_tensor_input(slots[name], shape)
    interpreter.allocate_tensors()
    outputs = [port["index"] for port in interpreter.get_output_details()]

    def run(inputs: dict[str, Any]) -> list[Any]:
        for name, values in inputs.items():
            interpreter.set_tensor(slots[name], values)
        interpreter.invoke()
        return [interpreter.get_tensor(slot) for slot in outputs]

    return run
