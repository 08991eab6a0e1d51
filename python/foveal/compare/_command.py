"""The command line, and what it prints."""

import argparse
import json
import math
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from .._core import Device, Error
from .._model import Model
from . import runtimes
from ._inputs import make_inputs
from .agreement import largest_difference
from .runtimes import LITERT, OPENVINO, ORT, Runner
from .timing import OURS, Contender, time_in_turns

MODULES = {ORT: "onnxruntime", OPENVINO: "openvino", LITERT: "ai_edge_litert"}

# The differences that rounding explains: in f32, and in 16 or 8 bits.
CLOSE, ROUGH = 1e-3, 5e-2


@dataclass
class Row:
    """One runtime's figures. `results` says how they compare with ours, or why it did not run."""

    runtime: str
    milliseconds: float | None = None
    spread: float | None = None
    speedup: float | None = None
    difference: float | None = None
    results: str = ""


def _parser() -> argparse.ArgumentParser:
    def at_least(least: int) -> Callable[[str], int]:
        def count(text: str) -> int:
            if int(text) < least:
                raise argparse.ArgumentTypeError(f"expected {least} or more, got {text}")
            return int(text)

        return count

    parser = argparse.ArgumentParser(
        prog="foveal compare",
        description="Times a model beside those of ONNX Runtime, OpenVINO and LiteRT that are "
        "installed, and checks that the results agree.",
    )
    add = parser.add_argument
    add("model", type=Path, help="an ONNX or TFLite file")
    add(
        "inputs",
        nargs="*",
        default=[],
        help=".npy files, in order or as NAME=FILE; others are seeded",
    )
    add(
        "--shape",
        action="append",
        default=[],
        help="of a seeded input, as in 1x3x224x224 or NAME=1x3x224x224",
    )
    add("--threads", type=at_least(1), default=0, help="for each runtime; by default all cores")
    add("--precision", choices=["strict", "full", "fast"], default="full", help="Foveal's")
    add("--device", default="cpu", help="Foveal's, such as opencl; the peers use the CPU")
    add("--turns", type=at_least(2), default=7, help="for each runtime")
    add("--json", action="store_true", help="print JSON instead of a table")
    return parser


def _peers(path: Path, threads: int, inputs: dict[str, Any]) -> dict[str, Callable[[], Runner]]:
    """Those that read this format."""
    with path.open("rb") as file:
        is_tflite = file.read(8)[4:] == b"TFL3"
    openvino = {OPENVINO: partial(runtimes.openvino, path, threads)}
    if not is_tflite:
        return {ORT: partial(runtimes.onnx_runtime, path, threads), **openvino}
    # LiteRT's own default of one thread would be a handicap.
    shapes = {name: values.shape for name, values in inputs.items()}
    return {LITERT: partial(runtimes.litert, path, threads or Device().threads, shapes), **openvino}


def _verdict(difference: float) -> str:
    return "agree" if difference <= CLOSE else "agree roughly" if difference <= ROUGH else "differ"


def _measure(model: Model, inputs: dict[str, Any], arguments: argparse.Namespace) -> list[Row]:
    contenders: dict[str, Contender] = {OURS: partial(runtimes.stream_of(model), inputs)}
    ours = contenders[OURS]()
    # Otherwise runs repeat to the bit, so only random numbers make a difference.
    is_random = largest_difference(model.outputs, ours, runtimes.stream_of(model)(inputs)) > 0
    rows = {OURS: Row(OURS)}
    for name, load in _peers(arguments.model, arguments.threads, inputs).items():
        rows[name] = row = Row(name)
        if find_spec(MODULES[name]) is None:
            row.results = f"not installed: pip install {MODULES[name].replace('_', '-')}"
            continue
        try:
            contender = partial(load(), inputs)
            theirs = contender()
        except Exception as error:
            # Each peer has exceptions of its own, whose last line tends to name the cause.
            row.results = f"failed: {(str(error).strip() or repr(error)).splitlines()[-1][:200]}"
            continue
        contenders[name] = contender
        if is_random:
            row.results = "not compared: the model draws random numbers"
        else:
            difference = largest_difference(model.outputs, ours, theirs)
            row.difference = difference if math.isfinite(difference) else None
            row.results = _verdict(difference)
    comparison = time_in_turns(arguments.model.name, contenders, arguments.turns)
    for name, timing in comparison.timings.items():
        rows[name].milliseconds, rows[name].spread = timing.milliseconds, timing.spread
        rows[name].speedup = None if name == OURS else comparison.speedup(name)
    return list(rows.values())


def _printable(text: str) -> str:
    """A file's names must not control the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _table(rows: list[Row]) -> str:
    def cell(value: float | None, form: str) -> str:
        return "" if value is None else form.format(value)

    lines = [f"{'':12} {'ms':>9} {'':5} {'Foveal is':>14} {'Difference':>11}  Results"]
    for row in rows:
        time = row.milliseconds and float(f"{row.milliseconds:.3g}")
        lines.append(
            f"{row.runtime:12} {cell(time, '{:g}'):>9} {cell(row.spread and row.spread / 2, '±{:.0%}'):5} "
            f"{cell(row.speedup, '{:.2f}x as fast'):>14} {cell(row.difference, '{:.1e}'):>11}  {row.results}"
        )
    return "\n".join(_printable(line.rstrip()) for line in lines)


def main(argv: list[str]) -> int:
    """Returns 1 for bad input or if no peer that ran agrees, 2 for wrong usage, and otherwise 0."""
    try:
        arguments = _parser().parse_intermixed_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    runtimes.turn_off_telemetry()
    try:
        device = Device(arguments.device, threads=arguments.threads, precision=arguments.precision)
        model = Model(arguments.model, device)
        inputs = make_inputs(model, arguments.inputs, arguments.shape)
        rows = _measure(model, inputs, arguments)
    except (Error, MemoryError) as error:
        print(f"foveal: {_printable(str(error))}", file=sys.stderr)
        return 1
    if arguments.json:
        print(json.dumps({"device": device.description, "runtimes": [asdict(row) for row in rows]}))
    else:
        given = ", ".join(f"{name} {x.dtype}{list(np.shape(x))}" for name, x in inputs.items())
        print(_printable(f"{arguments.model.name}: {given}"))
        print(f"{device.description}, {device.precision} precision\n")
        print(_table(rows))
    verdicts = [row.results for row in rows]
    if "differ" in verdicts and not any(verdict.startswith("agree") for verdict in verdicts):
        print(
            "foveal: no peer's results agree with Foveal's. Seeded inputs can magnify rounding, so try "
            "real ones. `foveal verify` checks each layer.",
            file=sys.stderr,
        )
        return 1
    return 0
