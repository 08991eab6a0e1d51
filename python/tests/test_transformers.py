"""Small seeded networks of published designs, against ONNX Runtime."""

import foveal as fv
import numpy as np
import pytest
import torch
import transformers
from peers import runtimes
from peers.transformer_models import Encoder, WithCache, export
from support import F32_PRECISION, assert_close, normal

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
LAYERS = SMALL | {"intermediate_size": 48}
PATCHES = SMALL | {"image_size": 56, "patch_size": 14}
SEQUENCES = {"d_model": 32, "encoder_ffn_dim": 48, "decoder_ffn_dim": 48} | {
    f"{part}_{option}": 2
    for part in ("encoder", "decoder")
    for option in ("layers", "attention_heads")
}
WHISPER = SEQUENCES | {"num_mel_bins": 8, "max_source_positions": 30}
STAGES = {"hidden_sizes": [16, 16, 32, 32], "depths": [1] * 4}

# A class of `transformers`, its configuration, its input's shape, and its number of attentions.
DESIGNS = {
    "ViTModel": (PATCHES | LAYERS, (3, 56, 56), 2),
    "Dinov2Model": (PATCHES, (3, 56, 56), 2),
    "SwinModel": (
        {"image_size": 56, "embed_dim": 16, "depths": [2, 1], "num_heads": [2, 4]},
        (3, 56, 56),
        3,
    ),
    "SegformerForSemanticSegmentation": (
        STAGES | {"num_attention_heads": [1, 1, 2, 2], "decoder_hidden_size": 16},
        (3, 64, 96),
        4,
    ),
    "DepthAnythingForDepthEstimation": (
        {
            "backbone_config": transformers.Dinov2Config(
                **PATCHES, out_indices=[1, 2], reshape_hidden_states=False
            ),
            "reassemble_hidden_size": 32,
            "reassemble_factors": [2, 1],
            "neck_hidden_sizes": [16, 16],
            "fusion_hidden_size": 16,
            "initializer_range": 0.2,
        },
        (3, 56, 56),
        2,
    ),
    "DetrForObjectDetection": (
        SEQUENCES
        | {
            "backbone_config": transformers.ResNetConfig(
                **STAGES, embedding_size=8, out_features=["stage4"]
            ),
            "num_queries": 5,
        },
        (3, 96, 128),
        6,
    ),
    "Wav2Vec2Model": (LAYERS | {"conv_dim": [16] * 7}, (4000,), 2),
}


def runners(path):
    return fv.Model(path, fv.Device(precision=F32_PRECISION)), runtimes.onnx_runtime(path, 1)


def seeded(name, options):
    kind = getattr(transformers, name)
    return kind(kind.config_class(**options))


def operators(model, inputs):
    return [layer.op for layer in model.profile(inputs)]


@pytest.mark.parametrize("name", DESIGNS)
def test_a_design_agrees_and_its_attention_is_fused(name, tmp_path):
    options, shape, attentions = DESIGNS[name]
    inputs = {"x": normal(1, 1, *shape)}

    def make():
        return Encoder(seeded(name, options)), (torch.from_numpy(inputs["x"]),)

    model, peer = runners(export(tmp_path / "net.onnx", make, {"x": {}}, {"y": {}}))
    assert_close(model.run(inputs)["y"], peer(inputs)[0], 2e-5)
    # DETR's first queries attend to each other alone, which its exporter may work out.
    assert operators(model, inputs).count("attention") >= attentions - ("Detr" in name)
    assert "softmax" not in operators(model, inputs)


def padded(left, length=11):
    mask = np.ones((2, length), np.int64)
    mask[1, length // 2 :] = 0
    tokens = np.random.default_rng(length).integers(0, 50, mask.shape)
    return {"input_ids": tokens, "attention_mask": mask[:, ::-1].copy() if left else mask}


def test_bert_takes_padding_on_either_side(tmp_path):
    def make():
        network = Encoder(seeded("BertModel", LAYERS | {"vocab_size": 50}))
        return network, tuple(map(torch.from_numpy, padded(False).values()))

    free = {0: "batch", 1: "length"}
    ports = dict.fromkeys(padded(False), free)
    model, peer = runners(export(tmp_path / "net.onnx", make, ports, {"y": free}))
    for inputs in padded(False, 40), padded(True, 7):
        assert_close(model.run(inputs)["y"], peer(inputs)[0])


def cache_names(kinds, layers=2):
    parts = [f"{layer}.{kind}" for layer in range(layers) for kind in kinds]
    return {f"present.{part}": f"past.{part}" for part in parts}


def decode_greedily(path, feedback, cache_shape, feed, tokens):
    """`feed(tokens, step)` gives the inputs other than the cache."""
    model, peer = runners(path)
    state = model.new_state(feedback)
    cache = dict.fromkeys(feedback.values(), np.zeros(cache_shape, np.float32))
    for step in range(8):
        inputs = feed(tokens, step)
        logits = model.run(inputs | (cache if step == 0 else {}), state=state)["logits"]
        expected, *present = peer(inputs | cache)
        cache = dict(zip(feedback.values(), present, strict=True))
        assert_close(logits, expected)
        tokens = expected[:, -1:].argmax(-1)
        assert np.array_equal(logits[:, -1:].argmax(-1), tokens)
    return operators(model, inputs | {name: past[:, :, :-1] for name, past in cache.items()})


def cache_ports(feedback):
    return (
        {name: {0: "batch", 2: "past"} for name in feedback.values()},
        {"logits": {0: "batch", 1: "length"}}
        | {name: {0: "batch", 2: "total"} for name in feedback},
    )


def llama(folder, dtype=torch.float32):
    feedback = cache_names(["key", "value"])
    options = LAYERS | {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 50}

    def make():
        network = seeded("LlamaForCausalLM", options | {"attn_implementation": "eager"}).to(dtype)
        tokens = torch.ones(2, 3, dtype=torch.int64)
        past = torch.zeros(4, 2, 2, 4, 8, dtype=dtype)
        return WithCache(network), (tokens, torch.ones(2, 7, dtype=torch.int64), tokens, *past)

    new = {0: "batch", 1: "length"}
    inputs = {"input_ids": new, "attention_mask": {0: "batch", 1: "total"}, "position_ids": new}
    past, outputs = cache_ports(feedback)
    return export(folder / "net.onnx", make, inputs | past, outputs), feedback


def llama_feed(tokens, step):
    mask = np.pad(padded(True)["attention_mask"], [(0, 0), (0, step)], constant_values=1)
    places = np.maximum(mask.cumsum(1) - 1, 0)[:, -tokens.shape[1] :]
    return {"input_ids": tokens, "attention_mask": mask, "position_ids": places}


def assert_fused_as_llama(layers):
    counts = {"attention": 2, "rotary": 4, "silu+multiply": 2, "negate": 0, "square": 0}
    assert {name: layers.count(name) for name in counts} == counts
    # A layer's seven projections become four. The angles and the logits take one each.
    assert sum(name.startswith("matmul") for name in layers) <= 2 * 4 + 2


def test_a_language_model_decodes_the_same_tokens(tmp_path):
    prompt = padded(True)["input_ids"]
    assert_fused_as_llama(decode_greedily(*llama(tmp_path), (2, 2, 0, 8), llama_feed, prompt))


def test_a_language_model_in_f16_is_fused_alike(tmp_path):
    path, feedback = llama(tmp_path, torch.float16)
    model, peer = runners(path)
    inputs = llama_feed(padded(True)["input_ids"], 0)
    inputs |= dict.fromkeys(feedback.values(), np.zeros((2, 2, 0, 8), np.float16))
    # The places that are padding see no key.
    assert_close(model.run(inputs)["logits"][:, -5:], peer(inputs)[0][:, -5:], 3e-3)
    assert_fused_as_llama(operators(model, inputs))


class WhisperStep(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.network = seeded("WhisperForConditionalGeneration", WHISPER)

    def forward(self, features, tokens, places, *past):
        own = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            own.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.network(
            features,
            decoder_input_ids=tokens,
            decoder_position_ids=places,
            past_key_values=transformers.EncoderDecoderCache(own, transformers.DynamicCache()),
            use_cache=True,
        ).logits
        return logits, *(part for layer in own.layers for part in (layer.keys, layer.values))


def test_whisper_decodes_the_same_tokens(tmp_path):
    feedback = cache_names(["key", "value"])
    features = normal(1, 1, 8, 60)

    def make():
        tokens = torch.ones(1, 3, dtype=torch.int64)
        past = torch.zeros(4, 1, 2, 4, 16)
        return WhisperStep(), (torch.from_numpy(features), tokens, tokens, *past)

    def feed(tokens, step):
        places = np.arange(3 + step)[None, -tokens.shape[1] :]
        return {"features": features, "tokens": tokens, "places": places}

    past, outputs = cache_ports(feedback)
    inputs = {"features": {}, "tokens": {1: "length"}, "places": {1: "length"}} | past
    path = export(tmp_path / "net.onnx", make, inputs, outputs)
    layers = decode_greedily(path, feedback, (1, 2, 0, 16), feed, np.int64([[5, 9, 2]]))
    assert layers.count("attention") == 6
