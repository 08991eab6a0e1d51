"""The graph builder."""

from __future__ import annotations

import copy
import os
from bisect import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arrays import view
from ._core import Error, Quantization, Tensor
from ._references import Digests, References, check_digests

_NAMES = [function["name"] for function in _core.functions()]

# A call to the builder, by name, with its arguments.
Step = tuple[str, tuple[Any, ...]]


def _numbers_read(step: Step) -> list[int]:
    """Of its values, with -1 for an input that is left out."""
    action, arguments = step
    if action in ("add", "add_model"):
        return list(arguments[1])
    return [arguments[1]] if action == "output" else []


def _renumbered(step: Step, number_for: Callable[[int], int]) -> Step:
    action, arguments = step
    numbers = [number if number < 0 else number_for(number) for number in _numbers_read(step)]
    if not numbers:
        return step
    return action, (arguments[0], numbers[0] if action == "output" else numbers, *arguments[2:])


@dataclass(frozen=True)
class Recording:
    """How to build a graph again. The steps count values in the order in which the builder gave them."""

    steps: list[Step]
    references: References


@dataclass(frozen=True)
class Value:
    """A tensor in a graph. An operator that is given one adds a node, and returns another."""

    graph: Graph
    number: int

    @property
    def dtype(self) -> str:
        """The name of the element type."""
        return str(self.graph._native.describe(self.number)[1])

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape, for the input shapes that the graph was declared with."""
        return tuple(self.graph._native.describe(self.number)[2])


class Graph:
    """Builds a network for `Model` to run. Each operator is validated as it is added."""

    def __init__(self) -> None:
        self._native = _core.Graph()
        self._steps: list[Step] = []
        self._references = References()
        # The numbers of the values given out so far, and each one's place among them.
        self._given: list[int] = []
        self._places: dict[int, int] = {}

    def input(
        self,
        name: str,
        shape: Sequence[int],
        dtype: DTypeLike = "float32",
        *,
        free_axes: Sequence[int] = (),
        quantization: Quantization | None = None,
    ) -> Value:
        """Declares an input. A run may give other sizes along `free_axes` than `shape` does."""
        type_name = dtype if dtype == "bfloat16" else np.dtype(dtype).name
        return Value(
            self, self._do("input", name, type_name, list(shape), list(free_axes), quantization)
        )

    def constant(self, values: Any) -> Value:
        """Copies an array into the graph. Operators do so with any array that they are given."""
        return Value(self, self._do("constant", _core.clone(view(values))))

    def add_model(self, path: str | os.PathLike[str], inputs: Sequence[Value]) -> dict[str, Value]:
        """Adds all of a model file's operators, for the shapes of these inputs. Returns its outputs."""
        numbers = [self._number(value) for value in inputs]
        outputs = self._do("add_model", Path(path).absolute(), numbers)
        return {name: Value(self, number) for name, number in outputs.items()}

    def output(self, name: str, value: Value) -> None:
        """Declares an output."""
        self._do("output", name, self._number(value))

    def _number(self, operand: Value | Tensor | None) -> int:
        if operand is None:
            return -1
        value = operand if isinstance(operand, Value) else self.constant(operand)
        if value.graph is not self:
            raise Error("expected a value of this graph, got one of another")
        return value.number

    def _add(
        self, index: int, operands: list[Value | Tensor | None], options: list[Any]
    ) -> list[Value]:
        numbers = self._do(
            "add",
            _NAMES[index],
            [self._number(operand) for operand in operands],
            copy.deepcopy(options),
        )
        return [Value(self, number) for number in numbers]

    def _do(self, action: str, *arguments: Any) -> Any:
        if action == "add":
            outcome = _core.add(self._native, _NAMES.index(arguments[0]), *arguments[1:])
        else:
            outcome = getattr(self._native, action)(*arguments)
        if action == "add_model":
            self._references = References(self._native.files(), self._references)
        self._steps.append(_renumbered((action, arguments), self._places.__getitem__))
        for number in _numbers_in(outcome):
            self._places.setdefault(number, len(self._given))
            self._given.append(number)
        return outcome

    def _recording(self) -> Recording:
        return Recording(list(self._steps), self._references)

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self._steps, self._references.digests())


def _numbers_in(outcome: dict[str, int] | list[int] | int | None) -> list[int]:
    if isinstance(outcome, dict):
        return list(outcome.values())
    return [outcome] if isinstance(outcome, int) else outcome or []


def restore(steps: list[Step], digests: Digests) -> Graph:
    """The graph that a recording's steps build."""
    check_digests(digests)
    graph = Graph()
    for step in steps:
        action, arguments = _renumbered(step, graph._given.__getitem__)
        graph._do(action, *arguments)
    return graph


def replay(steps: list[Step]) -> Graph:
    """Migrates a graph that 0.1.0 pickled.

    Its steps hold that release's own numbers for values. Those still hold unless `add_model` now makes
    another number of values inside a model. Then the values that were used are matched in order.
    """
    try:
        return _migrated(steps, None)
    except KeyError:
        used = {number for step in steps for number in _numbers_read(step)}
    try:
        return _migrated(steps, sorted(used))
    except (KeyError, IndexError):
        raise Error(
            "this graph was pickled by 0.1.0, and it is not clear which outputs of its added model it "
            "uses: build it again"
        ) from None


def _migrated(steps: list[Step], used: list[int] | None) -> Graph:
    graph = Graph()
    numbers: dict[int, int] = {}
    old, casts = -1, 0
    is_past_model = False
    for step in steps:
        action, arguments = _renumbered(step, numbers.__getitem__)
        # That release had no `dtype` and `quantization`.
        if action == "add" and arguments[0] == "prepare_image":
            arguments = (*arguments[:2], [*arguments[2], "float32", None])
        known = len(graph._places)
        graph._do(action, *arguments)
        made = sorted(islice(reversed(graph._places), len(graph._places) - known))
        is_past_model |= action == "add_model"
        for number in made:
            old = used[bisect(used, old)] if used is not None and is_past_model else number - casts
            numbers[old] = number
        # Sums of small integers had their input's type, which later steps count on.
        if action == "add" and (
            arguments[0] == "cumulative_sum"
            or (
                arguments[0] == "reduce" and arguments[2][0] in ("sum", "product", "sum_of_squares")
            )
        ):
            dtype = Value(graph, arguments[1][0]).dtype
            if Value(graph, made[0]).dtype in {"int64", "uint64"} - {dtype}:
                (numbers[old],) = graph._do("add", "cast", made, [dtype, None])
                casts += 1
    return graph
