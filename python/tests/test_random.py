"""Random numbers, alone and in models."""

import foveal as fv
import numpy as np
import pytest
from onnx import TensorProto, helper
from support import onnx_model
from tflite_files import constant, one_operator, result

COUNT = 40_000
ZEROS = np.zeros((200, 200), np.float32)


def assert_distributed(values, cumulative):
    """Kolmogorov and Smirnov's test, which one sample in a thousand would fail."""
    ranks = (np.arange(values.size) + 0.5) / values.size
    assert np.abs(cumulative(np.sort(values.ravel())) - ranks).max() < 1.95 / np.sqrt(values.size)


def gaussian(mean=0, deviation=1):
    return lambda x: (1 + fv.erf((x - mean) / deviation / 2**0.5)) / 2


def model_of(op, device="cpu", inputs=("x",), x=ZEROS, **attributes):
    node = helper.make_node(op, inputs, ["y"], **attributes)
    return fv.Model(onnx_model([node], {"x": x}).SerializeToString(), device)


def test_the_generator_is_philox(device):
    """The known answer for a counter and a key of zeros, from the authors' test vectors."""
    words = np.uint32([0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8])
    numbers = fv.random_numbers(np.zeros(1, np.int64), shape=[4], device=device)
    np.testing.assert_array_equal(numbers, (words >> 8) / 2**24)


@pytest.mark.parametrize(
    ("op", "attributes", "cumulative"),
    [
        ("RandomUniform", {"low": -1.0, "high": 3.0}, lambda x: (x + 1) / 4),
        ("RandomNormal", {"mean": 2.0, "scale": 0.5}, gaussian(2, 0.5)),
    ],
)
def test_distributions(model_device, op, attributes, cumulative):
    for model in [
        model_of(op, model_device, [], shape=ZEROS.shape, **attributes),
        model_of(f"{op}Like", model_device, **attributes),
    ]:
        y = model.run({"x": ZEROS}, seed=1)["y"]
        assert (y.shape, y.dtype) == (ZEROS.shape, np.float32)
        assert_distributed(y, cumulative)
    wide = model_of(f"{op}Like", dtype=TensorProto.DOUBLE).run({"x": ZEROS})["y"]
    assert wide.dtype == np.float64


def test_bernoulli(model_device):
    chances = np.tile(np.float32([0, 0.2, 0.7, 1]), (COUNT, 1))
    y = model_of("Bernoulli", model_device, x=chances).run({"x": chances}, seed=1)["y"]
    assert np.unique(y).tolist() == [0, 1]
    np.testing.assert_allclose(y.mean(0), chances[0], rtol=0.03)


def test_multinomial(model_device):
    chances = np.float32([[0.1, 0, 0.6, 0.3], [0, 0.5, 0.5, 0]])
    with np.errstate(divide="ignore"):
        logits = np.log(chances) + 200
    content, inputs = one_operator(
        "MULTINOMIAL", [logits, constant(COUNT)], [result(np.int64)], "Random"
    )
    onnx = model_of("Multinomial", model_device, x=logits, sample_size=COUNT)
    for y, dtype in [
        (onnx.run({"x": logits}, seed=1)["y"], np.int32),
        (fv.Model(content, model_device).run(inputs, seed=2)["t2"], np.int64),
    ]:
        assert y.dtype == dtype
        np.testing.assert_allclose(
            [np.bincount(row, minlength=4) / COUNT for row in y], chances, rtol=0.05
        )


def test_tflite_distributions():
    for name, cumulative in [
        ("RANDOM_UNIFORM", lambda x: x),
        ("RANDOM_STANDARD_NORMAL", gaussian()),
    ]:
        content, _ = one_operator(name, [constant([200, 100])], [result()], "Random")
        assert_distributed(fv.Model(content).run({}, seed=3)["t1"], cumulative)


def test_runs_differ_unless_they_have_one_seed(model_device):
    nodes = [helper.make_node("RandomUniform", [], [name], shape=[COUNT]) for name in "ab"]
    content = onnx_model(nodes, {}, outputs=["a", "b"]).SerializeToString()
    model, alone = fv.Model(content, model_device), fv.Model(content, fv.Device(threads=1))
    draws = [y for seed in (None, None, 0, 2**64 - 1) for y in model.run({}, seed=seed).values()]
    draws.append(alone.run({})["a"])
    assert np.abs(np.corrcoef(draws) - np.eye(len(draws))).max() < 0.04
    np.testing.assert_array_equal(alone.run({}, seed=0)["b"], draws[5])
    with pytest.raises(fv.Error, match="seed: expected"):
        model.run({}, seed=-1)


def test_a_seed_in_the_file_fixes_the_sequence():
    def sequence(seed):
        model = model_of("RandomNormalLike", seed=seed)
        return np.stack([model.run({"x": ZEROS})["y"] for _ in range(2)])

    first = sequence(1.0)
    np.testing.assert_array_equal(first, sequence(1.0))
    assert np.mean(first[0] == first[1]) < 0.01
    assert np.mean(first == sequence(2.0)) < 0.01
