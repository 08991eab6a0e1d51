"""What a model costs besides its latency: loading, memory, and larger batches. One thread."""

import statistics
import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import foveal as fv
import numpy as np
from onnx import TensorProto, helper

from . import networks
from .network_suite import EXPORTS, model_files, seeded_inputs
from .report import Report, table
from .runtimes import ORT
from .timing import OURS, compare


def first_results(path: Path, inputs: dict[str, Any], turns: int) -> list[str]:
    """The median time and memory, ours and then the peer's, each in new processes."""
    arrays = EXPORTS / "inputs.npz"
    np.savez(arrays, **inputs)
    samples: dict[str, list[list[float]]] = {OURS: [], ORT: []}
    for _ in range(turns):
        for runtime, measured in samples.items():
            command = [sys.executable, "-m", "peers.first_result", runtime, str(path), str(arrays)]
            measured.append(
                [
                    float(word)
                    for word in subprocess.check_output(
                        command, cwd=Path(__file__).parents[1]
                    ).split()
                ]
            )
    return [
        f"{statistics.median(sample[figure] for sample in measured):.0f}"
        for figure in (0, 1)
        for measured in samples.values()
    ]


def batch_cost(name: str, turns: int) -> str:
    """The time of a batch of 10 over that of 1."""
    if name not in networks.BENCHMARKED:
        return ""
    model = fv.Model(networks.export(name, EXPORTS, dynamic=True), fv.Device("cpu", threads=1))
    batch = np.random.default_rng(1).standard_normal((10, 3, 224, 224), dtype=np.float32)
    contenders = {
        OURS: partial(model.run, {"input": batch[:1]}),
        "batch of 10": partial(model.run, {"input": batch}),
    }
    return f"{compare(name, contenders, turns).speedup():.1f}x"


def load_seconds(nodes: int, wide: bool) -> float:
    """Of a chain, or of branches that are all alive until one concat."""
    names = [f"v{i}" for i in range(nodes)]
    sources = ["x"] * nodes if wide else ["x", *names[:-1]]
    steps = [helper.make_node("Sin", [a], [b]) for a, b in zip(sources, names, strict=True)]
    steps.append(helper.make_node("Concat", names if wide else names[-1:], ["y"], axis=1))
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [2, 4])] for name in "xy"]
    graph = helper.make_graph(steps, "long", *ports)
    content = helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", 17)]
    ).SerializeToString()
    return statistics.median(timeit.repeat(partial(fv.Model, content), number=1, repeat=5))


def load_table() -> str:
    """How loading grows with the graph."""
    sizes = [1000, 10_000, 100_000]
    rows = [
        [name, *(f"{1000 * load_seconds(nodes, wide):.0f}" for nodes in sizes)]
        for name, wide in [("A chain", False), ("Parallel branches", True)]
    ]
    return table(["Loading, ms", *(f"{nodes:,} nodes" for nodes in sizes)], rows)


def run(_threads: list[int], turns: int) -> Report:
    """Measures every model."""
    rows = []
    for name, path in model_files().items():
        use = fv.Model(path).memory_use()
        rows.append(
            [
                name,
                *first_results(path, seeded_inputs(path), turns),
                f"{use.arena / use.live_peak:.2f}x",
                batch_cost(name, turns),
            ]
        )
    heads = [
        "Model",
        "First result, ms",
        ORT,
        "Peak memory, MB",
        ORT,
        "Arena over live peak",
        "Batch 10 over batch 1",
    ]
    return Report(f"{table(heads, rows)}\n\n{load_table()}", {})
