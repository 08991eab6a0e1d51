"""Models of one operator, for the peers that run nothing smaller."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import interpreter
from ai_edge_litert import schema_py_generated as schema
from onnx import helper, numpy_helper

from .runtimes import ONNX_RUNTIMES
from .timing import OURS, Contender


def onnx_node(
    op: str,
    inputs: dict[str, Any],
    constants: dict[str, Any],
    opset: int,
    order: list[str] | None = None,
    **attributes: Any,
) -> bytes:
    """A model of one node, which by default takes the inputs and then the constants."""
    graph = helper.make_graph(
        [helper.make_node(op, order or [*inputs, *constants], ["y"], **attributes)],
        op,
        [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
            )
            for name, array in inputs.items()
        ],
        [helper.make_empty_tensor_value_info("y")],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", opset)])
    return bytes(model.SerializeToString())


def onnx_peers(
    op: str, inputs: dict[str, Any], constants: dict[str, Any], threads: int, **attributes: Any
) -> dict[str, Contender]:
    """ONNX Runtime and OpenVINO, each running one node."""
    model = onnx_node(op, inputs, constants, 17, **attributes)

    def bound(name: str) -> Contender:
        run = ONNX_RUNTIMES[name](model, threads)
        return lambda: run(inputs)[0]

    return {name: bound(name) for name in ONNX_RUNTIMES if name != OURS}


def _tflite_model(op: str, options: str, settings: dict[str, Any], arrays: list[Any]) -> bytes:
    """The arrays are the input, any constants, and one like the output."""
    tensors = [
        schema.TensorT(
            shape=list(array.shape),
            type=getattr(schema.TensorType, array.dtype.name.upper()),
            buffer=index if index < len(arrays) - 1 else 0,
        )
        for index, array in enumerate(arrays)
    ]
    last = len(arrays) - 1
    operator = schema.OperatorT(
        inputs=list(range(last)),
        outputs=[last],
        builtinOptionsType=getattr(schema.BuiltinOptions, options),
        builtinOptions=getattr(schema, options + "T")(**settings),
    )
    code = getattr(schema.BuiltinOperator, op)
    model = schema.ModelT(
        version=3,
        operatorCodes=[schema.OperatorCodeT(deprecatedBuiltinCode=code, builtinCode=code)],
        subgraphs=[
            schema.SubGraphT(tensors=tensors, inputs=[0], outputs=[last], operators=[operator])
        ],
        buffers=[
            schema.BufferT(),
            *(schema.BufferT(data=array.reshape(-1).view(np.uint8)) for array in arrays[1:-1]),
        ],
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def litert_peer(
    op: str, options: str, settings: dict[str, Any], arrays: list[Any], threads: int
) -> dict[str, Contender]:
    """LiteRT running one operator. Its input is set once, and its output is not copied."""
    runtime = interpreter.Interpreter(
        model_content=_tflite_model(op, options, settings, arrays), num_threads=threads
    )
    runtime.allocate_tensors()
    runtime.set_tensor(0, arrays[0])
    output = runtime.tensor(len(arrays) - 1)

    def run() -> Any:
        runtime.invoke()
        return output()

    return {"LiteRT": run}
