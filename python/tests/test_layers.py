"""Network layers, on the reference and the CPU, against PyTorch and NumPy."""

import foveal as fv
import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from support import assert_close, normal, seeds, shapes

T = torch.from_numpy
small = st.integers(1, 3)


@given(seeds, small, small, small, st.integers(0, 2), st.integers(1, 2), small, st.integers(1, 6))
def test_convolution(device, seed, rank, size, stride, padding, dilation, groups, width):
    x, w, b = (
        normal(seed, 2, groups * width, *[7] * rank),
        normal(seed, groups * 2, width, *[size] * rank),
        normal(seed, groups * 2),
    )
    expected = getattr(F, f"conv{rank}d")(T(x), T(w), T(b), stride, padding, dilation, groups)
    assert_close(
        fv.convolution(x, w, b, stride, padding, dilation, groups, device=device), expected
    )


@pytest.mark.parametrize("algorithm", ["winograd2", "winograd4"])
def test_winograd_stays_accurate_over_many_channels(algorithm):
    x, w = np.abs(normal(1, 1, 512, 14, 14)), normal(2, 64, 512, 3, 3)
    assert_close(
        fv.convolution(x, w, padding=1, algorithm=algorithm),
        F.conv2d(T(x).double(), T(w).double(), padding=1),
    )


@given(seeds, small, st.integers(2, 4), small, st.integers(0, 1), st.integers(1, 2), small)
def test_deconvolution(device, seed, rank, size, stride, padding, dilation, groups):
    x, w, b = (
        normal(seed, 2, groups * 2, *[4] * rank),
        normal(seed, groups * 2, 3, *[size] * rank),
        normal(seed, groups * 3),
    )
    expected = getattr(F, f"conv_transpose{rank}d")(
        T(x), T(w), T(b), stride, padding, stride - 1, groups, dilation
    )
    assert_close(
        fv.deconvolution(
            x, w, b, stride, [(padding, padding - stride + 1)], dilation, groups, device=device
        ),
        expected,
    )


@given(
    seeds,
    shapes(4, 4, 6),
    st.integers(2, 3),
    small,
    st.integers(0, 1),
    st.booleans(),
    st.booleans(),
)
def test_pooling(device, seed, shape, size, stride, padding, ceil, count):
    x = normal(seed, *shape[:2], shape[2] + 3, shape[3] + 3)
    values, indices = fv.max_pool_with_indices(
        x, size, stride, padding, ceil_mode=ceil, device=device
    )
    expected = F.max_pool2d(T(x), size, stride, padding, ceil_mode=ceil, return_indices=True)
    np.testing.assert_array_equal(values, expected[0])
    np.testing.assert_array_equal(indices, expected[1])
    assert_close(
        fv.pooling(x, "average", size, stride, padding, 1, ceil, count, device=device),
        F.avg_pool2d(T(x), size, stride, padding, ceil, count),
    )
    assert_close(
        fv.pooling(x, "l2", size, stride, device=device), F.lp_pool2d(T(x), 2, size, stride)
    )


@given(seeds, shapes(3, 3, 30))
def test_matmul(device, seed, sizes):
    m, k, n = sizes
    a, b, bias = normal(seed, 2, 1, m, k), normal(seed, 3, k, n), normal(seed, n)
    assert_close(fv.matmul(a, b, bias, alpha=0.5, beta=2, device=device), 0.5 * a @ b + 2 * bias)
    assert_close(
        fv.fully_connected(a, b[0].T, bias, "relu", device=device),
        F.linear(T(a), T(b[0].T), T(bias)).relu(),
    )


@given(
    seeds,
    shapes(4, 4, 20),
    st.sampled_from(["linear", "cubic"]),
    st.sampled_from(["half_pixel", "align_corners", "antialias"]),
)
def test_resize(device, seed, sizes, kind, mode):
    x, smooth = normal(seed, 1, 2, *sizes[:2]), mode == "antialias"
    expected = F.interpolate(
        T(x), sizes[2:], mode="bi" + kind, align_corners=mode == "align_corners", antialias=smooth
    )
    options = (
        {"antialias": True, "exclude_outside": True, "cubic_coefficient": -0.5}
        if smooth
        else {"coordinates": mode}
    )
    assert_close(fv.resize(x, (1, 2, *sizes[2:]), kind, device=device, **options), expected, 2e-5)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (getattr(fv, name), getattr(F, name.replace("hard_", "hard")))
        for name in [
            "relu",
            "leaky_relu",
            "elu",
            "sigmoid",
            "hard_sigmoid",
            "tanh",
            "silu",
            "hard_swish",
            "gelu",
            "softplus",
            "softsign",
            "mish",
        ]
    ]
    + [
        (getattr(fv, name), getattr(torch, name))
        for name in [
            "exp",
            "log",
            "erf",
            "sqrt",
            "rsqrt",
            "floor",
            "ceil",
            "round",
            "sign",
            "sin",
            "atan",
        ]
    ]
    + [(fv.gelu_tanh, lambda x: F.gelu(x, approximate="tanh"))],
)
def test_activations(device, ours, theirs):
    x = np.linspace(-15, 15, 1201, dtype=np.float32)
    np.testing.assert_allclose(ours(x, device=device), theirs(T(x).double()), rtol=2e-6, atol=3e-7)


@pytest.mark.parametrize(
    "name",
    [
        "add",
        "subtract",
        "multiply",
        "minimum",
        "maximum",
        "remainder",
        "fmod",
        "less",
        "equal",
        "greater_equal",
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "u2", "i8"])
def test_binary_operators(device, name, dtype):
    a, b = (
        np.arange(-60, 60).reshape(4, 1, 30).astype(dtype),
        np.array([[-7], [3], [50]]).astype(dtype),
    )
    np.testing.assert_array_equal(
        getattr(fv, name)(a, b, device=device), getattr(np, name)(a, b), strict=True
    )


@given(seeds, shapes(1, 4), st.integers(0, 3), st.booleans())
def test_reductions(device, seed, shape, axis, keep):
    x, axis = normal(seed, *shape), axis % len(shape)
    kinds = {
        "sum": np.sum,
        "mean": np.mean,
        "product": np.prod,
        "min": np.min,
        "max": np.max,
        "arg_min": np.argmin,
        "arg_max": np.argmax,
    }
    for kind, theirs in kinds.items():
        np.testing.assert_allclose(
            fv.reduce(x, kind, axis, keep, device=device),
            theirs(x, axis, keepdims=keep),
            rtol=1e-5,
            atol=2e-6,
        )
    assert_close(fv.cumulative_sum(x, axis, device=device), np.cumsum(x, axis))


@given(seeds, shapes(3, 3, 7))
def test_normalisations(device, seed, sizes):
    x = normal(seed, 2, 3 * sizes[0], sizes[1] + 3, sizes[2] + 3)
    scale, bias, mean, variance = np.abs(normal(seed, 4, x.shape[1])) + np.float32(0.1)
    assert_close(
        fv.batch_norm(x, scale, bias, mean, variance, device=device),
        F.batch_norm(T(x), T(mean), T(variance), T(scale), T(bias)),
    )
    assert_close(
        fv.group_norm(x, scale, bias, 3, device=device), F.group_norm(T(x), 3, T(scale), T(bias))
    )
    assert_close(fv.instance_norm(x, device=device), F.instance_norm(T(x)))
    assert_close(
        fv.layer_norm(x, x[0, 0], x[1, 0], 2, device=device),
        F.layer_norm(T(x), x.shape[2:], T(x[0, 0]), T(x[1, 0])),
    )
    assert_close(fv.layer_norm(x, rms=True, device=device), F.rms_norm(T(x), x.shape[3:], eps=1e-5))
    assert_close(fv.l2_normalize(x, 1, device=device), F.normalize(T(x), dim=1))
    assert_close(
        fv.local_response_norm(x, 3, 0.5, device=device), F.local_response_norm(T(x), 3, 0.5)
    )


def test_data_movement(device):
    x, on = normal(1, 2, 12, 4, 6), {"device": device}
    for ours, theirs in [
        (fv.transpose(x, (2, 0, 3, 1), **on), x.transpose(2, 0, 3, 1)),
        (fv.slice(x, (1, -1), (9, -9), (1, 3), (3, -2), **on), x[:, 1:9:3, :, -1:-9:-2]),
        (fv.concat([x, x[:, :3]], 1, **on), np.concatenate([x, x[:, :3]], 1)),
        (fv.stack([x, -x], 2, **on), np.stack([x, -x], 2)),
        (fv.split(x, 1, parts=5, **on)[3], T(x).chunk(5, 1)[3]),
        (fv.gather(x, [[1, -1], [0, 3]], 2, **on), np.take(x, [[1, -1], [0, 3]], 2)),
        (fv.tile(x, (2, 1, 3, 2), **on), np.tile(x, (2, 1, 3, 2))),
        (fv.reverse(x, (0, 3), **on), np.flip(x, (0, 3))),
        (fv.select(x > 0, x, 0, **on), np.where(x > 0, x, 0)),
        (fv.depth_to_space(x, 2, "channels_first", **on), F.pixel_shuffle(T(x), 2)),
        (fv.space_to_depth(x, 2, "channels_first", **on), F.pixel_unshuffle(T(x), 2)),
        (fv.channel_shuffle(x, 3, **on), F.channel_shuffle(T(x), 3)),
        (fv.range(1, 3, 0.25, **on), np.arange(1, 3, 0.25)),
    ]:
        np.testing.assert_array_equal(ours, theirs)


@given(seeds)
def test_detection_output_suppresses_as_torchvision_does(device, seed):
    priors = fv.prior_box((6, 6), (100, 100), [20, 35])
    scores = np.random.default_rng(seed).random((1, 72, 1), np.float32)
    rows, counts = fv.detection_output(
        np.zeros((1, 72, 4), np.float32), scores, priors, 0, 0.3, -1, device=device
    )
    boxes = priors[0].reshape(-1, 4)
    assert_close(
        rows[0, : counts[0], 2:],
        boxes[torchvision.ops.nms(T(boxes), T(scores[0, :, 0]), 0.3).numpy()],
    )


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int16", "uint32", "int32"])
def test_small_integers_sum_and_multiply_in_64_bits(device, dtype):
    x = np.full((2, 3200), 100).astype(dtype)
    for ours, expected in [
        (fv.reduce(x, "sum", 1, device=device), x.sum(1)),
        (fv.reduce(x[:, :9], "product", 1, device=device), x[:, :9].prod(1)),
        (fv.cumulative_sum(x, 1, device=device), x.cumsum(1)),
    ]:
        np.testing.assert_array_equal(ours, expected, strict=True)


@pytest.mark.parametrize("algorithm", ["winograd2", "winograd4"])
def test_winograd_puts_infinities_where_the_direct_convolution_does(device, algorithm):
    x, weights = normal(1, 2, 16, 13, 14), normal(2, 20, 16, 3, 3)
    x[0, 1, 0, 0], x[0, 2, 1, 1], x[1, 3, 7, 8], x[1, 0, 12, 13] = np.inf, -np.inf, np.nan, np.inf
    weights[4, 1] = 0
    ours, direct = (
        fv.convolution(x, weights, padding=1, activation="relu", algorithm=choice, device=device)
        for choice in (algorithm, "direct")
    )
    np.testing.assert_allclose(ours, direct, atol=5e-4)
