"""Loaded networks."""

from __future__ import annotations

import os
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from . import _core
from ._arrays import DeviceLike, are_plain, view
from ._core import Device, Error, Quantization, Tensor
from ._graph import Graph, Step, replay


class Port(NamedTuple):
    """An input or output, as the model declares it. A size, or the shape, is None if it is left open."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] | None
    quantization: Quantization | None


class Layer(NamedTuple):
    """A node of the optimised graph. `kernel` is "view" for one that costs nothing."""

    name: str
    op: str
    kernel: str
    flops: int
    seconds: float


class MemoryUse(NamedTuple):
    """In bytes. Threads share the packed weights, and each concurrent run has an arena and scratch."""

    packed_weights: int
    arena: int
    live_peak: int
    scratch: int


class _OpenFile:
    """Keeps a model's file within reach for pickling, even if it is moved or deleted."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._stamp = self._current_stamp()

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._descriptor)
        return status.st_size, status.st_mtime_ns

    def content(self) -> bytes:
        if self._current_stamp() != self._stamp:
            raise Error(
                f"{self.path}: the file has changed since it was loaded, so the model cannot be pickled"
            )
        return os.pread(self._descriptor, self._stamp[0], 0)


class Model:
    """A network, ready to run. Threads may share it, and it can be pickled and used after a fork."""

    def __init__(
        self, source: str | os.PathLike[str] | bytes | Graph, device: DeviceLike = "cpu"
    ) -> None:
        """Loads an ONNX or TFLite file, by its path or content, or plans a graph."""
        self.device = device if isinstance(device, Device) else Device(device)
        self._source: bytes | list[Step] | _OpenFile
        if isinstance(source, Graph):
            self._native = _core.Model.from_graph(source._native, self.device)
            self._source = list(source._steps)
        elif isinstance(source, bytes):
            self._native = _core.Model.from_bytes(source, self.device)
            self._source = source
        else:
            self._native = _core.Model.from_file(Path(source), self.device)
            self._source = _OpenFile(Path(source))
        self.inputs = [Port(*port) for port in self._native.inputs()]
        self.outputs = [Port(*port) for port in self._native.outputs()]
        self._dtypes = {port.name: port.dtype for port in self.inputs}

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Returns new arrays by name, in the model's order. Quantized ones hold the stored integers.

        If the model's first input is a Tensor on its device, the results are such Tensors too.
        """
        # The usual call skips all that follows, which would be a tenth of a small model's time.
        if type(inputs) is dict and are_plain(inputs.values()):
            return self._native.run_arrays(inputs)
        outputs = self._native.run(self._bind(inputs))
        return {
            port.name: values.numpy() if values.on_host and values.dtype != "bfloat16" else values
            for port, values in zip(self.outputs, outputs, strict=True)
        }

    def profile(self, inputs: Mapping[str, Any]) -> list[Layer]:
        """Runs the model once, and returns each layer's kernel and time."""
        return [Layer(*layer) for layer in self._native.profile(self._bind(inputs))]

    def memory_use(self) -> MemoryUse:
        """The memory of the plans made so far."""
        return MemoryUse(*self._native.memory_use())

    def _bind(self, inputs: Mapping[str, Any]) -> list[tuple[str, Tensor]]:
        if not isinstance(inputs, Mapping):
            raise Error(f"expected a dict of inputs by name, with the keys {list(self._dtypes)}")
        return [
            (str(name), view(values, self._dtypes.get(name))) for name, values in inputs.items()
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._source, _OpenFile):
            return _restore_file, (self._source.content(), self._source.path, self.device)
        return Model, (
            self._source if isinstance(self._source, bytes) else replay(self._source),
            self.device,
        )


def _restore_file(content: bytes, path: Path, device: Device) -> Model:
    try:
        return Model(content, device)
    except Error:
        # External data does not travel in the pickle, but can be read if the folder is here too.
        if path.is_file() and path.read_bytes() == content:
            return Model(path, device)
        raise
