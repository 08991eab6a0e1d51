"""Reads from a TFLite file what LiteRT reports and `Model` has no use for, and edits its lists."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# The numbers of the fields, from TFLite's schema.
_SUBGRAPHS, _BUFFERS, _SIGNATURES = 2, 4, 7
_TENSORS, _INPUTS, _OUTPUTS, _OPERATORS = 0, 1, 2, 3
_SHAPE, _TYPE, _BUFFER, _NAME, _QUANTIZATION, _IS_VARIABLE, _SPARSITY, _SHAPE_SIGNATURE = range(8)
_SCALES, _ZERO_POINTS, _QUANTIZED_AXIS = 2, 3, 6
_OPERATOR_OUTPUTS = 2
_DATA, _DATA_OFFSET, _DATA_SIZE = 0, 1, 2
_SIGNATURE_INPUTS, _SIGNATURE_OUTPUTS, _SIGNATURE_KEY, _SIGNATURE_SUBGRAPH = 0, 1, 2, 4
_ALIAS, _ALIASED_TENSOR = 0, 1

# By TFLite's numbers. The rest, such as the handles of variables, are objects.
_TYPES: dict[int, type[np.generic]] = {
    0: np.float32,
    1: np.float16,
    2: np.int32,
    3: np.uint8,
    4: np.int64,
    6: np.bool_,
    7: np.int16,
    8: np.complex64,
    9: np.int8,
    10: np.float64,
    11: np.complex128,
    12: np.uint64,
    15: np.uint32,
    16: np.uint16,
}


class _Table:
    """Of a FlatBuffer."""

    def __init__(self, content: bytes, reference: int) -> None:
        self.content = content
        self._start = self._follow(reference)
        self._layout = self._start - self._read("i", self._start)

    def _read(self, code: str, place: int) -> int:
        return int(struct.unpack_from(f"<{code}", self.content, place)[0])

    def _follow(self, reference: int) -> int:
        return reference + self._read("I", reference)

    def place(self, field: int) -> int:
        """0 if the field is left out."""
        entry = 4 + 2 * field
        offset = (
            self._read("H", self._layout + entry) if entry < self._read("H", self._layout) else 0
        )
        return offset and self._start + offset

    def _items(self, field: int) -> tuple[int, int]:
        """Where a vector's items begin, and their number."""
        if not self.place(field):
            return 0, 0
        start = self._follow(self.place(field))
        return start + 4, self._read("I", start)

    def integer(self, field: int, code: str = "I") -> int:
        return self.place(field) and self._read(code, self.place(field))

    def array(self, field: int, dtype: type[np.generic] = np.int32) -> NDArray[Any]:
        start, count = self._items(field)
        return np.frombuffer(self.content, dtype, count, start).copy()

    def text(self, field: int) -> str:
        return self.array(field, np.uint8).tobytes().decode(errors="replace")

    def table(self, field: int) -> _Table | None:
        return _Table(self.content, self.place(field)) if self.place(field) else None

    def tables(self, field: int) -> list[_Table]:
        start, count = self._items(field)
        return [_Table(self.content, start + 4 * index) for index in range(count)]


class Edit(NamedTuple):
    """A new list of integers, for the field at a place in the file."""

    place: int
    values: Sequence[int]


class Signature(NamedTuple):
    """The numbers of its subgraph, and of the tensors that it names."""

    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class DeclaredTensor:
    """A tensor as the file has it."""

    def __init__(self, table: _Table, buffers: list[_Table]) -> None:
        self._table, self._buffers = table, buffers
        self.name = table.text(_NAME)
        self.dtype = _TYPES.get(table.integer(_TYPE, "B"), np.object_)
        self.shape: tuple[int, ...] = tuple(table.array(_SHAPE).tolist())
        # With -1 for a free axis. Empty if the file does not say.
        self.shape_signature: tuple[int, ...] = tuple(table.array(_SHAPE_SIGNATURE).tolist())
        self.is_variable = bool(table.integer(_IS_VARIABLE, "B"))

    def details(self, index: int, shape: Sequence[int]) -> dict[str, Any]:
        """An entry of `get_tensor_details`."""
        scales, zero_points, axis = np.zeros(0, np.float32), np.zeros(0, np.int32), 0
        if (table := self._table.table(_QUANTIZATION)) and table.array(_SCALES).size:
            scales, axis = table.array(_SCALES, np.float32), table.integer(_QUANTIZED_AXIS, "i")
            zero_points = np.resize(table.array(_ZERO_POINTS, np.int64), scales.size).astype(
                np.int32
            )
        return {
            "name": self.name,
            "index": index,
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(self.shape_signature or shape, np.int32),
            "dtype": self.dtype,
            "quantization": (scales.item(), zero_points.item()) if scales.size == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": scales,
                "zero_points": zero_points,
                "quantized_dimension": axis,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }

    def constant(self) -> NDArray[Any] | None:
        """Its values, if the file has them as a plain array."""
        number = self._table.integer(_BUFFER)
        if not number or self.dtype is np.object_ or self._table.place(_SPARSITY):
            return None
        buffer = self._buffers[number]
        data = buffer.array(_DATA, np.uint8)
        if (start := buffer.integer(_DATA_OFFSET, "Q")) > 1:
            data = np.frombuffer(buffer.content, np.uint8, buffer.integer(_DATA_SIZE, "Q"), start)
        return data.view(self.dtype).reshape(self.shape) if data.size else None

    def declare(self, shape: Sequence[int]) -> Edit:
        """Gives it another shape, with -1 for a free axis."""
        return Edit(self._table.place(_SHAPE_SIGNATURE if self.shape_signature else _SHAPE), shape)


class DeclaredSubgraph:
    """A subgraph as the file has it."""

    def __init__(self, table: _Table, buffers: list[_Table]) -> None:
        self._table = table
        self.tensors = [DeclaredTensor(tensor, buffers) for tensor in table.tables(_TENSORS)]
        self.inputs: list[int] = table.array(_INPUTS).tolist()
        self.outputs: list[int] = table.array(_OUTPUTS).tolist()

    def intermediates(self) -> list[int]:
        """The arrays that its operators make, other than its outputs."""
        operators = self._table.tables(_OPERATORS)
        made = {int(index) for each in operators for index in each.array(_OPERATOR_OUTPUTS)}
        return [
            i for i in sorted(made - {*self.outputs}) if self.tensors[i].dtype is not np.object_
        ]

    def declare_outputs(self, tensors: Sequence[int]) -> Edit:
        """Gives it other outputs."""
        return Edit(self._table.place(_OUTPUTS), tensors)


class File:
    """For a file that `Model` has loaded, and so has checked."""

    def __init__(self, content: bytes) -> None:
        self._root = _Table(content, 0)
        self._buffers = self._root.tables(_BUFFERS)
        self._subgraphs = self._root.tables(_SUBGRAPHS)
        self.subgraph_count = len(self._subgraphs)

        def named(signature: _Table, field: int) -> dict[str, int]:
            entries = signature.tables(field)
            return dict(
                sorted((each.text(_ALIAS), each.integer(_ALIASED_TENSOR)) for each in entries)
            )

        self.signatures = {
            signature.text(_SIGNATURE_KEY): Signature(
                signature.integer(_SIGNATURE_SUBGRAPH),
                named(signature, _SIGNATURE_INPUTS),
                named(signature, _SIGNATURE_OUTPUTS),
            )
            for signature in self._root.tables(_SIGNATURES)
        }

    def subgraph(self, index: int) -> DeclaredSubgraph:
        """Reads one."""
        return DeclaredSubgraph(self._subgraphs[index], self._buffers)

    def drop_signatures(self) -> Edit:
        """`Model` then runs the first subgraph."""
        return Edit(self._root.place(_SIGNATURES), [])

    def edited(self, edits: Sequence[Edit]) -> bytes:
        """References point forwards, so the new lists go at the end, and nothing else moves."""
        if not edits:
            return self._root.content
        content = bytearray(self._root.content)
        content += bytes(-len(content) % 4)
        for place, values in edits:
            if place:
                struct.pack_into("<I", content, place, len(content) - place)
                content += struct.pack(f"<I{len(values)}i", len(values), *values)
        return bytes(content)
