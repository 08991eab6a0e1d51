"""TFLite files whose declarations say one thing, where LiteRT does another."""

import foveal as fv
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from numpy.testing import assert_allclose, assert_array_equal
from support import normal
from tflite_files import Slot, constant, one_operator, packed, plain_litert, result

f32 = np.float32


@pytest.fixture
def run(device):
    """Returns Foveal's first output and LiteRT's."""

    def outcomes(name, inputs, options=None, outputs=None, **fields):
        content, given = one_operator(name, inputs, outputs or [result()], options, **fields)
        ours = next(iter(fv.Model(content, device).run(given).values()))
        return ours, plain_litert(content, given)[0]

    return outcomes


def test_weights_beside_floats_are_signed(run):
    weights = constant(np.int8([[-1, 2, -100, 50]]).view(np.uint8), 0.1)
    for y in run("FULLY_CONNECTED", [np.ones((1, 4), f32), weights], "FullyConnected"):
        assert_allclose(y, [[-4.9]], 1e-6)


@pytest.mark.parametrize("limits", [(0, 1, 0.02), (0, 1, 0.1), (0, 0.3, 0.1), (1, 0, -0.04)])
def test_a_range_counts_in_f32(run, limits):
    ours, theirs = run("RANGE", [constant(np.array(limit, f32)) for limit in limits])
    assert_allclose(ours, theirs, atol=1e-6, strict=True)


def test_an_input_may_be_stored_as_empty(device):
    content, _ = one_operator("RELU", [np.zeros((0, 2), f32)], [np.zeros((0, 2), f32)])
    model = schema.ModelT.InitFromPackedBuf(content)
    for tensor in model.subgraphs[0].tensors:
        tensor.shapeSignature = [-1, 2]
    y = fv.Model(packed(model), device).run({"t0": f32([[1, -2]])})["t1"]
    assert_array_equal(y, [[1, 0]])


BYTES = Slot(np.uint8([0, 10, 200, 255]).reshape(1, 2, 2, 1), 0.5, 128)


@pytest.mark.parametrize("quantization", [(), (0.1, 3)])
@pytest.mark.parametrize(
    ("name", "inputs", "options", "fields"),
    [
        ("RESHAPE", [BYTES, constant([4])], None, {}),
        ("SQUEEZE", [BYTES], "Squeeze", {}),
        ("TRANSPOSE", [BYTES, constant([0, 2, 1, 3])], None, {}),
        ("SLICE", [BYTES, constant([0, 1, 0, 0]), constant([1, 1, 2, 1])], None, {}),
        ("GATHER", [BYTES, constant([1, 0])], "Gather", {"axis": 1}),
        ("TILE", [BYTES, constant([1, 1, 2, 1])], None, {}),
        ("SPACE_TO_DEPTH", [BYTES], "SpaceToDepth", {"blockSize": 2}),
        ("SPLIT", [constant(1), BYTES], "Split", {"numSplits": 1}),
        ("RESIZE_NEAREST_NEIGHBOR", [BYTES, constant([3, 4])], "ResizeNearestNeighbor", {}),
        ("MAXIMUM", [BYTES, Slot(BYTES.values[:, ::-1].copy(), 2.0, 7)], None, {}),
    ],
)
def test_moved_bytes_stay_the_same(run, name, inputs, options, fields, quantization):
    assert_array_equal(*run(name, inputs, options, [result(np.uint8, *quantization)], **fields))


@pytest.mark.parametrize("bias_scale", [None, 0.3])
@pytest.mark.parametrize("name", ["CONV_2D", "DEPTHWISE_CONV_2D"])
def test_a_bias_counts_in_the_scales_of_the_product(run, name, bias_scale):
    x = Slot((40 * normal(1, 1, 3, 3, 3)).astype(np.int8), 0.05, 2)
    shape, axis = ((3, 1, 1, 3), 0) if name == "CONV_2D" else ((1, 1, 1, 3), 3)
    weights = constant((30 * normal(2, *shape)).astype(np.int8), [0.01, 0.02, 0.005], axis=axis)
    bias = constant([3000, -2000, 5000], bias_scale)
    options = "Conv2D" if name == "CONV_2D" else "DepthwiseConv2D"
    ours, theirs = run(
        name, [x, weights, bias], options, [result(np.int8, 0.05, 0)], strideH=1, strideW=1
    )
    assert_allclose(ours.astype(int), theirs, atol=1)


def test_the_default_signature_chooses_the_subgraph_and_lends_its_names(device):
    model, other = (
        schema.ModelT.InitFromPackedBuf(one_operator(name, [f32([0, 0])], [f32([0, 0])])[0])
        for name in ("RELU", "NEG")
    )
    other.subgraphs[0].operators[0].opcodeIndex = 1
    model.subgraphs += other.subgraphs
    model.operatorCodes += other.operatorCodes
    signature = schema.SignatureDefT()
    signature.signatureKey, signature.subgraphIndex = "serving_default", 1
    signature.inputs = [schema.TensorMapT(name="image", tensorIndex=0)]
    signature.outputs = [schema.TensorMapT(name="scores", tensorIndex=1)]
    model.signatureDefs = [signature]
    loaded = fv.Model(packed(model), device)
    for given, wanted in [("image", "scores"), ("t0", "t1")]:
        assert_array_equal(loaded.run({given: f32([1, -2])})[wanted], [-1, 2])


def test_floor_division_takes_the_exact_quotient(run):
    ours, theirs = run("FLOOR_DIV", [f32([1, -1, 6, 0.9, 3]), f32([0.1, 0.1, 2, 0.3, -0.3])])
    assert_array_equal(ours, theirs)
    assert ours[0] == 9


@pytest.mark.parametrize("mode", [{}, {"alignCorners": True}, {"halfPixelCenters": True}])
def test_nearest_resize_breaks_ties_as_litert(run, mode):
    for size, resized in [(14, 46), (26, 22), (6, 74), (28, 82), (3, 15), (30, 9)]:
        x = np.arange(size, dtype=f32).reshape(1, 1, -1, 1)
        inputs = [x, constant([1, resized])]
        assert_array_equal(*run("RESIZE_NEAREST_NEIGHBOR", inputs, "ResizeNearestNeighbor", **mode))


def test_a_quantized_model_in_a_graph_takes_plain_bytes(device, tmp_path):
    content, given = one_operator("DEQUANTIZE", [BYTES], [result()])
    (tmp_path / "net.tflite").write_bytes(content)
    graph = fv.Graph()
    pixels = graph.input("t0", BYTES.values.shape, np.uint8)
    graph.output("y", graph.add_model(tmp_path / "net.tflite", [pixels])["t1"])
    assert_array_equal(fv.Model(graph, device).run(given)["y"].ravel(), [-64, -59, 36, 63.5])
