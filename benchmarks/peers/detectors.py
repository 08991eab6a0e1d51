"""torchvision's detectors as ONNX files, with seeded weights that find a fair number of objects."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torchvision

# With the options of each.
DETECTORS: dict[str, dict[str, Any]] = {
    "ssdlite320_mobilenet_v3_large": {},
    "fasterrcnn_mobilenet_v3_large_320_fpn": {},
    "maskrcnn_resnet50_fpn": {
        "min_size": 160,
        "max_size": 160,
        "rpn_post_nms_top_n_test": 100,
        "box_detections_per_img": 12,
    },
}


def scene(seed: int) -> Any:
    """A picture of random rectangles, as [3, 320, 320] from 0 to 1."""
    random = np.random.default_rng(seed)
    picture = 0.3 * random.random((3, 320, 320), np.float32)
    for top, left, height, width in random.integers(0, [280, 280, 120, 120], (12, 4)):
        picture[:, top : top + height, left : left + width] += 0.3 * random.random(
            (3, 1, 1), np.float32
        )
    return picture.clip(0, 1)


def seeded(name: str) -> torch.nn.Module:
    """Its scores are spread as a trained detector's are: mostly background, with some clear objects."""
    torch.manual_seed(1)
    network: torch.nn.Module = torchvision.models.get_model(
        name, weights_backbone=None, **DETECTORS[name]
    ).eval()
    pictures = [torch.from_numpy(scene(seed)) for seed in range(4)]

    def spread(layer: Any, inputs: Any, output: Any) -> Any:
        layer.weight *= 2 / output.std()
        layer.bias.zero_().view(-1, 91)[:, 0] = 11 if "ssd" in name else 6
        return layer.forward(*inputs)

    with torch.no_grad():
        classifiers = (
            [head[-1] for head in network.head.classification_head.module_list]
            if "ssd" in name
            else [network.roi_heads.box_predictor.cls_score]
        )
        hooks = [layer.register_forward_hook(spread) for layer in classifiers]
        for module in network.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1.0
                module.train()
        network(pictures)
    for hook in hooks:
        hook.remove()
    return network.eval()


def export(name: str, folder: Path) -> Path:
    """Writes a detector to `folder`, unless it is there."""
    path = folder / f"{name}.onnx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                seeded(name),
                ([torch.from_numpy(scene(0))],),
                path.with_suffix(".part"),
                input_names=["input"],
                opset_version=17,
                dynamo=False,
            )
        path.with_suffix(".part").rename(path)
    return path


def unmatched(ours: list[Any], theirs: list[Any]) -> int:
    """The detections that the other side lacks. Those of nearly equal score may come in either order."""
    rows = [np.column_stack([boxes / 100, *rest]) for boxes, *rest in (ours[:3], theirs[:3])]
    near = np.abs(rows[0][:, None] - rows[1][None]).max(-1, initial=0) < 1e-3
    return int((~near.any(0)).sum() + (~near.any(1)).sum())
