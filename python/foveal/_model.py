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
from ._graph import Graph, Recording, Step, restore
from ._references import Digests, References, check_digests, expect_unchanged, stamp_of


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

    def __init__(self, path: Path, files: list[Path]) -> None:
        self.path = path.absolute()
        self.external_data = References(file for file in files if file != self.path)
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._stamp = stamp_of(self._descriptor)

    def content(self) -> bytes:
        expect_unchanged(self.path, self._stamp, stamp_of(self._descriptor))
        return os.pread(self._descriptor, os.fstat(self._descriptor).st_size, 0)


class _Outputs(dict[str, Any]):
    """Results that can also be looked up by the names of a TFLite signature."""

    def __init__(self, results: dict[str, Any], aliases: dict[str, str]) -> None:
        super().__init__(results)
        self._aliases = aliases

    def __missing__(self, alias: str) -> Any:
        return self[self._aliases[alias]]


class Model:
    """A network, ready to run. Threads may share it, and it can be pickled and used after a fork."""

    def __init__(
        self, source: str | os.PathLike[str] | bytes | Graph, device: DeviceLike = "cpu"
    ) -> None:
        """Loads an ONNX or TFLite file, by its path or content, or plans a graph."""
        self.device = device if isinstance(device, Device) else Device(device)
        self._source: bytes | Recording | _OpenFile
        if isinstance(source, Graph):
            self._native = _core.Model.from_graph(source._native, self.device)
            self._source = source._recording()
        elif isinstance(source, bytes):
            self._native = _core.Model.from_bytes(source, self.device)
            self._source = source
        else:
            self._native = _core.Model.from_file(Path(source), self.device)
            self._source = _OpenFile(Path(source), self._native.files())
        self.inputs = [Port(*port) for port in self._native.inputs()]
        self.outputs = [Port(*port) for port in self._native.outputs()]
        self._dtypes = {port.name: port.dtype for port in self.inputs}
        self._input_aliases, self._output_aliases = self._native.aliases()

    def run(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Returns new arrays by name, in the model's order. Quantized ones hold the stored integers.

        If the model's first input is a Tensor on its device, the results are such Tensors too.
        """
        # The usual call skips all that follows, which would be a tenth of a small model's time.
        if type(inputs) is dict and are_plain(inputs.values()):
            results = self._native.run_arrays(inputs)
        else:
            outputs = self._native.run(self._bind(inputs))
            results = {
                port.name: values.numpy()
                if values.on_host and values.dtype != "bfloat16"
                else values
                for port, values in zip(self.outputs, outputs, strict=True)
            }
        return _Outputs(results, self._output_aliases) if self._output_aliases else results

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
            (str(name), view(values, self._dtypes.get(self._input_aliases.get(name, name))))
            for name, values in inputs.items()
        ]

    def __reduce__(self) -> tuple[Any, ...]:
        source = self._source
        if isinstance(source, bytes):
            return Model, (source, self.device)
        if isinstance(source, Recording):
            return _restore_graph, (source.steps, source.references.digests(), self.device)
        digests = source.external_data.digests()
        return _restore_file, (source.content(), source.path, self.device, digests)


def _restore_graph(steps: list[Step], digests: Digests, device: Device) -> Model:
    return Model(restore(steps, digests), device)


def _restore_file(
    content: bytes, path: Path, device: Device, digests: Digests | None = None
) -> Model:
    check_digests(digests or {})
    try:
        return Model(content, device)
    except Error:
        # External data does not travel in the pickle, but can be read if the folder is here too.
        if path.is_file() and path.read_bytes() == content:
            return Model(path, device)
        raise
