"""Models as Python objects."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import foveal as fv
import numpy as np
import pytest
from support import assert_close, normal, one_node

X, WEIGHTS = normal(1, 1, 8, 64, 64), normal(2, 16, 8, 3, 3)
EXPECTED = fv.convolution(X, WEIGHTS, device="reference")


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "modèle 1.onnx"
    file.write_bytes(one_node("Conv", {"x": X}, {"w": WEIGHTS}))
    return file


def built_graph(weights=WEIGHTS):
    graph = fv.Graph()
    y = fv.convolution(graph.input("x", X.shape, free_axes=[0]), weights)
    graph.output("y", y)
    graph.output("best", fv.reduce(fv.add(y, 1), "arg_max", 1))
    return graph


def test_loads_from_a_path_a_string_or_bytes(path):
    for source in (path, str(path), path.read_bytes()):
        model = fv.Model(source)
        assert model.inputs == [fv.Port("x", "float32", X.shape, None)]
        assert_close(model.run({"x": X[:, :, ::-1].astype(">f4")[:, :, ::-1]})["y"], EXPECTED)


def test_a_graph_keeps_its_own_weights_and_the_order_of_its_outputs():
    weights = WEIGHTS.copy()
    graph = built_graph(weights)
    weights[:] = 0
    outputs = fv.Model(graph).run({"x": np.concatenate([X, X])})
    assert list(outputs) == ["y", "best"]
    assert_close(outputs["y"][1:], EXPECTED)


def test_results_stay_valid_after_the_next_run_and_the_model(path):
    model = fv.Model(path)
    first = model.run({"x": X})["y"]
    model.run({"x": -X})
    del model
    assert_close(first, EXPECTED)


def test_threads_share_a_model(path):
    model = fv.Model(path)
    with ThreadPoolExecutor(4) as pool:
        for scale, outputs in enumerate(
            pool.map(lambda scale: model.run({"x": scale * X}), range(16))
        ):
            assert_close(outputs["y"], scale * EXPECTED)


def test_a_pickle_outlives_the_file(path):
    device = fv.Device("cpu", threads=1)
    models = [
        fv.Model(path, device),
        fv.Model(path.read_bytes(), device),
        fv.Model(built_graph(), device),
    ]
    path.unlink()
    for model in models:
        restored = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(model))))
        assert restored.device.threads == 1
        np.testing.assert_array_equal(restored.run({"x": X})["y"], model.run({"x": X})["y"])


def test_a_pickle_never_holds_another_model(path):
    model = fv.Model(path)
    path.write_bytes(one_node("Relu", {"x": X}))
    assert_close(model.run({"x": X})["y"], EXPECTED)
    with pytest.raises(fv.Error, match="has changed"):
        pickle.dumps(model)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_works_after_a_fork(path):
    model = fv.Model(path, fv.Device("cpu", threads=2))
    model.run({"x": X})
    child = multiprocessing.get_context("fork").Process(
        target=lambda: assert_close(model.run({"x": X})["y"], EXPECTED), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_errors_name_the_cause(path):
    with pytest.raises(fv.Error, match=r"expected f32\[1, 8, 64, 64\], got f64"):
        fv.Model(path).run({"x": X.astype(np.float64)})
    with pytest.raises(fv.Error, match="expected a dict"):
        fv.Model(path).run(X)
    with pytest.raises(fv.Error, match="No such file"):
        fv.Model(path.with_name("absent.onnx"))
    with pytest.raises(fv.Error, match="one of another"):
        fv.add(fv.Graph().input("a", [1]), fv.Graph().input("b", [1]))


def test_results_stay_with_an_input_on_the_device(path, opencl):
    model = fv.Model(path, opencl)
    (kept,), (fetched,) = (model.run({"x": x}).values() for x in (fv.tensor(X, device=opencl), X))
    assert not kept.on_host
    np.testing.assert_array_equal(kept.numpy(), fetched)
