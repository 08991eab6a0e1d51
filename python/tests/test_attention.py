"""Attention as a function, and as each exporter spells it."""

import io
import math

import foveal as fv
import numpy as np
import pytest
import torch
from support import assert_close, normal, onnx_runtime
from torch.nn.functional import scaled_dot_product_attention

LOWEST = float(np.finfo(np.float32).min)


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("queries", [1, 40])
def test_the_function_is_pytorchs(model_device, causal, queries):
    q, k, v = normal(1, 2, 6, queries, 16), normal(2, 2, 2, 70, 16), normal(3, 2, 2, 70, 24)
    mask = None if causal else normal(4, 2, 1, queries, 70) > -1
    tensors = [None if x is None else torch.from_numpy(x) for x in (q, k, v, mask)]
    expected = scaled_dot_product_attention(*tensors, is_causal=causal, enable_gqa=True)
    assert_close(fv.attention(q, k, v, mask, causal, device=model_device), expected.numpy())


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(4, 8), (5, 7), (5, 8)], "k: expected the depth of q"),
        ([(4, 8), (5, 8), (6, 8)], "v: expected a row for each row of k"),
        ([(3, 4, 8), (2, 5, 8), (2, 5, 8)], "heads that divide"),
        ([(4, 8), (5, 8), (5, 8), (4, 4)], "mask: expected a shape that broadcasts"),
    ],
)
def test_bad_shapes_are_named(shapes, message):
    with pytest.raises(fv.Error, match=message):
        fv.attention(*(normal(1, *shape) for shape in shapes))


def by_hand(q, k, v, change):
    return change(q @ k.transpose(-1, -2) / math.sqrt(8)).softmax(-1) @ v


def repeated(x):
    batch, _, length, depth = x.shape
    return x[:, :2, None].expand(batch, 2, 2, length, depth).reshape(batch, 4, length, depth)


def in_windows(scores, shown):
    length = scores.shape[-1]
    bias = torch.where(shown[:1], 0.0, -100.0) + torch.arange(2.0)[:, None, None, None] * shown[:1]
    return (scores.view(-1, 2, 4, length, length) + bias).view(-1, 4, length, length)


FORMS = {
    "sdpa": lambda q, k, v, _: scaled_dot_product_attention(q, k, v),
    "sdpa_causal": lambda q, k, v, _: scaled_dot_product_attention(q, k, v, is_causal=True),
    "sdpa_masked": scaled_dot_product_attention,
    "grouped": lambda q, k, v, shown: scaled_dot_product_attention(
        q, repeated(k), repeated(v), shown
    ),
    "scaled_queries": lambda q, k, v, _: ((q * 0.3) @ k.transpose(-1, -2)).softmax(-1) @ v,
    "added": lambda q, k, v, shown: by_hand(q, k, v, lambda s: s + (~shown) * LOWEST),
    "lowest": lambda q, k, v, shown: by_hand(q, k, v, lambda s: s.masked_fill(~shown, LOWEST)),
    "infinite": lambda q, k, v, shown: by_hand(q, k, v, lambda s: s.masked_fill(~shown, -math.inf)),
    "windows": lambda q, k, v, shown: by_hand(q, k, v, lambda s: in_windows(s, shown)),
}


class Block(torch.nn.Module):
    def __init__(self, form):
        super().__init__()
        self.form = form
        self.norm = torch.nn.Parameter(torch.rand(32) + 0.5)
        self.project = torch.nn.Linear(32, 96)

    def forward(self, x, tokens):
        batch, length, _ = x.shape
        x = self.norm * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))
        q, k, v = self.project(x).view(batch, length, 3, 4, 8).permute(2, 0, 3, 1, 4).unbind(0)
        shown = tokens[:, None, :, None] & tokens[:, None, None, :]
        return self.form(q, k, v, shown).transpose(1, 2).reshape(batch, length, 32)


def padded_texts(batch, length):
    """One is padded on the left, and one on the right. Their padding sees no key."""
    tokens = np.ones((batch, length), bool)
    tokens[0, : length // 3] = tokens[1, length // 2 :] = False
    return {"x": normal(length, batch, length, 32), "tokens": tokens}


def exported(form, dynamo, opset):
    torch.manual_seed(1)
    block, example = Block(FORMS[form]).eval(), padded_texts(4, 9)
    arguments = tuple(map(torch.from_numpy, example.values()))
    options = {"input_names": list(example), "output_names": ["y"], "opset_version": opset}
    if dynamo:
        axes = dict.fromkeys([0, 1], torch.export.Dim.DYNAMIC)
        program = torch.onnx.export(
            block, arguments, dynamic_shapes=[axes] * 2, verbose=False, **options
        )
        return program.model_proto.SerializeToString()
    file = io.BytesIO()
    axes = {name: {0: "batch", 1: "length"} for name in example}
    torch.onnx.export(block, arguments, file, dynamo=False, dynamic_axes=axes, **options)
    return file.getvalue()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("form", "dynamo", "opset"),
    [(form, dynamo, 18) for form in FORMS for dynamo in (False, True)]
    + [("sdpa_causal", True, 23)],
)
def test_each_export_is_fused_and_keeps_its_empty_rows(form, dynamo, opset):
    content = exported(form, dynamo, opset)
    model = fv.Model(content)
    for batch, length in [(2, 5), (4, 150), (2, 2)]:
        texts = padded_texts(batch, length)
        inputs = {port.name: texts[port.name] for port in model.inputs}
        (expected,) = onnx_runtime(content, inputs)
        y = model.run(inputs)["y"]
        assert np.array_equal(np.isnan(y), np.isnan(expected))
        assert_close(np.nan_to_num(y), np.nan_to_num(expected))
    layers = [layer.op for layer in model.profile(inputs)]
    assert layers.count("attention") == 1
    assert not {"softmax", "square", "reduce"} & set(layers)
