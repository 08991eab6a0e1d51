"""The device's `precision`: what it lets products use, and how far their results then are."""

import pickle

import foveal as fv
import numpy as np
import pytest
import torch
from peers import networks
from support import PRODUCT_SETS, assert_close, normal

AMX = next((name for name in PRODUCT_SETS if name.startswith("amx")), None)
BF16 = [name for name in PRODUCT_SETS if name.startswith("amx") or name.endswith("bf16")]


def test_a_device_keeps_its_precision():
    assert fv.Device().precision == "full"
    assert pickle.loads(pickle.dumps(fv.Device(precision="fast"))).precision == "fast"
    with pytest.raises(fv.Error, match='precision: expected strict, full or fast, got "half"'):
        fv.Device(precision="half")


@pytest.mark.skipif(AMX is None, reason="neither AMX nor its model runs here")
@pytest.mark.parametrize("name", [*networks.BENCHMARKED, "inception_v3", "convnext_tiny", "swin_t"])
def test_every_product_of_a_network_holds_the_bound(name):
    device, errors = fv.Device(isa=AMX), []

    def compare(layer, inputs, _output):
        x, weights = inputs[0].double(), layer.weight.double()
        given = inputs[0].numpy(), layer.weight.numpy()
        if isinstance(layer, torch.nn.Linear):
            exact, ours = x @ weights.T, fv.matmul(*given, transpose_b=True, device=device)
        else:
            exact = layer._conv_forward(x, weights, None)
            padding = [(amount, amount) for amount in layer.padding]
            ours = fv.convolution(
                *given, strides=layer.stride, padding=padding, groups=layer.groups, device=device
            )
        errors.append(np.abs(ours - exact.numpy()).max() / exact.abs().max().item())

    network = networks.seeded(name)
    for layer in network.modules():
        if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d):
            layer.register_forward_hook(compare)
    with torch.no_grad():
        network(torch.from_numpy(normal(1, 1, 3, networks.side_of(name), networks.side_of(name))))
    assert max(errors) <= 1e-5


@pytest.mark.parametrize("name", ["mnist/mnist-8.onnx", "ultraface/version-RFB-320.onnx"])
@pytest.mark.parametrize("isa", BF16)
def test_trained_models_stay_close(data, name, isa):
    models = {
        level: fv.Model(data / name, fv.Device(isa=isa, precision=level))
        for level in ("strict", "full", "fast")
    }
    port = models["full"].inputs[0]
    picture = fv.read_image(data / "photos" / "astronaut.png")
    inputs = {
        port.name: fv.prepare_image(
            picture, port.shape[2:], channels="rgb" if port.shape[1] == 3 else "gray"
        )
    }
    strict, full, fast = (next(iter(model.run(inputs).values())) for model in models.values())
    assert_close(full, strict, 1e-4)
    assert 0 < np.linalg.norm(fast - strict) < 1e-2 * np.linalg.norm(strict)
    assert "bf16 gemm" in {layer.kernel for layer in models["fast"].profile(inputs)}
    assert not any(
        "bf16" in layer.kernel or "winograd" in layer.kernel
        for layer in models["strict"].profile(inputs)
    )


@pytest.mark.skipif(AMX is None, reason="neither AMX nor its model runs here")
def test_split_weights_are_given_back_bit_for_bit():
    from onnx import numpy_helper, parser

    weights = normal(1, 300, 200) * np.exp(normal(2, 300, 200) * 8)
    weights[0, :6] = [0, -0.0, 1e-40, -1e-35, 3.4e38, np.inf]
    # The branch is traced only for one row, when the weights have long been packed.
    model = parser.parse_model(
        """<ir_version: 9, opset_import: ["": 18]> g (float[N, 300] x) => (y) <int64 row = {300}> {
            n = Size(x)
            one = Equal(n, row)
            y = If(one) <then_branch = t () => (a) { a = Neg(w) },
                         else_branch = e () => (b) { b = MatMul(x, w) }>
        }"""
    )
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    loaded = fv.Model(model.SerializeToString(), fv.Device(isa=AMX))
    assert loaded.profile({"x": normal(3, 4, 300)})[0].kernel == "split bf16 gemm"
    assert loaded.memory_use().constants < 1000
    assert (-loaded.run({"x": normal(3, 1, 300)})["y"]).tobytes() == weights.tobytes()
