"""The tensors of one subgraph, which LiteRT's clients fill and read by their numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core import Error, State
from .._model import Model
from ._file import DeclaredSubgraph, DeclaredTensor, Edit


class Subgraph:
    """It is allocated before its first run, and again after an input is resized."""

    def __init__(self, declared: DeclaredSubgraph, keeps_intermediates: bool) -> None:
        self.declared = declared
        self.is_allocated = False
        self._shapes = {index: declared.tensors[index].shape for index in declared.inputs}
        # Of the inputs that were resized where the file declares a size.
        self._opened: dict[int, tuple[int, ...]] = {}
        self._results = declared.outputs + (declared.intermediates() if keeps_intermediates else [])
        self._arrays: dict[int, NDArray[Any]] = {}
        self._model: Model

    def tensor(self, index: int) -> DeclaredTensor:
        """Checks its number."""
        if not 0 <= index < len(self.declared.tensors):
            raise ValueError(
                f"expected a tensor index below {len(self.declared.tensors)}, got {index}"
            )
        return self.declared.tensors[index]

    def edits(self) -> list[Edit]:
        """What the file needs, for `Model` to take these inputs and give these results."""
        edits = [self.tensor(index).declare(shape) for index, shape in self._opened.items()]
        if self._results != self.declared.outputs:
            edits.append(self.declared.declare_outputs(self._results))
        return edits

    def resize(self, index: int, shape: Sequence[int], strict: bool) -> None:
        """With `strict`, only along the axes that the file leaves free."""
        if index not in self._shapes:
            raise RuntimeError(f"tensor {index} is not an input, so it cannot be resized")
        if min(shape, default=0) < 0:
            raise RuntimeError(f"expected sizes of 0 or more, got {list(shape)}")
        tensor = self.tensor(index)
        declared = tensor.shape_signature or tensor.shape
        if strict and _widened(declared, shape) != declared:
            raise RuntimeError(f"a strict resize of {list(declared)} cannot give {list(shape)}")
        self._opened[index] = _widened(self._opened.get(index, declared), shape)
        if self._opened[index] == declared:
            del self._opened[index]
        if tuple(shape) != self._shapes[index]:
            self._shapes[index] = tuple(shape)
            self.is_allocated = False

    def allocate(self, model: Model) -> None:
        """An input keeps its values unless its shape has changed."""
        self._model, self.is_allocated = model, True
        kept = {
            index: array
            for index, array in self._arrays.items()
            if array.shape == self._shapes.get(index)
        }
        self._arrays = {
            index: kept[index] if index in kept else np.zeros(shape, self.tensor(index).dtype)
            for index, shape in self._shapes.items()
        }

    def run(self, model: Model, state: State | None) -> None:
        """Replaces the results."""
        self._arrays.update(self._results_of(model, state))

    def _results_of(self, model: Model, state: State | None) -> dict[int, NDArray[Any]]:
        # To `Model`, a complex number's parts are a last axis.
        inputs = {}
        for port, index in zip(model.inputs, self.declared.inputs, strict=True):
            array = self._arrays[index]
            inputs[port.name] = (
                array[..., None].view(port.dtype) if array.dtype.kind == "c" else array
            )
        by_name = model.run(inputs, state=state)
        results = {}
        for port, index in zip(model.outputs, self._results, strict=True):
            dtype, array = self.declared.tensors[index].dtype, by_name[port.name]
            results[index] = (
                array.view(dtype)[..., 0] if issubclass(dtype, np.complexfloating) else array
            )
        return results

    def _blank_results(self) -> None:
        """Before the first run they are zeros. A trial tells their shapes, if the file does not."""
        shapes = {index: self.tensor(index).shape for index in self._results}
        is_resized = any(shape != self.tensor(index).shape for index, shape in self._shapes.items())
        if is_resized or not all(shapes.values()):
            try:
                trial = self._results_of(self._model, self._model.new_state())
                shapes = {index: array.shape for index, array in trial.items()}
            except Error:
                # These inputs are not the client's yet. Its own run reports what is wrong with those.
                pass
        zeros = {
            index: np.zeros(shape, self.tensor(index).dtype) for index, shape in shapes.items()
        }
        self._arrays = zeros | self._arrays

    def details(self, index: int) -> dict[str, Any]:
        """With the shape that it has now."""
        tensor = self.tensor(index)
        if index in self._shapes:
            return tensor.details(index, self._shapes[index])
        if self.is_allocated and index in self._results and index not in self._arrays:
            self._blank_results()
        return tensor.details(
            index, self._arrays[index].shape if index in self._arrays else tensor.shape
        )

    def array(self, index: int) -> NDArray[Any]:
        """Its memory: that of an input, a result or a constant."""
        if self.is_allocated and index in self._arrays:
            return self._arrays[index]
        tensor = self.tensor(index)
        if index not in self._shapes and index not in self._results:
            if (values := tensor.constant()) is None:
                raise ValueError(
                    f"tensor {index}, {tensor.name!r}, is no input, output or plain constant. "
                    "experimental_preserve_all_tensors keeps what each operator makes"
                )
            return values
        if not self.is_allocated:
            raise ValueError(f"tensor {index} has no memory: call allocate_tensors() first")
        self._blank_results()
        return self._arrays[index]

    def set(self, index: int, value: Any) -> None:
        """Copies values of the input's own type and shape."""
        if index not in self._shapes:
            raise ValueError(f"tensor {index}, {self.tensor(index).name!r}, is not an input")
        array, values = self.array(index), np.asarray(value)
        if values.dtype.type is not array.dtype.type or values.shape != array.shape:
            raise ValueError(
                f"input {index}, {self.tensor(index).name!r}: expected {array.dtype}{list(array.shape)}, "
                f"got {values.dtype}{list(values.shape)}"
            )
        array[...] = values


def _widened(declared: tuple[int, ...], shape: Sequence[int]) -> tuple[int, ...]:
    """The declaration that also admits this shape, with -1 for a free axis."""
    if len(declared) != len(shape):
        return tuple(shape)
    return tuple(size if size == other else -1 for size, other in zip(declared, shape, strict=True))
