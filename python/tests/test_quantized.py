"""Quantized and half-precision ONNX models against ONNX Runtime."""

import foveal as fv
import numpy as np
import onnx
import pytest
import torch
from onnx import helper
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.float16 import convert_float_to_float16
from peers import networks, quantization
from support import assert_close, normal, onnx_model, onnx_runtime

INTEGER_KERNELS = {
    "8-bit gemm",
    "8-bit depthwise",
    "8-bit winograd F(2,3)",
    "8-bit winograd F(4,3)",
}


def only_output(model, inputs):
    (output,) = model.run(inputs).values()
    return output


def unfused_onnx_runtime(path, inputs):
    """Floats between the roundings, which no instruction set saturates."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, inputs)[0]


def node(op, inputs="x", **attributes):
    return helper.make_node(op, inputs.split(), ["y"], **attributes)


LAYERS = {
    "conv": (
        node("Conv", "x w b", pads=[1, 1, 0, 2], strides=[2, 1]),
        {"w": normal(1, 5, 8, 3, 3), "b": normal(1, 5)},
    ),
    "depthwise": (node("Conv", "x w", group=8, pads=[1] * 4), {"w": normal(1, 8, 1, 3, 3)}),
    "deconv": (
        node("ConvTranspose", "x w b", strides=[2, 2]),
        {"w": normal(1, 8, 3, 3, 3), "b": normal(1, 3)},
    ),
    "matmul": (node("MatMul", "x w"), {"w": normal(1, 10, 7)}),
    "add": (node("Add", "x w"), {"w": normal(1, 8, 1, 1)}),
    "mul": (node("Mul", "x w"), {"w": normal(1, 10)}),
    "sigmoid": (node("Sigmoid"), {}),
    "leaky_relu": (node("LeakyRelu", alpha=0.2), {}),
    "softmax": (node("Softmax", axis=1), {}),
    "average": (node("AveragePool", kernel_shape=[3, 3], pads=[1] * 4), {}),
    "global": (node("GlobalAveragePool"), {}),
    "concat": (node("Concat", "x w", axis=1), {"w": 3 * normal(1, 1, 2, 9, 10)}),
}


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize(
    ("form", "activations", "weights", "per_channel"),
    [
        ("QDQ", "QInt8", "QInt8", True),
        ("QDQ", "QUInt8", "QUInt8", False),
        ("QDQ", "QInt16", "QInt8", True),
        ("QOperator", "QUInt8", "QUInt8", False),
    ],
)
def test_each_operator_is_within_a_step(tmp_path, layer, form, activations, weights, per_channel):
    inputs = {"x": normal(5, 1, 8, 9, 10)}
    model = onnx_model([LAYERS[layer][0]], inputs, constants=LAYERS[layer][1], opset=21)
    onnx.save(onnx.shape_inference.infer_shapes(model), tmp_path / "float.onnx")
    path = quantization.quantize(tmp_path / "float.onnx", form, activations, weights, per_channel)
    step = next(
        (
            onnx.numpy_helper.to_array(t)
            for t in onnx.load(path).graph.initializer
            if t.name == "y_scale"
        ),
        1e-5,
    )
    np.testing.assert_allclose(
        only_output(fv.Model(path), inputs),
        unfused_onnx_runtime(path, inputs),
        rtol=0,
        atol=1.01 * step,
    )


@pytest.mark.parametrize(
    ("name", "form"),
    [(name, "QDQ") for name in networks.BENCHMARKED]
    + [("squeezenet1_1", "QOperator"), ("mobilenet_v2", "QOperator")],
)
def test_networks_stay_in_integers(tmp_path, opencl, name, form):
    exported = networks.export(name, tmp_path)
    path = quantization.quantize(exported, form)
    inputs = {"input": normal(1, 1, 3, 224, 224)}
    model = fv.Model(path)
    layers = [layer for layer in model.profile(inputs) if layer.kernel != "view"]
    assert sum(layer.op in ("quantize", "cast") for layer in layers) == 2
    assert {layer.kernel for layer in layers if "onv" in layer.op} <= INTEGER_KERNELS | {
        "depth-first"
    }
    ours = only_output(model, inputs)
    np.testing.assert_array_equal(
        ours,
        only_output(
            fv.Model(path, fv.Device("cpu", threads=1, isa=fv.instruction_sets()[-1])), inputs
        ),
    )
    np.testing.assert_array_equal(ours, only_output(fv.Model(path, opencl), inputs))
    # Steps that differ spread through the layers, so each is measured from the float network.
    (exact,) = onnx_runtime(exported, inputs)
    assert np.linalg.norm(ours - exact) <= 1.25 * np.linalg.norm(
        unfused_onnx_runtime(path, inputs) - exact
    )


def test_published_shufflenet(data):
    path = data / "shufflenet_v2_int8" / "shufflenet-v2-12-int8.onnx"
    model = fv.Model(path)
    for photo, label in [("chelsea.png", 285), ("coffee.png", 967)]:
        picture = fv.prepare_image(
            fv.read_image(data / "photos" / photo),
            224,
            mean=(123.675, 116.28, 103.53),
            deviation=(58.395, 57.12, 57.375),
        )
        inputs = {model.inputs[0].name: picture}
        assert (
            only_output(model, inputs).argmax() == onnx_runtime(path, inputs)[0].argmax() == label
        )


def test_a_bias_of_two_to_the_thirty_stays_in_integers(data):
    model = fv.Model(data / "mlperf_tiny" / "pretrainedResnet_large_int8.tflite")
    layers = model.profile({model.inputs[0].name: np.zeros((1, 32, 32, 3), np.int8)})
    assert {layer.kernel for layer in layers if layer.flops > 0} <= INTEGER_KERNELS


def small_network(path):
    nn = torch.nn
    torch.manual_seed(1)
    layers = nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(288, 40),
        nn.LayerNorm(40),
        nn.GELU(),
        nn.Linear(40, 9),
    )
    torch.onnx.export(layers, (torch.zeros(1, 3, 12, 12),), path, input_names=["x"], dynamo=False)
    return path


def test_dynamic_quantization(tmp_path, model_device):
    quantize_dynamic(
        small_network(tmp_path / "float.onnx"),
        tmp_path / "dynamic.onnx",
        weight_type=QuantType.QUInt8,
    )
    model, inputs = (
        fv.Model(tmp_path / "dynamic.onnx", model_device),
        {"x": normal(1, 1, 3, 12, 12)},
    )
    assert_close(
        only_output(model, inputs), unfused_onnx_runtime(tmp_path / "dynamic.onnx", inputs), 1e-3
    )
    products = [layer.kernel for layer in model.profile(inputs) if layer.flops > 0]
    assert products == ["dynamic 8-bit gemm" if model_device.name == "cpu" else "8-bit gemm"] * 3


def test_half_precision_model(tmp_path, model_device):
    path = small_network(tmp_path / "float.onnx")
    x = normal(1, 1, 3, 12, 12)
    model = fv.Model(convert_float_to_float16(onnx.load(path)).SerializeToString(), model_device)
    result = only_output(model, {"x": x.astype(np.float16)})
    assert result.dtype == np.float16
    assert_close(result, onnx_runtime(path, {"x": x})[0], 4e-3)
    # The CPU reads the largest weights where they lie, and OpenCL keeps them in 16 bits.
    assert model.memory_use().packed_weights < 288 * 40 * (2 if model_device.isa else 3)


def test_functions_take_quantized_tensors():
    x = fv.cast(normal(1, 1, 4, 6, 6), "uint8", fv.Quantization(0.03, 128))
    w = fv.cast(normal(2, 5, 4, 3, 3), "int8", fv.Quantization(0.03, 0))
    wanted = fv.Quantization(0.2, 100)
    y = fv.convolution(x, w, output_quantization=wanted)
    assert (y.dtype, y.quantization) == ("uint8", wanted)
    assert (
        np.abs(fv.cast(y).numpy() - fv.convolution(fv.cast(x), fv.cast(w)).numpy()).max() <= 0.1001
    )
    sums = fv.convolution(x, w, output_dtype="int32").numpy()
    np.testing.assert_array_equal(
        sums, fv.convolution(np.float32(x.numpy()) - 128, np.float32(w.numpy()), algorithm="direct")
    )
    assert fv.pooling(x, "average").quantization == fv.relu(x).quantization == x.quantization
    np.testing.assert_array_equal(
        fv.output_stage(np.int32([7984]), multipliers=1583594044, shifts=-9), [11]
    )
    with pytest.raises(fv.Error, match="quantization: expected that of the result"):
        fv.convolution(x, w)
