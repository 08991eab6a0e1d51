"""Suppression, whole detectors and recurrent layers, on one thread."""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Any

import foveal as fv
import numpy as np
import torch
import torchvision
from onnx import TensorProto, helper, numpy_helper

from . import detectors
from .network_suite import DATA, EXPORTS
from .report import Report, timing_table
from .runtimes import LOADERS, ORT, Runner
from .single_operators import onnx_peers
from .timing import OURS, Comparison, Contender, check_agreement, compare

SILERO = DATA / "silero_vad" / "silero_vad_16k_op15.onnx"


def compare_nms(turns: int) -> Comparison:
    """10,000 boxes of 20 to 200 pixels, in a picture of 1000."""
    random = np.random.default_rng(1)
    corners = random.uniform(0, 800, (10_000, 2))
    boxes = np.hstack([corners, corners + random.uniform(20, 200, corners.shape)]).astype(
        np.float32
    )
    scores = random.random(len(boxes), np.float32)
    device = fv.Device("cpu", threads=1)
    torch.set_num_threads(1)
    limits = {"most": np.array([len(boxes)]), "overlap": np.array([0.5], np.float32)}
    inputs = {"boxes": boxes[None], "scores": scores[None, None]}
    peers = onnx_peers("NonMaxSuppression", inputs, limits, 1)
    contenders: dict[str, Contender] = {
        OURS: lambda: fv.nms(boxes, scores, 0.5, device=device)[0],
        "torchvision": lambda: torchvision.ops.nms(
            torch.from_numpy(boxes), torch.from_numpy(scores), 0.5
        ),
    }
    kept = {name: [call()] for name, call in contenders.items()}
    kept |= {name: [call()[:, 2]] for name, call in peers.items()}
    check_agreement("NMS", kept, 0)
    return compare("NMS, 10,000 boxes", contenders | peers, turns)


def compare_detector(title: str, name: str, turns: int) -> Comparison:
    """Each call has a new picture, as in a video, so that the sizes that depend on it keep changing."""
    runners = {
        runtime: load(detectors.export(name, EXPORTS), 1) for runtime, load in LOADERS.items()
    }
    frames = [{"input": detectors.scene(seed)} for seed in range(200)]
    if detectors.unmatched(*(runner(frames[0]) for runner in runners.values())):
        raise SystemExit(f"{title}: {OURS} and {ORT} disagree, so nothing was timed")

    def on_video(runner: Runner) -> Callable[[], Any]:
        video = cycle(frames)
        return lambda: runner(next(video))

    return compare(
        title, {runtime: on_video(runner) for runtime, runner in runners.items()}, turns, 0.2
    )


def compare_model(title: str, model: bytes, inputs: dict[str, Any], turns: int) -> Comparison:
    """Times a model on one set of inputs."""
    contenders = {runtime: partial(load(model, 1), inputs) for runtime, load in LOADERS.items()}
    check_agreement(title, {runtime: call() for runtime, call in contenders.items()})
    return compare(title, contenders, turns)


def lstm_model(hidden: int, steps: int) -> bytes:
    """One layer at batch 1, with as many inputs as hidden units."""
    random = np.random.default_rng(1)
    shapes = {"w": (1, 4 * hidden, hidden), "r": (1, 4 * hidden, hidden), "b": (1, 8 * hidden)}
    graph = helper.make_graph(
        [helper.make_node("LSTM", ["x", *shapes], ["y"], hidden_size=hidden)],
        "lstm",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, (steps, 1, hidden))],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)],
        [
            numpy_helper.from_array(random.standard_normal(shape, np.float32) / 16, name)
            for name, shape in shapes.items()
        ],
    )
    return bytes(
        helper.make_model(
            graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]
        ).SerializeToString()
    )


def run(_threads: list[int], turns: int) -> Report:
    """Times each piece of work."""
    normal = partial(np.random.default_rng(1).standard_normal, dtype=np.float32)
    comparisons = [
        compare_nms(turns),
        compare_detector("Faster R-CNN", "fasterrcnn_mobilenet_v3_large_320_fpn", turns),
        compare_detector("SSDLite", "ssdlite320_mobilenet_v3_large", turns),
        compare_model(
            "LSTM, 256 units, 100 steps", lstm_model(256, 100), {"x": normal((100, 1, 256))}, turns
        ),
    ]
    if SILERO.exists():
        inputs = {
            "input": normal((1, 576)) / 10,
            "state": normal((2, 1, 128)),
            "sr": np.array(16000),
        }
        comparisons.append(
            compare_model("Silero VAD, one chunk", SILERO.read_bytes(), inputs, turns)
        )
    else:
        print(f"Leaving out Silero VAD: there is no {SILERO}")
    return Report(timing_table(comparisons, {}), {})
