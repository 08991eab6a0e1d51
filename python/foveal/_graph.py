"""The graph builder."""

from __future__ import annotations

import copy
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arrays import view
from ._core import Error, Quantization, Tensor

_NAMES = [function["name"] for function in _core.functions()]

# A call to the builder, by name, with its arguments.
Step = tuple[str, tuple[Any, ...]]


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
        # Replayed to unpickle it.
        self._steps: list[Step] = []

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
        self._steps.append((action, arguments))
        return outcome

    def __reduce__(self) -> tuple[Any, ...]:
        return replay, (self._steps,)


def replay(steps: list[Step]) -> Graph:
    """The graph that these steps build."""
    graph = Graph()
    for action, arguments in steps:
        graph._do(action, *arguments)
    return graph
