"""TFLite files against LiteRT."""

import foveal as fv
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from peers import runtimes
from support import MODEL_DEVICES, assert_close, normal
from tflite_files import Slot, constant, one_operator, packed, plain_litert, result

PHOTOS = ["astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg"]
X, Y = normal(1, 2, 6, 7, 8), normal(2, 2, 6, 7, 8)
POSITIVE = np.abs(X) + 0.1
SAME, VALID = 0, 1


def check(name, inputs, options=None, outputs=None, **fields):
    content, given = one_operator(name, inputs, outputs or [result()], options, **fields)
    results = [y for device in MODEL_DEVICES for y in fv.Model(content, device).run(given).values()]
    for actual, expected in zip(
        results, plain_litert(content, given) * len(MODEL_DEVICES), strict=True
    ):
        assert actual.dtype == expected.dtype
        if expected.dtype.kind == "f":
            assert_close(actual, expected)
        else:
            assert actual.shape == expected.shape
            assert np.abs(actual.astype(int) - expected).max() <= (
                expected.dtype.name in ("int8", "uint8", "int16")
            )


def weights(*shape):
    return constant(normal(3, *shape))


def window(height, width, padding=SAME):
    return {
        "filterHeight": height,
        "filterWidth": width,
        "strideH": 2,
        "strideW": 1,
        "padding": padding,
    }


UNARY = "ABS CEIL COS ELU EXP FLOOR GELU HARD_SWISH LOG_SOFTMAX LOGISTIC NEG "
UNARY += "RELU RELU6 RELU_0_TO_1 RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE"
BOOLS = {"outputs": [result(bool)]}
FLOAT_CASES = [
    *[(name, [3 * X], None, {}) for name in UNARY.split()],
    *[(name, [POSITIVE], None, {}) for name in ["LOG", "SQRT", "RSQRT"]],
    *[
        (name.upper(), [X, Y[0, 0]], name, {"fusedActivationFunction": i})
        for i, name in enumerate(["Div", "Add", "Sub", "Mul"])
    ],
    *[
        (name, [POSITIVE, Y], None, {})
        for name in [
            "MAXIMUM",
            "MINIMUM",
            "POW",
            "SQUARED_DIFFERENCE",
            "FLOOR_DIV",
            "FLOOR_MOD",
            "ADD_N",
        ]
    ],
    *[
        (name, [X.round(), Y.round()], None, BOOLS)
        for name in ["LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL", "EQUAL", "NOT_EQUAL"]
    ],
    *[(name, [X > 0, Y > 0], None, BOOLS) for name in ["LOGICAL_AND", "LOGICAL_OR"]],
    ("LOGICAL_NOT", [X > 0], None, BOOLS),
    *[
        (name, [X, constant([1, -2])], "Reducer", {"keepDims": name < "S"})
        for name in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]
    ],
    *[(name, [X > 0, constant([0])], "Reducer", BOOLS) for name in ["REDUCE_ANY", "REDUCE_ALL"]],
    ("ARG_MAX", [X, constant(3)], "ArgMax", {"outputType": 2, "outputs": [result(np.int32)]}),
    ("ARG_MIN", [X, constant([1])], "ArgMin", {"outputType": 4, "outputs": [result(np.int64)]}),
    ("CAST", [9 * X], None, {"outputs": [result(np.int32)]}),
    ("DEQUANTIZE", [X.astype(np.float16)], None, {}),
    ("CUMSUM", [X, constant(2)], "Cumsum", {"exclusive": True, "reverse": True}),
    ("PRELU", [X, weights(1, 1, 8)], None, {}),
    ("LEAKY_RELU", [X], "LeakyRelu", {"alpha": 0.2}),
    ("GELU", [X], "Gelu", {"approximate": True}),
    ("SELECT", [np.array([True, False]), X, Y], None, {}),
    ("SELECT_V2", [X[0] > 0, X, Y[0, 0]], None, {}),
    (
        "CONV_2D",
        [X, weights(5, 3, 2, 8), weights(5)],
        "Conv2D",
        {"strideH": 2, "strideW": 1, "dilationWFactor": 2, "fusedActivationFunction": 3},
    ),
    (
        "CONV_2D",
        [X, weights(6, 3, 3, 4), weights(6)],
        "Conv2D",
        {"strideH": 1, "strideW": 3, "padding": VALID},
    ),
    (
        "DEPTHWISE_CONV_2D",
        [X, weights(1, 3, 3, 16), weights(16)],
        "DepthwiseConv2D",
        {"strideH": 1, "strideW": 2, "dilationHFactor": 2, "depthMultiplier": 2},
    ),
    (
        "TRANSPOSE_CONV",
        [constant([2, 12, 13, 3]), weights(3, 3, 4, 8), X, weights(3)],
        "TransposeConv",
        {"strideH": 2, "strideW": 2},
    ),
    (
        "TRANSPOSE_CONV",
        [constant([2, 14, 9, 3]), weights(3, 3, 3, 8), X],
        "TransposeConv",
        {"strideH": 2, "strideW": 1, "padding": VALID},
    ),
    (
        "FULLY_CONNECTED",
        [X, weights(5, 56), weights(5)],
        "FullyConnected",
        {"fusedActivationFunction": 1},
    ),
    ("FULLY_CONNECTED", [X, weights(5, 8), weights(5)], "FullyConnected", {"keepNumDims": True}),
    ("BATCH_MATMUL", [X, Y[0]], "BatchMatMul", {"adjY": True}),
    *[
        (f"{kind}_POOL_2D", [X], "Pool2D", window(3, 2, padding))
        for kind in ["MAX", "AVERAGE", "L2"]
        for padding in [SAME, VALID]
    ],
    ("SOFTMAX", [X], "Softmax", {"beta": 0.5}),
    ("L2_NORMALIZATION", [X], "L2Norm", {}),
    (
        "LOCAL_RESPONSE_NORMALIZATION",
        [X],
        "LocalResponseNormalization",
        {"radius": 2, "bias": 2, "alpha": 0.3, "beta": 0.75},
    ),
    *[
        (name, [X, constant([11, 5])], options, mode)
        for name, options in [
            ("RESIZE_BILINEAR", "ResizeBilinear"),
            ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor"),
        ]
        for mode in [{}, {"alignCorners": True}, {"halfPixelCenters": True}]
    ],
    ("CONCATENATION", [X, Y], "Concatenation", {"axis": -1}),
    ("PACK", [X[0], Y[0]], "Pack", {"valuesCount": 2, "axis": -1}),
    ("UNPACK", [X], "Unpack", {"num": 2, "outputs": [result()] * 2}),
    ("SPLIT", [constant(3), X], "Split", {"numSplits": 2, "outputs": [result()] * 2}),
    (
        "SPLIT_V",
        [X, constant([2, -1]), constant(2)],
        "SplitV",
        {"numSplits": 2, "outputs": [result()] * 2},
    ),
    ("RESHAPE", [X, constant([-1, 4])], None, {}),
    ("RESHAPE", [X], "Reshape", {"newShape": [3, -1]}),
    ("SQUEEZE", [X[:1, :, :1].copy()], "Squeeze", {"squeezeDims": [-2]}),
    ("EXPAND_DIMS", [X, constant(-1)], None, {}),
    ("TRANSPOSE", [X, constant([2, 0, 3, 1])], None, {}),
    ("TILE", [X, constant([1, 2, 1, 3])], None, {}),
    ("REVERSE_V2", [X, constant([2])], None, {}),
    ("BROADCAST_TO", [X[:1], constant([3, 6, 7, 8])], None, {}),
    ("SLICE", [X, constant([0, 1, 2, 3]), constant([1, -1, 2, 4])], None, {}),
    (
        "STRIDED_SLICE",
        [X, constant([-1, 0, 5, 1]), constant([0, 4, 0, 7]), constant([1, 1, -2, 3])],
        "StridedSlice",
        {"beginMask": 2, "endMask": 4, "shrinkAxisMask": 1},
    ),
    (
        "STRIDED_SLICE",
        [X, constant([0, 2, 0]), constant([0, 5, 0]), constant([1, 1, 1])],
        "StridedSlice",
        {"ellipsisMask": 1, "newAxisMask": 4},
    ),
    ("GATHER", [X, np.int32([[4, 0], [1, 1]])], "Gather", {"axis": 2}),
    ("GATHER", [X, np.int32([[4, 0, 2], [1, 1, 5]])], "Gather", {"axis": 1, "batchDims": 1}),
    ("GATHER_ND", [X, np.int32([[1, 5], [0, 2], [1, 0]])], None, {}),
    ("PAD", [X, constant([[0, 0], [1, 2], [0, 1], [0, 3]])], None, {}),
    ("PADV2", [X, constant([[0, 0], [1, 2], [0, 1], [0, 0]]), weights(1)], None, {}),
    *[
        ("MIRROR_PAD", [X, constant([[0, 0], [1, 2], [3, 1], [0, 0]])], "MirrorPad", {"mode": mode})
        for mode in [0, 1]
    ],
    ("DEPTH_TO_SPACE", [X], "DepthToSpace", {"blockSize": 2}),
    ("SPACE_TO_DEPTH", [normal(1, 1, 4, 6, 3)], "SpaceToDepth", {"blockSize": 2}),
    ("SPACE_TO_BATCH_ND", [X, constant([2, 3]), constant([[0, 0], [1, 1]])], None, {}),
    ("BATCH_TO_SPACE_ND", [X, constant([1, 2]), constant([[1, 0], [1, 2]])], None, {}),
    ("SHAPE", [X], "Shape", {"outType": 2, "outputs": [result(np.int32)]}),
    ("RANK", [X], None, {"outputs": [result(np.int32)]}),
    ("FILL", [constant([2, 3]), np.array(1.5, np.float32)], None, {}),
    ("RANGE", [constant(2), constant(11), constant(3)], None, {"outputs": [result(np.int32)]}),
]


@pytest.mark.parametrize(
    ("name", "inputs", "options", "fields"), FLOAT_CASES, ids=[case[0] for case in FLOAT_CASES]
)
def test_float_operators(name, inputs, options, fields):
    check(name, inputs, options, **fields)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_quantized_operators_are_within_a_step(dtype):
    random, low = np.random.default_rng(1), int(np.iinfo(dtype).min)

    def stored(*shape):
        return random.integers(low, low + 256, shape).astype(dtype)

    def layer(shape, axis):
        """Signed weights have a scale per channel, and unsigned ones a zero point."""
        scales = random.uniform(0.002, 0.01, shape[axis] if low else 1).astype(np.float32)
        filters = constant(
            np.maximum(stored(*shape), -127) if low else stored(*shape),
            scales,
            0 if low else 140,
            axis=axis,
        )
        return filters, constant(
            random.integers(-999, 999, shape[axis], np.int32), scales * np.float32(0.03)
        )

    x, y = Slot(stored(2, 6, 7, 8), 0.03, low + 100), Slot(stored(7, 8), 0.05, low + 7)
    wide, same = [result(dtype, 0.07, low + 120)], [result(dtype, 0.03, low + 100)]
    strides = {"strideH": 2, "strideW": 2}
    check(
        "CONV_2D",
        [x, *layer((5, 3, 3, 8), 0)],
        "Conv2D",
        wide,
        fusedActivationFunction=3,
        **strides,
    )
    check(
        "DEPTHWISE_CONV_2D",
        [x, *layer((1, 3, 3, 8), 3)],
        "DepthwiseConv2D",
        wide,
        depthMultiplier=1,
        **strides,
    )
    filters, bias = layer((3, 3, 3, 8), 0)
    check(
        "TRANSPOSE_CONV",
        [constant([2, 12, 14, 3]), filters, x, bias],
        "TransposeConv",
        wide,
        **strides,
    )
    check("FULLY_CONNECTED", [x, *layer((5, 56), 0)], "FullyConnected", wide)
    for name in ["Add", "Sub", "Mul"]:
        check(name.upper(), [x, y], name, wide)
    for name in ["MAX_POOL_2D", "AVERAGE_POOL_2D"]:
        check(name, [x], "Pool2D", same, **window(3, 3))
    for name in ["HARD_SWISH", "RELU", "RELU6", "QUANTIZE"]:
        check(name, [x], None, wide)
    check("LEAKY_RELU", [x], "LeakyRelu", wide, alpha=0.2)
    check("LOGISTIC", [x], None, [result(dtype, 1 / 256, low)])
    check("TANH", [x], None, [result(dtype, 1 / 128, low + 128)])
    check("SOFTMAX", [x], "Softmax", [result(dtype, 1 / 256, low)], beta=1)
    check("L2_NORMALIZATION", [x], "L2Norm", [result(dtype, 1 / 128, low + 128)])
    check("MEAN", [x, constant([1, 2])], "Reducer", wide)
    check("RESIZE_BILINEAR", [x, constant([13, 9])], "ResizeBilinear", same, alignCorners=True)
    check("PAD", [x, constant([[0, 0], [1, 2], [0, 1], [0, 0]])], None, same)
    check(
        "CONCATENATION", [x, x if low else Slot(x.values, 0.02, 3)], "Concatenation", same, axis=3
    )
    check("QUANTIZE", [X], None, same)
    check("DEQUANTIZE", [x])


def test_sixteen_bit_activations():
    x = Slot((5000 * X).astype(np.int16), 2**-12)
    check(
        "ADD",
        [x, Slot((5000 * Y).astype(np.int16), 3e-4)],
        "Add",
        [result(np.int16, 5e-4)],
        potScaleInt16=False,
    )
    check(
        "FULLY_CONNECTED",
        [
            x,
            constant((30 * normal(3, 5, 8)).astype(np.int8), 0.01),
            constant(np.int64([1, 900, -7000, 4, 5]), 2**-12 * 0.01),
        ],
        "FullyConnected",
        [result(np.int16, 1e-3)],
    )


@pytest.mark.parametrize(
    ("regular", "each", "threshold"),
    [(False, 1, 0.3), (False, 2, 0.9), (True, 1, 0.3), (True, 1, 2.0), (False, 1, 2.0)],
)
def test_detection_post_process(regular, each, threshold):
    random = np.random.default_rng(1)
    anchors = np.float32(np.hstack([random.random((60, 2)), random.uniform(0.2, 0.5, (60, 2))]))
    content, inputs = one_operator(
        "TFLite_Detection_PostProcess",
        [normal(1, 1, 60, 4), random.random((1, 60, 4), np.float32), constant(anchors)],
        [result()] * 4,
        num_classes=3,
        max_detections=20,
        max_classes_per_detection=each,
        detections_per_class=5,
        use_regular_nms=regular,
        nms_score_threshold=threshold,
        nms_iou_threshold=0.4,
        y_scale=10.0,
        x_scale=9.0,
        h_scale=5.0,
        w_scale=4.0,
    )
    *lists, count = fv.Model(content).run(inputs).values()
    *expected_lists, expected_count = plain_litert(content, inputs)
    assert count == expected_count
    assert (count > 5) == (threshold < 1)
    for actual, expected in zip(lists, expected_lists, strict=True):
        assert actual.shape == expected.shape
        assert_close(actual[:, : int(count[0]) * each], expected[:, : int(count[0]) * each])


def photo_input(data, photo, port):
    picture = fv.vision.resize(
        fv.read_image(data / "photos" / photo), port.shape[1:3], interpolation="area"
    )[None, ..., : port.shape[3]]
    return {port.name: (picture.astype(int) - 128 * (port.dtype == "int8")).astype(port.dtype)}


def exact_arithmetic(file, inputs):
    """The reference computes each layer in doubles, and rounds once."""
    return next(iter(fv.Model(file, "reference").run(inputs).values())).astype(float)


@pytest.mark.parametrize(
    "file",
    [
        "coral/mobilenet_v1_0.25_128_quant",
        "mlperf_tiny/pretrainedResnet_quant",
        "mlperf_tiny/vww_96_int8",
        "mlperf_tiny/kws_ref_model",
    ],
)
def test_quantized_classifiers(data, opencl, file):
    path = data / f"{file}.tflite"
    models = [
        fv.Model(path, fv.Device("cpu", threads=1 + i % 2, isa=isa))
        for i, isa in enumerate(fv.instruction_sets())
    ] + [fv.Model(path, opencl)]
    our_error = their_error = 0
    for photo in PHOTOS:
        inputs = photo_input(data, photo, models[0].inputs[0])
        ours, *others = (next(iter(model.run(inputs).values())) for model in models)
        (theirs,) = runtimes.litert(path, 1)(inputs)
        assert ours.dtype == theirs.dtype
        assert ours.argmax() == theirs.argmax()
        assert all(np.array_equal(ours, other) for other in others)
        exact = exact_arithmetic(path, inputs)
        our_error += np.abs(ours - exact).sum()
        their_error += np.abs(theirs - exact).sum()
    assert our_error <= their_error


def test_deeplab(data, opencl):
    path = data / "coral" / "deeplabv3_mnv2_dm05_pascal_quant.tflite"
    model = fv.Model(path)
    for photo in PHOTOS:
        inputs = photo_input(data, photo, model.inputs[0])
        (ours,), (theirs,) = model.run(inputs).values(), runtimes.litert(path, 1)(inputs)
        assert ours.dtype == theirs.dtype
        assert (ours == theirs).mean() >= 0.99
        assert photo != "astronaut.png" or (ours == 15).mean() > 0.2
    np.testing.assert_array_equal(*fv.Model(path, opencl).run(inputs).values(), ours)


@pytest.mark.parametrize(
    ("file", "scale"),
    [
        ("mlperf_tiny/pretrainedResnet", 1),
        ("ultraface/version-slim-320_without_postprocessing", 1 / 255),
    ],
)
def test_float_models(data, file, scale, model_device):
    path = data / f"{file}.tflite"
    model = fv.Model(path, model_device)
    inputs = {
        name: x * np.float32(scale)
        for name, x in photo_input(data, "astronaut.png", model.inputs[0]).items()
    }
    for actual, expected in zip(
        model.run(inputs).values(), runtimes.litert(path, 1)(inputs), strict=True
    ):
        assert_close(actual, expected, 1e-4)


def test_sparse_weights():
    dense = normal(1, 4, 8) * np.repeat([[1, 0], [0, 0], [1, 1], [0, 1]], 4, axis=1).astype(
        np.float32
    )
    model = schema.ModelT.InitFromPackedBuf(
        one_operator("DENSIFY", [constant(dense)], [result()])[0]
    )
    model.buffers[1].data = dense[dense != 0].view(np.uint8)
    rows, blocks, within = (schema.DimensionMetadataT() for _ in range(3))
    rows.denseSize = within.denseSize = 4
    blocks.format = schema.DimensionType.SPARSE_CSR
    blocks.arraySegmentsType = blocks.arrayIndicesType = schema.SparseIndexVector.Uint8Vector
    blocks.arraySegments, blocks.arrayIndices = schema.Uint8VectorT(), schema.Uint8VectorT()
    blocks.arraySegments.values, blocks.arrayIndices.values = [0, 1, 1, 3, 4], [0, 0, 1, 1]
    model.subgraphs[0].tensors[0].sparsity = sparsity = schema.SparsityParametersT()
    sparsity.traversalOrder, sparsity.blockMap, sparsity.dimMetadata = (
        [0, 1, 2],
        [1],
        [rows, blocks, within],
    )
    np.testing.assert_array_equal(fv.Model(packed(model)).run({})["t1"], dense)


def test_the_content_tells_the_format(tmp_path):
    content, inputs = one_operator("RELU", [X], [result()])
    (tmp_path / "named.onnx").write_bytes(content)
    np.testing.assert_array_equal(fv.Model(tmp_path / "named.onnx").run(inputs)["t1"], X.clip(0))


@pytest.mark.parametrize("name", ["LSH_PROJECTION", "STABLEHLO_CASE", "edgetpu-custom-op"])
def test_a_missing_operator_is_named(name):
    with pytest.raises(fv.Error, match=name) as caught:
        fv.Model(one_operator(name, [X], [result()])[0])
    assert caught.value.kind == "unsupported"


def test_damaged_files_are_refused_or_run():
    content, inputs = one_operator(
        "CONV_2D", [X, weights(2, 1, 1, 8), weights(2)], [result()], "Conv2D", strideH=1, strideW=1
    )
    for size in range(8, len(content) - 8, 7):
        with pytest.raises(fv.Error):
            fv.Model(content[:size])
    refused = 0
    for place in range(len(content)):
        damaged = bytearray(content)
        damaged[place] ^= 0x81
        try:
            fv.Model(bytes(damaged)).run(inputs)
        except fv.Error:
            refused += 1
    assert refused > len(content) / 4


def test_cast_takes_stored_values():
    stored = np.arange(6, dtype=np.uint8)
    check("CAST", [Slot(stored, 0.5, 3)])
    check("CAST", [stored.astype(np.float32)], outputs=[result(np.uint8, 0.25, 9)])
