"""Each runtime set up for its best latency in the model's own precision, on a given number of threads.

They are imported on use, so that a process that measures one's memory loads no other.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .timing import OURS

Runner = Callable[[dict[str, Any]], list[Any]]

ORT = "ONNX Runtime"
OPENVINO = "OpenVINO"
LITERT = "LiteRT"


def foveal(model: Path | bytes, threads: int) -> Runner:
    """Loads a model into Foveal."""
    import foveal as fv

    loaded = fv.Model(model, fv.Device("cpu", threads=threads))
    return lambda inputs: list(loaded.run(inputs).values())


def onnx_runtime(model: Path | bytes, threads: int) -> Runner:
    """Loads an ONNX model into ONNX Runtime, with all its optimisations."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return lambda inputs: session.run(None, inputs)


def openvino(model: Path | bytes, threads: int) -> Runner:
    """Loads an ONNX model into OpenVINO, which would otherwise choose bf16 where it can."""
    import openvino

    core = openvino.Core()
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "ENABLE_HYPER_THREADING": True,
    }
    request = core.compile_model(core.read_model(model), "CPU", settings).create_infer_request()
    return lambda inputs: list(
        request.infer(inputs, share_inputs=True, share_outputs=True).values()
    )


def litert(model: Path | bytes, threads: int, **options: Any) -> Runner:
    """Loads a TFLite model into LiteRT, which by default hands it to XNNPACK."""
    from ai_edge_litert.interpreter import Interpreter

    content = model if isinstance(model, bytes) else model.read_bytes()
    interpreter = Interpreter(model_content=content, num_threads=threads, **options)
    interpreter.allocate_tensors()
    slots = {port["name"]: port["index"] for port in interpreter.get_input_details()}
    outputs = [port["index"] for port in interpreter.get_output_details()]

    def run(inputs: dict[str, Any]) -> list[Any]:
        for name, values in inputs.items():
            interpreter.set_tensor(slots[name], values)
        interpreter.invoke()
        return [interpreter.get_tensor(slot) for slot in outputs]

    return run


ONNX_RUNTIMES = {OURS: foveal, ORT: onnx_runtime, OPENVINO: openvino}
