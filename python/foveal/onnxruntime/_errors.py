"""The exceptions that clients of ONNX Runtime catch."""

__all__ = [
    "EPFail",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "NoSuchFile",
    "NotImplemented",
    "RuntimeException",
]


class Fail(Exception):
    """A run was terminated."""


class InvalidArgument(Exception):
    """A run's names, types, shapes or values do not fit the model."""


class NoSuchFile(Exception):
    """A model or its external data cannot be read."""


class InvalidProtobuf(Exception):
    """A file is damaged, or is no ONNX model."""


class InvalidGraph(Exception):
    """A model breaks ONNX's rules."""


class NotImplemented(Exception):
    """Foveal lacks an operator, a type or an option."""


class RuntimeException(Exception):
    """The device has failed, or is out of memory."""


class EPFail(Exception):
    """Never raised, since there is no other provider to fall back on."""


def translated(kind: str, invalid: type[Exception]) -> type[Exception]:
    """What stands for a `foveal.Error` of this kind. What was invalid depends on the call."""
    others = {"unsupported": NotImplemented, "io": NoSuchFile, "device": RuntimeException}
    return others.get(kind, invalid)
