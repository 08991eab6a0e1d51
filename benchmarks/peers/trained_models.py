"""Trained float models, with samples to calibrate on and others to judge by.

The two sets come from different photos, or from different pages of text.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from PIL import Image

from .network_suite import DATA, EXPORTS

Feeds = list[dict[str, Any]]

IMAGENET: dict[str, Any] = {"mean": (123.675, 116.28, 103.53), "deviation": (58.395, 57.12, 57.375)}
TOKENS = 128


@dataclass(frozen=True)
class Trained:
    """`samples` takes the file, their number, and whether they are to judge by."""

    file: Callable[[], Path]
    samples: Callable[[Path, int, bool], Feeds]
    is_transformer: bool = False


def exported(name: str) -> Path:
    """A classifier from Hugging Face, for one picture of 224×224."""
    path = EXPORTS / f"trained_{name.split('/')[1].split('.')[0]}.onnx"
    if not path.exists():
        import timm
        import torch
        from transformers import AutoModelForImageClassification

        if name.startswith("timm/"):
            network = timm.create_model(f"hf-hub:{name}", pretrained=True)
        else:
            network = AutoModelForImageClassification.from_pretrained(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial_file = path.with_suffix(".part")
        picture = torch.zeros(1, 3, 224, 224)
        torch.onnx.export(network.eval(), (picture,), partial_file, opset_version=17, dynamo=False)
        partial_file.rename(path)
    return path


def minilm(file: str = "onnx/model.onnx") -> Path:
    """One of the files of all-MiniLM-L6-v2."""
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", file))


def photos(to_judge: bool) -> list[Any]:
    """The test data's five, or three that come with scikit-learn and Matplotlib."""
    if not to_judge:
        return [Image.open(path) for path in sorted((DATA / "photos").glob("*.*g"))]
    files = [
        resources.files("sklearn") / "datasets/images/china.jpg",
        resources.files("sklearn") / "datasets/images/flower.jpg",
        resources.files("matplotlib") / "mpl-data/sample_data/grace_hopper.jpg",
    ]
    return [Image.open(str(file)) for file in files]


def crops(
    model: Path,
    count: int,
    to_judge: bool,
    *,
    size: tuple[int, int] = (224, 224),
    mean: Any = 0,
    deviation: Any = 1,
    bgr: bool = False,
) -> Feeds:
    """Random parts of the photos, half of them mirrored. `size` is a width and a height."""
    graph = onnx.load(model).graph
    constants = {tensor.name for tensor in graph.initializer}
    (name,) = (port.name for port in graph.input if port.name not in constants)
    random = np.random.default_rng(int(to_judge))
    sources = [photo.convert("RGB") for photo in photos(to_judge)]
    feeds = []
    for index in range(count):
        photo = sources[index % len(sources)]
        zoom = random.uniform(0.4, 1) * min(photo.width / size[0], photo.height / size[1])
        width, height = int(zoom * size[0]), int(zoom * size[1])
        left, top = random.integers([photo.width - width + 1, photo.height - height + 1])
        crop = photo.resize(
            size, Image.Resampling.BILINEAR, (left, top, left + width, top + height)
        )
        pixels = np.asarray(crop)[:, :: random.choice([1, -1]), :: -1 if bgr else 1]
        values = ((pixels - np.asarray(mean)) / np.asarray(deviation)).transpose(2, 0, 1)
        feeds.append({name: np.ascontiguousarray(values[None], np.float32)})
    return feeds


def passages(_model: Path, count: int, to_judge: bool) -> Feeds:
    """From Python's language reference, whose topics alternate between the two sets."""
    from pydoc_data.topics import topics

    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(minilm("tokenizer.json")))
    tokenizer.no_padding()
    tokenizer.enable_truncation(TOKENS)
    pages = [topics[name].split("\n\n") for name in sorted(topics)]
    texts = [
        sorted({text for page in pages[half::2] for text in page if len(text) > 300})
        for half in (0, 1)
    ]
    own = [text for text in texts[1] if text not in texts[0]] if to_judge else texts[0]
    random = np.random.default_rng(0)
    feeds = []
    for _ in range(count):
        ids = np.array([tokenizer.encode(" ".join(random.choice(own, 3))).ids])
        feeds.append(
            {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        )
    return feeds


def classifier(name: str) -> Trained:
    """One of timm's."""
    return Trained(partial(exported, f"timm/{name}"), partial(crops, **IMAGENET))


MODELS = {
    "ResNet-18": classifier("resnet18.a1_in1k"),
    "ResNet-50": classifier("resnet50.a1_in1k"),
    "MobileNetV3 small": classifier("mobilenetv3_small_100.lamb_in1k"),
    "MobileNetV3 large": classifier("mobilenetv3_large_100.ra_in1k"),
    "EfficientNet-B0": classifier("efficientnet_b0.ra_in1k"),
    "ViT-B": Trained(
        partial(exported, "google/vit-base-patch16-224"),
        partial(crops, mean=127.5, deviation=127.5),
        is_transformer=True,
    ),
    "MiniLM": Trained(minilm, passages, is_transformer=True),
    "YuNet": Trained(
        lambda: DATA / "yunet/yunet_s_dynamic.onnx", partial(crops, size=(320, 320), bgr=True)
    ),
    "UltraFace": Trained(
        lambda: DATA / "ultraface/version-RFB-320.onnx",
        partial(crops, size=(320, 240), mean=127, deviation=128),
    ),
    "FastestDet": Trained(
        lambda: DATA / "fastestdet/FastestDet.onnx",
        partial(crops, size=(352, 352), deviation=255, bgr=True),
    ),
}
