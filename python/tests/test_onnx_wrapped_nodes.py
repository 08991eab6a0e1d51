"""The node tests whose ports a model cannot have: sequences, optionals, and types of 8 bits or
fewer. Each is wrapped in nodes that make its inputs and take its outputs apart."""

import copy
import dataclasses
import re

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from test_onnx_nodes import all_cases, as_array, passes

SMALL = range(TensorProto.FLOAT8E4M3FN, TensorProto.FLOAT6E3M2 + 1)


def unwrapped(declared):
    return declared.optional_type.elem_type if declared.HasField("optional_type") else declared


def is_small(port):
    return port.type.tensor_type.elem_type in SMALL


def is_container(port):
    return not port.type.HasField("tensor_type")


def wrapped(case):
    """Its inputs become constants, but for the first if that is an ordinary tensor."""
    model = copy.deepcopy(case.model)
    graph = model.graph
    ((inputs, outputs),) = case.data_sets
    if re.search(r"cast(like)?_FLOAT(16)?_to_U?INT", case.name):
        # What is out of range has no defined result.
        x = as_array(inputs[0])
        inputs = [np.where(as_array(outputs[0]).astype(x.dtype) == 0, 0, x), *inputs[1:]]
    before, after, fed, expected = [], [], [], {}

    def constant(value, name):
        graph.initializer.append(numpy_helper.from_array(as_array(value), name))
        return name

    def add(nodes, op, names, name, **attributes):
        nodes.append(helper.make_node(op, names, [name], **attributes))
        return name

    def make(value, name, declared):
        if value is None:
            return add(before, "Optional", [], name, type=unwrapped(declared))
        if declared.HasField("optional_type"):
            return add(before, "Optional", [make(value, f"{name}.", unwrapped(declared))], name)
        if not isinstance(value, list):
            return constant(value, name)
        entries = [constant(entry, f"{name}.{i}") for i, entry in enumerate(value)]
        return add(before, "SequenceConstruct" if value else "SequenceEmpty", entries, name)

    for i, (port, value) in enumerate(zip(case.model.graph.input, inputs, strict=True)):
        if i == 0 and not is_small(port) and not is_container(port):
            fed.append(value)
        else:
            make(value, port.name, port.type)
    for port, value in zip(graph.output, outputs, strict=True):
        name = port.name
        if port.type.HasField("optional_type"):
            name = add(after, "OptionalGetElement", [name], f"{name}.")
        if isinstance(value, list):
            expected[add(after, "SequenceLength", [name], f"{name}.length")] = np.int64(len(value))
            for i, entry in enumerate(value):
                position = constant(np.int64(i), f"{name}.at{i}")
                expected[add(after, "SequenceAt", [name, position], f"{name}.{i}")] = entry
        elif is_small(port):
            real = add(after, "Cast", [name], f"{name}.real", to=TensorProto.FLOAT)
            expected[real] = as_array(value).astype(np.float32)
        else:
            expected[name] = value
    nodes = [*before, *graph.node, *after]
    results = [helper.make_empty_tensor_value_info(name) for name in expected]
    model.graph.CopyFrom(
        helper.make_graph(nodes, "wrapped", graph.input[: len(fed)], results, graph.initializer)
    )
    return dataclasses.replace(case, model=model, data_sets=[(fed, list(expected.values()))])


def check_all(is_wanted, device):
    """Returns the number of cases, and the names of those that are refused."""
    cases = [
        case
        for case in all_cases()
        if any(map(is_wanted, [*case.model.graph.input, *case.model.graph.output]))
    ]
    refused = []
    for case in cases:
        try:
            refused += [case.name] * (not passes(wrapped(case), device))
        except Exception as error:
            error.add_note(case.name)
            raise
    return len(cases), refused


def test_sequences_and_optionals(model_device):
    assert check_all(is_container, model_device) == (29, [])


def test_small_types(model_device):
    count, refused = check_all(is_small, model_device)
    assert count > 150
    assert refused == []
