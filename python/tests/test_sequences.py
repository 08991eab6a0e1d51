"""Recurrent layers, loops and Fourier transforms."""

import foveal as fv
import numpy as np
import pytest
import torch
from onnx import TensorProto, helper
from peers import runtimes
from support import assert_close, normal, one_node, onnx_model, onnx_runtime


@pytest.mark.parametrize(
    ("kind", "options"), [("RNN", {}), ("GRU", {}), ("LSTM", {}), ("LSTM", {"proj_size": 4})]
)
@pytest.mark.filterwarnings("ignore:LSTM with projections")
def test_layers_against_pytorch(device, kind, options):
    torch.manual_seed(1)
    layer, x = getattr(torch.nn, kind)(5, 9, bidirectional=True, **options), normal(1, 6, 3, 5)

    def both(name):
        return (
            torch.stack([getattr(layer, f"{name}_l0{way}") for way in ("", "_reverse")])
            .detach()
            .numpy()
        )

    extra = {"projection": both("weight_hr")} if options else {}
    results = getattr(fv, kind.lower())(
        x,
        both("weight_ih"),
        both("weight_hh"),
        np.hstack([both("bias_ih"), both("bias_hh")]),
        direction="both",
        device=device,
        **extra,
    )
    every, last = layer(torch.from_numpy(x))
    for actual, expected in zip(
        results, [every, *(last if kind == "LSTM" else [last])], strict=True
    ):
        assert_close(actual, expected.detach())


@pytest.mark.parametrize(
    ("op", "gates", "attributes"),
    [
        ("RNN", 1, {"activations": ["LeakyRelu"] * 2, "activation_alpha": [0.3] * 2}),
        ("GRU", 3, {}),
        ("GRU", 3, {"linear_before_reset": 1}),
        ("LSTM", 4, {"input_forget": 1}),
        ("LSTM", 4, {"activations": ["Sigmoid", "Softsign", "Tanh"] * 2}),
    ],
)
def test_onnx_options(op, gates, attributes):
    constants = {
        "w": normal(1, 2, 7 * gates, 5),
        "r": normal(2, 2, 7 * gates, 7) / 3,
        "b": normal(3, 2, 14 * gates),
        "lengths": np.int32([4, 1, 3]),
        "h": normal(4, 2, 3, 7),
    }
    if op == "LSTM":
        constants |= {"c": normal(5, 2, 3, 7), "p": normal(6, 2, 21)}
    inputs = {"x": normal(1, 4, 3, 5)}
    model = one_node(op, inputs, constants, hidden_size=7, direction="bidirectional", **attributes)
    assert_close(fv.Model(model).run(inputs)["y"], onnx_runtime(model, inputs)[0])


def test_layer_normalisation_of_the_gates(device):
    x, w, r, bias, scales = (
        normal(1, 2, 5),
        normal(2, 1, 24, 5),
        normal(3, 1, 24, 6),
        normal(4, 1, 24),
        normal(5, 1, 24),
    )
    sums = torch.nn.functional.layer_norm(torch.from_numpy(x @ w[0].T).view(2, 4, 6), [6], eps=1e-8)
    admit, _, fresh, show = (
        sums * torch.from_numpy(scales).view(4, 6) + torch.from_numpy(bias).view(4, 6)
    ).unbind(1)
    assert_close(
        fv.lstm(x, w, r, bias, norm_scales=scales, device=device)[0],
        show.sigmoid() * (admit.sigmoid() * fresh.tanh()).tanh(),
    )


def test_silero_with_its_state_fed_back(data):
    path = data / "silero_vad" / "silero_vad_16k_op15.onnx"
    time = np.arange(100 * 512 + 64) / 16000
    voice = sum(
        np.sin(2 * np.pi * k * (120 * time + 9 * np.sin(3 * time))) / k for k in range(1, 20)
    )
    sound = np.float32(0.2 * voice * (np.sin(7 * time) > 0) + 0.002 * normal(1, len(time)))
    runners = [runtimes.foveal(path, 1), runtimes.onnx_runtime(path, 1)]
    states = [np.zeros((2, 1, 128), np.float32)] * 2
    scores = []
    for start in range(0, 100 * 512, 512):
        chunk = {"input": sound[None, start : start + 576], "sr": np.array(16000)}
        pair, states = zip(
            *(run(chunk | {"state": state}) for run, state in zip(runners, states, strict=True)),
            strict=True,
        )
        scores.append(np.ravel(pair))
        assert_close(*states, 1e-4)
    ours, theirs = np.transpose(scores)
    assert np.ptp(theirs) > 0.1
    assert_close(ours, theirs, 1e-4)


def doubling_loop(limit, condition, device="cpu"):
    """Doubles x while its sum is below 100, and lists each trip's number."""
    node, port = helper.make_node, helper.make_tensor_value_info
    body = helper.make_graph(
        [
            node("Mul", ["value", "factor"], ["next"]),
            node("ReduceSum", ["next"], ["sum"], keepdims=0),
            node("Less", ["sum", "bound"], ["more"]),
            node("Identity", ["trip"], ["entry"]),
        ],
        "body",
        [
            port("trip", TensorProto.INT64, []),
            port("going", TensorProto.BOOL, []),
            port("value", TensorProto.FLOAT, None),
        ],
        [
            port("more", TensorProto.BOOL, []),
            port("next", TensorProto.FLOAT, None),
            port("entry", TensorProto.INT64, []),
        ],
    )
    nodes = [
        node("Abs", ["two"], ["factor"]),
        node("Loop", [limit, condition, "x"], ["y", "trips"], body=body),
    ]
    inputs = {"x": np.float32([1, 2]), "two": np.float32([-2]), "limit": np.array(9)}
    return fv.Model(
        onnx_model(
            nodes, inputs, ["y", "trips"], {"yes": True, "bound": np.float32(100)}
        ).SerializeToString(),
        device,
    ), inputs


@pytest.mark.parametrize(
    ("limit", "condition", "count", "trips"),
    [
        ("limit", "yes", 9, 6),
        ("limit", "yes", 2, 2),
        ("", "yes", 0, 6),
        ("limit", "", 9, 9),
        ("limit", "", 0, 0),
    ],
)
def test_loops(limit, condition, count, trips, model_device):
    model, inputs = doubling_loop(limit, condition, model_device)
    for _ in range(2):
        results = model.run(inputs | {"limit": np.array(count)})
        np.testing.assert_array_equal(results["y"], inputs["x"] * 2**trips)
        np.testing.assert_array_equal(results["trips"], np.arange(trips), strict=True)


def test_a_long_loop_takes_several_stages():
    model, inputs = doubling_loop("limit", "")
    results = model.run(inputs | {"limit": np.array(1501), "two": np.float32([1])})
    np.testing.assert_array_equal(results["y"], inputs["x"])
    np.testing.assert_array_equal(results["trips"], np.arange(1501))


@pytest.mark.parametrize("shape", [(1, 1), (8, 15), (7, 97), (3, 1009)])
def test_fft_against_numpy(device, shape):
    x = normal(1, *shape, 2)
    values = x.view(np.complex64)[..., 0].astype(complex)
    for actual, expected in [
        (fv.fft(x, device=device), np.fft.fft(values)),
        (fv.fft2(x, inverse=True, device=device), np.fft.ifft2(values)),
        (fv.complex_multiply(x, x[0], device=device), values * values[0]),
    ]:
        assert_close(actual, np.stack([expected.real, expected.imag], -1))
