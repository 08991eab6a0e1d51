"""TFLite's rarer operators, and MediaPipe's."""

import foveal as fv
import numpy as np
import pytest
import torch
from ai_edge_litert import schema_py_generated as schema
from support import assert_close, normal
from test_tflite import check
from tflite_files import File, Slot, Subgraph, constant, one_operator, plain_litert, result

X = normal(1, 2, 6, 7, 8)
INTEGERS = np.int32(X * 100)
INDICES = {"outputs": [result(np.int32)]}
EDGES = np.float32([0, -0.0, 1, -2, np.inf, -np.inf])


def picks(count, *shape):
    return np.random.default_rng(2).integers(0, count, shape).astype(np.int32)


def real(value):
    return constant(np.array(value, np.float32))


def boxes_and_scores():
    corners = np.random.default_rng(3).random((60, 2), np.float32)
    return [np.concatenate([corners, corners + 0.4], 1), np.abs(normal(4, 60))]


VOLUME = {"strideD": 2, "strideH": 1, "strideW": 2, "dilationDFactor": 1, "dilationWFactor": 1}
CASES = [
    ("ATAN2", [X, X[::-1].copy()], None, {}),
    ("ATAN2", [np.repeat(EDGES, 6), np.tile(EDGES, 6)], None, {}),
    ("BITWISE_XOR", [INTEGERS, INTEGERS[0]], None, INDICES),
    ("BROADCAST_ARGS", [np.int32([3, 1, 2]), np.int32([5, 1])], None, INDICES),
    ("BUCKETIZE", [X.round()], "Bucketize", {"boundaries": [-1, 0, 0.5], **INDICES}),
    *[
        (
            "CONV_3D",
            [X[None], constant(normal(2, 2, 3, 2, 8, 4)), real([1, 2, 3, 4])],
            "Conv3D",
            fields,
        )
        for fields in [VOLUME | {"padding": 0, "dilationHFactor": 2}, VOLUME | {"padding": 1}]
    ],
    (
        "CONV_3D_TRANSPOSE",
        [constant([1, 4, 6, 14, 3]), constant(normal(2, 2, 3, 3, 3, 8)), X[None]],
        "Conv3D",
        VOLUME,
    ),
    ("DYNAMIC_UPDATE_SLICE", [X, -X[:1, :2], np.int32([1, 9, 0, 0])], None, {}),
    ("DYNAMIC_UPDATE_SLICE", [X, -X[:, :, :3, :2], np.int32([0, 0, -1, 3])], None, {}),
    ("EMBEDDING_LOOKUP", [picks(7, 5), constant(X[0, 0])], None, {}),
    ("EMBEDDING_LOOKUP", [picks(7, 5), constant(np.int8(X[0, 0] * 20), 0.1)], None, {}),
    ("EMBEDDING_LOOKUP", [picks(2, 5), constant(np.int8(X[:, 0, 0] * 20), [0.1, 0.3])], None, {}),
    ("FAKE_QUANT", [X], "FakeQuant", {"min": -0.7, "max": 1.3, "numBits": 5}),
    ("GATHER", [X, picks(7, 2, 3, 4)], "Gather", {"axis": 2, "batchDims": 1}),
    ("GATHER", [X, picks(8, 2, 6)], "Gather", {"axis": -1, "batchDims": 2}),
    ("GATHER", [X, picks(8, 2, 5)], "Gather", {"axis": 3, "batchDims": -1}),
    ("MATRIX_DIAG", [X[0]], None, {}),
    ("MATRIX_SET_DIAG", [X, -X[..., 0]], None, {}),
    ("MATRIX_SET_DIAG", [X[..., :3].copy(), -X[..., :3, 0]], None, {}),
    *[
        (
            "NON_MAX_SUPPRESSION_V4",
            [*boxes_and_scores(), constant(most), real(overlap), real(0.2)],
            None,
            {"outputs": [result(np.int32)] * 2},
        )
        for most, overlap in [(5, 0.3), (70, 0.3), (4, 0)]
    ],
    *[
        (
            "NON_MAX_SUPPRESSION_V5",
            [*boxes_and_scores(), constant(40), real(overlap), real(0.2), real(sigma)],
            None,
            {"outputs": [result(np.int32), result(), result(np.int32)]},
        )
        for overlap, sigma in [(0.3, 0), (1, 0.25)]
    ],
    *[
        ("ONE_HOT", [picks(7, 2, 3) - 1, constant(5), real(2), real(-1)], "OneHot", {"axis": axis})
        for axis in (-1, 1)
    ],
    ("REVERSE_SEQUENCE", [X, picks(7, 8)], "ReverseSequence", {"seqDim": 1, "batchDim": 3}),
    ("RIGHT_SHIFT", [INTEGERS, picks(5, 8)], None, INDICES),
    ("SCATTER_ND", [picks(3, 6, 7, 2), X[0], constant([3, 4, 8])], None, {}),
    ("SEGMENT_SUM", [X[0], np.int32([0, 0, 1, 2, 2, 2])], None, {}),
    (
        "SPARSE_TO_DENSE",
        [np.int32([[0, 1], [2, 0]]), constant([3, 2]), real([5, 6]), real(1)],
        "SparseToDense",
        {},
    ),
    ("SPARSE_TO_DENSE", [np.int32([1, 3]), constant([5]), real(5), real(1)], "SparseToDense", {}),
    ("TOPK_V2", [X.round(), constant(3)], None, {"outputs": [result(), result(np.int32)]}),
    (
        "TOPK_V2",
        [Slot(np.int8(X * 20), 0.1, 3), np.array(2, np.int32)],
        None,
        {"outputs": [result(np.int8, 0.1, 3), result(np.int32)]},
    ),
    *[
        (f"UNSORTED_SEGMENT_{kind}", [X[0], np.int32([3, 0, -1, 3, 1, 0]), constant(4)], None, {})
        for kind in ["MAX", "MIN", "PROD", "SUM"]
    ],
    ("WHERE", [X > 1], None, {"outputs": [result(np.int64)]}),
]


@pytest.mark.parametrize(
    ("name", "inputs", "options", "fields"), CASES, ids=[case[0] for case in CASES]
)
def test_operators(name, inputs, options, fields):
    check(name, inputs, options, **fields)


@pytest.mark.parametrize("lengths", [[1, 16], [8, 4], [4, 8]])
def test_spectra(model_device, lengths):
    graph, pairs = Subgraph(File()), result(np.complex64)
    spectrum = graph.add("RFFT2D", [graph.input(X), constant(lengths)], [pairs])
    flat = graph.add("RESHAPE", [spectrum, constant([12, -1])], [pairs])
    squared = graph.add("MUL", [flat, flat], [pairs], "Mul")
    parts = [graph.add(name, [squared], [result()]) for name in ["REAL", "IMAG", "COMPLEX_ABS"]]
    graph.returns(*parts, spectrum)
    *expected, complex_numbers = plain_litert(graph.file.content(), {"t0": X})
    expected.append(np.stack([complex_numbers.real, complex_numbers.imag], -1))
    results = fv.Model(graph.file.content(), model_device).run({"t0": X})
    for actual, wanted in zip(results.values(), expected, strict=True):
        assert_close(actual, wanted)


def test_weights_of_four_bits():
    graph, values = Subgraph(File()), np.arange(-8, 7, dtype=np.int8)
    nibbles = np.append(values, np.int8(0)).view(np.uint8) & 15
    table = graph.tensor(constant(nibbles[::2] | nibbles[1::2] << 4, 0.5))
    graph.table.tensors[table].type, graph.table.tensors[table].shape = (
        schema.TensorType.INT4,
        [5, 3],
    )
    graph.returns(graph.add("EMBEDDING_LOOKUP", [graph.input(picks(5, 9)), table], [result()]))
    (rows,) = fv.Model(graph.file.content()).run({"t1": picks(5, 9)}).values()
    np.testing.assert_array_equal(rows, values.reshape(5, 3)[picks(5, 9)] / 2)


def channels_first(x):
    return torch.from_numpy(x).permute(0, 3, 1, 2)


def channels_last(x):
    return x.permute(0, 2, 3, 1).numpy()


@pytest.mark.parametrize(("padding", "cut"), [(1, 1), (2, 0)])
def test_mediapipe_transposed_convolution(model_device, padding, cut):
    weights, bias = normal(2, 3, 4, 4, 8), normal(3, 3)
    options = np.int32([padding, 2, 2]).tobytes()
    content, inputs = one_operator(
        "Convolution2DTransposeBias", [X, constant(weights), constant(bias)], [result()], options
    )
    expected = torch.conv_transpose2d(
        channels_first(X), channels_first(weights).transpose(0, 1), torch.from_numpy(bias), 2, cut
    )
    assert_close(fv.Model(content, model_device).run(inputs)["t3"], channels_last(expected))


def test_mediapipe_pooling_and_unpooling(model_device):
    graph, x = Subgraph(File()), normal(1, 2, 6, 8, 5)
    options = np.int32([1, 2, 3, 2, 3, 0, 0, 0, 0, 0]).tobytes()
    pooled = graph.add("MaxPoolingWithArgmax2D", [graph.input(x)], [result(), result()], options)
    graph.returns(*pooled, graph.add("MaxUnpooling2D", pooled, [result()], options))
    maxima, places, spread = fv.Model(graph.file.content(), model_device).run({"t0": x}).values()
    windows = x.reshape(2, 2, 3, 4, 2, 5).transpose(0, 1, 3, 5, 2, 4).reshape(2, 2, 4, 5, 6)
    np.testing.assert_array_equal(maxima, windows.max(-1))
    assert_close(places, windows.argmax(-1) + 0.1)
    found = torch.nn.functional.max_pool2d(channels_first(x), (3, 2), return_indices=True)
    np.testing.assert_array_equal(
        spread, channels_last(torch.nn.functional.max_unpool2d(*found, (3, 2)))
    )


def test_mediapipe_indices_count_the_padding():
    options = np.int32([1, 1, 1, 3, 3, 0]).tobytes()
    content, inputs = one_operator("MaxPoolingWithArgmax2D", [X], [result(), result()], options)
    padded = np.pad(X, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2)).reshape(*X.shape, 9)
    assert_close(fv.Model(content).run(inputs)["t2"], windows.argmax(-1) + 0.1)


def test_unsupported_types_are_named():
    graph = Subgraph(File())
    graph.returns(graph.add("TensorListReserve", [graph.input(X)], [result()]))
    graph.table.tensors[1].type = schema.TensorType.VARIANT
    with pytest.raises(fv.Error, match="CUSTOM TensorListReserve, VARIANT"):
        fv.Model(graph.file.content())
