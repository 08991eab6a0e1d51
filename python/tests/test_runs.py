"""What a run can be asked for: some outputs, the caller's arrays, and a stream's state."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import foveal as fv
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper
from onnx.helper import make_node as node
from random_models import random_model
from support import assert_close, normal, onnx_model
from tflite_files import one_operator, packed, result

X = normal(1, 2, 3, 4)


@pytest.fixture(scope="module")
def decoder_file():
    def ports(**shapes):
        return [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()]

    nodes = [
        node("Concat", ["past", "x"], ["present"], axis=1),
        node("ReduceMax", ["present"], ["best"], axes=[1], keepdims=0),
        node("Neg", ["x"], ["negated"]),
    ]
    graph = helper.make_graph(
        nodes,
        "decoder",
        ports(x=["batch", "new", 4], past=["batch", "old", 4]),
        ports(best=["batch", 4], present=["batch", "old + new", 4], negated=None),
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    helper.set_model_props(model, {"names": "{0: 'café'}", "stride": "32"})
    return model.SerializeToString()


@pytest.fixture
def decoder(decoder_file, model_device):
    return fv.Model(decoder_file, model_device)


def test_metadata_and_axis_names(decoder_file):
    model = pickle.loads(pickle.dumps(fv.Model(decoder_file)))
    assert model.metadata == {"names": "{0: 'café'}", "stride": "32"}
    assert model.inputs[0].axis_names == ("batch", "new", None)
    assert [port.axis_names for port in model.outputs[1:]] == [("batch", "old + new", None), None]


def test_the_metadata_of_a_tflite_file_is_its_text():
    model = schema.ModelT.InitFromPackedBuf(one_operator("RELU", [X], [result()])[0])
    model.metadata = []
    for name, content in [("min_runtime_version", b"1.5.0\0\0\0"), ("tables", b"\x0c\0\0\0M001")]:
        model.metadata.append(schema.MetadataT(name, len(model.buffers)))
        model.buffers.append(schema.BufferT(np.frombuffer(content, np.uint8)))
    assert fv.Model(packed(model)).metadata == {"min_runtime_version": "1.5.0"}


def test_any_output_alone_or_into_an_array_is_the_same(model_device):
    for seed in range(150 if model_device.name == "cpu" else 15):
        content, feeds = random_model(seed, "float")
        model = fv.Model(content, model_device)
        for feed in feeds[:2]:
            everything = model.run(feed)
            # So that the arena holds nothing that a skipped layer would have made.
            for name, expected in everything.items():
                model.run(feed | {"a": feed["a"] + 1})
                (alone,) = model.run(feed, outputs=[name]).values()
                assert_array_equal(alone, expected)
            arrays = {name: np.full_like(values, np.nan) for name, values in everything.items()}
            model.run(feed, out=arrays)
            np.testing.assert_equal(arrays, everything)


def test_a_large_batch_leaves_out_what_is_not_chosen():
    graph, batch = fv.Graph(), normal(1, 6, 8, 150, 150)
    x = graph.input("x", batch.shape)
    for seed, name in enumerate("ab"):
        maps = fv.convolution(x, normal(seed, 32, 8, 3, 3))
        graph.output(name, fv.reduce(fv.pooling(maps, "max", 8), "mean", (2, 3)))
    model = fv.Model(graph)
    expected = model.run({"x": batch})
    for name in "ba":
        model.run({"x": -batch})
        assert_array_equal(model.run({"x": batch}, [name])[name], expected[name])


def test_a_run_ends_once_the_chosen_outputs_are_there():
    nodes = [
        node("Neg", ["x"], ["early"]),
        node("Neg", ["one"], ["constant"]),
        node("NonZero", ["x"], ["places"]),
        node("Gather", ["one", "places"], ["out of range"]),
    ]
    outputs = ["out of range", "early", "constant"]
    model = fv.Model(onnx_model(nodes, {"x": X}, outputs, {"one": X[0, 0, :1]}).SerializeToString())
    results = model.run({"x": X}, ["constant", "early"])
    np.testing.assert_equal(list(results.values()), [-X[0, 0, :1], -X])
    with pytest.raises(fv.Error, match="out of range"):
        model.run({"x": X})


@pytest.mark.parametrize("form", ["dense", "strided", "swapped", "the input"])
def test_out_is_filled_and_returned(decoder, form):
    x = X.copy()
    target = {
        "dense": np.zeros_like(X),
        "strided": np.zeros_like(X.T, order="C").T,
        "swapped": np.zeros(X.shape, ">f4"),
        "the input": x,
    }[form]
    results = decoder.run({"x": x, "past": X - 1}, out={"negated": target})
    assert list(results) == ["best", "present", "negated"]
    assert results["negated"] is target
    assert_array_equal(target, -X)
    assert_array_equal(results["best"], X.max(1))


def test_out_may_be_on_the_device(decoder_file, opencl):
    target = fv.tensor(0 * X, device=opencl)
    fv.Model(decoder_file, opencl).run({"x": X, "past": X}, out={"negated": target})
    assert_array_equal(target.numpy(), -X)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"outputs": ["bets"]}, 'no output "bets"; it gives "best"'),
        ({"outputs": "best"}, "a list of one or more names"),
        ({"outputs": ["best", "best"]}, "named twice"),
        ({"outputs": ["best"], "out": {"negated": 0 * X}}, "not among the chosen"),
        ({"out": {"best": 0 * X}}, r"expected f32\[2, 4\], got f32\[2, 3, 4\]"),
        ({"out": {"negated": np.zeros(X.shape)}}, "got f64"),
        ({"out": {"negated": np.broadcast_to(X, X.shape)}}, "writable"),
        ({"out": X}, "a dict of arrays"),
    ],
)
def test_errors_name_the_cause(decoder_file, options, words):
    with pytest.raises(fv.Error, match=words):
        fv.Model(decoder_file).run({"x": X, "past": X}, **options)


def test_a_cache_begins_empty_and_grows(decoder):
    state = decoder.new_state(feedback={"present": "past"})
    for _ in range(2):
        for step in range(3):
            results = decoder.run({"x": X[:, step : step + 1]}, ["best"], state=state)
            assert_array_equal(results["best"], X[:, : step + 1].max(1))
        state.reset()


def test_a_state_keeps_nothing_that_the_caller_can_change(decoder):
    state, target = decoder.new_state({"present": "past"}), np.zeros((2, 6, 4), np.float32)
    decoder.run({"x": X, "past": X + 1}, out={"present": target}, state=state)
    target[:] = 0
    present = decoder.run({"x": X}, state=state)["present"]
    assert_array_equal(present, np.concatenate([X + 1, X, X], 1))
    assert decoder.device.name != "cpu" or not present.flags.writeable


def test_threads_share_a_model_with_a_state_each(decoder):
    def stream(seed):
        state, values = decoder.new_state({"present": "past"}), normal(seed, 1, 12, 4)
        for step in range(12):
            present = decoder.run({"x": values[:, step : step + 1]}, state=state)["present"]
        assert_array_equal(present, values)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(stream, range(4)))


def test_a_state_without_feedback_changes_nothing(decoder):
    inputs = {"x": X, "past": X}
    np.testing.assert_equal(decoder.run(inputs, state=decoder.new_state()), decoder.run(inputs))


def test_a_state_does_not_guess_a_size():
    graph = fv.Graph()
    graph.output("next", fv.relu(graph.input("last", [2], free_axes=[0])))
    model = fv.Model(graph)
    with pytest.raises(fv.Error, match='the first run of a state must give "last"'):
        model.run({}, state=model.new_state({"next": "last"}))
    with pytest.raises(fv.Error, match='no output "last"'):
        model.new_state({"last": "next"})


def test_a_recurrent_model_streams(data):
    model = fv.Model(next((data / "silero_vad").glob("*.onnx")))
    state, memory = model.new_state({"stateN": "state"}), np.zeros((2, 1, 128), np.float32)
    for step in range(4):
        inputs = {"input": normal(step, 1, 576), "sr": 16000}
        streamed = model.run(inputs, state=state)["output"]
        speech, memory = model.run(inputs | {"state": memory}).values()
        assert_close(streamed, speech)


def test_the_memory_of_one_large_run_is_given_back():
    def resident_megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) / 256

    graph = fv.Graph()
    maps = fv.convolution(graph.input("x", (1, 1, 8, 8), free_axes=[2, 3]), normal(1, 32, 1, 1, 1))
    graph.output("y", fv.reduce(fv.softmax(maps, 1), "max", 1))
    model = fv.Model(graph)
    model.run({"x": np.ones((1, 1, 1024, 1024), np.float32)})
    held = resident_megabytes()
    for _ in range(4):
        model.run({"x": np.ones((1, 1, 8, 8), np.float32)})
    assert resident_megabytes() < held - 100
