"""All the cores: one run's latency, throughput under load, and vision on 4K frames."""

import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import foveal as fv
import numpy as np

from . import networks, runtimes, transformer_models, vision_cases
from .grid import checked_contenders, draw, forms_of, time_in_turns
from .network_suite import EXPORTS, model_files, seeded_inputs
from .quantization import quantize
from .report import Report, mean_and_least, table
from .runtimes import OPENVINO, ORT
from .timing import OURS, Contender, check_agreement, compare, wait_until_idle
from .vision_suite import GRID

CORES = fv.Device().threads
BATCH = 32
LOAD_SECONDS = 0.7
F32, FAST, INT8 = "f32", "`fast`", "int8"


@dataclass(frozen=True)
class Work:
    """A model in one precision."""

    name: str
    precision: str
    path: Path

    def ours(self, threads: int) -> runtimes.Runner:
        """Loads it into Foveal."""
        return runtimes.foveal(self.path, threads, "fast" if self.precision == FAST else "full")

    @property
    def openvino_settings(self) -> dict[str, str]:
        """As it comes, OpenVINO uses bf16 where the CPU has that."""
        return {"INFERENCE_PRECISION_HINT": "f32"} if self.precision == F32 else {}


def in_each_precision(files: Mapping[str, Path]) -> Iterator[Work]:
    """The convolutional networks are quantized too."""
    for name, path in files.items():
        yield Work(name, F32, path)
        if "bf16" in fv.Device().isa or fv.Device().isa == "amx":
            yield Work(name, FAST, path)
        if name in networks.BENCHMARKED:
            yield Work(name, INT8, quantize(path))


def latency_of(work: Work, threads: int, turns: int) -> tuple[float, float]:
    """Our milliseconds, and our speed over the faster peer's."""
    runners = {
        OURS: work.ours(threads),
        OPENVINO: runtimes.openvino(work.path, threads, **work.openvino_settings),
    }
    if work.precision != FAST:
        runners[ORT] = runtimes.onnx_runtime(work.path, threads)
    inputs = seeded_inputs(work.path)
    contenders = {name: partial(run, inputs) for name, run in runners.items()}
    # The other suites hold these models against the peers.
    check_agreement(work.name, {OURS: contenders[OURS](), "one thread": work.ours(1)(inputs)}, 0)
    timed = compare(f"{work.name}, {work.precision}, {threads} threads", contenders, turns)
    return timed.timings[OURS].milliseconds, timed.speedup()


def latency_section(threads: list[int], turns: int) -> str:
    """A row for each model, and a column for each precision and thread count."""
    files = model_files() | {"BERT-base": transformer_models.of_design("BERT-base", EXPORTS)}
    columns: dict[str, dict[str, tuple[float, float]]] = {}
    for work in in_each_precision(files):
        for count in threads:
            column = columns.setdefault(f"{work.precision}, {count}", {})
            column[work.name] = latency_of(work, count, turns)
    rows = [
        [name]
        + ["{:.3g}, {:.2f}x".format(*own[name]) if name in own else "" for own in columns.values()]
        for name in files
    ]
    for title, summary in (("Geometric mean", statistics.geometric_mean), ("Least", min)):
        ratios = (summary([ratio for _, ratio in own.values()]) for own in columns.values())
        rows.append([f"**{title}**", *(f"**{ratio:.2f}x**" for ratio in ratios)])
    return table(["Latency, by precision and threads", *columns], rows)


def calls_per_second(call: Contender, start: float) -> float:
    """From that time on, with all the callers at work before and after."""
    while time.monotonic() < start:
        call()
    count, begin = 0, time.monotonic()
    while (now := time.monotonic()) < start + LOAD_SECONDS or count == 0:
        call()
        count += 1
    call()
    return count / (now - begin)


def rate_of_callers(call: Contender, callers: int) -> float:
    """Each is a thread."""
    start = time.monotonic() + LOAD_SECONDS / 2
    with ThreadPoolExecutor(callers) as pool:
        return sum(pool.map(lambda _: calls_per_second(call, start), range(callers)))


def rate_of_processes(load: Callable[[], Contender]) -> float:
    """Each loads the model for itself."""
    context = multiprocessing.get_context("fork")
    loaded, rates = context.Barrier(CORES), context.SimpleQueue()

    def serve() -> None:
        call = load()
        call()
        loaded.wait()
        rates.put(calls_per_second(call, time.monotonic() + LOAD_SECONDS / 2))

    processes = [context.Process(target=serve) for _ in range(CORES)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
        if process.exitcode != 0:
            raise SystemExit("a process failed, so nothing was timed")
    return float(sum(rates.get() for _ in processes))


def openvino_throughput(work: Work, inputs: dict[str, Any]) -> Callable[[], float]:
    """Its throughput mode, with fixed shapes and as many requests as it asks for."""
    import openvino

    core = openvino.Core()
    model = core.read_model(work.path)
    model.reshape({name: list(values.shape) for name, values in inputs.items()})
    settings = work.openvino_settings | {"PERFORMANCE_HINT": "THROUGHPUT"}
    queue = openvino.AsyncInferQueue(core.compile_model(model, "CPU", settings))
    ends: list[float] = []
    queue.set_callback(lambda *_: ends.append(time.monotonic()))

    def rate() -> float:
        ends.clear()
        start = time.monotonic() + LOAD_SECONDS / 2
        while time.monotonic() < start + LOAD_SECONDS or len(ends) < 3 * len(queue):
            queue.start_async(inputs, share_inputs=True)
        # Whole rounds of the requests, from the end of the first.
        rounds = len(ends) // len(queue)
        queue.wait_all()
        return (rounds - 1) * len(queue) / (ends[rounds * len(queue) - 1] - ends[len(queue) - 1])

    return rate


def throughput_of(work: Work, turns: int) -> list[float]:
    """Samples a second: by callers, in batches, in OpenVINO, and in separate processes."""
    inputs = seeded_inputs(work.path)
    batch = {name: np.repeat(values, BATCH, axis=0) for name, values in inputs.items()}
    run = work.ours(CORES)
    modes: list[Callable[[], float]] = [
        partial(rate_of_callers, partial(run, inputs), CORES),
        lambda: BATCH * rate_of_callers(partial(run, batch), 1),
        openvino_throughput(work, inputs),
        partial(rate_of_processes, lambda: partial(work.ours(1), inputs)),
    ]
    rates: list[list[float]] = [[] for _ in modes]
    for _ in range(max(turns // 3, 1)):
        for own, mode in zip(rates, modes, strict=True):
            wait_until_idle()
            own.append(mode())
    medians = [statistics.median(own) for own in rates]
    print(f"{work.name}, {work.precision}:", *(f"{rate:.4g}/s" for rate in medians), flush=True)
    return medians


def throughput_section(turns: int) -> str:
    """Models with a free batch axis."""
    files = {
        name: networks.export(name, EXPORTS, dynamic=True) for name in ("resnet50", "mobilenet_v2")
    } | {
        "ViT-B": transformer_models.vit_base(EXPORTS),
        "BERT-base": transformer_models.bert_base(EXPORTS),
    }
    rows, columns = [], []
    for work in in_each_precision(files):
        callers, batched, theirs, apart = throughput_of(work, turns)
        ratios = [callers / theirs, callers / apart, batched / theirs, batched / apart]
        cells = [f"{ratio:.2f}x" for ratio in ratios]
        rows.append(
            [
                f"{work.name}, {work.precision}",
                f"{callers:.0f}",
                *cells[:2],
                f"{batched:.0f}",
                *cells[2:],
            ]
        )
        columns.append(ratios)
    means = [f"**{statistics.geometric_mean(own):.2f}x**" for own in zip(*columns, strict=True)]
    rows.append(["**Geometric mean**", "", *means[:2], "", *means[2:]])
    over = [f"Over {OPENVINO}", f"Over {CORES} processes"]
    return table(["Samples a second", f"{CORES} callers", *over, f"Batch {BATCH}", *over], rows)


def vision_section(turns: int) -> str:
    """Each dense function that takes grey or colour bytes of that size, and that OpenCV has."""
    cv2.setNumThreads(CORES)
    device = fv.Device()
    ratios = {}
    for case in vision_cases.all_cases():
        if "uint8" not in case.types or case.sides[1] < 3840:
            continue
        of_bytes = replace(case, types=["uint8"], channels=[c for c in case.channels if c != 4])
        for dtype, channels in forms_of(GRID, of_bytes, device):
            sample = replace(draw(case, dtype, channels, "large", [""], 0), height=2160, width=3840)
            contenders = checked_contenders(GRID, case, sample, device)
            ours, *theirs = time_in_turns(contenders, max(turns // 3, 3), CORES)
            if theirs:
                ratios[f"`{case}`, {sample}"] = min(theirs) / ours
                print(
                    f"{min(theirs) / ours:.2f}x\t{1e6 * ours:.0f} µs\t{case}\t{sample}", flush=True
                )
    worst = sorted(ratios, key=ratios.__getitem__)[:5]
    return (
        f"4K frames, {CORES} threads: over {len(ratios)} cases the geometric mean is "
        f"{mean_and_least(list(ratios.values()), vision_cases.OPENCV)}.\n\n"
        + table(["The worst cases", "Speed"], [[name, f"{ratios[name]:.2f}x"] for name in worst])
    )


def run(threads: list[int], turns: int) -> Report:
    """The thread counts are for latency. The rest uses all the cores."""
    sections = [
        f"On {CORES} cores.",
        latency_section([count for count in threads if count > 1], turns),
        throughput_section(turns),
        vision_section(turns),
    ]
    return Report(
        "\n\n".join(sections),
        {},
        packages=(
            "foveal",
            "onnxruntime",
            "openvino",
            "opencv-contrib-python-headless",
            "opencv-python-headless",
        ),
    )
