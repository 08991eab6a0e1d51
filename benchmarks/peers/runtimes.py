"""Each runtime set up for its best latency, on a given number of threads.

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
NCNN = "ncnn"


def foveal(model: Path | bytes, threads: int, precision: str = "full") -> Runner:
    """Loads a model into Foveal."""
    import foveal as fv

    loaded = fv.Model(model, fv.Device("cpu", threads=threads, precision=precision))
    return lambda inputs: list(loaded.run(inputs).values())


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
    """Loads an ONNX model into OpenVINO as it comes, which is in bf16 where the CPU has that."""
    import openvino

    core = openvino.Core()
    settings |= {"INFERENCE_NUM_THREADS": str(threads), "PERFORMANCE_HINT": "LATENCY"}
    request = core.compile_model(core.read_model(model), "CPU", settings).create_infer_request()
    return lambda inputs: list(
        request.infer(inputs, share_inputs=True, share_outputs=True).values()
    )


def openvino_f32(model: Path | bytes, threads: int) -> Runner:
    """The same, held to f32."""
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


def litert(model: Path | bytes, threads: int, **options: Any) -> Runner:
    """Loads a TFLite model into LiteRT, which by default hands it to XNNPACK."""
    from ai_edge_litert.interpreter import Interpreter

    content = model if isinstance(model, bytes) else model.read_bytes()
    interpreter = Interpreter(model_content=content, num_threads=threads, **options)
    interpreter.allocate_tensors()
    slots = {
        port["name"] or f"_{port['index']}": port["index"]
        for port in interpreter.get_input_details()
    }
    outputs = [port["index"] for port in interpreter.get_output_details()]

    def run(inputs: dict[str, Any]) -> list[Any]:
        for name, values in inputs.items():
            interpreter.set_tensor(slots[name], values)
        interpreter.invoke()
        return [interpreter.get_tensor(slot) for slot in outputs]

    return run


LOADERS: dict[str, Callable[[Path | bytes, int], Runner]] = {OURS: foveal, ORT: onnx_runtime}
ONNX_RUNTIMES = LOADERS | {OPENVINO: openvino_f32}
