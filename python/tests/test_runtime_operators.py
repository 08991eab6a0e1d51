"""The operators that ONNX Runtime's optimizer writes, against ONNX Runtime."""

import foveal as fv
import numpy as np
import pytest
from onnx import helper
from support import assert_close, normal, onnx_model, onnx_runtime

BATCH, LENGTH, HEADS, WIDTH, PAST = 2, 5, 4, 64, 3
X = normal(1, BATCH, LENGTH, WIDTH)
WEIGHTS, BIAS = normal(2, WIDTH, 3 * WIDTH) / 8, normal(3, 3 * WIDTH)
GAMMA, BETA = normal(4, WIDTH), normal(5, WIDTH)
PADDING = np.int32([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]])
ANGLES = normal(6, 20, 8)
TABLES = [np.cos(ANGLES), np.sin(ANGLES)]


def saved(op, inputs, outputs, attributes):
    """An input that is None is left out, as is an output that is "-"."""
    given = {f"x{i}": np.asarray(x) for i, x in enumerate(inputs) if x is not None}
    names = [name.strip("-") for name in outputs.split()]
    node = helper.make_node(
        op,
        [f"x{i}" * (x is not None) for i, x in enumerate(inputs)],
        names,
        domain="" if op == "SimplifiedLayerNormalization" else "com.microsoft",
        **attributes,
    )
    model = onnx_model([node], given, [name for name in names if name])
    model.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return model.SerializeToString(), given


@pytest.fixture
def check(model_device):
    def against_onnx_runtime(op, inputs, outputs="y", **attributes):
        content, given = saved(op, inputs, outputs, attributes)
        results = fv.Model(content, model_device).run(given).values()
        for result, expected in zip(results, onnx_runtime(content, given), strict=True):
            assert_close(result, expected)

    return against_onnx_runtime


def test_activations(check):
    check("Gelu", [X])
    check("BiasGelu", [X, BETA])
    check("FastGelu", [X])
    check("FastGelu", [X, BETA])
    check("QuickGelu", [X])
    check("QuickGelu", [X], alpha=1.0)


def test_products(check):
    check("FusedMatMul", [X, X], transB=1, alpha=0.5)
    check("FusedMatMul", [X, X], transA=1)
    check("FusedMatMul", [X, normal(1, WIDTH, LENGTH, 3)], transBatchA=1, transBatchB=1)
    check("FusedGemm", [X[0], WEIGHTS, BIAS], activation="Relu", alpha=0.5)
    check("FusedGemm", [X[0], X[1]], activation="LeakyRelu", activation_alpha=0.2, transB=1)


def test_norms(check):
    skip = normal(7, *X.shape)
    check("SimplifiedLayerNormalization", [X, GAMMA], epsilon=0.1)
    check("SkipLayerNormalization", [X, skip, GAMMA])
    check("SkipLayerNormalization", [X, skip, GAMMA, BETA, -GAMMA], "y - - sum", epsilon=0.1)
    check("SkipSimplifiedLayerNormalization", [X, skip, GAMMA, BETA], "y - - sum", epsilon=0.1)


def test_embeddings(check):
    tokens = np.arange(10, dtype=np.int32).reshape(BATCH, LENGTH)
    words, places, segments = (normal(rows, rows, WIDTH) for rows in (10, 11, 2))
    mask = np.int32([[1, 1, 1, 0, 0], [1] * 5])
    check("EmbedLayerNormalization", [tokens, None, words, places, None, GAMMA, BETA], "y lengths")
    check(
        "EmbedLayerNormalization",
        [tokens, PADDING, words, places, segments, GAMMA, BETA, mask, 9 - tokens],
        "y lengths sum",
    )


@pytest.mark.parametrize(
    "mask",
    [
        None,
        np.int32([3, 5]),
        np.int32([4, 5, 1, 2]),
        PADDING,
        PADDING[:, None] * PADDING[:1, :, None] | np.eye(5, dtype=np.int32),
    ],
)
def test_attention(check, mask):
    check("Attention", [X, WEIGHTS, BIAS, mask], num_heads=HEADS)
    bias = normal(8, 1, HEADS, LENGTH, LENGTH)
    check(
        "Attention",
        [X, WEIGHTS, BIAS, mask, None, bias],
        num_heads=HEADS,
        scale=0.1,
        qkv_hidden_sizes=[48, 48, 96],
    )


def test_attention_with_a_cache(check):
    past = normal(8, 2, BATCH, HEADS, PAST, 16)
    check(
        "Attention", [X, WEIGHTS, BIAS, None, past], "y present", num_heads=HEADS, unidirectional=1
    )


def test_quantized_attention(check):
    x, weights = (X * 20 + 128).astype(np.uint8), (WEIGHTS * 100).astype(np.int8)
    scales = np.float32(0.05), np.full(3 * WIDTH, 0.01, np.float32)
    check("QAttention", [x, weights, BIAS, *scales, PADDING, np.uint8(128)], num_heads=HEADS)


def test_multi_head_attention(check):
    k, v = normal(8, *X.shape), normal(9, *X.shape)
    past = [normal(seed, BATCH, HEADS, PAST, 16) for seed in (1, 2)]
    check("MultiHeadAttention", [X, k, v, BIAS, PADDING], num_heads=HEADS)
    check("MultiHeadAttention", [X, *past], num_heads=HEADS)
    check(
        "MultiHeadAttention",
        [X, k, v, None, None, None, *past],
        "y keys values",
        num_heads=HEADS,
        unidirectional=1,
    )


@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding(check, interleaved):
    places = np.arange(10).reshape(BATCH, LENGTH)
    check("RotaryEmbedding", [X, places, *TABLES], interleaved=interleaved)
    check(
        "RotaryEmbedding",
        [X, np.int64([3]), *TABLES],
        interleaved=interleaved,
        num_heads=2,
        rotary_embedding_dim=16,
    )
    check(
        "RotaryEmbedding",
        [X.reshape(BATCH, HEADS, LENGTH, 16), places, *TABLES],
        interleaved=interleaved,
    )


@pytest.mark.parametrize(
    "options", [{}, {"do_rotary": 1}, {"local_window_size": 2}, {"softcap": 2.0}]
)
@pytest.mark.parametrize(("batch", "length", "past"), [(2, 5, 0), (2, 1, 6), (1, 3, 4)])
def test_group_query_attention(check, options, batch, length, past):
    q, k, v = (normal(seed, batch, length, size) for seed, size in enumerate([WIDTH, 32, 32]))
    cache = [normal(seed, batch, 2, past, 16) for seed in (4, 5)]
    rest = [*cache, np.full(batch, past + length - 1, np.int32), np.int32(past + length)]
    rest += TABLES * ("do_rotary" in options)
    for projections in [q, k, v], [np.concatenate([q, k, v], -1), None, None]:
        check(
            "GroupQueryAttention",
            projections + rest,
            "y keys values",
            num_heads=HEADS,
            kv_num_heads=2,
            **options,
        )


def test_texts_of_different_lengths_share_a_cache(check):
    q, k, v = (normal(seed, 2, 1, size) for seed, size in enumerate([WIDTH, 32, 32]))
    cache = [normal(seed, 2, 2, 6, 16) for seed in (4, 5)]
    for part in cache:
        part[0, :, 2:] = 0
    inputs = [q, k, v, *cache, np.int32([2, 6]), np.int32(7), *TABLES]
    check(
        "GroupQueryAttention", inputs, "y keys values", num_heads=HEADS, kv_num_heads=2, do_rotary=1
    )


def test_one_text_appends_to_its_cache_unless_it_is_padded():
    q, k, v = (normal(seed, 1, 1, size) for seed, size in enumerate([WIDTH, 32, 32]))
    cache = [normal(seed, 1, 2, 6, 16) for seed in (4, 5)]
    inputs = [q, k, v, *cache, np.int32([6]), np.int32(7)]
    options = {"num_heads": HEADS, "kv_num_heads": 2}
    content, given = saved("GroupQueryAttention", inputs, "y keys values", options)
    model = fv.Model(content)
    for last in 6, 2:
        given["x5"] = np.int32([last])
        assert_close(model.run(given)["y"], onnx_runtime(content, given)[0])
        assert ("scatter" in [layer.op for layer in model.profile(given)]) == (last == 2)


def test_what_is_not_supported_is_named():
    content, given = saved(
        "Attention", [X, WEIGHTS, BIAS], "y", {"num_heads": HEADS, "do_rotary": 1}
    )
    with pytest.raises(fv.Error, match="do_rotary"):
        fv.Model(content).run(given)
