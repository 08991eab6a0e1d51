"""Sequences, optionals and Scan's batches, against ONNX Runtime."""

import io

import foveal as fv
import numpy as np
import onnx
import pytest
import torch
from support import assert_close, normal, onnx_runtime


def parsed(text, opset=18):
    header = f'<ir_version: 9, opset_import: ["" : {opset}]>'
    return onnx.parser.parse_model(f"{header} test {text}").SerializeToString()


def check(content, device, *feeds):
    model = fv.Model(content, device)
    for inputs in feeds:
        expected = onnx_runtime(content, inputs)
        for actual, wanted in zip(model.run(inputs).values(), expected, strict=True):
            assert actual.dtype == wanted.dtype
            assert_close(actual, wanted)


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_loop_reads_and_builds_sequences_of_any_lengths(axis, model_device):
    content = parsed(f"""(float[A, B, C] x, int64[N] lengths) => (float[] y, float[] last, int64 n) {{
        parts = SplitToSequence<axis = {axis}>(x, lengths)
        n = SequenceLength(parts)
        empty = SequenceEmpty()
        front = Constant<value_int = 0>()
        all = Loop(n, , empty) <body = body (int64 i, bool go, seq(float[]) so_far)
            => (bool on, seq(float[]) next) {{
            part = SequenceAt(parts, i)
            twice = Concat<axis = {axis}>(part, part)
            next = SequenceInsert(so_far, twice, front)
            on = Identity(go)
        }}>
        rest = SequenceErase(all)
        y = ConcatFromSequence<axis = {axis}>(rest)
        back = Constant<value_int = -1>()
        last = SequenceAt(all, back)
    }}""")
    feeds = []
    for lengths in ([2, 1, 3], [1, 0, 4, 2], [1, 2] * 40):
        shape = [3, 2, 4]
        shape[axis] = sum(lengths)
        feeds.append({"x": normal(1, *shape), "lengths": np.int64(lengths)})
    check(content, model_device, *feeds)


@pytest.mark.parametrize("axis", [0, 2, -1])
def test_mapped_entries_are_stacked(axis, model_device):
    content = parsed(f"""(float[A, B, C] x) => (float[] y) {{
        rows = SplitToSequence<axis = 1, keepdims = 0>(x)
        mapped = SequenceMap(rows) <body = body (float[] row) => (float[] out) {{ out = Exp(row) }}>
        y = ConcatFromSequence<axis = {axis}, new_axis = 1>(mapped)
    }}""")
    check(content, model_device, {"x": normal(1, 2, 3, 4)}, {"x": normal(2, 3, 9, 2)})


EDITS = """(float[N, 3] x, float[2] other, int64 at) => (float[] a, float[] b, float[] c) {
    two = Constant<value_int = 2>()
    parts = SplitToSequence(x, two)
    a = SequenceAt(parts, at)
    more = SequenceInsert(parts, other, at)
    b = SequenceAt(more, at)
    fewer = SequenceErase(more, at)
    c = SequenceAt(fewer, at)
}"""


def edits(position):
    return {"x": normal(1, 7, 3), "other": normal(2, 2), "at": np.array(position)}


def test_entries_of_different_ranks_at_every_position(model_device):
    check(parsed(EDITS), model_device, *map(edits, range(-4, 4)))


@pytest.mark.parametrize("position", [-5, 4, 2**62])
def test_a_position_out_of_range_is_an_error(position):
    with pytest.raises(fv.Error, match="position: expected -4 to 3"):
        fv.Model(parsed(EDITS)).run(edits(position))


def test_a_sequence_that_is_only_a_way_to_split_costs_nothing():
    model = fv.Model(
        parsed("""(float[N, 3, 4] x) => (float[] y) {
            parts = SplitToSequence<axis = 1, keepdims = 0>(x)
            one = Constant<value_int = 1>()
            part = SequenceAt(parts, one)
            y = Relu(part)
        }""")
    )
    x = normal(1, 2, 3, 4)
    assert_close(model.run({"x": x})["y"], np.maximum(x[:, 1], 0))
    assert [layer.op for layer in model.profile({"x": x}) if layer.kernel != "view"] == ["relu"]


OPTIONAL = """(float[3] x, bool has) => (float[] y) {
    maybe = If(has) <
        then_branch = some () => (optional(float[3]) a) { a = Optional(x) },
        else_branch = none () => (optional(float[3]) b) { b = Optional<type = float[3]>() }>
    %s
}"""


def test_an_optional_that_the_data_decides(model_device):
    content = parsed(
        OPTIONAL
        % """known = OptionalHasElement(maybe)
        y = If(known) <
            then_branch = take () => (float[3] c) { c = OptionalGetElement(maybe) },
            else_branch = leave () => (float[3] d) { d = Neg(x) }>"""
    )
    check(content, model_device, *({"x": normal(1, 3), "has": np.array(b)} for b in (True, False)))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = OptionalGetElement(maybe)", "the optional has no value"),
        ("y = Relu(maybe)", "expected tensors, got a sequence or an optional"),
        ("y = SequenceLength(x)", "expected a sequence, got a tensor"),
        ("y = SequenceConstruct(x)", "as a model's inputs or outputs"),
        ("s = SequenceEmpty() y = ConcatFromSequence<axis = 0>(s)", "an empty one"),
        (
            "n = Constant<value_ints = [1, 1]>() s = SplitToSequence(x, n) y = SequenceLength(s)",
            "total of 3",
        ),
    ],
)
def test_misuse_is_named(nodes, message):
    with pytest.raises(fv.Error, match=message):
        fv.Model(parsed(OPTIONAL % nodes)).run({"x": normal(1, 3), "has": np.array(False)})


def test_repeat_interleave_as_pytorch_exports_it(model_device):
    class Durations(torch.nn.Module):
        def forward(self, x, counts):
            return torch.repeat_interleave(x, counts, dim=1)

    file = io.BytesIO()
    example = (torch.zeros(2, 3), torch.tensor([1, 2, 3]))
    axes = {"x": {1: "tokens"}, "counts": {0: "tokens"}}
    torch.onnx.export(
        Durations(), example, file, input_names=list(axes), dynamic_axes=axes, dynamo=False
    )
    assert b"SequenceInsert" in file.getvalue()
    feeds = [{"x": normal(1, 2, n), "counts": np.arange(n) % 3 + 1} for n in (3, 70)]
    check(file.getvalue(), model_device, *feeds)


def test_scan_of_a_batch_with_lengths_and_directions(model_device):
    content = parsed(
        """(int64[3] lengths, float[3, 2] first, float[3, 4, 2] a, float[3, 4, 2] b)
        => (float[] last, float[] all) {
        last, all = Scan(lengths, first, a, b) <num_scan_inputs = 2, directions = [0, 1],
            body = body (float[2] sum, float[2] p, float[2] q) => (float[2] next, float[2] shown) {
                product = Mul(p, q)
                next = Add(sum, product)
                shown = Neg(next)
            }>
        }""",
        opset=8,
    )
    inputs = {"first": normal(1, 3, 2), "a": normal(2, 3, 4, 2), "b": normal(3, 3, 4, 2)}
    check(content, model_device, inputs | {"lengths": np.int64([4, 1, 3])})
