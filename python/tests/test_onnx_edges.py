"""ONNX at its edges: masks, ties, old opsets, narrow floats, long sums and non-finite values."""

import foveal as fv
import numpy as np
import onnx
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from onnx.helper import make_node as node
from support import assert_close, normal, one_node, onnx_model, onnx_runtime

f16, f32 = np.float16, np.float32
LARGEST = np.finfo(f32).max


@pytest.fixture
def run(device):
    """Runs one node, whose input is `x`."""

    def outcome(op, x, constants=None, opset=19, **attributes):
        inputs = x if isinstance(x, dict) else {"x": x}
        model = fv.Model(one_node(op, inputs, constants, opset, **attributes), device)
        return model.run(inputs)["y"]

    return outcome


def peer(op, x, constants=None, opset=19, **attributes):
    return onnx_runtime(one_node(op, {"x": x}, constants, opset, **attributes), {"x": x})[0]


def run_nodes(device, nodes, x, **constants):
    model = onnx_model(nodes, {"x": x}, constants=constants).SerializeToString()
    return fv.Model(model, device).run({"x": x})["y"]


@pytest.mark.parametrize("dtype", [f32, f16])
@pytest.mark.parametrize("mask", [[[False, False], [False, True]], [[-np.inf] * 2, [-np.inf, 0]]])
def test_attention_gives_zeros_where_nothing_may_be_seen(run, dtype, mask):
    x, mask = np.ones((1, 1, 2, 2), dtype), np.array(mask)
    inputs = {"q": x, "k": x, "v": x, "mask": mask if mask.dtype == bool else mask.astype(dtype)}
    assert_array_equal(run("Attention", inputs, opset=23)[0, 0], [[0, 0], [1, 1]])


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [(0, 0, [1, 2, 6]), (1, 0, [1, 1.5, 4]), (0, -1, [3, 4, 6]), (-1, 1, [1.5, 3, 3])],
)
def test_attention_keeps_to_its_window(run, left, right, expected):
    v = f32([1, 2, 6]).reshape(1, 1, 3, 1)
    inputs = {"q": 0 * v, "k": 0 * v, "v": v}
    y = run("Attention", inputs, opset=25, left_window_size=left, right_window_size=right)
    assert_allclose(y.ravel(), expected, 1e-6)


def test_an_attribute_that_is_not_read_is_refused_by_name():
    model = onnx_model([node("Relu", ["x"], ["y"], bogus=3)], {"x": f32([1])})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "free"
    with pytest.raises(fv.Error, match="bogus of Relu") as raised:
        fv.Model(model.SerializeToString())
    assert raised.value.kind == "unsupported"
    with pytest.raises(fv.Error, match="alpha"):
        fv.Model(one_node("LeakyRelu", {"x": f32([1])}, alpha="steep"))


def test_every_attribute_of_a_supported_operator_is_known():
    unknown = []
    for schema in onnx.defs.get_all_schemas_with_history():
        # Constant has forms for text.
        if schema.domain or schema.name == "Constant":
            continue
        attributes = dict.fromkeys(schema.attributes, 0)
        try:
            fv.Model(one_node(schema.name, {"x": f32([1])}, {}, schema.since_version, **attributes))
        except fv.Error as error:
            unknown += [str(error)] * ("unsupported attributes" in str(error))
    assert unknown == []


@pytest.mark.parametrize("mode", ["asymmetric", "half_pixel"])
@pytest.mark.parametrize("rounding", ["floor", "ceil", "round_prefer_floor"])
def test_nearest_resize_breaks_ties_as_onnx_runtime(run, mode, rounding):
    x = np.arange(20, dtype=f32)
    options = {"coordinate_transformation_mode": mode, "nearest_mode": rounding}
    for scale in (0.1, 0.2, 0.3, 0.6, 1.1, 1.2):
        constants = {"roi": None, "scales": f32([scale])}
        assert_array_equal(
            run("Resize", x, constants, **options), peer("Resize", x, constants, **options)
        )


def test_resize_by_a_scale(run):
    def resized(size, scale, **options):
        constants = {"roi": None, "scales": f32([scale])}
        return run("Resize", np.arange(size, dtype=f32), constants, **options)

    nearest = resized(20, 0.2, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    assert_array_equal(nearest, [0, 5, 10, 15])
    linear = resized(5, 0.5, mode="linear", coordinate_transformation_mode="align_corners")
    assert_allclose(linear, [0, 4], atol=1e-6)


def test_old_opsets_keep_their_meaning(run):
    x = -np.ones((1, 2, 2, 2), f32)
    slopes = run("PRelu", x, {"slope": f32([0.1, 0.5])}, 6)
    assert_array_equal(slopes, x * f32([0.1, 0.5])[:, None, None])
    assert_allclose(run("LpPool", f32([[[3, 4]]]), {}, 1, p=2.0, kernel_shape=[2]), 5, 1e-6)
    assert_allclose(run("GlobalLpPool", f32([[[3, 4]]]), {}, 1, p=2.0), 5, 1e-6)
    assert_array_equal(run("Clip", f32([np.inf, -np.inf]), {}, 6, min=-1.0), [LARGEST, -1])


def test_dropout_of_an_old_opset_is_refused_unless_it_is_a_test():
    with pytest.raises(fv.Error) as raised:
        fv.Model(one_node("Dropout", {"x": normal(1, 2, 2)}, {}, 6, is_test=0))
    assert raised.value.kind == "unsupported"


@pytest.mark.parametrize("side", [9, 30])
@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan, 3e38])
def test_a_wild_input_spoils_only_the_windows_that_hold_it(run, side, value):
    x, weights = normal(1, 1, 64, side, side), normal(2, 64, 64, 3, 3) / 8
    x[0, 5, 4, 6] = value
    expected = torch.conv2d(torch.tensor(x).double(), torch.tensor(weights).double(), padding=1)
    actual = run("Conv", x, {"w": weights}, pads=[1] * 4)
    assert_allclose(actual, expected.float(), rtol=1e-5, atol=2e-4)


def test_subnormal_numbers_count_outside_products(device):
    guarded = [node("Add", ["x", "tiny"], ["sum"]), node("Div", ["x", "sum"], ["y"])]
    assert_array_equal(run_nodes(device, guarded, f32([0, 1]), tiny=f32(1e-38)), [0, 1])
    behind_product = [
        node("MatMul", ["x", "one"], ["product"]),
        node("Add", ["product", "tiny"], ["sum"]),
        node("Div", ["product", "sum"], ["y"]),
    ]
    y = run_nodes(device, behind_product, f32([[0], [1]]), one=f32([[1]]), tiny=f32(1e-38))
    assert_array_equal(y, [[0], [1]])
    logarithm = [node("Softmax", ["x"], ["share"]), node("Log", ["share"], ["y"])]
    assert_allclose(run_nodes(device, logarithm, f32([0, -90])), [0, -90], atol=1e-4)


HALVES = f16([300, -300, 600, -600])


@pytest.mark.parametrize(
    ("op", "x", "constants", "attributes"),
    [
        ("MeanVarianceNormalization", HALVES, {}, {"axes": [0]}),
        ("Mean", f16([40000]), {"b": f16([40000])}, {}),
        ("Sum", f16([40000]), {"b": f16([40000]), "c": f16([-40000])}, {}),
        ("LpNormalization", HALVES, {}, {"p": 2}),
        ("LpNormalization", 100 * HALVES, {}, {"p": 1}),
        ("ReduceL2", HALVES, {}, {}),
        ("ReduceLogSum", f16([40000, 40000]), {}, {}),
        ("ReduceLogSumExp", f16([15, 16]), {}, {}),
        ("GlobalLpPool", HALVES[None, None], {}, {}),
        ("LpPool", HALVES[None, None], {}, {"kernel_shape": [2]}),
        ("LayerNormalization", HALVES, {"scale": f16([1, 2, 3, 4])}, {}),
        ("Pow", f16([1000]), {"power": f32([1.3337])}, {}),
    ],
)
def test_f16_operators_keep_f32_inside(run, op, x, constants, attributes):
    wide = {name: values.astype(f32) for name, values in constants.items()}
    expected = peer(op, x.astype(f32), wide, **attributes).astype(f16)
    assert np.isfinite(expected).all()
    assert_array_equal(run(op, x, constants, **attributes), expected, strict=True)


@pytest.mark.parametrize("opset", [19, 21, 23])
def test_f16_is_quantized_as_onnx_runtime_does(run, opset):
    x, constants = (8 * normal(1, 2000)).astype(f16), {"scale": f16(0.0771), "zero": np.int8(0)}
    expected = peer("QuantizeLinear", x, constants, opset)
    assert_array_equal(run("QuantizeLinear", x, constants, opset), expected)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("AveragePool", {"kernel_shape": [31, 31]}),
        ("AveragePool", {"kernel_shape": [200, 200], "strides": [8, 8]}),
        ("GlobalAveragePool", {}),
        ("ReduceMean", {}),
    ],
)
@pytest.mark.parametrize("channels", [1, 17])
def test_long_sums_keep_a_flat_image_flat(run, op, attributes, channels):
    y = run(op, np.full((1, channels, 224, 224), 0.7, f32), **attributes)
    assert np.abs(y - f32(0.7)).max() <= 1e-6


@pytest.mark.parametrize("rows", [1, 20])
def test_deep_products_stay_exact(run, rows):
    y = run("MatMul", np.full((rows, 25088), 0.7, f32), {"w": np.ones((25088, 256), f32)})
    assert_allclose(y, 0.7 * 25088, 1e-5)


@pytest.mark.parametrize(
    "normalization",
    [
        node("InstanceNormalization", ["flat", "ones", "zeros"], ["y"]),
        node("GroupNormalization", ["flat", "ones", "zeros"], ["y"], num_groups=4),
        node("LayerNormalization", ["flat", "one"], ["y"], axis=1),
    ],
    ids=lambda step: step.op_type,
)
def test_a_flat_image_normalizes_to_zero(device, normalization):
    x = np.full((1, 4, 224, 224), 99.99, f32)
    nodes = [node("Conv", ["x", "same"], ["flat"]), normalization]
    same = np.eye(4, dtype=f32)[..., None, None]
    constants = {"ones": np.ones(4, f32), "zeros": np.zeros(4, f32), "one": np.ones_like(x[0])}
    assert_array_equal(run_nodes(device, nodes, x, same=same, **constants), 0)


@pytest.mark.parametrize(
    ("file", "side", "others"),
    [
        ("openseeface/mnv3_detection_opt.onnx", 224, {}),
        ("cv_graph/sauvola_31x31.onnx", 200, {"k": f32([0.2])}),
    ],
)
def test_published_graphs_agree_with_onnx_runtime(data, model_device, file, side, others):
    picture = fv.read_image(data / "photos" / "astronaut.png")
    inputs = {"input": fv.prepare_image(picture, side), **others}
    results = fv.Model(data / file, model_device).run(inputs).values()
    for actual, expected in zip(results, onnx_runtime(data / file, inputs), strict=True):
        assert_allclose(actual, expected, rtol=0, atol=1e-5)


def test_local_contrast_is_as_exact_as_in_onnx_runtime(data, model_device):
    content = (data / "cv_graph" / "lcn_15x15.onnx").read_bytes()
    model = fv.Model(content, model_device)
    inputs = {"input": fv.prepare_image(fv.read_image(data / "photos" / "astronaut.png"))}
    (exact,) = fv.Model(content, "reference").run(inputs).values()
    (ours,), (theirs,) = model.run(inputs).values(), onnx_runtime(content, inputs)
    assert np.abs(ours - exact).mean() <= np.abs(theirs - exact).mean()


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [(-10, -20, -1), (-10, -20, -3), (9, -20, -2), (-10, 2, 1), (-1, 9, -1)],
)
def test_slices_clamp_as_onnx_runtime(run, start, end, step):
    x = np.arange(1, 6, dtype=f32)
    constants = {"starts": [start], "ends": [end], "axes": [0], "steps": [step]}
    assert_array_equal(run("Slice", x, constants), peer("Slice", x, constants))


def test_large_integers_stay_exact(run):
    large = 2**53 + 1
    limits = {"limit": np.int64(large), "delta": np.int64(1)}
    assert run("Range", np.array(large - 3), limits).tolist() == [large - 3, large - 2, large - 1]
    padded = run("Pad", np.int64([1]), {"pads": [0, 1], "value": np.int64(large)})
    assert padded.tolist() == [1, large]
    fill = onnx.numpy_helper.from_array(np.int64([large]))
    assert run("ConstantOfShape", np.int64([1]), value=fill).tolist() == [large]


def test_a_zero_remainder_has_the_sign_of_the_divisor(run):
    y = run("Mod", f32([-4, 4]), {"divisor": f32([2, -2])}, 28)
    assert (y.tolist(), np.signbit(y).tolist()) == ([0, 0], [False, True])


def test_integer_sums_keep_their_type(run):
    x = np.int32([[2**30, 2**30 - 1]])
    assert_array_equal(run("ReduceSum", x), np.int32([[2**31 - 1]]), strict=True)
    assert_array_equal(run("CumSum", x, {"axis": 1}), x.cumsum(1, np.int32), strict=True)


def test_a_spelled_out_softmax_is_one_node():
    x = normal(1, 3, 40)
    nodes = [
        node("ReduceMax", ["x", "axes"], ["largest"]),
        node("Sub", ["x", "largest"], ["shifted"]),
        node("Exp", ["shifted"], ["terms"]),
        node("ReduceSum", ["terms", "axes"], ["sum"]),
        node("Div", ["terms", "sum"], ["y"]),
    ]
    model = fv.Model(onnx_model(nodes, {"x": x}, constants={"axes": [1]}).SerializeToString())
    assert [layer.op for layer in model.profile({"x": x})] == ["softmax", "output"]
    assert_close(model.run({"x": x})["y"], torch.softmax(torch.tensor(x), 1))
