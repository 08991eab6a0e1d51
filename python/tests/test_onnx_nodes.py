"""The node tests that the onnx package generates. Each must pass, or be refused as unsupported.

Those that pass are named in onnx_nodes.txt, which running this file writes. A few expect what their
graph does not compute, and are held against a calculation here instead.
"""

import copy
import re
import warnings
from functools import cache
from pathlib import Path

import foveal as fv
import numpy as np
import onnx
import pytest
import torch
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from support import onnx_runtime

PASSING = Path(__file__).with_name("onnx_nodes.txt")


def clipped_average_pool(_, x):
    """Nothing is padded, so a window that sticks out divides by its taps inside the map."""
    taps = [slice(3 * i, 3 * i + 9, 2) for i in range(9)]
    means = [[[x[0, 0, i, j, k].mean(dtype=float) for k in taps] for j in taps] for i in taps]
    return np.float32([[means]])


def literal_log_softmax(name, x):
    """The case expects -8e-18, but the graph's sum, 1 + 8e-18, is 1 in f64."""
    axis = int(re.search(r"axis_(-?\d)", name)[1])
    shifted = x - x.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


def attention_rounded_at_each_node(_, q, k, v):
    """Each node's exact result, rounded to f16, ends up to two steps from what the case expects."""

    def rounded(x):
        return x.astype(np.float16).astype(float)

    scale = rounded(np.float32(q.shape[-1] ** -0.25))
    scores = rounded(rounded(q * scale) @ rounded(k * scale).swapaxes(2, 3))
    weights = np.exp(scores) * np.tri(*scores.shape[2:])
    return (rounded(weights / weights.sum(-1, keepdims=True)) @ v).astype(np.float16)


def exact_inverse_dft(_, x, axis=1):
    """The case expects the 2e-7 of rounding noise that NumPy's f32 leaves where the result is 0."""
    signal = np.fft.ifft(x[..., 0].astype(complex) + 1j * x[..., 1], axis=int(axis))
    return np.stack([signal.real, signal.imag], -1).astype(np.float32)


DISPUTED = {
    "averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": clipped_average_pool,
    **{
        f"logsoftmax_small_log_probability_float64_axis_{axis}_expanded{version}": literal_log_softmax
        for axis in (-1, 0, 1)
        for version in ("", "_ver18")
    },
}
CALCULATED = DISPUTED | {
    "attention_4d_causal_fp16_expanded": attention_rounded_at_each_node,
    "dft_inverse": exact_inverse_dft,
    "dft_inverse_opset19": exact_inverse_dft,
}


@cache
def generated_cases():
    # Some cases overflow on purpose.
    with warnings.catch_warnings(action="ignore"):
        cases = {case.name.removeprefix("test_"): case for case in collect_testcases(None)}
    return dict(sorted(cases.items()))


def all_cases():
    """Without Bernoulli's, which expect one draw of NumPy's. test_random.py has its distribution."""
    return [
        case
        for name, case in generated_cases().items()
        if name not in CALCULATED and not name.startswith("bernoulli")
    ]


def as_array(value):
    return (
        numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)
    )


def as_input(array):
    if array.dtype.name != "bfloat16":
        return array
    return torch.from_numpy(array.view(np.int16).copy()).view(torch.bfloat16)


def check_output(case, actual, expected):
    assert actual.dtype == expected.dtype.name
    relative = case.rtol if expected.dtype.kind == "f" else 0
    if actual.dtype == "bfloat16":
        actual, expected = fv.cast(actual).numpy(), expected.astype(np.float32)
        # What the package's own runner allows.
        relative = max(case.rtol, 2**-6)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=relative, atol=case.atol)


def passes(case, device):
    try:
        model = fv.Model(case.model.SerializeToString(), device)
        for inputs, outputs in case.data_sets:
            arrays = zip(model.inputs, map(as_array, inputs), strict=True)
            results = model.run({port.name: as_input(x) for port, x in arrays})
            for actual, expected in zip(results.values(), outputs, strict=True):
                check_output(case, actual, as_array(expected))
    except fv.Error as error:
        if error.kind != "unsupported":
            raise
        return False
    return True


def names_that_pass(device):
    passed, wrong = [], []
    for case in all_cases():
        try:
            passed += [case.name.removeprefix("test_")] * passes(case, device)
        except (fv.Error, AssertionError) as error:
            wrong.append(f"{case.name}: {' '.join(str(error).split())[:330]}")
    assert not wrong, "\n".join(wrong)
    return passed


def test_the_named_cases_pass_and_the_others_are_refused(model_device):
    assert set(names_that_pass(model_device)) == set(PASSING.read_text(encoding="utf-8").split())


@pytest.mark.parametrize("name", CALCULATED)
def test_cases_that_expect_what_their_graph_does_not_compute(name, model_device):
    case = copy.deepcopy(generated_cases()[name])
    ((inputs, (stored,)),) = case.data_sets
    calculated = CALCULATED[name](name, *inputs)
    assert not np.allclose(calculated, stored, case.rtol, case.atol)
    case.data_sets = [(inputs, [calculated])]
    assert passes(case, model_device)
    if name in DISPUTED:
        given = {port.name: x for port, x in zip(case.model.graph.input, inputs, strict=True)}
        (peer,) = onnx_runtime(case.model.SerializeToString(), given)
        np.testing.assert_allclose(peer, calculated, case.rtol, case.atol)


def test_the_defaults_are_those_of_the_schemas():
    """Each default is left out where a case gives it, and given where the case leaves it out."""
    checked = 0
    for original in all_cases():
        case = copy.deepcopy(original)
        node = case.model.graph.node[0]
        if len(case.model.graph.node) > 1 or node.domain or not passes(case, "cpu"):
            continue
        schema = onnx.defs.get_schema(node.op_type, case.model.opset_import[0].version)
        for default in (attribute.default_value for attribute in schema.attributes.values()):
            given = next((known for known in node.attribute if known.name == default.name), None)
            if default.type and given is None:
                node.attribute.append(default)
            elif default.type and given == default:
                node.attribute.remove(given)
            checked += default.type > 0
        assert passes(case, "cpu"), case.name
    assert checked > 1000


if __name__ == "__main__":
    PASSING.write_text("\n".join(names_that_pass("cpu")) + "\n", encoding="utf-8")
