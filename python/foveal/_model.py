"""Loaded networks."""

from __future__ import annotations

import os
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, SupportsIndex

from . import _core
from ._arrays import DeviceLike, view, writing_to
from ._core import Cancellation, Device, Error, Quantization, State, Tensor
from ._graph import Graph, Recording, Step, restore
from ._references import Digests, References, check_digests, expect_unchanged, stamp_of


class _Declaration(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int | None, ...] | None
    quantization: Quantization | None


class Port(_Declaration):
    """An input or output, as the model declares it. A size, or the shape, is None if it is left open.

    `axis_names` has what the model calls each axis, as in "batch", or None. It is no item of the tuple.
    """

    axis_names: tuple[str | None, ...] | None = None


def _port(declaration: tuple[Any, ...], axis_names: tuple[str | None, ...] | None) -> Port:
    port = Port(*declaration)
    port.axis_names = axis_names
    return port


class Layer(NamedTuple):
    """A node of the optimised graph. `kernel` is "view" for one that costs nothing."""

    name: str
    op: str
    kernel: str
    flops: int
    seconds: float


class MemoryUse(NamedTuple):
    """In bytes. Threads share the packed weights and the other constants, and each concurrent run
    has an arena and scratch."""

    packed_weights: int
    arena: int
    live_peak: int
    scratch: int
    constants: int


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

    _aliases: dict[str, str]

    def __missing__(self, alias: str) -> Any:
        return self[self._aliases[alias]]


class Model:
    """A network, ready to run. Threads may share it, and it can be pickled and used after a fork."""

    def __init__(
        self,
        source: str | os.PathLike[str] | bytes | Graph,
        device: DeviceLike = "cpu",
        signature: str | None = None,
    ) -> None:
        """Loads an ONNX or TFLite file, by its path or content, or plans a graph.

        `signature` chooses among a TFLite file's `signatures`. By default it is "serving_default",
        or the only one, or else the first subgraph runs.
        """
        self.device = device if isinstance(device, Device) else Device(device)
        self._source: bytes | Recording | _OpenFile
        if isinstance(source, Graph):
            if signature:
                raise Error(f"a graph has no signature {signature!r}: only TFLite files have any")
            self._native = _core.Model.from_graph(source._native, self.device)
            self._source = source._recording()
        elif isinstance(source, bytes):
            self._native = _core.Model.from_bytes(source, self.device, signature or "")
            self._source = source
        else:
            self._native = _core.Model.from_file(Path(source), self.device, signature or "")
            self._source = _OpenFile(Path(source), self._native.files())
        self.inputs = [_port(*port) for port in self._native.inputs()]
        self.outputs = [_port(*port) for port in self._native.outputs()]
        self.metadata: dict[str, str] = self._native.metadata()
        self.signatures: list[str] = self._native.signatures()
        self.signature: str | None = self._native.signature() or None
        self.is_stateful: bool = self._native.is_stateful()
        self._dtypes = {port.name: port.dtype for port in self.inputs}
        self._input_aliases, self._output_aliases = self._native.aliases()

    def run(
        self,
        inputs: Mapping[str, Any],
        outputs: Sequence[str] | None = None,
        *,
        out: Mapping[str, Any] | None = None,
        state: State | None = None,
        seed: int | None = None,
        cancellation: Cancellation | None = None,
    ) -> dict[str, Any]:
        """Returns new arrays by name, in the model's order. Quantized ones hold the stored integers.

        `outputs` chooses some, and what only the others need is not computed. `out` has the caller's
        arrays to write some into. `state` supplies the inputs that it feeds back, unless they are
        given; those outputs are returned read-only. If the model's first input is a Tensor on its
        device, the results are such Tensors too.

        A model that `is_stateful` needs a `state`. One that draws random numbers draws new ones in
        each run, or the same in all runs with one `seed`. Another thread can end the run through
        `cancellation`.
        """
        if outputs is not None and (isinstance(outputs, str) or not len(outputs)):
            raise Error(f"outputs: expected a list of one or more names, got {outputs!r}")
        names = () if outputs is None else outputs
        results: dict[str, Any] = {}
        if self._output_aliases:
            results = _Outputs()
            results._aliases = self._output_aliases
        # The usual call skips all that follows, which would be a tenth of a small model's time.
        if not (
            out is None
            and seed is None
            and type(inputs) is dict
            and self._native.run_arrays(inputs, names, state, cancellation, results)
        ):
            out = {} if out is None else out
            results.update(self._run(inputs, names, out, state, seed, cancellation))
        return results

    def new_state(self, feedback: Mapping[str, str] | None = None) -> State:
        """One stream's memory. `feedback` maps outputs to the inputs that they become in the next run.

        Such an input begins as zeros, if the first run does not give it. A free axis then has the size
        of the batch that it is named after, or 0 if the output renames it, as a cache that grows does.
        """
        return self._native.new_state(list((feedback or {}).items()))

    def _run(
        self,
        inputs: Mapping[str, Any],
        names: Sequence[str],
        out: Mapping[str, Any],
        state: State | None,
        seed: int | None,
        cancellation: Cancellation | None,
    ) -> dict[str, Any]:
        if seed is not None and not (isinstance(seed, SupportsIndex) and 0 <= int(seed) < 2**64):
            raise Error(f"seed: expected a whole number from 0 to 2**64 - 1, got {seed!r}")
        if not isinstance(out, Mapping):
            raise Error(f"out: expected a dict of arrays by name, got {type(out).__name__}")
        with ExitStack() as stack:
            targets = [
                (name, stack.enter_context(writing_to(array))) for name, array in out.items()
            ]
            tensors = self._native.run(
                self._bind(inputs), names, targets, state, seed, cancellation
            )
        results = {
            name: values.numpy() if values.on_host and values.dtype != "bfloat16" else values
            for name, values in tensors.items()
        }
        return results | {
            self._output_aliases.get(name, name): array for name, array in out.items()
        }

    def profile(self, inputs: Mapping[str, Any]) -> list[Layer]:
        """Runs the model once, with a new state, and returns each layer's kernel and time."""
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

    def _file_content(self) -> bytes:
        """What it was loaded from, even if the file has since been moved."""
        assert not isinstance(self._source, Recording)
        return self._source if isinstance(self._source, bytes) else self._source.content()

    def __reduce__(self) -> tuple[Any, ...]:
        source = self._source
        if isinstance(source, bytes):
            return Model, (source, self.device, self.signature)
        if isinstance(source, Recording):
            return _restore_graph, (source.steps, source.references.digests(), self.device)
        digests = source.external_data.digests()
        return _restore_file, (source.content(), source.path, self.device, digests, self.signature)


def _restore_graph(steps: list[Step], digests: Digests, device: Device) -> Model:
    return Model(restore(steps, digests), device)


def _restore_file(
    content: bytes,
    path: Path,
    device: Device,
    digests: Digests | None = None,
    signature: str | None = None,
) -> Model:
    check_digests(digests or {})
    try:
        return Model(content, device, signature)
    except Error:
        # External data does not travel in the pickle, but can be read if the folder is here too.
        if path.is_file() and path.read_bytes() == content:
            return Model(path, device, signature)
        raise
