"""Threads that lack a core each: too many, several pools, and other busy processes."""

import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import networks
from .network_suite import DATA, EXPORTS
from .report import Report, table
from .runtimes import LOADERS, ORT
from .timing import OURS, Contender, check_agreement, wait_until_idle

CORES = len(os.sched_getaffinity(0))
# To both runtimes, this many threads means their default.
DEFAULT = 0

# A runtime, and how it is set up.
Entry = tuple[str, str]


@contextmanager
def busy_cores() -> Iterator[None]:
    """Keeps a process spinning for each core."""
    program = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: sum(range(99999))"
    processes = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(CORES)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def in_turn(calls: list[Contender]) -> Contender:
    """Makes the next of the calls each time."""
    cycle = itertools.cycle(calls)
    return lambda: next(cycle)()


def every_call(contenders: Mapping[Entry, Contender], turns: int) -> dict[Entry, list[float]]:
    """The milliseconds of each call, since a median would hide the stalls that matter here."""
    entries = list(contenders)
    times: dict[Entry, list[float]] = {entry: [] for entry in entries}
    for turn in range(turns):
        for entry in entries[turn % len(entries) :] + entries[: turn % len(entries)]:
            wait_until_idle()
            end = time.perf_counter() + 0.6
            while (start := time.perf_counter()) < end:
                contenders[entry]()
                times[entry].append(1000 * (time.perf_counter() - start))
    return times


def rows_of(times: Mapping[Entry, list[float]]) -> list[list[str]]:
    """A row per set-up, with means over that of the first, which has one thread."""
    setups = list(dict.fromkeys(setup for _, setup in times))
    rows = []
    for setup in setups:
        rows.append([setup])
        for runtime in LOADERS:
            mean = statistics.mean(times[runtime, setup])
            alone = statistics.mean(times[runtime, setups[0]])
            tail = np.percentile(times[runtime, setup], 99)
            rows[-1] += [f"{mean:.3g}", f"{mean / alone:.2f}x", f"{tail:.3g}"]
    return rows


def spinning_after(call: Contender) -> float:
    """The milliseconds of CPU time that the process uses in the pause after a burst of calls."""
    spent = []
    for _ in range(9):
        for _ in range(5):
            call()
        before = time.process_time()
        time.sleep(0.2)
        spent.append(1000 * (time.process_time() - before))
    return statistics.median(spent)


def measure(name: str, path: Path, inputs: dict[str, Any], turns: int) -> str:
    """One model's table."""

    def load(runtime: str, threads: int) -> Contender:
        call = partial(LOADERS[runtime](path, threads), inputs)
        call()
        return call

    alone = {runtime: load(runtime, 1) for runtime in LOADERS}
    usual = {runtime: load(runtime, DEFAULT) for runtime in LOADERS}
    # Joined, since some outputs are all near 0, where ONNX Runtime's sigmoid is coarse.
    joined = {runtime: [np.concatenate(call(), axis=None)] for runtime, call in usual.items()}
    check_agreement(name, joined)
    idle, busy = {}, {}
    for runtime in LOADERS:
        idle[runtime, "1 thread"] = busy[runtime, "Busy cores, 1 thread"] = alone[runtime]
        idle[runtime, "Default"] = busy[runtime, "Busy cores, default"] = usual[runtime]
        idle[runtime, f"{4 * CORES} threads"] = load(runtime, 4 * CORES)
        pools = [load(runtime, CORES) for _ in range(3)]
        idle[runtime, f"3 pools of {CORES}, in turn"] = in_turn(pools)
    rows = rows_of(every_call(idle, turns))
    with busy_cores():
        rows += rows_of(every_call(busy, turns))
    heads = [head for runtime in LOADERS for head in (runtime, "Over 1 thread", "99th percentile")]
    ours, theirs = (spinning_after(call) for call in usual.values())
    return (
        table([f"{name}, ms", *heads], rows)
        + f"\n\nAfter the last run, {OURS}'s threads use {ours:.2g} ms of CPU time, "
        + f"and {ORT}'s {theirs:.3g} ms."
    )


def run(threads: list[int], turns: int) -> Report:
    """Times a small model and a large one. The cores decide the thread counts."""
    del threads
    models = {
        "YuNet at 160x160": (DATA / "yunet" / "yunet_s_dynamic.onnx", 160),
        "ResNet-50": (networks.export("resnet50", EXPORTS), 224),
    }
    sections = [f"On {CORES} cores."]
    for name, (path, side) in models.items():
        if not path.exists():
            print(f"Leaving out {name}: there is no {path}")
            continue
        picture = np.random.default_rng(1).standard_normal((1, 3, side, side), np.float32)
        sections.append(measure(name, path, {"input": picture}, turns))
    return Report("\n\n".join(sections), {}, packages=("foveal", "onnxruntime"))
