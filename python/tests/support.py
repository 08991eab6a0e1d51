import subprocess
import sys
from pathlib import Path

import foveal as fv
import numpy as np
from hypothesis import strategies as st
from onnx import helper, numpy_helper
from peers import runtimes

# The others differ only in their products. AMX has a software model, which needs AVX2.
VECTOR_SETS = [name for name in fv.instruction_sets() if "_" not in name and name != "amx"]
PRODUCT_SETS = fv.instruction_sets() + ["amx_model"] * ("avx2" in VECTOR_SETS)

# For comparing whole networks of random weights. Those magnify each layer's rounding a hundredfold,
# so that the split products of AMX show, although each holds its bound. test_precision.py checks that.
F32_PRECISION = "strict" if fv.Device().isa.startswith("amx") else "full"

# Those that models run on here.
MODEL_DEVICES = ["cpu", "opencl"] if len(fv.list_devices()) > 2 else ["cpu"]

seeds = st.integers(0, 2**32 - 1)


def shapes(low_rank, high_rank, side=9):
    return st.lists(st.integers(1, side), min_size=low_rank, max_size=high_rank).map(tuple)


def normal(seed, *shape):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def assert_close(actual, expected, share=1e-5):
    """Within a share of the largest expected magnitude."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(
        actual, expected, rtol=0, atol=share * np.abs(expected).max(initial=1e-3)
    )


def onnx_model(nodes, inputs, outputs=("y",), constants=None, opset=19, **extra):
    """`inputs` maps names to example arrays."""
    graph = helper.make_graph(
        nodes,
        "test",
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in inputs.items()
        ],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(x), name) for name, x in (constants or {}).items()],
    )
    return helper.make_model(
        graph, ir_version=9, opset_imports=[helper.make_opsetid("", opset)], **extra
    )


def one_node(op, inputs, constants=None, opset=19, **attributes):
    """A constant that is None is an input that is left out."""
    constants = constants or {}
    names = [*inputs, *(name if x is not None else "" for name, x in constants.items())]
    given = {name: x for name, x in constants.items() if x is not None}
    return onnx_model(
        [helper.make_node(op, names, ["y"], **attributes)], inputs, constants=given, opset=opset
    ).SerializeToString()


def onnx_runtime(model, inputs):
    return runtimes.onnx_runtime(model, 1)(inputs)


def run_without_opencv(example, *arguments):
    """Returns what it prints. A module of None makes importing that fail."""
    start = (
        "import runpy, sys; sys.modules['cv2'] = None; del sys.argv[0]; "
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    path = Path(__file__).parents[2] / "examples" / example
    command = [sys.executable, "-c", start, path, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
