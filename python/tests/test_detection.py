"""Detection against torchvision, and whole detectors against ONNX Runtime."""

import foveal as fv
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from peers import detectors, runtimes
from support import F32_PRECISION, assert_close, normal, seeds
from torchvision import ops
from torchvision.models.detection._utils import BoxCoder


def random_boxes(seed, count, side=60):
    random = np.random.default_rng(seed)
    corners = random.uniform(-5, side, (count, 2))
    return np.float32(np.hstack([corners, corners + random.uniform(1, side / 2, (count, 2))]))


@given(seeds, st.integers(0, 300), st.sampled_from([0.1, 0.5, 0.9]))
def test_nms(device, seed, count, threshold):
    boxes, scores, labels = random_boxes(seed, count), normal(seed, count), np.arange(count) % 3
    tensors = torch.from_numpy(boxes), torch.from_numpy(scores)
    kept, kept_scores = fv.nms(boxes, scores, threshold, device=device)
    np.testing.assert_array_equal(kept, ops.nms(*tensors, threshold))
    np.testing.assert_array_equal(kept_scores, scores[kept])
    np.testing.assert_array_equal(
        fv.nms(boxes, scores, threshold, labels=labels, device=device)[0],
        ops.batched_nms(*tensors, torch.from_numpy(labels), threshold),
    )


@given(seeds, st.integers(1, 7))
def test_roi_pool(device, seed, size):
    x, rois = (
        normal(seed, 2, 5, 14, 17),
        np.hstack([np.float32([[0], [1], [1]]), random_boxes(seed, 3)]),
    )
    np.testing.assert_array_equal(
        fv.roi_pool(x, rois, (size, 3), 0.25, device=device),
        ops.roi_pool(torch.from_numpy(x), torch.from_numpy(rois), (size, 3), 0.25),
    )


def test_top_k_and_nonzero(device):
    x = normal(1, 5, 400)
    for actual, expected in zip(
        fv.top_k(x, 3, 0, False, device=device),
        torch.topk(torch.from_numpy(x), 3, 0, False),
        strict=True,
    ):
        np.testing.assert_array_equal(actual, expected)
    np.testing.assert_array_equal(fv.nonzero(x > 1, device=device), np.argwhere(x > 1))


def decoded(deltas, boxes, weights, size):
    return ops.clip_boxes_to_image(
        BoxCoder(weights).decode_single(torch.from_numpy(deltas), torch.from_numpy(boxes)), size
    )


def test_box_transform(device):
    boxes, deltas, weights = random_boxes(1, 50), 12 * normal(1, 50, 12), (10, 10, 5, 5)
    assert_close(
        fv.box_transform(boxes, deltas, (70, 50), weights, device=device),
        decoded(deltas, boxes, weights, (70, 50)),
    )


def test_proposals(device):
    scores, deltas, cell = normal(1, 2, 3, 6, 7), normal(1, 2, 12, 6, 7) / 2, random_boxes(1, 3, 30)
    rois, kept_scores = fv.proposals(
        scores, deltas, cell, (48, 56), 1 / 8, 60, 20, 0.5, 3, device=device
    )
    anchors = np.float32(
        [box + 8 * np.array([x, y, x, y]) for y in range(6) for x in range(7) for box in cell]
    )
    for image in range(2):
        best, order = torch.from_numpy(scores[image].transpose(1, 2, 0).ravel()).topk(60)
        boxes = decoded(
            deltas[image].transpose(1, 2, 0).reshape(-1, 4), anchors, (1, 1, 1, 1), (48, 56)
        )[order]
        large = ops.remove_small_boxes(boxes, 3)
        kept = large[ops.nms(boxes[large], best[large], 0.5)[:20]]
        assert_close(rois[rois[:, 0] == image, 1:], boxes[kept])
        np.testing.assert_array_equal(kept_scores[rois[:, 0] == image], best[kept])


def test_crop_resize_of_a_whole_image(device):
    x = normal(1, 2, 6, 7, 3)
    expected = torch.nn.functional.interpolate(
        torch.from_numpy(x).permute(0, 3, 1, 2), (11, 4), mode="bilinear", align_corners=True
    )
    assert_close(
        fv.crop_resize(x, [[0, 0, 1, 1]], [1], (11, 4), device=device),
        expected.permute(0, 2, 3, 1)[1:],
    )


@pytest.mark.parametrize("name", detectors.DETECTORS)
def test_detectors(tmp_path, opencl, name):
    path = detectors.export(name, tmp_path)
    ours, theirs = runtimes.foveal(path, 2, F32_PRECISION), runtimes.onnx_runtime(path, 2)
    for seed in [5, 6, 5]:
        inputs = {"input": detectors.scene(seed)}
        actual, expected = ours(inputs), theirs(inputs)
        assert len(expected[0]) >= 10
        assert [(y.dtype, y.shape) for y in actual] == [(y.dtype, y.shape) for y in expected]
        assert detectors.unmatched(actual, expected) == 0
        if "mask" in name:
            assert_close(actual[3], expected[3], 1e-3)
    on_device = list(fv.Model(path, opencl).run(inputs).values())
    assert [y.shape for y in on_device] == [y.shape for y in expected]
    assert detectors.unmatched(on_device, expected) == 0
    path.unlink()


@pytest.mark.parametrize("name", list(detectors.DETECTORS)[:2])
def test_a_frame_without_detections(tmp_path, monkeypatch, name):
    monkeypatch.setitem(
        detectors.DETECTORS, name, {"score_thresh" if "ssd" in name else "box_score_thresh": 1.0}
    )
    path = detectors.export(name, tmp_path)
    results = fv.Model(path).run({"input": detectors.scene(5)})
    assert [y.shape for y in results.values()] == [(0, 4), (0,), (0,)]
    path.unlink()
