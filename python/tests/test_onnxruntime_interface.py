"""`foveal.onnxruntime`, held against ONNX Runtime: most tests make the same calls on both."""

import json
import pickle
import queue
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import foveal as fv
import foveal.onnxruntime as ours
import numpy as np
import onnx
import onnxruntime as theirs
import pytest
from onnx import TensorProto, helper, numpy_helper
from support import assert_close, normal, one_node, onnx_model

both = pytest.mark.parametrize("ort", [ours, theirs], ids=["foveal", "onnxruntime"])

X, WEIGHTS = normal(1, 2, 3, 4), normal(2, 4, 4)
FEED = {"x": X, "index": np.array(1)}
EXPECTED = {"product": X @ WEIGHTS, "same": X, "row": X[1]}


def make_model(ir_version=9):
    """Its weights are also an input, so that a run may override them."""
    value = helper.make_tensor_value_info
    free = ["batch", None, 4]
    graph = helper.make_graph(
        [
            helper.make_node("MatMul", ["x", "weights"], ["product"]),
            helper.make_node("Identity", ["x"], ["same"]),
            helper.make_node("Gather", ["x", "index"], ["row"]),
        ],
        "gráph",
        [value("x", 1, free), value("weights", 1, [4, 4]), value("index", TensorProto.INT64, [])],
        [value("product", 1, free), value("same", 1, free), value("row", 1, [None, 4])],
        [numpy_helper.from_array(WEIGHTS, "weights")],
        doc_string="of the graph",
    )
    model = helper.make_model(
        graph,
        ir_version=ir_version,
        opset_imports=[helper.make_opsetid("", 17)],
        producer_name="producer",
        domain="org.example",
        model_version=300,
        doc_string="of the model",
    )
    helper.set_model_props(model, {"character": "a\nb\n字", "stride": "32"})
    return model


MODEL = make_model().SerializeToString()


def errors(ort):
    return ort.capi.onnxruntime_pybind11_state


def described(session):
    lists = session.get_inputs(), session.get_outputs(), session.get_overridable_initializers()
    meta = session.get_modelmeta()
    return (
        [[(port.name, port.type, port.shape) for port in ports] for ports in lists],
        {name: getattr(meta, name) for name in dir(theirs.ModelMetadata) if name[0] != "_"},
        session.get_providers(),
        session.get_provider_options(),
    )


def check(results, names=EXPECTED):
    assert type(results) is list
    for result, name in zip(results, names, strict=True):
        assert result.flags.c_contiguous and result.flags.writeable
        assert_close(result, EXPECTED[name])


def with_external_data(folder):
    onnx.save(make_model(), folder / "net.onnx", save_as_external_data=True, size_threshold=0)
    return folder / "net.onnx"


@pytest.mark.parametrize("ir_version", [3, 9])
def test_descriptions(ir_version):
    content = make_model(ir_version).SerializeToString()
    assert described(ours.InferenceSession(content)) == described(theirs.InferenceSession(content))


@pytest.mark.parametrize(
    "file", ["mnist/mnist-8.onnx", "super_resolution/super-resolution-10.onnx"]
)
def test_descriptions_of_published_models(data, file):
    assert described(ours.InferenceSession(data / file)) == described(
        theirs.InferenceSession(data / file)
    )


@pytest.mark.parametrize(
    "dtype", ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]
)
def test_element_types(dtype):
    x = np.ones((2, 3), dtype)
    found = []
    for ort in ours, theirs:
        # The output's type and shape are not declared.
        session = ort.InferenceSession(one_node("Identity", {"x": x}))
        value, (output,) = ort.OrtValue.ortvalue_from_numpy(x), session.get_outputs()
        found.append(
            [
                (session.get_inputs()[0].type, output.type, len(output.shape)),
                (value.data_type(), value.element_type(), value.tensor_size_in_bytes()),
                session.run(None, {"x": x})[0].dtype,
            ]
        )
    assert found[0] == found[1]


@pytest.mark.parametrize("kind", ["SessionOptions", "RunOptions"])
def test_options_have_the_same_defaults(kind):
    actual, expected = getattr(ours, kind)(), getattr(theirs, kind)()
    names = [name for name in dir(actual) if name[0] != "_" and not callable(getattr(actual, name))]
    assert len(names) >= 5
    for name in names:
        value = getattr(expected, name)
        assert getattr(actual, name) == getattr(value, "value", value), name
    with pytest.raises(AttributeError):
        actual.intra_op_threads = 1


@pytest.mark.parametrize("kind", ["GraphOptimizationLevel", "ExecutionMode", "ExecutionOrder"])
def test_enums(kind):
    for member in getattr(ours, kind):
        assert member.value == getattr(getattr(theirs, kind), member.name).value


@both
def test_outputs_come_in_the_asked_order(ort):
    session = ort.InferenceSession(MODEL)
    check(session.run(None, FEED))
    check(session.run([], input_feed=FEED))
    for names in ["row", "product"], ("same",), ["row", "same", "row"]:
        check(session.run(names, FEED), names)


@both
def test_forms_of_inputs(ort):
    session = ort.InferenceSession(MODEL)
    value = ort.OrtValue.ortvalue_from_numpy(X)
    for x in X.tolist(), list(X.astype(np.float64)), np.asfortranarray(X), value:
        check(session.run(None, FEED | {"x": x}))
    check(session.run(["product"], FEED | {"index": np.array([1])}), ["product"])


@both
def test_paths_and_external_data(ort, tmp_path):
    path = with_external_data(tmp_path)
    for source in path, str(path):
        session = ort.InferenceSession(source)
        check(session.run(None, FEED))
        assert session._model_path == str(path)


@both
def test_a_run_overrides_an_initializer(ort):
    session = ort.InferenceSession(MODEL)
    for weights in normal(3, 4, 4), normal(4, 4, 4):
        assert_close(session.run(None, FEED | {"weights": weights})[0], X @ weights)
    check(session.run(None, FEED))


@both
def test_results_outlive_later_runs_and_their_inputs(ort):
    session = ort.InferenceSession(MODEL)
    x = X.copy()
    results = session.run(None, FEED | {"x": x})
    x[...] = 0
    session.run(None, FEED | {"x": x})
    del session
    check(results)


def test_threads_share_a_session():
    session = ours.InferenceSession(MODEL)
    feeds = [
        FEED | {"x": normal(seed, 2 + seed % 5, 3, 4)} | ({"weights": -WEIGHTS} if seed % 2 else {})
        for seed in range(200)
    ]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda feed: session.run(["product"], feed)[0], feeds))
    for feed, result in zip(feeds, results, strict=True):
        assert_close(result, feed["x"] @ feed.get("weights", WEIGHTS))


@both
@pytest.mark.parametrize(
    ("names", "change"),
    [
        (["nothing"], {}),
        (None, {"nothing": X}),
        (None, {"x": X.astype(np.float64)}),
        (None, {"x": X[0]}),
        (None, {"x": X[..., :2]}),
        (None, {"index": np.array(5)}),
    ],
)
def test_runs_that_do_not_fit(ort, names, change):
    session = ort.InferenceSession(MODEL)
    with pytest.raises(errors(ort).InvalidArgument):
        session.run(names, FEED | change)
    check(session.run(None, FEED))


@both
def test_wrong_calls(ort, tmp_path):
    session = ort.InferenceSession(MODEL)
    with pytest.raises(ValueError, match=r"Required inputs \(\['index'\]\) are missing"):
        session.run(["product"], {"x": X})
    with pytest.raises(TypeError):
        session.run("product", FEED)
    with pytest.raises(TypeError):
        ort.InferenceSession(7)
    with pytest.raises(errors(ort).NoSuchFile):
        ort.InferenceSession(tmp_path / "absent.onnx")
    for content in b"junk", MODEL[:60]:
        (tmp_path / "damaged.onnx").write_bytes(content)
        for source in content, tmp_path / "damaged.onnx":
            with pytest.raises(errors(ort).InvalidProtobuf):
                ort.InferenceSession(source)


def test_what_is_lacking_is_an_error(tmp_path):
    options, lacking = ours.SessionOptions(), errors(ours).NotImplemented
    with pytest.raises(lacking, match="custom operators"):
        options.register_custom_ops_library("operators.so")
    with pytest.raises(lacking, match="add_initializer"):
        options.add_initializer("weights", ours.OrtValue.ortvalue_from_numpy(WEIGHTS))
    with pytest.raises(lacking, match="LoRA"):
        ours.RunOptions().add_active_adapter(None)
    with pytest.raises(lacking, match="sequences"):
        ours.InferenceSession(one_node("SequenceConstruct", {"x": X}))
    with pytest.raises(lacking, match="external data"):
        ours.InferenceSession(with_external_data(tmp_path)).run(None, FEED | {"weights": WEIGHTS})
    dangling = onnx_model([helper.make_node("Relu", ["nowhere"], ["y"])], {"x": X})
    with pytest.raises(errors(ours).InvalidGraph, match="nowhere"):
        ours.InferenceSession(dangling.SerializeToString())


@both
def test_options_that_leave_the_results_alone(ort, tmp_path):
    options = ort.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.execution_mode = ort.ExecutionMode.ORT_PARALLEL
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    options.add_session_config_entry("foveal.precision", "strict")
    options.add_free_dimension_override_by_name("batch", 2)
    providers = [("CPUExecutionProvider", {"arena_extend_strategy": "kSameAsRequested"})]
    session = ort.InferenceSession(MODEL, sess_options=options, providers=providers)
    run_options = ort.RunOptions()
    run_options.add_run_config_entry("memory.enable_memory_arena_shrinkage", "")
    check(session.run(None, FEED, run_options))

    assert session.get_inputs()[0].shape == [2, None, 4]
    assert session.get_session_options().get_session_config_entry("foveal.precision") == "strict"
    events = json.loads(Path(session.end_profiling()).read_text())
    assert [event["name"] for event in events].count("model_run") == 1
    check(ort.InferenceSession(tmp_path / "optimised.onnx").run(None, FEED))


def test_options_choose_the_device():
    options = ours.SessionOptions()
    assert ours.InferenceSession(MODEL, options)._foveal.device.threads == fv.Device().threads
    options.intra_op_num_threads = 3
    options.add_session_config_entry("foveal.precision", "fast")
    device = ours.InferenceSession(MODEL, options)._foveal.device
    assert (device.threads, device.precision) == (3, "fast")
    options.add_session_config_entry("foveal.device", "abacus")
    with pytest.raises(errors(ours).InvalidArgument, match="abacus"):
        ours.InferenceSession(MODEL, options)


@both
def test_a_missing_provider_is_a_warning(ort):
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = ort.InferenceSession(
            MODEL, providers=[("CUDAExecutionProvider", {"device_id": 0}), "CPUExecutionProvider"]
        )
    session.set_providers(["CPUExecutionProvider"], [{}])
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert "CPUExecutionProvider" in ort.get_available_providers()
    assert ort.get_device() == "CPU"


@both
def test_terminate_holds_until_it_is_cleared(ort):
    session, options = ort.InferenceSession(MODEL), ort.RunOptions()
    options.terminate = True
    with pytest.raises(errors(ort).Fail):
        session.run(None, FEED, options)
    options.terminate = False
    check(session.run(None, FEED, options))


def test_terminate_ends_a_run_under_way():
    """Left alone, the loop would pass the limit on trips and raise another error."""
    x = np.eye(256, dtype=np.float32)
    value = helper.make_tensor_value_info
    body = helper.make_graph(
        [helper.make_node("MatMul", ["now", "x"], ["next"])],
        "body",
        [value("trip", 7, []), value("goes_on", 9, []), value("now", 1, x.shape)],
        [value("goes_on", 9, []), value("next", 1, x.shape)],
    )
    loop = helper.make_node("Loop", ["", "true", "x"], ["y"], body=body)
    model = onnx_model([loop], {"x": x}, constants={"true": True})
    session, options = ours.InferenceSession(model.SerializeToString()), ours.RunOptions()
    threading.Timer(0.05, setattr, [options, "terminate", True]).start()
    with pytest.raises(errors(ours).Fail, match="cancelled"):
        session.run(None, {"x": x}, options)


def test_run_async():
    session, answers = ours.InferenceSession(MODEL), queue.Queue()
    session.run_async(None, FEED, lambda *answer: answers.put(answer), "mine")
    results, user_data, error = answers.get()
    check(results)
    assert (user_data, error) == ("mine", "")
    session.run_async(["nothing"], FEED, lambda *answer: answers.put(answer), None)
    assert "nothing" in answers.get()[2]


def test_a_seed_repeats_a_series_of_draws(monkeypatch):
    monkeypatch.setattr(ours._environment.settings, "seed", None)
    ours.set_seed(5)
    sessions = [ours.InferenceSession(one_node("RandomNormalLike", {"x": X})) for _ in range(2)]
    first, second = ([each.run(None, {"x": X})[0].tolist() for _ in range(2)] for each in sessions)
    assert first == second
    assert first[0] != first[1]


@both
def test_ort_values(ort):
    x = np.zeros_like(X)
    value = ort.OrtValue.ortvalue_from_numpy(x, "cpu", 0)
    assert (value.shape(), value.device_name(), value.data_ptr()) == (
        [2, 3, 4],
        "cpu",
        x.ctypes.data,
    )
    assert value.is_tensor() and value.has_value() and not value.is_sparse_tensor()
    value.update_inplace(X)
    np.testing.assert_array_equal(x, X)
    assert ort.OrtValue.from_dlpack(x).data_ptr() == x.ctypes.data
    feed = {"x": value, "index": ort.OrtValue.ortvalue_from_numpy(FEED["index"])}
    check([each.numpy() for each in ort.InferenceSession(MODEL).run_with_ort_values(None, feed)])
    with pytest.raises(RuntimeError):
        value.update_inplace(X[0])
    with pytest.raises(RuntimeError):
        ort.OrtValue.ortvalue_from_numpy(x, "cuda", 0)


@both
def test_io_binding(ort):
    session = ort.InferenceSession(MODEL)
    binding = session.io_binding()
    x, product = np.zeros_like(X), np.empty_like(X)
    same = ort.OrtValue.ortvalue_from_shape_and_type(X.shape, np.float32)
    binding.bind_input("x", "cpu", 0, np.float32, x.shape, x.ctypes.data)
    binding.bind_cpu_input("index", FEED["index"])
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)
    binding.bind_output("row")
    binding.bind_output("product", "cpu", 0, TensorProto.FLOAT, X.shape, product.ctypes.data)
    binding.bind_ortvalue_output("same", same)
    for values in -X, X:
        x[...] = values
        binding.synchronize_inputs()
        session.run_with_iobinding(binding)
    check([product, same.numpy()], ["product", "same"])
    check(binding.copy_outputs_to_cpu(), ["row", "product", "same"])
    assert binding.get_outputs()[1].data_ptr() == product.ctypes.data

    binding.bind_ortvalue_input("x", binding.get_outputs()[2])
    binding.clear_binding_outputs()
    binding.bind_output("product")
    session.run_with_iobinding(binding)
    check(binding.copy_outputs_to_cpu(), ["product"])

    binding.bind_ortvalue_output("row", same)
    with pytest.raises(RuntimeError):
        session.run_with_iobinding(binding)
    with pytest.raises(RuntimeError):
        binding.bind_cpu_input("nothing", x)


class Rebuilt(ours.InferenceSession):
    """As InsightFace makes its sessions fit for pickling."""

    def __getstate__(self):
        return self._model_bytes, self._providers

    def __setstate__(self, state):
        self.__init__(state[0], providers=state[1])


def test_a_subclass():
    check(pickle.loads(pickle.dumps(Rebuilt(MODEL))).run(None, FEED))


SWITCHED = """
import sys, foveal.onnxruntime
sys.modules["onnxruntime"] = foveal.onnxruntime

import importlib.util, onnxruntime.capi._pybind_state
from onnxruntime import InferenceSession, __version__
from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession as Inner
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidProtobuf

assert InferenceSession is Inner is foveal.onnxruntime.InferenceSession
assert importlib.util.find_spec("onnxruntime") and importlib.util.find_spec("onnxruntime.quantization")
assert onnxruntime.capi._pybind_state.InvalidProtobuf is InvalidProtobuf
try:
    InferenceSession(b"junk")
except InvalidProtobuf:
    print(*__version__.split(".")[:1], "libonnxruntime" in open("/proc/self/maps").read())
"""


def test_one_line_switches_a_client():
    assert subprocess.check_output([sys.executable, "-c", SWITCHED], text=True) == "1 False\n"
