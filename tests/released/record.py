"""Writes a release's folder, with that release installed: record.py FOLDER COMMAND.

The folder's settings files are written beforehand. The pickles name their files under /models.
"""

import gzip
import json
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import foveal as fv
import numpy as np
import onnx
import operator_table
from conftest import CHECKOUT
from onnx.helper import make_node as node
from support import normal, onnx_model

FOLDER, COMMAND = Path(sys.argv[1]), sys.argv[2]
MODELS = Path("/models")
PICTURE = normal(1, 1, 3, 24, 32)


def network():
    """It has the outputs of every kind of detector, and they depend on the picture."""
    nodes = [
        node("Conv", ["x", "taps"], ["map"], pads=[1] * 4, strides=[8, 8]),
        node("Flatten", ["map"], ["features"]),
    ]
    constants = {"taps": normal(2, 2, 3, 3, 3) / 3}
    heads = {"y": [1, 4], "moves": [1, 12, 4], "logits": [1, 12, 3], "shares": [1, 12, 7]}
    for name, shape in heads.items():
        constants |= {f"{name}.w": normal(3, 24, np.prod(shape)) / 2, f"{name}.shape": shape}
        nodes.append(node("MatMul", ["features", f"{name}.w"], [f"{name}.flat"]))
        nodes.append(node("Reshape", [f"{name}.flat", f"{name}.shape"], [name]))
    nodes += [
        node("Sigmoid", ["shares"], ["fractions"]),
        node("Mul", ["fractions", "units"], ["rows"]),
        node("Sigmoid", ["y"], ["confidences"]),
        node("Identity", ["boxes"], ["corners"]),
        node("Identity", ["classes"], ["kinds"]),
    ]
    constants |= {
        "units": np.float32([32, 24, 16, 12, 1, 1, 1]),
        "boxes": np.linspace(0, 1, 16, dtype=np.float32).reshape(1, 4, 4),
        "classes": np.float32([[3, 1, 2, 0]]),
    }
    outputs = ["y", "moves", "logits", "rows", "corners", "kinds", "confidences"]
    return onnx_model(nodes, {"x": PICTURE}, outputs, constants)


def record_commands():
    results = {}
    for name in ("classify", "ssd", "yolo", "list"):
        action = "classify" if name == "classify" else "detect"
        words = [action, FOLDER / "net.onnx", CHECKOUT / "examples" / "chelsea.png", "--json"]
        printed = subprocess.check_output([COMMAND, *words, "--settings", FOLDER / f"{name}.json"])
        results[name] = json.loads(printed)[0]["classes" if name == "classify" else "detections"]
    (FOLDER / "results.json").write_text(json.dumps(results) + "\n")
    with tempfile.TemporaryDirectory() as cache:
        words = ["env", f"FOVEAL_CACHE_DIR={cache}", COMMAND, "tune", FOLDER / "net.onnx"]
        subprocess.run(words, check=True)
        (FOLDER / "net.tuning").write_text(next(Path(cache).rglob("*.tuning")).read_text())


def graph_of(name, function, dtype):
    """One function with its default options. A graph needs a capacity for its lists."""
    graph, inputs = fv.Graph(), {}

    def declared(value):
        if isinstance(value, operator_table.Data):
            port = f"x{len(inputs)}"
            values = np.abs(normal(len(inputs), *value))
            inputs[port] = (values if dtype == "float32" else 60 * values).astype(dtype)
            return graph.input(port, value, dtype)
        return [declared(item) for item in value] if isinstance(value, list) else value

    given = {key: declared(item) for key, item in operator_table.arguments(name, function).items()}
    listing = ("corners", "peaks", "locate", "hog_detect")
    results = function(**given, **({"capacity": 9} if name.endswith(listing) else {}))
    results = results if isinstance(results, tuple) else (results,)
    # The rows past a list's count are not specified.
    for index, value in enumerate(results[name.endswith(listing) :]):
        graph.output(f"y{index}", value)
    return fv.Model(graph), inputs


def models():
    for name, function in operator_table.functions().items():
        for dtype in ("float32", "uint8", "int32"):
            try:
                if "hog" not in name or name.endswith("blocks"):
                    yield name, *graph_of(name, function, dtype)
                break
            except (fv.Error, AttributeError, TypeError):
                continue

    given = {"x": PICTURE}
    device = fv.Device("cpu", threads=1)
    yield "bytes", fv.Model((MODELS / "net.onnx").read_bytes(), device), given
    yield "file", fv.Model(MODELS / "net.onnx", "reference"), given
    yield "external data", fv.Model(MODELS / "external.onnx"), given

    graph = fv.Graph()
    outputs = graph.add_model(MODELS / "net.onnx", [graph.input("x", PICTURE.shape)])
    graph.output("y", fv.softmax(fv.add(outputs["logits"], 1), axis=1))
    graph.output("rows", outputs["rows"])
    yield "added model", fv.Model(graph), given

    graph = fv.Graph()
    pixels = graph.input("x", (2, 9), "uint8", free_axes=[0])
    graph.output("y", fv.add(fv.reduce(pixels, "sum", 0), pixels))
    graph.output("z", fv.cumulative_sum(pixels, 1))
    yield "sums of bytes", fv.Model(graph), {"x": np.arange(27, dtype=np.uint8).reshape(3, 9)}

    graph, quantization = fv.Graph(), fv.Quantization(0.1, 7)
    x = graph.input("x", (1, 3, 6, 6), "uint8", quantization=quantization)
    taps = fv.cast(normal(1, 4, 3, 3, 3), "int8", fv.Quantization.per_channel(0, [0.03] * 4))
    options = {"padding": 1, "activation": "relu", "output_quantization": quantization}
    graph.output("y", fv.convolution(x, taps, **options))
    yield (
        "quantized",
        fv.Model(graph),
        {"x": np.arange(108, dtype=np.uint8).reshape(1, 3, 6, 6) % 15},
    )


for folder in (FOLDER, MODELS):
    onnx.save(network(), folder / "net.onnx")
    (folder / "external.data").unlink(missing_ok=True)
    small = onnx_model(
        [node("Mul", ["x", "w"], ["y"])], {"x": PICTURE}, constants={"w": normal(4, 32)}
    )
    options = {"location": "external.data", "size_threshold": 0}
    onnx.save(small, folder / "external.onnx", save_as_external_data=True, **options)
record_commands()
cases = {name: (pickle.dumps(model), given, model.run(given)) for name, model, given in models()}
(FOLDER / "models.pickle.gz").write_bytes(gzip.compress(pickle.dumps(cases), mtime=0))
