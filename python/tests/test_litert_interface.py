"""`foveal.litert`, held against LiteRT: most tests make the same calls on both."""

import subprocess
import sys

import foveal as fv
import foveal.litert as ours
import numpy as np
import pytest
from ai_edge_litert import interpreter as theirs
from foveal.compare.runtimes import stream_of
from support import assert_close, normal
from tflite_files import File, Slot, Subgraph, constant, one_operator, result, variable

both = pytest.mark.parametrize("litert", [ours, theirs], ids=["foveal", "litert"])

X, WEIGHTS = normal(1, 1, 4), normal(2, 3, 4)


def dense(free_batch=False):
    """The tensors are 0, the input; 1, the weights; 2, their product; and 3, the output."""
    graph = Subgraph(File())
    inputs = [graph.input(X), constant(WEIGHTS), None]
    product = graph.add("FULLY_CONNECTED", inputs, [X @ WEIGHTS.T], "FullyConnected")
    graph.returns(graph.add("TANH", [product], [X @ WEIGHTS.T]))
    graph.sign("serving_default")
    if free_batch:
        graph.table.tensors[0].shapeSignature = [-1, 4]
    return graph.file.content()


def ready(litert, content, **options):
    interpreter = litert.Interpreter(model_content=content, **options)
    interpreter.allocate_tensors()
    return interpreter


def invoke(interpreter, *arrays):
    for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(details["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]


def plain(item):
    """So that == also tells types apart."""
    if isinstance(item, dict):
        return [(key, plain(value)) for key, value in item.items()]
    if isinstance(item, list | tuple):
        return type(item), [plain(value) for value in item]
    return (item.dtype, item.tolist()) if isinstance(item, np.ndarray) else (type(item), item)


def described(interpreter):
    signatures = interpreter.get_signature_list()
    runners = [interpreter.get_signature_runner(key) for key in signatures]
    return plain(
        [
            signatures,
            interpreter.num_subgraphs(),
            [
                (each.get_input_details(), each.get_output_details())
                for each in [interpreter, *runners]
            ],
        ]
    )


@pytest.mark.parametrize(
    "file",
    [
        "mlperf_tiny/pretrainedResnet.tflite",
        "mlperf_tiny/kws_ref_model.tflite",
        "coral/mobilenet_v1_0.25_128_quant.tflite",
        "micro_wake_word/okay_nabu.tflite",
        "tflite_micro/trained_lstm.tflite",
    ],
)
def test_published_models(data, file):
    """The results are `Model`'s own, whose rounding the TFLite tests hold against LiteRT's."""
    stream = stream_of(fv.Model(data / file))
    actual, expected = ours.Interpreter(data / file), theirs.Interpreter(str(data / file))
    assert described(actual) == described(expected)
    # LiteRT lists its kernels' own tensors after the file's.
    declared = actual.get_tensor_details()
    assert plain(declared) == plain(expected.get_tensor_details()[: len(declared)])
    for interpreter in actual, expected:
        interpreter.allocate_tensors()
    (details,) = actual.get_input_details()
    for seed in range(3):
        x = np.random.default_rng(seed).uniform(0, 100, details["shape"]).astype(details["dtype"])
        (found,), (wanted,) = invoke(actual, x), invoke(expected, x)
        assert (found.dtype, found.shape, found.argmax()) == (
            wanted.dtype,
            wanted.shape,
            wanted.argmax(),
        )
        np.testing.assert_array_equal(found, stream({details["name"]: x})[0])
    assert described(actual) == described(expected)


@both
def test_tensors_are_copied_and_views_are_not(litert):
    interpreter = ready(litert, dense(), num_threads=2)
    x = X.copy()
    interpreter.set_tensor(0, x)
    x[...] = 0
    interpreter.invoke()
    first, output = interpreter.get_tensor(3), interpreter.tensor(3)
    interpreter.tensor(0)()[0] = -X[0]
    interpreter.invoke()
    assert_close(first, np.tanh(X @ WEIGHTS.T))
    assert_close(output(), -first)
    np.testing.assert_array_equal(interpreter.get_tensor(0), -X)
    np.testing.assert_array_equal(interpreter.get_tensor(1), WEIGHTS)


@pytest.mark.parametrize("free_batch", [False, True])
def test_resizing(free_batch):
    pair = [ready(litert, dense(free_batch)) for litert in (ours, theirs)]
    for shape in (5, 4), (2, 4), (3, 2, 4), (1, 4):
        x = normal(3, *shape)
        for interpreter in pair:
            interpreter.resize_tensor_input(0, shape, strict=free_batch and shape == (5, 4))
            with pytest.raises(RuntimeError):
                interpreter.invoke()
            interpreter.allocate_tensors()
        assert described(pair[0]) == described(pair[1])
        for interpreter in pair:
            assert_close(invoke(interpreter, x)[0], np.tanh(x.reshape(-1, 4) @ WEIGHTS.T))


def test_a_published_model_takes_another_picture_size(data):
    x = normal(1, 2, 32, 32, 3)
    path = str(data / "mlperf_tiny/pretrainedResnet.tflite")
    found = []
    for litert in ours, theirs:
        interpreter = litert.Interpreter(path)
        for side in 32, 36:
            interpreter.resize_tensor_input(0, [2, side, side, 3])
            interpreter.allocate_tensors()
            found += invoke(interpreter, np.resize(x, (2, side, side, 3)))
    assert_close(np.array(found[:2]), np.array(found[2:]))


@both
def test_outputs_without_a_declared_shape(litert):
    content, _ = one_operator("ADD", [X, normal(1, 5, 1)], [result()], "Add")
    assert ready(litert, content).get_output_details()[0]["shape"].tolist() == [5, 4]


@both
def test_complex_numbers(litert):
    x = (X + 1j * X[:, ::-1]).astype(np.complex64)
    content, _ = one_operator("COMPLEX_ABS", [x], [result()])
    assert_close(invoke(ready(litert, content), x)[0], np.abs(x))
    content, _ = one_operator("RFFT2D", [WEIGHTS[:2], constant([2, 4])], [result(np.complex64)])
    assert_close(invoke(ready(litert, content), WEIGHTS[:2])[0], np.fft.rfft2(WEIGHTS[:2]))


@both
@pytest.mark.filterwarnings("ignore:.*debugging")
def test_intermediate_tensors(litert):
    interpreter = ready(litert, dense(), experimental_preserve_all_tensors=True)
    assert_close(invoke(interpreter, X)[0], np.tanh(X @ WEIGHTS.T))
    assert_close(interpreter.get_tensor(2), X @ WEIGHTS.T)


@both
def test_variables_last_until_they_are_reset(litert):
    inputs = [Slot(X), constant(WEIGHTS), constant(normal(3, 3, 3)), constant(normal(4, 3))]
    content, _ = one_operator(
        "RNN", [*inputs, variable((1, 3))], [result()], "RNN", fusedActivationFunction=4
    )
    interpreter = ready(litert, content)
    (first,), (second,) = invoke(interpreter, X), invoke(interpreter, X)
    assert np.abs(first - second).max() > 0.01
    interpreter.reset_all_variables()
    np.testing.assert_array_equal(invoke(interpreter, X)[0], first)
    interpreter.allocate_tensors()
    np.testing.assert_array_equal(invoke(interpreter, X)[0], second)


def accumulator(signs_the_first=True):
    """ "store" sets a variable, and "serving_default", which is not the first subgraph, adds it."""
    file = File()
    store, add = Subgraph(file), Subgraph(file)
    x = store.input(X)
    store.add("ASSIGN_VARIABLE", [store.handle("total"), x], [], "AssignVariable")
    store.returns(store.add("NEG", [x], [X]))
    total = add.add("READ_VARIABLE", [add.handle("total")], [X], "ReadVariable")
    add.returns(add.add("ADD", [add.input(X), total], [X], "Add"), total)
    add.sign("serving_default")
    if signs_the_first:
        store.sign("store")
    return file.content()


@both
def test_signatures_share_variables_and_take_any_shape(litert):
    interpreter = litert.Interpreter(model_content=accumulator())
    store, add = map(interpreter.get_signature_runner, ["store", "serving_default"])
    negated = store(x0=X)
    results = add(x0=2 * X)
    assert list(results) == ["y0", "y1"]
    store(x0=5 * X)
    assert_close(add(x0=X)["y0"], 6 * X)
    assert_close(np.array([negated["y0"], *results.values()]), np.array([-X, 3 * X, X]))
    for call in (lambda: add(), lambda: add(x=X), interpreter.get_signature_runner):
        with pytest.raises(ValueError):
            call()

    runner = litert.Interpreter(model_content=dense()).get_signature_runner()
    for x in WEIGHTS, X:
        assert_close(runner(x0=x)["y0"], np.tanh(x @ WEIGHTS.T))


@pytest.mark.parametrize("signs_the_first", [False, True])
def test_invoke_runs_the_first_subgraph(signs_the_first):
    pair = [ready(litert, accumulator(signs_the_first)) for litert in (ours, theirs)]
    assert described(pair[0]) == described(pair[1])
    for interpreter in pair:
        assert_close(invoke(interpreter, X)[0], -X)
        if signs_the_first:
            assert_close(interpreter.get_signature_runner("serving_default")(x0=X)["y0"], 2 * X)


@both
def test_wrong_calls(litert, tmp_path):
    content = dense()
    for arguments in [
        {},
        {"model_path": str(tmp_path / "absent.tflite")},
        {"model_path": "both.tflite", "model_content": content},
        {"model_content": b"no model at all"},
        {"model_content": content, "num_threads": 0},
    ]:
        with pytest.raises(ValueError):
            litert.Interpreter(**arguments)
    interpreter = litert.Interpreter(model_content=content)
    with pytest.raises(ValueError, match="allocate_tensors"):
        interpreter.set_tensor(0, X)
    with pytest.raises(RuntimeError, match="not ready"):
        interpreter.invoke()
    interpreter.allocate_tensors()
    for index, values in (0, X.astype(np.float64)), (0, X[0]), (0, WEIGHTS), (99, X):
        with pytest.raises(ValueError):
            interpreter.set_tensor(index, values)
    with pytest.raises(ValueError):
        interpreter.get_tensor(99)
    with pytest.raises(RuntimeError):
        interpreter.resize_tensor_input(0, [2, 4], strict=True)
    with pytest.raises(RuntimeError):
        interpreter.resize_tensor_input(0, [1, 5])
        interpreter.allocate_tensors()
        interpreter.invoke()


def test_what_is_lacking_is_an_error():
    with pytest.raises(ValueError, match="delegate"):
        ours.load_delegate("libedgetpu.so.1")
    with pytest.raises(ValueError, match="CUSTOM Unheard"):
        ours.Interpreter(model_content=one_operator("Unheard", [X], [X])[0])
    with pytest.raises(ValueError, match="model_content"):
        ours.Interpreter(model_content=dense()[:100])
    with pytest.raises(ValueError, match="experimental_preserve_all_tensors"):
        ready(ours, dense()).get_tensor(2)


def test_another_device():
    interpreter = ready(ours, dense(), device=fv.Device("reference"))
    assert_close(invoke(interpreter, X)[0], np.tanh(X @ WEIGHTS.T))
    assert interpreter._model(0).device.name == "reference"


def test_resource_variables_are_reset_too():
    """LiteRT leaves those as they are."""
    interpreter = ready(ours, accumulator())
    invoke(interpreter, X)
    interpreter.reset_all_variables()
    assert not interpreter.get_signature_runner("serving_default")(x0=X)["y1"].any()


SWITCHED = """
import sys, foveal.litert
sys.modules["ai_edge_litert"] = sys.modules["tflite_runtime"] = foveal.litert

import tflite_runtime.interpreter as tflite
from ai_edge_litert.interpreter import Interpreter

print(Interpreter is tflite.Interpreter is foveal.litert.Interpreter)
"""


def test_one_line_switches_a_client():
    assert subprocess.check_output([sys.executable, "-c", SWITCHED], text=True) == "True\n"
