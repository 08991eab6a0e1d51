"""GridSample, DeformConv and the networks that sample their maps, against ONNX Runtime."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision
import transformers

from . import runtimes
from .network_suite import EXPORTS
from .report import Report, mean_and_least, timing_table
from .runtimes import ORT
from .single_operators import onnx_node
from .timing import OURS, Comparison, check_agreement, compare
from .transformer_models import export

# The maps' shape, that of each map's points, and the node's attributes.
SAMPLINGS: dict[str, tuple[tuple[int, ...], tuple[int, ...], dict[str, Any]]] = {
    "RAFT's lookup": ((3072, 1, 48, 64), (9, 9), {"align_corners": 1}),
    "RT-DETR's attention": ((8, 32, 80, 80), (300, 4), {}),
    "A picture": ((1, 3, 720, 1280), (720, 1280), {}),
    "A picture, nearest": ((1, 3, 720, 1280), (720, 1280), {"mode": "nearest"}),
    "A picture, cubic": ((1, 3, 480, 640), (480, 640), {"mode": "cubic"}),
    "A picture, reflected": ((1, 3, 480, 640), (480, 640), {"padding_mode": "reflection"}),
    "64 channels": ((1, 64, 128, 128), (128, 128), {}),
    "256 channels, border": ((2, 256, 32, 32), (32, 32), {"padding_mode": "border"}),
    "Descriptors at key points": ((1, 64, 60, 80), (4096, 1), {"mode": "cubic"}),
    "A volume": ((1, 4, 48, 48, 48), (48, 48, 48), {}),
}


class RtDetr(torch.nn.Module):  # type: ignore[misc]
    """With a ResNet-18, and only the scores and boxes as outputs."""

    def __init__(self) -> None:
        super().__init__()
        backbone = transformers.RTDetrResNetConfig(
            depths=[2, 2, 2, 2],
            hidden_sizes=[64, 128, 256, 512],
            layer_type="basic",
            out_indices=[2, 3, 4],
        )
        config = transformers.RTDetrConfig(
            backbone_config=backbone,
            encoder_in_channels=[128, 256, 512],
            hidden_expansion=0.5,
            decoder_layers=3,
            num_labels=80,
        )
        self.detector = transformers.RTDetrForObjectDetection(config)
        # As they begin, many layers are 0 and the rest so small that all places score alike.
        for layer in self.modules():
            if isinstance(layer, (torch.nn.Conv2d, torch.nn.Linear)):
                torch.nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
            elif isinstance(layer, torch.nn.BatchNorm2d):
                layer.reset_parameters()

    def forward(self, pixels: Any) -> tuple[Any, Any]:
        """Of 300 queries."""
        found = self.detector(pixels)
        return found.logits, found.pred_boxes


class Raft(torch.nn.Module):  # type: ignore[misc]
    """With only the last of its 12 estimates as output."""

    def __init__(self, size: str) -> None:
        super().__init__()
        self.raft = torchvision.models.get_model(f"raft_{size}")

    def forward(self, first: Any, second: Any) -> Any:
        """The flow from one frame to the next."""
        return self.raft(first, second)[-1]


def rt_detr(folder: Path, side: int) -> tuple[Path, dict[str, Any]]:
    """The file, and inputs for it."""
    pixels = np.random.default_rng(1).random((1, 3, side, side), np.float32)
    path = export(
        folder / f"rt_detr_{side}.onnx",
        lambda: (RtDetr(), (torch.from_numpy(pixels),)),
        {"pixels": {}},
        {"logits": {}, "boxes": {}},
    )
    return path, {"pixels": pixels}


def raft(folder: Path, size: str, height: int, width: int) -> tuple[Path, dict[str, Any]]:
    """The same. `size` is "small" or "large"."""
    frames = np.random.default_rng(1).uniform(-1, 1, (2, 1, 3, height, width)).astype(np.float32)
    path = export(
        folder / f"raft_{size}_{height}x{width}.onnx",
        lambda: (Raft(size), tuple(torch.from_numpy(frames))),
        {"first": {}, "second": {}},
        {"flow": {}},
    )
    return path, {"first": frames[0], "second": frames[1]}


def grid_for(maps: tuple[int, ...], points: tuple[int, ...]) -> Any:
    """A gentle warp if the points are as many as the pixels, and otherwise scattered ones."""
    random = np.random.default_rng(1)
    shape = (maps[0], *points, len(points))
    if points != maps[2:]:
        return random.uniform(-1.1, 1.1, shape).astype(np.float32)
    places = np.stack(
        np.meshgrid(*(np.linspace(-1, 1, n) for n in points), indexing="ij")[::-1], -1
    )
    warped = places + 0.1 * np.sin(3 * places[..., ::-1]) + random.normal(0, 0.002, shape)
    return warped.astype(np.float32)


def operators() -> dict[str, tuple[bytes, dict[str, Any]]]:
    """Models of one node, and their inputs."""
    normal = partial(np.random.default_rng(1).standard_normal, dtype=np.float32)
    cases = {}
    for name, (maps, points, attributes) in SAMPLINGS.items():
        inputs = {"x": normal(maps), "grid": grid_for(maps, points)}
        cases[name] = onnx_node("GridSample", inputs, {}, 20, **attributes), inputs
    return cases


def deformable(channels: int, side: int) -> tuple[bytes, dict[str, Any]]:
    """A 3×3 DeformConv with a mask, and its inputs."""
    normal = partial(np.random.default_rng(1).standard_normal, dtype=np.float32)
    depths = {"x": channels, "offset": 18, "mask": 9}
    inputs = {name: normal((1, depth, side, side)) for name, depth in depths.items()}
    constants = {"w": normal((channels, channels, 3, 3)), "b": normal(channels)}
    order = ["x", "w", "offset", "b", "mask"]
    return onnx_node("DeformConv", inputs, constants, 19, order, pads=[1] * 4), inputs


def comparable(name: str, results: Iterable[Any]) -> list[Any]:
    """RT-DETR ranks its queries, and rounding decides between those that score alike."""
    return [np.sort(x, axis=1) if name.startswith("RT-DETR") else x for x in results]


def compare_on(
    name: str, model: Path | bytes, inputs: dict[str, Any], threads: int, turns: int
) -> Comparison:
    """Checks one model, and times it."""
    contenders = {
        OURS: partial(runtimes.foveal(model, threads), inputs),
        ORT: partial(runtimes.onnx_runtime(model, threads), inputs),
    }
    check_agreement(
        name, {runtime: comparable(name, call()) for runtime, call in contenders.items()}
    )
    return compare(name, contenders, turns)


def run(threads: list[int], turns: int) -> Report:
    """Times each at each thread count."""
    larger: dict[str, tuple[Path | bytes, dict[str, Any]]] = {
        "DeformConv, 64×80×80": deformable(64, 80),
        "DeformConv, 256×40×40": deformable(256, 40),
        "RT-DETR-R18, 640×640": rt_detr(EXPORTS, 640),
        "RAFT-small, 360×480": raft(EXPORTS, "small", 360, 480),
        "RAFT, 360×480": raft(EXPORTS, "large", 360, 480),
    }
    sections = []
    for count in threads:
        alone = [compare_on(name, *case, count, turns) for name, case in operators().items()]
        others = [compare_on(name, *case, count, turns) for name, case in larger.items()]
        sections.append(
            f"{count} thread{'s' * (count > 1)}: GridSample's geometric mean is "
            f"{mean_and_least([comparison.speedup() for comparison in alone], ORT)}.\n\n"
            + timing_table(alone + others, {})
        )
    return Report("\n\n".join(sections), {}, packages=("foveal", "onnxruntime"))
