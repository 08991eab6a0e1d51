"""Operators that are spelled in others, beyond their node tests: larger, with free axes, in other
types, and as old or optimised files have them."""

import foveal as fv
import numpy as np
import onnx
import pytest
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from support import assert_close, normal, one_node, onnx_model, onnx_runtime

X = normal(1, 2, 4, 6, 5)


def model_of(op, inputs, constants=None, opset=19, outputs=1, **attributes):
    """All axes are free. A constant that is None is an input that is left out."""
    constants = constants or {}
    names = [*inputs, *(name if x is not None else "" for name, x in constants.items())]
    results = [f"y{i}" for i in range(outputs)]
    given = {name: x for name, x in constants.items() if x is not None}
    model = onnx_model(
        [helper.make_node(op, names, results, **attributes)], inputs, results, given, opset
    )
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    for port in model.graph.input:
        for i, axis in enumerate(port.type.tensor_type.shape.dim):
            axis.dim_param = f"{port.name}{i}"
    return model.SerializeToString()


def standard(content, inputs):
    return ReferenceEvaluator(content).run(None, inputs)


def check(content, device, *feeds, oracle=onnx_runtime, share=1e-5):
    model = fv.Model(content, device)
    for inputs in feeds:
        for actual, expected in zip(
            model.run(inputs).values(), oracle(content, inputs), strict=True
        ):
            assert actual.dtype == expected.dtype
            assert_close(actual, expected, share if expected.dtype.kind == "f" else 0)


def whole(seed, low, high, *shape, dtype=np.int64):
    return np.random.default_rng(seed).integers(low, high, shape).astype(dtype)


@pytest.mark.parametrize("attributes", [{}, {"sorted": 0}, {"axis": 0}, {"axis": 1, "sorted": 0}])
def test_unique(attributes, model_device):
    feeds = [
        {"x": whole(1, 0, high, *shape, dtype=np.float32)}
        for high, shape in [(2, (40, 5, 1)), (2, (1, 60, 3)), (300, (9, 8, 7)), (1, (1, 1, 1))]
    ]
    check(model_of("Unique", feeds[0], outputs=4, **attributes), model_device, *feeds)


def test_unique_of_nothing_and_of_nans():
    model = fv.Model(model_of("Unique", {"x": np.float32([0])}, outputs=4))
    for x in np.float32([]), np.float32([np.nan, 0, -0.0, np.inf, np.nan, 0]):
        for actual, expected in zip(
            model.run({"x": x}).values(), np.unique(x, True, True, True), strict=True
        ):
            np.testing.assert_array_equal(actual, expected)


def test_determinants_with_pivots_and_without_rank(model_device):
    model = fv.Model(model_of("Det", {"x": X}), model_device)
    for side in 0, 1, 3, 12:
        x = normal(side, 2, 3, side, side)
        x[0, 0] = np.eye(side)[np.random.default_rng(1).permutation(side)]
        x[0, 1, :, :1] = 0
        np.testing.assert_allclose(model.run({"x": x})["y0"], np.linalg.det(x), rtol=1e-4)


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("ii", [(4, 4)]),
        ("ibij,jjk->kbi", [(3, 2, 3, 4), (4, 4, 5)]),
        ("iii->i", [(3, 3, 3)]),
        ("bij,bjk->bik", [(1, 3, 1), (2, 4, 5)]),
        ("...j,...j,...j->...", [(2, 1, 4), (1, 3, 1), (2, 3, 4)]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_einsum_diagonals_and_broadcasting(equation, shapes, dtype):
    inputs = {f"x{i}": whole(i, -9, 9, *shape, dtype=dtype) for i, shape in enumerate(shapes)}
    actual = fv.Model(model_of("Einsum", inputs, equation=equation)).run(inputs)["y0"]
    np.testing.assert_array_equal(actual, np.einsum(equation, *inputs.values()), strict=True)


@pytest.mark.parametrize("dtype", [np.float64, np.int32, np.int64, np.uint64])
def test_products_in_types_without_a_kernel(dtype, model_device):
    for a, b in [
        ((5,), (2, 5, 3)),
        ((2, 1, 4, 5), (3, 5, 2)),
        ((200, 333), (333, 150)),
        ((2, 0), (0,)),
    ]:
        inputs = {
            "a": whole(1, 0, 2**20, *a, dtype=dtype),
            "b": whole(2, 0, 2**20, *b, dtype=dtype),
        }
        actual = fv.Model(model_of("MatMul", inputs), model_device).run(inputs)["y0"]
        np.testing.assert_array_equal(actual, inputs["a"] @ inputs["b"], strict=True)


WIDE = X.astype(float) / 3
LIST = np.linspace(1, 2, 4)
F = torch.nn.functional
POOL = {"kernel_shape": [3, 2], "strides": [2, 2], "pads": [1, 0, 1, 0], "ceil_mode": 1}


@pytest.mark.parametrize(
    ("op", "constants", "attributes", "expected"),
    [
        ("Softmax", [], {"axis": 1}, lambda x: x.softmax(1)),
        ("LogSoftmax", [], {"axis": 2}, lambda x: x.log_softmax(2)),
        ("LpNormalization", [], {"axis": 1}, F.normalize),
        (
            "InstanceNormalization",
            [LIST, -LIST],
            {"epsilon": 0.5},
            lambda x, w, b: F.instance_norm(x, weight=w, bias=b, eps=0.5),
        ),
        (
            "BatchNormalization",
            [LIST, -LIST, LIST / 3, LIST],
            {"epsilon": 0.5},
            lambda x, w, b, m, v: F.batch_norm(x, m, v, w, b, eps=0.5),
        ),
        (
            "LayerNormalization",
            [WIDE[0, 0]],
            {"axis": 2, "epsilon": 0.5},
            lambda x, w: F.layer_norm(x, w.shape, w, eps=0.5),
        ),
        (
            "Conv",
            [WIDE[0, :, :, :4].reshape(4, 2, 4, 3), LIST],
            {"group": 2, "pads": [2, 1, 2, 1], "strides": [1, 2], "dilations": [2, 1]},
            lambda x, w, b: F.conv2d(x, w, b, (1, 2), (2, 1), (2, 1), 2),
        ),
        ("MaxPool", [], POOL, lambda x: F.max_pool2d(x, (3, 2), 2, (1, 0), ceil_mode=True)),
        (
            "AveragePool",
            [],
            POOL | {"count_include_pad": 1},
            lambda x: F.avg_pool2d(x, (3, 2), 2, (1, 0), ceil_mode=True),
        ),
        (
            "Resize",
            [None, np.float32([1, 1, 2, 3])],
            {},
            lambda x, *_: F.interpolate(x, scale_factor=(2, 3)),
        ),
    ],
)
def test_layers_keep_the_precision_of_f64(op, constants, attributes, expected, model_device):
    content = model_of(op, {"x": WIDE}, {f"c{i}": c for i, c in enumerate(constants)}, **attributes)
    tensors = [torch.from_numpy(x) for x in [WIDE, *constants] if x is not None]
    actual = fv.Model(content, model_device).run({"x": WIDE})["y0"]
    assert_close(actual, expected(*tensors).numpy(), 1e-14)


@pytest.mark.parametrize(
    ("op", "opset", "constants", "attributes", "expected"),
    [
        ("Add", 6, {"b": X[0, :, :, 0]}, {"broadcast": 1, "axis": 1}, X + X[0, :, :, :1]),
        ("Mul", 1, {"b": X[0, 0]}, {"broadcast": 1, "consumed_inputs": [0, 0]}, X * X[0, 0]),
        (
            "Pow",
            1,
            {"b": np.float32([2, 3])},
            {"broadcast": 1, "axis": 0},
            np.stack([X[0] ** 2, X[1] ** 3]),
        ),
        ("Cast", 1, {}, {"to": "INT32"}, X.astype(np.int32)),
        ("Concat", 1, {"b": X}, {}, np.concatenate([X, X], 1)),
        (
            "Pad",
            1,
            {},
            {"paddings": [0, 0, 1, 0, 0, 0, 0, 2]},
            np.pad(X, [(0, 0), (0, 0), (1, 0), (0, 2)]),
        ),
        ("Tile", 1, {"tiles": np.float32(2), "axis": np.float32(3)}, {}, np.tile(X, 2)),
        ("Upsample", 1, {}, {"height_scale": 2.0, "width_scale": 3.0}, X.repeat(2, 2).repeat(3, 3)),
        ("Scale", 1, {}, {"scale": 3.0}, 3 * X),
        ("ConstantFill", 1, {}, {"value": 2.0, "extra_shape": [3]}, np.full((*X.shape, 3), 2)),
    ],
)
def test_opsets_below_7(op, opset, constants, attributes, expected):
    actual = fv.Model(one_node(op, {"x": X}, constants, opset, **attributes)).run({"x": X})["y"]
    assert_close(actual, expected)


KERNEL = {"w": normal(2, 4, 4, 3, 3), "b": normal(3, 4)}
FUSED = {"domain": "com.microsoft", "pads": [1] * 4}


@pytest.mark.parametrize(
    ("op", "constants", "attributes"),
    [
        ("Affine", {}, {"alpha": 2.0, "beta": -1.0}),
        ("Crop", {}, {"border": [1, 2, 0, 1]}),
        ("Crop", {}, {"border": [1, 2, 0, 0], "scale": [3, 2]}),
        ("ImageScaler", {}, {"scale": 0.5, "bias": [1.0, 2.0, 3.0, 4.0]}),
        ("ScaledTanh", {}, {"alpha": 2.0, "beta": 0.5}),
        ("ParametricSoftplus", {}, {"alpha": 2.0, "beta": 0.5}),
        ("DynamicSlice", {"starts": [1], "ends": [-1], "axes": [2]}, {}),
        ("MeanVarianceNormalization", {}, {"across_channels": 1, "normalize_variance": 0}),
        (
            "MaxRoiPool",
            {"rois": np.float32([[1, 0, 2, 7, 9], [0, 2, 2, 4, 4]])},
            {"pooled_shape": [2, 3], "spatial_scale": 0.5},
        ),
        ("FusedConv", KERNEL, FUSED | {"activation": "Clip", "activation_params": [-1.0, 6.0]}),
        (
            "FusedConv",
            KERNEL,
            FUSED | {"activation": "HardSigmoid", "activation_params": [0.2, 0.5]},
        ),
        (
            "FusedConv",
            KERNEL | {"z": X},
            FUSED | {"activation": "LeakyRelu", "activation_params": [0.1]},
        ),
    ],
)
def test_retired_and_fused_operators(op, constants, attributes, model_device):
    check(model_of(op, {"x": X}, constants, 8, **attributes), model_device, {"x": X})


@pytest.mark.parametrize(
    ("direction", "is_per_channel", "is_full"),
    [
        ("forward", False, False),
        ("reverse", True, True),
        ("bidirectional", True, False),
        ("bidirectional", False, True),
    ],
)
def test_dynamic_quantize_lstm(direction, is_per_channel, is_full, model_device):
    count, hidden, batch = 1 + (direction == "bidirectional"), 8, 1 if is_full else 3
    scales = np.abs(normal(1, count, *[4 * hidden] * is_per_channel)) / 200 + np.float32(1e-3)
    zeros = np.zeros(scales.shape, np.int8)
    optional = {
        "lengths": np.int32([5]),
        "h": normal(5, count, batch, hidden),
        "c": normal(6, count, batch, hidden),
        "peepholes": normal(7, count, 3 * hidden),
    }
    constants = {
        # Of 7 bits, since ONNX Runtime's products saturate on some CPUs.
        "w": whole(2, -64, 64, count, 6, 4 * hidden, dtype=np.int8),
        "r": whole(3, -64, 64, count, hidden, 4 * hidden, dtype=np.int8),
        "bias": normal(4, count, 8 * hidden),
        **(optional if is_full else dict.fromkeys(optional)),
        **{"w_scale": scales, "w_zero": zeros, "r_scale": scales * 2, "r_zero": zeros},
    }
    feeds = [{"x": normal(8, steps, batch, 6)} for steps in (5, 7)]
    # ONNX Runtime finds the input's range in the steps that count.
    feeds[1]["x"][5:] /= 4
    content = model_of(
        "DynamicQuantizeLSTM",
        feeds[0],
        constants,
        outputs=3,
        domain="com.microsoft",
        direction=direction,
        hidden_size=hidden,
    )
    check(content, model_device, *feeds)


def test_linear_attention_of_a_prompt_and_then_of_single_tokens(model_device):
    def feed(tokens):
        sizes = {"q": 16, "k": 8, "v": 6}
        return {
            name: normal(i, 2, tokens, size) / 2 for i, (name, size) in enumerate(sizes.items())
        } | {
            "state": normal(4, 2, 2, 4, 3),
            "decay": -np.abs(normal(5, 2, tokens, 8)),
            "beta": np.abs(normal(6, 2, tokens, 2)) / 3,
        }

    content = model_of(
        "LinearAttention", feed(1), opset=29, outputs=3, q_num_heads=4, kv_num_heads=2
    )
    check(content, model_device, *map(feed, [9, 1, 0, 1, 4]), oracle=standard)


def test_grouped_matmul_of_few_and_of_many_tokens(model_device):
    weights = {"w": normal(1, 8, 5, 6), "bias": normal(2, 8, 5)}
    feeds = [
        {"x": normal(3, n, 6), "w": weights["w"], "groups": whole(n, 0, 8, n, 2)}
        for n in (1, 40, 9, 2)
    ]
    content = model_of("GroupedMatMul", feeds[0], {"bias": weights["bias"]}, 29, transB=1)
    check(content, model_device, *feeds, oracle=standard)


@pytest.mark.parametrize(
    ("op", "constants", "attributes"),
    [
        ("CumProd", {"axis": np.int64(1)}, {"exclusive": 1, "reverse": 1}),
        ("LogCumSumExp", {}, {"axis": 1}),
    ],
)
def test_running_totals_of_any_length(op, constants, attributes):
    feeds = [{"x": 1 + normal(1, 2, n, 3) / 9} for n in (1, 2, 13, 16, 17, 300)]
    check(model_of(op, feeds[0], constants, 29, **attributes), "cpu", *feeds, oracle=standard)


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
@pytest.mark.parametrize(("radix", "group"), [(2, 1), (8, 1), (3, 5), (5, 13), (256, 4), (3, 39)])
def test_pack_and_unpack(radix, group, word):
    digits = {"x": whole(1, 0, radix, 2, 83, 3, dtype=np.uint8)}
    attributes = {"radix": radix, "group_size": group, "axis": 1}
    pack = model_of("Pack", digits, opset=29, output_type=word, **attributes)
    check(pack, "cpu", digits, oracle=standard)
    words = {"x": standard(pack, digits)[0]}
    unpack = model_of("Unpack", words, {"count": np.int64(83)}, 29, **attributes)
    np.testing.assert_array_equal(fv.Model(unpack).run(words)["y0"], digits["x"])


@pytest.mark.parametrize("name", GGUF_FORMATS)
def test_gguf_blocks(name):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    inputs = {"x": whole(1, 0, 256, 6 * size, dtype=np.uint8)}
    content = model_of("DequantizePacked", inputs, opset=29, format=name, shape=[3, 2 * elements])
    if name.startswith(("gguf:iq1", "gguf:iq2", "gguf:iq3")):
        with pytest.raises(fv.Error, match=f'"{name}" is not supported'):
            fv.Model(content).run(inputs)
        return
    with np.errstate(all="ignore"):
        (expected,) = standard(content, inputs)
    np.testing.assert_array_equal(fv.Model(content).run(inputs)["y0"], expected)


@pytest.mark.parametrize(
    "kind",
    [
        "FLOAT8E4M3FN",
        "FLOAT8E4M3FNUZ",
        "FLOAT8E5M2",
        "FLOAT8E5M2FNUZ",
        "FLOAT4E2M1",
        "FLOAT6E2M3",
        "FLOAT6E3M2",
    ],
)
def test_every_half_rounds_to_a_small_float_as_numpy_does(kind, model_device):
    number = TensorProto.DataType.Value(kind)
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    x = x[np.isfinite(x)].astype(np.float32)
    nodes = [
        helper.make_node("Cast", ["x"], ["small"], to=number, saturate=0),
        helper.make_node("Cast", ["small"], ["y"], to=TensorProto.FLOAT),
    ]
    model = fv.Model(onnx_model(nodes, {"x": x}, opset=28).SerializeToString(), model_device)
    expected = x.astype(helper.tensor_dtype_to_np_dtype(number)).astype(np.float32)
    np.testing.assert_array_equal(model.run({"x": x})["y"], expected)


@pytest.mark.parametrize("kind", ["FLOAT8E4M3FN", "FLOAT4E2M1", "FLOAT6E3M2", "INT4", "UINT2"])
@pytest.mark.parametrize("is_raw", [True, False])
def test_small_weights_in_blocks_behind_a_transpose(kind, is_raw, model_device):
    number = TensorProto.DataType.Value(kind)
    weights = (np.abs(normal(1, 7, 32)).clip(0, 2) * 1.5).astype(
        helper.tensor_dtype_to_np_dtype(number)
    )
    scales, x = np.abs(normal(2, 2, 7)), normal(3, 3, 32)
    nodes = [
        helper.make_node("Transpose", ["w"], ["turned"]),
        helper.make_node("DequantizeLinear", ["turned", "scales"], ["real"], axis=0, block_size=16),
        helper.make_node("MatMul", ["x", "real"], ["y"]),
    ]
    model = onnx_model(nodes, {"x": x}, constants={"scales": scales}, opset=28)
    model.graph.initializer.append(
        numpy_helper.from_array(weights, "w")
        if is_raw
        else helper.make_tensor("w", number, weights.shape, weights)
    )
    actual = fv.Model(model.SerializeToString(), model_device).run({"x": x})["y"]
    assert_close(actual, x @ (weights.astype(np.float32).T * scales.repeat(16, 0)))


def sparse_model(indices):
    model = onnx_model([helper.make_node("Add", ["x", "w"], ["y"])], {"x": X[0, 0]})
    values = numpy_helper.from_array(np.float32([1, 2]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64(indices)), [6, 5])
    model.graph.sparse_initializer.append(sparse)
    return model.SerializeToString()


def test_sparse_initializers():
    for indices in [3, 29], [[0, 3], [5, 4]]:
        check(sparse_model(indices), "cpu", {"x": X[0, 0]})
    with pytest.raises(fv.Error, match='tensor "w": indices: expected 0 to 4, got 5'):
        fv.Model(sparse_model([[0, 3], [1, 5]]))


def test_a_graph_of_more_than_4_gb_in_one_file(tmp_path):
    """Most of it is a hole in the file, in the graph's description."""

    def field(tag, length):
        digits = [length >> shift & 127 for shift in range(0, 35, 7)]
        return bytes([tag << 3 | 2, *(digit | 128 for digit in digits[:-1]), digits[-1]])

    model = onnx.load_from_string(one_node("Relu", {"x": X}))
    graph, hole = model.graph.SerializeToString(), 2**32 + 5
    model.ClearField("graph")
    description = field(onnx.GraphProto.DOC_STRING_FIELD_NUMBER, hole)
    with (tmp_path / "large.onnx").open("wb") as file:
        file.write(field(onnx.ModelProto.GRAPH_FIELD_NUMBER, len(description) + hole + len(graph)))
        file.write(description)
        file.seek(hole, 1)
        file.write(graph + model.SerializeToString())
    assert_close(fv.Model(tmp_path / "large.onnx").run({"x": X})["y"], np.maximum(X, 0))


@pytest.mark.parametrize("axis", [0, 2, -1])
@pytest.mark.parametrize("index", [0, 1, -1, -2])
def test_gathering_at_one_known_index_needs_no_gather_kernel(axis, index):
    model = fv.Model(model_of("Gather", {"x": X}, {"at": np.array(index)}, axis=axis))
    for x in X, normal(2, 3, 2, 7, 4):
        np.testing.assert_array_equal(model.run({"x": x})["y0"], np.take(x, index, axis))
    assert "gather" not in [layer.op for layer in model.profile({"x": X})]


def test_a_known_index_is_checked_against_each_size():
    model = fv.Model(model_of("Gather", {"x": X}, {"at": np.array(3)}, axis=1))
    np.testing.assert_array_equal(model.run({"x": X})["y0"], X[:, 3])
    with pytest.raises(fv.Error, match="3"):
        model.run({"x": X[:, :3]})
