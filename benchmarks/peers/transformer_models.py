"""Transformers as ONNX files: published ones, and seeded ones of a published design."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import hf_hub_download

DECODER = "HuggingFaceTB/SmolLM2-135M-Instruct"


def minilm(*, quantized: bool) -> Path:
    """The sentence encoder, as its publisher exported it."""
    name = f"onnx/model{'_quantized' * quantized}.onnx"
    return Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", name))


def export(
    path: Path,
    make: Callable[[], tuple[torch.nn.Module, tuple[Any, ...]]],
    inputs: dict[str, dict[int, str]],
    outputs: dict[str, dict[int, str]],
) -> Path:
    """Writes a network with these ports and free axes, unless it is there."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.manual_seed(1)
        network, examples = make()
        partial = path.with_suffix(".part")
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                network.eval(),
                examples,
                partial,
                input_names=list(inputs),
                output_names=list(outputs),
                dynamic_axes=inputs | outputs,
                dynamo=False,
                external_data=False,
            )
        partial.rename(path)
    return path


def vit_base(folder: Path) -> Path:
    """ViT-B/16, for any batch."""
    return export(
        folder / "vit_base.onnx",
        lambda: (
            transformers.ViTForImageClassification(transformers.ViTConfig(num_labels=1000)),
            (torch.zeros(2, 3, 224, 224),),
        ),
        {"pixels": {0: "batch"}},
        {"logits": {0: "batch"}},
    )


def vit_small(folder: Path) -> Path:
    """ViT-S/16, for one picture."""
    config = transformers.ViTConfig(
        hidden_size=384, num_attention_heads=6, intermediate_size=1536, num_labels=1000
    )
    return export(
        folder / "vit_small.onnx",
        lambda: (transformers.ViTForImageClassification(config), (torch.zeros(1, 3, 224, 224),)),
        {"pixels": {}},
        {"logits": {}},
    )


class Encoder(torch.nn.Module):  # type: ignore[misc]
    """A network that gives its first result alone, which for an encoder is its last hidden state."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        """Takes the network's first inputs."""
        return self.network(*inputs)[0]


def seeded_minilm(folder: Path) -> Path:
    """MiniLM-L6's design, for one text of 128 tokens."""
    config = transformers.BertConfig(
        hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
    )
    return export(
        folder / "minilm.onnx",
        lambda: (
            Encoder(transformers.BertModel(config)),
            tuple(torch.ones(2, 1, 128, dtype=torch.int64)),
        ),
        {"input_ids": {}, "attention_mask": {}},
        {"hidden": {}},
    )


def bert_base(folder: Path) -> Path:
    """BERT-base's design, for any number of texts of 128 tokens."""
    return export(
        folder / "bert_base.onnx",
        lambda: (
            Encoder(transformers.BertModel(transformers.BertConfig())),
            (torch.ones(2, 128, dtype=torch.int64),),
        ),
        {"input_ids": {0: "batch"}},
        {"hidden": {0: "batch"}},
    )


def whisper_encoder(folder: Path) -> Path:
    """Whisper-tiny's, for 30 seconds of sound."""
    return export(
        folder / "whisper_encoder.onnx",
        lambda: (
            Encoder(transformers.WhisperModel(transformers.WhisperConfig()).encoder),
            (torch.zeros(1, 80, 3000),),
        ),
        {"features": {}},
        {"hidden": {}},
    )


# A class of `transformers`, its configuration and its input's shape.
DESIGNS: dict[str, tuple[str, dict[str, Any], tuple[int, ...]]] = {
    "DINOv2-S": ("Dinov2Model", {"hidden_size": 384, "num_attention_heads": 6}, (3, 224, 224)),
    "Swin-T": ("SwinModel", {}, (3, 224, 224)),
    "SegFormer-B0": ("SegformerForSemanticSegmentation", {"num_labels": 150}, (3, 512, 512)),
    "Depth Anything S": ("DepthAnythingForDepthEstimation", {}, (3, 252, 252)),
    "wav2vec2-base": ("Wav2Vec2Model", {}, (32_000,)),
    "BERT-base": ("BertModel", {}, (128,)),
}


def of_design(name: str, folder: Path) -> Path:
    """One of DESIGNS, for a batch of one."""
    class_name, options, shape = DESIGNS[name]

    def make() -> tuple[torch.nn.Module, tuple[Any, ...]]:
        kind = getattr(transformers, class_name)
        is_text = kind.main_input_name == "input_ids"
        example = torch.ones(1, *shape, dtype=torch.int64 if is_text else torch.float32)
        return Encoder(kind(kind.config_class(**options))), (example,)

    return export(folder / f"{class_name}.onnx", make, {"x": {}}, {"y": {}})


def segformer(folder: Path) -> Path:
    """SegFormer-B0, for any batch and picture size."""
    config = transformers.SegformerConfig(num_labels=150)
    return export(
        folder / "segformer_b0.onnx",
        lambda: (
            transformers.SegformerForSemanticSegmentation(config),
            (torch.zeros(1, 3, 128, 160),),
        ),
        {"pixels": {0: "batch", 2: "height", 3: "width"}},
        {"logits": {0: "batch", 2: "rows", 3: "columns"}},
    )


class WithCache(torch.nn.Module):  # type: ignore[misc]
    """A language model whose cache is a flat list of each layer's keys and values."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(
        self, tokens: torch.Tensor, mask: torch.Tensor, places: torch.Tensor, *past: torch.Tensor
    ) -> tuple[torch.Tensor, ...]:
        """The logits, and the longer cache."""
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.network(tokens, mask, places, cache, use_cache=True).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))


def decoder(folder: Path) -> tuple[Path, dict[str, str]]:
    """SmolLM2-135M with its cache, and which output feeds which input."""
    config = transformers.AutoConfig.from_pretrained(DECODER)
    parts = [f"{i}.{part}" for i in range(config.num_hidden_layers) for part in ("key", "value")]
    feedback = {f"present.{part}": f"past_key_values.{part}" for part in parts}

    def make() -> tuple[torch.nn.Module, tuple[Any, ...]]:
        network = transformers.AutoModelForCausalLM.from_pretrained(
            DECODER, dtype=torch.float32, attn_implementation="eager"
        )
        past = [torch.zeros(2, config.num_key_value_heads, 4, config.head_dim) for _ in parts]
        tokens = torch.ones(2, 3, dtype=torch.int64)
        return WithCache(network), (tokens, torch.ones(2, 7, dtype=torch.int64), tokens, *past)

    new = {0: "batch", 1: "length"}
    inputs = {"input_ids": new, "attention_mask": {0: "batch", 1: "total"}, "position_ids": new}
    inputs |= {name: {0: "batch", 2: "past"} for name in feedback.values()}
    outputs = {"logits": new} | {name: {0: "batch", 2: "total"} for name in feedback}
    return export(folder / "smollm2.onnx", make, inputs, outputs), feedback
