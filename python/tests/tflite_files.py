"""Writes TFLite files of one operator, and runs them in LiteRT."""

from dataclasses import dataclass

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import OpResolverType
from flatbuffers import flexbuffers
from peers import runtimes


@dataclass
class Slot:
    """A tensor. With `scale` it is quantized, along `axis` if that is a list."""

    values: np.ndarray
    scale: object = None
    zero_point: int = 0
    axis: int = 0
    constant: bool = False


def constant(values, *quantization, **more):
    return Slot(
        values if isinstance(values, np.ndarray) else np.array(values, np.int32),
        *quantization,
        constant=True,
        **more,
    )


def _describe(slot, name, buffers):
    tensor = schema.TensorT()
    tensor.name, tensor.shape = name, list(slot.values.shape)
    tensor.type = getattr(schema.TensorType, slot.values.dtype.name.upper())
    if slot.scale is not None:
        tensor.quantization = quantization = schema.QuantizationParametersT()
        quantization.scale = np.atleast_1d(slot.scale).tolist()
        quantization.zeroPoint = [slot.zero_point] * len(quantization.scale)
        quantization.quantizedDimension = slot.axis
    if slot.constant:
        tensor.buffer = len(buffers)
        buffers.append(schema.BufferT())
        buffers[-1].data = np.frombuffer(slot.values.tobytes(), np.uint8)
    return tensor


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def one_operator(name, inputs, outputs, options=None, **fields):
    """Returns the file and its inputs. `options` names the table that holds `fields`."""
    slots = [item if isinstance(item, Slot) else Slot(item) for item in [*inputs, *outputs]]
    model, graph, code, op = (
        schema.ModelT(),
        schema.SubGraphT(),
        schema.OperatorCodeT(),
        schema.OperatorT(),
    )
    model.version, model.subgraphs, model.operatorCodes, model.buffers = (
        3,
        [graph],
        [code],
        [schema.BufferT()],
    )
    graph.tensors = [_describe(slot, f"t{i}", model.buffers) for i, slot in enumerate(slots)]
    graph.operators = [op]
    op.inputs = list(range(len(inputs)))
    op.outputs = graph.outputs = list(range(len(inputs), len(slots)))
    graph.inputs = [i for i in op.inputs if not slots[i].constant]
    code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
    code.version = 2 if name == "BROADCAST_TO" else 1
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    if code.builtinCode == schema.BuiltinOperator.CUSTOM:
        code.customCode, op.customOptions = name, list(flexbuffers.Dumps(fields))
    elif options:
        op.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
        op.builtinOptions = getattr(schema, f"{options}OptionsT")()
        for field, value in fields.items():
            assert hasattr(op.builtinOptions, field), field
            setattr(op.builtinOptions, field, value)
    return packed(model), {f"t{i}": slots[i].values for i in graph.inputs}


def plain_litert(content, inputs):
    """Its own kernels, which run every operator."""
    return runtimes.litert(
        content, 1, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )(inputs)


def result(dtype=np.float32, *quantization):
    return Slot(np.zeros((), dtype), *quantization)
