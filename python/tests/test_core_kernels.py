"""The five core kernels, on every device, against outside implementations."""

import itertools

import foveal as fv
import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given
from hypothesis import strategies as st
from support import assert_close, normal, one_node, onnx_runtime, seeds, shapes
from torchvision.models.detection.anchor_utils import DefaultBoxGenerator


@given(seeds, shapes(1, 3, 40), st.integers(0, 2), st.sampled_from([1.0, 0.25, -3.0]))
def test_softmax_matches_pytorch(device, seed, shape, axis, beta):
    x, axis = 5 * normal(seed, *shape), axis % len(shape)
    z = beta * torch.from_numpy(x).double()
    np.testing.assert_allclose(
        fv.softmax(x, axis, beta, device=device), z.softmax(axis), rtol=1e-5, atol=1e-6
    )
    np.testing.assert_allclose(
        fv.log_softmax(x, axis, beta, device=device), z.log_softmax(axis), rtol=1e-5, atol=1e-6
    )


@given(
    st.lists(st.sampled_from([0.0, 1.0, -50.0, np.inf, -np.inf, np.nan]), min_size=1, max_size=4)
)
def test_softmax_of_non_finite_values_matches_pytorch(device, row):
    x = np.array(row, np.float32)
    np.testing.assert_allclose(
        fv.softmax(x, device=device), torch.softmax(torch.from_numpy(x), 0), atol=1e-6
    )


@given(seeds, shapes(2, 2, 40), st.sampled_from([np.uint8, np.int8]), st.booleans())
def test_quantized_softmax_is_within_one_step(device, seed, shape, dtype, log):
    stored = np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)
    result = (fv.log_softmax if log else fv.softmax)(
        fv.tensor(stored, fv.Quantization(0.07, 3)), device=device
    )
    exact = (torch.log_softmax if log else torch.softmax)(
        torch.from_numpy(0.07 * (stored - 3.0)), -1
    ).numpy()
    steps = exact / result.quantization.scale + result.quantization.zero_point
    assert np.abs(result.numpy() - steps.clip(np.iinfo(dtype).min, np.iinfo(dtype).max)).max() <= 1


@given(
    seeds,
    shapes(1, 4, 5),
    st.sampled_from(["constant", "reflect", "symmetric", "edge", "wrap"]),
    st.sampled_from(["f4", "u1", "i8", "f2"]),
)
def test_pad_matches_numpy(device, seed, shape, mode, dtype):
    x = np.abs(40 * normal(seed, *shape)).astype(dtype)
    padding = np.random.default_rng(seed).integers(0, 12, (len(shape), 2))
    expected = np.pad(x, padding, mode, **({"constant_values": 7} if mode == "constant" else {}))
    np.testing.assert_array_equal(fv.pad(x, padding, mode, 7, device=device), expected, strict=True)


def boxes(seed, batch):
    random = np.random.default_rng(seed)
    corners = random.uniform(-8, 25, (6, 2))
    return np.hstack(
        [random.integers(0, batch, (6, 1)), corners, corners + random.uniform(0, 25, (6, 2))]
    ).astype(np.float32)


@given(seeds, shapes(4, 4, 14), shapes(2, 2, 5), st.integers(0, 3), st.booleans())
def test_roi_align_matches_torchvision(device, seed, shape, bins, ratio, aligned):
    x, rois = normal(seed, *shape), boxes(seed, shape[0])
    expected = torchvision.ops.roi_align(
        torch.from_numpy(x), torch.from_numpy(rois), bins, 0.5, ratio, aligned
    ).numpy()
    options = (bins, 0.5, ratio, "half_pixel" if aligned else "legacy")
    np.testing.assert_allclose(fv.roi_align(x, rois, *options, device=device), expected, atol=2e-5)
    nhwc = fv.roi_align(
        x.transpose(0, 2, 3, 1).copy(), rois, *options, layout="nhwc", device=device
    )
    np.testing.assert_allclose(nhwc.transpose(0, 3, 1, 2), expected, atol=2e-5)


@given(seeds, st.integers(0, 3))
def test_roi_align_max_matches_onnx_runtime(device, seed, ratio):
    x, rois = normal(seed, 2, 3, 12, 13), boxes(seed, 2)
    inputs = {"x": x, "rois": rois[:, 1:].copy(), "batch": rois[:, 0].astype(np.int64)}
    model = one_node(
        "RoiAlign",
        inputs,
        opset=16,
        mode="max",
        output_height=2,
        output_width=3,
        sampling_ratio=ratio,
        spatial_scale=0.5,
    )
    np.testing.assert_allclose(
        fv.roi_align(x, rois, (2, 3), 0.5, ratio, mode="max", device=device),
        onnx_runtime(model, inputs)[0],
        atol=2e-5,
    )


@pytest.mark.parametrize("cells", [1, 5, 19])
def test_prior_box_matches_torchvision(device, cells):
    generator = DefaultBoxGenerator([[2, 3]], scales=[0.2, 0.4], clip=False)
    centre, size = generator._grid_default_boxes([[cells, cells + 1]], [300, 300]).split(2, dim=1)
    priors = fv.prior_box((cells, cells + 1), (300, 300), [60], [120], [2, 3], device=device)
    assert_close(priors[0].reshape(-1, 4), torch.cat([centre - size / 2, centre + size / 2], dim=1))
    np.testing.assert_array_equal(
        priors[1],
        np.float32(list(itertools.islice(itertools.cycle([0.1, 0.1, 0.2, 0.2]), priors.shape[1]))),
    )


@given(seeds, shapes(2, 2, 150), st.integers(0, 255))
def test_keypoints_match_numpy(device, seed, shape, threshold):
    image = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
    y, x = np.nonzero(image >= threshold)
    expected = np.zeros(len(x), fv.KEYPOINT)
    expected["x"], expected["y"], expected["strength"], expected["tracking_status"] = (
        x,
        y,
        image[y, x],
        1,
    )
    np.testing.assert_array_equal(fv.threshold_keypoints(image, threshold, device=device), expected)


def test_keypoints_never_drop_points_silently():
    image = np.ones((2, 3), np.uint8)
    with pytest.raises(fv.Error, match="there are 6 points, and room for 4"):
        fv.threshold_keypoints(image, 1, capacity=4)
    out = np.zeros(4, fv.KEYPOINT)
    points, count = fv.threshold_keypoints(image, 1, out=out, return_count=True)
    assert (count, points["x"].tolist(), out["y"].tolist()) == (6, [0, 1, 2, 0], [0, 0, 0, 1])
