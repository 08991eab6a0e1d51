"""Reads from an ONNX file what ONNX Runtime reports and `Model` has no use for."""

import mmap
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

from ._errors import InvalidProtobuf
from ._values import NodeArg, dtype_of, type_name


class _Model(IntEnum):
    ir_version = 1
    producer_name = 2
    domain = 4
    model_version = 5
    doc_string = 6
    graph = 7


class _Graph(IntEnum):
    graph_name = 2
    initializer = 5
    doc_string = 10
    input = 11


# Of TensorProto, and of ValueInfoProto.
_DIMS, _DATA_TYPE, _TENSOR_NAME = 1, 2, 8
_VALUE_NAME = 1

_VARINT, _BYTES = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_NO_VERSION = 2**63 - 1

_Content = bytes | mmap.mmap


@dataclass(frozen=True)
class ModelMetadata:
    """What a model says of itself."""

    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


class Header(NamedTuple):
    """All of `ModelMetadata` but the map, and the initializers that a run may replace."""

    metadata: tuple[str, str, str, str, str, int]
    overridable: list[NodeArg]


def _varint(content: _Content, place: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = 0
    for index, byte in enumerate(content[place : place + 10]):
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return number, place + index + 1
    raise InvalidProtobuf("the file is damaged, or is not an ONNX model")


def _encoded(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _encoded(number >> 7)
    )


def _fields(content: _Content, message: slice) -> Iterator[tuple[int, Any, slice]]:
    """Each one's number, its integer or the place of its bytes, and the place of all of it."""
    end = message.start
    while (start := end) < message.stop:
        key, end = _varint(content, start)
        value: Any = None
        if key & 7 in (_VARINT, _BYTES):
            value, end = _varint(content, end)
        if key & 7 == _BYTES:
            value, end = slice(end, end + value), end + value
        end += _FIXED_SIZES.get(key & 7, 0)
        if end > message.stop or (value is None and key & 7 not in _FIXED_SIZES):
            raise InvalidProtobuf("the file is damaged, or is not an ONNX model")
        yield key >> 3, value, slice(start, end)


class _Message:
    def __init__(self, content: _Content, place: slice) -> None:
        self._content = content
        self._values: dict[int, list[Any]] = {}
        for number, value, _ in _fields(content, place):
            self._values.setdefault(number, []).append(value)

    def _places(self, number: int) -> list[slice]:
        return [value for value in self._values.get(number, ()) if isinstance(value, slice)]

    def messages(self, number: int) -> list["_Message"]:
        return [_Message(self._content, place) for place in self._places(number)]

    def text(self, number: int) -> str:
        places = self._places(number)
        return self._content[places[-1]].decode(errors="replace") if places else ""

    def integers(self, number: int) -> list[int]:
        """They come one by one, or packed."""
        found = [value for value in self._values.get(number, ()) if isinstance(value, int)]
        for packed in self._places(number):
            place = packed.start
            while place < packed.stop:
                value, place = _varint(self._content, place)
                found.append(value)
        return found

    def integer(self, number: int, default: int = 0) -> int:
        return [default, *self.integers(number)][-1]


def read_header(source: Path | bytes) -> Header:
    """Touches none of the weights."""
    if isinstance(source, bytes):
        return _header_of(source)
    if source.stat().st_size == 0:
        return _header_of(b"")
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
        return _header_of(content)


def _header_of(content: _Content) -> Header:
    model = _Message(content, slice(0, len(content)))
    graphs = model.messages(_Model.graph)
    if not graphs:
        raise InvalidProtobuf("the file holds no graph")
    graph = graphs[-1]
    # Before version 4 every initializer had to be listed as an input.
    tensors = graph.messages(_Graph.initializer) if model.integer(_Model.ir_version) >= 4 else []
    by_name = {tensor.text(_TENSOR_NAME): tensor for tensor in tensors}
    return Header(
        (
            model.text(_Model.producer_name),
            graph.text(_Graph.graph_name),
            model.text(_Model.domain),
            model.text(_Model.doc_string),
            graph.text(_Graph.doc_string),
            model.integer(_Model.model_version, _NO_VERSION),
        ),
        [
            NodeArg(
                name, type_name(dtype_of(tensor.integer(_DATA_TYPE))), [*tensor.integers(_DIMS)]
            )
            for value in graph.messages(_Graph.input)
            if (tensor := by_name.get(name := value.text(_VALUE_NAME)))
        ],
    )


def without_initializers(content: bytes, names: Collection[str]) -> bytes:
    """The model in which these overridable initializers are plain inputs."""
    parts = []
    for number, graph, whole in _fields(content, slice(0, len(content))):
        if number != _Model.graph:
            parts.append(content[whole])
            continue
        kept = b"".join(
            content[place]
            for field, value, place in _fields(content, graph)
            if field != _Graph.initializer
            or _Message(content, value).text(_TENSOR_NAME) not in names
        )
        parts += [_encoded(number << 3 | _BYTES), _encoded(len(kept)), kept]
    return b"".join(parts)
