"""The OpenCL back end against PyTorch on the same NVIDIA card, with all data on the card."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
import onnx
import torch
import torchvision

from . import networks
from .report import Report, table, timing_table
from .timing import OURS, Comparison, Timing, check_agreement, compare

EXPORTS = Path(__file__).parents[2] / "build" / "models"
TORCH = "PyTorch"
CHANNELS_LAST = "PyTorch, channels last"
# Single kernels are timed in bursts, which hides the cost of waiting for them.
BURST = 10

Work = Callable[[], Any]


class Race:
    """Times work on one card, through both libraries."""

    def __init__(self, turns: int) -> None:
        self.turns = turns
        self.device = fv.Device("opencl")
        if torch.cuda.get_device_name() not in self.device.description:
            raise SystemExit(f"OpenCL has {self.device.description}, but PyTorch another card")

    def both(self, *shape: int) -> tuple[fv.Tensor, torch.Tensor]:
        """The same normal values for each."""
        theirs = torch.randn(shape, device="cuda")
        return fv.tensor(theirs.cpu().numpy(), device=self.device), theirs

    def time(self, work: str, contenders: dict[str, Work], burst: int) -> Comparison:
        """Each burst ends with a wait for the card."""

        def waited(name: str) -> Work:
            wait = self.device.finish if name == OURS else torch.cuda.synchronize

            def run() -> None:
                for _ in range(burst):
                    contenders[name]()
                wait()

            return run

        timings = compare(work, {name: waited(name) for name in contenders}, self.turns, 0.03)
        return Comparison(
            work,
            {
                name: Timing(timing.milliseconds / burst, timing.spread)
                for name, timing in timings.timings.items()
            },
        )

    def check_and_time(
        self, work: str, contenders: dict[str, Work], burst: int = BURST, tolerance: float = 1e-4
    ) -> Comparison:
        """The same, once the results agree."""
        results = {name: call() for name, call in contenders.items()}
        check_agreement(
            work,
            {
                name: [(result if name == OURS else result.cpu()).numpy()]
                for name, result in results.items()
            },
            tolerance,
        )
        return self.time(work, contenders, burst)


def kernels(race: Race) -> Iterator[Comparison]:
    """Single operators that PyTorch has too."""
    on = race.device

    def softmax(*shape: int) -> Comparison:
        ours, theirs = race.both(*shape)
        return race.check_and_time(
            f"softmax {shape[0]}x{shape[1]}",
            {OURS: lambda: fv.softmax(ours, device=on), TORCH: lambda: theirs.softmax(-1)},
        )

    yield softmax(65536, 1000)
    yield softmax(2**21, 21)
    ours, theirs = race.both(16, 64, 256, 256)
    yield race.check_and_time(
        "reflect pad by 3 of 16x64x256x256",
        {
            OURS: lambda: fv.pad(ours, [(0, 0), (0, 0), (3, 3), (3, 3)], "reflect", device=on),
            TORCH: lambda: torch.nn.functional.pad(theirs, (3, 3, 3, 3), "reflect"),
        },
    )
    ours, theirs = race.both(1, 256, 200, 272)
    random = np.random.default_rng(1)
    sizes = random.uniform(24, 244, (1000, 2))
    corners = random.uniform(0, 1, (1000, 2)) * ([1088, 800] - sizes)
    rois = np.hstack([np.zeros((1000, 1)), corners, corners + sizes]).astype(np.float32)
    our_rois, their_rois = fv.tensor(rois, device=on), torch.from_numpy(rois).cuda()
    yield race.check_and_time(
        "ROI align, 1000 boxes",
        {
            OURS: lambda: fv.roi_align(ours, our_rois, 7, 0.25, 2, device=on),
            TORCH: lambda: torchvision.ops.roi_align(theirs, their_rois, 7, 0.25, 2, aligned=True),
        },
    )
    ours, theirs = race.both(4096, 4096)
    yield race.check_and_time(
        "SGEMM 4096",
        {OURS: lambda: fv.matmul(ours, ours, device=on), TORCH: lambda: theirs @ theirs},
        burst=2,
    )


def bandwidths(race: Race) -> str:
    """Kernels that only move memory, each beside PyTorch's copy of as many bytes."""
    on = race.device
    a, b = race.both(2**26)[0], race.both(2**26)[0]
    priors: dict[str, Any] = {
        "map_size": (2048, 2048),
        "image_size": (8192, 8192),
        "min_sizes": [30.0],
    }
    boxes = fv.tensor(fv.prior_box(**priors, aspect_ratios=[2.0, 3.0]), device=on)
    cases: dict[str, tuple[Work, int]] = {
        "ReLU": (lambda: fv.relu(a, device=on), 2**27),
        "sigmoid": (lambda: fv.sigmoid(a, device=on), 2**27),
        "add": (lambda: fv.add(a, b, device=on), 3 * 2**26),
        "prior box": (
            lambda: fv.prior_box(**priors, aspect_ratios=[2.0, 3.0], device=on, out=boxes),
            int(np.prod(boxes.shape)),
        ),
    }
    rows = []
    for work, (call, floats) in cases.items():
        source = torch.randn(floats // 2, device="cuda")
        result = race.time(work, {OURS: call, "copy": source.clone}, BURST)
        rate = 4 * floats / result.timings[OURS].milliseconds / 1e6
        rows.append([work, f"{4 * floats / 1e6:.0f}", f"{rate:.0f}", f"{result.speedup():.0%}"])
    return table(["Work", "MB moved", "GB/s", "Of a copy's speed"], rows)


def in_f16(path: Path) -> Path:
    """A copy of an exported network with f16 in place of f32."""
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            halves = onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(halves, tensor.name))
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16
    onnx.save(model, path.with_stem(f"{path.stem}_f16"))
    return path.with_stem(f"{path.stem}_f16")


def as_cuda_graph(name: str, x: torch.Tensor, layout: torch.memory_format) -> Work:
    """A network whose launches are recorded once, and then replayed."""
    network = networks.seeded(name).to("cuda", x.dtype, memory_format=layout)
    x = x.contiguous(memory_format=layout)
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        for _ in range(2):
            network(x)
        with torch.cuda.graph(graph):
            result = network(x)

    # The graph only has the addresses of the weights and the input.
    def replay(_held: object = (network, x)) -> torch.Tensor:
        graph.replay()
        return result

    return replay


def whole_network(race: Race, name: str, batch: int, half: bool = False) -> Comparison:
    """From the call to the end of the wait for its result."""
    path = networks.export(name, EXPORTS, dynamic=True)
    model = fv.Model(in_f16(path) if half else path, race.device)
    x = torch.randn(batch, 3, 224, 224, device="cuda").to(torch.float16 if half else torch.float32)
    inputs = {"input": fv.tensor(x.cpu().numpy(), device=race.device)}
    return race.check_and_time(
        f"{name}, batch {batch}{', f16' * half}",
        {
            OURS: lambda: model.run(inputs)[model.outputs[0].name],
            TORCH: as_cuda_graph(name, x, torch.contiguous_format),
            CHANNELS_LAST: as_cuda_graph(name, x, torch.channels_last),
        },
        burst=1,
        tolerance=0.1 if half else 1e-3,
    )


FIRST_RESULT = """
import sys, time, numpy, foveal
device = foveal.Device("opencl")
start = time.perf_counter()
foveal.Model(sys.argv[1], device).run({"input": numpy.ones((1, 3, 224, 224), "float32")})
print(time.perf_counter() - start)
"""


def first_results() -> str:
    """In new processes. For the cold one, neither Foveal nor the driver has a cache."""
    path = networks.export("resnet50", EXPORTS, dynamic=True)
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"FOVEAL_CACHE_DIR": folder, "CUDA_CACHE_PATH": folder}
        cold, *warm = (
            float(
                subprocess.check_output([sys.executable, "-c", FIRST_RESULT, path], env=environment)
            )
            for _ in range(4)
        )
    return (
        f"From the context's creation to resnet50's first result: **{cold:.1f} s** with empty caches,\n"
        f"and **{sorted(warm)[1]:.2f} s** with warm ones."
    )


def run(_threads: list[int], turns: int) -> Report:
    """Times everything with the default settings, which are not tuned."""
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    race = Race(turns)
    comparisons = list(kernels(race))
    for name in ("resnet50", "mobilenet_v2"):
        comparisons += [whole_network(race, name, batch) for batch in (1, 32)]
    comparisons.append(whole_network(race, "resnet50", 32, half=True))
    return Report(
        "\n\n".join([timing_table(comparisons, {}), bandwidths(race), first_results()]),
        {},
        race.device.description,
        ("torch", "torchvision"),
    )
