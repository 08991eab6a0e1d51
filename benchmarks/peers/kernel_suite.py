"""The core kernels, each against every peer that has it."""

from collections.abc import Callable, Iterator
from typing import Any

import cv2
import foveal as fv
import numpy as np
import torch
import torchvision

from .report import Report, timing_table
from .single_operators import litert_peer, onnx_peers
from .timing import OURS, Contender, check_agreement, compare

# The work, the contenders, and what puts a contender's result in a common form.
Case = tuple[str, dict[str, Contender], Callable[[str, Any], Any]]

RANDOM = np.random.default_rng(1)


def unchanged(_name: str, result: Any) -> Any:
    """For contenders whose results have one form."""
    return result


def softmax_case(shape: tuple[int, int], device: fv.Device) -> Case:
    """Softmax along the rows."""
    x = RANDOM.standard_normal(shape, dtype=np.float32)
    tensor = torch.from_numpy(x)
    contenders = {
        OURS: lambda: fv.softmax(x, device=device),
        **onnx_peers("Softmax", {"x": x}, {}, device.threads),
        **litert_peer("SOFTMAX", "SoftmaxOptions", {"beta": 1.0}, [x, x], device.threads),
        "PyTorch": lambda: torch.softmax(tensor, -1),
    }
    return f"softmax {shape[0]}x{shape[1]}", contenders, unchanged


def roi_align_cases(device: fv.Device) -> Iterator[Case]:
    """1000 boxes of 24 to 244 pixels. Peers that lack NHWC keep their NCHW input."""
    x = RANDOM.standard_normal((1, 256, 200, 272), dtype=np.float32)
    nhwc = np.ascontiguousarray(x.transpose(0, 2, 3, 1))
    sizes = RANDOM.uniform(24, 244, (1000, 2))
    corners = RANDOM.uniform(0, 1, (1000, 2)) * ([1088, 800] - sizes)
    rois = np.hstack([np.zeros((1000, 1)), corners, corners + sizes]).astype(np.float32)
    inputs = {"x": x, "rois": np.ascontiguousarray(rois[:, 1:]), "batch": np.zeros(1000, np.int64)}
    peers = {
        **onnx_peers(
            "RoiAlign",
            inputs,
            {},
            device.threads,
            output_height=7,
            output_width=7,
            sampling_ratio=2,
            spatial_scale=0.25,
            coordinate_transformation_mode="half_pixel",
            mode="avg",
        ),
        "PyTorch": lambda: torchvision.ops.roi_align(
            torch.from_numpy(x), torch.from_numpy(rois), 7, 0.25, 2, aligned=True
        ),
    }
    yield (
        "ROI align NCHW",
        {OURS: lambda: fv.roi_align(x, rois, 7, 0.25, 2, device=device), **peers},
        unchanged,
    )
    ours = {
        OURS: lambda: fv.roi_align(nhwc, rois, 7, 0.25, 2, layout="nhwc", device=device).transpose(
            0, 3, 1, 2
        )
    }
    yield "ROI align NHWC", ours | peers, unchanged


def pad_case(device: fv.Device) -> Case:
    """Reflection by 3 on each side of 64 maps."""
    x = RANDOM.standard_normal((1, 64, 256, 256), dtype=np.float32)
    padding = [(0, 0), (0, 0), (3, 3), (3, 3)]
    padded = np.empty((1, 64, 262, 262), np.float32)

    def opencv() -> Any:
        for plane, out in zip(x[0], padded[0], strict=True):
            cv2.copyMakeBorder(plane, 3, 3, 3, 3, cv2.BORDER_REFLECT_101, dst=out)
        return padded

    contenders = {
        OURS: lambda: fv.pad(x, padding, "reflect", device=device),
        **onnx_peers(
            "Pad", {"x": x}, {"pads": np.array(padding).T.flatten()}, device.threads, mode="reflect"
        ),
        **litert_peer(
            "MIRROR_PAD",
            "MirrorPadOptions",
            {"mode": 0},
            [x, np.array(padding, np.int32), padded],
            device.threads,
        ),
        "PyTorch": lambda: torch.nn.functional.pad(torch.from_numpy(x), (3, 3, 3, 3), "reflect"),
        "OpenCV": opencv,
    }
    return "reflect pad 64x256x256", contenders, unchanged


def keypoints_case(device: fv.Device) -> Case:
    """1080p, with 1% of the pixels set."""
    image = (RANDOM.random((1080, 1920)) < 0.01).astype(np.uint8) * 200
    contenders = {
        OURS: lambda: fv.threshold_keypoints(image, 128, device=device),
        "PyTorch": lambda: torch.nonzero(torch.from_numpy(image) >= 128),
        "OpenCV": lambda: cv2.findNonZero(cv2.threshold(image, 127, 255, cv2.THRESH_BINARY)[1]),
    }

    def as_xy(name: str, points: Any) -> Any:
        if name == OURS:
            return np.stack([points["x"], points["y"]], axis=1)
        return np.asarray(points).reshape(-1, 2)[:, :: -1 if name == "PyTorch" else 1]

    return "key points 1080p", contenders, as_xy


def cases(device: fv.Device) -> Iterator[Case]:
    """Each case, made only when its turn comes."""
    for shape in (1024, 1000), (8, 50257), (8732, 21), (17640, 2):
        yield softmax_case(shape, device)
    yield from roi_align_cases(device)
    yield pad_case(device)
    yield keypoints_case(device)


def run(threads: list[int], turns: int) -> Report:
    """Times every case, on the first of the thread counts."""
    device = fv.Device("cpu", threads=threads[0])
    torch.set_num_threads(device.threads)
    cv2.setNumThreads(device.threads)
    comparisons = []
    for work, contenders, common_form in cases(device):
        check_agreement(
            work, {name: [np.array(common_form(name, call()))] for name, call in contenders.items()}
        )
        comparisons.append(compare(work, contenders, turns))
    title = f"{device.threads} thread{'s' * (device.threads > 1)}"
    return Report(f"{title}:\n\n" + timing_table(comparisons, {}), {title: comparisons})
