"""Rewrites of small graphs, which must show in the profile and leave the results alone."""

from functools import partial

import foveal as fv
import numpy as np
import onnx
import pytest
from onnx import helper
from peers.quantization import quantize_blocks, quantize_dynamically
from support import assert_close, normal, onnx_model, onnx_runtime


def graph(steps, inputs, constants, free=()):
    """Each step is "output = Operator input ...", or that and its attributes."""
    nodes = []
    for step in steps:
        text, attributes = (step, {}) if isinstance(step, str) else step
        output, _, op, *names = text.split()
        nodes.append(
            helper.make_node(op, [name.strip("-") for name in names], [output], **attributes)
        )
    model = onnx_model(nodes, inputs, constants=constants)
    for port in model.graph.input:
        for axis in free:
            port.type.tensor_type.shape.dim[axis].dim_param = f"{port.name}{axis}"
    return model


def layers_of(model, inputs, device="cpu", share=1e-5):
    """Those that do any work, once the result is checked."""
    content = model.SerializeToString()
    loaded = fv.Model(content, device)
    assert_close(loaded.run(inputs)["y"], onnx_runtime(content, inputs)[0], share)
    return [layer for layer in loaded.profile(inputs) if layer.kernel != "view"]


def names_of(layers):
    return [layer.op for layer in layers]


def projections(width=64):
    """Three widths, and one without a bias."""
    constants = {f"w{i}": normal(i, width, width + 32 * i) / 8 for i in range(3)}
    constants |= {"b0": normal(4, width), "b2": normal(5, width + 64)}
    steps = [f"p{i} = MatMul x w{i}" for i in range(3)]
    steps += ["q = Add p0 b0", "v = Add p2 b2", ("y = Concat q p1 v", {"axis": -1})]
    return graph(steps, {"x": normal(1, 2, 5, width)}, constants, free=[1])


# With weights of 8 bits, ONNX Runtime's products saturate on CPUs that lack VNNI.
@pytest.mark.parametrize("compress", [None, partial(quantize_dynamically, bits=7), quantize_blocks])
@pytest.mark.parametrize("rows", [1, 30])
def test_products_of_one_input_are_joined(compress, rows, tmp_path):
    model = projections()
    if compress:
        onnx.save(model, tmp_path / "net.onnx")
        model = onnx.load(compress(tmp_path / "net.onnx"))
    layers = layers_of(model, {"x": normal(2, 2, rows, 64)})
    assert sum(layer.flops > 0 for layer in layers) == 1


def test_joined_weights_are_held_once_and_serve_later_traces():
    model = projections(256)
    model.graph.input[0].type.tensor_type.ClearField("shape")
    content = model.SerializeToString()
    loaded = fv.Model(content, fv.Device(precision="strict"))
    for count, shape in enumerate(
        [(3,), (2, 3), (1, 2, 3), (2, 1, 2, 3), (2, 1, 1, 2, 3), (1,) * 5]
    ):
        inputs = {"x": normal(1, *shape, 256)}
        assert_close(loaded.run(inputs)["y"], onnx_runtime(content, inputs)[0])
        use = loaded.memory_use()
        assert count > 1 or use.packed_weights + use.constants < 1.05 * len(content)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_sum_its_norm_and_a_spelled_out_gelu(dtype):
    inputs = {"a": normal(1, 3, 19, 40).astype(dtype), "b": normal(2, 3, 19, 40).astype(dtype)}
    constants = {
        "scale": normal(3, 40),
        "bias": normal(4, 40),
        "root": 2**0.5,
        "one": 1,
        "half": 0.5,
    }
    steps = ["s = Add a b", "early = Abs s", "n = LayerNormalization s scale bias"]
    steps += ["d = Div n root", "e = Erf d", "f = Add e one", "g = Mul n f", "h = Mul g half"]
    steps += ["y = Sub h early"]
    model = graph(steps, inputs, {name: np.asarray(x, dtype) for name, x in constants.items()})
    names = names_of(layers_of(model, inputs, share=1e-5 if dtype == np.float32 else 2e-3))
    assert {"add+layer_norm", "gelu"} <= set(names)


@pytest.mark.parametrize(("first", "second", "is_fused"), [(8, 0, True), (0, 8, False)])
def test_only_swapped_halves_are_a_rotary_embedding(first, second, is_fused):
    inputs = {"x": normal(1, 2, 3, 5, 16), "cos": normal(2, 5, 16), "sin": normal(3, 5, 16)}
    places = {"b0": first, "e0": first + 8, "b1": second, "e1": second + 8, "axes": -1}
    steps = [f"h{i} = Slice x b{i} e{i} axes" for i in range(2)]
    steps += ["n = Neg h0", ("t = Concat n h1", {"axis": -1})]
    steps += ["c = Mul cos x", "s = Mul t sin", "y = Add c s"]
    model = graph(steps, inputs, {name: np.int64([x]) for name, x in places.items()})
    assert ("rotary" in names_of(layers_of(model, inputs))) == is_fused


def test_an_activation_reaches_its_convolution_through_a_transpose():
    inputs = {"x": normal(1, 1, 8, 6, 5)}
    constants = {"w": normal(2, 8, 1, 3, 3), "shape": np.int64([1, 8, -1])}
    steps = [("c = Conv x w", {"group": 8}), "r = Reshape c shape"]
    steps += [("t = Transpose r", {"perm": [0, 2, 1]}), "y = Tanh t"]
    assert "convolution+tanh" in names_of(layers_of(graph(steps, inputs, constants), inputs))


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("parts", ["up", "up skip", "skip up skip skip up2"])
def test_a_pointwise_convolution_goes_before_its_upsampling(model_device, mode, parts):
    channels = 16 * len(parts.split())
    constants = {"w": normal(1, 24, channels, 1, 1), "b": normal(2, 24)}
    constants |= {"twice": np.float32([1, 1, 2, 2]), "gain": normal(3, 24, 1, 1)}
    steps = [(f"{name} = Resize small - twice", {"mode": mode}) for name in ("up", "up2")]
    steps += [
        (f"c = Concat {parts}", {"axis": 1}),
        "p = Conv c w b",
        "g = Mul p gain",
        "y = Relu g",
    ]
    inputs = {"small": normal(4, 2, 16, 5, 7), "skip": normal(5, 2, 16, 10, 14)}
    layers = layers_of(graph(steps, inputs, constants, free=[2, 3]), inputs, model_device)
    share = 1 - 0.75 * parts.count("up") / len(parts.split())
    assert sum(layer.flops for layer in layers) == pytest.approx(share * 2 * 24 * channels * 280)
