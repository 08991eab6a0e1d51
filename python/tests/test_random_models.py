"""Random graphs against ONNX Runtime. FOVEAL_RANDOM_MODELS=10000 tries more of each kind."""

import os

import foveal as fv
import numpy as np
import onnxruntime
import pytest
from random_models import KINDS, random_model
from support import PRODUCT_SETS

COUNT = int(os.environ.get("FOVEAL_RANDOM_MODELS", "500"))


def literal_session(content):
    """Its optimiser changes what quantized graphs compute."""
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(content, options)


def agree(actual, expected, scale, kind):
    if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
        return False
    error = np.abs(actual.astype(float) - expected) / scale
    if kind == "quantized":
        # A sum that lands between two steps may go to either, and later layers spread that.
        return error.max() < 0.1 and error.mean() < 2e-3
    # ONNX Runtime keeps f32 between the nodes of an f16 graph.
    return error.max() < (1e-2 if kind == "half" else 1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_random_models_match_onnx_runtime(kind, model_device):
    wrong = []
    # OpenCL compiles programs for each.
    for seed in range(COUNT if model_device.name == "cpu" else COUNT // 10):
        content, feeds = random_model(seed, kind)
        model, session = fv.Model(content, model_device), literal_session(content)
        for feed in feeds:
            results = session.run(None, feed)
            scale = max(np.abs(values).max(initial=1) for values in results)
            pairs = zip(model.run(feed).values(), results, strict=True)
            wrong += [seed for pair in pairs if not agree(*pair, scale, kind)]
    assert sorted(set(wrong)) == []


@pytest.mark.parametrize("isa", [name for name in PRODUCT_SETS if "amx" in name or "bf16" in name])
def test_fast_precision_stays_near(isa):
    wrong = []
    for seed in range(COUNT // 2):
        content, feeds = random_model(seed, "float")
        exact, fast = (
            fv.Model(content, fv.Device(isa=isa, precision=level)) for level in ("strict", "fast")
        )
        for feed in feeds:
            results = exact.run(feed).values()
            scale = max(np.abs(values).max(initial=1) for values in results)
            for actual, expected in zip(fast.run(feed).values(), results, strict=True):
                if (
                    actual.dtype != expected.dtype
                    or not np.abs(actual - expected).mean() < 1e-2 * scale
                ):
                    wrong.append(seed)
    assert wrong == []
