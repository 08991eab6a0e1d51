"""Models that ask for too much, each in a process with little memory and time."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node
from support import one_node, onnx_model

X = {"x": np.ones(2, np.float32)}
LOAD = """
import resource, sys
import foveal as fv, numpy as np
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
x = np.ones(2, np.float32)
load = lambda: fv.Model(sys.argv[1], fv.Device(threads=1))
"""


def start(tmp_path, model, script, **environment):
    content = model if isinstance(model, bytes) else model.SerializeToString()
    (tmp_path / "m.onnx").write_bytes(content)
    return subprocess.Popen(
        [sys.executable, "-u", "-c", LOAD + script, tmp_path / "m.onnx"],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def output_of(process):
    try:
        return process.communicate(timeout=120)[0]
    finally:
        process.kill()


def subgraph(nodes, inputs, outputs):
    inputs, outputs = (
        [helper.make_empty_tensor_value_info(n) for n in names] for names in (inputs, outputs)
    )
    return helper.make_graph(nodes, "inner", inputs, outputs)


def loop(trips, body, given="x", result="y"):
    """`body` takes "a" + result to "b" + result."""
    i, go, a, b = (prefix + result for prefix in ["i", "go", "a", "b"])
    return make_node("Loop", [trips, "", given], [result], body=subgraph(body, [i, go, a], [go, b]))


def loops(trips, depth):
    node = make_node("Neg", ["ay"], ["by"])
    if depth == 2:
        node = loop("n", [make_node("Neg", ["aby"], ["bby"])], "ay", "by")
    return onnx_model([loop("n", [node])], X, constants={"n": np.int64(trips)})


def nested_branches(depth):
    """Spelled in bytes, since protobuf itself refuses such a depth."""

    def field(number, content):
        size = len(content)
        return bytes([number << 3 | 2, size & 127 | 128, size >> 7]) + content

    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return field(7, graph)


def doubling_functions(depth, doc=""):
    def twice(op):
        return [make_node(op, [a], [b], domain="own") for a, b in ["xt", "ty"]]

    bodies = [[make_node("Neg", ["x"], ["y"])], *(twice(f"f{i}") for i in range(depth))]
    functions = [
        helper.make_function("own", f"f{i}", ["x"], ["y"], body, [], doc_string=doc)
        for i, body in enumerate(bodies)
    ]
    return onnx_model(twice(f"f{depth}"), X, functions=functions)


CASES = {
    "2^40 elements": one_node("Expand", X, {"shape": np.array([1 << 30, 1 << 20, 2])}),
    "too large": one_node("Expand", X, {"shape": np.array([1 << 40, 1 << 40, 2])}),
    "out of memory": one_node("Resize", X, {"roi": None, "scales": np.float32([9e8])}),
    "bytes are needed": onnx_model(
        [make_node("ConstantOfShape", ["n"], ["t"]), make_node("ReduceSum", ["t"], ["y"])],
        X,
        constants={"n": [1 << 39]},
    ),
    "at most 8 axes": one_node("Unsqueeze", X, {"axes": np.arange(8)}),
    "at most 1000000 nodes": b"\x3a\x80\x80\x80\x01" + b"\x0a\x00" * (1 << 20),
    "more than 32 deep": nested_branches(40),
    "functions nest": doubling_functions(40),
    "functions expand": doubling_functions(30, "." * 100_000),
    "at most 100000 trips": loops(1 << 40, 1),
    "loops may make at most": loops(1000, 2),
    "output of an earlier node": onnx_model(
        [make_node("Neg", ["y"], ["t"]), make_node("Neg", ["t"], ["y"])], X
    ),
    "out of range": one_node("Gather", X, {"indices": np.array([1 << 40])}),
}


@pytest.mark.parametrize("words", CASES)
def test_the_refusal_names_the_limit(tmp_path, words):
    last_line = output_of(start(tmp_path, CASES[words], "load().run({'x': x})")).splitlines()[-1]
    assert last_line.startswith("foveal.Error: ")
    assert words in last_line


# The first is the system's limit, and the second Foveal's own.
@pytest.mark.parametrize("environment", [{}, {"FOVEAL_MEMORY_LIMIT_MB": "50"}])
def test_a_model_is_usable_after_a_failed_allocation(tmp_path, environment):
    nodes = [
        make_node("Expand", ["x", "shape"], ["wide"]),
        make_node("Cast", ["wide"], ["y"], to=TensorProto.INT32),
    ]
    script = f"""
model = load()
for rows in [{2**24 if environment else 2**29}, 3]:
    try:
        print(model.run({{"x": x, "shape": np.array([rows, 2])}})["y"].sum())
    except fv.Error as error:
        print(error)
"""
    model = onnx_model(nodes, X | {"shape": np.array([1, 2])})
    refusal, result = output_of(start(tmp_path, model, script, **environment)).splitlines()
    assert "out of memory" in refusal
    assert result == "6"


def test_ctrl_c_ends_a_run_of_hours(tmp_path):
    body = [make_node("MatMul", ["ay", "ay"], ["by"])]
    inputs = {"x": np.zeros((2000, 2000), np.float32), "n": np.array(0)}
    script = """
model, inputs = load(), {"x": np.zeros((2000, 2000), np.float32), "n": np.array(99_000)}
import os, signal, threading
threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
model.run(inputs)
"""
    process = start(tmp_path, onnx_model([loop("n", body)], inputs), script)
    assert output_of(process).splitlines()[-1] == "KeyboardInterrupt"
    assert process.returncode == -signal.SIGINT
