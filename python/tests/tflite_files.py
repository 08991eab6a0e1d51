"""Writes TFLite files, and runs them in LiteRT."""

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
    variable: bool = False


def constant(values, *quantization, **more):
    return Slot(
        values if isinstance(values, np.ndarray) else np.array(values, np.int32),
        *quantization,
        constant=True,
        **more,
    )


def variable(shape, dtype=np.float32, *quantization):
    return Slot(np.zeros(shape, dtype), *quantization, variable=True)


def _describe(slot, name, buffers):
    tensor = schema.TensorT()
    tensor.name, tensor.shape = name, list(slot.values.shape)
    tensor.type = getattr(schema.TensorType, slot.values.dtype.name.upper())
    tensor.isVariable = slot.variable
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


class Subgraph:
    """Its methods take and give the numbers of tensors."""

    def __init__(self, file):
        self.file, self.index, self.table = file, len(file.model.subgraphs), schema.SubGraphT()
        self.table.tensors, self.table.operators = [], []
        self.table.inputs, self.table.outputs = [], []
        file.model.subgraphs.append(self.table)

    def tensor(self, item):
        """Declares a slot or an array, unless it is a number already, or None for one left out."""
        if item is None or isinstance(item, int):
            return -1 if item is None else item
        name = f"{'t' if self.index == 0 else f'g{self.index}t'}{len(self.table.tensors)}"
        slot = item if isinstance(item, Slot) else Slot(item)
        self.table.tensors.append(_describe(slot, name, self.file.model.buffers))
        return len(self.table.tensors) - 1

    def input(self, item):
        self.table.inputs.append(self.tensor(item))
        return self.table.inputs[-1]

    def returns(self, *tensors):
        self.table.outputs = list(tensors)
        return self.index

    def add(self, name, /, inputs, outputs, options=None, intermediates=(), **fields):
        """`options` names the table that holds `fields`, or is a custom operator's bytes."""
        code, op = schema.OperatorCodeT(), schema.OperatorT()
        op.opcodeIndex = len(self.file.model.operatorCodes)
        self.file.model.operatorCodes.append(code)
        self.table.operators.append(op)
        op.inputs, op.outputs, op.intermediates = (
            [self.tensor(item) for item in items] for items in (inputs, outputs, intermediates)
        )
        code.builtinCode = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        code.version = 2 if name == "BROADCAST_TO" else 1
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        if code.builtinCode == schema.BuiltinOperator.CUSTOM:
            code.customCode, op.customOptions = name, list(options or flexbuffers.Dumps(fields))
        elif options:
            table = getattr(schema, f"{options}OptionsT")()
            for field, value in fields.items():
                assert hasattr(table, field), field
                setattr(table, field, value)
            union = "" if hasattr(schema.BuiltinOptions, f"{options}Options") else "2"
            kind = getattr(getattr(schema, f"BuiltinOptions{union}"), f"{options}Options")
            setattr(op, f"builtinOptions{union}Type", kind)
            setattr(op, f"builtinOptions{union}", table)
        return op.outputs[0] if len(op.outputs) == 1 else op.outputs

    def handle(self, name):
        """That of a resource variable."""
        tensor = self.add("VAR_HANDLE", [], [result()], "VarHandle", container="", sharedName=name)
        self.table.tensors[tensor].type = schema.TensorType.RESOURCE
        return tensor

    def sign(self, key):
        """Makes it a signature, with the inputs x0, x1... and the outputs y0, y1..."""
        signature = schema.SignatureDefT(signatureKey=key, subgraphIndex=self.index)
        signature.inputs, signature.outputs = (
            [schema.TensorMapT(f"{letter}{i}", tensor) for i, tensor in enumerate(tensors)]
            for letter, tensors in (("x", self.table.inputs), ("y", self.table.outputs))
        )
        self.file.model.signatureDefs.append(signature)


class File:
    """A model under construction."""

    def __init__(self):
        self.model = schema.ModelT(
            version=3, subgraphs=[], operatorCodes=[], buffers=[schema.BufferT()], signatureDefs=[]
        )

    def content(self):
        return packed(self.model)


def one_operator(name, inputs, outputs, options=None, **fields):
    """Returns the file and its inputs. `options` names the table that holds `fields`."""
    graph = Subgraph(File())
    slots = [item if item is None or isinstance(item, Slot) else Slot(item) for item in inputs]
    given = {}
    for i, slot in enumerate(slots):
        if slot is None or slot.constant or slot.variable:
            slots[i] = graph.tensor(slot)
        else:
            slots[i] = graph.input(slot)
            given[f"t{slots[i]}"] = slot.values
    results = [graph.tensor(item) for item in outputs]
    graph.add(name, slots, results, options, **fields)
    graph.returns(*results)
    return graph.file.content(), given


def plain_litert(content, inputs):
    """Its own kernels, which run every operator."""
    return runtimes.litert(
        content, 1, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )(inputs)


def result(dtype=np.float32, *quantization):
    return Slot(np.zeros((), dtype), *quantization)
