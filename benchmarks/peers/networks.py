"""torchvision's networks as ONNX files, with seeded weights."""

import shutil
import subprocess
import warnings
from pathlib import Path

import torch
import torchvision

BENCHMARKED = [
    "resnet18",
    "resnet50",
    "googlenet",
    "squeezenet1_1",
    "mobilenet_v2",
    "mobilenet_v3_large",
    "shufflenet_v2_x1_0",
    "efficientnet_b0",
]


def side_of(name: str) -> int:
    """The height and width of a network's input."""
    return 299 if name == "inception_v3" else 224


def seeded(name: str) -> torch.nn.Module:
    """A network whose activations stay in a normal range, as a trained one's do."""
    torch.manual_seed(1)
    options = (
        {"aux_logits": False, "init_weights": False}
        if name in ("googlenet", "inception_v3")
        else {}
    )
    network: torch.nn.Module = torchvision.models.get_model(name, **options).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            # Some begin at or near 0, which would hide whole branches from the output.
            if parameter.abs().max() < 1e-4:
                parameter.normal_(0, 0.05)
        norms = [module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)]
        for norm in norms:
            norm.momentum = 1.0
            norm.train()
        if norms:
            network(torch.randn(4, 3, side_of(name), side_of(name)))
    return network.eval()


def export(name: str, folder: Path, *, dynamic: bool = False, dynamo: bool = False) -> Path:
    """Writes a network to `folder`, unless it is there. A dynamic one takes any batch and size."""
    path = folder / f"{name}{'_dynamic' * dynamic}{'_dynamo' * dynamo}.onnx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".part")
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                seeded(name),
                (torch.zeros(1, 3, side_of(name), side_of(name)),),
                partial,
                input_names=["input"],
                dynamic_axes={"input": {0: "batch", 2: "height", 3: "width"}} if dynamic else None,
                dynamo=dynamo,
                external_data=False,
                verbose=False,
            )
        partial.rename(path)
    return path


def export_for_ncnn(name: str, folder: Path) -> Path:
    """Converts a network with pnnx, unless it is there. Returns its `.ncnn.param` file."""
    import pnnx

    path = folder / "ncnn" / f"{name}.ncnn.param"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        source = shutil.copy(export(name, folder), path.parent)
        subprocess.run([pnnx.EXEC_PATH, source, "fp16=0"], check=True, capture_output=True)
    return path
