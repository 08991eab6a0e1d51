"""Inputs and outputs that stay bound from run to run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike, NDArray

from ._values import OrtValue, array_at, expect_cpu

if TYPE_CHECKING:
    from ._session import InferenceSession


class IOBinding:
    """For `run_with_iobinding`, which reads and writes the bound memory without copying it."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._inputs: dict[str, Any] = {}
        # None for one that each run allocates.
        self._outputs: dict[str, OrtValue | None] = {}
        self._results: dict[str, OrtValue] = {}

    def bind_cpu_input(self, name: str, arr_on_cpu: NDArray[Any] | OrtValue) -> None:
        """Each run reads what the array then holds."""
        ports = [*self._session.get_inputs(), *self._session.get_overridable_initializers()]
        if all(port.name != name for port in ports):
            raise RuntimeError(f"the model has no input {name!r}")
        self._inputs[name] = arr_on_cpu

    def bind_ortvalue_input(self, name: str, ortvalue: OrtValue) -> None:
        """The same for an `OrtValue`."""
        self.bind_cpu_input(name, ortvalue)

    def bind_input(
        self,
        name: str,
        device_type: str,
        device_id: int,
        element_type: int | DTypeLike,
        shape: Sequence[int],
        buffer_ptr: int,
    ) -> None:
        """The same for memory at an address, which the caller keeps alive."""
        expect_cpu(device_type)
        self.bind_cpu_input(name, array_at(buffer_ptr, element_type, shape))

    def bind_ortvalue_output(self, name: str, ortvalue: OrtValue) -> None:
        """Each run writes this output there."""
        self._outputs[name] = self._results[name] = ortvalue

    def bind_output(
        self,
        name: str,
        device_type: str = "cpu",
        device_id: int = 0,
        element_type: int | DTypeLike | None = None,
        shape: Sequence[int] | None = None,
        buffer_ptr: int | None = None,
    ) -> None:
        """Each run writes this output at an address, or without one into new memory."""
        expect_cpu(device_type)
        if buffer_ptr is None:
            self._outputs[name] = None
            self._results.pop(name, None)
        elif element_type is None or shape is None:
            raise ValueError("buffer_ptr needs an element_type and a shape")
        else:
            self.bind_ortvalue_output(name, OrtValue(array_at(buffer_ptr, element_type, shape)))

    def get_outputs(self) -> list[OrtValue]:
        """In the order in which they were bound."""
        if len(self._results) != len(self._outputs):
            raise RuntimeError("the outputs have no values until run_with_iobinding has run")
        return [self._results[name] for name in self._outputs]

    def copy_outputs_to_cpu(self) -> list[NDArray[Any]]:
        """The same, as new arrays."""
        return [value.numpy().copy() for value in self.get_outputs()]

    def clear_binding_inputs(self) -> None:
        """Unbinds all inputs."""
        self._inputs.clear()

    def clear_binding_outputs(self) -> None:
        """Unbinds all outputs."""
        self._outputs.clear()
        self._results.clear()

    def synchronize_inputs(self) -> None:
        """There is nothing to wait for in the host's memory."""

    synchronize_outputs = synchronize_inputs
