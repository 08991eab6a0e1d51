"""The node tests that the onnx package ships. Each must pass, or be refused as unsupported."""

from pathlib import Path

import foveal as fv
import numpy as np
import onnx
import torch
from onnx import numpy_helper

CASES = sorted((Path(onnx.__file__).parent / "backend" / "test" / "data" / "node").iterdir())


def arrays(folder, prefix):
    count = len(list(folder.glob(f"{prefix}_*.pb")))
    return [
        numpy_helper.to_array(onnx.load_tensor(folder / f"{prefix}_{i}.pb")) for i in range(count)
    ]


def as_input(array):
    if array.dtype.name != "bfloat16":
        return array
    return torch.from_numpy(array.view(np.int16).copy()).view(torch.bfloat16)


def check_output(actual, expected):
    assert actual.dtype == expected.dtype.name
    if actual.dtype == "bfloat16":
        actual, expected = fv.cast(actual).numpy(), expected.astype(np.float32)
    assert actual.shape == expected.shape
    # The package's own tolerances.
    np.testing.assert_allclose(
        actual, expected, rtol=1e-3 if expected.dtype.kind == "f" else 0, atol=1e-7
    )


def passes(case, device, content=None):
    try:
        model = fv.Model(content or case / "model.onnx", device)
        for folder in case.glob("test_data_set_*"):
            inputs = {
                port.name: as_input(x)
                for port, x in zip(model.inputs, arrays(folder, "input"), strict=True)
            }
            for actual, expected in zip(
                model.run(inputs).values(), arrays(folder, "output"), strict=True
            ):
                check_output(actual, expected)
    except fv.Error as error:
        if error.kind != "unsupported":
            raise
        return False
    return True


def test_node_tests_pass_or_are_refused(capsys, model_device):
    passed, wrong = 0, []
    for case in CASES:
        try:
            passed += passes(case, model_device)
        except (fv.Error, AssertionError) as error:
            wrong.append(f"{case.name}: {' '.join(str(error).split())[:330]}")
    with capsys.disabled():
        print(f"\nONNX node tests on {model_device.name}: {passed} pass, {len(wrong)} are wrong")
    assert not wrong, "\n".join(wrong)
    assert len(CASES) == 1765
    assert passed >= 1272


def test_the_defaults_are_those_of_the_schemas():
    """Each default is left out where a case gives it, and given where the case leaves it out."""
    checked = 0
    for case in CASES:
        model = onnx.load(case / "model.onnx")
        node = model.graph.node[0]
        if len(model.graph.node) > 1 or node.domain or not passes(case, "cpu"):
            continue
        schema = onnx.defs.get_schema(node.op_type, model.opset_import[0].version)
        for default in (attribute.default_value for attribute in schema.attributes.values()):
            given = next((known for known in node.attribute if known.name == default.name), None)
            if default.type and given is None:
                node.attribute.append(default)
            elif default.type and given == default:
                node.attribute.remove(given)
            checked += default.type > 0
        assert passes(case, "cpu", model.SerializeToString()), case.name
    assert checked > 1000
