"""`Interpreter` and its signatures, over a `Model` for each and one `State`."""

from __future__ import annotations

import os
import struct
from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import Any, NoReturn

from numpy.typing import NDArray

from .._core import Device, Error, State
from .._model import Model
from ._file import Edit, File
from ._subgraph import Subgraph


class OpResolverType(Enum):
    """Foveal has one set of kernels."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


def load_delegate(library: str, options: object = None) -> NoReturn:
    """Raises the `ValueError` on which clients go on without a delegate."""
    raise ValueError(f"Failed to load delegate from {library}: Foveal takes no delegates")


def _content_of(path: str | os.PathLike[str] | None, content: bytes | None) -> bytes:
    if path and not content:
        try:
            content = Path(path).read_bytes()
        except OSError as error:
            raise ValueError(f"Could not open {str(path)!r}: {error.strerror}") from None
    elif path or not content:
        raise ValueError("expected either model_path or model_content")
    if content[4:8] != b"TFL3":
        raise ValueError(f"{path or 'model_content'} is not a TFLite file")
    return bytes(content)


class Interpreter:
    """A loaded TFLite model with its inputs, results and variables. It serves one thread at a time."""

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        *,
        device: Device | None = None,
        **experimental: bool,
    ) -> None:
        """It uses one thread by default, as LiteRT does. A `device` replaces `num_threads`.

        Delegates, resolvers and the other `experimental_` options choose kernels, and have no effect.
        """
        if unknown := [name for name in experimental if not name.startswith("experimental_")]:
            raise TypeError(f"Interpreter() got unexpected keyword arguments: {unknown}")
        if num_threads is not None and not (isinstance(num_threads, int) and num_threads >= 1):
            raise ValueError(
                f"num_threads: expected a whole number of 1 or more, got {num_threads!r}"
            )
        content = _content_of(model_path, model_content)
        try:
            self._device = device or Device(threads=num_threads or 1)
            model = Model(content, self._device)
            self._file = File(content)
        except (Error, struct.error) as error:
            raise ValueError(f"{model_path or 'model_content'}: {error}") from None
        self._keeps_intermediates = experimental_preserve_all_tensors
        self._subgraphs: dict[int, Subgraph] = {}
        self._main = self._subgraph(0)
        # What the models were loaded with, and each of them by its subgraph.
        self._edits: list[Edit] = []
        self._models = {
            self._file.signatures[model.signature].subgraph if model.signature else 0: model
        }
        self._state: State | None = None

    def allocate_tensors(self) -> None:
        """Comes before the first run, and after each resize."""
        self._allocate(0)

    def resize_tensor_input(
        self, input_index: int, tensor_size: Sequence[int], strict: bool = False
    ) -> None:
        """Changing a size that the file fixes loads the model again, once for each axis."""
        self._main.resize(input_index, [int(size) for size in tensor_size], strict)

    def set_tensor(self, tensor_index: int, value: Any) -> None:
        """Copies an array of the input's own type and shape."""
        self._main.set(tensor_index, value)

    def invoke(self) -> None:
        """Runs the first subgraph."""
        if not self._main.is_allocated:
            raise RuntimeError("the model is not ready: call allocate_tensors() first")
        self._invoke(0)

    def get_tensor(self, tensor_index: int, subgraph_index: int = 0) -> NDArray[Any]:
        """A copy of an input, a result or a constant."""
        return self._subgraph(subgraph_index).array(tensor_index).copy()

    def tensor(self, tensor_index: int) -> Callable[[], NDArray[Any]]:
        """A function that gives a view of the tensor as it then is."""
        return lambda: self._main.array(tensor_index).view()

    def reset_all_variables(self) -> None:
        """Forgets all runs."""
        if self._state:
            self._state.reset()

    def get_input_details(self) -> list[dict[str, Any]]:
        """Each one's name, index, shape, type and quantization."""
        return [self._main.details(index) for index in self._main.declared.inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        """The same for the outputs."""
        return [self._main.details(index) for index in self._main.declared.outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        """The same for all the tensors of the file's subgraph."""
        subgraph = self._subgraph(subgraph_index)
        return [subgraph.details(index) for index in range(len(subgraph.declared.tensors))]

    def num_subgraphs(self) -> int:
        """Those of signatures, and the bodies of loops and branches."""
        return self._file.subgraph_count

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        """The names of each one's inputs and outputs."""
        return {
            key: {"inputs": list(signature.inputs), "outputs": list(signature.outputs)}
            for key, signature in sorted(self._file.signatures.items())
        }

    def get_signature_runner(self, signature_key: str | None = None) -> SignatureRunner:
        """The key may be left out if there is only one."""
        keys = list(self._file.signatures)
        key = keys[0] if signature_key is None and len(keys) == 1 else signature_key
        if key not in keys:
            raise ValueError(f"signature_key: expected one of {keys}, got {signature_key!r}")
        return SignatureRunner(self, key)

    def _subgraph(self, index: int) -> Subgraph:
        if index not in self._subgraphs:
            if not 0 <= index < self.num_subgraphs():
                raise ValueError(f"expected a subgraph below {self.num_subgraphs()}, got {index}")
            keeps_intermediates = self._keeps_intermediates and index == 0
            self._subgraphs[index] = Subgraph(self._file.subgraph(index), keeps_intermediates)
        return self._subgraphs[index]

    def _model(self, index: int) -> Model:
        if index not in self._models:
            keys = [key for key, each in self._file.signatures.items() if each.subgraph == index]
            edits = self._edits if keys else [*self._edits, self._file.drop_signatures()]
            try:
                self._models[index] = Model(self._file.edited(edits), self._device, *keys[:1])
            except Error as error:
                raise RuntimeError(str(error)) from None
        return self._models[index]

    def _allocate(self, index: int) -> None:
        subgraph = self._subgraph(index)
        if subgraph.is_allocated:
            return
        edits = [edit for each in self._subgraphs.values() for edit in each.edits()]
        if edits != self._edits:
            # Signatures share their variables only if all come from the same content.
            self._edits, self._models, self._state = edits, {}, None
        subgraph.allocate(self._model(index))

    def _invoke(self, index: int) -> None:
        model = self._model(index)
        if model.is_stateful and not self._state:
            self._state = model.new_state()
        try:
            self._subgraphs[index].run(model, self._state if model.is_stateful else None)
        except Error as error:
            raise RuntimeError(str(error)) from None


class SignatureRunner:
    """Runs one signature. All those of an interpreter share its variables."""

    def __init__(self, interpreter: Interpreter, signature_key: str) -> None:
        self._interpreter = interpreter
        self._signature = interpreter._file.signatures[signature_key]
        self._subgraph = interpreter._subgraph(self._signature.subgraph)

    def __call__(self, /, **inputs: Any) -> dict[str, NDArray[Any]]:
        """Takes arrays of any shape by their names, and returns new ones."""
        number, indices, outputs = self._signature
        if inputs.keys() != indices.keys():
            raise ValueError(f"expected the inputs {list(indices)}, got {list(inputs)}")
        for name, values in inputs.items():
            self._subgraph.resize(indices[name], values.shape, strict=False)
        self._interpreter._allocate(number)
        for name, values in inputs.items():
            self._subgraph.set(indices[name], values)
        self._interpreter._invoke(number)
        return {name: self._subgraph.array(index).copy() for name, index in outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        """As the interpreter gives them, by the signature's names."""
        return {name: self._subgraph.details(i) for name, i in self._signature.inputs.items()}

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        """The same for the outputs."""
        return {name: self._subgraph.details(i) for name, i in self._signature.outputs.items()}
