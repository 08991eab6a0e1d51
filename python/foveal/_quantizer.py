"""Makes a quantized ONNX model from a float one."""

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from . import _core
from ._arrays import DeviceLike
from ._core import Device, Error
from ._model import Model

__all__ = ["QuantizeReport", "quantize"]


class OutputError(NamedTuple):
    """How far one output is from the float model's."""

    # Relative RMS. For integers, the share of them that differ.
    error: float
    # How often its largest entry is the same one, if it has an axis to choose along.
    agreement: float | None


class LayerSensitivity(NamedTuple):
    """The outputs' error when this layer alone is quantized."""

    name: str
    error: float


@dataclass(frozen=True)
class QuantizeReport:
    """What `quantize` measured on the samples that it held back. Print it for a summary.

    `error` is the largest among `outputs`, and `agreement` the least. Without samples they and the
    times are None. `sensitive_layers` has the most sensitive first, and `float_layers` those of them
    that were left in float to meet the bound.
    """

    error: float | None
    agreement: float | None
    outputs: dict[str, OutputError]
    bytes_before: int
    bytes_after: int
    seconds_before: float | None
    seconds_after: float | None
    calibration_samples: int
    held_back_samples: int
    quantized_layers: int
    float_layers: list[str]
    sensitive_layers: list[LayerSensitivity] = field(repr=False)
    warnings: list[str]
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


def _show(stage: str, done: int, total: int) -> None:
    print(
        f"\r\033[K{stage}: {done}" + f" of {total}" * (total > 0),
        end="",
        file=sys.stderr,
        flush=True,
    )


def quantize(
    model: str | os.PathLike[str],
    samples: Iterable[Mapping[str, Any]] | None,
    output: str | os.PathLike[str],
    max_error: float | None = None,
    *,
    dynamic: bool = False,
    weights: int | None = None,
    device: DeviceLike = "cpu",
    progress: Callable[[str, int, int], object] | None = None,
) -> QuantizeReport:
    """Writes an 8-bit copy of a float ONNX model to `output`.

    `samples` are feeds as `Model.run` takes them, about 100, and are read once. The most sensitive
    layers stay in float until each output's relative RMS error is within `max_error`, by default
    0.25. If that cannot be done, this raises `Error` and writes nothing.

    `dynamic` finds the ranges as the model runs, and `weights=4` or 8 quantizes only the weights of
    matrix products, in blocks. Both need samples only to measure the error.

    `progress` hears of a stage's name, the steps done, and their total or 0. By default they are
    shown if stderr is a terminal. What is in the report's `warnings` is also issued as a warning.
    """
    if isinstance(samples, Mapping | str | os.PathLike):
        raise Error(
            f"samples: expected an iterable of dicts of inputs, got one {type(samples).__name__}"
        )
    on = device if isinstance(device, Device) else Device(device)
    bind = Model(model, on)._bind
    feeds = (bind(feed) for feed in (() if samples is None else samples))
    shows = progress is None and sys.stderr is not None and sys.stderr.isatty()
    try:
        fields = _core.quantize_file(
            Path(model),
            lambda: next(feeds, None),
            Path(output),
            max_error,
            dynamic,
            weights or 0,
            on,
            progress or (_show if shows else lambda *_: None),
        )
    finally:
        if shows:
            print("\r\033[K", end="", file=sys.stderr, flush=True)
    fields["outputs"] = {name: OutputError(*own) for name, own in fields["outputs"].items()}
    fields["sensitive_layers"] = [LayerSensitivity(*own) for own in fields["sensitive_layers"]]
    report = QuantizeReport(**fields)
    for warning in report.warnings:
        warnings.warn(warning, stacklevel=2)
    return report
