"""Dynamic quantization and block weights, against ONNX Runtime and LiteRT."""

import foveal as fv
import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx import helper
from peers import runtimes
from support import MODEL_DEVICES, PRODUCT_SETS, assert_close, normal, onnx_model
from tflite_files import constant, one_operator, result

DEVICES = ["reference", *PRODUCT_SETS, *MODEL_DEVICES[1:]]
RANDOM = np.random.default_rng(1)

pytestmark = pytest.mark.parametrize("device", DEVICES, indirect=True)


def node(op, inputs, outputs="y", **attributes):
    domain = (
        "com.microsoft"
        if op in ("MatMulNBits", "GatherBlockQuantized", "DynamicQuantizeMatMul")
        else ""
    )
    names = [name.strip("-") for name in inputs.split()]
    return helper.make_node(op, names, outputs.split(), domain=domain, **attributes)


def saved(nodes, inputs, **constants):
    model = onnx_model(nodes, inputs, constants=constants, opset=21)
    model.ir_version = 10
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model.SerializeToString()


def check(content, inputs, device, share=1e-5):
    """Returns the kernels that did any work."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    model = fv.Model(content, device)
    assert_close(
        model.run(inputs)["y"],
        onnxruntime.InferenceSession(content, options).run(None, inputs)[0],
        share,
    )
    return [layer.kernel for layer in model.profile(inputs) if layer.kernel != "view"]


def stored(*shape, high=256):
    return RANDOM.integers(0, high, shape, np.uint8)


def scales(*shape):
    return RANDOM.uniform(0.002, 0.02, shape).astype(np.float32)


SCALING = [
    node("Cast", "sums", "real", to=1),
    node("Mul", "x_scale w_scale", "unit"),
    node("Mul", "real unit", "scaled"),
    node("Add", "scaled bias", "biased"),
]


@pytest.mark.parametrize(
    ("rows", "depth", "columns", "lists"),
    [(1, 70, 300, ()), (45, 64, 37, (37,)), (7, 9001, 20, (20,))],
)
def test_a_dynamic_matmul_is_one_kernel(device, rows, depth, columns, lists):
    inputs = {"x": normal(1, 2, rows, depth) + 0.5, "r": normal(2, 2, rows, columns)}
    nodes = [
        node("DynamicQuantizeLinear", "x", "q x_scale x_zero"),
        node("MatMulInteger", "q w x_zero w_zero", "sums"),
        *SCALING,
        node("Add", "r biased", "total"),
        node("Gelu", "total"),
    ]
    constants = {
        "w": stored(depth, columns),
        "w_zero": stored(*lists),
        "w_scale": scales(*lists),
        "bias": normal(3, columns),
    }
    kernels = check(saved(nodes, inputs, **constants), inputs, device)
    assert kernels == ["dynamic 8-bit gemm"] or device.name != "cpu"
    fused = saved([node("DynamicQuantizeMatMul", "x w w_scale w_zero bias")], inputs, **constants)
    assert check(fused, inputs, device) == kernels or device.name != "cpu"


@pytest.mark.parametrize(("side", "groups"), [(1, 1), (3, 1), (3, 2)])
def test_a_dynamic_convolution_is_one_kernel(device, side, groups):
    inputs = {"x": normal(1, 2, 6, 9, 11)}
    nodes = [
        node("DynamicQuantizeLinear", "x", "q x_scale x_zero"),
        node("ConvInteger", "q w x_zero w_zero", "sums", pads=[side // 2] * 4, group=groups),
        *SCALING,
        node("Tanh", "biased"),
    ]
    content = saved(
        nodes,
        inputs,
        w=stored(40, 6 // groups, side, side),
        w_zero=stored(),
        w_scale=scales(40, 1, 1),
        bias=normal(3, 40, 1, 1),
    )
    assert check(content, inputs, device)[0] == "dynamic 8-bit gemm" or device.name != "cpu"
    check(content, {"x": np.zeros_like(inputs["x"])}, device)


def by_own_range(x):
    """Each sample as the 256 steps over its range give it back."""
    axes = tuple(range(1, x.ndim))
    low, high = x.min(axes, keepdims=True, initial=0), x.max(axes, keepdims=True, initial=0)
    scale = (high - low) / np.float32(255)
    zero = np.round(-low / scale)
    return (np.clip(np.round(x / scale) + zero, 0, 255) - zero) * scale


@pytest.mark.parametrize(
    ("name", "options", "shape", "filters", "fields"),
    [
        ("FULLY_CONNECTED", "FullyConnected", (19, 70), (33, 70), {}),
        ("CONV_2D", "Conv2D", (3, 8, 7, 5), (33, 3, 3, 5), {"strideH": 2, "strideW": 1}),
        ("CONV_2D", "Conv2D", (3, 8, 7, 5), (33, 1, 1, 5), {"strideH": 1, "strideW": 1}),
    ],
)
def test_a_dynamic_range_model_keeps_its_bytes(device, name, options, shape, filters, fields):
    x = normal(1, *shape) * np.geomspace(0.1, 10, shape[0], dtype=np.float32).reshape(
        -1, *[1] * (len(shape) - 1)
    )
    weights, units, bias = (
        RANDOM.integers(-127, 128, filters, np.int8),
        scales(33),
        constant(normal(2, 33)),
    )
    content, given = one_operator(
        name, [x, constant(weights, units, 0), bias], [result()], options, **fields
    )
    model = fv.Model(content, device)
    (y,) = model.run(given).values()
    real = constant(weights * units.reshape(-1, *[1] * (weights.ndim - 1)))
    floats, rounded = one_operator(
        name, [by_own_range(x), real, bias], [result()], options, **fields
    )
    assert_close(y, runtimes.litert(floats, 1)(rounded)[0])
    assert_close(y, runtimes.litert(content, 1)(given)[0], 2e-2)
    assert (
        "dynamic 8-bit gemm" in {layer.kernel for layer in model.profile(given)}
        or device.name != "cpu"
    )


@pytest.mark.parametrize("rows", [1, 3, 40])
@pytest.mark.parametrize(
    ("bits", "block", "depth", "zero_points"),
    [
        (4, 32, 384, None),
        (4, 16, 200, "bytes"),
        (4, 256, 700, "floats"),
        (8, 32, 90, "bytes"),
        (8, 128, 256, None),
    ],
)
def test_matmul_n_bits(device, rows, bits, block, depth, zero_points):
    columns, blocks = 75, -(-depth // block)
    inputs = {"x": normal(1, 1, rows, depth)}
    constants = {
        "w": stored(columns, blocks, block * bits // 8),
        "s": scales(columns, blocks),
        "b": normal(2, columns),
    }
    if zero_points:
        constants["z"] = (
            stored(columns, -(-blocks * bits // 8))
            if zero_points == "bytes"
            else 700 * scales(columns, blocks)
        )
    product = node(
        "MatMulNBits",
        f"x w s {'z' if zero_points else '-'} - b",
        K=depth,
        N=columns,
        bits=bits,
        block_size=block,
    )
    kernels = check(saved([product], inputs, **constants), inputs, device)
    assert (len(kernels) == 1 and kernels[0].endswith("gemm")) or device.name != "cpu"


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4, np.int8, np.uint8])
@pytest.mark.parametrize(
    ("transposed", "has_zero_points"), [(False, False), (False, True), (True, True)]
)
def test_blocks_that_a_matmul_dequantizes_stay_packed(device, dtype, transposed, has_zero_points):
    def integers(*shape):
        bounds = ml_dtypes.iinfo(dtype)
        return RANDOM.integers(
            int(bounds.min), int(bounds.max) + 1, shape[:: -1 if transposed else 1]
        ).astype(dtype)

    inputs = {"x": normal(1, 5, 301)}
    constants = {"w": integers(301, 67), "s": scales(*integers(10, 67).shape)} | (
        {"z": integers(10, 67)} if has_zero_points else {}
    )
    nodes = [
        node("DequantizeLinear", " ".join(constants), "real", axis=int(transposed), block_size=32),
        node("Gemm", "x real", transB=int(transposed)),
    ]
    content = saved(nodes, inputs, **constants)
    check(content, inputs, device)
    model = fv.Model(content, device)
    model.run(inputs)
    use = model.memory_use()
    assert use.constants + use.packed_weights < 2.5 * constants["w"].size or device.name != "cpu"


@pytest.mark.parametrize(
    ("dtype", "bits"), [(ml_dtypes.int4, 4), (ml_dtypes.uint4, 4), (np.uint8, 4), (np.uint8, 8)]
)
@pytest.mark.parametrize("has_zero_points", [False, True])
def test_gather_block_quantized(device, dtype, bits, has_zero_points):
    def integers(rows, columns):
        if dtype == np.uint8:
            return stored(rows, -(-columns * bits // 8))
        return (
            stored(rows, columns, high=16).astype(int) + int(ml_dtypes.iinfo(dtype).min)
        ).astype(dtype)

    inputs = {"i": RANDOM.integers(-50, 50, (2, 7))}
    constants = {"w": integers(50, 96), "s": scales(50, 3)} | (
        {"z": integers(50, 3)} if has_zero_points else {}
    )
    gather = node(
        "GatherBlockQuantized", "w i s" + " z" * has_zero_points, block_size=32, bits=bits
    )
    check(saved([gather], inputs, **constants), inputs, device)


def test_other_readers_of_four_bits_are_refused(device):
    inputs = {"x": normal(1, 4)}
    content = saved(
        [node("QuantizeLinear", "x s z")], inputs, s=scales(), z=np.zeros((), ml_dtypes.int4)
    )
    with pytest.raises(fv.Error, match="unsupported types: int4"):
        fv.Model(content, device)
